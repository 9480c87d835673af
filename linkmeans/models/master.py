"""The restricted master problem of column generation (du Merle et al., SIAM J. Sci. Comput., 2000).

Its columns are clusters that gain most at a certificate's prices λ, [9] of docs/bounds.md. Its MILP
is never below the certificate's bound. Nor is its LP, if that is a set-partitioning bound without
branches. So a lower value would show a fault.
"""

import os

import numpy as np
import pyomo.environ as pyo
from scipy.sparse.csgraph import connected_components

from linkmeans.data.arrays import Floats, Ints, group_means, in_order_of_appearance, squared_norms
from linkmeans.data.certificate import Certificate, Leaf, Part
from linkmeans.data.closures import Closures
from linkmeans.data.graphs import link_matrix, two_sides
from linkmeans.data.ingredients import Ingredient
from linkmeans.data.problem import Problem
from linkmeans.models.components import pair_set
from linkmeans.models.refusals import check_model_size, refuse_unstated

_STATED = (
    Ingredient.HARD_LINKS | Ingredient.WEIGHTS | Ingredient.SHARED_METRIC | Ingredient.SIZE_LIMITS
)
_STARTS_PER_CLUSTER = 10  # closures to climb from, besides the centroid
_CLIMBING_STEPS = 15  # at most; limits and cannot-links can make a climb go round in circles


def restricted_master(
    problem: Problem, certificate: Certificate | str | os.PathLike[str], *, integer: bool = False
) -> pyo.ConcreteModel:
    """Build the choice of k clusters among those that a set-partitioning proof rates highest.

    Parameters
    ----------
    problem : Problem
        It must have one metric for all clusters, and no soft links or side constraints.
    certificate : Certificate or path
        That of an exact fit of this problem, or its file. The columns are the clusters of its
        labels, and valid clusters that gain most at the prices of its least branched leaf.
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
    if isinstance(certificate, str | os.PathLike):
        certificate = Certificate.load(certificate)
    if not isinstance(certificate, Certificate):
        raise ValueError("restricted_master takes the certificate_ of an exact fit, or its file.")
    closures = problem.closures
    labels = closures.contract(problem.check_labels(certificate.labels))
    if problem.broken(certificate.labels):
        raise ValueError("The certificate's labels break this problem's constraints.")
    check_model_size("restricted_master", _STARTS_PER_CLUSTER * len(closures))
    candidates = _candidates(closures, labels, _prices(closures, certificate))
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


def _prices(closures: Closures, certificate: Certificate) -> Floats:
    """Each closure's λ, from the leaf with the fewest decisions."""
    priced = [
        (part, leaf) for part in certificate.parts for leaf in part.leaves if len(leaf.group_prices)
    ]
    if not priced:
        raise ValueError(
            "The certificate has no prices of the set-partitioning bound. The exact method uses "
            "that bound on more than 40 closures that spread in few directions."
        )
    part, leaf = min(priced, key=lambda pair: len(pair[1].decisions))
    try:
        of_group = np.full(len(certificate.groups), -1)
        of_group[part.members] = _merged(part, leaf, closures.n_clusters)
        into = of_group[closures.contract(certificate.groups)]
        held = np.flatnonzero(into >= 0)  # The others have no weight.
        into, totals = into[held], leaf.group_prices[into[held]] * certificate.unit
    except (IndexError, ValueError):
        raise ValueError("The certificate is damaged, or is not for this problem.") from None
    # Merged closures share their price by weight, and each adds what it costs at their mean.
    weights, points = closures.weights[held], closures.means[0, held]
    masses = np.bincount(into, weights)
    offsets = points - group_means(points, weights, into, len(masses))[into]
    shares = np.divide(weights, masses[into], out=np.ones(len(held)), where=masses[into] > 0)
    prices = np.zeros(len(closures))
    prices[held] = shares * totals + weights * squared_norms(offsets)
    return prices


def _merged(part: Part, leaf: Leaf, k: int) -> Ints:
    """The numbers that a leaf's prices give the part's members, after its decisions on pairs."""
    decisions = leaf.decisions[leaf.decisions[:, 0] >= 0]
    pairs, together, m = decisions[:, :2], decisions[:, 2] != 0, len(part.members)
    into = connected_components(link_matrix(pairs[together], m), directed=False)[1]
    if k == 2 and (sides := two_sides(into[np.vstack([part.apart, pairs[~together]])], m)):
        into = (2 * sides[0] + sides[1])[into]
    return in_order_of_appearance(into)


def _candidates(closures: Closures, labels: Ints, prices: Floats) -> list[Ints]:
    """The clusters of the ``labels``, and those to which climbing leads, each once."""
    found = [np.arange(0)]  # A cluster may stay empty, if its limits allow.
    k, centroids = closures.n_clusters, closures.centroids(labels)
    places = np.linspace(0, len(closures) - 1, _STARTS_PER_CLUSTER * k).astype(np.int64)
    for cluster in range(k):
        found.append(np.flatnonzero(labels == cluster))
        starts = centroids[cluster], *closures.means[0, places[cluster::k]]
        found += [_climb(closures, prices, start, cluster) for start in starts]
    return list({members.tobytes(): members for members in found}.values())


def _climb(closures: Closures, prices: Floats, centre: Floats, cluster: int) -> Ints:
    """In turn, take the closures that gain most at the centre, and move it to their mean."""
    weights, points = closures.weights, closures.means[0]
    for _ in range(_CLIMBING_STEPS):
        members = _gaining(closures, prices - weights * squared_norms(points - centre), cluster)
        before, centre = centre, _mean(closures, members)
        if (centre == before).all():
            break
    return members


def _gaining(closures: Closures, gains: Floats, cluster: int) -> Ints:
    """A greedy choice by these ``gains``, which tries to keep the cluster's size limits."""
    first, second = closures.cannot_link.T
    gains[np.where(gains[first] < gains[second], first, second)] = -np.inf
    sizes = closures.sizes
    if sizes is None:
        return np.flatnonzero(gains > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        order = np.argsort(-gains / sizes.loads)
    loads = np.append(0, np.cumsum(sizes.loads[order]))
    fewest = np.sum(loads < sizes.lower[cluster] - sizes.tolerance)
    most = np.sum(loads[1:] <= sizes.upper[cluster] + sizes.tolerance)
    return np.sort(order[: np.clip(np.sum(gains > 0), fewest, most)])


def _is_valid(closures: Closures, members: Ints, cluster: int) -> bool:
    """Whether these closures keep their cannot-links, and the size limits of that cluster."""
    if np.isin(closures.cannot_link, members).all(axis=1).any():
        return False
    sizes = closures.sizes
    if sizes is None:
        return True
    load = sizes.loads[members].sum()
    return sizes.lower[cluster] - sizes.tolerance <= load <= sizes.upper[cluster] + sizes.tolerance


def _mean(closures: Closures, members: Ints) -> Floats:
    weights = closures.weights[members]
    return weights @ closures.means[0, members] / (weights.sum() or 1.0)


def _sse(closures: Closures, members: Ints) -> float:
    offsets = closures.means[0, members] - _mean(closures, members)
    between = closures.weights[members] @ squared_norms(offsets)
    return float(between + closures.scatter[0, members].sum())
