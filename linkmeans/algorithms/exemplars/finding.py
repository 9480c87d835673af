"""Step 1 of Framework 1: exemplars for data of any size, with duplicates, labels and links."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import check_array

from linkmeans.algorithms.exemplars.selectors import SELECTORS, Selector
from linkmeans.algorithms.local.seeding import draw_distinct
from linkmeans.algorithms.runtime.parameters import check_choice, check_number, make_rng
from linkmeans.algorithms.runtime.pieces import checkpoint, until
from linkmeans.data.arrays import Bools, Floats, Ints, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.links import label_codes, parse_positions
from linkmeans.data.problem import check_weights
from linkmeans.data.row_names import RowNames
from linkmeans.data.scaling import Scaling

_ROWS_PER_LABEL = 20  # Wang et al. label 5% of the rows.
_POINTS_PER_EXEMPLAR = 40  # A sample with this many for each exemplar serves as well as all points.
_AXIS_SAMPLE = 1_000  # points from which the main axis of a block is estimated


def suggest_rows(
    X: Any,
    count: int | None = None,
    selector: str = "k-centroid",
    *,
    partial_labels: Any = None,
    constraints: Constraints | None = None,
    sample_weight: Any = None,
    random_state: Any = None,
) -> Ints:
    """The rows that are most worth labelling, as ``linkmeans suggest`` names them.

    They are exemplars, with every column given the same say. One label serves a whole must-link
    closure, so at most one of its rows is suggested, and none if it has a label.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        The data. With a data frame, a Series of labels or weights is aligned by its index.
    count : int, optional
        The most rows to suggest. By default it is 5% of them, rounded up.
    selector : {"k-centroid", "affinity", "density-peaks"}, default="k-centroid"
        How typical rows are found.
    partial_labels : array-like of shape (n_rows,), optional
        The labels so far; -1, None, NaN and "" are unknown. Suggestions lie away from these rows.
    constraints : Constraints, optional
        Links between the rows, of which the must-links count.
    sample_weight : array-like of shape (n_rows,), optional
        How many rows each stands for.
    random_state : int, RandomState or Generator, optional
        The seed.

    Returns
    -------
    ndarray of int
        Row positions, the most representative first.

    Examples
    --------
    >>> from linkmeans import suggest_rows
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> suggest_rows(X, 1, partial_labels=["a", "", "", "", "", ""], random_state=0).tolist()
    [4]
    """
    data = check_array(X, dtype=np.float64)
    n = len(data)
    names = RowNames.of(X, n)
    weights = check_weights(sample_weight, names)
    links = Constraints.gather(names, constraints)
    known = np.zeros(n, bool)
    if partial_labels is not None:
        labelled = label_codes(names.align(partial_labels, "partial_labels", partial=True), n) >= 0
        known = np.isin(links.closure_of, links.closure_of[labelled])
    # The first row of a closure without a label stands for it, and takes its weight.
    stand_in = np.where(known, np.arange(n), links.first_rows[links.closure_of])
    return find_exemplars(
        Scaling.standard(data, weights).apply(data),
        usual_count(n) if count is None else count,
        selector,
        known=np.flatnonzero(known),
        sample_weight=np.bincount(stand_in, weights, n),
        random_state=random_state,
    )


def usual_count(n_rows: int) -> int:
    """How many rows are suggested by default."""
    return math.ceil(n_rows / _ROWS_PER_LABEL)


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
    """Find distinct rows that stand for their neighbours.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        The data. Distances are Euclidean, on the columns as they are given.
    count : int
        The most exemplars to find.
    selector : {"k-centroid", "affinity", "density-peaks"}, default="k-centroid"
        Medoids, the exemplars of affinity propagation, or the peaks of the density.
    known : array-like of int, default=()
        The positions of rows that are labelled already. The exemplars are sought away from them.
    sample_weight : array-like of shape (n_rows,), optional
        How many rows each stands for. A weightless row is never an exemplar.
    random_state : int, RandomState or Generator, optional
        The seed.
    time_limit : float, optional
        Wall seconds. Exemplars that there is no time to seek are drawn by lot.

    Returns
    -------
    ndarray of int
        Row positions, the most representative first.

    Examples
    --------
    >>> from linkmeans import find_exemplars
    >>> X = [[0], [1], [2], [9], [10], [11], [12], [13]]
    >>> find_exemplars(X, 2, random_state=0).tolist()
    [5, 1]
    """
    deadline = Deadline(time_limit)
    check_choice("selector", selector, SELECTORS)
    check_number("count", count, 0, whole=True)
    data = check_array(X, dtype=np.float64)
    weights = check_weights(sample_weight, RowNames.of(X, len(data)))
    known = parse_positions(known, len(data), "known")
    return _find(data, weights, count, SELECTORS[selector], known, make_rng(random_state), deadline)


def find_in_clusters(
    X: Floats,
    weights: Floats,
    clusters: Ints,
    count: int,
    selector: str,
    known: Bools,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Ints:
    """At most ``count`` new exemplars, from each cluster in proportion to its unknown rows."""
    n_unknown = np.bincount(clusters, ~known & (weights > 0))
    # Rounding the running totals makes the quotas add up to the count.
    totals = np.round(n_unknown.cumsum() * count / max(n_unknown.sum(), 1))
    quotas = np.diff(totals, prepend=0).astype(np.int64)
    found = [np.empty(0, np.int64)]
    for cluster in np.flatnonzero(quotas):
        rows = np.flatnonzero(clusters == cluster)
        quota = int(quotas[cluster])
        own_known = np.flatnonzero(known[rows])
        chosen = _find(X[rows], weights[rows], quota, SELECTORS[selector], own_known, rng, deadline)
        found.append(rows[chosen])
    return np.concatenate(found)


def _find(
    X: Floats,
    weights: Floats,
    count: int,
    selector: Selector,
    known: Ints,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Ints:
    """Select as many more as there are ``known`` rows, and keep those farthest from these."""
    rows = np.flatnonzero(weights)
    # Distances come from products, in which a large offset would drown them.
    origin = np.average(X, axis=0, weights=weights)
    firsts, places = _distinct(X if len(rows) == len(X) else X[rows])
    points = X[rows[firsts]]
    points -= origin
    masses: np.ndarray = np.bincount(places, weights[rows] / weights[rows].mean())
    exemplars = rows[firsts[_select(points, masses, count + len(known), selector, rng, deadline)]]
    if len(known) == 0:
        return exemplars
    nearest = known[pairwise_distances_argmin(X[exemplars] - origin, X[known] - origin)]
    distances = squared_norms(X[exemplars] - X[nearest])
    farthest = np.sort(np.argsort(-distances, kind="stable")[:count])
    return exemplars[farthest[distances[farthest] > 0]]


def _distinct(X: Floats) -> tuple[Ints, Ints]:
    """Where each distinct row first occurs, in sorted order, and each row's place in that order."""
    # Sorting whole rows is slow and cannot be cut short, and mostly the first column decides.
    _, firsts, places = np.unique(X[:, 0], return_index=True, return_inverse=True)
    if len(firsts) < len(X):
        _, firsts, places = np.unique(X, axis=0, return_index=True, return_inverse=True)
    return firsts, places.ravel()


