"""The clock and the history of one fit."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from linkmeans.data.arrays import Ints
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, Step, StopReason


class Monitor:
    """Keeps a fit's deadline, records its steps, and passes each to ``on_step``.

    The clock stands still while kernels compile, so a first fit gets the same time as later ones.
    """

    compile_seconds: ClassVar[float] = 0.0

    def __init__(
        self, time_limit: float | None = None, on_step: Callable[[Step], None] | None = None
    ) -> None:
        self.time_limit = math.inf if time_limit is None else time_limit
        self.on_step = on_step
        self.history: list[Step] = []
        self.cut_short = False  # whether a stage ran out of its share of the time
        self._start = self._now()

    def _now(self) -> float:
        return time.perf_counter() - Monitor.compile_seconds

    @property
    def seconds(self) -> float:
        return max(self._now() - self._start, 0.0)

    @property
    def remaining(self) -> float:
        """Seconds left, and infinity without a limit."""
        return max(self.time_limit - self.seconds, 0.0)

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    def remaining_or(self, cap: float) -> float:
        """Seconds left, or ``cap`` without a limit: for work that might otherwise never end."""
        return cap if self.time_limit == math.inf else self.remaining

    @contextmanager
    def stage(self, share: float) -> Iterator["Monitor"]:
        """A clock for one stage of the fit, with this ``share`` of the time that is left."""
        clock = Monitor(self.remaining * share)
        yield clock
        self.cut_short |= clock.expired

    def stop(self) -> None:
        """End the time now, so that winding down after Ctrl-C is as brief as after the limit."""
        self.time_limit = 0.0

    def with_grace(self, reserve: float = 0.0) -> "Monitor":
        """A clock for reaching a first valid clustering: it always has a moment left."""
        return Monitor(max(self.remaining - reserve, 0.0) + 0.3)

    def record(self, stage: str, incumbent: float, **values: float | None) -> None:
        """Add a ``Step`` to the history and report it."""
        step = Step(stage, self.seconds, float(incumbent), **values)
        self.history.append(step)
        if self.on_step is not None:
            self.on_step(step)

    def result(
        self, method: str, problem: Problem, labels: Ints, stop_reason: StopReason, **fields: Any
    ) -> Result:
        """End the run with these row ``labels``. It has not converged if a stage was cut short."""
        if self.cut_short and stop_reason != "interrupted":
            stop_reason = "time_limit"
        return Result.of(
            problem,
            labels,
            method=method,
            stop_reason=stop_reason,
            history=list(self.history),
            seconds=self.seconds,
            **fields,
        )
