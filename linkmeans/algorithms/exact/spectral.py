"""Projection on the spectral set 0 ⪯ Y ⪯ I, Yu = u, tr Y ≤ k.

The projection of H is uuᵀ + Σ clip(λ_i − τ, 0, 1)·v_i·v_iᵀ, over the eigenpairs of H orthogonal to
u, with the least threshold τ ≥ 0 that keeps the trace. Only the few eigenvalues above τ matter, so
a block of their vectors is carried from one step of ADMM to the next.
"""

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs, norm, qr

from linkmeans.algorithms.runtime.compiled import kernel

_SPARE_VECTORS = 8  # in the block, beyond those in use, so that a rising eigenvalue is noticed
_CROWD = 0.08  # Eigenvalues within this share of the spectrum's width below τ may soon be used.
_LARGEST_CROWD = 400  # vectors, to bound the cost of a step
_FULL_SHARE = 0.4  # past this share of all vectors, a full decomposition is cheaper
_POWER_STEPS = 5  # a round for the least eigenvalue, whose vector is carried along too
_BOTTOM_MARGIN = 0.1  # of the spectrum's width, as those steps stop short of that eigenvalue
_BISECTIONS = 52  # for τ: one for each bit of a double


def deflate(lower: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, float]:
    """(I − uuᵀ)·M·(I − uuᵀ) and uᵀMu. Both matrices are given by their lower triangle."""
    symv, syr2 = get_blas_funcs(("symv", "syr2"), (lower,))
    image = symv(1.0, lower.T, u)
    along_u = float(u @ image)
    deflated = syr2(-1.0, u, image - along_u / 2 * u, a=lower.T).T
    return deflated, along_u


