"""From an optimum of (25), which may be fractional, to a clustering that no cut excludes."""

import numpy as np

from linkmeans.algorithms.local.assignment import Assigner
from linkmeans.algorithms.local.moves import CUT_SLACK
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline
from linkmeans.models.step_lengths import blocked_moves, scores

# The widths of the random costs in successive retries, against shares of at most 1.
_NOISE_LEVELS = (1.5, 2, 4, 8, 16)
_MAX_REPAIRS = 100  # moves, after which a fresh rounding is the better chance


def round_uncut(
    point: Floats,
    cuts: Floats,
    closures: Closures,
    assigner: Assigner,
    valid: Ints,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Ints | None:
    """Round the (m, k) ``point`` within the cannot-links and repair it. None if that keeps failing.

    Each retry shakes the point harder, which also moves whole chains of linked closures.
    ``valid`` is any valid clustering.
    """
    labels = _repair(assigner(-point, valid), cuts, closures)
    for noise in _NOISE_LEVELS:
        if labels is not None or deadline.expired:
            break
        costs = noise * rng.random(point.shape) - point
        labels = _repair(assigner(costs, valid), cuts, closures)
    return labels


def _repair(labels: Ints, cuts: Floats, closures: Closures) -> Ints | None:
    """Make the valid move that reduces the cuts' total violation most, until none is left."""
    for _ in range(_MAX_REPAIRS):
        shortfalls = 1 - scores(cuts, labels)
        if (shortfalls <= CUT_SLACK).all():
            return labels
        violation_after = np.where(blocked_moves(closures, labels), np.inf, 0.0)  # (m, k)
        # A move changes a score by at most 1, so the cuts that score 2 or more play no part.
        for cut in np.flatnonzero(shortfalls > -1):
            given_up = cuts[cut, np.arange(len(labels)), labels]
            violation_after += (shortfalls[cut] + given_up[:, None] - cuts[cut]).clip(min=0)
        closure, cluster = np.unravel_index(violation_after.argmin(), violation_after.shape)
        if violation_after[closure, cluster] >= shortfalls.clip(min=0).sum() - CUT_SLACK:
            break
        labels[closure] = cluster
    return None
