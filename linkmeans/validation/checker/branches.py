"""Step [3]: the leaves cover all clusterings, and some of them hold none."""

from typing import Any

import numpy as np
from numpy import ndarray

from linkmeans.validation.checker.basics import (
    EPSILON,
    Limits,
    Node,
    are_among,
    require,
    require_indices,
)


def require_cover(paths: list[ndarray]) -> None:
    """Every clustering must reach a leaf: each decision's opposite must be taken as well."""
    tree: dict[tuple[int, int, int, bool], int] = {}
    for path in paths:
        require(len(path) < len(paths) and len(tree) < 2 * len(paths), "a branch is missing")
        node = 0
        for p, q, together in path.tolist():
            node = tree.setdefault((node, p, q, together != 0), len(tree) + 1)
    complete = all((node, p, q, not together) in tree for node, p, q, together in tree)
    require(len(paths) > 0 and complete, "a branch is missing")


def forced_together(n: int, must_link: ndarray, cannot_link: ndarray, k: int) -> ndarray:
    """For each of n items, the first one that is in its cluster in every valid clustering."""
    if k == 1:
        return np.zeros(n, np.int64)
    pairs = must_link.astype(np.int64)
    if k == 2:  # Item i + n stands for the cluster that i is not in.
        apart = cannot_link.astype(np.int64)
        pairs = np.vstack([pairs, pairs + n, apart + np.array([0, n]), apart + np.array([n, 0])])
    first = np.arange(2 * n)
    while np.not_equal(*first[pairs.T]).any():
        np.minimum.at(first, first[pairs].max(axis=1), first[pairs].min(axis=1))
        while (first[first] != first).any():
            first = first[first]
    return first[:n]


def follow_pairs(n: int, apart: ndarray, limits: Limits | None, leaf: Any, k: int) -> Node:
    """Apply to n members the leaf's decisions on pairs. Those on regions begin with a negative."""
    decisions = leaf.decisions[leaf.decisions[:, 0] >= 0]
    pairs, together = decisions[:, :2], decisions[:, 2] != 0
    require_indices(pairs, n)
    apart = np.vstack([apart, pairs[~together]])
    first = forced_together(n, pairs[together], apart, k)
    merged = np.unique(first, return_inverse=True)[1]
    if limits is not None:
        limits = limits._replace(loads=np.bincount(merged, limits.loads))
    return Node(merged, merged[apart], limits)


def has_no_clustering(node: Node, clique: ndarray, k: int) -> bool:
    """Whether k + 1 groups must all differ, or the groups cannot keep the size limits."""
    m = len(node.merged)
    if len(clique):
        require_indices(clique, m)
        require(len(clique) == k + 1 <= m, "a clique has the wrong size")
        require(all_apart(node.merged[clique], node), "a clique lacks a cannot-link")
        return True
    if node.limits is None:
        return False
    loads, lower, upper, _ = node.limits
    if loads.max() > upper.max():
        return True
    if len(loads) > k or not all_apart(np.arange(len(loads)), node):
        return False
    # The groups are the clusters. Each in turn, lightest first, takes the tightest limits it keeps.
    free = np.ones(k, bool)
    for load in np.sort(np.append(loads, np.zeros(k - len(loads)))):
        kept = np.flatnonzero(free & (lower <= load) & (load <= upper))
        if len(kept) == 0:
            return True
        free[kept[upper[kept].argmin()]] = False
    return False


def all_apart(groups: ndarray, node: Node) -> bool:
    if len(groups) * (len(groups) - 1) // 2 > len(node.apart):
        return False
    pairs = groups[np.column_stack(np.triu_indices(len(groups), 1))]
    return bool(are_among(pairs, node.apart, len(node.merged)).all())


def implied_limits(loads: ndarray, lower: ndarray, upper: ndarray, tolerance: float) -> Limits:
    """Finite limits that hold, whatever the rounding of sums, if the given ones nearly do."""
    total = float(loads.sum())
    require((loads >= 0).all() and np.isfinite(total), "the loads are negative or overflow")
    lower, upper = lower - tolerance, upper + tolerance
    slack = 8 * EPSILON * (len(loads) + len(lower)) * len(lower) * total
    if total > 0 and total * len(lower) < 2**53 and not (loads % 1).any():  # All sums are exact.
        step = np.gcd.reduce(loads.astype(np.int64))
        lower, upper, slack = step * np.ceil(lower / step), step * np.floor(upper / step), 0.0
    lower, upper = lower.clip(min=0), upper.clip(max=total)
    # A cluster takes what the others cannot, and leaves them what they need.
    least = np.maximum(lower, total - (upper.sum() - upper)) - slack
    most = np.minimum(upper, total - (lower.sum() - lower)) + slack
    return Limits(loads, least.clip(min=0), most, total or 1.0)


def restricted(limits: Limits, kept: ndarray) -> Limits:
    """The limits on some of the groups. The others may make up for a load that is too low."""
    require(np.bincount(kept) <= 1, "a part holds a group twice")
    lower = limits.lower - np.delete(limits.loads, kept).sum()
    return limits._replace(loads=limits.loads[kept], lower=lower.clip(min=0))
