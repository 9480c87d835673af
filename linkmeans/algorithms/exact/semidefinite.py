"""The semidefinite bound at the nodes of a tree."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from linkmeans.algorithms.exact.bounding import LeafProof, Subproblem
from linkmeans.algorithms.exact.goal import Goal
from linkmeans.algorithms.exact.partition.regions import Region
from linkmeans.algorithms.exact.relaxation import AdmmState, Numerics, Relaxation, StallRule
from linkmeans.algorithms.exact.rounding import INTEGRAL, fractionality, round_to_labels
from linkmeans.algorithms.exact.subproblems import take
from linkmeans.data.certificate import MAX_LEAF_CELLS
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

_STALL = StallRule(rounds=3, share=0.15)  # after which a branch gains more than further rounds
_PATIENCE_IF_INTEGRAL = 4  # times those rounds, where no branch would help
_ROUNDS_PER_CHECK = 8  # between two exact bounds, and two attempts at rounding


class SemidefiniteBounding:
    """The ``Bounding`` by ADMM, which sees only the closures of positive weight."""

    def __init__(
        self, root: Closures, numerics: Numerics, goal: Goal, rng: np.random.Generator
    ) -> None:
        self.root, self.numerics, self.goal, self.rng = root, numerics, goal, rng
        self.n_solved = 0

    @property
    def can_go_on(self) -> bool:
        cells_per_leaf = len(self.root) ** 2 + len(self.root.cannot_link)
        return (2 * self.n_solved + 1) * cells_per_leaf <= MAX_LEAF_CELLS

    def root_state(self) -> AdmmState:
        weighted = np.flatnonzero(self.root.weights)
        labels = self.goal.labels[weighted]
        return AdmmState.at(take(self.root, weighted), labels, self.numerics.unit)

    def merged_state(self, parent: Subproblem, closures: Closures) -> AdmmState:
        before = parent.closures
        weighted = np.flatnonzero(before.weights)
        number_in_admm = np.cumsum(closures.weights > 0) - 1
        into = number_in_admm[before.contract(closures.of_row)[weighted]]
        return parent.state.merged(into, before.weights[weighted])

    def floor(self, closures: Closures) -> float:
        return float(closures.scatter.sum())

    def solver(self, node: Subproblem) -> "SemidefiniteSolver":
        self.n_solved += 1
        return SemidefiniteSolver(self, node)

    def part_fields(self, regions: list[Region]) -> dict[str, Any]:
        return {}


class SemidefiniteSolver:
    """The ``NodeSolver``: it runs ADMM, and now and then evaluates its bound and rounds it."""

    def __init__(self, bounding: SemidefiniteBounding, node: Subproblem) -> None:
        self.closures, self.goal, self.rng = node.closures, bounding.goal, bounding.rng
        self.at_root = bounding.n_solved == 1
        weighted = take(node.closures, np.flatnonzero(node.closures.weights))
        self.relaxation = Relaxation(weighted, node.state, bounding.numerics, self.rng)

    def proofs(self, deadline: Deadline) -> Iterator[LeafProof]:
        yield from self._until_stalled(deadline, _STALL)
        if fractionality(self.closures, self.factor()).max() < INTEGRAL:
            # Y is a clustering already. No branch helps the duals to catch up with it.
            patient = StallRule(_PATIENCE_IF_INTEGRAL * _STALL.rounds, _STALL.share)
            yield from self._until_stalled(deadline, patient)

    def state(self) -> AdmmState:
        return self.relaxation.state()

    def factor(self) -> np.ndarray:
        return self.relaxation.spectrum.factor

    def region(self, or_pair: bool, deadline: Deadline) -> None:
        return None

    def _until_stalled(self, deadline: Deadline, stall: StallRule) -> Iterator[LeafProof]:
        """Exact bounds are dear, so they are rare."""
        relaxation, goal = self.relaxation, self.goal
        certified_at = relaxation.rounds
        for estimate in relaxation.estimates(deadline, lambda: goal.target, stall):
            due = relaxation.rounds % _ROUNDS_PER_CHECK == 0
            if due and not deadline.expired:
                labels, conflict = round_to_labels(self.closures, self.factor(), self.rng)
                if not conflict:
                    goal.offer(self.closures.expand(labels))
            # The root's first round is certified, so that the user soon has some bound.
            very_first = relaxation.rounds == 1 and self.at_root
            if due or very_first or estimate >= goal.target:
                certified_at = relaxation.rounds
                proof = relaxation.certify()
                yield proof
                # An estimate far above the truth means that the block has missed an eigenvector.
                missed = estimate - proof.bound > goal.target - estimate
                relaxation.spectrum.lost = missed and not very_first
        if relaxation.rounds > certified_at:
            yield relaxation.certify()
