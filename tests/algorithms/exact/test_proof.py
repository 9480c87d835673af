"""The exact method against enumeration, with every certificate rechecked."""

from fractions import Fraction

import joblib
import numpy as np
import pytest
from sklearn.datasets import load_iris, make_blobs

from linkmeans import InfeasibleConstraintsError, Interrupted, Problem, solve
from linkmeans.algorithms.exact import branching, decomposition, proof, relaxation, semidefinite
from linkmeans.algorithms.exact.proof import prove
from linkmeans.algorithms.local.starts import first_clustering
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.io.instances import read_instance, read_links
from linkmeans.validation import enumerate_optimum, sample_pairs, verify_certificate
from tests.exactly import exact_costs, extreme_problem
from tests.oracles import keeps, sse_by_definition, tiny_arguments


def proved(problem, monitor=None, init="random", gap_tolerance=1e-4, n_jobs=None):
    """Prove from a poor start, and recheck the certificate."""
    rng, monitor = np.random.default_rng(0), monitor or Monitor()
    labels = problem.closures.expand(first_clustering(problem, init, rng, Monitor()))
    start = monitor.result("search", problem, labels, "converged")
    result = prove(problem, monitor, rng, start, gap_tolerance=gap_tolerance, n_jobs=n_jobs)
    checked = verify_certificate(problem, result.certificate)
    assert checked.sse == pytest.approx(result.sse, rel=1e-7)
    assert checked.lower_bound >= result.lower_bound * (1 - 1e-9)
    assert (result.status == "optimal") == (result.gap <= gap_tolerance)
    return result


def leaves(result):
    return [leaf for part in result.certificate.parts for leaf in part.leaves]


def tiny_problems(seeds):
    """With dense cannot-links, weightless rows, wild weights and other k mixed in."""
    for seed in seeds:
        arguments, rng = tiny_arguments(seed, max_rows=10), np.random.default_rng(seed)
        n = len(arguments["X"])
        if np.ndim(arguments.get("metric")) == 3:
            arguments["metric"] = arguments["metric"][0]
        if seed % 2:
            pairs = [rng.choice(n, 2, replace=False) for _ in range(rng.integers(1, 2 * n))]
            arguments["cannot_link"] = pairs
        if seed % 6 == 1:
            arguments["sample_weight"] = np.append(1, rng.integers(0, 2, n - 1))
        if seed % 20 == 4:
            arguments["sample_weight"] = 10 ** rng.uniform(-3, 3, n)
        if seed % 13 == 4:
            arguments["n_clusters"] = int(rng.integers(1, 5))
        try:
            problem = Problem(**arguments)
            yield arguments, problem, enumerate_optimum(problem).sse
        except InfeasibleConstraintsError:
            continue


def blobs(n, k=3, pairs=0, spread=2.0, **options):
    X, y = make_blobs(n, 3, centers=k, cluster_std=spread, random_state=0)
    return Problem(X, k, **sample_pairs(y, pairs, 0)._asdict(), **options), y


@pytest.fixture
def semidefinite_only(monkeypatch):
    monkeypatch.setattr(proof, "_MOST_DIRECTIONS", 0)


@pytest.fixture
def weak_bound(monkeypatch, semidefinite_only):
    """Stop every relaxation so early that most problems need branching."""
    monkeypatch.setattr(relaxation, "_STEPS", 2)
    monkeypatch.setattr(semidefinite, "_STALL", relaxation.StallRule(rounds=1, share=1e9))


@pytest.fixture
def small_parts(monkeypatch, semidefinite_only):
    """Treat a few hundred closures as a large problem, in several batches."""
    monkeypatch.setattr(proof, "_SMALL", 0)
    monkeypatch.setattr(proof, "MAX_PART_SIZE", 0)
    monkeypatch.setattr(proof, "_UNTIMED_SIZE", 50)
    monkeypatch.setattr(decomposition, "_FIRST_SIZE", 25)
    monkeypatch.setattr(decomposition, "_BATCH_SIZE", 150)


