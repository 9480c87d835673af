"""The search of all boxes, which bounds g and finds the maxima that climbing has missed."""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.exact.partition.chords import Stack, Tree, split_boxes
from linkmeans.algorithms.exact.partition.master import Master
from linkmeans.data.arrays import Floats
from linkmeans.data.deadline import Deadline

_MAX_DEPTH = 1_000  # of the tree, as in the checker
_BOXES_PER_CALL = 20_000
# A closure that a size limit cuts in two needs very small boxes. Few closures do better to branch.
_BOXES_PER_CLOSURE = 3_000
_RESIGNATION = 2.0  # the factor on the margin in each call beyond that
_WORK_PER_CALL = 20_000_000  # closures × axes: about a tenth of a second


class Boxes(NamedTuple):
    """A tree of boxes in preorder, and what it shows for one kind of cluster."""

    axes: np.ndarray
    cuts: Floats
    maximum: float  # that g does not exceed, but for the rounding errors of λ and π
    peaks: Floats  # places where g may be above what was known
    work: int
    resigned: bool  # whether the margin had to be widened


def search_boxes(
    master: Master,
    kind: int,
    known: float,
    margin: float,
    rounding: float,
    max_boxes: int,
    max_work: int,
    deadline: Deadline,
) -> Boxes | None:
    """Try to show that g ≤ ``known`` + ``margin``. None if time, work or boxes run out."""
    items, counts = master.items, master.counts
    applies = counts.apply_to(np.array([kind]))[0] & (master.region_prices > 0)
    regions, bonuses = counts.boxes[applies], (counts.signs * master.region_prices)[applies]
    stack, d = _root(master), items.points.shape[1]
    triples, triple_of = master.triples, np.full(len(items.points), -1)
    triple_of[triples.members] = np.arange(len(triples.prices))[:, None]
    size = _BOXES_PER_CALL
    tree = Tree._make([np.empty(size, np.int8), *np.empty((2, size)), np.empty((size, d))])

    axes, cuts, peaks = [], [], []
    maximum, surprise, n_boxes, work = -np.inf, 0.0, 0, 0
    while stack.size[0] > 0:
        if deadline.expired or n_boxes > max_boxes or work > max_work:
            return None
        resigned = n_boxes > _BOXES_PER_CLOSURE * len(items.points)
        if resigned:
            margin *= _RESIGNATION
        count, done, surprise = split_boxes(
            items,
            master.prices,
            triples,
            triple_of,
            kind,
            regions,
            bonuses,
            known,
            margin,
            surprise,
            rounding,
            _WORK_PER_CALL,
            stack,
            tree,
            master.room,
        )
        n_boxes, work = n_boxes + count, work + done
        axes.append(tree.axes[:count].copy())
        cuts.append(tree.cuts[:count].copy())
        ends = np.flatnonzero(axes[-1] < 0)
        maximum = np.max(tree.bounds[ends], initial=maximum)
        peaks.append(tree.peaks[ends[tree.bounds[ends] > known + margin]])
    return Boxes(
        np.concatenate(axes), np.concatenate(cuts), maximum, np.vstack(peaks), work, resigned
    )


def _root(master: Master) -> Stack:
    items = master.items
    (m, d), e = items.points.shape, len(items.links)
    stack = Stack(
        corners=np.zeros((_MAX_DEPTH, 2, d)),
        counts=np.zeros((_MAX_DEPTH, 4), np.int64),
        sums=np.zeros((_MAX_DEPTH, 3)),
        pull=np.zeros((_MAX_DEPTH, d)),
        focus=np.zeros((_MAX_DEPTH, d)),
        load_price=np.zeros((_MAX_DEPTH, 3)),
        order=np.arange(m),
        links=np.tile(np.arange(e), 2),
        size=np.ones(1, np.int64),
    )
    stack.corners[0] = master.frame.box
    stack.counts[0] = m, 0, e, 0
    stack.load_price[0] = 0, -items.max_load_price, items.max_load_price
    return stack
