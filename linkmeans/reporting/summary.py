"""What the terminal and the report both say about a result."""

from collections.abc import Callable

import numpy as np

from linkmeans.algorithms.diagnostics.cluster_sizes import sizes, tiny_clusters
from linkmeans.algorithms.diagnostics.limit_cost import LimitCost
from linkmeans.algorithms.diagnostics.link_costs import LinkCost
from linkmeans.data.arrays import Ints, distinct_pairs
from linkmeans.data.errors import listing
from linkmeans.data.named_metrics import NAMED_METRICS
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.wording import counted, show, show_gap
from linkmeans.reporting.formatting import number
from linkmeans.reporting.limits import limit_facts
from linkmeans.reporting.user_table import Namer, Origin

SIZES_LISTED = 30  # of more clusters, the range is given
_TINY_ROWS_NAMED = 5
_STOPS = {
    "converged": "converged",
    "proved": "proved",
    "max_cuts": "stopped at the limit on cuts",
    "max_stalled_cuts": "stopped after several cuts without gain",
    "no_uncut_point": "found no uncut clustering to go on from",
    "max_iter": "stopped at the limit on iterations",
    "bound_stalled": "the bound stopped improving",
    "time_limit": "stopped at the time limit",
    "interrupted": "interrupted: this is the best answer so far",
}
_SOURCES = {
    "certificate": "with a certificate",
    "solver": "on the solver's word",
    "enumeration": "by enumeration",
}


def facts(
    problem: Problem,
    result: Result,
    write: Callable[[float], str] = show,
    cost: LimitCost | None = None,
) -> list[tuple[str, str]]:
    """The result's headline figures, by name. ``write`` gives the text of an SSE or its like."""
    lines = [
        ("Method", f"{result.method}, {result.seconds:.2f} s"),
        ("Cluster sizes", _sizes_in_words(result)),
        ("SSE", _sse_in_words(problem, result, write)),
        ("Constraints", _hard_links(problem)),
    ]
    if problem.has_soft_links:
        total = len(problem.constraints.soft_pairs)
        kept = total - len(result.broken_soft_links)
        lines.append(("Soft links", f"{kept:,} of {total:,} kept, penalty {write(result.penalty)}"))
    lines += limit_facts(problem, result, cost, write)
    if result.solver is not None:
        lines.append(("Solver", result.solver))
    if result.method == "tuy":
        lines.append(("Cuts", str(len(result.cuts))))
    lines.append(("Status", f"{result.status} ({_STOPS.get(result.stop_reason, 'stopped')})"))
    if result.lower_bound is None:
        why = "the exact method computes a bound"
        if result.method == "exact":
            why = "no bound was proved"
        return [*lines, ("Gap", f"unknown; {why}")]
    bound = write(result.lower_bound)
    if result.bound_source is not None:
        bound += f", {_SOURCES[result.bound_source]}"
    if result.bound_ignores is not None:
        bound += f"; it leaves out the {result.bound_ignores}"
        if result.status != "optimal":
            bound += ", so the true gap may be far smaller"
    return [*lines, ("Lower bound", bound), ("Gap", show_gap(result.gap))]


def cautions(problem: Problem, result: Result, name: Namer) -> list[str]:
    """What to know about tiny and empty clusters before the others are relied on."""
    counts = sizes(result)
    tiny = np.flatnonzero(tiny_clusters(problem, result))
    found = []
    if len(tiny):
        rows = np.flatnonzero(np.isin(result.labels, tiny))
        found.append(
            f"{_clusters_are(tiny)} tiny, with {counted(len(rows), 'row')}: "
            f"{name_rows(rows, name, _TINY_ROWS_NAMED)}. A tiny cluster may be a rare kind, but "
            "often holds outliers or typing errors, and leaves one cluster fewer for the rest."
        )
    if not counts.all():
        found.append(f"{_clusters_are(np.flatnonzero(counts == 0))} empty.")
    return found


def name_rows(rows: Ints, name: Namer, most: int) -> str:
    """The names of the first few ``rows``, and how many more there are."""
    names = ", ".join(map(name, rows[:most].tolist()))
    return names if len(rows) <= most else f"{names} and {len(rows) - most:,} more"


def cost_rows(
    costs: list[LinkCost], result: Result, name: Namer, origin: Origin
) -> tuple[list[str], list[list[str]]]:
    """The header and the rows of a table of the costliest links."""
    rows = [
        [
            f"#{rank}",
            "one row" if cost.kind == "row" else f"{cost.kind}-link",
            "  ↔  ".join(map(name, cost.rows)),
            number(cost.saving),
            show_gap(cost.saving / result.sse),
            origin(cost.rows, cost.kind != "cannot"),
        ]
        for rank, cost in enumerate(costs, 1)
    ]
    return ["", "Link", "Rows", "SSE saved", "Share", "Given in"], rows


def broken_rows(
    result: Result, name: Namer, origin: Origin, most: int
) -> tuple[list[str], list[list[str]]]:
    """The same for the heaviest of the broken soft links."""
    heaviest = sorted(result.broken_soft_links, key=lambda link: -link[3])[:most]
    rows = [
        [f"{kind}-link", f"{name(a)}  ↔  {name(b)}", show(weight), origin((a, b), kind == "must")]
        for a, b, kind, weight in heaviest
    ]
    return ["Link", "Rows", "Weight", "Given in"], rows


def _sse_in_words(problem: Problem, result: Result, write: Callable[[float], str]) -> str:
    if problem.metric_name == "cosine":
        # The cosines of a cluster's unit vectors with their mean average to that mean's length.
        lengths = np.linalg.norm(result.centers, axis=1)[result.labels]
        cosine = np.average(lengths, weights=problem.sample_weight)
        return f"{write(result.sse)} of the unit vectors; mean cosine to the centre {cosine:.3f}"
    unit = "" if problem.metric_name is None else NAMED_METRICS[problem.metric_name].unit
    if not unit:
        return write(result.sse)
    typical = number(np.sqrt(result.sse / problem.sample_weight.sum()), 3)
    return f"{write(result.sse)} {unit}², or typically {typical} {unit} to the centre"


def _sizes_in_words(result: Result) -> str:
    counts = sizes(result)
    if len(counts) > SIZES_LISTED and np.ptp(counts) == 0:
        return f"{counts[0]:,} each"
    if len(counts) > SIZES_LISTED:
        return f"from {counts.min():,} to {counts.max():,}, median {number(np.median(counts))}"
    separator = "; " if counts.max() >= 1000 else ", "  # where commas part thousands
    return separator.join(f"{count:,}" for count in counts)


def _clusters_are(clusters: Ints) -> str:
    if len(clusters) == 1:
        return f"Cluster {clusters[0]} is"
    return f"Clusters {listing(list(map(str, clusters)))} are"


def _hard_links(problem: Problem) -> str:
    """A ``Result`` keeps every hard link, or it could not have been made."""
    links = problem.constraints
    must = len(distinct_pairs(links.must_link, problem.n_rows)[0])
    cannot = len(distinct_pairs(links.cannot_link, problem.n_rows)[0])
    if must + cannot:
        return f"all kept: {must:,} must-link, {cannot:,} cannot-link"
    if problem.has_limits:
        return "no hard links"
    return "no hard ones" if problem.has_soft_links else "none"
