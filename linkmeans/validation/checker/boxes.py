"""Step [9]: the most that a cluster can gain, wherever in a box its centre is."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from linkmeans.validation.checker.basics import Setting, require

SWEEPS = 16  # of rule (D)
MAX_DEPTH = 1_000  # of a tree
# These two bound the memory for one leaf, to some 3 GB.
MAX_NODES = 2 * 10**7
MAX_CORNERS = 10**8  # nodes × axes
CELLS = 2**15  # boxes × groups that are evaluated at once, so that they stay in the cache
CALL = 1_000  # the least work that a call of numpy counts for


class Groups(NamedTuple):
    points: ndarray  # (m, r)
    mass: ndarray
    loads: ndarray
    prices: ndarray  # λ
    links: ndarray  # (e, 3) two groups and a turn, in order of turns
    triples: ndarray  # (t, 3) groups, each in at most one
    triple_prices: ndarray  # s

    def take(self, kept: ndarray) -> "Groups":
        """The groups that the mask keeps, and the links and triples among them."""
        numbers, whole = np.cumsum(kept) - 1, kept[self.triples].all(axis=1)
        links = self.links[kept[self.links[:, :2]].all(axis=1)]
        links[:, :2] = numbers[links[:, :2]]
        triples = numbers[self.triples[whole]], self.triple_prices[whole]
        return Groups._make([*(field[kept] for field in self[:4]), links, *triples])


class Boxes(NamedTuple):
    """Boxes without their upper faces, which together fill the first one."""

    low: ndarray  # (boxes, r)
    high: ndarray
    load_prices: ndarray  # ν
    parting: ndarray  # the depth at which each box parts from the next

    def take(self, which: slice) -> "Boxes":
        return Boxes._make(field[which] for field in self)


def unfold(
    axes: ndarray, cuts: ndarray, box: ndarray, n_trees: int, setting: Setting
) -> Iterator[Boxes]:
    """The end boxes of each tree. Every split keeps both halves, so nothing can be left out."""
    n, r = len(axes), box.shape[1]
    require(n <= MAX_NODES and n * r <= MAX_CORNERS, "it has too many boxes")
    setting.spend(10 * n * r)
    require(len(cuts) == n > 0 and np.isfinite(cuts).all(), "its boxes are damaged")
    require(axes.dtype.kind == "i" and axes.max() < r, "a box is split along no axis")
    # In preorder, a split leaves one more box waiting, and an end one fewer. The upper half, or
    # the next tree, begins where as many are waiting as before.
    waiting = np.cumsum(np.where(axes >= 0, 1, -1))
    ends = np.flatnonzero(np.diff(np.minimum.accumulate(np.append(0, waiting))))
    require(len(ends) == n_trees and ends[-1] == n - 1, "a box is missing")
    order = np.argsort(np.append(0, waiting[:-1]), kind="stable")
    upper_half, depths = np.zeros(n, np.int64), np.zeros(n + 1, np.int64)
    upper_half[order[:-1]] = order[1:]

    for root in np.append(0, ends[:-1] + 1):
        nodes, corners = np.array([root]), box[None]
        found: list[tuple[ndarray, ndarray]] = []
        while len(nodes):
            require(len(found) < MAX_DEPTH, "its boxes are nested too deeply")
            setting.spend(20 * CALL)
            depths[nodes], split = len(found), axes[nodes] >= 0
            found.append((nodes[~split], corners[~split]))
            nodes, below, above = nodes[split], corners[split], corners[split]
            each, axis = np.arange(len(nodes)), axes[nodes]
            cut = (cuts[nodes] * setting.length).clip(below[each, 0, axis], below[each, 1, axis])
            below[each, 1, axis] = above[each, 0, axis] = cut
            nodes, corners = np.append(nodes + 1, upper_half[nodes]), np.vstack([below, above])
        nodes, corners = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(nodes)
        nodes = nodes[order]
        yield Boxes(corners[order, 0], corners[order, 1], cuts[nodes], depths[nodes + 1])


def gain_bounds(groups: Groups, boxes: Boxes, setting: Setting) -> tuple[ndarray, ndarray]:
    """For each box the bound (C), but for what the limits and regions add, and its Σ δ.

    In a box, Σ α·(t − lo) is value + 2·pull·u − mass·‖u‖², where u is the centre less the middle.
    Neighbouring boxes are taken together, so that most groups are dealt with once for them all.
    """
    middles = (boxes.low + boxes.high) / 2
    value, mass, deltas = np.zeros((3, len(middles)))
    pull = np.zeros(middles.shape)
    pending = [(slice(0, len(middles)), groups)]
    while pending:
        run, groups = pending.pop()
        some, count = boxes.take(run), run.stop - run.start
        setting.spend((20 * middles.shape[1] + 30) * (count + len(groups.mass) + CALL))
        setting.spend(100 * len(groups.links))
        groups, always = sift(groups, some)
        terms = [sum_whole(always, some, middles[run])]
        if count > 1 and count * (len(groups.mass) + len(groups.links)) > CELLS:
            quarter = count // 4
            widest = int(some.parting[quarter : count - quarter - 1].argmin())
            half = run.start + quarter + widest + 1
            pending += [(slice(run.start, half), groups), (slice(half, run.stop), groups)]
        else:
            charges, deltas[run] = charge(groups, some, middles[run], setting)
            value[run] += charge_triples(groups, some, charges, setting)
            terms.append(sum_chords(groups, some, middles[run], charges, setting))
        for term in terms:
            value[run] += term[0]
            pull[run] += term[1]
            mass[run] += term[2]
    best = pull / np.where(mass > 0, mass, 1)[:, None]
    best = best.clip(boxes.low - middles, boxes.high - middles)
    return value + deltas + (best * (2 * pull - mass[:, None] * best)).sum(axis=1), deltas


def distances(points: ndarray, low: ndarray, high: ndarray) -> tuple[ndarray, ndarray]:
    """(boxes, points) the squared distances to each box's nearest and farthest place."""
    near, far = np.zeros((2, len(low), len(points)))
    for axis, column in enumerate(points.T.copy()):
        under, over = low[:, axis, None] - column, column - high[:, axis, None]
        far += np.minimum(under, over) ** 2
        near += np.maximum(np.maximum(under, over, out=under), 0, out=under) ** 2
    return near, far


