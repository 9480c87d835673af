"""One HTML page about one clustering."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from linkmeans.algorithms.diagnostics.link_costs import LinkCost, link_costs
from linkmeans.data.arrays import Floats, group_means
from linkmeans.data.files import require_extra
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.reporting import page, plots
from linkmeans.reporting.summary import broken_rows, cost_rows, facts, sizes

_MOST_BROKEN, _MOST_CLUSTERS, _MARKED = 100, 200, 3


def write_report(
    path: str | Path,
    problem: Problem,
    result: Result,
    *,
    title: str = "Clustering report",
    columns: Sequence[str] | None = None,
    name: plots.Namer = str,
    origin: Callable[[tuple[int, ...], bool], str] = lambda rows, together: "",
    costs: list[LinkCost] | None = None,
    unscaled: Floats | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Write a page that needs no other file and no network.

    Row i is called ``name(i)``, and ``origin(rows, together)`` says where a link was given.
    ``costs`` are computed by ``link_costs`` unless given. The clusters' means are taken from
    ``unscaled``, the data before any scaling, if that is given.
    """
    require_extra("matplotlib", "plot", "The report")
    costs = link_costs(problem, result) if costs is None else costs
    marked = [cost for cost in costs[:_MARKED] if cost.saving > costs[0].saving / 5]
    draw = partial(plots.plot_clusters, problem, result, costs=marked, columns=columns)
    parts = [
        page.definitions(facts(problem, result)),
        page.section("Clusters and links", page.figure(draw, "The rows by cluster", 5.6)),
        page.section("Constraints that cost most", *_costs(costs, result, name, origin)),
    ]
    if broken := len(result.broken_soft_links):
        shown = f"The {_MOST_BROKEN} heaviest of {broken:,}. " if broken > _MOST_BROKEN else ""
        explanation = page.paragraph(
            f"{shown}Keeping these would have cost more than it was worth."
        )
        table = page.table(*broken_rows(result, name, origin, _MOST_BROKEN))
        parts.append(page.section("Broken soft links", explanation, table))
    parts.append(page.section("Cluster profiles", *_profiles(problem, result, columns, unscaled)))
    progress = page.figure(partial(plots.plot_convergence, result), "Objective and bound", 3.0)
    parts.append(page.section("Convergence", progress))
    if notes:
        parts.append(page.section("How the files were read", *map(page.paragraph, notes)))
    page.write_page(path, title, parts)


def _costs(
    costs: list[LinkCost], result: Result, name: plots.Namer, origin: Callable[..., str]
) -> list[str]:
    if not costs:
        return [page.paragraph("No link was found that holds the clustering back by itself.")]
    explanation = (
        "Without the link, and with all others kept, the SSE falls by at least this much. "
        "A link that costs far more than the rest is the likeliest mistake: check it first."
    )
    return [page.paragraph(explanation), page.table(*cost_rows(costs, result, name, origin))]


def _profiles(
    problem: Problem, result: Result, columns: Sequence[str] | None, unscaled: Floats | None
) -> list[str]:
    shown, k = plots.profile(problem, result)[1], problem.n_clusters
    values = (problem.X if unscaled is None else unscaled)[:, shown]
    means = group_means(values, problem.sample_weight, result.labels, k)
    counts = sizes(result)
    names = plots.column_names(problem, columns)
    rows = [
        [str(cluster), f"{counts[cluster]:,}", *(f"{mean:.5g}" for mean in means[cluster])]
        for cluster in np.flatnonzero(counts)[:_MOST_CLUSTERS]
    ]
    scope = f", on the {len(shown)} most telling columns" if len(shown) < len(names) else ""
    scope += f", for the first {_MOST_CLUSTERS}" if np.count_nonzero(counts) > len(rows) else ""
    draw = partial(plots.plot_profiles, problem, result, columns=columns)
    return [
        page.paragraph(f"Each cluster's means{scope}, and their distance from the overall means."),
        page.table(["Cluster", "Rows", *(names[column] for column in shown)], rows),
        page.figure(draw, "Cluster means as standard scores", min(2.3 + 0.22 * k, 8.0)),
    ]
