"""The starts, restarts and stopping that EM, fuzzy c-means and MPCK-means share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from linkmeans.algorithms.descent import Descent
from linkmeans.algorithms.monitor import Monitor
from linkmeans.algorithms.starts import first_clustering, kmeans_plus_plus
from linkmeans.data.arrays import Ints
from linkmeans.data.closures import Closures
from linkmeans.data.problem import Problem
from linkmeans.data.result import StopReason


@dataclass(frozen=True)
class Iterate:
    """Where a method stands after an iteration."""

    model: Any
    objective: float  # to be minimised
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

    Returns the best end point, the objectives on the way to it, and why the work stopped.
    """
    ends: dict[int, tuple[Iterate, list[float], StopReason]] = {}
    cut_short: StopReason | None = None
    try:
        for run, labels in enumerate(starts):
            path: list[float] = []
            for iterate in steps(labels):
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
        if not ends:
            raise
        cut_short = "interrupted"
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
            seeds = "k-means++" if run else _seeded_partition(closures, rng)
            labels = first_clustering(problem, seeds, rng, monitor)
            yield closures.expand(Descent(closures).run(labels, monitor)[0])
        else:
            yield closures.expand(first_clustering(problem, init, rng, monitor))


def _seeded_partition(closures: Closures, rng: np.random.Generator) -> Ints:
    """Rows by their nearest k-means++ centre, once known classes have replaced those nearest them.

    The known classes are heavy closures that are all cannot-linked, as labels are.
    """
    links, means, known = closures.cannot_link, closures.means[0], []
    candidates = np.unique(links)
    while len(candidates):
        known.append(candidates[closures.weights[candidates].argmax()])
        candidates = np.intersect1d(candidates, links[:, ::-1][links == known[-1]])
    centres = kmeans_plus_plus(closures, rng)
    classes, replaced = linear_sum_assignment(cdist(means[known], centres))
    centres[replaced] = means[known][classes]
    return closures.expand(cdist(means, centres, "sqeuclidean").argmin(axis=1))
