"""The continuous relaxation (3), whose objective is the concave function SSE(X)."""

from typing import Any

import pyomo.environ as pyo

from linkmeans.data.arrays import squared_norms
from linkmeans.data.problem import Problem
from linkmeans.models.components import add_soft_links, weighted_sum
from linkmeans.models.integer import row_region

# Added to n_j, it changes no other quotient and makes an empty cluster's centroid 0, as in (2).
_NOTHING = 1e-300


def relaxation(problem: Problem) -> pyo.ConcreteModel:
    """Model (3): the memberships ``x`` of (1) may be fractions, and the centres are centroids."""
    model = row_region(problem, "relaxation", binary=False)
    add_sse(model, model.x, "(3) SSE(X)")
    return model


def add_sse(model: pyo.ConcreteModel, x: Any, doc: str) -> None:
    """Minimise Σ_j SSE_j, with SSE_j = Σ_i x_ij·‖a_i − c_j‖² = Σ_i x_ij·‖a_i‖² − n_j·‖c_j‖².

    The second form takes one pass to evaluate. Coordinates are those of ``integer_program``.
    """
    data = model.data
    g, _, d = data.means.shape
    columns = [[x[i, j] for i in model.members] for j in model.clusters]
    squares = data.scatter + data.weights * squared_norms(data.means)
    model.features = pyo.RangeSet(0, d - 1)
    model.cluster_size = pyo.Expression(
        model.clusters,
        rule=lambda _, j: weighted_sum(data.weights, columns[j]),
        doc="n_j, the weight in the cluster",
    )
    model.centroid = pyo.Expression(
        model.clusters,
        model.features,
        rule=lambda _, j, t: (
            weighted_sum(data.weights * data.means[j % g, :, t], columns[j])
            / (model.cluster_size[j] + _NOTHING)
        ),
        doc="(2) c_j, and 0 for an empty cluster",
    )
    model.cluster_sse = pyo.Expression(
        model.clusters,
        rule=lambda _, j: (
            weighted_sum(squares[j % g], columns[j])
            - model.cluster_size[j] * sum(model.centroid[j, t] ** 2 for t in model.features)
        ),
        doc="SSE_j, the squared norms of the members less n_j times that of c_j",
    )
    model.sse = pyo.Objective(
        expr=sum(model.cluster_sse.values()) + add_soft_links(model, x), doc=doc
    )
