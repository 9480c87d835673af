"""The identical LPs, solved from scratch by each back end."""

from dataclasses import dataclass, field

import numpy as np
import pyomo.environ as pyo
from pyomo.repn import generate_standard_repn

from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.models.cut_model import cut_lp_of_run
from linkmeans.models.solver import Backend, SolverError
from linkmeans.models.solver.usage import cpu_seconds


@dataclass
class Replay:
    """One back end's answers to the LPs, up to the first that it does not finish."""

    backend: Backend
    seconds_left: float
    values: list[float] = field(default_factory=list)  # −inf for an infeasible LP
    solver_seconds: list[float] = field(default_factory=list)  # CPU time
    pyomo_seconds: list[float] = field(default_factory=list)  # CPU time
    error: str | None = None

    def solve(self, model: pyo.ConcreteModel) -> None:
        """Solve the next LP, unless an earlier one was not finished."""
        if self.error is not None:
            return
        deadline, cpu_start = Deadline(self.seconds_left), cpu_seconds()
        try:
            solution = self.backend.open(model).solve(deadline.remaining)
        except SolverError as error:
            self.error = str(error)
            return
        self.seconds_left = deadline.remaining
        if solution.status == "time_limit":
            limit = "a limit among its options" if solution.own_limit else "the time limit"
            self.error = f"It stopped at {limit}."
            return
        self.values.append(-np.inf if solution.value is None else solution.value)
        self.solver_seconds.append(solution.cpu_seconds)
        self.pyomo_seconds.append(max(cpu_seconds() - cpu_start - solution.cpu_seconds, 0.0))


def plain_lp(problem: Problem, run: Result, index: int) -> pyo.ConcreteModel:
    """The whole LP at a cut of ``run``, with numbers in its objective.

    SCIP's interface would turn Params into fixed variables, and the LP into a quadratic program.
    """
    model = cut_lp_of_run(problem, run.cuts, index)
    model.depth.expr = generate_standard_repn(model.depth.expr).to_expression()
    return model


def lp_size(model: pyo.ConcreteModel) -> dict[str, int]:
    """The LP's variables, constraints, and nonzero coefficients in those."""
    constraints = list(model.component_data_objects(pyo.Constraint, active=True))
    rows = [generate_standard_repn(constraint.body) for constraint in constraints]
    return {
        "variables": model.nvariables(),
        "constraints": len(constraints),
        "nonzeros": sum(len(row.linear_vars) for row in rows),
    }
