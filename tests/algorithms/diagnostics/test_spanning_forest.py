import networkx as nx
import numpy as np
import pytest

from linkmeans.algorithms.diagnostics.spanning_forest import SpanningForest


@pytest.mark.parametrize("seed", range(20))
def test_bridges_and_their_sides_agree_with_networkx(seed):
    graph = nx.gnm_random_graph(14, seed, seed)
    edges = np.array(graph.edges, np.int64).reshape(-1, 2)
    forest = SpanningForest(14, edges)
    places, children = forest.bridges()
    assert {frozenset(edge) for edge in edges[places]} == set(map(frozenset, nx.bridges(graph)))

    members = forest.accumulate(np.eye(14))
    for edge, child in zip(edges[places].tolist(), children.tolist(), strict=True):
        side = nx.node_connected_component(nx.restricted_view(graph, [], [tuple(edge)]), child)
        assert members[child].tolist() == [node in side for node in range(14)]
