"""Fitting the rule for new rows to the clustering of the sample."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from linkmeans.algorithms.guided.network import Network
from linkmeans.algorithms.guided.projection import SparseProjection, common_scaling
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.algorithms.runtime.parameters import draw_seed
from linkmeans.data.arrays import Ints
from linkmeans.data.deadline import Deadline

_LEAST_UNITS = 32
_RIDGE = 0.3
_ROUNDS, _ITERATIONS = 3, 30  # of L-BFGS; the clock is read between rounds
_LAST = -1e6  # the score of a cluster without rows, which only cannot-links drive a row to


def imitate(
    sample: Sample, labels: Ints, k: int, deadline: Deadline, rng: np.random.Generator
) -> Network:
    """The network that best gives the sample its ``labels``, for rows in the data's columns."""
    model = MLPClassifier(
        [_LEAST_UNITS + k],
        solver="lbfgs",
        alpha=_RIDGE,
        max_iter=_ITERATIONS,
        warm_start=True,
        random_state=draw_seed(rng),
    )
    projection = sample.projection
    inputs = sample.points
    if isinstance(projection, SparseProjection):  # The network can only follow a linear map.
        components = projection.components(sample.problem.points.X)
        scaling = common_scaling(components)
        inputs = scaling.apply(components)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        for _ in range(_ROUNDS):
            model.fit(inputs, labels)
            if deadline.expired:
                break

    (inner, outer), (thresholds, offsets) = model.coefs_, model.intercepts_
    weights, intercepts = np.zeros((len(outer), k)), np.full(k, _LAST)
    intercepts[model.classes_] = 0.0
    if len(model.classes_) > 1:
        scored = model.classes_[-len(offsets) :]  # Of two classes, only the second has a score.
        weights[:, scored], intercepts[scored] = outer, offsets
    if isinstance(projection, SparseProjection):
        inner = scaling.factors[:, None] * inner
        thresholds = thresholds - scaling.origin @ inner
        origin = np.zeros(len(projection.columns))
        return Network(
            origin, projection.axes @ inner, thresholds, weights, intercepts, projection.columns
        )
    if projection.axes is not None:
        inner = projection.axes @ inner
    scaling = projection.scaling
    return Network(
        scaling.origin, scaling.factors[:, None] * inner, thresholds, weights, intercepts
    )
