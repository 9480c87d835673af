"""Sessions on Pyomo's older interfaces, most of which write a file and run a program."""

import math
import re
from pathlib import Path
from typing import Any

import pyomo.environ as pyo
from pyomo.solvers.plugins.solvers.persistent_solver import PersistentSolver

from linkmeans.data.deadline import Deadline
from linkmeans.models.solver.guards import own_temporary_files
from linkmeans.models.solver.session import Session
from linkmeans.models.solver.solution import Solution
from linkmeans.models.solver.stopping import GRACE

_PYOMO_GRACE = 1.0  # seconds past its ``timelimit`` at which Pyomo ends a program
_NEARLY_ALL = 0.9  # of its time; a solver that has used this much may have been cut short
_CBC_LOG_ROUNDING = 1e-5  # relative; a bound from an unfinished search has six digits
_CBC_VALUE_ROUNDING = 1e-8  # relative; that of a finished one is its value, with eight
_WITH_A_POINT = ("optimal", "globallyOptimal", "locallyOptimal", "feasible", "maxTimeLimit")


class ClassicSession(Session):
    """These interfaces have no common way to set a gap, so each keeps its own."""

    def _solve(self, deadline: Deadline, gap: float, warm_start: bool) -> Solution:
        if isinstance(self.interface, PersistentSolver):
            self.interface.set_instance(self.model)
        allowed = self._solver_seconds(deadline)
        if self.family == "glpk" and allowed < math.inf:
            allowed = max(math.floor(allowed), 1)  # GLPK takes no fractions.
        start = deadline.seconds
        results = self._run(allowed, warm_start)
        seconds = getattr(results.solver, "time", None)
        if not isinstance(seconds, float):
            seconds = deadline.seconds - start

        condition = results.solver.termination_condition.name
        # When cut short, CBC may say "infeasible", and GLPK says "feasible".
        cut_short = condition != "optimal" and seconds >= _NEARLY_ALL * allowed
        status = self._status(condition, deadline)
        if cut_short:
            status = "time_limit"
        elif condition == "feasible" and not self.integer and self._is_linear():
            raise self._failure("it stopped short of the LP's optimum.")
        if condition not in _WITH_A_POINT:
            return Solution(status, seconds=seconds)
        value = self._load_point(results)
        if self.integer or not self._is_linear():
            return Solution(status, value, self._reported_bound(results, value), seconds)
        return Solution(status, value, value if status == "optimal" else None, seconds)

    def _run(self, time_limit: float, warm_start: bool) -> Any:
        arguments: dict[str, Any] = {"options": self.settings, "load_solutions": False}
        if warm_start and self.interface.warm_start_capable():
            arguments["warmstart"] = True
        if time_limit < math.inf:
            arguments["timelimit"] = time_limit
        with own_temporary_files() as files:
            if self.name == "cbc":
                return self._run_cbc(arguments, Path(files.create_tempfile(".log")))
            return self.interface.solve(self.model, **arguments)

    def _run_cbc(self, arguments: dict[str, Any], log: Path) -> Any:
        if "timelimit" in arguments:
            # CBC ignores its clock for long stretches, so have Pyomo end it soon after the limit.
            seconds = arguments["timelimit"]
            arguments["options"] = self.settings | {"seconds": seconds, "timeMode": "elapsed"}
            arguments["timelimit"] = max(seconds + GRACE - _PYOMO_GRACE, 0)
        results = self.interface.solve(self.model, logfile=str(log), **arguments)
        # CBC notes a bad option in its log, and carries on without it.
        if complaint := re.search("No match for .*|.* is illegal for .*", log.read_text()):
            raise self._failure(complaint[0])
        return results

    def _is_linear(self) -> bool:
        # Pyomo writes nothing but linear models for these two.
        return self.name in ("glpk", "cbc") or super()._is_linear()

    def _load_point(self, results: Any) -> float | None:
        """Put the solver's point into the model's variables, and return its value."""
        if not len(results.solution):
            return None
        self.model.solutions.load_from(results)
        return pyo.value(self._objectives()[0])

    def _reported_bound(self, results: Any, value: float | None) -> float | None:
        bound = results.problem.lower_bound
        if not (isinstance(bound, float) and self._objectives()[0].is_minimizing()):
            return None
        finished = value is not None and math.isclose(bound, value, rel_tol=_CBC_VALUE_ROUNDING)
        if self.family == "cbc" and not finished:
            return bound - _CBC_LOG_ROUNDING * abs(bound)
        return bound
