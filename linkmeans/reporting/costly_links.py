"""The links that cost most, as a list and as bars."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from linkmeans.algorithms.diagnostics.link_costs import LinkCost, link_costs
from linkmeans.reporting import drawing
from linkmeans.reporting.drawing import RED, literal
from linkmeans.reporting.user_table import Namer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The package's stub can name only modules of its own folder.
__all__ = ["link_costs", "plot_link_costs"]


def plot_link_costs(
    costs: Sequence[LinkCost], *, name: Namer = str, ax: "Axes | None" = None
) -> "Axes":
    """Plot a bar for each of the costliest links.

    Parameters
    ----------
    costs : list of LinkCost
        From `link_costs`.
    name : callable, default=str
        Gives the name of the row at a position.
    ax : matplotlib Axes, optional
        Where to draw. By default a new pyplot figure is made.

    Returns
    -------
    matplotlib Axes
        The plot.

    Examples
    --------
    >>> from linkmeans import ConstrainedKMeans, reporting
    >>> X = [[0], [1], [10], [11]]
    >>> model = ConstrainedKMeans(2, random_state=0).fit(X, must_link=[(1, 2)])
    >>> ax = reporting.plot_link_costs(reporting.link_costs(model, X))
    >>> ax.get_yticklabels()[0].get_text()
    'must: 1, 2'
    """
    ax = drawing.axes(ax)
    labels = []
    for cost in costs:
        rows = ", ".join(literal(str(name(row))) for row in cost.rows)
        labels.append(f"{cost.kind}: {rows}")
    ax.barh(range(len(costs)), [cost.saving for cost in costs], color=RED, tick_label=labels)
    ax.invert_yaxis()
    ax.set_xlabel("SSE saved without it")
    drawing.plain_ticks(ax.xaxis)
    return ax
