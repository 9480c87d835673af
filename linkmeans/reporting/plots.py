"""Pictures of a result. Each draws on the axes it is given, or else on a new pyplot figure."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from linkmeans.algorithms.diagnostics.link_costs import LinkCost
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.files import require_extra
from linkmeans.data.metric import in_metric
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, Step
from linkmeans.data.spread import standardiser

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Namer = Callable[[int], str]

_MOST_POINTS, _MOST_LINKS, _MOST_COLUMNS = 20_000, 150, 24
_INK, _ALARM = "#3b4252", "#c81e3c"


def cluster_colours(n_clusters: int) -> list[str]:
    """The colour of each cluster in every plot. None is the red that marks a suspect link."""
    from matplotlib import colormaps, colors

    distinct = [colour for at, colour in enumerate(colormaps["tab10"](range(10))) if at != 3]
    many = colormaps["turbo"](np.linspace(0.02, 0.85, n_clusters))
    return [colors.to_hex(c) for c in (distinct[:n_clusters] if n_clusters <= 9 else many)]


def plot_clusters(
    problem: Problem,
    result: Result,
    *,
    costs: Sequence[LinkCost] = (),
    columns: Sequence[str] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The rows on their first two principal components, with their links.

    ``costs``, from ``link_costs``, are marked in red with their rank. Of very many rows or links
    a fixed sample is drawn.
    """
    ax = _axes(ax)
    from matplotlib.collections import LineCollection

    rows = _sample(np.arange(problem.n_rows), _MOST_POINTS)
    project, titles = _projection(problem, rows, columns)
    colours = np.array(cluster_colours(problem.n_clusters))
    size = float(np.clip(9000 / len(rows), 3, 36))
    (x, y), fill = project(problem.X[rows]).T, colours[result.labels[rows]]
    ax.scatter(x, y, size, fill, linewidths=0, alpha=0.8, rasterized=len(rows) > 1000)

    def lines(pairs: Ints, label: str, **style: Any) -> None:
        if len(pairs):
            shown = _sample(pairs, _MOST_LINKS)
            part = f" ({len(shown)} of {len(pairs):,})" if len(shown) < len(pairs) else ""
            ends = project(problem.X[shown.ravel()]).reshape(-1, 2, 2)
            ax.add_collection(LineCollection(list(ends), label=label + part, **style))

    links = problem.constraints
    faint = {"linewidths": 0.8, "alpha": 0.55 if len(links.must_link) < 40 else 0.25}
    lines(links.must_link, "must-link", colors=_INK, **faint)
    lines(links.cannot_link, "cannot-link", colors=_INK, linestyles="dashed", **faint)
    broken = links.broken_soft(result.labels)
    lines(links.soft_pairs[~broken], "soft, kept", colors="#2a7f62", linestyles="dotted", **faint)
    lines(links.soft_pairs[broken], "soft, broken", colors=_ALARM, linestyles="dotted")
    for rank, cost in enumerate(costs, 1):
        ends = project(problem.X[list(cost.rows)])
        dashes = "--" if cost.kind == "cannot" else "-"
        label = "costliest" if rank == 1 else None
        ax.plot(*ends.T, "o", ls=dashes, color=_ALARM, mfc="none", lw=1.4, label=label)
        where = tuple(ends.mean(axis=0))
        ax.annotate(f"#{rank}", where, (4, 5), textcoords="offset points", color=_ALARM)

    for cluster in np.unique(result.labels)[:60]:
        ring = {"boxstyle": "circle", "fc": "white", "ec": colours[cluster], "lw": 2}
        x, y = project(result.centers[[cluster]])[0]
        ax.text(x, y, str(cluster), ha="center", va="center", fontsize=9, bbox=ring)
    ax.set(xlabel=_literal(titles[0]), ylabel=_literal(titles[1]))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, ncols=5, loc="lower left", bbox_to_anchor=(0, 1), fontsize=9)
    return ax


