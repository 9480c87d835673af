"""What the bounds need to know of the proof that they serve."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from linkmeans.data.arrays import Floats, Ints


class Clustering(NamedTuple):
    sse: float
    labels: Ints  # of the closures at the root of a tree


class Goal(Protocol):
    tolerance: float  # the relative gap that counts as closed

    @property
    def target(self) -> float:
        """The bound that would prove the incumbent."""

    @property
    def labels(self) -> Ints:
        """The incumbent, on the closures at the root of a tree."""

    def report(self, bound: float) -> None:
        """Take note of a bound on the whole problem."""

    def offer(self, labels: Ints) -> None:
        """Seek a better incumbent from labels of those closures, which keep the links."""

    def offer_centres(self, centres: Floats) -> Clustering | None:
        """Seek one from a centre for each cluster. Returns where that led, better or not."""


@dataclass
class LesserGoal:
    """That of a bound which cannot reach the ``goal``, and whose solutions would not serve it."""

    goal: Goal
    target: float
    tolerance: float

    @property
    def labels(self) -> Ints:
        return self.goal.labels

    def report(self, bound: float) -> None:
        self.goal.report(bound)

    def offer(self, labels: Ints) -> None:
        pass

    def offer_centres(self, centres: Floats) -> None:
        pass
