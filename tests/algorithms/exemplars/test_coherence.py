"""Conflict removal leaves possible links, and drops no more than it must."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkmeans import Constraints, remove_conflicts
from linkmeans.algorithms.colouring.decision import TIME_CAP
from linkmeans.algorithms.exemplars import coherence
from linkmeans.data.errors import NoClusteringFoundError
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


FRAME = pd.DataFrame(LINE, index=[5, 4, 3, 2, 1, 0])


def test_bare_numbers_on_a_reordered_frame_are_refused():
    for kind in ("must_link", "cannot_link"):
        with pytest.raises(ValueError, match="labels or positions"):
            remove_conflicts(FRAME, 2, **{kind: [(0, 1)]})


def test_constraints_say_how_rows_are_named():
    must, cannot = [(0, 1), (1, 4)], [(0, 4)]

    def dropped(constraints, **links):
        return remove_conflicts(FRAME, 2, constraints=constraints, **links).dropped

    assert dropped(Constraints(6), must_link=must, cannot_link=cannot) == [(1, 4, "must")]
    by_label = Constraints(FRAME.index.sort_values(), must_link=must)
    kept = remove_conflicts(FRAME, 2, constraints=by_label, cannot_link=cannot)
    assert (kept.must_link.tolist(), kept.cannot_link.tolist()) == ([[4, 5]], [[1, 5]])
    assert dropped(Constraints(FRAME.index), cannot_link=[(5, 4, 0)]) == [(0, 1, "cannot")]


def test_series_are_aligned_by_the_frames_index():
    kept = remove_conflicts(FRAME, 2, partial_labels=pd.Series({5: "a", 4: "a", 0: "b"}))
    assert (kept.must_link.tolist(), kept.cannot_link.tolist()) == ([[0, 1]], [[0, 5]])
    truth = pd.Series([0, 0, 1, 1, 1, 1], FRAME.index).sort_index()
    links = Constraints(6, must_link=[(1, 2), (3, 4)])
    assert remove_conflicts(FRAME, 2, constraints=links, true_labels=truth).dropped == [
        (1, 2, "must")
    ]


@pytest.mark.parametrize(("time_limit", "seconds_needed"), [(None, TIME_CAP), (30, 20)])
def test_sound_links_stay_however_slow_their_colouring(monkeypatch, time_limit, seconds_needed):
    def slow_colouring(constraints, k, rng, deadline):
        if deadline.remaining_or(TIME_CAP) < seconds_needed:
            raise NoClusteringFoundError

    monkeypatch.setattr(coherence, "plainly_possible", lambda *_: False)
    monkeypatch.setattr(coherence, "colour", slow_colouring)
    monkeypatch.setattr(coherence, "_LINK_WEIGHT", 1e-6)  # The soft clustering would break it.
    assert (
        remove_conflicts(LINE, 2, must_link=[(0, 5), (1, 4)], time_limit=time_limit).dropped == []
    )
