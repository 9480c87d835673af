"""How much each column varies."""

import numpy as np

from linkmeans.data.arrays import Floats


def column_variances(X: Floats, weights: Floats | None) -> Floats:
    """Exactly zero for a constant column."""
    shifted = X - X[0]
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    shifted -= shares @ shifted
    return shares @ np.square(shifted, out=shifted)


def standardiser(X: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The mean, and the factors that give each column variance 1, or 0 if it is constant."""
    spreads = np.sqrt(column_variances(X, weights))
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
    return np.average(X, axis=0, weights=weights), scales


def dominant_column(X: Floats, weights: Floats | None) -> tuple[int, float] | None:
    """A column whose unit gives it most of the variance, and its share."""
    variances = column_variances(X, weights)
    share = variances.max() / (variances.sum() or 1.0)
    varying = np.count_nonzero(variances)
    dominates = varying > 1 and share > (0.9 if varying == 2 else 0.75)
    return (int(variances.argmax()), float(share)) if dominates else None
