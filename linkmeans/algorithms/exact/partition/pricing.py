"""The gain g(c) of the best cluster at a centre c: at single centres, and bounded over boxes.

Closure p gains t_p(c) = λ_p − w_p·‖μ_p − c‖² from joining, and g(c) = Σ max(t_p(c), 0). A size
limit charges ν for each unit of load, and a cannot-link charges δ to both its ends.

Where t_p is only known to lie between lo and hi, the closure joins with the share
α = hi/(hi − lo). A box gives such a range, and so does smoothing by ±ε, so both use the same steps.
"""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.runtime.compiled import Function, inner, lean
from linkmeans.data.arrays import Floats, Ints

SWEEPS = 16  # over the cannot-links. The checker repeats them, so this is part of the format.
_ROOT_STEPS = 60  # to find ν
_LOAD_PRECISION = 1e-6  # in mean loads, to which ν makes a cluster meet its limit
_CLIMBING_STEPS = 15
_NEGLIGIBLE = 1e-9  # a centre's weight in the gradient
_FUTILE = 0.01  # If the chords make up no more of a box's surplus, splitting it is of no use.
_INSET = 1e-6  # of a side, by which a peak stays within its box
_FEW_OPEN = 16  # closures, for which narrowing the range of ν saves nothing
_RANGE_MARGIN = 1.5  # on the range of ν in a box, as cannot-links can widen it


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
    loads: Floats
    charge: Floats  # ν·load + Σ δ
    slot: Ints  # each closure's number here
    linked: Ints  # 1 for those with a live link
    links: Ints
    active: Ints  # the links whose ends both gain
    cap: Floats  # for each of these, on δ
    delta: Floats
    vector: Floats  # (4, d)

    @classmethod
    def allocate(cls, items: Items) -> "Scratch":
        (m, d), e = items.points.shape, len(items.links)
        floats, ints = np.zeros((5, m)), np.zeros((2, m), np.int64)
        of_links = np.zeros((e, 2), np.int64), np.zeros(e, np.int64), np.zeros(e), np.zeros(e)
        return cls._make([*floats, *ints, *of_links, np.zeros((4, d))])


class Lists(NamedTuple):
    """For each centre of a pool, the closures that may come to gain there, and their links."""

    starts: Ints  # (centres + 1, 2) in the closures' arrays and in the links
    closures: np.ndarray  # int32
    costs: Floats
    shares: Floats  # α, as last evaluated
    links: Ints  # places in the centre's own list


class Stack(NamedTuple):
    """The boxes that wait. Closures that gain all over a box are summed up in one quadratic."""

    corners: Floats  # (depth, 2, d)
    counts: Ints  # (depth, 3) the open closures, and the range of the live links
    sums: Floats  # (depth, 3) of those that always gain: t at the middle, weight and load
    pull: Floats  # (depth, d) their Σ w·(μ − middle)
    load_price: Floats  # (depth, 3) the last ν, and the range that it must keep
    order: Ints  # the open closures come first
    links: Ints  # (2e,) numbers of links
    size: Ints  # (1,)


class Tree(NamedTuple):
    """A run of boxes in preorder."""

    axes: np.ndarray  # int8: along which a box is split, or −1
    cuts: Floats  # where it is split; or else its ν
    bounds: Floats  # on g in the box
    peaks: Floats  # (boxes, d) where that bound is highest


def _step(function: Function) -> Function:
    """A part of the kernels, which allocates nothing."""
    return inner(function, _nrt=False)


@_step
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


@_step
def _share(high: float, low: float) -> float:
    """α for a gain between ``low`` and ``high``."""
    if high <= 0:
        return 0.0
    return 1.0 if low >= 0 else high / (high - low)


