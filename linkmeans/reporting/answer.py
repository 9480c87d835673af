"""The answer to the user's files, for a terminal and as JSON."""

from dataclasses import asdict
from typing import Any

from linkmeans.algorithms.diagnostics.cluster_sizes import sizes
from linkmeans.algorithms.diagnostics.limit_cost import LimitCost
from linkmeans.algorithms.diagnostics.link_costs import LinkCost
from linkmeans.data.errors import listing
from linkmeans.data.io.inputs import Inputs
from linkmeans.data.named_metrics import metric_name
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.wording import show
from linkmeans.reporting.learning import learning_facts
from linkmeans.reporting.limits import load_rows
from linkmeans.reporting.summary import SIZES_LISTED, broken_rows, cautions, cost_rows, facts
from linkmeans.reporting.terminal import print_table, say

_LINKS_SHOWN = 5


def print_summary(
    inputs: Inputs,
    problem: Problem,
    result: Result,
    costs: list[LinkCost] | None,
    limits_cost: LimitCost | None,
) -> None:
    """The result's figures, the clusters' loads, and the links to look at."""
    lines = facts(problem, result, cost=limits_cost)
    if result.method == "guided":
        lines += learning_facts(inputs, result)
    else:
        for name, value in result.figures.items():
            lines.append((name.replace("_", " ").capitalize(), show(value)))
    if homes := inputs.cluster_of_label(result.labels):
        lines.append(("Labels", listing([f"{name} in {at}" for name, at in homes.items()], 30)))
    width = max(len(name) for name, _ in lines)
    for name, value in lines:
        say(f"{name:<{width}}  {value}")
    if (problem.sizes is not None or problem.has_loads) and problem.n_clusters <= SIZES_LISTED:
        say()
        print_table(*load_rows(problem, result))
    for caution in cautions(problem, result, inputs.name):
        say(f"\n{caution}")
    if result.broken_soft_links:
        table = broken_rows(result, inputs.name, inputs.origin, _LINKS_SHOWN)
        print_table(*table, title="\nBroken soft links, heaviest first:")
    if costs:
        table = cost_rows(costs[:_LINKS_SHOWN], result, inputs.name, inputs.origin)
        print_table(*table, title="\nConstraints that cost most, and so the likeliest mistakes:")


def as_fields(inputs: Inputs, result: Result, costs: list[LinkCost] | None) -> dict[str, Any]:
    """Rows are positions from 0, which ``ids`` translates."""
    soft_fields = ("a", "b", "kind", "weight")
    return {
        "method": result.method,
        "status": result.status,
        "stop_reason": result.stop_reason,
        "interrupted": result.stop_reason == "interrupted",
        "sse": result.sse,
        "penalty": result.penalty,
        "lower_bound": result.lower_bound,
        "gap": result.gap,
        "bound_source": result.bound_source,
        "bound_ignores": result.bound_ignores,
        "solver": result.solver,
        "cuts": len(result.cuts) if result.method == "tuy" else None,
        "seconds": result.seconds,
        "sizes": sizes(result),
        "columns": inputs.columns,
        "left_out": inputs.left_out,
        "standardized": inputs.source.standardize,
        "metric": metric_name(result.metric),
        "notes": inputs.notes,
        "centers": result.centers,
        "cluster_of_label": inputs.cluster_of_label(result.labels),
        "broken_soft_links": [
            dict(zip(soft_fields, link, strict=True)) for link in result.broken_soft_links
        ],
        "costliest": None if costs is None else list(map(asdict, costs)),
        "ids": None if inputs.ids is None else inputs.ids.to_numpy(),
        "labels": result.labels,
    }
