import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_samples, silhouette_score

from linkmeans import Problem
from linkmeans.algorithms.diagnostics.silhouette import silhouette


@pytest.mark.parametrize("seed", range(5))
def test_it_is_scikit_learns_in_any_metric_and_at_any_offset(seed):
    rng = np.random.default_rng(seed)
    X, labels = rng.normal(size=(40, 3)), rng.integers(4, size=40)
    labels[0] = 5  # alone, and with an empty cluster before it
    root = rng.normal(size=(3, 3))
    problem = Problem(X + 1e7, 6, metric=root @ root.T)
    assert silhouette(problem, labels) == pytest.approx(silhouette_score(X @ root, labels), 1e-5)


def test_weights_count_whatever_their_unit():
    X, labels = np.array([[0.0], [1], [3], [10], [14], [99]]), np.array([0, 0, 0, 1, 1, 1])
    weights = np.array([1.0, 2, 1, 3, 1, 0])
    within = np.array([5 / 3, 1.5, 7 / 3, 4, 4])
    between = np.array([11, 10, 8, 8.75, 12.75])
    expected = np.average(1 - within / between, weights=weights[:5])
    for unit in (1, 1e-6):
        problem = Problem(X, 2, sample_weight=weights * unit)
        assert silhouette(problem, labels) == pytest.approx(expected)


def test_one_cluster_has_none_and_equal_rows_score_zero():
    assert silhouette(Problem([[0], [1]], 2), np.array([1, 1])) is None
    assert silhouette(Problem(np.ones((4, 1)), 2), np.array([0, 0, 1, 1])) == 0


def test_a_sample_is_near_the_truth_and_misses_no_small_cluster():
    X, labels = make_blobs(4000, centers=2, cluster_std=2, random_state=0)
    assert silhouette(Problem(X, 2), labels) == pytest.approx(silhouette_score(X, labels), abs=0.02)
    labels[:2] = 2
    expected = silhouette_samples(X, labels).mean()
    for seed in range(3):
        assert silhouette(Problem(X, 3), labels, seed) == pytest.approx(expected, abs=0.02)
