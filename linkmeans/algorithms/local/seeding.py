"""Greedy k-means++ (Arthur and Vassilvitskii 2007), for any kind of squared distance."""

from collections.abc import Callable

import numpy as np

from linkmeans.algorithms.runtime.pieces import overdue
from linkmeans.data.arrays import Floats, Ints


def spread_seeds(
    distances: Callable[[int, Ints], Floats],
    weights: Floats,
    count: int,
    rng: np.random.Generator,
) -> Ints:
    """Positions of ``count`` seeds, each the best of a few points drawn by squared distance.

    ``distances(j, candidates)`` gives those from each candidate for seed j to all points.
    The seeds that there is no time for are drawn all at once.
    """
    seeds = np.empty(count, np.int64)
    nearest = np.full(len(weights), np.inf)  # each point's squared distance to the seeds so far
    odds = weights
    n_trials = 2 + int(np.log(count))  # as in scikit-learn
    for j in range(count):
        if overdue():
            missing = count - j
            seeds[j:] = np.resize(draw_distinct(odds, rng, missing), missing)
            break
        candidates = draw(odds, rng, n_trials if j > 0 else 1)
        nearest_with = np.minimum(distances(j, candidates), nearest)
        best = np.einsum("cl,l->c", nearest_with, weights).argmin()
        seeds[j] = candidates[best]
        nearest = nearest_with[best]
        odds = weights * nearest
    return seeds


def draw(odds: Floats, rng: np.random.Generator, size: int) -> Ints:
    """Positions drawn in proportion to ``odds``, and evenly if those are all zero."""
    cumulative = odds.cumsum()
    if not cumulative[-1] > 0:
        return rng.integers(len(odds), size=size)
    return cumulative[:-1].searchsorted(rng.random(size) * cumulative[-1], "right")


def draw_distinct(odds: Floats, rng: np.random.Generator, size: int) -> Ints:
    """At most ``size`` positions, drawn in proportion to ``odds`` without replacement."""
    # Efraimidis and Spirakis (2006): the first to ring of exponential alarms with these rates.
    return np.argsort(-odds / rng.exponential(size=len(odds)))[:size]
