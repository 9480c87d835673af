"""Columns of labels, groups and categories: names that repeat."""

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Ints
from linkmeans.data.io.cells import is_missing, key, tidy, to_number
from linkmeans.data.io.formulas import unguard
from linkmeans.data.io.questions import option
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.source import Source
from linkmeans.data.wording import counted

# Beside the spellings of a missing cell. -1 is scikit-learn's, and the nines are statisticians'.
_UNKNOWN_NUMBERS = (-1, -9, -99, -999, -9999, "(1)", "1−")  # the last two are -1 to accountants
_UNKNOWN_WORDS = ("unknown", "unlabeled", "unlabelled", "unassigned", "missing", "tbd", "<na>")


def read_classes(
    sheet: Sheet, column: int, unknown: tuple[str, ...] = ()
) -> tuple[Ints, list[str]]:
    """Each row's class, numbered in order of appearance, and their names.

    A row has -1 if its cell is blank, or one of the values that stand for ``unknown``.
    """
    codes, cells = factorize(sheet, column)
    no_label = _spellings(unknown, sheet.decimal)
    classes = [cell for cell in cells if cell and spelling(cell, sheet.decimal) not in no_label]
    refuse_near_twins(sheet, column, codes, cells, classes)
    places = pd.Index(classes, dtype=object).get_indexer(cells)
    return places[codes].astype(np.int64), classes


def perhaps_unknown(sheet: Sheet, column: int, settled: tuple[str, ...]) -> dict[str, int]:
    """The values that may stand for "no label" and are not ``settled``, with their row counts."""
    codes, cells = factorize(sheet, column)
    counts, answered = np.bincount(codes), _spellings(settled, sheet.decimal)
    found = {}
    for cell, count in zip(cells, counts.tolist(), strict=True):
        spelled = spelling(cell, sheet.decimal)
        suspect = is_missing(cell) or spelled in _UNKNOWN_NUMBERS or spelled in _UNKNOWN_WORDS
        if cell and suspect and spelled not in answered:
            found[cell] = count
    return found


def label_question(sheet: Sheet, columns: list[int], source: Source) -> str | None:
    """Names every value in doubt in columns of labels or groups, and the options that settle it."""
    lines, values = [], []
    for column in columns:
        for value, count in perhaps_unknown(sheet, column, source.known + source.unknown).items():
            rows = counted(count, "row")
            lines.append(f"  Column {sheet.names[column]} has {value!r} in {rows}")
            values.append(value)
    if not values:
        return None
    unknown, known = (
        " ".join(option(flag, value) for value in dict.fromkeys(values))
        for flag in ("--unknown", "--known")
    )
    return "\n".join(
        [
            f"{sheet.path}: say whether these rows have a label.",
            *lines,
            f"If they have none, and are free, add:  {unknown}",
            f"If they belong together, add:          {known}",
        ]
    )


def factorize(sheet: Sheet, column: int) -> tuple[Ints, list[str]]:
    """Each row's place among the column's different cells, and those in order of appearance."""
    codes, typed = pd.factorize(sheet.text(column))
    merged, cells = pd.factorize(np.array([tidy(unguard(cell)) for cell in typed], dtype=object))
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
    """``North`` beside ``north`` is a slip or two names, and each reading binds the answer."""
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


def _spellings(values: tuple[str, ...], decimal: str) -> set[float | str]:
    return {spelling(tidy(value), decimal) for value in values}