def _select(
    points: Floats,
    masses: Floats,
    count: int,
    selector: Selector,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Ints:
    """Select block by block, and draw by lot for the blocks that there is no time for."""
    select, most_points = selector
    found = [np.empty(0, np.int64)]
    waiting = np.ones(len(points), bool)
    missing = count
    with until(deadline):
        for block, quota in _blocks(points, np.arange(len(points)), count, most_points, rng):
            if quota < len(block):
                found.append(block[select(points[block], masses[block], quota, rng)])
            else:
                found.append(block)
            waiting[block] = False
            missing -= quota
    if missing > 0:
        found.append(np.flatnonzero(waiting)[draw_distinct(masses[waiting], rng, missing)])
    # The blocks' lists are interleaved, so that the best of each come first.
    ranks = np.concatenate([np.linspace(0, 1, len(of_block)) for of_block in found])
    return np.concatenate(found)[ranks.argsort(kind="stable")]


def _blocks(
    points: Floats, block: Ints, count: int, most_points: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, int]]:
    """Compact parts of a ``block``, of at most ``most_points``, each with its share of ``count``.

    It is halved along its main axis, until so few exemplars are wanted that a sample will do.
    """
    checkpoint()
    if count == 0:
        return
    if len(block) <= most_points:
        yield block, count
    elif count <= most_points // _POINTS_PER_EXEMPLAR:
        yield rng.choice(block, most_points, replace=False), count
    else:
        sample = points[rng.choice(block, min(most_points, _AXIS_SAMPLE), replace=False)]
        main_axis = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
        low, high = np.array_split(block[np.argsort(points[block] @ main_axis)], 2)
        yield from _blocks(points, low, count - count // 2, most_points, rng)
        yield from _blocks(points, high, count // 2, most_points, rng)
