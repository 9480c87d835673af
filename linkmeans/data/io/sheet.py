"""A table with named columns, which knows where in its file each cell came from."""

import re
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from difflib import get_close_matches
from itertools import compress
from pathlib import Path
from statistics import median_high

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from linkmeans.data.arrays import Bools, Floats
from linkmeans.data.errors import listing
from linkmeans.data.io.cells import decimal_marks, key, sign_of, tidy, to_number
from linkmeans.data.io.formats.text import too_many_cells
from linkmeans.data.io.grid import Grid, Rows
from linkmeans.data.io.layout import Layout

_COLUMNS_JUDGED = 60  # for the decimal mark
_FLOAT_TYPES = np.float16, np.float32, np.float64


class Sheet:
    """The rows below a header, without the empty ones. Rows and columns count from 0.

    ``header`` holds the names as typed, and ``names`` the same with a column's number, from 1,
    wherever it has no name. ``notes`` collects what the user should know about the reading.
    ``roles`` has the columns that options such as ``--id`` name, once a reader has found them.
    Without a header, only a ``ragged`` table may have a few rows that are longer than the rest.
    """

    has_fixed_columns = False  # as in rows for a saved model
    may_fill_gaps = True  # with a column's mean, which among places would be no real one
    remedy = "Correct it, or set the column aside with --ignore, --id, --labels or --groups."

    def __init__(
        self,
        path: Path,
        grid: Grid,
        layout: Layout,
        decimal: str | None = None,
        ragged: bool = False,
    ) -> None:
        self.path, self.grid, self.layout = path, grid, layout
        self.has_header = layout.header is not None
        self.notes = [f"{path.name}: {note}" for note in grid.notes] + self._rows_left_out()
        self.roles: dict[str, int] = {}
        body = [row for row in grid.head[layout.start :] if any(row)]
        if not body:
            raise ValueError(f"{path} has no rows of data.")
        self.decimal = decimal or self._decimal_mark()
        try:
            values = grid.values(layout.start, self.decimal)
        except ValueError as error:
            raise ValueError(f"{path}: {error}.") from None
        filled = values.notna()
        occupied = filled.any(axis=1)
        self._values = values if occupied.all() else values[occupied]
        self._plain = [dtype.kind in "iuf" for dtype in values.dtypes]
        self._texts: dict[int, np.ndarray] = {}
        self._parsed: dict[int, Floats] = {}
        self._first_rows = self._rows_in_head()

        if layout.header is not None:
            self.header = grid.head[layout.header]
        else:
            self.header = [""] * (grid.width if ragged else median_high(map(len, body)))
        width = len(self.header)
        too_long = filled.iloc[:, width:].any(axis=1)
        if too_long.any():
            raise ValueError(f"{path}: {too_many_cells(too_long.idxmax() + 1, width)}.")
        self.names = _column_names(self.header)
        has_cells = filled.any().to_numpy()
        self.columns = [at for at in range(width) if self.header[at] or has_cells[at]]

    def __len__(self) -> int:
        return len(self._values)

    @property
    def file_rows(self) -> np.ndarray:
        """Each row's number as a spreadsheet shows it."""
        return self._values.index.to_numpy() + 1

    @property
    def written_header(self) -> list[str]:
        """The names of the ``columns`` in an output file."""
        return [self.header[at] if self.has_header else f"column_{at + 1}" for at in self.columns]

    def keep(self, rows: Bools) -> None:
        """Forget all other rows."""
        self._values = self._values[rows]
        self._texts = {column: text[rows] for column, text in self._texts.items()}
        self._parsed = {}
        self._first_rows = self._rows_in_head()

    def find(self, name: str, option: str) -> int:
        """The column with this name, in any letter case, or with this number from 1."""
        for same in (tidy, key):
            found = [at for at in self.columns if same(self.names[at]) == same(name)]
            if len(found) == 1:
                return found[0]
            if found:
                numbers = " and ".join(str(at + 1) for at in found)
                raise ValueError(
                    f"{self.path}: columns {numbers} are both called {name!r}. "
                    f"Rename one, or give {option} its number."
                )
        if name.isdecimal() and int(name) - 1 in self.columns:
            return int(name) - 1
        names = [self.names[at] for at in self.columns]
        raise ValueError(
            f"{self.path} has no column {name!r} for {option}.{suggestion(name, names)} "
            f"Its columns are {listing(names, 20)}."
        )

    def row_name(self, row: int) -> str:
        """What an error calls a row."""
        return str(self.file_rows[row])

    def fault(self, row: int, column: int, what: str) -> ValueError:
        """An error that names the cell."""
        name = repr(self.names[column]) if self.header[column] else column + 1
        return ValueError(f"{self.path}, row {self.row_name(row)}, column {name}: {what}")

    def has_errors(self, column: int) -> bool:
        return any(at == column for _, at in self.grid.errors)

    def refuse_errors(self, columns: Iterable[int]) -> None:
        """Refuse a workbook's error cell, or formula without a value, in columns that are used."""
        used = set(columns)
        for (place, column), what in sorted(self.grid.errors.items()):
            if column in used and place in self._values.index:
                raise self.fault(self._values.index.get_loc(place), column, f"{what}.")

    def hidden_to_skip(self, named: Collection[int], hidden: str | None) -> list[int]:
        """The hidden columns that ``--hidden`` leaves out, of those that no option has named."""
        unseen = [at for at in self.columns if at in self.grid.hidden_columns and at not in named]
        numeric = [self.names[at] for at in unseen if not np.isnan(self.numbers(at)).all()]
        if numeric and hidden is None:
            raise ValueError(
                f"{self.path} hides numbers in column {listing(numeric)}. Add --hidden use to "
                "cluster on them, or --hidden skip to leave them out."
            )
        return unseen if hidden == "skip" else []

    def is_plain(self, column: int) -> bool:
        """Whether every cell is blank or a number that needs no interpreting."""
        return self._plain[column]

    def float_block(self, columns: list[int]) -> np.ndarray | None:
        """The ``columns`` of a file that stores them all as floats, in its precision.

        The array is read-only, as it may be the sheet's own.
        """
        types = self._values.dtypes[columns]
        if not self.grid.has_types or not all(dtype in _FLOAT_TYPES for dtype in types):
            return None
        is_all = columns == list(self._values.columns)
        frame = self._values if is_all else self._values[columns]
        block = frame.to_numpy(np.result_type(np.float32, *set(types))).view()
        block.flags.writeable = False
        return block

    def text(self, column: int) -> np.ndarray:
        """The column's cells as typed, bar spaces around them, with "" for a blank."""
        if column not in self._texts:
            cells = self._values[column]
            if pd.api.types.infer_dtype(cells) != "string":
                cells = self.grid.text(self.layout.start, column).loc[cells.index]
            codes, distinct = pd.factorize(cells)
            self._texts[column] = np.array([*map(str.strip, distinct.tolist()), ""], object)[codes]
        return self._texts[column]

    def stored(self, column: int) -> ExtensionArray:
        """The column with the types that its file gave it. A list in Parquet is an array."""
        return self._values[column].array

    def sample(self, column: int) -> list[str]:
        """The column's first cells as typed."""
        return [row[column] for row in self._first_rows if column < len(row)]

    def rows(self) -> Iterator[list[str]]:
        """Each row's cells in the ``columns``, as typed."""
        kept = np.zeros(self._values.index[-1] + 1, bool)
        kept[self._values.index] = True
        width = len(self.header)
        for row in compress(self.grid.rows(), kept.tolist()):
            if len(row) != width or len(self.columns) != width:
                row = [row[at] if at < len(row) else "" for at in self.columns]
            yield row

    def numbers(self, column: int) -> Floats:
        """The column's values, with NaN for any cell that is not a finite number."""
        if self.is_plain(column):
            values = self._values[column].to_numpy(np.float64, na_value=np.nan)
        elif (values := self._parsed.get(column)) is None:
            values = self._parsed[column] = self._parse(column)
        return np.where(np.isfinite(values), values, np.nan)

    def _parse(self, column: int) -> Floats:
        codes, distinct = pd.factorize(self.text(column))
        values = np.array([to_number(cell, self.decimal) for cell in distinct])
        # 5 among per cents, or $5 among euros, is not on the scale of its column.
        signs = np.array([sign_of(cell) for cell in distinct])
        signs_of_numbers = signs[(signs != "") & ~np.isnan(values)]
        if len(signs_of_numbers):
            unit = signs_of_numbers[0]
            fitting = [unit] if unit == "%" else [unit, ""]
            values[~np.isin(signs, fitting)] = np.nan
        values = values[codes]
        if self.grid.has_types and self.decimal != ".":
            # The mark is that of numbers typed as text. One stored as a number has none.
            for row, cell in enumerate(self.stored(column)):
                if isinstance(cell, float | Decimal):
                    values[row] = cell
        return values

    def _rows_in_head(self) -> Rows:
        places, head = self._values.index, self.grid.head
        return [head[place] for place in places[places < len(head)]]

    def _rows_left_out(self) -> list[str]:
        header, start = self.layout.header, self.layout.start
        top = start if header is None else header
        notes = []
        if self.layout.declared is None and any(map(any, self.grid.head[:top])):
            notes.append(f"{self.path.name} is read from row {top + 1}, without what stands above.")
        if header is not None and start == header + 2:
            notes.append(f"Row {start} is left out, as a row of units.")
        elif header is not None and start > header + 2:
            notes.append(f"Rows {header + 2} to {start} are left out.")
        return notes

    def _decimal_mark(self) -> str:
        body = [row[:_COLUMNS_JUDGED] for row in self.grid.written_out(self.layout.start) if row]
        mark, doubtful = decimal_marks(cell for row in body for cell in row)
        if mark is not None:
            doubtful = None
        elif doubtful and "," not in doubtful and self.grid.delimiter != ";":
            doubtful = None  # Only the semicolon hints at a country where points part thousands.
        if doubtful is None and self.grid.delimiter in ";\t":
            doubtful = _thousands_among_whole_numbers(body, mark or ".")
        if doubtful:
            raise ValueError(
                f"{self.path}: the mark in {doubtful} could separate decimals or thousands. "
                "Name the decimal mark, with --decimal point or --decimal comma."
            )
        return mark or "."


def _column_names(header: list[str]) -> list[str]:
    """A column without a name goes by its number, or as "column 1" if another is called 1."""
    names = list(map(tidy, header))
    taken = set(names)
    for place, name in enumerate(names):
        if not name:
            number = str(place + 1)
            names[place] = f"column {number}" if number in taken else number
    return names


def _thousands_among_whole_numbers(body: Rows, mark: str) -> str | None:
    """A cell such as 1.400 in a column with 980. No program writes decimals in both ways."""
    round_thousands = re.compile(rf"[1-9]\d{{0,2}}[{mark}]\d\d0")
    for cells in zip(*body, strict=False):
        found = next(filter(round_thousands.fullmatch, cells), None)
        if found and any(map(str.isdecimal, cells)) and decimal_marks(cells)[0] is None:
            return found
    return None


def suggestion(typed: str, known: list[str]) -> str:
    """A question that offers the nearest of the ``known`` names, if any is near."""
    by_key = {key(name).lstrip("0"): name for name in known[:50_000]}
    near = get_close_matches(key(typed).lstrip("0"), by_key, n=1, cutoff=0.75)
    return f" Did you mean {by_key[near[0]]!r}?" if near else ""
