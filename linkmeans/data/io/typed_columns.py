"""A sheet's columns with the types that a workbook or a Parquet file should hold."""

import re
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.data.io.sheet import Sheet

# Cells that no number would give back: 007, +41, a long serial number, inf and 2E2.
_CODE = re.compile(r"0\d|\+|-?\d{16,}$|-?[iI]nf|\d+[eE]\d+$")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,14}|")
_NAMING_OPTIONS = ("--id", "--labels", "--groups")
_LARGEST_EXACT = 2**53  # of the whole numbers that a float holds


def typed_columns(sheet: Sheet) -> Iterator[Any]:
    """Each column as an array. A file's own types stay, and text becomes numbers where it can."""
    if sheet.grid.has_types:
        yield from map(sheet.stored, sheet.columns)
        return
    stay_text: set[int] = set()
    for row in sheet.rows():
        stay_text.update(compress(sheet.columns, map(_CODE.match, row)))
    for option, column in sheet.roles.items():
        # As numbers, the ids 1.1 and 1.10 would be one.
        if option in _NAMING_OPTIONS and not all(map(_PLAIN_INTEGER.fullmatch, sheet.text(column))):
            stay_text.add(column)
    for column in sheet.columns:
        if column in stay_text or not _holds_only_numbers(sheet, column):
            yield as_text(sheet, column)
        else:
            yield whole_if_possible(sheet.numbers(column))


def as_text(sheet: Sheet, column: int) -> np.ndarray:
    """The column as typed, with None for a blank."""
    cells = sheet.text(column)
    return np.where(cells == "", np.array(None), cells)


def whole_if_possible(values: np.ndarray) -> Any:
    given = values[~np.isnan(values)]
    if (given % 1).any() or (np.abs(given) >= _LARGEST_EXACT).any():
        return values
    return values.astype(np.int64) if len(given) == len(values) else pd.array(values, "Int64")


def _holds_only_numbers(sheet: Sheet, column: int) -> bool:
    if sheet.is_plain(column):
        return True
    return bool((np.isnan(sheet.numbers(column)) == (sheet.text(column) == "")).all())
