"""The LP bound of De Rosa and Khajavirad (SIAM J. Optim., 2022), on weighted closures.

Z_lq stands for s_lq/n_j if closures l and q share cluster j, and for 0 if they are apart. As in the
exact MILP, s_lq is the larger of their weights, and each row's largest coefficient is 1.
"""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.problem import Problem
from linkmeans.models.coefficients import cost_ceiling, in_units, refuse_soft_links
from linkmeans.models.components import check_model_size, pair_set, weighted_sum
from linkmeans.models.milp import add_dominance_rows, may_pair, pair_costs

_VIOLATION = 1e-7  # the solvers' own tolerance on a row


def triangle_lp(
    problem: Problem,
    *,
    complete: bool = True,
    cutoff: float = math.inf,
    unit: float | None = None,
) -> pyo.ConcreteModel:
    """An LP whose optimum is a lower bound on the SSE, under a shared metric.

    Unless ``complete``, its m³/2 triangle rows are left for ``add_triangle`` to add as needed.
    ``cutoff`` and ``unit`` are as in ``exact_milp``.
    """
    refuse_soft_links(problem, "The triangle LP")
    if not problem.shared_metric:
        raise ValueError("The triangle LP needs one metric for all clusters. Use the exact MILP.")
    m = problem.constraints.n_closures
    check_model_size("triangle_lp", m**3 // 2 if complete else 4 * m**2)
    model = pyo.ConcreteModel("triangle_lp")
    model.problem, model.data = problem, in_units(problem.closures, unit)
    r, costs = model.data.weights, pair_costs(model.data)[0]
    pairs = np.argwhere(np.triu(may_pair(model.data) & (costs <= cost_ceiling(cutoff, unit))))
    model.pairings = pair_set(pairs)
    model.Z = Z = pyo.Var(
        model.pairings,
        domain=pyo.NonNegativeReals,
        doc="max(r_l, r_q)/n_j if l and q share cluster j",
    )
    model.weighted = pyo.Set(initialize=np.flatnonzero(r).tolist(), doc="closures with weight")
    model.row_sum = pyo.Constraint(
        model.weighted,
        rule=lambda _, p: sum(_term(model, r[q], p, q) for q in model.weighted) == 1,
        doc="a closure's mates weigh n_j in all",
    )
    model.trace = pyo.Constraint(
        expr=pyo.quicksum(Z[p, p] for p in model.weighted) <= problem.n_clusters,
        doc="each cluster adds 1",
    )
    add_dominance_rows(model)
    model.triangle = pyo.ConstraintList(starting_index=0, doc="two mates of l are mates too")
    for apex in model.weighted if complete else ():
        for p, q in combinations(model.weighted, 2):
            if apex not in (p, q):
                add_triangle(model, apex, p, q)
    between = weighted_sum(costs[pairs[:, 0], pairs[:, 1]], Z.values())
    model.sse = pyo.Objective(
        expr=float(model.data.scatter.sum()) + between,
        doc="(1a) at a clustering, and a lower bound at the optimum",
    )
    return model


def add_triangle(model: pyo.ConcreteModel, apex: int, p: int, q: int) -> None:
    """Add the row Z_lp/s_lp + Z_lq/s_lq ≤ Z_ll/s_ll + Z_pq/s_pq with l = ``apex``."""
    r = model.data.weights
    scale = min(r[apex], max(r[p], r[q]))
    model.triangle.add(
        _term(model, scale, apex, p) + _term(model, scale, apex, q)
        <= _term(model, scale, apex, apex) + _term(model, scale, p, q)
    )


def violated_triangles(model: pyo.ConcreteModel) -> list[tuple[int, int, int]]:
    """For each closure l, the m/2 rows of ``add_triangle`` that the values of Z violate most."""
    r = model.data.weights
    heavier = np.maximum.outer(r, r)
    firsts, seconds = np.array(list(model.Z)).T
    values = np.array([entry.value for entry in model.Z.values()]) / heavier[firsts, seconds]
    Z = np.zeros_like(heavier)
    Z[firsts, seconds] = Z[seconds, firsts] = values
    triangles = []
    for apex, row in enumerate(Z):
        excess = np.triu(np.add.outer(row, row) - row[apex] - Z, 1) * np.minimum(r[apex], heavier)
        pairs = np.argwhere(excess > _VIOLATION)
        worst = np.argsort(-excess[pairs[:, 0], pairs[:, 1]])[: len(Z) // 2]
        triangles += [(apex, p, q) for p, q in pairs[worst].tolist() if apex not in (p, q)]
    return triangles


def _term(model: pyo.ConcreteModel, factor: float, p: int, q: int) -> Any:
    """factor · Z_pq / s_pq, which is 0 for closures that cannot share a cluster."""
    index, r = (min(p, q), max(p, q)), model.data.weights
    if index not in model.Z:
        return 0
    return float(factor / max(r[p], r[q])) * model.Z[index]
