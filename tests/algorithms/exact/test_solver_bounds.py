"""A bound that rests on a solver's word is true, or absent."""

import numpy as np
import pytest

from benchmarks.bounds import ROUTES, poor_start, survey, take_route
from linkmeans import ConstrainedKMeans, Problem
from linkmeans.algorithms.exact.solver_proofs import solve_milp
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.models.solver import Backend, SolverError
from linkmeans.validation import enumerate_optimum
from tests.backends import blobs, each_solver, need

WORST, SECOND_BEST = 0, 2  # the seeds for which `poor_start` gives these


def two_weights(seed, heavy):
    rng = np.random.default_rng(seed)
    weights = np.where(rng.permutation(7) < 2, heavy, 1.0)
    links = {"soft_must_link": [(0, 1, 0.3)]}
    return Problem(rng.normal(size=(7, 2)), 2 + seed % 2, sample_weight=weights, **links)


def assert_proves_the_optimum(route, solver, problem, start):
    result = take_route(route, solver, problem, poor_start(problem, start))
    optimum = enumerate_optimum(problem).objective
    assert result.status == "optimal"
    assert optimum * (1 - 1e-4) <= result.lower_bound <= optimum * (1 + 1e-9)


@each_solver
def test_a_sample_of_the_benchmark_has_no_false_bound(solver):
    need(solver)
    _, counts, false = survey(range(11, 16), [solver], ROUTES)
    assert false == []
    assert counts["milp", solver]["optimal"] >= 2


def test_weights_a_billion_apart_give_the_best_clustering_and_no_bound():
    X = [[-6, 10], [-6, -1], [2, 24], [13, -3], [14, -8], [-5, 19], [8, -4], [12, 4]]
    metric = [np.diag(v) for v in ([9, 9], [1, 1], [9, 1])]
    given = {
        "sample_weight": [1, 1e9, 1, 1, 1, 1, 1e9, 1],
        "cannot_link": [(5, 6), (6, 7), (1, 2)],
        "soft_must_link": [(0, 1, 0.3), (2, 3, 0.3), (4, 5, 0.1)],
    }
    model = ConstrainedKMeans(3, metric=metric, method="exact", random_state=0)
    with pytest.warns(UserWarning, match=r"No bound is claimed.*1e\+09 times"):
        model.fit(X, **given)
    optimum = enumerate_optimum(Problem(X, 3, metric=metric, **given)).objective
    assert model.result_.objective == pytest.approx(optimum)
    assert (model.status_, model.lower_bound_, model.gap_) == ("feasible", None, None)
    assert all(step.lower_bound is None for step in model.history_)


@pytest.mark.parametrize("route", ["milp", "triangle", "tuy-proof", "model-1"])
def test_no_route_claims_a_bound_beyond_its_range(route):
    solver = need("scip" if route == "model-1" else "highs").name
    problem = Problem(blobs(4, 2).X, 2, sample_weight=[1, 1e8, 1, 1])
    with pytest.warns(UserWarning, match="No bound is claimed"):
        result = take_route(route, solver, problem, poor_start(problem, SECOND_BEST))
    assert (result.status, result.lower_bound, result.bound_source) == ("feasible", None, None)
    assert result.stop_reason != "proved"


@each_solver
@pytest.mark.parametrize("heavy", [5e3, 3e5, 9e6])
def test_weights_within_the_range_are_proved(solver, heavy):
    need(solver)
    for seed in range(2):
        assert_proves_the_optimum("milp", solver, two_weights(seed, heavy), SECOND_BEST)


def test_a_solver_that_is_told_to_presolve_is_trusted_less():
    problem = two_weights(0, 1e5)
    backend = Backend("highs", {"presolve": "on"})
    with pytest.warns(UserWarning, match="only up to 1000"):
        result = solve_milp(problem, Monitor(), poor_start(problem, WORST), backend=backend)
    assert result.lower_bound is None


@pytest.mark.parametrize("heavy", [1e6, 1e30])
def test_a_solver_that_fails_on_wide_weights_leaves_the_clustering(monkeypatch, heavy):
    def fail(*_):
        raise SolverError("numerical trouble")

    monkeypatch.setattr(Backend, "run", fail)
    wide, narrow = two_weights(0, heavy), two_weights(0, 2)
    with pytest.warns(UserWarning, match="No bound is claimed"):
        assert solve_milp(wide, Monitor(), poor_start(wide, WORST)).status == "feasible"
    with pytest.raises(SolverError):
        solve_milp(narrow, Monitor(), poor_start(narrow, WORST))


@pytest.mark.parametrize("route", ["milp", "tuy-proof"])
def test_a_start_far_above_the_optimum_does_not_blur_the_proof(route):
    X = np.array([0, 1, 2.1, 1e7, 1e7 + 1.2])[:, None]
    assert_proves_the_optimum(route, "highs", Problem(X, 3), WORST)


@pytest.mark.parametrize("route", ["milp", "tuy-proof"])
def test_a_large_closure_beside_single_rows_is_proved(route):
    X = np.random.default_rng(0).normal(size=(50_003, 2))
    X[-3:] *= 100
    problem = Problem(X, 2, must_link=[range(50_000)])
    assert_proves_the_optimum(route, "highs", problem, WORST)


@pytest.mark.filterwarnings("ignore:No bound")
@pytest.mark.parametrize("route", ["milp", "triangle", "tuy-proof"])
def test_rows_that_rounding_moves_get_no_false_bound(route):
    """Seen from the origin, which is among the far rows, the near ones lie 16 apart."""
    X = np.array([7.0, 9, 1e17, 1e17, 1e17])[:, None]
    problem = Problem(X, 2)
    result = take_route(route, "highs", problem, enumerate_optimum(problem))
    assert result.status == "feasible"
    assert not result.lower_bound
