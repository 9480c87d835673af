"""The parameter ``metric`` of a method, turned into the metric of a problem."""

import math
from typing import Any

from sklearn.base import clone

from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.data.problem import Problem

_LEARNING_SHARE = 0.5  # of the time limit of a method that learns its metric
_LEAST_SECONDS = 0.05  # enough to do small data justice


def with_metric(problem: Problem, metric: Any, monitor: Monitor) -> Problem:
    """The ``problem`` under ``metric``: None, matrices, or a learner that is still to be fitted."""
    if metric is None:
        return problem
    if problem.metric is not None:
        raise ValueError("The problem has a metric already. Use problem.replace(metric=None).")
    if hasattr(metric, "fit"):
        learner = clone(metric)
        with monitor.stage(_LEARNING_SHARE) as stage:
            if hasattr(learner, "time_limit") and stage.remaining < math.inf:
                check_number("time_limit", learner.time_limit, 0, above=True, none=True)
                share = max(stage.remaining, _LEAST_SECONDS)
                learner.set_params(time_limit=min(share, learner.time_limit or share))
            metric = learner.fit(problem.X, constraints=problem.constraints).metric_
    return problem.replace(metric=metric)
