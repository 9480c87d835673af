"""Proofs that rest on a back end's word: the exact MILP, model (1) itself, and the triangle LP."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.arrays import Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.data.ranges import MIN_SQUARE
from linkmeans.data.result import Result, StopReason, relative_gap
from linkmeans.models.audit import load_labels
from linkmeans.models.integer import integer_program
from linkmeans.models.linear_constraints import coarsen_limits, solve_within_limits
from linkmeans.models.milp import check_milp_size, exact_milp, tighten_by_sizes
from linkmeans.models.reliability import (
    MAX_PRESOLVED_WEIGHT_RATIO,
    careful_backend,
    less_rounding,
    weight_limit,
    weight_ratio,
)
from linkmeans.models.solver import Backend, Solution, SolverError, check_time_to_build
from linkmeans.models.triangle import add_triangle, triangle_lp, violated_triangles

TIME_CAP = 120.0  # seconds of branching, unless the user set a limit
_START_READS = 1000.0  # The solver sees objectives in a unit that gives the start this value.
# The share of the start's objective that comes off a solver's bound, for its tolerances. The
# widest of those, with which GLPK prunes, is 1e-7.
_MARGIN = 4e-7
# The tested range of model (1). It has the rows' own coordinates, so no cutoff spares it their
# spread: the factor by which their squared distances from the origin exceed the objective.
_NONCONVEX_WEIGHT_RATIO = 1e4
_NONCONVEX_SPREAD = 1e6


def solve_milp(
    problem: Problem,
    monitor: Monitor,
    start: Result,
    *,
    backend: Backend | None = None,
    gap_tolerance: float = 1e-4,
    known_bound: float = 0.0,
) -> Result:
    """Improve and prove ``start`` by the exact MILP, which takes every kind of problem.

    Where the back end cannot be trusted with a bound, it may still find a better clustering.
    """
    backend = careful_backend(backend or Backend(), problem)
    proof = _SolverProof(problem, monitor, start, backend, gap_tolerance, weight_limit(backend))
    proof.bound = max(proof.bound, known_bound)
    size = check_milp_size(problem)
    backend.require(integer=True)
    return proof.run(lambda: proof.branch(_tightened_milp, size))


def _tightened_milp(problem: Problem, **options: Any) -> Any:
    model = exact_milp(problem, **options)
    if weight_ratio(problem) <= MAX_PRESOLVED_WEIGHT_RATIO:  # Its coefficients are such ratios.
        tighten_by_sizes(model)
    return model


def solve_integer_program(
    problem: Problem,
    monitor: Monitor,
    start: Result,
    *,
    backend: Backend | None = None,
    gap_tolerance: float = 1e-4,
) -> Result:
    """The same by the nonconvex model (1) as printed, on SCIP. It reaches about 15 rows."""
    backend = backend or Backend("scip")  # It must presolve, or it crashes on a nonlinear model.
    backend.require(integer=True, nonlinear=True)
    proof = _SolverProof(problem, monitor, start, backend, gap_tolerance, _NONCONVEX_WEIGHT_RATIO)

    def work() -> None:
        proof.check_trust()
        proof.branch(integer_program, problem.X.size * problem.n_clusters, _NONCONVEX_SPREAD)

    return proof.run(work)


def bound_by_triangles(
    problem: Problem,
    monitor: Monitor,
    start: Result,
    *,
    backend: Backend | None = None,
    gap_tolerance: float = 1e-4,
) -> Result:
    """Bound ``start`` by the triangle LP, adding violated inequalities while there are any."""
    backend = careful_backend(backend or Backend(), problem)
    proof = _SolverProof(problem, monitor, start, backend, gap_tolerance, weight_limit(backend))
    backend.require()

    def work() -> None:
        proof.check_trust()
        check_time_to_build(2 * problem.constraints.n_closures**2, monitor)
        model = triangle_lp(problem, complete=False, cutoff=start.objective, unit=proof.unit)
        session = proof.backend.open(model, incremental=True)
        added: set[tuple[int, int, int]] = set()
        while True:
            proof.accept(session.solve(monitor.remaining), proof.unit)
            triangles = sorted(set(violated_triangles(model)) - added)
            if proof.proved or not triangles:
                return
            check_time_to_build(len(triangles), monitor)
            for triangle in triangles:
                add_triangle(model, *triangle)
            added.update(triangles)

    return proof.run(work)


def _branch(
    build: Callable[[], Any], start: Ints, backend: Backend, gap: float, deadline: Deadline
) -> tuple[Solution, Ints]:
    """Solve the model from the row labels ``start``, and return the labels that it ends with."""
    model = build()
    coarsen_limits(model)
    load_labels(model, start)
    session = backend.open(model, integer=True)
    limits = model.data.linear_constraints
    solution, labels = solve_within_limits(session, limits, deadline, gap=gap, warm_start=True)
    return solution, start if labels is None else model.data.expand(labels)


class _NoBoundError(Exception):
    """Why the solver's word proves nothing. The clustering still stands."""


