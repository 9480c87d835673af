"""From an optimum of (25), which may be fractional, to a clustering that no cut excludes."""

import numpy as np

from linkmeans.algorithms.local.assignment import Assigner
from linkmeans.algorithms.local.moves import CUT_SLACK
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.models.step_lengths import blocked_moves, scores

_NOISE = (1.5, 2, 4, 8, 16)  # against shares of at most 1
_MAX_REPAIRS = 100


def round_uncut(
    point: Floats, cuts: Floats, closures: Closures, assigner: Assigner, valid: Ints
) -> Ints | None:
    """Round ``point`` within the cannot-links and repair it. None if that keeps failing.

    Each retry shakes the point harder, which also moves whole chains of linked closures.
    ``valid`` is any valid clustering.
    """
    for noise in (0, *_NOISE):
        costs = noise * assigner.rng.random(point.shape) - point if noise else -point
        labels = _repair(assigner(costs, valid), cuts, closures)
        if labels is not None or assigner.deadline.expired:
            return labels
    return None


def _repair(labels: Ints, cuts: Floats, closures: Closures) -> Ints | None:
    """Make the valid move that reduces the cuts' total violation most, until none is left."""
    own = np.arange(len(labels))
    for _ in range(_MAX_REPAIRS):
        shortfalls = 1 - scores(cuts, labels)
        if (shortfalls <= CUT_SLACK).all():
            return labels
        left = np.where(blocked_moves(closures, labels), np.inf, 0.0)
        # A move changes a score by at most 1, so the cuts that score 2 or more play no part.
        for cut in np.flatnonzero(shortfalls > -1):
            left += (shortfalls[cut] + cuts[cut, own, labels][:, None] - cuts[cut]).clip(min=0)
        closure, cluster = np.unravel_index(left.argmin(), left.shape)
        if left[closure, cluster] >= shortfalls.clip(min=0).sum() - CUT_SLACK:
            break
        labels[closure] = cluster
    return None
