"""The user's rows as they came: dense in single or double precision, or sparse.

All arithmetic on them is in double precision, and takes a part of them at a time.
"""

import warnings
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.limits import MAX_CELLS, MAX_CELLS_MADE_DENSE, check_size

Matrix: TypeAlias = np.ndarray | sparse.csr_array

LARGEST_VALUE = 1e100  # squares of sums of such values still fit a float
_CELLS_PER_BLOCK = 2**21  # 16 MB in double precision
_LEAST_BLOCK_WIDTH = 16  # columns of single precision, which fill a line of the processor's cache
# Dense rows are quicker to work with, so a sparse matrix stays so only if that saves much.
_FEW_CELLS = 100_000
_CELLS_PER_ENTRY = 4
_CELLS_WORTH_A_WARNING = 12_500_000  # 100 MB
_OTHER_WAYS = (
    'ConstrainedKMeans with method="search" and GuidedClustering keep rows sparse. For other '
    "methods, reduce the columns first, as by scikit-learn's TruncatedSVD, or pass X.toarray()."
)


def as_matrix(X: Any) -> Matrix:
    """A table of numbers as a C-ordered array, or as canonical CSR. ``X`` is never altered."""
    if isinstance(X, pd.DataFrame) and hasattr(X, "sparse") and _fills_with_zeros(X):
        X = X.sparse.to_coo()
    dtype = np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
    try:
        matrix = _canonical(X, dtype) if sparse.issparse(X) else np.ascontiguousarray(X, dtype)
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must be a table of numbers: {error}") from None
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"X needs at least one row and one column, but has shape {matrix.shape}.")
    check_size("Rows × columns", matrix.size, MAX_CELLS, "Use fewer rows or columns.")
    return matrix


def _fills_with_zeros(frame: pd.DataFrame) -> bool:
    return frame.shape[1] > 0 and all(dtype.fill_value == 0 for dtype in frame.dtypes)


def _canonical(X: Any, dtype: type) -> Matrix:
    matrix = sparse.csr_array(X, dtype=dtype)
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    n_rows, n_columns = matrix.shape[0], matrix.shape[-1]
    if n_rows * n_columns <= max(_FEW_CELLS, _CELLS_PER_ENTRY * (matrix.nnz + n_rows)):
        return matrix.toarray()
    return matrix


def check_values(X: Matrix) -> float:
    """The largest absolute value. Refuses those whose squares would overflow."""
    largest = largest_value(X)
    if not largest < LARGEST_VALUE:
        row, column = _first_too_large(X)
        raise ValueError(
            f"X holds {X[row, column]} in row {row}, column {column}. NaN, infinity and values "
            f"beyond {LARGEST_VALUE:g} cannot be clustered."
        )
    return largest


def largest_value(X: Matrix) -> float:
    """The largest absolute value, or NaN if there is any."""
    values = X if isinstance(X, np.ndarray) else X.data
    return float(max(values.max(initial=0), -values.min(initial=0)))


def _first_too_large(X: Matrix) -> tuple[int, int]:
    values = X if isinstance(X, np.ndarray) else X.data
    place = int(np.argmin(np.abs(values) < np.float64(LARGEST_VALUE)))
    if isinstance(X, np.ndarray):
        return divmod(place, X.shape[1])
    return int(X.indptr.searchsorted(place, "right")) - 1, int(X.indices[place])


def as_dense(X: Matrix, work: str = "This work", remedy: str = _OTHER_WAYS) -> np.ndarray:
    """For ``work`` that needs dense rows. It warns or refuses before it spends much memory."""
    if isinstance(X, np.ndarray):
        return X
    n_rows, n_columns = X.shape
    cells = n_rows * n_columns
    need = (
        f"{work} needs dense rows, and the sparse {n_rows:,} × {n_columns:,} matrix takes "
        f"{8 * cells / 1e9:.1f} GB or more that way."
    )
    if cells > MAX_CELLS_MADE_DENSE:
        raise ValueError(f"{need} {remedy}")
    if cells > _CELLS_WORTH_A_WARNING:
        warnings.warn(f"{need} {remedy}", stacklevel=2)
    return X.toarray()


def dense_rows(X: Matrix, rows: Ints | slice) -> Floats:
    """Some rows, dense and in double precision."""
    part = X[rows] if isinstance(X, np.ndarray) else X[rows].toarray()
    return part.astype(np.float64, copy=False)


def median_row(X: Matrix) -> Floats:
    """(d,) the median of each column. It is zero wherever most rows are."""
    if isinstance(X, np.ndarray):
        return np.median(X.astype(np.float64, copy=False), axis=0)
    n_rows, n_columns = X.shape
    filled = np.flatnonzero(2 * np.bincount(X.indices) >= n_rows)
    median = np.zeros(n_columns)
    median[filled] = median_row(X[:, filled].toarray())
    return median


def cells_per_row(X: Matrix) -> int:
    """Of sparse rows, those that are stored: on average, and at least one."""
    return max(X.size // X.shape[0], 1)


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Runs of rows that are small enough to be copied."""
    step = max(_CELLS_PER_BLOCK // max(n_columns, 1), 1)
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def column_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Likewise for columns."""
    step = max(_CELLS_PER_BLOCK // max(n_rows, 1), _LEAST_BLOCK_WIDTH)
    return [slice(start, start + step) for start in range(0, n_columns, step)]


def squared_lengths(X: Matrix) -> Floats:
    """(n,) of the rows."""
    if isinstance(X, np.ndarray):
        return np.einsum("ij,ij->i", X, X, dtype=np.float64)
    return X.power(2, dtype=np.float64).sum(axis=1)
