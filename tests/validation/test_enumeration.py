from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from benchmarks.bounds import draw_arguments
from linkmeans import InfeasibleConstraintsError, Problem
from linkmeans.validation import enumerate_optimum
from tests.limited import limited_problems, optimum_by_brute_force
from tests.oracles import sse_by_definition, tiny_arguments, valid_labelings


@pytest.mark.parametrize("soft", [False, True])
def test_equals_the_best_of_all_labellings(soft):
    for seed in range(60):
        arguments = tiny_arguments(seed, soft=soft, max_rows=5)
        if seed % 6 == 0:
            arguments["sample_weight"] = np.arange(len(arguments["X"])) % 3
        labelings = valid_labelings(**arguments)
        if not labelings:
            with pytest.raises(InfeasibleConstraintsError):
                enumerate_optimum(Problem(**arguments))
            continue
        problem = Problem(**arguments)
        best = min(sse_by_definition(y, **arguments) + problem.penalty(y) for y in labelings)
        result = enumerate_optimum(problem)
        assert result.objective == pytest.approx(best, abs=1e-9), seed
        assert (result.status, result.gap) == ("optimal", 0)


def exact_objectives(problem, labelings):
    """The objective of each labelling in fractions, with the metrics as they were factored."""
    exact = np.vectorize(Fraction, otypes=[object])
    X, weights, k = exact(problem.X), exact(problem.sample_weight), problem.n_clusters
    images = [X] if problem.factors is None else [X @ exact(L) for L in problem.factors]
    sses = {}
    for size in range(problem.n_rows + 1):
        for rows in combinations(range(problem.n_rows), size):
            w = weights[list(rows)]
            for metric, image in enumerate(images):
                points = image[list(rows)]
                sses[rows, metric] = sum(w @ (points - w @ points / sum(w)) ** 2) if sum(w) else 0
    for labels in labelings:
        clusters = [(tuple(np.flatnonzero(labels == j)), j % len(images)) for j in range(k)]
        prices = problem.soft_costs[problem.constraints.broken_soft(labels)]
        yield sum(sses[cluster] for cluster in clusters) + sum(map(Fraction, prices))


def assert_exact(arguments):
    problem = Problem(**arguments)
    result = enumerate_optimum(problem)
    found, *others = exact_objectives(problem, [result.labels, *valid_labelings(**arguments)])
    assert float(found) == pytest.approx(float(min(others)), rel=1e-9, abs=0)
    assert result.objective == pytest.approx(float(found), rel=1e-9, abs=0)


def test_equals_a_brute_force_in_fractions_over_the_whole_range():
    checked = 0
    for seed in range(120):
        arguments = draw_arguments(seed)
        try:
            enumerate_optimum(Problem(**arguments))
        except ValueError:
            continue
        if len(arguments["X"]) <= 5:
            assert_exact(arguments)
            checked += 1
    assert checked > 50


@pytest.mark.parametrize(
    ("X", "weights"),
    [
        # Two weights times a squared distance come to 1.2e-250 and 9.8e249, at Problem's limits.
        ([0, 1e-31, 1.1e-30, 1e-30, 2e-31], [1e-95] * 5),
        ([0, 9e28, 9.9e29, 9e29, 1.8e29], [1e95] * 5),
        ([1e18, 0, 10, 1, 11], [2, 1, 1, 1, 1]),
    ],
    ids=["the least products", "the largest products", "the heaviest row is far away"],
)
def test_extreme_magnitudes_lose_nothing(X, weights):
    assert_exact({"X": np.array(X)[:, None], "n_clusters": 3, "sample_weight": weights})


def test_pruning_by_tails_keeps_the_optimum():
    """On a line, the best clusters are intervals."""
    X = np.sort(np.random.default_rng(0).normal(size=18))[:, None]
    splits = [np.searchsorted([a, b], range(18), "right") for b in range(18) for a in range(b)]
    best = min(sse_by_definition(labels, X, 3) for labels in splits)
    assert enumerate_optimum(Problem(X, 3)).sse == pytest.approx(best)


def test_an_odd_cycle_cannot_take_two_clusters():
    cycle = [(i, (i + 1) % 13) for i in range(13)]
    with pytest.raises(InfeasibleConstraintsError) as caught:
        enumerate_optimum(Problem(np.eye(13), 2, cannot_link=cycle))
    assert sorted(caught.value.cannot_link) == sorted(cycle)


def test_size_counts_closures_and_not_rows():
    X = np.random.default_rng(0).normal(size=(300, 2))
    with pytest.raises(ValueError, match="too many to enumerate"):
        enumerate_optimum(Problem(X, 3))
    assert enumerate_optimum(Problem(X, 1)).sse == pytest.approx(300 * X.var(axis=0).sum())
    groups = np.arange(300).reshape(3, 100)
    result = enumerate_optimum(Problem(X, 3, must_link=groups))
    assert result.sse == pytest.approx(100 * X[groups].var(axis=1).sum())


def test_limits_give_the_optimum_of_brute_force():
    impossible = 0
    for seed, arguments, problem in limited_problems(range(150), max_rows=6):
        optimum = optimum_by_brute_force(arguments)
        if optimum is None:
            impossible += 1
            with pytest.raises(InfeasibleConstraintsError, match="constraints: "):
                enumerate_optimum(problem)
        else:
            assert enumerate_optimum(problem).sse == pytest.approx(optimum, abs=1e-8), seed
    assert impossible > 10
