"""Files of links: lists such as ``a,b,kind`` or ``ML 3 17``, bare pairs, and matrices."""

from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.errors import listing
from linkmeans.data.io.cells import key
from linkmeans.data.io.grid import Grid, read_grid
from linkmeans.data.io.link_kinds import DOUBT_OF, VERDICT, Kind, kind_of, kind_of_verdict
from linkmeans.data.io.link_layout import (
    FORMAT,
    LinkColumns,
    find_link_columns,
    find_link_layout,
    is_comment,
)
from linkmeans.data.io.link_matrix import open_matrix, read_matrix
from linkmeans.data.io.row_ids import RowFinder
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.wording import counted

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
    is_listed: Bools  # false in a matrix, or where the header says how positions count
    notes: list[str] = field(default_factory=list)

    @classmethod
    def join(cls, parts: list["FileLinks"]) -> "FileLinks":
        """The links of all ``parts``, one after another."""
        starts = np.cumsum([0, *(len(part.paths) for part in parts[:-1])])
        return cls(
            [path for part in parts for path in part.paths],
            np.concatenate([part.pairs for part in parts]),
            np.concatenate([part.together for part in parts]),
            np.concatenate([part.weights for part in parts]),
            np.concatenate([part.files + start for part, start in zip(parts, starts, strict=True)]),
            np.concatenate([part.file_rows for part in parts]),
            np.concatenate([part.is_listed for part in parts]),
            [note for part in parts for note in part.notes],
        )

    def only_soft(self) -> "FileLinks":
        """Those with a weight, and no notes."""
        soft = ~np.isnan(self.weights)
        return FileLinks(
            self.paths,
            self.pairs[soft],
            self.together[soft],
            self.weights[soft],
            self.files[soft],
            self.file_rows[soft],
            self.is_listed[soft],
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


@dataclass(frozen=True)
class PairList:
    """The lines of a list of links, also those that give no link."""

    sheet: Sheet
    columns: LinkColumns
    pairs: Ints  # (m, 2) row positions
    kinds: Ints  # values of Kind
    weights: Floats  # NaN for a hard link

    def doubted(self) -> Bools:
        """The links that another line sets aside."""
        doubted = np.zeros(len(self.pairs), bool)
        codes = self.pairs.min(axis=1) * (self.pairs.max() + 1) + self.pairs.max(axis=1)
        for kind, doubt in DOUBT_OF.items():
            doubted |= (self.kinds == kind) & np.isin(codes, codes[self.kinds == doubt])
        return doubted

    def links(self) -> FileLinks:
        """The lines that are links, with a note on the others."""
        doubted, path = self.doubted(), self.sheet.path
        is_link = np.isin(self.kinds, (Kind.MUST, Kind.CANNOT)) & ~doubted
        others = {
            "unsure pair": self.kinds == Kind.UNSURE,
            "blank verdict": self.kinds == Kind.OPEN,
            "doubted answer": doubted,
        }
        counts = [counted(lines.sum(), noun) for noun, lines in others.items() if lines.any()]
        notes = [f"Not used in {path}: {listing(counts)}."] if counts else []
        links = _of_file(
            path,
            self.pairs[is_link],
            self.kinds[is_link] == Kind.MUST,
            self.weights[is_link],
            self.sheet.file_rows[is_link],
            self.sheet.notes + notes,
        )
        return replace(links, is_listed=np.full(is_link.sum(), self.columns.count_from is None))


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

    listed = read_pair_list(path, grid, finder, together, decimal)
    if listed is None:
        none = np.empty(0, np.int64)
        return _of_file(path, none.reshape(0, 2), none > 0, None, none, [])
    return listed.links()


def read_pair_list(
    path: Path, grid: Grid, finder: RowFinder, together: bool | None, decimal: str | None
) -> PairList | None:
    """The lines of a file that is no matrix, or None if it has none."""
    bare = together is not None
    layout = find_link_layout(path, grid.head, finder, bare)
    if not any(any(row) and not is_comment(row, finder) for row in grid.head[layout.start :]):
        if any(map(any, islice(grid.rows(), len(grid.head), None))):
            raise ValueError(f"{path} has no link in its first {len(grid.head)} rows.")
        return None

    sheet = Sheet(path, grid, layout, decimal, ragged=True)
    _drop_comments(sheet, finder)
    columns = find_link_columns(sheet, bare)
    used = (columns.a, columns.b, columns.kind, columns.weight, columns.index)
    sheet.refuse_errors(at for at in used if at is not None)
    kinds = _read_kinds(sheet, columns.kind, together)
    if columns.count_from is not None:
        finder = RowFinder(finder.n_rows, None, columns.count_from)
    _check_counting(sheet, columns, finder)
    pairs = np.column_stack([finder.find(sheet, column) for column in (columns.a, columns.b)])
    if not sheet.has_header and grid.head[layout.start] == ["0", "1"] and grid.delimiter == ",":
        sheet.notes.append(
            f"{path.name} starts with 0,1, which is read as a link. If it is the header that "
            "pandas writes, change it to a,b."
        )
    return PairList(sheet, columns, pairs, kinds, _read_weights(sheet, columns.weight))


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


def _read_kinds(sheet: Sheet, column: int | None, together: bool | None) -> Ints:
    only_kind = Kind.MUST if together else Kind.CANNOT
    if column is None:
        return np.full(len(sheet), only_kind)
    has_verdicts = key(sheet.header[column]) == VERDICT
    codes, typed = pd.factorize(sheet.text(column))
    kinds = list(map(kind_of_verdict if has_verdicts else kind_of, typed))
    for code, (cell, kind) in enumerate(zip(typed, kinds, strict=True)):
        if kind is None and has_verdicts:
            what = f"the verdict is {cell!r}, but must be same, different, unsure or blank."
        elif kind is None:
            what = f"the kind is {cell!r}, but must be 'must' or 'cannot', or 1 or -1. {FORMAT}"
        elif together is not None and kind != only_kind:
            flag = "--must-link" if together else "--cannot-link"
            what = f"the kind {cell!r} contradicts {flag}. Links with kinds go in --constraints."
        else:
            continue
        raise sheet.fault(int(np.argmax(codes == code)), column, what)
    return np.array(kinds, np.int64)[codes]


def _read_weights(sheet: Sheet, column: int | None) -> Floats:
    if column is None:
        return np.full(len(sheet), np.nan)
    weights = sheet.numbers(column)
    for row in np.flatnonzero(np.isnan(weights) | (weights < 0)).tolist():
        cell = sheet.text(column)[row]
        if cell.casefold() not in _HARD:
            what = f"the weight {cell!r} must be a number of 0 or more, or blank for a hard link."
            raise sheet.fault(row, column, what)
    return weights
