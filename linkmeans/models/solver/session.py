"""One model on one back end: what is the same for all of Pyomo's interfaces."""

import math
import re
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from linkmeans.data.deadline import Deadline
from linkmeans.models.solver.abilities import GLOBAL_SOLVERS, solver_family
from linkmeans.models.solver.guards import taking_turn
from linkmeans.models.solver.settings import sets_an_unreported_limit, settings_and_time_limit
from linkmeans.models.solver.solution import Solution, SolverError, Status
from linkmeans.models.solver.stopping import SECONDS_PER_COMPONENT, seconds_until
from linkmeans.models.solver.usage import Usage, record

# Pyomo's termination conditions for a limit on nodes, iterations, solutions or the objective.
_OWN_LIMITS = ("iterationLimit", "objectiveLimit", "maxIterations", "maxEvaluations")
# What Gurobi, CPLEX and Xpress say to a model that is too large for their free editions.
_PAST_THE_LICENCE = "size-limited license|size limits exceeded|too many rows and columns"


def is_linear(expression: Any) -> bool:
    from pyomo.core.expr import LinearExpression, polynomial_degree

    # The first test spares a walk through a long sum.
    return isinstance(expression, LinearExpression) or polynomial_degree(expression) in (0, 1)


class Session:
    """Solves ``model`` repeatedly. ``Backend.open`` makes one, and gives it its ``require``."""

    def __init__(
        self,
        name: str,
        options: Mapping[str, Any],
        require: Callable[..., Any],
        model: Any,
        incremental: bool,
    ) -> None:
        self.name = name
        self.family = solver_family(name)
        self.options = options
        self.require = require
        self.model = model
        self.incremental = incremental
        self.settings, self.own_time_limit = settings_and_time_limit(self.family, options)
        self.interface: Any = None
        self.integer = False  # whether the model had integer variables when it was last solved

    def solve(
        self, time_limit: float = math.inf, *, gap: float = 0.0, warm_start: bool = False
    ) -> Solution:
        """Solve the model as it now stands, and leave the point in its variables.

        Parameters
        ----------
        time_limit : float, default=inf
            Wall seconds, which include handing the model to the solver.
        gap : float, default=0.0
            The relative gap at which a tested solver may stop. Other solvers keep their own.
        warm_start : bool, default=False
            Start from the variables' present values, if the solver can.

        Returns
        -------
        Solution
            Its ``status`` is "optimal", "feasible", "infeasible" or "time_limit". It also has the
            point's ``value``, a proved ``bound``, and the ``seconds`` and ``cpu_seconds`` spent
            inside the solver. A limit among the options, such as one on nodes, also gives
            "time_limit", and sets ``own_limit``.

        Raises
        ------
        SolverError
            If the solver fails or does not suit the model, or if the model is unbounded.

        Examples
        --------
        >>> from linkmeans import Problem, models
        >>> model = models.exact_milp(Problem([[0], [1], [5], [6]], 2))
        >>> session = models.Backend("highs").open(model)
        >>> round(session.solve().value, 6)
        1.0
        >>> model.y[0, 0].fix(1)
        >>> model.y[1, 1].fix(1)
        >>> solution = session.solve(time_limit=60)
        >>> solution.status, round(solution.value, 6)
        ('optimal', 14.0)
        """
        deadline = Deadline(min(time_limit, self.own_time_limit))
        try:
            with taking_turn(deadline):
                if self.interface is None or not self.incremental:
                    self._start_afresh()
                solution = self._solve(deadline, gap, warm_start)
                record(Usage(cpu_seconds=solution.cpu_seconds, own_limit=solution.own_limit))
                return solution if self._is_global() else self._without_claims(solution)
        except (TimeoutError, subprocess.TimeoutExpired):
            return Solution("time_limit")
        except (SolverError, MemoryError):
            raise
        except Exception as error:  # Each interface has its own types for bad options and licences.
            if re.search(_PAST_THE_LICENCE, str(error)):
                raise self._too_large_for_licence() from error
            raise self._failure(f"{type(error).__name__}: {error}") from error

    def dual_values(self, constraints: list[Any]) -> list[float]:
        """The sizes of the last solve's dual values, from a back end that ``gives_duals``."""
        raise NotImplementedError

    def _solve(self, deadline: Deadline, gap: float, warm_start: bool) -> Solution:
        raise NotImplementedError

    def _count_call(self) -> None:
        """Note that the solver is about to run, as it may never hand back an answer."""
        record(Usage({self.name}, calls=1))

    def _start_afresh(self) -> None:
        """Take a new interface, which knows nothing of an earlier state of the model.

        Pyomo's own search for changes misses some, such as a bound that was infinite.
        """
        import pyomo.environ as pyo

        variables = self.model.model().component_data_objects(pyo.Var)
        self.integer = any(not (v.is_continuous() or v.fixed) for v in variables)
        self.interface = self.require(integer=self.integer)

    def _is_global(self) -> bool:
        """Whether the solver's word holds for the whole region of this model."""
        return self.family in GLOBAL_SOLVERS or self._is_linear()

    def _is_linear(self) -> bool:
        import pyomo.environ as pyo

        constraints = self.model.component_data_objects(pyo.Constraint, active=True)
        expressions = [constraint.body for constraint in constraints]
        expressions += [objective.expr for objective in self._objectives()]
        return all(is_linear(expression) for expression in expressions)

    def _without_claims(self, solution: Solution) -> Solution:
        """What is left of a local solver's answer on a model that may be nonconvex."""
        if solution.status == "infeasible":
            raise self._failure(
                "it found no feasible point. On a nonlinear model that does not prove that there "
                "is none; 'scip' can decide it."
            )
        status: Status = "time_limit" if solution.status == "time_limit" else "feasible"
        return replace(solution, status=status, bound=None)

    def _status(self, condition: str, deadline: Deadline) -> Status:
        """Our word for the name of one of Pyomo's termination conditions."""
        if self._is_own_limit(condition):
            return "time_limit"
        if condition == "unbounded" and self.family == "glpk":
            condition = "infeasibleOrUnbounded"  # Pyomo has the one word for both.
        match condition:
            case "convergenceCriteriaSatisfied" | "optimal" | "globallyOptimal":
                return "optimal"
            case "feasible" | "locallyOptimal":
                return "feasible"
            case "provenInfeasible" | "infeasible":
                return "infeasible"
            case "infeasibleOrUnbounded" if not self._is_unbounded(deadline):
                return "infeasible"
            case "infeasibleOrUnbounded" | "unbounded":
                raise self._failure("the model is unbounded.")
            case "maxTimeLimit" | "intermediateNonInteger":
                return "time_limit"
            case "interrupted" | "userInterrupt":  # Most solvers catch Ctrl-C themselves.
                raise KeyboardInterrupt
        raise self._failure(f"it ended with the status {condition!r}.")

    def _is_own_limit(self, condition: str) -> bool:
        if condition in ("unknown", "other"):
            return sets_an_unreported_limit(self.family, self.options)
        return condition in _OWN_LIMITS

    def _is_unbounded(self, deadline: Deadline) -> bool:
        """Tell unbounded from infeasible, if need be by solving without the objective."""
        from pyomo.core.expr import identify_variables

        (objective,) = self._objectives()
        expression = objective.expr
        if all(None not in v.bounds for v in identify_variables(expression, include_fixed=False)):
            return False
        objective.expr = 0
        try:
            trial = type(self)(self.name, self.options, self.require, self.model, incremental=False)
            status = trial.solve(seconds_until(deadline)).status
        finally:
            objective.expr = expression
        if status == "time_limit":
            raise TimeoutError
        return status != "infeasible"

    def _objectives(self) -> list[Any]:
        import pyomo.environ as pyo

        return list(self.model.component_data_objects(pyo.Objective, active=True))

    def _solver_seconds(self, deadline: Deadline) -> float:
        """The time left for a solver whose clock starts only once it has been given the model."""
        if deadline.remaining == math.inf:
            return math.inf
        size = self.model.nvariables() + self.model.nconstraints()
        handing_over = size * SECONDS_PER_COMPONENT / 2  # The other half was for building.
        return seconds_until(deadline.less(handing_over))

    def _too_large_for_licence(self) -> SolverError:
        return SolverError(
            f"The model has {self.model.nvariables():,} variables and "
            f"{self.model.nconstraints():,} constraints, which is more than your size-limited "
            f"licence for {self.family!r} allows. Install a full licence, or use the solver "
            "'highs', which has no limit."
        )

    def _failure(self, reason: str) -> SolverError:
        options = f" with the options {self.options}" if self.options else ""
        return SolverError(f"The solver {self.name!r} failed{options}: {reason}")
