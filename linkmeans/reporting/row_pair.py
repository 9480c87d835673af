"""Two rows side by side, fitted to a terminal. Their cells stay text."""

import re
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from linkmeans.data.io.cells import tidy
from linkmeans.data.wording import counted, printable

Field = tuple[str, str, str]  # a column's name, and its cells in the two rows

_GAP = "  "
_NARROW = 50  # characters; below it, a column's name gets a line of its own
_NAME_SHARE = 0.25  # of the width, at most
_SHORT_SHARE = 0.25  # of the lines, at most, that long texts leave to later short cells
# These would reverse the rest of the line, and so swap the two rows.
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def print_row_pair(
    console: Console, heading: Field, fields: Sequence[Field], height: int | None
) -> bool:
    """Print the ``fields`` in about ``height`` lines, or whole. Returns whether any was cut."""
    shown = fields if height is None else fields[: max(height, 1)]
    table = _Table(console, [heading, *shown])
    lines = table.lines(heading, "bold")
    needs = [table.lines_needed(field) for field in shown]
    counts = needs if height is None else _share_lines(needs, height - len(lines), table.name_lines)
    for field, count in zip(shown, counts, strict=False):
        lines += table.lines(field, "dim" if field[1] == field[2] else "", count)
    if n_left_out := len(fields) - len(counts):
        lines.append(Text(f"… and {counted(n_left_out, 'more column')}", "dim"))
    console.print(Text("\n").join(lines), no_wrap=True)
    return n_left_out > 0 or counts != needs


def _share_lines(needs: list[int], room: int, name_lines: int) -> list[int]:
    """The lines that the first fields get. Long ones share what the short ones leave."""
    counts: list[int] = []
    for place, need in enumerate(needs):
        if counts and room <= name_lines:
            break
        n_long = sum(later > 1 for later in needs[place:])
        n_short = len(needs) - place - n_long
        for_short = min(n_short * (1 + name_lines), int(_SHORT_SHARE * room))
        share = (room - for_short) // max(n_long, 1) - name_lines
        counts.append(min(need, max(share, 1)))
        room -= counts[-1] + name_lines
    return counts


class _Table:
    """The widths of the names and of the two rows, which are no wider than they need be."""

    def __init__(self, console: Console, fields: Sequence[Field]) -> None:
        self._console = console
        longest = [max(cell_len(_plain(field[at])) for field in fields) for at in range(3)]
        self.name_lines = 1 if console.width < _NARROW else 0
        self._name_width = (
            0 if self.name_lines else min(longest[0], int(_NAME_SHARE * console.width))
        )
        half = (console.width - self._name_width - 2 * len(_GAP)) // 2
        self._cell_width = max(min(max(longest[1:]), half), 2)

    def lines_needed(self, field: Field) -> int:
        """Besides the ``name_lines``."""
        return max(map(len, self._wrapped(field, "")))

    def lines(self, field: Field, style: str, count: int | None = None) -> list[Text]:
        """The field whole, or cut to ``count`` lines besides the ``name_lines``."""
        lines = [Text(_plain(field[0]), "cyan")] if self.name_lines else []
        parts = self._wrapped(field, style)
        widths = [self._name_width, self._cell_width, self._cell_width]
        count = count or self.lines_needed(field)
        for place in range(count):
            pieces = []
            for part, width in zip(parts, widths, strict=True):
                piece = part[place] if place < len(part) else Text()
                if place == count - 1 and len(part) > count:
                    piece.truncate(width - 1)
                    piece.append("…")
                piece.truncate(width, pad=True)
                pieces.append(piece)
            lines.append(Text(_GAP).join(pieces))
        return lines

    def _wrapped(self, field: Field, style: str) -> list[list[Text]]:
        """The lines of the name and of each cell."""
        name, *cells = map(_plain, field)
        names = [] if self.name_lines else self._wrap(name, "cyan", self._name_width)
        return [names, *(self._wrap(cell, style, self._cell_width) for cell in cells)]

    def _wrap(self, text: str, style: str, width: int) -> list[Text]:
        lines = list(Text(text, style).wrap(self._console, max(width, 2), overflow="fold"))
        for line in lines:
            line.rstrip()
        return lines


def _plain(cell: str) -> str:
    """On one line, and without the codes through which it could steer the terminal."""
    return _DIRECTION_MARKS.sub("", printable(tidy(cell)))
