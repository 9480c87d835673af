"""How much each column varies, and the fitted scaling that gives all the same variance."""

from dataclasses import dataclass

import numpy as np

from linkmeans.data.arrays import Floats


@dataclass(frozen=True)
class Scaling:
    """The map x → (x − ``origin``)·``factors``, column by column."""

    origin: Floats  # (d,)
    factors: Floats  # (d,)

    @classmethod
    def standard(cls, X: Floats, weights: Floats | None = None) -> "Scaling":
        """To mean 0 and variance 1. A constant column gets the factor 0, and so has no say."""
        deviations = standard_deviations(X, weights)
        factors = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
        return cls(np.average(X, axis=0, weights=weights), factors)

    @classmethod
    def identity(cls, n_columns: int) -> "Scaling":
        return cls(np.zeros(n_columns), np.ones(n_columns))

    def apply(self, X: np.ndarray) -> Floats:
        scaled = X - self.origin
        scaled *= self.factors
        return scaled


def standard_deviations(X: Floats, weights: Floats | None = None) -> Floats:
    """(d,), exactly zero for a column that is constant on the rows of positive weight."""
    if weights is None:
        weights = np.ones(len(X))
    shares = weights / weights.sum()
    offsets = X - X[weights.argmax()]
    offsets[weights == 0] = 0.0
    offsets -= shares @ offsets
    # In units of the largest offset no square underflows, and a power of two rounds nothing.
    units = np.ldexp(1.0, np.frexp(np.maximum(offsets.max(axis=0), -offsets.min(axis=0)))[1])
    offsets /= units
    return np.sqrt(shares @ np.square(offsets, out=offsets)) * units
