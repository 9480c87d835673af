"""A small problem whose proof branches, for the tests of certificates."""

from functools import cache
from unittest import mock

import numpy as np

from linkmeans import ConstrainedKMeans, Problem
from linkmeans.algorithms.exact import proof, relaxation, semidefinite


def arguments():
    """Made by arithmetic alone, so that the stored certificate fits it under any numpy."""
    rows = np.arange(12)
    return {
        "X": np.column_stack([rows * 7 % 13, rows**2 % 11, rows**3 % 7]) / 4,
        "n_clusters": 3,
        "must_link": [(0, 5)],
        "cannot_link": [(1, 10), (2, 9), (3, 7)],
        "sample_weight": 1 + rows % 3 / 2,
        "metric": np.array([[2, 0.5, 0], [0.5, 1, 0], [0, 0, 3]]),
    }


def problem(**changes):
    return Problem(**arguments() | changes)


@cache
def certificate():
    given = arguments()
    model = ConstrainedKMeans(3, method="exact", metric=given["metric"], random_state=0)
    with (
        mock.patch.object(relaxation, "_STEPS", 3),
        mock.patch.object(proof, "_MOST_DIRECTIONS", 0),
        mock.patch.object(semidefinite, "_STALL", relaxation.StallRule(rounds=2, share=1e9)),
    ):
        model.fit(
            given["X"], constraints=problem().constraints, sample_weight=given["sample_weight"]
        )
    return model.certificate_


def limited_problem(**changes):
    """With two kinds of cluster."""
    return problem(**{"size_min": [2, 2, 7], "size_max": [3, 3, 8]} | changes)


def grid_problem():
    """A shaken grid, in which the set-partitioning bound needs a triple."""
    rows = np.arange(121)
    X = np.column_stack([rows // 11 + rows**2 % 17 / 50, rows % 11 + rows**3 % 19 / 50])
    return Problem(X, 15, cannot_link=[(0, 1)])
