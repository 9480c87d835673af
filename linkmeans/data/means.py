"""The closures' means, in the three forms in which they are stored.

All are measured from ``Problem.origin``, and give the same numbers in double precision.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist

from linkmeans.data.arrays import Floats, Ints, group_means, group_shares, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.matrices import (
    Matrix,
    as_dense,
    dense_rows,
    row_blocks,
    squared_lengths,
)
from linkmeans.data.metric import in_metric, squared_distances
from linkmeans.data.points import Points
from linkmeans.data.scatter import dense_groups, sparse_groups

# Means are wide if matrix products save more than it takes to keep a copy for them.
_LEAST_WIDE_COLUMNS = 48
_LEAST_WIDE_CELLS = 200_000
NOT_HELD = -1

# A rotation costs m²·d, and saves a search d − m columns.
_LEAST_COLUMNS_PER_CLOSURE = 2
_MOST_ROTATED = 3000  # closures
_COLUMNS_PER_STEP = 4  # for each closure; the triangle so far then adds a quarter to the work
_LEAST_STEP = 1000  # columns

# A few columns *drown* the others if these have less than a share of a row's squared length.
# Products then round away what the others add to a distance, which only differences keep.
_DROWNING_COLUMNS = 16
_DROWNED_IN_SINGLE = 1e-5
_DROWNED_IN_DOUBLE = 1e-9
_OUTLIERS = 0.01  # of the closures: too few to matter to the SSE


class Means(ABC):
    """The means of m closures in d columns, in the coordinates of each of g metrics."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """(g, m, d)"""

    @property
    @abstractmethod
    def dense(self) -> Floats:
        """(g, m, d) all of them."""

    @abstractmethod
    def at(self, which: Ints | slice) -> Floats:
        """(g, n, d) those of some closures."""

    @abstractmethod
    def subset(self, which: Ints) -> "Means":
        """Those of some closures, in this form."""

    @abstractmethod
    def distances_to(self, points: Floats, metric: int | None = None) -> Floats:
        """(m, n) squared, and good enough to guide a search.

        The ``points`` are in the coordinates of one ``metric``, or else are the clusters' centres.
        """

    @abstractmethod
    def of_groups(self, weights: Floats, groups: Ints, n_groups: int) -> Matrix:
        """(n_groups, d) the ``compact`` means of groups under the first metric, likewise."""

    @property
    @abstractmethod
    def squared_norms(self) -> Floats:
        """(g, m)"""

    @abstractmethod
    def narrowed(self) -> "Means":
        """The same distances for a search: in fewer columns, and dense if products blur them."""

    @property
    def cells_each(self) -> float:
        """How many numbers a mean has, on average."""
        return self.shape[2]

    def distances_from(self, which: Ints | slice, centres: Floats) -> Floats:
        """(n, k) squared, from some closures to the clusters' centres, in double precision."""
        return squared_distances(self.at(which), centres)

    def compact(self, centres: Floats) -> Matrix:
        """(k, d) ``centres`` in the form that takes least room."""
        return centres


@dataclass(frozen=True)
class DenseMeans(Means):
    """One array. It alone can hold a metric for each cluster."""

    array: Floats  # (g, m, d)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def dense(self) -> Floats:
        return self.array

    def at(self, which: Ints | slice) -> Floats:
        return self.array[:, which]

    def subset(self, which: Ints) -> Means:
        return DenseMeans(self.array[:, which])

    def distances_to(self, points: Floats, metric: int | None = None) -> Floats:
        if metric is None:
            return squared_distances(self.array, points)
        return cdist(points, self.array[metric], "sqeuclidean").T  # quicker for few points

    def of_groups(self, weights: Floats, groups: Ints, n_groups: int) -> Matrix:
        return group_means(self.array[0], weights, groups, n_groups)

    @property
    def squared_norms(self) -> Floats:
        return squared_norms(self.array)

    def narrowed(self) -> Means:
        if not _rotation_pays(*self.shape):
            return self
        return DenseMeans(_rotated(self, lambda columns: self.array[:, :, columns]))


class RoundedMeans(NamedTuple):
    """Means in single precision, for matrix products."""

    values: NDArray[np.float32]  # (m, d) in the ``unit``
    unit: float  # a power of two, in which no mean is longer than 1


