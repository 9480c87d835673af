"""The cannot-link graph in arrays, for the paths where networkx would be too slow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from linkmeans.data.arrays import Ints


class Adjacency(NamedTuple):
    """Each pair as two links, one from either end, ordered by that end."""

    first_link: Ints  # the links of node l are first_link[l] to first_link[l + 1]
    partner: NDArray[np.int32]  # the node at the other end
    reverse: NDArray[np.int32]  # the same pair's link from there
    pair: Ints  # the pair's place in the input

    def partners_of(self, node: int) -> NDArray[np.int32]:
        return self.partner[self.first_link[node] : self.first_link[node + 1]]


def adjacency(pairs: Ints, n_nodes: int) -> Adjacency:
    ends = pairs.ravel()  # entries 2i and 2i + 1 belong to pair i
    places = np.arange(len(ends))
    # A counting sort by node.
    by_node = sparse.csc_array(
        (places, ends, np.arange(len(ends) + 1)), (n_nodes, len(ends))
    ).tocsr()
    order = by_node.data
    link_of = np.empty(len(ends), np.int32)
    link_of[order] = places
    return Adjacency(
        by_node.indptr.astype(np.int64),
        ends[order ^ 1].astype(np.int32),
        link_of[order ^ 1],
        order // 2,
    )


def link_matrix(pairs: Ints, n_nodes: int) -> sparse.csr_matrix:
    """A one for each pair, in its own direction only, as scipy's graph routines take it."""
    return sparse.csr_matrix((np.ones(len(pairs)), tuple(pairs.T)), (n_nodes, n_nodes))


def links_by_component(pairs: Ints, n_nodes: int) -> list[Ints]:
    """The places of the ``pairs`` of each connected component, smallest first."""
    component_of = connected_components(link_matrix(pairs, n_nodes), directed=False)[1]
    owners = component_of[pairs[:, 0]]
    sizes = np.bincount(owners)
    components = np.split(owners.argsort(), np.cumsum(sizes[sizes > 0]))[:-1]
    return sorted(components, key=len)


def reveal_colours(n_links: int, n_nodes: int, k: int) -> bool:
    """Whether so many random cannot-links between k hidden classes suffice to find those quickly.

    This is the bound of Kesten and Stigum, on the mean degree.
    """
    return 2 * n_links > (k - 1) ** 2 * n_nodes


def two_sides(pairs: Ints, n_nodes: int) -> tuple[Ints, Ints] | None:
    """Each node's component and its side, 0 or 1, in that; None if there is an odd cycle."""
    # Node l + n_nodes stands for "l on the other side".
    first, second = pairs.T
    ends = np.append(first, first + n_nodes), np.append(second + n_nodes, second)
    doubled = sparse.coo_array((np.ones(2 * len(pairs)), ends), (2 * n_nodes, 2 * n_nodes))
    this, other = connected_components(doubled, directed=False)[1].reshape(2, -1).astype(np.int64)
    if (this == other).any():
        return None
    return np.minimum(this, other), (this > other).astype(np.int64)


def greedy_clique(pairs: Ints, priority: np.ndarray) -> list[int]:
    """Nodes that are all linked to each other: each is the one of most ``priority`` that fits."""
    links = adjacency(pairs, len(priority))
    clique, candidates = [], np.flatnonzero(np.diff(links.first_link))
    while len(candidates):
        node = int(candidates[priority[candidates].argmax()])
        clique.append(node)
        candidates = np.intersect1d(candidates, links.partners_of(node))
    return clique
