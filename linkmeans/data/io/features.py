"""The four kinds of column that can be clustered: numbers, categories, dates and vectors.

Each kind reads a column of a sheet as a block of numbers, (n, width) with NaN in the gaps, and
can show such a block in the user's terms again.
"""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Floats
from linkmeans.data.errors import listing
from linkmeans.data.io.cells import is_missing, meant_as_numbers, sign_of, tidy, to_number
from linkmeans.data.io.classes import factorize, refuse_near_twins, spelling
from linkmeans.data.io.dates import ISO, best_formats, from_days, possible_formats, to_days
from linkmeans.data.io.questions import option
from linkmeans.data.io.sheet import Sheet, suggestion
from linkmeans.data.io.source import Source

MAX_CATEGORIES = 300  # each takes a column of X; the world's countries fit

_FEW_CATEGORIES = 10  # so many may well be categories, even in a short table
_CELLS_JUDGED = 1000
_ENTRY = r"([-+.\d][-+.\deE]*|nan)"
_VECTOR = re.compile(rf"[\[({{]\s*{_ENTRY}([,;\s]+{_ENTRY})+[,\s]*[\])}}]")
_NOTATION_IN_DOUBT = re.compile(r"%|\d[.,]\d{3}$")  # a per cent, or a mark that could be either


@dataclass(frozen=True)
class Numbers:
    """Measurements, as they are."""

    name: str
    sign: str = ""  # of its currency, or per cent

    kind: ClassVar[str] = "numbers"
    has_unit: ClassVar[bool] = True
    width: ClassVar[int] = 1

    @property
    def names(self) -> list[str]:
        return [self.name]

    def read(self, sheet: Sheet, column: int) -> Floats:
        remedy = sheet.remedy
        if not sheet.has_fixed_columns:
            remedy += " --categorical reads a column as categories."
        values = read_numbers(sheet, column, remedy, blanks=True)
        if self.sign:
            self._check_sign(sheet, column, values)
        if not sheet.is_plain(column):
            for cell, value in zip(sheet.text(column), values, strict=True):
                if _NOTATION_IN_DOUBT.search(cell):
                    sheet.notes.append(f"Column {self.name}: {cell} is read as {value:.12g}.")
                    break
        return values[:, None]

    def show(self, block: Floats) -> Floats:
        return block[:, 0]

    def _check_sign(self, sheet: Sheet, column: int, values: Floats) -> None:
        """Bare numbers pass, except that 45 where 45% was fitted would be a hundredfold."""
        sign = _sign(sheet, column)
        bare_per_cent = self.sign == "%" and not sign and not sheet.grid.has_types
        if sign not in ("", self.sign) or (bare_per_cent and (np.abs(values) > 1).any()):
            row = int(np.nanargmax(np.abs(values)))
            what = f"the column was clustered in {self.sign}, but has {sheet.text(column)[row]!r}."
            raise sheet.fault(row, column, what)


@dataclass(frozen=True)
class Categories:
    """Names, one-hot encoded, so that any two are equally far apart."""

    name: str
    categories: tuple[str, ...]

    kind: ClassVar[str] = "categories"
    has_unit: ClassVar[bool] = False

    @property
    def width(self) -> int:
        return len(self.categories)

    @property
    def names(self) -> list[str]:
        return [f"{self.name}={category}" for category in self.categories]

    def read(self, sheet: Sheet, column: int) -> Floats:
        from sklearn.preprocessing import OneHotEncoder

        codes, cells = factorize(sheet, column)
        place_of = {spelling(name, sheet.decimal): at for at, name in enumerate(self.categories)}
        place_of |= {name: at for at, name in enumerate(self.categories)}
        places = [place_of.get(c, place_of.get(spelling(c, sheet.decimal), -1)) for c in cells]
        for code, cell in enumerate(cells):
            if places[code] < 0 and not _is_no_category(cell):
                known = list(self.categories)
                what = (
                    f"{cell!r} is none of the categories that were clustered: {listing(known, 20)}."
                    f"{suggestion(cell, known)} Correct it, or empty it and pass --fill-missing."
                )
                raise sheet.fault(int(np.argmax(codes == code)), column, what)

        found = np.array(places)[codes]
        encoder = OneHotEncoder(
            categories=[np.arange(self.width)], handle_unknown="ignore", sparse_output=False
        )
        block = encoder.fit_transform(found[:, None])
        block[found < 0] = np.nan
        return block

    def show(self, block: Floats) -> pd.Categorical:
        """A gap that was filled belongs to no category."""
        codes = np.where(block.max(axis=1) == 1, block.argmax(axis=1), -1)
        return pd.Categorical.from_codes(codes, pd.Index(self.categories))


