"""MPCK-means (Bilenko, Basu and Mooney 2004): k-means that learns its metrics A_h as it goes.

It minimises Σ_i (‖x_i − μ_h‖²_Ah − log det A_h), plus the price of the broken soft links: for a
must-link its squared length, averaged over the two clusters' metrics, and for a cannot-link what
its squared length lacks of the widest pair's. Hard links are kept outright.

Columns are standardised, and each A_h⁻¹ is given one imaginary row of unit variance. That keeps it
invertible, and adds trace A_h − log det A_h to the objective.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from linkmeans.algorithms.mixtures.alternation import (
    Iteration,
    alternate,
    check_counts,
    standardised_for_start,
    starting_partitions,
)
from linkmeans.algorithms.mixtures.gaussians import (
    Gaussians,
    check_matrices,
    each_matrix,
    partition_moments,
)
from linkmeans.algorithms.mixtures.inference.field import Field
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_choice
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.spread import standardiser


@dataclass(frozen=True)
class LearnedClusters:
    """Centres μ_h and inverse metrics A_h⁻¹, held as Gaussians on (x − origin)·scales."""

    gaussians: Gaussians
    origin: Floats
    scales: Floats  # zero for a constant column
    n_metrics: int  # k, or 1 if the clusters share theirs

    def scores(self, X: Floats) -> Floats:
        """(k, n) log det A_h − ‖x − μ_h‖²_Ah."""
        table = self.gaussians.log_densities(((X - self.origin) * self.scales).T)
        table *= 2
        table += X.shape[1] * np.log(2 * np.pi)
        return table

    @cached_property
    def metrics(self) -> Floats:
        """(n_metrics, d, d) the A_h, for the data's own units."""
        factors = (self.gaussians.whiten(j, np.diag(self.scales)) for j in range(self.n_metrics))
        return np.array([factor @ factor.T for factor in factors])


@dataclass(frozen=True)
class MPCKModel:
    """``Result.model`` of the method "mpck"."""

    clusters: LearnedClusters
    per_cluster: bool
    objectives: list[float]  # after each iteration


def mpck_means(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    metric_type: str = "diag",
    per_cluster: bool = False,
    max_iter: int = 300,
    n_init: int = 1,
    init: Any = "k-means",
) -> Result:
    """The method "mpck". The options are those of ``MPCKMeans``."""
    check_counts(n_init, max_iter)
    check_choice("metric_type", metric_type, ("diag", "full"))
    n_matrices = problem.n_clusters if per_cluster or metric_type == "full" else 1
    check_matrices(n_matrices, problem.n_features)
    field = Field(problem.constraints, problem.n_clusters, monitor)
    starts = starting_partitions(standardised_for_start(problem, init), init, n_init, rng, monitor)
    steps = partial(mpck_steps, problem, field, form=metric_type, per_cluster=per_cluster)
    best = alternate("mpck", steps, starts, max_iter, monitor)
    model = MPCKModel(best.last.model, per_cluster, best.objectives)
    return monitor.result("mpck", problem, best.last.labels, best.stop_reason, model=model)


