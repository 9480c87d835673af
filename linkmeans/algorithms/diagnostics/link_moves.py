"""The SSE saved by the one move, between the present centres, that dropping a link allows.

Without a must-link that is a bridge, its closure falls in two, and either side may move. Without
the only cannot-link between two closures, either may join the other. Other links free nothing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import clarkson_woodruff_transform

from linkmeans.algorithms.diagnostics.spanning_forest import SpanningForest
from linkmeans.data.arrays import Floats, Ints, distinct_pairs, squared_norms
from linkmeans.data.metric import in_metric
from linkmeans.data.prediction import Centres
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

_BATCH_CELLS = 2**21  # links are judged in batches, whose tables have about so many numbers
_SKETCH_COLUMNS = 256  # which keep a squared distance to about a tenth


@dataclass(frozen=True)
class RowSets:
    """Sums over each of s sets of rows. All rows of a set are in one cluster."""

    cluster: Ints  # (s,)
    costs: Floats  # (s, k) the SSE at each centre
    conflicts: Floats  # (s, k) the number of cannot-links to the rows of each cluster
    weights: Floats  # (s,)
    weighted_sums: Floats  # (s, d)

    def __getitem__(self, sets: Ints) -> "RowSets":
        return RowSets(
            self.cluster[sets],
            self.costs[sets],
            self.conflicts[sets],
            self.weights[sets],
            self.weighted_sums[sets],
        )

    def without(self, subsets: "RowSets") -> "RowSets":
        return RowSets(
            self.cluster,
            self.costs - subsets.costs,
            self.conflicts - subsets.conflicts,
            self.weights - subsets.weights,
            self.weighted_sums - subsets.weighted_sums,
        )

    @property
    def means(self) -> Floats:
        return self.weighted_sums / np.where(self.weights > 0, self.weights, 1.0)[:, None]

    @property
    def present_costs(self) -> Floats:
        return self.costs[np.arange(len(self.cluster)), self.cluster]

    def best_saving(self) -> Floats:
        """What each set saves in the cheapest cluster that its cannot-links leave open."""
        open_costs = np.where(self.conflicts > 0, np.inf, self.costs)
        return self.present_costs - open_costs.min(axis=1)


class Evidence(NamedTuple):
    """On the links of one kind that free a move."""

    links: Ints  # their places in the list of that kind
    savings: Floats
    suspicion: Floats  # from the data alone, whatever the centres; higher is more suspect


class LinkMoves:
    """The moves of a clustering that keeps the distinct pairs ``must`` and ``cannot``.

    Attributes
    ----------
    rows : the rows that have a link.
    row_savings : what each of them saves once it is free of all its links.
    """

    def __init__(self, problem: Problem, result: Result, must: Ints, cannot: Ints) -> None:
        self.rows = np.unique(np.concatenate([must, cannot]))
        self._cannot = np.searchsorted(self.rows, cannot)
        self._forest = SpanningForest(len(self.rows), np.searchsorted(self.rows, must))

        single = _single_rows(problem, result, self.rows, self._cannot)
        self._batch_size = _BATCH_CELLS // (problem.n_clusters + single.weighted_sums.shape[1]) + 1
        self.row_savings = single.present_costs - single.costs.min(axis=1)
        self._subtrees = RowSets(
            single.cluster,
            self._forest.accumulate(single.costs),
            self._forest.accumulate(single.conflicts),
            self._forest.accumulate(single.weights),
            self._forest.accumulate(single.weighted_sums),
        )

    def of_must_links(self) -> Evidence:
        """A bridge is suspect if joining its sides causes much SSE, as in Ward's criterion."""
        bridges, children = self._forest.bridges()
        savings = np.empty(len(bridges))
        merging_costs = np.empty(len(bridges))
        for batch in self._batches(len(bridges)):
            below = self._subtrees[children[batch]]
            above = self._subtrees[self._forest.root[children[batch]]].without(below)
            savings[batch] = np.maximum(below.best_saving(), above.best_saving())

            total = below.weights + above.weights
            ward_factor = below.weights * (above.weights / np.where(total > 0, total, 1.0))
            merging_costs[batch] = ward_factor * squared_norms(below.means - above.means)
        return Evidence(bridges, savings, merging_costs)

    def of_cannot_links(self) -> Evidence:
        """The only cannot-link between two closures is suspect if their means are near."""
        roots = self._forest.root[self._cannot]
        closure_pair = distinct_pairs(roots, len(self.rows))[1]
        only_links = np.flatnonzero(np.bincount(closure_pair)[closure_pair] == 1)
        savings = np.empty(len(only_links))
        distances = np.empty(len(only_links))
        for batch in self._batches(len(only_links)):
            first = self._subtrees[roots[only_links[batch], 0]]
            second = self._subtrees[roots[only_links[batch], 1]]
            each = np.arange(len(first.cluster))
            first.conflicts[each, second.cluster] -= 1
            second.conflicts[each, first.cluster] -= 1
            savings[batch] = np.maximum(first.best_saving(), second.best_saving())
            distances[batch] = squared_norms(first.means - second.means)
        return Evidence(only_links, savings, -distances)

    def _batches(self, count: int) -> list[slice]:
        size = self._batch_size
        return [slice(start, start + size) for start in range(0, count, size)]


def _single_rows(problem: Problem, result: Result, rows: Ints, cannot: Ints) -> RowSets:
    """Each of the ``rows`` as a set of its own. ``cannot`` holds pairs of places in ``rows``."""
    centres = Centres.of(result)
    weights = problem.sample_weight[rows]
    costs = centres.costs(problem.given_X[rows])
    cluster = result.labels[rows]
    # An empty cluster has no centre, so it is never cheaper than staying.
    costs[:, centres.empty] = costs[np.arange(len(rows)), cluster][:, None]
    costs *= weights[:, None]

    conflicts = np.zeros(costs.shape)
    np.add.at(conflicts, (cannot, cluster[cannot[:, ::-1]]), 1)
    points = _rough_points(problem, rows)
    points *= weights[:, None]
    return RowSets(cluster, costs, conflicts, weights, points)


def _rough_points(problem: Problem, rows: Ints) -> Floats:
    """Means only rank the suspects.

    So the first metric may stand for all, and a random sketch for sparse rows.
    """
    X = problem.points.X[rows]
    if not isinstance(X, np.ndarray):
        sketch = clarkson_woodruff_transform(X.T, _SKETCH_COLUMNS, np.random.default_rng(0))
        return sketch.T.toarray().astype(np.float64)
    factors = None if problem.factors is None else problem.factors[:1]
    return in_metric(X - problem.origin, factors)[0]