@dataclass(frozen=True)
class WideMeans(Means):
    """Many columns. A closure that is one row of single precision is read from the user's array."""

    held: Floats  # (h, d) the other means
    place: Ints  # (m,) of each closure in ``held``, or NOT_HELD
    rows: NDArray[np.float32]  # (n, d) the user's; none if all means are held
    row: Ints  # (m,) each closure's first
    origin: Floats  # (d,) which ``rows`` still include

    @classmethod
    def holding(cls, means: Floats) -> "WideMeans":
        m, d = means.shape
        return cls(means, np.arange(m), np.empty((0, d), np.float32), np.arange(m), np.zeros(d))

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, len(self.place), len(self.origin)

    @cached_property
    def dense(self) -> Floats:
        if np.array_equal(self.place, np.arange(len(self.held))):
            return self.held[None]
        return self.at(slice(None))

    def at(self, which: Ints | slice) -> Floats:
        place = self.place[which]
        is_held = place != NOT_HELD
        if is_held.all():
            return self.held[None, place]
        means = self.rows[self.row[which]] - self.origin
        means[is_held] = self.held[place[is_held]]
        return means[None]

    def subset(self, which: Ints) -> Means:
        return replace(self, place=self.place[which], row=self.row[which])

    def distances_to(self, points: Floats, metric: int | None = None) -> Floats:
        values, unit = self.rounded
        products = values @ (points / unit).astype(np.float32).T
        return _from_products(self, np.multiply(products, unit**2, dtype=np.float64), points)

    def of_groups(self, weights: Floats, groups: Ints, n_groups: int) -> Matrix:
        values, unit = self.rounded
        averaging = group_shares(weights, groups, n_groups).astype(np.float32)
        return unit * (averaging @ values).astype(np.float64)

    @cached_property
    def squared_norms(self) -> Floats:
        return np.hstack([squared_norms(self.at(part)) for part in row_blocks(*self.shape[1:])])

    @cached_property
    def rounded(self) -> RoundedMeans:
        unit = float(np.ldexp(1.0, np.frexp(np.sqrt(self.squared_norms.max()))[1]))
        values = np.empty(self.shape[1:], np.float32)
        for part in row_blocks(*values.shape):
            values[part] = self.at(part)[0] / unit
        return RoundedMeans(values, unit)

    def narrowed(self) -> Means:
        def in_columns(columns: slice) -> Floats:
            held, rows, origin = self.held[:, columns], self.rows[:, columns], self.origin[columns]
            return replace(self, held=held, rows=rows, origin=origin).at(slice(None))

        values, unit = self.rounded
        by_column = unit**2 * squared_lengths(values.T)
        if _are_drowned(self, by_column, _DROWNED_IN_SINGLE):
            return DenseMeans(self.dense).narrowed()
        return _stored(_rotated(self, in_columns)) if _rotation_pays(*self.shape) else self


@dataclass(frozen=True)
class SparseMeans(Means):
    """Mostly zeros, as the origin is zero in every column that is."""

    matrix: sparse.csr_array  # (m, d) in double precision, with 32-bit indices

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, *self.matrix.shape

    @cached_property
    def dense(self) -> Floats:
        return as_dense(self.matrix)[None]

    def at(self, which: Ints | slice) -> Floats:
        return self.matrix[which].toarray()[None]

    def subset(self, which: Ints) -> Means:
        return SparseMeans(self.matrix[which])

    def distances_to(self, points: Floats, metric: int | None = None) -> Floats:
        return _from_products(self, self.matrix @ points.T, points)

    def of_groups(self, weights: Floats, groups: Ints, n_groups: int) -> Matrix:
        return group_shares(weights, groups, n_groups).tocsr() @ self.matrix

    @cached_property
    def squared_norms(self) -> Floats:
        return squared_lengths(self.matrix)[None]

    @property
    def cells_each(self) -> float:
        return self.matrix.nnz / self.matrix.shape[0]

    def distances_from(self, which: Ints | slice, centres: Floats) -> Floats:
        return SparseMeans(self.matrix[which]).distances_to(centres)

    def compact(self, centres: Floats) -> Matrix:
        return sparse.csr_array(centres)

    def narrowed(self) -> Means:
        """Without the empty columns, as most are after feature hashing."""
        by_column = np.bincount(self.matrix.indices, self.matrix.data**2).astype(np.float64)
        used = np.flatnonzero(by_column)
        means = self if len(used) == self.shape[2] else SparseMeans(self.matrix[:, used])
        if not _are_drowned(self, by_column, _DROWNED_IN_DOUBLE):
            return means
        work = f"Column {by_column.argmax()} is so much larger than the others that the search"
        dense = as_dense(means.matrix, work, "Scale that column down, or leave it out.")
        return DenseMeans(dense[None]).narrowed()


