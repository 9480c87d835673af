"""The parameter ``metric`` of a method, turned into the metric of a problem."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from linkmeans.algorithms.mixtures.gaussians import check_matrices
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.data.arrays import Floats
from linkmeans.data.constraints import Constraints
from linkmeans.data.problem import Problem

_LEARNING_SHARE = 0.5  # of the time limit of a method that learns its metric
_LEAST_SECONDS = 0.05  # enough to do small data justice


def with_metric(problem: Problem, metric: Any, monitor: Monitor) -> Problem:
    """The ``problem`` under ``metric``: None, a name, matrices, or a learner to be fitted."""
    if metric is None:
        return problem
    if problem.metric is not None or problem.metric_name is not None:
        raise ValueError("The problem has a metric already. Use problem.replace(metric=None).")
    if hasattr(metric, "fit"):
        check_matrices(1, problem.n_features)  # before sparse rows are made dense
        learner = clone(metric)
        with monitor.stage(_LEARNING_SHARE) as stage:
            if hasattr(learner, "time_limit") and stage.remaining < math.inf:
                check_number("time_limit", learner.time_limit, 0, above=True, none=True)
                share = max(stage.remaining, _LEAST_SECONDS)
                learner.set_params(time_limit=min(share, learner.time_limit or share))
            metric = learn_metric(learner, problem.X, problem.constraints, problem.sample_weight)
    return problem.replace(metric=metric)


def learn_metric(learner: Any, X: Floats, constraints: Constraints, weights: Floats | None) -> Any:
    """Fit the ``learner`` to the rows that have weight, and return its matrix.

    A link that follows by way of a weightless row still counts.
    """
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        X = X[rows]
        constraints = constraints[rows]
    return learner.fit(X, constraints=constraints).metric_
