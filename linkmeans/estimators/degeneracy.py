"""The one warning for a clustering that has fewer real clusters than were asked for."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.problem import Problem

_GROWTH = 8  # of the sample of rows, each time that it shows too few distinct ones


class FewClustersWarning(ConvergenceWarning):
    """Clusters are empty, or differ only in name."""


def warn_of_few_clusters(
    problem: Problem,
    labels: Ints,
    cause: str = "the method's best clustering leaves the others empty",
    merged: int = 0,
) -> None:
    """Warn from ``fit`` of empty clusters, or of fuzzy centres that have ``merged`` with others.

    The method's own ``cause`` for empty clusters is named only if the problem gives none.
    """
    k, closures = problem.n_clusters, problem.constraints.n_closures
    used = np.count_nonzero(np.bincount(labels))
    if (distinct := _count_distinct_rows(problem.X, k)) < k:
        message = (
            f"The data has fewer distinct rows ({distinct}) than clusters ({k}), so equal rows "
            "are split or clusters are left empty."
        )
    elif closures < k:
        message = (
            f"Only {used} of {k} clusters have rows: the must-links join the rows into "
            f"{closures} groups."
        )
    elif merged:
        message = (
            f"Only {k - merged} of {k} clusters differ: the other centres have merged with these. "
            "Use a smaller fuzzifier."
        )
    elif used < k:
        message = f"Only {used} of {k} clusters have rows: {cause}."
    else:
        return
    warnings.warn(message, FewClustersWarning, stacklevel=3)


def _count_distinct_rows(X: Floats, enough: int) -> int:
    """Exact if it is below ``enough``. Most data shows that many in a small sample."""
    size = 2 * enough
    while True:
        count = len(np.unique(X[:: max(len(X) // size, 1)], axis=0))
        if count >= enough or size >= len(X):
            return count
        size *= _GROWTH
