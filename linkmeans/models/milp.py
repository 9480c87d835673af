"""An exact mixed-integer linear form of (1), for any metrics and without a big M.

Z_lqj stands for y_lj·y_qj·s_lq / n_j, where s_lq is the larger of the weights r_l and r_q. That
keeps every variable and every constraint's coefficients between 0 and 1, whatever the weights.

A cluster's SSE is the scatter w_lj inside its closures, plus the sum over its pairs l < q of
min(r_l, r_q)·‖m_l − m_q‖²_Mj·Z_lqj. Once y is whole, the three constraints on Z force its value.
"""

import math
from typing import Any

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.arrays import Bools, Floats
from linkmeans.data.closures import Closures
from linkmeans.data.ingredients import Ingredient
from linkmeans.data.limits import check_size
from linkmeans.data.metric import squared_distances
from linkmeans.data.problem import Problem
from linkmeans.models.coefficients import cost_ceiling
from linkmeans.models.components import add_soft_links, add_symmetry_constraints, weighted_sum
from linkmeans.models.reduced import closure_region
from linkmeans.models.refusals import LIMITS, WEIGHTS_AND_METRICS, refuse_unstated

_STATED = Ingredient.HARD_LINKS | Ingredient.SOFT_LINKS | WEIGHTS_AND_METRICS | LIMITS
MAX_MILP_SIZE = 1_000_000  # variables and constraints


def exact_milp(
    problem: Problem,
    *,
    symmetry: bool = False,
    cutoff: float = math.inf,
    unit: float | None = None,
) -> pyo.ConcreteModel:
    """Build an exact mixed-integer linear form of (1), for any metrics and soft links.

    Parameters
    ----------
    problem : Problem
        The rows, the number of clusters and the links.
    symmetry : bool, default=False
        Allow only one numbering of the clusters that the problem does not tell apart. That is
        safe only while no constraint that you add to the model does.
    cutoff : float, default=inf
        The objective of a known clustering. What alone would cost far more is left out or
        capped. That keeps the optimum, unless constraints are added.
    unit : float, optional
        Count the objective in multiples of this, as solvers need values not far from 1.

    Returns
    -------
    pyomo.environ.ConcreteModel
        With the binary memberships ``y[closure, cluster]``, and ``Z[closure, closure, cluster]``.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.exact_milp(Problem([[0], [1], [5], [6]], 2, cannot_link=[(2, 3)]))
    >>> round(models.Backend().open(model).solve().value, 6)
    14.0
    """
    refuse_unstated(problem, _STATED, "The exact MILP")
    check_milp_size(problem)
    model = closure_region(problem, "exact_milp", binary=True, unit=unit)
    m, k = len(model.data), problem.n_clusters
    ceiling = cost_ceiling(cutoff, unit)
    costs = np.broadcast_to(pair_costs(model.data), (k, m, m))
    possible = may_pair(model.data) & (costs <= ceiling)
    clusters, firsts, seconds = np.nonzero(np.triu(possible))

    pairings = zip(firsts.tolist(), seconds.tolist(), clusters.tolist(), strict=True)
    model.pairings = pyo.Set(dimen=3, initialize=list(pairings))
    model.Z = pyo.Var(
        model.pairings,
        domain=pyo.NonNegativeReals,
        doc="max(r_l, r_q)/n_j if l and q are both in j, else 0",
    )
    _tie_to_memberships(model, possible)
    if symmetry:
        add_symmetry_constraints(model, model.y)

    scatter = np.broadcast_to(model.data.scatter.T, (m, k)).clip(max=ceiling)
    inside = weighted_sum(scatter, model.y.values())
    between = weighted_sum(costs[clusters, firsts, seconds], model.Z.values())
    penalty = add_soft_links(model, model.y, ceiling)
    model.sse = pyo.Objective(
        expr=inside + between + penalty,
        doc="(1a) the sum of squared errors, plus the penalty of any soft links",
    )
    return model


def _tie_to_memberships(model: pyo.ConcreteModel, possible: Bools) -> None:
    """Add the constraints by which y decides Z. ``possible`` (k, m, m) marks the entries of Z."""
    r, y, Z = model.data.weights, model.y, model.Z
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
    add_dominance_constraints(model)


def tighten_by_sizes(model: pyo.ConcreteModel) -> None:
    """Add what the size limits imply of Z_llj = y_lj·r_l/n_j, which the relaxation would miss.

    A cluster's weight n_j is its load times some mean of its members' weights per load.
    """
    sizes, r = model.data.sizes, model.data.weights
    if sizes is None:
        return
    sizes = sizes.tightened()
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        per_load = r / sizes.loads  # NaN for a closure that has neither
        lightest = (sizes.lower - sizes.tolerance) * np.nanmin(per_load)
        heaviest = (sizes.upper + sizes.tolerance) * np.nanmax(per_load)
    model.diagonal = pyo.ConstraintList(starting_index=0, doc="the size limits bound 1/n_j")
    for p, j in model.row_sum:
        if r[p] <= heaviest[j] < r.sum():
            model.diagonal.add(model.Z[p, p, j] >= float(r[p] / heaviest[j]) * model.y[p, j])
        if r[p] < lightest[j]:
            model.diagonal.add(model.Z[p, p, j] <= float(r[p] / lightest[j]) * model.y[p, j])


def check_milp_size(problem: Problem) -> int:
    """About how many variables and constraints the MILP has. Too many are refused."""
    # Each pair of closures has, in each cluster, a variable and two dominance constraints.
    size = 3 * problem.constraints.n_closures**2 * problem.n_clusters // 2
    remedy = (
        "Proofs with soft links or a metric per cluster are for up to about 100 must-link "
        "closures. Use fewer rows, or method 'search'."
    )
    check_size("The size of the exact MILP", size, MAX_MILP_SIZE, remedy)
    return size


def add_dominance_constraints(model: pyo.ConcreteModel) -> None:
    """Z_lq / s_lq ≤ Z_ll / r_l, in each cluster if Z has an index for that."""
    r = model.data.weights.tolist()
    model.dominance = pyo.ConstraintList(starting_index=0, doc="no entry exceeds its diagonal")
    for (p, q, *cluster), entry in model.Z.items():
        if p == q:
            continue
        for end in (p, q):
            model.dominance.add(r[end] / max(r[p], r[q]) * entry <= model.Z[(end, end, *cluster)])


def pair_costs(closures: Closures) -> Floats:
    """(g, m, m): min(r_l, r_q)·‖m_l − m_q‖² in each metric."""
    distances = np.array([squared_distances(means[None], means) for means in closures.means])
    lighter = np.minimum.outer(closures.weights, closures.weights)
    return np.where(lighter > 0, distances, 0.0) * lighter


def may_pair(closures: Closures) -> Bools:
    """(m, m): where Z can be positive. Weightless closures add nothing, and have no entries."""
    possible = np.outer(closures.weights > 0, closures.weights > 0)
    p, q = closures.cannot_link.T
    possible[p, q] = possible[q, p] = False
    return possible
