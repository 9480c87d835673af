"""The set-partitioning bound at the nodes of a tree."""

import math
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from linkmeans.algorithms.exact.bounding import UNIT_ROUNDOFF, LeafProof, Subproblem
from linkmeans.algorithms.exact.goal import Goal
from linkmeans.algorithms.exact.partition.boxes import Boxes
from linkmeans.algorithms.exact.partition.confirmation import Confirmation
from linkmeans.algorithms.exact.partition.frame import Frame
from linkmeans.algorithms.exact.partition.master import Master
from linkmeans.algorithms.exact.partition.reach import Reach
from linkmeans.algorithms.exact.partition.regions import Counts, Region, propose_regions
from linkmeans.algorithms.exact.partition.rounding import Rival, Rounding
from linkmeans.algorithms.exact.partition.separation import renewed_triples
from linkmeans.algorithms.exact.partition.state import FIRST_LEVEL, MasterState, Pool
from linkmeans.data.arrays import Floats
from linkmeans.data.certificate import Leaf
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

_STALL_LEVEL = 0.15  # of the gap that is left; a finer level gains less than a branch
_FINEST_LEVEL = 0.01  # of the tolerance
_CHILD_LEVEL = 4.0  # times the parent's last
_MAX_ROUNDS = 150  # at a node; it needs some 10 to 50 unless the pool goes round in circles
_SECOND_LOOKS = 4  # at a stalled node, after the boxes have shown centres that the pool lacked
_PEAKS_PER_CLUSTER = 10  # of those, to climb from
_LEAST_MARGIN = 0.3  # in τ, that the boxes are allowed above the pool
_MARGIN_PER_GAP = 0.05  # and of the gap that the pool's bound leaves
_LEAST_SPARE = 0.05  # of the tolerance; with less, a further level is cheaper than the boxes
_SPARE_USED = 0.9  # of what the target leaves to spare; the rest is for rounding errors
_ENTRIES_PER_WORK = 3  # of the master's lists, that take as long as a unit of work in the boxes

# For each cluster, the draws that must fail in a row for rounding to end at a stalled node.
_DRAWS_AT_ROOT = 2.0
_DRAWS_AT_CHILD = 0.3  # and under size limits, where a descent is dear
_MOST_DRAWS = 200
_LEAST_REGION_GAIN = 0.01  # of the gap, for a region to be preferred to a pair
_LEAST_TRIAL_GAIN = 0.01  # of the gap; so a child that gains nothing does not hide the other
_PAIR_GAIN = 0.001  # of a closure's mean cost: the least that a pair is expected to gain

# Triples pay where there are many places to mend, and single closures count for something.
_MANY_CLUSTERS = 15
_MOST_PER_CLUSTER = 300  # closures
_CUT_PATIENCE = 10  # rounds, ...
_CUT_PROGRESS = 0.05  # ... in which triples must close this share of the gap
_CUT_SPARE = 0.2  # of the tolerance: how far past the target they take the pool's bound
_CUT_LEVEL = 0.7  # of the gap; a finer level makes the pool too slow to complete
_LEAST_CUT_LEVEL = 0.1  # of the tolerance
_HIGHEST_CUT_LEVEL = 1.5e-3  # beyond which smoothing hides s
_ROUNDS_PER_SEARCH = 3  # of the boxes, and of a better incumbent

_DRIFT_FACTOR = 32  # The checker's [8] has 8. Ours lies above, so it confirms our claim.
_SPARE_ROUNDINGS = 4_000  # for the sums that are handed down a tree of boxes


