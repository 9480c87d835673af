"""The metrics M_j of (1a), checked and factored so that distances become Euclidean."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from linkmeans.data.arrays import Floats
from linkmeans.data.ranges import check_square

_ROUNDING = 1e-6  # wide enough for a matrix that was computed in float32
_NOISE = 4 * np.finfo(np.float64).eps  # of the largest eigenvalue: what eigh returns for a zero one


def check_metric(metric: Any, n_clusters: int, n_features: int) -> Floats | None:
    """None for the Euclidean metric, (1, d, d) for a shared one, else (k, d, d)."""
    if metric is None:
        return None
    square = (n_features, n_features)
    try:
        matrices = np.array(metric, dtype=np.float64, ndmin=3)
    except (TypeError, ValueError):
        matrices = np.empty(0)
    if matrices.shape not in ((1, *square), (n_clusters, *square)):
        raise ValueError(
            f"metric must be one {n_features}×{n_features} matrix, or {n_clusters} of them."
        )
    if not np.isfinite(matrices).all():
        raise ValueError("metric holds NaN or infinity.")
    for matrix in matrices:
        if matrix.any():
            check_square("The metric's largest entry", np.abs(matrix).max(), "the metric")
        slack = _ROUNDING * np.abs(matrix).max()
        if np.abs(matrix - matrix.T).max() > slack or np.linalg.eigvalsh(matrix)[0] < -slack:
            raise ValueError("metric must be symmetric and positive semidefinite.")
    matrices = (matrices + matrices.transpose(0, 2, 1)) / 2
    return matrices[:1] if (matrices == matrices[0]).all() else matrices


def metric_factors(metric: Floats) -> Floats:
    """L_j with M_j = L_j·L_jᵀ, so that ‖v‖²_Mj = ‖v·L_j‖²."""
    return np.array([_factor(matrix) for matrix in metric])


def _factor(matrix: Floats) -> Floats:
    # Factoring at a unit diagonal keeps columns of very different units accurate.
    scales = np.sqrt(matrix.diagonal().clip(0))[:, None]
    divisors = np.where(scales > 0, scales, np.inf)
    values, vectors = np.linalg.eigh(matrix / divisors / divisors.T)
    if values[0] < -_ROUNDING * values[-1]:
        # A diagonal entry is rounding noise, which that scaling has spread to the other columns.
        scales = np.ones_like(scales)
        values, vectors = np.linalg.eigh(matrix)
    return scales * vectors * np.sqrt(np.where(values > _NOISE * values[-1], values, 0.0))


def in_metric(vectors: Floats, factors: Floats | None) -> Floats:
    """(g, n, d): the vectors in each metric's coordinates, with g = 1 for a shared metric."""
    return vectors[None] if factors is None else vectors @ factors


def centres_in_metric(centres: Floats, factors: Floats | None) -> Floats:
    """(k, d): each of the k centres in the coordinates of its own cluster's metric."""
    if factors is None:
        return centres
    return (centres[:, None] @ factors)[:, 0]


def squared_distances(points: Floats, centres: Floats) -> Floats:
    """(n, k), from the results of ``in_metric`` and of ``centres_in_metric``."""
    if len(points) == 1:
        return cdist(points[0], centres, "sqeuclidean")
    by_cluster = zip(points, centres, strict=True)
    return np.hstack([cdist(own, centre[None], "sqeuclidean") for own, centre in by_cluster])
