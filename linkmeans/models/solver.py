"""The one module that talks to solvers. Pyomo is imported on first use, as it is slow to load."""

import math
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from linkmeans.models.guards import own_temporary_files, taking_turn, uncaptured
from linkmeans.models.stopping import Answer, call_in_child, interrupts_kept

INSTALL = {
    "highs": "pip install highspy",
    "glpk": "apt-get install glpk-utils, or conda install -c conda-forge glpk",
    "cbc": "apt-get install coinor-cbc, or conda install -c conda-forge coin-or-cbc",
    "scip": "pip install pyscipopt",
}
_OWN_OPTIONS: dict[str, dict[str, Any]] = {
    "highs": {"output_flag": False},
    # SCIP keeps the GIL, so a long log would fill Pyomo's capturing pipe and block for good.
    "scip": {"display/verblevel": 0},
    # After presolving, GLPK reports an infeasible LP just as it reports a failure.
    "glpk": {"nopresol": ""},
}
_SECONDS_PER_COMPONENT = 6e-5  # to build one variable or row, and hand it to a solver
_LONG_SOLVE = 8000  # variables and rows, from which one LP inside a MILP can take a second

Status = Literal["optimal", "infeasible", "time_limit"]


class SolverError(ValueError):
    """A back end is missing, cannot serve, or failed."""


@dataclass(frozen=True)
class Solution:
    """How a solve ended. If it has a ``value``, the model's variables hold that point.

    "optimal" means within the solver's gap tolerance, so only ``bound`` proves anything.
    """

    status: Status
    value: float | None = None
    bound: float | None = None
    seconds: float = 0.0  # inside the solver


class Backend:
    """A solver by name: "highs", "glpk", "cbc", "scip" or any that Pyomo knows.

    ``options`` are the solver's own. The models that it is given must be bounded.
    """

    def __init__(self, name: str = "highs", options: Mapping[str, Any] | None = None) -> None:
        if not isinstance(name, str):
            raise SolverError(f"solver must be a name such as 'highs', not {name!r}.")
        if not isinstance(options, Mapping | None):
            raise SolverError(f"solver_options must be a dict, not {options!r}.")
        self.name = name.strip().lower()
        self.options = dict(options or {})
        self.family = "scip" if self.name in ("scip_direct", "scip_persistent") else self.name

    def __repr__(self) -> str:
        return f"Backend({self.name!r}, {self.options!r})"

    @property
    def available(self) -> bool:
        return self._interface() is not None

    @property
    def version(self) -> str:
        """The version that Pyomo reports, which for SCIP is that of PySCIPOpt."""
        return ".".join(map(str, (self.require().version() or ())[:3]))

    @property
    def solves_integers(self) -> bool:
        # Ipopt ignores integrality, and calls the result optimal.
        return "ipopt" not in self.name

    @property
    def gives_prices(self) -> bool:
        return self.family == "highs"

    def require(self, *, integer: bool = False, nonlinear: bool = False) -> Any:
        """A new Pyomo interface to the solver, or a ``SolverError`` that says what is wrong."""
        if integer and not self.solves_integers:
            raise SolverError(
                f"The solver {self.name!r} cannot keep variables whole, which this step needs. "
                f"Use one of {', '.join(INSTALL)}."
            )
        if nonlinear and self.family in ("highs", "appsi_highs", "glpk", "cbc"):
            raise SolverError(
                f"The solver {self.name!r} cannot solve nonlinear models. "
                f"Use 'scip' ({INSTALL['scip']})."
            )
        interface = self._interface()
        if interface is None and self.family in INSTALL:
            raise SolverError(
                f"The solver {self.name!r} is not installed. To get it: {INSTALL[self.family]}."
            )
        if interface is None:
            raise SolverError(
                f"Pyomo finds no solver {self.name!r}. Install it and its Python package or "
                f"program, or use one of {', '.join(INSTALL)}."
            )
        if self.family == "highs" and self.options:
            _check_highs_options(self.options)
        return interface

    def open(self, model: Any, *, integer: bool = False, incremental: bool = False) -> "Session":
        """A session for solving ``model`` repeatedly, each time as it then stands.

        ``incremental`` is a promise that between solves only mutable Params change and rows are
        added, which lets the solver keep the model and its basis.
        """
        kind = {"highs": _HighsSession, "scip": _DirectSession}.get(self.family, _ClassicSession)
        return kind(self, self.require(integer=integer), model, integer, incremental)

    def run(self, job: Callable[[float], Answer], n_components: int, time_limit: float) -> Answer:
        """Call ``job(seconds)``, which builds a model with integers and solves it on this back end.

        HiGHS and SCIP heed neither Ctrl-C nor the clock during some steps, which are long in large
        models. Those get a process of their own.
        """
        check_time_to_build(n_components, time_limit)
        if n_components > _LONG_SOLVE and self.family in ("highs", "scip"):
            return call_in_child(job, time_limit)
        return job(time_limit)

    def _interface(self) -> Any:
        import pyomo.environ as pyo
        from pyomo.contrib.solver.common.factory import SolverFactory

        if self.family in ("highs", "scip"):
            interface = SolverFactory("highs" if self.family == "highs" else "scip_direct")
            return interface if interface is not None and interface.available() else None
        if self.name not in pyo.SolverFactory and not shutil.which(self.name):
            return None
        with taking_turn(math.inf):
            interface = pyo.SolverFactory(self.name)
            return interface if interface.available(exception_flag=False) else None


