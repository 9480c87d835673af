"""Best-first branch and bound on pairs of closures, together or apart: [3] of docs/bounds.md."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.exact.goal import Goal
from linkmeans.algorithms.exact.relaxation import (
    AdmmState,
    LeafProof,
    Numerics,
    Relaxation,
    StallRule,
)
from linkmeans.algorithms.exact.rounding import apart_matrix, fractionality, round_to_labels
from linkmeans.algorithms.exact.subproblems import decide, take
from linkmeans.data.arrays import Bools, Ints
from linkmeans.data.certificate import MAX_LEAF_CELLS, MAX_LEAVES, Leaf
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

_STALL = StallRule(rounds=3, share=0.15)  # after which a branch gains more than further rounds
_PATIENCE_IF_INTEGRAL = 4  # times those rounds, where no branch would help
_ROUNDS_PER_CHECK = 8  # between two exact bounds, and two attempts at rounding
_MAX_BYTES = 600_000_000  # of proofs and of the states of ADMM that wait for a child
_INTEGRAL = 1e-4  # the fractionality below which Y counts as a clustering
_NOISE = 1e-9  # the gap that rounding errors may cause, for each closure


class _Decision(NamedTuple):
    """On two closures of the root."""

    p: int
    q: int
    together: bool


class _WarmStart(NamedTuple):
    """The problem at a node, and the state of ADMM on its closures of positive weight."""

    closures: Closures
    state: AdmmState

    @property
    def nbytes(self) -> int:
        fields = [*vars(self.closures).values(), *vars(self.state).values()]
        return sum(value.nbytes for value in fields if isinstance(value, np.ndarray))


@dataclass(eq=False)
class _Node:
    decisions: list[_Decision]
    parent: "_Node | None" = None
    inherited: float = 0.0  # the best bound of an ancestor
    from_parent: _WarmStart | None = None  # until the node is solved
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
        self,
        root: Closures,
        labels: Ints,
        goal: Goal,
        offer: Callable[[Ints], None],
        numerics: Numerics,
        rng: np.random.Generator,
    ) -> None:
        """ADMM starts at ``labels``. ``offer`` gets each valid clustering that rounding finds."""
        self.root = root
        self.labels = labels
        self.goal = goal
        self.offer = offer
        self.numerics = numerics
        self.rng = rng
        self.nodes = [_Node([])]  # parents before their children
        self._open = self.nodes.copy()  # a heap of those that wait to be solved
        self._closed_bound = math.inf  # the least among the solved nodes without children
        self._bytes = 0

    def grow(self, deadline: Deadline) -> None:
        """Branch until the target is reached, time or room is used up, or no branch can help."""
        cells_per_leaf = len(self.root) ** 2 + len(self.root.cannot_link)
        max_nodes = min(MAX_LEAVES, MAX_LEAF_CELLS // cells_per_leaf)
        while self._open and self._needs_work(self._open[0], deadline):
            if self._bytes > _MAX_BYTES or len(self.nodes) > max_nodes:
                return
            node = heapq.heappop(self._open)
            self._solve(node, deadline)
            for child in node.children:
                heapq.heappush(self._open, child)
            if not node.children:
                self._closed_bound = min(self._closed_bound, node.bound)
            self._release(node)
            self._report()

    def leaves(self) -> tuple[float, list[Leaf]]:
        """The best bound, and its leaves. A node stands in for children that prove no more."""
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
                decisions = np.array(node.decisions, np.int16).reshape(-1, 3)
                leaves.append(replace(node.proof.leaf, decisions=decisions))
        return best[root], leaves

    def _is_pruned(self, node: _Node) -> bool:
        return node.bound >= self.goal.target

    def _needs_work(self, node: _Node, deadline: Deadline) -> bool:
        return node.bound < self.goal.target and not deadline.expired

    def _solve(self, node: _Node, deadline: Deadline) -> None:
        """Bound the node by its relaxation, and give it children if that does not prune it."""
        closures, state = self._warm_start(node)
        self._improve(node, LeafProof(float(closures.scatter.sum()), Leaf()))
        weighted = take(closures, np.flatnonzero(closures.weights))
        if len(weighted) <= closures.n_clusters:  # Each can have a cluster of its own.
            state = replace(state, factor=np.eye(len(weighted)))
        elif self._needs_work(node, deadline):
            relaxation = Relaxation(weighted, state, self.numerics, self.rng)
            self._tighten(node, closures, relaxation, deadline, _STALL)
            factor = relaxation.spectrum.factor
            if not self._is_pruned(node) and fractionality(closures, factor).max() < _INTEGRAL:
                # Y is a clustering already. No branch helps the duals to catch up with it.
                patient = StallRule(_PATIENCE_IF_INTEGRAL * _STALL.rounds, _STALL.share)
                self._tighten(node, closures, relaxation, deadline, patient)
            state = relaxation.state()
        if self._needs_work(node, deadline):
            self._branch(node, closures, state)

    def _warm_start(self, node: _Node) -> _WarmStart:
        """The parent's problem and state after the last decision. The root has the incumbent."""
        if node.from_parent is None:
            weighted = np.flatnonzero(self.root.weights)
            labels = self.labels[weighted]
            state = AdmmState.at(take(self.root, weighted), labels, self.numerics.unit)
            return _WarmStart(self.root, state)
        before, state = node.from_parent
        p, q, together = node.decisions[-1]
        after = decide(before, before.of_row[p], before.of_row[q], together)
        merged_into = before.contract(after.of_row)
        # ADMM numbers only the closures of positive weight.
        weighted = np.flatnonzero(before.weights)
        number_in_admm = np.cumsum(after.weights > 0) - 1
        into = number_in_admm[merged_into[weighted]]
        return _WarmStart(after, state.merged(into, before.weights[weighted]))

    def _tighten(
        self,
        node: _Node,
        closures: Closures,
        relaxation: Relaxation,
        deadline: Deadline,
        stall: StallRule,
    ) -> None:
        """Run ADMM until it prunes the node or stalls. Exact bounds are dear, so they are rare."""
        certified_at = relaxation.rounds
        for estimate in relaxation.estimates(deadline, lambda: self.goal.target, stall):
            due = relaxation.rounds % _ROUNDS_PER_CHECK == 0
            if due and not deadline.expired:
                self._round(closures, relaxation.spectrum.factor)
            # The root's first round is certified, so that the user soon has some bound.
            very_first = relaxation.rounds == 1 and len(self.nodes) == 1
            if due or very_first or estimate >= self.goal.target:
                certified_at = relaxation.rounds
                proof = relaxation.certify()
                self._improve(node, proof)
                if self._is_pruned(node):
                    return
                # An estimate far above the truth means that the block has missed an eigenvector.
                missed = estimate - proof.bound > self.goal.target - estimate
                relaxation.spectrum.lost = missed and not very_first
        if relaxation.rounds > certified_at:
            self._improve(node, relaxation.certify())

    def _round(self, closures: Closures, factor: np.ndarray) -> tuple[Ints, list[int]]:
        """The result of ``round_to_labels``, which is offered as an incumbent if it is valid."""
        labels, conflict = round_to_labels(closures, factor, self.rng)
        if not conflict:
            self.offer(closures.expand(labels))
        return labels, conflict

    def _branch(self, node: _Node, closures: Closures, state: AdmmState) -> None:
        """Give the node two children, unless rounding settles it or no pair is worth deciding."""
        labels, conflict = self._round(closures, state.factor)
        if self._is_pruned(node):  # by a better incumbent
            return
        in_root = np.unique(closures.of_row, return_index=True)[1]  # a member of each closure
        decided = apart_matrix(closures) | np.eye(len(closures), dtype=bool)
        if conflict and decided[np.ix_(conflict, conflict)].all():
            # These k + 1 closures must all differ, so the node has no clustering.
            self._improve(node, LeafProof(math.inf, Leaf(clique=in_root[conflict])))
            return
        pair = self._choose_pair(node, closures, state.factor, decided, labels, conflict)
        if pair is None:
            return

        p, q = in_root[list(pair)].tolist()
        warm_start = _WarmStart(closures, state)
        children = tuple(
            _Node([*node.decisions, _Decision(p, q, together)], node, node.bound, warm_start)
            for together in (True, False)
        )
        # In this order, Ctrl-C cannot leave a node with children that are not listed.
        self.nodes += children
        node.children = children
        self._bytes += warm_start.nbytes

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
        integral = scores.max() < _INTEGRAL
        rounded_sse = closures.sse(labels)
        if conflict:
            # The relaxation cannot see a weightless closure, so only branching makes room for it.
            unseen = closures.weights[conflict[0]] == 0 and rounded_sse < self.goal.target
            if integral or unseen:
                return next(pair for pair in combinations(sorted(conflict), 2) if not decided[pair])
        nearly_met = rounded_sse * (1 - _NOISE * len(closures)) < node.bound
        if decided.all() or (integral and nearly_met):
            return None  # Only rounding errors stand between the bound and the target.
        p, q = sorted(divmod(int(scores.argmax()), len(scores)))
        return p, q

    def _improve(self, node: _Node, proof: LeafProof) -> None:
        """Keep ``proof`` if it is the best so far for this node, which is being solved."""
        if proof.bound > node.proof.bound:
            self._bytes += proof.leaf.nbytes - node.proof.leaf.nbytes
            node.proof = proof
            self._report(node.bound)

    def _release(self, node: _Node) -> None:
        """Forget what the parent of a solved node holds, as far as it has become needless."""
        parent, warm_start = node.parent, node.from_parent
        node.from_parent = None
        if parent is None or warm_start is None:
            return
        if any(child.from_parent is not None for child in parent.children):
            return
        self._bytes -= warm_start.nbytes
        if all(child.proof.bound >= parent.proof.bound for child in parent.children):
            self._bytes -= parent.proof.leaf.nbytes
            parent.proof = LeafProof(-math.inf, Leaf())

    def _report(self, bound_in_hand: float = math.inf) -> None:
        """Report the least bound of all nodes: closed, open, and the one being solved."""
        open_bound = self._open[0].bound if self._open else math.inf
        self.goal.report(min(bound_in_hand, self._closed_bound, open_bound))
