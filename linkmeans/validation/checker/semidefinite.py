"""Steps [4] to [7]: the semidefinite bound of a leaf."""

from typing import Any

import numpy as np
from numpy import ndarray

from linkmeans.validation.checker.basics import (
    EPSILON,
    MAX_PRICE,
    MAX_STEPS,
    UNDERFLOW,
    Limits,
    Members,
    Node,
    Setting,
    require,
    require_indices,
)
from linkmeans.validation.checker.branches import restricted

MAX_MEMBERS = 2_000
MIN_LOAD = 1e-100  # as a share of the total; ratios of smaller ones might underflow


def leaf_bound(members: Members, node: Node, leaf: Any, setting: Setting) -> float:
    """A bound on those clusterings of a part's members that follow the leaf's decisions."""
    (mass, means, scatter), merged = members, node.merged
    k, scale, steps = setting.k, setting.scale, setting.steps
    require(len(mass) <= MAX_MEMBERS, "it is too large")
    barred = np.zeros((merged.max() + 1,) * 2, bool)
    barred[node.apart[:, 0], node.apart[:, 1]] = True
    barred |= barred.T

    # [4] The SSE is ⟨C, Y⟩. All terms of C are positive, so its relative error is small.
    weighed = mass > 0
    require(weighed.any(), "a part has no weight")
    mass, means, variances = mass[weighed], means[weighed], scatter[weighed] / mass[weighed]
    kept, merged = np.unique(merged[weighed], return_inverse=True)
    m, roots = len(kept), np.bincount(merged, mass) ** 0.5
    distances = np.array([((means - mean) ** 2).sum(axis=1) for mean in means])
    distances += variances[:, None] + variances
    terms = np.outer(mass / roots[merged], mass / roots[merged]) * distances / 2
    C = np.bincount((merged[:, None] * m + merged).ravel(), terms.ravel()).reshape(m, m)
    require(np.isfinite(C), "a cost overflows")
    steps += m + int(np.bincount(merged).max()) ** 2
    require(steps + len(leaf.stars) <= MAX_STEPS, "it is too large")
    if not len(leaf.prices):
        return max(float(np.trace(C)) * (1 - 8 * steps * EPSILON) - UNDERFLOW, 0.0)

    # [5] Prices below the costs, and stars with positive multipliers, can only lower ⟨C, Y⟩.
    require(len(leaf.prices) == m * (m + 1) // 2, "its prices do not fit the constraints")
    prices = np.zeros((m, m))
    prices[np.tri(m, dtype=bool)] = leaf.prices
    prices = (prices + np.tril(prices, -1).T) * scale
    M = np.where(barred[np.ix_(kept, kept)], prices, np.minimum(prices, C))
    by_sizes = size_terms = 0.0
    if node.limits is not None:  # They bound Y's diagonal, so there a price may exceed its cost.
        np.fill_diagonal(M, np.where(prices == np.inf, C, prices).diagonal())
        by_sizes = diagonal_bound(
            (C - M).diagonal(), roots**2, restricted(node.limits, kept), steps
        )
        size_terms = np.trace(C) + np.trace(abs(M))
    stars, multipliers = leaf.stars.astype(np.int64), leaf.multipliers.astype(np.float64) * scale
    require(len(stars) == len(multipliers) and (multipliers >= 0).all(), "a multiplier is negative")
    require(stars.shape[1] <= 5, "a star has more than four rays")
    require_indices(np.append(stars[:, 0], stars[stars != -1]), m)
    magnitudes = abs(M)
    for a, b in zip(*np.triu_indices(stars.shape[1]), strict=True):
        if a < b or a == 0:
            present = (stars[:, a] >= 0) & (stars[:, b] >= 0)
            centre, p, q = stars[present, 0], stars[present, a], stars[present, b]
            values = multipliers[present] * roots[centre] ** 2 / (roots[p] * roots[q]) / 2
            A = np.bincount(p * m + q, values, m * m).reshape(m, m)
            M = M + (A + A.T) * (1 if a == 0 < b else -1)
            magnitudes = magnitudes + A + A.T
    require(np.isfinite(magnitudes), "a price or multiplier is not finite")
    require(magnitudes <= MAX_PRICE, "a price or multiplier is too large")

    # [6] Any θ ≥ 0, y, F and L give a bound, so the eigensolver need not be trusted.
    u = roots / np.linalg.norm(roots)
    y = M @ u - (u @ M @ u) / 2 * u
    values, vectors = np.linalg.eigh(M - np.outer(y, u) - np.outer(u, y))
    theta = max(-values[k - 1], 0) if m >= k else 0
    y += theta / 2 * u
    vectors -= np.outer(u, u @ vectors)
    roots_of_values = abs(values + theta) ** 0.5
    F, L = (vectors[:, side] * roots_of_values[side] for side in (values < -theta, values > -theta))
    E = M - np.outer(y, u) - np.outer(u, y) + theta * np.eye(m) + F @ F.T - L @ L.T
    below, above, error = squares(F), squares(L), squares(E) ** 0.5
    # [7] The allowance for rounding.
    size = np.linalg.norm(magnitudes) + 2 * np.linalg.norm(y) + m * theta + below + above + error
    allowance = 10 * (steps + len(stars) + 16) * EPSILON * (size + size_terms) + UNDERFLOW
    proved = by_sizes + 2 * y @ u - k * theta - below - k**0.5 * (error + allowance)
    require(np.isfinite(proved), "a price or multiplier is too large")
    return max(float(proved), 0.0)


def diagonal_bound(excess: ndarray, weights: ndarray, limits: Limits, steps: int) -> float:
    """The least Σ excess_p·Y_pp. Y_pp is p's share of its cluster's weight, which loads limit."""
    loads = limits.loads / limits.total
    ratios = loads / weights
    margin = 1 + 8 * steps * EPSILON
    least, most = np.zeros(len(weights)), np.ones(len(weights))
    if min(loads.min(), limits.upper.max() / limits.total) >= MIN_LOAD:
        least = weights * ratios.min() / (limits.upper.max() / limits.total) / margin
    if min(loads.max(), limits.lower.min() / limits.total) >= MIN_LOAD:
        most = weights * ratios.max() / (limits.lower.min() / limits.total) * margin
    return float(np.minimum(excess * least.clip(max=1), excess * most.clip(max=1)).sum())


def squares(matrix: ndarray) -> float:
    """Summed in two stages, so that each term goes through few roundings."""
    return (matrix**2).sum(axis=0).sum()
