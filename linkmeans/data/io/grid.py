"""The cells of a file, in any format, before anything is known about what they mean."""

import codecs
import csv
import gzip
import io
import re
import warnings
import zlib
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import pandas as pd

from linkmeans.data.files import require_extra
from linkmeans.data.io.cells import key
from linkmeans.data.limits import check_size

Rows = list[list[str]]

HEAD_ROWS = 300  # the rows from which a table's layout is judged
MAX_FILE_BYTES = 4_000_000_000
_TOO_LARGE = "Use a sample of the rows."
_BLOCK_ROWS = 5000
_SPACES = str.maketrans("\t\xa0", "  ")
_SPACED_NUMBERS = re.compile(r"-?\d+([.,]\d+)?( +-?\d+([.,]\d+)?)+|(?i:[MC]L)\s+\d+\s+\d+")
# A few accents are too little to tell one code page from another, so only the commonest is tried.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# pandas reads floats exactly by default from 3.1 on.
_EXACT = (
    {"float_precision": "round_trip"}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    else {}
)


class TextGrid:
    """Delimited text. Frames are indexed by row and column from 0, and blank cells are NaN."""

    def __init__(self, text: str, delimiter: str | None = None, encoding: str = "utf-8") -> None:
        self.encoding = codecs.lookup(encoding).name  # of the file
        self.n_lines = text.rstrip().count("\n") + 1
        self.delimiter = delimiter or _sniff(text)
        if self.delimiter == " ":
            text = re.sub(r"(?m)^(#[ \t].*|#[^\d\n]*$|[ \t]+)", "", text).translate(_SPACES)
        self._content = text.encode()
        self.head: Rows = [list(map(str.strip, row)) for row in islice(self.rows(), HEAD_ROWS)]
        self.width = max(map(len, self.head), default=0)
        # Two stray quotation marks would pair up, and swallow the rows between them.
        if '"' in text and sum(1 for _ in self.rows()) < self.n_lines:
            deque(self.rows(strict=True), maxlen=0)

    def rows(self, strict: bool = False) -> Iterator[list[str]]:
        """Every row as typed."""
        lines = io.TextIOWrapper(io.BytesIO(self._content), "utf-8")
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

    def values(self, start: int, decimal: str) -> pd.DataFrame:
        """The rows from ``start`` on. A column that holds only plain numbers comes as numbers."""
        with warnings.catch_warnings():
            # Such a column mixes numbers and text, and its text is asked for when it matters.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return self._parse(start, decimal=decimal, **(_EXACT if decimal == "." else {}))

    def text(self, start: int, column: int) -> pd.Series:
        """One column of the same rows, as typed."""
        return self._parse(start, usecols=[column], dtype=object)[column]

    def _parse(self, start: int, **options: Any) -> pd.DataFrame:
        # pandas takes the width from a first line. One spare column allows a stray delimiter.
        ruler = self.delimiter.join("x" * (self.width + 1)) + "\n"
        frame = pd.read_csv(
            io.BytesIO(ruler.encode() + self._content),
            sep=self.delimiter,
            header=0,
            names=range(self.width + 1),
            skiprows=range(1, start + 1),
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            **options,
        )
        frame.index += start
        return frame


class TypedGrid:
    """A table whose cells have types, with the interface of ``TextGrid``. Row 0 is its header."""

    delimiter = ","
    encoding = "utf-8"

    def __init__(self, frame: pd.DataFrame) -> None:
        self.width = frame.shape[1]
        self._names = list(map(str, frame.columns))
        self._frame = frame.set_axis(range(1, len(frame) + 1)).set_axis(range(self.width), axis=1)
        self.head: Rows = list(islice(self.rows(), HEAD_ROWS))

    def rows(self) -> Iterator[list[str]]:
        yield list(self._names)
        for first in range(0, len(self._frame), _BLOCK_ROWS):
            block = self._frame.iloc[first : first + _BLOCK_ROWS]
            yield from map(list, zip(*(_as_text(block[at]) for at in block), strict=True))

    def values(self, start: int, decimal: str) -> pd.DataFrame:
        return self._frame.loc[start:]

    def text(self, start: int, column: int) -> pd.Series:
        return pd.Series(_as_text(self._frame[column]), self._frame.index, object).loc[start:]


Grid = TextGrid | TypedGrid


