import numpy as np
import pytest

from linkmeans import ConstrainedKMeans, Problem
from linkmeans.algorithms.exact.solver_proofs import (
    bound_by_triangles,
    solve_integer_program,
    solve_milp,
)
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.models.solver import Backend, Solution
from linkmeans.models.solver import backend as backend_module
from linkmeans.validation import enumerate_optimum
from tests.backends import blobs, each_solver, need, tiny_problems
from tests.oracles import valid_labelings


def start_at(problem, labels):
    return Monitor().result("start", problem, np.asarray(labels), "converged")


def cases(seeds, **options):
    """Problems with an arbitrary valid start, and their optimum."""
    for seed, arguments, problem in tiny_problems(seeds, max_rows=6, **options):
        if labelings := valid_labelings(**arguments):
            start = start_at(problem, labelings[seed % len(labelings)])
            yield problem, start, enumerate_optimum(problem).objective


def assert_proved(result, optimum):
    assert (result.status, result.stop_reason) == ("optimal", "proved")
    assert result.bound_source == "solver"
    assert result.objective == pytest.approx(optimum, rel=1e-6, abs=1e-12)
    assert result.lower_bound <= optimum * (1 + 1e-6) + 1e-12


@pytest.mark.parametrize("soft", [False, True])
def test_the_milp_equals_enumeration(soft):
    for problem, start, optimum in cases(range(70), soft=soft):
        assert_proved(solve_milp(problem, Monitor(), start, gap_tolerance=1e-6), optimum)


@each_solver
def test_on_every_back_end(solver):
    for problem, start, optimum in cases(range(100, 108), soft=True):
        result = solve_milp(problem, Monitor(), start, backend=need(solver), gap_tolerance=1e-6)
        assert_proved(result, optimum)


@each_solver
def test_a_solvers_wide_gap_is_no_proof(solver):
    gap = {"highs": "mip_rel_gap", "glpk": "mipgap", "cbc": "ratioGap", "scip": "limits/gap"}
    problem = blobs(12, 3, seed=1)
    start, optimum = start_at(problem, np.arange(12) // 4), enumerate_optimum(problem).sse
    result = solve_milp(problem, Monitor(), start, backend=need(solver, {gap[solver]: 50.0}))
    assert result.lower_bound <= optimum * (1 + 1e-6)
    assert result.status == "feasible" or result.sse == pytest.approx(optimum, rel=1e-4)


def test_model_1_on_scip_equals_enumeration():
    need("scip")
    for problem, start, optimum in cases(range(8), soft=True):
        result = solve_integer_program(problem, Monitor(), start)
        assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-4))


def test_the_triangle_lp_is_a_bound_and_proves_clear_clusters():
    for problem, start, optimum in cases(range(30), metrics=False):
        assert bound_by_triangles(problem, Monitor(), start).lower_bound <= optimum * (1 + 1e-6)
    problem = blobs(18, 3)
    assert bound_by_triangles(problem, Monitor(), enumerate_optimum(problem)).status == "optimal"


@pytest.mark.parametrize(("unit", "apart"), [(1e-40, 5), (1e40, 5), (1, 1e7)])
def test_neither_the_unit_nor_far_clusters_blind_the_solver(unit, apart):
    X = (blobs(10, 2).X + apart * (np.arange(10) % 2)[:, None]) * unit
    problem = Problem(X, 3, soft_cannot_link=[(0, 1, 1e9)])
    result = solve_milp(problem, Monitor(), start_at(problem, np.arange(10) % 2))
    assert result.status == "optimal"
    assert result.objective / enumerate_optimum(problem).objective == pytest.approx(1, rel=1e-4)


def test_a_model_in_its_own_process_gives_the_same_proof(monkeypatch):
    monkeypatch.setattr(backend_module, "_LONG_SOLVE", 0)
    problem = blobs(8, 2)
    result = solve_milp(problem, Monitor(), start_at(problem, np.arange(8) // 4))
    assert_proved(result, enumerate_optimum(problem).sse)


def test_limits():
    problem = blobs(200, 3)
    result = solve_milp(problem, Monitor(0.01), start_at(problem, np.arange(200) % 3))
    assert (result.status, result.stop_reason, result.lower_bound) == ("feasible", "time_limit", 0)
    problem = blobs(2000, 3)
    with pytest.raises(ValueError, match="above the limit"):
        solve_milp(problem, Monitor(), start_at(problem, np.arange(2000) % 3))


def test_a_solver_that_fails_numerically_leaves_the_clustering_unproved(monkeypatch):
    monkeypatch.setattr(Backend, "run", lambda *_: (Solution("infeasible"), np.array([0, 0, 1])))
    model = ConstrainedKMeans(2, method="exact")
    with pytest.warns(UserWarning, match="proves nothing"):
        model.fit([[0.0], [1.0], [9.0]], soft_must_link=[(0, 2, 0.1)])
    assert model.labels_.tolist() == [0, 0, 1]
    assert (model.status_, model.lower_bound_) == ("feasible", None)
