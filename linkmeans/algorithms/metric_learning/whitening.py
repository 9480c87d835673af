"""What both learners start from: the scatter inside the must-link closures, and its inverse root.

A learner finds a map L (d, d), whose metric is M = L·Lᵀ. Constant columns get no weight.
A soft link of weight w counts as 1 − exp(−w) of a hard one.
"""

from dataclasses import dataclass

import numpy as np

from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints, group_means
from linkmeans.data.constraints import Constraints

SINGULAR = 1e-10  # an eigenvalue below this share of the mean one is rounding


@dataclass(frozen=True)
class Chunklets:
    """The closures of several rows, as Bar-Hillel et al. call them.

    A soft must-link adds one line, with the scatter of a closure of two.
    """

    residuals: Floats  # (lines, d) each row less its closure's mean
    sizes: Floats  # (lines,) of each line's closure
    count: int  # of the closures
    degrees_of_freedom: float

    @classmethod
    def of(cls, X: Floats, constraints: Constraints) -> "Chunklets":
        sizes = np.bincount(constraints.closure_of)[constraints.closure_of]
        rows = np.flatnonzero(sizes > 1)
        closures, slots = np.unique(constraints.closure_of[rows], return_inverse=True)
        # Measuring from a member first keeps a large offset out of the means.
        residuals = X[rows] - X[constraints.first_rows[closures[slots]]]
        residuals -= group_means(residuals, np.ones(len(rows)), slots, len(closures))[slots]
        pairs, trust = trusted_soft_links(constraints, together=True)
        soft_residuals = (X[pairs[:, 0]] - X[pairs[:, 1]]) * np.sqrt(trust / 2)[:, None]
        return cls(
            residuals=np.vstack([residuals, soft_residuals]),
            sizes=np.concatenate([sizes[rows], np.full(len(pairs), 2.0)]),
            count=len(closures),
            degrees_of_freedom=len(rows) - len(closures) + trust.sum(),
        )


def trusted_soft_links(constraints: Constraints, together: bool) -> tuple[Ints, Floats]:
    """The soft links of one kind, and the share of a hard link that each counts as."""
    chosen = constraints.soft_together == together
    return constraints.soft_pairs[chosen], -np.expm1(-constraints.soft_weights[chosen])


def scatter_of(vectors: Floats) -> Floats:
    """Σ v·vᵀ over the lines of ``vectors``."""
    total = np.zeros((vectors.shape[1], vectors.shape[1]))
    for part in pieces(*vectors.shape):
        total += vectors[part].T @ vectors[part]
    return total


def whitening_map(
    scatter: Floats,
    scales: Floats,
    degrees_of_freedom: float,
    shrinkage: float | None,
    only_if_singular: bool = False,
) -> tuple[Floats, float]:
    """A map that whitens (1 − λ)·C + λ·T, and λ, which by default is d / (d + the freedom).

    C is the ``scatter`` of the columns, once they are multiplied by ``scales``. T is the
    identity there, scaled to the size of C.
    """
    varying = np.flatnonzero(scales)
    block = np.ix_(varying, varying)
    d = len(varying)
    checkpoint()
    values, vectors = np.linalg.eigh(scatter[block])
    if values.sum() <= np.finfo(float).eps:  # The links say nothing, which leaves the scales.
        values = np.ones(d)
        shrinkage = 1.0
    else:
        least = SINGULAR * values.mean()
        if shrinkage is None:
            needless = only_if_singular and values[0] > least
            shrinkage = 0.0 if needless else d / (d + degrees_of_freedom)
        values = np.maximum((1 - shrinkage) * values + shrinkage * values.mean(), least)
    inverse_root = vectors / np.sqrt(values) @ vectors.T
    whitener = np.zeros_like(scatter)
    whitener[block] = inverse_root * scales[varying, None]
    return whitener, shrinkage
