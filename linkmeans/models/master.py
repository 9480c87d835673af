"""The restricted master problem of column generation (du Merle et al., SIAM J. Sci. Comput., 2000).

Over all valid clusters its LP would be at least the set-partitioning bound of docs/bounds.md. Over
only some, it is higher still, so a value below that bound would show a fault.
"""

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.arrays import Ints
from linkmeans.data.certificate import Certificate
from linkmeans.data.closures import Closures
from linkmeans.data.ingredients import Ingredient
from linkmeans.data.problem import Problem
from linkmeans.models.components import pair_set
from linkmeans.models.refusals import check_model_size, refuse_unstated

_STATED = (
    Ingredient.HARD_LINKS | Ingredient.WEIGHTS | Ingredient.SHARED_METRIC | Ingredient.SIZE_LIMITS
)


def restricted_master(
    problem: Problem, certificate: Certificate, *, integer: bool = False
) -> pyo.ConcreteModel:
    """Build the choice of k clusters among those that the set-partitioning bound used at its root.

    Parameters
    ----------
    problem : Problem
        It must have one metric for all clusters, and no soft links or side constraints.
    certificate : Certificate
        Straight from an exact fit of this problem, as its file does not keep the candidates. Those
        that keep the constraints are the columns, with the clusters of its labels.
    integer : bool, default=False
        Whether clusters must be chosen whole, which gives a clustering.

    Returns
    -------
    pyomo.environ.ConcreteModel
        With the variables ``y[candidate, cluster]``. ``candidates`` lists each one's closures.
        Clusters with the same size limits go by the number of the first.

    Examples
    --------
    >>> from linkmeans import Problem, models, solve
    >>> problem = Problem([[x] for x in range(60)], 3, cannot_link=[(0, 59)])
    >>> model = models.restricted_master(problem, solve(problem, "exact").certificate)
    >>> round(models.Backend().open(model).solve().bound, 6)
    1995.0
    """
    refuse_unstated(problem, _STATED, "The restricted master problem", "Use the exact MILP.")
    if certificate is None or not certificate.candidates:
        raise ValueError(
            "The certificate has no candidate clusters. They come with an exact fit that uses the "
            "set-partitioning bound on a problem of moderate size, and are not kept in its file."
        )
    closures = problem.closures
    group_of = closures.contract(certificate.groups)
    labels = closures.contract(problem.check_labels(certificate.labels))
    found = [np.flatnonzero(labels == cluster) for cluster in range(problem.n_clusters)]
    found += [np.flatnonzero(np.isin(group_of, groups)) for groups in certificate.candidates]
    found.append(np.arange(0))  # A cluster may stay empty, if its limits allow.
    candidates = list({members.tobytes(): members for members in found}.values())
    check_model_size("restricted_master", sum(map(len, candidates)))

    model = pyo.ConcreteModel("restricted_master")
    model.problem, model.data, model.candidates = problem, closures, candidates
    kinds, counts = np.unique(closures.first_alike, return_counts=True)
    columns = [
        (number, kind)
        for number, members in enumerate(candidates)
        for kind in kinds
        if _is_valid(closures, members, kind)
    ]
    model.columns = pair_set(np.array(columns))
    model.y = y = pyo.Var(
        model.columns,
        domain=pyo.NonNegativeIntegers if integer else pyo.NonNegativeReals,
        doc="how often a candidate serves as a cluster with the limits of j",
    )
    holders: list[list] = [[] for _ in range(len(closures))]
    for column in model.columns:
        for closure in candidates[column[0]]:
            holders[closure].append(y[column])
    model.cover = pyo.Constraint(
        range(len(closures)),
        rule=lambda _, p: pyo.quicksum(holders[p]) == 1,
        doc="each closure is in one cluster; the duals are the prices λ, with its scatter",
    )
    wanted = dict(zip(kinds.tolist(), counts.tolist(), strict=True))
    model.n_chosen = pyo.Constraint(
        list(wanted),
        rule=lambda _, j: pyo.quicksum(y[c, kind] for c, kind in y if kind == j) == wanted[j],
        doc="there are k clusters",
    )
    costs = [_sse(closures, members) for members in candidates]
    model.sse = pyo.Objective(
        expr=pyo.quicksum(costs[c] * y[c, kind] for c, kind in y), doc="(1a) at a clustering"
    )
    return model


def _is_valid(closures: Closures, members: Ints, cluster: int) -> bool:
    """Whether these closures keep their cannot-links, and the size limits of that cluster."""
    if np.isin(closures.cannot_link, members).all(axis=1).any():
        return False
    sizes = closures.sizes
    if sizes is None:
        return True
    load = sizes.loads[members].sum()
    return sizes.lower[cluster] - sizes.tolerance <= load <= sizes.upper[cluster] + sizes.tolerance


def _sse(closures: Closures, members: Ints) -> float:
    weights, points = closures.weights[members], closures.means[0, members]
    offsets = points - weights @ points / (weights.sum() or 1.0)
    return float((weights @ offsets**2).sum() + closures.scatter[0, members].sum())
