"""The diagnostics claim nothing that size limits or side constraints forbid."""

import numpy as np
import pytest

from linkmeans import Problem, choose_k, solve
from linkmeans.algorithms.diagnostics.changes import changes_since
from linkmeans.algorithms.diagnostics.cluster_sizes import tiny_clusters
from linkmeans.algorithms.diagnostics.limit_cost import limit_cost
from linkmeans.algorithms.diagnostics.link_costs import link_costs
from tests.oracles import sse_by_definition, valid_labelings


def least_sse(X, size_max, **links):
    fitting = [z for z in valid_labelings(X, 2, **links) if np.bincount(z).max() <= size_max]
    return min(sse_by_definition(labels, X, 2) for labels in fitting)


@pytest.mark.parametrize("seed", range(4))
def test_costs_are_those_of_enumeration(seed):
    X = np.random.default_rng(seed).normal(np.repeat([[0], [9]], [6, 2], axis=0))
    problem = Problem(X, 2, must_link=[(0, 7)], size_max=4)
    result = solve(problem, random_state=0)
    saved = sum(cost.saving for cost in link_costs(problem, result)[:1])
    assert saved == pytest.approx(result.sse - least_sse(X, 4))
    free = limit_cost(problem, result).without_limits
    assert free == pytest.approx(least_sse(X, 8, must_link=[(0, 7)]))


def test_without_time_the_cost_of_limits_is_unknown():
    problem = Problem([[0], [1], [2], [10]], 2, size_max=2)
    assert limit_cost(problem, solve(problem), time_limit=0).without_limits is None


def test_a_result_does_not_go_with_limits_that_it_breaks():
    problem = Problem([[0], [1], [2], [10]], 2)
    with pytest.raises(ValueError, match="not of this problem"):
        limit_cost(problem.replace(size_max=2), solve(problem))


def test_clusters_with_different_limits_do_not_trade_numbers():
    X, earlier, now = np.arange(4)[:, None], [0, 0, 1, 1], np.array([1, 1, 0, 0])
    assert len(changes_since(earlier, Problem(X, 2, size_max=3), now).rows) == 0
    changes = changes_since(earlier, Problem(X, 2, size_max=[2, 3]), now)
    assert (changes.sources.tolist(), changes.renumbered) == (earlier, False)


@pytest.mark.parametrize(
    ("knowledge", "tiny"),
    [({}, True), ({"size_max": [30, 1]}, False), ({"sample_load": [1] * 29 + [30]}, False)],
)
def test_a_cluster_that_is_meant_to_have_few_rows_is_not_tiny(knowledge, tiny):
    problem = Problem(np.append(np.arange(29), 500)[:, None], 2, **knowledge)
    assert tiny_clusters(problem, solve(problem, random_state=0)).any() == tiny


@pytest.mark.parametrize(
    "limits", [{"size_max": [2, 3]}, {"side_constraints": lambda x: [x[0, 0] == 1]}]
)
def test_k_is_not_chosen_under_limits_that_name_clusters(limits):
    with pytest.raises(ValueError, match="one k only"):
        choose_k(Problem([[0], [1], [5], [6]], 2, **limits), [2, 3])
