"""The matrix products against the definition: distances from differences, one pair at a time."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from linkmeans import ConstrainedKMeans, InfeasibleConstraintsError
from linkmeans.data import distances
from linkmeans.data.metric import metric_factors
from linkmeans.data.prediction import Centres
from linkmeans.estimators import kmeans, linked_rows

K = 40


def hard_case(kind, d, rng):
    """Rows and centres. Half of the rows lie midway between two centres, or all but."""
    centres = rng.normal(size=(K, d))
    if kind == "grid":  # with exact ties, equal centres, and decimals that round
        centres = rng.integers(-2, 3, (K, d)) * (rng.random((K, d)) < 3 / d) / 10
    elif kind == "far groups":
        centres += 1e6 * rng.integers(3, size=(K, 1))
    elif kind == "outlier":
        centres[7] *= 1e9
    first, second = centres[rng.integers(K, size=(2, 300))]
    share = 0.5 + rng.choice([0, 1e-14, 1e-9, 1e-6], (300, 1)) * rng.normal(size=(300, 1))
    X = np.vstack([share * first + (1 - share) * second, first + (kind != "grid") * second / 1e3])
    scale = {"tiny": 1e-30, "vast": 1e30}.get(kind, 1.0)
    offset = 1e9 if kind == "offset" else 0.0
    return scale * X + offset, scale * centres + offset


@pytest.mark.parametrize(
    "kind", ["plain", "grid", "far groups", "outlier", "offset", "tiny", "vast"]
)
@pytest.mark.parametrize("d", [2, 50])
def test_labels_and_distances_are_those_of_the_definition(kind, d, monkeypatch):
    monkeypatch.setattr(distances, "_LITTLE_WORK", 0)
    monkeypatch.setattr("linkmeans.data.matrices._CELLS_PER_BLOCK", 10_000)
    rows, points = hard_case(kind, d, np.random.default_rng(d))
    empty = np.arange(K) % 13 == 0
    centres = Centres(points, empty)
    for X in rows, rows.astype(np.float32):
        squares = cdist(X - points[1], points - points[1], "sqeuclidean")
        costs = np.where(empty, np.inf, squares)
        for given in X, sparse.csr_array(X):
            assert (centres.labels(given) == costs.argmin(axis=1)).all()
            assert (centres.costs(given).argmin(axis=1) == costs.argmin(axis=1)).all()
            assert np.allclose(centres.costs(given), costs, rtol=1e-6, atol=0)
            assert np.allclose(centres.least_costs(given), costs.min(axis=1), rtol=1e-6, atol=0)
            assert np.allclose(centres.distances(given), np.sqrt(squares), rtol=1e-6, atol=1e-44)


def test_a_row_too_long_for_single_precision_is_labelled_in_double():
    rng = np.random.default_rng(0)
    points, X = rng.normal(size=(K, 30)), rng.normal(size=(500, 30))
    X[::2] *= np.logspace(0, 60, 250)[:, None]
    expected = cdist(X - points[0], points - points[0], "sqeuclidean").argmin(axis=1)
    assert (Centres(points, np.zeros(K, bool)).labels(X) == expected).all()


@pytest.mark.parametrize("n_metrics", [1, K])
def test_each_cluster_measures_in_its_metric(n_metrics):
    rng = np.random.default_rng(0)
    points, X = rng.normal(size=(K, 20)), rng.normal(size=(400, 20))
    roots = rng.normal(size=(n_metrics, 20, 20))
    metrics = roots @ roots.transpose(0, 2, 1)
    empty = np.arange(K) == 3
    centres = Centres(points, empty, metrics, metric_factors(metrics))
    offsets = X - points[:, None]
    costs = np.where(empty, np.inf, ((offsets @ metrics) * offsets).sum(axis=2).T)
    for given in X, sparse.csr_array(X):
        assert (centres.labels(given) == costs.argmin(axis=1)).all()
        assert np.allclose(centres.costs(given), costs)
        assert np.allclose(centres.least_costs(given), costs.min(axis=1))


def test_sparse_rows_are_not_made_dense_and_threads_change_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    cells = np.arange(6000) // 3, (50_000 ** rng.random(6000)).astype(int)
    X = sparse.csr_array((rng.random(6000), cells), (2000, 50_000))
    model = ConstrainedKMeans(3, effort=0.01, n_jobs=2, random_state=0).fit(X[:50])
    tracemalloc.start()
    labels, table, score = model.predict(X), model.transform(X), model.score(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # Dense, the rows take 800 MB.
    assert (labels == table.argmin(axis=1)).all()
    assert score == pytest.approx(-np.sum(table.min(axis=1) ** 2))
    monkeypatch.setattr(kmeans, "_LEAST_CELLS_FOR_THREADS", 0)
    monkeypatch.setattr("linkmeans.data.matrices._CELLS_PER_BLOCK", 1000)
    assert (model.predict(X) == labels).all()
    shortest = np.linalg.norm(model.cluster_centers_, axis=1).argmin()
    assert (model.predict(0 * X[:9]) == shortest).all()


def test_links_are_kept_batch_by_batch_and_a_clash_names_the_users_rows(monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = ConstrainedKMeans(2, random_state=0).fit(X)
    links = {
        "must_link": [(i, 199 - i) for i in range(10, 60)],
        "cannot_link": [(i, i + 1) for i in range(30, 90, 3)],
    }
    at_once = model.predict(X, **links)
    assert model.problem(X).replace(**links).broken(at_once) == []
    monkeypatch.setattr(linked_rows, "_CELLS_PER_BATCH", 10)
    assert (model.predict(X, **links) == at_once).all()
    with pytest.raises(InfeasibleConstraintsError) as clash:
        model.predict(X, cannot_link=[(50, 70), (70, 90), (90, 50)])
    assert clash.value.rows == [50, 70, 90]
