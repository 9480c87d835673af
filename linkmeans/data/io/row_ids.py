"""How rows are named: by the ids in a column, or by their positions."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Ints
from linkmeans.data.io.cells import tidy
from linkmeans.data.io.formulas import unguard
from linkmeans.data.io.sheet import Sheet, suggestion

Cells = list[str] | np.ndarray

_POSITION = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?")  # numpy saves 3 as 3.0e+00
_LARGEST_POSITION = 2**53  # floats skip whole numbers beyond it


def read_ids(sheet: Sheet, column: int) -> pd.Index:
    """Each row's id, which must be there and be its own."""
    ids = _as_ids(sheet.text(column))
    empty = ids == ""
    if empty.any():
        raise sheet.fault(int(empty.argmax()), column, "the id is empty.")
    repeated = ids.duplicated()
    if repeated.any():
        row = int(repeated.argmax())
        first = sheet.file_rows[np.argmax(ids == ids[row])]
        raise sheet.fault(row, column, f"the id {ids[row]!r} is repeated from row {first}.")
    return ids


@dataclass(frozen=True)
class RowFinder:
    """Finds the rows of the data that another file names, by ``ids`` or else by position."""

    n_rows: int | None = None
    ids: pd.Index | None = None
    count_from: int | None = None  # from 0, unless the user says otherwise

    def could_name(self, cell: str) -> bool:
        """Whether the cell is an id, or has the form of a position."""
        if self.ids is None:
            return _POSITION.fullmatch(cell) is not None
        return _as_id(cell) in self.ids

    def rows_of_ids(self, cells: Cells) -> Ints:
        """-1 for a cell that is no id."""
        assert self.ids is not None
        return self.ids.get_indexer(_as_ids(cells)).astype(np.int64)

    def find(self, sheet: Sheet, column: int) -> Ints:
        """The position from 0 of the row that each cell names."""
        if self.ids is None:
            return self._by_position(sheet, column)
        codes, typed = pd.factorize(sheet.text(column))
        rows = self.rows_of_ids(typed)[codes]
        if (rows < 0).any():
            row = int(np.argmax(rows < 0))
            cell = sheet.text(column)[row]
            what = f"no row of the data has the id {cell!r}.{suggestion(cell, list(self.ids))}"
            if row == 0 and not sheet.has_header:
                what += " If this row is a header, call its columns a and b."
            raise sheet.fault(row, column, what if cell else "the cell is empty.")
        return rows

    def _by_position(self, sheet: Sheet, column: int) -> Ints:
        positions = sheet.numbers(column)
        not_whole = positions % 1 != 0
        if not_whole.any():
            row = int(not_whole.argmax())
            cell = sheet.text(column)[row]
            what = f"{cell!r} is not a row position. If it is an id, name the id column with --id."
            raise sheet.fault(row, column, what if cell else "the cell is empty.")

        first = self.count_from or 0
        last = _LARGEST_POSITION if self.n_rows is None else first + self.n_rows - 1
        outside = (positions < first) | (positions > last)
        if outside.any():
            row = int(outside.argmax())
            what = f"there is no row {sheet.text(column)[row]}. "
            what += f"Positions count from {first} to {last}. "
            if first == 0 and positions[row] == last + 1:
                what += "If they count from 1, add --count-from 1. "
            what += "To refer to rows by an id column, name it with --id."
            raise sheet.fault(row, column, what)
        return positions.astype(np.int64) - first


def _as_ids(cells: Cells) -> pd.Index:
    joined = "|".join(cells)
    if "'" not in joined and tidy(joined) == joined:  # One look clears a million clean ids.
        return pd.Index(cells, dtype=object)
    return pd.Index([_as_id(cell) for cell in cells], dtype=object)


def _as_id(cell: str) -> str:
    """Without the apostrophe that our own output puts before an id such as ``@ann``."""
    return tidy(unguard(cell))