@dataclass(frozen=True)
class Dates:
    """Points in time, as days since 1970."""

    name: str
    format: str  # in the codes of strftime

    kind: ClassVar[str] = "dates"
    has_unit: ClassVar[bool] = False
    width: ClassVar[int] = 1

    @property
    def names(self) -> list[str]:
        return [self.name]

    def read(self, sheet: Sheet, column: int) -> Floats:
        codes, cells = factorize(sheet, column)
        days = to_days(cells, self.format)
        # A workbook's dates come as ISO text, whichever format an earlier file had.
        unread = np.flatnonzero(np.isnan(days))
        days[unread] = to_days([cells[code] for code in unread], ISO)
        for code in np.flatnonzero(np.isnan(days)):
            if not is_missing(cells[code]):
                shape = "%Y-%m-%d" if self.format == ISO else self.format
                example = pd.Timestamp("2024-12-31 18:30", tz="UTC").strftime(shape)
                what = f"{cells[code]!r} is not a date like {example}. {sheet.remedy}"
                raise sheet.fault(int(np.argmax(codes == code)), column, what)
        return days[codes, None]

    def show(self, block: Floats) -> np.ndarray:
        return from_days(block[:, 0])


@dataclass(frozen=True)
class Vectors:
    """A list of numbers in each cell, such as an embedding."""

    name: str
    width: int

    kind: ClassVar[str] = "vectors"
    has_unit: ClassVar[bool] = True

    @property
    def names(self) -> list[str]:
        return [f"{self.name}[{place}]" for place in range(self.width)]

    def read(self, sheet: Sheet, column: int) -> Floats:
        cells = _lists_or_text(sheet, column)
        is_single = all(isinstance(cell, np.ndarray) and cell.dtype == np.float32 for cell in cells)
        block = np.full((len(sheet), self.width), np.nan, np.float32 if is_single else np.float64)
        for row, cell in enumerate(cells):
            if cell is None or (isinstance(cell, str) and is_missing(cell)):
                continue
            vector = _to_vector(cell)
            if vector is None and "..." in str(cell):
                what = "the vector was cut short with '...' when it was saved. Save it in full."
                raise sheet.fault(row, column, what)
            if vector is None:
                raise sheet.fault(row, column, f"this is not a list of numbers. {sheet.remedy}")
            if len(vector) != self.width:
                what = f"the vector has {len(vector):,} numbers, but should have {self.width:,}."
                raise sheet.fault(row, column, what)
            block[row] = vector
        return block

    def show(self, block: Floats) -> list[Floats]:
        return list(block)


Feature = Numbers | Categories | Dates | Vectors


def fit_feature(sheet: Sheet, column: int, source: Source, categorical: bool = False) -> Feature:
    """The kind of feature that a column holds, with its categories, format or width."""
    name = sheet.names[column]
    if categorical:
        return Categories(name, _categories(sheet, column, source))
    if sheet.is_plain(column) and not source.date_format:
        return Numbers(name)
    if width := vector_width(sheet, column):
        return Vectors(name, width)
    if date_format := _date_format(sheet, column, source):
        return Dates(name, date_format)
    cells = filled_sample(sheet, column)
    if sheet.is_plain(column) or meant_as_numbers(cells) or all(map(is_missing, cells)):
        return Numbers(name, _sign(sheet, column))
    return Categories(name, _categories(sheet, column, source))


def read_numbers(sheet: Sheet, column: int, remedy: str, *, blanks: bool = False) -> Floats:
    """The column's values. Refuses text and, unless ``blanks`` may stay NaN, missing cells."""
    values = sheet.numbers(column)
    bad = np.flatnonzero(np.isnan(values))
    if len(bad) and blanks:
        bad = bad[[not is_missing(cell) for cell in sheet.text(column)[bad]]]
    if not len(bad):
        return values
    row, cell = int(bad[0]), sheet.text(column)[bad[0]]
    what = _why_no_number(cell, sheet.decimal)
    if len(bad) > 1:
        what += f", and {len(bad) - 1:,} more of its cells cannot be used"
    if row == 0 and cell:
        remedy += " If this row holds names or units, set --header-row or --first-row."
    raise sheet.fault(row, column, f"{what}. {remedy}")


