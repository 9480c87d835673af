"""How a solve can end."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["optimal", "feasible", "infeasible", "time_limit"]


class SolverError(ValueError):
    """A back end is missing, cannot serve, or failed."""


@dataclass(frozen=True)
class Solution:
    """How a solve ended. If it has a ``value``, the model's variables hold that point.

    "optimal" means within the solver's gap tolerance, so only ``bound`` proves anything.
    "feasible" is a point without that claim, such as a local optimum.
    """

    status: Status
    value: float | None = None
    bound: float | None = None
    seconds: float = 0.0  # inside the solver
