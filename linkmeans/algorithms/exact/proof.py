"""From a good clustering to a proved one, or to the best bound that time allows."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.exact.bounding import UNIT_ROUNDOFF
from linkmeans.algorithms.exact.branching import BranchAndBound
from linkmeans.algorithms.exact.decomposition import LARGEST_SIZE, Decomposition
from linkmeans.algorithms.exact.goal import Clustering, Goal
from linkmeans.algorithms.exact.loads import best_numbers, implied_limits
from linkmeans.algorithms.exact.partition.frame import MAX_AXES, Frame
from linkmeans.algorithms.exact.partition.projections import projections
from linkmeans.algorithms.exact.partition.reach import Reach
from linkmeans.algorithms.exact.partition.solver import PartitionBounding
from linkmeans.algorithms.exact.relaxation import Numerics, seconds_to_finish
from linkmeans.algorithms.exact.semidefinite import SemidefiniteBounding
from linkmeans.algorithms.exact.subproblems import merge_implied, take
from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.limited_descent import new_descent
from linkmeans.algorithms.local.restoration import assign_to_centres, restore_by_penalties
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.workers import one_blas_thread
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.certificate import MAX_PART_SIZE, Certificate
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason, relative_gap

_SMALL = 600  # closures, up to which the whole problem gives a first bound as soon as parts do
_TINY = 40  # closures, up to which the semidefinite bound branches quickly whatever the data
_HANDFUL = 12  # closures, up to which it is quicker without the other bound
_FEWEST_PARTS = 5  # Larger parts are not worth their time if the whole problem can follow.
# Without a time limit, parts stop growing at this size, or at this product of closures and size.
_UNTIMED_SIZE = 400
_UNTIMED_WORK = 4_000_000

# The boxes of the set-partitioning bound multiply with each direction in which the data spreads.
_FEW_DIRECTIONS = 3.0  # up to which it goes first on any problem
_MOST_DIRECTIONS = 6.0  # up to which it is tried, and goes first on many closures or size limits
_NEGLIGIBLE = 0.05  # of the tolerance: what the axes that it leaves out may hold
_PATIENCE = 32  # nodes over which the leading tree's progress is judged, at its first turn
_UNTIMED_PATIENCE = 4  # instead, on a large problem without a time limit
_GAP_OF_PARTS = 0.02  # that they can be expected to beat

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
    and a certificate of both. The problem may have size limits, but no side constraints.
    """
    proof = None
    interrupted = start.stop_reason == "interrupted"
    try:
        proof = _Proof(problem, monitor, rng, start, gap_tolerance)
        if not interrupted:
            # The iteration may overflow on extreme weights. No bound rests on its accuracy.
            with one_blas_thread, np.errstate(over="ignore", invalid="ignore"):
                proof.close_gap(n_jobs)
    except KeyboardInterrupt:
        interrupted = True
    if proof is None:  # Ctrl-C came while it was being set up.
        proof = _Proof(problem, monitor, rng, start, gap_tolerance)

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
        bound_ignores=certificate.ignores(problem.ingredients),
        certificate=certificate,
    )


class _Incumbent(NamedTuple):
    """One value, so that Ctrl-C cannot come between the rows' labels and their SSE."""

    sse: float
    labels: Ints


