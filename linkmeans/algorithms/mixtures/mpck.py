"""MPCK-means (Bilenko, Basu and Mooney 2004): k-means that learns its metrics A_h as it goes.

It minimises Σ_i (‖x_i − μ_h‖²_Ah − log det A_h), plus the price of the broken soft links: for a
must-link its squared length, averaged over the two clusters' metrics, and for a cannot-link what
its squared length lacks of the widest pair's. Hard links are kept outright.

Columns are standardised, and each A_h⁻¹ is given one imaginary row of unit variance. That keeps it
invertible, and adds trace A_h − log det A_h to the objective.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from linkmeans.algorithms.mixtures.alternation import (
    FRESH_ITERATIONS,
    Iteration,
    alternate,
    check_counts,
    starting_partitions,
)
from linkmeans.algorithms.mixtures.gaussians import (
    Gaussians,
    check_matrices,
    each_matrix,
    partition_moments,
)
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_choice
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.scaling import Scaling


@dataclass(frozen=True)
class LearnedClusters:
    """Centres μ_h and inverse metrics A_h⁻¹, held as Gaussians on the standardised columns."""

    gaussians: Gaussians
    scaling: Scaling
    n_metrics: int  # k, or 1 if the clusters share theirs

    def scores(self, X: Floats) -> Floats:
        """(k, n) log det A_h − ‖x − μ_h‖²_Ah."""
        return _scores(self.gaussians, self.scaling.apply(X))

    @cached_property
    def metrics(self) -> Floats:
        """(n_metrics, d, d) the A_h, for the data's own units."""
        to_standard = np.diag(self.scaling.factors)
        factors = (self.gaussians.whiten(h, to_standard) for h in range(self.n_metrics))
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
    field = MarkovField(problem.constraints, problem.n_clusters, monitor)
    steps = _Steps(problem, field, metric_type, per_cluster)
    to_partition = problem.replace(X=steps.points) if isinstance(init, str) else problem
    starts = starting_partitions(to_partition, init, n_init, rng, monitor)
    best = alternate("mpck", steps.follow, starts, max_iter, monitor)
    model = MPCKModel(best.last.model, per_cluster, best.objectives)
    return monitor.result("mpck", problem, best.last.labels, best.stop_reason, model=model)


