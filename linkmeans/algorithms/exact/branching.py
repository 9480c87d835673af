"""Best-first branch and bound, under either bound: [3] of docs/bounds.md.

A branch puts two closures together or apart, or limits the number of centres in a region.
"""

import heapq
import math
from collections import deque
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.exact.bounding import Bounding, LeafProof, NodeSolver, Subproblem
from linkmeans.algorithms.exact.goal import Goal
from linkmeans.algorithms.exact.loads import best_numbers, cannot_keep_limits
from linkmeans.algorithms.exact.partition.regions import Region
from linkmeans.algorithms.exact.rounding import (
    INTEGRAL,
    apart_matrix,
    fractionality,
    round_to_labels,
)
from linkmeans.algorithms.exact.subproblems import decide
from linkmeans.data.arrays import Bools, Ints
from linkmeans.data.certificate import MAX_LEAVES, MAX_PART_SIZE, Leaf, Part
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

_MAX_BYTES = 600_000_000  # of proofs and of the states that wait for a child
_NOISE = 1e-9  # the gap that rounding errors may cause, for each closure
_LEAST_PROGRESS = 0.15  # the share of its gap that a tree must close, or it has stalled


class _Decision(NamedTuple):
    """As a certificate stores it: on two closures of the root, or on a region and its count."""

    first: int  # a closure, or −1 − the region's number
    second: int  # a closure, or the count
    side: bool  # together, or more centres than that


def _nbytes(node: Subproblem) -> int:
    fields = [*vars(node.closures).values(), *vars(node.state).values()]
    fields += [array for value in fields if isinstance(value, tuple) for array in value]
    return sum(value.nbytes for value in fields if isinstance(value, np.ndarray))


@dataclass(eq=False)
class _Node:
    decisions: list[_Decision]
    parent: "_Node | None" = None
    inherited: float = 0.0  # the best bound of an ancestor
    from_parent: Subproblem | None = None  # until the node is solved
    proof: LeafProof = field(default_factory=lambda: LeafProof(0.0, Leaf()))
    children: tuple["_Node", ...] = ()

    @property
    def bound(self) -> float:
        return max(self.inherited, self.proof.bound)

    def __lt__(self, other: "_Node") -> bool:
        return self.bound < other.bound


