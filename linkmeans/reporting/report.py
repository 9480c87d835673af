"""One HTML page about one clustering."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from linkmeans.algorithms.diagnostics.changes import DISSOLVED, Changes, changes_since
from linkmeans.algorithms.diagnostics.limit_cost import LimitCost, limit_cost
from linkmeans.algorithms.diagnostics.link_costs import LinkCost, affordable_searches, link_costs
from linkmeans.algorithms.diagnostics.solved import final_estimator, problem_and_result
from linkmeans.data.files import require_extra
from linkmeans.data.k_choice import KChoice
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.wording import counted
from linkmeans.reporting import limits, page, plots, summary
from linkmeans.reporting.cluster_plot import POINTS_DRAWN, draw_clusters
from linkmeans.reporting.cluster_sections import ClusterSections
from linkmeans.reporting.formatting import number, percent
from linkmeans.reporting.k_evidence import evidence_table
from linkmeans.reporting.projection import rows_differ
from linkmeans.reporting.user_table import Namer, UserTable, user_table

_MOST_BROKEN = 100  # soft links in their table
_MOST_SIDE_CONSTRAINTS = 100  # in theirs
_MOST_MARKED = 3  # costly links in the plot
_MARKED_SHARE = 0.2  # of the highest cost; a link that costs less is no suspect beside it
_MOST_MOVES = 20  # pairs of clusters in the table of what moved
_MOVED_ROWS_NAMED = 3  # for each such pair
_HEADLINE_DIGITS = 5  # enough to tell an SSE from its bound at the usual gap of 1e-4


def write_report(
    path: str | Path,
    model: Any,
    X: Any,
    *,
    title: str = "Clustering report",
    table: Any = None,
    columns: Sequence[str] | None = None,
    name: Namer | None = None,
    costs: list[LinkCost] | None = None,
    limits_cost: LimitCost | None = None,
    earlier: Any = None,
    choice: KChoice | None = None,
) -> None:
    """Write an HTML page about a clustering, which needs no other file and no network.

    Parameters
    ----------
    path : str or Path
        The file to write.
    model : estimator, Pipeline or Problem
        A fitted clustering, or the problem that was solved.
    X : array-like of shape (n_rows, n_features), or Result
        The data that ``fit`` was given, or the result of the problem. A data frame supplies the
        names of columns and rows.
    title : str, default="Clustering report"
        The page's heading.
    table : DataFrame, array or the result of `read_files`, optional
        The same rows before they were scaled or encoded, with any further columns such as a known
        class. The clusters are described in its terms. By default it is ``X``.
    columns : list of str, optional
        The names of the columns of that table.
    name : callable, optional
        Gives the name of the row at a position.
    costs : list of LinkCost, optional
        From `link_costs`, which is called if they are not given.
    limits_cost : LimitCost, optional
        From `limit_cost`, which is called if there are limits and it is not given.
    earlier : array-like of shape (n_rows,), optional
        An earlier clustering, to show what moved since. By default it is the estimator's ``init``,
        if that holds labels.
    choice : KChoice, optional
        From `linkmeans.choose_k`, to show the evidence on k.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> import pandas as pd
    >>> from linkmeans import ConstrainedKMeans, reporting
    >>> trees = pd.DataFrame({"height": [4, 5, 30, 32]}, ["Box", "Yew", "Fir", "Oak"])
    >>> model = ConstrainedKMeans(2, random_state=0).fit(trees)
    >>> with TemporaryDirectory() as folder:
    ...     reporting.write_report(Path(folder, "trees.html"), model, trees)
    ...     "height: high" in Path(folder, "trees.html").read_text(encoding="utf-8")
    True
    """
    require_extra("matplotlib", "plot", "The report")
    problem, result = problem_and_result(model, X)
    if choice is not None and choice.k != problem.n_clusters:
        raise ValueError(f"choice is of {choice.k} clusters, but there are {problem.n_clusters}.")
    terms = user_table(model, X, problem, table, columns)
    if name is not None:
        terms = replace(terms, name=lambda row: str(name(row)))
    if earlier is None:
        earlier = _starting_labels(model)
    changes = None if earlier is None else changes_since(earlier, problem, result.labels)
    if costs is None:
        costs = link_costs(problem, result)
    if limits_cost is None and problem.has_limits:
        limits_cost = limit_cost(problem, result)

    clusters = ClusterSections(problem, result, terms)
    facts = summary.facts(problem, result, partial(number, digits=_HEADLINE_DIGITS), limits_cost)
    parts = [
        page.definitions(facts),
        *map(page.warning, summary.cautions(problem, result, terms.short_name)),
        _picture(problem, result, terms, costs),
        _loads(problem, result),
        _side_constraints(problem, result),
        clusters.descriptions(),
        clusters.means(),
        _evidence_on_k(choice),
        _moves(changes, result, terms),
        _costly_links(problem, result, terms, costs),
        _broken_links(problem, result, terms),
        _convergence(result),
        _notes(terms),
    ]
    page.write_page(path, title, filter(None, parts))


def _starting_labels(model: Any) -> Any:
    init = getattr(final_estimator(model), "init", None)
    return init if np.ndim(init) == 1 else None  # type: ignore[arg-type]


# Each of the following gives one section, or "" if it would have nothing to show.


def _picture(problem: Problem, result: Result, table: UserTable, costs: list[LinkCost]) -> str:
    if not rows_differ(problem.points.X):
        return ""
    marked = [c for c in costs[:_MOST_MARKED] if c.saving > _MARKED_SHARE * costs[0].saving]
    draw = partial(draw_clusters, problem, result, table, marked)
    height = 3.0 if problem.n_features == 1 else 5.0
    parts = [page.figure(draw, "The rows by cluster", height)]
    if problem.n_rows > POINTS_DRAWN:
        parts.append(page.paragraph(f"A sample of about {POINTS_DRAWN:,} rows is drawn."))
    return page.section("The rows", *parts)


def _loads(problem: Problem, result: Result) -> str:
    if problem.sizes is None and not problem.has_loads:
        return ""
    title = "Loads" if problem.has_loads else "Sizes"
    draw = partial(limits.draw_loads, problem, result)
    table = page.table(*limits.load_rows(problem, result))
    if problem.n_clusters > summary.SIZES_LISTED:
        table = page.folded(f"The {title.lower()} as numbers", table)
    return page.section(title, page.figure(draw, f"{title} by cluster", height=2.6), table)


def _side_constraints(problem: Problem, result: Result) -> str:
    side = problem.side_constraints
    if side is None:
        return ""
    text = "All are kept. The room is the difference between a constraint's two sides."
    if len(side) > _MOST_SIDE_CONSTRAINTS:
        text += f" These are {_MOST_SIDE_CONSTRAINTS} of {len(side):,}, those without any first."
    lines = limits.side_rows(side, result, _MOST_SIDE_CONSTRAINTS)
    return page.section("Side constraints", page.paragraph(text), page.table(*lines))


def _evidence_on_k(choice: KChoice | None) -> str:
    if choice is None:
        return ""
    guide = (
        "The elbow is the SSE gained by reaching k, over the most that a further cluster gains. "
        "The silhouette is 1 for clusters far apart, and near 0 for those that overlap."
    )
    if any(entry.agreement is not None for entry in choice.evidence):
        guide += " Agreement with links that a fit did not see is 1 at best, and 0 by chance."
    parts = [page.paragraph(choice.reason), page.paragraph(guide)]
    if sum(entry.silhouette is not None for entry in choice.evidence) > 1:
        draw = partial(plots.plot_k_choice, choice)
        parts.append(page.figure(draw, "The evidence for each number of clusters", height=3.4))
    parts.append(page.table(*evidence_table(choice, number)))
    return page.section(f"Why {counted(choice.k, 'cluster')}", *parts)


def _moves(changes: Changes | None, result: Result, table: UserTable) -> str:
    if changes is None or changes.n_compared == 0:
        return ""
    n_moved = len(changes.rows)
    text = "No row is in another cluster than in the earlier clustering."
    if n_moved:
        text = (
            f"{n_moved:,} of {counted(changes.n_compared, 'row')} "
            f"({percent(n_moved / changes.n_compared)}) changed cluster since the earlier "
            "clustering."
        )
    if changes.renumbered:
        text += " Each earlier cluster goes by the number of the present one that continues it."

    moves = np.column_stack([changes.sources, result.labels[changes.rows]])
    pairs, counts = np.unique(moves, axis=0, return_counts=True)
    lines = []
    for place in np.argsort(-counts, kind="stable")[:_MOST_MOVES]:
        source, target = pairs[place]
        rows = changes.rows[(moves == pairs[place]).all(axis=1)]
        names = summary.name_rows(rows, table.short_name, _MOVED_ROWS_NAMED)
        left = "a dissolved cluster" if source == DISSOLVED else str(source)
        lines.append([left, str(target), f"{len(rows):,}", names])
    if len(pairs) > len(lines):
        text += f" These are the {len(lines)} largest of {len(pairs):,} moves."
    parts = [page.paragraph(text)]
    if lines:
        parts.append(page.table(["From", "To", "Rows", "Which"], lines))
    return page.section("What moved", *parts)


def _costly_links(problem: Problem, result: Result, table: UserTable, costs: list[LinkCost]) -> str:
    links = problem.constraints
    if not (len(links.must_link) or links.cannot_groups or problem.has_soft_links):
        return ""
    title = "Constraints that cost most"
    if not costs:
        text = "No link was found that holds the clustering back by itself."
        if problem.has_limits and not affordable_searches(problem):
            text = "Under limits each link needs a search, and these data are too large for that."
        return page.section(title, page.paragraph(text))
    text = (
        "Without the link, and with all others kept, the SSE falls by at least this much. "
        "A link that costs far more than the rest is the likeliest mistake: check it first."
    )
    lines = summary.cost_rows(costs, result, table.short_name, table.origin)
    return page.section(title, page.paragraph(text), page.table(*lines))


def _broken_links(problem: Problem, result: Result, table: UserTable) -> str:
    n_broken = len(result.broken_soft_links)
    if not n_broken:
        return ""
    text = "Keeping these would have cost more than it was worth."
    if problem.has_limits:
        text = "Keeping these would have broken a limit, or cost more than it was worth."
    if n_broken > _MOST_BROKEN:
        text += f" These are the {_MOST_BROKEN} heaviest of {n_broken:,}."
    lines = summary.broken_rows(result, table.short_name, table.origin, _MOST_BROKEN)
    return page.section("Broken soft links", page.paragraph(text), page.table(*lines))


def _convergence(result: Result) -> str:
    if not plots.shows_progress(result):
        return ""
    draw = partial(plots.plot_convergence, result)
    return page.section("Convergence", page.figure(draw, "Objective and bound", height=2.8))


def _notes(table: UserTable) -> str:
    if not table.notes:
        return ""
    return page.section("How the files were read", *map(page.paragraph, table.notes))
