"""``linkmeans reproduce``: rerun a paper's tables."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from linkmeans.cli import CHECK_FAILED
from linkmeans.cli.options import Command, json_option, seed_option, solver_option

_COUNT = click.IntRange(min=1)
_OPTIONS = [
    click.option(
        "--data-dir",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="DIR",
        help="Holds NAME.csv for each data set. Without it, all but the built-in sets are "
        "downloaded from OpenML.",
    ),
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="For the report, tables and plots [reproduce-PAPER]. Use it again to resume.",
    ),
    click.option(
        "--datasets",
        multiple=True,
        metavar="NAMES",
        help="Only these, separated by commas. iris, wine, wdbc and balance are built in.",
    ),
    click.option("--full", is_flag=True, help="As many repetitions as the paper."),
    click.option(
        "--jobs", "n_jobs", type=int, default=-1, metavar="N", help="Workers [-1, all cores]."
    ),
    seed_option,
    json_option,
]


def _shared_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.group()
def reproduce() -> None:
    """Rerun a paper's tables, and set each published value beside ours.

    A claim about all of a paper's data sets is not decided by a run on some of them. The exit code
    is 1 only if a cell that must match does not.
    """


@reproduce.command()
@_shared_options
@click.option(
    "--draws",
    type=_COUNT,
    default=10,
    metavar="N",
    help="Draws of the constraints [10]. Verdicts need nine.",
)
@click.option("--starts", type=_COUNT, metavar="N", help="Random starts for each draw [2].")
@click.option(
    "--proof-seconds",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="The limit of each attempt at a proof; 0 for none [4].",
)
@solver_option
def xia(**options: Any) -> None:
    """Xia (2008): COP-kmeans against Tuy's cuts, under three metrics."""
    from linkmeans.validation.reproduction.xia import reproduce_xia

    _run("xia", reproduce_xia, **options)


@reproduce.command()
@_shared_options
@click.option(
    "--repetitions",
    type=_COUNT,
    metavar="N",
    help="Of every table and figure. Verdicts need nine.",
)
def wang(**options: Any) -> None:
    """Wang et al. (2017): exemplar constraints against random ones."""
    from linkmeans.validation.reproduction.wang import reproduce_wang

    _run("wang", reproduce_wang, **options)


def _run(
    paper: str,
    experiment: Callable[..., Any],
    datasets: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    from linkmeans.algorithms.runtime.progress import progress
    from linkmeans.reporting.terminal import print_json, warn
    from linkmeans.validation.reproduction.comparison_page import print_comparison

    names = [name for given in datasets for name in given.replace(",", " ").lower().split()]
    out = out or Path(f"reproduce-{paper}")
    try:
        with progress(paper) as update:
            outcome = experiment(names, out=out, on_progress=update, **options)
    except KeyboardInterrupt:
        warn(f"Finished trials are kept in {out}. Run the same command again to resume.")
        raise
    if outcome.resumed:
        warn(f"Resumed: {outcome.resumed} trials came from an earlier run in {out}.")
    if as_json:
        shown = {name: outcome.tables[name] for name in ("comparison", "claims", "datasets")}
        records = {name: table.to_dict("records") for name, table in shown.items()}
        print_json({"paper": paper, "passed": outcome.failures.empty, **records})
    else:
        print_comparison(outcome.tables, outcome.failures, out)
    if len(outcome.failures):
        raise SystemExit(CHECK_FAILED)
