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
from linkmeans.algorithms.exact.partition.triples import Triples, charge_triples, overstatement
from linkmeans.algorithms.runtime.compiled import lean
from linkmeans.data.arrays import Floats, Ints

_FUTILE = 0.01  # If the chords make up no more of a box's surplus, splitting it is of no use.
_INSET = 1e-6  # of a side, by which a peak stays within its box
_BLUR = 0.1  # of the margin, spread over a cluster's load, by which no ramp is a step
_HALVINGS = 10  # at most, of the range of ν in one box
_FEW_OPEN = 16  # closures, for which narrowing the range of ν saves nothing
_RANGE_MARGIN = 1.5  # on the range of ν in a box, as cannot-links can widen it


class Stack(NamedTuple):
    """The boxes that wait. Closures that gain all over a box are summed up in one quadratic."""

    corners: Floats  # (depth, 2, d)
    counts: Ints  # (depth, 4) the open closures, the range of the live links, and the splits above
    sums: Floats  # (depth, 3) of those that always gain: t at the middle, weight and load
    pull: Floats  # (depth, d) their Σ w·(μ − middle)
    focus: Floats  # (depth, d) the peak of the box that was split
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
def _set_ramps(
    items: Items, prices: Floats, stack: Stack, top: int, blur: float, room: Scratch
) -> None:
    """Centre the ramps that set ν on the gains at the focus, where the peak is expected.

    The ramp from lo to hi would do for a small box. In one that is wide along an axis on which
    the closures hardly spread, lo is far below any gain that matters, and ν would follow it.
    """
    box, focus = stack.corners[top], stack.focus[top]
    for axis in range(len(focus)):
        focus[axis] = min(max(focus[axis], box[0, axis]), box[1, axis])
    for i in range(stack.counts[top, 0]):
        p, distance = np.uint64(stack.order[i]), 0.0
        for axis in range(len(focus)):
            distance += (items.points[p, axis] - focus[axis]) ** 2
        gain = prices[p] - items.weights[p] * distance
        half = max(min(room.high[i] - gain, gain - room.low[i]), 0.0) + blur * room.loads[i]
        room.full[i], room.none[i] = gain - half, gain + half
        if room.linked[i]:  # Rule (D) sets their δ at the middle.
            room.full[i], room.none[i] = room.low[i], room.high[i]


@subroutine
def _sum_chords(items: Items, stack: Stack, top: int, room: Scratch) -> float:
    """The maximum (C) of the chords in a box. It leaves its place in ``room.vector[1]``."""
    box, middle, peak, pull = stack.corners[top], room.vector[0], room.vector[1], room.vector[3]
    value, mass = stack.sums[top, 0], stack.sums[top, 1]
    for axis in range(len(middle)):
        pull[axis] = stack.pull[top, axis]
    for i in range(stack.counts[top, 0]):
        high, low = room.high[i] - room.charge[i], room.low[i] - room.charge[i]
        if high <= 0:
            continue
        p, share = np.uint64(stack.order[i]), _share(high, low)
        weight = share * items.weights[p]
        value += share * (room.gain[i] - room.charge[i] - min(low, 0.0))
        mass += weight
        for axis in range(len(middle)):
            pull[axis] += weight * (items.points[p, axis] - middle[axis])
    for axis in range(len(middle)):
        step = pull[axis] / mass if mass > 0 else 0.0
        step = min(max(step, box[0, axis] - middle[axis]), box[1, axis] - middle[axis])
        value += step * (2 * pull[axis] - mass * step)
        # The upper face is not part of the box, and may be in other regions.
        inside = box[1, axis] - _INSET * (box[1, axis] - box[0, axis])
        peak[axis] = min(max(middle[axis] + step, box[0, axis]), inside)
    return value


