"""What the master problem hands on: its pool, its fractional solution and its prices."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linkmeans.algorithms.exact.partition.frame import Frame
from linkmeans.algorithms.exact.partition.gains import Items
from linkmeans.algorithms.exact.partition.triples import Triples
from linkmeans.data.arrays import Floats, Ints, group_means, squared_norms

FIRST_LEVEL = 0.03  # The level is about the share of the SSE that smoothing takes off the bound.


class Pool(NamedTuple):
    """Candidate centres."""

    centres: Floats  # (N, d)
    kinds: Ints
    load_prices: Floats  # the last ν
    gains: Floats  # the smoothed g, with what the regions add
    masses: Floats  # the weights of their clusters
    usage: Floats  # in the fractional solution; it adds up to k
    idle: Ints  # rounds without use

    @classmethod
    def of(cls, centres: Floats, kinds: Ints) -> "Pool":
        zeros = np.zeros((4, len(kinds)))
        return cls._make([centres, kinds, *zeros, np.zeros(len(kinds), np.int64)])

    def take(self, which: np.ndarray) -> "Pool":
        return Pool._make(field[which] for field in self)

    def join(self, other: "Pool") -> "Pool":
        return Pool._make(map(np.concatenate, zip(self, other, strict=True)))


class Solution(NamedTuple):
    """The fractional clustering: the centres in use, and their shares of the closures."""

    pool: Pool
    shares: sparse.csr_array  # (centres, m)


@dataclass(frozen=True)
class MasterState:
    """Where the master problem starts or has stopped."""

    prices: Floats  # λ
    sizes: Floats  # of the prices, as a unit for their steps
    region_prices: Floats  # π ≥ 0
    triples: Triples
    pool: Pool
    level: float

    @classmethod
    def at(cls, items: Items, labels: Ints, frame: Frame) -> "MasterState":
        """A clustering, with prices at which all its clusters gain as even discs would."""
        k = len(frame.kinds)
        centres = group_means(items.points, items.weights, labels, k)
        costs = items.weights * squared_norms(items.points - centres[labels])
        masses = np.bincount(labels, items.weights, k)[labels]
        shares = items.weights / np.where(masses > 0, masses, 1.0)
        prices = costs + costs.sum() / k * shares
        sizes = prices + 0.1 * prices.mean()
        triples = Triples.unpriced(np.empty((0, 3), np.int64))
        return cls(prices, sizes, np.empty(0), triples, Pool.of(centres, frame.kinds), FIRST_LEVEL)

    def merged(self, into: Ints, links: Ints) -> "MasterState":
        """The same state, once its closures are united by ``into`` and have these ``links``."""
        prices = np.bincount(into, self.prices).astype(np.float64)
        sizes = np.bincount(into, self.sizes).astype(np.float64)
        return replace(self, prices=prices, sizes=sizes, triples=self.triples.merged(into, links))