def installed_solvers() -> list[str]:
    """Those of the four tested back ends that are installed."""
    return [name for name in INSTALL if Backend(name).available]


def check_time_to_build(n_components: int, seconds: float) -> None:
    """Raise ``TimeoutError`` if building would take the ``seconds`` left, as it cannot be timed."""
    if n_components * _SECONDS_PER_COMPONENT >= seconds:
        raise TimeoutError("There is no time left to build the model.")


class Session:
    """One model on one back end."""

    def __init__(
        self, backend: Backend, interface: Any, model: Any, integer: bool, incremental: bool
    ) -> None:
        self.backend = backend
        self.interface = interface
        self.model = model
        self.integer = integer
        self.incremental = incremental
        self.options = _OWN_OPTIONS.get(backend.family, {}) | backend.options
        self.new_rows: list[Any] = []  # Not read: a session finds new rows by itself.

    def solve(
        self, time_limit: float = math.inf, *, gap: float = 0.0, warm_start: bool = False
    ) -> Solution:
        """Solve to the relative ``gap``, starting from the variables' values if ``warm_start``."""
        deadline = time.perf_counter() + time_limit
        try:
            with taking_turn(time_limit):
                if not self.incremental:
                    self.interface = self.backend.require()
                return self._solve(deadline, gap, warm_start)
        except (TimeoutError, subprocess.TimeoutExpired):
            return Solution("time_limit")
        except (SolverError, MemoryError):
            raise
        except Exception as error:  # Each interface has its own types for bad options and licences.
            raise self._failure(f"{type(error).__name__}: {error}") from error

    def _solve(self, deadline: float, gap: float, warm_start: bool) -> Solution:
        raise NotImplementedError

    def prices(self, rows: list[Any]) -> list[float]:
        """The sizes of the last solve's dual values, from a back end that ``gives_prices``."""
        raise NotImplementedError

    def _solver_seconds(self, deadline: float) -> float:
        """The time left for a solver whose clock starts only once it has been given the model."""
        if deadline == math.inf:
            return deadline
        size = self.model.nvariables() + self.model.nconstraints()
        return _seconds_until(deadline - size * _SECONDS_PER_COMPONENT / 2)

    def _failure(self, reason: str) -> SolverError:
        options = f" with the options {self.backend.options}" if self.backend.options else ""
        return SolverError(f"The solver {self.backend.name!r} failed{options}: {reason}")

    def _status(self, condition: Any) -> Status:
        match condition.name:
            case "convergenceCriteriaSatisfied" | "optimal" | "globallyOptimal" | "feasible":
                return "optimal"
            # Our models are bounded. For GLPK, Pyomo words "no feasible point" as "unbounded".
            case "provenInfeasible" | "infeasible" | "infeasibleOrUnbounded":
                return "infeasible"
            case "unbounded" if self.backend.family == "glpk":
                return "infeasible"
            case "maxTimeLimit" | "intermediateNonInteger":
                return "time_limit"
            case "interrupted" | "userInterrupt":  # SCIP and CBC catch Ctrl-C themselves.
                raise KeyboardInterrupt
        raise self._failure(f"it ended with the status {condition.name!r}.")


class _DirectSession(Session):
    """Pyomo's current interfaces, which call the solver's library."""

    def _solve(self, deadline: float, gap: float, warm_start: bool) -> Solution:
        return self._read(self._run(self._solver_seconds(deadline), gap, warm_start))

    def _run(self, time_limit: float, gap: float, warm_start: bool) -> Any:
        return self.interface.solve(
            self.model,
            time_limit=min(time_limit, 1e9),
            rel_gap=gap,
            abs_gap=0.0,
            warmstart_discrete_vars=warm_start,
            solver_options=self.options,
            load_solutions=False,
            raise_exception_on_nonoptimal_result=False,
        )

    def _read(self, results: Any) -> Solution:
        status = self._status(results.termination_condition)
        seconds = results.timing_info.timer.get_total_time("optimize")
        if status == "infeasible":
            return Solution(status, seconds=seconds)
        if results.incumbent_objective is not None:
            results.solution_loader.load_vars()
        return Solution(status, results.incumbent_objective, results.objective_bound, seconds)


