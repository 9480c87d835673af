"""Exemplars, the rows that stand for their neighbours (Wang et al. 2017, sections 2.2 and 2.3)."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.cluster import affinity_propagation
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_array, gen_batches

from linkmeans.algorithms.local.seeding import draw_distinct, spread_seeds
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.pieces import checkpoint, overdue, pieces, until
from linkmeans.data.arrays import Bools, Floats, Ints, group_means, squared_norms
from linkmeans.data.problem import check_weights
from linkmeans.data.row_names import RowNames

# Each selector takes distinct rows, how often each occurs, and how many to choose.
Selector = Callable[[Floats, Floats, int, np.random.Generator], Ints]

_MEDOID_PASSES = 20
_CUTOFF_QUANTILE = 0.02
_DENSITY_SAMPLE = 3_000
_PRODUCTS_PER_CELL = 256  # a matrix product is that much faster than arithmetic on arrays


def find_exemplars(
    X: Any,
    count: int,
    selector: str = "k-centroid",
    *,
    known: Any = (),
    sample_weight: Any = None,
    random_state: Any = None,
    time_limit: float | None = None,
) -> Ints:
    """Positions of at most ``count`` exemplars, all distinct, the most representative first.

    ``selector`` is "k-centroid", "affinity" or "density-peaks". The rows ``known`` are labelled
    already, so the exemplars are sought away from them. Distances are Euclidean on X as given.
    Exemplars that the ``time_limit`` leaves no time to seek are drawn by lot.
    """
    if selector not in SELECTORS:
        raise ValueError(f"selector must be one of {', '.join(SELECTORS)}, not {selector!r}.")
    if count < 0:
        raise ValueError(f"The number of exemplars cannot be negative, as {count} is.")
    clock = Monitor(time_limit)
    data, known = check_array(X, dtype=np.float64), np.asarray(known, dtype=np.int64)
    weights = check_weights(sample_weight, RowNames.of(X, len(data)))
    X = data - data.mean(axis=0)
    rng = np.random.default_rng(random_state)
    rows = np.flatnonzero(weights)
    points, firsts, places = _distinct(X[rows])
    masses: np.ndarray = np.bincount(places, weights[rows] / weights[rows].mean())
    rows = rows[firsts]
    select, most_rows = SELECTORS[selector]

    found, wanted = [np.empty(0, np.int64)], count + len(known)
    waiting = np.ones(len(points), bool)
    with until(clock):
        for block, quota in _blocks(points, np.arange(len(points)), wanted, most_rows, rng):
            if quota < len(block):
                found.append(block[select(points[block], masses[block], quota, rng)])
            else:
                found.append(block)
            waiting[block] = False
            wanted -= quota
    if wanted:
        found.append(np.flatnonzero(waiting)[draw_distinct(masses[waiting], rng, wanted)])
    ranks = np.concatenate([np.linspace(0, 1, len(block)) for block in found])
    exemplars = rows[np.concatenate(found)[ranks.argsort(kind="stable")]]
    if len(known):
        nearest = pairwise_distances_argmin_min(X[exemplars], X[known])[0]
        distances = squared_norms(X[exemplars] - X[known[nearest]])
        farthest = np.sort(np.argsort(-distances, kind="stable")[:count])
        exemplars = exemplars[farthest[distances[farthest] > 0]]
    return exemplars


def find_in_clusters(
    X: Floats,
    weights: Floats,
    clusters: Ints,
    count: int,
    selector: str,
    known: Bools,
    rng: np.random.Generator,
    clock: Monitor,
) -> Ints:
    """At most ``count`` new exemplars, from each cluster in proportion to its unknown rows."""
    unknown = np.bincount(clusters, ~known & (weights > 0))
    quotas = np.diff(np.round(unknown.cumsum() * count / max(unknown.sum(), 1)), prepend=0)
    found = [np.empty(0, np.int64)]
    for cluster in np.flatnonzero(quotas):
        rows, quota = np.flatnonzero(clusters == cluster), int(quotas[cluster])
        chosen = find_exemplars(
            X[rows],
            quota,
            selector,
            known=np.flatnonzero(known[rows]),
            sample_weight=weights[rows],
            random_state=rng,
            time_limit=clock.remaining,
        )
        found.append(rows[chosen])
    return np.concatenate(found)


def ambiguousness(X: Any, centers: Any) -> Floats:
    """(1): each row's distance to its nearest centre over that to the next; 0/0 counts as 1."""
    X, centers = check_array(X), check_array(centers, ensure_min_samples=2)
    squares = np.array([squared_norms(X - center) for center in centers], dtype=np.float64)
    nearest, second = np.partition(squares, 1, axis=0)[:2]
    return np.sqrt(np.divide(nearest, second, out=np.ones(len(X)), where=second > 0))


