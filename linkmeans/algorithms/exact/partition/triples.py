"""The subset-row cuts: of any three closures, at most one cluster holds two or more.

The fractional solution mixes tilings of the data, in many places at once. A branch mends one place,
so the tree would double with each. What these cuts gain in different places adds up.
"""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.exact.partition.gains import Items, Scratch, subroutine
from linkmeans.algorithms.runtime.compiled import inlined
from linkmeans.data.arrays import Floats, Ints

_BEND = 0.2  # in s: the half width over which the smoothed payment levels off


class Triples(NamedTuple):
    """Disjoint triples of closures without cannot-links. A cluster pays s for holding two."""

    members: Ints  # (t, 3)
    prices: Floats  # s ≥ 0

    @classmethod
    def unpriced(cls, members: Ints) -> "Triples":
        return cls(members, np.zeros(len(members)))

    def take(self, which: np.ndarray) -> "Triples":
        return Triples(self.members[which], self.prices[which])

    def join(self, other: "Triples") -> "Triples":
        return Triples._make(map(np.concatenate, zip(self, other, strict=True)))

    def uses(self, links: Ints, m: int) -> Ints:
        """For each of m closures, the number of triples and ``links`` that it is part of."""
        return np.bincount(np.append(self.members, links), minlength=m)

    def merged(self, into: Ints, links: Ints) -> "Triples":
        """Those that remain once closures are united by ``into``, and have these ``links``."""
        merged = self._replace(members=into[self.members])
        return merged.take((merged.uses(links, len(into))[merged.members] == 1).all(axis=1))


@inlined
def pay(
    a: int, b: int, c: int, price: float, gain: Floats, smoothing: float, shares: Floats
) -> tuple[float, float]:
    """What a triple takes off the smoothed g, and the share of its ``price`` that is paid.

    A cluster either pays, or lets the two lesser members go, which lowers their ``shares``.
    """
    if gain[a] < gain[b]:
        a, b = b, a
    if gain[a] < gain[c]:
        a, c = c, a
    lesser = shares[b] * (gain[b] + smoothing * (1 - shares[b]))
    lesser += shares[c] * (gain[c] + smoothing * (1 - shares[c]))
    if lesser <= 0:
        return 0.0, 0.0
    width = _BEND * price
    top = lesser - price + width
    kept = min(max(top / (2 * width + 1e-300), 0.0), 1.0)
    shares[b] *= kept
    shares[c] *= kept
    return lesser - kept * (top - width * kept), kept * (1 - _BEND * (1 - kept))


@subroutine
def charge_triples(
    triples: Triples, triple_of: Ints, order: Ints, room: Scratch
) -> tuple[int, float]:
    """Rule (T), on a box's open closures in this ``order``.

    It sets the charges a, and returns the number of triples with two open members, and Σ b.
    """
    n, n_live, total = len(order), 0, 0.0
    for i in range(n):
        t = triple_of[order[i]]
        if t < 0 or room.linked[i] or room.high[i] <= 0:
            continue
        places = room.triples[n_live]
        first = second = third = 0.0  # the members' hi, in order
        for j in range(3):
            p = triples.members[t, j]
            a = room.slot[p]
            places[j] = a if a < n and order[a] == p else -1
            high = room.high[a] if places[j] >= 0 else 0.0
            third = max(third, min(second, high))
            first, second = max(first, high), max(second, min(first, high))
        if second == 0:
            continue
        scale = min(triples.prices[t] / (second + third), 1.0)
        for a in places[:3]:
            if a >= 0:
                room.charge[a], room.linked[a] = scale * min(max(room.high[a], 0.0), second), 1
        places[3], n_live, total = t, n_live + 1, total + scale * second
    return n_live, total


@subroutine
def overstatement(
    items: Items, prices: Floats, triples: Triples, n_live: int, peak: Floats, room: Scratch
) -> float:
    """By how much rule (T) overstates g at a box's ``peak``."""
    excess = 0.0
    for places in room.triples[:n_live]:
        best = whole = most_charged = 0.0
        for j in range(3):
            if places[j] >= 0:
                p, distance = triples.members[places[3], j], 0.0
                for axis in range(len(peak)):
                    distance += (items.points[p, axis] - peak[axis]) ** 2
                gain, charge = (
                    max(prices[p] - items.weights[p] * distance, 0.0),
                    room.charge[places[j]],
                )
                best, whole, most_charged = max(best, gain), whole + gain, max(most_charged, charge)
                excess += max(gain - charge, 0.0)
        excess += most_charged - max(best, whole - triples.prices[places[3]])
    return excess
