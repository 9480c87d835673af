"""Tuy's method on several back ends, side by side."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.algorithms.solve import solve
from linkmeans.data.deadline import Deadline
from linkmeans.data.limits import check_size
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.models.components import assignment_size
from linkmeans.models.cut_model import add_cut, full_cut_lp, set_objective
from linkmeans.models.solver import Backend, installed_solvers
from linkmeans.models.step_lengths import Vertex

TOLERANCE = 1e-6  # relative, on LP values
MAX_LP_SIZE = 60_000  # variables and rows
_REPLAYED_SIZE = 50_000  # of all the LPs of one replay together


def compare_solvers(
    problems: Problem | Sequence[Problem] | Mapping[Any, Problem],
    solvers: Iterable[str] | None = None,
    *,
    seeds: Iterable[int] = (0,),
    max_cuts: int = 21,
    max_stalled_cuts: int | None = 8,
    time_limit: float | None = None,
    on_run: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """Run Tuy's method on several back ends, and compare them on identical LPs.

    LP optima may tie, so whole runs can part ways although every solver is right. Therefore each
    back end also solves the very LPs of the first one's run, or on a large problem its first few.

    Parameters
    ----------
    problems : Problem, or a list or dict of them
        What to solve.
    solvers : list of str, optional
        The back ends; by default all that are installed.
    seeds : iterable of int, default=(0,)
        One run for each.
    max_cuts, max_stalled_cuts : int, default=21 and 8
        The stop rule.
    time_limit : float, optional
        Seconds for each run, and for each replay of the first one's LPs.
    on_run : callable, optional
        Gets a description of each run before it starts.

    Returns
    -------
    pandas.DataFrame
        A line for each ``problem``, ``seed`` and ``solver``, with its ``version``. The run has
        ``cuts``, ``sse``, ``stop_reason``, ``seconds``, ``build_seconds`` (in Pyomo),
        ``solve_seconds`` and ``lp_values``, where an infeasible LP has −inf. The replay has
        ``same_lp_values``, their largest relative ``lp_difference`` from the first back end's, and
        whether that ``agrees`` to 1e-6. The last two are missing if no LP was compared.

    Examples
    --------
    >>> from linkmeans import Problem, validation
    >>> problem = Problem([[0], [1], [2], [10], [12]], 2, cannot_link=[(1, 2)])
    >>> validation.compare_solvers(problem, ["highs"]).sse.round(6).tolist()
    [56.5]
    """
    check_number("max_cuts", max_cuts, 1, whole=True)
    check_number("max_stalled_cuts", max_stalled_cuts, 1, whole=True, none=True)
    check_number("time_limit", time_limit, 0, above=True, none=True)
    if isinstance(problems, Problem):
        problems = [problems]
    named = problems if isinstance(problems, Mapping) else dict(enumerate(problems))
    for problem in named.values():
        remedy = "Compare the back ends on a sample of the rows."
        check_size("The size of the LPs to compare", _lp_size(problem), MAX_LP_SIZE, remedy)
    solvers = [solvers] if isinstance(solvers, str) else solvers
    backends = [Backend(name) for name in solvers or installed_solvers()]
    versions = [backend.version for backend in backends]  # which refuses a missing one at once
    rule: dict[str, Any] = {
        "max_cuts": max_cuts,
        "max_stalled_cuts": max_stalled_cuts,
        "time_limit": time_limit,
    }

    lines = []
    for seed in seeds:
        for name, problem in named.items():
            first = None
            for backend, version in zip(backends, versions, strict=True):
                if on_run is not None:
                    on_run(f"{backend.name}, seed {seed}")
                run = solve(problem, "tuy", solver=backend.name, random_state=seed, **rule)
                first = first or run
                replayed = _replay(problem, first, backend, Deadline(time_limit))
                difference = _largest_difference(replayed, _lp_values(first))
                lines.append(
                    {
                        "problem": name,
                        "seed": seed,
                        "solver": backend.name,
                        "version": version,
                        "cuts": len(run.cuts),
                        "sse": run.sse,
                        "stop_reason": run.stop_reason,
                        "seconds": run.seconds,
                        "build_seconds": run.timings["pyomo"],
                        "solve_seconds": run.timings["solver"],
                        "lp_values": _lp_values(run),
                        "same_lp_values": replayed,
                        "lp_difference": difference,
                        "agrees": None if difference is None else difference <= TOLERANCE,
                    }
                )
    return pd.DataFrame(lines)


def _lp_values(run: Result) -> list[float]:
    values = [step.lp_value for step in run.history if step.stage == "cut"]
    return [-np.inf if value is None else value for value in values]


def _lp_size(problem: Problem) -> int:
    closures = problem.closures
    return assignment_size(len(closures), len(closures.cannot_link), problem.n_clusters)


def _replay(problem: Problem, run: Result, backend: Backend, deadline: Deadline) -> list[float]:
    """The optima of the first LPs of ``run``, with all variables and rows, while time lasts."""
    count = max(_REPLAYED_SIZE // _lp_size(problem), 2)  # The second is the first to hold a cut.
    model = full_cut_lp(problem, binary=False, symmetry=False)
    session, values = backend.open(model, incremental=True), []
    for labels, gamma in run.cuts[:count]:
        cut = Vertex(problem.closures, labels).cut(gamma)
        set_objective(model, cut)
        solution = session.solve(deadline.remaining)
        if solution.status == "time_limit":
            break
        values.append(-np.inf if solution.value is None else solution.value)
        add_cut(model, cut)
    return values


def _largest_difference(values: list[float], expected: list[float]) -> float | None:
    if not values or not expected:
        return None
    differences = [
        abs(value - other) / max(other, 1.0)
        for value, other in zip(values, expected, strict=False)
        if value != other
    ]
    return max(differences, default=0.0)
