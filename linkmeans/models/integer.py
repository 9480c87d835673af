"""Xia's integer program (1)."""

import math
from typing import Any

import pyomo.environ as pyo

from linkmeans.data.problem import Problem
from linkmeans.models.coefficients import cost_ceiling, in_units, single_rows
from linkmeans.models.components import (
    add_soft_links,
    add_symmetry_rows,
    assignment_model,
    check_model_size,
    pair_set,
)


def integer_program(
    problem: Problem,
    *,
    symmetry: bool = False,
    cutoff: float = math.inf,
    unit: float | None = None,
) -> pyo.ConcreteModel:
    """Model (1), in binary memberships ``x`` and free centres ``c``. It needs SCIP or the like.

    Points a_i and centres c_j are measured from ``problem.origin``, and multiplied by a factor
    L_j of M_j = L_j·L_jᵀ, which turns ‖·‖²_Mj into a plain sum of squares. The options are
    those of ``exact_milp``, though ``cutoff`` caps only the prices of soft links.
    """
    model = row_region(problem, "integer_program", binary=True, unit=unit)
    points, weights = model.data.means, model.data.weights.tolist()
    lows, highs = points.min(axis=1).tolist(), points.max(axis=1).tolist()
    model.features = pyo.RangeSet(0, problem.n_features - 1)
    model.c = pyo.Var(
        model.clusters,
        model.features,
        bounds=lambda _, j, t: (lows[j % len(points)][t], highs[j % len(points)][t]),
        doc="(1a) the centres, which lie in the data's bounding box",
    )

    def distance(i: int, j: int) -> Any:
        point = points[j % len(points), i].tolist()
        return pyo.quicksum((a - model.c[j, t]) ** 2 for t, a in enumerate(point))

    sse = pyo.quicksum(weights[i] * x * distance(i, j) for (i, j), x in model.x.items())
    penalty = add_soft_links(model, model.x, cost_ceiling(cutoff, unit))
    model.sse = pyo.Objective(expr=sse + penalty, doc="(1a) the sum of squared errors")
    if symmetry and problem.shared_metric:
        add_symmetry_rows(model, model.x)
    return model


def row_region(
    problem: Problem, name: str, *, binary: bool, unit: float | None = None
) -> pyo.ConcreteModel:
    """The rows (1b) to (1d), which (1) and (3) share."""
    k, links = problem.n_clusters, problem.constraints
    check_model_size(name, problem.X.size * k)
    model, x = assignment_model(name, "x", problem.n_rows, k, links.cannot_link, binary=binary)
    model.problem, model.data = problem, in_units(single_rows(problem), unit)
    model.least_penalty = 0.0  # Each soft link has a variable of its own.
    model.must_linked = pair_set(links.must_link[links.must_link[:, 0] != links.must_link[:, 1]])
    model.must_link = pyo.Constraint(
        model.must_linked,
        model.clusters,
        rule=lambda _, r, s, j: x[r, j] == x[s, j],
        doc="(1c) a must-linked pair shares its cluster",
    )
    return model