class PartitionBounding:
    """The ``Bounding`` by set partitioning."""

    def __init__(
        self,
        root: Closures,
        frame: Frame,
        reach: Reach,
        rounding: float,
        goal: Goal,
        rng: np.random.Generator,
    ) -> None:
        """``rounding`` is the relative error to allow for in the closures' own sums."""
        self.roundings = rounding / UNIT_ROUNDOFF + 4 * len(root) + _SPARE_ROUNDINGS  # K of [10]
        self.root, self.frame, self.goal, self.rng = root, frame, goal, rng
        self.reach = reach

    @property
    def can_go_on(self) -> bool:
        return self.reach.can_go_on

    def root_state(self) -> MasterState:
        items = self.frame.items(self.root, self.rng)
        return MasterState.at(items, self.goal.labels, self.frame)

    def merged_state(self, parent: Subproblem, closures: Closures) -> MasterState:
        return parent.state.merged(parent.closures.contract(closures.of_row), closures.cannot_link)

    def floor(self, closures: Closures) -> float:
        return self.safe(closures, 0.0)

    def solver(self, node: Subproblem) -> "PartitionSolver":
        return PartitionSolver(self, node)

    def part_fields(self, regions: list[Region]) -> dict[str, Any]:
        frame = self.frame
        return {
            "rotation": frame.rotation.ravel(),
            "box": frame.box.ravel() * frame.length_unit,
            "kinds": frame.kinds,
            "regions": np.ravel([region.box for region in regions]) * frame.length_unit,
            "region_kinds": np.array([region.kind for region in regions], np.int64),
        }

    def safe(self, closures: Closures, between: float) -> float:
        """A bound on the SSE, from one on what the ``closures`` cost in the frame: step [8]."""
        frame, (d, n_axes) = self.frame, self.frame.rotation.shape
        bound = closures.scatter.sum() / frame.cost_unit + max(between, 0.0)
        bound *= 1 - _DRIFT_FACTOR * UNIT_ROUNDOFF * (len(self.root) + d * n_axes + 8)
        roundings = d * n_axes + np.bincount(closures.of_row).max() + 8
        drift = _DRIFT_FACTOR * UNIT_ROUNDOFF * roundings * frame.norm
        return max(math.sqrt(bound) - drift, 0.0) ** 2 * frame.cost_unit


