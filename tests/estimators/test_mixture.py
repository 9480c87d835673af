"""Constrained EM against enumeration and against scikit-learn."""

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from linkmeans import RCA, ConstrainedGaussianMixture, Constraints, propagate
from linkmeans.validation import sample_labels, sample_pairs
from tests.oracles import valid_labelings

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

IRIS, SPECIES = load_iris(return_X_y=True)
TYPES = ["full", "tied", "diag", "spherical"]
TINY_LINKS = {
    "closures": {"must_link": [(0, 1, 2), (3, 4)]},
    "tree": {"must_link": [(0, 1)], "cannot_link": [(1, 2), (2, 3), (2, 4)]},
    "clique": {"must_link": [(0, 5)], "cannot_link": [(0, 1, 2), (2, 3)]},
    "cycle": {"cannot_link": [(0, 1), (1, 2), (2, 3), (3, 0), (4, 5)]},
    "soft": {
        "cannot_link": [(0, 1)],
        "soft_must_link": [(1, 2, 1.5), (4, 5, 0.5)],
        "soft_cannot_link": [(0, 2, 0.7)],
    },
}


def by_enumeration(model, X, links, log_weights):
    """The valid labellings, their posterior, and the log-likelihood, from the definitions."""
    labels = np.array(valid_labelings(X, 3, **links))
    prior = log_weights[labels[:, Constraints(len(X), **links).first_rows]].sum(axis=1)
    for a, b, weight in links.get("soft_must_link", []):
        prior -= weight * (labels[:, a] != labels[:, b])
    for a, b, weight in links.get("soft_cannot_link", []):
        prior -= weight * (labels[:, a] == labels[:, b])
    components = zip(model.means_, model.covariances_, strict=True)
    densities = np.array([multivariate_normal(*part).logpdf(X) for part in components])
    joint = prior + densities[labels, np.arange(len(X))].sum(axis=1)
    return labels, np.exp(joint - logsumexp(joint)), logsumexp(joint) - logsumexp(prior)


@pytest.mark.parametrize("name", TINY_LINKS)
@pytest.mark.parametrize("seed", range(2))
def test_posterior_likelihood_and_labels_equal_enumeration(name, seed):
    X, links = np.random.default_rng(seed).normal(size=(7, 2)), TINY_LINKS[name]
    model = ConstrainedGaussianMixture(3, reg_covar=0.5, max_iter=3, random_state=seed)
    model.fit(X, **links)
    labels, posterior, log_likelihood = by_enumeration(model, X, links, np.log(model.weights_))
    marginals = np.einsum("y,ynk->nk", posterior, np.eye(3)[labels])
    assert model.exact_inference_
    assert model.log_likelihoods_[-1] == pytest.approx(log_likelihood)
    assert model.responsibilities_ == pytest.approx(marginals)
    assert model.labels_.tolist() == labels[posterior.argmax()].tolist()
    constraints = Constraints(7, **links)
    assert model.predict_proba(X, constraints=constraints) == pytest.approx(marginals)
    assert model.predict(X, constraints=constraints).tolist() == model.labels_.tolist()


def test_mixing_weights_maximise_the_likelihood_where_mean_responsibilities_do_not():
    """Three free rows at A, one at B, and two cannot-linked pairs of an A and a B."""
    X = np.array([[0.0], [0.1], [-0.1], [9.0], [0.2], [9.1], [-0.2], [8.9]])
    model = ConstrainedGaussianMixture(2, tol=1e-9, random_state=0)
    model.fit(X, cannot_link=[(4, 5), (6, 7)])
    assert sorted(model.weights_) == pytest.approx([1 / 4, 3 / 4], abs=1e-4)
    assert sorted(model.responsibilities_.mean(axis=0)) == pytest.approx([3 / 8, 5 / 8])


def test_mixing_weights_are_the_numerical_maximum_with_a_spare_component():
    X = np.array([[0.0], [0.3], [5.0], [5.2], [9.0], [9.4], [0.1]])
    links = {"cannot_link": [(0, 2), (2, 6)]}
    model = ConstrainedGaussianMixture(3, tol=1e-10, random_state=0).fit(X, **links)
    best = minimize(lambda w: -by_enumeration(model, X, links, log_softmax(w))[2], np.zeros(3))
    assert model.weights_ == pytest.approx(np.exp(log_softmax(best.x)), abs=1e-4)


@pytest.mark.parametrize("covariance_type", TYPES)
def test_the_likelihood_never_falls(covariance_type):
    """Without a ridge no step may be refused either, so all ten are taken."""
    labels = sample_labels(SPECIES, 0.05, 0)
    knowledge = [
        sample_pairs(SPECIES, 60, 0)._asdict(),
        {"partial_labels": labels, "sample_weight": np.linspace(0, 2, 150)},
        {
            "partial_labels": labels,
            "soft_must_link": propagate(IRIS, np.flatnonzero(labels >= 0), 0.1, 3),
        },
        TINY_LINKS["cycle"],
    ]
    model = ConstrainedGaussianMixture(
        covariance_type=covariance_type,
        init="random",
        reg_covar=0,
        tol=0,
        max_iter=10,
        random_state=0,
    )
    for k, links in itertools.product((3, 4), knowledge):
        model.set_params(n_components=k).fit(IRIS, **links)
        assert model.exact_inference_
        assert model.n_iter_ == len(model.log_likelihoods_) == 10
        assert np.diff(model.log_likelihoods_).min() > -1e-9


def test_a_step_that_the_ridge_spoils_is_not_taken():
    model = ConstrainedGaussianMixture(3, reg_covar=0.3, tol=0, init=SPECIES)
    assert np.diff(model.fit(IRIS).log_likelihoods_).min() < -0.1
    assert (np.diff(model.fit(IRIS, must_link=[(0, 1)]).log_likelihoods_) > -1e-9).all()


