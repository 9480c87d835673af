import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from linkmeans import ConstrainedKMeans, Problem
from linkmeans.algorithms.diagnostics.solved import problem_and_result

X = np.random.default_rng(0).normal(np.repeat([[0, 0], [8, 3]], 6, axis=0))
GIVEN = {"must_link": [(0, 1)], "cannot_link": [(2, 9)], "sample_weight": np.arange(1, 13)}


@pytest.fixture(scope="module")
def model():
    return ConstrainedKMeans(2, metric=np.diag([1, 9]), random_state=0).fit(X, **GIVEN)


def test_the_metric_of_the_result_is_applied(model):
    for arguments in (model, X), (Problem(X, 2, **GIVEN), model.result_):
        problem, result = problem_and_result(*arguments)
        assert problem.metric.tolist() == [[[1, 0], [0, 9]]]
        assert problem.sse(result.labels) == pytest.approx(model.inertia_)


@pytest.mark.parametrize(
    "change",
    [
        {"X": X[::-1]},
        {"X": X[:, :1]},
        {"n_clusters": 3},
        {"sample_weight": None},
        {"must_link": None},
        {"cannot_link": None},
        {"soft_must_link": [(0, 11, 1.0)]},
    ],
)
def test_another_problem_is_refused(model, change):
    with pytest.raises(ValueError, match="not of this problem"):
        problem_and_result(Problem(X, 2, **GIVEN).replace(**change), model.result_)


def test_a_pipeline_transforms_the_data_first():
    pipeline = make_pipeline(StandardScaler(), ConstrainedKMeans(2)).fit(X)
    np.testing.assert_allclose(problem_and_result(pipeline, X)[0].X, scale(X))


def test_mistaken_arguments_are_named(model):
    with pytest.raises(ValueError, match="not fitted"):
        problem_and_result(ConstrainedKMeans(2), X)
    for arguments in (KMeans(2), X), (model.result_, X), (model, model.result_), (Problem(X, 2), X):
        with pytest.raises(TypeError, match=r"estimator|Result"):
            problem_and_result(*arguments)