def plot_convergence(result: Result, *, ax: "Axes | None" = None) -> "Axes":
    """The best objective and the lower bound over time, with the point of each cut."""
    ax = _axes(ax)
    steps = [step for step in result.history if np.isfinite(step.incumbent)]
    # Mixtures and their like record an objective of their own, which the SSE does not continue.
    own = bool(steps) and not np.isclose(steps[-1].incumbent, result.objective, rtol=1e-3)
    own = own and result.method not in ("search", "exact", "tuy", "cop")
    last = steps[-1].incumbent if own else result.objective
    steps.append(Step("end", result.seconds, last, result.lower_bound))
    seconds = [step.seconds for step in steps]
    best, bounds, visited = np.array([(s.incumbent, s.lower_bound, s.sse) for s in steps], float).T
    ax.step(seconds, best, ".-", where="post", color="#1f77b4", label="best objective")
    if np.isfinite(bounds).any():
        ax.step(seconds, bounds, ".-", where="post", color="#2a7f62", label="lower bound")
    if np.isfinite(visited).any():
        ax.scatter(seconds, visited, 14, "#9aa3b2", label="SSE at each step")
    measure = "SSE + penalties" if result.penalty else "SSE"
    ax.set(xlabel="seconds", ylabel="the method's own objective" if own else measure)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.legend(frameon=False, fontsize=9)
    return ax


def plot_profiles(
    problem: Problem,
    result: Result,
    *,
    columns: Sequence[str] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """How far each cluster's mean is from the overall mean, in standard deviations."""
    ax = _axes(ax)
    clusters = np.unique(result.labels)
    scores, shown = profile(problem, result)
    scores = scores[np.ix_(clusters, shown)]
    reach = max(np.abs(scores).max(), 1.0)
    image = ax.imshow(scores, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="standard deviations")
    names = [_literal(column_names(problem, columns)[column]) for column in shown]
    ax.set_xticks(range(len(shown)), names, rotation=30, ha="right")
    every = len(clusters) // 30 + 1
    ax.set_yticks(range(0, len(clusters), every), clusters[::every])
    ax.set_ylabel("cluster")
    return ax


def plot_link_costs(
    costs: Sequence[LinkCost], *, name: Namer = str, ax: "Axes | None" = None
) -> "Axes":
    """A bar for each of the ``costs`` from ``link_costs``, with row i called ``name(i)``."""
    ax = _axes(ax)
    labels = [f"{cost.kind}: {', '.join(_literal(name(r)) for r in cost.rows)}" for cost in costs]
    ax.barh(range(len(costs)), [cost.saving for cost in costs], color=_ALARM, tick_label=labels)
    ax.invert_yaxis()
    ax.set_xlabel("SSE saved without it")
    return ax


def profile(problem: Problem, result: Result) -> tuple[Floats, Ints]:
    """The centres as standard scores, and the columns on which they differ most."""
    weights = problem.sample_weight
    origin, scales = standardiser(problem.X, weights)
    scores = (result.centers - origin) * scales
    telling = np.bincount(result.labels, weights, problem.n_clusters) @ scores**2
    return scores, np.sort(np.argsort(-telling, kind="stable")[:_MOST_COLUMNS])


def column_names(problem: Problem, columns: Sequence[str] | None) -> list[str]:
    if columns is None:
        return [f"x{column}" for column in range(problem.n_features)]
    if len(columns) != problem.n_features:
        raise ValueError(f"columns has {len(columns)} names for {problem.n_features} columns.")
    return list(map(str, columns))


def _projection(
    problem: Problem, rows: Ints, columns: Sequence[str] | None
) -> tuple[Callable[[Floats], Floats], list[str]]:
    """A map into the plane that keeps most of the distances, and the names of its axes."""
    names = column_names(problem, columns)
    if problem.n_features <= 2:
        return lambda points: points[:, [0, -1]], [names[0], names[-1]]
    from sklearn.decomposition import PCA

    def place(points: Floats) -> Floats:
        factors = problem.factors if problem.shared_metric else None
        return in_metric(points - problem.X[0], factors)[0]

    with np.errstate(invalid="ignore"):  # rows that are all alike have no variance to share out
        pca = PCA(2, random_state=0).fit(place(problem.X[np.resize(rows, max(len(rows), 2))]))
    shares = np.nan_to_num(pca.explained_variance_ratio_)
    titles = [f"component {at + 1} ({share:.0%} of variance)" for at, share in enumerate(shares)]
    return lambda points: pca.transform(place(points)), titles


def _sample(items: Ints, most: int) -> Ints:
    return items if len(items) <= most else np.random.default_rng(0).choice(items, most, False)


def _literal(text: str) -> str:
    """A short label that matplotlib will not take for mathematics."""
    text = "".join(filter(str.isprintable, text))
    return (text if len(text) <= 36 else text[:35] + "…").replace("$", r"\$")


def _axes(ax: "Axes | None") -> "Axes":
    require_extra("matplotlib", "plot", "Plotting")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax
