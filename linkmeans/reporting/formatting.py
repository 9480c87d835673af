"""Numbers and dates as people write them."""

import math
from collections.abc import Callable

import numpy as np

from linkmeans.data.io.dates import from_days

NO_VALUE = "–"
LONGEST_NAME = 100  # characters of a column, category or row; a longer one would fill the page

_PLAIN_RANGE = (1e-6, 1e15)  # beyond it, an exponent is easier to read than a row of zeros
_YEARS = (1700, 2200)  # a column that lies within them may hold years, which take no comma
_KM_PER_DEGREE = 111
_PLACE_DECIMALS = 5  # of a degree: about a metre
_FLOAT_DIGITS = 15
_STEPS_PER_DEVIATION = 20  # a column's last digit is at least this much finer than its spread


def number(value: float, digits: int = 4) -> str:
    """At least so many significant ``digits``, without trailing zeros: 12,345,678 and 0.0125."""
    if not _PLAIN_RANGE[0] <= abs(value) < _PLAIN_RANGE[1]:
        return f"{value + 0.0:.{digits}g}"
    decimals = max(digits - 1 - _exponent(value), 0)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(share: float) -> str:
    """A whole per cent, which says 0% and 100% only where they are exact."""
    text = f"{share:.0%}"
    if text == "0%" and share > 0:
        return "<1%"
    if text == "100%" and share < 1:
        return ">99%"
    return text


def number_format(mean: float, deviation: float) -> Callable[[float], str]:
    """One format for a column's means, just fine enough to show how they differ."""
    if deviation == 0:
        return lambda value: number(value, 7)
    last_place = _exponent(deviation / _STEPS_PER_DEVIATION)
    magnitude = abs(mean) + deviation
    separator = "" if _YEARS[0] < mean - deviation and magnitude < _YEARS[1] else ","

    def write(value: float) -> str:
        if magnitude < _PLAIN_RANGE[0] or max(magnitude, abs(value)) >= _PLAIN_RANGE[1]:
            digits = min(_exponent(magnitude) - last_place + 1, _FLOAT_DIGITS)
            return f"{value:.{digits}g}"
        decimals = max(-last_place, 0)
        rounded = round(value, decimals) + 0.0  # which turns -0.0 into 0.0
        return f"{rounded:{separator}.{decimals}f}"

    return write


def date_format(deviation: float) -> Callable[[float], str]:
    """The same for days since 1970, with the time of day only where the dates lie close."""
    step = deviation / _STEPS_PER_DEVIATION
    unit = "D"
    if 0 < step < 1 / (24 * 60):
        unit = "s"
    elif 0 < step < 1 / 4:
        unit = "m"

    def write(days: float) -> str:
        return str(from_days(np.array(days)).astype(f"datetime64[{unit}]")).replace("T", " ")

    return write


def place(latitude: float, longitude: float, spread: float) -> str:
    """Such as "48.86° N, 2.35° E", just fine enough for rows that lie ``spread`` km around it."""
    step = max(spread / _KM_PER_DEGREE / _STEPS_PER_DEVIATION, 10.0**-_PLACE_DECIMALS)
    decimals = max(-_exponent(step), 0)
    north, east = "N" if latitude >= 0 else "S", "E" if longitude >= 0 else "W"
    return f"{abs(latitude):.{decimals}f}° {north}, {abs(longitude):.{decimals}f}° {east}"


def shorten(text: str, most: int) -> str:
    """At most so many characters. The middle goes, as long names often differ at their end."""
    if len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 1]}…{text[-tail:]}"


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))
