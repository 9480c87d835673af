"""A result names the solver that was really called."""

from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest

from linkmeans import Problem, models, solve
from linkmeans.models.solver import Backend, backend
from linkmeans.models.solver.usage import recording
from tests.backends import blobs, each_solver_and_vendor, need

FOUR = Problem([[0.0], [1], [5], [6]], 2, cannot_link=[(2, 3)])
HIGHS = f"highs {version('highspy')}"


@each_solver_and_vendor
def test_a_result_names_its_solver_and_the_calls_are_counted(solver):
    number = need(solver).version
    with recording() as usage:
        result = solve(FOUR, "tuy", solver=solver, max_cuts=1, random_state=0)
    assert result.solver == f"{solver} {number}"
    assert number.split(".")[0].isdigit()
    assert (usage.solvers, usage.calls) == ({solver}, result.figures["solver_calls"])


def test_a_solver_that_was_not_called_is_not_named():
    assert solve(FOUR, random_state=0).solver is None
    assert solve(FOUR, "exact", solver="appsi_highs", random_state=0).solver is None
    assert solve(blobs(400, 3), "tuy", max_cuts=1, random_state=0).solver is None  # all sifted
    assert solve(FOUR, "milp", solver="appsi_highs", random_state=0).solver == HIGHS


def test_a_solver_in_a_child_process_is_named(monkeypatch):
    monkeypatch.setattr(backend, "_LONG_SOLVE", 0)
    assert solve(FOUR, "milp", init=[0, 0, 0, 1]).solver == HIGHS


def test_the_version_of_scip_is_not_that_of_its_python_package():
    scip = pytest.importorskip("pyscipopt").Model()
    assert Backend("scip").version.startswith(str(scip.version()))


def test_other_threads_are_not_counted():
    session = Backend().open(models.exact_milp(FOUR))
    with recording() as usage, ThreadPoolExecutor(1) as pool:
        pool.submit(session.solve).result()
    assert usage.calls == 0
