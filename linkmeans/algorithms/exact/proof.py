"""From a good clustering to a proved one, or to the best bound that time allows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.exact.branching import BranchAndBound
from linkmeans.algorithms.exact.decomposition import LARGEST_SIZE, Decomposition
from linkmeans.algorithms.exact.relaxation import UNIT_ROUNDOFF, Numerics, seconds_to_finish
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
_FEWEST_PARTS = 5  # Larger parts are not worth their time if the whole problem can follow.
# Without a time limit, parts stop growing at this size, or at this product of closures and size.
_UNTIMED_SIZE = 400
_UNTIMED_WORK = 4_000_000

_FINEST_GAP = 1e-9  # that floating point can be expected to close
_SINGLE_PRECISION_GAP = 2e-5  # the finest that ADMM closes in float32
_AIM = 0.999  # the share of the tolerance that is aimed at, so that rounding cannot spoil a proof
_NOISE = 1e-12  # relative; a smaller gain is the same partition, summed in another order
# The checker's allowance [1] for rounding the data has 8 in both places. Ours lies above it, so
# that it confirms our claim.
_SPARE_ROUNDINGS = 32
_DRIFT_FACTOR = 16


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
    proof = None
    interrupted = start.stop_reason == "interrupted"
    try:
        proof = _SemidefiniteProof(problem, monitor, rng, start, gap_tolerance)
        if not interrupted:
            # The iteration may overflow on extreme weights. No bound rests on its accuracy.
            with one_thread(), np.errstate(over="ignore", invalid="ignore"):
                proof.close_gap(n_jobs)
    except KeyboardInterrupt:
        interrupted = True
    if proof is None:  # Ctrl-C came while it was being set up.
        proof = _SemidefiniteProof(problem, monitor, rng, start, gap_tolerance)

    certificate = proof.certificate()
    proved = relative_gap(certificate.sse, certificate.lower_bound) <= gap_tolerance
    reason: StopReason
    if interrupted:
        reason = "interrupted"
    elif proved:
        reason = "proved"
    elif proof.deadline.expired:
        reason = "time_limit"
    else:
        reason = "bound_stalled"
    return monitor.result(
        "exact",
        problem,
        certificate.labels,
        reason,
        status="optimal" if proved else "feasible",
        lower_bound=certificate.lower_bound,
        bound_source="certificate",
        certificate=certificate,
    )


class _Incumbent(NamedTuple):
    """One value, so that Ctrl-C cannot come between the rows' labels and their SSE."""

    sse: float
    labels: Ints


