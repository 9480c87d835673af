import itertools
import re

import numpy as np
import pytest

from linkmeans import InfeasibleConstraintsError, NoClusteringFoundError, Problem
from linkmeans.algorithms.colouring import packing
from linkmeans.algorithms.feasibility import any_valid_labels
from linkmeans.data.deadline import Deadline
from tests.backends import each_solver, need
from tests.limited import keeps_limits, limited_problems, valid_within_limits
from tests.oracles import keeps, valid_labelings


def row_labels(problem, backend=None, near=None):
    return problem.closures.expand(any_valid_labels(problem, Deadline(), backend, near))


def refusal(problem, backend=None):
    with pytest.raises(InfeasibleConstraintsError) as caught:
        row_labels(problem, backend)
    return caught.value


def rows(n, k, **constraints):
    return Problem(np.arange(n)[:, None], k, **constraints)


@each_solver
def test_verdicts_and_witnesses_agree_with_brute_force(solver):
    backend, impossible = need(solver), 0
    for seed, arguments, problem in limited_problems(range(40 if solver == "highs" else 8)):
        if valid_within_limits(arguments):
            near = np.arange(len(problem.closures)) % 2 if seed % 2 else None
            labels = row_labels(problem, backend, near)
            assert keeps(labels, **arguments), seed
            assert keeps_limits(labels, **arguments), seed
            continue
        impossible += 1
        clash = refusal(problem, backend)
        links = {"must_link": clash.must_link, "cannot_link": clash.cannot_link}
        for labels in valid_labelings(problem.X, problem.n_clusters, **links):
            assert {broken.kind for broken in problem.broken(labels)} & {*clash.side_constraints}
    assert impossible


def test_a_clash_among_many_constraints_is_isolated():
    def barred(x):
        yield from (x[row, 0] == 0 for row in range(20))
        yield "not in 1", x[30, 1] == 0
        yield "not in 2", x[31, 2] == 0

    links = {"must_link": [(7, 30, 31), (40, 41)], "cannot_link": [(1, 2), (41, 42)]}
    clash = refusal(rows(50, 3, side_constraints=barred, **links))
    assert clash.side_constraints == ["barred[7]", "not in 1", "not in 2"]
    assert (clash.rows, clash.cannot_link) == ([7, 30, 31], [])


def test_groups_that_cannot_be_packed_come_with_the_nearest_limit_at_any_size():
    groups = np.arange(24_000).reshape(4, 6000).tolist()
    clash = refusal(rows(30_000, 3, must_link=groups, size_max=11_000))
    assert "loads are 6,000, 6,000, 6,000, 6,000, cannot be packed into 3" in clash.reason
    assert clash.remedy.startswith("size_max=12000 would do.")


def test_the_limits_that_are_offered_would_do():
    loads = np.array([0.7, 0.7, 0.7, 0.1]) / 3
    problem = rows(4, 2, sample_load=loads, size_min=0.3, size_max=0.4)
    lower, upper = map(float, re.findall(r"=([\d.]+)", refusal(problem).remedy))
    assert (lower, upper) == pytest.approx((0.8 / 3, 1.4 / 3))
    row_labels(problem.replace(size_min=lower, size_max=upper))


@pytest.mark.parametrize(
    ("solver", "unit"), [("highs", 1e-9), ("highs", 1e9), ("glpk", 1), ("cbc", 1e9), ("scip", 1e-9)]
)
def test_a_miss_below_the_solvers_tolerance_counts(solver, unit):
    loads = unit * np.array([1, 1 + 1e-9, 1 + 2e-9, 1 + 3e-9])
    problem = rows(4, 2, sample_load=loads, size_max=unit * (2 + 3.5e-9))
    labels = row_labels(problem, need(solver))
    assert labels[0] == labels[3] != labels[1] == labels[2]
    refusal(problem.replace(cannot_link=[(0, 3)]), need(solver))


@each_solver
def test_small_terms_beside_a_huge_one_count(solver):
    def unless_first(x):
        yield 1e9 * x[0, 0] + sum(x[row, 1] for row in range(1, 5)) >= 3
        yield x[0, 0] == 0

    problem = rows(5, 2, side_constraints=unless_first)
    assert row_labels(problem, need(solver))[1:].sum() >= 3
    refusal(problem.replace(cannot_link=[(1, 2), (3, 4)]), need(solver))


@pytest.mark.parametrize(
    "relation",
    [
        lambda x: [False],
        lambda x: x[0, 0] + x[0, 1] >= 1.5,
        lambda x: x[0, 0] >= 1e30,
        lambda x: x[0, 0] - x[1, 0] >= 1e-3,
        lambda x: 2 * x[2, 0] + 2 * x[3, 0] == 1,
    ],
)
def test_one_impossible_constraint_is_named(relation):
    problem = rows(4, 2, must_link=[(0, 1)], side_constraints=[relation, lambda x: x[3, 1] <= 1])
    assert refusal(problem).side_constraints == ["side[0]"]


def test_few_closures_leave_the_labels_that_are_near():
    near = np.repeat([0, 1, 2], [500, 300, 100])
    assert np.sum(row_labels(rows(900, 3, size_max=350), near=near) != near) <= 170


def test_neither_time_nor_size_is_called_impossible(monkeypatch):
    cliques = itertools.combinations(range(4), 2)
    problem = rows(6, 3, size_max=2, cannot_link=list(cliques))
    with pytest.raises(NoClusteringFoundError, match="nor a proof"):
        any_valid_labels(problem, Deadline(0))
    monkeypatch.setattr(packing, "MAX_PACKING_SIZE", 5)
    with pytest.raises(NoClusteringFoundError, match="too large"):
        any_valid_labels(problem, Deadline())
