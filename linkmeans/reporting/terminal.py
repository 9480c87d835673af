"""Tables and JSON on stdout, and messages on stderr. Users' text stays text."""

import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from linkmeans.data.wording import printable, show

JSON_VERSION = 1


def say(text: str = "") -> None:
    """Print part of the answer."""
    print(printable(text), flush=True)


def warn(text: str) -> None:
    """Print something that is not the answer."""
    print(printable(text), file=sys.stderr)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None
) -> None:
    """Print a table. Columns of numbers align right, and no cell is cut short."""
    cells = [[printable(show(value)) for value in row] for row in rows]
    table = Table(box=None, pad_edge=False, header_style="bold")
    for place, header in enumerate(headers):
        numeric = all(re.fullmatch(r"[-+\d.,e% s]*", row[place]) for row in cells)
        table.add_column(Text(printable(header)), justify="right" if numeric else "left")
    for row in cells:
        table.add_row(*map(Text, row))
    if title:
        say(title)
    Console(width=10_000).print(table)


def print_json(fields: dict[str, Any]) -> None:
    """Print one versioned JSON object. Arrays become lists, and NaN and infinity become null."""
    print(json.dumps(_plain({"version": JSON_VERSION, **fields}), allow_nan=False))


def _plain(value: Any) -> Any:
    if getattr(getattr(value, "dtype", None), "kind", "") in ("i", "u", "b"):
        return value.tolist()
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
