"""What every clusterer owes its user: the right rows, one warning, stated limits and no leak."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_validate

from linkmeans import (
    RCA,
    ConstrainedFuzzyCMeans,
    ConstrainedGaussianMixture,
    ConstrainedKMeans,
    Constraints,
    ExemplarClustering,
    GuidedClustering,
    MPCKMeans,
)
from linkmeans.estimators import base

MODELS = [
    *(ConstrainedKMeans(3, method=method) for method in ("search", "exact", "tuy", "cop")),
    ConstrainedGaussianMixture(3),
    ConstrainedFuzzyCMeans(3),
    MPCKMeans(3),
    ExemplarClustering(3),
    ExemplarClustering(3, method="search"),
    GuidedClustering(3),
]
SHUFFLED = load_iris(as_frame=True).data.iloc[::3].sample(frac=1, random_state=0)


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param).set_params(random_state=0)


def test_links_and_series_follow_a_frames_index(model):
    def by_label(labels):
        return pd.Series(labels, SHUFFLED.index)

    with pytest.raises(ValueError, match="labels or positions"):
        model.fit(SHUFFLED, must_link=[(0, 30)])
    known = Constraints(SHUFFLED.index.sort_values(), must_link=[(0, 147)], cannot_link=[(3, 6)])
    for labels in (
        model.fit_predict(SHUFFLED, constraints=known),
        model.predict(SHUFFLED, constraints=known),
        model.fit_predict(SHUFFLED, partial_labels=pd.Series({0: "a", 3: "a", 6: "b", 147: "a"})),
    ):
        assert by_label(labels)[0] == by_label(labels)[147]
        assert by_label(labels)[3] != by_label(labels)[6]
    with pytest.raises(ValueError, match="labels or positions"):
        model.predict(SHUFFLED, must_link=[(0, 30)])
    weights = pd.Series(np.arange(1.0, 51), SHUFFLED.index)
    fits = [clone(model).fit(SHUFFLED, sample_weight=w) for w in (weights, weights.sort_index())]
    assert fits[0].result_.sse == fits[1].result_.sse


def test_a_learner_refuses_bare_numbers_too():
    with pytest.raises(ValueError, match="labels or positions"):
        RCA().fit(SHUFFLED, must_link=[(0, 30)])


def test_cross_validation_on_a_frame_refuses_positions_and_follows_labels():
    frame = SHUFFLED.reset_index(drop=True)
    options = {"cv": KFold(2, shuffle=True, random_state=0), "error_score": "raise"}
    with pytest.raises(ValueError, match="cross-validation"):
        cross_validate(ConstrainedKMeans(3), frame, params={"must_link": [(0, 1)]}, **options)
    pairs = [(row, row + 75) for row in range(0, 75, 3)]
    folds = cross_validate(
        ConstrainedKMeans(3),
        SHUFFLED,
        params={"constraints": Constraints(SHUFFLED.index, must_link=pairs)},
        return_estimator=True,
        return_indices=True,
        **options,
    )
    for fitted, rows in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        label = dict(zip(SHUFFLED.index[rows], fitted.labels_, strict=True))
        kept = [label[a] == label[b] for a, b in pairs if a in label and b in label]
        assert len(kept) > 3
        assert all(kept)


@pytest.mark.parametrize(
    ("values", "links", "message"),
    [
        ([0, 1] * 20, [], "The data has fewer distinct rows (2) than clusters (3), so equal"),
        (range(40), [range(20), range(20, 40)], "clusters have rows: the must-links join the rows"),
    ],
)
def test_too_few_clusters_give_one_warning(model, values, links, message):
    with pytest.warns(ConvergenceWarning) as caught:
        model.fit(np.array(values, float)[:, None], must_link=links)
    (warning,) = caught
    assert message in str(warning.message)
    assert warning.filename == __file__


def test_one_rare_row_is_distinct_enough():
    X = np.append(np.arange(1000) % 2, 5.0)[:, None]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(set(ConstrainedKMeans(3).fit_predict(X[np.arange(1001) - 7]))) == 3


def test_a_pickle_holds_no_training_row(model):
    X = np.random.default_rng(0).normal(size=(40, 2)) + 4 * (np.arange(40) % 3)[:, None]
    stored = pickle.dumps(model.fit(X, cannot_link=[(0, 1)]))
    assert [value for value in X.ravel() if value.tobytes() in stored] == []
    assert (pickle.loads(stored).predict(X) == model.predict(X)).all()


def test_pickling_leaves_a_tuy_fit_its_cuts():
    model = ConstrainedKMeans(3, method="tuy", random_state=0).fit(SHUFFLED)
    with pytest.raises(ValueError, match="cut_lp_of_run"):
        pickle.loads(pickle.dumps(model)).cut_lp(0)
    assert model.cut_lp(0).name == "cut_lp"


def test_predict_obeys_the_limits(model, monkeypatch):
    X = SHUFFLED.to_numpy()
    labels = model.fit(X).predict(X)
    with pytest.raises(ValueError, match="beyond 1e"):
        model.predict(X * 1e200)
    monkeypatch.setattr("linkmeans.data.matrices._CELLS_PER_BLOCK", 20)
    assert (model.predict(X) == labels).all()
    monkeypatch.setattr(base, "MAX_ROWS_TIMES_CLUSTERS", 149)
    assert (model.predict(X) == labels).all()
    with pytest.raises(ValueError, match="Rows × clusters is 150, above the limit"):
        model.predict(X, must_link=[range(len(X))])
