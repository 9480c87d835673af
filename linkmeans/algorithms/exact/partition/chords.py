"""The kernels for boxes: the bound (C) on g in each, and the search that splits them."""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.exact.partition.gains import (
    LOAD_PRECISION,
    Items,
    Scratch,
    price_load,
    subroutine,
)
from linkmeans.algorithms.runtime.compiled import lean
from linkmeans.data.arrays import Floats, Ints

_FUTILE = 0.01  # If the chords make up no more of a box's surplus, splitting it is of no use.
_INSET = 1e-6  # of a side, by which a peak stays within its box
_FEW_OPEN = 16  # closures, for which narrowing the range of ν saves nothing
_RANGE_MARGIN = 1.5  # on the range of ν in a box, as cannot-links can widen it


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


@subroutine
def _share(high: float, low: float) -> float:
    """α for a gain between ``low`` and ``high``."""
    if high <= 0:
        return 0.0
    return 1.0 if low >= 0 else high / (high - low)


@subroutine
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


@subroutine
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


@subroutine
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


@subroutine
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


@subroutine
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
def split_boxes(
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
        nu, n_active, overload = price_load(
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
        if abs(overload) <= LOAD_PRECISION and play > 0 and n > _FEW_OPEN:
            stack.load_price[top, 1] = max(guess[1], nu - _RANGE_MARGIN * play)
            stack.load_price[top, 2] = min(guess[2], nu + _RANGE_MARGIN * play)
        _close(items, stack, top, room)
        _split(stack, top, axis, cut)
        stack.size[0] += 1
    return n_boxes, work, surprise
