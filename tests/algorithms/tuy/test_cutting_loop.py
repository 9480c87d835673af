import itertools
import pickle

import numpy as np
import pytest

from linkmeans import ConstrainedKMeans, InfeasibleConstraintsError, Interrupted, Problem, models
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.tuy.cutting_loop import tuy
from linkmeans.algorithms.tuy.remaining_region import TOLERANCE
from linkmeans.data.datasets import load_dataset
from linkmeans.models.step_lengths import Vertex
from linkmeans.validation import enumerate_optimum, sample_items, xia_counts
from tests.backends import blobs, each_solver, need, tiny_problems
from tests.oracles import keeps, sse_by_definition

PROOF = {"max_cuts": None, "max_stalled_cuts": None}


def run(problem, seed=0, monitor=None, **options):
    return tuy(problem, monitor or Monitor(), np.random.default_rng(seed), init="random", **options)


def assert_cuts_keep_better_partitions(problem, arguments, cuts):
    closures = problem.closures
    everything = np.array(list(itertools.product(range(problem.n_clusters), repeat=len(closures))))
    valid = np.array([y for y in everything if keeps(closures.expand(y), **arguments)])
    sses = np.array([sse_by_definition(closures.expand(y), **arguments) for y in valid])
    for labels, gamma in cuts:
        scores = Vertex(closures, labels).cut(gamma)[np.arange(len(closures)), valid].sum(axis=1)
        assert (scores[sses < gamma * (1 - 1e-9) - 1e-12] >= 1 - 1e-9).all()


def test_proof_mode_equals_enumeration_and_no_cut_removes_a_better_partition():
    proved = impossible = 0
    for seed, arguments, problem in tiny_problems(range(135), max_rows=6):
        try:
            optimum = enumerate_optimum(problem).sse
        except InfeasibleConstraintsError:
            with pytest.raises(InfeasibleConstraintsError):
                run(problem, seed, **PROOF)
            impossible += 1
            continue
        result = run(problem, seed, **PROOF)
        assert (result.status, result.stop_reason, result.gap) == ("optimal", "proved", 0), seed
        assert result.sse == pytest.approx(optimum, rel=1e-7, abs=1e-12), seed
        assert_cuts_keep_better_partitions(problem, arguments, result.cuts)
        proved += 1
    assert proved > 80
    assert impossible > 1


def test_the_default_rule_claims_only_true_optima():
    claims = 0
    for seed, arguments, problem in tiny_problems(range(300, 350), max_rows=6):
        try:
            result = run(problem, seed)
        except InfeasibleConstraintsError:
            continue
        assert_cuts_keep_better_partitions(problem, arguments, result.cuts)
        if result.status == "optimal":
            claims += 1
            assert result.sse == pytest.approx(enumerate_optimum(problem).sse, abs=1e-9)
        else:
            assert result.lower_bound is None
    assert claims > 10


def test_a_weightless_row_does_not_hide_a_blocked_move():
    """Row 1 can join row 0 only if the weightless row 4 gives way, which costs nothing."""
    X = np.array([[0.0], [1], [10], [11], [0]])
    problem = Problem(X, 2, cannot_link=[(1, 4)], sample_weight=[1, 1, 1, 1, 0])
    vertex = Vertex(problem.closures, np.array([0, 1, 1, 1, 0]))
    assert vertex.cut(vertex.sse)[range(5), [0, 0, 1, 1, 1]].sum() > 1 + 100 * TOLERANCE


@each_solver
def test_every_back_end_proves_the_optimum_even_with_a_wide_gap(solver):
    gap = {"highs": "mip_rel_gap", "glpk": "mipgap", "cbc": "ratioGap", "scip": "limits/gap"}
    for seed, _, problem in tiny_problems((1, 3, 4, 8, 10, 17), max_rows=6):
        try:
            optimum = enumerate_optimum(problem).sse
        except InfeasibleConstraintsError:
            continue
        result = run(problem, backend=need(solver, {gap[solver]: 0.9 * (seed % 2)}), **PROOF)
        assert (result.status, result.sse) == ("optimal", pytest.approx(optimum)), seed


