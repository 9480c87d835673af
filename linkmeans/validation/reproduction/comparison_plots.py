"""The plots of a reproduction, from its tidy tables. Each can be read without the report."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from linkmeans.data.files import atomic
from linkmeans.validation.reproduction.captions import TITLES, Tables, case_names

_BLUE, _RED, _GREEN, _GREY = "#0072b2", "#d55e00", "#009e73", "#7b8494"
_VERDICTS = {
    "matches": (_GREEN, "o"),
    "within the spread": (_BLUE, "s"),
    "differs": (_RED, "D"),
    "not decided": ("#e69f00", "P"),
    "known erratum": ("#cc79a7", "^"),
    "not published": (_GREY, "v"),
}
_NAMES = {
    "kmeans": "k-means",
    "cop_kmeans": "COP-kmeans",
    "em": "EM",
    "constrained_em": "constrained EM",
    "ecs_em": "ECs EM",
    "default": "linkmeans default",
    "search": "linkmeans search",
    "cut": "cuts",
    "cop_xnjr": "COP-kmeans, XNJR",
    "cut_xnjr": "cuts, XNJR",
    "cop_rca": "COP-kmeans, RCA",
    "cut_rca": "cuts, RCA",
    "em_rca": "EM RCA",
    "wekaut": "MPCK-means (wekaUT)",
}
# The files that set published cells beside ours: table, measure, and the axis' label.
_SIDE_BY_SIDE = {
    "objective": ("xia_objective", "obj_ratio", "final SSE / initial SSE"),
    "adjusted_rand": ("xia_indices", "ari", "adjusted Rand index"),
    "rand": ("xia_indices", "ri", "Rand index"),
    "table5": ("wang_table5", "accuracy", "accuracy"),
    "table2": ("wang_table2", "accuracy", "accuracy"),
    "table3": ("wang_table3", "time_s", "seconds (log scale)"),
}
_WIDTH = 12


def save_plots(folder: Path, tables: Tables) -> Iterator[tuple[Path, str]]:
    """Write a PNG file of each plot that ``tables`` allow, and give its path and title."""
    for name, figure in _figures(tables):
        with atomic(folder / f"{name}.png") as scratch:
            figure.savefig(scratch, dpi=110)
        yield folder / f"{name}.png", figure.get_suptitle()


def _figures(tables: Tables) -> Iterator[tuple[str, Figure]]:
    measured = tables["comparison"].dropna(subset="ours")
    for name, (table, measure, label) in _SIDE_BY_SIDE.items():
        cells = measured[(measured["table"] == table) & (measured["measure"] == measure)]
        if len(cells := cells[cells["method"].isin(_NAMES)]):
            yield name, _side_by_side(cells, TITLES[table, measure], label)
    own = {
        "gaps": _gaps,
        "ranks": _ranks,
        "figure2": _by_share,
        "figure3": _by_radius,
        "figure4": _labels_needed,
    }
    yield from ((name, draw(tables[name])) for name, draw in own.items() if name in tables)


def _canvas(title: str, height: float) -> Figure:
    figure = Figure((_WIDTH, height), layout="constrained")
    figure.suptitle(title, fontweight="bold")
    return figure


def _lines_of(names: list[str], title: str, panels: int) -> tuple[Figure, Any]:
    """Panels side by side, with one line for each of the ``names``, from the top down."""
    figure = _canvas(title, 2.2 + 0.25 * len(names))
    axes = figure.subplots(1, panels, sharex=True, sharey=True, squeeze=False)[0]
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_ylim(len(names) - 0.4, -0.6)
    for ax in axes:
        ax.grid(color="#e8ebf0")
        ax.set_axisbelow(True)
    return figure, axes


def _legend(figure: Figure, handles: list[Any], columns: int = 4) -> None:
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, frameon=False)


def _side_by_side(cells: pd.DataFrame, title: str, label: str) -> Figure:
    names = list(case_names(cells).unique())
    cells = cells.assign(line=case_names(cells).map(names.index))
    if cells["must_match"].any():
        title += "\nOurs is a mean; k-means and EM cells that must match use the start of least SSE"
    figure, axes = _lines_of(names, title, cells["method"].nunique())
    handles = {}
    for ax, (method, panel) in zip(axes, cells.groupby("method", sort=False), strict=True):
        spread = {"color": "#c5cbd6", "lw": 5, "label": "ours, lowest to highest repetition"}
        handles["spread"] = ax.hlines(panel["line"], panel["low"], panel["high"], **spread)
        paper = {"color": "black", "ms": 12, "mew": 1.6, "zorder": 3, "label": "published"}
        (handles["published"],) = ax.plot(panel["published"], panel["line"], "|", **paper)
        for verdict, points in panel.groupby("verdict"):
            colour, marker = _VERDICTS[verdict]
            style = {"color": colour, "ms": 5.5, "label": f"ours: {verdict}"}
            (handles[verdict],) = ax.plot(points["ours"], points["line"], marker, **style)
        ax.set_title(_NAMES[method], fontsize=10)
        ax.set_xscale("log" if "log" in label else "linear")
        ax.set_xlabel(label, fontsize=9)
        ax.tick_params(axis="x", labelsize=8)
    axes[0].set_ylabel("data set and setting" if "setting" in cells else "data set")
    _legend(figure, [handles[key] for key in ("published", "spread", *_VERDICTS) if key in handles])
    return figure


def _gaps(gaps: pd.DataFrame) -> Figure:
    names = list(case_names(gaps).unique())
    gaps = gaps.assign(line=case_names(gaps).map(names.index))
    title = "How far above the best SSE found each method ends (mean over draws and starts)"
    figure, axes = _lines_of(names, title, gaps["metric"].nunique())
    kinds = {"cop": ("COP-kmeans", _RED, "D"), "cut": ("cuts", _BLUE, "s")}
    kinds["search"] = (_NAMES["search"], _GREEN, "o")
    for ax, (metric, panel) in zip(axes, gaps.groupby("metric", sort=False), strict=True):
        for place, (kind, (name, colour, marker)) in enumerate(kinds.items()):
            points = panel[panel["method"].str.startswith(kind)]
            lines = points["line"] + 0.2 * (place - 1)
            ax.plot(points["gap_to_best"], lines, marker, color=colour, ms=5, label=name)
        ax.set_title("Euclidean metric" if metric == "euclidean" else f"{metric.upper()} metric")
        ax.set_xscale("symlog", linthresh=1e-4, linscale=0.7)
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        ax.set_xlabel("share of its SSE that is above the best\n(log scale from 0.01%)")
        ax.tick_params(axis="x", labelsize=8)
    axes[0].set(xlim=(-3e-5, 1.5), ylabel="data set and setting")
    _legend(figure, axes[0].get_legend_handles_labels()[0])
    return figure


def _paired_bars(names: list[str], title: str, bars: dict[str, tuple[Any, str]], style: str) -> Any:
    figure, (ax,) = _lines_of(names, title, 1)
    for shift, (label, (values, colour)) in zip((-0.2, 0.2), bars.items(), strict=True):
        drawn = ax.barh(np.arange(len(names)) + shift, values, 0.4, color=colour, label=label)
        ax.bar_label(drawn, fmt=style, padding=3, fontsize=8)
    _legend(figure, ax.get_legend_handles_labels()[0])
    return ax


def _ranks(ranks: pd.DataFrame) -> Figure:
    bars = {"published": (ranks["published"], _GREY), "ours": (ranks["ours"], _BLUE)}
    title = "Table 6: the five methods' ranks over the data sets"
    ax = _paired_bars(list(ranks["method"].map(_NAMES)), title, bars, "%.1f")
    ax.set_xlabel("average aligned rank (lower is better)")
    return ax.figure


def _labels_needed(needed: pd.DataFrame) -> Figure:
    at_random, exemplars = needed["random_labels"], needed["exemplar_labels"]
    bars = {
        "random rows (constrained EM)": (at_random, _BLUE),
        "exemplars (ECs EM)": (exemplars, _RED),
    }
    title = (
        "Figure 4: labels needed for the highest accuracy that both methods reach\n"
        f"In all, {at_random.sum():,.0f} random rows against {exemplars.sum():,.0f} exemplars; "
        "the published ratio is 1.45 to 1"
    )
    names = [f"{row.dataset}, to reach {row.accuracy:.2f}" for row in needed.itertuples()]
    ax = _paired_bars(names, title, bars, "%.0f")
    ax.set(xscale="log", xlim=(0.8, None), xlabel="labelled rows (log scale; fewer is better)")
    return ax.figure


def _by_share(curves: pd.DataFrame) -> Figure:
    mean = curves.groupby(["method", "share"], as_index=False)["accuracy"].mean()
    panels = [("mean of the data sets", mean), *curves.groupby("dataset", sort=False)]
    columns = min(len(panels), 5)
    rows = math.ceil(len(panels) / columns)
    title = "Figure 2: accuracy against the share of labelled rows (each panel has its own scale)"
    figure = _canvas(title, 1.3 + 2.1 * rows)
    styles = {
        "constrained_em": (_BLUE, "s-", "random rows"),
        "ecs_em": (_RED, "D-", "exemplars"),
        "default": (_GREEN, "o--", "exemplars"),
    }
    for place, (name, panel) in enumerate(panels):
        ax = figure.add_subplot(rows, columns, place + 1)
        for method, (colour, line, source) in styles.items():
            points = panel[panel["method"] == method].sort_values("share")
            style: Any = {"color": colour, "ms": 4, "label": f"{_NAMES[method]} ({source})"}
            ax.plot(points["share"], points["accuracy"], line, **style)
        ax.set_title(name, fontsize=10, fontweight="normal" if place else "bold")
        ax.set_xticks([0, 0.05, 0.1])
        ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
        if place + columns >= len(panels):
            ax.set_xlabel("rows labelled")
        if place % columns == 0:
            ax.set_ylabel("accuracy")
        ax.tick_params(labelsize=8)
    _legend(figure, figure.axes[0].get_legend_handles_labels()[0])
    return figure


def _by_radius(curves: pd.DataFrame) -> Figure:
    figure = _canvas("Figure 3: ECs EM when the exemplars' links spread to their neighbours", 5)
    mean, each = figure.subplots(1, 2, sharex=True)
    accuracy = curves.pivot(index="radius", columns="dataset", values="accuracy")
    mean.plot(accuracy.mean(axis=1), "D-", color=_RED)
    mean.set(title="Mean of the data sets", ylabel="accuracy")
    change = accuracy - accuracy.iloc[0]
    each.plot(change.index, change.to_numpy(), color=_GREY, lw=1)
    each.set(title="Each data set", ylabel="change in accuracy from radius 0")
    for dataset in {change.iloc[-1].idxmin(), change.iloc[-1].idxmax()}:
        end = change.index[-1], change[dataset].iloc[-1]
        each.annotate(dataset, end, (0, 4), textcoords="offset points", ha="right", fontsize=9)
    for ax in (mean, each):
        peak = ax.axvline(0.2, color="black", ls=":", label="the published maximum")
        ax.set_xlabel("radius, as a share of the data's diameter")
    _legend(figure, [peak])
    return figure
