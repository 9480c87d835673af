"""The reduction of a problem to weighted must-link closures, and the way back."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from linkmeans.data.arrays import Floats, Ints, distinct_pairs, group_means, squared_norms
from linkmeans.data.metric import in_metric, squared_distances

if TYPE_CHECKING:
    from linkmeans.data.problem import Problem


@dataclass(frozen=True)
class Closures:
    """Problem (26): m closures to be put into ``n_clusters``.

    Means are measured from ``Problem.origin`` in each metric's own coordinates, so all distances
    are Euclidean. The number of metrics g is 1 if the metric is shared, else ``n_clusters``.
    """

    n_clusters: int
    of_row: Ints  # (n,) each row's closure
    weights: Floats  # (m,) r_l, the sum of the rows' weights; may be zero
    means: Floats  # (g, m, d)
    scatter: Floats  # (g, m) w_lj, the SSE inside each closure
    cannot_link: Ints  # (e, 2) distinct pairs p < q
    # The penalty of the soft links is soft_base plus soft_costs of the pairs that share a cluster.
    soft_pairs: Ints  # (s, 2) distinct pairs p < q
    soft_costs: Floats  # (s,) negative where must-links outweigh cannot-links
    soft_base: float

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def shared_metric(self) -> bool:
        return len(self.means) == 1

    @cached_property
    def graph(self) -> nx.Graph:
        """The cannot-link graph, on those closures that have a cannot-link."""
        return nx.Graph(self.cannot_link.tolist())

    @cached_property
    def total(self) -> float:
        """The squared distance of all rows from the origin, at its largest over the metrics."""
        return float((squared_norms(self.means) @ self.weights + self.scatter.sum(axis=1)).max())

    def centroids(self, labels: Ints) -> Floats:
        """(k, d) the centroids (2), each in the coordinates of its own metric."""
        return group_means(self._own(self.means, labels), self.weights, labels, self.n_clusters)

    def residuals(self, labels: Ints) -> Floats:
        """(m, d) each closure's mean, seen from the centroid of its cluster."""
        return self._own(self.means, labels) - self.centroids(labels)[labels]

    def sse(self, labels: Ints) -> float:
        """The objective of (26) at a clustering."""
        between = self.weights @ squared_norms(self.residuals(labels))
        return float(between + self._own(self.scatter, labels).sum())

    def costs(self, centres: Floats, which: Ints | slice) -> Floats:
        """What each of the closures ``which`` costs at each fixed centre: the sides of (18)."""
        distances = squared_distances(self.means[:, which], centres)
        return self.weights[which, None] * distances + self.scatter[:, which].T

    def _own(self, by_metric: Floats, labels: Ints) -> Floats:
        """Of each closure's values in all metrics, those in the metric of its cluster."""
        return by_metric[0] if self.shared_metric else by_metric[labels, np.arange(len(self))]

    def expand(self, labels: Ints) -> Ints:
        """Labels of the rows, from labels of the closures."""
        return labels[self.of_row]

    def contract(self, row_labels: Ints) -> Ints:
        """Labels of the closures. A closure that ``row_labels`` split follows one of its rows."""
        labels = np.empty(len(self), np.int64)
        labels[self.of_row] = row_labels
        return labels


def reduce_to_closures(problem: "Problem") -> Closures:
    """Replace each must-link closure by its weight, its mean and the scatter inside it."""
    constraints, X, row_weights = problem.constraints, problem.X, problem.sample_weight
    of_row, m = constraints.closure_of, constraints.n_closures
    weights = np.bincount(of_row, row_weights, m).astype(np.float64)

    # Rows are measured from their closure's first row, which keeps duplicates and offsets exact.
    linked = np.flatnonzero(np.bincount(of_row)[of_row] > 1)
    merged, slot = np.unique(of_row[linked], return_inverse=True)
    residuals = X[linked] - X[constraints.first_rows[of_row[linked]]]
    shifts = group_means(residuals, row_weights[linked], slot, len(merged))
    residuals -= shifts[slot]
    costs = squared_norms(in_metric(residuals, problem.factors)) * row_weights[linked]
    scatter = np.array([np.bincount(of_row[linked], cost, m) for cost in costs], dtype=np.float64)

    means = X[constraints.first_rows]
    means -= problem.origin
    means[merged] += shifts

    pairs, places = distinct_pairs(of_row[constraints.soft_pairs], m)
    signed = np.where(constraints.soft_together, -problem.soft_costs, problem.soft_costs)
    soft_costs = np.bincount(places, signed, len(pairs)).astype(np.float64)
    inside = pairs[:, 0] == pairs[:, 1]
    soft_base = problem.soft_costs[constraints.soft_together].sum() + soft_costs[inside].sum()
    return Closures(
        n_clusters=problem.n_clusters,
        of_row=of_row,
        weights=weights,
        means=in_metric(means, problem.factors),
        scatter=scatter,
        cannot_link=constraints.closure_links,
        soft_pairs=pairs[~inside],
        soft_costs=soft_costs[~inside],
        soft_base=float(soft_base),
    )
