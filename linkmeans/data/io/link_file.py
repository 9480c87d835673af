"""Files of links: lists such as ``a,b,kind`` or ``ML 3 17``, bare pairs, and matrices."""

from dataclasses import astuple, dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.errors import listing
from linkmeans.data.io.grid import read_grid
from linkmeans.data.io.link_layout import (
    FORMAT,
    LinkColumns,
    find_link_columns,
    find_link_layout,
    is_comment,
    kind_of,
)
from linkmeans.data.io.link_matrix import open_matrix, read_matrix
from linkmeans.data.io.row_ids import RowFinder
from linkmeans.data.io.sheet import Sheet

_HARD = ("", "hard", "inf")


@dataclass(frozen=True)
class FileLinks:
    """The links of one or more files, in their order."""

    paths: list[Path]
    pairs: Ints  # (m, 2) row positions
    together: Bools  # true for a must-link
    weights: Floats  # NaN for a hard link
    files: Ints  # each link's place in ``paths``
    file_rows: Ints
    is_listed: Bools  # true if the file lists the link's rows, and false in a matrix
    notes: list[str] = field(default_factory=list)

    @classmethod
    def join(cls, parts: list["FileLinks"]) -> "FileLinks":
        """The links of single files, one after another."""
        return cls(
            [part.paths[0] for part in parts],
            np.concatenate([part.pairs for part in parts]),
            np.concatenate([part.together for part in parts]),
            np.concatenate([part.weights for part in parts]),
            np.concatenate([part.files + place for place, part in enumerate(parts)]),
            np.concatenate([part.file_rows for part in parts]),
            np.concatenate([part.is_listed for part in parts]),
            [note for part in parts for note in part.notes],
        )

    def hard(self, together: bool) -> Ints:
        return self.pairs[np.isnan(self.weights) & (self.together == together)]

    def soft(self, together: bool) -> Floats:
        """(row, row, weight) for each soft link of one kind."""
        chosen = ~np.isnan(self.weights) & (self.together == together)
        return np.column_stack([self.pairs[chosen], self.weights[chosen]])

    def rows_of(self, rows: tuple[int, ...], together: bool) -> list[str]:
        """Where each file gives a link of this kind among ``rows``, or any link of a single row."""
        among = np.isin(self.pairs, rows)
        if len(rows) == 1:
            chosen = among.any(axis=1)
        else:
            chosen = among.all(axis=1) & (self.together == together)
        places = []
        for place, path in enumerate(self.paths):
            if found := self.file_rows[chosen & (self.files == place)].tolist():
                places.append(f"{path.name}, row {listing(list(map(str, found)), 3)}")
        return places


def read_link_file(
    path: Path,
    finder: RowFinder,
    together: bool | None = None,
    *,
    sheet_name: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    hidden: str | None = None,
) -> FileLinks:
    """Read one file. If all its links are ``together``, or all not, they need no kind."""
    grid = read_grid(path, sheet=sheet_name, encoding=encoding, hidden=hidden)
    if (matrix := open_matrix(path, grid, finder.n_rows, decimal)) is not None:
        matrix.refuse_errors(matrix.columns)
        pairs, kinds, file_rows = read_matrix(matrix, finder, together)
        links = _of_file(path, pairs, kinds, None, file_rows, matrix.notes)
        return replace(links, is_listed=np.zeros(len(pairs), bool))

    bare = together is not None
    layout = find_link_layout(path, grid.head, finder, bare)
    if not any(any(row) and not is_comment(row, finder) for row in grid.head[layout.start :]):
        if any(map(any, islice(grid.rows(), len(grid.head), None))):
            raise ValueError(f"{path} has no link in its first {len(grid.head)} rows.")
        none = np.empty(0, np.int64)
        return _of_file(path, none.reshape(0, 2), none > 0, None, none, [])

    sheet = Sheet(path, grid, layout, decimal, ragged=True)
    _drop_comments(sheet, finder)
    columns = find_link_columns(sheet, bare)
    sheet.refuse_errors(at for at in astuple(columns) if at is not None)
    kinds = _read_kinds(sheet, columns.kind, together)
    _check_counting(sheet, columns, finder)
    pairs = np.column_stack([finder.find(sheet, column) for column in (columns.a, columns.b)])
    if not sheet.has_header and grid.head[layout.start] == ["0", "1"] and grid.delimiter == ",":
        sheet.notes.append(
            f"{path.name} starts with 0,1, which is read as a link. If it is the header that "
            "pandas writes, change it to a,b."
        )
    weights = None if columns.weight is None else _read_weights(sheet, columns.weight)
    return _of_file(path, pairs, kinds, weights, sheet.file_rows, sheet.notes)


