"""A bound under size limits and side constraints.

The certified bound has the size limits, but leaves out the side constraints, which can only lower
it. If it does not prove the clustering, a small problem goes on to the MILP, which has them all.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from linkmeans.algorithms.exact.proof import prove
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.search.driver import search
from linkmeans.data.certificate import MAX_PART_SIZE
from linkmeans.data.errors import Interrupted
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, Step, StopReason, relative_gap
from linkmeans.models.reliability import careful_backend, weight_limit, weight_ratio
from linkmeans.models.solver import Backend

_MILP_REACH = 15_000  # closures² × clusters, above which the MILP seldom ends within minutes
_SHARE_BEFORE_MILP = 0.25  # of the time that is left, for the certified bound, ...
_SECONDS_BEFORE_MILP = 10.0  # ... but no more than this
_HOPELESS_SECONDS = 60.0  # of branching that can prove nothing, unless the user set a limit
_SEARCH_SHARE = 0.25  # of that bound's time, for a good clustering without side constraints
_FINEST_SHARE = 0.1  # of the tolerance, to which that bound is closed if they use up the rest


def prove_with_limits(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    start: Result,
    *,
    gap_tolerance: float = 1e-4,
    n_jobs: int | None = None,
    backend: Backend | None = None,
    then_milp: bool = True,
) -> Result:
    """Bound the optimum from below. The result's clustering keeps every limit, as ``start`` does.

    The certificate proves a bound without side constraints, even where the MILP has raised it.
    """
    then_milp = then_milp and _milp_can_help(problem, backend or Backend())
    seconds = monitor.remaining
    if then_milp:
        seconds = min(_SHARE_BEFORE_MILP * seconds, _SECONDS_BEFORE_MILP)

    def pass_on(step: Step) -> None:
        """The incumbents of that proof may break side constraints. Its bounds always count."""
        if problem.side_constraints is None:
            monitor.record(step.stage, step.incumbent, lower_bound=step.lower_bound)
        elif step.stage == "bound":
            monitor.record("bound", start.sse, lower_bound=step.lower_bound)

    try:
        stage = Monitor(seconds, pass_on)
        relaxed = _prove_relaxed(problem, stage, rng, start, gap_tolerance, n_jobs)
    except Interrupted as stop:
        relaxed = stop.result
    best = start
    if relaxed.sse < start.sse and not problem.broken(relaxed.labels):
        best = relaxed
    bound = relaxed.lower_bound
    reason: StopReason = "bound_stalled" if relaxed.stop_reason == "proved" else relaxed.stop_reason
    fields: dict[str, Any] = {}
    if relaxed.certificate is not None:
        ignored = relaxed.certificate.ignores(problem.ingredients)
        fields = {"bound_source": "certificate", "bound_ignores": ignored}

    def proved() -> bool:
        return bound is not None and relative_gap(best.sse, bound) <= gap_tolerance

    if then_milp and not proved() and reason != "interrupted":
        best = _solve_milp(problem, monitor, best, backend, gap_tolerance, bound or 0.0)
        reason = best.stop_reason
        if best.lower_bound is not None and (bound is None or best.lower_bound > bound):
            bound, fields = best.lower_bound, {"bound_source": "solver"}
    if proved():
        fields["status"] = "optimal"
        reason = "interrupted" if reason == "interrupted" else "proved"
    if relaxed.certificate is not None:
        fields["certificate"] = replace(relaxed.certificate, labels=best.labels, sse=best.sse)
    return monitor.result("exact", problem, best.labels, reason, lower_bound=bound, **fields)


def _milp_can_help(problem: Problem, backend: Backend) -> bool:
    """Where its bound cannot be trusted, it serves only to cluster under side constraints."""
    if len(problem.closures) ** 2 * problem.n_clusters > _MILP_REACH:
        return False
    trusted = weight_ratio(problem) <= weight_limit(careful_backend(backend, problem))
    return trusted or problem.side_constraints is not None


def _prove_relaxed(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    start: Result,
    gap_tolerance: float,
    n_jobs: int | None,
) -> Result:
    """The exact method on the problem without side constraints. It ends when that is closed."""
    if problem.side_constraints is None:
        return prove(problem, monitor, rng, start, gap_tolerance=gap_tolerance, n_jobs=n_jobs)
    relaxed = problem.replace(side_constraints=None)
    found = start
    if start.stop_reason != "interrupted":
        try:
            found = search(
                relaxed, monitor, rng, init=start.labels, n_jobs=n_jobs, share=_SEARCH_SHARE
            )
        except Interrupted as stop:
            found = stop.result
        except KeyboardInterrupt:
            found = replace(start, stop_reason="interrupted")
    # If side constraints cost less than the tolerance, a closer bound can still prove ``start``.
    left_over = relative_gap(found.sse, start.sse * (1 - gap_tolerance))
    if left_over > 0:
        gap_tolerance = float(np.clip(left_over, _FINEST_SHARE * gap_tolerance, gap_tolerance))
    elif len(problem.closures) <= MAX_PART_SIZE:  # The bounds of larger ones end by themselves.
        monitor = Monitor(monitor.remaining_or(_HOPELESS_SECONDS), monitor.on_step)
    return prove(relaxed, monitor, rng, found, gap_tolerance=gap_tolerance, n_jobs=n_jobs)


def _solve_milp(
    problem: Problem,
    monitor: Monitor,
    start: Result,
    backend: Backend | None,
    gap_tolerance: float,
    bound: float,
) -> Result:
    try:
        from linkmeans.algorithms.exact.solver_proofs import solve_milp  # which loads Pyomo

        return solve_milp(
            problem, monitor, start, backend=backend, gap_tolerance=gap_tolerance, known_bound=bound
        )
    except Interrupted as stop:
        return stop.result
    except KeyboardInterrupt:
        return replace(start, stop_reason="interrupted", lower_bound=None)