@pytest.mark.parametrize("covariance_type", TYPES)
def test_without_links_it_is_scikit_learns_mixture(covariance_type):
    precisions = {
        "full": [np.eye(4)] * 3,
        "tied": np.eye(4),
        "diag": np.ones((3, 4)),
        "spherical": np.ones(3),
    }
    start = {
        "covariance_type": covariance_type,
        "weights_init": [0.2, 0.3, 0.5],
        "means_init": IRIS[[0, 60, 120]],
        "precisions_init": np.array(precisions[covariance_type]),
    }
    ours = ConstrainedGaussianMixture(3, **start).fit(IRIS)
    theirs = GaussianMixture(3, **start).fit(IRIS)
    for name in ("n_iter_", "converged_", "weights_", "means_", "covariances_", "precisions_"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), rel=1e-7)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        assert getattr(ours, name)(IRIS) == pytest.approx(getattr(theirs, name)(IRIS), abs=1e-6)


@pytest.mark.parametrize("covariance_type", TYPES)
def test_tight_clusters_far_apart_keep_their_digits(covariance_type):
    """Products would cancel here, and each component has only a third of the rows."""
    X = IRIS + 1e7 * SPECIES[:, None]
    model = ConstrainedGaussianMixture(3, covariance_type=covariance_type, init=SPECIES).fit(X)
    near = ConstrainedGaussianMixture(3, covariance_type=covariance_type, init=SPECIES)
    near.fit(IRIS + 30 * SPECIES[:, None])
    assert model.covariances_ == pytest.approx(near.covariances_, abs=1e-6)
    assert model.log_likelihoods_ == pytest.approx(near.log_likelihoods_)


def test_a_free_rows_weight_counts_as_repeats():
    weights = np.random.default_rng(0).integers(0, 4, 150)
    weighted = ConstrainedGaussianMixture(3, init=SPECIES).fit(IRIS, sample_weight=weights)
    repeated = ConstrainedGaussianMixture(3, init=SPECIES.repeat(weights))
    repeated.fit(IRIS.repeat(weights, axis=0))
    assert weighted.log_likelihoods_ == pytest.approx(repeated.log_likelihoods_)
    assert weighted.covariances_ == pytest.approx(repeated.covariances_)


def test_data_in_a_tiny_unit_is_not_drowned_by_the_ridge():
    model = ConstrainedGaussianMixture(3, random_state=0)
    labels = model.fit_predict(IRIS * 1e-8, partial_labels=sample_labels(SPECIES, 0.1, 0))
    assert adjusted_rand_score(SPECIES, labels) > 0.85


def test_a_loopy_graph_of_cannot_links_is_flagged_and_still_helps():
    cannot = sample_pairs(SPECIES, 600, 0).cannot_link
    model = ConstrainedGaussianMixture(3, random_state=0).fit(IRIS, cannot_link=cannot)
    assert not model.exact_inference_
    assert adjusted_rand_score(SPECIES, model.labels_) > 0.95


def test_tight_cannot_links_recover_classes_that_the_data_blurs():
    """At 18 links a row, five colours are too few to be found without the data."""
    rng = np.random.default_rng(0)
    y, pairs = rng.integers(5, size=2000), rng.integers(2000, size=(22_500, 2))
    X = 0.7 * rng.normal(size=(5, 8))[y] + rng.normal(size=(2000, 8))
    model = ConstrainedGaussianMixture(5, n_init=2, time_limit=20, random_state=0)
    labels = model.fit_predict(X, cannot_link=pairs[y[pairs[:, 0]] != y[pairs[:, 1]]])
    assert adjusted_rand_score(y, labels) > 0.95


def against_the_data(k, n_links):
    """Rows in k lumps, and cannot-links between k other groups."""
    rng = np.random.default_rng(0)
    X = 3 * rng.normal(size=(k, 4))[rng.integers(k, size=600)] + rng.normal(size=(600, 4))
    groups, pairs = rng.integers(k, size=600), rng.integers(600, size=(n_links, 2))
    return X, pairs[groups[pairs[:, 0]] != groups[pairs[:, 1]]]


def test_posteriors_agree_with_links_that_leave_one_clustering():
    X, links = against_the_data(5, 8000)
    model = ConstrainedGaussianMixture(5, random_state=0).fit(X, cannot_link=links)
    assert model.responsibilities_[range(600), model.labels_].mean() > 0.98
    new = model.predict_proba(X, cannot_link=links)
    assert (new[links[:, 0]] * new[links[:, 1]]).sum(axis=1).mean() < 1e-3


def test_em_ends_where_beliefs_never_settle():
    X, links = against_the_data(10, 7000)
    model = ConstrainedGaussianMixture(10, tol=1e-6, random_state=0).fit(X, cannot_link=links)
    assert model.n_iter_ < 50


def test_em_with_rca_recovers_wine():
    X, y = load_wine(return_X_y=True)
    model = ConstrainedGaussianMixture(3, metric=RCA(), random_state=0)
    assert adjusted_rand_score(y, model.fit_predict(X, **sample_pairs(y, 90, 0)._asdict())) > 0.9


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"covariance_type": "round"}, "covariance_type"),
        ({"n_components": 0}, "n_components"),
        ({"weights_init": [0.5, 0.6]}, "sum to 1"),
        ({"means_init": [[0.0]]}, "means_init"),
        ({"precisions_init": np.zeros((2, 2, 2))}, "positive definite"),
        ({"reg_covar": 0}, "Raise reg_covar"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    X = np.column_stack([np.arange(9.0), np.zeros(9)])
    with pytest.raises(ValueError, match=message):
        ConstrainedGaussianMixture(**{"n_components": 2, **parameters}).fit(X)
