"""Fitting the rule for new rows to the clustering of the sample."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from linkmeans.algorithms.guided.network import Network
from linkmeans.algorithms.guided.projection import DenseProjection, common_scaling
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.algorithms.runtime.parameters import draw_seed
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.deadline import Deadline

_LEAST_UNITS = 32
_RIDGE = 0.3
_ROUNDS, _ITERATIONS = 3, 30  # of L-BFGS; the clock is read between rounds
_LAST = -1e6  # the score of a cluster without rows, which only cannot-links drive a row to


def imitate(
    sample: Sample, labels: Ints, k: int, deadline: Deadline, rng: np.random.Generator
) -> Network:
    """The network that best gives the sample its ``labels``, for rows in the data's columns."""
    projection = sample.projection
    if isinstance(projection, DenseProjection):
        network = _train(sample.points, labels, k, deadline, rng)
        inner = network.inner if projection.axes is None else projection.axes @ network.inner
        scaling = projection.scaling
        return replace(network, origin=scaling.origin, inner=scaling.factors[:, None] * inner)

    # Only the linear part of the projection can be merged into the first layer.
    components = projection.components(sample.problem.points.X)
    scaling = common_scaling(components)
    network = _train(scaling.apply(components), labels, k, deadline, rng)
    inner = scaling.factors[:, None] * network.inner
    return replace(
        network,
        columns=projection.columns,
        origin=np.zeros(len(projection.columns)),
        inner=projection.axes @ inner,
        thresholds=network.thresholds - scaling.origin @ inner,
    )


def _train(
    points: Floats, labels: Ints, k: int, deadline: Deadline, rng: np.random.Generator
) -> Network:
    model = MLPClassifier(
        [_LEAST_UNITS + k],
        solver="lbfgs",
        alpha=_RIDGE,
        max_iter=_ITERATIONS,
        warm_start=True,
        random_state=draw_seed(rng),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        for _ in range(_ROUNDS):
            model.fit(points, labels)
            if deadline.expired:
                break

    (inner, outer), (thresholds, offsets) = model.coefs_, model.intercepts_
    weights, intercepts = np.zeros((len(outer), k)), np.full(k, _LAST)
    intercepts[model.classes_] = 0.0
    if len(model.classes_) > 1:
        scored = model.classes_[-len(offsets) :]  # Of two classes, only the second has a score.
        weights[:, scored], intercepts[scored] = outer, offsets
    return Network(np.zeros(len(inner)), inner, thresholds, weights, intercepts)
