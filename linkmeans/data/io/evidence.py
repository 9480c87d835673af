"""The signs that a column holds something other than measurements: text, ids, classes or dates.

A name and values that agree are conclusive. One of them alone only raises a doubt.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Floats
from linkmeans.data.errors import listing
from linkmeans.data.io.cells import is_missing, is_number, key, meant_as_numbers
from linkmeans.data.io.features import filled_sample, vector_width
from linkmeans.data.io.sheet import Sheet

TEXT, AN_ID, A_COUNTER, LABELS = "text", "an id", "a row counter", "labels"
_CLASS_BY_NAME = "a class, by its name"

# Names are matched in the form of ``Column.name``.
_THINGS = (
    "user|customer|client|patient|student|employee|member|subject|participant|respondent|person"
    "|account|product|item|order|invoice|ticket|transaction|sample|case|record|shop|store|row"
)
_ID = re.compile(
    rf"(.* )?(id|uid|identifier|sku|ean|isbn|zip|zip ?code|post(al)? ?code)"
    rf"|id [\w ]+|({_THINGS}) ?id"
)
_ROW_NAMES = re.compile(r"unnamed: 0( \d+)?|row ?names?|index level \d+")
_COUNTER = re.compile(
    r"((s|sr|sl|serial|row|line) ?)?(no|nr|#)|idx|index|row( number)?|serial|code"
)
_PERHAPS_ID = re.compile(
    rf"(.* )?(no|nr|num|number|nummer|n[uú]mero|code|key|#|name|phone)|({_THINGS})(no|nr)?"
    r"|idx|index|line|serial|obs|run|trial"
)
_CLASS = re.compile(r"class|labels?")
_CLUSTER = re.compile(r"cluster( label)?( \d+)?")  # as --out writes them
_PERHAPS_CLASS = re.compile(
    r"(.* )?(p?class(es)?|labels?|target|group|cluster|category|type|kind|species|variety|cultivar"
    r"|outcome|diagnosis|status|segment|quality|churn|survived|fold|batch|klasse|clas?se|gruppe)"
    r"|region|channel|(class|label|target|group|cluster) \d+|y( true| pred)?"
)
_DATE = re.compile(
    r"(.* )?(dates?|datetime|time ?stamp|dob|datum|fecha)|date (of \w+|\w+ed)|\w+ed (at|on)"
)
_CLOCK = re.compile(r"(time|t|ts|elapsed|seconds|millis)( ?[(\[].*| m?s| secs?)?")
_COORDINATE = re.compile(r"[xyz] ?\d*")
_MADE_UP = re.compile(r"column \d+|v\d+|\d+")  # by a program, for a table that had no header
# Plurals, such as "rooms", count things, and brackets hold a unit.
_MEASURE = re.compile(
    r"(n|num|number|count) .*|.*[^sui]s|.*[)\]]|(.* )?(count|age|score|rating|children|price|cost"
    r"|income|salary|revenue|amount|value|population|area|volume|size|length|depth|height)( .*)?"
)
_NUMBER_WITH_UNIT = re.compile(r"[(<>~ ]*(.*?\d)\D*")
_LEADING_ZERO = re.compile(r"^0\d\d+$", re.MULTILINE)  # not 01 or 09, as in months and hours
_ORDINAL = re.compile(r"\d+(st|nd|rd|th)\b.*")

_FEWEST_TO_JUDGE = 8  # in fewer rows, measurements count up or repeat by chance
_MOST_CLASSES = 30  # where only the values speak for classes
_MOST_NAMED_CLASSES = 1000
_SURPRISING_TIES = 7  # if chance would give so many ties, it gives none once in a thousand times
_FIRST_ROWS = 1000
# The numbers that programs write for the years 2000 to 2039, or 1900 to 2099 where digits show it.
_DATE_RANGES = {
    "dates, as a spreadsheet numbers them": (36_526, 51_136),
    "dates, which --date-format %Y%m%d reads": (1900_01_01, 2099_12_31),
    "times, in seconds since 1970": (9.46e8, 2.21e9),
    "times, in milliseconds since 1970": (9.46e11, 2.21e12),
}


@dataclass(frozen=True)
class Finding:
    """Why a column is left out or, if the evidence is not ``conclusive``, asked about."""

    reason: str
    conclusive: bool = False


class Column:
    """The facts about a column that the rules need, each computed when it is first asked for."""

    def __init__(self, sheet: Sheet, place: int) -> None:
        self.sheet, self.place = sheet, place
        self.is_first = place == sheet.columns[0]
        # "StoreID", "store_id" and "Store id" are all "store id".
        self.name = key(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", sheet.header[place]))

    @property
    def is_unnamed(self) -> bool:
        return not self.name or bool(_MADE_UP.fullmatch(self.name))

    @property
    def values(self) -> Floats:
        """Its numbers, without the gaps. Long columns are not kept, to spare memory."""
        return self._head if len(self.sheet) <= _FIRST_ROWS else self._read()

    def _read(self) -> Floats:
        values = self.sheet.numbers(self.place)
        gaps = np.isnan(values)
        return values[~gaps] if gaps.any() else values

    @property
    def is_empty(self) -> bool:
        """Whether it has no number."""
        return len(self._head) == 0

    @cached_property
    def is_whole(self) -> bool:
        return not self.is_empty and _are_whole(self._head) and _are_whole(self.values)

    @cached_property
    def levels(self) -> Floats:
        """Its different values, in order of appearance."""
        return pd.unique(self.values)

    @property
    def share_distinct(self) -> float:
        return len(self.levels) / len(self.sheet)

    @property
    def is_distinct(self) -> bool:
        return self._head_levels == len(self._head) and self.share_distinct == 1

    @property
    def is_varied(self) -> bool:
        """Whether it holds whole numbers, most of them different."""
        return (
            self.is_whole
            and 2 * self._head_levels > len(self._head)
            and self.share_distinct > 1 / 2
        )

    @cached_property
    def _head(self) -> Floats:
        """The first values, which spare most columns a look at all the others."""
        return self._read()[:_FIRST_ROWS].copy()

    @cached_property
    def _head_levels(self) -> int:
        return len(np.unique(self._head))

    @property
    def rises(self) -> bool:
        return self.is_distinct and bool((np.diff(self.levels) > 0).all())

    @property
    def counts(self) -> bool:
        """Whether it rises in even steps."""
        return self.rises and len(self.levels) > 2 and np.ptp(np.diff(self.levels)) == 0

    @property
    def has_no_gap(self) -> bool:
        return bool(np.ptp(self.levels) + 1 == len(self.levels))

    @cached_property
    def holds_codes(self) -> bool:
        """Whether a few whole numbers each come several times."""
        if self._head_levels > _MOST_CLASSES:
            return False
        return (
            self.is_whole and 1 < len(self.levels) <= _MOST_CLASSES and self.share_distinct <= 1 / 3
        )

    def lies_between(self, least: float, greatest: float) -> bool:
        return least <= self._extremes[0] and self._extremes[1] <= greatest

    @cached_property
    def _extremes(self) -> tuple[float, float]:
        values = self.values
        return float(values.min()), float(values.max())

    @property
    def digits(self) -> tuple[int, int]:
        """The lengths of its least and greatest numbers. A negative one has length 0."""
        least, greatest = self._extremes
        return (0 if least < 0 else len(f"{least:.0f}")), len(f"{greatest:.0f}")

    def examples(self) -> str:
        if len(self.levels) <= _MOST_CLASSES and self.share_distinct <= 1 / 2:
            return "only " + listing([f"{value:.15g}" for value in np.sort(self.levels)])
        return ", ".join(f"{value:.15g}" for value in self.values[:3]) + ", ..."


def examine_table(sheet: Sheet) -> dict[int, Finding | None]:
    """What speaks against using each column, and None for measurements."""
    table = [Column(sheet, place) for place in sheet.columns]
    findings = {column.place: _examine(column, table) for column in table}
    reasons = [finding.reason for finding in findings.values() if finding]
    has_class = any(_CLASS.fullmatch(column.name) for column in table) or any(
        _CLASS_BY_NAME in reason for reason in reasons
    )
    numeric = [column for column in table if findings[column.place] is None]
    if has_class or len(numeric) < 2 or len(sheet) < _FEWEST_TO_JUDGE:
        return findings
    # Tables keep their classes at one end.
    for column, end in ((numeric[0], "first"), (numeric[-1], "last")):
        if _stands_as_a_class(column, numeric, has_text=TEXT in reasons):
            findings[column.place] = Finding(
                f"may be a class, as the {end} column of numbers; it holds {column.examples()}"
            )
    return findings


def _examine(column: Column, table: list[Column]) -> Finding | None:
    sheet = column.sheet
    if not sheet.is_plain(column.place) and (finding := _signs_of_text(column)):
        return finding
    if column.is_empty:
        return Finding("empty", conclusive=True) if sheet.is_plain(column.place) else None
    if not column.is_whole:
        role = "an id, by its name" if _ID.fullmatch(column.name) else _role_in_time(column)
    elif reason := _conclusive_role(column):
        return Finding(reason, conclusive=True)
    else:
        role = (
            _role_by_name(column, table) or _role_in_time(column) or _role_by_values(column, table)
        )
    return Finding(f"may be {role}; it holds {column.examples()}") if role else None


def _stands_as_a_class(column: Column, numeric: list[Column], has_text: bool) -> bool:
    """Whether the first or last of the ``numeric`` columns has the few values of a class."""
    if not column.holds_codes:
        return False
    others = [other for other in numeric if other is not column]
    stands_out = 2 * sum(other.holds_codes for other in others) < len(others)
    is_last = column is numeric[-1]
    numbered = column.has_no_gap and column.levels.min() in (0, 1)
    if column.is_unnamed and is_last:
        return stands_out or not has_text
    if column.is_unnamed:
        return stands_out and numbered and not has_text
    if _MEASURE.fullmatch(column.name) or _COORDINATE.fullmatch(column.name):
        return False
    in_blocks = int(np.count_nonzero(np.diff(column.values))) < len(column.levels)
    return stands_out and len(others) > 1 and numbered and (is_last or in_blocks)


def _signs_of_text(column: Column) -> Finding | None:
    """None for numbers, even with a few faulty cells, which are refused later by their place."""
    sheet = column.sheet
    if width := vector_width(sheet, column.place):
        return Finding(f"holds vectors of {width:,} numbers, such as embeddings")
    cells = [cell for cell in filled_sample(sheet, column.place) if not is_missing(cell)]
    if not cells:
        # Formulas that gave no value do not make a column empty.
        is_empty = column.is_empty and not sheet.has_errors(column.place)
        return Finding("empty", conclusive=True) if is_empty else None
    if not meant_as_numbers(cells) or not any(map(_holds_a_number, cells)):
        return Finding(TEXT, conclusive=True)
    words = [cell for cell in cells if not is_number(cell)]
    if not words:
        return None
    if _ID.fullmatch(column.name) or _CLASS.fullmatch(column.name):
        return Finding(TEXT, conclusive=True)
    naming = _PERHAPS_ID.fullmatch(column.name) or _PERHAPS_CLASS.fullmatch(column.name)
    if naming and column.name != "no":
        return Finding(f"may hold names, by its own name and by cells such as {words[0]!r}")
    return None


def _holds_a_number(cell: str) -> bool:
    """True for ``12 kg`` and ``<5``, but not for ``2nd`` or a phone number."""
    found = _NUMBER_WITH_UNIT.fullmatch(cell)
    return found is not None and is_number(found[1]) and not _ORDINAL.fullmatch(cell)


def _conclusive_role(column: Column) -> str | None:
    """The role of whole numbers on which their name and their values agree."""
    name, n_rows = column.name, len(column.sheet)
    # An "ID" that repeats, and does not say whose it is, could be an inner diameter.
    if _ID.fullmatch(name) and (name.split()[0] != "id" or column.is_distinct):
        return AN_ID
    if _holds_row_names(column) and column.is_distinct:
        return AN_ID
    if _COUNTER.fullmatch(name) and column.counts:
        return A_COUNTER
    if _CLUSTER.fullmatch(name) and column.levels.min() >= -1 and column.levels.max() <= n_rows:
        return LABELS
    if _CLASS.fullmatch(name) and _few_values(column):
        return LABELS
    return None


def _holds_row_names(column: Column) -> bool:
    """pandas and R save them in front, under no name."""
    if not column.name:
        return column.sheet.has_header and column.is_first
    return bool(_ROW_NAMES.fullmatch(column.name))


def _few_values(column: Column) -> bool:
    """Whether the values repeat as classes do or, in a short table, are a few small numbers."""
    if len(column.sheet) < _FEWEST_TO_JUDGE:
        return bool(np.abs(column.levels).max() < _FEWEST_TO_JUDGE)
    many = len(column.levels) > _MOST_CLASSES
    share = 1 / 5 if many else 1 / 2
    return len(column.levels) <= _MOST_NAMED_CLASSES and column.share_distinct <= share


def _role_by_name(column: Column, table: list[Column]) -> str | None:
    name = column.name
    if name == "no" and not column.sheet.header[column.place].endswith(".") and not column.rises:
        return None  # nitric oxide
    if name == "y" and any(other.name == "x" for other in table):
        return None
    if _ID.fullmatch(name) or _PERHAPS_ID.fullmatch(name):
        return "an id, by its name"
    if _holds_row_names(column):
        return "an id, as it has no name"
    if _CLASS.fullmatch(name) or _CLUSTER.fullmatch(name):
        return _CLASS_BY_NAME
    if _PERHAPS_CLASS.fullmatch(name) and _few_values(column):
        return _CLASS_BY_NAME
    return None


def _role_in_time(column: Column) -> str | None:
    """Dates and clocks that are written as numbers, whole or not."""
    name = column.name
    is_long_enough = len(column.sheet) >= _FEWEST_TO_JUDGE
    if is_long_enough and not (_MEASURE.fullmatch(name) or _COORDINATE.fullmatch(name)):
        for role, (least, greatest) in _DATE_RANGES.items():
            if column.lies_between(least, greatest):
                return role
    if _DATE.fullmatch(name):
        return "dates written as numbers, by its name"
    if is_long_enough and _CLOCK.fullmatch(name) and (np.diff(column.values) >= 0).all():
        return "the clock of a log, as it never falls"
    return None


def _role_by_values(column: Column, table: list[Column]) -> str | None:
    if _LEADING_ZERO.search("\n".join(column.sheet.sample(column.place))):
        return "an id or a code, by its leading zeros"
    n_rows = len(column.sheet)
    if len(table) < 2 or n_rows < _FEWEST_TO_JUDGE or _COORDINATE.fullmatch(column.name):
        return None
    if column.counts or (column.is_distinct and column.has_no_gap):
        return A_COUNTER
    if column.is_distinct:
        ties_by_chance = n_rows**2 / (2 * np.ptp(column.levels))
        if ties_by_chance > _SURPRISING_TIES or (column.is_first and column.rises):
            return "an id, as no value repeats"
    # Where all columns are such numbers, they are the coordinates of points.
    if _is_long_and_varied(column) and not all(other.is_varied for other in table):
        return "an id, by its long numbers"
    return None


def _are_whole(values: Floats) -> bool:
    return np.array_equal(values, np.rint(values))


def _is_long_and_varied(column: Column) -> bool:
    """Serial numbers come first or have one width. A name makes a measurement more likely."""
    if _MEASURE.fullmatch(column.name):
        return False
    shortest, longest = column.digits
    if column.is_first and column.is_unnamed:
        return shortest >= 4 and column.is_varied
    return shortest == longest >= (6 if column.is_first else 8) and column.is_varied