class _SolverProof:
    """An incumbent and a lower bound, both valid whenever the work stops."""

    def __init__(
        self,
        problem: Problem,
        monitor: Monitor,
        start: Result,
        backend: Backend,
        tolerance: float,
        max_weight_ratio: float,
    ) -> None:
        self.problem = problem
        self.monitor = monitor
        self.backend = backend
        self.tolerance = tolerance
        self.doubt = ""  # why the solver's word proves nothing here
        if weight_ratio(problem) > max_weight_ratio:
            self.doubt = (
                f"the heaviest row or must-linked group weighs {weight_ratio(problem):.3g} times "
                f"the lightest, and the solver is reliable only up to {max_weight_ratio:g}"
            )
        self.labels = start.labels
        self.objective = start.objective
        self.bound = start.objective if problem.n_clusters == 1 else 0.0

    @property
    def unit(self) -> float:
        """The objective that the solver sees as 1."""
        return self.objective / _START_READS

    @property
    def proved(self) -> bool:
        return relative_gap(self.objective, self.bound) <= self.tolerance

    def run(self, work: Callable[[], None]) -> Result:
        """Do the ``work`` of a proof, and make a result of however it ends."""
        reason: StopReason = "bound_stalled"
        if self.proved:
            return self.result("proved")
        try:
            if self.objective < MIN_SQUARE:
                raise _NoBoundError("the objective is too small for floating point")
            work()
        except _NoBoundError as doubt:
            self.doubt = str(doubt)
        except SolverError as failure:
            if weight_ratio(self.problem) <= MAX_PRESOLVED_WEIGHT_RATIO:
                raise
            # On weights this far apart a solver may fail outright, through no fault of the user.
            self.doubt = self.doubt or f"the weights are far apart. {failure}".rstrip(".")
        except TimeoutError:
            reason = "time_limit"
        except KeyboardInterrupt:
            reason = "interrupted"
        if self.doubt:
            return self.result_without_bound(reason)
        if self.proved and reason != "interrupted":
            reason = "proved"
        return self.result(reason)

    def result_without_bound(self, reason: StopReason) -> Result:
        warnings.warn(f"No bound is claimed: {self.doubt}.", stacklevel=3)
        history = self.monitor.history
        history[:] = [replace(step, lower_bound=None) for step in history]
        return self.monitor.result("exact", self.problem, self.labels, reason)

    def result(self, reason: StopReason) -> Result:
        return self.monitor.result(
            "exact",
            self.problem,
            self.labels,
            reason,
            status="optimal" if self.proved else "feasible",
            lower_bound=self.bound,
            bound_source="solver",
        )

    def check_trust(self) -> None:
        if self.doubt:
            raise _NoBoundError(self.doubt)

    def branch(
        self, formulation: Callable[..., Any], size: int, max_spread: float = math.inf
    ) -> None:
        """Have the back end solve a model from the incumbent, and again from any better one.

        A solve is accurate only to a share of its start, which may be far above the optimum.
        """
        problem = self.problem
        self.monitor.record("solver", self.objective, lower_bound=self.bound)
        deadline = Deadline(self.monitor.remaining_or(TIME_CAP))
        before = math.inf
        while MIN_SQUARE <= self.objective < before and not self.proved:
            if problem.closures.total / max_spread > self.objective:
                raise _NoBoundError("the clusters are too far apart for this model")
            before = self.objective
            unit = self.unit
            build = partial(formulation, problem, symmetry=True, cutoff=before, unit=unit)
            gap = self.tolerance / 2  # The other half is left for the margins of ``accept``.
            job = partial(_branch, build, self.labels, self.backend, gap)
            solution, labels = self.backend.run(job, size, deadline)
            objective = problem.sse(labels) + problem.penalty(labels)
            valid = not any(constraint.hard for constraint in problem.broken(labels))
            if valid and objective < self.objective:
                self.labels, self.objective = labels, objective
            self.accept(solution, unit)

    def accept(self, solution: Solution, unit: float) -> None:
        """Take the bound of a solve. Its status and its own value are no proof."""
        if not self.doubt:
            claim = 0.0 if solution.bound is None else solution.bound - _MARGIN * _START_READS
            self.bound = max(self.bound, less_rounding(self.problem, claim * unit))
            if solution.status == "infeasible" or self.bound > self.objective:
                raise _NoBoundError(
                    f"the solver {self.backend.name!r} ruled out a clustering that exists, so its "
                    "answer proves nothing. Try another solver"
                )
            self.monitor.record("bound", self.objective, lower_bound=self.bound)
        if solution.status == "time_limit":
            raise TimeoutError
