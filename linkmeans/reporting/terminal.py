"""Tables and JSON on stdout, and messages and progress on stderr. Users' text stays text."""

import json
import math
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from linkmeans.data.result import Step

JSON_VERSION = 1
_SECONDS_BETWEEN_LOG_LINES = 5.0
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    """Print part of the answer."""
    print(_printable(text), flush=True)


def warn(text: str) -> None:
    """Print something that is not the answer."""
    print(_printable(text), file=sys.stderr)


def show(value: Any) -> str:
    """A value as tables print it: seven significant digits, and a dash for None."""
    if isinstance(value, float):
        return f"{value:.7g}"
    return "-" if value is None else str(value)


def show_gap(gap: float | None) -> str:
    return "-" if gap is None else f"{100 * gap:.3g}%"


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None
) -> None:
    """Print a table. Columns of numbers align right, and no cell is cut short."""
    cells = [[_printable(show(value)) for value in row] for row in rows]
    table = Table(box=None, pad_edge=False, header_style="bold")
    for place, header in enumerate(headers):
        numeric = all(re.fullmatch(r"[-+\d.,e% s]*", row[place]) for row in cells)
        table.add_column(Text(_printable(header)), justify="right" if numeric else "left")
    for row in cells:
        table.add_row(*map(Text, row))
    if title:
        say(title)
    Console(width=10_000).print(table)


def print_json(fields: dict[str, Any]) -> None:
    """Print one versioned JSON object. Arrays become lists, and NaN and infinity become null."""
    print(json.dumps(_plain({"version": JSON_VERSION, **fields}), allow_nan=False))


@contextmanager
def progress(title: str) -> Iterator[Callable[["Step | str"], None]]:
    """A callback for a fit's steps, or for any text.

    A terminal gets one live line, and a log gets a line every few seconds.
    """
    console = Console(stderr=True)
    live = Progress(
        SpinnerColumn("line"),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )
    task = live.add_task(title, total=None)
    start = logged = time.monotonic()

    def update(step: "Step | str") -> None:
        nonlocal logged
        text = f"{title}: {step}" if isinstance(step, str) else _describe(title, step)
        live.update(task, description=text)
        if live.disable and time.monotonic() - logged > _SECONDS_BETWEEN_LOG_LINES:
            logged = time.monotonic()
            warn(f"{logged - start:.0f} s  {text}")

    with live if console.is_terminal else nullcontext():
        yield update


def _describe(title: str, step: "Step") -> str:
    from linkmeans.data.result import relative_gap

    stage = "" if step.stage == title else f"{step.stage}, "
    text = f"{title}: {stage}best {show(step.incumbent)}"
    if step.lower_bound is not None:
        gap = relative_gap(step.incumbent, step.lower_bound)
        text += f", bound {show(step.lower_bound)}, gap {show_gap(gap)}"
    return text


def _printable(text: str) -> str:
    """``text`` without the control characters through which a cell could steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def _plain(value: Any) -> Any:
    if getattr(getattr(value, "dtype", None), "kind", "") in ("i", "u", "b"):
        return value.tolist()
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
