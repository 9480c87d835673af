import itertools

import networkx as nx
import numpy as np
import pytest

from linkmeans import Constraints, Problem
from linkmeans.algorithms.local.assignment import Assigner
from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.starts import first_clustering
from linkmeans.algorithms.runtime.monitor import Monitor
from tests.oracles import keeps, sse_by_definition, tiny_arguments, valid_labelings


def started(seeds):
    """Feasible tiny problems, each with a valid random start."""
    for seed in seeds:
        arguments = tiny_arguments(seed, max_rows=7)
        if valid_labelings(**arguments):
            problem = Problem(**arguments)
            rng = np.random.default_rng(seed)
            yield arguments, problem, first_clustering(problem, "random", rng, Monitor())


def neighbours(closures, labels):
    """Every pivot and every swap of Lemma 8, written from section 3.4.2."""
    for closure, there in itertools.product(range(len(closures)), range(closures.n_clusters)):
        here = labels[closure]
        both = np.flatnonzero((labels == here) | (labels == there))
        graph = nx.compose(closures.graph, nx.empty_graph(len(closures))).subgraph(both)
        chain = list(nx.node_connected_component(graph, closure))
        swapped = labels.copy()
        swapped[chain] = here + there - labels[chain]
        yield swapped


def test_the_descent_ends_where_no_pivot_or_swap_pays():
    for arguments, problem, start in started(range(120)):
        closures = problem.closures
        labels, sse = Descent(closures).run(start, Monitor())
        assert keeps(closures.expand(labels), **arguments)
        assert sse == pytest.approx(sse_by_definition(closures.expand(labels), **arguments))
        for other in neighbours(closures, labels):
            assert sse_by_definition(closures.expand(other), **arguments) >= sse - 1e-8


def test_every_move_lowers_the_sse():
    for _, problem, start in started(range(60)):
        descent = Descent(problem.closures)
        path = [descent.run(start, Monitor(), max_moves=moves) for moves in range(8)]
        for (before, higher), (after, lower) in itertools.pairwise(path):
            assert lower < higher or (before == after).all()


def test_the_descent_keeps_to_its_cuts():
    closures = Problem([[0.0], [1.0], [10.0], [11.0]], 2).closures
    stay = np.zeros((1, 4, 2))
    stay[0, 1, 1] = 1.0  # row 1 must remain in cluster 1
    labels, _ = Descent(closures).run(np.array([0, 1, 1, 1]), Monitor(), stay)
    assert labels.tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("k", [2, 3, 4])
def test_the_assigner_is_exact_on_trees(k):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        edges = np.array([(rng.integers(node), node) for node in range(1, 7)])
        costs = rng.exponential(size=(7, k)) * np.arange(1, k + 1)
        everything = np.array(list(itertools.product(range(k), repeat=7)))
        valid = everything[(everything[:, edges[:, 0]] != everything[:, edges[:, 1]]).all(axis=1)]
        labels = Assigner(Constraints(7, cannot_link=edges), k)(costs)
        assert keeps(labels, cannot_link=edges)
        best = costs[np.arange(7), valid].sum(axis=1).min()
        assert costs[np.arange(7), labels].sum() == pytest.approx(best)


def test_the_assigner_never_does_worse_than_its_start():
    rng = np.random.default_rng(0)
    start = rng.integers(4, size=60)
    pairs = rng.integers(60, size=(400, 2))
    pairs = pairs[start[pairs[:, 0]] != start[pairs[:, 1]]]
    assigner = Assigner(Constraints(60, cannot_link=pairs), 4)
    for costs in rng.random((10, 60, 4)):
        labels = assigner(costs, start)
        assert keeps(labels, cannot_link=pairs)
        assert costs[np.arange(60), labels].sum() <= costs[np.arange(60), start].sum()


@pytest.mark.parametrize("init", [[0, 1, 5], [[0.0]], "farthest", [[np.nan], [1.0]]])
def test_a_bad_init_is_named(init):
    with pytest.raises(ValueError, match="init"):
        first_clustering(Problem([[0.0], [1], [2]], 2), init, np.random.default_rng(0), Monitor())
