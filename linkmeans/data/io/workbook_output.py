"""Writing a sheet as an Excel workbook."""

import datetime
import math
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.data.files import require_extra
from linkmeans.data.io.formats.typed import cell_text
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.typed_columns import typed_columns
from linkmeans.data.limits import check_size

# Excel's limits, less room for a header and the added columns.
_MAX_ROWS, _MAX_COLUMNS = 1_048_575, 16_380
_MAX_CHARACTERS = 32_767
_MAX_DIGITS = 15
_FIRST_YEAR = 1900
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REMEDY = "Write a CSV or Parquet file instead."


def check_workbook(sheet: Sheet) -> None:
    """Refuse a table that a workbook cannot hold."""
    require_extra("openpyxl", "excel", "Writing Excel")
    check_size("The workbook's number of rows", len(sheet), _MAX_ROWS, _REMEDY)
    check_size("The workbook's number of columns", len(sheet.columns), _MAX_COLUMNS, _REMEDY)
    for column in sheet.columns:
        if obstacle := _obstacle(sheet.header[column]):
            raise ValueError(f"{sheet.path}: the name of column {column + 1} {obstacle}. {_REMEDY}")
        if not sheet.is_plain(column):
            for row, cell in enumerate(sheet.text(column)):
                if obstacle := _obstacle(cell):
                    raise sheet.fault(row, column, f"the cell {obstacle}. {_REMEDY}")


def write_workbook(path: Path, sheet: Sheet, header: list[str], new: list[np.ndarray]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    page = book.create_sheet("clusters")

    def make_cell(value: Any, number_format: str | None = None, is_error: bool = False) -> Any:
        value = _storable(value)
        is_styled = number_format not in (None, "General")
        if not isinstance(value, str) and not is_styled:
            return value
        cell = WriteOnlyCell(page, value)
        if is_styled:
            cell.number_format = number_format
        if isinstance(value, str) and not is_error:
            # openpyxl would take "=..." for a formula, and "#N/A" for an error.
            cell.data_type = "s"
        return cell

    page.append([make_cell(name) for name in header])
    rows = zip(*(column.tolist() for column in typed_columns(sheet)), strict=True)
    added = [column.tolist() for column in new]
    for place, row, *more in zip((sheet.file_rows - 1).tolist(), rows, *added, strict=True):
        cells = [
            make_cell(value, sheet.grid.number_format(place, at), (place, at) in sheet.grid.errors)
            for at, value in zip(sheet.columns, row, strict=True)
        ]
        page.append(cells + [make_cell(value) for value in more])
    book.save(path)


def _obstacle(text: str) -> str | None:
    """Why no cell of a workbook can hold this text."""
    if found := _NOT_IN_XML.search(text):
        return f"has the character U+{ord(found[0]):04X}, which a workbook cannot hold"
    length = len(text.encode("utf-16-le")) // 2  # Excel counts an emoji twice
    if length > _MAX_CHARACTERS:
        return f"has {length:,} characters, and a workbook takes {_MAX_CHARACTERS:,}"
    return None


def _storable(value: Any) -> Any:
    """The value itself if Excel has a type for it, and else its text."""
    if isinstance(value, str):
        return value or None
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, int):
        fits = abs(value) < 10**_MAX_DIGITS
    elif isinstance(value, float | Decimal):
        fits = math.isfinite(value)
    elif isinstance(value, datetime.date | datetime.time):
        is_early = isinstance(value, datetime.date) and value.year < _FIRST_YEAR
        fits = not is_early and getattr(value, "tzinfo", None) is None
    else:
        fits = isinstance(value, datetime.timedelta)
    return value if fits else cell_text(value)
