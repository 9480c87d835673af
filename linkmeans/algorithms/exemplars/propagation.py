"""Spreading the exemplars' links to their neighbours: Wang et al. 2017, (3) to (6).

A neighbour is tied to its nearest exemplar alone. By (3) and (4), which hold in any clustering, it
then inherits all of that exemplar's links, and that is (5) and (6).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import xlogy
from scipy.stats import rankdata
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_array, gen_batches

from linkmeans.algorithms.exemplars.selectors import nearest_rows
from linkmeans.algorithms.runtime.parameters import check_choice
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.links import parse_positions

_GRAPH_NEIGHBOURS = 10  # enough to join up a cluster, and too few to bridge the gaps
_MOST_TREE_COLUMNS = 6  # In more, a k-d tree is slower than brute force.
_ROWS_PER_QUERY = 1_000  # so that the clock and Ctrl-C are heard between compiled calls
_OUTERMOST = 1_000  # rows that are tried as one end of the diameter
_LEAST_DOUBT = 1e-6  # keeps the weight of an exemplar's duplicate finite


def propagate(
    X: Any, exemplars: Any, radius: float, n_clusters: int, neighbours: str = "euclidean"
) -> Floats:
    """Soft must-links from the rows within ``radius`` of an exemplar to the nearest one.

    At the distance d a row follows its exemplar with the Gaussian probability w = exp(−2d²/r²), and
    is otherwise on its own. The link's weight is the resulting log odds, log(1 + k·w / (1 − w)).

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        The data.
    exemplars : array-like of int
        The positions of the labelled rows.
    radius : float
        The radius r, as a share of the data's diameter.
    n_clusters : int
        The number of clusters, k.
    neighbours : {"euclidean", "geodesic", "nmi", "hamming"}, default="euclidean"
        The distance. The last two are for coded categories.

    Returns
    -------
    ndarray of shape (n_links, 3)
        Lines (row, exemplar, weight), to be passed as ``soft_must_link``.

    Examples
    --------
    >>> from linkmeans import propagate
    >>> propagate([[0], [1], [5], [10]], [0, 3], 0.2, 2).round(2).tolist()
    [[1.0, 0.0, 1.41]]
    """
    check_choice("neighbours", neighbours, NEIGHBOURS)
    if not 0 <= radius <= 1:
        raise ValueError(f"radius is a share of the diameter, from 0 to 1, not {radius}.")
    X = check_array(X, dtype=np.float64)
    exemplars = parse_positions(exemplars, len(X), "exemplars")
    if radius == 0 or not 0 < len(exemplars) < len(X):
        return np.empty((0, 3))
    nearest, distances = NEIGHBOURS[neighbours](X, exemplars)
    rows = np.setdiff1d(np.flatnonzero(distances <= radius), exemplars)
    doubt = np.maximum(-np.expm1(-2 * (distances[rows] / radius) ** 2), _LEAST_DOUBT)  # 1 − w
    weights = np.log1p(n_clusters * (1 - doubt) / doubt)
    return np.column_stack([rows, nearest[rows], weights])


def _euclidean(X: Floats, exemplars: Ints) -> tuple[Ints, Floats]:
    X = X - X.mean(axis=0)
    nearest, distances = nearest_rows(X, X[exemplars])
    outermost = X[np.argsort(squared_norms(X))[-_OUTERMOST:]]
    parts = pieces(len(X), len(outermost))
    diameter = max(pairwise_distances(X[part], outermost).max() for part in parts)
    return exemplars[nearest], distances / (diameter or 1.0)


def _geodesic(X: Floats, exemplars: Ints) -> tuple[Ints, Floats]:
    """Shortest paths between near neighbours. Rows that no path reaches are infinitely far."""
    graph = _neighbour_graph(X - X.mean(axis=0))
    distances, _, nearest = csgraph.dijkstra(
        graph, directed=False, indices=exemplars, return_predecessors=True, min_only=True
    )
    return nearest, distances / (_graph_diameter(graph) or 1.0)


def _neighbour_graph(X: Floats) -> sparse.csr_matrix:
    index = NearestNeighbors(
        n_neighbors=min(_GRAPH_NEIGHBOURS + 1, len(X)),  # Each row finds itself as well.
        algorithm="kd_tree" if X.shape[1] <= _MOST_TREE_COLUMNS else "brute",
    ).fit(X)
    parts = []
    for rows in gen_batches(len(X), _ROWS_PER_QUERY):
        checkpoint()
        parts.append(index.kneighbors_graph(X[rows], mode="distance"))
    return sparse.vstack(parts)


def _graph_diameter(graph: sparse.csr_matrix) -> float:
    """The double sweep, in all components at once: from any row, and from the farthest from it."""
    component_of = csgraph.connected_components(graph, directed=False)[1]
    distances = np.zeros(len(component_of))
    for _ in range(2):
        farthest_first = np.argsort(-distances)
        starts = farthest_first[np.unique(component_of[farthest_first], return_index=True)[1]]
        distances = csgraph.dijkstra(graph, directed=False, indices=starts, min_only=True)
    return distances.max()


def _hamming(X: Floats, exemplars: Ints) -> tuple[Ints, Floats]:
    nearest, distances = nearest_rows(X, X[exemplars], "hamming")
    return exemplars[nearest], distances


def _mutual_information(X: Floats, exemplars: Ints) -> tuple[Ints, Floats]:
    """1 − NMI, taking two rows' values as paired samples. A constant row has an NMI of 0."""
    d = X.shape[1]
    patterns, pattern_of = _patterns(X)
    entropies = _entropies(patterns)
    nearest = np.full(len(patterns), exemplars[0])
    best = np.zeros(len(patterns))
    distinct, places = np.unique(pattern_of[exemplars], return_index=True)
    for pattern, exemplar in zip(distinct, exemplars[places], strict=True):
        checkpoint()
        joint_entropies = _entropies(patterns * d + patterns[pattern])
        information = entropies + entropies[pattern] - joint_entropies
        scale = np.sqrt(entropies * entropies[pattern])
        nmi = np.divide(information, scale, out=np.zeros_like(best), where=scale > 0)
        nearest[nmi > best] = exemplar
        best = np.maximum(best, nmi)
    return nearest[pattern_of], (1 - best[pattern_of]).clip(0)


