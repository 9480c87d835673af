"""``--report``: the page about a clustering, in the terms of the user's files."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from linkmeans.algorithms.diagnostics.link_costs import LinkCost
    from linkmeans.data.io.inputs import Inputs
    from linkmeans.data.problem import Problem
    from linkmeans.data.result import Result


def write_page(
    path: Path, inputs: "Inputs", problem: "Problem", result: "Result"
) -> list["LinkCost"]:
    from linkmeans.algorithms.diagnostics.link_costs import link_costs
    from linkmeans.algorithms.runtime.progress import progress
    from linkmeans.reporting.report import write_report

    with progress("report"):
        costs = link_costs(problem, result, quick=result.stop_reason == "interrupted")
        # A column ties each row to the first of its label or group. The later row is the suspect.
        for at, cost in enumerate(costs):
            if cost.kind == "must" and not (inputs.links and inputs.links.rows_of(cost.rows, True)):
                costs[at] = replace(cost, kind="row", rows=cost.rows[1:])
        write_report(
            path,
            problem,
            result,
            title=f"{inputs.source.data.name} in {problem.n_clusters} clusters",
            columns=inputs.feature_names,
            name=inputs.name,
            origin=inputs.origin,
            costs=costs,
            unscaled=inputs.raw,
            notes=inputs.account(),
        )
    return costs
