"""``--report``: the page about a clustering, in the terms of the user's files."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from linkmeans.algorithms.diagnostics.limit_cost import LimitCost
    from linkmeans.algorithms.diagnostics.link_costs import LinkCost
    from linkmeans.data.io.inputs import Inputs
    from linkmeans.data.k_choice import KChoice
    from linkmeans.data.problem import Problem
    from linkmeans.data.result import Result


def report_on_files(
    path: Path,
    inputs: "Inputs",
    problem: "Problem",
    result: "Result",
    init: Any,
    choice: "KChoice | None",
    limits_cost: "LimitCost | None",
) -> list["LinkCost"]:
    """Write the page, and return the costliest links. ``init`` is the start that the fit had."""
    import numpy as np

    from linkmeans.algorithms.runtime.progress import progress
    from linkmeans.data.wording import counted
    from linkmeans.reporting import link_costs, write_report

    with progress("report"):
        costs = link_costs(problem, result, quick=result.stop_reason == "interrupted")
        costs = [_as_given(cost, inputs) for cost in costs]
        write_report(
            path,
            problem,
            result,
            title=f"{inputs.source.data.name} in {counted(problem.n_clusters, 'cluster')}",
            table=inputs,
            costs=costs,
            limits_cost=limits_cost,
            earlier=init if np.ndim(init) == 1 else None,
            choice=choice,
        )
    return costs


def _as_given(cost: "LinkCost", inputs: "Inputs") -> "LinkCost":
    """A column ties each row to the first of its label or group. The later row is the suspect."""
    is_listed = inputs.links is not None and inputs.links.rows_of(cost.rows, True)
    if cost.kind == "must" and not is_listed:
        return replace(cost, kind="row", rows=cost.rows[1:])
    return cost
