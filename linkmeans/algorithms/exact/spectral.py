"""Projection on the set 0 ⪯ Y ⪯ I, Yu = u, tr Y ≤ k, from eigenvectors that are carried along."""

from contextlib import AbstractContextManager

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs, norm, qr

from linkmeans.algorithms.exact.kernels import fill_trace
from linkmeans.algorithms.runtime.workers import thread_pools

_LARGEST_CROWD = 400
_CROWD = 0.08  # of the spectrum's width below τ
_SPARE_VECTORS = 8
_FULL_SHARE = 0.4  # past this share of all vectors, a full decomposition is cheaper


def one_thread() -> AbstractContextManager:
    """On matrices this small, the threads of numpy's and scipy's BLAS only hinder each other."""
    return thread_pools().limit(limits=1, user_api="blas")


def deflate(lower: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, float]:
    """(I − uuᵀ)·M·(I − uuᵀ) and uᵀMu. Both matrices are given by their lower triangle."""
    symv, syr2 = get_blas_funcs(("symv", "syr2"), (lower,))
    y = symv(1.0, lower.T, u)
    along = float(u @ y)
    return syr2(-1.0, u, y - along / 2 * u, a=lower.T).T, along


class Spectrum:
    """The leading eigenvectors, orthogonal to u, of a matrix that changes slowly.

    Matrices are lower triangles in C order, which BLAS reads as upper triangles of the transpose.
    ``factor`` is the last projection's F, with Y = F·Fᵀ.
    """

    def __init__(
        self, u: np.ndarray, n_clusters: int, factor: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.u, self.trace, self.factor, self.rng = u[:, None], n_clusters - 1, factor, rng
        self._symm, self._syrk, self._gemm = get_blas_funcs(("symm", "syrk", "gemm"), (u,))
        self._sygvd, self._syevd = get_lapack_funcs(("sygvd", "syevd"), (u,))
        self._vectors = self._orthonormal(np.hstack([factor, self._random(_SPARE_VECTORS)]))
        self._values, self._lowest = np.empty(0), self._random(1)
        self.lost = False  # set to have the next projection find all eigenvectors afresh
        self._bottom = self._edge = 0.0  # the eigenvalues outside the block lie between these

    def prepare(self, H: np.ndarray) -> None:
        """Fit the block's size, and estimate the least eigenvalue of H by a few power steps."""
        if len(self._values):
            self._resize()
        x, V, top = self._lowest, self._vectors, max(self._edge, 0.0)
        for _ in range(5):
            x = x - self._gemm(1.0, V, self._gemm(1.0, V, x, trans_a=1))
            length = float(norm(x.ravel(), check_finite=False))  # numpy's would overflow
            if not length > 0:
                return
            self._lowest = x = x / length
            image = self._times(H, x)
            value = min(float(np.vdot(x, image)), 0.0)
            x = image - top * x
        self._bottom = value - 0.1 * (top - value)

    def project(self, H: np.ndarray, Y: np.ndarray) -> None:
        """Write the projection of H into Y. One step of subspace iteration is all it takes."""
        values, vectors = self._eigenpairs(H)
        shares = np.empty_like(values)
        fill_trace(values, self.trace, shares)
        rank = np.count_nonzero(shares)
        unused = len(values) - rank
        self.factor = np.empty((len(H), rank + 1), H.dtype, order="F")
        self.factor[:, :1] = self.u
        np.multiply(vectors[:, unused:], np.sqrt(shares[unused:]), out=self.factor[:, 1:])
        self._syrk(1.0, self.factor, 0.0, Y.T, overwrite_c=1)

        self._values, self._vectors, self._edge = values, vectors, float(values[0])
        if unused < _SPARE_VECTORS - 1 or len(values) == len(H):
            self._resize()

    def _resize(self) -> None:
        """Keep the vectors in use, spare ones, and those that might soon be used.

        Near the optimum many eigenvalues crowd just below τ. A block that cuts through the crowd
        cannot follow it, and the bound then falls.
        """
        values, vectors, rank = self._values, self._vectors, self.factor.shape[1] - 1
        level = values[-max(rank, 1)]
        crowd = np.count_nonzero(values > level - _CROWD * (level - self._bottom))
        wanted = max(rank + _SPARE_VECTORS, min(int(crowd) + _SPARE_VECTORS // 2, _LARGEST_CROWD))
        missing = min(wanted, len(vectors) - 1) - vectors.shape[1]
        if missing > 0:
            fresh = self._random(missing)
            fresh -= self._gemm(1.0, vectors, self._gemm(1.0, vectors, fresh, trans_a=1))
            self._vectors = np.hstack([fresh, vectors])
        elif missing < 0:
            self._vectors = vectors[:, -missing:]
            self._edge = float(values[-min(wanted, len(values))])

    def value(self, M: np.ndarray) -> float:
        """⟨M, Y⟩ at the last projection."""
        return float((self.factor * self._symm(1.0, M.T, self.factor)).sum(dtype=np.float64))

    def estimate_minimum(self, M: np.ndarray) -> float:
        """The least ⟨M, Y⟩ with Y in the span of the block: no less than over the whole set."""
        V = self._vectors
        values = self._syevd(self._gemm(1.0, V, self._symm(1.0, M.T, V), trans_a=1), compute_v=0)[0]
        along = np.vdot(self.u, self._symm(1.0, M.T, self.u))
        return float(along) + float(values[: self.trace].clip(max=0).sum())

    def _eigenpairs(self, H: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        V = self._vectors
        if self.lost or V.shape[1] > _FULL_SHARE * len(H):
            self.lost = False
            return self._syevd(deflate(H, self.u[:, 0])[0].T)[:2]
        # The shift puts the unwanted eigenvalues around zero, where the product damps them.
        W = self._times(H, V, shift=(self._bottom + self._edge) / 2)
        reduced = self._gemm(1.0, W, self._symm(1.0, H.T, W), trans_a=1)
        values, rotation, failed = self._sygvd(reduced, self._gemm(1.0, W, W, trans_a=1))
        if failed:  # The columns have become dependent.
            W = self._orthonormal(W)
            reduced = self._gemm(1.0, W, self._symm(1.0, H.T, W), trans_a=1)
            values, rotation, _ = self._syevd(reduced)
        return values, self._gemm(1.0, W, rotation)

    def _times(self, H: np.ndarray, V: np.ndarray, shift: float = 0.0) -> np.ndarray:
        return self._without_u(self._symm(1.0, H.T, V, -shift, V))

    def _without_u(self, V: np.ndarray) -> np.ndarray:
        along = self._gemm(1.0, self.u, V, trans_a=1)
        return self._gemm(-1.0, self.u, along, 1.0, V, overwrite_c=1)

    def _random(self, count: int) -> np.ndarray:
        m = len(self.u)
        return self._without_u(self.rng.normal(0, m**-0.5, (m, count)).astype(self.u.dtype))

    def _orthonormal(self, V: np.ndarray) -> np.ndarray:
        return qr(np.hstack([self.u, V]), mode="economic", check_finite=False)[0][:, 1:]
