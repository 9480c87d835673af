"""Each operator gets a local minimum that the search can leave with it, and not without."""

from dataclasses import replace

import numpy as np
import pytest

from linkmeans import Problem
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.search import memetic
from linkmeans.algorithms.search.memetic import MemeticSearch
from linkmeans.algorithms.search.samples import lightweight_coreset
from linkmeans.algorithms.search.tuning import MEMETIC
from linkmeans.data.deadline import Deadline
from tests.oracles import keeps

SWITCHED_OFF = {
    "crossover_rate": 0,
    "relocation_rate": 0,
    "relocation_rate_after_crossover": 0,
    "permutation_rate": 0,
    "reassignment_rate": 0,
    "hottest_start": 1e-9,
}


def search_with(problem, *switched_on):
    """A search that has these parameters at their defaults, and no other operator."""
    off = {name: value for name, value in SWITCHED_OFF.items() if name not in switched_on}
    data = InstanceData.of_closures(problem.closures)
    rng = np.random.default_rng(0)
    return MemeticSearch(problem.closures, data, rng, Deadline(), replace(MEMETIC, **off))


def best_offspring(problem, parents, *switched_on):
    search = search_with(problem, *switched_on)
    population = [search.start_from(np.array(labels)) for labels in parents]
    return min(search.offspring(population).objective for _ in range(60))


def assert_only_with(parameter, problem, parents, optimum):
    assert best_offspring(problem, parents) > 1.01 * optimum
    assert best_offspring(problem, parents, parameter) == pytest.approx(optimum)


# Two clusters do best to split a rectangle's corners into left and right, at an SSE of 64 for each
# unit of weight. Top and bottom cost 100, and are a local minimum if each corner is many rows.
CORNERS = np.array([[0.0, 0], [0, 8], [10, 0], [10, 8]]).repeat(5, axis=0)
LEFT_RIGHT = np.repeat([0, 0, 1, 1], 5)
TOP_BOTTOM = np.repeat([0, 1, 0, 1], 5)


def test_crossover_joins_what_each_parent_got_right():
    two_rectangles = Problem(np.vstack([CORNERS, CORNERS + 1000]), 4)
    # The parents number their clusters differently, so these have to be matched.
    parents = np.append(LEFT_RIGHT, TOP_BOTTOM + 2), np.append(2 * TOP_BOTTOM + 1, 2 * LEFT_RIGHT)
    assert_only_with("crossover_rate", two_rectangles, parents, optimum=2 * 5 * 64)


def test_annealing_leaves_a_shallow_minimum():
    assert_only_with("hottest_start", Problem(CORNERS, 2), [TOP_BOTTOM], optimum=5 * 64)


def test_relocation_moves_a_spare_centre_to_where_one_is_missing():
    three_pairs = Problem([[0.0], [1], [100], [101], [120], [121]], 3)
    assert_only_with("relocation_rate", three_pairs, [[0, 1, 2, 2, 2, 2]], optimum=1.5)


def test_metric_permutation_lets_two_groups_trade_metrics():
    """One group is wide and the other tall. Each has the metric that minds its long side."""
    X = [[-1.0, 0], [1, 0], [100, 99], [100, 101]]
    problem = Problem(X, 2, metric=[np.diag([4, 1]), np.diag([1, 4])])
    assert_only_with("permutation_rate", problem, [[0, 0, 1, 1]], optimum=4)


def spy(monkeypatch, name):
    calls, function = [], getattr(memetic, name)

    def record(*arguments):
        calls.append(arguments)
        return function(*arguments)

    monkeypatch.setattr(memetic, name, record)
    return calls


@pytest.mark.parametrize("way", ["bans", "messages", "penalties", "annealing"])
def test_changed_offspring_use_each_way_of_restoring_links(monkeypatch, way):
    calls = spy(monkeypatch, f"restore_by_{way}")
    search = search_with(Problem(CORNERS, 3, cannot_link=[(0, 1)]))
    search.parameters = replace(search.parameters, relocation_rate=1)
    search.evolve([], 1, 40)
    assert calls


def test_offspring_whose_links_cannot_be_restored_anneal_from_their_parent(monkeypatch):
    for way in ("bans", "messages", "penalties", "annealing"):
        monkeypatch.setattr(memetic, f"restore_by_{way}", lambda *_: False)
    links = [(0, 15), (5, 10)]  # the diagonals, which both splits keep
    search = search_with(Problem(CORNERS, 2, cannot_link=links), "hottest_start")
    parent = search.start_from(TOP_BOTTOM)
    offspring = [search.offspring([parent]) for _ in range(40)]
    assert all(keeps(child.labels, cannot_link=links) for child in offspring)
    assert min(child.objective for child in offspring) == pytest.approx(5 * 64)
    assert parent.objective == pytest.approx(5 * 100)


def test_a_large_problem_gets_its_centres_from_a_search_on_a_sample(monkeypatch):
    seedings = spy(monkeypatch, "kmeans_plus_plus")
    rng = np.random.default_rng(0)
    blobs = np.arange(16_000) % 4
    problem = Problem(100 * np.eye(4)[blobs] + rng.normal(size=(len(blobs), 4)), 4)
    start = search_with(problem).fresh_start()
    assert {len(closures) for closures, *_ in seedings} == {2000}
    assert start.objective == pytest.approx(problem.sse(blobs))


def test_a_sample_holds_a_small_remote_group_at_its_true_weight():
    X = np.random.default_rng(0).normal(size=(10_000, 1))
    X[:5] += 1000
    sample = lightweight_coreset(Problem(X, 2).closures, 400, np.random.default_rng(0))
    remote = sample.means[0, :, 0] > 500
    assert sample.weights[remote].sum() / sample.weights.sum() == pytest.approx(5e-4, rel=0.3)
