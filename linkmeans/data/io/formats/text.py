"""Delimited text."""

import csv
import io
import re
import warnings
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from linkmeans.data.io.cells import is_number
from linkmeans.data.io.formats.base import HEAD_ROWS, Grid
from linkmeans.data.io.formats.dialect import find_delimiter

_COMMENT = re.compile(r"^#([ \t].*|[^\d\n]*)$", re.MULTILINE)
_BLANKS_AT_THE_ENDS = re.compile(r"^ +| +$", re.MULTILINE)
_BLANKS_TO_SPACES = str.maketrans("\t\xa0", "  ")
_PANDAS_ROUNDS_FLOATS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)


class TextGrid(Grid):
    """Text with Unix line ends. A space as the delimiter stands for any run of blanks."""

    has_types = False

    def __init__(
        self,
        text: str,
        delimiter: str | None = None,
        encoding: str = "utf-8",
        decimal: str | None = None,
    ) -> None:
        self.encoding = encoding  # of the file
        if delimiter is None:
            delimiter = find_delimiter(text, decimal) or (";" if decimal == "," else ",")
            if delimiter == "\t":
                text, delimiter = _line_up(text)
        if delimiter == " ":
            text = _BLANKS_AT_THE_ENDS.sub("", _COMMENT.sub("", text).translate(_BLANKS_TO_SPACES))
        if _has_row_names(text, delimiter):
            text = '""' + delimiter + text
        self.delimiter = delimiter
        self._content = text.encode()
        super().__init__()
        # Two stray quotation marks would pair up, and swallow the rows between them.
        if '"' in text and sum(1 for _ in self.rows()) <= text.rstrip().count("\n"):
            deque(self.rows(strict=True), maxlen=0)

    def rows(self, strict: bool = False) -> Iterator[list[str]]:
        lines = io.TextIOWrapper(io.BytesIO(self._content), "utf-8")
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        row_number = 1
        try:
            for row in reader:
                yield row
                row_number += 1
        except csv.Error:
            raise ValueError(
                f"row {row_number} has a quotation mark that is never closed, or a cell of over "
                f"{csv.field_size_limit():,} characters"
            ) from None

    def values(self, start: int, decimal: str) -> pd.DataFrame:
        options = {"decimal": decimal}
        if _PANDAS_ROUNDS_FLOATS and decimal == ".":
            options["float_precision"] = "round_trip"
        with warnings.catch_warnings():
            # Such a column mixes numbers and text, and its text is asked for when it matters.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return self._parse(start, **options)

    def text(self, start: int, column: int) -> pd.Series:
        return self._parse(start, usecols=[column], dtype=object)[column]

    def _parse(self, start: int, **options: Any) -> pd.DataFrame:
        # pandas takes the width from a first line. One spare column allows a stray delimiter.
        ruler = self.delimiter.join("x" * (self.width + 1)) + "\n"
        try:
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
        except pd.errors.ParserError:
            # pandas does not give the place of the fault as a number.
            for place, row in enumerate(self.rows(strict=True)):
                if len(row) > self.width + 1:
                    raise ValueError(too_many_cells(place + 1, self.width)) from None
            raise
        frame.index += start
        return frame


def too_many_cells(row_number: int, width: int) -> str:
    return (
        f"row {row_number} has more cells than the table has columns ({width}). Name every column, "
        "put quotes around a cell that holds the delimiter, or set --delimiter or --header-row"
    )


def _top_lines(text: str) -> list[str]:
    return [line.rstrip("\n") for line in islice(io.StringIO(text[:5_000_000]), HEAD_ROWS)]


def _line_up(text: str) -> tuple[str, str]:
    """The text and its delimiter, if tabs were typed to line the columns up.

    Two tabs enclose an empty cell, unless that gives the rows different lengths, while all have
    the same number of filled cells.
    """
    lines = [line.rstrip() for line in _top_lines(text) if line.strip() and line[0] != "#"]
    if len({line.count("\t") for line in _top_lines(text) if line.strip()}) == 1:
        return text, "\t"
    if len({len(re.split("\t+", line.strip())) for line in lines}) == 1:
        has_runs = any("\t\t" in line for line in lines)
        if has_runs and len({line.count("\t") for line in lines}) > 1:
            return re.sub(r"(?m)^\t+|(?<=\t)\t+", "", text), "\t"
    elif len({len(line.split()) for line in lines}) == 1 and any("\t" not in x for x in lines):
        return text, " "
    return text, "\t"


def _has_row_names(text: str, delimiter: str) -> bool:
    """Whether this is a table as R writes it, whose header has no cell above the rows' names."""
    lines = _top_lines(text)
    try:
        header, *body = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    except (csv.Error, ValueError):
        return False
    if {len(row) for row in body[:-1] or body if row} != {len(header) + 1}:
        return False
    if not header or not all(header) or all(map(is_number, header)):
        return False
    if all(line.startswith('"') for line in lines if line):
        return all(f'"{name}"' in lines[0] for name in header) and len(header) > 1
    # Without quotes, the extra cell could be half of a name or of a number. No tab splits those.
    names = [row[0] for row in body if row]
    is_counted = names == [str(number + 1) for number in range(len(names))]
    is_named = delimiter == "\t" and not any(map(is_number, names)) and all(names)
    is_full = all(row[-1] for row in body if row)  # and not merely ended by a delimiter
    return len(header) > 1 and is_full and (is_named or (is_counted and delimiter.isspace()))
