"""Gaussian components: their densities, and their estimates from weighted rows.

Data is passed by ``columns`` (d, n) and tables are (k, n), so that sums over the few columns or
components run along long contiguous lines.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkmeans.data.arrays import Floats
from linkmeans.data.limits import check_size

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
MAX_MATRIX_CELLS = 100_000_000

_BLOCK_CELLS = 2**16  # a block of rows and its temporaries stay in the cache
_LEAST_RIDGE = 1e-12  # of a variance; keeps collinear columns factorable whatever their unit
_LEAST_MASS = 10 * np.finfo(float).eps


@dataclass(frozen=True)
class Gaussians:
    """Means (k, d) and covariances, shaped for their type as in scikit-learn."""

    covariance_type: str
    means: Floats
    covariances: Floats

    @classmethod
    def estimate(
        cls, columns: Floats, shares: Floats, covariance_type: str, ridge: float
    ) -> "Gaussians":
        """The M-step (14) and (15), from each row's weight in each component (k, n)."""
        masses = shares.sum(axis=1) + _LEAST_MASS
        means = shares @ columns.T / masses[:, None]
        k, d = means.shape
        diagonal = covariance_type in ("diag", "spherical")
        scatters = np.zeros((k, d) if diagonal else (k, d, d))
        for j, rows, residuals in _residuals(columns, means):
            if diagonal:
                scatters[j] += np.square(residuals, out=residuals) @ shares[j, rows]
            else:
                residuals *= np.sqrt(shares[j, rows])
                scatters[j] += residuals @ residuals.T

        if covariance_type == "tied":
            covariances = scatters.sum(axis=0) / masses.sum()
        else:
            covariances = (scatters.T / masses).T
        variances = covariances if diagonal else np.einsum("...ii->...i", covariances)
        variances += np.maximum(ridge, _LEAST_RIDGE * variances)
        if covariance_type == "spherical":
            covariances = covariances.mean(axis=1)
        return cls(covariance_type, means, covariances)

    @cached_property
    def whiteners(self) -> Floats:
        """W with WᵀW = Σ⁻¹ for each component: (k, d, d), or (k, d) where Σ is diagonal."""
        k, d = self.means.shape
        try:
            if self.covariance_type in ("full", "tied"):
                factors = np.linalg.inv(np.linalg.cholesky(self.covariances))
                return np.broadcast_to(factors, (k, d, d))
            if self.covariances.min() > 0:
                return np.broadcast_to(self.covariances.reshape(k, -1) ** -0.5, (k, d))
        except np.linalg.LinAlgError:
            pass
        raise ValueError(
            "A component's covariance is not positive definite, as happens when its rows agree in "
            "a column. Raise reg_covar, or use fewer components."
        )

    @property
    def n_parameters(self) -> int:
        """The number of free values in the means and covariances."""
        k, d = self.means.shape
        triangle = d * (d + 1) // 2
        spreads = {"full": k * triangle, "tied": triangle, "diag": k * d, "spherical": k}
        return k * d + spreads[self.covariance_type]

    def whiten(self, component: int, vectors: Floats) -> Floats:
        """(n, d) vectors in the coordinates where a component's covariance is the identity."""
        whitener = self.whiteners[component]
        return vectors * whitener if whitener.ndim == 1 else vectors @ whitener.T

    def log_densities(self, columns: Floats) -> Floats:
        """(k, n) log f_j(x_i)."""
        whiteners = self.whiteners
        diagonal = whiteners.ndim == 2
        table = np.empty((len(self.means), columns.shape[1]))
        for j, rows, residuals in _residuals(columns, self.means):
            if diagonal:
                table[j, rows] = whiteners[j] ** 2 @ np.square(residuals, out=residuals)
            else:
                white = whiteners[j] @ residuals
                np.einsum("ij,ij->j", white, white, out=table[j, rows])
        scales = whiteners if diagonal else np.einsum("kii->ki", whiteners)
        table *= -0.5
        table += (np.log(scales) - np.log(2 * np.pi) / 2).sum(axis=1, keepdims=True)
        return table


def check_matrices(count: int, n_features: int) -> None:
    """Refuse to learn ``count`` full matrices on too many columns."""
    remedy = "Use fewer columns."
    check_size("Columns² × matrices", count * n_features**2, MAX_MATRIX_CELLS, remedy)


def _residuals(columns: Floats, means: Floats) -> Iterator[tuple[int, slice, Floats]]:
    """Each block of rows, measured from each mean."""
    step = max(_BLOCK_CELLS // len(columns), 512)
    for start in range(0, columns.shape[1], step):
        rows = slice(start, start + step)
        for j, mean in enumerate(means):
            yield j, rows, columns[:, rows] - mean[:, None]