def k_centroid(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Medoids that lower (2). Under squared distances a medoid is the row nearest the mean."""
    medoids = np.unique(_kmeans_plus_plus(points, weights, count, _seed(rng)))
    for _ in range(_MEDOID_PASSES):
        if overdue():
            return medoids
        groups = nearest_rows(points, points[medoids])[0]
        groups[medoids] = np.arange(len(medoids))
        means = group_means(points, weights, groups, len(medoids))
        order = np.lexsort((squared_norms(points - means[groups]), groups))
        previous, medoids = medoids, order[np.searchsorted(groups[order], np.arange(len(medoids)))]
        if (medoids == previous).all():
            break
    return medoids[_largest(np.bincount(groups, weights), count)]


def _kmeans_plus_plus(points: Floats, weights: Floats, count: int, seed: int) -> Ints:
    """The seeds of scikit-learn's ``kmeans_plusplus``, which cannot be given a time limit."""
    norms = squared_norms(points)

    def distances(_: int, candidates: Ints) -> Floats:
        products = points[candidates] @ points.T
        return np.maximum(-2 * products + norms[candidates, None] + norms, 0)

    stream = np.random.MT19937()
    stream.state = np.random.RandomState(seed).get_state(legacy=False)  # type: ignore[assignment]
    return spread_seeds(distances, weights, count, np.random.Generator(stream))


def affinity(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Affinity propagation at the median preference: the exemplars of its largest groups."""
    similarities = -euclidean_distances(points, squared=True)
    for damping in (0.7, 0.95):
        checkpoint()
        with warnings.catch_warnings():
            # Exemplars that still flicker at the last iteration serve as well as settled ones.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "All samples have mutually equal similarities")
            exemplars, groups = affinity_propagation(
                similarities, damping=damping, random_state=_seed(rng)
            )
        if len(exemplars):
            return np.asarray(exemplars)[_largest(np.bincount(groups, weights), count)]
    raise ValueError('Affinity propagation found no exemplars. Use the selector "k-centroid".')


def density_peaks(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """The rows of largest ρ·δ: Gaussian density, times the distance to the nearest denser row."""
    n = len(points)
    sample = np.sort(rng.permutation(n)[:_DENSITY_SAMPLE])
    apart = euclidean_distances(points[sample], squared=True)[np.tri(len(sample), k=-1, dtype=bool)]
    cutoff = np.quantile(apart, _CUTOFF_QUANTILE) or apart.max() or 1.0

    density = (weights - 1).clip(0)  # A row does not count itself, but does count its duplicates.
    for rows in pieces(n, len(sample)):
        kernel = np.exp(euclidean_distances(points[rows], points[sample], squared=True) / -cutoff)
        inside = np.flatnonzero((sample >= rows.start) & (sample < rows.stop))
        kernel[sample[inside] - rows.start, inside] = 0.0
        density[rows] += kernel @ weights[sample] * (n / len(sample))

    order = _largest(density, n)
    points, separation = points[order], np.empty(n)
    for rows in gen_batches(n, 1024):
        checkpoint()
        near = euclidean_distances(points[rows])
        separation[rows] = near.min(
            axis=1, where=np.tri(len(near), k=-1, dtype=bool), initial=np.inf
        )
        if rows.start:
            earlier = nearest_rows(points[rows], points[: rows.start])[1]
            separation[rows] = np.minimum(separation[rows], earlier)
    return order[_largest(np.append(np.inf, density[order[1:]] * separation[1:]), count)]


# Each selector, and the most rows that it is given at once.
SELECTORS: dict[str, tuple[Selector, int]] = {
    "k-centroid": (k_centroid, 10_000),
    "affinity": (affinity, 1_000),
    "density-peaks": (density_peaks, 50_000),
}


def _distinct(X: Floats) -> tuple[Floats, Ints, Ints]:
    """The distinct rows in sorted order, where each first occurs, and each row's place in them."""
    # Sorting whole rows is slow and cannot be cut short, and mostly the first column decides.
    values, firsts, places = np.unique(X[:, 0], return_index=True, return_inverse=True)
    if len(values) < len(X):
        _, firsts, places = np.unique(X, axis=0, return_index=True, return_inverse=True)
    return X[firsts], firsts, places.ravel()


def _blocks(
    points: Floats, rows: Ints, count: int, most_rows: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, int]]:
    """Compact blocks of at most ``most_rows`` rows, each with its share of ``count``.

    Rows are halved along their main axis, until so few exemplars are wanted that a sample will do.
    """
    checkpoint()
    if len(rows) > most_rows and count > most_rows // 40:
        sample = points[rng.choice(rows, min(most_rows, 1_000), replace=False)]
        axis = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
        low, high = np.array_split(rows[np.argsort(points[rows] @ axis)], 2)
        yield from _blocks(points, low, count - count // 2, most_rows, rng)
        yield from _blocks(points, high, count // 2, most_rows, rng)
    elif count:
        yield (rng.choice(rows, most_rows, replace=False) if len(rows) > most_rows else rows), count


def nearest_rows(points: Floats, rows: Floats, metric: str = "euclidean") -> tuple[Ints, Floats]:
    """For each point, the position of the nearest of ``rows``, and its distance."""
    found = [
        pairwise_distances_argmin_min(points[part], rows, metric=metric)
        for part in pieces(len(points), rows.size // _PRODUCTS_PER_CELL)
    ]
    nearest, distances = map(np.concatenate, zip(*found, strict=True))
    return nearest, distances


def _largest(values: np.ndarray, count: int) -> Ints:
    return np.argsort(-values, kind="stable")[:count]


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
