"""The rule for new rows: a small neural network that imitates the clustering of the sample.

Most of the models need the sample's rows, which a fitted model must not keep. The network holds
none, is saved as five arrays, and labels any number of rows quickly.
"""

from dataclasses import dataclass

import numpy as np

from linkmeans.data.arrays import Floats
from linkmeans.data.scaling import standard_deviations

_ROWS_FOR_IMPORTANCES = 500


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