def agree_with_enumeration(seeds, tolerance):
    results = []
    for arguments, problem, optimum in tiny_problems(seeds):
        result = proved(problem, gap_tolerance=tolerance)
        assert result.stop_reason == "proved"
        assert keeps(result.labels, **arguments)
        found = sse_by_definition(result.labels, **arguments)
        assert found == pytest.approx(optimum, rel=tolerance, abs=1e-20)
        bounds = [step.lower_bound for step in result.history]
        assert max(*bounds, verify_certificate(problem, result.certificate).lower_bound) <= (
            optimum * (1 + 1e-12)
        )
        results.append(result)
    return results


@pytest.mark.parametrize(("seeds", "tolerance"), [(range(200), 1e-4), (range(200, 300), 1e-7)])
def test_tiny_problems_equal_enumeration(semidefinite_only, seeds, tolerance):
    assert len(agree_with_enumeration(seeds, tolerance)) > len(seeds) / 2


def test_forced_branching_equals_enumeration(weak_bound):
    results = agree_with_enumeration(range(300, 600), 1e-4)
    assert sum(len(leaves(result)) > 1 for result in results) > 60


def test_weightless_rows_can_force_others_together(semidefinite_only):
    """Rows 3 and 4 weigh nothing but take up two clusters, so rows 0 to 2 must share the third."""
    apart = [(3, 4)] + [(row, other) for row in range(3) for other in (3, 4)]
    X, weights = [[0.0], [1.0], [5.0], [2.0], [3.0]], [1, 1, 1, 0, 0]
    result = proved(Problem(X, 3, cannot_link=apart, sample_weight=weights))
    assert (result.status, result.sse) == ("optimal", pytest.approx(14))
    assert any(len(leaf.clique) for leaf in leaves(result))


@pytest.mark.parametrize(
    ("X", "k", "must_link", "optimum"),
    [
        ([[0], [2], [7]], 1, None, 26),
        ([[0.1, 3]] * 3 + [[0.7, 1]] * 4, 2, None, 0),
        ([[1e9]] * 4, 3, None, 0),
        ([[0], [2], [7], [8]], 3, [(0, 1), (2, 3)], 2.5),
        ([[4]], 1, None, 0),
    ],
    ids=["one cluster", "duplicates", "constant", "fewer closures than clusters", "one row"],
)
def test_degenerate_problems(X, k, must_link, optimum):
    result = proved(Problem(X, k, must_link=must_link))
    assert (result.status, result.sse) == ("optimal", pytest.approx(optimum, abs=0))


@pytest.mark.parametrize(
    ("unit", "offset", "weight"), [(1e-80, 0, 1), (1e80, 0, 1), (1, 1e9, 1e-50), (1, 0, 1e50)]
)
def test_any_unit_or_offset(unit, offset, weight):
    X = load_iris().data[::3]
    plain = proved(Problem(X, 3, cannot_link=[(0, 1)]))
    moved = proved(Problem(X * unit + offset, 3, cannot_link=[(0, 1)], sample_weight=weight))
    assert moved.status == "optimal"
    assert moved.sse / unit**2 / weight == pytest.approx(plain.sse, rel=1e-4)


@pytest.mark.filterwarnings("ignore:The objective is too small")
def test_no_bound_is_above_the_exact_optimum_in_the_whole_range():
    n_proved = 0
    for seed in [*range(50), 492, 667, 2572]:  # On the last three, the iteration diverges.
        if (problem := extreme_problem(seed)) is None:
            continue
        costs, monitor = exact_costs(problem), Monitor()
        optimum, worst = min(costs.values()), np.array(max(costs, key=costs.get))
        start = monitor.result("search", problem, worst, "converged")
        result = prove(problem, monitor, np.random.default_rng(0), start)
        if result.lower_bound is not None:
            checked = verify_certificate(problem, result.certificate)
            assert Fraction(max(result.lower_bound, checked.lower_bound)) <= optimum, seed
        if result.status == "optimal":
            assert costs[tuple(result.labels)] * Fraction(9999, 10000) <= optimum, seed
            n_proved += 1
    assert n_proved > 30