def _from_products(means: Means, products: Floats, points: Floats) -> Floats:
    """Squared distances, in the place of the (m, n) ``products`` of ``means`` and ``points``."""
    products *= -2
    products += means.squared_norms.T
    products += squared_norms(points)
    return products.clip(min=0, out=products)


def _are_drowned(means: Means, by_column: Floats, share: float) -> bool:
    """``by_column`` is the sum of the means' squares in each."""
    of_the_others = np.sort(by_column)[:-_DROWNING_COLUMNS].sum() / means.shape[1]
    return bool(np.mean(share * means.squared_norms > of_the_others) > _OUTLIERS)


def _rotation_pays(g: int, m: int, d: int) -> bool:
    return d > _LEAST_COLUMNS_PER_CLOSURE * m and m <= _MOST_ROTATED


def _rotated(means: Means, in_columns: Callable[[slice], Floats]) -> Floats:
    """(g, m, m) the means in as few columns as they span: by QR, a block at a time."""
    g, m, d = means.shape
    triangles: Any = np.empty((g, 0, m))
    step = max(_COLUMNS_PER_STEP * m, _LEAST_STEP)
    for start in range(0, d, step):
        block = in_columns(slice(start, start + step)).transpose(0, 2, 1)
        triangles = np.linalg.qr(np.concatenate([triangles, block], axis=1), mode="r")
    return np.ascontiguousarray(triangles.transpose(0, 2, 1))


def _stored(means: Floats) -> Means:
    """(g, m, d) ``means`` in the form that suits their shape."""
    return WideMeans.holding(means[0]) if _are_wide(*means.shape) else DenseMeans(means)


def _are_wide(g: int, m: int, d: int) -> bool:
    return g == 1 and d >= _LEAST_WIDE_COLUMNS and m * d >= _LEAST_WIDE_CELLS


def means_and_scatter(points: Points, origin: Floats, links: Constraints) -> tuple[Means, Floats]:
    """The means of the must-link closures, and (g, m) the SSE inside each."""
    X, of_row, first_rows = points.X, links.closure_of, links.first_rows
    linked = np.flatnonzero(np.bincount(of_row)[of_row] > 1)  # the rows that are not alone
    if not isinstance(X, np.ndarray):
        return _of_sparse_rows(X, points.weights, origin, links, linked)
    merged, slot = np.unique(of_row[linked], return_inverse=True)
    shifts, inside = dense_groups(
        X, linked, points.weights[linked], slot, first_rows[merged], points.factors
    )
    scatter = np.zeros((len(inside), len(first_rows)))
    scatter[:, merged] = inside

    single = X.dtype == np.float32 and points.factors is None
    if single and _are_wide(1, len(first_rows), X.shape[1]):
        place = np.full(len(first_rows), NOT_HELD)
        place[merged] = np.arange(len(merged))
        held = X[first_rows[merged]] - origin + shifts
        return WideMeans(held, place, X, first_rows, origin), scatter
    means = dense_rows(X, first_rows)
    means -= origin
    means[merged] += shifts
    return _stored(in_metric(means, points.factors)), scatter


def _of_sparse_rows(
    X: sparse.csr_array, weights: Floats, origin: Floats, links: Constraints, linked: Ints
) -> tuple[Means, Floats]:
    """A closure stands at its first row, unless it has several and some weight."""
    m, of_row = links.n_closures, links.closure_of
    X = X.astype(np.float64, copy=False)
    if origin.any():
        X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None])
    means, scatter = X, np.zeros(m)
    if len(linked) > 0:
        weighed = linked[weights[linked] > 0]
        means, scatter = sparse_groups(X[weighed], weights[weighed], of_row[weighed], m)
        at_first_row = np.bincount(of_row[weighed], minlength=m) == 0
        means = means + sparse.diags_array(at_first_row.astype(np.float64)) @ X[links.first_rows]
    columns = means.indices.astype(np.int32, copy=False)
    starts = means.indptr.astype(np.int32, copy=False)
    return SparseMeans(sparse.csr_array((means.data, columns, starts), means.shape)), scatter[None]
