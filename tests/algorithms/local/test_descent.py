import itertools

import networkx as nx
import numpy as np
import pytest

from linkmeans import Problem
from linkmeans.algorithms.local import moves
from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.starts import first_clustering
from linkmeans.algorithms.local.state import ScoredCuts
from linkmeans.data.deadline import Deadline
from tests.oracles import best_pivot_gain, keeps, sse_by_definition, tiny_arguments, valid_labelings


def started(seeds):
    """Feasible tiny problems, each with a valid random start."""
    for seed in seeds:
        arguments = tiny_arguments(seed, max_rows=7)
        if valid_labelings(**arguments):
            problem = Problem(**arguments)
            rng = np.random.default_rng(seed)
            yield arguments, problem, first_clustering(problem, "random", rng, Deadline())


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
        labels, sse = Descent(closures).run(start, Deadline())
        assert keeps(closures.expand(labels), **arguments)
        assert sse == pytest.approx(sse_by_definition(closures.expand(labels), **arguments))
        for other in neighbours(closures, labels):
            assert sse_by_definition(closures.expand(other), **arguments) >= sse - 1e-8


def test_every_move_lowers_the_sse():
    for _, problem, start in started(range(60)):
        descent = Descent(problem.closures)
        path = [descent.run(start, Deadline(), max_moves=count) for count in range(8)]
        for (before, higher), (after, lower) in itertools.pairwise(path):
            assert lower < higher or (before == after).all()


def test_the_descent_keeps_to_its_cuts():
    closures = Problem([[0.0], [1.0], [10.0], [11.0]], 2).closures
    start = np.array([0, 1, 1, 1])
    assert Descent(closures).run(start, Deadline())[0].tolist() == [0, 0, 1, 1]
    stay = np.zeros((1, 4, 2))
    stay[0, 1, 1] = 1.0  # row 1 must remain in cluster 1
    labels, _ = Descent(closures).run(start, Deadline(), stay)
    assert labels.tolist() == [0, 1, 1, 1]


def descended(problem, labels, thorough=False):
    descent = Descent(problem.closures)
    descent.load(np.array(labels))
    descent.descend(Deadline(), thorough)
    return descent.state.labels.tolist()


@pytest.mark.parametrize("thorough", [False, True])
def test_a_kempe_chain_turns_a_whole_path_of_links_around(thorough):
    """Rows 2 to 7 all sit on the wrong side, and each is held there by its neighbours."""
    X = np.array([0.0, 10] * 4)[:, None]
    path = [(row, row + 1) for row in range(2, 7)]
    problem = Problem(X, 2, cannot_link=path, sample_weight=[100, 100] + [1] * 6)
    assert descended(problem, [0, 1] + [1, 0] * 3, thorough) == [0, 1] * 4


def test_an_ejection_chain_sends_the_blocker_to_a_third_cluster():
    """Row 3 belongs at 10. Row 4 blocks it there, and can go to 20 but not to 0."""
    X = np.array([[0.0], [10], [20], [9], [14.5]])
    problem = Problem(X, 3, cannot_link=[(3, 4)], sample_weight=[100, 100, 100, 1, 1])
    start = [0, 1, 2, 0, 1]
    assert descended(problem, start, thorough=True) == start  # Xia's moves alone are stuck.
    assert descended(problem, start) == [0, 1, 2, 1, 2]


def test_a_chain_takes_a_soft_must_linked_partner_along():
    X = np.array([[0.0], [10], [9], [9]])
    problem = Problem(X, 2, soft_must_link=[(2, 3, 100)], sample_weight=[100, 100, 1, 1])
    assert descended(problem, [0, 1, 0, 0]) == [0, 1, 1, 1]


def test_the_distance_bounds_hide_no_pivot_at_the_end():
    """From a random partition, centres cross the data and pass closures that do not watch them."""
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, k = rng.random((300, 2)), 12
        labels = np.array(descended(Problem(X, k), rng.integers(k, size=len(X))))
        assert best_pivot_gain(X, labels) <= 1e-12


def test_the_distance_bounds_spare_a_sweep_the_settled_closures():
    problem = Problem([[0.0], [1], [10], [11]], 2)
    descent = Descent(problem.closures)
    descent.run(np.array([0, 0, 1, 1]), Deadline())
    descent.state.swept.fill(False)
    no_cuts = ScoredCuts(np.empty((0, 0, 0)), np.empty(0))
    moves.sweep(descent.arrays, descent.state, None, np.zeros(1), 0.0, 0.0, no_cuts)
    assert not descent.state.swept.any()
