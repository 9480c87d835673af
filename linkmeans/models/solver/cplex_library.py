"""Sessions on CPLEX, whose library reads the LP file that Pyomo writes.

Pyomo's own interfaces to it report Ctrl-C, a node limit and a failure alike, as an error.
"""

import time
from typing import Any

import cplex
from pyomo.repn.plugins.lp_writer import LPWriter

from linkmeans.data.deadline import Deadline
from linkmeans.models.solver.guards import own_temporary_files
from linkmeans.models.solver.session import Session
from linkmeans.models.solver.solution import Solution
from linkmeans.models.solver.stopping import FOREVER, seconds_until

# CPLEX's statuses, by the names of Pyomo's termination conditions. Any other is a failure.
_STATUSES = {
    "optimal": ("optimal", "MIP_optimal", "optimal_tolerance"),
    "locallyOptimal": ("first_order",),
    "infeasible": ("infeasible", "MIP_infeasible"),
    "unbounded": ("unbounded", "MIP_unbounded"),
    "infeasibleOrUnbounded": ("infeasible_or_unbounded", "MIP_infeasible_or_unbounded"),
    "interrupted": ("abort_user", "MIP_abort_feasible", "MIP_abort_infeasible"),
    "maxTimeLimit": ("abort_time_limit", "MIP_time_limit_feasible", "MIP_time_limit_infeasible"),
    "iterationLimit": (
        *("abort_iteration_limit", "abort_dettime_limit", "solution_limit"),
        *("node_limit_feasible", "node_limit_infeasible"),
        *("mem_limit_feasible", "mem_limit_infeasible"),
        *("MIP_dettime_limit_feasible", "MIP_dettime_limit_infeasible"),
    ),
    "objectiveLimit": ("abort_obj_limit", "abort_primal_obj_limit", "abort_dual_obj_limit"),
}
_CONDITIONS = {status: name for name, statuses in _STATUSES.items() for status in statuses}


class CplexSession(Session):
    """CPLEX is given the whole model at each solve."""

    def dual_values(self, constraints: list[Any]) -> list[float]:
        sizes = dict.fromkeys(constraints, 0.0)
        rows = self.solver.linear_constraints.get_names()
        for row, dual in zip(rows, self.solver.solution.get_dual_values(), strict=True):
            constraint = self.symbols.getObject(row)
            if constraint in sizes:  # A range is two rows.
                sizes[constraint] += abs(dual)
        return [sizes[constraint] for constraint in constraints]

    def _solve(self, deadline: Deadline, gap: float, warm_start: bool) -> Solution:
        self._hand_over_model()
        if warm_start and self.integer:
            self._hand_over_start()
        time_limit = min(seconds_until(deadline), FOREVER)
        ours = {"timelimit": time_limit, "mip_tolerances_mipgap": gap}
        for name, value in (ours | self.settings).items():
            self._parameter(name).set(value)

        start, cpu_start = deadline.seconds, time.process_time()
        self._run()
        seconds, cpu_seconds = deadline.seconds - start, time.process_time() - cpu_start

        solution = self.solver.solution
        word = solution.status[solution.get_status()]
        condition = _CONDITIONS.get(word, word)
        status = self._status(condition, deadline)
        value = bound = None
        if status != "infeasible":
            value = self._load_point()
            bound = self._bound(value if status == "optimal" else None)
        return Solution(status, value, bound, seconds, cpu_seconds, self._is_own_limit(condition))

    def _run(self) -> None:
        self._count_call()
        self.solver.solve()

    def _hand_over_model(self) -> None:
        self.solver = cplex.Cplex()
        self.solver.set_log_stream(None)
        self.solver.set_results_stream(None)
        self.solver.set_warning_stream(None)
        self.solver.set_error_stream(None)
        with own_temporary_files() as files:
            path = files.create_tempfile(".lp")
            with open(path, "w") as file:
                self.symbols = LPWriter().write(self.model, file).symbol_map
            self.solver.read(path)

    def _variables(self) -> list[Any]:
        """The model's variable for each of CPLEX's columns."""
        return [self.symbols.getObject(name) for name in self.solver.variables.get_names()]

    def _hand_over_start(self) -> None:
        start = {
            column: variable.value
            for column, variable in enumerate(self._variables())
            if variable.is_integer() and variable.value is not None
        }
        if start:
            starts = self.solver.MIP_starts
            starts.add([list(start), list(start.values())], starts.effort_level.auto)

    def _parameter(self, name: str) -> Any:
        """CPLEX's parameter of this name in Pyomo's spelling, such as "mip_limits_nodes"."""
        if name == "mipgap":
            name = "mip_tolerances_mipgap"
        parameter = self.solver.parameters
        for word in name.split("_"):
            parameter = getattr(parameter, word, None)
        if not hasattr(parameter, "set"):
            raise self._failure(f"it has no option {name!r}. Spell them as 'mip_limits_nodes' is.")
        return parameter

    def _load_point(self) -> float | None:
        """Put the solver's point into the model's variables, and return its value."""
        solution = self.solver.solution
        if not solution.is_primal_feasible():
            return None
        for variable, value in zip(self._variables(), solution.get_values(), strict=True):
            variable.set_value(value, skip_validation=True)
        return solution.get_objective_value()

    def _bound(self, optimum: float | None) -> float | None:
        if not (self.solver.variables.get_num_integer() or self.solver.variables.get_num_binary()):
            return optimum
        bound = self.solver.solution.MIP.get_best_objective()
        return bound if abs(bound) < cplex.infinity else None
