"""``linkmeans model``: print, export or audit a formulation."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkmeans.cli import CHECK_FAILED
from linkmeans.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    input_options,
    json_option,
    k_option,
    load,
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
@click.option("--metric", type=INPUT_FILE, help="One d×d matrix, or k of them, as for cluster.")
@click.option(
    "--symmetry", is_flag=True, help="Add rows that keep one numbering of alike clusters."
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
    metric: Path | None,
    symmetry: bool,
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
      colouring_model     colouring      whether the cannot-links can be kept
    """
    if at and name != "cut_lp":
        raise click.UsageError("--at is for cut_lp alone.")
    if symmetry and name not in _WITH_SYMMETRY:
        raise click.UsageError(f"--symmetry is for {', '.join(_WITH_SYMMETRY)} alone.")
    check_outputs([out], [check, at, metric])
    inputs = load(source, out)

    from linkmeans import models
    from linkmeans.data.io.labels_file import read_labels
    from linkmeans.data.io.matrix_file import read_matrices
    from linkmeans.reporting.terminal import print_json, print_table, say, warn

    problem = inputs.problem(k, metric and read_matrices(metric, inputs.X.shape[1]))
    labels = None if check is None else problem.check_labels(read_labels(check, inputs))
    built = _build(name, problem, None if at is None else read_labels(at, inputs), seed, symmetry)
    if out:
        models.write_model(built, out)
        warn(f"Wrote {out}.")
    parts = models.model_outline(built)
    audit = {} if labels is None else _audit(built, problem, labels, inputs)

    if as_json:
        keys = ("name", "kind", "entries", "meaning")
        described = [dict(zip(keys, part, strict=True)) for part in parts]
        print_json({"model": name, "parts": described} | audit)
    else:
        print_table(["Part", "Kind", "Entries", "Meaning"], parts, title=f"{name}\n")
        if audit:
            _print_audit(audit)
        elif not (out or outline):
            say("\n" + models.model_text(built))
    if audit.get("violated"):
        raise SystemExit(CHECK_FAILED)


def _build(name: str, problem: "Problem", at: "Ints | None", seed: int, symmetry: bool) -> Any:
    from linkmeans import models

    if name in _WITH_SYMMETRY:
        return getattr(models, name)(problem, symmetry=symmetry)
    if name != "cut_lp":
        return getattr(models, name)(problem)
    if at is None:
        from linkmeans.algorithms.solve import solve

        at = solve(problem, "tuy", max_cuts=0, random_state=seed).labels
    return models.cut_lp(problem, at)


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
