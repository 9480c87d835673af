import numpy as np
import pytest
from sklearn.cluster import KMeans

from linkmeans import InfeasibleConstraintsError, Problem
from linkmeans.algorithms.local.cop import cop_kmeans
from linkmeans.algorithms.runtime.monitor import Monitor
from tests.backends import blobs, tiny_problems
from tests.oracles import keeps, sse_by_definition, valid_labelings


def run(problem, init="random", monitor=None):
    return cop_kmeans(problem, monitor or Monitor(), np.random.default_rng(0), init=init)


def test_without_links_it_is_lloyds_algorithm():
    X, weights = blobs(200, 4).X, np.arange(200) % 3
    lloyd = KMeans(4, init=X[:4], n_init=1, tol=0).fit(X, sample_weight=weights)
    result = run(Problem(X, 4, sample_weight=weights), X[:4])
    assert (result.sse, result.stop_reason) == (pytest.approx(lloyd.inertia_), "converged")


def test_earlier_rows_choose_first():
    X = np.array([[4.0], [0], [-1], [1], [10], [11], [9], [10], [10], [10], [10]])
    result = run(Problem(X, 2, cannot_link=[(0, 1)]), [1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1])
    assert result.history[1].sse > result.history[0].sse  # Row 0 has pushed row 1 out.
    assert result.sse == pytest.approx(min(step.sse for step in result.history))


def test_it_keeps_the_links_whenever_they_can_be_kept():
    for _, arguments, problem in tiny_problems(range(100), max_rows=6):
        if valid_labelings(**arguments):
            result = run(problem)
            assert keeps(result.labels, **arguments)
            expected = sse_by_definition(result.labels, **arguments)
            assert result.history[-1].incumbent == pytest.approx(expected, abs=1e-8)
        else:
            with pytest.raises(InfeasibleConstraintsError):
                run(problem)


def test_dead_ends_and_the_time_limit_leave_valid_labels():
    problem = blobs(90, 3, n_links=400)
    for monitor, reason in (Monitor(), "converged"), (Monitor(1e-9), "time_limit"):
        result = run(problem, np.arange(90) % 3, monitor)
        assert result.stop_reason == reason
        assert keeps(result.labels, cannot_link=problem.constraints.cannot_link)
