"""The means of groups of rows and the SSE inside them, for every kind of ``Matrix``.

Rows are measured from a member of their group, which keeps duplicates and large offsets exact.
"""

import numpy as np
from scipy import sparse

from linkmeans.data.arrays import Floats, Ints, group_means, squared_norms
from linkmeans.data.matrices import Matrix, column_blocks
from linkmeans.data.metric import in_metric


def means_of_groups(X: Matrix, weights: Floats, groups: Ints, n_groups: int) -> Floats:
    """``group_means`` of all rows of ``X``."""
    if not isinstance(X, np.ndarray):
        return sparse.csr_array(group_means(X, weights, groups, n_groups)).toarray()
    if X.dtype == np.float64:
        return group_means(X, weights, groups, n_groups)
    blocks = column_blocks(*X.shape)
    return np.hstack([group_means(X[:, block], weights, groups, n_groups) for block in blocks])


def scatter_of_rows(X: Matrix, rows: Ints, weights: Floats, factor: Floats | None) -> float:
    """The SSE of one group of ``rows`` with positive ``weights``, under a metric's ``factor``."""
    if not isinstance(X, np.ndarray):
        return float(sparse_groups(X[rows], weights, np.zeros(len(rows), np.int64), 1)[1][0])
    total = 0.0
    for block in _blocks(len(rows), X.shape[1], factor):
        residuals = X[rows, block].astype(np.float64, copy=False)
        residuals -= X[rows[weights.argmax()], block]
        residuals -= weights @ residuals / weights.sum()
        if factor is not None:
            residuals = residuals @ factor
        total += float(weights @ squared_norms(residuals))
    return total


def dense_groups(
    X: np.ndarray, rows: Ints, weights: Floats, groups: Ints, anchors: Ints, factors: Floats | None
) -> tuple[Floats, Floats]:
    """(groups, d) each mean, seen from the group's row in ``anchors``, and (g, groups) each SSE.

    ``weights`` and ``groups`` are those of the ``rows``.
    """
    shifts = np.empty((len(anchors), X.shape[1]))
    scatter = np.zeros((1 if factors is None else len(factors), len(anchors)))
    for block in _blocks(len(rows), X.shape[1], factors):
        residuals = np.subtract(X[rows, block], X[anchors[groups], block], dtype=np.float64)
        shifts[:, block] = group_means(residuals, weights, groups, len(anchors))
        residuals -= shifts[groups, block]
        costs = squared_norms(in_metric(residuals, factors)) * weights
        scatter += [np.bincount(groups, cost, len(anchors)) for cost in costs]
    return shifts, scatter


def _blocks(n_rows: int, n_columns: int, factors: Floats | None) -> list[slice]:
    """The SSE is a sum over the columns, unless a metric mixes them."""
    return column_blocks(n_rows, n_columns) if factors is None else [slice(None)]


def sparse_groups(
    X: sparse.csr_array, weights: Floats, groups: Ints, n_groups: int
) -> tuple[sparse.csr_array, Floats]:
    """(groups, d) the sparse means, and the SSE inside each group. All ``weights`` are positive.

    A *cell* is a column in which a group has entries. Its SSE is that of the entries, plus that of
    the rows which have a zero there.
    """
    d = X.shape[1]
    row = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))  # of each entry
    keys, first, cell = np.unique(
        groups[row] * d + X.indices, return_index=True, return_inverse=True
    )
    group, column = np.divmod(keys, d)  # of each cell
    mass = np.bincount(groups, weights, n_groups)[group]
    weight = weights[row]
    # The weight of the zeros. In a full cell both sums have the same terms, so it is exactly 0.
    absent = (mass - np.bincount(cell, weight)).clip(min=0)

    anchor = X.data[first].astype(np.float64)
    residuals = X.data - anchor[cell]
    shift = (np.bincount(cell, weight * residuals) - absent * anchor) / mass
    means = anchor + shift
    costs = np.bincount(cell, weight * (residuals - shift[cell]) ** 2) + absent * means**2
    scatter = np.bincount(group, costs, n_groups).astype(np.float64)
    return sparse.csr_array((means, (group, column)), (n_groups, d)), scatter
