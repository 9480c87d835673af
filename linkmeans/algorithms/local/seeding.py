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
    seeds, nearest = np.empty(count, np.int64), np.full(len(weights), np.inf)
    odds = weights
    for seed in range(count):
        if overdue():
            seeds[seed:] = np.resize(draw_distinct(odds, rng, count - seed), count - seed)
            break
        candidates = draw(odds, rng, 2 + int(np.log(count)) if seed else 1)
        outcomes = np.minimum(distances(seed, candidates), nearest)
        best = np.einsum("cl,l->c", outcomes, weights).argmin()
        seeds[seed], nearest = candidates[best], outcomes[best]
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
    return np.argsort(-odds / rng.exponential(size=len(odds)))[:size]
