"""The exact optimum of a small problem, by listing the partitions of its closures.

It shares no arithmetic with the searches. It reads the raw rows, and prices a cluster without its
centre, as Σ_{p<q} w_p·w_q·‖a_p − a_q‖² / Σ_p w_p. No term is negative and no two weights are
multiplied, so it stays accurate however far apart the weights or the rows are.
"""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.runtime.compiled import kernel
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.errors import InfeasibleConstraintsError
from linkmeans.data.ingredients import Ingredient
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.models.refusals import LIMITS, WEIGHTS_AND_METRICS, refuse_unstated

_STATED = Ingredient.HARD_LINKS | Ingredient.SOFT_LINKS | WEIGHTS_AND_METRICS | LIMITS
MAX_PARTITIONS = 10**10
_STEPS_PER_CALL = 2_000_000  # about 0.1 s, after which Python gets to see Ctrl-C


def enumerate_optimum(problem: Problem) -> Result:
    """Find the clustering of least SSE plus soft-link penalty, by enumeration with pruning.

    Parameters
    ----------
    problem : Problem
        With at most 10¹⁰ partitions of its must-link closures. Where a metric, a size limit
        or a side constraint may tell clusters apart, each numbering counts.

    Returns
    -------
    Result

    Raises
    ------
    InfeasibleConstraintsError
        If no clustering keeps the hard constraints.

    Examples
    --------
    >>> from linkmeans import Problem, validation
    >>> problem = Problem([[0], [1], [2], [10], [12]], 2, cannot_link=[(1, 2)])
    >>> round(validation.enumerate_optimum(problem).sse, 6)
    56.5
    """
    refuse_unstated(problem, _STATED, "Enumeration")
    monitor = Monitor()
    links = problem.constraints
    if not can_enumerate(problem):
        raise ValueError(
            f"{links.n_closures:,} must-link closures in {problem.n_clusters} clusters are too "
            f"many to enumerate: the limit is {MAX_PARTITIONS:,} partitions. "
            "Use fewer rows or clusters, or method='exact'."
        )
    if problem.n_clusters > 1:
        labels = _best_partition(problem)
    else:
        labels = np.zeros(problem.n_rows, np.int64)
        if any(constraint.hard for constraint in problem.broken(labels)):
            labels = None
    if labels is None:
        raise _impossible(problem)
    return monitor.result(
        "enumeration",
        problem,
        labels,
        "proved",
        status="optimal",
        lower_bound=problem.sse(labels) + problem.penalty(labels),
        bound_source="enumeration",
    )


def can_enumerate(problem: Problem) -> bool:
    """Whether the closures have at most ``MAX_PARTITIONS`` partitions, links aside."""
    m, k = problem.constraints.n_closures, problem.n_clusters
    if k == 1 or m > 64:
        return k == 1
    if not _plainly_alike(problem):
        return k**m <= MAX_PARTITIONS
    stirling = [1] + [0] * min(k, m)
    for _ in range(m):
        stirling = [0] + [j * stirling[j] + stirling[j - 1] for j in range(1, len(stirling))]
    return sum(stirling) <= MAX_PARTITIONS


def _plainly_alike(problem: Problem) -> bool:
    """Whether one numbering of each partition will do. Side constraints are not looked into."""
    sizes = problem.sizes
    same_sizes = sizes is None or len(set(zip(sizes.lower, sizes.upper, strict=True))) == 1
    return problem.shared_metric and same_sizes and problem.side_constraints is None


def _impossible(problem: Problem) -> InfeasibleConstraintsError:
    links, limits = problem.constraints, problem.linear_constraints
    no_partition = f"no partition into {problem.n_clusters} cluster(s)"
    if limits is None:
        witness = links.witness(links.closure_links.tolist())
        return links.clash(f"{no_partition} keeps these links", *witness)
    return InfeasibleConstraintsError(
        f"{no_partition} keeps these constraints",
        links.must_link.tolist(),
        links.cannot_link.tolist(),
        index=links.rows.index if links.rows.by_label else None,
        side_constraints=limits.names,
        remedy="Loosen or remove one of them.",
    )


