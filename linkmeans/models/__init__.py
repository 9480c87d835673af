"""Pyomo formulations, one per file, and the only code that talks to solvers."""

from linkmeans._lazy import lazy_names

_HOMES = {
    "integer_program": "integer",
    "relaxation": "relaxed",
    "reduced_relaxation": "reduced",
    "cut_lp": "cutting",
    "cut_lp_of_run": "cutting",
    "exact_milp": "milp",
    "triangle_lp": "triangle",
    "colouring_model": "colouring",
    "load_labels": "audit",
    "objective_value": "audit",
    "violated_rows": "audit",
    "model_outline": "export",
    "model_text": "export",
    "write_model": "export",
    "Backend": "solver",
    "SolverError": "solver",
    "installed_solvers": "solver",
}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
