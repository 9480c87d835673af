"""What the branch and bound and the decomposition need to know of the proof that they serve."""

from typing import Protocol


class Goal(Protocol):
    tolerance: float  # the relative gap that counts as closed

    @property
    def target(self) -> float:
        """The bound that would prove the incumbent."""

    def report(self, bound: float) -> None:
        """Take note of a bound on the whole problem."""
