"""The cosine metric, against the Euclidean one on rows that scikit-learn has normalised."""

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from linkmeans import ConstrainedKMeans, Problem, solve, validation
from linkmeans.data import directions
from tests.texts import topics

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(12, 3)) * 10.0 ** RNG.integers(-3, 4, (12, 1))
UNIT = normalize(ROWS)
LINKS = {"must_link": [(0, 1)], "cannot_link": [(2, 3), (1, 4)]}


@pytest.mark.parametrize("method", ["search", "exact", "tuy", "cop"])
def test_every_method_clusters_the_unit_vectors(method):
    model = ConstrainedKMeans(2, method=method, metric="cosine", random_state=0).fit(ROWS, **LINKS)
    means = np.array([UNIT[model.labels_ == cluster].mean(axis=0) for cluster in range(2)])
    distances = np.linalg.norm(UNIT[:, None] - means, axis=2)
    assert np.allclose(model.cluster_centers_, means)
    assert model.inertia_ == pytest.approx(np.sum((UNIT - means[model.labels_]) ** 2))
    assert np.allclose(model.transform(7 * ROWS), distances)
    assert (model.predict(ROWS / 1e250) == distances.argmin(axis=1)).all()
    assert model.score(ROWS) == pytest.approx(-np.sum(distances.min(axis=1) ** 2))
    if method == "exact":
        least = validation.enumerate_optimum(Problem(UNIT, 2, **LINKS)).sse
        assert (model.status_, model.inertia_) == ("optimal", pytest.approx(least))


@pytest.mark.parametrize("many", [False, True])
def test_a_proof_for_single_precision_holds_for_the_same_values_as_doubles(many, monkeypatch):
    if many:
        monkeypatch.setattr(directions, "_MANY_VALUES", 10)
    single = ROWS.astype(np.float32)
    problem = Problem(single, 2, metric="cosine", **LINKS)
    assert problem.points.X.dtype == (np.float32 if many else np.float64)
    assert problem.replace(X=ROWS).points.X.dtype == np.float64
    certificate = solve(problem, "exact", random_state=0).certificate
    from_file = problem.replace(X=single.tolist())
    assert validation.verify_certificate(from_file, certificate).gap < 1e-4
    with pytest.raises(ValueError, match="other data"):
        validation.verify_certificate(from_file.replace(metric=None), certificate)


def test_sparse_rows_have_sparse_unit_vectors(monkeypatch):
    X = topics()[0]
    for many, dtype in (10**6, np.float64), (10, np.float32):
        monkeypatch.setattr(directions, "_MANY_VALUES", many)
        points = Problem(X, 3, metric="cosine").points.X
        assert points.dtype == dtype
        assert np.allclose(points.toarray(), normalize(X.toarray()))


def test_a_row_of_zeros_is_named():
    X = topics()[0].tolil()
    X[41] = 0
    for rows in X, X.toarray():
        with pytest.raises(ValueError, match="from 0, row 41 is all zeros"):
            ConstrainedKMeans(2, metric="cosine").fit(rows)
    model = ConstrainedKMeans(2, metric="cosine", random_state=0).fit(ROWS)
    for use in model.predict, model.transform, model.score:
        with pytest.raises(ValueError, match=r"rows 12, 13, .* 19 and 2 more are all zeros"):
            use(np.vstack([ROWS, np.zeros((10, 3))]))


@pytest.mark.parametrize("metric", ["manhattan", "l2", "sqeuclidean", "precomputed", np.dot])
def test_other_metrics_are_told_what_k_means_can_use(metric):
    with pytest.raises(ValueError, match='"euclidean", "cosine", "geographic", a matrix'):
        ConstrainedKMeans(2, metric=metric).fit(ROWS)
