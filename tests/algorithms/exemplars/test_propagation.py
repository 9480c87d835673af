"""Who follows which exemplar, and how strongly."""

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from linkmeans import propagate
from linkmeans.algorithms.exemplars.propagation import NEIGHBOURS


def test_weights_are_the_log_odds_of_the_gaussian_factor():
    links = propagate([[0], [1], [5], [8], [10]], [0, 4], radius=0.25, n_clusters=3)
    w = np.exp(-2 * np.array([1, 2]) ** 2 / 2.5**2)
    assert links[:, :2].tolist() == [[1, 0], [3, 4]]
    assert links[:, 2] == pytest.approx(np.log((w + (1 - w) / 3) / ((1 - w) / 3)))


def test_geodesic_neighbours_stay_on_their_own_line():
    steps = np.arange(40.0)
    X = np.column_stack([np.tile(steps, 3), np.repeat([0, 12, 500], 40)])
    straight, along = (propagate(X, [0, 79], 1, 2, kind) for kind in ("euclidean", "geodesic"))
    assert (straight[:78, 0] // 40 != straight[:78, 1] // 40).any()
    assert len(along) == 78
    assert (along[:, 0] // 40 == along[:, 1] // 40).all()


def test_nmi_distances_equal_scikit_learns():
    X = np.random.default_rng(0).integers(3, size=(20, 7)).astype(float)
    X[-1] = 1
    leaders, distances = NEIGHBOURS["nmi"](X, np.arange(3))
    codes = X.astype(int)
    nmi = np.array(
        [
            [normalized_mutual_info_score(a, b, average_method="geometric") for b in codes[:3]]
            for a in codes
        ]
    )
    assert distances == pytest.approx(1 - nmi.max(axis=1))
    assert distances == pytest.approx(1 - nmi[np.arange(20), leaders])


def test_hamming_counts_columns_that_differ():
    links = propagate([[0, 0, 0], [0, 0, 90], [1, 1, 0]], [0], 0.5, 2, "hamming")
    assert links[:, :2].tolist() == [[1, 0]]


@pytest.mark.parametrize("neighbours", NEIGHBOURS)
def test_duplicates_get_finite_weights(neighbours):
    links = propagate(np.tile([1.0, 2.0], (4, 1)), [0], 0.5, 2, neighbours)
    assert links.shape == (3, 3)
    assert np.isfinite(links).all()


def test_a_mask_of_exemplars_is_not_read_as_the_rows_0_and_1():
    with pytest.raises(ValueError, match="flatnonzero"):
        propagate([[0], [1], [5], [6]], [False, False, True, False], 0.5, 2)
