"""Where a list of links starts, and which of its columns hold the rows, the kind and the weight."""

import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high

import numpy as np

from linkmeans.data.io.cells import count_filled, key
from linkmeans.data.io.grid import Rows
from linkmeans.data.io.layout import Layout
from linkmeans.data.io.link_kinds import VERDICT, kind_in_words, kind_of
from linkmeans.data.io.row_ids import RowFinder
from linkmeans.data.io.sheet import Sheet

FORMAT = (
    "A constraints file has the columns a, b, kind and optionally weight, or lines 'ML 3 17'. "
    "Pairs without a kind go in --must-link or --cannot-link."
)

_KIND_NAMES = ("kind", "type", "link", "constraint", "relation", "sign", VERDICT)
_WEIGHT_NAMES = ("weight", "weights")
_PERHAPS_WEIGHT = re.compile(r"w|.*(weig|penalt|cost|confidence|strength).*")
_THIRD_ROW_NAMES = ("c", "k", "v3")
_INDEX_NAMES = ("", "unnamed: 0", "index")
# These say that they hold positions, and how those count, so no option is needed or heeded.
POSITION_NAMES = {0: ("a from 0", "b from 0"), 1: ("a from 1", "b from 1")}
_PAIR_NAMES = [("a", "b"), ("i", "j"), ("from", "to"), ("source", "target"), ("v1", "v2")]
_PAIR_NAMES += POSITION_NAMES.values()
# In a batch of questions, these show the two rows to whoever answers.
CONTENT_NAMES = ("content of a", "content of b")
_PANDAS_HEADERS = [["", "0", "1"], ["", "0", "1", "2"], ["", "0", "1", "2", "3"]]


@dataclass(frozen=True)
class LinkColumns:
    """Places in the sheet."""

    a: int
    b: int
    kind: int | None = None
    weight: int | None = None
    index: int | None = None  # the row numbers that pandas and R save in front
    count_from: int | None = None  # no place, but how positions count, if the header says so


def is_comment(row: list[str], finder: RowFinder) -> bool:
    """Whether the row starts with a "#" that cannot be the start of a link's first id."""
    first = row[0] if row else ""
    if not first.startswith(("#", "```")) or finder.could_name(first):
        return False
    return first == "#" or first.startswith("# ") or not any(row[1:])


def find_link_layout(path: Path, rows: Rows, finder: RowFinder, bare: bool) -> Layout:
    """Skips titles, but no row that could be a link with a slip. ``bare`` links need no kind."""
    used = [place for place, row in enumerate(rows) if any(row) and not is_comment(row, finder)]
    if not used:
        return Layout(None, len(rows))
    width = median_high(count_filled(rows[place]) for place in used)
    first = len(rows)
    for place in used:
        if _is_known_header(rows[place], bare):
            if bare and all(map(finder.could_name, rows[place])):
                raise ValueError(
                    f"{path}: row {place + 1} could be a link or the names of the columns. "
                    "Start the file with a header whose names are no ids, such as 'from,to'."
                )
            return Layout(place, place + 1)
        if _could_be_a_link(rows[place], finder, width):
            first = place
            break
    if first == len(rows):
        return Layout(None, used[0])  # whose cells are then refused, with their place

    above = [place for place in used if place < first]
    if above and _could_be_a_header(rows[above[-1]], rows[first]):
        # Two words above bare pairs of ids may be two ids with slips, unless they are numbered.
        if bare and finder.ids is not None and not _are_numbered(rows[above[-1]]):
            return Layout(None, above[-1])
        if len(rows[above[-1]]) == len(rows[first]):
            return Layout(above[-1], above[-1] + 1)
    return Layout(None, first)


def find_link_columns(sheet: Sheet, bare: bool) -> LinkColumns:
    """By the columns' names where these are known, and otherwise by their order."""
    names = {at: key(sheet.header[at]) for at in sheet.columns}
    columns = list(sheet.columns)
    if sheet.has_header:
        has_index = names[columns[0]] in _INDEX_NAMES
    else:
        has_index = _starts_with_an_index(sheet)
    index = columns.pop(0) if has_index else None
    # The names that pandas and R make up say no more than the order does.
    made_up = all(re.fullmatch(r"[vx]?\d", names[at]) for at in columns)
    if not sheet.has_header or made_up:
        return _columns_by_order(sheet, columns, bare, index)
    return _columns_by_name(sheet, columns, bare, index)


