"""Progress on stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from linkmeans.data.deadline import Deadline
from linkmeans.data.result import Step, relative_gap
from linkmeans.data.wording import printable, show, show_gap

_SECONDS_BETWEEN_LOG_LINES = 5.0


@contextmanager
def progress(title: str) -> Iterator[Callable[[Step | str], None]]:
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
    clock, next_log_line = Deadline(), Deadline(_SECONDS_BETWEEN_LOG_LINES)

    def update(step: Step | str) -> None:
        nonlocal next_log_line
        text = f"{title}: {step}" if isinstance(step, str) else _describe(title, step)
        live.update(task, description=text)
        if live.disable and next_log_line.expired:
            next_log_line = Deadline(_SECONDS_BETWEEN_LOG_LINES)
            print(printable(f"{clock.seconds:.0f} s  {text}"), file=sys.stderr)

    with live if console.is_terminal else nullcontext():
        yield update


def _describe(title: str, step: Step) -> str:
    stage = "" if step.stage == title else f"{step.stage}, "
    text = f"{title}: {stage}best {show(step.incumbent)}"
    if step.lower_bound is not None:
        gap = relative_gap(step.incumbent, step.lower_bound)
        text += f", bound {show(step.lower_bound)}, gap {show_gap(gap)}"
    return text
