"""The default method: a first valid clustering, evolutionary search from there, and tidy labels."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from linkmeans.algorithms.local.assignment import with_grace
from linkmeans.algorithms.local.descent import Descent, Terrain
from linkmeans.algorithms.local.starts import first_clustering
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.search.islands import Islands
from linkmeans.algorithms.search.memetic import Breeder, Member
from linkmeans.data.arrays import Ints, in_order_of_appearance
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason

if TYPE_CHECKING:
    from linkmeans.models.solver import Backend


def search(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    init: Any = "k-means++",
    effort: float = 1.0,
    n_jobs: int | None = None,
    backend: "Backend | None" = None,
    share: float = 1.0,
) -> Result:
    """The best clustering found, in at most this ``share`` of the time that is left."""
    terrain = Terrain(_in_own_span(problem.closures))
    best = _first_member(problem, terrain, init, rng, monitor, backend)
    warm = not isinstance(init, str)
    first_labels = best.labels
    reason: StopReason = "converged"
    deadline = Deadline(monitor.remaining * share - _winding_down(terrain))
    try:
        monitor.record("search", best.objective + terrain.floor)
        for member in Islands(terrain, n_jobs, rng, deadline).improve(best, effort, warm):
            best = member
            monitor.record("search", best.objective + terrain.floor)
        if deadline.expired:
            reason = "time_limit"
    except KeyboardInterrupt:
        reason = "interrupted"
    finally:
        deadline.stop()
    labels = _tidy(terrain, best)
    if problem.shared_metric:
        k = problem.n_clusters
        labels = _numbered_like(labels, first_labels, k) if warm else in_order_of_appearance(labels)
    return monitor.result("search", problem, problem.closures.expand(labels), reason)


def _winding_down(terrain: Terrain) -> float:
    """Roughly the seconds from the call to stop to a result: a last sweep, and the evaluation."""
    return 4e-10 * terrain.sweep_work + 3e-8 * terrain.closures.means.size


def _first_member(
    problem: Problem,
    terrain: Terrain,
    init: Any,
    rng: np.random.Generator,
    monitor: Monitor,
    backend: "Backend | None",
) -> Member:
    """One valid clustering, or the proof that there is none."""
    breeder = Breeder(terrain, rng, with_grace(monitor, _winding_down(terrain)))
    if not (isinstance(init, str) and init == "k-means++"):
        return breeder.adopt(first_clustering(problem, init, rng, monitor, backend))
    if (member := breeder.found() or breeder.found()) is not None:
        return member
    from linkmeans.algorithms.colouring.decision import colour

    return breeder.adopt(colour(problem.constraints, problem.n_clusters, rng, monitor, backend))


def _in_own_span(closures: Closures) -> Closures:
    """With far more columns than closures, rotate the means into as few columns as they span."""
    _, m, d = closures.means.shape
    if d <= 2 * m:
        return closures
    triangles: Any = np.linalg.qr(closures.means.transpose(0, 2, 1), mode="r")
    return replace(closures, means=np.ascontiguousarray(triangles.transpose(0, 2, 1)))


def _tidy(terrain: Terrain, best: Member) -> Ints:
    """Settle what the objective leaves open: weightless closures, and clusters left empty."""
    closures, labels = terrain.closures, best.labels.astype(np.int64)
    weightless = closures.weights == 0
    if weightless.any():
        descent = Descent(terrain)
        for movable in (weightless & (np.diff(terrain.space.first_link) == 0), weightless):
            objective = descent.load(np.where(movable, -1, labels), best.centres, avoid=True)
            if objective <= best.objective * (1 + 1e-12):
                labels = descent.state.labels.copy()

    sizes = np.bincount(labels, minlength=closures.n_clusters)
    if closures.shared_metric and not sizes.all():
        # Splitting a cluster never raises the SSE, but it may break a soft must-link.
        free = np.ones(len(labels), bool)
        free[closures.soft_pairs[closures.soft_costs < 0]] = False
        for cluster in np.flatnonzero(sizes == 0):
            for closure in np.flatnonzero(free & (sizes[labels] > 1))[-1:]:
                sizes[labels[closure]] -= 1
                labels[closure], sizes[cluster] = cluster, 1
    return labels


def _numbered_like(labels: Ints, earlier: np.ndarray, k: int) -> Ints:
    """Clusters numbered so that the most closures keep their ``earlier`` label."""
    overlap = np.bincount(labels * k + earlier, minlength=k * k).reshape(k, k)
    return linear_sum_assignment(overlap, maximize=True)[1][labels]
