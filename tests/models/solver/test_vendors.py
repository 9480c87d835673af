"""Every name of a tested solver, the solvers' own limits, and the vendors' licences."""

import os
import subprocess
import sys

import numpy as np
import pyomo.environ as pyo
import pytest

from benchmarks.solver_limits import market_split, shapeless_rows
from linkmeans import Problem, models, solve
from linkmeans.data.deadline import Deadline
from linkmeans.models.solver import INSTALL, Backend, SolverError
from linkmeans.models.solver.abilities import solver_family
from linkmeans.validation import enumerate_optimum
from tests.backends import (
    blobs,
    each_solver_and_vendor,
    each_vendor,
    need,
    process_id,
    tiny_problems,
)

PYOMO_NAMES = [name for name in sorted(pyo.SolverFactory) if solver_family(name) in INSTALL]
NODE_LIMITS = {
    "highs": {"mip_max_nodes": 1},
    "cbc": {"maxNodes": 1},
    "scip": {"limits/nodes": 1},
    "gurobi": {"NodeLimit": 1},
    "cplex": {"mip_limits_nodes": 0, "mip_limits_cutpasses": -1},
    "xpress": {"maxnode": 1},
}
SOLUTION_LIMITS = {
    "highs": {"mip_max_improving_sols": 1},
    "cbc": {"maxSolutions": 1},
    "scip": {"limits/solutions": 1},
    "gurobi": {"SolutionLimit": 1},
    "cplex": {"mip_limits_solutions": 1},
    "xpress": {"maxmipsol": 1},
}
ITERATION_LIMITS = {
    "highs": {"simplex_iteration_limit": 1, "presolve": "off"},
    "cbc": {"maxIterations": 1, "presolve": "off"},
    "gurobi": {"IterationLimit": 1, "Presolve": 0, "Method": 0},
    "cplex": {"simplex_limits_iterations": 1, "preprocessing_presolve": 0, "lpmethod": 1},
    "xpress": {"lpiterlimit": 1, "presolve": 0, "defaultalg": 3},
}
NOISE = shapeless_rows(11)


@pytest.fixture(scope="module")
def least_sse_of_noise():
    return enumerate_optimum(NOISE).objective


@pytest.mark.parametrize("name", [*PYOMO_NAMES, "/opt/bin/cplex", "gurobi_ampl"])
def test_each_name_keeps_the_time_limit_or_is_refused_with_the_name_to_use(name):
    family = solver_family(name)
    if name.startswith(("_", "/")) or name.endswith("ampl"):
        with pytest.raises(SolverError, match=f"Use the name '{family}'"):
            Backend(name).open(market_split()).solve()
    elif name != family:  # The plain names have tests of their own.
        assert need(name).open(market_split()).solve(0.05).status == "time_limit"


@each_solver_and_vendor
def test_a_gap_tolerance_reaches_the_solver(solver, least_sse_of_noise):
    need(solver)
    result = solve(NOISE, "milp", solver=solver, gap_tolerance=0.6, random_state=0)
    assert result.status == "optimal"
    assert result.lower_bound < 0.99 * least_sse_of_noise


@pytest.mark.parametrize("limits", [NODE_LIMITS, SOLUTION_LIMITS], ids=["nodes", "solutions"])
@pytest.mark.parametrize("solver", NODE_LIMITS)
def test_a_solvers_own_limit_leaves_the_best_clustering(solver, limits, least_sse_of_noise):
    need(solver)
    poor = np.arange(NOISE.n_rows) % 3
    result = solve(NOISE, "milp", solver=solver, solver_options=limits[solver], init=poor)
    assert (result.status, result.stop_reason) == ("feasible", "max_iter")
    assert result.lower_bound <= least_sse_of_noise
    assert result.sse <= NOISE.sse(poor)


@pytest.mark.parametrize("solver", NODE_LIMITS)
def test_a_node_limit_before_the_first_point_is_not_infeasibility(solver):
    solution = need(solver, NODE_LIMITS[solver]).open(market_split()).solve()
    assert (solution.status, solution.value, solution.own_limit) == ("time_limit", None, True)


