"""Plots of a clustering's profiles, its progress and the evidence on k."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from linkmeans.algorithms.diagnostics.cluster_sizes import sizes
from linkmeans.algorithms.diagnostics.solved import problem_and_result, result_of
from linkmeans.algorithms.methods import METHODS
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.k_choice import KChoice
from linkmeans.data.result import Result, Step
from linkmeans.reporting import drawing
from linkmeans.reporting.drawing import BLUE, GREEN, GREY, INK, RED, literal
from linkmeans.reporting.profiles import MOST_QUANTITIES, Profiles, most_telling
from linkmeans.reporting.user_table import user_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS = 30  # clusters named on an axis
_VISIBLE_PROGRESS = 1e-3  # relative; a smaller change would fill a plot, and mean nothing


def plot_profiles(
    model: Any,
    X: Any,
    *,
    columns: Sequence[str] | None = None,
    table: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot how far each cluster's means are from the overall means, in standard deviations.

    Up to 30 columns of numbers or dates are shown, those on which the clusters differ most. Tiny
    clusters have no say in the scale.

    Parameters
    ----------
    model : estimator, Pipeline or Problem
        A fitted clustering, or the problem that was solved.
    X : array-like of shape (n_rows, n_features), or Result
        The data that ``fit`` was given, or the result of the problem.
    columns : list of str, optional
        The names of the columns. A data frame has its own.
    table : DataFrame, array or the result of `read_files`, optional
        The same rows in your own columns, as in `write_report`.
    ax : matplotlib Axes, optional
        Where to draw. By default a new pyplot figure is made.

    Returns
    -------
    matplotlib Axes
        A heat map, with a line for each cluster.

    Examples
    --------
    >>> from linkmeans import ConstrainedKMeans, reporting
    >>> X = [[0], [0], [4], [4]]
    >>> model = ConstrainedKMeans(2, init=[0, 0, 1, 1]).fit(X)
    >>> reporting.plot_profiles(model, X).images[0].get_array().tolist()
    [[-1.0], [1.0]]
    """
    problem, result = problem_and_result(model, X)
    profiles = Profiles(problem, result, user_table(model, X, problem, table, columns))
    if not profiles.quantities:
        raise ValueError("The table has no column of numbers or dates to plot.")
    return draw_profiles(profiles, np.flatnonzero(sizes(result)), ax=ax)


def draw_profiles(profiles: Profiles, clusters: Ints, *, ax: "Axes | None") -> "Axes":
    ax = drawing.axes(ax)
    shown = most_telling(profiles.quantities, MOST_QUANTITIES)
    scores = np.column_stack([profile.scores[clusters] for profile in shown])
    limit = profiles.colour_range(shown)
    image = ax.imshow(
        scores,
        cmap=drawing.SCORE_COLOURS,
        vmin=-limit,
        vmax=limit,
        aspect="auto",
        interpolation="nearest",
    )
    extend = "both" if (np.abs(scores) > limit).any() else "neither"
    ax.figure.colorbar(image, ax=ax, label="standard deviations", extend=extend)
    names = [literal(profile.column.name) for profile in shown]
    ax.set_xticks(range(len(shown)), names, rotation=45, ha="right", rotation_mode="anchor")
    step = len(clusters) // _MOST_TICKS + 1
    ax.set_yticks(range(0, len(clusters), step), clusters[::step])
    ax.tick_params(labelsize=drawing.SMALL_TEXT)
    ax.set_ylabel("cluster")
    return ax