def _columns_by_name(
    sheet: Sheet, columns: list[int], bare: bool, index: int | None
) -> LinkColumns:
    names = {at: key(sheet.header[at]) for at in columns}
    kind = _called(sheet, columns, _KIND_NAMES)
    weight = _called(sheet, columns, _WEIGHT_NAMES)
    others = [at for at in columns if at not in (kind, weight)]
    pair = next((pair for pair in _PAIR_NAMES if set(pair) <= {names[at] for at in others}), None)
    if kind is None and not bare:
        ends = [at for at in others if pair and names[at] in pair]
        kind = _column_of_kinds(sheet, [at for at in others if at not in ends])
        others.remove(kind)
    if pair is not None:
        a, b = (sheet.find(name, "the links") for name in pair)
    elif len(others) == 2:
        a, b = others
    else:
        raise ValueError(
            f"{sheet.path}: call the two columns that name the linked rows a and b. {FORMAT}"
        )
    unused = [at for at in others if at not in (a, b) and names[at] not in CONTENT_NAMES]
    _check_unused(sheet, unused, weight)
    count_from = next((first for first, own in POSITION_NAMES.items() if own == pair), None)
    return LinkColumns(a, b, kind, weight, index, count_from)


def _could_be_a_header(row: list[str], link: list[str]) -> bool:
    """Whether it names the columns of the ``link``, bar an index. A title fills only the first."""
    return any(row[1:]) and count_filled(row) >= count_filled(link) - 1


def _are_numbered(names: list[str]) -> bool:
    """Such as id1 and id2, or name_a and name_b."""
    last_two = " ".join(map(key, names[-2:]))
    return bool(re.fullmatch(r"(v|id|row|name|item) ?[1a] \1 ?[2b]", last_two))


def _is_known_header(row: list[str], bare: bool) -> bool:
    names = set(map(key, row))
    if row in _PANDAS_HEADERS or {"a", "b", "kind"} <= names:
        return True
    if any(kind_in_words(cell) is not None for cell in row[:4]) and not bare:
        return False
    names_the_pair = any(set(pair) <= names for pair in _PAIR_NAMES)
    if bare:
        return names_the_pair
    return count_filled(row) >= 3 and bool(names & set(_KIND_NAMES))


def _could_be_a_link(row: list[str], finder: RowFinder, width: int) -> bool:
    """Also with a cell missing or mistyped, or with another delimiter than the rest."""
    cells = [part.strip() for cell in row for part in re.split(r"[,;\t|]", cell) if part.strip()]
    if len(cells) == 1 and re.fullmatch(r"(?i)([MC]L +)?\d+ +\d+( +\S+)?", cells[0]):
        return True
    n_rows_named = sum(map(finder.could_name, cells))
    has_kind = any(kind_in_words(cell) is not None for cell in cells[:4])
    if has_kind:
        return n_rows_named > 0 or len(cells) >= 3
    if finder.ids is not None:
        by_spaces = sum(map(finder.could_name, " ".join(cells).split())) > 1
        return n_rows_named > 0 or by_spaces or any(map(finder.could_name, row))
    # A title such as "Batch, 7" holds a number too.
    return n_rows_named > 1 or (n_rows_named == 1 and len(cells) in (1, width))


def _share_of_kinds(sheet: Sheet, column: int, words_only: bool = False) -> float:
    cells = sheet.text(column)[:1000]
    read = kind_in_words if words_only else kind_of
    return sum(read(cell) is not None for cell in cells) / len(cells)