@_step
def _price_load(
    gain: Floats,
    high: Floats,
    low: Floats,
    loads: Floats,
    links: Ints,
    smoothing: float,
    limits: tuple[float, float],
    prices: tuple[float, float, float],
    room: Scratch,
) -> tuple[float, int, float]:
    """Find the ν at which the shares just keep the ``limits``, and set the charges for it.

    ``prices`` are a first guess and the range. Newton's steps are replaced by bisection, or by
    ever longer strides, when they fail to halve the excess load. Returns ν, the number of links
    with a δ, and the excess that is left.
    """
    nu, least, most = prices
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
            top = high[i] + smoothing - room.charge[i]
            width = high[i] - low[i] + 2 * smoothing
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
        if abs(excess) <= _LOAD_PRECISION or at_end or step == _ROOT_STEPS - 1:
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
    if n_active > 0 and value > best_value + _LOAD_PRECISION * (1 + abs(best_value)):
        return best_nu, _charge(gain, high, loads, links, best_nu, smoothing, room), best_excess
    return nu, n_active, excess


@_step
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
    nu, n_active, _ = _price_load(gain, gain, gain, loads, links, smoothing, limits, prices, room)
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


@_step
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


@_step
def _measure(items: Items, prices: Floats, stack: Stack, top: int, room: Scratch) -> int:
    """Fill the ``room`` with a box's open closures and live links. Returns the number of these."""
    n, box, middle = stack.counts[top, 0], stack.corners[top], room.vector[0]
    for axis in range(len(middle)):
        middle[axis] = (box[0, axis] + box[1, axis]) / 2
    for i in range(n):
        p = np.uint64(stack.order[i])
        near = between = far = 0.0
        for axis in range(len(middle)):
            x = items.points[p, axis]
            under, over = box[0, axis] - x, x - box[1, axis]
            near += max(under, over, 0.0) ** 2
            far += min(under, over) ** 2
            between += (x - middle[axis]) ** 2
        room.high[i] = prices[p] - items.weights[p] * near
        room.gain[i] = prices[p] - items.weights[p] * between
        room.low[i] = prices[p] - items.weights[p] * far
        room.loads[i] = items.loads[p]
        room.slot[p] = i
        room.linked[i] = 0

    n_links = 0
    first, end = stack.counts[top, 1], stack.counts[top, 2]
    for place in range(first, end):
        p, q = items.links[stack.links[place], 0], items.links[stack.links[place], 1]
        a, b = room.slot[p], room.slot[q]
        if a < n and b < n and stack.order[a] == p and stack.order[b] == q:
            room.links[n_links, 0], room.links[n_links, 1] = a, b
            room.linked[a] = room.linked[b] = 1
            room.active[n_links] = stack.links[place]
            n_links += 1
    if 2 * n_links <= end - first:  # Lists that halve take no more room than the first.
        for i in range(n_links):
            stack.links[end + i] = room.active[i]
        stack.counts[top, 1], stack.counts[top, 2] = end, end + n_links
    return n_links


@_step
def _sum_chords(
    items: Items, stack: Stack, top: int, nu: float, room: Scratch
) -> tuple[float, float, float]:
    """The maximum (C) of the chords in a box, the most that they add to g, and how far ν may move.

    It leaves the place of the maximum in ``room.vector[1]``, and each axis's blame for the excess
    in ``room.vector[2]``.
    """
    box, middle, peak, blame = stack.corners[top], room.vector[0], room.vector[1], room.vector[2]
    pull = room.vector[3]
    value, mass = stack.sums[top, 0], stack.sums[top, 1]
    excess = play = 0.0
    for axis in range(len(middle)):
        pull[axis], blame[axis] = stack.pull[top, axis], 0.0
    for i in range(stack.counts[top, 0]):
        high, low = room.high[i] - room.charge[i], room.low[i] - room.charge[i]
        if high <= 0:
            continue
        p, share = np.uint64(stack.order[i]), _share(high, low)
        weight = share * items.weights[p]
        value += share * (room.gain[i] - room.charge[i])
        mass += weight
        for axis in range(len(middle)):
            pull[axis] += weight * (items.points[p, axis] - middle[axis])
        if low < 0:
            excess -= share * low
            if room.loads[i] > 0:
                play = max(play, max(high, -low) / room.loads[i])
            for axis in range(len(middle)):
                reach = max(
                    items.points[p, axis] - box[0, axis], box[1, axis] - items.points[p, axis]
                )
                blame[axis] += weight * (1 - share) * reach
    for axis in range(len(middle)):
        step = pull[axis] / mass if mass > 0 else 0.0
        step = min(max(step, box[0, axis] - middle[axis]), box[1, axis] - middle[axis])
        value += step * (2 * pull[axis] - mass * step)
        # The upper face is not part of the box, and may be in other regions.
        inside = box[1, axis] - _INSET * (box[1, axis] - box[0, axis])
        peak[axis] = min(max(middle[axis] + step, box[0, axis]), inside)
    return value + excess, excess, play


