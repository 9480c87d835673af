"""Rousseeuw's (1987) silhouette of weighted rows in a metric, sampled where there are many."""

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.matrices import Matrix
from linkmeans.data.metric import in_metric
from linkmeans.data.problem import Problem

# With samples of these sizes the standard error is below 0.01, whatever the number of rows.
_SCORED_ROWS = 2000
_MEMBERS_PER_CLUSTER = 1000


def silhouette(problem: Problem, labels: Ints, seed: int = 0) -> float | None:
    """The weighted mean of (b − a) / max(a, b), or None if one cluster has all the weight.

    Here a is a row's mean distance to the other rows of its cluster, and b is the least mean
    distance to another cluster. A row that is alone in its cluster scores 0. One ``seed`` scores
    the same rows in every clustering, so that chance has little part in their differences.
    """
    weights = problem.sample_weight
    clusters = np.flatnonzero(np.bincount(labels, weights))
    if len(clusters) < 2:
        return None
    rng = np.random.default_rng(seed)
    scored, scored_weights = _sample(np.flatnonzero(weights), weights, _SCORED_ROWS, rng)
    points = _points(problem, scored)

    within = np.full(len(scored), np.nan)
    nearest_other = np.full(len(scored), np.inf)
    for cluster in clusters:
        # Each cluster has a sample of its own, so that none is missed for being small.
        rows = np.flatnonzero((labels == cluster) & (weights > 0))
        members, member_weights = _sample(rows, weights, _MEMBERS_PER_CLUSTER, rng)
        distances = euclidean_distances(points, _points(problem, members))
        inside = labels[scored] == cluster
        pair_weights = np.where(scored[inside, None] == members, 0.0, member_weights)
        sums = (distances[inside] * pair_weights).sum(axis=1)
        with np.errstate(invalid="ignore"):  # A row that is alone has no mean distance.
            within[inside] = sums / pair_weights.sum(axis=1)
        means = distances @ member_weights / member_weights.sum()
        nearest_other[~inside] = np.minimum(nearest_other, means)[~inside]

    with np.errstate(invalid="ignore"):
        widths = (nearest_other - within) / np.maximum(within, nearest_other)
    return float(np.average(np.nan_to_num(widths), weights=scored_weights))


def _sample(
    rows: Ints, weights: Floats, size: int, rng: np.random.Generator
) -> tuple[Ints, np.ndarray]:
    """At most ``size`` of the ``rows``, and the weights with which they stand for all of them."""
    own = weights[rows]
    if len(rows) <= size:
        return rows, own
    return np.unique(rng.choice(rows, size, p=own / own.sum()), return_counts=True)


def _points(problem: Problem, rows: Ints) -> Matrix:
    """(len(rows), d) in the coordinates of the problem's one metric."""
    X = problem.points.X[rows]
    if isinstance(X, np.ndarray):
        return in_metric(X - problem.origin, problem.factors)[0]
    return X - sparse.csr_array(problem.origin[None])[np.zeros_like(rows)]
