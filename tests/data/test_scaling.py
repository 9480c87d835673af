import numpy as np
import pytest

from linkmeans.data.scaling import Scaling

X = np.random.default_rng(0).normal(size=(30, 2))


@pytest.mark.parametrize("unit", [1e-200, 1, 1e90])
def test_weights_count_as_repeated_rows_in_any_unit(unit):
    weights = np.arange(30) % 3
    repeated = X.repeat(weights, axis=0)
    expected = (X - repeated.mean(axis=0)) / repeated.std(axis=0)
    assert Scaling.standard(X * unit, weights).apply(X * unit) == pytest.approx(expected)


def test_a_column_that_varies_only_in_weightless_rows_has_no_say():
    column = np.append(0.7, np.full(29, 0.1))
    scaling = Scaling.standard(np.column_stack([X, column]), np.append(0, np.full(29, 0.3)))
    assert (scaling.factors > 0).tolist() == [True, True, False]
