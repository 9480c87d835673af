"""Gaussian components: their densities, and their estimates from weighted rows.

Data is passed by ``columns`` (d, n) and tables are (k, n), so that sums over the few columns or
components run along long contiguous lines.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.limits import check_size

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
MATRIX_TYPES = ("full", "tied")  # The others hold variances only.
MAX_MATRIX_CELLS = 100_000_000  # 800 MB for one set of matrices

_BLOCK_CELLS = 2**16  # a block of rows and its temporaries stay in the cache
_LEAST_BLOCK_ROWS = 512  # With fewer, Python's own work for each block shows.
_FARTHEST_MEAN = 1e7  # squared deviations from the origin, at which products err by about 1e-9
_NEGLIGIBLE_PULL = 1e-30  # of the strongest: lost in rounding even at 10⁶ times the distance
_LEAST_RIDGE = 1e-12  # of a variance; keeps collinear columns factorable whatever their unit
_LEAST_MASS = 10 * np.finfo(float).eps  # scikit-learn's, so that an empty component has a mean


@dataclass(frozen=True)
class Gaussians:
    """Means (k, d) and covariances, shaped for their type as in scikit-learn."""

    covariance_type: str
    means: Floats
    covariances: Floats

    @classmethod
    def estimate(
        cls, columns: Floats, shares: Floats, weights: Floats, covariance_type: str, ridge: float
    ) -> "Gaussians":
        """The M-step (14) and (15), from each weighted row's share in each component (k, n)."""
        masses = shares @ weights + _LEAST_MASS
        sums = sum(
            shares[:, rows] * weights[rows] @ columns[:, rows].T
            for rows in pieces(shares.shape[1], len(shares) + len(columns))
        )
        means = sums / masses[:, None]
        scatters = _no_scatters(len(means), len(columns), covariance_type)
        for j, mean in enumerate(means):
            pulls = shares[j] * weights
            for rows in _rows_that_count(pulls, len(columns)):
                scatter = _scatter(columns[:, rows] - mean[:, None], pulls[rows], covariance_type)
                scatters[_owner(j, covariance_type)] += scatter
        return cls.of_scatters(means, scatters, masses, covariance_type, ridge)

    @classmethod
    def of_scatters(
        cls, means: Floats, scatters: Floats, masses: Floats, covariance_type: str, ridge: float
    ) -> "Gaussians":
        """Components with these sums of squares about their means, which hold these weights.

        The ``scatters`` may be vast, so they are turned into the covariances in place.
        """
        diagonal = covariance_type not in MATRIX_TYPES
        if covariance_type == "tied":
            covariances = scatters.sum(axis=0) / masses.sum()
        else:
            covariances = np.divide(scatters.T, masses, out=scatters.T).T
        # A view of the diagonals, through which the ridge reaches the covariances.
        variances = covariances if diagonal else np.einsum("...ii->...i", covariances)
        variances += np.maximum(ridge, _LEAST_RIDGE * variances)
        if covariance_type == "spherical":
            covariances = covariances.mean(axis=1)
        return cls(covariance_type, means, covariances)

    @cached_property
    def whiteners(self) -> Floats:
        """W with WᵀW = Σ⁻¹ for each component: (k, d, d), or (k, d) where Σ is diagonal."""
        k, d = self.means.shape
        with suppress(np.linalg.LinAlgError):
            if self.covariance_type in MATRIX_TYPES:
                factors = each_matrix(_inverse_root, self.covariances)
                return np.broadcast_to(factors, (k, d, d))
            if self.covariances.min() > 0:
                return np.broadcast_to(self.covariances.reshape(k, -1) ** -0.5, (k, d))
        raise ValueError(
            "A component's covariance is not positive definite, as happens when its rows agree in "
            "a column. Raise reg_covar, or use fewer components."
        )

    @cached_property
    def precisions(self) -> np.ndarray:
        """The inverses of the covariances, in their shape."""
        if self.covariance_type in MATRIX_TYPES:
            return np.linalg.inv(self.covariances)
        return 1 / self.covariances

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
        table = self._squared_distances(columns)
        # The whiteners are triangular, so their determinants are the products of the diagonals.
        scales = whiteners if diagonal else np.einsum("kii->ki", whiteners)
        table *= -0.5
        table += (np.log(scales) - np.log(2 * np.pi) / 2).sum(axis=1, keepdims=True)
        return table

    def _squared_distances(self, columns: Floats) -> Floats:
        """(k, n) Mahalanobis' distances, by matrix products where those are accurate."""
        table = np.empty((len(self.means), columns.shape[1]))
        if self.covariance_type == "full":
            by_residuals = np.arange(len(table))
        else:
            by_residuals = self._fill_by_products(table, columns)
        for rows in _blocks(*columns.shape):
            for j in by_residuals:
                checkpoint()
                whitener, residuals = self.whiteners[j], columns[:, rows] - self.means[j, :, None]
                if whitener.ndim == 1:
                    table[j, rows] = whitener**2 @ np.square(residuals, out=residuals)
                else:
                    white = whitener @ residuals
                    np.einsum("ij,ij->j", white, white, out=table[j, rows])
        return table

    def _fill_by_products(self, table: Floats, columns: Floats) -> Ints:
        """Expand the squares (x − μ)². Returns the components for which that rounds too much."""
        origin = np.median(self.means, axis=0)
        means = self.means - origin
        tied = self.covariance_type == "tied"
        if tied:
            means = self.whiten(0, means)
        precisions = np.ones_like(means) if tied else self.whiteners**2
        slopes = -2 * precisions * means
        offsets = (precisions * means**2).sum(axis=1)
        for rows in _blocks(*columns.shape):
            checkpoint()
            block = columns[:, rows] - origin[:, None]
            if tied:
                block = self.whiteners[0] @ block
            distances = slopes @ block
            if self.covariance_type == "diag":
                distances += precisions @ np.square(block, out=block)
            else:
                distances += precisions[:, :1] * squared_norms(block.T)
            np.add(distances, offsets[:, None], out=table[:, rows])
        return np.flatnonzero(offsets > _FARTHEST_MEAN)