class Spectrum:
    """The leading eigenvectors, orthogonal to u, of a matrix that changes slowly.

    Matrices are lower triangles in C order, which BLAS reads as upper triangles of the transpose.
    Eigenvalues are in ascending order. ``factor`` is the last projection's F, with Y = F·Fᵀ.
    """

    def __init__(
        self, u: np.ndarray, n_clusters: int, factor: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.u = u[:, None]
        self.trace = n_clusters - 1  # that is left beside uuᵀ
        self.factor = factor
        self.rng = rng
        self.lost = False  # set to have the next projection find all eigenvectors afresh
        self._symm, self._syrk, self._gemm = get_blas_funcs(("symm", "syrk", "gemm"), (u,))
        self._sygvd, self._syevd = get_lapack_funcs(("sygvd", "syevd"), (u,))

        self._vectors = self._orthonormal(np.hstack([factor, self._random(_SPARE_VECTORS)]))
        self._values = np.empty(0)
        self._lowest_vector = self._random(1)
        self._bottom = self._edge = 0.0  # The eigenvalues outside the block lie between these.

    def prepare(self, H: np.ndarray) -> None:
        """Fit the block's size, and estimate the least eigenvalue of H by a few power steps."""
        if len(self._values):
            self._resize()
        x = self._lowest_vector
        top = max(self._edge, 0.0)
        for _ in range(_POWER_STEPS):
            x = x - self._part_in(self._vectors, x)
            length = float(norm(x.ravel(), check_finite=False))  # numpy's would overflow
            if not length > 0:
                return
            x = x / length
            self._lowest_vector = x
            image = self._times(H, x)
            least = min(float(np.vdot(x, image)), 0.0)
            x = image - top * x
        self._bottom = least - _BOTTOM_MARGIN * (top - least)

    def project(self, H: np.ndarray, Y: np.ndarray) -> None:
        """Write the projection of H into Y."""
        values, vectors = self._eigenpairs(H)
        clipped = np.empty_like(values)
        _clip_to_trace(values, self.trace, clipped)
        rank = np.count_nonzero(clipped)
        unused = len(values) - rank
        self.factor = np.empty((len(H), rank + 1), H.dtype, order="F")
        self.factor[:, :1] = self.u
        np.multiply(vectors[:, unused:], np.sqrt(clipped[unused:]), out=self.factor[:, 1:])
        self._syrk(1.0, self.factor, 0.0, Y.T, overwrite_c=1)  # Y = F·Fᵀ

        self._values, self._vectors = values, vectors
        self._edge = float(values[0])
        if unused < _SPARE_VECTORS - 1 or len(values) == len(H):
            self._resize()

    def value(self, M: np.ndarray) -> float:
        """⟨M, Y⟩ at the last projection."""
        return float((self.factor * self._symm(1.0, M.T, self.factor)).sum(dtype=np.float64))

    def estimate_minimum(self, M: np.ndarray) -> float:
        """The least ⟨M, Y⟩ with Y in the span of the block: no less than over the whole set."""
        values = self._syevd(self._restricted(M, self._vectors), compute_v=0)[0]
        along_u = np.vdot(self.u, self._symm(1.0, M.T, self.u))
        return float(along_u) + float(values[: self.trace].clip(max=0).sum())

    def _resize(self) -> None:
        """Keep the vectors in use, spare ones, and those that might soon be used.

        Near the optimum many eigenvalues crowd just below τ. A block that cuts through the crowd
        cannot follow it, and the bound then falls.
        """
        values, vectors = self._values, self._vectors
        rank = self.factor.shape[1] - 1
        least_used = values[-max(rank, 1)]
        crowd = int(np.count_nonzero(values > least_used - _CROWD * (least_used - self._bottom)))
        wanted = max(rank + _SPARE_VECTORS, min(crowd + _SPARE_VECTORS // 2, _LARGEST_CROWD))
        missing = min(wanted, len(vectors) - 1) - vectors.shape[1]
        if missing > 0:
            fresh = self._random(missing)
            fresh -= self._part_in(vectors, fresh)
            self._vectors = np.hstack([fresh, vectors])
        elif missing < 0:
            surplus = -missing
            self._vectors = vectors[:, surplus:]
            self._edge = float(values[-min(wanted, len(values))])

    def _eigenpairs(self, H: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The leading ones, by one step of subspace iteration and then Rayleigh–Ritz."""
        if self.lost or self._vectors.shape[1] > _FULL_SHARE * len(H):
            self.lost = False
            deflated, _ = deflate(H, self.u[:, 0])
            values, vectors, _ = self._syevd(deflated.T)
            return values, vectors
        # The shift puts the unwanted eigenvalues around zero, where the product damps them.
        W = self._times(H, self._vectors, shift=(self._bottom + self._edge) / 2)
        values, rotation, failed = self._sygvd(self._restricted(H, W), self._inner(W, W))
        if failed:  # The columns have become dependent.
            W = self._orthonormal(W)
            values, rotation, _ = self._syevd(self._restricted(H, W))
        return values, self._gemm(1.0, W, rotation)

    def _inner(self, V: np.ndarray, W: np.ndarray) -> np.ndarray:
        """VᵀW."""
        return self._gemm(1.0, V, W, trans_a=1)

    def _restricted(self, H: np.ndarray, V: np.ndarray) -> np.ndarray:
        """VᵀHV."""
        return self._inner(V, self._symm(1.0, H.T, V))

    def _part_in(self, V: np.ndarray, W: np.ndarray) -> np.ndarray:
        """VVᵀW, the part of W in the span of an orthonormal V."""
        return self._gemm(1.0, V, self._inner(V, W))

    def _times(self, H: np.ndarray, V: np.ndarray, shift: float = 0.0) -> np.ndarray:
        """(I − uuᵀ)·(H − shift·I)·V."""
        return self._without_u(self._symm(1.0, H.T, V, -shift, V))

    def _without_u(self, V: np.ndarray) -> np.ndarray:
        """(I − uuᵀ)·V, which may overwrite V."""
        return self._gemm(-1.0, self.u, self._inner(self.u, V), 1.0, V, overwrite_c=1)

    def _random(self, count: int) -> np.ndarray:
        """Vectors of about unit length, orthogonal to u."""
        m = len(self.u)
        return self._without_u(self.rng.normal(0, m**-0.5, (m, count)).astype(self.u.dtype))

    def _orthonormal(self, V: np.ndarray) -> np.ndarray:
        """An orthonormal basis of the part of V that is orthogonal to u."""
        basis, _ = qr(np.hstack([self.u, V]), mode="economic", check_finite=False)
        return basis[:, 1:]


@kernel
def _clip_to_trace(values: np.ndarray, trace: int, clipped: np.ndarray) -> None:
    """Set ``clipped`` to clip(values − τ, 0, 1), at the least τ ≥ 0 with a sum up to ``trace``."""
    low, high = 0.0, abs(np.float64(values[-1]))
    for _ in range(_BISECTIONS):
        threshold = (low + high) / 2
        total = 0.0
        for i in range(len(values)):
            excess = values[i] - threshold
            if excess < 0:
                excess = 0.0
            elif excess > 1:
                excess = 1.0
            clipped[i] = excess
            total += clipped[i]
        if total > trace:
            low = threshold
        else:
            high = threshold
