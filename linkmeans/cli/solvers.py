"""``linkmeans solvers``: which back ends are installed, and how they compare."""

from pathlib import Path

import click

from linkmeans.cli import CHECK_FAILED
from linkmeans.cli.demo import iris_problem
from linkmeans.cli.options import (
    OUTPUT_FILE,
    input_options,
    json_option,
    k_option,
    load,
    seed_option,
)
from linkmeans.data.files import atomic, check_outputs
from linkmeans.data.io.source import Source


@click.command()
@k_option
@input_options(required=False)
@click.option("--list", "only_list", is_flag=True, help="List the back ends, and compare nothing.")
@click.option(
    "--solver", "names", metavar="NAME", multiple=True, help="Compare just these. Repeat it."
)
@click.option("--runs", type=click.IntRange(min=1), default=1, help="Seeds, from --seed on [1].")
@click.option("--out", type=OUTPUT_FILE, help="Write the comparison as CSV, with every LP value.")
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0, min_open=True),
    default=30,
    metavar="SECONDS",
    help="For each back end's run, and again for the shared LPs [30].",
)
@seed_option
@json_option
def solvers(
    source: Source | None,
    k: int | None,
    only_list: bool,
    names: tuple[str, ...],
    runs: int,
    out: Path | None,
    time_limit: float,
    seed: int,
    as_json: bool,
) -> None:
    """List the installed back ends, and compare them on one problem.

    Each runs Tuy's method on DATA, or on iris without it, and then solves the LPs of the first
    one's run. The exit code is 1 if their values on those LPs differ.
    """
    if only_list and (source or k or out):
        raise click.UsageError("--list compares nothing, so it takes no DATA, -k or --out.")
    if out and out.suffix.lower() in (".xlsx", ".parquet"):
        raise click.UsageError("--out writes CSV here. End its name in .csv.")
    check_outputs([out])
    from linkmeans.algorithms.runtime.progress import progress
    from linkmeans.models.solver import INSTALL, Backend
    from linkmeans.reporting.terminal import print_json, print_table, say

    problem = load(source, out).problem(k) if source else None
    versions = {
        backend.name: backend.version if backend.available else None
        for backend in map(Backend, [*INSTALL, *names])
    }
    if not as_json:
        print_table(
            ["Solver", "Version", "To install"],
            [
                [name, version or "not installed", "" if version else INSTALL.get(name, "")]
                for name, version in versions.items()
            ],
        )
    if only_list:
        if as_json:
            print_json({"solvers": versions})
        return

    from linkmeans.validation.backends import compare_solvers

    with progress("solvers") as on_run:
        table = compare_solvers(
            {source.data.name if source else "iris": problem or iris_problem(seed, k)[0]},
            names or None,
            seeds=range(seed, seed + runs),
            time_limit=time_limit,
            on_run=on_run,
        )
    if out:
        with atomic(out) as scratch:
            table.drop(columns="problem").to_csv(scratch, index=False)
    disagree = not table.agrees.dropna().all()
    compared = int(table.same_lp_values.map(len).min())
    agree = not disagree if compared or disagree else None
    if as_json:
        verdict = {"agree": agree, "lps_compared": compared}
        print_json({"solvers": versions, **verdict, "runs": table.to_dict("records")})
    else:
        say(f"\nTuy's method on {table.problem[0]}:")
        print_table(
            ["Solver", "Seed", "Cuts", "SSE", "Pyomo", "Solve", "First LP", "Same LPs differ by"],
            [
                [
                    *(run.solver, run.seed, run.cuts, run.sse),
                    *(f"{seconds:.3f} s" for seconds in (run.build_seconds, run.solve_seconds)),
                    next(iter(run.lp_values), None),
                    f"{run.lp_difference:.1e}" if run.same_lp_values else None,
                ]
                for run in table.itertuples()
            ],
        )
        if agree is not None:
            say(f"\nOn identical LPs the back ends {'agree' if agree else 'DISAGREE'}.")
        else:
            say("\nNo LP was solved by all of them, so nothing is shown to agree.")
    if disagree:
        raise SystemExit(CHECK_FAILED)
