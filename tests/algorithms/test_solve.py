"""The one door, and the table of what each method honours."""

import inspect
import pickle

import numpy as np
import pytest

import linkmeans
from linkmeans import RCA, ConstrainedKMeans, Interrupted, Problem, solve
from linkmeans.algorithms.methods import METHODS, methods_of
from linkmeans.algorithms.solve import _NEUTRAL
from linkmeans.data.ingredients import Ingredient
from tests.backends import need
from tests.oracles import keeps

X = np.array([[0, 0], [1, 0], [0, 1.5], [6, 5], [7, 5], [6, 7.5]])
LINKS = {"must_link": [(2, 3)], "cannot_link": [(0, 1)]}
WITH = {
    Ingredient.HARD_LINKS: LINKS,
    Ingredient.SOFT_LINKS: {"soft_must_link": [(0, 5, 1e3)]},
    Ingredient.WEIGHTS: {"sample_weight": [1, 2, 3, 1, 2, 3]},
    Ingredient.SHARED_METRIC: {"metric": np.diag([1.0, 4])},
    Ingredient.METRIC_PER_CLUSTER: {"metric": [np.eye(2), np.diag([1.0, 4])]},
    Ingredient.SIZE_LIMITS: {"size_max": [2, 4]},
    Ingredient.SIDE_CONSTRAINTS: {"side_constraints": lambda x: x[0, 0] + x[1, 0] == 1},
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("ingredient", Ingredient)
@pytest.mark.parametrize("name", METHODS)
def test_a_method_honours_what_the_table_says_and_refuses_the_rest(name, ingredient):
    problem = Problem(X, 2, **WITH[ingredient])
    assert problem.ingredients == ingredient
    if name == "integer_program":
        need("scip")
    if ingredient in METHODS[name].ingredients:
        result = solve(problem, name, random_state=0)
        assert result.is_of(problem)
        assert problem.broken(result.labels) == []
    else:
        with pytest.raises(ValueError, match=f"cannot take {ingredient.describe()}.*can: search"):
            solve(problem, name)


@pytest.mark.parametrize("name", [name for name in METHODS if METHODS[name].estimator])
def test_solve_and_the_estimator_agree(name):
    rows = np.random.default_rng(0).normal(size=(40, 2))
    model = getattr(linkmeans, METHODS[name].estimator)(3, random_state=1)
    if name in methods_of("ConstrainedKMeans"):
        model.set_params(method=name)
    model.fit(rows, **LINKS)
    result = solve(Problem(rows, 3, **LINKS), name, random_state=1)
    assert result.labels.tolist() == model.labels_.tolist()
    assert model.problem(rows).constraints.cannot_link.tolist() == [[0, 1]]


def test_the_neutral_values_are_the_estimators_defaults():
    defaults = inspect.signature(ConstrainedKMeans).parameters
    assert {name: defaults[name].default for name in _NEUTRAL} == {
        name: values[0] for name, values in _NEUTRAL.items()
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"method": "cop", "effort": 2}, "effort has no effect.*for search, exact"),
        ({"efort": 2}, "no parameter efort"),
        ({"method": "best"}, "method must be one of"),
        ({"metric": np.eye(2)}, "has a metric already"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        solve(Problem(X, 2, metric=2 * np.eye(2)), **arguments)


def test_a_learned_metric_is_in_the_result():
    result = solve(Problem(X, 2, must_link=[(0, 1), (3, 5)]), metric=RCA())
    assert result.metric == pytest.approx(RCA().fit(X, must_link=[(0, 1), (3, 5)]).metric_)


@pytest.mark.parametrize("name", ["search", "exact", "tuy", "cop"])
def test_ctrl_c_carries_the_best_clustering_even_between_processes(name):
    def interrupt(_step):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        solve(Problem(X, 2, **LINKS), name, verbose=interrupt)
    result = pickle.loads(pickle.dumps(caught.value)).result
    assert (result.method, result.stop_reason) == (name, "interrupted")
    assert keeps(result.labels, **LINKS)
