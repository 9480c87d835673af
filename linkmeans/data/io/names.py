"""Columns that name things: ids of rows, labels of classes, and groups."""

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


def factorize(sheet: Sheet, column: int) -> tuple[Ints, list[str]]:
    """Each row's place among the column's different cells, and those in order of appearance."""
    codes, typed = pd.factorize(sheet.text(column))
    merged, cells = pd.factorize(np.array([tidy(cell) for cell in typed], dtype=object))
    return merged[codes].astype(np.int64), list(cells)


def spelling(name: str, decimal: str) -> float | str:
    """What is equal for near twins, such as ``North`` and ``north``, or ``1`` and ``1.0``."""
    value = to_number(name, decimal)
    if not np.isnan(value):
        return value
    # Single letters differ by their case, and grades such as "A-" by their sign.
    return name if len(name) == 1 else key(name.replace("-", "−"))


def refuse_near_twins(
    sheet: Sheet, column: int, codes: Ints, cells: list[str], names: list[str]
) -> None:
    """ "North" beside "north" is either a slip or two names, and each reading binds the answer."""
    first_spelled: dict[float | str, str] = {}
    for name in names:
        twin = first_spelled.setdefault(spelling(name, sheet.decimal), name)
        if twin != name:
            row, twin_row = (int(np.argmax(codes == cells.index(cell))) for cell in (name, twin))
            what = (
                f"{name!r} is nearly {twin!r} of row {sheet.file_rows[twin_row]}. "
                "Spell them alike if they are the same, and clearly apart if not."
            )
            raise sheet.fault(row, column, what)


def read_classes(sheet: Sheet, column: int) -> tuple[Ints, list[str]]:
    """Each row's class, numbered in order of appearance with -1 for a blank, and their names."""
    codes, cells = factorize(sheet, column)
    classes = [cell for cell in cells if cell]
    refuse_near_twins(sheet, column, codes, cells, classes)
    codes = pd.Index(classes, dtype=object).get_indexer(cells)[codes].astype(np.int64)
    for name in filter(is_missing, classes):
        sheet.notes.append(
            f"Column {sheet.names[column]}: the rows marked {name!r} are kept together. "
            "Only a blank means unknown."
        )
    return codes, list(classes)
