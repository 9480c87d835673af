"""The relaxation (26), in which each must-link closure moves as one."""

import pyomo.environ as pyo

from linkmeans.data.problem import Problem
from linkmeans.models.coefficients import in_units, least_penalty
from linkmeans.models.components import assignment_model, check_model_size
from linkmeans.models.relaxed import add_sse


def reduced_relaxation(problem: Problem) -> pyo.ConcreteModel:
    """Model (26), in the shares ``y`` of each closure in each cluster.

    Closures are numbered in the order of their first rows; see ``problem.closures.of_row``.
    """
    check_model_size("reduced_relaxation", problem.closures.means[0].size * problem.n_clusters)
    model = closure_region(problem, "reduced_relaxation", binary=False)
    add_sse(model, model.y, "(26) SSE(Y)")
    return model


def closure_region(
    problem: Problem, name: str, *, binary: bool, unit: float | None = None
) -> pyo.ConcreteModel:
    """The feasible region D of (26), or with ``binary`` its integer points."""
    closures = in_units(problem.closures, unit)
    model, _ = assignment_model(
        name, "y", len(closures), closures.n_clusters, closures.cannot_link, binary=binary
    )
    model.problem, model.data = problem, closures
    model.least_penalty = least_penalty(problem) / (unit or 1.0)
    return model
