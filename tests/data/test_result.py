"""No route may claim a bound that overflow, underflow or a real clustering contradicts."""

from functools import partial

import numpy as np
import pytest

from linkmeans import ConstrainedKMeans, Problem, Result
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.validation import enumerate_optimum

TINY = [[0], [1e-200], [2e-200], [9e-200], [1]]


def fitted(X, **options):
    return ConstrainedKMeans(3, random_state=0, **options).fit(X).result_


ROUTES = {
    "semidefinite": partial(fitted, method="exact"),
    "milp": partial(fitted, method="exact", metric=[[[1]], [[2]], [[3]]]),
    "tuy": partial(fitted, method="tuy", max_cuts=None, max_stalled_cuts=None),
    "enumeration": lambda X: enumerate_optimum(Problem(X, 3)),
}


def claim(problem, labels, bound):
    monitor, fields = Monitor(), {"status": "optimal", "bound_source": "solver"}
    monitor.record("bound", bound, lower_bound=bound)
    return monitor.result("exact", problem, np.array(labels), "proved", lower_bound=bound, **fields)


def assert_claims_nothing(result):
    assert (result.status, result.gap, result.certificate) == ("feasible", None, None)
    assert result.stop_reason != "proved"
    assert all(step.lower_bound is None for step in result.history)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("route", ROUTES)
def test_an_objective_that_underflows_proves_nothing(route):
    assert_claims_nothing(ROUTES[route](TINY))


@pytest.mark.parametrize("route", ROUTES)
def test_an_objective_that_is_truly_zero_is_optimal(route):
    assert ROUTES[route]([[0], [0], [1], [1], [5]]).status == "optimal"


def test_weightless_rows_and_unmeasured_columns_cost_nothing():
    X = [[0, 7], [0, 8], [3, 9], [1, 9]]
    problem = Problem(X, 2, sample_weight=[1, 1, 0, 1], metric=np.diag([1, 0]))
    assert claim(problem, [0, 0, 1, 1], 0.0).status == "optimal"


@pytest.mark.parametrize(
    "problem",
    [
        Problem([[0], [1e-161], [1]], 2, sample_weight=1e99),
        Problem([[0], [0], [1e-50]], 2, soft_cannot_link=[(0, 1, 1e-300), (0, 2, 1)]),
    ],
    ids=["a weight magnifies a square that lost its digits", "a penalty underflows"],
)
def test_hidden_underflow_proves_nothing(problem):
    with pytest.warns(UserWarning, match="floating point"):
        assert_claims_nothing(claim(problem, [0, 0, 1], 0.0))


@pytest.mark.parametrize("bound", [2.0001, np.inf, np.nan])
def test_a_false_bound_is_dropped_and_not_clipped(bound):
    with pytest.warns(UserWarning, match="is false"):
        assert_claims_nothing(claim(Problem([[0], [2], [9]], 2), [0, 0, 1], bound))


def test_a_bound_that_is_off_by_rounding_is_kept():
    assert claim(Problem([[0], [2], [9]], 2), [0, 0, 1], 2 + 1e-12).lower_bound == 2


@pytest.mark.parametrize("links", [{"must_link": [(0, 2)]}, {"cannot_link": [(0, 1)]}])
def test_no_result_breaks_a_hard_link(links):
    problem = Problem([[0], [1], [9]], 2, **links)
    fields = {"method": "search", "stop_reason": "converged", "history": [], "seconds": 0.0}
    with pytest.raises(AssertionError, match="break a hard constraint"):
        Result.of(problem, np.array([0, 0, 1]), **fields)
