"""From a good clustering to a proved one, or to the best bound that time allows."""

import math
from dataclasses import replace

import numpy as np

from linkmeans.algorithms.exact.branching import Tree
from linkmeans.algorithms.exact.parts import LARGEST, Split
from linkmeans.algorithms.exact.relaxation import Scale, seconds_to_finish
from linkmeans.algorithms.exact.spectral import one_thread
from linkmeans.algorithms.exact.subproblems import merge_implied, take
from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.arrays import Ints
from linkmeans.data.certificate import MAX_PART_SIZE, Certificate, Part
from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason, relative_gap

_SMALL = 600  # closures, up to which the whole problem gives a first bound as soon as parts do
_FINEST_GAP = 1e-9  # that floating point can be expected to close
_SINGLE_PRECISION_GAP = 2e-5
_UNTIMED_WORK, _UNTIMED_SIZE = 4_000_000, 400  # closures × part size, and part size


def prove(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    start: Result,
    *,
    gap_tolerance: float = 1e-4,
    n_jobs: int | None = None,
) -> Result:
    """Bound the optimum from below, improving on ``start`` where the bound shows a way.

    However it ends, the result has valid labels and, unless their SSE underflows, a valid bound
    and a certificate of both.
    """
    run, interrupted = None, start.stop_reason == "interrupted"
    try:
        run = _Run(problem, monitor, rng, start, gap_tolerance)
        if not interrupted:
            # The iteration may overflow on extreme weights. No bound rests on its accuracy.
            with one_thread(), np.errstate(over="ignore", invalid="ignore"):
                run.close_gap(n_jobs)
    except KeyboardInterrupt:
        interrupted = True

    run = run or _Run(problem, monitor, rng, start, gap_tolerance)
    certificate = run.certificate()
    proved = relative_gap(certificate.sse, certificate.lower_bound) <= gap_tolerance
    reason: StopReason = (
        "proved" if proved else "time_limit" if run.deadline.expired else "bound_stalled"
    )
    return monitor.result(
        "exact",
        problem,
        certificate.labels,
        "interrupted" if interrupted else reason,
        status="optimal" if proved else "feasible",
        lower_bound=certificate.lower_bound,
        bound_source="certificate",
        certificate=certificate,
    )


def _magnitude(problem: Problem) -> float:
    """The weighted norm of the centred data, before any cancellation inside the metric."""
    size = math.sqrt(problem.closures.total)
    if problem.factors is None:
        return size
    X, weights = problem.X, problem.sample_weight
    offsets = X - X[weights.argmax()]
    offsets -= weights @ offsets / weights.sum()
    spreads = np.sqrt(weights @ offsets**2)
    return max(size, float(spreads @ np.linalg.norm(problem.factors[0], axis=1)))


class _Run:
    """The incumbent, and the two proofs that compete: from parts, and for the whole problem."""

    def __init__(
        self,
        problem: Problem,
        monitor: Monitor,
        rng: np.random.Generator,
        start: Result,
        tolerance: float,
    ) -> None:
        self.problem, self.monitor, self.rng = problem, monitor, rng
        self.tolerance = max(tolerance, _FINEST_GAP)
        self.incumbent = start.sse, start.labels
        self.groups = groups = merge_implied(problem.closures)
        # Weightless groups matter only through their cannot-links.
        linked = np.bincount(groups.cannot_link.ravel(), minlength=len(groups)) > 0
        self.members = np.flatnonzero((groups.weights > 0) | linked)

        rounding = 2.0**-53 * (int(np.bincount(groups.of_row).max()) + problem.n_features + 32)
        self.drift = 16 * rounding * _magnitude(problem)  # of √SSE, from rounding the data
        self.scale = Scale(start.sse or 1.0, np.float32, rounding)
        self.split = Split(groups, groups.contract(start.labels), self, self.scale, rng)
        self.tree: Tree | None = None
        self._descent: Descent | None = None
        self._reported, self._reserve = -1.0, 0.0

    @property
    def target(self) -> float:
        """The bound that leaves the gap within the tolerance, or the best that rounding allows."""
        sse, tolerance = self.incumbent[0], min(self.tolerance, 1.0)
        needed = (math.sqrt(sse * (1 - 0.999 * tolerance)) + self.drift) ** 2
        return min(needed, sse * (1 - tolerance / 2))

    @property
    def deadline(self) -> Deadline:
        """The fit's, less the time that the last bound needs."""
        return self.monitor.less(max(self._reserve, self.split.reserve))

    def close_gap(self, n_jobs: int | None) -> None:
        m = len(self.members)
        self.report(self.split.bound)
        if self.split.bound >= self.target or self.drift**2 >= self.incumbent[0]:
            return
        if m > _SMALL and not self.deadline.expired:
            largest = m // 5 if m <= MAX_PART_SIZE else LARGEST
            if self.monitor.time_limit == math.inf:
                largest = min(largest, _UNTIMED_SIZE, _UNTIMED_WORK // m)
            self.split.improve(largest, self.monitor, n_jobs)
        if m <= MAX_PART_SIZE and self.split.bound < self.target:
            self._reserve = seconds_to_finish(m, self.problem.n_clusters)
            labels = self.split.labels[self.members]
            root = take(self.groups, self.members)
            fine = self.tolerance < _SINGLE_PRECISION_GAP
            scale = replace(self.scale, dtype=np.float64) if fine else self.scale
            self.tree = Tree(root, labels, self, self._offer, scale, self.rng)
            self.tree.grow(self.deadline)

    def report(self, bound: float) -> None:
        if (bound := self._safe(bound)) > self._reported:
            self._reported = bound
            self.monitor.record("bound", self.incumbent[0], lower_bound=bound)

    def certificate(self) -> Certificate:
        bound, parts = self.split.bound, self.split.parts
        if self.tree is not None:
            whole, leaves = self.tree.leaves()
            if whole > bound:
                shares = np.ones(len(self.members))
                bound = whole
                parts = [Part(self.members, shares, self.tree.root.cannot_link, leaves)]
        problem, (sse, labels) = self.problem, self.incumbent
        return Certificate(
            n_clusters=problem.n_clusters,
            sse=sse,
            lower_bound=self._safe(bound),
            labels=labels,
            column_means=problem.X.mean(axis=0),
            sample_weight=None if (problem.sample_weight == 1).all() else problem.sample_weight,
            metric=None if problem.metric is None else problem.metric[0],
            groups=self.groups.of_row,
            unit=self.scale.unit,
            parts=parts,
        )

    def _safe(self, bound: float) -> float:
        return max(math.sqrt(bound) - self.drift, 0.0) ** 2

    def _offer(self, member_labels: Ints) -> None:
        """Descend from a valid clustering of the members, and keep the outcome if it is better."""
        closures = self.problem.closures
        labels = self.groups.contract(self.incumbent[1])
        labels[self.members] = member_labels
        self._descent = self._descent or Descent(closures)
        found, objective = self._descent.run(
            closures.contract(self.groups.expand(labels)), self.deadline
        )
        if objective < self.incumbent[0] * (1 - 1e-12):
            rows = closures.expand(found)
            if (sse := self.problem.sse(rows)) < self.incumbent[0]:
                self.incumbent = sse, rows
                self.monitor.record("rounding", sse, lower_bound=min(self._reported, sse))
