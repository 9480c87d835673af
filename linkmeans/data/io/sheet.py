"""A table with named columns, which knows where in its file each cell came from."""

import re
from collections.abc import Iterator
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
from linkmeans.data.io.grid import Grid, TypedGrid
from linkmeans.data.io.layout import Layout

_ROUND_THOUSANDS = re.compile(r"\d+\.\d\d0")


class Sheet:
    """The rows below a header, without the empty ones. Rows and columns count from 0.

    ``header`` holds the names as typed, and ``names`` the same with a column's number, from 1,
    wherever it has no name. ``notes`` collects what the user should know about the reading.
    Without a header, only a ``ragged`` table may have a few rows that are longer than the rest.
    """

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
        self.notes: list[str] = []
        if grid.encoding == "cp1252":
            self.notes.append(f"{path.name} is read as Western European text; see --encoding.")
        top = layout.start if layout.header is None else layout.header
        if layout.declared is None and any(map(any, grid.head[:top])):
            self.notes.append(f"{path.name} is read from row {top + 1}, without what stands above.")
        if layout.header is not None and layout.start > top + 1:
            self.notes.append(f"Row {layout.start} is left out, as a row of units.")
        body = [row for row in grid.head[layout.start :] if any(row)]
        if not body:
            raise ValueError(f"{path} has no rows of data.")
        self.decimal = decimal or self._decimal_mark(body)
        try:
            values = grid.values(layout.start, self.decimal)
        except pd.errors.ParserError as error:
            raise ValueError(f"{path}: {_explain(error)}") from None
        filled = values.notna()
        occupied = filled.any(axis=1)
        self._values = values if occupied.all() else values[occupied]
        self._plain = [dtype.kind in "iuf" for dtype in values.dtypes]
        self._texts: dict[int, np.ndarray] = {}
        self._parsed: dict[int, Floats] = {}

        header = [] if layout.header is None else grid.head[layout.header]
        width = len(header) or (grid.width if ragged else median_high(map(len, body)))
        for row in filled.index[filled.iloc[:, width:].any(axis=1)][:1]:
            raise ValueError(f"{path}: {_too_long(row + 1, width)}")
        self.header = header or [""] * width
        self.names = [tidy(name) or str(place + 1) for place, name in enumerate(self.header)]
        used = filled.any().to_numpy()
        self.columns = [at for at in range(width) if self.header[at] or used[at]]

    def __len__(self) -> int:
        return len(self._values)

    @property
    def file_rows(self) -> np.ndarray:
        """Each row's number as a spreadsheet shows it."""
        return self._values.index.to_numpy() + 1

    def keep(self, rows: Bools) -> None:
        """Forget all other rows."""
        self._values = self._values[rows]
        self._texts = {column: text[rows] for column, text in self._texts.items()}
        self._parsed = {}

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

    def fault(self, row: int, column: int, what: str) -> ValueError:
        """An error that names the cell."""
        name = repr(self.names[column]) if self.header[column] else column + 1
        return ValueError(f"{self.path}, row {self.file_rows[row]}, column {name}: {what}")

    def is_plain(self, column: int) -> bool:
        """Whether every cell is blank or a number that needs no interpreting."""
        return self._plain[column]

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
        """The column with the type that a typed file gave it."""
        return self._values[column].array

    def sample(self, column: int) -> list[str]:
        """The column's first cells as typed."""
        rows = self._values.index[self._values.index < len(self.grid.head)]
        return [cell for row in rows for cell in self.grid.head[row][column : column + 1]]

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
        if len(found := signs[(signs != "") & ~np.isnan(values)]):
            values[(signs != found[0]) & ((signs != "") | (found[0] == "%"))] = np.nan
        return values[codes]

    def _decimal_mark(self, body: list[list[str]]) -> str:
        if isinstance(self.grid, TypedGrid):
            return "."
        mark, doubtful = decimal_marks(cell for row in body for cell in row[:60])
        # Where commas separate, a point is a decimal point. Tabs leave it open if a column has
        # both 980 and 1.400, since no program writes decimals in both of these ways.
        open_point = self.grid.delimiter == ";" or (
            self.grid.delimiter == "\t"
            and mark is None
            and any(
                any(map(str.isdecimal, cells)) and any(map(_ROUND_THOUSANDS.fullmatch, cells))
                for cells in zip(*body, strict=False)
            )
        )
        if mark is None and doubtful and ("," in doubtful or open_point):
            raise ValueError(
                f"{self.path}: the mark in {doubtful} could separate decimals or thousands. "
                "Name the decimal mark, with --decimal point or --decimal comma."
            )
        return mark or "."


def suggestion(typed: str, known: list[str]) -> str:
    """A question that offers the nearest of the ``known`` names, if any is near."""
    by_key = {key(name).lstrip("0"): name for name in known[:50_000]}
    near = get_close_matches(key(typed).lstrip("0"), by_key, n=1, cutoff=0.75)
    return f" Did you mean {by_key[near[0]]!r}?" if near else ""


def _too_long(row: int, width: int) -> str:
    return (
        f"row {row} has more cells than the table has columns ({width}). Name every column, put "
        "quotes around a cell that holds the delimiter, or set --delimiter or --header-row."
    )


def _explain(error: Exception) -> str:
    if found := re.search(r"Expected (\d+) fields in line (\d+)", str(error)):
        return _too_long(int(found[2]), int(found[1]) - 1)
    if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
        return f"row {int(found[1]) + 1} opens a quotation mark that is never closed."
    return str(error)
