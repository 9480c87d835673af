"""What the branch and bound asks of a bound, be it the semidefinite or the set-partitioning one."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from linkmeans.algorithms.exact.partition.regions import Region
from linkmeans.data.certificate import Leaf
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

UNIT_ROUNDOFF = 2.0**-53  # ε of double precision


class LeafProof(NamedTuple):
    """A lower bound, and the record from which the checker confirms it."""

    bound: float
    leaf: Leaf


class Subproblem(NamedTuple):
    """The problem at a node. Its rows are the closures of the root."""

    closures: Closures
    regions: tuple[tuple[Region, bool], ...]  # each with whether it holds more than its count
    state: Any  # of the bound's iteration, from which it goes on


class NodeSolver(Protocol):
    """The work on one node."""

    def proofs(self, deadline: Deadline) -> Iterator[LeafProof]:
        """Bounds on the node, until they stall."""

    def state(self) -> Any:
        """Where its children start."""

    def factor(self) -> np.ndarray:
        """The fractional solution Y = factor·factorᵀ, on the closures of positive weight."""

    def region(self, or_pair: bool, deadline: Deadline) -> Region | None:
        """One to branch on, if any. With ``or_pair``, only if it promises more than a pair."""


class Bounding(Protocol):
    """One way to bound the nodes of a tree."""

    @property
    def can_go_on(self) -> bool:
        """Whether a further node is within its reach, and within the checker's."""

    def root_state(self) -> Any:
        """The iteration's start, at the incumbent."""

    def merged_state(self, parent: Subproblem, closures: Closures) -> Any:
        """The parent's state, on the ``closures`` that a decision on a pair has left."""

    def floor(self, closures: Closures) -> float:
        """The bound of a leaf without prices: about the scatter inside the closures."""

    def solver(self, node: Subproblem) -> NodeSolver: ...

    def part_fields(self, regions: list[Region]) -> dict[str, Any]:
        """What the certificate's ``Part`` holds for this bound, and for the tree's ``regions``."""
