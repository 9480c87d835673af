"""Rows as unit vectors. The squared distance of two is twice their cosine distance."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from linkmeans.data.arrays import Ints, squared_norms
from linkmeans.data.matrices import Matrix, as_matrix, row_blocks

_ROWS_NAMED = 8
_MANY_VALUES = 2**20  # Fewer take at most 8 MB in double precision.


def to_unit_vectors(X: Matrix) -> Matrix:
    """Each row over its length, in double precision. No row may be all zeros.

    Dividing by the largest entry first keeps the squares in range, and multiples of a row equal.
    """
    if isinstance(X, np.ndarray):
        largest = np.maximum(X.max(axis=1), -X.min(axis=1))
        vectors = np.divide(X, largest[:, None], dtype=np.float64)
        vectors /= np.sqrt(squared_norms(vectors))[:, None]
        return vectors
    starts, counts = X.indptr[:-1], np.diff(X.indptr)
    largest = np.maximum.reduceat(np.abs(X.data), starts)
    values = np.divide(X.data, largest.repeat(counts), dtype=np.float64)
    values /= np.sqrt(np.add.reduceat(values**2, starts)).repeat(counts)
    return sparse.csr_array((values, X.indices, X.indptr), X.shape)


def zero_rows(X: Matrix) -> Ints:
    """The positions of the rows that have no direction."""
    filled = X.any(axis=1) if isinstance(X, np.ndarray) else np.diff(X.indptr) > 0
    return np.flatnonzero(~filled)


def refuse_zero_rows(X: Matrix) -> None:
    """Refuse them by their positions."""
    rows = zero_rows(X)
    if len(rows) > 0:
        raise ValueError(f"In X, counting from 0, {without_direction(rows, str)}")


def without_direction(rows: Ints, name: Callable[[int], str]) -> str:
    """What is wrong with these rows of zeros, and the ways out."""
    named = ", ".join(map(name, rows[:_ROWS_NAMED]))
    if len(rows) > _ROWS_NAMED:
        named += f" and {len(rows) - _ROWS_NAMED:,} more"
    subject = f"row {named} is" if len(rows) == 1 else f"rows {named} are"
    return (
        f"{subject} all zeros, as for a text without a known word. The cosine metric needs a "
        "direction in every row, so leave such rows out or use the Euclidean one."
    )


def unit_vectors_to_keep(X: Matrix) -> Matrix:
    """Those of the rows of a fit. A large table of single precision keeps that precision."""
    if not _is_large_and_single(X):
        return to_unit_vectors(X)
    if not isinstance(X, np.ndarray):
        return as_matrix(to_unit_vectors(X).astype(np.float32))
    vectors = np.empty(X.shape, np.float32)
    for part in row_blocks(*X.shape):
        vectors[part] = to_unit_vectors(X[part])
    return vectors


def _is_large_and_single(X: Matrix) -> bool:
    """The values decide, and not their type, since a file gives the same ones as doubles.

    So they have the same unit vectors either way, and a proof for one holds for the other.
    """
    values = X.reshape(-1) if isinstance(X, np.ndarray) else X.data
    if np.count_nonzero(values) <= _MANY_VALUES:
        return False
    with np.errstate(over="ignore"):
        parts = (values[part] for part in row_blocks(len(values), 1))
        return all((part.astype(np.float32) == part).all() for part in parts)
