"""The one warning for a clustering that has fewer real clusters than were asked for."""

from itertools import pairwise

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from linkmeans.algorithms.runtime.warning import warn_caller
from linkmeans.data.matrices import Matrix
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

_GROWTH = 8  # of the sample of rows, each time that it shows too few distinct ones


class FewClustersWarning(ConvergenceWarning):
    """Clusters are empty, or differ only in name."""


def warn_of_few_clusters(problem: Problem, result: Result) -> None:
    """The method's own account, ``result.shortfall``, is given only if the problem has none."""
    k = problem.n_clusters
    n_used = np.count_nonzero(np.bincount(result.labels))
    n_distinct = _count_distinct_rows(problem.points.X, k)
    n_closures = (result.constraints or problem.constraints).n_closures
    if n_distinct < k:
        message = (
            f"The data has fewer distinct rows ({n_distinct}) than clusters ({k}), so equal rows "
            "are split or clusters are left empty."
        )
    elif n_closures < k:
        message = (
            f"Only {n_used} of {k} clusters have rows: the must-links join the rows into "
            f"{n_closures} groups."
        )
    elif result.shortfall is not None:
        message = result.shortfall
    elif n_used < k:
        message = (
            f"Only {n_used} of {k} clusters have rows: the method's best clustering leaves the "
            "others empty."
        )
    else:
        return
    warn_caller(message, FewClustersWarning)


def _count_distinct_rows(X: Matrix, enough: int) -> int:
    """Exact if it is below ``enough``. Most data shows that many in a small sample."""
    sample_size = 2 * enough
    while True:
        stride = max(X.shape[0] // sample_size, 1)
        count = len(_distinct_rows(X[::stride]))
        if count >= enough or stride == 1:
            return count
        sample_size *= _GROWTH


def _distinct_rows(X: Matrix) -> set[bytes]:
    if isinstance(X, np.ndarray):
        return {row.tobytes() for row in X + 0.0}  # The sum turns -0.0 into 0.0.
    return {X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr)}
