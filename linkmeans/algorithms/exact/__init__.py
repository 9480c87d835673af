"""The exact method: a semidefinite bound with star cuts, branching, and bounds from parts."""

from linkmeans.algorithms.exact.proof import prove

__all__ = ["prove"]
