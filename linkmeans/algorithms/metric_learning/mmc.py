"""The metric of Xing, Ng, Jordan and Russell (2002).

It maximises Σ_cannot ‖Δ‖_M subject to Σ_must ‖Δ‖²_M ≤ 1, where Δ is the difference of a pair's
rows. The sums are over all pairs that the links imply.

The maximum keeps a few directions, however many tell the clusters apart. So on wide data it is
blended with the metric that whitens the must-links, which keeps them all.
"""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.metric_learning.units import is_wide
from linkmeans.algorithms.metric_learning.whitening import (
    SINGULAR,
    Chunklets,
    differences_of,
    scatter_of,
    trusted_soft_links,
    whitening_map,
)
from linkmeans.algorithms.runtime.pieces import pieces, until
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.metric import metric_factors

# Labels imply pairs by the square of their number, so beyond this many a sample is taken.
_MOST_IMPLIED_PAIRS = 20_000
# Of the variance of wide data. With more, the maximum's few directions drown the others.
_MOST_LEARNED_SHARE = 0.25


class MMCFit(NamedTuple):
    factor: Floats  # (d, d) L, for the metric L·Lᵀ
    n_iter: int
    gap: float  # a proved bound on the share by which the objective falls short
    blend: float


def mmc(
    X: np.ndarray,
    constraints: Constraints,
    scales: Floats,
    shrinkage: float | None,
    blend: float | None,
    max_iter: int,
    tol: float,
    deadline: Deadline,
) -> MMCFit:
    """Whiten the must-links, ascend and blend. Out of time before the ascent, only scale."""
    d = X.shape[1]
    pairs, weights = _weighted_cannot_links(constraints)
    if blend is None:
        blend = _usual_blend(scales, pairs)
    chunklets = Chunklets.of(X, constraints)
    # The squares of a closure's pairs sum to its size times its scatter.
    must = chunklets.residuals * np.sqrt(chunklets.sizes)[:, None]
    whitener = np.diag(scales)
    factor = np.eye(d) / np.sqrt(d)
    spread = None
    n_iter = 0
    gap = np.inf
    with until(deadline):
        scatter = scatter_of(must * scales)
        freedom = chunklets.degrees_of_freedom
        whitener, _ = whitening_map(scatter, scales, freedom, shrinkage, only_if_singular=not blend)
        if blend:
            spread = whitener.T @ scatter_of(X, X.mean(axis=0, dtype=np.float64)) @ whitener
        cannot = np.empty((len(pairs), d))
        for part in pieces(*cannot.shape):
            cannot[part] = differences_of(X, pairs[part]) @ whitener
        if weights @ squared_norms(cannot) == 0:  # Without cannot-links any metric is a maximum.
            n_iter = 1
            gap = 0.0
        while gap > tol and n_iter < max_iter:
            factor, gap = _ascend(factor, cannot, weights)
            n_iter += 1
    if spread is not None and spread.any():
        factor = _blended(factor, spread, blend)
    factor = whitener @ factor
    excess = max(float(np.linalg.norm(must @ factor)), 1.0)  # which shrinkage can bring
    return MMCFit(factor / excess, n_iter, float(gap), blend)


def _usual_blend(scales: Floats, cannot_links: Ints) -> float:
    """On wide data, the maximum gains weight as the cannot-linked rows outnumber the columns."""
    if not is_wide(scales):
        return 0.0
    n_rows = len(np.unique(cannot_links))
    return 1 - _MOST_LEARNED_SHARE * n_rows / (n_rows + int(np.count_nonzero(scales)))


def _blended(factor: Floats, spread: Floats, blend: float) -> Floats:
    """A map for a sum of L·Lᵀ and the identity, which gives the share ``blend`` of the variance.

    All is in whitened coordinates, where the rows have the scatter ``spread``.
    """
    learned = factor @ factor.T
    variance_ratio = np.vdot(learned, spread) / spread.trace()
    metric = (1 - blend) * learned + blend * variance_ratio * np.eye(len(factor))
    return metric_factors(metric[None])[0]


def _ascend(factor: Floats, differences: Floats, weights: Floats) -> tuple[Floats, float]:
    """The next map L for the whitened ``differences``, and a bound on the relative gap of this one.

    After whitening the constraint is ‖L‖ = 1. The objective is convex in L, so a jump to its
    normalised gradient never loses; and concave in M, so the gradient also bounds what is left.
    """
    squares = [squared_norms(differences[part] @ factor) for part in pieces(*differences.shape)]
    lengths = np.sqrt(np.concatenate(squares))
    objective = weights @ lengths
    slopes = weights / np.maximum(lengths, SINGULAR * lengths.max())
    twice_gradient_in_m = scatter_of(differences * np.sqrt(slopes)[:, None])
    gap = (np.linalg.eigvalsh(twice_gradient_in_m)[-1] / objective - 1) / 2
    gradient_in_l = twice_gradient_in_m @ factor
    return gradient_in_l / np.linalg.norm(gradient_in_l), gap


def _weighted_cannot_links(constraints: Constraints) -> tuple[Ints, Floats]:
    implied, stands_for = _implied_pairs(constraints)
    soft, trust = trusted_soft_links(constraints, together=False)
    return np.vstack([implied, soft]), np.concatenate([stands_for, trust])


def _implied_pairs(constraints: Constraints) -> tuple[Ints, Floats]:
    """Pairs of rows from cannot-linked closures, and for how many such pairs each stands.

    Of very many pairs, each link gives a stratified sample.
    """
    sizes = np.bincount(constraints.closure_of)
    first, second = constraints.closure_links.T
    n_implied = sizes[first] * sizes[second]
    share = min(_MOST_IMPLIED_PAIRS / max(n_implied.sum(), 1), 1.0)
    n_taken = np.ceil(n_implied * share).astype(np.int64)

    # For each pair that is taken: its link, and its place among the pairs of that link.
    link = np.arange(len(n_taken)).repeat(n_taken)
    places = np.arange(len(link)) - _starts(n_taken)[link]
    stands_for = (n_implied / n_taken)[link]
    if share < 1:  # One pair from each stratum; the seed is fixed so that fits repeat.
        jitter = np.random.default_rng(0).random(len(link))
        places = ((places + jitter) * stands_for).astype(np.int64)

    in_first, in_second = np.divmod(places, sizes[second][link])
    rows_by_closure = np.argsort(constraints.closure_of, kind="stable")
    starts = _starts(sizes)
    ends = np.column_stack([starts[first][link] + in_first, starts[second][link] + in_second])
    return rows_by_closure[ends], stands_for


def _starts(sizes: Ints) -> Ints:
    """Where each run begins, if runs of these ``sizes`` are laid end to end."""
    return np.cumsum(sizes) - sizes
