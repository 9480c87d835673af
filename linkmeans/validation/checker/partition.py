"""Steps [8] to [10]: the set-partitioning bound of a leaf."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from linkmeans.validation.checker.basics import (
    EPSILON,
    MAX_PRICE,
    MAX_STEPS,
    UNDERFLOW,
    Members,
    Node,
    Setting,
    are_among,
    require,
    require_indices,
    summarise,
)
from linkmeans.validation.checker.boxes import CALL, Groups, gain_bounds, unfold

MAX_COORDINATE = 1e80  # so that squared distances times prices fit a float


class Frame(NamedTuple):
    """A part's members on the certificate's axes. It is the same for all leaves."""

    points: ndarray  # (members, r), within the box
    box: ndarray  # (2, r)
    regions: ndarray  # (regions, 2, r)
    stretch: float  # at least 1, and the most by which the rotation multiplies an SSE
    norm: float  # N: of the members' means, plus that of their points


def frame_of(members: Members, part: Any, setting: Setting) -> Frame:
    """[8] Centring changes no SSE, clipping can only lower it, and rotating all but keeps it."""
    mass, means, _ = members
    d, r = means.shape[1], len(part.box) // 2
    sizes = len(part.box), len(part.rotation), len(part.regions), len(part.kinds)
    fitting = 2 * r, d * r, 2 * r * len(part.region_kinds), setting.k
    require(sizes == fitting and r <= d, "its axes or regions do not fit the data")
    require_indices(part.kinds, setting.k)
    require(np.bincount(part.kinds), "a kind of cluster is missing")
    require(mass.sum() > 0, "a part has no weight")
    setting.spend(len(mass) * d * r + d * r * r)

    rotation, box = part.rotation.reshape(d, r), part.box.reshape(2, r) * setting.length
    stretch = abs(rotation.T @ rotation).sum(axis=1).max() * (1 + 4 * (d + 1) * r * EPSILON)
    require(stretch <= 2, "its axes are not orthogonal")
    require((abs(box) <= MAX_COORDINATE) & (box[0] < box[1]), "its box is empty or too large")
    regions = part.regions.reshape(-1, 2, r) * setting.length
    require(regions[:, 0] <= regions[:, 1], "a region is no box")
    points = (means - mass @ means / mass.sum()) @ rotation
    points[mass == 0] = 0
    require(np.isfinite(points), "the data overflows")
    points = points.clip(box[0], np.nextafter(box[1], -np.inf))
    norm = sum(float(mass @ (array**2).sum(axis=1)) ** 0.5 for array in (means, points))
    require(np.isfinite(norm), "the data overflows")
    return Frame(points, box, regions, max(stretch, 1.0), norm)


def leaf_bound(
    members: Members, frame: Frame, node: Node, part: Any, leaf: Any, setting: Setting
) -> float:
    """A bound on those clusterings of a part's members that follow the leaf's decisions."""
    d, r = members.means.shape[1], frame.points.shape[1]
    setting.spend(10 * frame.points.size)
    mass, points, inside = summarise(frame.points, members.mass, node.merged)
    steps = setting.steps + 2 * len(node.merged) + len(leaf.links) + len(leaf.decisions) + 128
    require(steps + setting.k <= MAX_STEPS, "it is too large")
    bound = members.scatter.sum() + inside.sum()
    if len(leaf.group_prices):
        bound += max(between_groups(mass, points, frame, node, part, leaf, setting, steps), 0.0)
    # [8] The rounding of the rotated and merged means.
    bound *= 1 - 8 * (len(node.merged) + r + 8) * EPSILON
    drift = 8 * (d * r + int(np.bincount(node.merged).max()) + 8) * EPSILON * frame.norm
    return max(max(bound**0.5 - drift, 0.0) ** 2 / frame.stretch - UNDERFLOW, 0.0)


def between_groups(
    mass: ndarray,
    points: ndarray,
    frame: Frame,
    node: Node,
    part: Any,
    leaf: Any,
    setting: Setting,
    steps: int,
) -> float:
    """[9] The bound (P) on what the groups cost at their centres."""
    m, prices = len(mass), leaf.group_prices * setting.scale
    require(len(prices) == m, "its prices do not fit the constraints")
    require_indices(leaf.links, m)
    distinct = np.unique(leaf.links.astype(np.int64) @ [m, 1])
    require(len(distinct) == len(leaf.links), "it repeats a cannot-link")
    require(are_among(leaf.links, node.apart, m), "it assumes a cannot-link that is not there")

    require_indices(leaf.triples, m)
    require(len(np.unique(leaf.triples)) == leaf.triples.size, "its triples share a group")
    shapes, t = (leaf.triples.shape, leaf.triple_prices.shape), len(leaf.triples)
    require(shapes == ((t, 3), (t,)), "its prices do not fit the triples")
    require(leaf.triple_prices >= 0, "a multiplier is negative")
    triple_prices = leaf.triple_prices * setting.scale

    # A decision says that sign·(the centres in a region − limit) ≥ 0.
    codes, counts, more = leaf.decisions[leaf.decisions[:, 0] < 0].astype(np.int64).T
    numbers = -1 - codes
    require_indices(numbers, len(frame.regions))
    require_indices(counts, setting.k)
    require(len(leaf.region_prices) == len(numbers), "its prices do not fit the regions")
    require(leaf.region_prices >= 0, "a multiplier is negative")
    require(setting.scale >= 0, "its unit is negative")
    bonuses = np.where(more != 0, 1, -1) * leaf.region_prices * setting.scale
    magnitude = abs(prices).sum() + abs(bonuses).sum() + 2 * triple_prices.sum()
    require(magnitude <= MAX_PRICE, "a price or multiplier is too large")
    bound = prices.sum() + bonuses @ (counts + (more != 0)) - triple_prices.sum()

    rounding = 32 * (steps + setting.k) * EPSILON
    loads = np.zeros(m) if node.limits is None else node.limits.loads / node.limits.total
    links = in_turns(leaf.links, m, setting)
    groups = Groups(points, mass, loads, prices, links, leaf.triples, triple_prices)
    trees = unfold(leaf.axes, leaf.cuts, frame.box, part.kinds.max() + 1, setting)
    for kind, boxes in enumerate(trees):
        clusters, nu = part.kinds == kind, boxes.load_prices * setting.scale
        require(abs(nu) <= MAX_PRICE, "a price or multiplier is too large")
        lower = upper = 0.0
        if node.limits is not None:
            lower = node.limits.lower[clusters].min() / node.limits.total
            upper = node.limits.upper[clusters].max() / node.limits.total
        gains, deltas = gain_bounds(groups, boxes._replace(load_prices=nu), setting)
        gains += np.maximum(nu * lower, nu * upper)
        for number, bonus in zip(numbers, bonuses, strict=True):
            setting.spend(4 * (boxes.low.size + CALL))
            if part.region_kinds[number] in (-1, kind):
                gains += bonus * counted(boxes.low, boxes.high, frame.regions[number], bonus)
        # [10] The allowance for rounding. The loads and the upper limit are at most 1 each.
        gains += rounding * (2 * magnitude + 2 * abs(nu) + 2 * deltas)
        require(np.isfinite(gains), "a price or multiplier is too large")
        bound -= clusters.sum() * gains.max()
    return float(bound)


def counted(low: ndarray, high: ndarray, region: ndarray, bonus: float) -> ndarray:
    """Whether a centre in each box may be in the region, or for a negative bonus, must be."""
    if bonus > 0:
        return ((region[0] < high) & (low < region[1])).all(axis=1)
    return ((region[0] <= low) & (high <= region[1])).all(axis=1)


def in_turns(links: ndarray, m: int, setting: Setting) -> ndarray:
    """(e, 3) the links, each with its turn: one after that of any earlier link at its ends."""
    setting.spend(200 * len(links))
    free_from, turns = [0] * m, []
    for a, b in links.tolist():
        turns.append(max(free_from[a], free_from[b]))
        free_from[a] = free_from[b] = turns[-1] + 1
    table = np.column_stack([links, turns]).astype(np.int64)
    return table[np.argsort(table[:, 2], kind="stable")]
