import numpy as np
import pytest

from linkmeans import InfeasibleConstraintsError, Problem
from linkmeans.validation import enumerate_optimum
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