class _Limits(NamedTuple):
    """The r size limits and side constraints, on the closures in the same order as the tables."""

    terms: Floats  # (m, k, r) what a closure adds to each sum, in each cluster
    floors: Floats  # (m, r) With this closure placed, the later ones cannot make up for less,
    ceilings: Floats  # (m, r) or for more.
    alike: bool  # whether one numbering of each partition will do


class _Tables(NamedTuple):
    """The closures, in the order in which they are placed."""

    weights: Floats  # (m,)
    distances: Floats  # (g, m, m) the mean of ‖a_p − a_q‖² over their rows; halved on the diagonal
    if_together: Floats  # (m, m) what two closures pay for sharing a cluster
    if_apart: Floats  # (m, m) and for not sharing one
    least_from: Floats  # (m + 1,) the optimum of the closures from this one on


class _Path(NamedTuple):
    """Where the search stands. Entry t describes the partition before closure t is placed."""

    labels: Ints  # (m,)
    n_used: Ints  # (m + 1,) clusters
    weights: Floats  # (m + 1, k) of each cluster
    sses: Floats  # (m + 1, k)
    penalties: Floats  # (m + 1,)
    sums: Floats  # (m + 1, r) the left sides of the limits


def _best_partition(problem: Problem) -> Ints | None:
    """The best row labels, or None if no partition keeps the constraints.

    A partition costs at least as much as its first and its last closures do apart. So ever longer
    tails are solved first, and their optima prune the rest. Limits bind only the whole.
    """
    tables, place_of_row = _tabulate(problem)
    m, k = len(tables.weights), problem.n_clusters
    best = np.zeros(m, np.int64)
    no_bounds = np.zeros((m, 0))
    no_limits = _Limits(np.zeros((m, k, 0)), no_bounds, no_bounds, problem.shared_metric)
    for first in reversed(range(m)):
        limits = _tabulate_limits(problem, place_of_row) if first == 0 else no_limits
        path = _Path(
            labels=np.full(m, -1, np.int64),
            n_used=np.zeros(m + 1, np.int64),
            weights=np.zeros((m + 1, k)),
            sses=np.zeros((m + 1, k)),
            penalties=np.zeros(m + 1),
            sums=np.zeros((m + 1, limits.terms.shape[2])),
        )
        tables.least_from[first], closure = np.inf, first
        while closure >= first:
            closure = _explore(tables, limits, path, best, first, closure)
        if tables.least_from[first] == np.inf:
            return None
    return best[place_of_row]


