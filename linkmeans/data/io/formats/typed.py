"""Files in which each column has a type: Parquet, ARFF and numpy's arrays."""

import io
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from linkmeans.data.files import require_extra
from linkmeans.data.io.formats.cell_grid import HEAD_ROWS, Grid

_SINGLE_QUOTED = re.compile(r"""(?<!\w)'([^'"]*)'(?!\w)""")


class TypedGrid(Grid):
    """A data frame. Row 0 is its header, if its columns are ``named``."""

    def __init__(self, frame: pd.DataFrame, named: bool = True) -> None:
        self.header = list(map(str, frame.columns)) if named else None
        first = 1 if named else 0
        self._frame = frame.copy(deep=False)  # set_axis would copy the values before pandas 3
        self._frame.index = range(first, first + len(frame))
        self._frame.columns = range(frame.shape[1])
        super().__init__()

    def rows(self) -> Iterator[list[str]]:
        if self.header is not None:
            yield list(self.header)
        for first in range(0, len(self._frame), HEAD_ROWS):
            block = self._frame.iloc[first : first + HEAD_ROWS]
            columns = [_as_text(cells) for _, cells in block.items()]
            yield from map(list, zip(*columns, strict=True))

    def values(self, start: int, decimal: str) -> pd.DataFrame:
        return self._frame.loc[start:]

    def text(self, start: int, column: int) -> pd.Series:
        cells = self._frame[column].loc[start:]
        return pd.Series(_as_text(cells), cells.index, object)

    def written_out(self, start: int) -> list[list[str]]:
        wordy = [place for place, dtype in enumerate(self._frame.dtypes) if dtype.kind == "O"]
        return [[row[place] for place in wordy] for row in self.head[start:]]


def read_parquet(content: bytes) -> TypedGrid:
    """A named index becomes a column, and a list stays an array."""
    require_extra("pyarrow", "parquet", "Reading Parquet")
    from pyarrow import parquet

    # As floats, whole numbers with gaps would lose digits and gain a ".0".
    frame = parquet.read_table(io.BytesIO(content)).to_pandas(integer_object_nulls=True)
    return TypedGrid(frame.reset_index(drop=frame.index.names == [None]))


def read_npy(file: BinaryIO) -> TypedGrid:
    """Pickled objects are refused, since loading them could run any code."""
    array = np.load(file, allow_pickle=False)
    if array.ndim not in (1, 2):
        raise ValueError(f"its array has the shape {array.shape}. Save it as rows and columns")
    if array.dtype == bool:
        array = array.astype(np.int8)  # such as a matrix of links
    # pandas takes only this machine's byte order.
    frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False), copy=False)
    return TypedGrid(frame, named=array.dtype.names is not None)


def read_arff(text: str) -> TypedGrid:
    """Nominal attributes become categories."""
    from scipy.io import arff

    # Weka's single quotes are lost on scipy, unless the first row of data has some.
    lines = (
        line if line.lstrip().startswith("@") else _SINGLE_QUOTED.sub(r'"\1"', line)
        for line in text.split("\n")
    )
    try:
        records, attributes = arff.loadarff(io.StringIO("\n".join(lines)))
    except (arff.ArffError, NotImplementedError, ValueError, IndexError, StopIteration) as error:
        raise ValueError(
            f"this ARFF file is not read ({str(error) or 'it ends early'}). It needs full rows of "
            "numbers, dates and nominal values in ASCII. Save any other as CSV"
        ) from None
    columns: dict[str, Any] = {}
    for name, kind in zip(attributes.names(), attributes.types(), strict=True):
        cells = records[name]
        if kind == "nominal":
            names = pd.Series(cells.astype(str))
            columns[name] = names.where(names != "?").astype("category")
        elif kind == "numeric" and (np.abs(cells) < 2**53).all() and not (cells % 1).any():
            columns[name] = cells.astype(np.int64)  # so that the id 7 is not 7.0
        else:
            columns[name] = cells
    return TypedGrid(pd.DataFrame(columns))


def cell_text(cell: Any) -> str:
    """A value as a CSV holds it. numpy's own text would shorten a long vector."""
    if isinstance(cell, np.ndarray):
        return str(cell.tolist())
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(cell)


def _as_text(cells: pd.Series) -> list[str]:
    if cells.dtype.kind in "iuf" and not cells.hasnans:
        return list(map(str, cells.tolist()))
    pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
    return ["" if blank else cell_text(cell) for cell, blank in pairs]
