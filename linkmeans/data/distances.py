"""Distances from rows to centres, by matrix products wherever rounding cannot matter.

The *direct* squared distance sums the squares of differences. It defines the labels, but is slow.
The expansion |x|² − 2x·c + |c|² is one matrix product, with an error below a known share of
|x|² + |c|². What that error leaves in doubt is computed directly.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from linkmeans.data.arrays import Bools, Floats, Ints, squared_norms
from linkmeans.data.matrices import Matrix, as_dense, dense_rows, row_blocks, squared_lengths
from linkmeans.data.metric import centres_in_metric, in_metric, squared_distances

_LITTLE_WORK = 200_000  # rows × centres × columns, which take less than setting up a product
_FEW_ROWS = 4  # Likewise, as a product begins with a copy of the centres.
_FEW_COLUMNS = 16  # up to which a whole table is as quick to compute directly
_CANCELLED = 1e-4  # of |x|²; a smaller expansion has lost too many digits
_SINGLE_RANGE = 1e-20, 1e20  # of |c|², within which single precision has room for the products
_ROWS_SETTLED_TOGETHER = 16  # They share their centres in doubt, so more would waste work.


class Expansion:
    """The expansion for (k, d) ``centres`` in one precision. Rows have only these ``columns``."""

    def __init__(self, centres: Floats, dtype: type, columns: Ints) -> None:
        self.dtype = dtype
        self.norms = squared_norms(centres)
        # A sum of d terms errs by d roundings, in this precision and in the direct distance.
        roundings = centres.shape[1] + 8
        self.error = roundings * float(np.finfo(dtype).eps + 2 * np.finfo(np.float64).eps)
        self.underflow = roundings * float(np.finfo(dtype).tiny)
        self._slopes: np.ndarray = np.ascontiguousarray(centres.T[columns], dtype)
        self._slopes *= -2
        self._lowered_norms = ((1 - self.error) * self.norms).astype(dtype)

    def table(self, X: Matrix) -> tuple[Floats, Bools]:
        """(n, k) the squared distances, and which have cancelled or may tie for a row's least."""
        lengths = squared_lengths(X)
        squares = X @ self._slopes
        squares += self.norms
        squares += lengths[:, None]
        least = squares.min(axis=1)
        # As |c|² ≤ 2|x|² + 2|x − c|², this covers the errors of the least and of any rival.
        tied = least + 8 * (self.error * (lengths + np.abs(least)) + self.underflow)
        cancelled = _CANCELLED * lengths + self.underflow
        in_doubt = ~(squares > np.maximum(tied, cancelled)[:, None])
        in_doubt[(np.count_nonzero(in_doubt, axis=1) == 1) & (least > cancelled)] = False
        return squares, in_doubt

    def nearest(self, X: Matrix) -> tuple[Ints, Bools]:
        """Each row's nearest centre, and whether rounding cannot have changed that."""
        scores = X @ self._slopes  # without |x|², which all centres share
        scores += self._lowered_norms  # so that a far centre's own error does not widen the margin
        each = np.arange(len(scores))
        best = scores.argmin(axis=1)
        least = scores[each, best]
        scores[each, best] = np.inf
        lead = scores[each, scores.argmin(axis=1)] - least
        lengths = squared_norms(X) if isinstance(X, np.ndarray) else squared_lengths(X)
        return best, lead > 2 * (self.error * (lengths + self.norms[best]) + self.underflow)


