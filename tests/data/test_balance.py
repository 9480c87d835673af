import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkmeans import InfeasibleConstraintsError, Problem


def limits(problem):
    return problem.sizes.lower[0], problem.sizes.upper[0]


def rows(n):
    return np.arange(n)[:, None]


@pytest.mark.parametrize(
    ("n", "k", "percent", "expected"),
    [
        (12, 3, 0, (4, 4)),
        (10, 3, 0, (3, 4)),
        (10, 3, 5, (3, 4)),  # no whole number lies within 5% of 3⅓
        (30, 3, 10, (9, 11)),
        (100, 3, 10, (30, 36)),
        (30, 3, 150, (0, 25)),
    ],
)
def test_rows_are_counted_in_whole_numbers(n, k, percent, expected):
    assert limits(Problem(rows(n), k, balance=percent)) == expected


def test_a_percentage_of_uneven_loads_holds_as_it_stands():
    problem = Problem(rows(4), 2, balance=10, sample_load=[4, 6, 3, 7])
    assert limits(problem) == pytest.approx((9, 11))


@given(st.lists(st.sampled_from([0.1, 0.7, 1, 2, 2.5, 9, 40]), min_size=3, max_size=7))
def test_some_clustering_keeps_a_balance_of_zero(loads):
    problem = Problem(rows(len(loads)), 3, balance=0, sample_load=loads)
    assert any(not problem.broken(labels) for labels in np.ndindex((3,) * len(loads)))
    assert np.ptp(limits(problem)) <= max(loads) + 1e-9


def test_an_impossible_balance_names_one_that_would_do():
    arguments = {"X": rows(4), "n_clusters": 2, "sample_load": [12, 3, 3, 2]}
    with pytest.raises(InfeasibleConstraintsError, match=r"size_max=10\.5\. .* balance=20\."):
        Problem(**arguments, balance=5)
    assert not Problem(**arguments, balance=20).broken([0, 1, 1, 1])


def test_variants_follow_k_and_may_replace_the_balance():
    problem = Problem(rows(12), 3, balance=0)
    assert limits(problem.replace(n_clusters=4)) == (3, 3)
    assert limits(problem.replace(size_max=6)) == (4, 6)
    assert problem.replace(size_min=None, size_max=None).sizes is None
    assert problem.replace(balance=None).sizes is None
    assert limits(Problem(rows(12), 3, size_max=9).replace(balance=0)) == (4, 4)


@pytest.mark.parametrize("wrong", [{"balance": -1}, {"balance": True}, {"size_max": 5}])
def test_a_faulty_balance_is_refused(wrong):
    with pytest.raises(ValueError, match="balance"):
        Problem(rows(6), 2, **{"balance": 5} | wrong)
