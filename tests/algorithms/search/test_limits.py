"""The search under size limits and side constraints."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from linkmeans import InfeasibleConstraintsError, Problem, solve
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.limits import LimitArrays
from linkmeans.algorithms.search.memetic import MemeticSearch
from linkmeans.algorithms.search.operators import fitting_numbers
from linkmeans.algorithms.search.samples import sample_by_load
from linkmeans.algorithms.search.tuning import MEMETIC
from linkmeans.data.deadline import Deadline
from linkmeans.validation import enumerate_optimum
from tests.limited import keeps_limits, limited_problems, optimum_by_brute_force

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("first_seed", range(0, 300, 50))
def test_the_search_equals_brute_force(first_seed):
    outcomes = set()
    for seed, arguments, problem in limited_problems(
        range(first_seed, first_seed + 50), max_rows=6
    ):
        optimum = optimum_by_brute_force(arguments)
        outcomes.add(optimum is None)
        if optimum is None:
            with pytest.raises(InfeasibleConstraintsError):
                solve(problem, random_state=seed)
            continue
        result = solve(problem, random_state=seed)
        assert keeps_limits(result.labels, **arguments), seed
        assert result.sse == pytest.approx(optimum, abs=1e-6), seed
    assert outcomes == {True, False}


def test_soft_links_under_limits_equal_enumeration():
    for seed, arguments, problem in limited_problems(range(40), max_rows=6, soft=True):
        if optimum_by_brute_force(arguments) is not None:
            best = enumerate_optimum(problem).objective
            assert solve(problem, random_state=seed).objective == pytest.approx(best, abs=1e-6), (
                seed
            )


def test_given_sizes_go_to_the_blobs_that_have_them():
    sizes = [10, 60, 25, 90, 40, 15, 75]
    X, y = make_blobs(sizes, 6, random_state=0)
    labels = solve(Problem(X, 7, size_min=sizes, size_max=sizes), random_state=0).labels
    assert (labels == y).all()


def test_pinned_rows_name_the_clusters():
    X, y = make_blobs(400, 6, centers=10, random_state=0)
    pins = np.unique(y, return_index=True)[1]
    problem = Problem(X, 10, side_constraints=lambda x: (x[row, y[row]] == 1 for row in pins))
    assert (solve(problem, random_state=0).labels == y).all()


def test_a_fresh_start_gives_each_blob_the_cluster_of_its_size():
    sizes = [10, 60, 25, 90, 40, 15, 75]
    X, y = make_blobs(sizes, 6, cluster_std=0.1, random_state=0)
    closures = Problem(X, 7, size_min=sizes, size_max=sizes).closures
    data, rng = InstanceData.of_closures(closures), np.random.default_rng(0)
    search = MemeticSearch(closures, data, rng, Deadline(), replace(MEMETIC, by_load_rate=0))
    assert (search.fresh_start().labels == y).all()


def test_groups_are_matched_to_the_limits_that_speak_of_one_cluster():
    def side(x):
        yield x[0, 1] == 1
        yield x[1, 0] + x[3, 2] >= 2  # of two clusters, and so without a say

    problem = Problem(np.eye(6), 3, size_max=[3, 3, 2], side_constraints=side)
    numbers = fitting_numbers(LimitArrays.of(problem.closures), np.array([0, 1, 1, 2, 2, 2]), 3)
    assert numbers.tolist() == [1, 2, 0]


def test_a_sample_by_load_holds_each_lump_at_its_share_of_the_load():
    X, y = make_blobs([4000, 1000, 15000], cluster_std=0.1, random_state=0)
    problem = Problem(X, 2, size_max=13_000, sample_load=np.where(y == 1, 5, 1))
    sample = sample_by_load(problem.closures, 2400, np.random.default_rng(0))
    lump = np.argmin(
        [((sample.means[0] + problem.origin - X[y == j][0]) ** 2).sum(1) for j in range(3)], 0
    )
    assert np.bincount(lump) == pytest.approx([400, 500, 1500], abs=6)
    assert np.bincount(lump, sample.weights) == pytest.approx([400, 100, 1500], abs=6)
    assert sample.sizes.upper == pytest.approx(1301)


def test_many_rows_on_a_line_are_cut_into_equal_parts():
    X = np.sort(np.random.default_rng(0).exponential(size=(20_000, 1)), axis=0)
    problem = Problem(X, 5, size_max=4000)
    best = problem.sse(np.arange(20_000) // 4000)
    assert solve(problem, random_state=0).sse == pytest.approx(best, rel=1e-4)


def test_labels_do_not_depend_on_the_workers_or_on_units():
    rng = np.random.default_rng(0)
    X, loads = rng.random((200, 3)), rng.integers(1, 9, 200)
    links = {"cannot_link": np.arange(40).reshape(20, 2)}

    def labels(unit, n_jobs):
        problem = Problem(X * unit, 5, balance=3, sample_load=loads * unit, **links)
        return solve(problem, random_state=0, n_jobs=n_jobs, effort=0.3).labels.tolist()

    assert labels(1, 1) == labels(1, 2) == labels(2**20, 1)


def test_a_warm_start_that_breaks_the_limits_keeps_its_numbers():
    X, y = make_blobs([40, 30, 20], random_state=0)
    labels = solve(Problem(X, 3, size_max=33), init=2 - y, random_state=0).labels
    assert np.bincount(labels).max() == 33
    assert np.mean(labels == 2 - y) > 0.85


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("limits", [{"size_max": 40}, {"size_min": 39}, {"balance": 0}])
def test_sizes_are_kept_without_a_solver_when_time_is_up_at_once(monkeypatch, limits, init):
    monkeypatch.setattr("linkmeans.algorithms.local.assignment._GRACE_SECONDS", 0.0)
    monkeypatch.delattr("linkmeans.algorithms.feasibility.any_valid_labels")
    X = np.random.default_rng(0).exponential(size=(800, 2))
    pairs = np.arange(120).reshape(2, 30, 2)
    problem = Problem(X, 20, must_link=pairs[0], cannot_link=pairs[1], **limits)
    result = solve(problem, init=init, time_limit=1e-9, random_state=0)
    assert (result.stop_reason, problem.broken(result.labels)) == ("time_limit", [])


def test_a_leader_for_each_team_costs_the_same_as_a_side_constraint_and_as_links():
    X = np.random.default_rng(1).normal(size=(60, 2))
    X[:12, 0] += 3
    teams = Problem(X, 12, size_max=5, cannot_link=[range(12)])
    as_relations = teams.replace(
        cannot_link=None,
        side_constraints=lambda x: (sum(x[i, j] for i in range(12)) == 1 for j in range(12)),
    )
    linked, related = (solve(form, random_state=0, effort=0.5) for form in (teams, as_relations))
    assert related.sse == pytest.approx(linked.sse, rel=0.01)
