"""Making Ctrl-C and time limits reach Pyomo and the solvers."""

import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

Answer = TypeVar("Answer")

SECONDS_PER_COMPONENT = 6e-5  # to build one variable or row, and hand it to a solver
GRACE = 0.5  # seconds past the limit, for another process to hand its answer back
_CHILD = "import sys; from linkmeans.models.solver.stopping import serve; serve(sys.argv[1])"


def seconds_until(deadline: float) -> float:
    """The time left on ``time.perf_counter``. Raises ``TimeoutError`` if there is none."""
    seconds = deadline - time.perf_counter()
    if seconds <= 0:
        raise TimeoutError
    return seconds


def check_time_to_build(n_components: int, seconds: float) -> None:
    """Raise ``TimeoutError`` if building would take the ``seconds`` left, as it cannot be timed."""
    if n_components * SECONDS_PER_COMPONENT >= seconds:
        raise TimeoutError("There is no time left to build the model.")


@contextmanager
def interrupts_kept() -> Iterator[None]:
    """Raise Ctrl-C's exception again at the end, since HiGHS turns it into a solver error."""
    before, raised = signal.getsignal(signal.SIGINT), []
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield
        return

    def remember(number: int, frame: Any) -> None:
        try:
            before(number, frame)
        except BaseException as error:
            raised.append(error)
            raise

    signal.signal(signal.SIGINT, remember)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if raised:
        raise raised[0]


def call_in_child(job: Callable[[float], Answer], time_limit: float) -> Answer:
    """Run ``job(seconds)`` in a new interpreter, which Ctrl-C or the limit ends at once.

    Raises ``TimeoutError`` if the job overruns. It, its answer and its errors must pickle.
    """
    # The job aims a little early, because an answer that comes late is lost.
    deadline = time.time() + max(0.9 * time_limit, time_limit - 2)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "job")
        file.write_bytes(pickle.dumps((job, deadline)))
        try:
            child = subprocess.run(
                [sys.executable, "-c", _CHILD, str(file)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=folder,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                timeout=None if time_limit == math.inf else time_limit + GRACE,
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
        outcome = job(deadline - time.time()), None
    except Exception as error:
        outcome = None, error
    Path(path).write_bytes(pickle.dumps(outcome))
    os._exit(0)  # Taking a large model apart would cost seconds.
