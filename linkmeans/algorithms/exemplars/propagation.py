"""Spreading the exemplars' links to their neighbours: Wang et al. 2017, (3) to (6).

A neighbour is tied to its nearest exemplar alone. By (3) and (4), which hold in any clustering, it
then inherits all of that exemplar's links, and that is (5) and (6).
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import xlogy
from scipy.stats import rankdata
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_array

from linkmeans.algorithms.exemplars.selectors import nearest_rows
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints, squared_norms

_GRAPH_NEIGHBOURS = 10
_MOST_TREE_COLUMNS = 6
_OUTERMOST = 1_000  # rows that are tried as one end of the diameter
_LEAST_DOUBT = 1e-6  # keeps the weight of an exemplar's duplicate finite


def propagate(
    X: Any, exemplars: Any, radius: float, n_clusters: int, neighbours: str = "euclidean"
) -> Floats:
    """Soft must-links (row, exemplar, weight) for the rows within ``radius`` of an exemplar.

    ``radius`` is a share of the data's diameter. At the distance d a row follows its exemplar with
    the Gaussian probability w = exp(−2d²/r²), and is otherwise on its own. The link's weight is
    the resulting log odds, log(1 + k·w / (1 − w)).
    """
    if neighbours not in NEIGHBOURS:
        raise ValueError(f"neighbours must be one of {', '.join(NEIGHBOURS)}, not {neighbours!r}.")
    if not 0 <= radius <= 1:
        raise ValueError(f"radius is a share of the diameter, from 0 to 1, not {radius}.")
    X, exemplars = check_array(X, dtype=np.float64), np.asarray(exemplars, dtype=np.int64)
    if not radius or not 0 < len(exemplars) < len(X):
        return np.empty((0, 3))
    leaders, distances = NEIGHBOURS[neighbours](X, exemplars)
    rows = np.setdiff1d(np.flatnonzero(distances <= radius), exemplars)
    doubt = np.maximum(-np.expm1(-2 * (distances[rows] / radius) ** 2), _LEAST_DOUBT)
    return np.column_stack([rows, leaders[rows], np.log1p(n_clusters * (1 - doubt) / doubt)])


def _euclidean(X: Floats, exemplars: Ints) -> tuple[Ints, Floats]:
    X = X - X.mean(axis=0)
    leaders, distances = _nearest(X, exemplars, "euclidean")
    outermost = X[np.argsort(squared_norms(X))[-_OUTERMOST:]]
    parts = pieces(len(X), len(outermost))
    diameter = max(pairwise_distances(X[part], outermost).max() for part in parts)
    return leaders, distances / (diameter or 1.0)


def _geodesic(X: Floats, exemplars: Ints) -> tuple[Ints, Floats]:
    """Shortest paths between near neighbours. Rows that no path reaches are infinitely far."""
    X = X - X.mean(axis=0)
    index = NearestNeighbors(
        n_neighbors=min(_GRAPH_NEIGHBOURS + 1, len(X)),  # Each row finds itself as well.
        algorithm="kd_tree" if X.shape[1] <= _MOST_TREE_COLUMNS else "brute",
    ).fit(X)
    graph = sparse.vstack([index.kneighbors_graph(part, mode="distance") for part in _parts(X)])
    distances, _, leaders = csgraph.dijkstra(graph, False, exemplars, True, min_only=True)

    # The diameter by two sweeps, in all components at once.
    component, reach = csgraph.connected_components(graph, False)[1], np.zeros(len(X))
    for _ in range(2):
        order = np.argsort(-reach)
        ends = order[np.unique(component[order], return_index=True)[1]]
        reach = csgraph.dijkstra(graph, False, ends, min_only=True)
    return leaders, distances / (reach.max() or 1.0)


def _hamming(X: Floats, exemplars: Ints) -> tuple[Ints, Floats]:
    return _nearest(X, exemplars, "hamming")


def _nearest(X: Floats, exemplars: Ints, metric: str) -> tuple[Ints, Floats]:
    nearest, distances = nearest_rows(X, X[exemplars], metric)
    return exemplars[nearest], distances


def _parts(X: Floats) -> Iterator[Floats]:
    """Few enough rows at a time that the clock and Ctrl-C are heard between compiled calls."""
    for part in np.array_split(X, len(X) // 1_000 + 1):
        checkpoint()
        yield part


def _mutual_information(X: Floats, exemplars: Ints) -> tuple[Ints, Floats]:
    """1 − NMI, taking two rows' values as paired samples. A constant row has an NMI of 0."""
    d = X.shape[1]
    ranks = rankdata(X, "dense", axis=1).astype(np.int64) - 1
    # Only which of a row's values are equal matters, so name each by its first column.
    firsts = np.full(X.shape, d)
    np.minimum.at(firsts, (np.arange(len(X))[:, None], ranks), np.arange(d))
    patterns, kind = np.unique(np.take_along_axis(firsts, ranks, 1), axis=0, return_inverse=True)
    kind, entropies = kind.ravel(), _entropies(patterns)
    leaders, best = np.full(len(patterns), exemplars[0]), np.zeros(len(patterns))
    for own, place in zip(*np.unique(kind[exemplars], return_index=True), strict=True):
        checkpoint()
        shared = entropies + entropies[own] - _entropies(patterns * d + patterns[own])
        scale = np.sqrt(entropies * entropies[own])
        nmi = np.divide(shared, scale, out=np.zeros_like(best), where=scale > 0)
        leaders[nmi > best] = exemplars[place]
        best = np.maximum(best, nmi)
    return leaders[kind], (1 - best[kind]).clip(0)


def _entropies(codes: Ints) -> Floats:
    """The entropy of the values in each line."""
    codes, d = np.sort(codes, axis=1), codes.shape[1]
    starts = np.flatnonzero(np.diff(codes, axis=1, prepend=-1))
    shares = np.diff(starts, append=codes.size) / d
    return -np.add.reduceat(xlogy(shares, shares), np.flatnonzero(starts % d == 0))


# Each gives every row's nearest exemplar, and its distance as a share of the largest possible.
NEIGHBOURS: dict[str, Callable[[Floats, Ints], tuple[Ints, Floats]]] = {
    "euclidean": _euclidean,
    "geodesic": _geodesic,
    "nmi": _mutual_information,
    "hamming": _hamming,
}
FOR_CATEGORIES = ("nmi", "hamming")  # They compare codes, which scaling would spoil.
