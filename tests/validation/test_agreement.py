from dataclasses import replace

import pytest

from linkmeans import Problem, models
from linkmeans.validation import agreement, compare_solvers, cross_check, enumerate_optimum
from tests.backends import blobs
from tests.limited import limited_problems, optimum_by_brute_force

X = blobs(7, 2).X


def test_all_four_routes_prove_the_same_optimum():
    problem = Problem(X, 2, must_link=[(0, 1)], cannot_link=[(2, 4)])
    outcome = cross_check(problem)
    assert outcome.agree
    assert outcome.proved_by == ["enumeration", "tuy", "milp", "exact"]
    assert [route.objective for route in outcome.routes.values()] == pytest.approx(
        [enumerate_optimum(problem).sse] * 4
    )


def test_routes_that_do_not_apply_say_why():
    outcome = cross_check(Problem(X, 2, soft_must_link=[(0, 1, 2.0)]))
    assert outcome.proved_by == ["enumeration", "milp"]
    assert outcome.routes["tuy"].note == "cannot take soft links"


def test_a_route_far_beyond_its_reach_is_skipped_unless_it_has_the_time(monkeypatch):
    monkeypatch.setattr(agreement, "_solve", lambda _, problem, *rest: enumerate_optimum(problem))

    def tuy(n_rows, **options):
        return cross_check(blobs(n_rows, 3), routes=["tuy"], **options).routes["tuy"]

    assert (tuy(16).status, tuy(16).note) == ("skipped", "too many partitions for 30 s")
    assert tuy(12, time_limit=1).status == "optimal"
    assert tuy(16, time_limit=3600).status == tuy(16, time_limit=None).status == "optimal"
    assert tuy(40, time_limit=None).note == "too many partitions"


def test_a_milp_too_large_to_build_is_skipped():
    assert cross_check(blobs(100, 70), routes=["milp"]).routes["milp"].status == "skipped"


def test_routes_agree_on_impossible_links():
    outcome = cross_check(Problem(X, 2, cannot_link=[(0, 1), (1, 2), (0, 2)]))
    assert outcome.agree
    assert {route.status for route in outcome.routes.values()} == {"infeasible"}


@pytest.mark.filterwarnings("ignore:Only . of . clusters have rows")
def test_routes_keep_size_limits_and_side_constraints():
    optima = []
    for seed, arguments, problem in limited_problems(range(8), max_rows=5):
        optima.append(optimum := optimum_by_brute_force(arguments))
        outcome = cross_check(problem)
        assert outcome.agree, seed
        assert {"enumeration", "tuy", "milp"} <= set(outcome.proved_by), seed
        for name in outcome.proved_by:
            assert outcome.routes[name].objective == pytest.approx(optimum, abs=1e-9), (seed, name)
    assert 0 < optima.count(None) < len(optima)


def test_a_route_that_relaxes_the_limits_gives_only_a_bound():
    def halves(x):
        yield sum(x[row, 0] for row in range(4)) == 2

    outcome = cross_check(Problem([[0], [1], [2], [10]], 2, side_constraints=halves))
    assert outcome.agree
    assert outcome.proved_by == ["enumeration", "tuy", "milp"]
    exact = outcome.routes["exact"]
    assert (exact.objective, exact.lower_bound) == pytest.approx((32.5, 2), rel=1e-4)
    assert exact.note == "its bound leaves out the side constraints"


def test_a_false_proof_is_caught(monkeypatch):
    def boast(problem):
        result = enumerate_optimum(problem)
        return replace(result, sse=result.sse * 1.001, lower_bound=result.sse * 1.001)

    monkeypatch.setattr(agreement, "enumerate_optimum", boast)
    outcome = cross_check(Problem(X, 2), routes=["enumeration", "milp"])
    assert not outcome.agree
    assert outcome.contradictions[0].startswith("enumeration says that nothing is below")


def test_large_problems_and_unknown_routes_are_refused():
    with pytest.raises(ValueError, match="small problems"):
        cross_check(blobs(500, 3))
    with pytest.raises(ValueError, match="routes must be"):
        cross_check(Problem(X, 2), routes=["guess"])


def test_installed_back_ends_agree_on_identical_lps():
    table = compare_solvers({"blobs": blobs(20, 3, n_links=15)}, seeds=[0, 1], max_cuts=3)
    assert list(table.solver) == models.installed_solvers() * 2
    assert table.agrees.all()
    assert table.same_lp_values.map(len).eq(3).all()
    assert (table[["build_seconds", "solve_seconds"]] > 0).all(axis=None)
    with pytest.raises(ValueError, match="nonesuch"):
        compare_solvers(blobs(20, 3), ["highs", "nonesuch"])


def test_large_comparisons_are_shortened_or_refused(monkeypatch):
    monkeypatch.setattr("linkmeans.validation.backends._REPLAYED_SIZE", 10)
    run = compare_solvers(blobs(20, 3, n_links=15), "highs", max_cuts=3).iloc[0]
    assert (run.cuts, len(run.same_lp_values), run.agrees) == (3, 2, True)
    with pytest.raises(ValueError, match="above the limit of 60,000"):
        compare_solvers(blobs(50_000, 3))
