"""The exact optimum of a small problem, by listing the partitions of its closures.

It shares no arithmetic with the searches. It reads the raw rows, and prices a cluster without its
centre, as Σ_{p<q} w_p·w_q·‖a_p − a_q‖² / Σ_p w_p.
"""

from dataclasses import dataclass

import numpy as np

from linkmeans.algorithms.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.errors import InfeasibleConstraintsError
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

MAX_PARTITIONS = 10**10
_FEW = 10  # closures, for which the bounds cost more than they save
_BATCH = 4096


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
        labels = _Enumeration(problem).run()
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


@dataclass(frozen=True)
class _Batch:
    """b ways to place t closures."""

    labels: Ints  # (b, t)
    weights: Floats  # (b, k) of each cluster
    pair_sums: Floats  # (b, k) Σ_{p<q} w_p·w_q·‖a_p − a_q‖² in each cluster
    penalties: Floats  # (b,)
    costs: Floats  # (b,) which can only grow as more closures are placed

    def take(self, chosen: Ints) -> "_Batch":
        return _Batch(*(values[chosen] for values in vars(self).values()))


class _Enumeration:
    """Depth first, a batch at a time and the cheapest first.

    A partition costs at least as much as its first and its last closures do apart. So ever longer
    tails are solved first, and their optima prune the rest.
    """

    def __init__(self, problem: Problem) -> None:
        links, self.k = problem.constraints, problem.n_clusters
        self.alike = problem.shared_metric
        weights, pair_sums = _pair_sums(problem)
        order = _far_apart_first(pair_sums.sum(axis=0))
        self.place_of_row = order.argsort()[links.closure_of]
        self.weights = weights[order]
        self.least_from = np.zeros(len(order) + 1)
        self.pair_sums = pair_sums[:, order][:, :, order]

        # What two closures pay for sharing a cluster, and for not sharing one.
        self.if_together, self.if_apart = np.zeros((2, len(order), len(order)))
        for table, pairs, costs in (
            (self.if_apart, links.soft_pairs, problem.soft_costs * links.soft_together),
            (self.if_together, links.soft_pairs, problem.soft_costs * ~links.soft_together),
            (self.if_together, links.cannot_link, np.inf),
        ):
            earlier, later = np.sort(self.place_of_row[pairs], axis=1).T
            np.add.at(table, (later, earlier), costs)

    def run(self) -> Ints | None:
        """The best row labels, or None if no partition keeps the links."""
        m = len(self.weights)
        for first in reversed(range(m)) if m > _FEW else [0]:
            best, self.least_from[first] = self._solve_from(first)
            if best is None:
                return None
        return None if best is None else best[self.place_of_row]

    def _solve_from(self, first: int) -> tuple[Ints | None, float]:
        """The best partition of the closures from ``first`` on, and its cost."""
        best, best_cost = None, np.inf
        nothing = np.zeros((1, self.k))
        stack = [_Batch(np.zeros((1, 0), np.int64), nothing, nothing, np.zeros(1), np.zeros(1))]
        while stack:
            batch = stack.pop()
            new = first + batch.labels.shape[1]
            batch = batch.take(np.flatnonzero(batch.costs + self.least_from[new] < best_cost))
            if not len(batch.costs):
                continue
            if new == len(self.weights):
                best, best_cost = batch.labels[0], batch.costs[0]
                continue
            children = self._place(new, batch)
            ranked = children.costs.argsort(kind="stable")
            for start in reversed(range(0, len(ranked), _BATCH)):
                stack.append(children.take(ranked[start : start + _BATCH]))
        return best, best_cost

    def _place(self, new: int, batch: _Batch) -> _Batch:
        """Put closure ``new`` into each cluster in turn, and into only one of alike empty ones."""
        last = batch.labels.max(axis=1, initial=-1) + (1 if self.alike else self.k)
        parents, clusters = np.nonzero(np.arange(self.k) <= last[:, None])
        labels = np.column_stack([batch.labels[parents], clusters])
        weights, pair_sums = batch.weights[parents], batch.pair_sums[parents]
        placed = slice(new - batch.labels.shape[1], new + 1)
        mates = labels == clusters[:, None]

        joined = np.arange(len(parents)), clusters
        weights[joined] += self.weights[new]
        gained = self.pair_sums[0 if self.alike else clusters, new, placed]
        pair_sums[joined] += (mates * gained).sum(axis=1)
        paid = np.where(mates, self.if_together[new, placed], self.if_apart[new, placed])
        penalties = batch.penalties[parents] + paid.sum(axis=1)
        sse = (pair_sums / np.where(weights > 0, weights, 1.0)).sum(axis=1)
        return _Batch(labels, weights, pair_sums, penalties, sse + penalties)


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
