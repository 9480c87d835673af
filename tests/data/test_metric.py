import numpy as np
import pytest

from linkmeans import Problem
from linkmeans.data.metric import metric_factors


def test_a_diagonal_entry_of_rounding_noise_leaves_the_other_columns_alone():
    metric = np.array([[1, 1e-7], [1e-7, 1e-20]])
    (factor,) = metric_factors(metric[None])
    assert factor @ factor.T == pytest.approx(metric, abs=1e-12)


def test_columns_of_very_different_units_keep_their_digits():
    metric = np.array([[2e40, 1], [1, 3e-40]])
    (factor,) = metric_factors(metric[None])
    assert factor @ factor.T == pytest.approx(metric, rel=1e-12, abs=0)


def test_a_singular_metric_ignores_large_values_in_its_null_space():
    for a, b in np.random.default_rng(0).integers(1, 30, (20, 2)):
        direction = np.array([a, b, 1])
        X = [[0, 0, 0], [1e8 * b, -1e8 * a, 2]]
        problem = Problem(X, 1, metric=np.outer(direction, direction))
        assert problem.sse(np.zeros(2, int)) == pytest.approx(2, rel=1e-3)
