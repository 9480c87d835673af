import itertools

import numpy as np
import pytest

from linkmeans import Constraints
from linkmeans.algorithms.local.assignment import Assigner
from tests.oracles import keeps


@pytest.mark.parametrize("k", [2, 3, 4])
def test_the_assigner_reaches_the_optimum_of_small_trees(k):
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


def test_an_infinite_cost_is_avoided_at_any_finite_price():
    costs = np.array([[0.0, np.inf], [0.0, 1e9]])
    assert Assigner(Constraints(2, cannot_link=[(0, 1)]), 2)(costs).tolist() == [0, 1]
