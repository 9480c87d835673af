"""Pyomo formulations, one per file, and the one module that talks to solvers."""

from linkmeans._lazy import lazy_names

_HOMES = {
    "colouring_model": "colouring",
    "Backend": "solver",
    "SolverError": "solver",
    "installed_solvers": "solver",
}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
