"""The LP bound of De Rosa and Khajavirad (SIAM J. Optim., 2022), on weighted closures.

Z_lq stands for s_lq/n_j if closures l and q share cluster j, and for 0 if they are apart. As in the
exact MILP, s_lq is the larger of their weights, and each constraint's largest coefficient is 1.
"""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.ingredients import Ingredient
from linkmeans.data.problem import Problem
from linkmeans.models.coefficients import cost_ceiling, in_units
from linkmeans.models.components import pair_set, weighted_sum
from linkmeans.models.milp import add_dominance_constraints, may_pair, pair_costs
from linkmeans.models.refusals import check_model_size, refuse_unstated

_STATED = Ingredient.HARD_LINKS | Ingredient.WEIGHTS | Ingredient.SHARED_METRIC
_VIOLATION = 1e-7  # the solvers' own tolerance on a constraint


def triangle_lp(
    problem: Problem,
    *,
    complete: bool = True,
    cutoff: float = math.inf,
    unit: float | None = None,
) -> pyo.ConcreteModel:
    """Build De Rosa and Khajavirad's LP, whose optimum is a lower bound on the SSE.

    Parameters
    ----------
    problem : Problem
        It must have one metric for all clusters, and no soft links.
    complete : bool, default=True
        Whether to list the m³/2 triangle inequalities of m closures. Without them the bound is
        weaker, until ``add_triangle`` has added those that matter.
    cutoff : float, default=inf
        The objective of a known clustering. What alone would cost far more is left out or
        capped. That keeps the optimum, unless constraints are added.
    unit : float, optional
        Count the objective in multiples of this, as solvers need values not far from 1.

    Returns
    -------
    pyomo.environ.ConcreteModel
        With the variables ``Z[closure, closure]``.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.triangle_lp(Problem([[0], [1], [5], [6]], 2, cannot_link=[(2, 3)]))
    >>> round(models.Backend().open(model).solve().bound, 6)
    14.0
    """
    refuse_unstated(problem, _STATED, "The triangle LP", "Use the exact MILP.")
    m = problem.constraints.n_closures
    # Without its triangles the model has about 2m² components, and is given room for as many more.
    check_model_size("triangle_lp", m**3 // 2 if complete else 4 * m**2)
    model = pyo.ConcreteModel("triangle_lp")
    model.problem = problem
    model.data = in_units(problem.closures, unit)
    r = model.data.weights
    costs = pair_costs(model.data)[0]
    possible = may_pair(model.data) & (costs <= cost_ceiling(cutoff, unit))
    pairs = np.argwhere(np.triu(possible))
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
    add_dominance_constraints(model)
    model.triangle = pyo.ConstraintList(starting_index=0, doc="two mates of l are mates too")
    if complete:
        for apex in model.weighted:
            others = [closure for closure in model.weighted if closure != apex]
            for p, q in combinations(others, 2):
                add_triangle(model, apex, p, q)
    between = weighted_sum(costs[pairs[:, 0], pairs[:, 1]], Z.values())
    model.sse = pyo.Objective(
        expr=float(model.data.scatter.sum()) + between,
        doc="(1a) at a clustering, and a lower bound at the optimum",
    )
    return model


def add_triangle(model: pyo.ConcreteModel, apex: int, p: int, q: int) -> None:
    """Add the inequality Z_lp/s_lp + Z_lq/s_lq ≤ Z_ll/s_ll + Z_pq/s_pq with l = ``apex``."""
    r = model.data.weights
    scale = min(r[apex], max(r[p], r[q]))
    model.triangle.add(
        _term(model, scale, apex, p) + _term(model, scale, apex, q)
        <= _term(model, scale, apex, apex) + _term(model, scale, p, q)
    )


def violated_triangles(model: pyo.ConcreteModel) -> list[tuple[int, int, int]]:
    """For each closure l, the m/2 triangle inequalities that the values of Z violate most."""
    r = model.data.weights
    heavier = np.maximum.outer(r, r)
    firsts, seconds = np.array(list(model.Z)).T
    values = np.array([entry.value for entry in model.Z.values()]) / heavier[firsts, seconds]
    Z = np.zeros_like(heavier)
    Z[firsts, seconds] = Z[seconds, firsts] = values
    triangles = []
    for apex, with_apex in enumerate(Z):
        excess = np.triu(np.add.outer(with_apex, with_apex) - with_apex[apex] - Z, 1)
        excess *= np.minimum(r[apex], heavier)  # the scale that ``add_triangle`` gives each
        pairs = np.argwhere(excess > _VIOLATION)
        worst = np.argsort(-excess[pairs[:, 0], pairs[:, 1]])[: len(Z) // 2]
        triangles += [(apex, p, q) for p, q in pairs[worst].tolist() if apex not in (p, q)]
    return triangles


def _term(model: pyo.ConcreteModel, factor: float, p: int, q: int) -> Any:
    """factor · Z_pq / s_pq, which is 0 for closures that cannot share a cluster."""
    r = model.data.weights
    index = min(p, q), max(p, q)
    if index not in model.Z:
        return 0
    return float(factor / max(r[p], r[q])) * model.Z[index]
