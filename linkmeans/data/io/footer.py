"""Rows that are not data: totals, means and footnotes.

A row is left out if it is labelled as a summary and also adds up. One sign alone is a question.
"""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Bools, Floats
from linkmeans.data.errors import listing
from linkmeans.data.io.cells import is_quantity, key, meant_as_numbers
from linkmeans.data.io.features import vector_width
from linkmeans.data.io.questions import options
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.source import Source

Statistic = Callable[[Floats], Any]

_REMARK = r"(:| \(.*)?"  # as in "Total:" and "Mean (n = 5)"
_TOTAL = re.compile(rf"(grand |sub ?)?(total[est]?|totaal|sum|summe|suma|somme|gesamt){_REMARK}")
_WITH_TOTAL = re.compile(r"(sub ?)?total .*|.* (sub ?)?total:?")  # "North total", but also firms
_ANY_TOTAL = re.compile(f"{_TOTAL.pattern}|{_WITH_TOTAL.pattern}")
_SUBTOTAL = re.compile(r"sub ?total.*")
_AVERAGE = re.compile(rf"(average|avg|mean|median|mittelwert|moyenne){_REMARK}")
_MEDIAN = re.compile(rf"median{_REMARK}")
_OTHER_STATISTIC = re.compile(rf"(min(imum)?|max(imum)?|sd|std?( ?dev)?|count){_REMARK}")
_FOOTNOTE = re.compile(r"[#*]+ |```|(source|notes?)\b", re.IGNORECASE)

_OTHERS: list[Statistic] = [np.min, np.max, np.std, lambda values: np.std(values, ddof=1), len]

_COLUMNS_JUDGED = 30
_LABEL_COLUMNS = 3  # a row's label is in one of the first columns of text
_LONGEST_FOOTER = 12  # rows
_TOTALS_TRIED = 50
_FEWEST_TERMS = 3  # fewer numbers add up by chance
_FEWEST_TERMS_ALONE = 8  # the same, where no second column confirms the sum
_ROUNDING = 0.01  # a sum of rounded cells may miss the rounded sum by this share
_CLOSE = 1e-4  # for a match that chance must not explain
_DOUBTS_SHOWN = 10


class _Verdict(IntEnum):
    """From the strongest evidence for a summary to none."""

    SUMMARY = auto()
    ONLY_ADDS_UP = auto()
    ONLY_LABELLED = auto()
    DATA = auto()


def drop_summaries(sheet: Sheet, source: Source) -> None:
    """Leave out totals, footnotes and the rows of ``--ignore-row``, and say so."""
    ignored, settled = _rows_in_options(sheet, source)
    table = _Table(sheet, ignored)
    verdicts = table.verdicts(settled)

    in_doubt = {row: verdict for row, verdict in verdicts.items() if verdict > _Verdict.SUMMARY}
    if in_doubt:
        raise ValueError(_question(sheet, table, in_doubt))
    dropped = ignored.copy()
    dropped[list(verdicts)] = True
    if verdicts:
        rows = _rows_are(sheet, np.array(sorted(verdicts)))
        place = "below" if dropped[min(verdicts) :].all() else "among"
        sheet.notes.append(f"{rows} left out, as totals or notes {place} the data.")
    if dropped.any():
        sheet.keep(~dropped)


def point_out_summaries(sheet: Sheet, source: Source) -> None:
    """Leave out only the rows of ``--ignore-row``. A row that a model labels harms no other."""
    ignored, settled = _rows_in_options(sheet, source)
    verdicts = _Table(sheet, ignored).verdicts(settled)
    if summaries := [row for row, verdict in verdicts.items() if verdict is _Verdict.SUMMARY]:
        sheet.notes.append(
            f"{_rows_are(sheet, np.array(summaries))} taken as data, but may be totals or notes. "
            f"If so, add {options('--ignore-row', sheet.file_rows[summaries])}."
        )
    if ignored.any():
        sheet.keep(~ignored)


def _rows_in_options(sheet: Sheet, source: Source) -> tuple[Bools, Bools]:
    """The rows of ``--ignore-row``, which are noted, and those of it or ``--use-row``."""
    ignored = _chosen(sheet, source.ignore_row, "--ignore-row")
    settled = ignored | _chosen(sheet, source.use_row, "--use-row")
    if ignored.all():
        raise ValueError(f"--ignore-row leaves no row of {sheet.path}.")
    if ignored.any():
        sheet.notes.append(f"{_rows_are(sheet, np.flatnonzero(ignored))} left out by --ignore-row.")
    return ignored, settled


