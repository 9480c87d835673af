"""Excel workbooks: one sheet's values, and what a spreadsheet shows but an export would lose."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from zipfile import ZipFile

import pandas as pd

from linkmeans.data.errors import listing
from linkmeans.data.files import require_extra
from linkmeans.data.io.cells import key
from linkmeans.data.io.formats.cell_grid import HEAD_ROWS, MAX_FILE_BYTES, TOO_LARGE, Grid, Rows
from linkmeans.data.limits import check_size

UNSAVED = "#UNSAVED!"  # stands for a formula without a value, in the style of Excel's errors

_ROWS_JUDGED = 50  # to tell a table from a sheet of notes
_MORE_THAN_VALUES = re.compile(rb"""mergeCell |hidden=["'][1t]|<(\w+:)?f[ />]""")
_TO_BE_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'][1t]""")

Place = tuple[int, int]


@dataclass
class _Cells:
    """A sheet while it is being read."""

    values: list[list[Any]] = field(default_factory=list)  # rows of one length; None is a blank
    number_formats: list[list[str | None]] = field(default_factory=list)
    errors: dict[Place, str] = field(default_factory=dict)
    formulas: list[Place] = field(default_factory=list)


class WorkbookGrid(Grid):
    """One sheet, in which each cell has a type of its own."""

    encoding = "utf-8-sig"  # of text that is written from it, so that Excel reads its accents

    def __init__(self, cells: _Cells) -> None:
        self._values = cells.values
        self._number_formats = cells.number_formats
        super().__init__()
        self.errors = cells.errors

    def rows(self) -> Iterator[list[str]]:
        for row in self._values:
            yield list(map(_as_text, row))

    def values(self, start: int, decimal: str) -> pd.DataFrame:
        rows = range(start, len(self._values))
        frame = pd.DataFrame(self._values[start:], rows, dtype=object)
        for column in frame:
            kind = pd.api.types.infer_dtype(frame[column])
            if kind in ("integer", "floating", "mixed-integer-float", "empty"):
                frame[column] = frame[column].astype(float)
        return frame

    def text(self, start: int, column: int) -> pd.Series:
        cells = [_as_text(row[column]) for row in self._values[start:]]
        return pd.Series(cells, range(start, len(self._values)), object)

    def written_out(self, start: int) -> Rows:
        rows = self._values[start:HEAD_ROWS]
        return [[cell.strip() if isinstance(cell, str) else "" for cell in row] for row in rows]

    def number_format(self, row: int, column: int) -> str | None:
        return self._number_formats[row][column]


def read_workbook(content: bytes, sheet: str | None, hidden: str | None) -> WorkbookGrid:
    """The named ``sheet``, or the only table. ``hidden`` rows are to "use", to "skip", or asked."""
    require_extra("openpyxl", "excel", "Reading Excel")
    archive = ZipFile(io.BytesIO(content))
    size = sum(member.file_size for member in archive.infolist())
    check_size("its size in bytes", size, MAX_FILE_BYTES, TOO_LARGE)

    with warnings.catch_warnings():
        # openpyxl warns of each style and extension that it would lose if it saved the workbook.
        warnings.simplefilter("ignore", UserWarning)
        streamed = _choose_sheet(_load(content, read_only=True), sheet)
        cells = _read_cells(streamed)
        if not _has_more_than_values(archive):
            return WorkbookGrid(cells)
        # Only a workbook that is loaded whole, at twice the cost, tells what is merged or hidden.
        page = _load(content, data_only=True)[streamed.title]

    is_stale = _TO_BE_CALCULATED.search(archive.read("xl/workbook.xml")) is not None
    _put_saved_values(cells, page, is_stale)
    _fill_merged_cells(cells, page)
    notes = _settle_hidden_rows(cells, page, hidden)
    grid = WorkbookGrid(cells)
    grid.notes = notes
    for columns in page.column_dimensions.values():
        if columns.hidden:
            grid.hidden_columns.update(range(columns.min - 1, columns.max))
    return grid


def _load(content: bytes, **options: bool) -> Any:
    from openpyxl import load_workbook

    try:
        return load_workbook(io.BytesIO(content), keep_links=False, **options)
    except Exception as error:  # openpyxl has no one error for a damaged archive
        raise ValueError(f"it is not a whole .xlsx workbook ({error})") from None


def _has_more_than_values(archive: ZipFile) -> bool:
    """Whether any sheet may have formulas, or merged or hidden cells."""
    sheets = [name for name in archive.namelist() if "sheet" in name.lower()]
    return any(_MORE_THAN_VALUES.search(archive.read(name)) for name in sheets)


