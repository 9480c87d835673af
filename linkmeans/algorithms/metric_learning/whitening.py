"""What both learners start from: the scatter inside the must-link closures, and its inverse root.

A learner finds a map L (d, d), whose metric is M = L·Lᵀ. Constant columns get no weight.
A soft link of weight w counts as 1 − exp(−w) of a hard one.
"""

from dataclasses import dataclass

import numpy as np

from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints, group_means
from linkmeans.data.constraints import Constraints
from linkmeans.data.matrices import dense_rows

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
    def of(cls, X: np.ndarray, constraints: Constraints) -> "Chunklets":
        sizes = np.bincount(constraints.closure_of)[constraints.closure_of]
        rows = np.flatnonzero(sizes > 1)
        closures, slots = np.unique(constraints.closure_of[rows], return_inverse=True)
        # Measuring from a member first keeps a large offset out of the means.
        residuals = dense_rows(X, rows) - X[constraints.first_rows[closures[slots]]]
        residuals -= group_means(residuals, np.ones(len(rows)), slots, len(closures))[slots]
        pairs, trust = trusted_soft_links(constraints, together=True)
        soft_residuals = differences_of(X, pairs) * np.sqrt(trust / 2)[:, None]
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


def differences_of(X: np.ndarray, pairs: Ints) -> Floats:
    """(len(pairs), d) in double precision."""
    return dense_rows(X, pairs[:, 0]) - X[pairs[:, 1]]


def scatter_of(vectors: np.ndarray, origin: Floats | None = None) -> Floats:
    """Σ v·vᵀ over the lines of ``vectors``, measured from the ``origin`` if there is one."""
    total = np.zeros((vectors.shape[1], vectors.shape[1]))
    for part in pieces(*vectors.shape):
        lines = vectors[part] if origin is None else vectors[part] - origin
        total += lines.T @ lines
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