def filled_sample(sheet: Sheet, column: int) -> list[str]:
    """Some of the cells that are not blank, evenly from top to bottom."""
    cells = sheet.text(column)
    filled = cells[cells != ""]
    return filled[:: len(filled) // _CELLS_JUDGED + 1].tolist()


def vector_width(sheet: Sheet, column: int) -> int | None:
    """The length of the column's first vector, or None if it holds something else."""
    if sheet.is_plain(column):
        return None
    for cell in _lists_or_text(sheet, column):
        if isinstance(cell, str) and not is_missing(cell):
            shortened = cell.replace("...", "0")
            return len(_split(shortened)) if _VECTOR.fullmatch(shortened) else None
        if isinstance(cell, np.ndarray | list):
            return len(cell) if _to_vector(cell) is not None else None
    return None


def _sign(sheet: Sheet, column: int) -> str:
    """The column's currency or per cent sign, if it has one."""
    if sheet.is_plain(column):
        return ""
    return next(filter(None, map(sign_of, filled_sample(sheet, column))), "")


def _why_no_number(cell: str, decimal: str) -> str:
    if not cell:
        return "the cell is empty"
    if is_missing(cell):
        return f"the value is missing ({cell})"
    value = to_number(cell, decimal)
    if np.isinf(value):
        return f"{cell} is too large"
    if not np.isnan(value):
        return f"{cell!r} is not in the unit of the rest of the column"
    if not np.isnan(to_number(cell, "," if decimal == "." else ".")):
        return f"{cell!r} does not use the file's decimal mark, {decimal!r} (--decimal)"
    return f"{cell!r} is not a number"


def _is_no_category(cell: str) -> bool:
    """Among categories, "none" is an answer like any other."""
    return is_missing(cell) and cell.casefold() != "none"


def _categories(sheet: Sheet, column: int, source: Source) -> tuple[str, ...]:
    name = sheet.names[column]
    codes, cells = factorize(sheet, column)
    known = set(map(tidy, source.known))
    found = [cell for cell in cells if cell in known or not _is_no_category(cell)]
    mostly_distinct = len(found) > _FEW_CATEGORIES and 2 * len(found) > len(sheet)
    if mostly_distinct or len(found) > MAX_CATEGORIES or len(found) == len(sheet) > 2:
        raise ValueError(
            f"{sheet.path}: column {name!r} has {len(found):,} different values in "
            f"{len(sheet):,} rows, too many for categories. These must repeat, and number at most "
            f"{MAX_CATEGORIES}. Merge the rare ones, or leave the column out."
        )
    if not found:
        raise sheet.fault(0, column, "the whole column is empty.")
    among_codes = all(re.fullmatch("[A-Z]{2,5}", cell) for cell in found)
    if among_codes and "NA" in cells and "NA" not in (*source.known, *source.unknown):
        what = (
            f"among codes such as {found[0]}, 'NA' could be a category or a gap. "
            "Add --known NA for a category, or --unknown NA for a gap."
        )
        raise sheet.fault(int(np.argmax(codes == cells.index("NA"))), column, what)
    refuse_near_twins(sheet, column, codes, cells, found)
    return tuple(sorted(found))


def _date_format(sheet: Sheet, column: int, source: Source) -> str | None:
    """The format of a column of dates, and None for any other column."""
    cells = [cell for cell in factorize(sheet, column)[1] if not is_missing(cell)]
    formats = best_formats(cells, source.date_format)
    if not formats and not sheet.is_plain(column):
        formats = best_formats(cells, possible_formats(cells))
    if len(formats) > 1:
        days = np.array([to_days(cells, date_format) for date_format in formats])
        place = int(np.argmax(np.ptp(days, axis=0) > 0))
        lines = [f"the date {cells[place]} can be read in several ways. Add one of:"]
        for date_format, day in zip(formats, days[:, place], strict=True):
            if not np.isnan(day):
                date = pd.Timestamp(from_days(day).item())
                lines.append(f"  {option('--date-format', date_format)}   for {date:%d %B %Y}")
        row = int(np.argmax([tidy(cell) == cells[place] for cell in sheet.text(column)]))
        raise sheet.fault(row, column, "\n".join(lines))
    return formats[0] if formats else None


def _lists_or_text(sheet: Sheet, column: int) -> Any:
    """The cells as a typed file stored them if they are lists, since text would round them."""
    stored = sheet.stored(column)
    first = next((cell for cell in stored if cell is not None), None)
    return stored if isinstance(first, np.ndarray | list) else sheet.text(column)


def _split(cell: str) -> list[str]:
    return cell.strip("[](){}").replace(",", " ").replace(";", " ").split()


def _to_vector(cell: Any) -> Floats | None:
    try:
        vector = np.array(_split(cell) if isinstance(cell, str) else cell, dtype=np.float64)
    except (TypeError, ValueError):
        return None
    return vector if vector.ndim == 1 and np.isfinite(vector).all() else None
