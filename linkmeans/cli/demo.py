"""``linkmeans demo``: the four methods side by side on iris, ending in a proof."""

from typing import TYPE_CHECKING, Any

import click

from linkmeans.cli.options import json_option, seed_option, solver_option

if TYPE_CHECKING:
    from linkmeans.data.problem import Problem

_TITLES = {"cop": "COP-kmeans", "tuy": "Tuy's cuts", "search": "Search", "exact": "Exact"}
_ITEMS = 44, 26  # must-linked and cannot-linked rows, two to a link


def iris_problem(seed: int, k: int | None = None) -> tuple["Problem", Any]:
    """Iris with links drawn from its species, and those species."""
    from linkmeans.data.datasets import load_dataset
    from linkmeans.data.problem import Problem
    from linkmeans.validation.samplers import sample_items

    iris = load_dataset("iris")
    links = sample_items(iris.y, *_ITEMS, seed)
    return Problem(iris.X, k or iris.n_classes, **links._asdict()), iris.y


@click.command()
@solver_option
@seed_option
@json_option
def demo(solver: str, seed: int, as_json: bool) -> None:
    """Cluster iris by COP-kmeans, Tuy's cuts, the search and a proof. Needs no files."""
    from linkmeans.algorithms.solve import solve
    from linkmeans.data.wording import show, show_gap
    from linkmeans.models.solver import Backend
    from linkmeans.reporting.terminal import print_json, print_table, say
    from linkmeans.validation import adjusted_rand, verify_certificate

    Backend(solver).require()  # Loading Pyomo now also keeps that out of the times.
    problem, species = iris_problem(seed)
    results = {}
    for method in _TITLES:
        options: dict[str, Any] = {"solver": solver} if method == "tuy" else {}
        results[method] = solve(problem, method, random_state=seed, verbose=True, **options)
    certificate = results["exact"].certificate
    assert certificate is not None
    proof = verify_certificate(problem, certificate)

    lines = {
        method: {
            "sse": result.sse,
            "cuts": len(result.cuts) if method == "tuy" else None,
            "status": result.status,
            "stop_reason": result.stop_reason,
            "lower_bound": result.lower_bound,
            "adjusted_rand": round(adjusted_rand(species, result.labels), 3),
            "seconds": round(result.seconds, 3),
        }
        for method, result in results.items()
    }
    if as_json:
        print_json({"methods": lines, "lower_bound": proof.lower_bound, "gap": proof.gap})
        return
    say(
        f"Iris: {problem.n_rows} flowers in {problem.n_clusters} clusters, with {_ITEMS[0] // 2} "
        f"must-links and {_ITEMS[1] // 2} cannot-links drawn from the species.\n"
    )
    print_table(
        ["Method", "SSE", "Cuts", "Status", "Stop", "Lower bound", "Adjusted Rand", "Seconds"],
        [[_TITLES[method], *line.values()] for method, line in lines.items()],
    )
    say(
        f"\nProved: no clustering with these links has an SSE below {show(proof.lower_bound)},"
        f"\nwhich is within {show_gap(proof.gap)} of the one found. The certificate was verified"
        " from the raw data."
    )
