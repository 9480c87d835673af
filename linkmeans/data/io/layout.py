"""Where a table's header and first row are, among titles, notes and empty rows."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import median_low

from linkmeans.data.io.cells import is_missing, is_number, is_quantity, key
from linkmeans.data.io.grid import Rows, TextGrid

_COLUMNS_JUDGED = 60
_WHOLE = re.compile(r"-?\d+")
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Layout:
    """Rows of the file, counted from 0."""

    header: int | None
    start: int
    declared: tuple[int, ...] | None = None  # the line ``n d k`` of a benchmark instance


def find_layout(grid: TextGrid, named: Collection[str] = ()) -> Layout:
    """The layout of a table of measurements, some of whose columns the user has ``named``."""
    rows = [row[:_COLUMNS_JUDGED] for row in grid.head]
    used = [place for place, row in enumerate(rows) if any(row)]
    if not used:
        return Layout(None, 0)
    declared = _declared_shape([grid.head[place] for place in used], grid.n_lines - used[0] - 1)
    if declared and grid.delimiter.isspace():
        return Layout(None, used[0] + 1, declared)

    body = [rows[place] for place in used[len(used) // 3 or min(1, len(used) - 1) :]]
    columns = list(zip_longest(*body, fillvalue=""))
    numeric = [place for place, cells in enumerate(columns) if _holds_numbers(cells)]
    wanted = {key(name) for name in named if not name.isdigit()}
    for place in used[:30]:
        if wanted and wanted <= set(map(key, grid.head[place])) and _spans(rows[place], numeric):
            return _below(place, rows, numeric)

    first = _first_data_row(rows, used, body, numeric)
    if first is None:
        fullest = max(used, key=lambda place: _filled(rows[place]))
        return Layout(fullest, fullest + 1)

    def fitness(place: int) -> tuple[bool, int, int]:
        """No wider than the data, then fullest, then with the most empty rows above it."""
        return not any(rows[place][len(columns) :]), _filled(rows[place]), place - used.index(place)

    above = [place for place in used if place < first and _spans(rows[place], numeric)]
    header = max(above, key=fitness, default=None)
    later = [_numbers(rows[place], numeric) for place in used if place > first]
    titled = header is None or _filled(rows[header]) < _filled(rows[first])
    if titled and _numbered_header(_numbers(rows[first], numeric), later, first):
        header = first
    if header is not None:
        return _below(header, rows, numeric)
    if first and len(rows[first - 1]) == 1 and all(map(_could_be_one_number, body)):
        return Layout(first - 1, first)  # whose rows are then refused for being too long
    # With no header, only a lone cell is taken for a title. Anything fuller is a faulty row.
    return Layout(None, next(at for at in used if at == first or _filled(rows[at]) > 1))


def _first_data_row(rows: Rows, used: list[int], body: Rows, numeric: list[int]) -> int | None:
    """The first row that is at least half as full, of cells and of numbers, as those below."""
    cells = median_low(map(_filled, body))
    numbers = max(median_low(len(_numbers(row, numeric)) for row in body), 1)
    # Lines such as "Year, 2024" hold numbers too, but stand above a full row of names.
    top = next(place for place in used if _filled(rows[place]) >= cells)
    if _numbers(rows[top], numeric) or not _spans(rows[top], numeric):
        top = 0
    for place in used:
        row = rows[place]
        if (
            place >= top
            and 2 * len(_numbers(row, numeric)) >= numbers
            and 2 * _filled(row) >= cells
        ):
            return place
    return None


def _numbers(row: list[str], numeric: list[int]) -> list[str]:
    return [row[place] for place in numeric if place < len(row) and is_number(row[place])]


def _holds_numbers(cells: Collection[str]) -> bool:
    given = [cell for cell in cells if not is_missing(cell)]
    return bool(given) and 2 * sum(map(is_number, given)) >= len(given)


def _below(header: int, rows: Rows, numeric: list[int]) -> Layout:
    """The data starts below the header, or below a row of units that follows it."""
    following = rows[header + 1] if header + 1 < len(rows) else []
    given = {place: cell for place, cell in enumerate(following) if not is_missing(cell)}
    bracketed = all(re.fullmatch(r"[(\[]\D.*[)\]]", cell) for cell in given.values())
    nameless = 0 not in numeric and set(given) <= set(numeric) and len(given) > 1
    units = bool(given) and (bracketed or (nameless and not any(map(is_quantity, given.values()))))
    return Layout(header, header + 1 + units)


def _could_be_one_number(row: list[str]) -> bool:
    return re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) is not None


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _spans(row: list[str], numeric: list[int]) -> bool:
    """Whether ``row`` could name the numeric columns. A title sits in the first column alone."""
    columns = [place for place in numeric if place > 0] or numeric
    names = [row[place] for place in columns if place < len(row) and not is_missing(row[place])]
    return 2 * len(names) >= len(columns) and not row[0].startswith(("```", "sep="))


def _declared_shape(rows: Rows, n_below: int) -> tuple[int, ...] | None:
    """``(n, d, k)`` if the first row is that and not data."""
    first = [cell for cell in rows[0] if cell]
    if len(rows) < 2 or len(first) != 3 or not all(map(str.isdecimal, first)):
        return None
    n, d, k = map(int, first)
    # With three columns, only the count of rows, or its lack of decimals, tells it from data.
    counted = d != 3 or n == n_below or all("." in "".join(row) for row in rows[1:])
    return (n, d, k) if counted and d == _filled(rows[1]) and 1 <= k <= n else None


def _numbered_header(cells: list[str], later: Rows, place: int) -> bool:
    """Whether years, or numbers that rise in even steps like 0, 1, 2, name the columns."""
    steps = _steps(cells)
    years = len(set(cells)) > 1 and all(map(_YEAR.fullmatch, cells))
    # Any two rising numbers make an even step.
    even = steps is not None and (len(cells) > 2 or cells in (["0", "1"], ["1", "2"]))
    if not (years or even) or len(later) < 4:
        return False
    if steps and any(_steps(row) == steps for row in later[:20]):
        return False
    kin = _YEAR if years else _WHOLE
    unlike = [not any(map(kin.fullmatch, column)) for column in zip(*later, strict=False)]
    if (any if len(later) >= 20 else all)(unlike):
        return True
    if steps and (years or len(cells) > 3):
        raise ValueError(
            f"row {place + 1} ({', '.join(cells[:4])}, ...) could be data or the names of the "
            f"columns. Say which, with --header-row {place + 1} or, for no header, --header-row 0"
        )
    return False


def _steps(cells: list[str]) -> int | None:
    """The step by which whole numbers rise, if they rise evenly."""
    if not all(map(str.isdecimal, cells)):
        return None
    steps = {after - before for before, after in pairwise(map(int, cells))}
    return steps.pop() if len(steps) == 1 and min(steps) > 0 else None
