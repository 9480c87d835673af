"""Anticlustering: dividing the closures into parts that each look like the whole problem in small.

The parts' optima add up to a lower bound, [2] of docs/bounds.md. It is nearly the whole SSE if each
part has the same best centres as the whole. So each part is to get an equal share of every cluster
of the incumbent, with residuals that cancel, and to keep the cannot-links that bind.

1. Each closure is described by a vector, whose sum should be alike in all parts.
2. Closures joined by tight cannot-links form components, which stay whole.
3. A component that stands for much of the SSE or of its cluster is split into several copies,
   each with a share of its weight. The most important closures join every part.
4. Each copy goes to the part whose sums it balances best.

No choice here bears on the bound's validity, and the constants are empirical.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linkmeans.algorithms.runtime.compiled import kernel
from linkmeans.data.arrays import Floats, Ints, group_means, squared_norms
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline
from linkmeans.data.metric import squared_distances

SLACK = 1.3  # how much larger than asked a part may become
_QUARTER = 4  # Neither one component nor the closures in every part may fill more of a part.

_PLANES = 12  # random ones, whose distances from a cluster's closures tell of its shape
_PLANE_DEPTH = 0.7  # A plane lies this far along the way from the centre to a random closure.
_SHAPE_WEIGHT = 0.5  # how much those distances count in the balance, beside the residuals
_MASS_WEIGHT = 0.6  # and how much an equal share of each cluster's weight counts
_LEAST_SQUARED_RADIUS = 1e-6  # relative; a cluster of equal closures is still shared out evenly
_LEAST_NORM = 1e-9  # of a plane's normal, which is zero for a closure at its centre

_COPIES = 0.5  # of a closure of average importance, before rounding
# A closure joins every part if it deserves copies in this share of them, and more than one copy.
_SHARE_OF_PARTS = 1 / 8
_SEVERAL_COPIES = 1.5
_CANDIDATES = 64  # parts that a copy chooses from, so that the time is linear in the closures

_NUMBERS_PER_STEP = 2_000_000  # after which the clock is read
_DISTANCE_SPEEDUP = 8  # A term of a distance takes this many times less than one of those numbers.


class Anticluster(NamedTuple):
    """The closures of one part."""

    members: Ints  # sorted
    shares: Floats  # how much of each member's weight the part holds


class _Components(NamedTuple):
    """Sets of closures that stay whole. Set c is ``sizes[c]`` closures from ``starts[c]`` on."""

    closures: Ints
    starts: Ints
    sizes: Ints

    def sums(self, values: Floats) -> Floats:
        """By component, the sum of ``values`` that are in the order of ``closures``."""
        return np.add.reduceat(values, self.starts)

    def members(self, chosen: Ints) -> Ints:
        """The closures of each of the ``chosen`` components, one component after the other."""
        sizes = self.sizes[chosen]
        first_places = np.cumsum(sizes) - sizes
        within = np.arange(sizes.sum()) - first_places.repeat(sizes)
        return self.closures[self.starts[chosen].repeat(sizes) + within]


def anticluster(
    closures: Closures, labels: Ints, size: int, rng: np.random.Generator, deadline: Deadline
) -> list[Anticluster]:
    """Parts of about ``size`` closures, each with an equal share of the clusters in ``labels``.

    All weights must be positive. When time runs out, there are no parts.
    """
    m = len(closures)
    if m <= SLACK * size:
        return [Anticluster(np.arange(m), np.ones(m))]
    vectors, deserved_copies = _describe(closures, labels, rng, deadline)
    links = _tight_links(closures, labels, deadline)
    if deadline.expired:
        return []

    everywhere = _in_every_part(closures.weights, links, deserved_copies, size)
    components = _components(m, links, everywhere, largest=size // _QUARTER)
    mean_copies = components.sums(deserved_copies[components.closures]) / components.sizes
    n_copies = np.rint(mean_copies).clip(1).astype(np.int64)
    n_parts = int(np.ceil(n_copies @ components.sizes / (size - len(everywhere))))
    shares = np.full(m, 1 / n_parts)
    shares[components.closures] = 1 / n_copies.repeat(components.sizes)

    vectors = vectors[components.closures]
    vectors *= shares[components.closures, None]
    # The largest go first, so that the small ones can make up for them.
    by_importance = np.argsort(-components.sums(squared_norms(vectors)))
    copies = by_importance.repeat(n_copies[by_importance])
    rooms = np.full(n_parts, int(SLACK * size) - len(everywhere))
    part_of_copy = _balance(components, copies, vectors, labels, rooms, rng, deadline)
    if deadline.expired:
        return []

    # A copy that found no room is left out, which only weakens the bound.
    placed = part_of_copy >= 0
    members = components.members(copies[placed])
    parts = part_of_copy[placed].repeat(components.sizes[copies[placed]])
    members = np.append(members, np.tile(everywhere, n_parts))
    parts = np.append(parts, np.arange(n_parts).repeat(len(everywhere)))
    return _by_part(members, parts, shares, n_parts)


def _describe(
    closures: Closures, labels: Ints, rng: np.random.Generator, deadline: Deadline
) -> tuple[Floats, Floats]:
    """For each closure, the vector that should add up alike in every part, and its due of copies.

    The vector holds its residual, its distances from random planes, and its mass. Lengths are in
    units of the root mean square residual.
    """
    _, m, d = closures.means.shape
    k = closures.n_clusters
    weights = closures.weights / closures.weights.mean()
    residuals = closures.residuals(labels)
    costs = weights * squared_norms(residuals)
    mean_cost = costs.mean() or 1.0
    cluster_weights = np.bincount(labels, weights)[labels]
    squared_radii = np.bincount(labels, costs)[labels] / cluster_weights / mean_cost
    radii = np.sqrt(squared_radii.clip(_LEAST_SQUARED_RADIUS))

    normals, anchors = residuals[rng.integers(m, size=(2, _PLANES))] / np.sqrt(mean_cost)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(_LEAST_NORM)
    heights = _PLANE_DEPTH * (anchors * normals).sum(axis=1)

    vectors = np.zeros((m, d + _PLANES + 1))
    for some in _in_steps(m, vectors.shape[1], deadline):
        scaled = residuals[some] / np.sqrt(mean_cost)
        shape = np.abs(scaled @ normals.T - heights)
        shape -= group_means(shape, weights[some], labels[some], k)[labels[some]]
        vectors[some] = np.column_stack([scaled, _SHAPE_WEIGHT * shape, _MASS_WEIGHT * radii[some]])
        vectors[some] *= (weights[some] / np.sqrt(cluster_weights[some]))[:, None]

    # Both are 1 on average: the closure's share of the SSE, and its share of its cluster.
    importance = (costs / mean_cost + weights / cluster_weights * m / k) / 2
    return vectors, _COPIES * importance


def _tight_links(closures: Closures, labels: Ints, deadline: Deadline) -> Ints:
    """The cannot-links that bind or nearly do, the dearest first."""
    links = closures.cannot_link
    centres = closures.centroids(labels)

    def costs_at_centres(ends: Ints) -> Floats:
        # Not ``closures.costs``: the scatter in those would widen what counts as nearly binding.
        return squared_distances(closures.means[:, ends], centres) * closures.weights[ends, None]

    apart = np.zeros(len(links))  # what a link's two ends cost now
    together = np.zeros(len(links))  # and in the one cluster that suits both best
    for some in _in_steps(len(links), centres.size // _DISTANCE_SPEEDUP + 1, deadline):
        p, q = links[some].T
        p_costs, q_costs = costs_at_centres(p), costs_at_centres(q)
        each = np.arange(len(p))
        apart[some] = p_costs[each, labels[p]] + q_costs[each, labels[q]]
        together[some] = (p_costs + q_costs).min(axis=1)
    # A link binds if its margin is negative, and nearly does if that is below the mean of `apart`.
    margins = together - apart
    tight = np.flatnonzero(margins * len(links) < apart.sum())
    return links[tight[np.argsort(margins[tight])]]


def _in_every_part(weights: Floats, links: Ints, deserved_copies: Floats, size: int) -> Ints:
    """The closures that deserve so many copies that all parts get a share of them.

    One with tight ``links`` must stay with its partners, unless its share would weigh as they do.
    """
    m = len(weights)
    unlinked = np.bincount(links.ravel(), minlength=m) == 0
    heavy = weights * size >= weights.sum()
    claims = np.where(unlinked | heavy, deserved_copies, 0.0)
    most = size // _QUARTER
    strongest = np.argpartition(-claims, most)[:most]
    return strongest[claims[strongest] > max(m / size * _SHARE_OF_PARTS, _SEVERAL_COPIES)]


def _components(m: int, links: Ints, everywhere: Ints, largest: int) -> _Components:
    """The closures but those ``everywhere``, joined by the first ``links`` that fit ``largest``."""
    remaining = np.ones(m, bool)
    remaining[everywhere] = False
    root = np.arange(m)
    _unite(links[remaining[links].all(axis=1)], largest, root, np.ones(m, np.int64))
    while (root[root] != root).any():
        root = root[root]
    closures = np.flatnonzero(remaining)[np.argsort(root[remaining], kind="stable")]
    starts = np.flatnonzero(np.diff(root[closures], prepend=-1))
    return _Components(closures, starts, np.diff(starts, append=len(closures)))


def _balance(
    components: _Components,
    copies: Ints,
    vectors: Floats,
    labels: Ints,
    rooms: Ints,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Ints:
    """A part for each of the ``copies`` of components in turn, or −1 if none has room.

    ``vectors`` are in the order of ``components.closures``. Part p takes ``rooms[p]`` closures.
    """
    starts = components.starts[copies]
    spans = np.column_stack([starts, starts + components.sizes[copies]])
    first_candidates = rng.integers(len(rooms), size=len(copies))
    clusters = labels[components.closures]
    width = vectors.shape[1]
    sums = np.zeros((labels.max() + 1, len(rooms), width))  # by cluster and part
    parts = np.empty(len(copies), np.int64)
    for some in _in_steps(len(copies), width * int(components.sizes.max()), deadline):
        _place(spans[some], first_candidates[some], clusters, vectors, sums, rooms, parts[some])
    return parts


def _by_part(members: Ints, parts: Ints, shares: Floats, n_parts: int) -> list[Anticluster]:
    """The parts, given that ``members[i]`` is in ``parts[i]``. Copies that meet are added up."""
    table = sparse.csr_array((shares[members], (parts, members)), (n_parts, len(shares)))
    table.sum_duplicates()
    return [
        Anticluster(table.indices[first:end].astype(np.int64), table.data[first:end])
        for first, end in pairwise(table.indptr)
        if end > first
    ]


def _in_steps(count: int, numbers_each: int, deadline: Deadline) -> Iterator[slice]:
    """Slices that cover ``count`` items, until time runs out."""
    step = _NUMBERS_PER_STEP // numbers_each + 1
    for first in range(0, count, step):
        if deadline.expired:
            return
        yield slice(first, first + step)


@kernel
def _unite(links: Ints, largest: int, parent: Ints, sizes: Ints) -> None:
    """Union by size: join the ends of each link in turn, up to sets of the ``largest`` size."""
    for link in range(len(links)):
        p, q = links[link, 0], links[link, 1]
        while parent[p] != p:
            p = parent[p]
        while parent[q] != q:
            q = parent[q]
        if p != q and sizes[p] + sizes[q] <= largest:
            if sizes[p] < sizes[q]:
                p, q = q, p
            parent[q] = p
            sizes[p] += sizes[q]


@kernel
def _place(
    spans: Ints,
    first_candidates: Ints,
    clusters: Ints,
    vectors: Floats,
    sums: Floats,
    rooms: Ints,
    parts: Ints,
) -> None:
    """Give each copy, a span of ``vectors``, to the part where it raises ‖sums‖² least."""
    n_parts = len(rooms)
    for copy in range(len(spans)):
        first, end = spans[copy, 0], spans[copy, 1]
        best = -1
        least_rise = np.inf
        for tried in range(n_parts):
            if tried >= _CANDIDATES and best >= 0:
                break
            part = (first_candidates[copy] + tried) % n_parts
            if end - first > rooms[part]:
                continue
            rise = 0.0  # Of ‖sums + vector‖², only this inner product depends on the part.
            for i in range(first, end):
                for axis in range(vectors.shape[1]):
                    rise += vectors[i, axis] * sums[clusters[i], part, axis]
            if rise < least_rise:
                best = part
                least_rise = rise
        parts[copy] = best
        if best >= 0:
            rooms[best] -= end - first
            for i in range(first, end):
                for axis in range(vectors.shape[1]):
                    sums[clusters[i], best, axis] += vectors[i, axis]