class _Table:
    """The labels and the numbers of a sheet's rows."""

    def __init__(self, sheet: Sheet, ignored: Bools) -> None:
        self.sheet = sheet
        self.is_set_aside = ignored.copy()  # by --ignore-row, or as a footnote
        self.is_data = ~ignored  # as far as is known
        columns = [at for at in sheet.columns[:_COLUMNS_JUDGED] if not vector_width(sheet, at)]
        wordy = [at for at in columns if not sheet.is_plain(at)]
        self.texts = [sheet.text(at) for at in wordy[:_LABEL_COLUMNS]]
        self.numbers = [
            sheet.numbers(at)
            for at in columns
            if sheet.is_plain(at) or meant_as_numbers(sheet.sample(at))
        ]

    def verdicts(self, settled: Bools) -> dict[int, _Verdict]:
        """The rows that are not plainly data, except those that an option has ``settled``."""
        found = dict.fromkeys(self._footnotes(settled), _Verdict.SUMMARY)
        self.is_set_aside[list(found)] = True
        self.is_data[list(found)] = False
        if np.count_nonzero(self.is_data) < 3:
            return found
        footer = self._footer()
        self.is_data[footer] = False
        found |= self._subtotals()

        # What sums up the whole table stands at its top or its foot.
        top = [0] if 0 in found else []
        for row in top + (footer or self._last_rows()[:1]):
            if found.get(row) is not _Verdict.SUMMARY:
                self.is_data[row] = False
                verdict = self._judge(row, np.flatnonzero(self.is_data))
                found[row] = min(verdict, found.get(row, verdict))
                self.is_data[row] = found[row] is _Verdict.DATA
        return {
            row: verdict
            for row, verdict in sorted(found.items())
            if verdict is not _Verdict.DATA and not settled[row]
        }

    def labels(self, row: int) -> list[str]:
        cells = (text[row] for text in self.texts)
        return [cell for cell in cells if cell and not is_quantity(cell)]

    def _last_rows(self) -> list[int]:
        """From the bottom up. The first two rows of a table are never part of its footer."""
        return np.flatnonzero(self.is_data)[2:][::-1][:_LONGEST_FOOTER].tolist()

    def _footnotes(self, settled: Bools) -> list[int]:
        """Lines of text without any number, below the data."""
        found, file_rows = [], self.sheet.file_rows
        for row in self._last_rows():
            labels = self.labels(row)
            if not labels or any(not np.isnan(column[row]) for column in self.numbers):
                break
            set_apart = file_rows[row] > file_rows[row - 1] + 1 and len(labels[0].split()) > 2
            if (set_apart or _FOOTNOTE.match(labels[0])) and self._stands_alone(row):
                found = list(range(row, len(self.sheet)))  # A note may go on for several lines.
        return [row for row in found if not settled[row]]

    def _stands_alone(self, row: int) -> bool:
        """In a table of text, a row has no number either, but it fills its columns."""
        return bool(self.numbers) or len(self.labels(row)) < len(self.texts)

    def _footer(self) -> list[int]:
        """The rows at the end whose labels could be those of summaries."""
        patterns = _ANY_TOTAL, _AVERAGE, _OTHER_STATISTIC
        footer = []
        for row in self._last_rows():
            if not any(self._is_called(row, pattern) for pattern in patterns):
                break
            footer.append(row)
        return footer[::-1]

    def _subtotals(self) -> dict[int, _Verdict]:
        """The rows that are called totals, each judged against the rows as far as the next."""
        rows = self._rows_called_total()
        was_data = self.is_data.copy()
        self.is_data[rows] = False
        edges = [-1, *rows, len(self.sheet)]

        def judge(place: int) -> _Verdict:
            before, row, after = edges[place : place + 3]
            blocks = np.arange(before + 1, row), np.arange(row + 1, after)
            return min(self._judge(row, block[self.is_data[block]]) for block in blocks)

        # A "total" that comes again and again, and seldom adds up, is a category like any other.
        first = [judge(place) for place in range(min(len(rows), _TOTALS_TRIED))]
        mostly_sums = 2 * first.count(_Verdict.SUMMARY) > len(first)
        if len(rows) > 2 and not mostly_sums and not self._is_called(rows[0], _SUBTOTAL):
            self.is_data = was_data
            return {}
        found = {row: judge(place) for place, row in enumerate(rows)}
        for row, verdict in found.items():
            if verdict is _Verdict.DATA and mostly_sums:
                found[row] = _Verdict.ONLY_LABELLED  # It is called like the true subtotals.
            elif verdict is _Verdict.DATA:
                self.is_data[row] = was_data[row]
        return found

    def _rows_called_total(self) -> list[int]:
        called = np.zeros(len(self.sheet), bool)
        for text in self.texts:
            if "total" in "\n".join(text).lower():  # much quicker than a look at each cell
                labels = [cell for cell in pd.unique(text) if "total" in cell.lower()]
                totals = [cell for cell in labels if _ANY_TOTAL.fullmatch(key(cell))]
                called |= pd.Series(text).isin(totals).to_numpy()
        return np.flatnonzero(called & ~self.is_set_aside).tolist()

    def _is_called(self, row: int, pattern: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(key(label)) for label in self.labels(row))

    def _judge(self, row: int, block: np.ndarray) -> _Verdict:
        """Whether ``row`` sums up the rows of ``block``."""
        columns = [column for column in self.numbers if not np.isnan(column[row])]
        telling = [column for column in columns if column[row] != 0]

        def matches(statistics: list[Statistic], tolerance: float) -> Iterator[bool]:
            for column in columns:
                yield _matches(column[row], column[block], statistics, tolerance)

        def share(statistics: list[Statistic], tolerance: float = _ROUNDING) -> float:
            """Of the row's numbers that match. Zeros alone prove nothing."""
            return sum(matches(statistics, tolerance)) / len(columns) if telling else 0.0

        is_total, is_average = self._is_called(row, _TOTAL), self._is_called(row, _AVERAGE)
        # Under "Total", a column of prices holds their mean.
        if is_total and share([np.sum]) > 1 / 2 and share([np.sum, np.mean]) == 1:
            return _Verdict.SUMMARY
        if (is_total or is_average) and self._label_recurs(row, block):
            return _Verdict.DATA
        if (
            is_average
            and share([np.median if self._is_called(row, _MEDIAN) else np.mean], _CLOSE) == 1
        ):
            return _Verdict.SUMMARY
        if is_total or is_average:
            return _Verdict.ONLY_LABELLED
        if self._is_called(row, _OTHER_STATISTIC) and share(_OTHERS) > 1 / 2:
            return _Verdict.ONLY_ADDS_UP  # Max may be a person, and the tallest.

        if telling and all(matches([np.sum], _CLOSE)):
            n_terms = min(np.count_nonzero(np.abs(column[block]) > 0) for column in telling)
            if self._is_called(row, _WITH_TOTAL) and len(telling) > 1 and n_terms > 1:
                return _Verdict.SUMMARY
            if n_terms >= (_FEWEST_TERMS if len(telling) > 1 else _FEWEST_TERMS_ALONE):
                return _Verdict.ONLY_ADDS_UP
        if self._is_called(row, _WITH_TOTAL) and share([np.sum]) >= 1 / 2:
            return _Verdict.ONLY_ADDS_UP
        return _Verdict.DATA

    def _label_recurs(self, row: int, block: np.ndarray) -> bool:
        """Whether "total" or "mean" is a category of the data, as in a long table of statistics."""
        for text in self.texts:
            label = key(text[row])
            if _TOTAL.fullmatch(label) or _AVERAGE.fullmatch(label):
                return bool((text[block] == text[row]).any())
        return False


