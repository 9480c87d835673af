"""The rows in a plane, coloured by cluster, with their links."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from linkmeans.algorithms.diagnostics.cluster_sizes import sample_rows, sizes, tiny_clusters
from linkmeans.algorithms.diagnostics.link_costs import LinkCost
from linkmeans.algorithms.diagnostics.solved import problem_and_result
from linkmeans.data.arrays import Bools, Floats, Ints, group_means
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.reporting import drawing
from linkmeans.reporting.drawing import GREEN, INK, RED, SMALL_TEXT
from linkmeans.reporting.projection import project
from linkmeans.reporting.user_table import UserTable, user_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS_DRAWN = 20_000  # more would only hide each other

_LINKS_DRAWN = 150  # of each kind
_FEW_LINKS = 40  # more are drawn fainter
_MOST_NUMBERED = 60  # clusters; more numbers would cover the rows
_MOST_VECTOR_POINTS = 1000  # more are drawn as a bitmap, which keeps the file small
_TOTAL_DOT_AREA = 25_000  # square points, shared among the dots
_DOT_AREAS = (3, 36)  # the least and the most
_FAR = 1.0  # a row is far once it lies so many widths of the other clusters beyond them
_HIGHEST_TRUE_LATITUDE = 70  # nearer to a pole, a map true to scale would be a sliver
_EDGE = 0.15  # far rows are drawn so many widths beyond them


def plot_clusters(
    model: Any,
    X: Any,
    *,
    costs: Sequence[LinkCost] = (),
    columns: Sequence[str] | None = None,
    table: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the rows on their first two principal components, with their links.

    One or two columns are drawn as they are, and places as a map. Of very many rows or links a
    fixed sample is drawn. The far rows of tiny clusters stand at the edge, as crosses.

    Parameters
    ----------
    model : estimator, Pipeline or Problem
        A fitted clustering, or the problem that was solved.
    X : array-like of shape (n_rows, n_features), or Result
        The data that ``fit`` was given, or the result of the problem.
    costs : list of LinkCost, optional
        Links from `link_costs`, to mark in red with their rank.
    columns : list of str, optional
        The names of the columns. A data frame has its own.
    table : DataFrame, array or the result of `read_files`, optional
        The same rows in your own units, as in `write_report`.
    ax : matplotlib Axes, optional
        Where to draw. By default a new pyplot figure is made.

    Returns
    -------
    matplotlib Axes
        The plot.

    Examples
    --------
    >>> from linkmeans import ConstrainedKMeans, reporting
    >>> X = [[0, 1], [1, 0], [9, 8], [8, 9]]
    >>> model = ConstrainedKMeans(2, random_state=0).fit(X, must_link=[(0, 1)])
    >>> reporting.plot_clusters(model, X, columns=["mass", "length"]).get_xlabel()
    'mass'
    """
    problem, result = problem_and_result(model, X)
    terms = user_table(model, X, problem, table, columns)
    return draw_clusters(problem, result, terms, costs, ax=ax)


def draw_clusters(
    problem: Problem,
    result: Result,
    table: UserTable,
    costs: Sequence[LinkCost],
    *,
    ax: "Axes | None",
) -> "Axes":
    ax = drawing.axes(ax)
    rows = sample_rows(result, POINTS_DRAWN)
    in_tiny_cluster = tiny_clusters(problem, result)[result.labels]
    plane = project(problem, result, table, rows[~in_tiny_cluster[rows]])
    points, is_far = _bring_near(plane.points, in_tiny_cluster)
    colours = np.array(drawing.cluster_colours(problem.n_clusters))

    near, far = rows[~is_far[rows]], rows[is_far[rows]]
    ax.scatter(
        points[near, 0],
        points[near, 1],
        s=np.clip(_TOTAL_DOT_AREA / len(rows), *_DOT_AREAS),
        c=colours[result.labels[near]],
        linewidths=0,
        alpha=0.8,
        rasterized=len(rows) > _MOST_VECTOR_POINTS,
    )
    if len(far):
        far_colours = colours[result.labels[far]]
        x, y = points[far].T
        ax.scatter(x, y, c=far_colours, marker="x", label="lies far beyond this edge")
    _draw_links(ax, points, problem, result.labels)
    _mark_costs(ax, points, costs)
    _number_clusters(ax, points, problem, result, colours)

    for axis, column in zip((ax.xaxis, ax.yaxis), plane, strict=True):
        axis.set_label_text(drawing.literal(column.title))
        if column.is_date:
            drawing.date_ticks(axis)
        else:
            drawing.plain_ticks(axis)
    if problem.metric_name == "geographic":
        _shape_as_map(ax, points)
    if problem.n_features == 1:
        drawing.whole_ticks(ax.yaxis)
    drawing.legend_above(ax)
    return ax


