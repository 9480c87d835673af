"""Where a local search begins: the paper's random partition, k-means++, or what the user gives."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.distance import cdist

from linkmeans.algorithms.assignment import Assigner
from linkmeans.algorithms.descent import Descent
from linkmeans.algorithms.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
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
        changes = np.arange(k) != labels[assigner.linked, None]
        costs = changes * (closures.weights[assigner.linked, None] + closures.weights.mean())
    else:
        centres = starting_centres(problem, init, rng)
        descent = Descent(closures)
        descent.load(-1, centres)
        labels = descent.state.labels
        costs = closure_costs(closures, centres, assigner.linked)
    labels[assigner.linked] = assigner.place(costs)
    return labels


def starting_centres(problem: Problem, init: Any, rng: np.random.Generator) -> Floats:
    """Centres for "k-means++" or the user's own, in the coordinates of ``Closures.means``."""
    closures = problem.closures
    if isinstance(init, str):
        if init != "k-means++":
            raise ValueError(
                f'init must be "k-means++", "random", labels or centres, not {init!r}.'
            )
        return kmeans_plus_plus(closures, rng)
    centres = np.asarray(init, dtype=np.float64)
    shape = problem.n_clusters, problem.n_features
    if centres.shape != shape or not np.isfinite(centres).all():
        raise ValueError(f"init must hold finite centres of shape {shape}, not {centres.shape}.")
    centres = in_metric(centres - problem.origin, problem.factors)
    return _own_metric(centres, np.arange(problem.n_clusters))


def kmeans_plus_plus(closures: Closures, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: each centre is the best of a few closures drawn by squared distance."""
    k, weights = closures.n_clusters, closures.weights
    chosen, nearest = np.empty(k, np.int64), np.full(len(closures), np.inf)
    odds = weights
    for cluster in range(k):
        means = closures.means[0 if closures.shared_metric else cluster]
        candidates = draw(odds, rng, 2 + int(np.log(k)) if cluster else 1)
        outcomes = np.minimum(cdist(means[candidates], means, "sqeuclidean"), nearest)
        best = np.einsum("cl,l->c", outcomes, weights).argmin()
        chosen[cluster], nearest = candidates[best], outcomes[best]
        odds = weights * nearest
    return _own_metric(closures.means, chosen)


def draw(odds: Floats, rng: np.random.Generator, size: int) -> Ints:
    """Positions drawn in proportion to ``odds``, and evenly if those are all zero."""
    cumulative = odds.cumsum()
    if not cumulative[-1] > 0:
        return rng.integers(len(odds), size=size)
    return cumulative[:-1].searchsorted(rng.random(size) * cumulative[-1], "right")


def closure_costs(closures: Closures, centres: Floats, which: Ints | slice) -> Floats:
    """What each of the closures ``which`` costs at each fixed centre: the sides of (18)."""
    if closures.shared_metric:
        distances = cdist(closures.means[0, which], centres, "sqeuclidean")
    else:
        distances = ((closures.means[:, which] - centres[:, None]) ** 2).sum(axis=2).T
    return closures.weights[which, None] * distances + closures.scatter[:, which].T


def _own_metric(points: Floats, chosen: Ints) -> Floats:
    """Row ``chosen[j]`` of (g, n, d) points, in the coordinates of cluster j."""
    return points[np.arange(len(chosen)) % len(points), chosen]


def _checked(problem: Problem, labels: Any) -> Ints:
    try:
        return problem.check_labels(labels)
    except ValueError as error:
        raise ValueError(f"init: {error}") from None