@_step
def _region_bonus(box: Floats, regions: Floats, bonuses: Floats) -> tuple[float, int, float]:
    """The most that the regions add in a box, and an axis and a place where one's face cuts it."""
    total, cut_axis, cut = 0.0, -1, 0.0
    for r in range(len(regions)):
        overlaps, face_axis, face = True, -1, 0.0
        for axis in range(box.shape[1]):
            overlaps &= regions[r, 0, axis] < box[1, axis] and box[0, axis] < regions[r, 1, axis]
            for side in range(2):
                if box[0, axis] < regions[r, side, axis] < box[1, axis]:
                    face_axis, face = axis, regions[r, side, axis]
        if overlaps and face_axis < 0:
            total += bonuses[r]
        elif overlaps:
            total += max(bonuses[r], 0.0)
            cut_axis, cut = face_axis, face
    return total, cut_axis, cut


@_step
def _close(items: Items, stack: Stack, top: int, room: Scratch) -> None:
    """Drop the closures that gain nowhere in a box, and sum up those that gain everywhere."""
    least, most, middle = stack.load_price[top, 1], stack.load_price[top, 2], room.vector[0]
    n_open = 0
    for i in range(stack.counts[top, 0]):
        p = stack.order[i]
        if room.high[i] <= least * room.loads[i]:
            continue
        if room.low[i] >= most * room.loads[i] and not room.linked[i]:
            stack.sums[top, 0] += room.gain[i]
            stack.sums[top, 1] += items.weights[p]
            stack.sums[top, 2] += room.loads[i]
            for axis in range(len(middle)):
                stack.pull[top, axis] += items.weights[p] * (items.points[p, axis] - middle[axis])
        else:
            stack.order[i], stack.order[n_open] = stack.order[n_open], p
            n_open += 1
    stack.counts[top, 0] = n_open


@_step
def _split(stack: Stack, top: int, axis: int, cut: float) -> None:
    """Replace the box by its upper half, and put the lower one on top."""
    for i in range(3):
        stack.counts[top + 1, i] = stack.counts[top, i]
        stack.sums[top + 1, i] = stack.sums[top, i]
        stack.load_price[top + 1, i] = stack.load_price[top, i]
    for other in range(stack.pull.shape[1]):
        stack.pull[top + 1, other] = stack.pull[top, other]
        for side in range(2):
            stack.corners[top + 1, side, other] = stack.corners[top, side, other]
    middle = (stack.corners[top, 0, axis] + stack.corners[top, 1, axis]) / 2
    for side in range(2):
        half = top + side
        stack.corners[half, side, axis] = cut
        shift = (stack.corners[half, 0, axis] + stack.corners[half, 1, axis]) / 2 - middle
        mass = stack.sums[half, 1]
        stack.sums[half, 0] += shift * (2 * stack.pull[half, axis] - mass * shift)
        stack.pull[half, axis] -= mass * shift


