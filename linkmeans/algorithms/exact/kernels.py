"""The hot loops of the bound. Symmetric matrices are kept in their lower triangle only."""

import numpy as np

from linkmeans.algorithms.runtime.compiled import kernel
from linkmeans.data.arrays import Floats, Ints

RAYS = 4  # the most closures that a star has beside its centre
STAR_CELLS = 1 + RAYS * (RAYS + 1) // 2
SEEDS = 15  # stars tried per centre in one separation
INDEX_MASK = 0x7FF  # holds any position in the largest part

_OFFERS = 64  # parts that a bundle chooses from
_OVER_RELAXATION = 1.7
_SWEEPS = 3
_DAMPING = 0.45  # full Hildreth steps make the overlapping stars oscillate


@kernel
def write_stars(
    stars: np.ndarray,
    roots: Floats,
    cells: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    norms: Floats,
) -> None:
    """Write each star's matrix A, divided by its norm, as a sparse row with the diagonal first."""
    m, end = len(roots), 0
    for c in range(len(stars)):
        start, centre = end, stars[c, 0]
        cells[end], values[end] = centre * (m + 1), 1.0
        end += 1
        squares = 1.0
        for a in range(1, RAYS + 1):
            if stars[c, a] < 0:
                break
            for b in range(a):
                p, q = stars[c, a], stars[c, b]
                value = (0.5 if b else -0.5) * roots[centre] ** 2 / (roots[p] * roots[q])
                cells[end], values[end] = p * m + q if p > q else q * m + p, value
                squares += 2 * value * value
                end += 1
        norms[c] = squares**0.5
        for entry in range(start, end):
            values[entry] /= norms[c]
        starts[c + 1] = end


@kernel
def project_on_polyhedron(
    X: np.ndarray,
    Y: np.ndarray,
    H: np.ndarray,
    prices: np.ndarray,
    costs: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    multipliers: np.ndarray,
) -> None:
    """Move X past Y, then back towards the stars and X ≥ 0 by Hildreth's method.

    H = X − prices + Σ multiplier·A is kept up to date.
    """
    # Unsigned indices spare numba its test for negative ones.
    m, n_stars, one = np.uint64(len(X)), len(multipliers), np.uint64(1)
    flat = X.ravel()
    for p in range(m):
        for q in range(p + one):
            relaxed = X[p, q] + np.float32(_OVER_RELAXATION) * (Y[p, q] - X[p, q])
            H[p, q] -= X[p, q] + relaxed
            X[p, q] = relaxed
    for sweep in range(_SWEEPS if n_stars else 1):
        for place in range(n_stars):
            c = np.uint64(n_stars - 1 - place if sweep % 2 else place)
            first, end = np.uint64(starts[c]), np.uint64(starts[c + one])
            half = np.float32(0)
            for entry in range(first + one, end):
                half += values[entry] * flat[cells[entry]]
            slack = np.float32(_DAMPING) * (half + half + values[first] * flat[cells[first]])
            step = -slack if slack < multipliers[c] else -multipliers[c]
            if step != 0:
                multipliers[c] += step
                for entry in range(first, end):
                    flat[cells[entry]] += step * values[entry]
        for p in range(m):
            for q in range(p + one):
                total = X[p, q] + prices[p, q]
                price = total if total < costs[p, q] else costs[p, q]
                X[p, q], prices[p, q] = total - price, price
    for p in range(m):
        for q in range(p + one):
            H[p, q] += X[p, q] + X[p, q]


@kernel
def find_stars(Z: np.ndarray, least: float, turn: int, stars: np.ndarray, scores: Floats) -> int:
    """Grow stars greedily from a sample of the pairs in the full matrix Z, and count the violated.

    Each is listed with its rays in ascending order, and scored by its violation.
    """
    m, count = len(Z), 0
    gains = np.empty(m, np.float32)
    bits = gains.view(np.int32)
    for p in range(m):
        near, n_near = 0.02 * Z[p, p], 0
        for q in range(m):
            n_near += Z[p, q] > near
        stride, seen = 1 + n_near // SEEDS, turn + p
        for q in range(m):
            if q == p or not Z[p, q] > near:
                continue
            seen += 1
            if seen % stride:
                continue
            for r in range(m):
                gains[r] = Z[p, r]
            gains[p] = -np.inf
            violation, ray, size = -np.float64(Z[p, p]), q, 0
            while gains[ray] > 0:
                violation += gains[ray]
                gains[ray] = -np.inf
                size += 1
                place = size
                while place > 1 and stars[count, place - 1] > ray:
                    stars[count, place] = stars[count, place - 1]
                    place -= 1
                stars[count, place] = ray
                if size == RAYS:
                    break
                row = Z[ray]
                for r in range(m):
                    gains[r] -= row[r]
                # Positive floats order as their bits do, and a maximum of integers vectorises.
                best = np.int32(0)
                for r in range(m):
                    key = np.int32(np.int32(bits[r] & ~INDEX_MASK) | np.int32(r))
                    best = key if key > best else best
                ray = int(best & INDEX_MASK)
            if violation > least:
                stars[count, 0] = p
                for place in range(size + 1, RAYS + 1):
                    stars[count, place] = -1
                scores[count] = violation / (Z[p, p] * (1 + size * (size + 1) / 4)) ** 0.5
                count += 1
    return count


@kernel
def fill_trace(values: np.ndarray, trace: int, shares: np.ndarray) -> None:
    """Set shares to clip(values − τ, 0, 1), for the least τ ≥ 0 that keeps their sum in trace."""
    low, high = 0.0, abs(np.float64(values[-1]))
    for _ in range(52):
        level, total = (low + high) / 2, 0.0
        for i in range(len(values)):
            share = values[i] - level
            shares[i] = 0.0 if share < 0 else 1.0 if share > 1 else share
            total += shares[i]
        if total > trace:
            low = level
        else:
            high = level


@kernel
def bundle_links(links: Ints, largest: int, leader: Ints, sizes: Ints) -> None:
    """Join the ends of each link in turn, in the forest ``leader``, up to a ``largest`` size."""
    for link in range(len(links)):
        p, q = links[link, 0], links[link, 1]
        while leader[p] != p:
            p = leader[p]
        while leader[q] != q:
            q = leader[q]
        if p != q and sizes[p] + sizes[q] <= largest:
            if sizes[p] < sizes[q]:
                p, q = q, p
            leader[q] = p
            sizes[p] += sizes[q]


@kernel
def deal_bundles(
    spans: Ints,
    offers: Ints,
    labels: Ints,
    vectors: Floats,
    sums: Floats,
    rooms: Ints,
    chosen: Ints,
) -> None:
    """Give each bundle, a span of ``vectors``, to the part whose sums it raises least.

    It looks at the parts from its ``offers`` on, and gets -1 if none has room.
    """
    for bundle in range(len(spans)):
        first, end = spans[bundle, 0], spans[bundle, 1]
        best, least = -1, np.inf
        for offer in range(len(rooms)):
            if offer >= _OFFERS and best >= 0:
                break
            part = (offers[bundle] + offer) % len(rooms)
            if end - first > rooms[part]:
                continue
            rise = 0.0
            for i in range(first, end):
                for axis in range(vectors.shape[1]):
                    rise += vectors[i, axis] * sums[labels[i], part, axis]
            if rise < least:
                best, least = part, rise
        chosen[bundle] = best
        if best >= 0:
            rooms[best] -= end - first
            for i in range(first, end):
                for axis in range(vectors.shape[1]):
                    sums[labels[i], best, axis] += vectors[i, axis]
