"""Relevant component analysis (Bar-Hillel, Hertz, Shental and Weinshall 2005)."""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.metric_learning.whitening import Chunklets, scatter_of, whitening_map
from linkmeans.algorithms.runtime.pieces import until
from linkmeans.data.arrays import Floats
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline


class RCAFit(NamedTuple):
    factor: Floats  # (d, d) L, for the metric L·Lᵀ
    shrinkage: float
    in_time: bool


def rca(
    X: np.ndarray,
    constraints: Constraints,
    scales: Floats,
    shrinkage: float | None,
    deadline: Deadline,
) -> RCAFit:
    """Whiten by the covariance inside the must-link closures. Out of time, only scale."""
    with until(deadline):
        chunklets = Chunklets.of(X, constraints)
        covariance = scatter_of(chunklets.residuals * scales)
        n_linked_rows = chunklets.degrees_of_freedom + chunklets.count
        if n_linked_rows > 0:
            covariance /= n_linked_rows
        factor, used = whitening_map(covariance, scales, chunklets.degrees_of_freedom, shrinkage)
        return RCAFit(factor, used, in_time=True)
    return RCAFit(np.diag(scales), 1.0, in_time=False)
