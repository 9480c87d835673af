"""The moves under size limits and side constraints, each where no other would do."""

import numpy as np
import pytest

from linkmeans import Problem
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.limited_descent import new_descent
from linkmeans.algorithms.local.state import UNPLACED
from linkmeans.data.deadline import Deadline
from tests.limited import keeps_limits, limited_problems, valid_within_limits
from tests.oracles import keeps, sse_by_definition


def descended(problem, labels, **options):
    return new_descent(problem.closures).run(np.array(labels), Deadline(), **options)[0].tolist()


def test_a_cycle_through_three_clusters_pays_where_no_swap_does():
    """Each corner of a triangle holds a row that lies a little nearer to the next corner."""
    corners = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
    strays = 0.45 * corners + 0.55 * np.roll(corners, -1, axis=0)
    weights = [100, 100, 100, 1, 1, 1]
    problem = Problem(np.vstack([corners, strays]), 3, size_max=2, sample_weight=weights)
    start = np.array([0, 1, 2, 0, 1, 2])
    for a, b in ((3, 4), (4, 5), (3, 5)):
        swapped = start.copy()
        swapped[[a, b]] = start[[b, a]]
        assert problem.sse(swapped) > problem.sse(start)
    assert descended(problem, start) == [0, 1, 2, 1, 2, 0]


def test_a_heavy_row_is_traded_for_two_light_ones():
    X, loads = [[0.0], [9], [1], [2], [10]], [3, 2, 1, 1, 3]
    problem = Problem(X, 2, size_min=5, sample_load=loads, sample_weight=[50, 1, 1, 1, 50])
    assert descended(problem, [0, 0, 1, 1, 1]) == [0, 1, 0, 0, 1]


def test_an_exchange_follows_a_constraint_across_clusters():
    """Row 1 may leave for cluster 1 only if row 4 leaves for cluster 3, which costs it little."""
    X = [[0.0], [9], [10], [100], [104.9], [110]]
    problem = Problem(
        X,
        4,
        sample_weight=[50, 1, 50, 50, 1, 50],
        side_constraints=lambda x: [x[1, 1] == x[4, 3]],
    )
    assert descended(problem, [0, 0, 1, 2, 2, 3]) == [0, 1, 1, 2, 3, 3]


def test_an_exchange_violates_no_cut():
    problem = Problem([[0.0], [9], [1], [10]], 2, size_max=2, sample_weight=[50, 1, 1, 50])
    cut = np.zeros((1, 4, 2))
    cut[0, :2, 0] = 0.5  # Rows 0 and 1 stay.
    assert descended(problem, [0, 0, 1, 1]) != [0, 0, 1, 1]
    assert descended(problem, [0, 0, 1, 1], cuts=cut) == [0, 0, 1, 1]


def test_from_any_valid_start_a_descent_stays_valid_and_knows_its_objective():
    n_improved = 0
    for seed, arguments, problem in limited_problems(range(60), max_rows=6):
        closures = problem.closures
        for start in valid_within_limits(arguments)[:3]:
            labels, objective = new_descent(closures).run(closures.contract(start), Deadline())
            labels = closures.expand(labels)
            assert keeps(labels, **arguments), seed
            assert keeps_limits(labels, **arguments), seed
            sse, before = (sse_by_definition(y, **arguments) for y in (labels, start))
            assert objective == pytest.approx(sse, abs=1e-6), seed
            assert sse <= before + 1e-6, seed
            n_improved += sse < before - 1e-6
    assert n_improved > 30


def repaired(problem, **switches):
    data = InstanceData.of_closures(problem.closures)
    vars(data).update(switches)
    descent = new_descent(data)
    descent.load(UNPLACED, problem.closures.means[0, : problem.n_clusters])
    assert descent.repair(Deadline(), descent.row_cost)
    assert not problem.broken(descent.state.labels)
    return descent.objective


def test_prices_alone_come_close_to_transport():
    X = np.random.default_rng(0).exponential(size=(3000, 1))
    problem = Problem(X, 4, size_max=750)
    best = problem.sse(X[:, 0].argsort().argsort() // 750)
    assert repaired(problem) == pytest.approx(best)
    assert repaired(problem, suits_transport=False) == pytest.approx(best, rel=2e-3)


def test_limits_that_are_narrower_than_the_loads_are_met_by_swaps_at_little_cost():
    rng = np.random.default_rng(0)
    X, loads = rng.random((300, 2)), rng.uniform(50, 100, 300).round()
    tight = Problem(X, 4, size_max=np.ceil(loads.sum() / 4), sample_load=loads)
    loose = tight.replace(size_max=loads.sum() / 4 + 100)
    assert InstanceData.of_closures(tight.closures).coarse_loads
    assert not InstanceData.of_closures(loose.closures).coarse_loads
    assert repaired(tight) < 1.03 * repaired(loose)
