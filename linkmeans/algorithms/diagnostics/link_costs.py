"""What each link costs: the SSE that is saved without it. A wrong link tends to cost the most.

Every saving is that of a clustering which keeps all other links, so the true saving is at least
as large. All links are priced by the one move that their removal allows. The most suspect are
priced again by a search, since a wrong link between large closures bends the whole clustering.

One move may break a size limit or a side constraint. Under those, moves only name the suspects, and
every saving is that of a search.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any, Literal

import numpy as np

from linkmeans.algorithms.degeneracy import FewClustersWarning
from linkmeans.algorithms.diagnostics.link_moves import Evidence, LinkMoves
from linkmeans.algorithms.diagnostics.solved import problem_and_result
from linkmeans.algorithms.solve import solve
from linkmeans.data.arrays import Bools, Floats, Ints, distinct_pairs
from linkmeans.data.constraints import Constraints
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

_MOST_SEARCHES = 24  # eight from each ranking of the suspects
_MOST_ROW_SEARCHES = 4
_SEARCH_WORK = 3e7  # rows × clusters × columns of all searches; in large data one move is near
_WORK_PER_LINK = 50  # setting up a link, in the same unit
_LIMITS_WORK = 10  # how many times as much a search is under size limits or side constraints
_SEARCH_EFFORT = 0.1  # enough, as each search starts from the clustering in hand
_ROW_OVER_LINK = 1.5  # a row is listed only if it saves this much more than any one of its links
_ROUNDING = 1e-9  # of the SSE; a smaller saving is none


@dataclass(frozen=True)
class LinkCost:
    """What one link, or all links of one row, add to the SSE.

    Attributes
    ----------
    kind : {"must", "cannot", "row"}
        "row" stands for all the links and labels of one row.
    rows : tuple of int
        The positions of the link's two rows, or of the one row.
    saving : float
        The SSE falls by at least this much without it.
    """

    kind: Literal["must", "cannot", "row"]
    rows: tuple[int, ...]
    saving: float


def link_costs(model: Any, X: Any, count: int = 10, *, quick: bool = False) -> list[LinkCost]:
    """Find the links that cost most, among the hard ones and the soft ones that were kept.

    Parameters
    ----------
    model : estimator, Pipeline or Problem
        A fitted clustering, or the problem that was solved.
    X : array-like of shape (n_rows, n_features), or Result
        The data that ``fit`` was given, or the result of the problem.
    count : int, default=10
        The most entries to return.
    quick : bool, default=False
        Price each link by one move alone, without a search. Under size limits or side constraints
        that prices none.

    Returns
    -------
    list of LinkCost
        Each with ``kind``, ``rows`` and ``saving``, costliest first.

    Examples
    --------
    >>> from linkmeans import ConstrainedKMeans, reporting
    >>> X = [[0], [1], [10], [11]]
    >>> model = ConstrainedKMeans(2, random_state=0).fit(X, must_link=[(1, 2)])
    >>> [(cost.rows, round(cost.saving, 1)) for cost in reporting.link_costs(model, X)]
    [((1, 2), 59.7)]
    """
    problem, result = problem_and_result(model, X)
    must, cannot = _kept_links(problem, result.labels)
    links = np.concatenate([must, cannot])
    if not len(links) or problem.n_clusters == 1:
        return []

    moves = LinkMoves(problem, result, must, cannot)
    of_must = moves.of_must_links()
    of_cannot = moves.of_cannot_links()
    of_cannot = of_cannot._replace(links=of_cannot.links + len(must))
    savings = np.zeros(len(links))
    savings[of_must.links] = of_must.savings
    savings[of_cannot.links] = of_cannot.savings

    n_searches = 0 if quick else affordable_searches(problem)
    suspects = _suspects(of_must, of_cannot)[:n_searches]
    search = _Searches(problem, result, links, len(must))
    by_one_move = savings.copy()
    if problem.has_limits:
        savings[:] = 0.0
    for link in suspects:
        savings[link] = max(savings[link], search.saving(np.arange(len(links)) == link))

    rows = _costly_rows(moves, links, np.maximum(savings, by_one_move), count)
    if problem.has_limits:
        rows = [
            replace(cost, saving=search.saving((links == cost.rows[0]).any(axis=1)))
            for cost in rows[: min(n_searches, _MOST_ROW_SEARCHES)]
        ]

    found = []
    for link in _largest(savings, count):
        kind: Literal["must", "cannot"] = "must" if link < len(must) else "cannot"
        found.append(LinkCost(kind, tuple(links[link].tolist()), float(savings[link])))
    found += rows
    found.sort(key=lambda cost: -cost.saving)
    return [cost for cost in found[:count] if cost.saving > _ROUNDING * result.sse]


def affordable_searches(problem: Problem) -> int:
    """How many links can be priced by a search."""
    links = problem.constraints
    n_links = len(links.must_link) + len(links.cannot_link) + len(links.soft_pairs)
    cells = max(problem.points.X.size, problem.n_features)  # of sparse rows, those that are stored
    work = cells * problem.n_clusters + _WORK_PER_LINK * n_links
    if problem.has_limits:
        work *= _LIMITS_WORK
    return int(_SEARCH_WORK / work)


def _kept_links(problem: Problem, labels: Ints) -> tuple[Ints, Ints]:
    """The distinct must-links and cannot-links, hard or soft, that ``labels`` keep."""
    given = problem.constraints
    kept = ~given.broken_soft(labels)
    must = np.concatenate([given.must_link, given.soft_pairs[kept & given.soft_together]])
    cannot = np.concatenate([given.cannot_link, given.soft_pairs[kept & ~given.soft_together]])
    return distinct_pairs(must, problem.n_rows)[0], distinct_pairs(cannot, problem.n_rows)[0]


def _suspects(of_must: Evidence, of_cannot: Evidence) -> list[int]:
    """The links worth a search, taken in turn from three rankings."""
    links = np.concatenate([of_must.links, of_cannot.links])
    savings = np.concatenate([of_must.savings, of_cannot.savings])
    rankings = [
        links[_largest(savings, _MOST_SEARCHES)],
        of_must.links[_largest(of_must.suspicion, _MOST_SEARCHES)],
        of_cannot.links[_largest(of_cannot.suspicion, _MOST_SEARCHES)],
    ]
    in_turn = [int(link) for link in chain(*zip_longest(*rankings)) if link is not None]
    return list(dict.fromkeys(in_turn))[:_MOST_SEARCHES]


class _Searches:
    """Brief searches from the clustering in hand. Of its ``links``, the must-links come first."""

    def __init__(self, problem: Problem, result: Result, links: Ints, n_must: int) -> None:
        self.problem = problem
        self.start = result.labels
        self.links = links
        self.is_must = np.arange(len(links)) < n_must

    def saving(self, dropped: Bools) -> float:
        """What a search saves by breaking any of the ``dropped`` links."""
        found = self._search(~dropped)
        first, second = found.labels[self.links[dropped]].T
        is_broken = (first == second) != self.is_must[dropped]
        return self._baseline - found.sse if is_broken.any() else 0.0

    @cached_property
    def _baseline(self) -> float:
        """What a search gains with every link in place is no link's cost."""
        return self._search(np.ones(len(self.links), bool)).sse

    def _search(self, kept: Bools) -> Result:
        must, cannot = self.links[kept & self.is_must], self.links[kept & ~self.is_must]
        others = Constraints(self.problem.n_rows, must_link=must, cannot_link=cannot)
        relaxed = self.problem.replace(constraints=others)
        with warnings.catch_warnings():  # The fit itself has warned already.
            warnings.simplefilter("ignore", FewClustersWarning)
            return solve(relaxed, init=self.start, effort=_SEARCH_EFFORT, random_state=0)


def _costly_rows(moves: LinkMoves, links: Ints, savings: Floats, count: int) -> list[LinkCost]:
    """The rows that several links hold in place together, so that no single link shows it."""
    by_one_link = np.zeros(len(moves.rows))
    np.maximum.at(by_one_link, np.searchsorted(moves.rows, links), savings[:, None])
    unexplained = moves.row_savings >= _ROW_OVER_LINK * by_one_link
    rows = moves.rows[unexplained]
    row_savings = moves.row_savings[unexplained]
    return [
        LinkCost("row", (int(rows[place]),), float(row_savings[place]))
        for place in _largest(row_savings, count)
    ]


def _largest(values: Floats, count: int) -> Ints:
    """The places of the ``count`` largest ``values``, the largest first."""
    return np.argsort(-values, kind="stable")[:count]