@pytest.mark.parametrize("rule", [{}, PROOF])
def test_each_cut_lp_can_be_rebuilt(rule):
    problem = blobs(7, 2, n_links=2)
    result = run(problem, **rule)
    steps = [step for step in result.history if step.stage == "cut"]
    assert len(steps) == len(result.cuts) > 2
    for index, step in enumerate(steps):
        options = {"proof": bool(rule), "symmetry": bool(rule)}
        model = models.cut_lp_of_run(problem, result.cuts, index, **options)
        assert len(model.cuts) == index
        value = models.Backend().open(model).solve().value
        assert value == pytest.approx(step.lp_value)
    with pytest.raises(IndexError, match="no cut"):
        models.cut_lp_of_run(problem, result.cuts, len(steps))


def test_the_stop_rule_and_the_history():
    problem = blobs(60, 5, n_links=20)
    assert run(problem, max_cuts=0).cuts == []
    result = run(problem, max_cuts=3)
    assert (len(result.cuts), result.stop_reason, result.status) == (3, "max_cuts", "feasible")
    result = run(problem, max_cuts=None, max_stalled_cuts=4)
    incumbents = [step.incumbent for step in result.history]
    assert result.stop_reason == "max_stalled_cuts"
    assert incumbents == sorted(incumbents, reverse=True)
    assert incumbents[-5:] == [pytest.approx(result.sse)] * 5
    assert len(incumbents) == 5 or incumbents[-6] > incumbents[-5]
    assert set(result.timings) == {"search", "cuts", "pyomo", "solver"}
    assert pickle.loads(pickle.dumps(result)).sse == result.sse


@pytest.mark.parametrize(
    ("unit", "offset", "weight"), [(1e-60, 0, 1), (1e60, 0, 1), (1, 1e7, 1e-9)]
)
def test_unit_offset_and_weight_do_not_matter(unit, offset, weight):
    problem = blobs(40, 3, n_links=10)
    moved = Problem(
        problem.X * unit + offset, 3, constraints=problem.constraints, sample_weight=weight
    )
    ours, theirs = run(problem, max_cuts=3), run(moved, max_cuts=3)
    assert np.array_equal(ours.labels, theirs.labels)
    assert theirs.history[1].lp_value == pytest.approx(ours.history[1].lp_value, rel=1e-5)


def test_one_cluster_and_an_sse_of_zero_need_no_cut():
    X = np.repeat([[0.1], [0.7], [1.3]], 30, axis=0)
    for k in (1, 3):
        result = tuy(Problem(X, k), Monitor(), np.random.default_rng(0), **PROOF)
        assert (result.status, result.cuts) == ("optimal", [])


def test_a_stopped_run_keeps_its_best_clustering():
    def interrupt(step):
        if step.stage == "cut":
            raise KeyboardInterrupt

    problem = blobs(60, 3, n_links=20)
    with pytest.raises(Interrupted) as caught:
        run(problem, monitor=Monitor(on_step=interrupt))
    result = caught.value.result
    assert (result.stop_reason, len(result.cuts)) == ("interrupted", 1)
    assert result.sse == pytest.approx(result.history[-1].incumbent)

    def run_out_of_time(step):
        if step.stage == "cut":
            monitor.stop()

    monitor = Monitor(on_step=run_out_of_time)
    result = run(problem, monitor=monitor, **PROOF)
    assert (result.stop_reason, result.status) == ("time_limit", "feasible")


@pytest.mark.parametrize("name", ["magic", "optdigits", "wine"])
def test_the_papers_data_keep_every_link_and_beat_cop_kmeans(shared, name):
    data = load_dataset(name, shared / "datasets")
    links = sample_items(data.y, *xia_counts()[name, 1], 0)._asdict()
    cut, cop = (
        ConstrainedKMeans(data.n_classes, method=method, init="random", random_state=0)
        for method in ("tuy", "cop")
    )
    assert keeps(cut.fit(data.X, **links).labels_, **links)
    assert cut.inertia_ <= cut.history_[0].sse * (1 + 1e-9)
    assert cut.inertia_ <= cop.fit(data.X, **links).inertia_
