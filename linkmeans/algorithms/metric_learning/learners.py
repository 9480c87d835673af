"""Metrics learned from links: relevant component analysis, and the metric of Xing et al.

Each learner returns a map L (d, d), whose metric is M = L·Lᵀ. Constant columns get no weight.
A soft link of weight w counts as 1 − exp(−w) of a hard one.
A learner that is out of time before it has whitened the data only standardises the columns.
"""

import numpy as np

from linkmeans.algorithms.mixtures.gaussians import check_matrices
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces, until
from linkmeans.data.arrays import Floats, Ints, group_means, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.spread import standardiser

_SINGULAR = 1e-10  # an eigenvalue below this share of the mean one is rounding
_MOST_IMPLIED_PAIRS = 20_000


def rca(
    X: Floats, constraints: Constraints, shrinkage: float | None, clock: Deadline
) -> tuple[Floats, float, bool]:
    """Whiten by the covariance inside the must-link closures.

    Returns the map, the shrinkage used, and whether the work ended in time.
    """
    check_matrices(1, X.shape[1])
    scales = standardiser(X)[1]
    with until(clock):
        residuals, _, freedom = _closure_residuals(X, constraints)
        count = freedom + np.count_nonzero(np.bincount(constraints.closure_of) > 1)
        scatter = _scatter(residuals * scales) / (count or 1)
        return *_whiten(scatter, scales, freedom, shrinkage), True
    return np.diag(scales), 1.0, False


def mmc(
    X: Floats,
    constraints: Constraints,
    shrinkage: float | None,
    max_iter: int,
    tol: float,
    clock: Deadline,
) -> tuple[Floats, int, float]:
    """Maximise Σ_cannot ‖Δ‖_M subject to Σ_must ‖Δ‖²_M ≤ 1, over all links that are implied.

    Returns the map, the number of iterations, and a proved bound on the objective's relative gap.
    """
    check_matrices(1, X.shape[1])
    scales = standardiser(X)[1]
    residuals, sizes, freedom = _closure_residuals(X, constraints)
    residuals *= np.sqrt(sizes)[:, None]  # A closure's pairs sum to its size times its scatter.
    whitener, factor = np.diag(scales), np.eye(X.shape[1]) / np.sqrt(X.shape[1])
    iteration, gap = 0, np.inf
    with until(clock):
        scatter = _scatter(residuals * scales)
        whitener = _whiten(scatter, scales, freedom, shrinkage, only_if_singular=True)[0]
        pairs, weights = _implied_cannot_links(constraints)
        gaps = np.empty((len(pairs), X.shape[1]))
        for part in pieces(*gaps.shape):
            gaps[part] = (X[pairs[part, 0]] - X[pairs[part, 1]]) @ whitener
        if not weights @ squared_norms(gaps) > 0:
            iteration, gap = 1, 0.0  # Without cannot-links any metric is a maximum.
        while gap > tol and iteration < max_iter:
            factor, gap = _ascend(factor, gaps, weights)
            iteration += 1
    transform = whitener @ factor
    return transform / max(np.linalg.norm(residuals @ transform), 1.0), iteration, float(gap)


def _ascend(factor: Floats, gaps: Floats, weights: Floats) -> tuple[Floats, float]:
    """MMC's next map L for the whitened ``gaps`` Δ, and a bound on the relative gap of this one.

    After whitening the constraint is ‖L‖ = 1. The objective is convex in L, so a jump to its
    normalised gradient never loses; and concave in M, so the gradient also bounds what is left.
    """
    squares = [squared_norms(gaps[part] @ factor) for part in pieces(*gaps.shape)]
    lengths = np.sqrt(np.concatenate(squares))
    slopes = weights / np.maximum(lengths, _SINGULAR * lengths.max())
    gradient = _scatter(gaps * np.sqrt(slopes)[:, None])
    gap = (np.linalg.eigvalsh(gradient)[-1] / (weights @ lengths) - 1) / 2
    factor = gradient @ factor
    return factor / np.linalg.norm(factor), gap


