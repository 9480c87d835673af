"""The rule for new rows: a small neural network that imitates the clustering of the sample.

Most of the models need the sample's rows, which a fitted model must not keep. The network holds
none, is saved as five arrays, and labels any number of rows quickly.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.matrices import Matrix, as_dense, cells_per_row, row_blocks
from linkmeans.data.scaling import standard_deviations

_ROWS_FOR_IMPORTANCES = 500


@dataclass(frozen=True)
class Network:
    """A row x has the scores max(0, (x − origin)·inner + thresholds)·outer + intercepts.

    For sparse data it reads only some ``columns``, and its origin is zero.
    """

    origin: Floats  # (d,)
    inner: Floats  # (d, units)
    thresholds: Floats  # (units,)
    outer: Floats  # (units, k)
    intercepts: Floats  # (k,)
    columns: Ints | None = None  # (d,) of the data; None for all

    def costs(self, X: Matrix) -> Floats:
        """(n, k) minus the log probabilities, up to a constant in each row."""
        return np.vstack([self._costs(X[part]) for part in self.parts(X)])

    def labels(self, X: Matrix) -> Ints:
        """Each row's cluster of least cost."""
        return np.concatenate([self._costs(X[part]).argmin(axis=1) for part in self.parts(X)])

    def parts(self, X: Matrix) -> list[slice]:
        """Runs of rows whose tables are small."""
        n, d = X.shape
        cells_each = d if self.columns is None else cells_per_row(X)
        return row_blocks(n, cells_each + sum(self.outer.shape))

    def importances(self, X: Matrix) -> Floats:
        """Each column's share in what decides between a row's two likeliest clusters.

        That is the mean square, over rows like ``X``, of the change in the difference of their
        scores when the column moves by its standard deviation.
        """
        few = X[:: X.shape[0] // _ROWS_FOR_IMPORTANCES + 1]
        best, second = np.argsort(self._costs(few), axis=1)[:, :2].T
        by_unit = (self._units(few) > 0) * (self.outer[:, best] - self.outer[:, second]).T
        slopes = self.inner * self._deviations(X)[:, None]
        squares = (slopes @ (by_unit.T @ by_unit) * slopes).sum(axis=1).clip(min=0)
        return self._widened(squares / (squares.sum() or 1.0), X.shape[1])

    def on_all_columns(self, n_columns: int) -> "Network":
        """The same rule, with zeros for the columns that it does not read."""
        origin, inner = (self._widened(part, n_columns) for part in (self.origin, self.inner))
        return replace(self, origin=origin, inner=inner, columns=None)

    def _widened(self, values: Floats, n_columns: int) -> Floats:
        if self.columns is None:
            return values
        wide = np.zeros((n_columns, *values.shape[1:]))
        wide[self.columns] = values
        return wide

    def _deviations(self, X: Matrix) -> Floats:
        if self.columns is None:
            return standard_deviations(as_dense(X).astype(np.float64, copy=False))
        from sklearn.utils.sparsefuncs import mean_variance_axis  # too slow to load for predict

        read = sparse.csr_array(X[:, self.columns], dtype=np.float64)
        return np.sqrt(mean_variance_axis(read, axis=0)[1])

    def _costs(self, X: Matrix) -> Floats:
        return -(self._units(X) @ self.outer + self.intercepts)

    def _units(self, X: Matrix) -> Floats:
        inputs = as_dense(X) - self.origin if self.columns is None else X[:, self.columns]
        return np.maximum(inputs @ self.inner + self.thresholds, 0)
