"""Where a table's header and first row are, among titles, notes and empty rows.

A row is left out only on conclusive evidence. Any other doubt is put to the user, whose answer is
``--header-row`` or ``--first-row``.
"""

import math
import re
import sys
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import median_low

from linkmeans.data.io.cells import count_filled, is_missing, is_number, is_quantity, key, to_number
from linkmeans.data.io.grid import Grid, Rows, TypedGrid
from linkmeans.data.io.top_rows import Verdict, is_unit, judge_numbers

_COLUMNS_JUDGED = 60
_ROWS_SEARCHED = 30  # for a header
_HEADINGS = ("id", "name", "sample", "item", "gene", "country", "date", "label", "class", "group")
_RULE = re.compile(r":?[-=]{3,}:?|")  # under the header of a table in Markdown
_NO_ROW_OF_CELLS = ("#", "```", "sep=")  # a comment, a code fence, and a hint to Excel


@dataclass(frozen=True)
class Layout:
    """Rows of the file, counted from 0."""

    header: int | None
    start: int
    declared: tuple[int, ...] | None = None  # the line ``n d k`` of a benchmark instance


class _Top:
    """The first rows of a file, and what those clear of any title say about its table."""

    def __init__(self, head: Rows) -> None:
        self.rows = [row[:_COLUMNS_JUDGED] for row in head]
        self.places = [place for place, row in enumerate(self.rows) if any(row)]
        n_passed_over = len(self.places) // 3 or min(1, len(self.places) - 1)
        self.body = [self.rows[place] for place in self.places[n_passed_over:]]
        self.columns = list(zip_longest(*self.body, fillvalue=""))
        self.numeric = [at for at, cells in enumerate(self.columns) if _holds_numbers(cells)]
        self.usual_cells = median_low(map(count_filled, self.body))
        self.usual_numbers = median_low(len(self.numbers(row)) for row in self.body)

    def under_numbers(self, row: list[str]) -> list[str]:
        """The row's cells in the numeric columns."""
        return [row[at] if at < len(row) else "" for at in self.numeric]

    def numbers(self, row: list[str]) -> list[str]:
        return [cell for cell in self.under_numbers(row) if is_number(cell)]

    def below(self, place: int) -> Rows:
        return [self.rows[later] for later in self.places if later > place]

    def looks_like_data(self, place: int) -> bool:
        """Whether the row is at least half as full, of cells and of numbers, as those below."""
        row = self.rows[place]
        has_numbers = 2 * len(self.numbers(row)) >= max(self.usual_numbers, 1)
        return has_numbers and 2 * count_filled(row) >= self.usual_cells

    def could_be_header(self, place: int) -> bool:
        """Whether the row could name the numeric columns. A title has only the first column."""
        row = self.rows[place]
        columns = [at for at in self.numeric if at > 0] or self.numeric
        names = [row[at] for at in columns if at < len(row) and not is_missing(row[at])]
        return 2 * len(names) >= len(columns) and not row[0].startswith(("```", "sep="))

    def is_too_wide(self, place: int) -> bool:
        return any(self.rows[place][len(self.columns) :])

    def is_set_apart(self, place: int, table: int) -> bool:
        """Whether an empty row stands between this row and the first one of the ``table``."""
        return any(not any(row) for row in self.rows[place:table])

    def show(self, place: int) -> str:
        cells = [cell for cell in self.rows[place] if cell]
        return f"row {place + 1} ({', '.join(cells[:4])}{', ...' if len(cells) > 4 else ''})"


def find_layout(
    grid: Grid,
    named: Collection[str] = (),
    header_row: int | None = None,
    first_row: int | None = None,
) -> Layout:
    """The layout of a table of measurements, some of whose columns the user has ``named``.

    ``header_row`` and ``first_row`` are the options, which count from 1.
    """
    if isinstance(grid, TypedGrid):
        return Layout(None, 0) if grid.header is None else Layout(0, 1)
    if header_row is not None:
        if first_row is not None and first_row <= header_row:
            raise ValueError("--first-row must be below --header-row")
        start = header_row if first_row is None else first_row - 1
        return Layout(header_row - 1 if header_row else None, start)
    if not any(any(row[:_COLUMNS_JUDGED]) for row in grid.head):
        return Layout(None, 0)

    top = _Top(grid.head)
    if first_row is not None:
        above = [at for at in top.places if at < first_row - 1 and not top.numbers(top.rows[at])]
        return Layout(_likeliest_header(top, above), first_row - 1)
    if counted := _below_a_line_of_counts(grid, top):
        return counted
    header = _named_header(grid, top, named)
    if header is None:
        header = _find_header(top)
    if header is None:
        return Layout(None, _start_without_header(top))
    _check_rows_above(top, header)
    return Layout(header, header + 2 if _has_units(top, header) else header + 1)


