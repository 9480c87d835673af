"""The likelihood of scattered pairs."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import binom

from linkmeans import Constraints
from linkmeans.algorithms.guided import from_pairs
from linkmeans.algorithms.guided.answers import Pairs


def pairs_with(n_same, count=12):
    rows = np.arange(2 * count).reshape(count, 2)
    return Pairs.of(Constraints(2 * count, must_link=rows[:n_same], cannot_link=rows[n_same:]))


def test_the_allowance_makes_the_count_of_same_half_binomial_and_half_free():
    binomial = binom.pmf(10, 12, 0.01 + 0.98 * 0.3)
    expected = np.log((binomial + 1 / 13) / binomial)
    assert from_pairs._allowance(pairs_with(10), 0.3)[0] == pytest.approx(expected)


@pytest.mark.parametrize("n_same", [2, 10])
def test_the_gradient_is_that_of_the_loss(n_same, monkeypatch):
    monkeypatch.setattr(from_pairs, "fit_linear", lambda X, loss, *_: (len(X), loss))
    n_lines, loss = from_pairs._fit(np.zeros((24, 1)), pairs_with(n_same), 1.0, None)
    scores = np.random.default_rng(0).normal(size=n_lines * 3)

    def at(flat):
        return loss(softmax(flat.reshape(-1, 3), axis=1))

    numeric = approx_fprime(scores, lambda flat: at(flat)[0])
    assert at(scores)[1].ravel() == pytest.approx(numeric, abs=1e-5)
