"""The only code that talks to solvers. Pyomo is imported on first use, as it is slow to load."""

from linkmeans.models.solver.abilities import INSTALL
from linkmeans.models.solver.backend import Backend, installed_solvers
from linkmeans.models.solver.session import Session
from linkmeans.models.solver.solution import Solution, SolverError
from linkmeans.models.solver.stopping import check_time_to_build

__all__ = [
    "INSTALL",
    "Backend",
    "Session",
    "Solution",
    "SolverError",
    "check_time_to_build",
    "installed_solvers",
]