def mpck_steps(
    problem: Problem, field: Field, labels: Ints, form: str, per_cluster: bool
) -> Iterator[Iteration]:
    """Alternate centres, metrics and labels until a labelling comes back."""
    X, weights, links, k = problem.X, problem.sample_weight, problem.constraints, field.k
    origin, scales = standardiser(X, weights)
    points = (X - origin) * scales
    gaps = points[links.soft_pairs[:, 0]] - points[links.soft_pairs[:, 1]]
    n_metrics = k if per_cluster else 1
    kind = "tied" if form == "full" and not per_cluster else form
    identity = np.ones(len(scales)) if form == "diag" else np.eye(len(scales))
    widest = np.zeros((n_metrics, len(scales)))

    def learn(labels: Ints, broken: Floats) -> LearnedClusters:
        """The centres and metrics of ``labels``, where soft links of these weights are broken."""
        means, sums, masses = partition_moments(points, weights, labels, k, kind)
        if not per_cluster:
            sums, masses = sums.sum(axis=0, keepdims=True), masses.sum(keepdims=True)
        if broken.any():
            _add_broken_links(sums, labels[links.soft_pairs], broken, gaps, widest, links)
        sums += identity
        np.divide(sums.T, masses + 1, out=sums.T)
        inverses = sums[0] if kind == "tied" else np.broadcast_to(sums, (k, *identity.shape))
        return LearnedClusters(Gaussians(kind, means, inverses), origin, scales, n_metrics)

    model = learn(labels, np.zeros(len(gaps)))
    yield Iteration(model, np.nan, labels)
    seen = {hash(labels.tobytes())}
    while True:
        gaussians = model.gaussians
        if not links.soft_together.all():
            widest[:] = [_widest(points, gaussians, j) for j in range(n_metrics)]
        scores = model.scores(X)
        prices = _prices(gaussians, gaps, widest, links)
        labels = field.decode(scores, weights, labels, 0.0, prices)
        paid = np.take_along_axis(prices, labels[links.soft_pairs] % n_metrics, axis=1).mean(axis=1)
        if form == "diag":
            values = gaussians.covariances[:n_metrics]
        else:
            values = each_matrix(np.linalg.eigvalsh, gaussians.covariances)
        broken = links.broken_soft(labels)
        objective = paid @ broken + (1 / values + np.log(values)).sum()
        yield Iteration(model, objective - weights @ scores[labels, np.arange(len(X))], labels)
        if (key := hash(labels.tobytes())) in seen:
            return
        seen.add(key)
        model = learn(labels, links.soft_weights * broken)


def _add_broken_links(
    sums: Floats, ends: Ints, broken: Floats, gaps: Floats, widest: Floats, links: Constraints
) -> None:
    """Add to each metric's scatter in ``sums``. Either end of a link gives half of its weight."""
    ends = ends % len(sums)
    for metric in np.unique(ends[broken > 0]):
        halves = (ends == metric).mean(axis=1) * broken
        own, apart = np.flatnonzero(halves), ~links.soft_together
        vectors = np.vstack([gaps[own], widest[metric]])
        shares = np.append(np.where(apart, -halves, halves)[own], halves @ apart)
        for part in pieces(*vectors.shape):
            if sums.ndim == 2:
                sums[metric] += shares[part] @ vectors[part] ** 2
            else:
                sums[metric] += (vectors[part].T * shares[part]) @ vectors[part]
        sums[metric] = _positive_part(sums[metric])


def _prices(gaussians: Gaussians, gaps: Floats, widest: Floats, links: Constraints) -> Floats:
    """(s, n_metrics) the price of each soft link, of the difference ``gaps``, in each metric."""
    prices = np.empty((len(gaps), len(widest)))
    for cluster, span in enumerate(widest):
        checkpoint()
        lengths, width = (squared_norms(gaussians.whiten(cluster, v)) for v in (gaps, span))
        prices[:, cluster] = np.where(links.soft_together, lengths, (width - lengths).clip(0))
    return prices * links.soft_weights[:, None]


def _positive_part(scatter: Floats) -> Floats:
    """Broken cannot-links subtract, which can leave negative eigenvalues."""
    if scatter.ndim == 1:
        return scatter.clip(0)
    values, vectors = np.linalg.eigh(scatter)
    return (vectors * values.clip(0)) @ vectors.T


def _widest(points: Floats, gaussians: Gaussians, cluster: int) -> Floats:
    """A pair far apart in a cluster's metric: the outermost row, and the row farthest from it."""
    white = np.vstack([gaussians.whiten(cluster, points[rows]) for rows in pieces(*points.shape)])
    first = squared_norms(white).argmax()
    return points[first] - points[squared_norms(white - white[first]).argmax()]