class PartitionSolver:
    """The ``NodeSolver``: it lowers the level of smoothing, and has the boxes confirm it."""

    def __init__(self, bounding: PartitionBounding, node: Subproblem) -> None:
        self.bounding, self.closures = bounding, node.closures
        self.frame, self.goal, self.rng = bounding.frame, bounding.goal, bounding.rng
        items = self.frame.items(node.closures, self.rng)
        self.regions = node.regions
        counts = Counts(node.regions, self.frame.box)
        self.master = Master(items, self.frame, counts, node.state, self.rng)
        at_root = bounding.reach.tree_work == 0
        per_cluster = _DRAWS_AT_ROOT if at_root and node.closures.sizes is None else _DRAWS_AT_CHILD
        self._draws = min(1 + int(per_cluster * self.master.k), _MOST_DRAWS)
        self._gap = math.inf  # from the pool's bound to the target, before the last new centres
        self._confirmation = Confirmation(self.master, bounding.reach, bounding.roundings)

    def proofs(self, deadline: Deadline) -> Iterator[LeafProof]:
        """Bounds from ever finer levels, and then with triples where they suit."""
        yield from self._cool(deadline)
        k, m = self.master.k, self.master.m
        if self.closures.sizes is None and k >= _MANY_CLUSTERS and m <= _MOST_PER_CLUSTER * k:
            yield from self._cut(deadline)
            yield from self._cool(deadline)

    def _cut(self, deadline: Deadline) -> Iterator[LeafProof]:
        """Renew the triples in each round, until that gains little."""
        master, tolerance, rival = self.master, self.goal.tolerance, Rival(self.goal, self.frame)
        gaps: deque[float] = deque(maxlen=_CUT_PATIENCE)
        for number in range(1, _MAX_ROUNDS):
            gap = self._gap
            slow = len(gaps) == _CUT_PATIENCE and gaps[0] - gap < _CUT_PROGRESS * abs(gap)
            if slow or not math.isfinite(gap) or deadline.expired or not self.bounding.can_go_on:
                return
            gaps.append(gap)
            if gap > -_CUT_SPARE * tolerance:
                master.set_triples(renewed_triples(master))
            level = _CUT_LEVEL * max(gap, 0) + _LEAST_CUT_LEVEL * tolerance
            master.level = min(level, _HIGHEST_CUT_LEVEL)
            self._run_round(deadline)
            if self._shortfall() > 0 and number % _ROUNDS_PER_SEARCH == 0:
                rival.improve(self._new_rounding(), self.closures, deadline)
            if self._shortfall() <= 0 or number % _ROUNDS_PER_SEARCH == 0:
                yield from self._searches(False, deadline)

    def _run_round(self, deadline: Deadline) -> None:
        master = self.master
        master.run_round(deadline)
        by_new_centres = master.k * master.surprise * master.temperature
        self._gap = (self._shortfall() - by_new_centres) / self.frame.cost

    def _cool(self, deadline: Deadline) -> Iterator[LeafProof]:
        """Lower the level until that gains little."""
        master, reach = self.master, self.bounding.reach
        second_looks = 0
        for _ in range(_MAX_ROUNDS):
            if deadline.expired or reach.exceeded:
                return
            before = self._shortfall()
            self._run_round(deadline)
            at_stake = max(abs(before), master.level * self.frame.cost / 2)
            rising = before - self._shortfall() > _STALL_LEVEL * at_stake
            settled = master.is_tired or (master.is_settled and not rising)
            if settled:
                self._round(deadline)
            stalled = settled and self._has_stalled()
            # Early searches give the user some bound, and show what climbing misses.
            since = (master.work - self._confirmation.searched_at) / _ENTRIES_PER_WORK
            telling = settled or master.is_surprised
            due = reach.last_work == 0 or (telling and since >= reach.last_work)
            spare = -self._shortfall() / self.frame.cost
            least_spare = max(self._least_margin(), _LEAST_SPARE * self.goal.tolerance)
            final = stalled or spare >= least_spare
            if final or due:
                trees = yield from self._searches(final, deadline)
                if trees is None:
                    return
                surprised = master.is_surprised
                stalled |= any(tree.resigned for tree in trees)
                if stalled and (not surprised or second_looks == _SECOND_LOOKS):
                    return
                second_looks += stalled
                settled &= not stalled and (master.is_tired or not surprised)
            if settled:
                master.cool()

    def state(self) -> MasterState:
        state = self.master.state()
        return replace(state, level=min(_CHILD_LEVEL * state.level, FIRST_LEVEL))

    def factor(self) -> Floats:
        pool, shares = self.master.solution
        weights = self.master.items.weights
        masses = (shares @ weights).clip(min=1e-300)
        factor = shares.toarray().T * np.sqrt(weights)[:, None] * np.sqrt(pool.usage / masses)
        return factor[weights > 0]

    def region(self, or_pair: bool, deadline: Deadline) -> Region | None:
        """Strong branching: the proposal with the highest product of its children's trial gains."""
        pool, shortfall = self.master.solution.pool, self._shortfall()
        proposals = propose_regions(pool.centres, pool.kinds, pool.usage, pool.masses)
        share = max(_LEAST_REGION_GAIN, 2 / self.master.m)  # Among few, a pair decides much.
        by_pair = max(share * shortfall, _PAIR_GAIN)
        if not proposals or (or_pair and proposals[0].gain <= by_pair):
            return None
        if len(proposals) == 1 or not shortfall > 0:
            return proposals[0].region
        unbranched = self._trial(self.regions, deadline)

        def gain(region: Region, more: bool) -> float:
            rise = self._trial((*self.regions, (region, more)), deadline) - unbranched
            return min(max(rise / shortfall, _LEAST_TRIAL_GAIN), 1.0)

        best, best_score = proposals[0].region, 0.0
        for region, held, _ in proposals:
            nearer_side = held % 1 > 0.5  # It gains less, as a rule, and so settles the matter.
            score = gain(region, nearer_side)
            if score > best_score:
                score *= gain(region, not nearer_side)
            if score > best_score:
                best, best_score = region, score
            if best_score == 1:  # Both children promise to be pruned.
                break
        return best

    def _trial(self, regions: Sequence[tuple[Region, bool]], deadline: Deadline) -> float:
        """Roughly the pool's bound at a child with these decisions."""
        if deadline.expired:
            return 0.0
        counts = Counts(regions, self.frame.box)
        child = Master(self.master.items, self.frame, counts, self.state(), self.rng)
        child.run_round(deadline)
        child.improve_prices(deadline)
        return child.bound(child.best_gains)

    def _shortfall(self) -> float:
        """How far the pool's bound is below the target, in the frame's unit."""
        between = (self.goal.target - self.closures.scatter.sum()) / self.frame.cost_unit
        return between - self.master.bound(self.master.best_gains)

    def _has_stalled(self) -> bool:
        """Whether the level is fine for the gap, less what new centres have just added to it."""
        master = self.master
        gap = (
            self._shortfall() - master.k * master.surprise * master.temperature
        ) / self.frame.cost
        return not master.level > max(_STALL_LEVEL * gap, _FINEST_LEVEL * self.goal.tolerance)

    def _new_rounding(self) -> Rounding:
        master = self.master
        return Rounding(master.items, master.prices, master.solution, self.frame.kinds, self.rng)

    def _round(self, deadline: Deadline) -> None:
        """Offer choices of centres, until so many in a row have not lowered the target."""
        frame, goal = self.frame, self.goal
        if not self._shortfall() > 0:
            return
        rounding = self._new_rounding()
        patience = 1
        if self._has_stalled():  # A long try pays once, as the solution changes little from here.
            patience, self._draws = self._draws, 1
        failures = 0
        for whole in cycle([True, False]):
            if failures == patience or not self._shortfall() > 0 or deadline.expired:
                return
            target, labels = goal.target, self.closures.contract(goal.labels)
            centres = rounding.whole() if whole else rounding.patched(labels)
            goal.offer_centres(frame.unframed(centres))
            failures = 0 if goal.target < target else failures + 1

    def _least_margin(self) -> float:
        """The share of the SSE that the boxes may always take off the pool's bound."""
        return _LEAST_MARGIN * self.master.temperature * self.master.k / self.frame.cost

    def _searches(
        self, final: bool, deadline: Deadline
    ) -> Generator[LeafProof, None, list[Boxes] | None]:
        """The proof of one search or, if ``final``, of ever finer ones. Returns the last trees."""
        master, reach = self.master, self.bounding.reach
        while True:
            gap = self._shortfall() / self.frame.cost
            wanted = max(self._least_margin(), -_SPARE_USED * gap, _MARGIN_PER_GAP * gap)
            margin = max(wanted, reach.finest_margin)
            trees = self._confirmation.search(margin, deadline)
            if trees is None:
                return None
            yield self._proof(trees)
            self._add_peaks(trees, deadline)
            if margin == wanted or not final or master.is_surprised:
                return trees

    def _proof(self, trees: list[Boxes]) -> LeafProof:
        between, leaf = self._confirmation.leaf(trees)
        if not math.isfinite(between):  # The iteration has diverged. Branching does without it.
            return LeafProof(0.0, Leaf())
        return LeafProof(self.bounding.safe(self.closures, between), leaf)

    def _add_peaks(self, trees: list[Boxes], deadline: Deadline) -> None:
        centres = np.vstack([tree.peaks for tree in trees])
        kinds = np.repeat(np.arange(len(trees)), [len(tree.peaks) for tree in trees])
        some = self.rng.permutation(len(kinds))[: _PEAKS_PER_CLUSTER * self.master.k]
        self.master.add_peaks(Pool.of(centres[some], kinds[some]), deadline)
        # If they have opened a wide gap, a fine level would close it too slowly.
        fitting = _STALL_LEVEL / 2 * self._shortfall() / self.frame.cost
        self.master.level = max(self.master.level, min(fitting, FIRST_LEVEL))