def _below_a_line_of_counts(grid: Grid, top: _Top) -> Layout | None:
    """The layout, if the file starts with its numbers of rows and columns: n, n d or n d k."""
    place = top.places[0]
    words = " ".join(top.rows[place]).split()
    if len(top.places) < 2 or len(words) > 3 or not all(map(str.isdecimal, words)):
        return None
    counts = tuple(map(int, words))
    below = [row for row in grid.head[place + 1 :] if any(row)]
    n, width = counts[0], count_filled(below[0])
    counts_columns = len(counts) == 1 or counts[1] == width
    is_as_wide = len(counts) == width
    if not top.looks_like_data(top.places[1]) or (is_as_wide and not counts_columns):
        return None
    # Reading on to the end would be slow for a long file whose first cell is a small number.
    filled = (row for row in grid.rows() if "".join(row).strip())
    counts_rows = sum(1 for _ in islice(filled, min(n + 2, sys.maxsize))) == n + 1
    is_unlike_data = not is_as_wide or all("." in "".join(row) for row in below)
    is_spaced = grid.delimiter.isspace()

    if len(counts) == 3:
        is_instance = counts_columns and (counts_rows or is_unlike_data) and 1 <= counts[2] <= n
        if is_instance and (is_spaced or width == 1):
            return Layout(None, place + 1, counts)
        return None
    if counts_rows and counts_columns and is_unlike_data and width > 1:
        return Layout(None, place + 1)
    if counts_rows or (counts_columns and is_unlike_data and is_spaced):
        raise ValueError(
            f"{top.show(place)} could be data, or a count of the rows below it"
            f"{'' if counts_rows else ', which would be wrong'}. Add --first-row {place + 1} to "
            f"read it, or --first-row {place + 2} to leave it out"
        )
    return None


def _named_header(grid: Grid, top: _Top, named: Collection[str]) -> int | None:
    wanted = {key(name) for name in named if not name.isdigit()}
    if not wanted:
        return None
    found = [at for at in top.places[:_ROWS_SEARCHED] if wanted <= set(map(key, grid.head[at]))]
    # A name that is merged down two rows of headings is in both.
    return _likeliest_header(top, [at for at in found if at <= found[0] + 1])


def _find_header(top: _Top) -> int | None:
    first = _first_data_row(top)
    if first is None:
        return _header_of_text(top)
    header = _likeliest_header(top, [place for place in top.places if place < first])
    if header is None or count_filled(top.rows[header]) < count_filled(top.rows[first]):
        later = [top.numbers(row) for row in top.below(first)]
        verdict = judge_numbers(top.numbers(top.rows[first]), later)
        if verdict is Verdict.NAMES:
            return first
        if verdict is Verdict.UNCLEAR or _has_a_heading(top, first):
            raise _data_or_names(top, first)
    if header is None:
        is_one_column = all(map(_could_be_one_number, top.body))
        if is_one_column and first > 0 and len(top.rows[first - 1]) == 1:
            return first - 1  # whose rows are then refused for being too long
        return None
    if _could_be_faulty_values(top.under_numbers(top.rows[header])):
        raise _data_or_names(top, header)
    return header


def _could_be_faulty_values(names: list[str]) -> bool:
    """Such as a lone ``12 kg``, or ``n.d.`` or a limit like ``<5`` in every column."""
    if len(set(names)) == 1:
        return len(names) > 1 or is_quantity(names[0])
    return all(name.startswith("<") for name in names)


def _first_data_row(top: _Top) -> int | None:
    # Lines such as "Year, 2024" hold numbers too, but stand above a full row of names.
    full = [
        at for at in top.places[:_ROWS_SEARCHED] if count_filled(top.rows[at]) >= top.usual_cells
    ]
    openings = [at for at in full if at == full[0] or at - 1 not in top.places]
    names = (at for at in openings if top.could_be_header(at) and not top.numbers(top.rows[at]))
    first = next(names, 0)
    return next((at for at in top.places if at >= first and top.looks_like_data(at)), None)


def _likeliest_header(top: _Top, places: list[int]) -> int | None:
    def likelihood(place: int) -> tuple[int, ...]:
        row = top.rows[place]
        n_names, n_empty_rows_above = len(set(row) - {""}), place - top.places.index(place)
        return not top.is_too_wide(place), n_names, not row[0].startswith("# "), n_empty_rows_above

    return max(filter(top.could_be_header, places), key=likelihood, default=None)


def _header_of_text(top: _Top) -> int:
    """In a table without numbers, the first row that is more than a title."""
    full = [at for at in top.places if 2 * count_filled(top.rows[at]) > top.usual_cells]
    header = next((place for place in full if not top.is_too_wide(place)), full[0])
    names = top.rows[header]
    for row in top.below(header):
        if row != names and any(a and a == b for a, b in zip(names, row, strict=False)):
            raise _data_or_names(top, header)
    return header


