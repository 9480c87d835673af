"""The kernels for single centres: their smoothed gain g, and climbing it."""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.exact.partition.gains import Items, Scratch, price_load, subroutine
from linkmeans.algorithms.exact.partition.triples import Triples, pay
from linkmeans.algorithms.runtime.compiled import inlined, lean
from linkmeans.data.arrays import Floats, Ints

_CLIMBING_STEPS = 15
_ROAMING = 0.2  # how far a centre may move before its neighbourhood is gathered anew


class Nearby(NamedTuple):
    """Room for a copy of the closures that can gain near a centre, on which it climbs."""

    items: Items
    prices: Floats
    triples: Triples
    anchor: Floats  # where the centre was when they were gathered
    reach: Floats  # for each of all closures, the squared distance up to which it is nearby

    @classmethod
    def allocate(cls, items: Items, prices: Floats, triples: Triples, smoothing: float) -> "Nearby":
        reach = np.full(len(prices), np.inf)  # Under size limits, ν can make any closure gain.
        if items.max_load_price == 0:
            radii = np.sqrt((prices + smoothing).clip(min=0) / items.weights.clip(min=1e-100))
            reach = (radii + _ROAMING) ** 2
        names = "columns", "weights", "loads", "links"
        copy = items._replace(**{name: np.empty_like(getattr(items, name)) for name in names})
        of_triples = Triples._make(map(np.empty_like, triples))
        return cls(copy, np.empty_like(prices), of_triples, np.empty(len(items.columns)), reach)


@inlined
def hinge(gain: float, smoothing: float) -> tuple[float, float]:
    """max(t, 0), smoothed to (t + ε)²/4ε around zero, and its slope."""
    top = gain + smoothing
    share = min(max(top * (0.5 / smoothing), 0.0), 1.0)
    return share * (top - smoothing * share), share


@subroutine
def smoothed_gain(
    items: Items,
    kind: int,
    gain: Floats,
    loads: Floats,
    links: Ints,
    smoothing: float,
    nu: float,
    shares: Floats,
    room: Scratch,
) -> tuple[float, float]:
    """g with each ``hinge`` smoothed, and its ν. It sets the ``shares``."""
    limits = items.lower[kind], items.upper[kind]
    prices = nu, -items.max_load_price, items.max_load_price
    nu, n_active, _ = price_load(
        gain, gain, (gain, gain), loads, links, smoothing, limits, prices, room
    )
    total = max(nu * limits[0], nu * limits[1])
    for i in range(n_active):
        total += room.delta[i]
    for i in range(len(gain)):
        value, shares[i] = hinge(gain[i] - room.charge[i], smoothing)
        total += value
    return total, nu


@inlined
def _distances(items: Items, centre: Floats, squares: Floats) -> None:
    for p in range(len(squares)):
        squares[p] = 0.0
    for axis in range(len(centre)):
        column, at = items.columns[axis], centre[axis]
        for p in range(len(squares)):
            squares[p] += (column[p] - at) ** 2


@subroutine
def measure(items: Items, prices: Floats, centre: Floats, gain: Floats) -> None:
    """Set t at the ``centre``, for as many of the closures as ``gain`` has room for."""
    _distances(items, centre, gain)
    for p in range(len(gain)):
        gain[p] = prices[p] - items.weights[p] * gain[p]


@inlined
def copy_links(links: Ints, slot: Ints, out: Ints, end: int) -> int:
    """Add the links whose ends both have a ``slot`` to ``out[:end]``. Returns its new end."""
    for link in range(len(links)):
        a, b = slot[links[link, 0]], slot[links[link, 1]]
        if a >= 0 and b >= 0:
            out[end, 0], out[end, 1] = a, b
            end += 1
    return end