def _patterns(X: Floats) -> tuple[Ints, Ints]:
    """The distinct ways in which a row's values are equal, and the way of each row.

    A pattern names each value by the first column that holds it.
    """
    n, d = X.shape
    ranks = rankdata(X, "dense", axis=1).astype(np.int64) - 1
    first_column_of_rank = np.full((n, d), d)
    np.minimum.at(first_column_of_rank, (np.arange(n)[:, None], ranks), np.arange(d))
    by_row = np.take_along_axis(first_column_of_rank, ranks, axis=1)
    patterns, pattern_of = np.unique(by_row, axis=0, return_inverse=True)
    return patterns, pattern_of.ravel()


def _entropies(codes: Ints) -> Floats:
    """The entropy of the values in each line, from its runs of equal values once it is sorted."""
    d = codes.shape[1]
    run_starts = np.flatnonzero(np.diff(np.sort(codes, axis=1), axis=1, prepend=-1))
    shares = np.diff(run_starts, append=codes.size) / d
    first_runs = np.flatnonzero(run_starts % d == 0)
    return -np.add.reduceat(xlogy(shares, shares), first_runs)


# Each gives every row's nearest exemplar, and its distance as a share of the largest possible.
NEIGHBOURS: dict[str, Callable[[Floats, Ints], tuple[Ints, Floats]]] = {
    "euclidean": _euclidean,
    "geodesic": _geodesic,
    "nmi": _mutual_information,
    "hamming": _hamming,
}
FOR_CATEGORIES = ("nmi", "hamming")  # They compare codes, which scaling would spoil.
