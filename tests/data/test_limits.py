"""Size limits and side constraints, as a `Problem` reads and holds them."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

from linkmeans import Constraints, InfeasibleConstraintsError, Problem
from tests.limited import keeps_limits, limited_problems

X = np.arange(8.0)[:, None]


def test_a_problem_and_its_closures_break_what_the_users_function_breaks():
    rng = np.random.default_rng(0)
    verdicts = []
    for seed, arguments, problem in limited_problems(range(100)):
        closures = problem.closures
        for labels in rng.integers(problem.n_clusters, size=(10, len(closures))):
            kept = keeps_limits(closures.expand(labels), **arguments)
            broken = [c for c in problem.broken(closures.expand(labels)) if not c.rows]
            assert kept == (not broken) == closures.keeps_limits(labels), seed
            verdicts.append(kept)
    assert 0.1 < np.mean(verdicts) < 0.9


def test_alike_clusters_may_trade_numbers_in_every_clustering():
    n_alike = 0
    for seed, _, problem in limited_problems(range(130), max_rows=5):
        closures, k = problem.closures, problem.n_clusters
        n_alike += len(set(closures.first_alike)) < k
        for labels in map(np.array, itertools.product(range(k), repeat=len(closures))):
            renumbered = closures.renumbered(labels)
            assert closures.keeps_limits(renumbered) == closures.keeps_limits(labels), seed
            assert closures.sse(renumbered) == pytest.approx(closures.sse(labels), abs=1e-6), seed
    assert n_alike > 20


def test_only_the_clusters_that_are_singled_out_keep_their_numbers():
    def side(x):
        yield x[0, 1] == 0
        for j in range(4):
            yield x[1, j] + x[2, j] >= 0.1 * sum(x[:, j])

    closures = Problem(X, 4, side_constraints=side).closures
    assert closures.first_alike.tolist() == [0, 1, 0, 0]
    assert closures.renumbered(np.array([3, 1, 2, 3, 0, 0, 0, 0])).tolist()[:5] == [0, 1, 2, 0, 3]


def test_relations_are_named_by_their_function_or_by_the_user():
    def rules(x):
        yield x[0, 0] <= x[1, 0]
        yield "Ann leads", x[2, 1] == 1
        yield 1, x[3, 0] + x[4, 0] + 1, 2
        yield sum(x[i, 0] for i in []) >= 0

    functions = [rules, lambda x: x[5, 0] == 0, lambda x: {"last": x[7, 1] == 0}]
    problem = pickle.loads(pickle.dumps(Problem(X, 2, side_constraints=functions, size_max=5)))
    names = "rules[0]", "Ann leads", "rules[1]", "rules[2]", "side[0]", "last"
    assert problem.side_constraints.names == names
    broken = [constraint.kind for constraint in problem.broken([0, 1, 0, 0, 0, 0, 0, 1])]
    assert broken == ["size[0]", "rules[0]", "Ann leads", "rules[1]", "side[0]", "last"]


def foreign_variable(x):
    model = pyo.ConcreteModel()
    model.z = pyo.Var()
    yield x[0, 0] <= model.z


def fixed_variable(x):
    x[0, 0].fix(1)
    yield x[0, 0] + x[1, 0] <= 1


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: [x[0, 0] * x[1, 0] == 0], "not linear"),
        (lambda x: [x[0, 0] / sum(x[:, 0]) >= 0.4], "not linear"),
        (lambda x: [x[0, 0] < 1], "<=, >= or =="),
        (lambda x: [x[0, 0]], "<=, >= or =="),
        (lambda x: [0 <= x[0, 0] <= 1], "one relation for each bound"),
        (lambda x: [x[8, 0] == 1], "positions from 0 to 7"),
        (lambda x: [x[0, 2] == 1], "clusters from 0 to 1"),
        (lambda x: [np.nan * x[0, 0] <= 1], "NaN"),
        (lambda x: None, "must yield"),
        (lambda x: [("a", x[0, 0] == 1), ("a", x[1, 0] == 1)], "named 'a'"),
        (foreign_variable, "other than x"),
        (fixed_variable, "fixed variable"),
        ("x[0, 0] == 1", "must be a function"),
    ],
)
def test_a_bad_side_constraint_is_refused_with_its_cause(function, cause):
    with pytest.raises(ValueError, match=cause):
        Problem(X, 2, side_constraints=function)


def test_side_constraints_name_rows_as_the_links_do():
    frame = pd.DataFrame(X, index=range(7, -1, -1))
    pin = {"side_constraints": lambda x: [x[0, 1] == 1]}
    with pytest.raises(ValueError, match="could be index labels or positions"):
        Problem(frame, 2, **pin)
    last_alone = [0] * 7 + [1]
    assert not Problem(frame, 2, constraints=Constraints(frame.index), **pin).broken(last_alone)
    assert Problem(frame, 2, constraints=Constraints(8), **pin).broken(last_alone)


def test_side_constraints_are_not_carried_over_to_another_number_of_clusters():
    problem = Problem(X, 2, side_constraints=lambda x: [x[0, 1] == 1])
    with pytest.raises(ValueError, match="Pass side_constraints again"):
        problem.replace(n_clusters=3)


def test_a_share_is_not_missed_by_its_rounding_error():
    problem = Problem(
        np.zeros((30, 1)), 1, side_constraints=lambda x: [sum(0.1 * v for v in x[:, 0]) <= 3]
    )
    assert not problem.broken([0] * 30)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"size_max": 2}, "room for 6 .* there are 8 rows.\n.* at least 3"),
        ({"size_max": 2.9}, "room for 6"),
        ({"size_max": [1, 2, 3]}, "by at least 2 in all"),
        ({"size_min": 3}, "asks for 9 .*\n.* at most 2"),
        ({"size_min": [2.2, 0, 0], "size_max": [2.5, 9, 9]}, "none lies between 2.2 and 2.5"),
        ({"size_max": 3, "must_link": [(0, 1, 2, 3)]}, "join 4 rows"),
        ({"size_max": 9, "sample_load": [1] * 7 + [10]}, "load of 10.*\n  rows: 7"),
        ({"size_min": 1, "must_link": [range(4), range(4, 8)]}, "only 2 must-link groups"),
    ],
)
def test_plainly_impossible_sizes_are_explained_in_the_users_numbers(arguments, words):
    with pytest.raises(InfeasibleConstraintsError, match=words) as clash:
        Problem(X, 3, **arguments)
    assert str(pickle.loads(pickle.dumps(clash.value))) == str(clash.value)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"size_max": [4, 4]}, "one for each of the 3 clusters"),
        ({"size_max": "4"}, "must be one number"),
        ({"size_min": -1}, "negative"),
        ({"size_max": np.nan}, "NaN"),
        ({"size_min": 3, "size_max": 2}, "above the size_max"),
        ({"size_max": 4, "sample_load": [-1] + [1] * 7}, "sample_load is -1"),
    ],
)
def test_bad_limits_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Problem(X, 3, **arguments)
