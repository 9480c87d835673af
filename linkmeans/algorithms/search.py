"""The default method: independent evolutionary searches that pool their results in rounds."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import Parallel, delayed

from linkmeans.algorithms.descent import Descent
from linkmeans.algorithms.evolution import Member, evolve, fittest
from linkmeans.algorithms.monitor import Monitor
from linkmeans.algorithms.starts import first_clustering
from linkmeans.algorithms.workers import Deadline, count_workers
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
    share: float = 1.0,
    backend: "Backend | None" = None,
) -> Result:
    closures = problem.closures
    descent = Descent(closures)
    descent.load(first_clustering(problem, init, rng, monitor, backend))
    descent.descend(monitor)
    members = [Member.of(descent)]
    monitor.record("search", members[0].objective)
    reason: StopReason = "converged"
    deadline = Deadline(monitor.remaining * share)
    if closures.n_clusters > 1:
        for _ in range(math.ceil(2 * effort)):
            found = Parallel(count_workers(n_jobs), prefer="threads")(
                delayed(evolve)(closures, descent.space, members, 5e7, child, deadline)
                for child in rng.spawn(2)
            )
            members = fittest([member for island in found for member in island])
    return monitor.result("search", problem, closures.expand(members[0].labels), reason)