class _SemidefiniteProof:
    """The incumbent, and two bounds that compete: by decomposition, and by branch and bound.

    Both work on groups: the closures, merged further where the links leave no choice. This class
    is their ``Goal``.
    """

    def __init__(
        self,
        problem: Problem,
        monitor: Monitor,
        rng: np.random.Generator,
        start: Result,
        tolerance: float,
    ) -> None:
        self.problem = problem
        self.monitor = monitor
        self.rng = rng
        self.tolerance = max(tolerance, _FINEST_GAP)
        self.incumbent = _Incumbent(start.sse, start.labels)

        groups = self.groups = merge_implied(problem.closures)
        # Weightless groups matter only through their cannot-links.
        linked = np.bincount(groups.cannot_link.ravel(), minlength=len(groups)) > 0
        self.members = np.flatnonzero((groups.weights > 0) | linked)

        largest_group = int(np.bincount(groups.of_row).max())
        rounding = UNIT_ROUNDOFF * (largest_group + problem.n_features + _SPARE_ROUNDINGS)
        self.drift = _DRIFT_FACTOR * rounding * _magnitude(problem)  # of √SSE, by rounded data
        self.numerics = Numerics(unit=start.sse or 1.0, dtype=np.float32, rounding=rounding)

        labels = groups.contract(start.labels)
        self.decomposition = Decomposition(groups, labels, self, self.numerics, rng)
        self.tree: BranchAndBound | None = None
        self._descent: Descent | None = None
        self._reported = -math.inf  # the best bound in the history
        self._tree_reserve = 0.0  # the seconds that a node needs to finish

    @property
    def target(self) -> float:
        """The bound that leaves the gap within the tolerance, or the best that rounding allows."""
        sse = self.incumbent.sse
        tolerance = min(self.tolerance, 1.0)
        before_drift = (math.sqrt(sse * (1 - _AIM * tolerance)) + self.drift) ** 2
        within_reach = sse * (1 - tolerance / 2)
        return min(before_drift, within_reach)

    @property
    def deadline(self) -> Deadline:
        """The fit's, less the time that the last bound needs."""
        return self.monitor.less(max(self._tree_reserve, self.decomposition.reserve))

    def close_gap(self, n_jobs: int | None) -> None:
        """Decompose a large problem, and then branch on the whole if a certificate can hold it."""
        m = len(self.members)
        self.report(self.decomposition.bound)
        lost_in_rounding = self.drift**2 >= self.incumbent.sse
        if self.decomposition.bound >= self.target or lost_in_rounding:
            return
        if m > _SMALL and not self.deadline.expired:
            self.decomposition.improve(self._largest_part(), self.monitor, n_jobs)
        if m <= MAX_PART_SIZE and self.decomposition.bound < self.target:
            self._branch_and_bound()

    def report(self, bound: float) -> None:
        """Record a ``bound`` on the groups in the history, if it is the best so far."""
        bound = self._less_drift(bound)
        if bound > self._reported:
            self._reported = bound
            self.monitor.record("bound", self.incumbent.sse, lower_bound=bound)

    def certificate(self) -> Certificate:
        """The incumbent, with the better of the two proofs."""
        bound, parts = self.decomposition.bound, self.decomposition.parts
        if self.tree is not None:
            tree_bound, leaves = self.tree.leaves()
            if tree_bound > bound:
                shares = np.ones(len(self.members))
                bound = tree_bound
                parts = [Part(self.members, shares, self.tree.root.cannot_link, leaves)]
        problem = self.problem
        return Certificate(
            n_clusters=problem.n_clusters,
            sse=self.incumbent.sse,
            lower_bound=self._less_drift(bound),
            labels=self.incumbent.labels,
            column_means=problem.X.mean(axis=0),
            sample_weight=None if (problem.sample_weight == 1).all() else problem.sample_weight,
            metric=None if problem.metric is None else problem.metric[0],
            groups=self.groups.of_row,
            unit=self.numerics.unit,
            parts=parts,
        )

    def _largest_part(self) -> int:
        m = len(self.members)
        largest = m // _FEWEST_PARTS if m <= MAX_PART_SIZE else LARGEST_SIZE
        if self.monitor.time_limit == math.inf:
            return min(largest, _UNTIMED_SIZE, _UNTIMED_WORK // m)
        return largest

    def _branch_and_bound(self) -> None:
        root = take(self.groups, self.members)
        labels = self.groups.contract(self.incumbent.labels)[self.members]
        numerics = self.numerics
        if self.tolerance < _SINGLE_PRECISION_GAP:
            numerics = replace(numerics, dtype=np.float64)
        self._tree_reserve = seconds_to_finish(len(root), root.n_clusters)
        self.tree = BranchAndBound(root, labels, self, self._offer, numerics, self.rng)
        self.tree.grow(self.deadline)

    def _less_drift(self, bound: float) -> float:
        """A bound on the problem itself, from one on the groups, whose means are rounded."""
        return max(math.sqrt(bound) - self.drift, 0.0) ** 2

    def _offer(self, member_labels: Ints) -> None:
        """Descend from a valid clustering of the members, and keep the outcome if it is better."""
        closures = self.problem.closures
        group_labels = self.groups.contract(self.incumbent.labels)
        group_labels[self.members] = member_labels
        start = closures.contract(self.groups.expand(group_labels))
        if self._descent is None:
            self._descent = Descent(closures)
        found, objective = self._descent.run(start, self.deadline)
        if objective < self.incumbent.sse * (1 - _NOISE):
            labels = closures.expand(found)
            sse = self.problem.sse(labels)  # on the raw rows, as the checker measures it
            if sse < self.incumbent.sse:
                self.incumbent = _Incumbent(sse, labels)
                self.monitor.record("rounding", sse, lower_bound=min(self._reported, sse))


def _magnitude(problem: Problem) -> float:
    """S of [1]: the weighted norm of the centred data, before any cancellation in the metric."""
    size = math.sqrt(problem.closures.total)
    if problem.factors is None:
        return size
    X, weights = problem.X, problem.sample_weight
    offsets = X - X[weights.argmax()]
    offsets -= weights @ offsets / weights.sum()
    column_norms = np.sqrt(weights @ offsets**2)
    return max(size, float(column_norms @ np.linalg.norm(problem.factors[0], axis=1)))
