"""The relaxation (26), in which each must-link closure moves as one."""

import pyomo.environ as pyo

from linkmeans.data.ingredients import Ingredient
from linkmeans.data.problem import Problem
from linkmeans.models.coefficients import in_units, least_penalty
from linkmeans.models.components import assignment_model
from linkmeans.models.linear_constraints import add_limits
from linkmeans.models.refusals import LIMITS, WEIGHTS_AND_METRICS, check_model_size, refuse_unstated
from linkmeans.models.relaxed import add_sse

_STATED = Ingredient.HARD_LINKS | Ingredient.SOFT_LINKS | WEIGHTS_AND_METRICS | LIMITS


def reduced_relaxation(problem: Problem) -> pyo.ConcreteModel:
    """Build model (26), the relaxation (3) in which each must-link closure moves as one.

    Closures are numbered in the order of their first rows; see ``problem.closures.of_row``.

    Parameters
    ----------
    problem : Problem
        The rows, the number of clusters and the links.

    Returns
    -------
    pyomo.environ.ConcreteModel
        With the shares ``y[closure, cluster]``, and a concave objective.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.reduced_relaxation(Problem([[0], [1], [5], [6]], 2, must_link=[(0, 1)]))
    >>> models.load_labels(model, [0, 0, 1, 1])
    >>> len(model.members), round(models.objective_value(model), 6)
    (3, 1.0)
    """
    refuse_unstated(problem, _STATED, "Model (26)")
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
    model.problem = problem
    model.data = closures
    model.least_penalty = least_penalty(problem) / (unit or 1.0)
    add_limits(model, closures.linear_constraints)
    return model
