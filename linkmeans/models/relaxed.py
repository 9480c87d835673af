"""The continuous relaxation (3), whose objective is the concave function SSE(X)."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.arrays import squared_norms
from linkmeans.data.ingredients import Ingredient
from linkmeans.data.problem import Problem
from linkmeans.models.components import add_centres, add_soft_links, weighted_sum
from linkmeans.models.integer import row_region
from linkmeans.models.refusals import LIMITS, WEIGHTS_AND_METRICS, refuse_unstated

_STATED = Ingredient.HARD_LINKS | Ingredient.SOFT_LINKS | WEIGHTS_AND_METRICS | LIMITS
# Added to n_j, it changes no other quotient and makes an empty cluster's centroid 0, as in (2).
_NOTHING = 1e-300


def relaxation(problem: Problem) -> pyo.ConcreteModel:
    """Build model (3): the memberships of (1) may be fractions, and the centres are centroids.

    Parameters
    ----------
    problem : Problem
        The rows, the number of clusters and the links.

    Returns
    -------
    pyomo.environ.ConcreteModel
        With the shares ``x[row, cluster]``, and a concave objective.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.relaxation(Problem([[0], [1], [5], [6]], 2))
    >>> for share in model.x.values():
    ...     share.set_value(0.5)
    >>> round(models.objective_value(model), 6)
    26.0
    """
    refuse_unstated(problem, _STATED, "Model (3)")
    model = row_region(problem, "relaxation", binary=False)
    add_sse(model, model.x, "(3) SSE(X)")
    return model


def add_sse(model: pyo.ConcreteModel, x: Any, doc: str) -> None:
    """Minimise Σ_j SSE_j, with SSE_j = Σ_i x_ij·‖a_i − c_j‖² = Σ_i x_ij·‖a_i‖² − n_j·‖c_j‖².

    The second form takes one pass to evaluate. Coordinates are those of ``integer_program``.
    """
    data = model.data
    _, m, d = data.means.shape
    means = np.broadcast_to(data.means, (data.n_clusters, m, d))  # in each cluster's metric
    shares = [[x[i, j] for i in model.members] for j in model.clusters]
    squares = data.scatter + data.weights * squared_norms(means)
    model.features = pyo.RangeSet(0, d - 1)
    model.cluster_size = pyo.Expression(
        model.clusters,
        rule=lambda _, j: weighted_sum(data.weights, shares[j]),
        doc="n_j, the weight in the cluster",
    )
    model.centroid = pyo.Expression(
        model.clusters,
        model.features,
        rule=lambda _, j, t: (
            weighted_sum(data.weights * means[j, :, t], shares[j])
            / (model.cluster_size[j] + _NOTHING)
        ),
        doc="(2) c_j, and 0 for an empty cluster",
    )
    add_centres(model, model.centroid)
    model.cluster_sse = pyo.Expression(
        model.clusters,
        rule=lambda _, j: (
            weighted_sum(squares[j], shares[j])
            - model.cluster_size[j] * sum(model.centroid[j, t] ** 2 for t in model.features)
        ),
        doc="SSE_j, the squared norms of the members less n_j times that of c_j",
    )
    model.sse = pyo.Objective(
        expr=sum(model.cluster_sse.values()) + add_soft_links(model, x), doc=doc
    )