@subroutine
def _gather(
    items: Items, prices: Floats, triples: Triples, centre: Floats, nearby: Nearby, room: Scratch
) -> tuple[int, int, int]:
    """Copy what is ``nearby``. Returns the numbers of its closures, links and triples."""
    slot, copy = room.slot, nearby.items
    _distances(items, centre, room.gain)
    for p in range(len(prices)):
        slot[p] = 0 if room.gain[p] <= nearby.reach[p] else -1
    n = n_triples = 0
    for t in range(len(triples.prices)):
        p, q, r = triples.members[t, 0], triples.members[t, 1], triples.members[t, 2]
        if slot[p] + slot[q] + slot[r] >= -1:  # Two are nearby, so the third has to be.
            slot[p] = slot[q] = slot[r] = 0
            nearby.triples.members[n_triples, 0] = t
            n_triples += 1
    for p in range(len(prices)):
        if slot[p] == 0:
            slot[p], nearby.prices[n] = n, prices[p]
            copy.weights[n], copy.loads[n] = items.weights[p], items.loads[p]
            for axis in range(len(centre)):
                copy.columns[axis, n] = items.columns[axis, p]
            n += 1
    n_links = copy_links(items.links, slot, copy.links, 0)
    for i in range(n_triples):
        t = nearby.triples.members[i, 0]
        nearby.triples.prices[i] = triples.prices[t]
        for j in range(3):
            nearby.triples.members[i, j] = slot[triples.members[t, j]]
    for axis in range(len(centre)):
        nearby.anchor[axis] = centre[axis]
    return n, n_links, n_triples


@lean
def climb(
    items: Items,
    prices: Floats,
    triples: Triples,
    smoothing: float,
    least_gain: float,
    centres: Floats,
    kinds: Ints,
    load_prices: Floats,
    cells: Floats,
    gains: Floats,
    masses: Floats,
    nearby: Nearby,
    room: Scratch,
) -> None:
    """Move each centre to the mean of its closures, within its cell, while that pays.

    It sets the smoothed ``gains``, the ``load_prices`` and the clusters' weights, ``masses``.
    """
    copy, members, target = nearby.items, nearby.triples.members, room.vector[0]
    n = n_links = n_triples = 0
    for c in range(len(centres)):
        centre = centres[c]
        for step in range(_CLIMBING_STEPS):
            roamed = 0.0
            for axis in range(len(centre)):
                roamed += (centre[axis] - nearby.anchor[axis]) ** 2
            if n == 0 or (n < len(prices) and roamed > _ROAMING**2):
                n, n_links, n_triples = _gather(items, prices, triples, centre, nearby, room)
            gain, pulls, links = room.gain[:n], room.high[:n], copy.links[:n_links]
            measure(copy, nearby.prices, centre, gain)
            gains[c], load_prices[c] = smoothed_gain(
                copy, kinds[c], gain, copy.loads, links, smoothing, load_prices[c], pulls, room
            )
            for t in range(n_triples):
                p, q, r = members[t, 0], members[t, 1], members[t, 2]
                gains[c] -= pay(p, q, r, nearby.triples.prices[t], gain, smoothing, pulls)[0]
            mass = 0.0
            for p in range(n):
                pulls[p] *= copy.weights[p]
                mass += pulls[p]
            masses[c] = mass
            if mass == 0:
                break
            distance = 0.0
            for axis in range(len(centre)):
                column, moment = copy.columns[axis], 0.0
                for p in range(n):
                    moment += pulls[p] * column[p]
                target[axis] = min(max(moment / mass, cells[c, 0, axis]), cells[c, 1, axis])
                distance += (target[axis] - centre[axis]) ** 2
            if mass * distance < least_gain or step == _CLIMBING_STEPS - 1:
                break
            for axis in range(len(centre)):
                centre[axis] = target[axis]


@lean
def mark_distinct(centres: Floats, cells: Ints, radii: Floats, first: int, kept: Ints) -> None:
    """From ``first`` on, drop each centre within its squared radius of an earlier one like it."""
    for c in range(first, len(centres)):
        for other in range(c):
            if kept[other] and cells[other] == cells[c]:
                distance = 0.0
                for axis in range(centres.shape[1]):
                    distance += (centres[c, axis] - centres[other, axis]) ** 2
                if distance <= radii[c]:
                    kept[c] = 0
                    break
