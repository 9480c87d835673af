"""Xia's integer program (1)."""

import math
from typing import Any

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.ingredients import Ingredient
from linkmeans.data.problem import Problem
from linkmeans.models.coefficients import cost_ceiling, in_units, single_rows, stretch
from linkmeans.models.components import (
    add_centres,
    add_soft_links,
    add_symmetry_constraints,
    assignment_model,
    pair_set,
)
from linkmeans.models.linear_constraints import add_limits
from linkmeans.models.refusals import LIMITS, WEIGHTS_AND_METRICS, check_model_size, refuse_unstated

_STATED = Ingredient.HARD_LINKS | Ingredient.SOFT_LINKS | WEIGHTS_AND_METRICS | LIMITS


def integer_program(
    problem: Problem,
    *,
    symmetry: bool = False,
    cutoff: float = math.inf,
    unit: float | None = None,
) -> pyo.ConcreteModel:
    """Build model (1), in binary memberships ``x`` and free centres ``c``.

    It is nonconvex, and needs SCIP or the like. Points a_i and centres c_j are measured from
    ``problem.origin``, a median of the rows. They are multiplied by a factor L_j of
    M_j = L_j·L_jᵀ, which turns ‖·‖²_Mj into a plain sum of squares.

    Parameters
    ----------
    problem : Problem
        The rows, the number of clusters and the links.
    symmetry : bool, default=False
        Allow only one numbering of the clusters that the problem does not tell apart. That is
        safe only while no constraint that you add to the model does.
    cutoff : float, default=inf
        The objective of a known clustering. Prices of soft links far above it are capped.
    unit : float, optional
        Count the objective in multiples of this, as solvers need values not far from 1.

    Returns
    -------
    pyomo.environ.ConcreteModel
        With the variables ``x[row, cluster]`` and ``c[cluster, column]``. The expressions
        ``centre[cluster, column]`` give ``c`` in the data's own coordinates.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.integer_program(Problem([[0], [1], [5], [6]], 2, must_link=[(0, 1)]))
    >>> print(model.must_link[0, 1, 0].expr)
    x[0,0]  ==  x[1,0]
    """
    refuse_unstated(problem, _STATED, "Model (1)")
    model = row_region(problem, "integer_program", binary=True, unit=unit)
    weights = model.data.weights.tolist()
    points = np.broadcast_to(model.data.means, (problem.n_clusters, *problem.X.shape))  # by cluster
    lows, highs = points.min(axis=1).tolist(), points.max(axis=1).tolist()
    model.features = pyo.RangeSet(0, problem.n_features - 1)
    model.c = pyo.Var(
        model.clusters,
        model.features,
        bounds=lambda _, j, t: (lows[j][t], highs[j][t]),
        doc="(1a) the centres, which lie in the data's bounding box",
    )
    add_centres(model, model.c, stretch(problem.sample_weight, unit))

    def distance(i: int, j: int) -> Any:
        point = points[j, i].tolist()
        return pyo.quicksum((a - model.c[j, t]) ** 2 for t, a in enumerate(point))

    sse = pyo.quicksum(weights[i] * x * distance(i, j) for (i, j), x in model.x.items())
    penalty = add_soft_links(model, model.x, cost_ceiling(cutoff, unit))
    model.sse = pyo.Objective(expr=sse + penalty, doc="(1a) the sum of squared errors")
    if symmetry:
        add_symmetry_constraints(model, model.x)
    return model


def row_region(
    problem: Problem, name: str, *, binary: bool, unit: float | None = None
) -> pyo.ConcreteModel:
    """The constraints (1b) to (1d) and the limits, which (1) and (3) share."""
    k = problem.n_clusters
    links = problem.constraints
    check_model_size(name, problem.X.size * k)
    model, x = assignment_model(name, "x", problem.n_rows, k, links.cannot_link, binary=binary)
    model.problem = problem
    model.data = in_units(single_rows(problem), unit)
    model.least_penalty = 0.0  # Each soft link has a variable of its own.
    model.must_linked = pair_set(links.must_link[links.must_link[:, 0] != links.must_link[:, 1]])
    model.must_link = pyo.Constraint(
        model.must_linked,
        model.clusters,
        rule=lambda _, r, s, j: x[r, j] == x[s, j],
        doc="(1c) a must-linked pair shares its cluster",
    )
    add_limits(model, model.data.linear_constraints)
    return model
