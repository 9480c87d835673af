"""An exact mixed-integer linear form of (1), for any metrics and without a big M.

Z_lqj stands for y_lj·y_qj / n_j. A cluster's SSE is the scatter w_lj inside its closures, plus
Σ_{l<q} r_l·r_q·‖m_l − m_q‖²_Mj·Z_lqj. Once y is whole, the three kinds of row on Z force its value.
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
from linkmeans.models.reduced import closure_region
from linkmeans.models.rows import add_soft_links, add_symmetry_rows, weighted_sum

MAX_MILP_SIZE = 1_000_000  # variables and rows


def exact_milp(
    problem: Problem, *, cutoff: float = math.inf, unit: float | None = None
) -> pyo.ConcreteModel:
    """The MILP, in binary memberships ``y`` of the closures, soft links included.

    What alone would cost more than ``cutoff``, the objective of a known clustering, is left out
    or capped; that keeps the optimum. The objective is counted in multiples of ``unit``.
    """
    check_milp_size(problem)
    model = closure_region(problem, "exact_milp", binary=True, unit=unit)
    data, y, k = model.data, model.y, problem.n_clusters
    ceiling = cutoff / (unit or 1.0) * (1 + 1e-6)
    r = data.weights
    costs = np.broadcast_to(pair_costs(data), (k, len(r), len(r)))
    possible = may_pair(data) & (costs / np.add.outer(r, r).clip(min=1e-300) <= ceiling)
    clusters, firsts, seconds = np.nonzero(np.triu(possible))

    model.pairings = pyo.Set(
        dimen=3, initialize=list(map(tuple, np.column_stack([firsts, seconds, clusters]).tolist()))
    )
    model.Z = Z = pyo.Var(
        model.pairings, domain=pyo.NonNegativeReals, doc="1/n_j if l and q are both in j, else 0"
    )
    model.weighted = pyo.Set(initialize=np.flatnonzero(r).tolist(), doc="closures with weight")

    def row_sum(_: Any, p: int, j: int) -> Any:
        mates = np.flatnonzero(possible[j, p]).tolist()
        return weighted_sum(r[mates], (Z[min(p, q), max(p, q), j] for q in mates)) == y[p, j]

    model.row_sum = pyo.Constraint(
        model.weighted, model.clusters, rule=row_sum, doc="a member's mates weigh n_j in all"
    )
    model.trace = pyo.Constraint(
        model.clusters,
        rule=lambda _, j: weighted_sum(r[r > 0], (Z[p, p, j] for p in model.weighted)) <= 1,
        doc="the members' shares of the cluster add up to at most 1",
    )
    add_dominance_rows(model)
    if problem.shared_metric:
        add_symmetry_rows(model, y)

    scatter = np.broadcast_to(data.scatter.T, (len(r), k)).clip(max=2 * ceiling)
    model.sse = pyo.Objective(
        expr=weighted_sum(scatter, y.values())
        + weighted_sum(costs[clusters, firsts, seconds], Z.values())
        + add_soft_links(model, y, 2 * ceiling),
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
    """Z_lq ≤ Z_ll, in each cluster if Z has an index for that."""
    model.dominance = pyo.ConstraintList(starting_index=0, doc="no entry exceeds its diagonal")
    for (p, q, *cluster), entry in model.Z.items():
        for end in (p, q) if p != q else ():
            model.dominance.add(entry <= model.Z[(end, end, *cluster)])


def pair_costs(closures: Closures) -> Floats:
    """(g, m, m): r_l·r_q·‖m_l − m_q‖² in each metric."""
    distances = np.array([cdist(means, means, "sqeuclidean") for means in closures.means])
    return distances * np.outer(closures.weights, closures.weights)


def may_pair(closures: Closures) -> Bools:
    """(m, m): where Z can be positive. Weightless closures add nothing, and have no entries."""
    possible = np.outer(closures.weights > 0, closures.weights > 0)
    possible[closures.cannot_link, closures.cannot_link[:, ::-1]] = False
    return possible
