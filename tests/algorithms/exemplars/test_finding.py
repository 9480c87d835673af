"""The selectors and ambiguousness, against their definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_blobs

from linkmeans import Constraints, ambiguousness, find_exemplars, suggest_rows
from linkmeans.algorithms.exemplars.selectors import SELECTORS

X, BLOB = make_blobs(120, centers=[[0, 0], [20, 0], [0, 20], [20, 20]], random_state=0)


@pytest.mark.parametrize("selector", SELECTORS)
def test_four_exemplars_are_central_rows_of_four_blobs(selector):
    rows = find_exemplars(X + 1e9, 4, selector, random_state=0)
    centres = [X[blob == BLOB].mean(axis=0) for blob in range(4)]
    assert sorted(BLOB[rows]) == [0, 1, 2, 3]
    assert ambiguousness(X[rows], centres).mean() < ambiguousness(X, centres).mean()


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize("count", [4, 9])
def test_blocks_and_samples_still_cover_every_blob(selector, count, monkeypatch):
    monkeypatch.setitem(SELECTORS, selector, (SELECTORS[selector][0], 80 if count == 4 else 40))
    rows = find_exemplars(X, count, selector, random_state=0)
    assert len(set(rows)) == len(rows) <= count
    assert len(set(BLOB[rows])) == 4


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_duplicates_are_suggested_once(selector, count):
    rows = find_exemplars(np.eye(3).repeat(4, axis=0), count, selector, random_state=0)
    assert min(count, 1) <= len(set(rows // 4)) == len(rows) <= count


def test_each_medoid_minimises_its_groups_squared_distances():
    rows = find_exemplars(X, 10, random_state=0)
    groups = cdist(X, X[rows]).argmin(axis=1)
    for group, medoid in enumerate(rows):
        sums = cdist(X, X[groups == group], "sqeuclidean").sum(axis=1)
        assert sums[medoid] == pytest.approx(sums[groups == group].min())


def test_density_peaks_equal_their_definition():
    points = np.random.default_rng(0).normal(size=(1100, 2))
    squares = cdist(points, points, "sqeuclidean")
    density = np.exp(-squares / np.quantile(pdist(points, "sqeuclidean"), 0.02)).sum(axis=1) - 1
    separation = np.sqrt(np.where(density > density[:, None], squares, np.inf).min(axis=1))
    expected = np.argsort(-density * separation)[:30]
    assert find_exemplars(points, 30, "density-peaks").tolist() == expected.tolist()


def test_known_and_weightless_rows_are_avoided():
    known = [np.argmax(blob == BLOB) for blob in (0, 1)]
    assert sorted(BLOB[find_exemplars(X, 2, known=known, random_state=0)]) == [2, 3]
    assert set(BLOB[find_exemplars(X, 5, sample_weight=BLOB == 2, random_state=0)]) == {2}


def test_suggestions_do_not_depend_on_the_columns_units():
    rows = suggest_rows(X, random_state=0)
    assert len(rows) == 6
    assert suggest_rows(X * [1024, 1], random_state=0).tolist() == rows.tolist()


def test_a_closure_is_suggested_once_and_not_at_all_if_it_has_a_label():
    frame = pd.DataFrame(X, index=np.arange(120)[::-1])
    links = Constraints(frame.index, must_link=[frame.index[blob == BLOB] for blob in (0, 1)])
    label = pd.Series({frame.index[BLOB == 0][-1]: "a"})
    rows = suggest_rows(frame, 120, partial_labels=label, constraints=links, random_state=0)
    assert np.bincount(BLOB[rows]).tolist() == [0, 1, 30, 30]


def test_ambiguousness_by_hand():
    assert ambiguousness([[0], [1], [2], [8]], [[0], [4], [100]]) == pytest.approx(
        [0, 1 / 3, 1, 0.5]
    )
    assert ambiguousness([[1.0]], [[1.0], [1.0]]) == 1


@pytest.mark.parametrize(
    ("known", "cause"),
    [(BLOB == 0, "flatnonzero"), ([0.5], "whole numbers"), ([len(X)], "whole numbers")],
)
def test_known_rows_must_be_positions(known, cause):
    with pytest.raises(ValueError, match=cause):
        find_exemplars(X, 2, known=known)
