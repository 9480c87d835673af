"""A spanning forest of a graph, which finds its bridges and sums over either side of each."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.graphs import link_matrix

_LARGEST_FLOW = 2**30  # two flows cancel by chance once in so many times, and sums stay exact


class SpanningForest:
    """A breadth-first tree in each component of the graph with these distinct (e, 2) ``edges``.

    Attributes
    ----------
    root : (n_nodes,) the root of each node's tree.
    parent : (n_nodes,) each node's parent, and ``n_nodes`` for a root.
    """

    def __init__(self, n_nodes: int, edges: Ints) -> None:
        self.n_nodes = n_nodes
        self.edges = edges
        component = connected_components(link_matrix(edges, n_nodes), directed=False)[1]
        roots = np.unique(component, return_index=True)[1]
        self.root = roots[component]

        # One search reaches all trees from an extra node above their roots.
        top = n_nodes
        to_roots = np.column_stack([np.full_like(roots, top), roots])
        joined = link_matrix(np.concatenate([edges, to_roots]), n_nodes + 1)
        order, parent = breadth_first_order(joined, top, directed=False)
        self.parent = parent[:top].astype(np.int64)

        bottom_up = order[:0:-1]
        bottom_up = bottom_up[self.parent[bottom_up] != top]
        has_children = np.isin(bottom_up, self.parent)
        self._leaves = bottom_up[~has_children]
        self._inner_nodes = bottom_up[has_children]

    def accumulate(self, values: Floats) -> Floats:
        """Replace the ``values`` of each node by their sum over its subtree, and return them."""
        # Labels and groups are stars, so most nodes are leaves, which need no order.
        parents, places = np.unique(self.parent[self._leaves], return_inverse=True)
        is_child = (np.ones(len(places)), (places, self._leaves))
        values[parents] += sparse.csr_array(is_child, (len(parents), self.n_nodes)) @ values
        inner = self._inner_nodes
        for node, parent in zip(inner.tolist(), self.parent[inner].tolist(), strict=True):
            values[parent] += values[node]
        return values

    def bridges(self) -> tuple[Ints, Ints]:
        """The places of the edges that lie on no cycle, and the lower end of each.

        Every edge outside the forest carries a random flow. The net flow out of a subtree is zero
        if no such edge leaves it, which makes the edge to its parent a bridge.
        """
        first, second = self.edges.T
        first_is_child = self.parent[first] == second
        in_forest = first_is_child | (self.parent[second] == first)
        child = np.where(first_is_child, first, second)

        flows = np.random.default_rng(0).integers(1, _LARGEST_FLOW, np.count_nonzero(~in_forest))
        sent = np.bincount(first[~in_forest], flows, self.n_nodes)
        received = np.bincount(second[~in_forest], flows, self.n_nodes)
        net_flow = self.accumulate((sent - received).astype(np.float64))
        places = np.flatnonzero(in_forest & (net_flow[child] == 0))
        return places, child[places]
