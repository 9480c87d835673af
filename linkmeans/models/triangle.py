"""The LP bound of De Rosa and Khajavirad (SIAM J. Optim., 2022), on weighted closures.

Z_lq stands for 1/n_j if closures l and q share cluster j, and for 0 if they are apart.
"""

from itertools import combinations
from typing import Any

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.problem import Problem
from linkmeans.models.inputs import in_units, refuse_soft_links
from linkmeans.models.milp import add_dominance_rows, may_pair, pair_costs
from linkmeans.models.rows import check_model_size, pair_set, weighted_sum


def triangle_lp(
    problem: Problem, *, complete: bool = True, unit: float | None = None
) -> pyo.ConcreteModel:
    """An LP whose optimum is a lower bound on the SSE, under a shared metric.

    Unless ``complete``, its m³/2 triangle rows are left for ``add_triangle`` to add as needed.
    The objective is counted in multiples of ``unit``.
    """
    refuse_soft_links(problem, "The triangle LP")
    if not problem.shared_metric:
        raise ValueError("The triangle LP needs one metric for all clusters. Use the exact MILP.")
    m = problem.constraints.n_closures
    check_model_size("triangle_lp", m**3 // 2 if complete else 4 * m**2)
    model = pyo.ConcreteModel("triangle_lp")
    model.problem, model.data = problem, in_units(problem.closures, unit)
    r, pairs = model.data.weights, np.argwhere(np.triu(may_pair(model.data)))
    model.pairings = pair_set(pairs)
    model.Z = Z = pyo.Var(
        model.pairings, domain=pyo.NonNegativeReals, doc="1/n_j if l and q share a cluster j"
    )
    model.weighted = pyo.Set(initialize=np.flatnonzero(r).tolist(), doc="closures with weight")
    model.row_sum = pyo.Constraint(
        model.weighted,
        rule=lambda _, p: sum(r[q].item() * _entry(Z, p, q) for q in model.weighted) == 1,
        doc="a closure's mates weigh n_j in all",
    )
    model.trace = pyo.Constraint(
        expr=weighted_sum(r[r > 0], (Z[p, p] for p in model.weighted)) <= problem.n_clusters,
        doc="each cluster adds 1",
    )
    add_dominance_rows(model)
    model.triangle = pyo.ConstraintList(starting_index=0, doc="two mates of l are mates too")
    for apex in model.weighted if complete else ():
        for p, q in combinations(model.weighted, 2):
            if apex not in (p, q):
                add_triangle(model, apex, p, q)
    costs = pair_costs(model.data)[0][pairs[:, 0], pairs[:, 1]]
    model.sse = pyo.Objective(
        expr=float(model.data.scatter.sum()) + weighted_sum(costs, Z.values()),
        doc="(1a) at a clustering, and a lower bound at the optimum",
    )
    return model


def add_triangle(model: pyo.ConcreteModel, apex: int, p: int, q: int) -> Any:
    """Add the row Z_lp + Z_lq ≤ Z_ll + Z_pq with l = ``apex``, and return it."""
    Z = model.Z
    return model.triangle.add(
        _entry(Z, apex, p) + _entry(Z, apex, q) <= Z[apex, apex] + _entry(Z, p, q)
    )


def _entry(Z: Any, p: int, q: int) -> Any:
    index = min(p, q), max(p, q)
    return Z[index] if index in Z else 0  # noqa: SIM401, as a Var has no get()
