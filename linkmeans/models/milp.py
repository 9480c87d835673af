"""An exact mixed-integer linear form of (1), for any metrics and without a big M.

Z_lqj stands for y_lj·y_qj·s_lq / n_j, where s_lq is the larger of the weights r_l and r_q. That
keeps every variable and every coefficient of a row between 0 and 1, whatever the weights.

A cluster's SSE is the scatter w_lj inside its closures, plus the sum over its pairs l < q of
min(r_l, r_q)·‖m_l − m_q‖²_Mj·Z_lqj. Once y is whole, the three kinds of row on Z force its value.
"""

import math
from typing import Any

import numpy as np
import pyomo.environ as pyo
from scipy.spatial.distance import cdist

from linkmeans.data.arrays import Bools, Floats
from linkmeans.data.closures import Closures
from linkmeans.data.limits import check_size
from linkmeans.data.problem import Problem
from linkmeans.models.coefficients import cost_ceiling
from linkmeans.models.components import add_soft_links, add_symmetry_rows, weighted_sum
from linkmeans.models.reduced import closure_region

MAX_MILP_SIZE = 1_000_000  # variables and rows


def exact_milp(
    problem: Problem,
    *,
    symmetry: bool = False,
    cutoff: float = math.inf,
    unit: float | None = None,
) -> pyo.ConcreteModel:
    """The MILP, in binary memberships ``y`` of the closures, soft links included.

    ``symmetry`` adds symmetry rows if the metric is shared. What alone would cost far more than
    ``cutoff``, the objective of a known clustering, is left out or capped. Both keep the optimum
    of this model, but not of one with further rows. The objective is in multiples of ``unit``.
    """
    check_milp_size(problem)
    model = closure_region(problem, "exact_milp", binary=True, unit=unit)
    data, y, k = model.data, model.y, problem.n_clusters
    ceiling, r = cost_ceiling(cutoff, unit), data.weights
    costs = np.broadcast_to(pair_costs(data), (k, len(r), len(r)))
    possible = may_pair(data) & (costs <= ceiling)
    clusters, firsts, seconds = np.nonzero(np.triu(possible))

    model.pairings = pyo.Set(
        dimen=3, initialize=list(map(tuple, np.column_stack([firsts, seconds, clusters]).tolist()))
    )
    model.Z = Z = pyo.Var(
        model.pairings,
        domain=pyo.NonNegativeReals,
        doc="max(r_l, r_q)/n_j if l and q are both in j, else 0",
    )
    model.weighted = pyo.Set(initialize=np.flatnonzero(r).tolist(), doc="closures with weight")

    def row_sum(_: Any, p: int, j: int) -> Any:
        mates = np.flatnonzero(possible[j, p]).tolist()
        entries = (Z[min(p, q), max(p, q), j] for q in mates)
        return weighted_sum(r[mates] / np.maximum(r[mates], r[p]), entries) == y[p, j]

    model.row_sum = pyo.Constraint(
        model.weighted, model.clusters, rule=row_sum, doc="a member's mates weigh n_j in all"
    )
    model.trace = pyo.Constraint(
        model.clusters,
        rule=lambda _, j: pyo.quicksum(Z[p, p, j] for p in model.weighted) <= 1,
        doc="the members' shares of the cluster add up to at most 1",
    )
    add_dominance_rows(model)
    if symmetry and problem.shared_metric:
        add_symmetry_rows(model, y)

    scatter = np.broadcast_to(data.scatter.T, (len(r), k)).clip(max=ceiling)
    model.sse = pyo.Objective(
        expr=weighted_sum(scatter, y.values())
        + weighted_sum(costs[clusters, firsts, seconds], Z.values())
        + add_soft_links(model, y, ceiling),
        doc="(1a) the sum of squared errors, plus the penalty of any soft links",
    )
    return model


def check_milp_size(problem: Problem) -> int:
    """About how many variables and rows the MILP has. Past the limit, that is refused."""
    size = 3 * problem.constraints.n_closures**2 * problem.n_clusters // 2
    remedy = (
        "Proofs with soft links or a metric per cluster are for up to about 100 must-link "
        "closures. Use fewer rows, or method 'search'."
    )
    check_size("The size of the exact MILP", size, MAX_MILP_SIZE, remedy)
    return size


def add_dominance_rows(model: pyo.ConcreteModel) -> None:
    """Z_lq / s_lq ≤ Z_ll / r_l, in each cluster if Z has an index for that."""
    r = model.data.weights.tolist()
    model.dominance = pyo.ConstraintList(starting_index=0, doc="no entry exceeds its diagonal")
    for (p, q, *cluster), entry in model.Z.items():
        for end in (p, q) if p != q else ():
            model.dominance.add(r[end] / max(r[p], r[q]) * entry <= model.Z[(end, end, *cluster)])


def pair_costs(closures: Closures) -> Floats:
    """(g, m, m): min(r_l, r_q)·‖m_l − m_q‖² in each metric."""
    distances = np.array([cdist(means, means, "sqeuclidean") for means in closures.means])
    lighter = np.minimum.outer(closures.weights, closures.weights)
    return np.where(lighter > 0, distances, 0.0) * lighter


def may_pair(closures: Closures) -> Bools:
    """(m, m): where Z can be positive. Weightless closures add nothing, and have no entries."""
    possible = np.outer(closures.weights > 0, closures.weights > 0)
    possible[closures.cannot_link, closures.cannot_link[:, ::-1]] = False
    return possible