def test_an_sse_below_the_rounding_errors_gets_the_bound_zero():
    result = proved(Problem([[0], [1e-100], [3e-100], [9e99]], 2), init=np.array([0, 0, 0, 1]))
    assert (result.status, result.lower_bound) == ("feasible", 0)


def test_clusters_far_apart():
    """The SSE is 1e-16 of the total, and would drown in a bound that subtracts from the total."""
    problem, y = blobs(60)
    assert proved(Problem(problem.X + 1e8 * y[:, None], 3), init=y).status == "optimal"


def test_a_metric_that_cancels_large_values():
    X = np.random.default_rng(0).normal(size=(12, 2))
    X[:4] += 1e7
    assert proved(Problem(X, 3, metric=[[1, -1], [-1, 1]])).status == "optimal"


def test_an_unreachable_tolerance_ends_without_a_claim():
    result = proved(blobs(40, spread=1.0)[0], gap_tolerance=0)
    assert (result.status, result.stop_reason) == ("feasible", "bound_stalled")
    assert result.gap < 1e-7


@pytest.mark.parametrize("after", [0, 1, 3, 6])
@pytest.mark.parametrize("reason", ["interrupted", "time_limit"])
def test_every_stop_leaves_a_valid_bound(weak_bound, reason, after):
    problem = Problem(np.random.default_rng(1).random((11, 4)), 3, cannot_link=[(0, 1)])

    def stop(step):
        if len(monitor.history) > after:
            if reason == "interrupted":
                raise KeyboardInterrupt
            monitor.stop()

    monitor = Monitor(on_step=stop)
    if reason == "interrupted":
        with pytest.raises(Interrupted) as caught:
            proved(problem, monitor)
        result = caught.value.result
    else:
        result = proved(problem, monitor)
    assert (result.stop_reason, result.status) == (reason, "feasible")
    assert result.history[-1].lower_bound <= result.lower_bound <= enumerate_optimum(problem).sse


def test_branching_ends_when_its_memory_is_full(weak_bound, monkeypatch):
    monkeypatch.setattr(branching, "_MAX_BYTES", 50_000)
    result = proved(Problem(np.random.default_rng(0).random((30, 4)), 3))
    assert result.stop_reason == "bound_stalled"
    assert result.lower_bound > 0


@pytest.mark.parametrize("k", [2, 3])
def test_parts_bound_a_large_problem(small_parts, k):
    weights = np.random.default_rng(0).integers(0, 3, 500)
    problem, y = blobs(500, k, pairs=120, sample_weight=weights)
    result = proved(problem, init=problem.centers(y) if k == 2 else y)
    assert len(result.certificate.parts) > 4
    assert result.stop_reason == "bound_stalled"
    bounds = [step.lower_bound for step in result.history]
    assert bounds == sorted(bounds)
    assert result.lower_bound > 0.9 * solve(problem, random_state=0).sse


@pytest.mark.parametrize("back_end", ["sequential", "threading", "multiprocessing", "loky"])
def test_workers_do_not_change_the_bound(small_parts, back_end):
    problem, y = blobs(300, pairs=30)
    with joblib.parallel_config(back_end):
        shared = proved(problem, init=y, n_jobs=2)
    assert shared.lower_bound == pytest.approx(proved(problem, init=y).lower_bound)


def test_a_published_instance(shared):
    folder = shared / "instances" / "pc-sos-sdp"
    X, k = read_instance(folder / "data" / "glass.txt")
    must, cannot = read_links(folder / "constraints" / "glass" / "ml_50_cl_50_3.txt")
    result = proved(Problem(X, k, must_link=must, cannot_link=cannot), init="k-means++")
    assert (result.status, result.sse) == ("optimal", pytest.approx(100.3213, rel=1e-4))
