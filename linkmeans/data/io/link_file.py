"""Constraints files: a table ``a,b,kind[,weight]``, or lines such as ``ML 3 17``."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.io.cells import key
from linkmeans.data.io.grid import Rows, read_grid
from linkmeans.data.io.layout import Layout
from linkmeans.data.io.names import find_rows
from linkmeans.data.io.sheet import Sheet

_TOGETHER = {
    **dict.fromkeys(("must", "ml", "mustlink", "same", "together"), True),
    **dict.fromkeys(("cannot", "cl", "cannotlink", "different", "apart"), False),
}
_KIND_NAMES = ("kind", "type", "link", "constraint", "relation")
_BARE_LINK = re.compile(r"([MC]L\W+)?\d+[\s,;]+\d+(\W+(must|cannot|[MC]L))?", re.IGNORECASE)
_HARD = ("", "hard", "inf")
_FORMAT = "A constraints file has the columns a, b, kind and optionally weight, or lines 'ML 3 17'."


@dataclass(frozen=True)
class LinkFile:
    """The links of one file, in its order."""

    path: Path
    pairs: Ints  # (m, 2) row positions
    together: Bools  # true for a must-link
    weights: Floats  # NaN for a hard link
    file_rows: Ints
    notes: list[str] = field(default_factory=list)

    def hard(self, together: bool) -> Ints:
        return self.pairs[np.isnan(self.weights) & (self.together == together)]

    def soft(self, together: bool) -> Floats:
        """(row, row, weight) for each soft link of one kind."""
        chosen = ~np.isnan(self.weights) & (self.together == together)
        return np.column_stack([self.pairs[chosen], self.weights[chosen]])

    def rows_of(self, rows: tuple[int, ...], together: bool) -> list[int]:
        """Where the file gives a link of this kind among ``rows``, or any link of a single row."""
        among = np.isin(self.pairs, rows)
        alike = among.all(axis=1) & (self.together == together)
        return self.file_rows[among.any(axis=1) if len(rows) == 1 else alike].tolist()


def read_link_file(
    path: Path,
    ids: pd.Index | None = None,
    n_rows: int | None = None,
    *,
    sheet_name: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> LinkFile:
    """Read links between rows that are named by their ``ids``, or else by position."""
    grid = read_grid(path, sheet=sheet_name, encoding=encoding)
    layout = _find_layout(path, grid.head)
    if not any(map(any, grid.head[layout.start :])):
        nothing = np.empty(0, np.int64)
        notes = [f"{path} holds no links."]
        return LinkFile(path, nothing.reshape(0, 2), nothing > 0, np.empty(0), nothing, notes)

    sheet = Sheet(path, grid, layout, decimal, ragged=True)
    if not sheet.is_plain(0):
        sheet.keep(_not_comments(sheet))
    a, b, kind, weight = _named_columns(sheet) if sheet.has_header else _unnamed_columns(sheet)
    together = _read_kinds(sheet, kind)
    pairs = np.column_stack([find_rows(sheet, column, ids, n_rows) for column in (a, b)])
    weights = np.full(len(sheet), np.nan) if weight is None else _read_weights(sheet, weight)
    return LinkFile(path, pairs, together, weights, sheet.file_rows, sheet.notes)


def _kind(cell: str) -> bool | None:
    return _TOGETHER.get(key(cell).replace(" ", ""))


def _find_layout(path: Path, rows: Rows) -> Layout:
    """The header is the row that names the kind, or else any full row just above the links."""
    header = None
    for place, row in enumerate(rows):
        names = set(map(key, row))
        if {"a", "b", "kind"} <= names:
            return Layout(place, place + 1)
        if sum(map(bool, row)) >= 3:
            if any(_kind(cell) is not None for cell in row[:4]):
                break
            header = place if names & set(_KIND_NAMES) else header
    else:
        if header is None and any(map(any, rows)):
            raise ValueError(f"{path}: no row says 'must' or 'cannot'. {_FORMAT}")
        return Layout(header, 0 if header is None else header + 1)
    if header is not None:
        return Layout(header, header + 1)
    # Rows shaped like the first link are links with a slip, or a header that we do not know.
    width = len(rows[place])
    while place and (above := rows[place - 1]) and all(above[:3]):
        if len(above) != width and above[0] not in ("ML", "CL"):
            break
        place -= 1
    slips = (at for at in range(place) if _BARE_LINK.fullmatch(" ".join(rows[at]).strip()))
    return Layout(None, next(slips, place))


def _not_comments(sheet: Sheet) -> Bools:
    marked = pd.Series(sheet.text(0), dtype=object).isin(
        [cell for cell in pd.unique(sheet.text(0)) if cell.startswith(("#", "```"))]
    )
    if marked.any() and len(sheet.columns) > 2:
        marked &= sheet.text(sheet.columns[2]) == ""
    return ~marked.to_numpy()


def _named_columns(sheet: Sheet) -> tuple[int, int, int, int | None]:
    names = {key(sheet.names[at]): at for at in sheet.columns}
    kind = next(names[name] for name in _KIND_NAMES if name in names)
    weight = names.get("weight", names.get("weights"))
    others = [at for at in sheet.columns if at not in (kind, weight)]
    if {"a", "b"} <= set(names):
        a, b = (sheet.find(name, "the links") for name in "ab")
    elif len(others) == 2:
        a, b = others
    else:
        raise ValueError(f"{sheet.path}: the columns a and b are not both there. {_FORMAT}")
    if unused := [sheet.names[at] for at in others if at not in (a, b)]:
        sheet.notes.append(f"Not used in {sheet.path}: column {', '.join(unused)}.")
    return a, b, kind, weight


def _unnamed_columns(sheet: Sheet) -> tuple[int, int, int, int | None]:
    if len(sheet.columns) not in (3, 4):
        raise ValueError(f"{sheet.path} has {len(sheet.columns)} columns and no header. {_FORMAT}")
    first, second, third, *rest = sheet.columns
    weight = rest[0] if rest else None
    kinds = [sum(_kind(cell) is not None for cell in sheet.sample(at)) for at in (first, third)]
    if kinds[1] >= max(kinds[0], 1):  # An id may look like a kind, as Chile's CL does.
        return first, second, third, weight
    if weight is not None and not (np.nan_to_num(sheet.numbers(weight)) % 1).any():
        raise sheet.fault(
            int(np.argmax(sheet.text(weight) != "")),
            weight,
            "this could be a weight or a third row. Give each pair a line of its own, or start "
            "the file with the header 'kind a b weight'.",
        )
    return second, third, first, weight


def _read_kinds(sheet: Sheet, column: int) -> Bools:
    codes, typed = pd.factorize(sheet.text(column))
    kinds = [_kind(cell) for cell in typed]
    if None in kinds:
        code = kinds.index(None)
        what = f"the kind is {typed[code]!r}, but must be 'must' or 'cannot'. {_FORMAT}"
        raise sheet.fault(int(np.argmax(codes == code)), column, what)
    return np.array(kinds, bool)[codes]


def _read_weights(sheet: Sheet, column: int) -> Floats:
    weights = sheet.numbers(column)
    for row in np.flatnonzero(~(weights >= 0)).tolist():
        if (cell := sheet.text(column)[row]).casefold() not in _HARD:
            what = f"the weight {cell!r} must be a number of 0 or more, or blank for a hard link."
            raise sheet.fault(row, column, what)
    return weights
