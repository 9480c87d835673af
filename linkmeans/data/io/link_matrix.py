"""Links as an n × n matrix: 1 for a must-link, -1 for a cannot-link, and 0 or a blank for none."""

import re
from pathlib import Path

import numpy as np

from linkmeans.data.arrays import Bools, Ints
from linkmeans.data.io.cells import to_number
from linkmeans.data.io.grid import Grid
from linkmeans.data.io.layout import Layout
from linkmeans.data.io.row_ids import RowFinder
from linkmeans.data.io.sheet import Sheet

_WIDEST_LIST = 5  # an index, a, b, kind and weight
_JUDGED = 50  # rows and columns
_SHARE_OF_ENTRIES = 0.9  # the rest are faulty cells, to be refused by their place


def open_matrix(path: Path, grid: Grid, n_rows: int | None, decimal: str | None) -> Sheet | None:
    """The file's table if it is a matrix, with or without the names of its rows and columns."""
    used = [place for place, row in enumerate(grid.head) if not _is_title(row)]
    if len(used) < 2:
        return None
    rows = [grid.head[place] for place in used]
    cells = [cell for row in rows[1:_JUDGED] for cell in row[1:_JUDGED] if cell]
    if sum(map(_is_entry, cells)) < _SHARE_OF_ENTRIES * len(cells):
        return None
    named = not all(map(_is_entry, rows[0][1:]))
    layout = Layout(used[0], used[0] + 1) if named else Layout(None, used[0])
    if any(any(row[_WIDEST_LIST:]) for row in rows[1:]):
        return Sheet(path, grid, layout, decimal, ragged=True)

    # So narrow a table may be a list of links with signs, unless it has the shape of a matrix.
    body = rows[1:] if named else rows
    if len(body) != n_rows or len(rows[1]) - n_rows not in (0, 1) or n_rows < 3:
        return None
    if not all(_is_entry(cell) for row in body for cell in row[-n_rows:]):
        return None
    if not named and all(row[2:3] in (["1"], ["-1"]) and "-1" not in row[:2] for row in body):
        raise ValueError(
            f"{path} could be a matrix or a list of links. Write it as a list under the header "
            "'a,b,kind'."
        )
    return Sheet(path, grid, layout, decimal)


def read_matrix(sheet: Sheet, finder: RowFinder, together: bool | None) -> tuple[Ints, Bools, Ints]:
    """The pairs, which of them are must-links, and the file's row of each.

    ``together`` is the kind of all links, if the option says it. Then 1 marks a link of that kind.
    """
    n = finder.n_rows or len(sheet)
    if len(sheet) != n or len(sheet.columns) - n not in (0, 1):
        raise ValueError(
            f"{sheet.path} looks like a matrix of links, {len(sheet):,} × {len(sheet.columns):,}, "
            f"but the data has {n:,} rows. It needs a row and a column for each."
        )
    columns = sheet.columns[-n:]
    by_row, by_column = _orders(sheet, finder, columns)

    found = []  # rows of the sheet, places among the columns, and signs
    for place, column in enumerate(columns):
        values = _read_entries(sheet, column)
        rows = np.flatnonzero(values)
        found.append(np.column_stack([rows, np.full(len(rows), place), values[rows]]))
    entries = np.concatenate(found).astype(np.int64)
    rows, places, signs = entries[np.lexsort((entries[:, 1], entries[:, 0]))].T
    pairs = np.column_stack([by_row[rows], by_column[places]])
    links = pairs[:, 0] != pairs[:, 1]  # The diagonal says nothing.

    def refuse(faulty: Bools, what: str) -> None:
        if faulty.any():
            raise sheet.fault(rows[faulty][0], columns[places[faulty][0]], what)

    refuse(~links & (signs < 0), "a row cannot be apart from itself.")
    has_both = (signs[links] > 0).any() and (signs < 0).any()
    if together is True or (together is False and has_both):
        refuse(signs < 0, "-1 is a cannot-link. A matrix of both kinds goes in --constraints.")
    if together is None and links.any() and not (signs < 0).any():
        raise ValueError(
            f"{sheet.path} is a matrix of only 0 and 1, which does not say what kind its links "
            "are. Give it as --must-link or --cannot-link, or write -1 for each cannot-link."
        )
    _, first, twin = np.unique(
        pairs.min(axis=1) * n + pairs.max(axis=1), return_index=True, return_inverse=True
    )
    refuse(signs != signs[first][twin], "the same pair has the opposite sign across the diagonal.")

    kept = np.sort(first[links[first]])
    kinds = signs[kept] > 0 if together is None else np.full(len(kept), together)
    return pairs[kept], kinds, sheet.file_rows[rows[kept]]


def _is_title(row: list[str]) -> bool:
    """Or an empty row."""
    filled = [cell for cell in row if cell]
    return len(filled) < 2 and not any(map(_is_entry, filled))


def _is_entry(cell: str) -> bool:
    return cell == "" or to_number(cell.replace(",", "."), ".") in (-1, 0, 1)


def _read_entries(sheet: Sheet, column: int) -> np.ndarray:
    values = sheet.numbers(column)
    faulty = ~np.isin(values, (-1, 0, 1))
    if faulty.any():
        faulty &= sheet.text(column) != ""
    if faulty.any():
        row = int(faulty.argmax())
        what = f"{sheet.text(column)[row]!r} is none of 1 (must-link), -1 (cannot-link) and 0."
        raise sheet.fault(row, column, what)
    return np.nan_to_num(values)


def _orders(sheet: Sheet, finder: RowFinder, columns: list[int]) -> tuple[Ints, Ints]:
    """The data's row for each row, and for each column, of the matrix."""
    has_index = len(sheet.columns) > len(columns)
    row_names = list(sheet.text(sheet.columns[0])) if has_index else None
    column_names = [sheet.header[at] for at in columns] if sheet.has_header else None
    by_row, by_column = (_order(sheet, finder, names) for names in (row_names, column_names))
    # Names on one side hold for both, since the matrix is square.
    either = next((order for order in (by_row, by_column) if order is not None), None)
    default = np.arange(len(columns)) if either is None else either
    return default if by_row is None else by_row, default if by_column is None else by_column


def _order(sheet: Sheet, finder: RowFinder, names: list[str] | None) -> Ints | None:
    """The rows that the names stand for, or None if they only count."""
    if names is None:
        return None
    if finder.ids is not None:
        rows = finder.rows_of_ids(names)
        if np.array_equal(np.sort(rows), np.arange(len(names))):
            return rows
    numbers = [re.sub(r"^[VX]", "", name) for name in names]  # R calls its columns V1, V2, ...
    if any(numbers == [str(at + start) for at in range(len(names))] for start in (0, 1)):
        return None
    if finder.ids is None:
        raise ValueError(
            f"{sheet.path}: the matrix has names such as {names[0]!r}. "
            "Name the data's column that holds them with --id."
        )
    unknown = [name for name, row in zip(names, rows, strict=True) if row < 0]
    what = f"no row of the data has the id {unknown[0]!r}" if unknown else "an id is repeated"
    raise ValueError(f"{sheet.path}: among the matrix's names, {what}.")
