"""The reduction of a problem to weighted must-link closures, and the way back."""

from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np

from linkmeans.data.arrays import Floats, Ints, distinct_pairs, group_means, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.means import Means, means_and_scatter
from linkmeans.data.points import Points
from linkmeans.data.side_constraints import SideConstraints
from linkmeans.data.sizes import SizeLimits


@dataclass(frozen=True)
class Closures:
    """Problem (26): m closures to be put into ``n_clusters``.

    Means are measured from ``Problem.origin`` in each metric's own coordinates, so all distances
    are Euclidean. The number of metrics g is 1 if the metric is shared, else ``n_clusters``.
    """

    n_clusters: int
    of_row: Ints  # (n,) each row's closure
    weights: Floats  # (m,) r_l, the sum of the rows' weights; may be zero
    stored_means: Means
    scatter: Floats  # (g, m) w_lj, the SSE inside each closure
    cannot_link: Ints  # (e, 2) distinct pairs p < q
    # The penalty of the soft links is soft_base plus soft_costs of the pairs that share a cluster.
    soft_pairs: Ints  # (s, 2) distinct pairs p < q
    soft_costs: Floats  # (s,) negative where must-links outweigh cannot-links
    soft_base: float
    sizes: SizeLimits | None = None
    side_constraints: SideConstraints | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def means(self) -> Floats:
        """(g, m, d) dense and in double precision, which the search alone does not need."""
        return self.stored_means.dense

    @property
    def shared_metric(self) -> bool:
        return len(self.scatter) == 1

    @property
    def has_limits(self) -> bool:
        """Whether there are size limits or side constraints."""
        return self.sizes is not None or self.side_constraints is not None

    @cached_property
    def linear_constraints(self) -> SideConstraints | None:
        """The size limits and the side constraints together, on y[closure, cluster]."""
        return linear_constraints(self.sizes, self.side_constraints)

    def keeps_limits(self, labels: Ints) -> bool:
        """Whether a clustering keeps the size limits and the side constraints."""
        kinds = self.sizes, self.side_constraints
        return not any(len(kind.broken(labels)) for kind in kinds if kind is not None)

    @cached_property
    def first_alike(self) -> Ints:
        """(k,) for each cluster, the first with which it may trade numbers in any clustering.

        Clusters are told apart by their metrics, their size limits and the side constraints.
        """
        first = np.arange(self.n_clusters)
        if not self.shared_metric:
            return first
        kinds: dict[tuple, list[int]] = {}  # the first cluster of each kind, by quick marks
        sizes, side = self.sizes, self.side_constraints
        marks = [] if sizes is None else [sizes.lower.tolist(), sizes.upper.tolist()]
        if side is not None:
            marks.append(side.cluster_hashes())
        for j in range(self.n_clusters):
            peers = kinds.setdefault(tuple(mark[j] for mark in marks), [])
            first[j] = next((i for i in peers if side is None or side.allow_swap(i, j)), j)
            if first[j] == j:
                peers.append(j)
        return first

    @property
    def interchangeable(self) -> bool:
        """Whether the clusters' numbers mean nothing."""
        return not self.first_alike.any()

    def renumbered(self, labels: Ints) -> Ints:
        """The same clustering, with alike clusters numbered as they first appear."""
        first_member = np.full(self.n_clusters, len(labels))
        np.minimum.at(first_member, labels, np.arange(len(labels)))
        numbers = np.empty(self.n_clusters, np.int64)
        by_appearance = np.lexsort((first_member, self.first_alike))
        numbers[by_appearance] = np.argsort(self.first_alike, kind="stable")
        return numbers[labels]

    @cached_property
    def graph(self) -> nx.Graph:
        """The cannot-link graph, on those closures that have a cannot-link."""
        return nx.Graph(self.cannot_link.tolist())

    @cached_property
    def total(self) -> float:
        """The squared distance of all rows from the origin, at its largest over the metrics."""
        between = self.stored_means.squared_norms @ self.weights
        return float((between + self.scatter.sum(axis=1)).max())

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
        distances = self.stored_means.distances_from(which, centres)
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


def linear_constraints(
    sizes: SizeLimits | None, side_constraints: SideConstraints | None
) -> SideConstraints | None:
    """The size limits, as named constraints, and then the side constraints."""
    if sizes is None:
        return side_constraints
    if side_constraints is None:
        return sizes.as_side_constraints()
    return SideConstraints.stacked([sizes.as_side_constraints(), side_constraints])


def reduce_to_closures(
    points: Points,
    origin: Floats,
    constraints: Constraints,
    soft_costs: Floats,
    n_clusters: int,
    sizes: SizeLimits | None,
    side_constraints: SideConstraints | None,
) -> Closures:
    """Replace each must-link closure by its weight, its mean and the scatter inside it."""
    of_row, m = constraints.closure_of, constraints.n_closures
    means, scatter = means_and_scatter(points, origin, constraints)
    soft_pairs, pair_costs, soft_base = _soft_links(constraints, soft_costs)
    return Closures(
        n_clusters=n_clusters,
        of_row=of_row,
        weights=np.bincount(of_row, points.weights, m).astype(np.float64),
        stored_means=means,
        scatter=scatter,
        cannot_link=constraints.closure_links,
        soft_pairs=soft_pairs,
        soft_costs=pair_costs,
        soft_base=soft_base,
        sizes=None if sizes is None else sizes.contracted(of_row, m),
        side_constraints=(
            None if side_constraints is None else side_constraints.contracted(of_row, m)
        ),
    )


def _soft_links(constraints: Constraints, costs: Floats) -> tuple[Ints, Floats, float]:
    """``soft_pairs``, ``soft_costs`` and ``soft_base``, from the ``costs`` of the rows' soft links.

    Every soft must-link is charged in the base, and refunded if its closures share a cluster.
    """
    ends = constraints.closure_of[constraints.soft_pairs]
    pairs, places = distinct_pairs(ends, constraints.n_closures)
    signed = np.where(constraints.soft_together, -costs, costs)
    pair_costs = np.bincount(places, signed, len(pairs)).astype(np.float64)
    inside = pairs[:, 0] == pairs[:, 1]  # one closure, and so always together
    base = costs[constraints.soft_together].sum() + pair_costs[inside].sum()
    return pairs[~inside], pair_costs[~inside], float(base)