def _scatter(vectors: Floats) -> Floats:
    """Σ v·vᵀ over the lines of ``vectors``."""
    total = np.zeros((vectors.shape[1], vectors.shape[1]))
    for part in pieces(*vectors.shape):
        total += vectors[part].T @ vectors[part]
    return total


def _whiten(
    scatter: Floats,
    scales: Floats,
    freedom: float,
    shrinkage: float | None,
    only_if_singular: bool = False,
) -> tuple[Floats, float]:
    """A map that whitens (1 − λ)·C + λ·T, and λ, which by default is d / (d + ``freedom``).

    C is the ``scatter`` of the columns, once ``scales`` have standardised them. T is the identity
    there, scaled to the size of C.
    """
    varying = np.flatnonzero(scales)
    d = len(varying)
    checkpoint()
    values, vectors = np.linalg.eigh(scatter[np.ix_(varying, varying)])
    if values.sum() <= np.finfo(float).eps:  # The links say nothing, which leaves the variances.
        values, shrinkage = np.ones(d), 1.0
    else:
        if shrinkage is None:
            regular = only_if_singular and values[0] > _SINGULAR * values.mean()
            shrinkage = 0.0 if regular else d / (d + freedom)
        shrunk = (1 - shrinkage) * values + shrinkage * values.mean()
        values = np.maximum(shrunk, _SINGULAR * values.mean())
    transform = np.zeros_like(scatter)
    inverse_root = vectors / np.sqrt(values) @ vectors.T
    transform[np.ix_(varying, varying)] = inverse_root * scales[varying, None]
    return transform, shrinkage


def _closure_residuals(X: Floats, constraints: Constraints) -> tuple[Floats, Floats, float]:
    """Must-linked rows less their closure's mean, the closures' sizes, and the degrees of freedom.

    A soft must-link adds one line, with the scatter of a closure of two.
    """
    sizes = np.bincount(constraints.closure_of)[constraints.closure_of]
    rows = np.flatnonzero(sizes > 1)
    closures, slots = np.unique(constraints.closure_of[rows], return_inverse=True)
    residuals = X[rows] - X[constraints.first_rows[closures[slots]]]
    residuals -= group_means(residuals, np.ones(len(rows)), slots, len(closures))[slots]
    pairs, trust = _soft_links(constraints, together=True)
    soft = (X[pairs[:, 0]] - X[pairs[:, 1]]) * np.sqrt(trust / 2)[:, None]
    return (
        np.vstack([residuals, soft]),
        np.concatenate([sizes[rows], np.full(len(soft), 2.0)]),
        len(rows) - len(closures) + trust.sum(),
    )


def _implied_cannot_links(constraints: Constraints) -> tuple[Ints, Floats]:
    """Weighted pairs of rows from cannot-linked closures: all, or an even sample of very many."""
    members = np.argsort(constraints.closure_of, kind="stable")
    sizes = np.bincount(constraints.closure_of)
    starts = np.cumsum(sizes) - sizes
    first, second = constraints.closure_links.T
    totals = sizes[first] * sizes[second]
    share = min(_MOST_IMPLIED_PAIRS / max(totals.sum(), 1), 1.0)
    counts = np.ceil(totals * share).astype(np.int64)
    link = np.arange(len(counts)).repeat(counts)
    places = np.arange(len(link)) - (np.cumsum(counts) - counts)[link]
    if share < 1:  # One pair from each stratum; the seed is fixed so that fits repeat.
        jitter = np.random.default_rng(0).random(len(link))
        places = ((places + jitter) * (totals / counts)[link]).astype(np.int64)
    near, far = np.divmod(places, sizes[second][link])
    pairs = members[np.column_stack([starts[first][link] + near, starts[second][link] + far])]
    soft_pairs, trust = _soft_links(constraints, together=False)
    return np.vstack([pairs, soft_pairs]), np.concatenate([(totals / counts)[link], trust])


def _soft_links(constraints: Constraints, together: bool) -> tuple[Ints, Floats]:
    chosen = constraints.soft_together == together
    return constraints.soft_pairs[chosen], -np.expm1(-constraints.soft_weights[chosen])