def plot_convergence(model: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the best objective and the lower bound over time, with the point of each cut.

    Parameters
    ----------
    model : estimator, Pipeline or Result
        A fitted clustering, or its result.
    ax : matplotlib Axes, optional
        Where to draw. By default a new pyplot figure is made.

    Returns
    -------
    matplotlib Axes
        The plot.

    Examples
    --------
    >>> from linkmeans import ConstrainedKMeans, reporting
    >>> model = ConstrainedKMeans(2, random_state=0).fit([[0], [1], [10], [11]])
    >>> reporting.plot_convergence(model).get_ylabel()
    'SSE'
    """
    result = result_of(model)
    ax = drawing.axes(ax)
    seconds, best, bounds, visited = _progress(result)
    ax.step(seconds, best, ".-", where="post", color=BLUE, label="best objective")
    if np.isfinite(bounds).any():
        ax.step(seconds, bounds, ".-", where="post", color=GREEN, label="lower bound")
    if np.isfinite(visited).any():
        ax.plot(seconds, visited, ".", color=GREY, label="SSE at each step")

    measure = "SSE + penalties" if result.penalty else "SSE"
    if _has_own_objective(result):
        measure = "the method's own objective"
    ax.set(xlabel="seconds", ylabel=measure)
    drawing.plain_ticks(ax.yaxis)
    drawing.legend_above(ax)
    return ax


def shows_progress(result: Result) -> bool:
    """Whether ``plot_convergence`` would draw anything but flat lines."""
    for series in _progress(result)[1:]:
        values = series[np.isfinite(series)]
        if len(values) and np.ptp(values) > _VISIBLE_PROGRESS * np.abs(values).max():
            return True
    return False


def _progress(result: Result) -> Floats:
    """(4, steps) the seconds, best objective, lower bound and each step's own SSE, or NaN."""
    steps = [step for step in result.history if np.isfinite(step.incumbent)]
    last = steps[-1].incumbent if _has_own_objective(result) else result.objective
    steps.append(Step("end", result.seconds, last, result.lower_bound))
    values = [(step.seconds, step.incumbent, step.lower_bound, step.sse) for step in steps]
    return np.array(values, np.float64).T


def _has_own_objective(result: Result) -> bool:
    """Whether the history records something other than the SSE, as a mixture's does."""
    method = METHODS.get(result.method)
    if method is None or method.estimator in (None, "ConstrainedKMeans"):
        return False
    return any(np.isfinite(step.incumbent) for step in result.history)


def plot_k_choice(choice: KChoice, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the silhouette, the agreement with held-out links and the SSE for each k.

    Parameters
    ----------
    choice : KChoice
        From `linkmeans.choose_k`.
    ax : matplotlib Axes, optional
        Where to draw. By default a new pyplot figure is made.

    Returns
    -------
    matplotlib Axes
        The plot, on which the chosen k and those that are ruled out are marked.

    Examples
    --------
    >>> from linkmeans import Problem, choose_k, reporting
    >>> choice = choose_k(Problem([[0], [1], [10], [11]], 2), [2, 3], random_state=0)
    >>> reporting.plot_k_choice(choice).get_legend_handles_labels()[1]
    ['silhouette', 'chosen']
    """
    ax = drawing.axes(ax)
    evidence = choice.table()
    silhouettes = evidence["silhouette"].astype(float)
    agreements = evidence["agreement"].astype(float)
    ax.plot(silhouettes, "o-", color=BLUE, label="silhouette")
    if agreements.notna().any():
        ax.plot(agreements, "s-", color=GREEN, label="agreement with held-out links")
    ax.axvline(choice.k, color=INK, linestyle="dashed", linewidth=1, label="chosen")

    contradicted = silhouettes[evidence["contradicted"]]
    if len(contradicted):
        ax.plot(
            contradicted, "x", color=RED, markersize=11, label="held-out links speak against it"
        )
    for place, k in enumerate(evidence.index[evidence["outcome"] == "impossible"]):
        label = "impossible" if place == 0 else None
        ax.axvspan(k - 0.5, k + 0.5, color=GREY, alpha=0.25, linewidth=0, label=label)
    ax.set(xlabel="number of clusters", ylabel="higher is better")
    drawing.whole_ticks(ax.xaxis)
    drawing.legend_above(ax)

    right = ax.twinx()
    right.plot(evidence["sse"].astype(float), ".:", color=INK, linewidth=1)
    right.set(ylabel="SSE (dotted)", ylim=(0, None))
    right.spines["top"].set_visible(False)
    drawing.plain_ticks(right.yaxis)
    return ax
