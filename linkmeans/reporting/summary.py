"""What the terminal and the report both say about a result."""

from collections.abc import Callable

import numpy as np

from linkmeans.algorithms.diagnostics.link_costs import LinkCost
from linkmeans.data.arrays import Ints, distinct_pairs
from linkmeans.data.errors import listing
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.wording import show, show_gap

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


def sizes(result: Result) -> Ints:
    return np.bincount(result.labels, minlength=len(result.centers))


def facts(problem: Problem, result: Result) -> list[tuple[str, str]]:
    """The result's headline figures, by name."""
    lines = [
        ("Method", f"{result.method}, {result.seconds:.2f} s"),
        ("Cluster sizes", listing([str(size) for size in sizes(result)], 30)),
        ("SSE", show(result.sse)),
        ("Constraints", _kept(problem)),
    ]
    if problem.has_soft_links:
        total, broken = len(problem.constraints.soft_pairs), len(result.broken_soft_links)
        lines.append(
            ("Soft links", f"{total - broken:,} of {total:,} kept, penalty {show(result.penalty)}")
        )
    if result.method == "tuy":
        lines.append(("Cuts", str(len(result.cuts))))
    lines.append(("Status", f"{result.status} ({_STOPS.get(result.stop_reason, 'stopped')})"))
    if result.lower_bound is None:
        return [*lines, ("Gap", "unknown; the exact method computes a bound")]
    source = _SOURCES.get(result.bound_source or "", "")
    bound = ", ".join(filter(None, [show(result.lower_bound), source]))
    return [*lines, ("Lower bound", bound), ("Gap", show_gap(result.gap))]


def cost_rows(
    costs: list[LinkCost], result: Result, name: Callable[[int], str], origin: Callable[..., str]
) -> tuple[list[str], list[list[str]]]:
    """The header and the rows of a table of the costliest links."""
    rows = [
        [
            f"#{rank}",
            "one row" if cost.kind == "row" else f"{cost.kind}-link",
            "  ↔  ".join(map(name, cost.rows)),
            f"{cost.saving:.4g}",
            show_gap(cost.saving / result.sse),
            origin(cost.rows, cost.kind != "cannot"),
        ]
        for rank, cost in enumerate(costs, 1)
    ]
    return ["", "Link", "Rows", "SSE saved", "Share", "Given in"], rows


def broken_rows(
    result: Result, name: Callable[[int], str], origin: Callable[..., str], most: int
) -> tuple[list[str], list[list[str]]]:
    """The same for the heaviest of the broken soft links."""
    heaviest = sorted(result.broken_soft_links, key=lambda link: -link[3])[:most]
    rows = [
        [f"{kind}-link", f"{name(a)}  ↔  {name(b)}", show(weight), origin((a, b), kind == "must")]
        for a, b, kind, weight in heaviest
    ]
    return ["Link", "Rows", "Weight", "Given in"], rows


def _kept(problem: Problem) -> str:
    """A ``Result`` keeps every hard link, or it could not have been made."""
    links = problem.constraints
    kinds = links.must_link, links.cannot_link
    must, cannot = (len(distinct_pairs(pairs, problem.n_rows)[0]) for pairs in kinds)
    return f"all kept: {must:,} must-link, {cannot:,} cannot-link" if must + cannot else "none"
