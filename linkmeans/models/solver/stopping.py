"""Making Ctrl-C and time limits reach Pyomo and the solvers."""

import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from linkmeans.data.deadline import Deadline

Answer = TypeVar("Answer")

SECONDS_PER_COMPONENT = 6e-5  # to build one variable or constraint, and hand it to a solver
FOREVER = 1e9  # seconds; not every solver takes an infinite limit
GRACE = 0.5  # seconds past the limit, for another process to hand its answer back
# A late answer is lost, so a child aims early: by this share of its time, up to so many seconds.
_EARLY_SHARE = 0.1
_EARLY_SECONDS = 2.0
_CHILD = "import sys; from linkmeans.models.solver.stopping import serve; serve(sys.argv[1])"


def seconds_until(deadline: Deadline) -> float:
    """The time that is left. Raises ``TimeoutError`` if there is none."""
    seconds = deadline.remaining
    if seconds == 0:
        raise TimeoutError
    return seconds


def check_time_to_build(n_components: int, deadline: Deadline) -> None:
    """Raise ``TimeoutError`` if building a model would use up the time, as it cannot be stopped."""
    if n_components * SECONDS_PER_COMPONENT >= deadline.remaining:
        raise TimeoutError("There is no time left to build the model.")


@contextmanager
def interrupts_kept() -> Iterator[None]:
    """Raise Ctrl-C's exception again at the end, since HiGHS turns it into a solver error."""
    handler = signal.getsignal(signal.SIGINT)
    raised: list[BaseException] = []
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return

    def remember(number: int, frame: Any) -> None:
        try:
            handler(number, frame)
        except BaseException as error:
            raised.append(error)
            raise

    signal.signal(signal.SIGINT, remember)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if raised:
        raise raised[0]


def call_in_child(job: Callable[[Deadline], Answer], deadline: Deadline) -> Answer:
    """Run ``job(deadline)`` in a new interpreter, which Ctrl-C or the deadline ends at once.

    Raises ``TimeoutError`` if the job overruns. It, its answer and its errors must pickle.
    """
    seconds = deadline.remaining
    earlier = deadline.less(min(_EARLY_SHARE * seconds, _EARLY_SECONDS))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "job")
        file.write_bytes(pickle.dumps((job, earlier)))
        try:
            child = subprocess.run(
                [sys.executable, "-c", _CHILD, str(file)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=folder,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                timeout=None if seconds == math.inf else seconds + GRACE,
            )
        except subprocess.TimeoutExpired:
            raise TimeoutError("The solver did not stop in time.") from None
        if child.returncode:
            last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ChildProcessError(
                f"The solver's process ended with code {child.returncode}. {last_words}"
            )
        answer, error = pickle.loads(file.read_bytes())
    if error is not None:
        raise error
    return answer


def serve(path: str) -> None:
    """The child's side of ``call_in_child``."""
    job, deadline = pickle.loads(Path(path).read_bytes())
    outcome: tuple[Any, Exception | None]
    try:
        outcome = job(deadline), None
    except Exception as error:
        outcome = None, error
    Path(path).write_bytes(pickle.dumps(outcome))
    os._exit(0)  # Taking a large model apart would cost seconds.
