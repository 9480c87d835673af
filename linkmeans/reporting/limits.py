"""Each cluster's load against its limits, the side constraints, and what they all cost."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from linkmeans.algorithms.diagnostics.cluster_sizes import sizes, total_loads
from linkmeans.algorithms.diagnostics.limit_cost import LimitCost, limit_cost
from linkmeans.data.arrays import Floats
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.side_constraints import SideConstraints
from linkmeans.data.sizes import SizeLimits
from linkmeans.data.wording import show_gap
from linkmeans.reporting import drawing
from linkmeans.reporting.drawing import INK, RED
from linkmeans.reporting.formatting import LONGEST_NAME, number, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The package's stub can name only modules of its own folder.
__all__ = ["limit_cost"]

Table = tuple[list[str], list[list[str]]]

_DIGITS = 6  # enough to tell a load from a limit that it is close to
_NO_COST = 1e-9  # relative; the same clustering may be summed in another order
_BAR_WIDTH = 0.8


def limit_facts(
    problem: Problem, result: Result, cost: LimitCost | None, write: Callable[[float], str]
) -> list[tuple[str, str]]:
    """The headline figures. A ``Result`` keeps every limit, or it could not have been made."""
    lines = []
    if problem.has_loads:
        lines.append(("Cluster loads", _span(total_loads(problem, result))))
    if problem.sizes is not None:
        lines.append(("Size limits", f"all kept{_common_limits(problem, problem.sizes)}"))
    if problem.side_constraints is not None:
        lines.append(("Side constraints", f"all {len(problem.side_constraints):,} kept"))
    if cost is not None:
        lines.append(("Cost of limits", _cost_in_words(problem, cost, write)))
    return lines


def load_rows(problem: Problem, result: Result) -> Table:
    """The header, and a line for each cluster."""
    loads = total_loads(problem, result)
    columns = {
        "Cluster": list(map(str, range(problem.n_clusters))),
        "Rows": [f"{count:,}" for count in sizes(result)],
    }
    if problem.has_loads:
        columns["Load"] = list(map(_amount, loads))
    if (limits := problem.sizes) is not None:
        columns |= _against_limits(loads, limits)
    return list(columns), list(map(list, zip(*columns.values(), strict=True)))


def side_rows(side: SideConstraints, result: Result, most: int) -> Table:
    """The same for at ``most`` so many side constraints, those without room first.

    Pyomo may turn a relation round, so its sides are not shown, but only how far apart they are.
    """
    values = side.values(result.labels)
    room = np.minimum(values - side.lower, side.upper - values)
    has_room = room > side.tolerance
    lines = [
        [shorten(side.names[at], LONGEST_NAME), _amount(room[at]) if has_room[at] else "0"]
        for at in np.argsort(has_room, kind="stable")[:most]
    ]
    return ["Constraint", "Room to spare"], lines


def limit_fields(problem: Problem, result: Result, cost: LimitCost | None) -> dict[str, Any]:
    """The keys that loads and limits add to the JSON of ``cluster``."""
    limits = problem.sizes
    return {
        "loads": total_loads(problem, result),
        "size_min": None if limits is None else limits.lower,
        "size_max": None if limits is None else limits.upper,
        "objective_without_limits": None if cost is None else cost.without_limits,
    }


def draw_loads(problem: Problem, result: Result, *, ax: "Axes") -> None:
    """A bar for each cluster, with its limits as lines."""
    ax = drawing.axes(ax)
    clusters, loads = np.arange(problem.n_clusters), total_loads(problem, result)
    ax.bar(clusters, loads, _BAR_WIDTH, color=drawing.cluster_colours(problem.n_clusters))
    if (limits := problem.sizes) is not None:
        # A limit far above every load would flatten the bars.
        kinds = [
            ("at most", limits.upper, limits.upper <= 2 * loads.max(), RED),
            ("at least", limits.lower, limits.lower > 0, INK),
        ]
        for label, values, shown, colour in kinds:
            if shown.any():
                left, right = clusters[shown] - 0.5, clusters[shown] + 0.5
                ax.hlines(values[shown], left, right, colour, label=label, linewidth=1.2)
    ax.set(xlabel="cluster", ylabel="load" if problem.has_loads else "rows")
    ax.set_xlim(-0.5, problem.n_clusters - 0.5)
    drawing.whole_ticks(ax.xaxis)
    drawing.plain_ticks(ax.yaxis)
    drawing.legend_above(ax)


def _against_limits(loads: Floats, limits: SizeLimits) -> dict[str, list[str]]:
    """The columns of the limits that there are, and one that marks the loads at a limit."""
    lower, upper = np.where(limits.lower > 0, limits.lower, -np.inf), limits.upper
    columns = {
        title: [_amount(limit) if np.isfinite(limit) else "" for limit in values]
        for title, values in (("At least", lower), ("At most", upper))
        if np.isfinite(values).any()
    }
    cases = [lower == upper, loads >= upper - limits.tolerance, loads <= lower + limits.tolerance]
    return columns | {"": np.select(cases, ["", "full", "at its minimum"], "").tolist()}


def _common_limits(problem: Problem, limits: SizeLimits) -> str:
    """Nothing, unless all clusters have the same."""
    lower, upper = limits.lower[0], limits.upper[0]
    if (limits.lower != lower).any() or (limits.upper != upper).any():
        return ""
    if upper == np.inf:
        span = f"at least {_amount(lower)}"
    elif lower == 0:
        span = f"at most {_amount(upper)}"
    else:
        span = _span(np.array([lower, upper]))
    text = f": a load of {span} each" if problem.has_loads else f": {span} rows each"
    if problem.balance is None:
        return text
    mean = limits.loads.sum() / problem.n_clusters
    if max(upper - mean, mean - lower) > mean * problem.balance / 100 + limits.tolerance:
        return f"{text}, as equal as whole rows allow"
    return f"{text}, within {problem.balance:g}% of the mean" if problem.balance else text


def _cost_in_words(problem: Problem, cost: LimitCost, write: Callable[[float], str]) -> str:
    free = cost.without_limits
    if free is None:
        return "unknown; there was no time for a search without them"
    if cost.with_limits <= free * (1 + _NO_COST):
        return "none, as far as a search without them can tell"
    measure = "SSE and penalties" if problem.has_soft_links else "SSE"
    search = "a search that ran out of time" if cost.cut_short else "a search"
    more = show_gap(cost.with_limits / free - 1) if 0 < cost.with_limits < 10 * free else None
    amount = f"about {more or write(cost.with_limits - free)} more {measure}"
    return f"{amount}; without them, {search} found {write(free)}"


def _span(values: Floats) -> str:
    least, most = _amount(values.min()), _amount(values.max())
    return least if least == most else f"{least} to {most}"


def _amount(value: float) -> str:
    return number(value, _DIGITS)
