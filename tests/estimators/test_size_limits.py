"""Size limits, loads and side constraints under scikit-learn's conventions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from linkmeans import ConstrainedKMeans

X = np.random.default_rng(0).normal(np.repeat([[0, 0], [8, 8]], [9, 3], axis=0))
LOADS = np.tile([1.0, 2.0, 3.0], 4)


@pytest.mark.parametrize(
    ("size_min", "size_max", "sizes"),
    [(None, None, [3, 9]), (5, None, [5, 7]), (None, 8, [4, 8]), (6, 6, [6, 6])],
)
def test_a_call_to_k_means_constrained_needs_only_the_class_changed(size_min, size_max, sizes):
    model = ConstrainedKMeans(n_clusters=2, size_min=size_min, size_max=size_max, random_state=0)
    labels = model.fit_predict(X)
    assert sorted(np.bincount(labels)) == sizes
    assert model.fit(X.tolist()).labels_.tolist() == labels.tolist()
    means = [X[labels == cluster].mean(axis=0) for cluster in range(2)]
    assert model.cluster_centers_ == pytest.approx(np.array(means))


def test_predict_applies_no_limits():
    model = ConstrainedKMeans(2, size_max=6, random_state=0).fit(X)
    assert len(set(model.predict(np.repeat(X[:1], 20, axis=0)))) == 1


def test_a_pickled_model_gives_back_its_whole_problem():
    model = clone(ConstrainedKMeans(2, size_max=[9, 15], random_state=0))
    model.fit(X, sample_load=LOADS, side_constraints=lambda x: [("first", x[0, 0] == 1)])
    problem = pickle.loads(pickle.dumps(model)).problem(X)
    assert np.bincount(model.labels_, LOADS).tolist() == [9, 15]
    assert [broken.kind for broken in problem.broken(1 - model.labels_)] == ["size[0]", "first"]


def test_loads_follow_a_data_frames_index():
    loads = pd.Series(LOADS).sample(frac=1, random_state=0)
    model = ConstrainedKMeans(2, balance=0, random_state=0).fit(pd.DataFrame(X), sample_load=loads)
    assert np.bincount(model.labels_, LOADS).tolist() == [12, 12]


def test_loads_are_routed_unasked_and_side_constraints_on_request():
    with config_context(enable_metadata_routing=True):
        model = ConstrainedKMeans(2, balance=0, random_state=0)
        runs = cross_validate(
            model, X, cv=KFold(2), params={"sample_load": LOADS}, return_estimator=True
        )
        model.set_fit_request(side_constraints=True)
        pipeline = make_pipeline(StandardScaler(), model)
        pipeline.fit(X, sample_load=LOADS, side_constraints=lambda x: [x[0, 1] == 1])
    for fitted in runs["estimator"]:
        assert np.bincount(fitted.labels_, LOADS[:6]).tolist() == [6, 6]
    assert (model.labels_[0], np.bincount(model.labels_, LOADS).tolist()) == (1, [12, 12])
