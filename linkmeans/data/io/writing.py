"""The user's rows, written back as they were typed, with new columns beside them."""

import csv
import gzip
import os
import re
from collections.abc import Iterator, Mapping
from itertools import compress, count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.data.files import atomic, require_extra
from linkmeans.data.io.cells import FORMULA_STARTS, key, to_number
from linkmeans.data.io.grid import TypedGrid
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.limits import check_size

_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_575, 16_380
_CODE = re.compile(r"0\d|\+|\d{16,}$|-?[iI]nf")  # cells that no number would give back


def check_format(path: Path, sheet: Sheet) -> None:
    """Refuse, before any work is spent, a format that cannot take this table."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        require_extra("openpyxl", "excel", "Writing Excel")
        check_size("The workbook's number of rows", len(sheet), _EXCEL_ROWS, "Write a CSV.")
        check_size("Its number of columns", len(sheet.columns), _EXCEL_COLUMNS, "Write a CSV.")
    elif suffix == ".parquet":
        require_extra("pyarrow", "parquet", "Writing Parquet")
    elif suffix in (".xls", ".ods", ".json", ".html", ".zip", ".bz2", ".xz", ".zst"):
        raise ValueError(f"Cannot write {path}. Use .csv, .tsv, .csv.gz, .xlsx or .parquet.")


def write_rows(path: Path, sheet: Sheet, added: Mapping[str, Any]) -> list[str]:
    """Write the sheet and ``added`` columns of integers or text, as ``path``'s ending says.

    An added column never replaces one of the user's, so its name may get a number. Returns the
    names that were used.
    """
    check_format(path, sheet)
    header = [sheet.header[at] if sheet.has_header else f"column_{at + 1}" for at in sheet.columns]
    for name in added:
        header.append(_free_name(name, header))
    new = [np.asarray(values) for values in added.values()]
    write = {".xlsx": _write_workbook, ".parquet": _write_parquet}.get(path.suffix.lower())
    with atomic(path) as scratch:
        (write or _write_text)(scratch, sheet, header, new)
    return header[len(sheet.columns) :]


def as_text_cell(text: str, decimal: str = ".") -> str:
    """``text``, behind an apostrophe if a spreadsheet would run it as a formula."""
    formula = text.lstrip().startswith(FORMULA_STARTS) and text.strip() not in ("-", "+")
    return f"'{text}" if formula and np.isnan(to_number(text, decimal)) else text


def _free_name(name: str, taken: list[str]) -> str:
    keys = set(map(key, taken))
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(name for name in names if key(name) not in keys)


def _write_text(path: Path, sheet: Sheet, header: list[str], new: list[np.ndarray]) -> None:
    """Keeps the input's delimiter and decimal mark, so that it opens where the input did."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    delimiter = "\t" if ".tsv" in suffixes else sheet.grid.delimiter.replace(" ", ",")
    opener: Any = gzip.open if suffixes[-1:] == [".gz"] else open
    encoding = "utf-8" if sheet.grid.encoding in ("ascii", "utf-8") else "utf-8-sig"
    added = [[_spell(value, sheet.decimal) for value in values.tolist()] for values in new]
    wordy = [place for place, at in enumerate(sheet.columns) if not sheet.is_plain(at)]
    with opener(path, "wt", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator=os.linesep)
        writer.writerow(map(as_text_cell, header))
        for row, *more in zip(sheet.rows(), *added, strict=True):
            for place in wordy:
                row[place] = as_text_cell(row[place], sheet.decimal)
            writer.writerow(row + more)


def _spell(value: int | str, decimal: str) -> int | str:
    return as_text_cell(value, decimal) if isinstance(value, str) else value


def _typed_columns(sheet: Sheet) -> Iterator[np.ndarray]:
    """Numbers where nothing is lost by that, and text elsewhere, so that 007 stays 007."""
    codes: set[int] = set()
    for row in sheet.rows():
        codes.update(compress(sheet.columns, map(_CODE.match, row)))
    for at in sheet.columns:
        values = sheet.numbers(at)
        numeric = sheet.is_plain(at) or (np.isnan(values) == (sheet.text(at) == "")).all()
        if at in codes or not numeric:
            yield np.where(sheet.text(at) == "", np.array(None), sheet.text(at))
        else:
            whole = not (values % 1).any() and np.abs(values).max() < 2**53
            yield values.astype(np.int64) if whole else values


def _write_parquet(path: Path, sheet: Sheet, header: list[str], new: list[np.ndarray]) -> None:
    names: list[str] = []
    for name in header:
        names.append(_free_name(name or "column", names))
    kept = isinstance(sheet.grid, TypedGrid)
    columns = [*(map(sheet.stored, sheet.columns) if kept else _typed_columns(sheet)), *new]
    pd.DataFrame(dict(zip(names, columns, strict=True))).to_parquet(path, index=False)


def _write_workbook(path: Path, sheet: Sheet, header: list[str], new: list[np.ndarray]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    page = book.create_sheet("clusters")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(page, re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", value))
        text.data_type = "s"  # openpyxl would take "=..." for a formula
        return text

    page.append(list(map(cell, header)))
    for row in zip(*(column.tolist() for column in [*_typed_columns(sheet), *new]), strict=True):
        page.append(list(map(cell, row)))
    book.save(path)