class _HighsSession(_DirectSession):
    """HiGHS keeps the model and its basis, and is told only what has changed."""

    clock: float | None = None  # HiGHS's own, which starts once it has the model

    def _solve(self, deadline: float, gap: float, warm_start: bool) -> Solution:
        import highspy
        import pyomo.environ as pyo

        if "threads" in self.options:  # The pool is sized once, and refuses any other number.
            highspy.Highs.resetGlobalScheduler(True)
        rows = list(self.model.component_data_objects(pyo.Constraint, active=True))
        if self.clock is None or not self.incremental:
            for check in self.interface.config.auto_updates:
                self.interface.config.auto_updates[check] = False
            self.interface.set_instance(self.model)
            self.clock = 0.0
        else:
            if new_rows := [row for row in rows if row not in self.rows]:
                self.interface.add_constraints(new_rows)
            self.interface.update_parameters()
        self.rows: set[Any] = set(rows)
        # An LP's time limit counts all earlier solves too.
        time_limit = _seconds_until(deadline) + (0.0 if self.integer else self.clock)
        with uncaptured(), interrupts_kept():
            self.results = self._run(time_limit, gap, warm_start)
        self.clock = self.results.timing_info.highs_time
        return self._read(self.results)

    def prices(self, rows: list[Any]) -> list[float]:
        duals = self.results.solution_loader.get_duals(rows)
        return [abs(duals[row]) for row in rows]


class _ClassicSession(Session):
    """Pyomo's older interfaces, most of which write a file and run a program.

    They have no common way to set a gap, so each keeps its own.
    """

    def _solve(self, deadline: float, gap: float, warm_start: bool) -> Solution:
        import pyomo.environ as pyo
        from pyomo.solvers.plugins.solvers.persistent_solver import PersistentSolver

        if isinstance(self.interface, PersistentSolver):
            self.interface.set_instance(self.model)
        settings: dict[str, Any] = {"options": self.options, "load_solutions": False}
        if warm_start and self.interface.warm_start_capable():
            settings["warmstart"] = True
        if deadline < math.inf:
            # GLPK takes no fractions.
            settings["timelimit"] = max(round(self._solver_seconds(deadline)), 1)
        start = time.perf_counter()
        with own_temporary_files() as files:
            if self.backend.family == "cbc" and self.backend.options:
                settings["logfile"] = files.create_tempfile(".log")
            results = self.interface.solve(self.model, **settings)
            # CBC notes a bad option in its log, and carries on without it.
            log = Path(settings["logfile"]).read_text() if "logfile" in settings else ""
            if complaint := re.search("No match for .*|.* is illegal for .*", log):
                raise self._failure(complaint[0])
        seconds = getattr(results.solver, "time", None)
        if not isinstance(seconds, float):
            seconds = time.perf_counter() - start

        condition = results.solver.termination_condition
        status = self._status(condition)
        # When cut short, CBC may say "infeasible", and GLPK says "feasible".
        if condition.name != "optimal" and seconds >= 0.9 * settings.get("timelimit", math.inf):
            status = "time_limit"
        elif condition.name == "feasible" and not self.integer:
            raise self._failure("it stopped short of the LP's optimum.")
        if condition.name not in ("optimal", "globallyOptimal", "feasible", "maxTimeLimit"):
            return Solution(status, seconds=seconds)
        objective = next(self.model.component_data_objects(pyo.Objective, active=True))
        value = None
        if len(results.solution):
            self.model.solutions.load_from(results)
            value = pyo.value(objective)
        bound = results.problem.lower_bound if objective.is_minimizing() else None
        if not self.integer:
            bound = value if status == "optimal" else None
        return Solution(status, value, bound if isinstance(bound, float) else None, seconds)


def _seconds_until(deadline: float) -> float:
    seconds = deadline - time.perf_counter()
    if seconds <= 0:
        raise TimeoutError
    return seconds


def _check_highs_options(options: Mapping[str, Any]) -> None:
    """Refuse what HiGHS rejects, since Pyomo would pass over that in silence."""
    import highspy

    for name, value in options.items():
        highs = highspy.Highs()
        highs.silent()
        try:
            accepted = highs.setOptionValue(name, value) == highspy.HighsStatus.kOk
        except TypeError:
            accepted = False
        if not accepted:
            raise SolverError(f"HiGHS does not accept the option {name}={value!r}.")
