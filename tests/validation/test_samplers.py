from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkmeans.validation import sample_items, sample_labels, sample_pairs, xia_counts

CLASSES = st.lists(st.sampled_from("abc"), min_size=1, max_size=12).map(np.array)


def assert_true_to(y, links):
    assert all(y[i] == y[j] for i, j in links.must_link)
    assert all(y[i] != y[j] for i, j in links.cannot_link)


@given(CLASSES, st.integers(0, 3), st.integers(0, 3), st.integers(0, 99))
def test_items_are_disjoint_true_pairs_or_refused(y, must, cannot, seed):
    try:
        links = sample_items(y, 2 * must, 2 * cannot, seed)
    except ValueError:
        # Cannot-links are drawn first, and each takes up to two rows outside the largest class.
        # After them, three classes leave at most three rows that cannot be must-linked.
        outside_the_largest = len(y) - max(np.unique(y, return_counts=True)[1])
        assert 2 * cannot - 1 > outside_the_largest or 2 * (must + cannot) > len(y) - 3
        return
    assert_true_to(y, links)
    assert (len(links.must_link), len(links.cannot_link)) == (must, cannot)
    assert len(np.unique(np.concatenate(links))) == 2 * (must + cannot)


def test_xias_counts_can_be_drawn_where_one_class_dominates():
    y = np.repeat(range(5), [4913, 329, 28, 88, 115])
    links = sample_items(y, *xia_counts()["page_blocks", 2], 0)
    assert (links.must_link.size, links.cannot_link.size) == (1204, 820)


@given(CLASSES)
def test_asking_for_all_pairs_gives_each_once(y):
    every = list(combinations(range(len(y)), 2))
    links = sample_pairs(y, len(every), 0)
    assert_true_to(y, links)
    assert sorted(map(tuple, np.concatenate(links))) == every


@pytest.mark.parametrize(("n", "share", "count"), [(150, 0.05, 8), (100, 0.07, 7), (9, 0, 0)])
def test_labels_cover_the_share_rounded_up(n, share, count):
    y = np.arange(n) % 3
    labels = sample_labels(y, share, 0)
    assert (labels >= 0).sum() == count
    np.testing.assert_array_equal(labels[labels >= 0], y[labels >= 0])


@pytest.mark.parametrize(
    ("sample", "size"), [(sample_items, (20, 20)), (sample_pairs, (20,)), (sample_labels, (0.2,))]
)
def test_the_seed_decides_the_draw(sample, size):
    y = np.arange(100) % 4
    first, again, other = (np.vstack(sample(y, *size, seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample_items([0, 0, 1, 1], 3, 0), "even"),
        (lambda: sample_items([0, 0, 0, 0], 0, 2), "too few rows"),
        (lambda: sample_pairs([0, 0, 1], 4), "from 0 to 3"),
        (lambda: sample_labels([0, 1], 5), "from 0 to 1"),
        (lambda: sample_labels([[0, 1]]), "one class for each row"),
        (lambda: sample_pairs([0.0, np.nan, 1.0], 1), "row 1 has none"),
    ],
)
def test_impossible_requests_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
