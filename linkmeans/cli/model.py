"""``linkmeans model``: print, export or audit a formulation."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkmeans.cli import CHECK_FAILED, method_options
from linkmeans.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    input_options,
    json_option,
    k_option,
    load,
    metric_option,
    seed_option,
)
from linkmeans.data.files import check_outputs
from linkmeans.data.io.source import Source

if TYPE_CHECKING:
    from linkmeans.data.arrays import Ints
    from linkmeans.data.io.inputs import Inputs
    from linkmeans.data.problem import Problem

# Each function of linkmeans.models, with its other names here.
_MODELS = {
    "integer_program": ("integer", "1"),
    "relaxation": ("3",),
    "reduced_relaxation": ("reduced", "26"),
    "cut_lp": ("cut", "25"),
    "exact_milp": ("milp",),
    "triangle_lp": ("triangle",),
    "colouring_model": ("colouring",),
}
_WITH_SYMMETRY = ("integer_program", "exact_milp", "colouring_model")
_WITH_UNIT = ("integer_program", "exact_milp", "triangle_lp")
# Solvers overlook gains below about 1e-5, and take costs from 1e20 for infinite. The SSE of one
# cluster, which is above the optimum, should keep well clear of both.
_SAFE_TOTAL = (0.1, 1e15)
_TOTAL_READS = 1e4  # in the unit that is suggested
_VIOLATIONS_SHOWN = 50


def _find_model(context: click.Context, argument: click.Parameter, given: str) -> str:
    wanted = given.lower().replace("-", "_").strip("()")
    for name, others in _MODELS.items():
        if wanted in (name, *others):
            return name
    raise click.BadParameter(f"choose from {', '.join(_MODELS)}.")


@click.command()
@click.argument("name", callback=_find_model)
@k_option
@input_options()
@click.option("--out", type=OUTPUT_FILE, help="Write it as .lp, .mps (if linear), .nl or .txt.")
@click.option("--outline", is_flag=True, help="Print only the parts and their meanings.")
@click.option(
    "--check", type=INPUT_FILE, metavar="LABELS", help="Evaluate a clustering, and list violations."
)
@click.option(
    "--at", type=INPUT_FILE, metavar="LABELS", help="Where cut_lp cuts [a first local minimum]."
)
@metric_option
@click.option(
    "--symmetry", is_flag=True, help="Add rows that keep one numbering of alike clusters."
)
@click.option(
    "--unit",
    type=click.FloatRange(0, math.inf, min_open=True, max_open=True),
    metavar="SSE",
    help="Count the objective in multiples of this, if it is very small or large.",
)
@seed_option
@json_option
def model(
    name: str,
    source: Source,
    k: int | None,
    out: Path | None,
    outline: bool,
    check: Path | None,
    at: Path | None,
    metric: str | None,
    symmetry: bool,
    unit: float | None,
    seed: int,
    as_json: bool,
) -> None:
    """Print or export a formulation, or audit a clustering against it.

    The exit code is 1 if the labels of --check violate a row. NAME is one of:

    \b
      integer_program     integer, 1     Xia's integer program (1)
      relaxation          3              its continuous relaxation (3)
      reduced_relaxation  reduced, 26    the same on must-link closures (26)
      cut_lp              cut, 25        the LP of a concavity cut (25)
      exact_milp          milp           an exact linear form of (1)
      triangle_lp         triangle       an LP lower bound
      colouring_model     colouring      whether the hard constraints can be kept
    """
    if at and name != "cut_lp":
        raise click.UsageError("--at is for cut_lp alone.")
    if symmetry and name not in _WITH_SYMMETRY:
        raise click.UsageError(f"--symmetry is for {', '.join(_WITH_SYMMETRY)} alone.")
    if unit is not None and math.isnan(unit):
        raise click.UsageError("--unit must be a number above 0.")
    if unit is not None and name not in _WITH_UNIT:
        raise click.UsageError(f"--unit is for {', '.join(_WITH_UNIT)} alone.")

    from linkmeans import models
    from linkmeans.data.io.labels_file import read_labels
    from linkmeans.models.export import model_files
    from linkmeans.reporting.terminal import print_json, print_table, say

    files = model_files(out) if out else []
    check_outputs(files, [check, at, *method_options.files_in({"metric": metric})])
    inputs = load(source, *files)
    problem = inputs.problem(k, method_options.metric_matrix(metric, inputs))
    labels = None if check is None else problem.check_labels(read_labels(check, inputs))
    if name == "cut_lp":
        built = _cut_lp(problem, None if at is None else read_labels(at, inputs), seed)
    else:
        options = {"symmetry": symmetry, "unit": unit}
        given = {option: value for option, value in options.items() if value}
        built = getattr(models, name)(problem, **given)
    if out:
        models.write_model(built, out)
        _tell_of_files(name, files, problem, unit)
    parts = models.model_outline(built)
    audit = {} if labels is None else _audit(built, problem, labels, inputs)

    if as_json:
        keys = ("name", "kind", "entries", "meaning")
        described = [dict(zip(keys, part, strict=True)) for part in parts]
        print_json({"model": name, "parts": described, "files": list(map(str, files))} | audit)
    else:
        print_table(["Part", "Kind", "Entries", "Meaning"], parts, title=f"{name}\n")
        if audit:
            _print_audit(audit)
        elif not (out or outline):
            say("\n" + models.model_text(built))
    if audit.get("violated"):
        raise SystemExit(CHECK_FAILED)


def _cut_lp(problem: "Problem", at: "Ints | None", seed: int) -> Any:
    from linkmeans import models
    from linkmeans.algorithms.solve import solve

    if at is None:
        at = solve(problem, "tuy", max_cuts=0, random_state=seed).labels
    return models.cut_lp(problem, at)


def _tell_of_files(name: str, files: list[Path], problem: "Problem", unit: float | None) -> None:
    """Say what was written, and what could mislead whoever solves it."""
    from linkmeans.reporting.terminal import warn

    warn(f"Wrote {', '.join(map(str, files))}.")
    if name == "cut_lp" and files[0].suffix.lower() == ".mps":
        warn("An MPS file minimises, so its optimum is minus the depth.")
    total, (least, most) = problem.closures.total, _SAFE_TOTAL
    if name in _WITH_UNIT and total > 0 and not least <= total / (unit or 1) <= most:
        warn(
            f"Warning: on objectives of about {total / (unit or 1):.0e}, solvers can give wrong "
            f"answers. Use --unit {total / _TOTAL_READS:.0e}, and multiply their value by it."
        )


def _audit(built: Any, problem: "Problem", labels: "Ints", inputs: "Inputs") -> dict[str, Any]:
    from linkmeans import models

    models.load_labels(built, labels)
    violated = [
        vars(violation) | {"data_rows": [inputs.name(row) for row in violation.data_rows]}
        for violation in models.violated_rows(built)
    ]
    objective = models.objective_value(built)
    return {"objective": objective, "sse": problem.sse(labels), "violated": violated}


def _print_audit(audit: dict[str, Any]) -> None:
    from linkmeans.data.wording import show
    from linkmeans.reporting.terminal import print_table, say

    violated = audit["violated"]
    say(f"\nObjective at the labels: {show(audit['objective'])}")
    say(f"SSE by its definition:   {show(audit['sse'])}")
    say(f"Violated rows:           {len(violated):,}")
    if violated:
        say()
        print_table(
            ["Row", "By", "Meaning", "Data rows (a closure's first)"],
            [
                [row["row"], row["amount"], row["meaning"], ", ".join(row["data_rows"])]
                for row in violated[:_VIOLATIONS_SHOWN]
            ],
        )
    if len(violated) > _VIOLATIONS_SHOWN:
        say("... and more; --json lists them all.")
