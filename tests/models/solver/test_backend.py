import gc
import math
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter

import highspy
import networkx as nx
import numpy as np
import pytest

from benchmarks.solver_limits import TIME_LIMIT_OPTIONS, market_split
from linkmeans import ConstrainedKMeans, Problem, models
from linkmeans.data.deadline import Deadline
from linkmeans.models.cut_model import add_cut
from linkmeans.models.graph_colouring import colour_exactly
from linkmeans.models.solver import INSTALL, Backend, Session, SolverError
from linkmeans.models.solver.guards import taking_turn
from linkmeans.models.solver.stopping import call_in_child
from tests.backends import blobs, each_solver, each_solver_and_vendor, need, oversleep

PROBLEM = Problem([[0.0], [1], [5], [6]], 2, cannot_link=[(2, 3)])
HARD_GRAPH = nx.mycielski_graph(7).edges  # needs 7 colours, which no solver can show quickly
HUNG = 300  # seconds; far more than any of these jobs takes on a busy machine
forks = pytest.mark.skipif(sys.platform != "linux", reason="forks a process")


def cut_lp():
    return models.cut_lp(PROBLEM, [0, 0, 0, 1])


@each_solver_and_vendor
def test_optimal_then_infeasible_and_silent(solver, capfd):
    model = cut_lp()
    session = need(solver).open(model)
    solution = session.solve()
    assert solution.status == "optimal"
    assert solution.value == pytest.approx(sum(map(max, inverse_steps(model))))
    add_cut(model, inverse_steps(model), 100)
    assert session.solve().status == "infeasible"
    assert capfd.readouterr() == ("", "")


def inverse_steps(model):
    return np.reshape([step.value for step in model.inverse_step.values()], (4, 2))


@each_solver_and_vendor
def test_colourings_are_found_or_disproved(solver):
    edges = [(a + 10, b + 10) for a, b in nx.petersen_graph().edges]
    colours = colour_exactly(edges, 3, need(solver), Deadline())
    assert all(colours[a] != colours[b] for a, b in edges)
    assert colour_exactly(nx.mycielski_graph(4).edges, 3, need(solver), Deadline()) is None


@each_solver
def test_running_out_of_time_is_not_infeasibility(solver):
    with pytest.raises(TimeoutError):
        colour_exactly(HARD_GRAPH, 6, need(solver), Deadline(0.7))


@each_solver_and_vendor
def test_the_shorter_of_two_time_limits_holds(solver):
    name = TIME_LIMIT_OPTIONS[solver]
    for option, limit in ((10_000, 0.2), (0.2, 10_000)):
        session = need(solver, {name: option}).open(market_split())
        assert session.solve(limit).status == "time_limit"


@pytest.fixture
def ctrl_c_in_the_first_solve(monkeypatch):
    """Have another process send SIGINT, soon after a session first calls its solver."""
    senders = []

    def send(_):
        if not senders:
            command = f"sleep 0.6; kill -INT {os.getpid()}"
            senders.append(subprocess.Popen(["sh", "-c", command]))

    monkeypatch.setattr(Session, "_count_call", send)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()  # Python swallows an exception that lands in a callback of the collector.
    yield
    gc.enable()
    for sender in senders:
        sender.kill()
        sender.wait()
    signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("solver", [name for name in INSTALL if name != "xpress"])
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_reaches_a_running_solver(solver, ctrl_c_in_the_first_solve):
    backend = need(solver)
    with pytest.raises(KeyboardInterrupt):
        backend.open(market_split()).solve(HUNG)
    assert backend.open(cut_lp()).solve().status == "optimal"


def test_a_child_process_returns_errors_and_is_ended_at_the_limit():
    assert 0 < call_in_child(attrgetter("remaining"), Deadline(1000)) <= 998
    assert call_in_child(attrgetter("remaining"), Deadline()) == math.inf
    with pytest.raises(TypeError):
        call_in_child(len, Deadline())
    with pytest.raises(TimeoutError):
        call_in_child(oversleep, Deadline(0.1))


