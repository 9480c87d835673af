"""The set-partitioning bound at the nodes of a tree."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from linkmeans.algorithms.exact.bounding import UNIT_ROUNDOFF, LeafProof, Subproblem
from linkmeans.algorithms.exact.goal import Goal
from linkmeans.algorithms.exact.partition.boxes import Boxes, search_boxes
from linkmeans.algorithms.exact.partition.frame import Frame
from linkmeans.algorithms.exact.partition.master import (
    FIRST_LEVEL,
    LITTLE_SURPRISE,
    Master,
    MasterState,
    Pool,
)
from linkmeans.algorithms.exact.partition.regions import Counts, Region, choose_region
from linkmeans.algorithms.exact.partition.rounding import Rounding
from linkmeans.data.arrays import Floats, Ints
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
_SPARE_USED = 0.9  # of what the target leaves to spare; the rest is for rounding errors
_ENTRIES_PER_WORK = 3  # of the master's lists, that take as long as a unit of work in the boxes

# For each cluster, the draws that must fail in a row for rounding to end at a stalled node.
_DRAWS_AT_ROOT = 1.5
_DRAWS_AT_CHILD = 0.2
_LEAST_REGION_GAIN = 0.01  # of the gap, for a region to be preferred to a pair
_PAIR_GAIN = 0.001  # of a closure's mean cost: the least that a pair is expected to gain

_MAX_CANDIDATE_ENTRIES = 4_000_000  # above which no Pyomo model would hold them
_MAX_BOXES = 4_000_000  # at one node
# The work of one search, at some 5 ns a unit, may grow with that of the semidefinite bounds.
_WORK_PER_PAIR = 1_500  # of closures
_WORK_RANGE = 100_000_000, 3_000_000_000
_MAX_TREE_WORK = 6_000_000_000  # The checker counts up to 70 for each, so this keeps its cap.

# The checker's allowances [8] and [10] have 8 and 32. Ours lie above, so it confirms our claim.
_DRIFT_FACTOR = 32
_ALLOWANCE = 64
_SPARE_ROUNDINGS = 4_000  # for the sums that are handed down a tree of boxes


class PartitionBounding:
    """The ``Bounding`` by set partitioning."""

    def __init__(
        self, root: Closures, frame: Frame, rounding: float, goal: Goal, rng: np.random.Generator
    ) -> None:
        """``rounding`` is the relative error to allow for in the closures' own sums."""
        self.roundings = rounding / UNIT_ROUNDOFF + 4 * len(root) + _SPARE_ROUNDINGS  # K of [10]
        self.root, self.frame, self.goal, self.rng = root, frame, goal, rng
        self.out_of_reach = False  # whether a search of the boxes has proved too long
        self.max_work = int(np.clip(_WORK_PER_PAIR * len(root) ** 2, *_WORK_RANGE))
        self.candidates: list[Ints] = []  # the closures of the clusters in use at the root
        self.last_work = 0  # of such a search
        self.tree_work = 0  # of the last one at each node

    @property
    def can_go_on(self) -> bool:
        return not self.out_of_reach and self.tree_work < _MAX_TREE_WORK

    def root_state(self) -> MasterState:
        items = self.frame.items(self.root, self.rng)
        return MasterState.at(items, self.goal.labels, self.frame)

    def merged_state(self, parent: Subproblem, closures: Closures) -> MasterState:
        return parent.state.merged(parent.closures.contract(closures.of_row))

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
        counts, start = Counts(node.regions, self.frame.box), node.state
        if len(counts) > len(start.region_prices):
            used = start.pool.take(start.pool.idle == 0)
            moved = used._replace(centres=counts.obeying_last(used.centres))
            differs = (moved.centres != used.centres).any(axis=1)
            start = replace(start, pool=start.pool.join(moved.take(differs)))
        self.master = Master(items, self.frame, counts, start, self.rng)
        self._at_root = bounding.tree_work == 0
        per_cluster = _DRAWS_AT_ROOT if self._at_root else _DRAWS_AT_CHILD
        self._draws = 1 + int(per_cluster * self.master.k)
        self._searched_at = 0  # the master's work at the last search of the boxes
        self._work = 0  # of that search

    def proofs(self, deadline: Deadline) -> Iterator[LeafProof]:
        master, bounding = self.master, self.bounding
        second_looks = 0
        for _ in range(_MAX_ROUNDS):
            if deadline.expired:
                return
            before = self._shortfall()
            master.run_round(deadline)
            rising = before - self._shortfall() > _STALL_LEVEL * abs(before)
            settled = master.is_tired or (master.is_settled and not rising)
            if settled:
                self._round(self._draws if self._has_stalled() else 1, deadline)
            stalled = settled and self._has_stalled()
            spare = -self._shortfall() / master.k  # that each cluster may gain beyond the pool
            least_margin = _LEAST_MARGIN * master.temperature
            # Early searches give the user some bound, and show what climbing misses.
            since = (master.work - self._searched_at) / _ENTRIES_PER_WORK
            due = bounding.last_work == 0 or (settled and since >= bounding.last_work)
            if stalled or due or spare >= least_margin:
                trees = self._search(max(_SPARE_USED * spare, least_margin), deadline)
                if trees is None:
                    return
                if self._at_root and master.solution.shares.nnz <= _MAX_CANDIDATE_ENTRIES:
                    held = master.solution.shares > 0.5
                    bounding.candidates = np.split(held.indices, held.indptr[1:-1])
                yield self._proof(trees)
                self._add_peaks(trees, deadline)
                surprised = master.surprise >= LITTLE_SURPRISE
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

    def region(self, or_pair: bool) -> Region | None:
        pool = self.master.solution.pool
        region, gain = choose_region(pool.centres, pool.kinds, pool.usage, pool.masses)
        share = max(_LEAST_REGION_GAIN, 2 / self.master.m)  # Among few, a pair decides much.
        by_pair = max(share * self._shortfall(), _PAIR_GAIN)
        return None if or_pair and gain <= by_pair else region

    def _shortfall(self) -> float:
        """How far the pool's bound is below the target, in the frame's unit."""
        between = (self.goal.target - self.closures.scatter.sum()) / self.frame.cost_unit
        return between - self.master.bound(self.master.best_gains)

    def _has_stalled(self) -> bool:
        gap = self._shortfall() / self.frame.cost
        return not self.master.level > max(_STALL_LEVEL * gap, _FINEST_LEVEL * self.goal.tolerance)

    def _round(self, patience: int, deadline: Deadline) -> None:
        """Offer choices of centres, until so many in a row have not lowered the target."""
        master, frame, goal = self.master, self.frame, self.goal
        rounding = Rounding(master.items, master.prices, master.solution, frame.kinds, self.rng)
        centres, failures = rounding.whole(), 0
        while failures < patience and self._shortfall() > 0 and not deadline.expired:
            target = goal.target
            goal.offer_centres(frame.unframed(centres))
            failures = 0 if goal.target < target else failures + 1
            centres = rounding.patched(self.closures.contract(goal.labels))

    def _search(self, margin: float, deadline: Deadline) -> list[Boxes] | None:
        """A tree of boxes for each kind of cluster, unless time or the bound's reach ends."""
        bounding, trees = self.bounding, list[Boxes]()
        work = n_boxes = 0
        for kind, gain in enumerate(self.master.best_gains):
            room = _MAX_BOXES - n_boxes, bounding.max_work - work
            tree = search_boxes(self.master, kind, gain, margin, self._rounding, *room, deadline)
            if tree is None:
                bounding.out_of_reach = not deadline.expired
                return None
            trees.append(tree)
            work, n_boxes = work + tree.work, n_boxes + len(tree.axes)
        bounding.tree_work += work - self._work
        bounding.last_work = self._work = work
        self._searched_at = self.master.work
        return trees

    @property
    def _rounding(self) -> float:
        """The allowance of [10], for each unit of Λ."""
        items = self.master.items
        terms = self.bounding.roundings + len(items.links) + len(self.master.counts)
        return _ALLOWANCE * UNIT_ROUNDOFF * terms

    def _proof(self, trees: list[Boxes]) -> LeafProof:
        master, frame = self.master, self.frame
        magnitude = abs(master.variables).sum()
        maxima = np.array([tree.maximum for tree in trees]) + 2 * self._rounding * magnitude
        between = master.bound(maxima)
        if not math.isfinite(between):  # The iteration has diverged. Branching does without it.
            return LeafProof(0.0, Leaf())
        axes = np.concatenate([tree.axes for tree in trees])
        cuts = np.concatenate([tree.cuts for tree in trees])
        # A certificate counts costs in the whole SSE, and loads in their total.
        m = frame.cost
        leaf = Leaf(
            group_prices=master.prices / m,
            region_prices=master.region_prices / m,
            links=master.items.links.astype(np.int32),
            axes=axes,
            cuts=np.where(axes < 0, cuts, cuts * frame.length_unit),
        )
        return LeafProof(self.bounding.safe(self.closures, between), leaf)

    def _add_peaks(self, trees: list[Boxes], deadline: Deadline) -> None:
        centres = np.vstack([tree.peaks for tree in trees])
        kinds = np.repeat(np.arange(len(trees)), [len(tree.peaks) for tree in trees])
        some = self.rng.permutation(len(kinds))[: _PEAKS_PER_CLUSTER * self.master.k]
        self.master.add_peaks(Pool.of(centres[some], kinds[some]), deadline)
        # If they have opened a wide gap, a fine level would close it too slowly.
        fitting = _STALL_LEVEL / 2 * self._shortfall() / self.frame.cost
        self.master.level = max(self.master.level, min(fitting, FIRST_LEVEL))
