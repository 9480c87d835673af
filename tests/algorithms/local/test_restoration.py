"""Each way of restoring the links, on the kind of graph that it is there for."""

import itertools

import networkx as nx
import numpy as np

from linkmeans import Problem
from linkmeans.algorithms.local import restoration
from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.state import UNPLACED
from linkmeans.data.deadline import Deadline
from tests.oracles import keeps


def at_cheapest(costs, pairs):
    """A descent with every closure in its cheapest cluster, whatever the links say."""
    descent = Descent(InstanceData.of_cost_table(np.array(costs, float), np.array(pairs)))
    descent.load(UNPLACED)
    return descent


def trees(count):
    """Costs for three clusters, the links of a tree, and the least total cost by enumeration."""
    everything = np.array(list(itertools.product(range(3), repeat=8)))
    for seed in range(count):
        rng = np.random.default_rng(seed)
        edges = np.array([(rng.integers(node), node) for node in range(1, 8)])
        costs = rng.exponential(size=(8, 3)) * [1, 2, 3]
        valid = everything[(everything[:, edges[:, 0]] != everything[:, edges[:, 1]]).all(axis=1)]
        yield costs, edges, costs[np.arange(8), valid].sum(axis=1).min()


def test_plain_min_sum_finds_the_best_assignment_on_nearly_every_tree():
    """It is exact but for the messages that change too little to be sent again."""
    excesses = []
    for costs, edges, best in trees(200):
        descent = at_cheapest(costs, edges)
        descent.state.own_cost.fill(1e-9)  # next to no reinforcement, which only cycles need
        descent.pass_messages(Deadline())
        excesses.append(costs[np.arange(8), descent.state.labels].sum() - best)
    assert np.isclose(excesses, 0).mean() > 0.97


def test_messages_restore_sparse_links_far_better_than_penalties_alone():
    def mean_gap(restore):
        gaps = []
        for costs, edges, best in trees(30):
            descent = at_cheapest(costs, edges)
            assert restore(descent, Deadline())
            gaps.append(costs[np.arange(8), descent.state.labels].sum() / best - 1)
        return np.mean(gaps)

    assert mean_gap(restoration.restore_by_messages) < 0.02
    assert mean_gap(restoration.restore_by_penalties) > 0.1


def clash_at_zero():
    """Rows 3 and 4 are both nearest to 0. Row 4, which is swept later, loses less by leaving."""
    X = np.array([[0.0], [10], [-30], [0], [4]])
    problem = Problem(X, 3, cannot_link=[(3, 4)], sample_weight=[100, 100, 100, 1, 1])
    descent = Descent(problem.closures)
    assert descent.load(np.array([0, 1, 2, 0, 0])) == np.inf
    return descent


def test_penalties_grow_until_a_clash_is_gone():
    descent = clash_at_zero()
    assert descent.row_cost < 20  # what row 4 loses, so the first penalty moves nothing
    assert restoration.restore_by_penalties(descent, Deadline())
    assert descent.state.labels[3] != descent.state.labels[4]


def test_bans_move_the_first_closure_that_clashes_whatever_it_costs():
    descent = clash_at_zero()
    assert restoration.restore_by_bans(descent, Deadline())
    assert descent.state.labels.tolist() == [0, 1, 2, 1, 0]


def test_greedy_placement_begins_with_the_most_linked():
    """Taken in the rows' order, the leaves would use up every cluster before the hub comes."""
    star = [(0, 3), (1, 3), (2, 3)]
    descent = at_cheapest([[0, 1, 1], [1, 0, 1], [1, 1, 0], [0, 1, 1]], star)
    assert descent.place_greedily()
    assert keeps(descent.state.labels, cannot_link=star)


def test_two_clusters_turn_a_component_the_way_that_most_of_it_lies():
    path = list(nx.path_graph(5).edges)
    descent = at_cheapest(np.eye(2)[[0, 1, 0, 0, 0]], path)
    assert restoration.restore_by_penalties(descent, Deadline())
    assert descent.state.labels.tolist() == [1, 0, 1, 0, 1]


def test_greedy_placement_stands_in_when_there_is_no_time_for_messages():
    clique = list(nx.complete_graph(4).edges)
    descent = at_cheapest([[0, 1, 2, 3]] * 4, clique)
    assert restoration.assign_to_centres(descent, Deadline(0))
    assert keeps(descent.state.labels, cannot_link=clique)
