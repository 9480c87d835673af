"""Tuy's method on several back ends, side by side."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.algorithms.solve import solve
from linkmeans.data.limits import check_size
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.models.components import assignment_size
from linkmeans.models.cut_model import cut_lp
from linkmeans.models.solver import Backend, SolverError, installed_solvers
from linkmeans.models.solver.usage import cpu_seconds, recording
from linkmeans.validation.replay import Replay, lp_size, plain_lp

TOLERANCE = 1e-6  # relative, on LP values
MAX_LP_SIZE = 60_000  # variables and rows
_REPLAYED_SIZE = 50_000  # of all the LPs of one replay together
_FEWEST_REPLAYED = 2  # The second LP is the first to hold a cut.
_RUN_COLUMNS = (
    *("cuts", "sse", "stop_reason", "calls", "sifted_lps", "share_given"),
    *("seconds", "build_seconds", "solve_seconds", "cpu_seconds", "solve_cpu_seconds"),
)


def compare_solvers(
    problems: Problem | Sequence[Problem] | Mapping[Any, Problem],
    solvers: Iterable[str | Backend] | None = None,
    *,
    seeds: Iterable[int] = (0,),
    max_cuts: int = 21,
    max_stalled_cuts: int | None = 8,
    sifting: bool = True,
    time_limit: float | None = None,
    on_run: Callable[[str], None] | None = None,
) -> pd.DataFrame:
    """Run Tuy's method on several back ends, and compare them on identical LPs.

    LP optima may tie, so whole runs can part ways although every solver is right. Therefore each
    back end also solves the very LPs of the first one's run, or on a large problem its first few.
    It gets each of those whole, and starts from scratch. Only their times are like for like.

    Parameters
    ----------
    problems : Problem, or a list or dict of them
        What to solve.
    solvers : list of str or models.Backend, optional
        The back ends; by default all tested ones that are installed. One solver may appear with
        several sets of options.
    seeds : iterable of int, default=(0,)
        One run for each.
    max_cuts, max_stalled_cuts : int, default=21 and 8
        The stop rule.
    sifting : bool, default=True
        Whether the runs give the solver only the part of an LP that matters.
    time_limit : float, optional
        Seconds for each run, and for each replay of the first one's LPs.
    on_run : callable, optional
        Gets a description of each run before it starts.

    Returns
    -------
    pandas.DataFrame
        A line for each ``problem``, ``seed`` and ``solver``; docs/solvers.md lists its columns.
        ``agrees`` says whether the identical LPs have the first run's values to 1e-6, and is
        missing if no LP was compared. A back end that fails has its ``error``.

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
    backends = _named_backends(solvers)
    for backend in backends.values():
        _warm_up(backend)
    rule: dict[str, Any] = {
        "max_cuts": max_cuts,
        "max_stalled_cuts": max_stalled_cuts,
        "sifting": sifting,
        "time_limit": time_limit,
    }
    for problem in named.values():  # The first run would also load or compile the kernels.
        solve(problem, "tuy", max_cuts=1, time_limit=time_limit, random_state=0)

    lines = []
    for seed in dict.fromkeys(seeds):
        for name, problem in named.items():
            for line in _compare(problem, backends, seed, rule, on_run or (lambda _: None)):
                lines.append({"problem": name, "seed": seed, **line})
    return pd.DataFrame(lines)


def _named_backends(solvers: Iterable[str | Backend] | None) -> dict[str, Backend]:
    """The back ends under names that show their options, such as "highs,solver=ipm"."""
    if isinstance(solvers, str | Backend):
        solvers = [solvers]
    backends = {}
    for entry in solvers or installed_solvers():
        backend = entry if isinstance(entry, Backend) else Backend(entry)
        options = [f"{name}={value}" for name, value in backend.options.items()]
        backends[",".join([backend.name, *options])] = backend
    return backends


