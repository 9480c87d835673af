"""The exact optimum of a small problem, by listing the partitions of its closures.

It shares no arithmetic with the searches. It reads the raw rows, and prices a cluster without its
centre, as Σ_{p<q} w_p·w_q·‖a_p − a_q‖² / Σ_p w_p.
"""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.compiled import kernel
from linkmeans.algorithms.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.errors import InfeasibleConstraintsError
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

MAX_PARTITIONS = 10**10
_STEPS_PER_CALL = 2_000_000  # about 0.1 s, after which Python gets to see Ctrl-C


def enumerate_optimum(problem: Problem) -> Result:
    """The clustering of least SSE plus soft-link penalty, proved by enumeration with pruning.

    Raises ``InfeasibleConstraintsError`` if there is none, and ``ValueError`` past the limit.
    """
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
        labels = None if len(links.cannot_link) else np.zeros(problem.n_rows, np.int64)
    if labels is None:
        raise InfeasibleConstraintsError(
            f"no partition into {problem.n_clusters} cluster(s) keeps these links",
            *links.witness(links.closure_links.tolist()),
        )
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
    if not problem.shared_metric:
        return k**m <= MAX_PARTITIONS
    stirling = [1] + [0] * min(k, m)
    for _ in range(m):
        stirling = [0] + [j * stirling[j] + stirling[j - 1] for j in range(1, len(stirling))]
    return sum(stirling) <= MAX_PARTITIONS


class _Tables(NamedTuple):
    """The closures, in the order in which they are placed."""

    weights: Floats  # (m,)
    pair_sums: Floats  # (g, m, m) Σ w_p·w_q·‖a_p − a_q‖² over the pairs of their rows
    if_together: Floats  # (m, m) what two closures pay for sharing a cluster
    if_apart: Floats  # (m, m) and for not sharing one
    least_from: Floats  # (m + 1,) the optimum of the closures from this one on


class _Path(NamedTuple):
    """Where the search stands. Entry t describes the partition before closure t is placed."""

    labels: Ints  # (m,)
    n_used: Ints  # (m + 1,) clusters
    weights: Floats  # (m + 1, k) of each cluster
    pair_sums: Floats  # (m + 1, k)
    penalties: Floats  # (m + 1,)


def _best_partition(problem: Problem) -> Ints | None:
    """The best row labels, or None if no partition keeps the links.

    A partition costs at least as much as its first and its last closures do apart. So ever longer
    tails are solved first, and their optima prune the rest.
    """
    tables, place_of_row = _tabulate(problem)
    m, k = len(tables.weights), problem.n_clusters
    best = np.zeros(m, np.int64)
    for first in reversed(range(m)):
        path = _Path(
            labels=np.full(m, -1, np.int64),
            n_used=np.zeros(m + 1, np.int64),
            weights=np.zeros((m + 1, k)),
            pair_sums=np.zeros((m + 1, k)),
            penalties=np.zeros(m + 1),
        )
        tables.least_from[first], closure = np.inf, first
        while closure >= first:
            closure = _explore(tables, path, best, first, closure)
        if tables.least_from[first] == np.inf:
            return None
    return best[place_of_row]


@kernel
def _explore(tables: _Tables, path: _Path, best: Ints, first: int, new: int) -> int:
    """Go on depth first from closure ``new`` for a while, and return the closure reached."""
    m, k = len(best), path.weights.shape[1]
    alike = len(tables.pair_sums) == 1
    for _ in range(_STEPS_PER_CALL):
        if new < first:
            break
        cluster = path.labels[new] + 1
        if cluster == k or (alike and cluster > path.n_used[new]):
            path.labels[new] = -1
            new -= 1
            continue
        path.labels[new] = cluster

        gained, cost = 0.0, path.penalties[new]
        for other in range(first, new + 1):
            if path.labels[other] == cluster:
                gained += tables.pair_sums[0 if alike else cluster, new, other]
                cost += tables.if_together[new, other]
            else:
                cost += tables.if_apart[new, other]
        path.penalties[new + 1] = cost
        path.n_used[new + 1] = max(path.n_used[new], cluster + 1)
        for j in range(k):
            weight = path.weights[new, j] + (tables.weights[new] if j == cluster else 0.0)
            pair_sum = path.pair_sums[new, j] + (gained if j == cluster else 0.0)
            path.weights[new + 1, j], path.pair_sums[new + 1, j] = weight, pair_sum
            cost += pair_sum / weight if weight > 0 else 0.0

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
    weights, pair_sums = _pair_sums(problem)
    order = _far_apart_first(pair_sums.sum(axis=0))
    place_of_row, m = order.argsort()[links.closure_of], len(order)
    if_together, if_apart = np.zeros((2, m, m))
    for table, pairs, costs in (
        (if_apart, links.soft_pairs, problem.soft_costs * links.soft_together),
        (if_together, links.soft_pairs, problem.soft_costs * ~links.soft_together),
        (if_together, links.cannot_link, np.inf),
    ):
        earlier, later = np.sort(place_of_row[pairs], axis=1).T
        np.add.at(table, (later, earlier), costs)
    pair_sums = np.ascontiguousarray(pair_sums[:, order][:, :, order])
    return _Tables(weights[order], pair_sums, if_together, if_apart, np.zeros(m + 1)), place_of_row


def _pair_sums(problem: Problem) -> tuple[Floats, Floats]:
    """Each closure's weight, and by metric the sum over the pairs of rows in or between them."""
    links = problem.constraints
    m = links.n_closures
    metrics = [None] if problem.metric is None else problem.metric
    origin = problem.X[problem.sample_weight.argmax()]
    weights, means = np.zeros(m), np.zeros((m, problem.n_features))
    inside = np.zeros((len(metrics), m))

    def squares(vectors: Floats) -> Floats:
        images = [vectors if metric is None else vectors @ metric for metric in metrics]
        return np.array([(image * vectors).sum(axis=-1) for image in images]).clip(0)

    for closure in range(m):
        rows = np.flatnonzero((links.closure_of == closure) & (problem.sample_weight > 0))
        if len(rows):
            points, row_weights = problem.X[rows] - origin, problem.sample_weight[rows]
            weights[closure] = row_weights.sum()
            means[closure] = np.average(points, axis=0, weights=row_weights)
            inside[:, closure] = squares(points - means[closure]) @ row_weights
    spreads = inside[:, :, None] * weights
    sums = np.outer(weights, weights) * squares(means[:, None] - means)
    sums += spreads + spreads.transpose(0, 2, 1)
    sums[:, range(m), range(m)] /= 2
    return weights, sums


def _far_apart_first(distances: Floats) -> Ints:
    """An order in which bad partitions cost much early, and so are pruned early."""
    order = [int(distances.sum(axis=1).argmax())]
    while len(order) < len(distances):
        nearest = distances[order].min(axis=0)
        nearest[order] = -1
        order.append(int(nearest.argmax()))
    return np.array(order)