class BranchAndBound:
    """The proof for a whole problem. It is complete at every moment, so it can stop at any."""

    def __init__(
        self, root: Closures, bounding: Bounding, goal: Goal, rng: np.random.Generator
    ) -> None:
        self.root = root
        self.bounding = bounding
        self.goal = goal
        self.rng = rng
        self.nodes = [_Node([])]  # parents before their children
        self.regions: list[Region] = []
        self._open = self.nodes.copy()  # a heap of those that wait to be solved
        self._closed_bound = math.inf  # the least among the solved nodes without children
        self._bytes = 0

    @property
    def bound(self) -> float:
        """The least of all nodes, closed or open."""
        return min(self._closed_bound, self._open[0].bound if self._open else math.inf)

    @property
    def can_grow(self) -> bool:
        """Whether a node falls short of the target, and there is room to work on it."""
        has_room = self._bytes <= _MAX_BYTES and len(self.nodes) < MAX_LEAVES
        has_work = bool(self._open) and not self._is_pruned(self._open[0])
        return has_work and has_room and self.bounding.can_go_on

    def grow(self, deadline: Deadline, patience: int) -> None:
        """Branch while it can and time remains, until so many nodes have made little progress."""
        gaps: deque[float] = deque(maxlen=patience)  # before each of the last nodes
        while self.can_grow and not deadline.expired:
            gap = self.goal.target - self.bound
            if len(gaps) == patience and gap > (1 - _LEAST_PROGRESS) * gaps[0]:
                return
            gaps.append(gap)
            node = heapq.heappop(self._open)
            self._solve(node, deadline)
            for child in node.children:
                heapq.heappush(self._open, child)
            if not node.children:
                self._closed_bound = min(self._closed_bound, node.bound)
            self._release(node)
            self.goal.report(self.bound)

    def proof(self, members: Ints) -> tuple[float, Part]:
        """The best bound, as a part on these groups. A node replaces children that add nothing."""
        best: dict[_Node, float] = {}  # what each node proves, by itself or through its children
        for node in reversed(self.nodes):
            by_children = min((best[child] for child in node.children), default=-math.inf)
            best[node] = max(node.proof.bound, by_children)

        root = self.nodes[0]
        leaves = []
        pending = [root]
        while pending:
            node = pending.pop()
            if best[node] > node.proof.bound:
                pending += node.children
            else:
                decisions = np.array(node.decisions, np.int32).reshape(-1, 3)
                leaves.append(replace(node.proof.leaf, decisions=decisions))
        fields = self.bounding.part_fields(self.regions)
        part = Part(members, np.ones(len(members)), self.root.cannot_link, leaves, **fields)
        return best[root], part

    def _is_pruned(self, node: _Node) -> bool:
        return node.bound >= self.goal.target

    def _needs_work(self, node: _Node, deadline: Deadline) -> bool:
        return node.bound < self.goal.target and not deadline.expired

    def _solve(self, node: _Node, deadline: Deadline) -> None:
        """Bound the node, and give it children if that does not prune it."""
        problem = self._subproblem(node)
        closures, solver = problem.closures, None
        floor = math.inf if cannot_keep_limits(closures) else self.bounding.floor(closures)
        self._improve(node, LeafProof(floor, Leaf()))
        # With no more closures than clusters, no relaxation is needed to give each its own.
        if np.count_nonzero(closures.weights) > closures.n_clusters:
            if not self._needs_work(node, deadline):
                return
            solver = self.bounding.solver(problem)
            for proof in solver.proofs(deadline):
                self._improve(node, proof)
                if self._is_pruned(node):
                    return
            problem = problem._replace(state=solver.state())
        if self._needs_work(node, deadline) and self.bounding.can_go_on:
            self._branch(node, problem, solver, deadline)

    def _subproblem(self, node: _Node) -> Subproblem:
        """The parent's problem and state after the last decision. The root has the incumbent."""
        parent = node.from_parent
        if parent is None:
            return Subproblem(self.root, (), self.bounding.root_state())
        first, second, side = node.decisions[-1]
        if first < 0:
            return parent._replace(regions=(*parent.regions, (self.regions[-1 - first], side)))
        before = parent.closures
        after = decide(before, before.of_row[first], before.of_row[second], side)
        return Subproblem(after, parent.regions, self.bounding.merged_state(parent, after))

    def _branch(
        self, node: _Node, problem: Subproblem, solver: NodeSolver | None, deadline: Deadline
    ) -> None:
        """Give the node two children, unless rounding settles it or nothing is worth deciding."""
        closures = problem.closures
        pairs_fit = len(closures) <= MAX_PART_SIZE  # Choosing one takes m² of time and memory.
        region = None if solver is None else solver.region(or_pair=pairs_fit, deadline=deadline)
        subject = None
        if region is not None:
            self.regions.append(region)
            subject = -len(self.regions), region.at_most
        elif pairs_fit:
            n_weighted = int(np.count_nonzero(closures.weights))
            factor = np.eye(n_weighted) if solver is None else solver.factor()
            subject = self._round_or_find_pair(node, closures, factor)
        if subject is None:
            return
        children = tuple(
            _Node([*node.decisions, _Decision(*subject, side)], node, node.bound, problem)
            for side in (True, False)
        )
        # In this order, Ctrl-C cannot leave a node with children that are not listed.
        self.nodes += children
        node.children = children
        self._bytes += _nbytes(problem)

    def _round_or_find_pair(
        self, node: _Node, closures: Closures, factor: np.ndarray
    ) -> tuple[int, int] | None:
        """Two closures of the root to branch on, if rounding Y = factor·factorᵀ leaves a need."""
        labels, conflict = round_to_labels(closures, factor, self.rng)
        if not conflict:
            self.goal.offer(closures.expand(labels))
        if self._is_pruned(node):  # by a better incumbent
            return None
        in_root = np.unique(closures.of_row, return_index=True)[1]  # a member of each closure
        decided = apart_matrix(closures) | np.eye(len(closures), dtype=bool)
        if conflict and decided[np.ix_(conflict, conflict)].all():
            # These k + 1 closures must all differ, so the node has no clustering.
            self._improve(node, LeafProof(math.inf, Leaf(clique=in_root[conflict])))
            return None
        pair = self._choose_pair(node, closures, factor, decided, labels, conflict)
        return None if pair is None else (int(in_root[pair[0]]), int(in_root[pair[1]]))

    def _choose_pair(
        self,
        node: _Node,
        closures: Closures,
        factor: np.ndarray,
        decided: Bools,
        labels: Ints,
        conflict: list[int],
    ) -> tuple[int, int] | None:
        """The closures p < q to branch on: as a rule, the most fractional pair that is open.

        ``labels`` and ``conflict`` come from rounding Y = factor·factorᵀ.
        """
        scores = np.where(decided, -np.inf, fractionality(closures, factor))
        integral = scores.max() < INTEGRAL
        rounded_sse = closures.sse(labels)
        if conflict:
            # The relaxation cannot see a weightless closure, so only branching makes room for it.
            unseen = closures.weights[conflict[0]] == 0 and rounded_sse < self.goal.target
            if integral or unseen:
                return next(pair for pair in combinations(sorted(conflict), 2) if not decided[pair])
        nearly_met = rounded_sse * (1 - _NOISE * len(closures)) < node.bound
        if nearly_met and closures.sizes is not None:
            nearly_met = best_numbers(closures.sizes.values(labels), closures.sizes)[1]
        if decided.all() or (integral and nearly_met):
            return None  # Only rounding errors stand between the bound and the target.
        p, q = sorted(divmod(int(scores.argmax()), len(scores)))
        return p, q

    def _improve(self, node: _Node, proof: LeafProof) -> None:
        """Keep ``proof`` if it is the best so far for this node, which is being solved."""
        if proof.bound > node.proof.bound:
            self._bytes += proof.leaf.nbytes - node.proof.leaf.nbytes
            node.proof = proof
            self.goal.report(min(node.bound, self.bound))

    def _release(self, node: _Node) -> None:
        """Forget what the parent of a solved node holds, as far as it has become needless."""
        parent, problem = node.parent, node.from_parent
        node.from_parent = None
        if parent is None or problem is None:
            return
        if any(child.from_parent is not None for child in parent.children):
            return
        self._bytes -= _nbytes(problem)
        if all(child.proof.bound >= parent.proof.bound for child in parent.children):
            self._bytes -= parent.proof.leaf.nbytes
            parent.proof = LeafProof(-math.inf, Leaf())
