"""Conflict removal leaves possible links, and drops no more than it must."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkmeans import remove_conflicts
from tests.oracles import valid_labelings

LINE = np.array([[0.0], [1], [2], [10], [11], [12]])
PAIRS = st.lists(st.lists(st.integers(0, 5), min_size=2, max_size=2, unique=True), max_size=7)


@settings(max_examples=30)
@given(PAIRS, PAIRS)
def test_what_stays_is_possible_and_no_dropped_link_would_fit(must, cannot):
    kept = remove_conflicts(LINE, 2, must_link=must, cannot_link=cannot)
    labelings = valid_labelings(LINE, 2, must_link=kept.must_link, cannot_link=kept.cannot_link)
    assert labelings
    assert kept.coherence == (1, 1)
    for a, b, kind in kept.dropped:
        assert all((labels[a] == labels[b]) != (kind == "must") for labels in labelings)
    distinct = len(set(map(frozenset, must))) + len(set(map(frozenset, cannot)))
    assert len(kept.must_link) + len(kept.cannot_link) + len(kept.dropped) == distinct


def test_the_implausible_link_goes():
    kept = remove_conflicts(
        LINE, 2, must_link=[(0, 1), (1, 4), (4, 5)], cannot_link=[(0, 3), (0, 5)]
    )
    assert kept.dropped == [(1, 4, "must")]
    assert kept.coherence_before == pytest.approx((2 / 3, 1))
    triangle = remove_conflicts(LINE, 2, cannot_link=[(0, 1, 5)])
    assert triangle.dropped == [(0, 1, "cannot")]


def test_labels_outrank_links():
    kept = remove_conflicts(LINE, 2, must_link=[(0, 1)], partial_labels=["a", "b", *[None] * 4])
    assert kept.dropped == [(0, 1, "must")]


def test_true_labels_define_conflicts_and_the_threshold_stops_the_removal():
    must = [(0, 1), (3, 4), (2, 3), (0, 5)]
    kept = remove_conflicts(LINE, 2, must_link=must, true_labels=[0, 0, 0, 1, 1, 1], threshold=0.6)
    assert (kept.dropped, kept.tolerated) == ([(0, 5, "must")], [(2, 3, "must")])
    assert (kept.coherence_before[0], kept.coherence[0]) == pytest.approx((1 / 2, 2 / 3))