def sift(groups: Groups, boxes: Boxes) -> tuple[Groups, Groups]:
    """The groups that gain somewhere in these boxes: those in doubt, and those that always do."""
    around = boxes.low.min(axis=0, keepdims=True), boxes.high.max(axis=0, keepdims=True)
    (near,), (far,) = distances(groups.points, *around)
    ever = groups.prices - boxes.load_prices.min() * groups.loads - groups.mass * near > 0
    always = groups.prices - boxes.load_prices.max() * groups.loads - groups.mass * far > 0
    ends = groups.links[:, :2]
    always[ends[ever[ends].all(axis=1)]] = False
    live = groups.triples[ever[groups.triples].sum(axis=1) >= 2]
    ever[live], always[live] = True, False
    return groups.take(ever & ~always), groups.take(ever & always)


def sum_whole(groups: Groups, boxes: Boxes, middles: ndarray) -> tuple[ndarray, ...]:
    """The value, pull and mass of groups that have α = 1 in all these boxes."""
    offsets, shifts = groups.points - middles[0], middles - middles[0]
    mass, pull = groups.mass.sum(), groups.mass @ offsets
    value = groups.prices.sum() - groups.mass @ (offsets**2).sum(axis=1)
    value = value - boxes.load_prices * groups.loads.sum()
    value += (shifts * (2 * pull - mass * shifts)).sum(axis=1)
    return value, pull - mass * shifts, mass


