"""The star inequalities of De Rosa and Khajavirad, [4] of docs/bounds.md, and their separation.

For a centre p and a set Q of other closures, its rays, every clustering has

    Z_pp − Σ_{q∈Q} Z_pq + Σ_{q<r∈Q} Z_qr ≥ 0,   where Z_pq = Y_pq / √(w_p·w_q).

Multiplied by w_p, that is ⟨A, Y⟩ ≥ 0. A star is stored as its centre, its rays in ascending order,
and −1 for each ray that it lacks.
"""

import numpy as np

from linkmeans.algorithms.runtime.compiled import kernel
from linkmeans.data.arrays import Bools, Floats, Ints

_RAYS = 4  # the most that a star has; the certificate's format allows no more
_MAX_ENTRIES = 1 + _RAYS * (_RAYS + 1) // 2  # of one star's A, in the lower triangle
_TRIES = 15  # stars that one separation grows from each centre
_NEAR = 0.02  # A first ray q needs a Z_pq above this share of Z_pp, or it is clearly apart.
_LEAST_VIOLATION = 1e-4  # in units of 1/m, the Z of one cluster that holds everything
_LEAST_ROOT = 1e-15  # of a relative weight, so that Z fits single precision
_INDEX_MASK = 0x7FF  # holds any position in the largest part

NO_STARS = np.empty((0, _RAYS + 1), np.int16)


class StarMatrices:
    """The matrices A of ``stars``, each divided by its norm, as sparse lower triangles.

    Star c has the entries ``starts[c]`` to ``starts[c + 1]`` of ``values``, the diagonal one first.
    ``cells`` are their places in the flattened m×m matrix. ``roots`` are the √w.
    """

    def __init__(self, stars: np.ndarray, roots: Floats, dtype: type) -> None:
        self.stars = stars
        self.norms = np.empty(len(stars))
        self.starts = np.zeros(len(stars) + 1, np.uint32)
        cells = np.empty(_MAX_ENTRIES * len(stars), np.uint32)
        values = np.empty(len(cells))
        _write_matrices(stars, roots, cells, values, self.starts, self.norms)
        self.cells = cells[: self.starts[-1]]
        self._exact_values = values[: self.starts[-1]]
        self.values: np.ndarray = self._exact_values.astype(dtype)
        self._side = len(roots)

    def combination(self, multipliers: np.ndarray) -> np.ndarray:
        """(m, m) Σ multiplier·A, in double precision."""
        m = self._side
        terms = self._exact_values * np.repeat(multipliers, np.diff(self.starts))
        return np.bincount(self.cells, terms, m * m).reshape(m, m)


def separate(factor: np.ndarray, roots: Floats, turn: int) -> np.ndarray:
    """Stars that Y = factor·factorᵀ violates, the worst first. Each ``turn`` tries other ones."""
    m = len(roots)
    points = (factor / roots.clip(_LEAST_ROOT)[:, None]).astype(np.float32)
    stars = np.empty((m * _TRIES + 1, _RAYS + 1), np.int16)
    scores = np.empty(len(stars))
    count = _grow_stars(points @ points.T, _LEAST_VIOLATION / m, turn, stars, scores)
    return stars[np.argsort(-scores[:count])]


def distinct_by_size(stars: np.ndarray) -> Ints:
    """The place of each star's first occurrence, the stars with the fewest rays first.

    With stars of one size next to each other, the processor predicts the projection's loops.
    """
    place_values = (_INDEX_MASK + 1) ** np.arange(_RAYS + 1, dtype=np.int64)
    keys = (stars + 1) @ place_values
    firsts = np.sort(np.unique(keys, return_index=True)[1])
    sizes = (stars[firsts] >= 0).sum(axis=1, dtype=np.int8)
    return firsts[np.argsort(sizes, kind="stable")]


def after_merging(stars: np.ndarray, into: Ints) -> tuple[np.ndarray, Bools]:
    """The stars once each closure p has become ``into[p]``, and which have no closure twice."""
    renumbered = np.append(into, -1).astype(np.int16)[stars]  # A missing ray stays −1.
    ordered = np.sort(renumbered, axis=1)
    repeats = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)
    return renumbered, ~repeats.any(axis=1)


@kernel
def _write_matrices(
    stars: np.ndarray,
    roots: Floats,
    cells: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    norms: Floats,
) -> None:
    """Fill the last four arguments, which are the arrays of ``StarMatrices``."""
    m = len(roots)
    end = 0
    for star in range(len(stars)):
        start = end
        centre = stars[star, 0]
        cells[end] = centre * m + centre
        values[end] = 1.0
        end += 1
        squares = 1.0
        for later in range(1, _RAYS + 1):
            if stars[star, later] < 0:
                break
            for earlier in range(later):
                p, q = stars[star, later], stars[star, earlier]
                # −Z with the centre and +Z between rays, half on either side of the diagonal.
                half = -0.5 if earlier == 0 else 0.5
                value = half * roots[centre] ** 2 / (roots[p] * roots[q])
                cells[end] = p * m + q if p > q else q * m + p
                values[end] = value
                squares += 2 * value * value
                end += 1
        norms[star] = squares**0.5
        for entry in range(start, end):
            values[entry] /= norms[star]
        starts[star + 1] = end


@kernel
def _grow_stars(Z: np.ndarray, least: float, turn: int, stars: np.ndarray, scores: Floats) -> int:
    """Grow a star greedily from each of a sample of the pairs in the full matrix Z.

    Those violated by more than ``least`` are written to ``stars``, and counted. A score is the
    violation over an estimate of the inequality's norm.
    """
    m = len(Z)
    count = 0
    gains = np.empty(m, np.float32)  # what each closure would add to the violation, as a ray
    bits = gains.view(np.int32)
    for p in range(m):
        near = _NEAR * Z[p, p]
        n_near = 0
        for q in range(m):
            n_near += Z[p, q] > near
        stride = 1 + n_near // _TRIES
        seen = turn + p
        for q in range(m):
            # Every stride-th of the near closures is tried as the first ray.
            if q == p or not Z[p, q] > near:
                continue
            seen += 1
            if seen % stride:
                continue

            for r in range(m):
                gains[r] = Z[p, r]
            gains[p] = -np.inf
            violation = -np.float64(Z[p, p])
            ray = q
            size = 0
            while gains[ray] > 0:
                violation += gains[ray]
                gains[ray] = -np.inf
                size += 1
                place = size  # Insert the ray in ascending order.
                while place > 1 and stars[count, place - 1] > ray:
                    stars[count, place] = stars[count, place - 1]
                    place -= 1
                stars[count, place] = ray
                if size == _RAYS:
                    break
                with_ray = Z[ray]
                for r in range(m):
                    gains[r] -= with_ray[r]
                # The next ray is argmax(gains). Positive floats order as their bits do, so with
                # the index in their last bits this is a maximum of integers, which vectorises.
                best = np.int32(0)
                for r in range(m):
                    key = np.int32(np.int32(bits[r] & ~_INDEX_MASK) | np.int32(r))
                    best = key if key > best else best
                ray = int(best & _INDEX_MASK)

            if violation > least:
                stars[count, 0] = p
                for place in range(size + 1, _RAYS + 1):
                    stars[count, place] = -1
                scores[count] = violation / (Z[p, p] * (1 + size * (size + 1) / 4)) ** 0.5
                count += 1
    return count