def _shape_as_map(ax: "Axes", points: Floats) -> None:
    """A kilometre is as long eastwards as northwards, at the middle latitude."""
    middle = (points[:, 1].min() + points[:, 1].max()) / 2
    ax.set_aspect(1 / np.cos(np.radians(min(abs(middle), _HIGHEST_TRUE_LATITUDE))))
    if points[:, 0].max() > 180:
        ax.xaxis.set_major_formatter(lambda value, _: f"{180 - (180 - value) % 360:.8g}")


def _bring_near(points: Floats, in_tiny_cluster: Bools) -> tuple[Floats, Bools]:
    """The points with the far ones moved to the edge, and which those are."""
    usual = points[~in_tiny_cluster]
    low, high = usual.min(axis=0), usual.max(axis=0)
    width = np.where(high > low, high - low, np.inf)
    beyond = (points < low - _FAR * width) | (points > high + _FAR * width)
    at_edge = np.clip(points, low - _EDGE * width, high + _EDGE * width)
    is_far = beyond.any(axis=1)
    return np.where(is_far[:, None], at_edge, points), is_far


def _draw_links(ax: "Axes", points: Floats, problem: Problem, labels: Ints) -> None:
    from matplotlib.collections import LineCollection

    links = problem.constraints
    broken = links.broken_soft(labels)
    kinds = [
        ("must-link", links.must_link, INK, "solid"),
        ("cannot-link", links.cannot_link, INK, "dashed"),
        ("soft, kept", links.soft_pairs[~broken], GREEN, "dotted"),
        ("soft, broken", links.soft_pairs[broken], RED, "dotted"),
    ]
    for label, pairs, colour, dashes in kinds:
        if not len(pairs):
            continue
        if len(pairs) > _LINKS_DRAWN:
            label += f" ({_LINKS_DRAWN} of {len(pairs):,})"
            pairs = np.random.default_rng(0).choice(pairs, _LINKS_DRAWN, replace=False)
        lines = LineCollection(list(points[pairs]), label=label, colors=colour, linestyles=dashes)
        if colour != RED:
            lines.set(linewidth=0.8, alpha=0.55 if len(pairs) < _FEW_LINKS else 0.25)
        ax.add_collection(lines)


def _mark_costs(ax: "Axes", points: Floats, costs: Sequence[LinkCost]) -> None:
    for rank, cost in enumerate(costs, 1):
        ends = points[list(cost.rows)]
        ax.plot(
            *ends.T,
            marker="o",
            markerfacecolor="none",
            linestyle="dashed" if cost.kind == "cannot" else "solid",
            color=RED,
            label="costliest" if rank == 1 else None,
        )
        middle = tuple(ends.mean(axis=0))
        ax.annotate(f"#{rank}", middle, (4, 5), textcoords="offset points", color=RED)


def _number_clusters(
    ax: "Axes", points: Floats, problem: Problem, result: Result, colours: np.ndarray
) -> None:
    """Each number stands at its cluster's mean, or beside a tiny one, which it would hide."""
    occupied = np.flatnonzero(sizes(result))
    if len(occupied) > _MOST_NUMBERED or problem.n_features == 1:
        return
    means = group_means(points, np.ones(len(points)), result.labels, problem.n_clusters)
    if problem.metric_name == "geographic":  # A cluster may lie on both edges of a world map.
        middle = (points[:, 0].min() + points[:, 0].max()) / 2
        longitudes = middle + (result.centers[:, 1] - middle + 180) % 360 - 180
        means = np.column_stack([longitudes, result.centers[:, 0]]).clip(
            points.min(0), points.max(0)
        )
    tiny = tiny_clusters(problem, result)
    for cluster in occupied:
        ax.annotate(
            str(cluster),
            tuple(means[cluster]),
            (-15, 0) if tiny[cluster] else (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=SMALL_TEXT,
            bbox={"boxstyle": "circle,pad=0.2", "fc": "white", "ec": colours[cluster], "lw": 1.5},
        )
