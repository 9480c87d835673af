"""Array types, and the sums by group that every folder needs."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

LARGEST_WHOLE = 2**53  # above this, floats skip whole numbers


def group_means(points: Floats, weights: Floats, groups: Ints, n_groups: int) -> Floats:
    """Weighted mean (n_groups, d) of each group; zero for a group without weight, as in (2)."""
    return group_shares(weights, groups, n_groups) @ points


def group_shares(weights: Floats, groups: Ints, n_groups: int) -> sparse.csc_array:
    """(n_groups, n) each point's share of its group's weight."""
    totals = np.bincount(groups, weights, n_groups)
    shares = weights / np.where(totals > 0, totals, 1.0)[groups]
    columns = np.arange(len(groups) + 1)
    return sparse.csc_array((shares, groups, columns), (n_groups, len(groups)))


def squared_norms(vectors: Floats) -> Floats:
    """Squared length along the last axis."""
    return np.einsum("...i,...i->...", vectors, vectors)


def distinct_pairs(pairs: Ints, size: int) -> tuple[Ints, Ints]:
    """Each unordered pair of numbers below ``size`` once, as (low, high), in sorted order.

    Also returns, for every given pair, its place in that list.
    """
    first, second = pairs.T
    keys = np.minimum(first, second) * size + np.maximum(first, second)
    keys, places = np.unique(keys, return_inverse=True)
    return np.column_stack(np.divmod(keys, size)), places


def in_order_of_appearance(labels: Ints) -> Ints:
    """The same partition, with its clusters numbered as they first appear."""
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[codes]
