"""What each link costs: the SSE that is saved without it. A wrong link tends to cost the most.

Every saving is that of a clustering which keeps all other links, so the true saving is at least
as large. All links are priced by the one move that their removal allows. The most suspect are
priced again by a search, since a wrong link between large closures bends the whole clustering.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.spatial.distance import cdist

from linkmeans.algorithms.solve import solve
from linkmeans.data.arrays import Bools, Floats, Ints, distinct_pairs, squared_norms
from linkmeans.data.constraints import Constraints
from linkmeans.data.metric import in_metric
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

_SEARCHES = 24
_WORK = 3e7  # rows × clusters × columns of all searches together; in large data one move is near
_EFFORT = 0.1


@dataclass(frozen=True)
class LinkCost:
    """A pair of rows, or for the kind "row" all the links and labels of one row."""

    kind: Literal["must", "cannot", "row"]
    rows: tuple[int, ...]
    saving: float


def link_costs(
    problem: Problem, result: Result, count: int = 10, *, quick: bool = False
) -> list[LinkCost]:
    """The ``count`` links that cost most, among the hard ones and the soft ones that were kept.

    ``quick`` leaves out the searches.
    """
    labels, given = result.labels, problem.constraints
    kept = ~given.broken_soft(labels)
    must, cannot = (
        distinct_pairs(np.concatenate([hard, given.soft_pairs[kept & kind]]), problem.n_rows)[0]
        for hard, kind in (
            (given.must_link, given.soft_together),
            (given.cannot_link, ~given.soft_together),
        )
    )
    links = np.concatenate([must, cannot])
    if not len(links) or problem.n_clusters == 1:
        return []
    together = np.arange(len(links)) < len(must)
    moves = _Moves(problem, result, links, together)
    savings, suspects = moves.of_links()

    size = problem.X.size * problem.n_clusters + 50 * len(links)
    if not quick and (searches := min(_SEARCHES, int(_WORK / size))):
        _search_again(problem, labels, links, together, suspects[:searches], savings)

    found = [
        LinkCost(
            "must" if together[at] else "cannot", tuple(links[at].tolist()), savings[at].item()
        )
        for at in np.argsort(-savings, kind="stable")[:count]
    ]
    # A row is listed only for what no one of its links explains.
    explained = np.zeros(problem.n_rows)
    np.maximum.at(explained, links, savings[:, None])
    alone = moves.of_rows()
    alone[alone < 1.5 * explained[moves.rows]] = 0.0
    for at in np.argsort(-alone, kind="stable")[:count]:
        found.append(LinkCost("row", (int(moves.rows[at]),), alone[at].item()))
    found.sort(key=lambda cost: -cost.saving)
    return [cost for cost in found[:count] if cost.saving > 1e-9 * result.sse]


class _Moves:
    """The gains of moving linked rows between the present centres.

    The must-links are laid out as a forest. One that lies on no cycle cuts a subtree off its
    closure, and sums over subtrees give both sides' costs for all such links at once.
    """

    def __init__(self, problem: Problem, result: Result, links: Ints, together: Bools) -> None:
        self.rows, ends = np.unique(links, return_inverse=True)
        self.ends, self.together = ends.reshape(-1, 2), together
        self.labels, k = result.labels[self.rows], problem.n_clusters
        origin = problem.X[self.rows[0]]
        points = in_metric(problem.X[self.rows] - origin, problem.factors)
        centres = in_metric(result.centers - origin, problem.factors)
        costs = np.column_stack(
            [cdist(points[j % len(points)], centres[j % len(points), [j]], "sqeuclidean")
             for j in range(k)]
        )  # fmt: skip
        weights = problem.sample_weight[self.rows, None]
        blockers = np.zeros((len(self.rows), k))
        apart = self.ends[~together]
        np.add.at(blockers, (apart, self.labels[apart[:, ::-1]]), 1.0)
        empty = np.bincount(result.labels, minlength=k) == 0  # and so without a centre to go to
        blockers[:, empty] = 1.0
        costs[:, empty] = costs.max()
        # For each row, and later each set of rows: cost and blockers by cluster, weight, moment.
        self.table = np.hstack([costs * weights, blockers, weights, points[0] * weights])
        self.k = k

    def of_rows(self) -> Floats:
        """What each row gains once it is free of all its links."""
        costs = self.table[:, : self.k]
        return costs[np.arange(len(costs)), self.labels] - costs.min(axis=1)

    def of_links(self) -> tuple[Floats, Ints]:
        """Each link's gain, and the links in order of suspicion."""
        must, apart = self.ends[self.together], self.ends[~self.together]
        sums, parent, root, on_cycle = _subtree_sums(self.table, must)
        child = np.where(parent[must[:, 0]] == must[:, 1], must[:, 0], must[:, 1])
        bridges = np.flatnonzero((parent[child] == must.sum(axis=1) - child) & ~on_cycle[child])
        child = child[bridges]
        sides, home = (sums[child], sums[root[child]] - sums[child]), self.labels[child]

        _, place = distinct_pairs(root[apart], len(root))
        sole = np.flatnonzero(np.bincount(place)[place] == 1)  # no other link parts the closures
        closures, homes = sums[root[apart[sole].T]], self.labels[apart[sole].T]
        for closure, other in zip(closures, homes[::-1], strict=True):
            closure[np.arange(len(sole)), self.k + other] -= 1.0
        sole += len(must)

        gains = np.zeros(len(self.ends))
        gains[bridges] = np.maximum(*(self._gain(side, home) for side in sides))
        gains[sole] = np.maximum(*map(self._gain, closures, homes))
        # Besides gain: must-links between distant parts, and cannot-links between near closures.
        rankings = [
            np.concatenate([bridges, sole])[np.argsort(-gains[np.concatenate([bridges, sole])])],
            bridges[np.argsort(-self._separation(sides[0], sides[1], weighted=True))],
            sole[np.argsort(self._separation(closures[0], closures[1], weighted=False))],
        ]
        turns = np.concatenate([np.arange(len(ranking)) for ranking in rankings])
        order = np.concatenate(rankings)[np.argsort(turns, kind="stable")][: 3 * _SEARCHES]
        return gains, np.array(list(dict.fromkeys(order.tolist())), np.int64)

    def _gain(self, sums: Floats, home: Ints) -> Floats:
        costs, blockers = sums[:, : self.k], sums[:, self.k : 2 * self.k]
        return costs[np.arange(len(home)), home] - np.where(blockers, np.inf, costs).min(axis=1)

    def _separation(self, first: Floats, second: Floats, weighted: bool) -> Floats:
        """The squared distance between two sets' means or, ``weighted``, the SSE it causes."""
        a, b = (np.maximum(sums[:, 2 * self.k], 1e-300) for sums in (first, second))
        moments = slice(2 * self.k + 1, None)
        distances = squared_norms(first[:, moments] / a[:, None] - second[:, moments] / b[:, None])
        return distances * (a * b / (a + b) if weighted else 1.0)


