"""``linkmeans check``: do the exact routes agree, and how good is a given clustering?"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkmeans.cli import CHECK_FAILED, method_options
from linkmeans.cli.options import (
    INPUT_FILE,
    input_options,
    json_option,
    k_option,
    load,
    metric_option,
    seed_option,
    solver_option,
)
from linkmeans.data.io.source import Source

if TYPE_CHECKING:
    from linkmeans.data.arrays import Ints
    from linkmeans.data.errors import InfeasibleConstraintsError
    from linkmeans.data.io.inputs import Inputs
    from linkmeans.data.problem import Problem
    from linkmeans.data.sizes import SizeLimits

_ROUTE_FIELDS = ("status", "objective", "lower_bound", "seconds", "note")
_LINKS_SHOWN = 10


@click.command()
@k_option
@input_options()
@metric_option
@click.option("--grade", type=INPUT_FILE, metavar="LABELS", help="Rate this clustering instead.")
@click.option(
    "--route",
    "routes",
    metavar="NAME",
    multiple=True,
    help="enumeration, tuy, milp and exact by default; also triangle or scip. Repeat it.",
)
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0, min_open=True),
    default=30,
    metavar="SECONDS",
    help="For each route, or for the bound of --grade [30].",
)
@solver_option
@seed_option
@json_option
def check(
    source: Source,
    k: int | None,
    metric: str | None,
    grade: Path | None,
    routes: tuple[str, ...],
    time_limit: float,
    solver: str,
    seed: int,
    as_json: bool,
) -> None:
    """Solve a small problem by every exact route, and compare.

    A route that has no chance on so large a problem is skipped. With --grade, rate a clustering
    from any tool against our lower bound, at any size. The exit code is 1 if the routes contradict
    each other, or if the labels break a hard link or a size limit.
    """
    if grade and routes:
        raise click.UsageError("--grade uses the exact method alone. Leave out --route.")
    method_options.files_in({"metric": metric})
    inputs = load(source)
    matrix = method_options.metric_matrix(metric, inputs)
    options = {"time_limit": time_limit, "solver": solver, "random_state": seed}
    if grade:
        passed = _grade(inputs, k, matrix, grade, as_json, options)
    else:
        passed = _compare(
            inputs.problem(k, matrix), as_json, options | {"routes": routes} if routes else options
        )
    if not passed:
        raise SystemExit(CHECK_FAILED)


def _compare(problem: "Problem", as_json: bool, options: dict[str, Any]) -> bool:
    from linkmeans.algorithms.runtime.progress import progress
    from linkmeans.data.errors import NoClusteringFoundError
    from linkmeans.data.wording import show
    from linkmeans.reporting.terminal import print_json, print_table, say
    from linkmeans.validation.agreement import cross_check

    with progress("check") as on_route:
        outcome = cross_check(problem, on_route=on_route, **options)
    routes = outcome.routes.values()
    # Enumeration names every constraint, and other routes only a few that clash.
    clash = min((route.clash for route in routes if route.clash), key=_witness_size, default=None)
    if as_json:
        names = ("agree", "objective", "proved_by", "contradictions")
        lines = {r.name: {field: getattr(r, field) for field in _ROUTE_FIELDS} for r in routes}
        print_json({name: getattr(outcome, name) for name in names} | {"routes": lines})
    else:
        print_table(
            ["Route", "Status", "Objective", "Lower bound", "Time", "Note"],
            [
                [r.name, r.status, r.objective, r.lower_bound, f"{r.seconds:.2f} s", r.note]
                for r in routes
            ],
        )
        proofs = outcome.proved_by
        claim = "no clustering is valid" if clash else f"{show(outcome.objective)} is optimal"
        if not outcome.agree:
            say("\n".join(["\nThe routes DISAGREE.", *outcome.contradictions]))
        elif all(route.status == "skipped" for route in routes):
            say("\nNo route was run, so nothing is checked.")
        elif len(proofs) > 1:
            say(f"\nThe routes agree: {len(proofs)} of them prove that {claim}.")
        else:
            proved = f"only {proofs[0]} proves that {claim}" if proofs else "none reached a proof"
            say(f"\nNo route contradicts another, but {proved}.")
    if outcome.agree and clash:
        raise clash
    if outcome.objective is None and any(route.status == "unfinished" for route in routes):
        raise NoClusteringFoundError("No route found a valid clustering in time.")
    return outcome.agree


def _witness_size(clash: "InfeasibleConstraintsError") -> int:
    return len(clash.must_link) + len(clash.cannot_link) + len(clash.side_constraints)


def _grade(
    inputs: "Inputs", k: int | None, metric: Any, path: Path, as_json: bool, options: dict[str, Any]
) -> bool:
    from linkmeans.algorithms.runtime.progress import progress
    from linkmeans.data.io.labels_file import read_labels
    from linkmeans.data.wording import show_gap
    from linkmeans.reporting.terminal import print_json, print_table, say
    from linkmeans.validation.grading import grade_labels

    labels = read_labels(path, inputs)
    problem = inputs.problem(k or inputs.n_clusters or int(labels.max()) + 1, metric)
    with progress("bound") as on_step:
        grade = grade_labels(problem, labels, verbose=on_step, **options)
    broken = {"must": grade.broken_must_link, "cannot": grade.broken_cannot_link}
    loads = [] if problem.sizes is None else _loads_outside(problem.sizes, labels, inputs)
    if as_json:
        names = ("valid", "sse", "objective", "lower_bound", "gap")
        print_json(
            {name: getattr(grade, name) for name in names}
            | {f"broken_{kind}_link": pairs for kind, pairs in broken.items()}
            | {"broken_size_limits": loads}
            | {"best_objective": grade.best.objective, "best_status": grade.best.status}
        )
        return grade.valid

    print_table(
        ["Clustering", "Objective", "Lower bound", "Gap"],
        [
            [path.name, grade.objective, grade.lower_bound, show_gap(grade.gap)],
            ["linkmeans", grade.best.objective, grade.lower_bound, show_gap(grade.best.gap)],
        ],
    )
    say()
    if grade.valid:
        kept = "hard link" if problem.sizes is None else "hard link and size limit"
        say(f"The labels keep every {kept}, and are within {show_gap(grade.gap)} of optimal.")
    for kind, pairs in broken.items():
        if len(pairs):
            shown = [f"({inputs.name(a)}, {inputs.name(b)})" for a, b in pairs[:_LINKS_SHOWN]]
            more = ", ..." if len(pairs) > _LINKS_SHOWN else ""
            say(f"The labels break {len(pairs):,} {kind}-link(s): {', '.join(shown)}{more}")
    if loads:
        say("The labels break the size limits of these clusters:")
        header = ["Cluster", "Its first row", "Size", "Least", "Most"]
        print_table(header, [list(line.values()) for line in loads])
    return grade.valid


def _loads_outside(sizes: "SizeLimits", labels: "Ints", inputs: "Inputs") -> list[dict[str, Any]]:
    """The clusters that break their limits. A row identifies each, as the file may name them."""
    loads = sizes.values(labels)
    return [
        {
            "cluster": j,
            "first_row": inputs.name(int((labels == j).argmax())) if j in labels else None,
            "load": loads[j],
            "size_min": sizes.lower[j],
            "size_max": sizes.upper[j],
        }
        for j in sizes.broken(labels).tolist()
    ]