def _matches(value: float, terms: Floats, statistics: list[Statistic], tolerance: float) -> bool:
    """Whether the value is one of the ``statistics`` of the terms, as a sheet would show it."""
    terms = terms[~np.isnan(terms)]
    if len(terms) < 2:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        exact = np.array([statistic(terms) for statistic in statistics], dtype=np.float64)
        # Rounded to whole numbers, small counts would match by chance.
        rounded = value % 1 != 0 and any(value in exact.round(digits) for digits in (1, 2, 3))
        return bool(rounded or np.isclose(value, exact, rtol=tolerance, atol=0).any())


def _chosen(sheet: Sheet, file_rows: tuple[int, ...], flag: str) -> Bools:
    if not file_rows:
        return np.zeros(len(sheet), bool)
    if absent := set(file_rows).difference(sheet.file_rows.tolist()):
        first, last = sheet.file_rows[[0, -1]]
        raise ValueError(
            f"{sheet.path} has no data in row {min(absent)}, for {flag}. "
            f"Its data is in rows {first} to {last}, as a spreadsheet numbers them."
        )
    return np.isin(sheet.file_rows, file_rows)


def _rows_are(sheet: Sheet, rows: np.ndarray) -> str:
    numbers = sheet.file_rows[rows]
    if len(rows) == 1:
        return f"Row {numbers[0]} is"
    if np.ptp(rows) + 1 == len(rows):
        return f"Rows {numbers[0]} to {numbers[-1]} are"
    return f"Rows {listing(list(map(str, numbers)))} are"


def _question(sheet: Sheet, table: _Table, in_doubt: dict[int, _Verdict]) -> str:
    these, them = ("this row is", "it") if len(in_doubt) == 1 else ("these rows are", "them")
    lines = [f"{sheet.path}: say whether {these} data."]
    for row, verdict in list(in_doubt.items())[:_DOUBTS_SHOWN]:
        label = f" ({', '.join(table.labels(row))})" if table.labels(row) else ""
        if verdict is _Verdict.ONLY_LABELLED:
            sign = "is labelled as a summary of other rows, but its numbers do not add up"
        else:
            sign = "has numbers that sum up other rows, but no label that proves it"
        lines.append(f"  Row {sheet.file_rows[row]}{label} {sign}")
    if len(in_doubt) > _DOUBTS_SHOWN:
        lines.append(f"  ... and {len(in_doubt) - _DOUBTS_SHOWN:,} more")
    numbers = sheet.file_rows[list(in_doubt)]
    lines.append(f"To leave {them} out, add:  {options('--ignore-row', numbers)}")
    lines.append(f"To cluster {them}, add:    {options('--use-row', numbers)}")
    return "\n".join(lines)
