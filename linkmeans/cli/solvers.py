"""``linkmeans solvers``: which back ends are installed, and how they compare."""

from pathlib import Path
from typing import Any

import click

from linkmeans.cli import CHECK_FAILED
from linkmeans.cli.demo import iris_problem
from linkmeans.cli.method_options import parse_settings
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
from linkmeans.models.solver import INSTALL, Backend, SolverError
from linkmeans.models.solver.abilities import UNTESTED


def _parse_entries(context: click.Context, option: click.Parameter, given: Any) -> list[Backend]:
    """A back end for each ``NAME,OPTION=VALUE,...``."""
    entries = [[part.strip() for part in entry.split(",")] for entry in given]
    return [Backend(name, parse_settings(context, option, rest)) for name, *rest in entries]


@click.command()
@k_option
@input_options(required=False)
@click.option("--list", "only_list", is_flag=True, help="List the back ends, and compare nothing.")
@click.option(
    "--solver",
    "entries",
    metavar="NAME[,OPTION=VALUE...]",
    multiple=True,
    callback=_parse_entries,
    help="Compare just these, such as highs and highs,solver=ipm. Repeat it.",
)
@click.option("--no-sifting", is_flag=True, help="Give the solver every LP of a run whole.")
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
    entries: list[Backend],
    no_sifting: bool,
    runs: int,
    out: Path | None,
    time_limit: float,
    seed: int,
    as_json: bool,
) -> None:
    """List the installed back ends, and compare them on one problem.

    Each runs Tuy's method on DATA, or on iris without it, and then solves the LPs of the first
    one's run, each whole and from scratch. The exit code is 1 if their values on those LPs differ.
    """
    if only_list and (source or k or out):
        raise click.UsageError("--list compares nothing, so it takes no DATA, -k or --out.")
    if out and out.suffix.lower() in (".xlsx", ".parquet"):
        raise click.UsageError("--out writes CSV here. End its name in .csv.")
    check_outputs([out])
    from linkmeans.reporting.terminal import print_json, print_table

    problem = load(source, out).problem(k) if source else None
    versions = _versions(entries)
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

    from linkmeans.algorithms.runtime.progress import progress
    from linkmeans.reporting.solver_tables import print_comparison
    from linkmeans.validation import compare_solvers, performance_profile, summarise_solvers

    with progress("solvers") as on_run:
        table = compare_solvers(
            {source.data.name if source else "iris": problem or iris_problem(seed, k)[0]},
            entries or None,
            seeds=range(seed, seed + runs),
            sifting=not no_sifting,
            time_limit=time_limit,
            on_run=on_run,
        )
    if table.error.notna().all():
        raise SolverError(table.error[0])
    if out:
        with atomic(out) as scratch:
            table.drop(columns="problem").to_csv(scratch, index=False)
    summary, profile = summarise_solvers(table), performance_profile(table)
    compared = table.dropna(subset="agrees")
    agree: bool | None = bool(compared.agrees.all())
    if agree and compared.solver.nunique() < 2:
        agree = None
    if as_json:
        print_json(
            {
                "solvers": versions,
                "agree": agree,
                "lps_compared": min(map(len, compared.same_lp_values), default=0),
                "runs": table.to_dict("records"),
                "summary": summary.reset_index().to_dict("records"),
                "profile": profile.reset_index().to_dict("list"),
            }
        )
    else:
        print_comparison(table, summary, profile, agree)
    if agree is False:
        raise SystemExit(CHECK_FAILED)


def _versions(entries: list[Backend]) -> dict[str, str | None]:
    """The tested solvers, the named ones, and any other that is installed. None if missing."""
    others = [backend for backend in map(Backend, UNTESTED) if backend.available]
    return {
        backend.name: (backend.version or "unknown") if backend.available else None
        for backend in [*map(Backend, INSTALL), *others, *entries]
    }
