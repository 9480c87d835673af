"""Fuzzy c-means and MPCK-means against their definitions."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning

from linkmeans import ConstrainedFuzzyCMeans, ConstrainedGaussianMixture, MPCKMeans, Problem
from linkmeans.algorithms.mixtures import fuzzifier
from linkmeans.validation import adjusted_rand, sample_pairs

IRIS, SPECIES = load_iris(return_X_y=True)


def test_fuzzy_memberships_and_centres_satisfy_their_equations():
    model = ConstrainedFuzzyCMeans(3, fuzzifier=2, tol=1e-14, random_state=0)
    model.fit(IRIS, must_link=[(60, 110)], cannot_link=[(0, 1)])
    shares, squares = model.memberships_, cdist(IRIS, model.cluster_centers_, "sqeuclidean")
    assert model.objectives_[-1] == pytest.approx((shares**2 * squares).sum())
    squares[[60, 110]] = squares[[60, 110]].sum(axis=0)
    assert shares[2:] == pytest.approx((1 / squares / (1 / squares).sum(axis=1)[:, None])[2:])
    assert sorted(shares[:2].sum(axis=0)) == [0, 1, 1]
    centres = (shares**2).T @ IRIS / (shares**2).sum(axis=0)[:, None]
    assert model.cluster_centers_ == pytest.approx(centres, abs=1e-5)
    assert model.labels_.tolist() == shares.argmax(axis=1).tolist()
    assert model.predict_proba(IRIS[5:6]) == pytest.approx(shares[5:6])


def line_beside_wide_blobs():
    """Half of the rows vary in one direction, which must not set the exponent for the rest."""
    X, y = make_blobs(400, 200, centers=4, cluster_std=12, random_state=0)
    line = 500 + np.outer(np.linspace(-1, 1, 400), np.ones(200))
    return np.vstack([X, line]), np.append(y, np.full(400, 4))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("init", ["k-means", "random"])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        load_digits(return_X_y=True),
        make_blobs(400, 500, centers=5, cluster_std=20, random_state=0),
        line_beside_wide_blobs(),
    ],
)
def test_the_default_fuzzifier_keeps_centres_apart_in_many_dimensions(X, y, init):
    model = ConstrainedFuzzyCMeans(y.max() + 1, init=init, random_state=0).fit(X)
    radius = np.sqrt(model.result_.sse / len(X))
    assert pdist(model.cluster_centers_).min() > radius / 10
    assert model.memberships_.max(axis=1).mean() > 0.7
    assert adjusted_rand(y, model.labels_) > 0.55
    assert model.predict_proba(X) == pytest.approx(model.memberships_)


def test_a_sample_of_the_rows_gives_nearly_the_same_fuzzifier(monkeypatch):
    X, y = make_blobs(6000, 10, centers=3, random_state=0)
    whole = fuzzifier.safe_fuzzifier(Problem(X, 3), y)
    monkeypatch.setattr(fuzzifier, "_MOST_ROWS", 3000)
    assert 0 < abs(fuzzifier.safe_fuzzifier(Problem(X, 3), y) - whole) < 0.02


def test_the_usual_fuzzifier_stays_where_it_works_and_warns_where_it_does_not():
    assert ConstrainedFuzzyCMeans(3, random_state=0).fit(load_wine().data).fuzzifier_ == 2
    with pytest.warns(ConvergenceWarning, match="Only 1 of 10 clusters differ"):
        ConstrainedFuzzyCMeans(10, fuzzifier=2, random_state=0).fit(load_digits().data)


@pytest.mark.parametrize("n_pairs", [0, 60, 400])
@pytest.mark.parametrize(
    "model",
    [
        ConstrainedFuzzyCMeans(3, fuzzifier=1.5),
        MPCKMeans(3),
        MPCKMeans(3, metric_type="full", per_cluster=True),
    ],
)
def test_the_objective_never_rises_under_hard_links(model, n_pairs):
    model.set_params(init="random", random_state=0)
    model.fit(IRIS, **sample_pairs(SPECIES, n_pairs, 0)._asdict())
    assert model.n_iter_ > 1
    assert np.diff(model.objectives_).max() < 1e-9


def test_mpck_learns_the_inverse_variances_inside_clusters():
    X, y = load_wine(return_X_y=True)
    model = MPCKMeans(3, random_state=0).fit(X, **sample_pairs(y, 60, 0)._asdict())
    scatter = ((X - model.cluster_centers_[model.labels_]) ** 2).sum(axis=0)
    assert model.metric_ == pytest.approx(np.diag(179 / (scatter + X.var(axis=0))))
    assert adjusted_rand(y, model.labels_) > 0.85


@pytest.mark.parametrize("seed", range(4))
def test_mpck_labels_minimise_bilenkos_objective_under_its_metrics(seed):
    X = np.random.default_rng(seed).normal(size=(8, 1))
    must, cannot = [(0, 1, 1.0), (1, 2, 0.3), (5, 6, 0.1)], [(0, 2, 0.1), (3, 4, 0.05)]
    model = MPCKMeans(2, per_cluster=True, random_state=0)
    model.fit(X, soft_must_link=must, soft_cannot_link=cannot)
    x, A, centres = X.ravel(), model.metric_.ravel(), model.cluster_centers_.ravel()

    def objective(y):
        y = np.array(y)
        total = (A[y] * (x - centres[y]) ** 2 - np.log(A[y])).sum()
        for a, b, weight in must:
            total += weight * (y[a] != y[b]) * (x[a] - x[b]) ** 2 * (A[y[a]] + A[y[b]]) / 2
        for a, b, weight in cannot:
            total += weight * (y[a] == y[b]) * (np.ptp(x) ** 2 - (x[a] - x[b]) ** 2) * A[y[a]]
        return total

    best = min(map(objective, itertools.product(range(2), repeat=8)))
    assert objective(model.labels_) == pytest.approx(best)


def test_more_starts_keep_the_best():
    ends = [
        ConstrainedGaussianMixture(5, n_init=count, random_state=0).fit(IRIS).log_likelihoods_[-1]
        for count in (1, 6)
    ]
    assert ends[1] > ends[0]
