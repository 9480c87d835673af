"""The semidefinite relaxation with star cuts, solved by ADMM. docs/bounds.md derives it.

Minimise ⟨C, Y⟩ over the spectral set, with Y ≥ 0 and ⟨A, Y⟩ ≥ 0 for each star. Any prices P ≤ C
and multipliers λ ≥ 0 prove a bound, so the iteration need not converge, or even be accurate.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import eigvalsh
from scipy.spatial.distance import pdist, squareform

from linkmeans.algorithms.exact import kernels
from linkmeans.algorithms.exact.spectral import Spectrum, deflate
from linkmeans.algorithms.exact.subproblems import residuals
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.certificate import Leaf
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

_STEPS = 20  # of ADMM in a round, after which the stars are renewed
# ρ, in units of the clusters' largest spread
_FIRST_PENALTY, _LEAST_PENALTY, _MOST_PENALTY = 8.0, 1.2, 200.0
_LEAST_ROOT = 1e-15  # of a relative weight, so that the scores of stars fit single precision
_HIGHEST_PRICE = 1e6  # to start from; beside a higher one, single precision loses Y
_SECONDS_PER_CUBE = 2e-10  # of a matrix's side, to find its eigenvalues on a slow processor
_NO_STARS = np.empty((0, kernels.RAYS + 1), np.int16)


class Proof(NamedTuple):
    bound: float
    leaf: Leaf


@dataclass(frozen=True)
class Scale:
    """What all relaxations of one proof share."""

    unit: float  # the SSE that counts as 1
    dtype: type  # of the iteration, and so of the stored prices
    rounding: float  # the relative error to allow for in a cost


@dataclass(frozen=True)
class Iterate:
    """Where an iteration starts or has stopped."""

    factor: np.ndarray  # Y = factor·factorᵀ
    prices: np.ndarray
    stars: np.ndarray
    multipliers: np.ndarray
    spread: float  # the largest eigenvalue of a cluster's scatter, which sets the step size

    @classmethod
    def at(cls, closures: Closures, labels: Ints, unit: float) -> "Iterate":
        """A clustering, with the prices that prove it if its clusters are well apart."""
        weights, roots = closures.weights, np.sqrt(closures.weights)
        masses = np.bincount(labels, weights)[labels]
        factor = (labels[:, None] == np.unique(labels)) * np.sqrt(weights / masses)[:, None]
        together = labels[:, None] == labels
        offsets = residuals(closures, labels) * (roots / np.sqrt(unit))[:, None]
        spread = _largest_eigenvalue(offsets @ offsets.T * together)
        own = (squared_norms(offsets) + closures.scatter[0] / unit) / weights + spread / masses
        prices = np.outer(own * roots / 2, roots)
        prices += prices.T
        # Inside a cluster the price is the cost, which only a cannot-link can make infinite.
        prices[together] = np.inf
        return cls(factor, prices, _NO_STARS, np.empty(0), spread)

    def merged(self, into: Ints, weights: Floats) -> "Iterate":
        """The same point, once its closures of these ``weights`` are united by ``into``."""
        shares = np.sqrt(weights / np.bincount(into, weights)[into])
        isometry = sparse.csr_array((shares, (into, np.arange(len(into)))))
        stars = np.append(into, -1).astype(np.int16)[self.stars]
        ordered = np.sort(stars, axis=1)
        intact = ((ordered[:, 1:] != ordered[:, :-1]) | (ordered[:, 1:] < 0)).all(axis=1)
        prices = isometry @ (isometry @ self.prices).T
        return Iterate(
            isometry @ self.factor, prices, stars[intact], self.multipliers[intact], self.spread
        )


class Relaxation:
    """The iteration on closures of positive weight. Costs and duals are held divided by ρ."""

    def __init__(
        self, closures: Closures, start: Iterate, scale: Scale, rng: np.random.Generator
    ) -> None:
        self.closures, self.scale, self.spread = closures, scale, start.spread
        self.roots = np.sqrt(closures.weights / closures.weights.mean())
        self.u = self.roots / np.linalg.norm(self.roots)
        self.exact_costs = _pair_costs(closures, scale.unit)
        self.rho, self.rounds = _FIRST_PENALTY * self.spread, 0
        self.estimate = 0.0
        self.costs = self._scaled(self.exact_costs)
        self.prices = np.minimum(self._scaled(start.prices), self.costs).clip(max=_HIGHEST_PRICE)
        factor: np.ndarray = start.factor.astype(scale.dtype)
        self.X = factor @ factor.T
        self.Y = self.X.copy()
        self.spectrum = Spectrum(self.u.astype(scale.dtype), closures.n_clusters, factor, rng)
        self._use(start.stars)
        self.multipliers = self._scaled(start.multipliers * self.norms)

    def climb(
        self, clock: Deadline, target: Callable[[], float], patience: int, pace: float
    ) -> Iterator[float]:
        """Run rounds, and yield after each an estimate of the bound that errs upwards.

        Ends once ``patience`` rounds have gained less than ``pace`` of the way to the target.
        """
        best: list[float] = []
        while not clock.expired:
            self._run_round(clock)
            estimate = self.estimate * self.scale.unit
            yield estimate
            best.append(max([estimate, *best[-1:]]))
            if len(best) > patience:
                before = best[-1 - patience]
                if not best[-1] - before > pace * abs(target() - before):
                    return

    def certify(self) -> Proof:
        """The present duals as they will be stored, and the bound that they prove."""
        m, k = len(self.u), self.closures.n_clusters
        prices = np.where(self.prices < self.costs, self.prices * self.rho, np.inf)
        stars, multipliers = self._active_stars()
        M = np.minimum(prices, self.exact_costs) - self.rho * self._star_sum()
        if not np.isfinite(M).all():  # The iteration has diverged. Branching does without it.
            return Proof(0.0, Leaf())
        M, along = deflate(M, self.u)
        values = eigvalsh(M, overwrite_a=True, check_finite=False)
        # Above the checker's allowance, so that it confirms the claim.
        size = m * (np.abs(values).max() + np.abs(self.prices).max() * self.rho) + abs(along)
        allowance = 32 * k**0.5 * size * (self.scale.rounding + 2.0**-53 * (m + len(stars)))
        bound = along + values[: k - 1].clip(max=0).sum() - allowance
        leaf = Leaf(prices=prices[np.tri(m, dtype=bool)], stars=stars, multipliers=multipliers)
        return Proof(float(bound) * self.scale.unit, leaf)

    def pause(self) -> Iterate:
        prices = (np.tril(self.prices) + np.tril(self.prices, -1).T) * self.rho
        return Iterate(self.spectrum.factor, prices, *self._active_stars(), self.spread)

    def _run_round(self, clock: Deadline) -> None:
        if self.rounds:
            self._renew_stars()
        self.rounds += 1
        X, Y = self.X, self.Y
        H = X - self.prices
        H += self._star_sum()
        self.spectrum.prepare(H)
        for step in range(_STEPS):
            self.spectrum.project(H, Y)
            last = step == _STEPS - 1 or clock.expired
            if last:
                before = X.copy()
            kernels.project_on_polyhedron(
                X, Y, H, self.prices, self.costs, *self.rows, self.multipliers
            )
            if last:
                break
        M = X - H
        estimate = self.spectrum.estimate_minimum(M) * self.rho
        if self.rounds > 1:
            lag = self.spectrum.value(M) * self.rho - estimate
            primal, dual = np.linalg.norm(X - Y), np.linalg.norm(X - before)
            self._balance(_ratio(primal, dual), _ratio(abs(estimate - self.estimate), lag))
        self.estimate = estimate

    def _balance(self, residuals: float, progress: float) -> None:
        """Raise ρ if the duals move too slowly, and lower it if Y cannot follow them.

        The signs are the primal residual over the dual one, and the round's gain over the lag,
        by which ⟨M, Y⟩ exceeds its minimum. The first alone misleads where weights differ widely.
        """
        change = min(max(0.93 * residuals**0.3 * progress**0.2, 2 / 3), 3 / 2)
        change = min(max(self.rho * change / self.spread, _LEAST_PENALTY), _MOST_PENALTY)
        change *= self.spread / self.rho
        self.rho *= change
        self.prices /= change
        self.costs /= change
        self.multipliers /= change

    def _renew_stars(self) -> None:
        """Drop the stars without a multiplier, and add those that Y violates most."""
        m = len(self.u)
        points = (self.spectrum.factor / self.roots.clip(_LEAST_ROOT)[:, None]).astype(np.float32)
        found = np.empty((m * kernels.SEEDS + 1, kernels.RAYS + 1), np.int16)
        scores = np.empty(len(found))
        count = kernels.find_stars(points @ points.T, 1e-4 / m, self.rounds, found, scores)
        active = self.multipliers > 0
        stars = np.vstack([self.stars[active], found[np.argsort(-scores[:count])]])
        multipliers = np.append(self.multipliers[active], np.zeros(count, self.scale.dtype))
        keys = (stars + 1) @ (kernels.INDEX_MASK + 1) ** np.arange(kernels.RAYS + 1, dtype=np.int64)
        kept = np.sort(np.unique(keys, return_index=True)[1])
        # Stars of one size in a row let the processor predict the kernel's loops.
        kept = kept[np.argsort((stars[kept] >= 0).sum(axis=1, dtype=np.int8), kind="stable")]
        self._use(stars[kept])
        self.multipliers = multipliers[kept]

    def _use(self, stars: np.ndarray) -> None:
        cells = np.empty(kernels.STAR_CELLS * len(stars), np.uint32)
        values = np.empty(len(cells))
        starts = np.zeros(len(stars) + 1, np.uint32)
        self.stars, self.norms = stars, np.empty(len(stars))
        kernels.write_stars(stars, self.roots, cells, values, starts, self.norms)
        self.exact_values = values[: starts[-1]]
        rounded: np.ndarray = self.exact_values.astype(self.scale.dtype)
        self.rows = cells[: starts[-1]], rounded, starts

    def _active_stars(self) -> tuple[np.ndarray, Floats]:
        active = self.multipliers > 0
        return self.stars[active], self.multipliers[active] / self.norms[active] * self.rho

    def _star_sum(self) -> np.ndarray:
        """Σ multiplier·A."""
        cells, _, starts = self.rows
        terms = self.exact_values * np.repeat(self.multipliers, np.diff(starts))
        return np.bincount(cells, terms, self.X.size).reshape(self.X.shape)

    def _scaled(self, array: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):  # A cost too large for the type is as good as infinite.
            return (array / self.rho).astype(self.scale.dtype, order="C")


def seconds_to_finish(m: int, k: int) -> float:
    """How long before its deadline a relaxation of m closures must stop.

    It has to end a step, whose block of vectors grows with k, and then evaluate its bound.
    """
    return _SECONDS_PER_CUBE * m**2 * (min(3 * k, m) + m)


def _pair_costs(closures: Closures, unit: float) -> Floats:
    """C, such that ⟨C, Y⟩ is the SSE of the clustering Y. It is infinite on cannot-links."""
    points, weights = closures.means[0], closures.weights
    if points.shape[1] > 50 and closures.total < 1e3 * unit:  # quick, and no digits are lost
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
    """Close enough for a step size, and positive."""
    x, value = gram[gram.diagonal().argmax()], 0.0
    for _ in range(12):
        x = gram @ (x / (np.linalg.norm(x) or 1.0))
        value = float(np.linalg.norm(x))
    return max(value, 1e-12)


def _ratio(first: float | np.floating, second: float | np.floating) -> float:
    return float(first) / float(second) if second > 0 else 1.0
