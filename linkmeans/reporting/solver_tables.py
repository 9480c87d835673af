"""A comparison of back ends, as tables for the terminal."""

import math

import pandas as pd

from linkmeans.reporting.terminal import print_table, say

_PROFILE_RATIOS = (1, 2, 4, 8, 16)  # of a back end's time to the least, at which it is printed


def print_comparison(
    table: pd.DataFrame, summary: pd.DataFrame, profile: pd.DataFrame, agree: bool | None
) -> None:
    """Print the runs, the times on identical LPs with their profile, and what failed."""
    compared = list(summary.index[summary.solved > 0])
    _print_runs(table)
    if compared:
        _print_same_lps(table, summary)
    if len(compared) > 1:
        _print_profile(profile)
    _print_failures(table)
    say(f"\n{_verdict(agree, compared, len(summary))}")


def _print_runs(table: pd.DataFrame) -> None:
    runs = table[table.error.isna()]
    print_table(
        ["Solver", "Seed", "Cuts", "SSE", "Sifted", "Calls", "Given", "CPU ms", "Solver ms"],
        [
            [
                *(run.solver, run.seed, int(run.cuts), run.sse),
                *(int(run.sifted_lps), int(run.calls), _percent(run.share_given)),
                _milliseconds(run.cpu_seconds),
                _milliseconds(run.solve_cpu_seconds) if run.calls else "not called",
            ]
            for run in runs.itertuples()
        ],
        title=f"\nTuy's method on {table.problem[0]}. Runs may part ways where optima tie:",
    )
    say("Sifted: LPs that needed no solver. Given: variables in all calls, of those in all LPs.")


def _print_same_lps(table: pd.DataFrame, summary: pd.DataFrame) -> None:
    differences = table.groupby("solver").lp_difference.max()
    size = table.loc[table.nonzeros.idxmax()]
    print_table(
        ["Solver", "Solved", "Solver ms", "Best seed", "Worst seed", "Pyomo ms", "Differs by"],
        [
            [
                line.Index,
                f"{line.solved} of {line.lps}",
                *map(_milliseconds, (line.solver_seconds, line.fastest_run, line.slowest_run)),
                _milliseconds(line.pyomo_seconds),
                f"{differences[line.Index]:.1e}" if line.solved else None,
            ]
            for line in summary.itertuples()
        ],
        title=(
            f"\nThe same LPs, of up to {size.variables:,.0f} variables, {size.constraints:,.0f} "
            f"constraints and {size.nonzeros:,.0f} nonzeros:"
        ),
    )
    say("CPU time for one LP, as a geometric mean over the LPs that every timed back end solved.")


def _print_profile(profile: pd.DataFrame) -> None:
    shares = profile.reindex(_PROFILE_RATIOS, method="ffill")
    print_table(
        ["Solver", *(f"{ratio}×" for ratio in _PROFILE_RATIOS)],
        [[solver, *map(_percent, column)] for solver, column in shares.items()],
        title="\nPerformance profile: the share of them solved within a factor of the fastest:",
    )


def _print_failures(table: pd.DataFrame) -> None:
    for column, what in (("error", "its run"), ("same_lp_error", "the same LPs")):
        for solver, error in table.groupby("solver", sort=False)[column].first().dropna().items():
            say(f"\n{solver} did not finish {what}. {error}")


def _verdict(agree: bool | None, compared: list[str], n_entries: int) -> str:
    if agree is False:
        return "On identical LPs the back ends DISAGREE."
    if agree is None:
        return "No LP was solved by two back ends, so nothing is shown to agree."
    if len(compared) < n_entries:
        return f"On identical LPs these back ends agree: {'; '.join(compared)}."
    return "On identical LPs the back ends agree."


def _milliseconds(seconds: float) -> str | None:
    return None if math.isnan(seconds) else f"{1000 * seconds:,.2f}"


def _percent(share: float) -> str | None:
    return None if math.isnan(share) else f"{share:.0%}"