def test_highs_gets_the_whole_limit_and_gathers_no_callbacks_over_many_solves():
    session = Backend().open(cut_lp(), incremental=True)
    for _ in range(20):
        session.solve()
    session.highs_seconds = 1000.0  # as after long use
    assert session.solve(500).status == "optimal"
    assert session.results.solver_config.time_limit > 1000
    solvers = [item for item in gc.get_objects() if type(item) is highspy.Highs]
    assert max(len(highs.cbSimplexInterrupt.callbacks) for highs in solvers) == 1


def test_the_number_of_threads_may_change():
    for threads in (1, 2, 1):
        assert Backend("highs", {"threads": threads}).open(cut_lp()).solve().status == "optimal"


@pytest.mark.parametrize("solver", ["highs", "glpk"])
def test_fits_in_threads_end_alike_and_leave_the_streams_alone(solver):
    need(solver)
    X, streams = blobs(30, 3).X, (sys.stdout, sys.stderr)

    def fit(_):
        model = ConstrainedKMeans(3, method="tuy", solver=solver, max_cuts=4, random_state=0)
        return [step.lp_value for step in model.fit(X).history_]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fit, range(3), timeout=HUNG)) == [fit(0)] * 3
    assert (sys.stdout, sys.stderr) == streams


def test_waiting_for_another_thread_counts_against_the_limit():
    session, outcome = Backend().open(cut_lp()), []
    with taking_turn(Deadline()):
        waiter = threading.Thread(target=lambda: outcome.append(session.solve(0.01).status))
        waiter.start()
        waiter.join()
    assert outcome == ["time_limit"]


def exit_code_of_fork(work):
    """0 if ``work()`` is true in a forked child. A child that hangs is killed."""
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not work()))
    child.start()
    child.join(HUNG)
    child.kill()
    child.join()
    return child.exitcode


@forks
@pytest.mark.parametrize("options", [None, {"threads": 4}])
def test_a_child_forked_after_a_fit_can_solve(options):
    """Four threads give HiGHS the pool that it has by default on a machine with eight cores."""
    model = ConstrainedKMeans(3, method="tuy", solver_options={"threads": 4}, max_cuts=2)
    model.fit(blobs(30, 3).X)
    edges, backend = nx.mycielski_graph(5).edges, Backend("highs", options)
    assert exit_code_of_fork(lambda: colour_exactly(edges, 4, backend, Deadline()) is None) == 0
    assert backend.open(cut_lp()).solve().status == "optimal"


@forks
def test_a_child_forked_during_the_solve_of_another_thread_can_solve():
    session, solving, forked = Backend().open(cut_lp()), threading.Event(), threading.Event()

    def keep_the_turn():
        with taking_turn(Deadline()):
            solving.set()
            forked.wait(2 * HUNG)

    other = threading.Thread(target=keep_the_turn, daemon=True)
    other.start()
    assert solving.wait(HUNG)
    exit_code = exit_code_of_fork(lambda: session.solve().status == "optimal")
    forked.set()
    other.join()
    assert exit_code == 0


def test_missing_and_unsuitable_back_ends_are_explained(monkeypatch):
    with pytest.raises(SolverError, match="finds no solver 'nonesuch'"):
        Backend("nonesuch").require()
    with pytest.raises(SolverError, match="cannot keep variables whole"):
        Backend("ipopt").require(integer=True)
    with pytest.raises(SolverError, match=r"nonlinear.*pip install pyscipopt"):
        Backend("highs").require(nonlinear=True)
    monkeypatch.setattr(Backend, "_interface", lambda *_: None)
    with pytest.raises(SolverError, match="apt-get install glpk-utils"):
        Backend("glpk").require()


@each_solver_and_vendor
def test_an_unknown_option_is_refused(solver):
    need(solver)
    with pytest.raises(SolverError, match="nonesuch"):
        Backend(solver, {"nonesuch": 1}).open(cut_lp()).solve()


def test_a_backend_is_made_without_importing_pyomo():
    code = (
        "import sys, linkmeans.models.solver as s; s.Backend(); assert 'pyomo' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
