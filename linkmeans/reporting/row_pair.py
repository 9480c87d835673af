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
# These would reverse the rest of the line, and so swap the two rows.
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def print_row_pair(
    console: Console, heading: Field, fields: Sequence[Field], height: int | None
) -> bool:
    """Print the ``fields`` in about ``height`` lines, or whole. Returns whether any was cut."""
    shown = fields if height is None else fields[: max(height, 1)]
    table = _Table(console, [heading, *shown])
    lines = table.lines(heading, "bold", None)[0]
    is_cut = False
    for place, field in enumerate(shown):
        most = None
        if height is not None:
            # A long text leaves a line for each later column, but always gets half of the room.
            room = height - len(lines) - table.name_lines
            if room < 1 and place > 0:
                shown = shown[:place]
                break
            most = max(room - (len(fields) - place - 1) * (1 + table.name_lines), room // 2, 1)
        more, was_cut = table.lines(field, "dim" if field[1] == field[2] else "", most)
        lines += more
        is_cut |= was_cut
    if len(shown) < len(fields):
        lines.append(Text(f"… and {counted(len(fields) - len(shown), 'more column')}", "dim"))
    console.print(Text("\n").join(lines), no_wrap=True)
    return is_cut or len(shown) < len(fields)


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

    def lines(self, field: Field, style: str, most: int | None) -> tuple[list[Text], bool]:
        """The field in at ``most`` so many lines below its name, and whether that cut it."""
        name, *cells = map(_plain, field)
        lines = [Text(name, "cyan")] if self.name_lines else []
        names = [] if self.name_lines else self._wrap(name, "cyan", self._name_width)
        parts = [names, *(self._wrap(cell, style, self._cell_width) for cell in cells)]
        widths = [self._name_width, self._cell_width, self._cell_width]
        needed = max(map(len, parts))
        count = needed if most is None else min(needed, most)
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
        return lines, count < needed

    def _wrap(self, text: str, style: str, width: int) -> list[Text]:
        lines = list(Text(text, style).wrap(self._console, max(width, 2), overflow="fold"))
        for line in lines:
            line.rstrip()
        return lines


def _plain(cell: str) -> str:
    """On one line, and without the codes through which it could steer the terminal."""
    return _DIRECTION_MARKS.sub("", printable(tidy(cell)))
