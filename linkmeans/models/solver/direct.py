"""Sessions on Pyomo's current interfaces, which call the solver's library."""

import io
import os
import re
import time
from typing import Any

import highspy
import pyomo.environ as pyo
from pyomo.common.timing import HierarchicalTimer

from linkmeans.data.deadline import Deadline
from linkmeans.models.solver.guards import uncaptured
from linkmeans.models.solver.session import Session, is_linear
from linkmeans.models.solver.solution import Solution
from linkmeans.models.solver.stopping import FOREVER, interrupts_kept, seconds_until


def _end_highs_threads() -> None:
    """End the pool that HiGHS keeps for the calling thread. The next solve starts a new one."""
    highspy.Highs.resetGlobalScheduler(True)


# A forked child would inherit the pool without its threads, and wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_end_highs_threads)


class _SolverClock(HierarchicalTimer):
    """A timer for Pyomo, which also takes the CPU time of the step in which the solver runs."""

    seconds = 0.0
    cpu_seconds = 0.0

    def start(self, identifier: str) -> None:
        super().start(identifier)
        if identifier == "optimize":
            self._began = time.perf_counter(), time.process_time()

    def stop(self, identifier: str) -> None:
        if identifier == "optimize":
            self.seconds = time.perf_counter() - self._began[0]
            self.cpu_seconds = time.process_time() - self._began[1]
        super().stop(identifier)


class DirectSession(Session):
    """The interface is given the whole model at each solve."""

    warm_start_keyword = "warmstart_discrete_vars"

    def dual_values(self, constraints: list[Any]) -> list[float]:
        duals = self.results.solution_loader.get_duals(constraints)
        return [abs(duals[constraint]) for constraint in constraints]

    def _solve(self, deadline: Deadline, gap: float, warm_start: bool) -> Solution:
        self.results = self._run(self._solver_seconds(deadline), gap, warm_start)
        return self._read(self.results, deadline)

    def _run(self, time_limit: float, gap: float, warm_start: bool) -> Any:
        self._count_call()
        return self.interface.solve(
            self.model,
            time_limit=min(time_limit, FOREVER),
            rel_gap=gap,
            abs_gap=0.0,
            solver_options=self.settings,
            timer=_SolverClock(),
            load_solutions=False,
            raise_exception_on_nonoptimal_result=False,
            **{self.warm_start_keyword: warm_start},
        )

    def _read(self, results: Any, deadline: Deadline) -> Solution:
        condition = results.termination_condition.name
        status = self._status(condition, deadline)
        value = bound = None
        if status != "infeasible":
            value, bound = results.incumbent_objective, results.objective_bound
        if value is not None and results.solution_status.name in ("optimal", "feasible"):
            results.solution_loader.load_vars()
        else:
            value = None
        if status != "optimal" and not self.integer and self._is_linear():
            bound = None  # A simplex method that is cut short has proved nothing.
        clock = results.timing_info.timer
        own_limit = self._is_own_limit(condition)
        return Solution(status, value, bound, clock.seconds, clock.cpu_seconds, own_limit)


class GurobiSession(DirectSession):
    """Pyomo has one interface for linear models, and a slower one for any."""

    def _start_afresh(self) -> None:
        super()._start_afresh()
        if not self._is_linear():
            self.interface = self.require(nonlinear=True)


class XpressSession(DirectSession):
    """Its interface has another name for a warm start."""

    warm_start_keyword = "warmstart"


class HighsSession(DirectSession):
    """In an incremental session HiGHS keeps the model and its basis, and is told what is new."""

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self.highs_seconds = 0.0  # on HiGHS's own clock, which starts once it has the model
        self.known_constraints: set[Any] | None = None
        self.linear = all(is_linear(objective.expr) for objective in self._objectives())

    def _is_linear(self) -> bool:
        # The interface refuses nonlinear constraints, but not a quadratic objective.
        return self.linear

    def _solve(self, deadline: Deadline, gap: float, warm_start: bool) -> Solution:
        if "threads" in self.settings:  # The pool is sized once, and refuses any other number.
            _end_highs_threads()
        constraints = list(self.model.component_data_objects(pyo.Constraint, active=True))
        if self.known_constraints is None:
            self._hand_over_model()
            self.known_constraints = set(constraints)
        else:
            added = [each for each in constraints if each not in self.known_constraints]
            if added:
                self.interface.add_constraints(added)
                self.known_constraints.update(added)
            self.interface.update_parameters()
        time_limit = seconds_until(deadline)
        if not self.integer:  # An LP's time limit counts all earlier solves too.
            time_limit += self.highs_seconds
        with uncaptured(), interrupts_kept():
            self.results = self._run(time_limit, gap, warm_start)
        self.highs_seconds = self.results.timing_info.highs_time
        return self._read(self.results, deadline)

    def _hand_over_model(self) -> None:
        config = self.interface.config
        log = io.StringIO()
        for check in config.auto_updates:
            config.auto_updates[check] = False
        config.tee = [log]
        self.interface.set_instance(self.model)
        config.tee = []
        # For one huge coefficient HiGHS drops all constraints, and says so only in its log.
        if complaint := re.search("^ERROR:   (.*)", log.getvalue(), re.MULTILINE):
            raise self._failure(f"it did not take the model. {complaint[1]}")
