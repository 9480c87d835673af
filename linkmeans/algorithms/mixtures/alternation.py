"""The starts, restarts and stopping that EM, fuzzy c-means and MPCK-means share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.starts import (
    first_clustering,
    kmeans_plus_plus,
    near_moving_centres,
)
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.algorithms.runtime.pieces import checkpoint, until
from linkmeans.algorithms.runtime.warning import warn_caller
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline
from linkmeans.data.graphs import greedy_clique
from linkmeans.data.problem import Problem
from linkmeans.data.result import StopReason

# Of the time that is left. The rest is for the start's model, which cannot be abandoned.
_K_MEANS_SHARE = 2 / 3
FRESH_ITERATIONS = 3  # Decoding many links afresh in later ones gains about 0.1%.


@dataclass(frozen=True)
class Iteration:
    """Where a method stands at its start, or after an iteration."""

    model: Any
    objective: float  # to be minimised; NaN at the start, where it is not worked out
    labels: Ints  # valid, though not always the model's best
    exact: bool = True  # whether inference under the links was


@dataclass
class Trajectory:
    """The way from one start."""

    last: Iteration
    objectives: list[float] = field(default_factory=list)  # after each iteration
    stop_reason: StopReason = "converged"


def check_counts(n_init: int, max_iter: int) -> None:
    check_number("n_init", n_init, 1, whole=True)
    check_number("max_iter", max_iter, 1, whole=True)


def alternate(
    method: str,
    steps: Callable[[Ints], Iterator[Iteration]],
    starts: Iterator[Ints],
    max_iter: int,
    monitor: Monitor,
) -> Trajectory:
    """Follow ``steps`` from each of the row labels ``starts``, and return the best trajectory.

    ``steps`` first gives the model of the start itself, which must be cheap: it is the answer if
    no iteration ends in time. An iteration that the deadline overtakes is abandoned.
    """
    rivals: list[Trajectory] = []  # the best so far, and the one in hand
    try:
        for labels in starts:
            iterations = steps(labels)
            current = Trajectory(next(iterations))
            rivals.append(current)
            with until(monitor):
                checkpoint()
                for iteration in iterations:
                    current.last = iteration
                    current.objectives.append(float(iteration.objective))
                    monitor.record(method, _best(rivals).last.objective)
                    if len(current.objectives) == max_iter:
                        current.stop_reason = "max_iter"
                        break
                    checkpoint()
            rivals = [_best(rivals)]
            if monitor.expired:
                rivals[0].stop_reason = "time_limit"
                break
    except KeyboardInterrupt:
        if not rivals:
            raise
        monitor.stop()
        _best(rivals).stop_reason = "interrupted"

    best = _best(rivals)
    if best.stop_reason == "max_iter":
        message = f"The {method} fit had not settled after max_iter={max_iter}."
        warn_caller(message, ConvergenceWarning)
    return best


def _best(trajectories: list[Trajectory]) -> Trajectory:
    """The one that ends lowest. One without any iteration comes last."""
    return min(trajectories, key=lambda way: way.objectives[-1] if way.objectives else np.inf)


def starting_partitions(
    problem: Problem, init: Any, n_init: int, rng: np.random.Generator, monitor: Monitor
) -> Iterator[Ints]:
    """Valid row labels to start from. "k-means" runs constrained k-means, at first from the links.

    Any other ``init`` is as for ``first_clustering``. The user's own start is given only once.
    """
    closures = problem.closures
    if not isinstance(init, str):
        yield closures.expand(first_clustering(problem, init, rng, monitor))
        return
    for start in range(n_init):
        if init != "k-means":
            yield closures.expand(first_clustering(problem, init, rng, monitor))
            continue
        descent = Descent(closures)
        draw_centres = _seeded_centres if start == 0 else kmeans_plus_plus
        centres = draw_centres(closures, rng, monitor)
        labels = near_moving_centres(problem, descent, centres, rng, monitor)
        yield closures.expand(k_means_from(labels, descent, monitor))


def k_means_from(labels: Ints, descent: Descent, monitor: Monitor) -> Ints:
    """Constrained k-means from these valid labels of the closures, as part of a start."""
    with monitor.stage(_K_MEANS_SHARE) as stage:
        descent.load(labels)
        descent.descend(stage)
    return descent.state.labels.copy()


def _seeded_centres(closures: Closures, rng: np.random.Generator, deadline: Deadline) -> Floats:
    """k-means++ centres, of which known classes have replaced those nearest them.

    The known classes are heavy closures that are all cannot-linked, as labels are.
    """
    class_means = closures.means[0][greedy_clique(closures.cannot_link, closures.weights)]
    if len(class_means) == closures.n_clusters:
        return class_means
    checkpoint()
    centres = kmeans_plus_plus(closures, rng, deadline)
    classes, replaced = linear_sum_assignment(cdist(class_means, centres))
    centres[replaced] = class_means[classes]
    return centres
