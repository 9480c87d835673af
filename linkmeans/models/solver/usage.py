"""What the solvers did during a piece of work, however deep inside it they were called."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Usage:
    """The calls of solvers that one thread has made."""

    solvers: set[str] = field(default_factory=set)
    calls: int = 0
    cpu_seconds: float = 0.0  # inside the solvers
    own_limit: bool = False  # whether the last call ended at a limit other than the time


_open_records: ContextVar[tuple[Usage, ...]] = ContextVar("open_records", default=())


@contextmanager
def recording() -> Iterator[Usage]:
    """Gather the usage within a block. Blocks may nest, and each sees all that is inside it."""
    usage = Usage()
    token = _open_records.set((*_open_records.get(), usage))
    try:
        yield usage
    finally:
        _open_records.reset(token)


def record(more: Usage) -> None:
    """Add to every block that is recording."""
    for usage in _open_records.get():
        usage.solvers |= more.solvers
        usage.calls += more.calls
        usage.cpu_seconds += more.cpu_seconds
        usage.own_limit = more.own_limit


def children_cpu_seconds() -> float:
    """The CPU time of the child processes that have ended. Windows does not keep it."""
    if sys.platform == "win32":
        return 0.0
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_utime + children.ru_stime


def cpu_seconds() -> float:
    """The CPU time of all threads of this process, and of its children."""
    return time.process_time() + children_cpu_seconds()
