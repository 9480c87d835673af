"""Proofs under size limits and side constraints."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.bounds import poor_start, survey, take_route
from linkmeans import Interrupted, Problem, solve, validation
from linkmeans.algorithms.exact import limited
from tests.backends import blobs, each_solver_and_vendor, need

X = [[0.0], [1], [2], [3], [20], [21]]
HALVES = Problem(X, 2, size_max=3)


def halves(x):
    """The same limit as a side constraint, which the certified bound leaves out."""
    yield sum(x[row, 0] for row in range(6)) == 3


BY_SIDE = Problem(X, 2, side_constraints=halves)


@each_solver_and_vendor
def test_a_sample_equals_brute_force_on_each_back_end(solver):
    need(solver)
    routes = ("milp", "tuy-proof", "search-exact")
    seeds = range(20) if solver == "highs" else (2, 5)
    problems, counts, false = survey(seeds, [solver], routes, limits="plain")
    assert false == []
    assert problems["solved"] > 0
    for route in routes:
        assert counts[route, solver]["optimal"] == problems["solved"]
        assert counts[route, solver]["impossible"] == problems["impossible"]


def test_limits_of_any_range_give_no_false_claim():
    problems, counts, false = survey(range(20), ["highs"], ("milp",), limits="harsh")
    assert false == []
    assert counts["milp", "highs"]["optimal"] > problems["solved"] / 2


def test_size_limits_are_proved_with_a_certificate():
    result = solve(HALVES, "exact", random_state=0)
    assert (result.status, result.bound_source) == ("optimal", "certificate")
    assert result.sse == pytest.approx(2 + 614 / 3)
    verdict = validation.verify_certificate(HALVES, result.certificate)
    assert (verdict.bound_ignores, result.bound_ignores) == (None, None)
    assert verdict.gap <= 1e-4


def test_a_small_problem_is_proved_by_the_milp_and_certified_without_side_constraints():
    result = solve(BY_SIDE, "exact", random_state=0)
    assert (result.status, result.bound_source, result.bound_ignores) == ("optimal", "solver", None)
    assert result.sse == pytest.approx(2 + 614 / 3)
    assert all(step.incumbent >= result.sse * (1 - 1e-9) for step in result.history)
    verdict = validation.verify_certificate(BY_SIDE, result.certificate)
    assert (verdict.sse, verdict.bound_ignores) == (pytest.approx(result.sse), "side constraints")
    assert verdict.lower_bound == pytest.approx(5.5, rel=1e-3)


def test_a_large_problem_gets_the_bound_without_its_side_constraints():
    free = blobs(120, 3).replace(size_max=50)
    problem = free.replace(side_constraints=lambda x: sum(x[i, 0] for i in range(120)) <= 20)
    result = solve(problem, "exact", random_state=0)
    assert (result.status, result.stop_reason) == ("feasible", "bound_stalled")
    assert result.bound_ignores == "side constraints"
    assert result.lower_bound == pytest.approx(solve(free, random_state=0).sse, rel=1e-4)
    assert validation.verify_certificate(problem, result.certificate).gap > 0.01


@pytest.mark.parametrize("start", range(3))
def test_limits_that_cost_nothing_need_no_solver_even_from_a_poor_start(monkeypatch, start):
    monkeypatch.setattr(limited, "_MILP_REACH", 0)
    problem = Problem(X, 2, side_constraints=lambda x: x[0, 0] == x[1, 0])
    result = take_route("exact", "highs", problem, poor_start(problem, start))
    assert (result.status, result.sse) == ("optimal", pytest.approx(5.5))
    assert (result.bound_source, result.bound_ignores) == ("certificate", "side constraints")


def test_a_certificate_whose_labels_break_a_limit_fails():
    certificate = solve(Problem(X, 2), "exact").certificate
    with pytest.raises(validation.InvalidCertificateError, match=r"labels break size\[0\]"):
        validation.verify_certificate(HALVES, certificate)
    result = solve(BY_SIDE, "exact")
    with pytest.raises(validation.InvalidCertificateError, match="but claims"):
        validation.verify_certificate(
            BY_SIDE, replace(result.certificate, lower_bound=result.lower_bound)
        )


@pytest.mark.parametrize("stage", ["search", "bound", "solver"])
def test_ctrl_c_leaves_a_clustering_within_the_limits(stage):
    pressed = []

    def interrupt(step):
        if step.stage == stage and not pressed:
            pressed.append(step)
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        solve(BY_SIDE, "exact", random_state=0, verbose=interrupt)
    result = caught.value.result
    assert (result.method, result.stop_reason) == ("exact", "interrupted")
    assert np.bincount(result.labels).tolist() == [3, 3]


def test_graded_labels_keep_their_numbers_where_limits_tell_clusters_apart():
    problem = Problem(X, 2, size_max=[2, 4])
    right = validation.grade_labels(problem, [1, 1, 1, 1, 0, 0])
    assert (right.valid, right.gap) == (True, pytest.approx(0, abs=1e-4))
    wrong = validation.grade_labels(problem, [0, 0, 0, 0, 1, 1])
    assert (wrong.gap, wrong.broken_limits) == (None, ["size[0]"])
    with pytest.raises(ValueError, match="a label says which"):
        validation.grade_labels(problem, list("aaaabb"))
    assert validation.grade_labels(HALVES, list("bbbaaa")).valid


def test_every_route_of_a_cross_check_agrees():
    outcome = validation.cross_check(HALVES.replace(side_constraints=lambda x: x[0, 0] == 0))
    assert outcome.agree
    assert outcome.proved_by[:3] == ["enumeration", "tuy", "milp"]


def test_the_certified_bound_keeps_its_time_if_the_milp_cannot_be_trusted(monkeypatch):
    monkeypatch.setattr(limited, "_SECONDS_BEFORE_MILP", 0.0)
    problem = Problem(X, 2, size_max=3, sample_weight=[1e8, 1, 1, 1, 1, 1])
    result = solve(problem, "exact", random_state=0)
    assert (result.status, result.bound_source) == ("optimal", "certificate")
