"""The gain g(c) of the best cluster at a centre c, as far as ``centres`` and ``chords`` share it.

Closure p gains t_p(c) = λ_p − w_p·‖μ_p − c‖² from joining, and g(c) = Σ max(t_p(c), 0). A size
limit charges ν for each unit of load, and a cannot-link charges δ to both its ends.

Where t_p is only known to lie between lo and hi, the closure joins with the share
α = hi/(hi − lo). A box gives such a range, and so does smoothing by ±ε, so both use the same steps.
"""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.runtime.compiled import Function, inner
from linkmeans.data.arrays import Floats, Ints

SWEEPS = 16  # over the cannot-links. The checker repeats them, so this is part of the format.
_ROOT_STEPS = 60  # to find ν
LOAD_PRECISION = 1e-6  # in mean loads, to which ν makes a cluster meet its limit


class Items(NamedTuple):
    """The closures of a node, on the principal axes."""

    points: Floats  # (m, d)
    columns: Floats  # (d, m) the same, for passes over all closures
    weights: Floats
    loads: Floats  # they add up to ``total_load``
    links: Ints  # (e, 2) cannot-links, in the order of the sweeps
    lower: Floats  # (kinds,) limits on the load
    upper: Floats
    total_load: float
    max_load_price: float  # on |ν|; zero without size limits


class Scratch(NamedTuple):
    """Room for the closures and links that matter at one centre or box, numbered from 0."""

    gain: Floats  # t_p at the centre
    high: Floats  # the most and the least of it in a box
    low: Floats
    full: Floats  # the ends of its ramp in a box under size limits
    none: Floats
    loads: Floats
    charge: Floats  # ν·load + Σ δ
    slot: Ints  # each closure's number here
    linked: Ints  # 1 for those with a live link or triple
    links: Ints
    active: Ints  # the links whose ends both gain
    cap: Floats  # for each of these, on δ
    delta: Floats
    triples: Ints  # those with two open members in a box: their places or −1, and its number
    vector: Floats  # (4, d)

    @classmethod
    def allocate(cls, items: Items) -> "Scratch":
        (m, d), e = items.points.shape, len(items.links)
        floats, ints = np.zeros((7, m)), np.zeros((2, m), np.int64)
        of_links = np.zeros((e, 2), np.int64), np.zeros(e, np.int64), np.zeros(e), np.zeros(e)
        return cls._make(
            [*floats, *ints, *of_links, np.zeros((m // 3, 4), np.int64), np.zeros((4, d))]
        )


def subroutine(function: Function) -> Function:
    """A part of the kernels, which allocates nothing."""
    return inner(function, _nrt=False)


@subroutine
def _charge(
    gain: Floats,
    high: Floats,
    loads: Floats,
    links: Ints,
    nu: float,
    smoothing: float,
    room: Scratch,
) -> int:
    """Set each closure's charge for this ν, with δ by rule (D). Returns how many links have a δ."""
    charge, cap, delta = room.charge, room.cap, room.delta
    for i in range(len(gain)):
        charge[i] = nu * loads[i]
    n_active = 0
    for link in range(len(links)):
        a, b = links[link, 0], links[link, 1]
        lesser = min(high[a] - charge[a], high[b] - charge[b]) + smoothing
        if lesser > 0:
            room.active[n_active] = link
            cap[n_active] = 2 * lesser
            delta[n_active] = 0.0
            n_active += 1
    for _ in range(SWEEPS):
        moved = False
        for i in range(n_active):
            a, b = links[room.active[i], 0], links[room.active[i], 1]
            wanted = delta[i] + (gain[a] - charge[a] + gain[b] - charge[b]) / 2
            change = min(max(wanted, 0.0), cap[i]) - delta[i]
            moved |= abs(change) > 1e-15 * cap[i]
            delta[i] += change
            charge[a] += change
            charge[b] += change
        if not moved:
            break
    return n_active


@subroutine
def price_load(
    gain: Floats,
    high: Floats,
    ramp: tuple[Floats, Floats],
    loads: Floats,
    links: Ints,
    smoothing: float,
    limits: tuple[float, float],
    prices: tuple[float, float, float],
    room: Scratch,
) -> tuple[float, int, float]:
    """Find the ν at which the shares just keep the ``limits``, and set the charges for it.

    A closure's share falls from 1 to 0 as its charge passes along its ``ramp``.
    ``prices`` are a first guess and the range. Newton's steps are replaced by bisection, or by
    ever longer strides, when they fail to halve the excess load. Returns ν, the number of links
    with a δ, and the excess that is left.
    """
    (full, none), (nu, least, most) = ramp, prices
    below, above = -np.inf, np.inf  # values of ν that are known to be too low and too high
    stride, last_excess = 0.0, np.inf
    best_value, best_nu, best_excess = np.inf, nu, 0.0
    for step in range(_ROOT_STEPS):
        n_active = _charge(gain, high, loads, links, nu, smoothing, room)
        if least == most:
            return nu, n_active, 0.0
        load = slope = 0.0
        value = max(nu * limits[0], nu * limits[1])
        for i in range(n_active):
            value += room.delta[i]
        for i in range(len(gain)):
            top = none[i] + smoothing - room.charge[i]
            width = none[i] - full[i] + 2 * smoothing
            steepness = 1 / (width + 1e-300)
            share = min(max(top * steepness, 0.0), 1.0)
            load += share * loads[i]
            value += share * (top - share * width / 2)
            slope += loads[i] * loads[i] * steepness if 0 < share < 1 else 0.0
        excess = load - min(max(load, limits[0]), limits[1])
        if nu != 0:
            excess = load - (limits[1] if nu > 0 else limits[0])
        if value < best_value:
            best_value, best_nu, best_excess = value, nu, excess
        at_end = nu == (most if excess > 0 else least)
        if abs(excess) <= LOAD_PRECISION or at_end or step == _ROOT_STEPS - 1:
            break
        if excess > 0:
            below = nu
        else:
            above = nu

        newton = abs(excess) / slope if slope > 0 else np.inf
        bracketed = above - below < np.inf
        if newton < above - below and abs(excess) <= last_excess / 2:
            stride = newton
        elif bracketed:
            stride = (above - below) / 2
        else:
            stride = max(4 * stride, smoothing + 1e-3 * (1 + abs(nu)))
        last_excess = abs(excess)
        after = nu + stride if excess > 0 else nu - stride
        if after * nu < 0 and limits[0] < limits[1]:  # The limit that counts changes at zero.
            after = 0.0
        nu = min(max(after, least), most)
    # Where the sweeps have not converged, the shares can lead ν astray.
    if n_active > 0 and value > best_value + LOAD_PRECISION * (1 + abs(best_value)):
        return best_nu, _charge(gain, high, loads, links, best_nu, smoothing, room), best_excess
    return nu, n_active, excess