class _Steps:
    """The paper's M-step and E-step, on the standardised rows ``points``.

    ``spans`` (n_metrics, d) is always the difference of the widest pair in each metric.
    """

    def __init__(
        self, problem: Problem, field: MarkovField, metric_type: str, per_cluster: bool
    ) -> None:
        self.field = field
        self.links = problem.constraints
        self.weights = problem.sample_weight
        self.scaling = Scaling.standard(problem.X, problem.sample_weight)
        self.points = self.scaling.apply(problem.X)
        first, second = self.links.soft_pairs.T
        self.differences = self.points[first] - self.points[second]  # of each soft link's rows
        self.per_cluster = per_cluster
        self.n_metrics = field.k if per_cluster else 1
        self.covariance_type = "tied" if metric_type == "full" and not per_cluster else metric_type

    def follow(self, labels: Ints) -> Iterator[Iteration]:
        """Alternate centres, metrics and labels until a labelling comes back."""
        spans = np.zeros((self.n_metrics, self.points.shape[1]))
        # The start did not weigh the soft links, so those that it breaks teach nothing.
        clusters = self._learn(labels, np.zeros(len(self.differences)), spans)
        yield Iteration(clusters, np.nan, labels)
        seen = {hash(labels.tobytes())}
        while True:
            if not self.links.soft_together.all():
                spans = np.array([self._span(clusters.gaussians, h) for h in range(self.n_metrics)])
            afresh = len(seen) <= FRESH_ITERATIONS
            labels, objective = self._assign(clusters.gaussians, labels, spans, afresh)
            yield Iteration(clusters, objective, labels)
            fingerprint = hash(labels.tobytes())
            if fingerprint in seen:
                return
            seen.add(fingerprint)
            broken_weights = np.where(self.links.broken_soft(labels), self.links.soft_weights, 0.0)
            clusters = self._learn(labels, broken_weights, spans)

    def _learn(self, labels: Ints, broken_weights: Floats, spans: Floats) -> LearnedClusters:
        """The M-step: the centres and metrics of ``labels``. A kept soft link has the weight 0."""
        k, d = self.field.k, self.points.shape[1]
        means, scatters, masses = partition_moments(
            self.points, self.weights, labels, k, self.covariance_type
        )
        if not self.per_cluster:
            scatters = scatters.sum(axis=0, keepdims=True)
            masses = masses.sum(keepdims=True)
        self._add_broken_links(scatters, labels, broken_weights, spans)
        scatters += np.ones(d) if self.covariance_type == "diag" else np.eye(d)  # the imaginary row
        inverses = np.divide(scatters.T, masses + 1, out=scatters.T).T
        if self.covariance_type == "tied":
            inverses = inverses[0]
        else:
            inverses = np.broadcast_to(inverses, (k, *inverses.shape[1:]))
        gaussians = Gaussians(self.covariance_type, means, inverses)
        return LearnedClusters(gaussians, self.scaling, self.n_metrics)

    def _add_broken_links(
        self, scatters: Floats, labels: Ints, broken_weights: Floats, spans: Floats
    ) -> None:
        """Add to each metric's scatter. Either end of a link gives half of its weight.

        A must-link adds the square of its difference. A cannot-link adds that of the span, less
        its own.
        """
        metrics_at_ends = self._metrics_at_ends(labels)
        apart = ~self.links.soft_together
        for h in np.unique(metrics_at_ends[broken_weights > 0]):
            shares = (metrics_at_ends == h).mean(axis=1) * broken_weights
            own = np.flatnonzero(shares)
            vectors = np.vstack([self.differences[own], spans[h]])
            factors = np.append(np.where(apart, -shares, shares)[own], shares @ apart)
            for part in pieces(*vectors.shape):
                if self.covariance_type == "diag":
                    scatters[h] += factors[part] @ vectors[part] ** 2
                else:
                    scatters[h] += (vectors[part].T * factors[part]) @ vectors[part]
            scatters[h] = _positive_part(scatters[h])

    def _assign(
        self, gaussians: Gaussians, labels: Ints, spans: Floats, afresh: bool
    ) -> tuple[Ints, float]:
        """The E-step: labels that are no worse than these, and their objective."""
        scores = _scores(gaussians, self.points)
        prices = self._prices(gaussians, spans)
        labels = self.field.decode(scores, self.weights, labels, soft_weights=prices, afresh=afresh)

        of_rows = -self.weights @ scores[labels, np.arange(len(labels))]
        if_broken = np.take_along_axis(prices, self._metrics_at_ends(labels), axis=1).mean(axis=1)
        of_links = if_broken @ self.links.broken_soft(labels)
        if self.covariance_type == "diag":
            variances = gaussians.covariances[: self.n_metrics]
        else:
            variances = each_matrix(np.linalg.eigvalsh, gaussians.covariances)
        of_imaginary_rows = (1 / variances + np.log(variances)).sum()
        return labels, of_rows + of_links + of_imaginary_rows

    def _metrics_at_ends(self, labels: Ints) -> Ints:
        """(s, 2) which metric holds at either row of each soft link."""
        clusters = labels[self.links.soft_pairs]
        return clusters if self.per_cluster else np.zeros_like(clusters)

    def _prices(self, gaussians: Gaussians, spans: Floats) -> Floats:
        """(s, n_metrics) the price of each soft link in each metric."""
        prices = np.empty((len(self.differences), self.n_metrics))
        for h, span in enumerate(spans):
            checkpoint()
            lengths = squared_norms(gaussians.whiten(h, self.differences))
            widest = squared_norms(gaussians.whiten(h, span))
            prices[:, h] = np.where(self.links.soft_together, lengths, (widest - lengths).clip(0))
        return prices * self.links.soft_weights[:, None]

    def _span(self, gaussians: Gaussians, h: int) -> Floats:
        """A pair far apart in the metric h: the outermost row, and the row farthest from it."""
        points = self.points
        white = np.vstack([gaussians.whiten(h, points[rows]) for rows in pieces(*points.shape)])
        outermost = squared_norms(white).argmax()
        opposite = squared_norms(white - white[outermost]).argmax()
        return points[outermost] - points[opposite]


def _scores(gaussians: Gaussians, points: Floats) -> Floats:
    """(k, n) log det A_h − ‖x − μ_h‖²_Ah, which is twice the log density without its constant."""
    table = gaussians.log_densities(points.T)
    table *= 2
    table += points.shape[1] * np.log(2 * np.pi)
    return table


def _positive_part(scatter: Floats) -> Floats:
    """Broken cannot-links subtract, which can leave negative eigenvalues."""
    if scatter.ndim == 1:
        return scatter.clip(0)
    values, vectors = np.linalg.eigh(scatter)
    return (vectors * values.clip(0)) @ vectors.T
