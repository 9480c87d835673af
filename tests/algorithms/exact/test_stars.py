"""The star inequalities against their definition."""

from itertools import combinations

import numpy as np
import pytest

from linkmeans.algorithms.exact.stars import StarMatrices, after_merging, separate


def left_side(star, Z):
    centre, rays = star[0], star[1:][star[1:] >= 0]
    return (
        Z[centre, centre] - Z[centre, rays].sum() + sum(Z[pair] for pair in combinations(rays, 2))
    )


def test_separated_stars_are_violated_and_their_matrices_state_them():
    rng = np.random.default_rng(0)
    factor, roots = rng.random((12, 4)) ** 3, rng.uniform(0.5, 2, 12)
    Y = factor @ factor.T
    stars = separate(factor, roots, turn=0)
    assert len(stars) > 12
    matrices = StarMatrices(stars, roots, np.float32)
    for star, multipliers in zip(stars, np.diag(matrices.norms), strict=True):
        lower = matrices.combination(multipliers)
        A = lower + np.tril(lower, -1).T
        expected = roots[star[0]] ** 2 * left_side(star, Y / np.outer(roots, roots))
        assert expected < 0
        assert np.vdot(A, Y) == pytest.approx(expected)


def test_a_clustering_violates_no_star():
    members = np.eye(3)[np.arange(12) % 3]
    assert len(separate(members / 2, np.ones(12), turn=0)) == 0


def test_a_star_is_dropped_once_two_of_its_closures_merge():
    stars = np.array([[0, 1, 2, -1, -1], [0, 1, 3, -1, -1]], np.int16)
    renumbered, intact = after_merging(stars, np.array([0, 1, 1, 2]))
    assert renumbered[intact].tolist() == [[0, 1, 2, -1, -1]]
