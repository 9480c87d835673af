"""The default method: a first valid clustering, memetic search from there, and tidy labels."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from linkmeans.algorithms.local.assignment import with_grace
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.limited_descent import new_descent
from linkmeans.algorithms.local.starts import first_clustering, within_limits
from linkmeans.algorithms.local.state import UNPLACED
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.workers import one_blas_thread
from linkmeans.algorithms.search.islands import IslandModel
from linkmeans.algorithms.search.memetic import MemeticSearch
from linkmeans.algorithms.search.population import Individual
from linkmeans.data.arrays import Ints
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason

if TYPE_CHECKING:
    from linkmeans.models.solver import Backend

_STARTS_BEFORE_COLOURING = 2  # one may be unlucky; if two fail, the links are tight
_SAME_OBJECTIVE = 1e-12  # relative: the same sum in another order
_NEXT_TO_NO_WEIGHT = 1e-9  # of all weight: such a closure's gains are lost in rounding
# Rough speeds, to keep back the time that it takes to stop.
_SECONDS_PER_WORK = 4e-10  # of a sweep
_SECONDS_PER_CELL = 3e-8  # of the data, to evaluate the result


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
    closures = replace(problem.closures, stored_means=problem.closures.stored_means.narrowed())
    data = InstanceData.of_closures(closures)
    cells = len(closures) * closures.stored_means.cells_each
    seconds_to_stop = _SECONDS_PER_WORK * data.sweep_work + _SECONDS_PER_CELL * cells
    warm_start = not isinstance(init, str)

    def record(best: Individual) -> None:
        monitor.record("search", best.objective + data.floor)

    starter = MemeticSearch(closures, data, rng, with_grace(monitor, seconds_to_stop))
    with one_blas_thread:
        first = _first_individual(problem, starter, init, monitor, backend)
    del starter  # Its scratch space is as large as an island's.

    deadline = Deadline(monitor.remaining * share - seconds_to_stop)
    islands = IslandModel(closures, data, first, rng, deadline, effort, record)
    reason: StopReason
    try:
        record(first)
        islands.run(warm_start, n_jobs)
        reason = "time_limit" if deadline.expired else "converged"
    except KeyboardInterrupt:
        reason = "interrupted"
    finally:
        deadline.stop()  # Threads that are still at work end too.

    labels = _place_weightless(data, islands.best)
    if problem.shared_metric and not closures.has_limits:
        labels = _fill_empty_clusters(closures, labels)
    if not warm_start:
        labels = closures.renumbered(labels)
    elif closures.interchangeable:
        labels = _numbered_like(labels, first.labels, problem.n_clusters)
    return monitor.result("search", problem, closures.expand(labels), reason)


def _first_individual(
    problem: Problem,
    starter: MemeticSearch,
    init: Any,
    deadline: Deadline,
    backend: "Backend | None",
) -> Individual:
    """One valid clustering. If there is none, the error holds the proof."""
    rng = starter.rng
    if not (isinstance(init, str) and init == "k-means++"):
        return starter.start_from(first_clustering(problem, init, rng, deadline, backend))
    for _ in range(_STARTS_BEFORE_COLOURING):
        individual = starter.fresh_start()
        if individual is not None:
            return individual
    from linkmeans.algorithms.colouring.decision import colour  # seldom needed

    labels = colour(problem.constraints, problem.n_clusters, rng, deadline, backend)
    return starter.start_from(within_limits(problem, labels, rng, deadline, backend))


def _place_weightless(data: InstanceData, best: Individual) -> Ints:
    """The labels, with weightless closures at their nearest centres where the links allow it."""
    labels = best.labels.astype(np.int64)
    weightless = data.arrays.weights <= _NEXT_TO_NO_WEIGHT * data.arrays.weights.sum()
    if not weightless.any():
        return labels
    descent = new_descent(data)
    unlinked = np.diff(data.arrays.first_link) == 0
    for movable in (weightless & unlinked, weightless):  # The first always works.
        objective = descent.load(
            np.where(movable, UNPLACED, labels), best.dense_centres, greedy=True
        )
        if objective <= best.objective * (1 + _SAME_OBJECTIVE):
            labels = descent.state.labels.copy()
    return labels


def _fill_empty_clusters(closures: Closures, labels: Ints) -> Ints:
    """Give each empty cluster a closure. Under a shared metric, that never raises the SSE."""
    labels = labels.copy()
    sizes = np.bincount(labels, minlength=closures.n_clusters)
    free = np.ones(len(labels), bool)  # of soft must-links, which a move might break
    free[closures.soft_pairs[closures.soft_costs < 0]] = False
    for cluster in np.flatnonzero(sizes == 0):
        spare = np.flatnonzero(free & (sizes[labels] > 1))
        if len(spare) == 0:
            break
        closure = spare[-1]
        sizes[labels[closure]] -= 1
        sizes[cluster] = 1
        labels[closure] = cluster
    return labels


def _numbered_like(labels: Ints, earlier: np.ndarray, k: int) -> Ints:
    """Clusters numbered so that the most closures keep their ``earlier`` label."""
    overlap = np.bincount(labels * k + earlier, minlength=k * k).reshape(k, k)
    _, numbers = linear_sum_assignment(overlap, maximize=True)
    return numbers[labels]
