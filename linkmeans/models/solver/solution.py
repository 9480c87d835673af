"""How a solve can end."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["optimal", "feasible", "infeasible", "time_limit"]


class SolverError(ValueError):
    """A back end is missing, cannot serve, or failed.

    Examples
    --------
    >>> from linkmeans import models
    >>> try:
    ...     models.Backend("ipopt").require(integer=True)
    ... except models.SolverError as error:
    ...     print(str(error).split(",")[0])
    The solver 'ipopt' cannot keep variables whole
    """


@dataclass(frozen=True)
class Solution:
    """How a solve ended. If it has a ``value``, the model's variables hold that point.

    "optimal" means within the solver's gap tolerance, so only ``bound`` proves anything.
    "feasible" is a point without that claim, such as a local optimum. "time_limit" is any early
    stop, and ``own_limit`` says that it came from the solver's limit on nodes or the like.
    """

    status: Status
    value: float | None = None
    bound: float | None = None
    seconds: float = 0.0  # inside the solver
    cpu_seconds: float = 0.0  # the same, of all its threads
    own_limit: bool = False