@subroutine
def _blame_axes(
    items: Items, prices: Floats, stack: Stack, top: int, ramp: tuple[Floats, Floats], room: Scratch
) -> tuple[float, float, float]:
    """The most that the chords add to g, at their peak and anywhere, and how far ν may move.

    It leaves each axis's blame for the first in ``room.vector[2]``. A chord falls as hi and lo
    draw near to the gain at the peak, and each axis holds a part of those two distances.
    """
    box, peak, blame = stack.corners[top], room.vector[1], room.vector[2]
    excess = looseness = play = 0.0
    for axis in range(len(peak)):
        blame[axis] = 0.0
    for i in range(stack.counts[top, 0]):
        high, low = room.high[i] - room.charge[i], room.low[i] - room.charge[i]
        if high <= 0 or low >= 0:
            continue
        p, distance = np.uint64(stack.order[i]), 0.0
        for axis in range(len(peak)):
            distance += (items.points[p, axis] - peak[axis]) ** 2
        gain = prices[p] - items.weights[p] * distance - room.charge[i]
        share, height = high / (high - low), (gain - low) / (high - low)
        taken = _share(ramp[1][i] - room.charge[i], ramp[0][i] - room.charge[i])
        excess += high * height - taken * gain
        looseness -= share * low
        if room.loads[i] > 0:
            play = max(play, max(high, -low) / room.loads[i])
        misjudged = (max(gain, 0.0) - taken * gain) / (high - low)  # by the ramp, not the chord
        by_high = items.weights[p] * (height * (1 - share) + misjudged)
        by_low = items.weights[p] * (share * (1 - height) + misjudged)
        for axis in range(len(peak)):
            x = items.points[p, axis]
            under, over, at_peak = box[0, axis] - x, x - box[1, axis], (x - peak[axis]) ** 2
            blame[axis] += by_high * (at_peak - max(under, over, 0.0) ** 2)
            blame[axis] += by_low * (min(under, over) ** 2 - at_peak)
    return excess, looseness, play


@subroutine
def _most_blamed(box: Floats, blame: Floats) -> int:
    """The axis to split: the longest, if none has any blame."""
    best, most = 0, -np.inf
    for axis in range(len(blame)):
        score = blame[axis] + 1e-300 * (box[1, axis] - box[0, axis])
        if score > most:
            best, most = axis, score
    return best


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
def _narrowed(nu: float, play: float, limits: tuple[float, float], n: int, room: Scratch) -> float:
    """Halve the ``play`` while the best ν of every centre in the box stays so close to ``nu``."""
    for _ in range(_HALVINGS):
        least, most = nu - play / 2, nu + play / 2
        certain = possible = 0.0  # the load that gains at the least ν, and may at the most
        for i in range(n):
            load = room.loads[i]
            certain += load if room.low[i] >= least * load else 0.0
            possible += load if room.high[i] > most * load else 0.0
        if certain < (limits[1] if least > 0 else limits[0]):
            break
        if possible > (limits[1] if most >= 0 else limits[0]):
            break
        play /= 2
    return play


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
    stack.counts[top, 3] += 1
    for i in range(4):
        stack.counts[top + 1, i] = stack.counts[top, i]
    for i in range(3):
        stack.sums[top + 1, i] = stack.sums[top, i]
        stack.load_price[top + 1, i] = stack.load_price[top, i]
    for other in range(stack.pull.shape[1]):
        stack.pull[top + 1, other] = stack.pull[top, other]
        stack.focus[top + 1, other] = stack.focus[top, other]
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
    triples: Triples,
    triple_of: Ints,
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
        ramp = room.low, room.high
        if items.max_load_price > 0:
            _set_ramps(
                items, prices, stack, top, _BLUR * margin / max(items.upper[kind], 1.0), room
            )
            ramp = room.full, room.none
        nu, n_active, overload = price_load(
            room.gain[:n], room.high, ramp, room.loads, links, 0.0, limits, guess, room
        )
        n_live, bound = 0, 0.0
        if len(triples.prices) > 0:
            n_live, bound = charge_triples(triples, triple_of, stack.order[:n], room)
        bound += _sum_chords(items, stack, top, room)
        excess, looseness, play = _blame_axes(items, prices, stack, top, ramp, room)
        overstated = overstatement(items, prices, triples, n_live, room.vector[1], room)
        excess, looseness = excess + overstated, looseness + overstated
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
                unused -= _share(ramp[1][a] - room.charge[a], ramp[0][a] - room.charge[a])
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
            if looseness <= _FUTILE * (bound - known):
                surprise = max(surprise, bound - known)
            settled |= min(looseness, doubt) <= surprise
            axis = _most_blamed(box, room.vector[2])
            cut = room.vector[0, axis]
        too_deep = stack.counts[top, 3] + 1 == len(stack.counts)
        settled |= too_deep or not box[0, axis] < cut < box[1, axis]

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
        for other in range(box.shape[1]):
            stack.focus[top, other] = room.vector[1, other]
        if abs(overload) <= LOAD_PRECISION and play > 0 and n > _FEW_OPEN:
            play = min(play, guess[2] - guess[1])
            if n_links == 0:
                play = _narrowed(nu, play, limits, n, room)
            stack.load_price[top, 1] = max(guess[1], nu - _RANGE_MARGIN * play)
            stack.load_price[top, 2] = min(guess[2], nu + _RANGE_MARGIN * play)
        _close(items, stack, top, room)
        _split(stack, top, axis, cut)
        stack.size[0] += 1
    return n_boxes, work, surprise
