"""Delimited text."""

import csv
import io
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from linkmeans.data.io.cells import is_number
from linkmeans.data.io.formats.cell_grid import HEAD_ROWS, Grid
from linkmeans.data.io.formats.dialect import find_delimiter

_CHARACTERS_SEEN = 5_000_000
_COMMENT = re.compile(r"^#([ \t].*|[^\d\n]*)$", re.MULTILINE)
_BLANKS_AT_THE_ENDS = re.compile(r"^ +| +$", re.MULTILINE)
_SPARE_TABS = re.compile(r"^\t+|(?<=\t)\t+", re.MULTILINE)
_SPACED_NUMBERS = re.compile(r" *[-+.\d]+  +[-+.\d]+\s")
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
    """Up to ``HEAD_ROWS`` whole lines."""
    lines = text[:_CHARACTERS_SEEN].split("\n", HEAD_ROWS)
    is_cut = len(lines) > HEAD_ROWS or len(text) > _CHARACTERS_SEEN
    return lines[:-1] if is_cut else lines


def _line_up(text: str) -> tuple[str, str]:
    """The text and its delimiter, if tabs were typed to line the columns up.

    Two tabs enclose an empty cell, unless that gives the rows different lengths while all have
    the same number of filled cells.
    """
    lines = [line for line in _top_lines(text) if line.strip() and not line.startswith("#")]
    tabbed = [line for line in lines if "\t" in line]
    if len(tabbed) < len(lines) and _all_equal(len(line.split()) for line in lines):
        return text, " "
    if all(map(_SPACED_NUMBERS.match, lines)):  # with a tab only before a name, say
        return text, " "
    if _all_equal(line.count("\t") for line in tabbed):
        return text, "\t"
    tabbed = [line.rstrip() for line in tabbed]
    is_uneven = not _all_equal(line.count("\t") for line in tabbed)
    if is_uneven and _all_equal(len(re.split("\t+", line.lstrip())) for line in tabbed):
        return _SPARE_TABS.sub("", text), "\t"
    return text, "\t"


def _has_row_names(text: str, delimiter: str) -> bool:
    """Whether this is a table as R writes it, whose header has no cell above the rows' names."""
    lines = [line for line in _top_lines(text) if line]
    try:
        header, *body = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    except (csv.Error, ValueError):
        return False
    if text.startswith("\n") or {len(row) for row in body} != {len(header) + 1}:
        return False
    if not all(header) or all(map(is_number, header)) or not any(map(is_number, body[0][1:])):
        return False
    # The extra cell could also follow a stray delimiter, or be half of a number or of a name.
    if not all(row[-1] for row in body):
        return False
    if delimiter == "," and not any("." in line for line in lines[1:]):
        return False
    if all(line.startswith('"') for line in lines):
        return True
    if not delimiter.isspace() or len(header) == 1:
        return False
    names = [row[0] for row in body]
    if names == [str(number + 1) for number in range(len(names))]:
        return True
    may_be_split = delimiter == " " and all(row[1].isdecimal() for row in body)  # as "Oak 7" is
    return all(names) and not any(map(is_number, names)) and not may_be_split


def _all_equal(counts: Iterable[int]) -> bool:
    return len(set(counts)) <= 1
