"""The semidefinite relaxation with star cuts, solved by ADMM. docs/bounds.md derives it.

Minimise ⟨C, Y⟩ over the spectral set, with Y ≥ 0 and ⟨A, Y⟩ ≥ 0 for each star. ADMM keeps Y in
the spectral set and a copy X near the polyhedron, and draws them together with the penalty ρ.

The dual variables are a matrix P ≤ C, here called ``duals``, and the stars' ``multipliers`` λ ≥ 0.
Any such values prove a bound, so the iteration need not converge, or even be accurate.
Size limits bound the diagonal of Y, and there P may exceed C.
A certificate stores P under the name ``prices``.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import eigvalsh
from scipy.spatial.distance import pdist, squareform

from linkmeans.algorithms.exact.bounding import UNIT_ROUNDOFF, LeafProof
from linkmeans.algorithms.exact.polyhedron import project_on_polyhedron
from linkmeans.algorithms.exact.spectral import Spectrum, deflate
from linkmeans.algorithms.exact.stars import (
    NO_STARS,
    StarMatrices,
    after_merging,
    distinct_by_size,
    separate,
)
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.certificate import Leaf
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

_ALLOWANCE = 32  # where the checker's allowance [7] has 10, so that it confirms our claim

_LEAST_LOAD = 1e-50  # as a share of the total; ratios of smaller ones might underflow

_STEPS = 20  # of ADMM in a round, after which the stars are renewed
_HIGHEST_FIRST_DUAL = 1e6  # Beside a higher one, single precision loses Y.

# The penalty ρ is counted in units of the clusters' largest spread. These values are empirical.
_FIRST_RHO = 8.0
_LEAST_RHO = 1.2
_MOST_RHO = 200.0
_RHO_DECAY = 0.93  # in a round in which both signs of ``_balance`` are neutral
_RESIDUALS_POWER = 0.3  # how strongly ρ follows the first sign
_PROGRESS_POWER = 0.2  # and the second
_MAX_RHO_FACTOR = 1.5  # in one round, up or down

_POWER_STEPS = 12  # for the spread, which only sets a step size
_LEAST_SPREAD = 1e-12  # keeps ρ positive
# Distances come from one matrix product above so many columns. That is quicker, and loses few
# digits while the rows' total sum of squares is within this multiple of the SSE.
_MANY_COLUMNS = 50
_MAX_CANCELLATION = 1e3

_SECONDS_PER_CUBE = 2e-10  # of a matrix's side, to find its eigenvalues on a slow processor
_VECTORS_PER_CLUSTER = 3  # that ``Spectrum`` typically carries


class StallRule(NamedTuple):
    """ADMM has stalled once so many ``rounds`` close no more than this ``share`` of the gap."""

    rounds: int
    share: float


@dataclass(frozen=True)
class Numerics:
    """What all relaxations of one proof share."""

    unit: float  # the SSE that counts as 1
    dtype: type  # of the iteration, and so of the stored dual variables
    rounding: float  # the relative error to allow for in a cost


@dataclass(frozen=True)
class AdmmState:
    """Where ADMM starts or has stopped."""

    factor: np.ndarray  # (m, rank), with Y = factor·factorᵀ
    duals: np.ndarray  # (m, m) P. An entry above its cost stands for the cost.
    stars: np.ndarray
    multipliers: np.ndarray  # one for each star
    spread: float  # the largest eigenvalue of a cluster's scatter, which sets the step size

    @classmethod
    def at(cls, closures: Closures, labels: Ints, unit: float) -> "AdmmState":
        """A clustering, with the dual variables that prove it if its clusters are well apart."""
        weights = closures.weights
        roots = np.sqrt(weights)
        cluster_weights = np.bincount(labels, weights)[labels]
        is_member = labels[:, None] == np.unique(labels)
        factor = np.where(is_member, np.sqrt(weights / cluster_weights)[:, None], 0.0)

        together = labels[:, None] == labels
        residuals = closures.residuals(labels) * (roots / np.sqrt(unit))[:, None]
        spread = _largest_eigenvalue(np.where(together, residuals @ residuals.T, 0.0))

        # Between clusters P_pq = √(w_p·w_q)·(α_p + α_q)/2. Here α is what a unit of weight
        # costs now, plus its share of the spread.
        costs_now = squared_norms(residuals) + closures.scatter[0] / unit
        alpha = costs_now / weights + spread / cluster_weights
        duals = np.outer(alpha * roots / 2, roots)
        duals += duals.T
        duals[together] = np.inf  # Inside a cluster P = C.
        return cls(factor, duals, NO_STARS, np.empty(0), spread)

    def merged(self, into: Ints, weights: Floats) -> "AdmmState":
        """The same state, once its closures of these ``weights`` are united by ``into``."""
        shares = np.sqrt(weights / np.bincount(into, weights)[into])
        isometry = sparse.csr_array((shares, (into, np.arange(len(into)))))
        stars, intact = after_merging(self.stars, into)
        return AdmmState(
            factor=isometry @ self.factor,
            duals=isometry @ (isometry @ self.duals).T,
            stars=stars[intact],
            multipliers=self.multipliers[intact],
            spread=self.spread,
        )


class Relaxation:
    """ADMM on closures of positive weight. Costs and dual variables are held divided by ρ."""

    def __init__(
        self, closures: Closures, start: AdmmState, numerics: Numerics, rng: np.random.Generator
    ) -> None:
        self.closures = closures
        self.numerics = numerics
        self.spread = start.spread
        self.rho = _FIRST_RHO * self.spread
        self.rounds = 0
        self.estimate = 0.0  # of the bound after the last round, in ``numerics.unit``

        self.roots = np.sqrt(closures.weights / closures.weights.mean())
        self.u = self.roots / np.linalg.norm(self.roots)
        self.exact_costs = _cost_matrix(closures, numerics.unit)
        self.costs = self._scaled(self.exact_costs)

        factor: np.ndarray = start.factor.astype(numerics.dtype)
        self.X = factor @ factor.T
        self.Y = self.X.copy()
        self.spectrum = Spectrum(self.u.astype(numerics.dtype), closures.n_clusters, factor, rng)

        self.duals = np.minimum(self._scaled(start.duals), self.costs).clip(max=_HIGHEST_FIRST_DUAL)
        self.diagonal = _diagonal_range(closures, numerics)
        self.cuts = StarMatrices(start.stars, self.roots, numerics.dtype)
        self.multipliers = self._scaled(start.multipliers * self.cuts.norms)

    def estimates(
        self, deadline: Deadline, target: Callable[[], float], stall: StallRule
    ) -> Iterator[float]:
        """Run rounds until they stall, and yield after each an estimate of the bound.

        It errs upwards. The gap is measured to ``target()``, which may fall meanwhile.
        """
        best: list[float] = []  # the highest estimate up to each round
        while not deadline.expired:
            self._run_round(deadline)
            estimate = self.estimate * self.numerics.unit
            yield estimate
            best.append(max(estimate, best[-1]) if best else estimate)
            if len(best) > stall.rounds:
                before = best[-1 - stall.rounds]
                # Written with "not", so that a NaN counts as a stall.
                if not best[-1] - before > stall.share * abs(target() - before):
                    return

    def certify(self) -> LeafProof:
        """The present dual variables as they will be stored, and the bound (B) that they prove."""
        m, k = len(self.u), self.closures.n_clusters
        duals = np.where(self.duals < self.costs, self.duals * self.rho, np.inf)
        stars, multipliers = self._active_stars()
        M = np.minimum(duals, self.exact_costs)
        by_sizes = size_terms = 0.0
        if self.closures.sizes is not None:
            np.fill_diagonal(duals, self.duals.diagonal() * self.rho)
            np.fill_diagonal(M, duals.diagonal())
            by_sizes = self._by_sizes(self.exact_costs.diagonal() - M.diagonal())
            size_terms = np.trace(self.exact_costs) + abs(M.diagonal()).sum()
        M -= self.rho * self.cuts.combination(self.multipliers)
        if not np.isfinite(M).all():  # The iteration has diverged. Branching does without it.
            return LeafProof(0.0, Leaf())
        M, along_u = deflate(M, self.u)
        eigenvalues = eigvalsh(M, overwrite_a=True, check_finite=False)

        largest_entry = np.abs(eigenvalues).max() + np.abs(self.duals).max() * self.rho
        magnitude = m * largest_entry + abs(along_u) + size_terms
        relative_error = self.numerics.rounding + UNIT_ROUNDOFF * (m + len(stars))
        allowance = _ALLOWANCE * k**0.5 * magnitude * relative_error

        bound = by_sizes + along_u + eigenvalues[: k - 1].clip(max=0).sum() - allowance
        leaf = Leaf(prices=duals[np.tri(m, dtype=bool)], stars=stars, multipliers=multipliers)
        return LeafProof(float(bound) * self.numerics.unit, leaf)

    def state(self) -> AdmmState:
        """What another relaxation needs to go on from here."""
        duals = (np.tril(self.duals) + np.tril(self.duals, -1).T) * self.rho
        stars, multipliers = self._active_stars()
        return AdmmState(self.spectrum.factor, duals, stars, multipliers, self.spread)

    def _run_round(self, deadline: Deadline) -> None:
        """Renew the stars, take the steps of ADMM, estimate the bound and adapt ρ."""
        if self.rounds > 0:
            self._renew_stars()
        self.rounds += 1
        X, Y, cuts = self.X, self.Y, self.cuts
        H = X - self.duals  # H = X − M is the point to be projected on the spectral set.
        H += cuts.combination(self.multipliers)
        self.spectrum.prepare(H)
        diagonal: np.ndarray = self.diagonal.astype(self.numerics.dtype)
        for step in range(_STEPS):
            self.spectrum.project(H, Y)
            last = step == _STEPS - 1 or deadline.expired
            if last:
                previous_X = X.copy()
            project_on_polyhedron(
                X,
                Y,
                H,
                self.duals,
                self.costs,
                diagonal,
                cuts.cells,
                cuts.values,
                cuts.starts,
                self.multipliers,
            )
            if last:
                break

        M = X - H
        minimum = self.spectrum.estimate_minimum(M) * self.rho
        estimate = (
            minimum + self._by_sizes(self.costs.diagonal() - self.duals.diagonal()) * self.rho
        )
        if self.rounds > 1:
            primal_residual = np.linalg.norm(X - Y)
            dual_residual = np.linalg.norm(X - previous_X)
            gain = abs(estimate - self.estimate)
            lag = self.spectrum.value(M) * self.rho - minimum
            self._balance(_ratio(primal_residual, dual_residual), _ratio(gain, lag))
        self.estimate = estimate

    def _by_sizes(self, excess: Floats) -> float:
        """The least Σ excess_p·Y_pp that the size limits allow."""
        return float((excess * self.diagonal.clip(max=1)).min(axis=0).sum())

    def _balance(self, residuals: float, progress: float) -> None:
        """Residual balancing: raise ρ if the duals move too slowly, lower it if Y cannot follow.

        The signs are the primal residual over the dual one, and the round's gain over the lag,
        by which ⟨M, Y⟩ exceeds its minimum. The first alone misleads where weights differ widely.
        """
        wanted = _RHO_DECAY * residuals**_RESIDUALS_POWER * progress**_PROGRESS_POWER
        wanted = min(max(wanted, 1 / _MAX_RHO_FACTOR), _MAX_RHO_FACTOR)
        in_spreads = min(max(self.rho * wanted / self.spread, _LEAST_RHO), _MOST_RHO)
        change = in_spreads * (self.spread / self.rho)
        self.rho *= change
        self.duals /= change
        self.costs /= change
        self.multipliers /= change

    def _renew_stars(self) -> None:
        """Drop the stars without a multiplier, and add those that Y violates."""
        dtype = self.numerics.dtype
        active = self.multipliers > 0
        violated = separate(self.spectrum.factor, self.roots, turn=self.rounds)
        stars = np.vstack([self.cuts.stars[active], violated])
        multipliers = np.append(self.multipliers[active], np.zeros(len(violated), dtype))
        kept = distinct_by_size(stars)
        self.cuts = StarMatrices(stars[kept], self.roots, dtype)
        self.multipliers = multipliers[kept]

    def _active_stars(self) -> tuple[np.ndarray, Floats]:
        """The stars with a positive multiplier, and their λ without the scaling by ρ and norm."""
        active = self.multipliers > 0
        multipliers = self.multipliers[active] / self.cuts.norms[active] * self.rho
        return self.cuts.stars[active], multipliers

    def _scaled(self, array: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):  # A cost too large for the type is as good as infinite.
            return (array / self.rho).astype(self.numerics.dtype, order="C")


def seconds_to_finish(m: int, k: int) -> float:
    """How long before its deadline a relaxation of m closures must stop.

    It has to end a step, whose block of vectors grows with k, and then evaluate its bound.
    """
    block = min(_VECTORS_PER_CLUSTER * k, m)
    return _SECONDS_PER_CUBE * m**2 * (block + m)


def _diagonal_range(closures: Closures, numerics: Numerics) -> Floats:
    """(2, m) limits on Y_pp, which is p's share of the weight of its cluster.

    A cluster's weight lies between its load over the highest and the lowest load per weight.
    """
    least, most = np.zeros(len(closures)), np.full(len(closures), np.inf)
    sizes = closures.sizes
    if sizes is not None and sizes.loads.sum() > 0:
        total, weights = sizes.loads.sum(), closures.weights / closures.weights.max()
        loads, lower, upper = sizes.loads / total, sizes.lower.min(), sizes.upper.max()
        ratios, margin = loads / weights, 1 + _ALLOWANCE * numerics.rounding
        if loads.min() >= _LEAST_LOAD:
            least = (weights * ratios.min() / (upper / total) / margin).clip(max=1)
        if lower / total >= _LEAST_LOAD:
            most = weights * ratios.max() / (lower / total) * margin
    return np.array([least, most])


def _cost_matrix(closures: Closures, unit: float) -> Floats:
    """C_pq = √(w_p·w_q)·(‖μ_p − μ_q‖² + v_p + v_q)/2, and infinite on cannot-links.

    ⟨C, Y⟩ is the SSE of the clustering Y, in multiples of ``unit``.
    """
    points, weights = closures.means[0], closures.weights
    if points.shape[1] > _MANY_COLUMNS and closures.total < _MAX_CANCELLATION * unit:
        lengths = squared_norms(points)
        costs = lengths[:, None] + lengths - 2 * (points @ points.T)
    else:
        costs = squareform(pdist(points, "sqeuclidean"))
    variances = closures.scatter[0] / weights
    costs += variances[:, None] + variances
    roots = np.sqrt(weights / 2) / np.sqrt(unit)
    costs *= roots[:, None]
    costs *= roots
    p, q = closures.cannot_link.T
    costs[p, q] = costs[q, p] = np.inf
    return costs


def _largest_eigenvalue(gram: Floats) -> float:
    """By the power method: close enough for a step size, and positive."""
    x = gram[gram.diagonal().argmax()]
    for _ in range(_POWER_STEPS):
        x = gram @ (x / (np.linalg.norm(x) or 1.0))
    return max(float(np.linalg.norm(x)), _LEAST_SPREAD)


def _ratio(first: float | np.floating, second: float | np.floating) -> float:
    return float(first) / float(second) if second > 0 else 1.0
