"""From the data's columns to the points that the models learn from."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from linkmeans.algorithms.runtime.parameters import draw_seed
from linkmeans.algorithms.runtime.pieces import pieces
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.matrices import Matrix, as_dense, cells_per_row, squared_lengths
from linkmeans.data.problem import Problem
from linkmeans.data.scaling import Scaling

_COMPONENTS = 100  # that wider data is reduced to: an embedding, say, or counts of words
_TEXT_COMPONENTS = 200  # More add little, as the last ones are held back.
_POWER_ITERATIONS = 3  # The last components need not be exact.
_MOST_SPARSE_COLUMNS = 20_000  # the commonest, which bounds the memory of the axes
_SAME_LENGTH = 0.01  # relative; it allows for half precision, and for a file's few digits


@dataclass(frozen=True)
class DenseProjection:
    """To standardised columns, or to their principal components if they are many."""

    scaling: Scaling
    axes: Floats | None = None  # (d, components)

    @classmethod
    def of(cls, X: Floats, weights: Floats, rng: np.random.Generator) -> "DenseProjection":
        scaling = Scaling.standard(X, weights)
        if X.shape[1] <= _COMPONENTS or not scaling.factors.any():
            return cls(scaling)
        lengths, axes = _singular_axes(scaling.apply(X), _COMPONENTS, rng)
        return cls(scaling, axes / np.sqrt(np.mean(lengths**2) / len(X)))

    def apply(self, X: Matrix) -> Floats:
        scaled = (self.scaling.apply(as_dense(X[part])) for part in pieces(*X.shape))
        return np.vstack([rows if self.axes is None else rows @ self.axes for rows in scaled])


@dataclass(frozen=True)
class SparseProjection:
    """Latent semantic analysis, for many columns that are mostly zero.

    They are not standardised, which would blow up the rare words.
    """

    columns: Ints  # that several rows have
    axes: Floats  # (columns, components)
    by_direction: bool  # whether the components of each row are scaled to length 1
    scaling: Scaling  # of the components

    @classmethod
    def of(cls, X: sparse.csr_array, rng: np.random.Generator) -> "SparseProjection":
        """Rows of one length, as in TF-IDF, keep one length.

        Otherwise a text of rare words would come out short, and be near to all other such texts.
        """
        counts = np.bincount(X.indices, minlength=1)
        n_kept = np.clip(np.count_nonzero(counts > 1), 1, _MOST_SPARSE_COLUMNS)
        columns = np.sort(np.argsort(-counts, kind="stable")[:n_kept])
        by_direction = _have_one_length(X)
        count = _TEXT_COMPONENTS if by_direction else _COMPONENTS
        lengths, axes = _singular_axes(X[:, columns], count, rng)
        if by_direction:  # The later components are mostly noise.
            axes *= np.sqrt(lengths / (lengths[0] or 1.0))
        unscaled = cls(columns, axes, by_direction, Scaling.identity(len(lengths)))
        return replace(unscaled, scaling=common_scaling(unscaled.apply(X)))

    def components(self, X: Matrix) -> Floats:
        """The linear part of the map."""
        parts = pieces(X.shape[0], cells_per_row(X) + self.axes.shape[1])
        return np.vstack([sparse.csr_array(X[part][:, self.columns]) @ self.axes for part in parts])

    def apply(self, X: Matrix) -> Floats:
        components = self.components(X)
        return self.scaling.apply(normalize(components) if self.by_direction else components)


def projection_of(problem: Problem, rng: np.random.Generator) -> DenseProjection | SparseProjection:
    """The values decide which, so a sparse matrix and its dense copy get the same."""
    X = problem.points.X
    if problem.n_features > _COMPONENTS and 2 * (X != 0).sum() < problem.n_rows * X.shape[1]:
        return SparseProjection.of(sparse.csr_array(X, dtype=np.float64), rng)
    return DenseProjection.of(problem.X, problem.sample_weight, rng)


def common_scaling(points: Floats) -> Scaling:
    """To mean 0, and by one factor for all columns to a mean variance of 1."""
    deviation = np.sqrt(points.var(axis=0).mean()) or 1.0
    return Scaling(points.mean(axis=0), np.full(points.shape[1], 1 / deviation))


def _singular_axes(X: Matrix, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """At most ``count`` of the largest singular values, and (d, count) their right vectors."""
    _, lengths, axes = randomized_svd(
        X, min(count, *X.shape), n_iter=_POWER_ITERATIONS, random_state=draw_seed(rng)
    )
    return lengths, np.ascontiguousarray(axes.T)


def _have_one_length(X: Matrix) -> bool:
    """Empty rows aside."""
    lengths = np.sqrt(squared_lengths(X))
    return bool(((lengths == 0) | (lengths > (1 - _SAME_LENGTH) * lengths.max())).all())
