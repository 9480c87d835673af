"""Dealing the closures into parts that each look like the whole problem in small."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from linkmeans.algorithms.exact.kernels import bundle_links, deal_bundles
from linkmeans.algorithms.exact.subproblems import residuals
from linkmeans.data.arrays import Floats, Ints, group_means, squared_norms
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

SLACK = 1.3  # how much larger than asked a part may become
_NUMBERS_PER_STEP = 2_000_000  # after which the clock is read
_COPIES = 0.5  # of a closure of average importance, before rounding
_PLANES = 12
_MASS, _SHAPE = 0.6, 0.5  # how much these count in the balance, beside the residuals


def deal(
    closures: Closures, labels: Ints, size: int, rng: np.random.Generator, clock: Deadline
) -> list[tuple[Ints, Floats]]:
    """Parts of about ``size`` closures: the sorted members of each, and their shares of weight.

    The parts' bounds add up to nearly the whole SSE if each part has the same best centres as the
    whole. So each gets an equal share of every cluster, with residuals that cancel. All weights
    must be positive. When time runs out, there are no parts.
    """
    m = len(closures)
    if m <= SLACK * size:
        return [(np.arange(m), np.ones(m))]
    vectors, wanted = _describe(closures, labels, rng, clock)
    links = _tight_links(closures, labels, clock)
    if clock.expired:
        return []
    # A closure that stands for much of the SSE or of its cluster is divided among several parts.
    # It can join all of them unless it must stay with its partners, at a weight like theirs.
    free = np.bincount(links.ravel(), minlength=m) == 0
    free |= closures.weights * size >= closures.weights.sum()
    everywhere = np.argpartition(-wanted * free, size // 4)[: size // 4]
    everywhere = everywhere[(wanted * free)[everywhere] > max(m / size / 8, 1.5)]
    order, starts = _bundle(m, links, everywhere, size // 4)
    lengths = np.diff(starts, append=len(order))
    copies = np.rint(np.add.reduceat(wanted[order], starts) / lengths).clip(1).astype(np.int64)
    n_parts = int(np.ceil(copies @ lengths / (size - len(everywhere))))
    shares = np.full(m, 1 / n_parts)
    shares[order] = 1 / copies.repeat(lengths)

    vectors = vectors[order]
    vectors *= shares[order, None]
    # The largest go first, so that the small ones can make up for them.
    turns = np.argsort(-np.add.reduceat(squared_norms(vectors), starts))
    spans = np.column_stack([starts, starts + lengths])[turns.repeat(copies[turns])]
    offers, chosen = rng.integers(n_parts, size=len(spans)), np.empty(len(spans), np.int64)
    sums = np.zeros((closures.n_clusters, n_parts, vectors.shape[1]))
    rooms, in_order = np.full(n_parts, int(SLACK * size) - len(everywhere)), labels[order]
    for some in _in_steps(len(spans), vectors.shape[1] * int(lengths.max()), clock):
        deal_bundles(spans[some], offers[some], in_order, vectors, sums, rooms, chosen[some])
    return [] if clock.expired else _collect(order, spans, chosen, everywhere, shares, n_parts)


def _describe(
    closures: Closures, labels: Ints, rng: np.random.Generator, clock: Deadline
) -> tuple[Floats, Floats]:
    """For each closure: what should add up alike in every part, and how many copies it deserves.

    That is its residual, its mass, and its distances from random planes, which tell of the
    cluster's shape.
    """
    (m, d), k = closures.means[0].shape, closures.n_clusters
    weights = closures.weights / closures.weights.mean()
    offsets = residuals(closures, labels)
    spent = weights * squared_norms(offsets)
    typical = spent.mean() or 1.0
    masses = np.bincount(labels, weights)[labels]
    radii = np.sqrt((np.bincount(labels, spent)[labels] / masses / typical).clip(1e-6))
    normals, anchors = offsets[rng.integers(m, size=(2, _PLANES))] / np.sqrt(typical)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-9)
    heights = 0.7 * (anchors * normals).sum(axis=1)

    vectors = np.zeros((m, d + _PLANES + 1))
    for some in _in_steps(m, vectors.shape[1], clock):
        scaled = offsets[some] / np.sqrt(typical)
        distances = np.abs(scaled @ normals.T - heights)
        distances -= group_means(distances, weights[some], labels[some], k)[labels[some]]
        vectors[some] = np.column_stack([scaled, _SHAPE * distances, _MASS * radii[some]])
        vectors[some] *= (weights[some] / np.sqrt(masses[some]))[:, None]
    return vectors, _COPIES * (spent / typical + weights / masses * m / k) / 2


def _tight_links(closures: Closures, labels: Ints, clock: Deadline) -> Ints:
    """The cannot-links that bind or nearly do, the dearest first."""
    links = closures.cannot_link
    points, weights = closures.means[0], closures.weights
    centres = group_means(points, weights, labels, closures.n_clusters)
    # What the two ends pay now, and how much more in one cluster: less, if the link binds.
    paid, margins = np.zeros(len(links)), np.zeros(len(links))
    for some in _in_steps(len(links), centres.size // 8 + 1, clock):
        meeting = np.zeros((1, 1))
        for ends in links[some].T:
            costs = cdist(points[ends], centres, "sqeuclidean") * weights[ends, None]
            paid[some] += costs[np.arange(len(ends)), labels[ends]]
            meeting = meeting + costs
        margins[some] = meeting.min(axis=1) - paid[some]
    tight = np.flatnonzero(margins * len(links) < paid.sum())
    return links[tight[np.argsort(margins[tight])]]


def _bundle(m: int, links: Ints, everywhere: Ints, largest: int) -> tuple[Ints, Ints]:
    """The other closures, in bundles that keep the first ``links``, and where each one starts."""
    dealt = np.ones(m, bool)
    dealt[everywhere] = False
    leader, sizes = np.arange(m), np.ones(m, np.int64)
    bundle_links(links[dealt[links].all(axis=1)], largest, leader, sizes)
    while (leader[leader] != leader).any():
        leader = leader[leader]
    order = np.flatnonzero(dealt)[np.argsort(leader[dealt], kind="stable")]
    return order, np.flatnonzero(np.diff(leader[order], prepend=-1))


def _in_steps(count: int, numbers_each: int, clock: Deadline) -> Iterator[slice]:
    step = _NUMBERS_PER_STEP // numbers_each + 1
    for first in range(0, count, step):
        if clock.expired:
            return
        yield slice(first, first + step)


def _collect(
    order: Ints, spans: Ints, chosen: Ints, everywhere: Ints, shares: Floats, n_parts: int
) -> list[tuple[Ints, Floats]]:
    """Each part's members and shares. A bundle that found no room is left out."""
    spans, chosen = spans[chosen >= 0], chosen[chosen >= 0]
    lengths = spans[:, 1] - spans[:, 0]
    places = np.arange(lengths.sum()) + np.repeat(spans[:, 1] - np.cumsum(lengths), lengths)
    members = np.append(order[places], np.tile(everywhere, n_parts))
    parts = np.append(chosen.repeat(lengths), np.arange(n_parts).repeat(len(everywhere)))
    table = sparse.csr_array((shares[members], (parts, members)), (n_parts, len(shares)))
    table.sum_duplicates()
    return [
        (table.indices[first:end].astype(np.int64), table.data[first:end])
        for first, end in pairwise(table.indptr)
        if end > first
    ]
