"""The branch on how many centres lie in a box: at most n, or more."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from linkmeans.data.arrays import Bools, Floats, Ints

ANY_KIND = -1
_LEAST_FRACTIONS = 0.02, 0.25  # by which a count must differ from a whole number
_PROPOSALS = 3  # for each of those
_SAME_COUNT = 0.01  # Regions whose counts are so close hold the same centres, as a rule.
_MOST_CENTRES = 400  # that are looked at, the most used first
_MOST_SEEDS = 100  # of those, around which cubes are tried
_SIZES = 24  # of the cubes around each


class Region(NamedTuple):
    """A box on the frame's axes, without its upper faces, and a count of the centres in it."""

    box: Floats  # (2, d)
    kind: int  # of the clusters that count, or ``ANY_KIND``
    at_most: int  # on one side of the branch; the other has more


class Counts:
    """The decisions on regions at one node. Each is sign·(centres inside − limit) ≥ 0."""

    def __init__(self, decisions: Sequence[tuple[Region, bool]], root: Floats) -> None:
        self.root = root
        self.boxes = np.array([region.box for region, _ in decisions]).reshape(-1, *root.shape)
        self.kinds = np.array([region.kind for region, _ in decisions], np.int64)
        self.signs = np.array([1.0 if more else -1.0 for _, more in decisions])
        self.limits = np.array([region.at_most + more for region, more in decisions], np.float64)

    def __len__(self) -> int:
        return len(self.signs)

    def apply_to(self, kinds: Ints) -> Bools:
        """(centres, regions): whether the region counts centres of that kind."""
        return (self.kinds == ANY_KIND) | (self.kinds == kinds[:, None])

    def hold(self, centres: Floats, kinds: Ints) -> Bools:
        """(centres, regions): whether the region counts the centre."""
        within = (self.boxes[:, 0] <= centres[:, None]) & (centres[:, None] < self.boxes[:, 1])
        return within.all(axis=2) & self.apply_to(kinds)

    def cells(self, centres: Floats, kinds: Ints) -> Floats:
        """(centres, 2, d): for each centre a closed box, in which the regions add no less to g."""
        cells = np.tile(self.root, (len(centres), 1, 1))
        held, applies = self.hold(centres, kinds), self.apply_to(kinds)
        for r, (low, high) in enumerate(self.boxes):
            if self.signs[r] > 0:
                inside = held[:, r]
                cells[inside, 0] = np.maximum(cells[inside, 0], low)
                cells[inside, 1] = np.minimum(cells[inside, 1], _just_below(high))
            else:
                outside = np.flatnonzero(applies[:, r] & ~held[:, r])
                axis, above, face = _nearest_face(centres[outside], self.boxes[r])
                side = np.where(above, 0, 1)
                now = cells[outside, side, axis]
                cells[outside, side, axis] = np.where(
                    above, np.maximum(now, face), np.minimum(now, face)
                )
        return cells

    def obeying_last(self, centres: Floats) -> Floats:
        """The nearest places on the side of the last region to which its decision drives them."""
        low, high = self.boxes[-1]
        if self.signs[-1] > 0:
            return centres.clip(low, _just_below(high))
        moved = centres.copy()
        inside = np.flatnonzero(((low <= centres) & (centres < high)).all(axis=1))
        axis, _, face = _nearest_face(centres[inside], self.boxes[-1])
        moved[inside, axis] = face
        return moved.clip(*self.root)


def _just_below(values: Floats) -> Floats:
    return np.nextafter(values, -np.inf)


def _nearest_face(centres: Floats, box: Floats) -> tuple[Ints, Bools, Floats]:
    """The face that each centre is farthest beyond: its axis, its side, and a place outside it."""
    beyond = np.hstack([box[0] - centres, centres - _just_below(box[1])])
    side, axis = np.divmod(beyond.argmax(axis=1), box.shape[1])
    return axis, side == 1, np.where(side == 1, box[1, axis], _just_below(box[0, axis]))


class Proposal(NamedTuple):
    """A region that holds a fractional number of centres."""

    region: Region
    held: float  # that number
    gain: float  # that branching on it promises on the weaker side


def propose_regions(centres: Floats, kinds: Ints, usage: Floats, masses: Floats) -> list[Proposal]:
    """A few half-spaces and cubes that differ in their counts, the most promising first.

    To round a count, centres must cross the faces. That costs their clusters' weight times the
    squared distance, unless other clusters take over. As they often do where a count is nearly
    whole, some proposals must have one that is far from it.
    """
    used = np.argsort(-usage)[:_MOST_CENTRES]
    present = np.unique(kinds[used]).tolist()
    proposals: list[Proposal] = []
    for least_fraction in _LEAST_FRACTIONS:
        found: list[Proposal] = []
        for kind in [ANY_KIND, *present] if len(present) > 1 else [ANY_KIND]:
            chosen = used if kind == ANY_KIND else used[kinds[used] == kind]
            found += _try_regions(
                centres[chosen], kind, usage[chosen], masses[chosen], least_fraction
            )
        wanted = len(proposals) + _PROPOSALS
        for new in sorted(found, key=lambda proposal: -proposal.gain):
            differs = all(abs(new.held - old.held) > _SAME_COUNT for old in proposals)
            if new.gain > 0 and differs and len(proposals) < wanted:
                proposals.append(new)
    return proposals


def _try_regions(
    centres: Floats, kind: int, usage: Floats, masses: Floats, least_fraction: float
) -> Iterator[Proposal]:
    """The best half-space along each axis, and the best cube around each doubtful centre."""
    for axis, column in enumerate(centres.T):
        face, held, gain = _best_threshold(column, usage, masses, least_fraction, len(centres))
        box = np.tile([[-np.inf], [np.inf]], centres.shape[1])
        box[1, axis] = face
        yield Proposal(Region(box, kind, int(held)), held, gain)
    for seed in centres[np.argsort(-usage * (1 - usage))[:_MOST_SEEDS]]:
        distances = abs(centres - seed).max(axis=1)
        radius, held, gain = _best_threshold(distances, usage, masses, least_fraction, _SIZES)
        box = np.array([seed - radius, seed + radius])
        yield Proposal(Region(box, kind, int(held)), held, gain)


def _best_threshold(
    values: Floats, usage: Floats, masses: Floats, least_fraction: float, n_tried: int
) -> tuple[float, float, float]:
    """Of the widest gaps between the ``values``, the best: its middle, count and lesser cost."""
    order = np.argsort(values)
    values, usage, masses = values[order], usage[order], masses[order]
    totals = np.cumsum(usage)
    fractions = totals[:-1] % 1
    doubt = np.minimum(fractions, 1 - fractions)
    promise = np.where(doubt > least_fraction, doubt * np.diff(values) ** 2, 0.0)
    gaps = np.argsort(-promise)[:n_tried]
    gaps = gaps[promise[gaps] > 0]
    if len(gaps) == 0:
        return 0.0, 0.0, 0.0
    faces, counts = (values[gaps] + values[gaps + 1]) / 2, np.floor(totals[gaps])
    # Of each centre's usage, the part that lies between the two whole counts has to cross.
    ends = counts[:, None], counts[:, None] + 1
    crossing = totals.clip(*ends) - (totals - usage).clip(*ends)
    costs = crossing * masses * (values - faces[:, None]) ** 2
    inside = values < faces[:, None]
    gains = np.minimum((costs * inside).sum(axis=1), (costs * ~inside).sum(axis=1))
    best = gains.argmax()
    return float(faces[best]), float(totals[gaps[best]]), float(gains[best])