@kernel
def _explore(
    tables: _Tables, limits: _Limits, path: _Path, best: Ints, first: int, new: int
) -> int:
    """Go on depth first from closure ``new`` for a while, and return the closure reached."""
    m, k = len(best), path.weights.shape[1]
    n_limits = limits.terms.shape[2]
    shared_metric = len(tables.distances) == 1
    for _ in range(_STEPS_PER_CALL * m // (m + n_limits) + 1):
        if new < first:
            break
        cluster = path.labels[new] + 1
        if cluster == k or (limits.alike and cluster > path.n_used[new]):
            path.labels[new] = -1
            new -= 1
            continue
        path.labels[new] = cluster

        hopeless = False
        for limit in range(n_limits):
            total = path.sums[new, limit] + limits.terms[new, cluster, limit]
            path.sums[new + 1, limit] = total
            hopeless |= not limits.floors[new, limit] <= total <= limits.ceilings[new, limit]
        if hopeless:
            continue

        before = path.weights[new, cluster]
        after = before + tables.weights[new]
        share = tables.weights[new] / after if after > 0 else 0.0
        sse = path.sses[new, cluster] * (before / after) if after > 0 else 0.0
        cost = path.penalties[new]
        for other in range(first, new + 1):
            if path.labels[other] == cluster:
                distance = tables.distances[0 if shared_metric else cluster, new, other]
                sse += share * tables.weights[other] * distance
                cost += tables.if_together[new, other]
            else:
                cost += tables.if_apart[new, other]
        path.penalties[new + 1] = cost
        path.n_used[new + 1] = max(path.n_used[new], cluster + 1)
        for j in range(k):
            path.weights[new + 1, j] = after if j == cluster else path.weights[new, j]
            path.sses[new + 1, j] = sse if j == cluster else path.sses[new, j]
            cost += path.sses[new + 1, j]

        if cost + tables.least_from[new + 1] < tables.least_from[first]:
            if new + 1 < m:
                new += 1
            else:
                tables.least_from[first] = cost
                for closure in range(m):
                    best[closure] = path.labels[closure]
    return new


def _tabulate(problem: Problem) -> tuple[_Tables, Ints]:
    """The tables, and the place in them of each row's closure."""
    links = problem.constraints
    weights, distances = _mean_distances(problem)
    shares = weights / weights.sum()
    order = _far_apart_first(distances.sum(axis=0) * np.outer(shares, shares))
    place_of_row, m = order.argsort()[links.closure_of], len(order)
    if_together, if_apart = np.zeros((2, m, m))
    for table, pairs, costs in (
        (if_apart, links.soft_pairs, problem.soft_costs * links.soft_together),
        (if_together, links.soft_pairs, problem.soft_costs * ~links.soft_together),
        (if_together, links.cannot_link, np.inf),
    ):
        earlier, later = np.sort(place_of_row[pairs], axis=1).T
        np.add.at(table, (later, earlier), costs)
    distances = np.ascontiguousarray(distances[:, order][:, :, order])
    return _Tables(weights[order], distances, if_together, if_apart, np.zeros(m + 1)), place_of_row


def _tabulate_limits(problem: Problem, place_of_row: Ints) -> _Limits:
    """From the rows' own loads and coefficients, and not from the closures' system."""
    m, k = problem.constraints.n_closures, problem.n_clusters
    terms, lower, upper = [np.zeros((m, k, 0))], [np.zeros(0)], [np.zeros(0)]
    if (sizes := problem.sizes) is not None:
        terms.append(np.bincount(place_of_row, sizes.loads)[:, None, None] * np.eye(k))
    if (side := problem.side_constraints) is not None:
        entries = side.matrix.tocoo()
        terms.append(np.zeros((m, k, len(side))))
        places = place_of_row[entries.col // k], entries.col % k, entries.row
        np.add.at(terms[-1], places, entries.data)
    for kind in (sizes, side):
        if kind is not None:
            lower.append(kind.lower - kind.tolerance)
            upper.append(kind.upper + kind.tolerance)
    table = np.concatenate(terms, axis=2)
    most_later = np.array([table[t + 1 :].max(axis=1).sum(axis=0) for t in range(m)])
    least_later = np.array([table[t + 1 :].min(axis=1).sum(axis=0) for t in range(m)])
    floors, ceilings = np.concatenate(lower) - most_later, np.concatenate(upper) - least_later
    return _Limits(table, floors, ceilings, _plainly_alike(problem))


def _mean_distances(problem: Problem) -> tuple[Floats, Floats]:
    """Each closure's weight, and by metric the mean squared distance between their rows.

    A closure's mean is kept as its heaviest row plus a shift, as their sum would lose digits.
    """
    links = problem.constraints
    m = links.n_closures
    factors = [None] if problem.factors is None else problem.factors
    weights, variances = np.zeros(m), np.zeros((len(factors), m))
    anchors, shifts = np.zeros((2, m, problem.n_features))

    def squares(vectors: Floats) -> Floats:
        images = [vectors if factor is None else vectors @ factor for factor in factors]
        return np.array([(image**2).sum(axis=-1) for image in images])

    for closure in range(m):
        rows = np.flatnonzero((links.closure_of == closure) & (problem.sample_weight > 0))
        if len(rows):
            weights[closure] = problem.sample_weight[rows].sum()
            shares = problem.sample_weight[rows] / weights[closure]
            anchors[closure] = problem.X[rows[shares.argmax()]]
            points = problem.X[rows] - anchors[closure]
            shifts[closure] = shares @ points
            variances[:, closure] = squares(points - shifts[closure]) @ shares
    distances = squares((anchors[:, None] - anchors) + (shifts[:, None] - shifts))
    distances += variances[:, :, None] + variances[:, None, :]
    distances[:, range(m), range(m)] /= 2
    return weights, distances


def _far_apart_first(distances: Floats) -> Ints:
    """An order in which bad partitions cost much early, and so are pruned early."""
    order = [int(distances.sum(axis=1).argmax())]
    while len(order) < len(distances):
        nearest = distances[order].min(axis=0)
        nearest[order] = -1
        order.append(int(nearest.argmax()))
    return np.array(order)
