import numpy as np
import pytest

from linkmeans import Problem
from linkmeans.algorithms.exact.anticlustering import SLACK, anticluster
from linkmeans.algorithms.exact.subproblems import take
from linkmeans.data.deadline import Deadline


def test_a_tiny_far_cluster_is_shared_among_all_parts():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(1000, 2)), rng.normal(1e3, 30, size=(4, 2))])
    closures, labels = Problem(X, 2).closures, np.repeat([0, 1], [1000, 4])
    parts = anticluster(closures, labels, 100, rng, Deadline())
    used = np.bincount(*map(np.concatenate, zip(*parts, strict=True)))
    assert used == pytest.approx(np.ones(1004))
    assert max(len(members) for members, _ in parts) <= SLACK * 100
    kept = sum(take(closures, members, shares).sse(labels[members]) for members, shares in parts)
    assert kept > 0.99 * closures.sse(labels)


def test_a_displaced_row_stays_with_the_row_that_displaces_it():
    """Row 0 costs so much that it is divided. Without row 1 beside it, it would just go home."""
    X = np.random.default_rng(0).normal(size=(1000, 2)) + np.repeat([[0], [30]], 500, axis=0)
    labels = np.repeat([1, 0, 1], [1, 499, 500])
    closures = Problem(X, 2, cannot_link=[(0, 1)]).closures
    parts = anticluster(closures, labels, 100, np.random.default_rng(0), Deadline())
    holders = [members for members, _ in parts if 0 in members]
    assert len(holders) > 1
    assert all(1 in members for members in holders)
