"""Long work is done in pieces, between which the clock is read and Ctrl-C is heard.

A driver that has something to fall back on opens ``until(clock)``. The arithmetic below it calls
``checkpoint`` or loops over ``pieces``, and need not know whose clock that is. Outside any
``until``, as in ``predict``, the same arithmetic always runs to its end.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from linkmeans.data.deadline import Deadline

_CELLS_PER_PIECE = 2**20  # some milliseconds of array arithmetic, or 50 of a wide matrix product


class _OutOfTime(Exception):
    """Unwinds from a checkpoint to the nearest ``until``."""


_clock: ContextVar[Deadline | None] = ContextVar("clock", default=None)


@contextmanager
def until(clock: Deadline) -> Iterator[None]:
    """Abandon the block at the first checkpoint after ``clock`` expires, and go on below it."""
    token = _clock.set(clock)
    try:
        yield
    except _OutOfTime:
        pass
    finally:
        _clock.reset(token)


def overdue() -> bool:
    """Whether the clock of the nearest ``until`` has expired: for work that can end early."""
    clock = _clock.get()
    return clock is not None and clock.expired


def checkpoint() -> None:
    """A place where the work in hand may be abandoned."""
    if overdue():
        raise _OutOfTime


def pieces(count: int, cells_each: int) -> Iterator[slice]:
    """Slices of ``count`` items, such as a table's lines, with a checkpoint before each slice."""
    step = max(_CELLS_PER_PIECE // max(cells_each, 1), 1)
    for start in range(0, count, step):
        checkpoint()
        yield slice(start, min(start + step, count))
