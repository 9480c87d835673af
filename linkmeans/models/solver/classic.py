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
from linkmeans.models.solver.settings import sets_a_gap
from linkmeans.models.solver.solution import Solution
from linkmeans.models.solver.stopping import GRACE
from linkmeans.models.solver.usage import children_cpu_seconds

_PYOMO_GRACE = 1.0  # seconds past its ``timelimit`` at which Pyomo ends a program
_NEARLY_ALL = 0.9  # of its time; a solver that has used this much may have been cut short
_CBC_LOG_ROUNDING = 1e-5  # relative; a bound from an unfinished search has six digits
_CBC_VALUE_ROUNDING = 1e-8  # relative; that of a finished one is its value, with eight
_WITH_A_POINT = ("optimal", "globallyOptimal", "locallyOptimal", "feasible", "maxTimeLimit")
_GAP_OPTION = {"glpk": "mipgap", "cbc": "ratioGap"}
_STOPPED_AT_GAP = "RELATIVE MIP GAP TOLERANCE REACHED|Optimal solution found .within gap tolerance"
_WIDEST_GAP = 0.5  # that is passed on; a gap of 1 would leave no bound


class ClassicSession(Session):
    """These interfaces have no common way to set a gap, so only GLPK and CBC are given ours."""

    log = ""  # of the last solve by one of those two

    def _solve(self, deadline: Deadline, gap: float, warm_start: bool) -> Solution:
        if isinstance(self.interface, PersistentSolver):
            self.interface.set_instance(self.model)
        allowed = self._solver_seconds(deadline)
        if self.family == "glpk" and allowed < math.inf:
            allowed = max(math.floor(allowed), 1)  # GLPK takes no fractions.
        takes_gap = self.family in _GAP_OPTION and not sets_a_gap(self.family, self.options)
        gap = min(gap, _WIDEST_GAP) if takes_gap and self.integer else 0.0

        start, cpu_start = deadline.seconds, children_cpu_seconds()
        results = self._run(allowed, gap, warm_start)
        seconds = getattr(results.solver, "time", None)
        if not isinstance(seconds, float):
            seconds = deadline.seconds - start
        # Where there is no child process, or no record of its time, the wall clock must do.
        cpu_seconds = (children_cpu_seconds() - cpu_start) or seconds

        condition = results.solver.termination_condition.name
        at_gap = gap > 0 and re.search(_STOPPED_AT_GAP, self.log) is not None
        if at_gap:
            condition = "optimal"
        # When cut short, CBC may say "infeasible", and GLPK says "feasible".
        cut_short = condition != "optimal" and seconds >= _NEARLY_ALL * allowed
        status = self._status(condition, deadline)
        if cut_short:
            status = "time_limit"
        elif condition == "feasible" and not self.integer and self._is_linear():
            raise self._failure("it stopped short of the LP's optimum.")

        # A limit that CBC meets before its first whole point is reported without its cause.
        if condition == "intermediateNonInteger":
            return Solution(status, None, None, seconds, cpu_seconds, own_limit=not cut_short)
        own_limit = self._is_own_limit(condition)
        value = bound = None
        if condition in _WITH_A_POINT or (own_limit and self.integer):
            value = self._load_point(results)
            if self.integer or not self._is_linear():
                bound = self._reported_bound(results, value, gap if at_gap else None)
            elif status == "optimal":
                bound = value
        return Solution(status, value, bound, seconds, cpu_seconds, own_limit)

    def _run(self, time_limit: float, gap: float, warm_start: bool) -> Any:
        options = dict(self.settings)
        arguments: dict[str, Any] = {"options": options, "load_solutions": False}
        if gap > 0:
            options[_GAP_OPTION[self.family]] = gap
        if warm_start and self.interface.warm_start_capable():
            arguments["warmstart"] = True
        if time_limit < math.inf:
            arguments["timelimit"] = time_limit
            if self.family == "cbc":
                # CBC ignores its clock for long stretches, so have Pyomo end it soon afterwards.
                options |= {"seconds": time_limit, "timeMode": "elapsed"}
                arguments["timelimit"] = max(time_limit + GRACE - _PYOMO_GRACE, 0)
        self._count_call()
        with own_temporary_files() as files:
            if self.family not in _GAP_OPTION:
                return self.interface.solve(self.model, **arguments)
            log = Path(files.create_tempfile(".log"))
            results = self.interface.solve(self.model, logfile=str(log), **arguments)
            self.log = log.read_text()
        # CBC notes a bad option in its log, and carries on without it.
        if complaint := re.search("No match for .*|.* is illegal for .*", self.log):
            raise self._failure(complaint[0])
        return results

    def _is_linear(self) -> bool:
        # Pyomo writes nothing but linear models for these two.
        return self.family in ("glpk", "cbc") or super()._is_linear()

    def _load_point(self, results: Any) -> float | None:
        """Put the solver's point into the model's variables, and return its value."""
        if not len(results.solution):
            return None
        self.model.solutions.load_from(results)
        return pyo.value(self._objectives()[0])

    def _reported_bound(self, results: Any, value: float | None, gap: float | None) -> float | None:
        """The lower bound of a search, which has stopped at this ``gap`` if one is given."""
        if not self._objectives()[0].is_minimizing():
            return None
        if gap is not None and value is not None:
            # Neither reports its last bound. The gap is a share of the larger of bound and value.
            return value - abs(value) * gap / (1 - gap)
        bound = results.problem.lower_bound
        if not isinstance(bound, float):
            return None
        finished = value is not None and math.isclose(bound, value, rel_tol=_CBC_VALUE_ROUNDING)
        if self.family == "cbc" and not finished:
            return bound - _CBC_LOG_ROUNDING * abs(bound)
        return bound
