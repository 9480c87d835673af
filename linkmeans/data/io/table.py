"""The table of a data file, without whatever stands above and below it."""

from linkmeans.data.io.footer import drop_summaries
from linkmeans.data.io.grid import Grid, TypedGrid, read_grid
from linkmeans.data.io.layout import Layout, check_not_one_column, find_layout
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.source import Source


def read_sheet(source: Source) -> Sheet:
    """The rows of data in ``source.data``, with nothing yet decided about their columns."""
    grid = grid_of(source)
    sheet = Sheet(source.data, grid, _layout(grid, source), source.decimal)
    if declared := sheet.layout.declared:
        if declared[0] != len(sheet):
            raise ValueError(
                f"{source.data} announces {declared[0]:,} rows in its first line, but has "
                f"{len(sheet):,}. If that line is data, pass --header-row 0."
            )
        if source.ignore_row:
            raise ValueError(f"{source.data} announces its rows, so --ignore-row cannot drop any.")
        return sheet
    if not sheet.has_header and source.header_row is None and not isinstance(grid, TypedGrid):
        sheet.notes.append(
            f"No header was found: row {sheet.file_rows[0]} is read as data, and the columns are "
            "numbered from 1. --header-row overrides this."
        )
    if source.header_row is None and any(map(str.isdecimal, sheet.header)):
        sheet.notes.append("The header holds numbers. If it is data, pass --header-row 0.")
    drop_summaries(sheet, source)
    return sheet


def grid_of(source: Source) -> Grid:
    """The cells of ``source.data``."""
    return read_grid(
        source.data,
        source.delimiter,
        source.sheet,
        source.encoding,
        decimal=source.decimal,
        hidden=source.hidden,
    )


def _layout(grid: Grid, source: Source) -> Layout:
    try:
        layout = find_layout(grid, list(source.roles.values()), source.header_row, source.first_row)
        if source.delimiter is None and source.decimal is None:
            check_not_one_column(grid, layout)
    except ValueError as error:
        raise ValueError(f"{source.data}: {error}.") from None
    return layout