def read_grid(
    path: Path, delimiter: str | None = None, sheet: str | None = None, encoding: str | None = None
) -> Grid:
    """Open delimited text, an Excel workbook or a Parquet file, each of them gzipped or not."""
    check_size(f"The size of {path} in bytes", path.stat().st_size, MAX_FILE_BYTES, _TOO_LARGE)
    content = path.read_bytes()
    try:
        if content.startswith(b"\x1f\x8b"):
            content = _unzip(content)
        if content.startswith(b"PK\x03\x04"):
            return _read_workbook(content, sheet)
        if sheet is not None:
            raise ValueError("--sheet is for Excel workbooks, and this is not one")
        if content.startswith(b"PAR1"):
            require_extra("pyarrow", "parquet", "Reading Parquet")
            frame = pd.read_parquet(io.BytesIO(content))
            return TypedGrid(frame.reset_index(drop=frame.index.names == [None]))
        encoding = encoding or ("ascii" if content.isascii() else _guess_encoding(content))
        text = content.decode(encoding).removeprefix("\ufeff").replace("\0", "")
        return TextGrid(text.replace("\r\n", "\n").replace("\r", "\n"), delimiter, encoding)
    except csv.Error:
        cause = f"a quotation mark that never closes, or over {csv.field_size_limit():,} characters"
        raise ValueError(f"{path} has a cell with {cause}.") from None
    except (ValueError, LookupError, OSError, EOFError, zlib.error) as error:
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.") from None


def _guess_encoding(content: bytes) -> str:
    import chardet

    guess = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
    if guess["encoding"] is None:
        raise ValueError("save it as .xlsx or as CSV in UTF-8, or name its --encoding")
    return guess["encoding"]


def _unzip(content: bytes) -> bytes:
    unzipped = io.BytesIO()
    with gzip.open(io.BytesIO(content)) as file:
        while unzipped.write(file.read(1 << 24)):
            check_size("its size in bytes", unzipped.tell(), MAX_FILE_BYTES, _TOO_LARGE)
    return unzipped.getvalue()


def _read_workbook(content: bytes, sheet: str | None) -> TextGrid:
    require_extra("openpyxl", "excel", "Reading Excel")
    try:
        book = pd.ExcelFile(io.BytesIO(content), engine="openpyxl")
    except Exception as error:  # openpyxl has no one error for a damaged or foreign archive
        raise ValueError(f"it is not a whole .xlsx workbook ({error})") from None
    with book:
        parse = partial(pd.read_excel, book, header=None, dtype=object, na_filter=False)
        names = [name for name in book.sheet_names if sheet is None or key(name) == key(sheet)]
        if len(names) > 1:
            # An empty sheet, or one of notes in a single column, is not the table.
            sizes = {name: min(*parse(name, nrows=50).shape, 2) for name in names}
            names = [name for name in names if sizes[name] == max(sizes.values())]
        if len(names) != 1:
            raise ValueError(
                f"its sheets are {', '.join(book.sheet_names)}. Name one with --sheet, or for "
                "links with --constraints-sheet"
            )
        frame = parse(names[0])
    return TextGrid(frame.to_csv(header=False, index=False, lineterminator="\n"), ",", "utf-8-sig")


def _sniff(text: str) -> str:
    """The delimiter, judged on lines far enough down to be clear of any title."""
    lines = [line.strip(" ")[:2000] for line in text[:1_000_000].split("\n")[:60] if line.strip()]
    if lines and re.fullmatch(r"\d+ +\d+ +\d+", lines[0]):  # n d k
        return " "
    bare = [re.sub('"[^"]*"', "0", line) for line in lines[(len(lines) + 1) // 3 :]]
    if 2 * sum(bool(_SPACED_NUMBERS.fullmatch(line)) for line in bare) > len(bare):
        return " "
    # Otherwise spaces come last, or those inside names such as "Plot 12" would win.
    usual = [mark for mark in "\t;|," if 2 * sum(mark in line for line in bare) > len(bare)]
    if len(usual) < 2:
        return usual[0] if usual else " " if 2 * sum(" " in x for x in bare) > len(bare) else ","
    import clevercsv

    sample = "\n".join(dropwhile(lambda line: usual[0] not in line, lines))
    dialect = clevercsv.Detector().detect(sample, delimiters=usual)
    return dialect.delimiter if dialect and dialect.delimiter in usual else usual[0]


def _as_text(cells: pd.Series) -> list[str]:
    pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
    return ["" if blank else str(cell) for cell, blank in pairs]
