"""Fuzzy c-means on closures: minimise Σ_c Σ_k u_ck^m·D_ck, where D_ck = Σ_{i∈c} ‖x_i − v_k‖².

The rows of a closure share their memberships u. Closures with a cannot-link or a soft link have
crisp ones, which keep the cannot-links and pay for the soft links that they break.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.mixtures.alternation import (
    Iteration,
    alternate,
    check_counts,
    starting_partitions,
)
from linkmeans.algorithms.mixtures.inference.field import Field
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.algorithms.runtime.pieces import overdue, pieces, until
from linkmeans.data.arrays import Floats, Ints, group_means, squared_norms
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

USUAL_FUZZIFIER = 2.0  # Bezdek's, and that of Wang et al.
_POWER_STEPS = 15  # Too few underestimate λ, which errs towards crisp memberships.
_COINCIDENT = 0.05  # of a cluster's radius: centres this close are one in all but name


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
    field = Field(problem.constraints, k, monitor)
    starts = starting_partitions(problem, init, n_init, rng, monitor)
    first = next(starts)
    if fuzzifier == "auto":  # The first start settles it, so that all minimise the same objective.
        closures = problem.closures
        k_means = Descent(closures).run(closures.contract(first), monitor)[0]
        with until(monitor):
            fuzzifier = safe_fuzzifier(problem, closures.expand(k_means))

    steps = partial(fuzzy_steps, problem, field, fuzzifier=float(fuzzifier), tol=tol)
    best = alternate("fuzzy", steps, chain([first], starts), max_iter, monitor)
    centres, shares = best.last.model
    labels = best.last.labels
    shortfall = None
    if (n_distinct := count_distinct_centres(problem, centres, labels)) < k:
        shortfall = (
            f"Only {n_distinct} of {k} clusters differ: the other centres have merged with these. "
            "Use a smaller fuzzifier."
        )
    model = FuzzyModel(centres, shares, float(fuzzifier), best.objectives)
    return monitor.result(
        "fuzzy", problem, labels, best.stop_reason, model=model, shortfall=shortfall
    )


def safe_fuzzifier(problem: Problem, labels: Ints) -> float:
    """The usual exponent m or a smaller one, at which the k-means clusters ``labels`` stay apart.

    Centres that share a set of rows merge if λ < (m − 1)/2m, where λ is the largest eigenvalue of
    the mean of v·vᵀ over the rows' unit directions v from their centre. In many dimensions λ is
    small, so m = 2 merges them all. m = 1 + 2λ never meets the condition. λ is taken in each
    cluster, and in all together, as small clusters overstate it.
    """
    directions = problem.X - problem.centers(labels)[labels]
    lengths = np.sqrt(squared_norms(directions))
    weights = problem.sample_weight * (lengths > 0)
    directions /= np.where(lengths > 0, lengths, 1.0)[:, None]
    groupings = labels, np.zeros_like(labels)
    least = min(_least_top_eigenvalue(directions, weights, groups) for groups in groupings)
    return min(1 + 2 * least, USUAL_FUZZIFIER)


def _least_top_eigenvalue(directions: Floats, weights: Floats, groups: Ints) -> float:
    """λ of each group by power iteration, and the least of those that have one."""
    count = int(groups.max()) + 1
    axes = np.random.default_rng(0).normal(size=(count, directions.shape[1]))
    for step in range(_POWER_STEPS):
        along = np.einsum("ij,ij->i", directions, axes[groups])
        axes = group_means(directions * along[:, None], weights, groups, count)
        values = np.sqrt(squared_norms(axes))
        axes /= np.where(values > 0, values, 1.0)[:, None]
        if step and overdue():  # The first step only gives the axes unit length.
            break
    return float(values.min(where=values > 0, initial=1.0))


def count_distinct_centres(problem: Problem, centres: Floats, labels: Ints) -> int:
    """The number of centres, with those that have run together counted once."""
    squares = squared_norms(problem.X - centres[labels])[:, None]
    radii = np.sqrt(group_means(squares, problem.sample_weight, labels, len(centres)))
    radii[np.bincount(labels, minlength=len(centres)) == 0] = radii.max()
    coincident = cdist(centres, centres) <= _COINCIDENT * np.minimum(radii, radii.T)
    return connected_components(coincident, directed=False)[0]


def memberships(distances: Floats, fuzzifier: float) -> Floats:
    """(k, n) u_ck ∝ D_ck^(−1/(m−1)), from the squared distances D."""
    nearest = distances.min(axis=0)
    odds = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)
    odds **= 1 / (fuzzifier - 1)
    return odds / odds.sum(axis=0)


def fuzzy_steps(
    problem: Problem, field: Field, labels: Ints, fuzzifier: float, tol: float
) -> Iterator[Iteration]:
    """Alternate centres and memberships, the two parts of the model, until neither pays.

    That is when the objective falls by less than the share ``tol``. The start's memberships are
    its labels, and are not spelled out.
    """
    weights, k = problem.sample_weight, field.k
    mean = np.average(problem.X, axis=0, weights=weights)
    X = problem.X - mean
    node_of = np.full(len(X), -1)
    node_of[field.rows] = field.node_of
    crisp = np.flatnonzero(field.linked)
    crisp_rows = field.constraints.first_rows[field.closures[crisp]]
    centres, objective = group_means(X, weights, labels, k), np.inf
    yield Iteration((mean + centres, None), np.nan, labels)
    while True:
        scores = np.empty((k, len(X)))  # minus the squared distances
        for clusters in pieces(k, X.size):
            scores[clusters] = -cdist(centres[clusters], X, "sqeuclidean")
        labels = field.decode(scores, weights, labels, 0.0, problem.soft_costs[:, None])

        pooled = field.pool(scores, weights)
        for nodes in pieces(*pooled.shape):
            pooled[nodes] = memberships(-pooled[nodes].T, fuzzifier).T
        pooled[crisp] = labels[crisp_rows, None] == np.arange(k)

        previous, objective = objective, problem.penalty(labels)
        masses, sums = np.zeros((k, 1)), np.zeros_like(centres)
        for rows in pieces(len(X), k):
            distances, tied = -scores[:, rows], np.flatnonzero(node_of[rows] >= 0)
            shares = memberships(distances, fuzzifier)
            shares[:, tied] = pooled[node_of[rows][tied]].T
            powers = shares**fuzzifier * weights[rows]
            objective += np.vdot(powers, distances)
            masses += powers.sum(axis=1, keepdims=True)
            sums += powers @ X[rows]
            scores[:, rows] = shares  # The table is large, so the memberships take it over.
        yield Iteration((mean + centres, scores.T), objective, labels)
        np.divide(sums, masses, out=centres, where=masses > 0)
        if previous - objective <= tol * objective:
            return