def charge(
    groups: Groups, boxes: Boxes, middles: ndarray, setting: Setting
) -> tuple[ndarray, ndarray]:
    """(boxes, groups) ν·load + Σ δ, with δ by rule (D), and each box's Σ δ. Any δ ≥ 0 is valid."""
    charges = boxes.load_prices[:, None] * groups.loads
    setting.spend(30 * middles.size * len(groups.links))
    if len(groups.links) == 0:
        return charges, np.zeros(len(middles))
    linked, ends = np.unique(groups.links[:, :2], return_inverse=True)
    points, mass = groups.points[linked], groups.mass[linked]
    net, ends = groups.prices[linked] - charges[:, linked], ends.reshape(-1, 2)
    gains = (net - mass * distances(points, middles, middles)[0]).T.copy()
    highs = (net - mass * distances(points, boxes.low, boxes.high)[0]).T
    caps = 2 * highs[ends].min(axis=1).clip(min=0)
    active = caps.any(axis=1)
    (a, b), turns, caps = ends[active].T, groups.links[active, 2], caps[active]
    deltas = np.zeros(caps.shape)
    edges = np.flatnonzero(np.diff(turns, prepend=-1, append=-1))
    setting.spend(12 * SWEEPS * (deltas.size + CALL * len(edges)))
    for _ in range(SWEEPS):
        for turn in map(slice, edges[:-1], edges[1:]):
            wanted = deltas[turn] + (gains[a[turn]] + gains[b[turn]]) / 2
            wanted = np.minimum(np.maximum(wanted, 0), caps[turn])
            gains[a[turn]] -= wanted - deltas[turn]
            gains[b[turn]] -= wanted - deltas[turn]
            deltas[turn] = wanted
    for end in a, b:
        np.add.at(charges.T, linked[end], deltas)
    return charges, deltas.sum(axis=0)


def charge_triples(groups: Groups, boxes: Boxes, charges: ndarray, setting: Setting) -> ndarray:
    """Add a of rule (T) to the ``charges``, and return each box's Σ b. Any a ≥ 0 is valid."""
    members, prices = groups.triples.ravel(), groups.triple_prices
    if len(prices) == 0:
        return np.zeros(len(charges))
    setting.spend((8 * boxes.low.shape[1] + 30) * (len(charges) * len(members) + CALL))
    near, _ = distances(groups.points[members], boxes.low, boxes.high)
    high = groups.prices[members] - charges[:, members] - groups.mass[members] * near
    high = np.maximum(high, 0).reshape(len(charges), -1, 3)
    third, second, _ = np.sort(high).transpose(2, 0, 1)
    scale = np.minimum(prices, second + third) / np.where(second > 0, second + third, 1)
    a = scale[..., None] * np.minimum(high, second[..., None])
    charges[:, members] += a.reshape(len(charges), -1)
    return np.maximum(a.max(axis=2), a.sum(axis=2) - prices).sum(axis=1)


def sum_chords(
    groups: Groups, boxes: Boxes, middles: ndarray, charges: ndarray, setting: Setting
) -> tuple[ndarray, ...]:
    """The value, pull and mass of the chords α·(t − lo), each of which lies above max(t, 0)."""
    setting.spend((12 * middles.shape[1] + 20) * (charges.size + CALL))
    near, far = distances(groups.points, boxes.low, boxes.high)
    net = groups.prices - charges
    high, low = np.maximum(net - groups.mass * near, 0), np.minimum(net - groups.mass * far, 0)
    shares = high / np.where(high > 0, high - low, 1)
    weights = shares * groups.mass
    value, pull = np.einsum("bp,bp->b", shares, net - low), np.empty(middles.shape)
    for axis, column in enumerate(groups.points.T.copy()):
        offsets = column - middles[:, axis, None]
        moments = weights * offsets
        pull[:, axis] = moments.sum(axis=1)
        value -= np.einsum("bp,bp->b", moments, offsets)
    return value, pull, weights.sum(axis=1)
