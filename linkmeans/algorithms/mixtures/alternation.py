"""The starts, restarts and stopping that EM, fuzzy c-means and MPCK-means share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from linkmeans.algorithms.local.assignment import Assigner
from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.starts import first_clustering, kmeans_plus_plus, nearest_valid
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces, until
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.graphs import adjacency
from linkmeans.data.problem import Problem
from linkmeans.data.result import StopReason


@dataclass(frozen=True)
class Iterate:
    """Where a method stands at its start, or after an iteration."""

    model: Any
    objective: float  # to be minimised; NaN at the start, where it is not worked out
    labels: Ints  # valid, though not always the model's best
    exact: bool = True  # whether inference under the links was


def alternate(
    stage: str,
    steps: Callable[[Ints], Iterator[Iterate]],
    starts: Iterator[Ints],
    max_iter: int,
    monitor: Monitor,
) -> tuple[Iterate, list[float], StopReason]:
    """Follow ``steps`` from each of the row labels ``starts``.

    ``steps`` first gives the model of the start itself, which must be cheap: it is the answer if
    no iteration ends in time. An iteration that the deadline overtakes is abandoned.

    Returns the best end point, the objectives on the way to it, and why the work stopped.
    """
    ends: dict[int, tuple[Iterate, list[float], StopReason]] = {}
    start: Iterate | None = None
    cut_short: StopReason | None = None
    try:
        for run, labels in enumerate(starts):
            iterates = steps(labels)
            start = next(iterates)
            path: list[float] = []
            with until(monitor):
                checkpoint()
                for iterate in iterates:
                    path.append(float(iterate.objective))
                    ends[run] = iterate, path, "converged" if len(path) < max_iter else "max_iter"
                    monitor.record(stage, min(end[0].objective for end in ends.values()))
                    if len(path) == max_iter or monitor.expired:
                        break
            if monitor.expired:
                cut_short = "time_limit"
                break
            ends = dict([min(ends.items(), key=lambda item: item[1][0].objective)])
    except KeyboardInterrupt:
        if start is None:
            raise
        monitor.stop()
        cut_short = "interrupted"
    if not ends:
        assert start is not None
        return start, [], cut_short or "time_limit"
    iterate, path, reason = min(ends.values(), key=lambda end: end[0].objective)
    return iterate, path, cut_short or reason


def partitions(
    problem: Problem, init: Any, count: int, rng: np.random.Generator, monitor: Monitor
) -> Iterator[Ints]:
    """Valid row labels to start from. "k-means" runs constrained k-means, at first from the links.

    Any other ``init`` is as for ``first_clustering``.
    """
    closures = problem.closures
    for run in range(count if isinstance(init, str) else 1):
        if isinstance(init, str) and init == "k-means":
            if run:
                labels = first_clustering(problem, "k-means++", rng, monitor)
            else:
                labels = _seeded_clustering(problem, rng, monitor)
            yield closures.expand(Descent(closures).run(labels, monitor)[0])
        else:
            yield closures.expand(first_clustering(problem, init, rng, monitor))


def _seeded_clustering(problem: Problem, rng: np.random.Generator, monitor: Monitor) -> Ints:
    """Valid labels of the closures, near those of their nearest ``_seeded_centres``."""
    closures, means = problem.closures, problem.closures.means[0]
    centres = _seeded_centres(closures, rng, monitor)
    with until(monitor):
        nearest = [
            cdist(means[part], centres, "sqeuclidean").argmin(axis=1)
            for part in pieces(len(means), centres.size)
        ]
        return first_clustering(problem, closures.expand(np.concatenate(nearest)), rng, monitor)
    return nearest_valid(
        closures, centres, Assigner(problem.constraints, len(centres), rng, monitor)
    )


def _seeded_centres(closures: Closures, rng: np.random.Generator, monitor: Monitor) -> Floats:
    """k-means++ centres, of which known classes have replaced those nearest them.

    The known classes are heavy closures that are all cannot-linked, as labels are.
    """
    links, means, known = adjacency(closures.cannot_link, len(closures)), closures.means[0], []
    candidates = np.flatnonzero(np.diff(links.first_link))
    while len(candidates):
        heaviest = candidates[closures.weights[candidates].argmax()]
        known.append(heaviest)
        partners = links.partner[links.first_link[heaviest] : links.first_link[heaviest + 1]]
        candidates = np.intersect1d(candidates, partners)
    checkpoint()
    centres = kmeans_plus_plus(closures, rng, monitor)
    classes, replaced = linear_sum_assignment(cdist(means[known], centres))
    centres[replaced] = means[known][classes]
    return centres
