"""The shared classifiers, against scikit-learn's and against their definitions."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from linkmeans.algorithms.classifiers.models import Discriminant, Forest, Kernel, Logistic

X, CLASSES = scale(load_iris().data), load_iris().target
MEMBERSHIPS = np.eye(3)[CLASSES]


@pytest.mark.parametrize("d", [4, 200], ids=["narrow", "wider than long"])
def test_the_discriminant_is_bayes_rule_with_the_shrunk_covariance(d):
    rows, new = np.random.default_rng(0).normal(size=(2, 150, d))
    means = np.array([rows[j == CLASSES].mean(axis=0) for j in range(3)])
    residuals = rows - means[CLASSES]
    covariance = (residuals.T @ residuals + d / 2 * np.eye(d)) / (150 - 3 + d)
    densities = [multivariate_normal(mean, covariance).logpdf(new) for mean in means]
    expected = softmax(np.transpose(densities), axis=1)
    assert Discriminant(rows, MEMBERSHIPS).probabilities(new) == pytest.approx(expected)


def test_logistic_regression_is_scikit_learns():
    expected = LogisticRegression(C=0.5).fit(X, CLASSES).predict_proba(X)
    assert Logistic(X, MEMBERSHIPS, 2.0).probabilities(X) == pytest.approx(expected, abs=0.02)


def test_the_forest_and_the_kernel_follow_a_curved_border():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(500, 2))
    inside = (np.hypot(*rows.T) < 1.2).astype(int)
    known = rows[:150], np.eye(2)[inside[:150]]
    for model in Forest(*known, 30, rng), Kernel(*known):
        assert np.mean(model.probabilities(rows[150:]).argmax(axis=1) == inside[150:]) > 0.88


def test_a_forest_of_many_classes_finds_them_in_little_memory():
    rng = np.random.default_rng(0)
    centres, classes = rng.normal(size=(300, 8)), np.arange(900) % 300
    rows, new = centres[classes] + 0.1 * rng.normal(size=(2, 900, 8))
    memberships = np.eye(300)[classes] * rng.uniform(0.5, 2, size=(900, 1))
    forest = Forest(rows, memberships, 10, rng)
    probabilities = forest.probabilities(new)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.mean(probabilities.argmax(axis=1) == classes) > 0.95
    assert len(pickle.dumps(forest)) < 10 * memberships.nbytes / 4
