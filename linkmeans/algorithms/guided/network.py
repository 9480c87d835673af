"""The rule for new rows: a small neural network that imitates the clustering of the sample.

Most of the models need the sample's rows, which a fitted model must not keep. The network holds
none, is saved as five arrays, and labels any number of rows quickly.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from linkmeans.algorithms.classifiers.softmax import softmax
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.algorithms.runtime.parameters import draw_seed
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.scaling import standard_deviations

_LEAST_UNITS = 32
_RIDGE = 0.3
_ROUNDS, _ITERATIONS = 3, 30  # of L-BFGS; the clock is read between rounds
_ROWS_FOR_IMPORTANCES = 500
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
        return -(self._units(X) @ self.outer + self.intercepts)

    def probabilities(self, X: np.ndarray) -> Floats:
        return softmax(-self.costs(X))

    def importances(self, X: Floats) -> Floats:
        """(d,) each column's share in what decides between a row's two likeliest clusters.

        That is the mean square, over rows like ``X``, of the change in the difference of their
        scores when the column moves by its standard deviation.
        """
        deviations = standard_deviations(X)
        X = X[:: len(X) // _ROWS_FOR_IMPORTANCES + 1]
        best, second = np.argsort(self.costs(X), axis=1)[:, :2].T
        by_unit = (self._units(X) > 0) * (self.outer[:, best] - self.outer[:, second]).T
        squares = np.mean((by_unit @ self.inner.T * deviations) ** 2, axis=0)
        return squares / (squares.sum() or 1.0)

    def _units(self, X: np.ndarray) -> Floats:
        return np.maximum((X - self.origin) @ self.inner + self.thresholds, 0)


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
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        for _ in range(_ROUNDS):
            model.fit(sample.points, labels)
            if deadline.expired:
                break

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
