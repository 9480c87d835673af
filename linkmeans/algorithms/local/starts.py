"""Where a local search begins: the paper's random partition, k-means++, or what the user gives."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.distance import cdist

from linkmeans.algorithms.local.assignment import Assigner
from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.seeding import spread_seeds
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces, until
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.metric import in_metric
from linkmeans.data.problem import Problem

if TYPE_CHECKING:
    from linkmeans.models.solver import Backend


def first_clustering(
    problem: Problem,
    init: Any,
    rng: np.random.Generator,
    monitor: Monitor,
    backend: "Backend | None" = None,
) -> Ints:
    """Valid labels of the closures, as near to ``init`` as the cannot-links allow.

    ``init`` is "k-means++", "random", a label for each row, or a (k, d) array of centres.
    """
    closures, k = problem.closures, problem.n_clusters
    assigner = Assigner(problem.constraints, k, rng, monitor, backend)
    if isinstance(init, str) and init == "random":
        labels = rng.integers(k, size=len(closures))
        costs = rng.random((len(assigner.linked), k))
    elif not isinstance(init, str) and np.ndim(init) == 1:
        labels = closures.contract(_checked(problem, init))
        moving = closures.weights[assigner.linked, None] + closures.weights.mean()
        held, costs = labels[assigner.linked, None], np.empty((len(moving), k))
        for part in pieces(*costs.shape):
            costs[part] = (np.arange(k) != held[part]) * moving[part]
    else:
        return nearest_valid(closures, starting_centres(problem, init, rng, monitor), assigner)
    labels[assigner.linked] = assigner.place(costs)
    return labels


def nearest_valid(closures: Closures, centres: Floats, assigner: Assigner) -> Ints:
    """Each closure at its nearest centre, as far as the cannot-links allow."""
    descent = Descent(closures)

    def by_table() -> Ints:
        linked = assigner.place(closure_costs(closures, centres, assigner.linked))
        descent.load(-1, centres)
        descent.state.labels[assigner.linked] = linked
        return descent.state.labels

    with until(assigner.monitor):
        checkpoint()
        return by_table()
    # Out of time, one greedy pass is enough if it happens to keep every link.
    return descent.state.labels if descent.load(-1, centres, avoid=True) < np.inf else by_table()


def plainly_possible(constraints: Constraints, k: int) -> bool:
    """Whether one greedy pass keeps every cannot-link. It is quick, and it mostly does."""
    n = len(constraints.closure_of)
    closures = Problem(np.zeros((n, 1)), min(k, n), constraints=constraints).closures
    return Descent(closures).load(-1, avoid=True) < np.inf


def starting_centres(
    problem: Problem, init: Any, rng: np.random.Generator, clock: Deadline
) -> Floats:
    """Centres for "k-means++" or the user's own, in the coordinates of ``Closures.means``."""
    closures = problem.closures
    if isinstance(init, str):
        if init != "k-means++":
            raise ValueError(
                f'init must be "k-means++", "random", labels or centres, not {init!r}.'
            )
        return kmeans_plus_plus(closures, rng, clock)
    centres = np.asarray(init, dtype=np.float64)
    shape = problem.n_clusters, problem.n_features
    if centres.shape != shape or not np.isfinite(centres).all():
        raise ValueError(f"init must hold finite centres of shape {shape}, not {centres.shape}.")
    centres = in_metric(centres - problem.origin, problem.factors)
    return _own_metric(centres, np.arange(problem.n_clusters))


def kmeans_plus_plus(closures: Closures, rng: np.random.Generator, clock: Deadline) -> Floats:
    """Centres at well-spread closures."""

    def distances(cluster: int, candidates: Ints) -> Floats:
        means = closures.means[0 if closures.shared_metric else cluster]
        return cdist(means[candidates], means, "sqeuclidean")

    with until(clock):
        seeds = spread_seeds(distances, closures.weights, closures.n_clusters, rng)
    return _own_metric(closures.means, seeds)


def closure_costs(closures: Closures, centres: Floats, which: Ints | slice) -> Floats:
    """What each of the closures ``which`` costs at each fixed centre: the sides of (18)."""
    means, weights = closures.means[:, which], closures.weights[which, None]
    scatter = closures.scatter[:, which].T
    costs = np.empty((len(weights), len(centres)))
    for part in pieces(len(costs), centres.size):
        if closures.shared_metric:
            distances = cdist(means[0, part], centres, "sqeuclidean")
        else:
            distances = ((means[:, part] - centres[:, None]) ** 2).sum(axis=2).T
        costs[part] = weights[part] * distances + scatter[part]
    return costs


def _own_metric(points: Floats, chosen: Ints) -> Floats:
    """Row ``chosen[j]`` of (g, n, d) points, in the coordinates of cluster j."""
    return points[np.arange(len(chosen)) % len(points), chosen]


def _checked(problem: Problem, labels: Any) -> Ints:
    try:
        return problem.check_labels(labels)
    except ValueError as error:
        raise ValueError(f"init: {error}") from None
