"""Proofs that rest on a back end's word: the exact MILP, model (1) itself, and the triangle LP."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from linkmeans.algorithms.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason, relative_gap
from linkmeans.models.audit import load_labels
from linkmeans.models.integer import integer_program
from linkmeans.models.milp import check_milp_size, exact_milp
from linkmeans.models.rows import read_values
from linkmeans.models.solver import Backend, Solution, SolverError, check_time_to_build
from linkmeans.models.triangle import add_triangle, triangle_lp

TIME_CAP = 120.0  # seconds of branching, unless the user set a limit
_START_READS = 100.0  # The solver sees objectives in a unit that gives the start this value.
_ROUNDING = 1e-8  # relative; CBC reports eight digits
_DISAGREEMENT = 1e-5  # relative; a bound this far above a real clustering is a numerical failure
_VIOLATION = 1e-7


def solve_milp(
    problem: Problem,
    monitor: Monitor,
    start: Result,
    *,
    backend: Backend | None = None,
    gap_tolerance: float = 1e-4,
) -> Result:
    """Improve and prove ``start`` by the exact MILP, which takes any metrics and soft links."""
    proof = _Proof(problem, monitor, start, backend or Backend(), gap_tolerance)
    build = partial(exact_milp, problem, cutoff=start.objective, unit=proof.unit)
    return proof.run(lambda: proof.branch(build, check_milp_size(problem)))


def solve_integer_program(
    problem: Problem,
    monitor: Monitor,
    start: Result,
    *,
    backend: Backend | None = None,
    gap_tolerance: float = 1e-4,
) -> Result:
    """The same by the nonconvex model (1) as printed, on SCIP. It reaches about 15 rows."""
    proof = _Proof(problem, monitor, start, backend or Backend("scip"), gap_tolerance)
    proof.backend.require(integer=True, nonlinear=True)
    build = partial(integer_program, problem, symmetry=True, unit=proof.unit)
    return proof.run(lambda: proof.branch(build, problem.X.size * problem.n_clusters))


def bound_by_triangles(
    problem: Problem,
    monitor: Monitor,
    start: Result,
    *,
    backend: Backend | None = None,
    gap_tolerance: float = 1e-4,
) -> Result:
    """Bound ``start`` by the triangle LP, adding violated rows until that is of no more use."""
    proof = _Proof(problem, monitor, start, backend or Backend(), gap_tolerance)

    def work() -> None:
        m = problem.constraints.n_closures
        proof.check_time(2 * m**2)
        model = triangle_lp(problem, complete=False, unit=proof.unit)
        session = proof.backend.open(model)
        Z, (firsts, seconds) = np.zeros((m, m)), np.array(list(model.Z)).T
        added: set[tuple[int, int, int]] = set()
        while True:
            solution = session.solve(monitor.remaining)
            proof.accept(solution)
            Z[firsts, seconds] = Z[seconds, firsts] = [entry.value for entry in model.Z.values()]
            triangles = sorted(set(_violated_triangles(Z)) - added)
            if proof.proved or not triangles:
                return
            proof.check_time(len(triangles))
            session.new_rows += [add_triangle(model, *triangle) for triangle in triangles]
            added.update(triangles)

    return proof.run(work)


def _branch(
    build: Callable[[], Any], start: Ints, backend: Backend, gap: float, time_limit: float
) -> tuple[Solution, Ints]:
    """Solve the model from the row labels ``start``, and return the labels that it ends with."""
    clock, model = Monitor(time_limit), build()
    load_labels(model, start)
    solution = backend.open(model, integer=True).solve(clock.remaining, gap=gap, warm_start=True)
    memberships = read_values(model.x if hasattr(model, "x") else model.y)
    return solution, model.data.expand(memberships.argmax(axis=1))


def _violated_triangles(Z: Floats) -> list[tuple[int, int, int]]:
    """For each closure l, the m/2 most violated of Z_lp + Z_lq ≤ Z_ll + Z_pq."""
    triangles = []
    for apex, row in enumerate(Z):
        excess = np.triu(np.add.outer(row, row) - row[apex] - Z, 1)
        pairs = np.argwhere(excess > _VIOLATION)
        worst = np.argsort(-excess[pairs[:, 0], pairs[:, 1]])[: len(Z) // 2]
        triangles += [(apex, p, q) for p, q in pairs[worst].tolist() if apex not in (p, q)]
    return triangles


class _UnsoundError(SolverError):
    """The solver failed numerically. The clustering still stands, without a bound."""


class _Proof:
    """An incumbent and a lower bound, both valid whenever the work stops."""

    def __init__(
        self, problem: Problem, monitor: Monitor, start: Result, backend: Backend, tolerance: float
    ) -> None:
        self.problem, self.monitor, self.backend = problem, monitor, backend
        self.tolerance = tolerance
        self.labels, self.objective = start.labels, start.objective
        self.bound = start.objective if problem.n_clusters == 1 else 0.0
        self.unit = start.objective / _START_READS

    @property
    def proved(self) -> bool:
        return relative_gap(self.objective, self.bound) <= self.tolerance

    def run(self, work: Callable[[], None]) -> Result:
        reason: StopReason = "bound_stalled"
        try:
            if not self.proved:
                work()
        except _UnsoundError as failure:
            warnings.warn(str(failure), stacklevel=2)
            self.bound = 0.0
        except TimeoutError:
            reason = "time_limit"
        except KeyboardInterrupt:
            reason = "interrupted"
        return self.monitor.result(
            "exact",
            self.problem,
            self.labels,
            "proved" if self.proved and reason != "interrupted" else reason,
            status="optimal" if self.proved else "feasible",
            lower_bound=self.bound,
            bound_source="solver",
        )

    def check_time(self, n_components: int) -> None:
        check_time_to_build(n_components, self.monitor.remaining)

    def branch(self, build: Callable[[], Any], size: int) -> None:
        """Have the back end solve the model that ``build`` makes, from the incumbent."""
        self.monitor.record("solver", self.objective, lower_bound=self.bound)
        job = partial(_branch, build, self.labels, self.backend, self.tolerance / 2)
        solution, labels = self.backend.run(job, size, self.monitor.remaining_or(TIME_CAP))
        objective = self.problem.sse(labels) + self.problem.penalty(labels)
        valid = not any(map(len, self.problem.constraints.broken(labels)))
        if valid and objective < self.objective:
            self.labels, self.objective = labels, objective
        self.accept(solution)

    def accept(self, solution: Solution) -> None:
        """Take the bound of a solve. Its status and its own value are no proof."""
        bound = -np.inf if solution.bound is None else solution.bound * self.unit
        if solution.status == "infeasible" or bound > self.objective * (1 + _DISAGREEMENT):
            raise _UnsoundError(
                f"The solver {self.backend.name!r} ruled out a clustering that exists, so its "
                "answer proves nothing. Try another solver, or weights of a narrower range."
            )
        close = bound >= self.objective * (1 - _ROUNDING)
        self.bound = self.objective if close else max(self.bound, bound)
        self.monitor.record("bound", self.objective, lower_bound=self.bound)
        if solution.status == "time_limit":
            raise TimeoutError
