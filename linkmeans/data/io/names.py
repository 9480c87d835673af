"""Columns that name things: ids of rows, labels of classes, and groups."""

from collections import defaultdict

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Ints
from linkmeans.data.io.cells import FORMULA_STARTS, is_missing, key, tidy, to_number
from linkmeans.data.io.sheet import Sheet, suggestion


def _as_id(cell: str) -> str:
    """Without the apostrophe that our own output puts before an id such as ``@ann``."""
    guarded = cell.startswith("'") and cell[1:].lstrip().startswith(FORMULA_STARTS)
    return tidy(cell[1:] if guarded else cell)


def read_ids(sheet: Sheet, column: int) -> pd.Index:
    """Each row's id, which must be there and be its own."""
    ids = pd.Index([_as_id(cell) for cell in sheet.text(column)], dtype=object)
    for row in np.flatnonzero(ids == "")[:1]:
        raise sheet.fault(row, column, "the id is empty.")
    for row in np.flatnonzero(ids.duplicated())[:1]:
        first = sheet.file_rows[np.argmax(ids == ids[row])]
        raise sheet.fault(row, column, f"the id {ids[row]!r} is repeated from row {first}.")
    return ids


def find_rows(sheet: Sheet, column: int, ids: pd.Index | None, n_rows: int | None) -> Ints:
    """The rows that a column refers to: by their ``ids``, or else by position from 0."""
    if ids is not None:
        codes, typed = pd.factorize(sheet.text(column))
        rows = ids.get_indexer(pd.Index(map(_as_id, typed), dtype=object))[codes]
        for row in np.flatnonzero(rows < 0)[:1]:
            cell = sheet.text(column)[row]
            unknown = f"no row of the data has the id {cell!r}.{suggestion(cell, list(ids))}"
            raise sheet.fault(row, column, unknown if cell else "the cell is empty.")
        return rows.astype(np.int64)

    positions = sheet.numbers(column)
    for row in np.flatnonzero(positions % 1 != 0)[:1]:
        cell = sheet.text(column)[row]
        what = f"{cell!r} is not a row position. If it is an id, name the id column with --id."
        raise sheet.fault(row, column, what if cell else "the cell is empty.")
    last = 2**53 if n_rows is None else n_rows - 1
    for row in np.flatnonzero((positions < 0) | (positions > last))[:1]:
        raise sheet.fault(
            row,
            column,
            f"there is no row {sheet.text(column)[row]}. Positions count from 0 to {last}; "
            "to refer to rows by an id column, name it with --id.",
        )
    return positions.astype(np.int64)


def read_classes(sheet: Sheet, column: int) -> tuple[Ints, list[str]]:
    """Each row's class, numbered in order of appearance with -1 for a blank, and their names."""
    codes, typed = pd.factorize(sheet.text(column))
    merged, classes = pd.factorize(np.array([tidy(cell) or None for cell in typed], object))
    codes = merged[codes].astype(np.int64)

    # "North" beside "north" is either a slip or two classes, and each reading binds the answer.
    spellings: dict[float | str, list[int]] = defaultdict(list)
    for code, name in enumerate(classes):
        value = to_number(name, sheet.decimal)
        word = name if len(name) == 1 else key(name.replace("-", "−"))
        spellings[word if np.isnan(value) else value].append(code)
    for first, second, *_ in (alike for alike in spellings.values() if len(alike) > 1):
        raise sheet.fault(
            int(np.argmax(codes == second)),
            column,
            f"{classes[second]!r} is nearly {classes[first]!r} of row "
            f"{sheet.file_rows[np.argmax(codes == first)]}. Spell them alike if they are the "
            "same, and clearly apart if not.",
        )
    for name in filter(is_missing, classes):
        sheet.notes.append(
            f"Column {sheet.names[column]}: the rows marked {name!r} are kept together. "
            "Only a blank means unknown."
        )
    return codes, list(classes)