def _warm_up(backend: Backend) -> None:
    """Have the solver loaded before any timing. A missing one or a bad option is refused here."""
    backend.open(cut_lp(Problem([[0], [1], [5], [6]], 2), [0, 0, 1, 1])).solve()


def _compare(
    problem: Problem,
    backends: dict[str, Backend],
    seed: int,
    rule: dict[str, Any],
    on_run: Callable[[str], None],
) -> Iterator[dict[str, Any]]:
    """A line for each back end: its own run, and its replay of the first run that did not fail."""
    first, runs = None, {}
    for name, backend in backends.items():
        on_run(f"{name}, seed {seed}")
        run, runs[name] = _measured_run(problem, backend, seed, rule)
        first = first or run

    expected = [] if first is None else _lp_values(first)
    count = min(len(expected), max(_REPLAYED_SIZE // _lp_size(problem), _FEWEST_REPLAYED))
    replays = [Replay(backend, rule["time_limit"] or np.inf) for backend in backends.values()]
    size: dict[str, Any] = dict.fromkeys(("variables", "constraints", "nonzeros"))
    if first is not None and count > 0:
        on_run(f"the same LPs, seed {seed}")
        # They take turns at each LP, so that a change in the machine's load meets them all.
        for index in range(count):
            model = plain_lp(problem, first, index)
            for replay in replays:
                replay.solve(model)
        size = lp_size(model)

    for (name, run_figures), replay in zip(runs.items(), replays, strict=True):
        difference = _largest_difference(replay.values, expected)
        yield {
            "solver": name,
            "version": replay.backend.version,
            **run_figures,
            "lps": count,
            **size,
            "same_lp_values": replay.values,
            "same_lp_cpu_seconds": replay.solver_seconds,
            "same_lp_pyomo_seconds": replay.pyomo_seconds,
            "same_lp_error": replay.error,
            "lp_difference": difference,
            "agrees": None if difference is None else difference <= TOLERANCE,
        }


def _measured_run(
    problem: Problem, backend: Backend, seed: int, rule: dict[str, Any]
) -> tuple[Result | None, dict[str, Any]]:
    """A run and its figures. One back end's failure, as on its licence, spares the others."""
    options = {"solver": backend.name, "solver_options": backend.options, **rule}
    cpu_start = cpu_seconds()
    try:
        with recording() as usage:
            run = solve(problem, "tuy", random_state=seed, **options)
    except SolverError as error:
        return None, {**dict.fromkeys(_RUN_COLUMNS, np.nan), "lp_values": [], "error": str(error)}
    given, in_all = run.figures["variables_given_to_solver"], run.figures["variables_in_all"]
    return run, {
        "cuts": len(run.cuts),
        "sse": run.sse,
        "stop_reason": run.stop_reason,
        "calls": usage.calls,
        "sifted_lps": run.figures["solved_by_sifting_alone"],
        "share_given": given / in_all if in_all else np.nan,
        "seconds": run.seconds,
        "build_seconds": run.timings["pyomo"],
        # A solver that was never called has no time, not a time of zero.
        "solve_seconds": run.timings["solver"] or np.nan,
        "cpu_seconds": cpu_seconds() - cpu_start,
        "solve_cpu_seconds": usage.cpu_seconds or np.nan,
        "lp_values": _lp_values(run),
        "error": None,
    }


def _lp_values(run: Result) -> list[float]:
    values = [step.lp_value for step in run.history if step.stage == "cut"]
    return [-np.inf if value is None else value for value in values]


def _lp_size(problem: Problem) -> int:
    closures = problem.closures
    return assignment_size(len(closures), len(closures.cannot_link), problem.n_clusters)


def _largest_difference(values: list[float], expected: list[float]) -> float | None:
    if not values or not expected:
        return None
    differences = [
        abs(value - other) / max(other, 1.0)
        for value, other in zip(values, expected, strict=False)
        if value != other
    ]
    return max(differences, default=0.0)