def _subtree_sums(table: Floats, edges: Ints) -> tuple[Floats, Ints, Ints, Bools]:
    """Span the graph with a forest, and sum ``table`` over each node's subtree.

    Also returns each node's parent and root, and whether the edge to its parent is on a cycle.
    """
    size = len(table)
    graph = sparse.coo_matrix((np.ones(len(edges)), edges.T), (size + 1, size + 1))
    component = connected_components(graph, directed=False)[1][:size]
    roots = np.unique(component, return_index=True)[1]
    stem = sparse.coo_matrix((np.ones(len(roots)), (np.full_like(roots, size), roots)), graph.shape)
    order, parent = breadth_first_order(graph + stem, size, directed=False)

    # An edge outside the forest adds a token at one end and takes it away at the other. The two
    # cancel in a subtree unless the edge leaves it.
    spare = edges[(parent[edges[:, 0]] != edges[:, 1]) & (parent[edges[:, 1]] != edges[:, 0])]
    tokens = np.random.default_rng(0).integers(1, 2**30, len(spare))
    balance = np.bincount(spare[:, 0], tokens, size) - np.bincount(spare[:, 1], tokens, size)
    sums = np.column_stack([table, balance])
    for node, above in zip(order[:0:-1].tolist(), parent[order[:0:-1]].tolist(), strict=True):
        if above != size:
            sums[above] += sums[node]
    return sums[:, :-1], parent[:size], roots[component], sums[:, -1] != 0


def _search_again(
    problem: Problem, labels: Ints, links: Ints, together: Bools, suspects: Ints, savings: Floats
) -> None:
    """Raise the ``savings`` of the ``suspects`` to what a search without each of them finds."""

    def best_without(link: int) -> Result:
        rest = np.arange(len(links)) != link
        must, cannot = links[rest & together], links[rest & ~together]
        others = Constraints(problem.n_rows, must_link=must, cannot_link=cannot)
        relaxed = problem.replace(constraints=others)
        return solve(relaxed, init=labels, effort=_EFFORT, random_state=0)

    # What a search gains with every link in place is no link's cost.
    baseline = best_without(-1).sse
    for link in suspects.tolist():
        found = best_without(link)
        a, b = found.labels[links[link]]
        if (a == b) != together[link]:
            savings[link] = max(savings[link], baseline - found.sse)