def _of_file(
    path: Path, pairs: Ints, kinds: Bools, weights: Floats | None, rows: Ints, notes: list[str]
) -> FileLinks:
    if not len(pairs):
        notes = [*notes, f"{path} holds no links."]
    if weights is None:
        weights = np.full(len(pairs), np.nan)
    files, is_listed = np.zeros(len(pairs), np.int64), np.ones(len(pairs), bool)
    return FileLinks([path], pairs, kinds, weights, files, rows, is_listed, notes)


def _drop_comments(sheet: Sheet, finder: RowFinder) -> None:
    first = sheet.columns[0]
    if sheet.is_plain(first):
        return
    marked = [cell for cell in pd.unique(sheet.text(first)) if cell.startswith(("#", "```"))]
    if not marked:
        return
    texts = [sheet.text(at) for at in sheet.columns]
    comments = np.zeros(len(sheet), bool)
    for row in np.flatnonzero(pd.Series(texts[0]).isin(marked)):
        comments[row] = is_comment([text[row] for text in texts], finder)
    sheet.keep(~comments)
    # A comment with many commas has made columns that no link fills.
    sheet.columns = [at for at in sheet.columns if sheet.header[at] or any(sheet.text(at))]


def _check_counting(sheet: Sheet, columns: LinkColumns, finder: RowFinder) -> None:
    """R counts from 1, so positions in a file that R saved are not taken to count from 0."""
    if finder.ids is not None or finder.count_from is not None:
        return
    ends = [columns.a, columns.b]
    named_by_r = [sheet.header[at] for at in ends] in (["V1", "V2"], ["X1", "X2"], ["row", "col"])
    indexed_by_r = columns.index is not None and np.array_equal(
        sheet.numbers(columns.index), np.arange(1, len(sheet) + 1)
    )
    positions = np.concatenate([sheet.numbers(at) for at in ends])
    if (named_by_r or indexed_by_r) and (positions > 0).all():
        raise ValueError(
            f"{sheet.path} looks as R saves a table, and R counts rows from 1. Add --count-from 1 "
            "if the first row of data is 1, or --count-from 0 if it is 0."
        )


def _read_kinds(sheet: Sheet, column: int | None, together: bool | None) -> Bools:
    if column is None:
        return np.full(len(sheet), together)
    codes, typed = pd.factorize(sheet.text(column))
    kinds = [kind_of(cell) for cell in typed]
    for code, (cell, kind) in enumerate(zip(typed, kinds, strict=True)):
        if kind is None:
            what = f"the kind is {cell!r}, but must be 'must' or 'cannot', or 1 or -1. {FORMAT}"
        elif together is not None and kind != together:
            flag = "--must-link" if together else "--cannot-link"
            what = f"the kind {cell!r} contradicts {flag}. Links with kinds go in --constraints."
        else:
            continue
        raise sheet.fault(int(np.argmax(codes == code)), column, what)
    return np.array(kinds, bool)[codes]


def _read_weights(sheet: Sheet, column: int) -> Floats:
    weights = sheet.numbers(column)
    for row in np.flatnonzero(np.isnan(weights) | (weights < 0)).tolist():
        cell = sheet.text(column)[row]
        if cell.casefold() not in _HARD:
            what = f"the weight {cell!r} must be a number of 0 or more, or blank for a hard link."
            raise sheet.fault(row, column, what)
    return weights