def _has_a_heading(top: _Top, first: int) -> bool:
    """Whether a row of numbers has a cell that is unlike the names below it.

    So has a header of doses or wavelengths: ``name,10,20``, or one with an empty corner.
    """
    for at, cell in enumerate(top.rows[first]):
        names = [row[at] for row in top.below(first) if at < len(row)]
        if at in top.numeric or len(names) < 2 or not all(names) or cell in names:
            continue
        are_numbered = all(re.search(r"\d", name) for name in names)
        if key(cell) in _HEADINGS or (at == 0 and not cell):
            return True
        if are_numbered and cell.isalpha() and not is_missing(cell):
            return True
    return False


def _check_rows_above(top: _Top, header: int) -> None:
    """Ask about a row above the header that could be a row of data, or the true header."""
    names = top.rows[header]
    for place in top.places[: top.places.index(header)]:
        row = top.rows[place]
        if row[0].startswith(_NO_ROW_OF_CELLS) or top.is_too_wide(place):
            continue
        is_caption = 0 in top.numeric and not is_number(row[0]) and not is_missing(row[0])
        if is_caption and top.is_set_apart(place, header):
            continue
        if top.looks_like_data(place) and count_filled(row) >= top.usual_cells:
            raise ValueError(
                f"{top.show(place)} looks like data, but stands above the header. Move it, or add "
                f"--header-row {header + 1} to leave out all that stands above row {header + 1}"
            )
        headings = set(top.under_numbers(row)) - {""}
        names_each_column = len(headings) == len(top.numeric) > 0 and top.could_be_header(place)
        is_adjacent = place == header - 1
        if is_adjacent and names_each_column and not top.numbers(row) and row[0] != names[0]:
            raise ValueError(
                f"{top.show(place)} or {top.show(header)} could be the header. Say which, with "
                f"--header-row {place + 1} or --header-row {header + 1}"
            )


def _has_units(top: _Top, header: int) -> bool:
    """Whether the row below the header has units above the numbers, and is no row of a thing."""
    if header + 1 not in top.places:
        return False
    row = top.rows[header + 1]
    if all(map(_RULE.fullmatch, row)):
        return True
    if all(cell in ("", "-", "–", "—") for cell in row):
        raise ValueError(
            f"{top.show(header + 1)} could be a row of units, or a row without values. Add "
            f"--first-row {header + 3} to leave it out, or --first-row {header + 2} to read it"
        )
    given = [cell for cell in top.under_numbers(row) if not is_missing(cell)]
    others = [cell for at, cell in enumerate(row) if at not in top.numeric and not is_missing(cell)]
    is_nameless = all(is_unit(cell) or key(cell) in ("unit", "units") for cell in others)
    return bool(given) and all(map(is_unit, given)) and is_nameless


def _start_without_header(top: _Top) -> int:
    """The first row that is no title. A lone cell could also be a row with all its values gone."""
    first = _first_data_row(top)
    start = next(at for at in top.places if at == first or count_filled(top.rows[at]) > 1)
    for place in top.places[: top.places.index(start)]:
        row = top.rows[place]
        cell = "".join(row)
        is_prose = len(row) == 1 or (0 in top.numeric and row[0] == cell)
        is_title = top.is_set_apart(place, start) or is_prose or cell.startswith(_NO_ROW_OF_CELLS)
        if is_number(cell) or is_missing(cell):
            return place
        if not is_title:
            raise ValueError(
                f"{top.show(place)} could be a title, or a row without values. Add --first-row "
                f"{start + 1} to leave it out, or --first-row {place + 1} to read it"
            )
    return start


def check_not_one_column(grid: Grid, layout: Layout) -> None:
    """Ask if each row of two cells, such as ``1,5``, could be one number with a decimal comma."""
    if grid.has_types or grid.delimiter != "," or layout.header is not None:
        return
    rows = (row for place, row in enumerate(grid.rows()) if place >= layout.start and any(row))
    example = next((row for row in grid.head[layout.start :] if len(row) == 2), None)
    if example and all(map(_could_be_one_number, rows)):
        raise ValueError(
            f"a row such as {','.join(example)} could be two cells, or hold a decimal comma. "
            "Say which, with --delimiter comma or --decimal comma"
        )


def _data_or_names(top: _Top, place: int) -> ValueError:
    no_header = "--header-row 0" if place == top.places[0] else f"--first-row {place + 1}"
    return ValueError(
        f"{top.show(place)} could be data or the names of the columns. Say which, with "
        f"--header-row {place + 1} for names or {no_header} for data"
    )


def _holds_numbers(cells: Collection[str]) -> bool:
    given = [cell for cell in cells if not is_missing(cell)]
    return bool(given) and 2 * sum(map(is_number, given)) >= len(given)


def _could_be_one_number(row: list[str]) -> bool:
    """Such as ``1,5``, perhaps with names beside it that only spaces part from it."""
    first, *rest = (cell.strip() for cell in row)
    if len(rest) > 1 or "" in rest:
        return False
    number = ",".join([first.rpartition(" ")[2], *(cell.split()[0] for cell in rest)])
    return is_missing(number) or not math.isnan(to_number(number, ","))