def _choose_sheet(book: Any, name: str | None) -> Any:
    for page in book.worksheets:
        page.reset_dimensions()  # which some programs record wrongly
    if name is None:
        pages = [page for page in book.worksheets if page.sheet_state == "visible"]
        best = max(map(_likeness_to_a_table, pages), default=0)
        pages = [page for page in pages if _likeness_to_a_table(page) == best]
    else:
        pages = [page for page in book.worksheets if key(page.title) == key(name)]
    if len(pages) != 1:
        raise ValueError(
            f"its sheets are {', '.join(book.sheetnames)}. Name one with --sheet, or for links "
            "with --constraints-sheet"
        )
    return pages[0]


def _likeness_to_a_table(page: Any) -> int:
    """0 for an empty sheet, 1 for notes in a single column, and 2 for anything more."""
    rows = page.iter_rows(max_row=_ROWS_JUDGED, values_only=True)
    filled = [[cell for cell in row if cell is not None] for row in rows]
    if not any(filled):
        return 0
    is_prose = all(len(row) <= 1 and all(isinstance(cell, str) for cell in row) for row in filled)
    return 1 if is_prose or sum(map(bool, filled)) == 1 else 2


def _read_cells(page: Any) -> _Cells:
    """The sheet up to its last filled row and column, with formulas in place of their values."""
    cells = _Cells()
    try:
        for row, found in enumerate(page.iter_rows()):
            values = [_value(cell) for cell in found]
            while values and values[-1] is None:
                values.pop()
            cells.values.append(values)
            cells.number_formats.append([cell.number_format for cell in found[: len(values)]])
            for column, cell in enumerate(found):
                if cell.data_type == "f":
                    cells.formulas.append((row, column))
                elif cell.data_type == "e":
                    cells.errors[row, column] = _holds_error(cell.value)
    except SyntaxError as error:  # of the XML
        raise ValueError(f"it is not a whole .xlsx workbook ({error})") from None
    while cells.values and not cells.values[-1]:
        cells.values.pop()
    width = max(map(len, cells.values), default=0)
    for entries in (*cells.values, *cells.number_formats):
        entries.extend([None] * (width - len(entries)))
    return cells


def _value(cell: Any) -> Any:
    is_blank = isinstance(cell.value, str) and not cell.value.strip()
    return None if is_blank else cell.value


def _holds_error(error: str) -> str:
    return f"the cell holds the error {error}. Correct it, or empty it"


def _put_saved_values(cells: _Cells, page: Any, is_stale: bool) -> None:
    """A program that cannot calculate saves no value, or saves 0 and marks the workbook stale."""
    for row, column in cells.formulas:
        saved = page.cell(row + 1, column + 1)
        cells.values[row][column] = _value(saved)
        # A formula that gave "" has no value either, but it has the type of text.
        if saved.data_type == "n" and (saved.value is None or (is_stale and saved.value == 0)):
            cells.values[row][column] = UNSAVED
            cells.errors[row, column] = (
                "the cell holds a formula without a saved value. Open the workbook in a "
                "spreadsheet, let it calculate, and save it"
            )
        elif saved.data_type == "e":
            cells.errors[row, column] = _holds_error(saved.value)


def _fill_merged_cells(cells: _Cells, page: Any) -> None:
    """Each cell of a merged range gets its value. Text with a row to itself is a title, though."""
    for merged in page.merged_cells.ranges:
        top, left = merged.min_row - 1, merged.min_col - 1
        if top >= len(cells.values) or left >= len(cells.values[top]):
            continue
        value = cells.values[top][left]
        is_alone = sum(cell is not None for cell in cells.values[top]) == 1
        if isinstance(value, str) and is_alone and merged.max_col > merged.min_col:
            continue
        for row in range(top, min(merged.max_row, len(cells.values))):
            for column in range(left, min(merged.max_col, len(cells.values[row]))):
                cells.values[row][column] = value
                cells.number_formats[row][column] = cells.number_formats[top][left]
                if (top, left) in cells.errors:
                    cells.errors[row, column] = cells.errors[top, left]


def _settle_hidden_rows(cells: _Cells, page: Any, hidden: str | None) -> list[str]:
    """Empty the hidden rows if they are to be skipped, and return what to say about that."""
    numbers = [
        number
        for number, row in sorted(page.row_dimensions.items())
        if row.hidden and number <= len(cells.values)
        if any(cell is not None for cell in cells.values[number - 1])
    ]
    if not numbers or hidden == "use":
        return []
    rows = f"{'row' if len(numbers) == 1 else 'rows'} {listing(list(map(str, numbers)))}"
    if hidden != "skip":
        raise ValueError(
            f"its sheet {page.title} hides {rows}, by hand or by a filter. Add --hidden use to "
            "read what is hidden, or --hidden skip to leave it out"
        )
    for number in numbers:
        cells.values[number - 1] = [None] * len(cells.values[0])
    return [f"left out as hidden in sheet {page.title}: {rows}."]


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value)
