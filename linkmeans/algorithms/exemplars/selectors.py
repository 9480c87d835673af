"""Three ways to select exemplars, the rows that stand for their neighbours.

They are those of Wang et al. 2017, sections 2.2 and 2.3. Each takes distinct ``points``, their
``weights``, and the ``count`` to select, and returns positions, the most representative first.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import affinity_propagation
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_array, gen_batches

from linkmeans.algorithms.exemplars.selector_names import SELECTOR_NAMES
from linkmeans.algorithms.local.seeding import spread_seeds
from linkmeans.algorithms.runtime.parameters import draw_seed
from linkmeans.algorithms.runtime.pieces import checkpoint, overdue, pieces
from linkmeans.data.arrays import Floats, Ints, group_means, squared_norms

_MEDOID_PASSES = 20  # Medoids mostly settle in a few.
_DAMPINGS = 0.7, 0.95  # The second is slow, and is tried if messages oscillate under the first.
_CUTOFF_QUANTILE = 0.02  # of the distances: the rule of Rodriguez and Laio (2014)
_DENSITY_SAMPLE = 3_000  # points by which densities are estimated, so that time stays linear
_SEPARATION_BLOCK = 1_024  # points whose table of distances to each other is held at a time
_PRODUCTS_PER_CELL = 256  # a matrix product is that much faster than arithmetic on arrays


def ambiguousness(X: Any, centers: Any) -> Floats:
    """Each row's distance to its nearest centre over that to the next: (1) of Wang et al.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Any rows.
    centers : array-like of shape (k, n_features)
        Two centres or more.

    Returns
    -------
    ndarray of shape (n_rows,)
        From 0, at a centre, to 1, between two. 0/0 counts as 1.

    Examples
    --------
    >>> from linkmeans import ambiguousness
    >>> ambiguousness([[0], [1], [2.5]], [[0], [5]]).tolist()
    [0.0, 0.25, 1.0]
    """
    X = check_array(X)
    centers = check_array(centers, ensure_min_samples=2)
    squares = np.array([squared_norms(X - centre) for centre in centers], dtype=np.float64)
    nearest, second = np.partition(squares, 1, axis=0)[:2]
    return np.sqrt(np.divide(nearest, second, out=np.ones(len(X)), where=second > 0))


def k_centroid(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Medoids that lower (2). Under squared distances a medoid is the row nearest the mean."""
    norms = squared_norms(points)

    def distances(_: int, candidates: Ints) -> Floats:
        products = points[candidates] @ points.T
        return np.maximum(norms[candidates, None] - 2 * products + norms, 0)

    medoids = np.unique(spread_seeds(distances, weights, count, rng))
    numbers = np.arange(len(medoids))
    for _ in range(_MEDOID_PASSES):
        if overdue():
            return medoids
        groups = nearest_rows(points, points[medoids])[0]
        groups[medoids] = numbers  # Rounding must not leave a group empty.
        means = group_means(points, weights, groups, len(medoids))
        by_group_then_distance = np.lexsort((squared_norms(points - means[groups]), groups))
        group_starts = np.searchsorted(groups[by_group_then_distance], numbers)
        nearest_the_means = by_group_then_distance[group_starts]
        if np.array_equal(nearest_the_means, medoids):
            break
        medoids = nearest_the_means
    return medoids[_largest(np.bincount(groups, weights), count)]


def affinity(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Affinity propagation at the median preference: the exemplars of its largest groups."""
    similarities = -euclidean_distances(points, squared=True)
    for damping in _DAMPINGS:
        checkpoint()
        with warnings.catch_warnings():
            # Exemplars that still flicker at the last iteration serve as well as settled ones.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "All samples have mutually equal similarities")
            exemplars, groups = affinity_propagation(
                similarities, damping=damping, random_state=draw_seed(rng)
            )
        if len(exemplars):
            return np.asarray(exemplars)[_largest(np.bincount(groups, weights), count)]
    raise ValueError('Affinity propagation found no exemplars. Use the selector "k-centroid".')


def density_peaks(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """The rows of largest ρ·δ: Gaussian density, times the distance to the nearest denser row."""
    densities = _densities(points, weights, rng)
    densest_first = _largest(densities, len(points))
    separations = _distances_to_earlier(points[densest_first])
    # The densest row has no denser one, and is always a peak.
    scores = np.append(np.inf, densities[densest_first[1:]] * separations[1:])
    return densest_first[_largest(scores, count)]


def _densities(points: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """ρ_i = Σ_j exp(−d²_ij / d²_c), estimated from a sample of the points j."""
    n = len(points)
    sample = np.sort(rng.permutation(n)[:_DENSITY_SAMPLE])
    squares = euclidean_distances(points[sample], squared=True)[_below_diagonal(len(sample))]
    squared_cutoff = np.quantile(squares, _CUTOFF_QUANTILE)
    if squared_cutoff == 0:  # Distinct points can be equal to within rounding.
        squared_cutoff = squares.max() or 1.0

    densities = (weights - 1).clip(0)  # A row does not count itself, but does count its duplicates.
    for rows in pieces(n, len(sample)):
        squares = euclidean_distances(points[rows], points[sample], squared=True)
        kernel = np.exp(squares / -squared_cutoff)
        themselves = np.flatnonzero((sample >= rows.start) & (sample < rows.stop))
        kernel[sample[themselves] - rows.start, themselves] = 0.0
        densities[rows] += kernel @ weights[sample] * (n / len(sample))
    return densities


def _distances_to_earlier(points: Floats) -> Floats:
    """δ: from each point to the nearest of those before it, and infinity for the first."""
    distances = np.empty(len(points))
    for rows in gen_batches(len(points), _SEPARATION_BLOCK):
        checkpoint()
        in_block = euclidean_distances(points[rows])
        distances[rows] = in_block.min(axis=1, where=_below_diagonal(len(in_block)), initial=np.inf)
        if rows.start > 0:
            before_block = nearest_rows(points[rows], points[: rows.start])[1]
            distances[rows] = np.minimum(distances[rows], before_block)
    return distances


class Selector(NamedTuple):
    select: Callable[[Floats, Floats, int, np.random.Generator], Ints]
    most_points: int  # that it is given at once, which it handles in a few seconds


SELECTORS = dict(
    zip(
        SELECTOR_NAMES,
        (Selector(k_centroid, 10_000), Selector(affinity, 1_000), Selector(density_peaks, 50_000)),
        strict=True,
    )
)


def nearest_rows(points: Floats, rows: Floats, metric: str = "euclidean") -> tuple[Ints, Floats]:
    """For each point, the position of the nearest of ``rows``, and its distance."""
    nearest = np.empty(len(points), np.int64)
    distances = np.empty(len(points))
    for part in pieces(len(points), rows.size // _PRODUCTS_PER_CELL):
        nearest[part], distances[part] = pairwise_distances_argmin_min(
            points[part], rows, metric=metric
        )
    return nearest, distances


def _below_diagonal(size: int) -> np.ndarray:
    return np.tri(size, k=-1, dtype=bool)


def _largest(values: np.ndarray, count: int) -> Ints:
    return np.argsort(-values, kind="stable")[:count]
