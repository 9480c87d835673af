"""The deadline and the history of one fit, and its end in a ``Result``."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from linkmeans.data.arrays import Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import Interrupted
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, Step, StopReason


class Monitor(Deadline):
    """A fit's deadline, which also records its steps and passes each to ``on_step``."""

    def __init__(
        self, time_limit: float | None = None, on_step: Callable[[Step], None] | None = None
    ) -> None:
        super().__init__(time_limit)
        self.on_step = on_step
        self.history: list[Step] = []
        self.cut_short = False  # whether a stage ran out of its share of the time

    @contextmanager
    def stage(self, share: float) -> Iterator["Monitor"]:
        """The deadline of one stage of the fit, with this ``share`` of the time that is left."""
        stage = Monitor(self.remaining * share)
        yield stage
        self.cut_short |= stage.expired

    def record(self, stage: str, incumbent: float, **values: float | None) -> None:
        """Add a ``Step`` to the history and report it."""
        step = Step(stage, self.seconds, float(incumbent), **values)
        self.history.append(step)
        if self.on_step is not None:
            self.on_step(step)

    def result(
        self, method: str, problem: Problem, labels: Ints, stop_reason: StopReason, **fields: Any
    ) -> Result:
        """End the run with these row ``labels``. It has not converged if a stage was cut short.

        After Ctrl-C the result is raised, inside ``Interrupted``, so no caller can overlook that.
        """
        if self.cut_short and stop_reason != "interrupted":
            stop_reason = "time_limit"
        result = Result.of(
            problem,
            labels,
            method=method,
            stop_reason=stop_reason,
            history=list(self.history),
            seconds=self.seconds,
            **fields,
        )
        if stop_reason == "interrupted":
            raise Interrupted(result)
        return result
