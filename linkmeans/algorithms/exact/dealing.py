"""Dealing the closures into parts that each look like the whole problem in small."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from linkmeans.algorithms.descent import Clock
from linkmeans.algorithms.exact.kernels import bundle_links, deal_bundles
from linkmeans.algorithms.exact.subproblems import residuals
from linkmeans.data.arrays import Floats, Ints, group_means, squared_norms
from linkmeans.data.closures import Closures

SLACK = 1.3  # how much larger than asked a part may become
_OFFERS = 64  # parts that a bundle chooses from
_WORK_PER_CALL = 2_000_000  # numbers, after which the clock is read
_COPIES = 0.5  # of a closure of average importance, before rounding
_BUNDLE = 0.25
_CUT = 1.0
_MASS = 1.0


def deal(
    closures: Closures, labels: Ints, size: int, rng: np.random.Generator, clock: Clock
) -> list[tuple[Ints, Floats]]:
    """Parts of about ``size`` closures: the sorted members of each, and their shares of weight.

    The parts' bounds add up to nearly the whole SSE if each part has the same best centres as the
    whole. So each gets an equal share of every cluster, with residuals that cancel. All weights
    must be positive. When time runs out, there are no parts.
    """
    m, k = len(closures), closures.n_clusters
    if m <= SLACK * size:
        return [(np.arange(m), np.ones(m))]
    weights = closures.weights / closures.weights.mean()
    offsets = residuals(closures, labels)
    offsets /= np.sqrt(weights @ squared_norms(offsets) / m) or 1.0
    spent = weights * squared_norms(offsets)
    masses = np.bincount(labels, weights)[labels]

    # A closure that stands for much of the SSE or of its cluster is divided among several parts.
    wanted = _COPIES * (spent + weights / masses * m / k) / 2
    n_parts = int(np.ceil(np.rint(wanted).clip(1, m / size).sum() / size))
    everywhere = wanted > n_parts / 2
    bundles = _bundle(closures, labels, everywhere, max(int(size * _BUNDLE), 2), clock)
    if clock.expired:
        return []
    order = np.flatnonzero(~everywhere)
    order = order[np.argsort(bundles[order], kind="stable")]
    starts = np.flatnonzero(np.diff(bundles[order], prepend=-1))
    lengths = np.diff(starts, append=len(order))
    copies = np.rint(np.add.reduceat(wanted[order], starts) / lengths).clip(1).astype(np.int64)
    shares = np.full(m, 1 / n_parts)
    shares[order] = 1 / copies.repeat(lengths)

    # The last coordinate counts weight, so that the parts also balance the clusters' masses.
    radii = np.sqrt(np.bincount(labels, spent)[labels] / masses).clip(1e-3)
    vectors = (
        np.column_stack([offsets, _MASS * radii]) * (weights * shares / np.sqrt(masses))[:, None]
    )
    sums = np.zeros((k, n_parts, vectors.shape[1]))
    np.add.at(sums[:, 0], labels[everywhere], vectors[everywhere])
    sums[:] = sums[:, :1]
    vectors = vectors[order]
    turns = np.argsort(-np.add.reduceat(squared_norms(vectors), starts))
    turns = turns.repeat(copies[turns])
    spans = np.column_stack([starts, starts + lengths])[turns]
    offers = np.column_stack([rng.integers(n_parts, size=len(turns)), np.full(len(turns), _OFFERS)])

    counts = np.full(n_parts, np.count_nonzero(everywhere))
    chosen, in_order, room = np.empty(len(turns), np.int64), labels[order], int(SLACK * size)
    step = _WORK_PER_CALL // (vectors.shape[1] * lengths.max(initial=1)) + 1
    for first in range(0, len(turns), step):
        if clock.expired:
            return []
        some = slice(first, first + step)
        deal_bundles(spans[some], offers[some], in_order, vectors, room, sums, counts, chosen[some])
    return _collect(order, spans, chosen, np.flatnonzero(everywhere), shares, n_parts)


def _bundle(
    closures: Closures, labels: Ints, alone: np.ndarray, largest: int, clock: Clock
) -> Ints:
    """Bundles of closures that keep the cannot-links that matter most inside one part."""
    links = closures.cannot_link[~alone[closures.cannot_link].any(axis=1)]
    points, weights = closures.means[0], closures.weights
    centres = group_means(points, weights, labels, closures.n_clusters)
    # What it would cost the two ends to meet in one cluster: negative where the link binds.
    margins = np.zeros(len(links))
    step = _WORK_PER_CALL // centres.size * 10 + 1
    typical = 0.0
    for first in range(0, len(links), step):
        if clock.expired:
            return np.arange(len(closures))
        meeting = 0.0
        for ends in links[first : first + step].T:
            costs = cdist(points[ends], centres, "sqeuclidean") * weights[ends, None]
            own = np.take_along_axis(costs, labels[ends, None], axis=1)
            meeting, typical = meeting + costs - own, typical + own.sum() / (2 * len(links))
        margins[first : first + step] = np.min(meeting, axis=1)
    tight = np.flatnonzero(margins < _CUT * typical)
    leader, sizes = np.arange(len(closures)), np.ones(len(closures), np.int64)
    bundle_links(links[tight[np.argsort(margins[tight])]], largest, leader, sizes)
    while (leader[leader] != leader).any():
        leader = leader[leader]
    return leader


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