def _starts_with_an_index(sheet: Sheet) -> bool:
    """Whether a count from 0 or 1 comes before a pair and its kind."""
    if len(sheet.columns) < 4:
        return False
    first, _, third, fourth = sheet.columns[:4]
    count = sheet.numbers(first)
    counts = count[0] in (0, 1) and (np.diff(count) == 1).all()
    if not counts or _share_of_kinds(sheet, fourth) < 1:
        return False
    if _share_of_kinds(sheet, third) < 1:
        return True
    if _share_of_kinds(sheet, third, words_only=True) or _share_of_kinds(sheet, fourth, True):
        return _share_of_kinds(sheet, fourth, words_only=True) == 1
    raise ValueError(
        f"{sheet.path}: the kind could be in column 3 or 4. Start the file with a header, such as "
        "'a,b,kind,weight' or 'index,a,b,kind'."
    )


def _called(sheet: Sheet, columns: list[int], known: tuple[str, ...]) -> int | None:
    """The column with the first of the ``known`` names that is there."""
    names = {key(sheet.header[at]) for at in columns}
    name = next((name for name in known if name in names), None)
    return None if name is None else sheet.find(name, "the links")


def _column_of_kinds(sheet: Sheet, columns: list[int]) -> int:
    """Under a header that does not say which it is."""
    in_words = [at for at in columns if _share_of_kinds(sheet, at, words_only=True) > 1 / 2]
    signed = [at for at in columns if (sheet.numbers(at) == -1).any()]
    found = in_words or signed
    if len(found) != 1:
        raise ValueError(f"{sheet.path}: no column is called kind. {FORMAT}")
    return found[0]


def _check_unused(sheet: Sheet, unused: list[int], weight: int | None) -> None:
    """Refuse a column without which the links might mean something else, and note the others."""
    for at in unused:
        name = sheet.names[at]
        if weight is None and _PERHAPS_WEIGHT.fullmatch(key(name)):
            raise ValueError(
                f"{sheet.path}: column {name!r} may hold weights. Call it 'weight' to make the "
                "links soft, or 'note' to keep them hard."
            )
        if key(name) in _THIRD_ROW_NAMES:
            raise ValueError(
                f"{sheet.path}: column {name!r} may hold a third row. Give each pair a line of its "
                "own, or call the column 'note'."
            )
        says_kinds = _share_of_kinds(sheet, at, words_only=True) == 1
        signed = _share_of_kinds(sheet, at) == 1 and (sheet.numbers(at) == -1).any()
        if key(name) != "note" and (says_kinds or signed):
            raise ValueError(
                f"{sheet.path}: column {name!r} may hold the links' kinds. Make it the only column "
                "called 'kind' if it does, or call it 'note'."
            )
    if unused:
        names = ", ".join(sheet.names[at] for at in unused)
        sheet.notes.append(f"Not used in {sheet.path}: column {names}.")


def _columns_by_order(
    sheet: Sheet, columns: list[int], bare: bool, index: int | None
) -> LinkColumns:
    """``a b``, ``a b kind [weight]`` or ``kind a b [weight]``."""
    if bare and len(columns) == 2:
        return LinkColumns(columns[0], columns[1], index=index)
    if len(columns) not in (3, 4):
        count = "1 column" if len(columns) == 1 else f"{len(columns):,} columns"
        shape = "Give one pair in each row." if bare else FORMAT
        raise ValueError(f"{sheet.path} has {count} and no header that explains them. {shape}")
    first, second, third, *rest = columns
    weight = rest[0] if rest else None

    # An id may look like a kind, as Chile's CL does, and a position like the sign 1.
    words_first, words_third = (_share_of_kinds(sheet, at, True) for at in (first, third))
    signs_first = _share_of_kinds(sheet, first) == 1 and (sheet.numbers(first) == -1).any()
    kind_first = words_first > words_third or (signs_first and _share_of_kinds(sheet, third) < 1)
    if not kind_first:
        if bare and _share_of_kinds(sheet, third) < 1:
            raise ValueError(
                f"{sheet.path} has {len(columns)} columns and no header. Give one pair in each "
                "row, or start the file with a header such as 'a,b,weight' or 'index,a,b'."
            )
        return LinkColumns(first, second, third, weight, index)
    if weight is not None and not (sheet.numbers(weight) % 1 > 0).any():
        raise sheet.fault(
            int(np.argmax(sheet.text(weight) != "")),
            weight,
            "this could be a weight or a third row. Give each pair a line of its own, or start "
            "the file with the header 'kind a b weight'.",
        )
    return LinkColumns(second, third, first, weight, index)
