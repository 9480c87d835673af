import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from linkmeans import RCA, ConstrainedKMeans, Constraints
from tests.oracles import keeps, sse_by_definition

X, y = load_iris(return_X_y=True)
LINKS = {"must_link": [(0, 70), (3, 4, 9)], "cannot_link": [(0, 1), (100, 102)]}
METHODS = ["search", "tuy", "exact", "cop"]


def failures(estimator):
    results = check_estimator(estimator, on_fail=None)
    return {result["check_name"] for result in results if result["status"] == "failed"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options", [{"effort": 0.2}, {"method": "cop"}, {"method": "tuy", "max_cuts": 2}]
)
def test_passes_the_checks_that_kmeans_passes(options):
    assert failures(ConstrainedKMeans(3, **options)) <= failures(KMeans(3))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_keeps_the_links_and_reports_its_sse(method):
    model = ConstrainedKMeans(3, method=method, random_state=0).fit(X, **LINKS)
    assert keeps(model.labels_, **LINKS)
    assert model.inertia_ == pytest.approx(sse_by_definition(model.labels_, X, 3))
    assert model.cluster_centers_[1] == pytest.approx(X[model.labels_ == 1].mean(axis=0))
    assert (model.status_ == "optimal") == (model.gap_ is not None) == (method == "exact")
    assert (pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_cuts": 5}, "max_cuts has no effect"),
        ({"method": "tuy", "effort": 2}, "effort has no effect"),
        ({"method": "cop", "solver": "glpk"}, "solver has no effect"),
        ({"gap_tolerance": 0.1}, "gap_tolerance has no effect"),
        ({"method": "best"}, "method must be"),
        ({"solver": "no such"}, "no solver"),
        ({"time_limit": -1}, "time_limit"),
        ({"effort": float("inf")}, "effort"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        ConstrainedKMeans(3, **options).fit(X)


@pytest.mark.parametrize("method", ["tuy", "cop"])
def test_soft_links_are_refused_where_they_cannot_count(method):
    with pytest.raises(ValueError, match="soft"):
        ConstrainedKMeans(3, method=method).fit(X, soft_must_link=[(0, 1, 1.0)])


def test_predict_applies_links_only_when_given_them():
    model = ConstrainedKMeans(3, random_state=0).fit(X, **LINKS)
    assert len(set(model.predict(X[:3]))) == 1
    assert len(model.predict(X[:1])) == 1
    assert len(set(model.predict(X[:3], cannot_link=[(0, 1, 2)]))) == 3
    assert keeps(model.predict(X, **LINKS), **LINKS)


def test_transform_and_score_use_each_clusters_metric():
    metric = [np.eye(4), np.diag([1.0, 2, 3, 4])]
    model = ConstrainedKMeans(2, metric=metric, random_state=0).fit(X)
    residuals = X[:, None] - model.cluster_centers_
    squared = np.einsum("nja,jab,njb->nj", residuals, np.array(metric), residuals)
    assert model.transform(X) ** 2 == pytest.approx(squared)
    assert model.score(X) == pytest.approx(-squared.min(axis=1).sum())


def test_data_frames_keep_their_feature_names():
    table = pd.DataFrame(X, columns=list("abcd"))
    model = ConstrainedKMeans(3).fit(table)
    assert model.feature_names_in_.tolist() == list("abcd")
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[list("dcba")])


def test_pipelines_route_links():
    with sklearn.config_context(enable_metadata_routing=True):
        model = ConstrainedKMeans(3).set_fit_request(must_link=True, cannot_link=True)
        pipeline = clone(make_pipeline(StandardScaler(), model))
        assert keeps(pipeline.fit(X, **LINKS)[-1].labels_, **LINKS)
        assert keeps(pipeline.fit_predict(X, **LINKS), **LINKS)
        assert keeps(pipeline.fit_predict(X, constraints=Constraints(150, **LINKS)), **LINKS)


@pytest.mark.parametrize("routing", [False, True])
def test_constraints_follow_their_rows_through_cross_validation(routing):
    together = [(row, row + 50) for row in range(50)]  # against the geometry
    with sklearn.config_context(enable_metadata_routing=routing):
        folds = cross_validate(
            ConstrainedKMeans(3, effort=0.1),
            X,
            params={"constraints": Constraints(150, must_link=together)},
            cv=KFold(3, shuffle=True, random_state=0),
            return_estimator=True,
            return_indices=True,
            error_score="raise",
        )
    for model, rows in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        label = dict(zip(rows, model.labels_, strict=True))
        assert all(label[a] == label[b] for a, b in together if a in label and b in label)


def test_a_tuy_run_rebuilds_the_lp_of_any_cut():
    from linkmeans.models.solver import Backend

    model = ConstrainedKMeans(3, method="tuy", random_state=0).fit(X, **LINKS)
    values = [step.lp_value for step in model.history_ if step.stage == "cut"]
    assert Backend().open(model.cut_lp(3)).solve().value == pytest.approx(values[3])
    with pytest.raises(ValueError, match="no cuts"):
        ConstrainedKMeans(3).fit(X).cut_lp()


def test_a_fitted_model_gives_its_problem_back_for_its_own_data_only():
    table = pd.DataFrame(X, index=[f"secret{row}" for row in range(150)])
    known = Constraints(table.index, soft_must_link=[("secret0", "secret60", 0.01)])
    model = ConstrainedKMeans(3, metric=RCA(), random_state=0)
    stored = pickle.dumps(model.fit(table, constraints=known, sample_weight=y + 1))
    assert b"secret" not in stored
    problem = pickle.loads(stored).problem(table)
    assert problem.sse(model.labels_) == model.inertia_
    assert problem.broken(model.labels_) == [("must", (0, 60), 0.01)]
    for other in (table[::-1], table[:100], table * 2):
        with pytest.raises(ValueError, match="not the data"):
            model.problem(other)


def test_the_problem_of_a_fit_refuses_ambiguous_numbers_as_the_fit_does():
    shuffled = pd.DataFrame(X).sample(frac=1, random_state=0)
    known = Constraints(shuffled.index, must_link=[(0, 7)])
    problem = ConstrainedKMeans(3).fit(shuffled, constraints=known).problem(shuffled)
    with pytest.raises(ValueError, match="index labels or positions"):
        problem.replace(cannot_link=[(0, 60)])
