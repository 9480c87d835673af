"""The user's rows, written back as they were typed, with new columns beside them."""

import csv
import gzip
import os
import re
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.data.files import atomic, require_extra
from linkmeans.data.io.cells import key
from linkmeans.data.io.formats.workbook import WorkbookGrid
from linkmeans.data.io.formulas import NEEDS_CARE, guard
from linkmeans.data.io.overwriting import refuse_to_erase_labels, seal
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.typed_columns import as_text, typed_columns, whole_if_possible
from linkmeans.data.io.workbook_output import check_workbook, write_workbook

# Text under such a name would be a file that its program does not open.
_OTHER_FORMATS = re.compile(
    r"\.(xls[xmb]?|xlt[xm]|ods|numbers|parquet|pq|feather|arrow|jsonl?|xml|html?|pdf|docx?|arff"
    r"|np[yz]|mat|rds|rdata|h5|hdf5|pkl|pickle|sav|dta|db|sqlite|png|jpg|svg"
    r"|zip|tar|tgz|bz2|xz|zst|7z)(\.gz)?"
)


def check_writable(path: Path, sheet: Sheet) -> None:
    """Refuse, before any work is spent, a file that cannot take this table or would lose labels."""
    if _ending(path) == ".xlsx":
        check_workbook(sheet)
    elif _ending(path) == ".parquet":
        require_extra("pyarrow", "parquet", "Writing Parquet")
    elif _OTHER_FORMATS.fullmatch(_ending(path)):
        raise ValueError(f"Cannot write {path}. Use .csv, .tsv, .csv.gz, .xlsx or .parquet.")
    refuse_to_erase_labels(path, sheet)


def write_rows(path: Path, sheet: Sheet, added: Mapping[str, Any]) -> list[str]:
    """Write the sheet and ``added`` columns of numbers or text, as ``path``'s ending says.

    An added column never replaces one of the user's, so its name may get a number. Returns the
    names that were used.
    """
    check_writable(path, sheet)  # again, since the file may have been edited meanwhile
    header = sheet.written_header
    for name in added:
        header.append(_free_name(name, header))
    new = [np.asarray(values) for values in added.values()]
    write = {".xlsx": write_workbook, ".parquet": _write_parquet}.get(_ending(path), _write_text)
    with atomic(path) as scratch:
        write(scratch, sheet, header, new)
        seal(scratch)
    return header[len(sheet.columns) :]


def cluster_columns(labels: np.ndarray, label_names: list[str]) -> dict[str, np.ndarray]:
    """The columns that a clustering adds. ``label_names`` has each cluster's label, or ""."""
    if not any(label_names):
        return {"cluster": labels}
    return {"cluster_label": np.array(label_names, object)[labels], "cluster": labels}


def _ending(path: Path) -> str:
    """Such as ``.csv`` or ``.csv.gz``."""
    n_suffixes = 2 if path.suffix.lower() == ".gz" else 1
    return "".join(path.suffixes[-n_suffixes:]).lower()


def _free_name(name: str, taken: list[str]) -> str:
    keys = set(map(key, taken))
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(name for name in names if key(name) not in keys)


def _write_text(path: Path, sheet: Sheet, header: list[str], new: list[np.ndarray]) -> None:
    """Keeps the input's delimiter and decimal mark, so that it opens where the input did."""
    ending = _ending(path)
    delimiter = "\t" if ending.startswith(".tsv") else sheet.grid.delimiter.replace(" ", ",")
    opener: Any = gzip.open if ending.endswith(".gz") else open
    was_plain = sheet.grid.encoding in ("ascii", "utf-8", "utf-8-variants")
    encoding = "utf-8" if was_plain else "utf-8-sig"
    added = [values.tolist() for values in new]
    # Most columns hold nothing to guard, and looking at each cell as it is written is slow.
    texts: list[Iterable[str]] = [
        () if sheet.is_plain(at) else sheet.text(at) for at in sheet.columns
    ]
    texts += [() if values.dtype.kind in "iuf" else map(str, values) for values in new]
    risky = [place for place, cells in enumerate(texts) if any(map(NEEDS_CARE.search, cells))]
    other_separators = {";", "\t", "\r"} - {delimiter}

    with opener(path, "wt", encoding=encoding, newline="") as file:
        dialect: dict[str, Any] = {"delimiter": delimiter, "lineterminator": os.linesep}
        plain = csv.writer(file, **dialect)
        # Quotes keep a cell whole in a spreadsheet that splits at several separators at once.
        quoted = csv.writer(file, quoting=csv.QUOTE_ALL, **dialect)

        def write(row: list[Any], places: Iterable[int]) -> None:
            writer = plain
            for place in places:
                if NEEDS_CARE.search(cell := str(row[place])):
                    row[place] = guard(cell, delimiter)
                    if not other_separators.isdisjoint(cell):
                        writer = quoted
            writer.writerow(row)

        write(list(header), range(len(header)))
        rows = (row + more for row, *more in zip(sheet.rows(), *added, strict=True))
        if risky:
            for row in rows:
                write(row, risky)
        else:
            plain.writerows(rows)


def _write_parquet(path: Path, sheet: Sheet, header: list[str], new: list[np.ndarray]) -> None:
    names: list[str] = []
    for name in header:
        names.append(_free_name(name or "column", names))
    if isinstance(sheet.grid, WorkbookGrid):
        columns = [_of_one_type(sheet, column) for column in sheet.columns]
    else:
        columns = list(typed_columns(sheet))
    pd.DataFrame(dict(zip(names, columns + new, strict=True))).to_parquet(path, index=False)


def _of_one_type(sheet: Sheet, column: int) -> Any:
    """A workbook's column for Parquet: as text, if its cells differ in type."""
    if sheet.is_plain(column):
        return whole_if_possible(sheet.numbers(column))
    cells = np.asarray(sheet.stored(column))
    types = {type(cell) for cell in cells if cell is not None}
    return cells if len(types) == 1 else as_text(sheet, column)
