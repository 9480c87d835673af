"""The rule for new rows: a small neural network that imitates the clustering of the sample.

Most of the models need the sample's rows, which a fitted model must not keep. The network holds
none, is saved as four arrays, and labels any number of rows quickly.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from linkmeans.algorithms.guided.sample import Sample
from linkmeans.algorithms.runtime.parameters import draw_seed
from linkmeans.algorithms.runtime.pieces import checkpoint
from linkmeans.data.arrays import Floats, Ints

_LEAST_UNITS = 32
_RIDGE = 0.3
_ROUNDS, _ITERATIONS = 3, 30  # of L-BFGS; the clock is read between rounds
_LAST = -1e6  # the score of a cluster without rows, which only cannot-links drive a row to


@dataclass(frozen=True)
class Network:
    """A row x has the scores max(0, (x − origin)·inner + thresholds)·outer + intercepts."""

    origin: Floats  # (d,)
    inner: Floats  # (d, units)
    thresholds: Floats  # (units,)
    outer: Floats  # (units, k)
    intercepts: Floats  # (k,)

    def costs(self, X: np.ndarray) -> Floats:
        """(n, k) minus the log probabilities, up to a constant in each row."""
        units = np.maximum((X - self.origin) @ self.inner + self.thresholds, 0)
        return -(units @ self.outer + self.intercepts)


def imitate(sample: Sample, labels: Ints, k: int, rng: np.random.Generator) -> Network:
    """The network that best gives the sample its ``labels``, for rows in the data's columns."""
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
            checkpoint()
            model.fit(sample.points, labels)

    (inner, outer), (thresholds, offsets) = model.coefs_, model.intercepts_
    weights, intercepts = np.zeros((len(outer), k)), np.full(k, _LAST)
    intercepts[model.classes_] = 0.0
    if len(model.classes_) > 1:
        scored = model.classes_[-len(offsets) :]  # Of two classes, only the second has a score.
        weights[:, scored], intercepts[scored] = outer, offsets
    projection = sample.projection
    if projection.axes is not None:
        inner = projection.axes @ inner
    scaling = projection.scaling
    return Network(
        scaling.origin, scaling.factors[:, None] * inner, thresholds, weights, intercepts
    )
