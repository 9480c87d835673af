"""Fuzzy c-means on closures: minimise Σ_c Σ_k u_ck^m·D_ck, where D_ck = Σ_{i∈c} ‖x_i − v_k‖².

The rows of a closure share their memberships u. Closures with a cannot-link or a soft link have
crisp ones, which keep the cannot-links and pay for the soft links that they break.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np

from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.mixtures.alternation import (
    FRESH_ITERATIONS,
    Iteration,
    alternate,
    check_counts,
    k_means_from,
    starting_partitions,
)
from linkmeans.algorithms.mixtures.fuzzifier import count_distinct_centres, safe_fuzzifier
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.algorithms.runtime.pieces import pieces, until
from linkmeans.data.arrays import Floats, Ints, group_means
from linkmeans.data.distances import Distances
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result


@dataclass(frozen=True)
class FuzzyModel:
    """``Result.model`` of the method "fuzzy"."""

    centres: Floats  # (k, d)
    memberships: Floats | None  # (n, k); None if no iteration ended in time
    fuzzifier: float
    objectives: list[float]  # after each iteration


def fuzzy_c_means(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    fuzzifier: float | str = "auto",
    tol: float = 1e-6,
    max_iter: int = 300,
    n_init: int = 1,
    init: Any = "k-means",
) -> Result:
    """The method "fuzzy". The options are those of ``ConstrainedFuzzyCMeans``."""
    check_counts(n_init, max_iter)
    check_number("tol", tol, 0)
    if fuzzifier != "auto":
        check_number("fuzzifier", fuzzifier, 1, above=True)
    k = problem.n_clusters
    field = MarkovField(problem.constraints, k, monitor)
    starts = starting_partitions(problem, init, n_init, rng, monitor)
    first = next(starts)
    if fuzzifier == "auto":  # The first start settles it, so that all minimise the same objective.
        closures = problem.closures
        k_means = k_means_from(closures.contract(first), Descent(closures), monitor)
        with until(monitor):
            fuzzifier = safe_fuzzifier(problem, closures.expand(k_means))

    steps = partial(fuzzy_steps, problem, field, fuzzifier=float(fuzzifier), tol=tol)
    best = alternate("fuzzy", steps, chain([first], starts), max_iter, monitor)
    centres, shares = best.last.model
    labels = best.last.labels
    shortfall = None
    # Without an iteration the centres are those of a partition, which no fuzzifier has merged.
    n_distinct = count_distinct_centres(problem, centres, labels) if best.objectives else k
    if n_distinct < k:
        shortfall = (
            f"Only {n_distinct} of {k} clusters differ: the other centres have merged with these. "
            "Use a smaller fuzzifier."
        )
    model = FuzzyModel(centres, shares, float(fuzzifier), best.objectives)
    return monitor.result(
        "fuzzy", problem, labels, best.stop_reason, model=model, shortfall=shortfall
    )


def memberships(distances: Floats, fuzzifier: float) -> Floats:
    """(k, n) u_ck ∝ D_ck^(−1/(m−1)), from the squared distances D."""
    nearest = distances.min(axis=0)
    odds = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)
    odds **= 1 / (fuzzifier - 1)
    return odds / odds.sum(axis=0)


def fuzzy_steps(
    problem: Problem, field: MarkovField, labels: Ints, fuzzifier: float, tol: float
) -> Iterator[Iteration]:
    """Alternate centres and memberships, the two parts of the model, until neither pays.

    That is when the objective falls by less than the share ``tol``. The start's memberships are
    its labels, and are not spelled out.
    """
    weights, k = problem.sample_weight, field.k
    mean = np.average(problem.X, axis=0, weights=weights)
    X = problem.X - mean  # This keeps a large offset out of the sums.
    centres = group_means(X, weights, labels, k)
    yield Iteration((mean + centres, None), np.nan, labels)

    node_of_row = np.full(len(X), -1)
    node_of_row[field.rows] = field.node_of
    objective = np.inf
    for iteration in count():
        # The table is large, so it holds minus the squared distances, and then the memberships.
        table = np.empty((k, len(X)))
        to_centres = Distances(X, centres, np.zeros_like(mean), None)
        for rows in pieces(len(X), k + X.shape[1]):
            table[:, rows] = -to_centres.table(X[rows]).T
        labels = field.decode(
            table,
            weights,
            labels,
            soft_weights=problem.soft_costs[:, None],
            afresh=iteration < FRESH_ITERATIONS,
        )
        of_nodes = _node_memberships(field, -field.pool(table, weights), labels, fuzzifier)

        previous = objective
        objective = problem.penalty(labels)
        masses = np.zeros((k, 1))
        sums = np.zeros_like(centres)
        for rows in pieces(len(X), k):
            distances = -table[:, rows]
            shares = memberships(distances, fuzzifier)
            in_node = np.flatnonzero(node_of_row[rows] >= 0)
            shares[:, in_node] = of_nodes[node_of_row[rows][in_node]].T
            pulls = shares**fuzzifier * weights[rows]
            objective += np.vdot(pulls, distances)
            masses += pulls.sum(axis=1, keepdims=True)
            sums += pulls @ X[rows]
            table[:, rows] = shares
        yield Iteration((mean + centres, table.T), objective, labels)
        if previous - objective <= tol * objective:
            return
        np.divide(sums, masses, out=centres, where=masses > 0)


def _node_memberships(
    field: MarkovField, distances: Floats, labels: Ints, fuzzifier: float
) -> Floats:
    """(nodes, k), from the nodes' D. A linked node belongs wholly to its cluster in ``labels``."""
    shares = np.empty_like(distances)
    for nodes in pieces(*distances.shape):
        shares[nodes] = memberships(distances[nodes].T, fuzzifier).T
    first_rows = field.constraints.first_rows[field.closures[field.linked]]
    shares[field.linked] = labels[first_rows, None] == np.arange(field.k)
    return shares