class Distances:
    """From blocks of the ``rows`` to (k, d) ``centres``, in the metrics with these ``factors``.

    Dense rows are measured from the ``origin``, which keeps a large offset out of the products.
    """

    def __init__(
        self, rows: Matrix, centres: Floats, origin: Floats, factors: Floats | None
    ) -> None:
        self._centres = centres
        self._origin = origin
        self._factors = factors
        self._stays_sparse = factors is None and not isinstance(rows, np.ndarray)
        self._tries_single = not self._stays_sparse
        self._columns = _columns_in_use(rows) if factors is None else np.arange(len(origin))
        self._non_zeros: dict[int, Ints] = {}  # the columns of those centres that were in doubt

    def table(self, X: Matrix) -> Floats:
        """(n, k) squared. Its least entry in a row is that of the direct distances."""
        if not self._products_pay(X) or X.shape[1] <= _FEW_COLUMNS:
            return self._direct(X)
        with np.errstate(over="ignore", invalid="ignore"):
            squares, in_doubt = self._double.table(self._coordinates(X, np.float64))
        doubtful = np.flatnonzero(in_doubt.any(axis=1))
        for start in range(0, len(doubtful), _ROWS_SETTLED_TOGETHER):
            rows = doubtful[start : start + _ROWS_SETTLED_TOGETHER]
            clusters = np.flatnonzero(in_doubt[rows].any(axis=0))
            squares[np.ix_(rows, clusters)] = self._direct(X[rows], clusters)
        return squares

    def nearest(self, X: Matrix) -> Ints:
        """Each row's nearest centre by the direct distances; of equals, the first."""
        if not self._products_pay(X):
            return self._direct(X).argmin(axis=1)
        if not self._tries_single or self._single is None:
            return self._nearest_in_double(X)
        labels, doubtful = self._screen(X, self._single)
        # It takes half as long as double precision, and so must settle half of the rows.
        self._tries_single = 2 * len(doubtful) < len(labels)
        if len(doubtful):
            labels[doubtful] = self._nearest_in_double(X[doubtful])
        return labels

    def to_nearest(self, X: Matrix) -> Floats:
        """(n,) the squared distances to the nearest centres."""
        if self._stays_sparse or not self._products_pay(X):
            return self.table(X).min(axis=1)
        return squared_norms(self._coordinates(X, np.float64) - self._shifted[self.nearest(X)])

    def _nearest_in_double(self, X: Matrix) -> Ints:
        labels, doubtful = self._screen(X, self._double)
        if len(doubtful):
            labels[doubtful] = self.table(X[doubtful]).argmin(axis=1)
        return labels

    def _screen(self, X: Matrix, expansion: Expansion) -> tuple[Ints, Ints]:
        """Labels, and the rows for which they are in doubt. An overflow leaves its row so."""
        with np.errstate(over="ignore", invalid="ignore"):
            labels, sure = expansion.nearest(self._coordinates(X, expansion.dtype))
        return labels, np.flatnonzero(~sure)

    def _products_pay(self, X: Matrix) -> bool:
        if self._factors is not None and len(self._factors) > 1:
            return False
        if self._stays_sparse:
            return True
        return X.shape[0] > _FEW_ROWS and X.shape[0] * self._centres.size > _LITTLE_WORK

    @cached_property
    def _shifted(self) -> Floats:
        return centres_in_metric(self._centres - self._origin, self._factors)

    @cached_property
    def _double(self) -> Expansion:
        centres = self._centres if self._stays_sparse else self._shifted
        return Expansion(centres, np.float64, self._columns)

    @cached_property
    def _single(self) -> Expansion | None:
        least, most = _SINGLE_RANGE
        fits = least < squared_norms(self._shifted).max() < most
        return Expansion(self._shifted, np.float32, self._columns) if fits else None

    def _coordinates(self, X: Matrix, dtype: type) -> Matrix:
        """The rows as the expansion takes them."""
        if self._stays_sparse:
            return X[:, self._columns]
        if self._factors is not None:
            return in_metric(self._offsets(X), self._factors)[0].astype(dtype, copy=False)
        return np.subtract(X, self._origin, out=np.empty(X.shape, dtype))

    def _offsets(self, X: Matrix) -> Floats:
        return as_dense(X) - self._origin

    def _direct(self, X: Matrix, clusters: Ints | slice = slice(None)) -> Floats:
        """(n, clusters). With a metric for each cluster, it takes all of them."""
        if self._stays_sparse:
            return self._direct_of_sparse(X, np.arange(len(self._centres))[clusters])
        factors, centres = self._factors, self._shifted[clusters]
        squares = np.empty((X.shape[0], len(centres)))
        for part in row_blocks(*X.shape):
            rows = self._offsets(X[part])
            if factors is None or len(factors) == 1:
                squares[part] = squared_distances(in_metric(rows, factors), centres)
            else:  # One metric at a time, since all at once would take k copies of the rows.
                for cluster, factor in enumerate(factors):
                    own = squared_distances((rows @ factor)[None], centres[[cluster]])
                    squares[part, cluster] = own[:, 0]
        return squares

    def _direct_of_sparse(self, X: sparse.csr_array, clusters: Ints) -> Floats:
        """Columns in which all these rows and centres are zero add nothing, and are left out."""
        in_centres = [self._columns_of_centre(cluster) for cluster in clusters]
        columns = np.unique(np.concatenate([X.indices, *in_centres]))
        X, origin = X[:, columns], self._origin[columns]
        centres = self._centres[np.ix_(clusters, columns)] - origin
        blocks = (dense_rows(X, part) - origin for part in row_blocks(*X.shape))
        return np.vstack([squared_distances(rows[None], centres) for rows in blocks])

    def _columns_of_centre(self, cluster: int) -> Ints:
        if cluster not in self._non_zeros:
            self._non_zeros[cluster] = np.flatnonzero(self._centres[cluster])
        return self._non_zeros[cluster]


def _columns_in_use(X: Matrix) -> Ints:
    """Only these columns of the centres are copied, which for a few texts are few."""
    if isinstance(X, np.ndarray):
        return np.arange(X.shape[1])
    in_use = np.zeros(X.shape[1], bool)
    in_use[X.indices] = True
    return np.flatnonzero(in_use)
