"""The exponent of fuzzy c-means, and the merging of centres that too large a one brings."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from linkmeans.algorithms.runtime.pieces import overdue
from linkmeans.data.arrays import Floats, Ints, group_means, squared_norms
from linkmeans.data.problem import Problem

USUAL_FUZZIFIER = 2.0  # Bezdek's, and that of Wang et al.
_POWER_STEPS = 15  # Too few underestimate λ, which errs towards crisp memberships.
_COINCIDENT = 0.05  # of a cluster's radius: centres this close are one in all but name
_MOST_ROWS = 100_000  # A sample this large gives λ closely enough.


def safe_fuzzifier(problem: Problem, labels: Ints) -> float:
    """The usual exponent m or a smaller one, at which the k-means clusters ``labels`` stay apart.

    Centres that share a set of rows merge if λ < (m − 1)/2m, where λ is the largest eigenvalue of
    the mean of v·vᵀ over the rows' unit directions v from their centre. In many dimensions λ is
    small, so m = 2 merges them all. m = 1 + 2λ never meets the condition. λ is taken in each
    cluster, and in all together, as small clusters overstate it.
    """
    centres = problem.centers(labels)
    X, weights = problem.X, problem.sample_weight
    if len(X) > _MOST_ROWS:
        sample = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_MOST_ROWS]
        X, weights, labels = X[sample], weights[sample], labels[sample]
    residuals = X - centres[labels]
    weights = np.where(residuals.any(axis=1), weights, 0.0)  # A row at its centre has no direction.
    directions = _to_unit_length(residuals)
    in_clusters = _least_top_eigenvalue(directions, weights, labels)
    in_all = _least_top_eigenvalue(directions, weights, np.zeros_like(labels))
    return min(1 + 2 * min(in_clusters, in_all), USUAL_FUZZIFIER)


def _least_top_eigenvalue(directions: Floats, weights: Floats, groups: Ints) -> float:
    """λ of each group by power iteration, and the least of those that have one."""
    n_groups = int(groups.max()) + 1
    axes = np.random.default_rng(0).normal(size=(n_groups, directions.shape[1]))
    for step in range(_POWER_STEPS):
        along = np.einsum("ij,ij->i", directions, axes[groups])
        axes = group_means(directions * along[:, None], weights, groups, n_groups)
        eigenvalues = np.sqrt(squared_norms(axes))
        axes = _to_unit_length(axes)
        if step > 0 and overdue():  # The first step only gives the axes unit length.
            break
    return float(eigenvalues.min(where=eigenvalues > 0, initial=1.0))


def _to_unit_length(vectors: Floats) -> Floats:
    """In place. A zero vector stays."""
    lengths = np.sqrt(squared_norms(vectors))
    vectors /= np.where(lengths > 0, lengths, 1.0)[:, None]
    return vectors


def count_distinct_centres(problem: Problem, centres: Floats, labels: Ints) -> int:
    """The number of centres, with those that have run together counted once."""
    k = len(centres)
    squares = squared_norms(problem.X - centres[labels])[:, None]
    radii = np.sqrt(group_means(squares, problem.sample_weight, labels, k))
    radii[np.bincount(labels, minlength=k) == 0] = radii.max()
    coincident = cdist(centres, centres) <= _COINCIDENT * np.minimum(radii, radii.T)
    return connected_components(coincident, directed=False)[0]
