"""A status or a bound is true whatever the solver and its options, or it is not given."""

import shutil
from types import SimpleNamespace

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.opt import SolverResults, TerminationCondition

from linkmeans import Problem, models
from linkmeans.models.solver import Backend, SolverError
from linkmeans.models.solver.classic import ClassicSession
from linkmeans.validation import compare_solvers
from tests.backends import each_solver_and_vendor, each_vendor, need

FIVE = Problem([[0], [1], [2], [10], [12]], 2, must_link=[(0, 1)], cannot_link=[(1, 2)])
BEST_OF_FIVE = 56.5
POOR_VALUE = 124.0
GAPS = {
    "highs": "mip_rel_gap",
    "glpk": "mipgap",
    "cbc": "ratio",
    "scip": "limits/gap",
    "gurobi": "MIPGap",
    "cplex": "mipgap",
    "xpress": "miprelstop",
}


def covering():
    """A MILP whose optimum is hard to see: the first point that a solver finds is not it."""
    rng, model = np.random.default_rng(0), pyo.ConcreteModel()
    model.x = pyo.Var(range(30), domain=pyo.Binary)
    model.covers = pyo.ConstraintList()
    for sizes in rng.integers(5, 50, (4, 30)).tolist():
        model.covers.add(pyo.sum_product(sizes, model.x, index=range(30)) >= sum(sizes) // 2)
    costs = rng.uniform(5, 10, 30).tolist()
    model.cost = pyo.Objective(expr=pyo.sum_product(costs, model.x, index=range(30)))
    return model


def stand_in(monkeypatch, condition):
    """A solver of unknown make that reports ``condition`` at a poor point, as Ipopt does."""

    results = SolverResults()
    results.solver.termination_condition = TerminationCondition[condition]
    results.problem.lower_bound = POOR_VALUE
    interface = SimpleNamespace(solve=lambda *_, **__: results)
    monkeypatch.setattr(Backend, "_interface", lambda *_: interface)
    monkeypatch.setattr(ClassicSession, "_load_point", lambda *_: POOR_VALUE)
    return Backend("downhill")


@pytest.mark.parametrize("condition", ["optimal", "locallyOptimal"])
def test_a_local_optimum_is_only_a_feasible_point(monkeypatch, condition):
    solution = stand_in(monkeypatch, condition).open(models.relaxation(FIVE)).solve()
    assert (solution.status, solution.value, solution.bound) == ("feasible", POOR_VALUE, None)


def test_a_local_solver_cannot_prove_a_nonlinear_model_infeasible(monkeypatch):
    with pytest.raises(SolverError, match="does not prove"):
        stand_in(monkeypatch, "infeasible").open(models.relaxation(FIVE)).solve()


def test_a_model_with_integers_is_known_without_being_announced(monkeypatch):
    with pytest.raises(SolverError, match="cannot keep variables whole"):
        stand_in(monkeypatch, "optimal").open(covering()).solve()


@pytest.mark.skipif(not shutil.which("ipopt"), reason="needs the program ipopt")
def test_ipopt_bounds_an_lp_but_not_the_nonconvex_relaxation():
    ipopt = Backend("ipopt")
    solution = ipopt.open(models.relaxation(FIVE)).solve()
    assert (solution.status, solution.bound) == ("feasible", None)
    lp = models.cut_lp(FIVE, [0, 0, 1, 1, 1])
    assert ipopt.open(lp).solve().bound == pytest.approx(Backend().open(lp).solve().bound)


def test_scip_bounds_the_nonconvex_relaxation():
    """A wide gap ends the solve, which would otherwise go on for long."""
    solution = need("scip", {"limits/absgap": 500.0}).open(models.relaxation(FIVE)).solve()
    assert solution.status == "optimal"
    assert solution.value - 500 <= solution.bound <= BEST_OF_FIVE * (1 + 1e-6)


def test_highs_is_local_for_a_quadratic_objective():
    model = pyo.ConcreteModel()
    x = model.x = pyo.Var(range(2), bounds=(-1, 1))
    model.cap = pyo.Constraint(expr=x[0] + x[1] <= 5)
    model.saddle = pyo.Objective(expr=x[0] ** 2 + x[1] ** 2 + 3 * x[0] * x[1])
    solution = Backend().open(model).solve()
    assert (solution.status, solution.bound) == ("feasible", None)


@each_solver_and_vendor
def test_a_wide_gap_leaves_the_bound_true(solver):
    name = GAPS[solver]
    optimum = need(solver).open(covering()).solve().value
    solution = need(solver, {name: 0.3}).open(covering()).solve()
    assert solution.bound < optimum <= solution.value + 1e-6


@each_vendor
def test_a_gain_that_is_a_small_share_of_the_objective_is_not_passed_over(solver):
    optimum = Backend().open(covering()).solve().value
    model = covering()
    model.fee = pyo.Var(bounds=(1e6, None))
    model.cost.expr += model.fee
    solution = need(solver).open(model).solve()
    assert solution.bound - 1e6 == pytest.approx(optimum)


@pytest.mark.parametrize(
    ("solver", "name", "value"), [("highs", "solver", "ipm"), ("cbc", "barrier", "")]
)
def test_an_algorithm_for_lps_leaves_integers_whole(solver, name, value):
    optimum = Backend().open(covering()).solve().value
    assert need(solver, {name: value}).open(covering()).solve().value == pytest.approx(optimum)


@pytest.mark.parametrize(
    ("solver", "name", "value"),
    [
        ("highs", "dual_feasibility_tolerance", 10.0),
        ("appsi_highs", "objective_bound", 10.0),
        ("highs", "solve_relaxation", True),
        ("glpk", "max", ""),
        ("glpk", "nomip", ""),
        ("cbc", "cutoff", 10),
        ("cbc", "INC", 20),
        ("cbc", "integerT", "0.4"),
        ("scip", "numerics/dualfeastol", 1e-3),
    ],
)
def test_options_that_would_falsify_the_answer_are_refused(solver, name, value):
    with pytest.raises(SolverError, match=f"{name}.*could be false"):
        need(solver, {name: value}).open(covering()).solve()


def test_back_ends_that_solved_no_lp_are_not_said_to_agree():
    table = compare_solvers(FIVE, "highs", time_limit=1e-9)
    assert table.agrees.isna().all()


def test_a_tighter_tolerance_is_welcome():
    backend = Backend("highs", {"mip_feasibility_tolerance": 1e-9})
    assert backend.open(covering()).solve().status == "optimal"
