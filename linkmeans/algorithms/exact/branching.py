"""Best-first branching on pairs of closures, with the relaxation as the bound."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Protocol

import numpy as np

from linkmeans.algorithms.exact.relaxation import Iterate, Proof, Relaxation, Scale
from linkmeans.algorithms.exact.rounding import apart_matrix, doubts, round_to_labels
from linkmeans.algorithms.exact.subproblems import decide, sse, take
from linkmeans.data.arrays import Ints
from linkmeans.data.certificate import MAX_LEAF_CELLS, MAX_LEAVES, Leaf
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

_PATIENCE, _PACE = 3, 0.15  # branch once so many rounds gain less than this share of the gap
_ROUNDS_PER_CHECK = 8  # between two exact bounds, and two attempts at rounding
_MAX_BYTES = 600_000_000  # of proofs and paused iterations
_NO_DOUBT = 1e-4
_NOISE = 1e-9  # the gap that rounding errors may cause, for each closure


class Goal(Protocol):
    tolerance: float

    @property
    def target(self) -> float:
        """The bound that would prove the incumbent."""

    def report(self, bound: float) -> None: ...


@dataclass(eq=False)
class _Node:
    decisions: list[tuple[int, int, bool]]
    parent: "_Node | None" = None
    inherited: float = 0.0  # the best bound of an ancestor
    proof: Proof = field(default_factory=lambda: Proof(0.0, Leaf()))
    children: tuple["_Node", ...] = ()
    # Until the node is solved: the problem that it was branched from, and the iteration there.
    origin: tuple[Closures, Iterate] | None = None

    @property
    def bound(self) -> float:
        return max(self.inherited, self.proof.bound)

    def __lt__(self, other: "_Node") -> bool:
        return self.bound < other.bound


class Tree:
    """The proof for a whole problem. It is complete at every moment, so it can stop at any."""

    def __init__(
        self,
        root: Closures,
        labels: Ints,
        goal: Goal,
        offer: Callable[[Ints], None],
        scale: Scale,
        rng: np.random.Generator,
    ) -> None:
        """``offer`` is given every valid clustering of ``root`` that rounding finds."""
        self.root, self.labels, self.goal, self.offer = root, labels, goal, offer
        self.scale, self.rng = scale, rng
        self.nodes = [_Node([])]
        self._open = self.nodes.copy()
        self._closed_bound = math.inf
        self._bytes = 0

    def grow(self, clock: Deadline) -> None:
        """Branch until the target is reached, time or room is used up, or no branch can help."""
        most_nodes = min(
            MAX_LEAVES, MAX_LEAF_CELLS // (len(self.root) ** 2 + len(self.root.cannot_link))
        )
        while self._open and self._open[0].bound < self.goal.target and not clock.expired:
            if self._bytes > _MAX_BYTES or len(self.nodes) > most_nodes:
                return
            node = heapq.heappop(self._open)
            self._solve(node, clock)
            for child in node.children:
                heapq.heappush(self._open, child)
            if not node.children:
                self._closed_bound = min(self._closed_bound, node.bound)
            self._release(node)
            self._report(math.inf)

    def leaves(self) -> tuple[float, list[Leaf]]:
        """The best bound, and its leaves. A node stands in for children that prove no more."""
        below: dict[_Node, float] = {}
        for node in reversed(self.nodes):
            bounds = [max(child.proof.bound, below.get(child, 0.0)) for child in node.children]
            below[node] = min(bounds, default=-math.inf)
        leaves, pending = [], self.nodes[:1]
        while pending:
            node = pending.pop()
            if below.get(node, -math.inf) > node.proof.bound:
                pending += node.children
            else:
                decisions = np.array(node.decisions, np.int16).reshape(-1, 3)
                leaves.append(replace(node.proof.leaf, decisions=decisions))
        return max(below[self.nodes[0]], self.nodes[0].proof.bound), leaves

    def _solve(self, node: _Node, clock: Deadline) -> None:
        closures, start = self._enter(node)
        self._improve(node, Proof(float(closures.scatter.sum()), Leaf()))
        weighed = take(closures, np.flatnonzero(closures.weights))
        if len(weighed) <= closures.n_clusters:
            start = replace(start, factor=np.eye(len(weighed)))
        elif node.bound < self.goal.target and not clock.expired:
            relaxation = Relaxation(weighed, start, self.scale, self.rng)
            self._tighten(node, closures, relaxation, clock, _PATIENCE)
            factor = relaxation.spectrum.factor
            if node.bound < self.goal.target and doubts(closures, factor).max() < _NO_DOUBT:
                # Y is a clustering already. No branch helps the duals to catch up with it.
                self._tighten(node, closures, relaxation, clock, 4 * _PATIENCE)
            start = relaxation.pause()
        if node.bound < self.goal.target and not clock.expired:
            self._branch(node, closures, start)

    def _enter(self, node: _Node) -> tuple[Closures, Iterate]:
        if node.origin is None:
            weighed = np.flatnonzero(self.root.weights)
            start = Iterate.at(take(self.root, weighed), self.labels[weighed], self.scale.unit)
            return self.root, start
        before, paused = node.origin
        p, q, together = node.decisions[-1]
        closures = decide(before, before.of_row[p], before.of_row[q], together)
        weighed = np.flatnonzero(before.weights)
        into = (np.cumsum(closures.weights > 0) - 1)[before.contract(closures.of_row)[weighed]]
        return closures, paused.merged(into, before.weights[weighed])

    def _tighten(
        self,
        node: _Node,
        closures: Closures,
        relaxation: Relaxation,
        clock: Deadline,
        patience: int,
    ) -> None:
        checked = relaxation.rounds
        for estimate in relaxation.climb(clock, lambda: self.goal.target, patience, _PACE):
            due = relaxation.rounds % _ROUNDS_PER_CHECK == 0
            if due and not clock.expired:
                self._round(closures, relaxation.spectrum.factor)
            very_first = relaxation.rounds == len(self.nodes) == 1
            if due or very_first or estimate >= self.goal.target:
                checked = relaxation.rounds
                proof = relaxation.certify()
                self._improve(node, proof)
                if node.bound >= self.goal.target:
                    return
                # An estimate far above the truth means that the block has missed an eigenvector.
                missed = estimate - proof.bound > self.goal.target - estimate
                relaxation.spectrum.lost = missed and not very_first
        if relaxation.rounds > checked:
            self._improve(node, relaxation.certify())

    def _round(self, closures: Closures, factor: np.ndarray) -> tuple[Ints, list[int]]:
        labels, blocked = round_to_labels(closures, factor, self.rng)
        if not blocked:
            self.offer(closures.expand(labels))
        return labels, blocked

    def _branch(self, node: _Node, closures: Closures, paused: Iterate) -> None:
        labels, blocked = self._round(closures, paused.factor)
        if node.bound >= self.goal.target:
            return
        settled = apart_matrix(closures) | np.eye(len(closures), dtype=bool)
        first_rows = np.unique(closures.of_row, return_index=True)[1]
        free = [pair for pair in combinations(sorted(blocked), 2) if not settled[pair]]
        if blocked and not free:
            self._improve(node, Proof(math.inf, Leaf(clique=first_rows[blocked])))
            return
        scores = np.where(settled, -np.inf, doubts(closures, paused.factor))
        pair = sorted(divmod(int(scores.argmax()), len(scores)))
        sure, value = scores.max() < _NO_DOUBT, sse(closures, labels)
        # The relaxation cannot see a weightless closure, so only branching can make room for it.
        unseen = blocked and closures.weights[blocked[0]] == 0
        if blocked and (sure or (unseen and value < self.goal.target)):
            pair = list(free[0])
        elif settled.all() or (sure and value * (1 - _NOISE * len(closures)) < node.bound):
            return  # Only rounding errors stand between the bound and the target.
        p, q = first_rows[pair].tolist()
        children = tuple(
            _Node([*node.decisions, (p, q, together)], node, node.bound, origin=(closures, paused))
            for together in (True, False)
        )
        self.nodes += children
        node.children = children
        self._bytes += _size((closures, paused))

    def _improve(self, node: _Node, proof: Proof) -> None:
        if proof.bound > node.proof.bound:
            self._bytes += proof.leaf.nbytes - node.proof.leaf.nbytes
            node.proof = proof
            self._report(node.bound)

    def _release(self, node: _Node) -> None:
        """Forget what the parent holds, as far as its children have made it needless."""
        origin, node.origin, parent = node.origin, None, node.parent
        if parent is None or origin is None or any(child.origin for child in parent.children):
            return
        self._bytes -= _size(origin)
        if all(child.proof.bound >= parent.proof.bound for child in parent.children):
            self._bytes -= parent.proof.leaf.nbytes
            parent.proof = Proof(-math.inf, Leaf())

    def _report(self, bound: float) -> None:
        self.goal.report(min(bound, self._closed_bound, *(node.bound for node in self._open[:1])))


def _size(origin: tuple[Closures, Iterate]) -> int:
    arrays = [value for record in origin for value in vars(record).values()]
    return sum(getattr(array, "nbytes", 0) for array in arrays)
