"""Rows for a saved model. Its columns are known, so nothing is guessed and no row is dropped."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from linkmeans.data.io.cells import is_missing, is_number, key
from linkmeans.data.io.classes import factorize
from linkmeans.data.io.dates import best_formats
from linkmeans.data.io.encoding import Encoding
from linkmeans.data.io.features import Dates, Numbers
from linkmeans.data.io.footer import point_out_summaries
from linkmeans.data.io.grid import Grid, TypedGrid
from linkmeans.data.io.layout import Layout, find_layout
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.source import READING_OPTIONS, Source
from linkmeans.data.io.table import grid_of


class NewRows(Sheet):
    """A sheet whose columns cannot be set aside."""

    has_fixed_columns = True
    remedy = "Correct it, or leave the row out with --ignore-row."

    def find(self, name: str, option: str) -> int:
        numbers = [str(at + 1) for at in self.columns if self.names[at] == name]
        if len(numbers) > 1 and option != "--id":
            raise ValueError(
                f"{self.path}: columns {' and '.join(numbers)} are both called {name!r}. "
                "Rename the one that is not to be used."
            )
        return super().find(name, option)


def read_new_rows(source: Source, encoding: Encoding, has_header: bool) -> Sheet:
    """The rows of a file that should have the ``encoding``'s columns, by name or by position."""
    _refuse_options_of_a_fit(source)
    grid = grid_of(source)
    try:
        if isinstance(grid, TypedGrid) or source.header_row is not None:
            layout = find_layout(grid, (), source.header_row, source.first_row)
        elif has_header:
            layout = _layout_by_names(grid, encoding, source.first_row)
        else:
            layout = _layout_without_header(grid, source.first_row)
    except ValueError as error:
        raise ValueError(f"{source.data}: {error}.") from None
    sheet = NewRows(source.data, grid, layout, source.decimal)
    point_out_summaries(sheet, source)
    if not has_header:
        sheet.notes.append("The model was fitted without a header, so columns go by position.")
    return sheet


def with_date_formats(encoding: Encoding, sheet: Sheet, formats: Sequence[str]) -> Encoding:
    """The ``encoding``, for a sheet whose dates are written in other ``formats`` than at first."""
    features = list(encoding.features)
    for place, feature in enumerate(features):
        if formats and isinstance(feature, Dates):
            cells = factorize(sheet, sheet.find(feature.name, "--date-format"))[1]
            fitting = best_formats([cell for cell in cells if not is_missing(cell)], formats)
            if len(fitting) > 1:
                raise ValueError(f"Column {feature.name} fits more than one --date-format.")
            # Falling back on the model's format could swap days and months against the user's word.
            features[place] = replace(feature, format=(fitting or formats)[0])
    return replace(encoding, features=tuple(features))


class FrameSheet(NewRows):
    """A data frame with all its rows, even empty ones. Errors name a row by its index label."""

    remedy = "Correct it, or leave the row out."

    def __init__(self, frame: pd.DataFrame, has_header: bool) -> None:
        self.index = frame.index
        # A sheet passes over empty rows, so each gets a filled cell in a column that is not used.
        filled = pd.concat([frame, pd.Series(0, frame.index, name="")], axis=1)
        grid = TypedGrid(filled, named=has_header)
        super().__init__(Path("The data frame"), grid, find_layout(grid), decimal=".")
        self.columns = list(range(frame.shape[1]))

    def row_name(self, row: int) -> str:
        return str(self.index[row])

    def fault(self, row: int, column: int, what: str) -> ValueError:
        return ValueError(f"Row {self.row_name(row)}, column {self.names[column]!r}: {what}")


def _refuse_options_of_a_fit(source: Source) -> None:
    for option in fields(source):
        if option.name not in READING_OPTIONS and getattr(source, option.name) != option.default:
            raise ValueError(
                f"--{option.name.replace('_', '-')} is for clustering. A saved model settles the "
                "columns and their scaling, ignores other columns, and labels each row by itself."
            )


def _layout_by_names(grid: Grid, encoding: Encoding, first_row: int | None) -> Layout:
    """The header is the first row that names as many of the model's columns as any."""
    wanted = set(map(key, encoding.columns))
    rows = grid.head if first_row is None else grid.head[: first_row - 1]
    found = [wanted.intersection(map(key, row)) for row in rows]
    if not any(found):  # An error will name the missing columns, and those that are there.
        return find_layout(grid, (), None, first_row)
    header = int(np.argmax(list(map(len, found))))
    if first_row is not None:
        return Layout(header, first_row - 1)
    if not all(name.isdigit() for name in found[header]):
        # The usual reader asks about data above the header, and knows a row of units.
        layout = find_layout(grid, found[header])
        if layout.header == header and _has_words_for_numbers(grid, header, encoding):
            return layout
    return Layout(header, header + 1)


def _has_words_for_numbers(grid: Grid, header: int, encoding: Encoding) -> bool:
    """Whether the row below the header cannot be data. A category such as "L" is no unit."""
    numeric = {key(feature.name) for feature in encoding.features if isinstance(feature, Numbers)}
    below = grid.head[header + 1] if header + 1 < len(grid.head) else []
    cells = [
        cell for name, cell in zip(grid.head[header], below, strict=False) if key(name) in numeric
    ]
    return any(not is_missing(cell) and not is_number(cell) for cell in cells)


def _layout_without_header(grid: Grid, first_row: int | None) -> Layout:
    """Every row is data. If a first reading would leave one out, the user is asked."""
    if first_row is not None:
        return Layout(None, first_row - 1)
    top = next((place for place, row in enumerate(grid.head) if any(row)), 0)
    try:
        start = find_layout(grid).start
    except ValueError:  # Its doubt is whether there is a header, and the model says there is none.
        start = top
    if start > top:
        raise ValueError(
            f"the model was fitted to a file without a header, and row {top + 1} may not be data. "
            f"Add --first-row {top + 1} to label it, or --first-row {start + 1} to start below it"
        )
    return Layout(None, top)