def partition_moments(
    X: Floats, weights: Floats, labels: Ints, k: int, covariance_type: str
) -> tuple[Floats, Floats, Floats]:
    """The means, scatters and masses of a partition, for ``Gaussians.of_scatters``.

    Each row counts in one cluster only, so this is k times cheaper than ``Gaussians.estimate``.
    """
    masses = np.bincount(labels, weights, k) + _LEAST_MASS
    means = np.zeros((k, X.shape[1]))
    scatters = _no_scatters(k, X.shape[1], covariance_type)
    ends = np.cumsum(np.bincount(labels, minlength=k))
    rows_by_cluster = np.split(np.argsort(labels, kind="stable"), ends[:-1])
    for j, rows in enumerate(rows_by_cluster):
        checkpoint()
        if len(rows):
            residuals = X[rows]
            means[j] = weights[rows] @ residuals / masses[j]
            residuals -= means[j]
            scatter = _scatter(residuals.T, weights[rows], covariance_type)
            scatters[_owner(j, covariance_type)] += scatter
    return means, scatters, masses


def each_matrix(function: Callable[[Floats], np.ndarray], matrices: Floats) -> Floats:
    """``function`` of a stack of square matrices, or of one as a stack, a few at a time."""
    d = matrices.shape[-1]
    stack = matrices.reshape(-1, d, d)
    return np.concatenate([function(stack[part]) for part in pieces(len(stack), d * d)])


def check_matrices(count: int, n_features: int, remedy: str = "Use fewer columns.") -> None:
    """Refuse to learn ``count`` full matrices on too many columns."""
    check_size("Columns² × matrices", count * n_features**2, MAX_MATRIX_CELLS, remedy)


def _inverse_root(covariances: Floats) -> Floats:
    return np.linalg.inv(np.linalg.cholesky(covariances))


def _no_scatters(k: int, d: int, covariance_type: str) -> Floats:
    """Zeros for each component's sum of squares. Tied components add to one sum."""
    shapes = {"full": (k, d, d), "tied": (1, d, d), "diag": (k, d), "spherical": (k, d)}
    return np.zeros(shapes[covariance_type])


def _owner(component: int, covariance_type: str) -> int:
    """Which of the scatters a component adds to."""
    return 0 if covariance_type == "tied" else component


def _scatter(residuals: Floats, weights: Floats, covariance_type: str) -> Floats:
    """Σ_i w_i·r_i·r_iᵀ or its diagonal, for ``residuals`` (d, n), which are overwritten."""
    if covariance_type not in MATRIX_TYPES:
        return np.square(residuals, out=residuals) @ weights
    residuals *= np.sqrt(weights)
    return residuals @ residuals.T


def _blocks(d: int, n: int) -> list[slice]:
    """Slices of n rows that have d columns."""
    step = max(_BLOCK_CELLS // d, _LEAST_BLOCK_ROWS)
    return [slice(start, start + step) for start in range(0, n, step)]


def _rows_that_count(pulls: Floats, d: int) -> Iterator[slice | Ints]:
    """Blocks of the rows that pull on a component. Among many components, few rows do."""
    rows = np.flatnonzero(pulls > _NEGLIGIBLE_PULL * pulls.max())
    few = len(rows) < len(pulls) / 2  # Otherwise picking them out costs what it saves.
    for block in _blocks(d, len(rows) if few else len(pulls)):
        checkpoint()
        yield rows[block] if few else block
