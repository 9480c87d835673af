"""MPCK-means (Bilenko, Basu and Mooney 2004): k-means that learns its metrics A_h as it goes.

It minimises Σ_i (‖x_i − μ_h‖²_Ah − log det A_h), plus the price of the broken soft links: for a
must-link its squared length, averaged over the two clusters' metrics, and for a cannot-link what
its squared length lacks of the widest pair's. Hard links are kept outright.

Columns are standardised, and each A_h⁻¹ is given one imaginary row of unit variance. That keeps it
invertible, and adds trace A_h − log det A_h to the objective.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from linkmeans.algorithms.alternation import Iterate
from linkmeans.algorithms.gaussians import Gaussians
from linkmeans.algorithms.inference.field import Field
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.problem import Problem
from linkmeans.data.spread import standardiser


@dataclass(frozen=True)
class LearnedClusters:
    """Centres μ_h and inverse metrics A_h⁻¹, held as Gaussians on (x − origin)·scales."""

    gaussians: Gaussians
    origin: Floats
    scales: Floats  # zero for a constant column

    def scores(self, X: Floats) -> Floats:
        """(k, n) log det A_h − ‖x − μ_h‖²_Ah."""
        table = self.gaussians.log_densities(((X - self.origin) * self.scales).T)
        return 2 * table + X.shape[1] * np.log(2 * np.pi)

    def metric(self, cluster: int) -> Floats:
        """(d, d) a cluster's A_h, for the data's own units."""
        factor = self.gaussians.whiten(cluster, np.diag(self.scales))
        return factor @ factor.T


def mpck_steps(
    problem: Problem, field: Field, labels: Ints, form: str, per_cluster: bool
) -> Iterator[Iterate]:
    """Alternate centres, metrics and labels until a labelling comes back."""
    X, weights, links, k = problem.X, problem.sample_weight, problem.constraints, field.k
    origin, scales = standardiser(X, weights)
    points = (X - origin) * scales
    columns, clusters = np.ascontiguousarray(points.T), np.arange(k)[:, None]
    gaps = points[links.soft_pairs[:, 0]] - points[links.soft_pairs[:, 1]]
    identity = np.ones(len(scales)) if form == "diag" else np.eye(len(scales))
    widest, n_metrics = np.zeros((k, len(scales))), k if per_cluster else 1
    seen: set[int] = set()

    def scatter(vectors: Floats, shares: Floats) -> Floats:
        return shares @ vectors**2 if form == "diag" else (vectors.T * shares[:, None]) @ vectors

    while (key := hash(labels.tobytes())) not in seen:
        shares = (labels == clusters) * weights
        masses = shares.sum(axis=1)
        plain = Gaussians.estimate(columns, shares, form, 0.0)
        sums = (plain.covariances.T * masses).T
        # Each end of a broken link gives its cluster half of the link's weight.
        broken = links.soft_weights * links.broken_soft(labels)
        halves = (labels[links.soft_pairs] == clusters[:, None]).mean(axis=2) * broken
        if seen:
            apart = halves * ~links.soft_together
            sums += scatter(gaps, halves - 2 * apart) + scatter(widest, np.diag(apart.sum(axis=1)))
        if not per_cluster:
            sums[:], masses[:] = sums.sum(axis=0), masses.sum()
        inverses = ((_positive_part(sums) + identity).T / (masses + 1)).T
        gaussians = Gaussians(form, plain.means, inverses)
        if not links.soft_together.all():
            widest[:] = [_widest(points, gaussians, j) for j in range(n_metrics)]

        seen.add(key)
        model = LearnedClusters(gaussians, origin, scales)
        scores, prices = model.scores(X), _prices(gaussians, gaps, widest, links)
        labels = field.decode(scores, weights, labels, 0.0, prices)
        paid = np.take_along_axis(prices, labels[links.soft_pairs], axis=1).mean(axis=1)
        values = (inverses if form == "diag" else np.linalg.eigvalsh(inverses))[:n_metrics]
        objective = paid @ links.broken_soft(labels) + (1 / values + np.log(values)).sum()
        yield Iterate(model, objective - weights @ scores[labels, np.arange(len(X))], labels)


def _prices(gaussians: Gaussians, gaps: Floats, widest: Floats, links: Constraints) -> Floats:
    """(s, k) what breaking each soft link, of the difference ``gaps``, costs in each metric."""
    prices = np.empty((len(gaps), len(widest)))
    for cluster, span in enumerate(widest):
        lengths, width = (squared_norms(gaussians.whiten(cluster, v)) for v in (gaps, span))
        prices[:, cluster] = np.where(links.soft_together, lengths, (width - lengths).clip(0))
    return prices * links.soft_weights[:, None]


def _positive_part(sums: Floats) -> Floats:
    """Broken cannot-links subtract, which can leave negative eigenvalues."""
    if sums.ndim == 2:
        return sums.clip(0)
    values, vectors = np.linalg.eigh(sums)
    return (vectors * values.clip(0)[:, None]) @ vectors.transpose(0, 2, 1)


def _widest(points: Floats, gaussians: Gaussians, cluster: int) -> Floats:
    """A pair far apart in a cluster's metric: the outermost row, and the row farthest from it."""
    white = gaussians.whiten(cluster, points)
    first = squared_norms(white).argmax()
    return points[first] - points[squared_norms(white - white[first]).argmax()]
