"""The deadline and the history of one fit, and its end in a ``Result``."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from linkmeans.data.arrays import Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import Interrupted
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, Step, StopReason
from linkmeans.models.solver import Backend
from linkmeans.models.solver.usage import Usage


class Monitor(Deadline):
    """A fit's deadline, which also records its steps and passes each to ``on_step``."""

    def __init__(
        self,
        time_limit: float | None = None,
        on_step: Callable[[Step], None] | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(time_limit)
        self.on_step = on_step
        self.usage = usage or Usage()  # of the solvers, during the fit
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
        if stop_reason == "time_limit" and self.usage.own_limit and not self.expired:
            stop_reason = "max_iter"  # It was the solver's limit on nodes or the like.
        if self.cut_short and stop_reason != "interrupted":
            stop_reason = "time_limit"
        result = Result.of(
            problem,
            labels,
            method=method,
            stop_reason=stop_reason,
            history=list(self.history),
            seconds=self.seconds,
            solver=self._solvers_used(),
            **fields,
        )
        if stop_reason == "interrupted":
            raise Interrupted(result)
        return result

    def _solvers_used(self) -> str | None:
        titles = {Backend(name).title for name in self.usage.solvers}
        return ", ".join(sorted(titles)) or None
