"""The shared classifiers, against scikit-learn's and against their definitions."""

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


def test_the_discriminant_is_bayes_rule_with_the_shrunk_covariance():
    means = np.array([X[j == CLASSES].mean(axis=0) for j in range(3)])
    residuals = X - means[CLASSES]
    covariance = (residuals.T @ residuals + 2 * np.eye(4)) / (150 - 3 + 4)
    densities = [multivariate_normal(mean, covariance).logpdf(X) for mean in means]
    expected = softmax(np.transpose(densities), axis=1)
    assert Discriminant(X, MEMBERSHIPS).probabilities(X) == pytest.approx(expected)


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
