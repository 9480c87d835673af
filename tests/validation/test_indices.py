from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkmeans import validation

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=12)


@given(ROWS)
def test_pair_indices_follow_their_definitions(rows):
    y, labels = np.transpose(rows)
    pairs = np.array([(a[0] == b[0], a[1] == b[1]) for a, b in combinations(rows, 2)])
    agreeing = np.mean(pairs[:, 0] == pairs[:, 1])
    assert validation.rand(y, labels) == pytest.approx(agreeing)
    assert validation.mirkin(y, labels) == pytest.approx(1 - agreeing)
    assert validation.hubert(y, labels) == pytest.approx(agreeing - (1 - agreeing))
    p, q = pairs.mean(axis=0)
    if (chance := p * q + (1 - p) * (1 - q)) < 1:
        expected = (agreeing - chance) / (1 - chance)
        assert validation.adjusted_rand(y, labels) == pytest.approx(expected)


@given(ROWS)
def test_optimal_matching_is_the_best_renaming_and_lies_between_the_others(rows):
    y, labels = np.transpose(rows)
    best = max(np.mean(np.array(names)[labels] == y) for names in permutations(range(4)))
    assert validation.matched_accuracy(y, labels) == best
    assert validation.greedy_accuracy(y, labels) <= best <= validation.purity(y, labels)
    assert validation.purity(y, labels) >= validation.majority_share(y)


def test_the_three_accuracies_on_overlaps_that_tell_them_apart():
    y = np.repeat(["a", "a", "b", "b"], [6, 5, 4, 1])
    labels = np.repeat([0, 1, 0, 1], [6, 5, 4, 1])
    assert validation.greedy_accuracy(y, labels) == 7 / 16
    assert validation.matched_accuracy(y, labels) == 9 / 16
    assert validation.purity(y, labels) == 11 / 16


def test_aligned_ranks_by_hand():
    test = validation.friedman_aligned_ranks([[0.3, 0.1], [0.9, 0.7], [0.5, 0.4]])
    assert test.ranks.tolist() == [[1.5, 5.5], [1.5, 5.5], [3, 4]]
    assert test.statistic == pytest.approx((6**2 + 15**2 - 220.5) / (91 - 147 / 2))


def test_methods_that_tie_everywhere_do_not_differ():
    assert validation.friedman_aligned_ranks(np.zeros((4, 3))).p_value == 1


def test_misshapen_input_is_refused():
    with pytest.raises(ValueError, match="one entry for each row"):
        validation.purity([0, 1], [0])
    with pytest.raises(ValueError, match="finite"):
        validation.friedman_aligned_ranks([[0.5, np.nan]])