@pytest.mark.parametrize("solver", ITERATION_LIMITS)
def test_an_unfinished_lp_proves_nothing(solver):
    backend, problem = need(solver, ITERATION_LIMITS[solver]), blobs(12, 3, n_links=20)
    solution = backend.open(models.triangle_lp(NOISE)).solve()
    assert (solution.status, solution.bound, solution.own_limit) == ("time_limit", None, True)
    result = solve(problem, "tuy", solver=solver, solver_options=backend.options, random_state=0)
    assert (result.status, result.stop_reason) == ("feasible", "max_iter")


@each_vendor
def test_a_vendor_agrees_with_enumeration(solver):
    need(solver)
    for _, _, problem in tiny_problems(range(6)):
        try:
            optimum = enumerate_optimum(problem).objective
        except ValueError:
            continue
        result = solve(problem, "milp", solver=solver, random_state=0)
        assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-4))
        assert result.lower_bound <= optimum * (1 + 1e-9)


@pytest.mark.parametrize("solver", ["highs", "gurobi", "cplex", "xpress"])
def test_dual_values_are_the_prices_of_the_constraints(solver):
    model = pyo.ConcreteModel()
    x = model.x = pyo.Var(range(3), bounds=(0, 10))
    model.floor = pyo.Constraint(expr=x[0] >= 1)
    model.slack = pyo.Constraint(expr=x[0] + x[1] <= 100)
    model.band = pyo.Constraint(expr=(2, x[1] + x[2], 3))
    model.gain = pyo.Objective(expr=-2 * x[0] + 5 * x[1] + x[2] + 1, sense=pyo.maximize)
    session = need(solver).open(model)
    solution = session.solve()
    assert (solution.value, solution.bound) == pytest.approx((14, 14))
    assert session.dual_values([model.band, model.slack, model.floor]) == pytest.approx([5, 0, 2])


def test_a_long_search_on_xpress_has_its_own_process():
    backend = need("xpress")
    assert backend.run(process_id, 2000, Deadline()) != os.getpid()
    assert backend.run(process_id, 2000, Deadline(2)) == os.getpid()


def test_gurobi_proves_the_nonconvex_model():
    problem = Problem([[0], [1], [5], [7]], 2, cannot_link=[(0, 1)])
    solution = need("gurobi").open(models.integer_program(problem)).solve()
    assert solution.bound == pytest.approx(enumerate_optimum(problem).objective, rel=1e-4)


@each_vendor
def test_a_model_past_a_size_limited_licence_gets_a_clear_error(solver, capfd):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(6000), bounds=(0, 1))
    model.room = pyo.Constraint(expr=sum(model.x.values()) <= 7)
    model.gain = pyo.Objective(expr=sum(model.x.values()), sense=pyo.maximize)
    with pytest.raises(SolverError, match=r"6,000 variables.*size-limited licence.*'highs'"):  # noqa: PT012
        need(solver).open(model).solve()
        pytest.skip("the licence is a full one")
    assert capfd.readouterr() == ("", "")


def test_a_vendor_that_does_not_start_is_not_called_missing(monkeypatch):
    need("gurobi")
    monkeypatch.setattr(Backend, "_interface", lambda *_: None)
    with pytest.raises(SolverError, match="Check its licence"):
        Backend("gurobi").require()


def test_the_vendors_start_in_silence():
    names = [name for name in ("gurobi", "cplex", "xpress") if Backend(name).available]
    code = (
        "from linkmeans import Problem, models\n"
        f"for name in {names}:\n"
        "    models.Backend(name).open(models.exact_milp(Problem([[0], [1], [5]], 2))).solve()"
    )
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert (child.stdout, child.stderr) == (b"", b"")


@pytest.mark.parametrize(
    ("solver", "name", "value", "cause"),
    [
        ("gurobi", "Cut_off", 1, "could be false"),
        ("gurobi", "*Limit", 1000, "could be false"),
        ("gurobi", "IntFeasTol", 0.1, "could be false"),
        ("cplex", "mip_tolerances_relobjdifference", 0.1, "could be false"),
        ("cplex", "simplex_tolerances_optimality", 0.1, "could be false"),
        ("xpress", "MIPRELCUTOFF", 0.1, "could be false"),
        ("xpress", "maxtime", 1000, "could outlast"),
        ("cplex", "clocktype", 1, "could outlast"),
        ("scip", "timing/enabled", False, "could outlast"),
    ],
)
def test_options_that_spoil_the_answer_or_the_clock_are_refused(solver, name, value, cause):
    with pytest.raises(SolverError, match=cause):
        need(solver, {name: value}).require()
