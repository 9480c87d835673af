"""Two kinds of row that pass for data: a header made of numbers, and a row of units."""

import re
from enum import Enum, auto
from itertools import pairwise

from linkmeans.data.io.cells import to_number
from linkmeans.data.io.grid import Rows

_WHOLE = re.compile(r"-?\d+")
_YEAR = re.compile(r"(19|20)\d\d")
_FEWEST_ROWS = 4  # fewer differ from the first row by chance
_MANY_ROWS = 20  # among so many, one column that differs is enough
_LONG_RISE = 6  # so many measurements rise by chance in one row of 720

_SYMBOL = (
    r"([kMGcdmµμunp]?(m|g|s|[lL]|mol|Hz|Pa|bar|W|Wh|V|A|J|N|B|M|cal)|°[CF]?|[%‰$€£¥KCFtha]|ha|ft"
    r"|in|mi|oz|lbs?|min|hrs?|yrs?|d|ppm|ppb|dB|rpm|bpm|mph|psi|mmHg|deg|rad|pcs|EUR|USD|GBP|CHF"
    r"|(?i:(second|minute|hour|day|week|month|year|degree|unit|count|point|gram|metre|meter)s?"
    r"|per ?cent))(\^?-?[123]|[²³])?"
)
_UNIT = re.compile(rf"[(\[]\D.*[)\]]|[(\[]\D[)\]]|(1/)?{_SYMBOL}([/·* ]{_SYMBOL})*")


class Verdict(Enum):
    DATA = auto()
    NAMES = auto()
    UNCLEAR = auto()


def is_unit(cell: str) -> bool:
    """Whether the cell is a word in brackets, or a usual unit such as ``kg`` or ``m/s``."""
    return _UNIT.fullmatch(cell) is not None


def judge_numbers(first: list[str], later: Rows) -> Verdict:
    """Whether the numbers of a first row name the columns: years, 0, 1, 2, or wavelengths.

    They do if they follow such a pattern, and the ``later`` rows hold another kind of number.
    """
    step = _even_step(first)
    if step and any(_even_step(row) == step for row in later[:_MANY_ROWS]):
        return Verdict.DATA
    are_years = len(set(first)) > 1 and all(map(_YEAR.fullmatch, first))
    are_places = step == 1 and first[0] in ("0", "1")
    are_even = step is not None and len(first) > 2  # any two rising numbers make an even step

    if are_years or are_places or are_even:
        kin = _YEAR if are_years else _WHOLE
        differs = [not any(map(kin.fullmatch, column)) for column in zip(*later, strict=False)]
        if len(later) >= _MANY_ROWS and any(differs):
            return Verdict.NAMES
        if len(later) >= _FEWEST_ROWS and all(differs):
            return Verdict.NAMES
        if are_years and later and (step or all(differs)):
            return Verdict.UNCLEAR
        is_from_zero = are_places and first[0] == "0"
        if len(later) >= _FEWEST_ROWS and step and (len(first) > 3 or is_from_zero):
            return Verdict.UNCLEAR
    rises_alone = _rises(first) and not any(map(_rises, later))
    if len(first) >= _LONG_RISE and len(later) >= _FEWEST_ROWS and rises_alone:
        return Verdict.UNCLEAR
    return Verdict.DATA


def _even_step(cells: list[str]) -> int | None:
    """The step by which whole numbers rise, if they rise evenly."""
    if not all(map(str.isdecimal, cells)):
        return None
    steps = {after - before for before, after in pairwise(map(int, cells))}
    return steps.pop() if len(steps) == 1 and min(steps) > 0 else None


def _rises(cells: list[str]) -> bool:
    values = [to_number(cell.replace(",", "."), ".") for cell in cells]
    return all(before < after for before, after in pairwise(values))