class _Proof:
    """The incumbent, and the bounds that compete: by decomposition, and by a tree for each bound.

    All work on groups: the closures, merged further where the links leave no choice. This class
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

        closures = problem.closures
        if problem.sizes is not None:
            sizes = implied_limits(problem.sizes).contracted(closures.of_row, len(closures))
            closures = replace(closures, sizes=sizes)
        groups = self.groups = merge_implied(closures)
        # Weightless groups matter only through their cannot-links and loads.
        matters = np.bincount(groups.cannot_link.ravel(), minlength=len(groups)) > 0
        if groups.sizes is not None:
            matters |= groups.sizes.loads > 0
        self.members = np.flatnonzero((groups.weights > 0) | matters)

        largest_group = int(np.bincount(groups.of_row).max())
        rounding = UNIT_ROUNDOFF * (largest_group + problem.n_features + _SPARE_ROUNDINGS)
        self.drift = _DRIFT_FACTOR * rounding * _magnitude(problem)  # of √SSE, by rounded data
        self.numerics = Numerics(unit=start.sse or 1.0, dtype=np.float32, rounding=rounding)

        labels = groups.contract(start.labels)
        unlimited = replace(groups, sizes=None)  # Limits on the whole say nothing of a part.
        self.decomposition = Decomposition(unlimited, labels, self, self.numerics, rng)
        self.trees: list[BranchAndBound] = []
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

    @property
    def labels(self) -> Ints:
        return self.groups.contract(self.incumbent.labels)[self.members]

    def close_gap(self, n_jobs: int | None) -> None:
        """Begin with the bound that suits the data, and change over whenever one stalls."""
        m = len(self.members)
        self.report(self.decomposition.bound)
        lost_in_rounding = self.drift**2 >= self.incumbent.sse
        if self._is_over() or lost_in_rounding:
            return
        root = take(self.groups, self.members)
        partition, goes_first = self._partition_tree(root)
        if partition is not None and goes_first:
            partition.grow(self.deadline, patience=1)
        if m > _SMALL and not self._is_over():
            at_work = goes_first and partition is not None and partition.bounding.can_go_on
            self._bound_in_pieces(root, n_jobs, alone=not at_work)
        if m <= MAX_PART_SIZE and not self._is_over():
            self.trees.insert(len(self.trees) if goes_first else 0, self._semidefinite_tree(root))
        self._take_turns()

    def _bound_in_pieces(self, root: Closures, n_jobs: int | None, alone: bool) -> None:
        """Try a few of the axes, and parts of the closures, if they may beat the bound so far.

        Unless they are ``alone``, with no tree at work, parts must promise a clear gain.
        """
        of_parts = self._unlimited_sse * (1 - _GAP_OF_PARTS)
        if alone and root.sizes is not None and len(root) > MAX_PART_SIZE:
            for frame, goal in projections(root, self.numerics.unit, self):
                if goal.target > max(self._bound(), of_parts):
                    tree = self._add_partition_tree(root, frame, goal)
                    tree.grow(self.deadline, patience=1)
                    if self._is_over() or not tree.bounding.can_go_on:
                        break
        if self._bound() < (self._unlimited_sse if alone else of_parts) and not self._is_over():
            self.decomposition.improve(self._largest_part(), self.monitor, n_jobs)

    @cached_property
    def _unlimited_sse(self) -> float:
        """That of a good clustering without the size limits, which the parts cannot exceed."""
        if self.groups.sizes is None:
            return self.incumbent.sse
        unlimited = self.decomposition.closures
        labels = self.groups.contract(self.incumbent.labels)
        return unlimited.sse(new_descent(unlimited).run(labels, self.deadline)[0])

    def _bound(self) -> float:
        return max([self.decomposition.bound, *(tree.bound for tree in self.trees)])

    def _is_over(self) -> bool:
        return self._bound() >= self.target or self.deadline.expired

    def _take_turns(self) -> None:
        """The trees grow in turn until they stall. One that is behind stalls much sooner.

        Where branching may well be endless, there is only one round unless a time limit is set.
        """
        untimed, large = self.monitor.time_limit == math.inf, len(self.members) > MAX_PART_SIZE
        patience = _UNTIMED_PATIENCE if untimed and large else _PATIENCE
        while growing := [tree for tree in self.trees if tree.can_grow]:
            for tree in growing:
                if self._is_over():
                    return
                leads = tree.bound >= max(other.bound for other in growing)
                full_turn = leads or len(self.members) <= _TINY
                tree.grow(self.deadline, patience if full_turn else patience // _PATIENCE)
            if untimed and (large or self.groups.sizes is not None):
                return
            patience *= 2

    def report(self, bound: float) -> None:
        """Record a ``bound`` on the groups in the history, if it is the best so far."""
        bound = self._less_drift(bound)
        if bound > self._reported:
            self._reported = bound
            self.monitor.record("bound", self.incumbent.sse, lower_bound=bound)

    def certificate(self) -> Certificate:
        """The incumbent, with the best of the proofs."""
        bound, parts, uses_sizes = self.decomposition.bound, self.decomposition.parts, False
        for tree in self.trees:
            tree_bound, part = tree.proof(self.members)
            if tree_bound > bound:
                bound, parts, uses_sizes = tree_bound, [part], self.groups.sizes is not None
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
            uses_sizes=uses_sizes,
        )

    def _largest_part(self) -> int:
        m = len(self.members)
        largest = m // _FEWEST_PARTS if m <= MAX_PART_SIZE else LARGEST_SIZE
        if self.monitor.time_limit == math.inf:
            return min(largest, _UNTIMED_SIZE, _UNTIMED_WORK // m)
        return largest

    def _partition_tree(self, root: Closures) -> tuple[BranchAndBound | None, bool]:
        """Add a tree under the set-partitioning bound if that may help. Should it go first?"""
        if len(root) <= _HANDFUL or min(root.means[0].shape) > MAX_AXES:
            return None, False
        frame = Frame(root, self.numerics.unit, negligible=_NEGLIGIBLE * self.tolerance)
        if not frame.n_directions <= _MOST_DIRECTIONS:
            return None, False
        hard_for_admm = len(root) > _SMALL or root.sizes is not None
        suits = hard_for_admm or frame.n_directions <= _FEW_DIRECTIONS
        return self._add_partition_tree(root, frame, self), suits and len(root) > _TINY

    def _add_partition_tree(self, root: Closures, frame: Frame, goal: Goal) -> BranchAndBound:
        rival_gap = _GAP_OF_PARTS
        if len(root) > MAX_PART_SIZE:  # Then no semidefinite bound has the size limits.
            rival_gap = max(rival_gap, 1 - self._unlimited_sse / self.incumbent.sse)
        root, reach = frame.projected(root), Reach(root, frame, rival_gap)
        bounding = PartitionBounding(root, frame, reach, self.numerics.rounding, goal, self.rng)
        self.trees.append(BranchAndBound(root, bounding, goal, self.rng))
        return self.trees[-1]

    def _semidefinite_tree(self, root: Closures) -> BranchAndBound:
        numerics = self.numerics
        if self.tolerance < _SINGLE_PRECISION_GAP:
            numerics = replace(numerics, dtype=np.float64)
        self._tree_reserve = seconds_to_finish(len(root), root.n_clusters)
        bounding = SemidefiniteBounding(root, numerics, self, self.rng)
        return BranchAndBound(root, bounding, self, self.rng)

    def _less_drift(self, bound: float) -> float:
        """A bound on the problem itself, from one on the groups, whose means are rounded."""
        return max(math.sqrt(bound) - self.drift, 0.0) ** 2

    @cached_property
    def _descent(self) -> Descent:
        return new_descent(self.problem.closures)

    def offer(self, labels: Ints) -> None:
        """Make a clustering of the members keep the size limits, and descend from it."""
        group_labels = self.groups.contract(self.incumbent.labels)
        group_labels[self.members] = labels
        if (sizes := self.groups.sizes) is not None:
            group_labels = best_numbers(sizes.values(group_labels), sizes)[0][group_labels]
        start = self.problem.closures.contract(self.groups.expand(group_labels))
        descent = self._descent
        if descent.load(start) < math.inf or restore_by_penalties(descent, self.deadline):
            self._descend()

    def offer_centres(self, centres: Floats) -> Clustering | None:
        """Assign the closures to the ``centres``, and descend from there."""
        if not assign_to_centres(self._descent, self.deadline, centres):
            return None
        return self._descend()

    def _descend(self) -> Clustering:
        """From the valid clustering that is loaded. The outcome is kept if it is better."""
        closures = self.problem.closures
        found, objective = self._descent.run(self._descent.state.labels.copy(), self.deadline)
        labels = closures.expand(found)
        if objective < self.incumbent.sse * (1 - _NOISE):
            sse = self.problem.sse(labels)  # on the raw rows, as the checker measures it
            if sse < self.incumbent.sse:
                self.incumbent = _Incumbent(sse, labels)
                self.monitor.record("rounding", sse, lower_bound=min(self._reported, sse))
        return Clustering(objective, self.groups.contract(labels)[self.members])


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