@lean
def search_boxes(
    items: Items,
    prices: Floats,
    kind: int,
    regions: Floats,
    bonuses: Floats,
    known: float,
    margin: float,
    surprise: float,
    rounding: float,
    max_work: int,
    stack: Stack,
    tree: Tree,
    room: Scratch,
) -> tuple[int, int, float]:
    """Split boxes until g is at most ``known`` + ``margin`` in each, or is seen to be higher.

    The ``surprise`` is the most by which a centre has exceeded ``known``. No box is resolved more
    finely than that. It pauses after ``max_work``. Returns the boxes, work and surprise.
    """
    n_boxes = work = 0
    while stack.size[0] > 0 and n_boxes < len(tree.axes) and work < max_work:
        top = stack.size[0] - 1
        n, box = stack.counts[top, 0], stack.corners[top]
        n_links = _measure(items, prices, stack, top, room)
        work += (n + n_links + 1) * box.shape[1]

        links, taken = room.links[:n_links], stack.sums[top, 2]
        limits = items.lower[kind] - taken, items.upper[kind] - taken
        guess = stack.load_price[top, 0], stack.load_price[top, 1], stack.load_price[top, 2]
        nu, n_active, overload = _price_load(
            room.gain[:n], room.high, room.low, room.loads, links, 0.0, limits, guess, room
        )
        bound, excess, play = _sum_chords(items, stack, top, nu, room)
        bonus, axis, cut = _region_bonus(box, regions, bonuses)
        bound += bonus + max(nu * limits[0], nu * limits[1])
        magnitude = 2 * abs(nu) * items.total_load  # of what ν and δ add to Λ of [10]
        doubt = excess + abs(nu * overload)  # by which g at the peak may fall short of the bound
        for i in range(n_active):
            bound += room.delta[i]
            magnitude += 2 * room.delta[i]
            unused = 1.0
            for side in range(2):
                a = links[room.active[i], side]
                unused -= _share(room.high[a] - room.charge[a], room.low[a] - room.charge[a])
            doubt += room.delta[i] * abs(unused)
            # The ends trade places as ν moves, by the difference of their loads.
            a, b = links[room.active[i], 0], links[room.active[i], 1]
            ranges = room.high[a] - room.low[a] + room.high[b] - room.low[b]
            lead = room.gain[a] - room.charge[a] - room.gain[b] + room.charge[b]
            if abs(lead) < ranges and room.loads[a] != room.loads[b]:
                play = max(play, ranges / abs(room.loads[a] - room.loads[b]))

        settled = bound <= known + margin
        if axis < 0:
            surprise = max(surprise, bound - doubt - known)
            if excess <= _FUTILE * (bound - known):
                surprise = max(surprise, bound - known)
            settled |= excess <= surprise
            blame, most = room.vector[2], -1.0
            for other in range(len(blame)):
                score = (box[1, other] - box[0, other]) * (blame[other] + 1e-300)
                if score > most:
                    axis, most = other, score
            cut = room.vector[0, axis]
        settled |= top + 1 == len(stack.counts) or not box[0, axis] < cut < box[1, axis]

        tree.axes[n_boxes] = -1 if settled else axis
        tree.cuts[n_boxes] = nu if settled else cut
        tree.bounds[n_boxes] = bound + rounding * magnitude
        for other in range(box.shape[1]):
            tree.peaks[n_boxes, other] = room.vector[1, other]
        n_boxes += 1
        if settled:
            stack.size[0] -= 1
            continue

        stack.load_price[top, 0] = nu
        if abs(overload) <= _LOAD_PRECISION and play > 0 and n > _FEW_OPEN:
            stack.load_price[top, 1] = max(guess[1], nu - _RANGE_MARGIN * play)
            stack.load_price[top, 2] = min(guess[2], nu + _RANGE_MARGIN * play)
        _close(items, stack, top, room)
        _split(stack, top, axis, cut)
        stack.size[0] += 1
    return n_boxes, work, surprise
