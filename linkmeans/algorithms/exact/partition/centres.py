"""The kernels for single centres: their smoothed gain g, climbing, and the lists of a pool."""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.exact.partition.gains import Items, Scratch, price_load, subroutine
from linkmeans.algorithms.runtime.compiled import lean
from linkmeans.data.arrays import Floats, Ints

_CLIMBING_STEPS = 15
_NEGLIGIBLE = 1e-9  # a centre's weight in the gradient


class Lists(NamedTuple):
    """For each centre of a pool, the closures that may come to gain there, and their links."""

    starts: Ints  # (centres + 1, 2) in the closures' arrays and in the links
    closures: np.ndarray  # int32
    costs: Floats
    shares: Floats  # α, as last evaluated
    links: Ints  # places in the centre's own list


@subroutine
def _smoothed_gain(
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
    """g with each hinge smoothed to (t + ε)²/4ε, and its ν. It sets the ``shares``."""
    limits = items.lower[kind], items.upper[kind]
    prices = nu, -items.max_load_price, items.max_load_price
    nu, n_active, _ = price_load(
        gain, gain, (gain, gain), loads, links, smoothing, limits, prices, room
    )
    total = max(nu * limits[0], nu * limits[1])
    for i in range(n_active):
        total += room.delta[i]
    steepness = 0.5 / smoothing
    for i in range(len(gain)):
        top = gain[i] - room.charge[i] + smoothing
        share = min(max(top * steepness, 0.0), 1.0)
        shares[i] = share
        total += share * (top - smoothing * share)
    return total, nu


@subroutine
def _gain_at(
    items: Items,
    prices: Floats,
    centre: Floats,
    kind: int,
    smoothing: float,
    nu: float,
    room: Scratch,
) -> tuple[float, float]:
    """``_smoothed_gain`` over all closures. It leaves their shares in ``room.high``."""
    gain = room.gain
    for p in range(len(gain)):
        gain[p] = 0.0
    for axis in range(len(centre)):
        column, at = items.columns[axis], centre[axis]
        for p in range(len(gain)):
            gain[p] += (column[p] - at) ** 2
    for p in range(len(gain)):
        gain[p] = prices[p] - items.weights[p] * gain[p]
    return _smoothed_gain(
        items, kind, gain, items.loads, items.links, smoothing, nu, room.high, room
    )


@lean
def climb(
    items: Items,
    prices: Floats,
    smoothing: float,
    least_gain: float,
    centres: Floats,
    kinds: Ints,
    load_prices: Floats,
    cells: Floats,
    gains: Floats,
    masses: Floats,
    room: Scratch,
) -> None:
    """Move each centre to the mean of its closures, within its cell, while that pays.

    It sets the smoothed ``gains``, the ``load_prices`` and the clusters' weights, ``masses``.
    """
    pulls, target = room.high, room.vector[0]
    for c in range(len(centres)):
        centre = centres[c]
        for step in range(_CLIMBING_STEPS):
            gains[c], load_prices[c] = _gain_at(
                items, prices, centre, kinds[c], smoothing, load_prices[c], room
            )
            mass = 0.0
            for p in range(len(pulls)):
                pulls[p] *= items.weights[p]
                mass += pulls[p]
            masses[c] = mass
            if mass == 0:
                break
            distance = 0.0
            for axis in range(len(centre)):
                column, moment = items.columns[axis], 0.0
                for p in range(len(pulls)):
                    moment += pulls[p] * column[p]
                target[axis] = min(max(moment / mass, cells[c, 0, axis]), cells[c, 1, axis])
                distance += (target[axis] - centre[axis]) ** 2
            if mass * distance < least_gain or step == _CLIMBING_STEPS - 1:
                break
            for axis in range(len(centre)):
                centre[axis] = target[axis]


@lean
def fill_lists(
    items: Items,
    prices: Floats,
    smoothing: float,
    reach: Floats,
    centres: Floats,
    kinds: Ints,
    load_prices: Floats,
    lists: Lists,
    room: Scratch,
) -> int:
    """List the closures that gain more than −``reach``. Returns for how many centres.

    That is fewer than all if there may be no room for the next.
    """
    for c in range(len(centres)):
        start, link_end = lists.starts[c, 0], lists.starts[c, 1]
        if start + len(prices) > len(lists.costs) or link_end + len(items.links) > len(lists.links):
            return c
        _, nu = _gain_at(items, prices, centres[c], kinds[c], smoothing, load_prices[c], room)
        load_prices[c] = nu
        end = start
        for p in range(len(prices)):
            room.slot[p] = -1
            if room.gain[p] - nu * items.loads[p] > -reach[p]:
                room.slot[p] = end - start
                lists.closures[end] = p
                lists.costs[end] = prices[p] - room.gain[p]
                end += 1
        for link in range(len(items.links)):
            a, b = room.slot[items.links[link, 0]], room.slot[items.links[link, 1]]
            if a >= 0 and b >= 0:
                lists.links[link_end, 0], lists.links[link_end, 1] = a, b
                link_end += 1
        lists.starts[c + 1, 0], lists.starts[c + 1, 1] = end, link_end
    return len(centres)


@lean
def evaluate_pool(
    items: Items,
    prices: Floats,
    smoothing: float,
    kinds: Ints,
    load_prices: Floats,
    lists: Lists,
    gains: Floats,
    room: Scratch,
) -> None:
    """Set each centre's smoothed gain, its ν, and the shares of its closures."""
    for c in range(len(kinds)):
        start, end = lists.starts[c, 0], lists.starts[c + 1, 0]
        closures, costs = lists.closures[start:end], lists.costs[start:end]
        gain, loads = room.gain[: end - start], room.loads[: end - start]
        for i in range(len(gain)):
            gain[i] = prices[np.uint32(closures[i])] - costs[i]
        if items.max_load_price > 0:
            for i in range(len(gain)):
                loads[i] = items.loads[np.uint32(closures[i])]
        links = lists.links[lists.starts[c, 1] : lists.starts[c + 1, 1]]
        shares = lists.shares[start:end]
        gains[c], load_prices[c] = _smoothed_gain(
            items, kinds[c], gain, loads, links, smoothing, load_prices[c], shares, room
        )


@lean
def subtract_cover(lists: Lists, usage: Floats, uncovered: Floats) -> None:
    """Take from each closure the share of it that the centres, so often used, hold."""
    for c in range(len(usage)):
        if usage[c] > _NEGLIGIBLE:
            start, end = lists.starts[c, 0], lists.starts[c + 1, 0]
            closures, shares = lists.closures[start:end], lists.shares[start:end]
            for i in range(len(shares)):
                uncovered[np.uint32(closures[i])] -= usage[c] * shares[i]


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
