"""What a comparison of back ends comes to, over all its problems and seeds."""

import numpy as np
import pandas as pd

_SHORTEST = 1e-6  # seconds; a coarse clock may read 0, which has no ratio


def summarise_solvers(table: pd.DataFrame) -> pd.DataFrame:
    """Sum up the identical LPs of `compare_solvers`, with a line for each back end.

    Parameters
    ----------
    table : pandas.DataFrame
        As `compare_solvers` returns it.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``solver``. It ``solved`` so many of the ``lps``. The times are CPU seconds for
        one LP, as geometric means over the LPs that all finished, leaving aside back ends that
        finished none: ``solver_seconds``, the same in the ``fastest_run`` and the ``slowest_run``
        of one problem and seed, and ``pyomo_seconds`` for handing the LP over and reading the
        answer.

    Examples
    --------
    >>> from linkmeans import Problem, validation
    >>> problem = Problem([[0], [1], [5], [6], [9], [12]], 3)
    >>> table = validation.compare_solvers(problem, ["highs"], seeds=[0, 1], max_cuts=2)
    >>> validation.summarise_solvers(table).solved.tolist()
    [4]
    """
    seconds = _by_lp(table, "same_lp_cpu_seconds")
    by_all = seconds.dropna(axis="columns", how="all").notna().all(axis="columns")
    logs = np.log(seconds[by_all])
    by_run = np.exp(logs.groupby(level="run").mean())
    return pd.DataFrame(
        {
            "lps": len(seconds),
            "solved": seconds.count(),
            "solver_seconds": np.exp(logs.mean()),
            "fastest_run": by_run.min(),
            "slowest_run": by_run.max(),
            "pyomo_seconds": np.exp(np.log(_by_lp(table, "same_lp_pyomo_seconds")[by_all]).mean()),
        }
    )


def performance_profile(table: pd.DataFrame) -> pd.DataFrame:
    """Dolan and Moré's performance profile of the identical LPs of `compare_solvers`.

    Parameters
    ----------
    table : pandas.DataFrame
        As `compare_solvers` returns it.

    Returns
    -------
    pandas.DataFrame
        A column for each back end, and a line for each ``ratio`` at which one of them steps up.
        An entry is the share of the LPs that the back end solved within that ratio of the least
        CPU time. An LP that it did not finish counts against it at every ratio.

    Examples
    --------
    >>> from linkmeans import Problem, validation
    >>> problem = Problem([[0], [1], [5], [6], [9], [12]], 3)
    >>> table = validation.compare_solvers(problem, ["highs"], max_cuts=2)
    >>> validation.performance_profile(table).to_dict()
    {'highs': {1.0: 1.0}}
    """
    seconds = _by_lp(table, "same_lp_cpu_seconds")
    ratios = seconds.div(seconds.min(axis="columns"), axis="index")
    steps = np.unique(ratios.to_numpy()[ratios.notna().to_numpy()])
    shares = {
        solver: np.searchsorted(np.sort(column.dropna()), steps, side="right") / max(len(column), 1)
        for solver, column in ratios.items()
    }
    return pd.DataFrame(shares, index=pd.Index(steps, name="ratio"))


def _by_lp(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The times in ``column``, with a line for each LP and a column for each back end."""
    lps: dict[tuple[int, int], dict[str, float]] = {}
    runs = table.groupby(["problem", "seed"], sort=False, dropna=False).ngroup()
    for run, solver, count, times in zip(runs, table.solver, table.lps, table[column], strict=True):
        for lp in range(count):
            lps.setdefault((run, lp), {})[solver] = times[lp] if lp < len(times) else np.nan
    seconds = pd.DataFrame(
        list(lps.values()),
        index=pd.MultiIndex.from_tuples(list(lps), names=["run", "lp"]),
        columns=pd.Index(table.solver.unique(), name="solver"),
        dtype=float,
    )
    return seconds.clip(lower=_SHORTEST)
