"""COP-kmeans (Wagstaff, Cardie, Rogers and Schroedl, 2001), the baseline of both papers."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from linkmeans.algorithms.local.assignment import Assigner
from linkmeans.algorithms.local.starts import cost_table, first_clustering
from linkmeans.algorithms.runtime.compiled import kernel
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.pieces import checkpoint, until
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.graphs import adjacency
from linkmeans.data.means import DenseMeans
from linkmeans.data.metric import in_metric
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason

if TYPE_CHECKING:
    from linkmeans.models.solver import Backend

MAX_PASSES = 300  # as in scikit-learn's KMeans


def cop_kmeans(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    init: Any = "k-means++",
    backend: "Backend | None" = None,
) -> Result:
    """Give each row in turn the nearest centre that breaks no link, move the centres, and repeat.

    So a closure follows its first row. Where the original gives up, because a row has no cluster
    left, the pass is made by ``Assigner`` instead. A pass can raise the SSE, so the run ends when
    a clustering recurs, and returns the best one that it met.
    """
    closures, k = problem.closures, problem.n_clusters
    leaders = _leading_rows(problem)
    links = adjacency(closures.cannot_link, len(closures))
    assigner = Assigner(problem.constraints, k, rng, monitor, backend)

    def assign(centres: Floats, previous: Ints) -> Ints:
        distances = cost_table(leaders, centres)
        checkpoint()
        nearest = distances.argmin(axis=1)
        if _keep_links(nearest, distances, links.first_link, links.partner):
            return nearest
        return assigner(cost_table(closures, centres), previous)

    labels = first_clustering(problem, init, rng, monitor, backend)
    best_labels = labels
    best_sse = np.inf
    seen = set()
    centres = np.zeros((k, problem.n_features))
    reason: StopReason = "time_limit"
    try:
        with until(monitor):
            for _ in range(MAX_PASSES):
                filled = np.bincount(labels, closures.weights, k) > 0
                centres[filled] = closures.centroids(labels)[filled]
                sse = closures.sse(labels)
                if sse < best_sse:
                    best_labels = labels
                    best_sse = sse
                monitor.record("pass", best_sse, sse=sse)
                seen.add(hash(labels.tobytes()))
                labels = assign(centres, labels)
                if hash(labels.tobytes()) in seen:
                    reason = "converged"
                    break
            else:
                reason = "max_iter"
    except KeyboardInterrupt:
        reason = "interrupted"
    return monitor.result("cop", problem, closures.expand(best_labels), reason)


def _leading_rows(problem: Problem) -> Closures:
    """Each closure as its first row alone, or its first heaviest one if the weights differ."""
    closures, weights = problem.closures, problem.sample_weight
    by_weight = np.argsort(-weights, kind="stable")
    _, first_places = np.unique(closures.of_row[by_weight], return_index=True)
    rows = by_weight[first_places]
    points = problem.X[rows] - problem.origin
    return replace(
        closures,
        weights=np.ones(len(rows)),
        stored_means=DenseMeans(in_metric(points, problem.factors)),
        scatter=np.zeros_like(closures.scatter),
    )


@kernel
def _keep_links(
    labels: Ints, distances: Floats, first_link: Ints, partner: NDArray[np.int32]
) -> bool:
    """Move each closure in turn to the nearest cluster that no earlier partner has taken.

    Returns False at the first closure that has none left. ``distances`` is overwritten.
    """
    for closure in range(len(labels)):
        distance = distances[closure]
        for link in range(first_link[closure], first_link[closure + 1]):
            if partner[link] < closure:
                distance[labels[partner[link]]] = np.inf
        for cluster in range(len(distance)):
            if distance[cluster] < distance[labels[closure]]:
                labels[closure] = cluster
        if distance[labels[closure]] == np.inf:
            return False
    return True
