"""Dates as text: the format of a column, and its dates as days."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from linkmeans.data.arrays import Floats

ISO = "ISO8601"  # pandas' name for year, month, day and any time, which nobody reads otherwise

_EPOCH = pd.Timestamp("1970-01-01", tz="UTC")
_SECONDS_A_DAY = 86_400
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d")
# pandas guesses no format for a year of two digits.
_SHORT_YEAR = re.compile(r"\d\d?([-/. ])(\d\d?|[A-Za-z]{3})\1\d\d( \d\d?:\d\d(:\d\d)?)?")
_CELLS_TRIED = 5  # for a format, in case the first is a slip


def to_days(cells: Sequence[str] | np.ndarray, date_format: str) -> Floats:
    """Days since 1970 in UTC, with NaN for a cell that is no date in this format."""
    texts = pd.Series(cells, dtype=object)
    # pandas would also take words such as "today" and, as ISO, a bare year.
    texts = texts.where(texts.str.match(_YEAR_FIRST if date_format == ISO else r".*\d"))
    times = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    since = times.dt.as_unit("us") - _EPOCH.as_unit("us")
    return since.dt.total_seconds().to_numpy(np.float64, na_value=np.nan) / _SECONDS_A_DAY


def from_days(days: Floats) -> np.ndarray:
    """The inverse of ``to_days``, to the second."""
    return np.rint(days * _SECONDS_A_DAY).astype(np.int64).astype("datetime64[s]")


def best_formats(cells: list[str], formats: Sequence[str]) -> list[str]:
    """Those ``formats`` that read most cells, and over half. Each reads them differently."""
    readings = {date_format: to_days(cells, date_format) for date_format in formats}
    counts = {name: np.count_nonzero(~np.isnan(days)) for name, days in readings.items()}
    best: list[str] = []
    for name, days in readings.items():
        repeats = any(np.array_equal(days, readings[other], equal_nan=True) for other in best)
        if counts[name] == max(counts.values()) and 2 * counts[name] > len(cells) and not repeats:
            best.append(name)
    return best


def possible_formats(cells: list[str]) -> list[str]:
    """The formats in which the first cells could be dates."""
    found = [date_format for cell in cells[:_CELLS_TRIED] for date_format in _formats_of(cell)]
    return list(dict.fromkeys(found))


def _formats_of(cell: str) -> list[str]:
    if _YEAR_FIRST.match(cell):
        return [ISO]
    if short := _SHORT_YEAR.fullmatch(cell):
        mark, middle, time, seconds = short.groups()
        orders = ["%d %b %y"] if middle.isalpha() else ["%d %m %y", "%m %d %y", "%y %m %d"]
        if mark == "/":
            orders = orders[:2]  # With slashes, a year that comes first is written in full.
        clock = " %H:%M:%S" if seconds else " %H:%M" if time else ""
        return [order.replace(" ", mark) + clock for order in orders]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that the day had to come first, or second
        guesses = [guess_datetime_format(cell, dayfirst=first) for first in (True, False)]
    formats = [guess for guess in guesses if guess and "%Y" in guess and guess != "%Y"]
    # "May" is both a month's full name and its short one.
    return formats + [guess.replace("%B", "%b") for guess in formats if "%B" in guess]
