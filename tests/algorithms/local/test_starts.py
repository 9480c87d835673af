import numpy as np
import pytest

from linkmeans import Constraints, InfeasibleConstraintsError, Problem
from linkmeans.algorithms.local.starts import first_clustering, plainly_possible
from linkmeans.data.deadline import Deadline


@pytest.mark.parametrize("init", [[0, 1, 5], [[0.0]], "farthest", [[np.nan], [1.0]]])
def test_a_bad_init_is_named(init):
    with pytest.raises(ValueError, match="init"):
        first_clustering(Problem([[0.0], [1], [2]], 2), init, np.random.default_rng(0), Deadline())


def test_tight_links_are_kept_by_following_noisy_data():
    """These are too many for eight colours at random, and too few to reveal the classes."""
    rng = np.random.default_rng(0)
    y, pairs = rng.integers(8, size=1000), rng.integers(1000, size=(20_000, 2))
    pairs = pairs[y[pairs[:, 0]] != y[pairs[:, 1]]]
    X = 0.3 * rng.normal(size=(8, 60))[y] + rng.normal(size=(1000, 60))
    labels = first_clustering(Problem(X, 8, cannot_link=pairs), "k-means++", rng, Deadline(10))
    assert (labels[pairs[:, 0]] != labels[pairs[:, 1]]).all()


def test_a_greedy_pass_shows_only_what_is_possible():
    pentagon = Constraints(
        7, must_link=[(0, 5)], cannot_link=[(5, 1), (1, 2), (2, 3), (3, 4), (4, 0)]
    )
    assert plainly_possible(pentagon, 3)
    assert not plainly_possible(pentagon, 2)
    with pytest.raises(InfeasibleConstraintsError):
        plainly_possible(Constraints(4, cannot_link=[(0, 1, 2)]), 2)
