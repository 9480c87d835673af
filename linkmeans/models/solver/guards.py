"""Guards around the state that Pyomo keeps for the whole process."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from linkmeans.data.deadline import Deadline

# Two threads inside Pyomo's output capture or its stack of temporary files can hang each other.
_turn = threading.RLock()


def _free_the_turn() -> None:
    global _turn
    _turn = threading.RLock()


# A forked child lacks the thread whose turn it was, so that turn would never end.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_the_turn)


@contextmanager
def taking_turn(deadline: Deadline) -> Iterator[None]:
    """Be the only thread inside Pyomo's solver code, and keep its log to ourselves."""
    from pyomo.common.log import LoggingIntercept

    turn = _turn
    if not turn.acquire(timeout=min(deadline.remaining, threading.TIMEOUT_MAX)):
        raise TimeoutError
    try:
        with LoggingIntercept(module="pyomo"):
            yield
    finally:
        turn.release()


@contextmanager
def uncaptured() -> Iterator[None]:
    """Leave stdout and stderr alone, so that progress and other threads' output still show."""
    from pyomo.common import tee
    from pyomo.common.enums import CaptureOutputMode

    before = tee.OVERRIDE_CAPTURE_OUTPUT
    tee.OVERRIDE_CAPTURE_OUTPUT = CaptureOutputMode.DISABLE
    try:
        yield
    finally:
        tee.OVERRIDE_CAPTURE_OUTPUT = before


@contextmanager
def own_temporary_files() -> Iterator[Any]:
    """Remove the files of a solve, which Pyomo leaves behind if the solve is cut short."""
    from pyomo.common.tempfiles import TempfileManager

    ours = TempfileManager.push()
    try:
        yield ours
    finally:
        while TempfileManager.pop() is not ours:
            pass
