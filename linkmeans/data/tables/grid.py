"""The cells of a file, in any format, before anything is known about what they mean."""

import csv
import gzip
import io
import re
import warnings
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import pandas as pd

from linkmeans.data.files import require_extra

Rows = list[list[str]]

HEAD_ROWS = 300  # the rows from which a table's layout is judged
_CHUNK_CELLS = 1_000_000
_DELIMITERS = [",", ";", "\t", "|", " "]
# What spreadsheets and editors save. Among all code pages, one odd byte is too little to go by.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp932", "cp949", "gb18030"),
]
# pandas reads floats exactly by default from 3.1 on.
_EXACT = (
    {"float_precision": "round_trip"}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    else {}
)


class TextGrid:
    """Delimited text. Frames are indexed by row and column from 0, and blank cells are NaN."""

    def __init__(self, text: str, delimiter: str | None = None, marked: bool = False) -> None:
        self.marked = marked  # whether a copy needs a byte-order mark to open as this file did
        self.delimiter = delimiter or _sniff(text)
        if self.delimiter == " ":
            text = re.sub(r"(?m)^(#.*|[ \t]+)", "", text).replace("\t", " ")
        self._content = text.encode()
        lines = io.TextIOWrapper(io.BytesIO(self._content), "utf-8")
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        self.head: Rows = [[cell.strip() for cell in row] for row in islice(reader, HEAD_ROWS)]
        self.width = max(map(len, self.head), default=0)

    def values(self, start: int, decimal: str) -> pd.DataFrame:
        """The rows from ``start`` on. A column that holds only plain numbers comes as numbers."""
        with warnings.catch_warnings():
            # Such a column mixes numbers and text, and its text is asked for when it matters.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            frame = self._parse(start, decimal=decimal, **_EXACT)
        return frame.set_axis(frame.index + start)

    def text(self, start: int, columns: list[int]) -> Iterator[pd.DataFrame]:
        """The same rows as typed, a block at a time."""
        size = _CHUNK_CELLS // self.width + 1
        with self._parse(start, dtype=object, chunksize=size) as blocks:
            for block in blocks:
                yield block[columns].set_axis(block.index + start)

    def _parse(self, start: int, **options: Any) -> Any:
        return pd.read_csv(
            io.BytesIO(self._content),
            sep=self.delimiter,
            header=None,
            names=range(self.width + 1),  # with room for a stray separator at the end of a row
            skiprows=start,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            **options,
        )


class TypedGrid:
    """A table whose cells have types, with the interface of ``TextGrid``. Row 0 is its header."""

    delimiter = ","
    marked = False

    def __init__(self, frame: pd.DataFrame) -> None:
        self.width = frame.shape[1]
        self._frame = frame.set_axis(range(1, len(frame) + 1)).set_axis(range(self.width), axis=1)
        first = _as_text(self._frame.head(HEAD_ROWS)).fillna("")
        self.head: Rows = [list(map(str, frame.columns)), *first.to_numpy().tolist()]

    def values(self, start: int, decimal: str) -> pd.DataFrame:
        return self._frame.loc[start:]

    def text(self, start: int, columns: list[int]) -> Iterator[pd.DataFrame]:
        size = _CHUNK_CELLS // len(columns) + 1
        for first in range(start, len(self._frame) + 1, size):
            yield _as_text(self._frame.loc[first : first + size - 1, columns])


Grid = TextGrid | TypedGrid


def read_grid(path: Path, delimiter: str | None = None, sheet: str | None = None) -> Grid:
    """Open delimited text, an Excel workbook or a Parquet file, each of them gzipped or not."""
    content = path.read_bytes()
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        if content.startswith(b"PK\x03\x04"):
            return _read_workbook(content, sheet)
        if sheet is not None:
            raise ValueError("--sheet is for Excel workbooks, and this is not one")
        if content.startswith(b"PAR1"):
            require_extra("pyarrow", "parquet", "Reading Parquet")
            frame = pd.read_parquet(io.BytesIO(content))
            return TypedGrid(frame.reset_index(drop=frame.index.names == [None]))
        encoding = chardet.detect(
            content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS
        )["encoding"]
        if encoding is None:
            raise ValueError("it is not text, .xlsx or Parquet. Save it as CSV or .xlsx")
        text = content.decode(encoding).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
        return TextGrid(text, delimiter, marked=encoding not in ("ascii", "utf-8"))
    except (ValueError, OSError, EOFError, zlib.error, csv.Error) as error:
        raise ValueError(f"Cannot read {path}: {error}.") from None


def _read_workbook(content: bytes, sheet: str | None) -> TextGrid:
    require_extra("openpyxl", "excel", "Reading Excel")
    try:
        book = pd.ExcelFile(io.BytesIO(content), engine="openpyxl")
    except Exception as error:  # openpyxl has no one error for a damaged or foreign archive
        raise ValueError(f"it is not a whole .xlsx workbook ({error})") from None
    with book:
        names = [name for name in book.sheet_names if sheet is None or _same(name, sheet)]
        if len(names) > 1:
            names = [name for name in names if not book.parse(name, header=None, nrows=50).empty]
        if len(names) != 1:
            raise ValueError(f"choose one of its sheets: {', '.join(book.sheet_names)}")
        frame = book.parse(names[0], header=None, dtype=object, na_filter=False)
    return TextGrid(frame.to_csv(header=False, index=False, lineterminator="\n"), ",", marked=True)


def _same(first: str, second: str) -> bool:
    return first.strip().casefold() == second.strip().casefold()


def _sniff(text: str) -> str:
    """The delimiter, judged on lines far enough down to be clear of any title."""
    lines = [line.strip(" ") for line in text[:1_000_000].split("\n")[:60] if line.strip()]
    sample = "\n".join(line[:2000] for line in lines[len(lines) // 3 :])
    dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS) if sample else None
    return dialect.delimiter if dialect and dialect.delimiter in _DELIMITERS else ","


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).map(str).astype(object).where(frame.notna())
