"""Whether a learner starts from standardised columns, or from the columns as they are.

Standardising makes a table's units irrelevant. It ruins word weights and principal components,
whose weak columns are weak for a reason: a word of two texts would count as much as any other.
"""

import numpy as np

from linkmeans.data.arrays import Bools, Floats
from linkmeans.data.matrices import column_blocks
from linkmeans.data.scaling import Scaling

# Few tables of separate measurements have so many columns, and few vectors have fewer.
_WIDE_COLUMNS = 50
# The variance must be spread over so many columns. Fifty principal components of text give 20.
_LEAST_EFFECTIVE_COLUMNS = 10
# The widest range of a column, over the lower decile of the ranges. Units differ by more.
_MOST_RANGE_RATIO = 50
_SPARSE_SHARE = 0.2  # of cells that are not zero; counts of words have far fewer


def is_wide(scales: Floats) -> bool:
    """Whether many columns vary. A constant one has the scale 0."""
    return bool(np.count_nonzero(scales) >= _WIDE_COLUMNS)


def column_scales(X: np.ndarray, standardize: bool | None) -> Floats:
    """(d,) factors for the columns: each one's own, or one for all. A constant column gets 0.

    By default there is one for all if the data is wide and its columns seem to share a unit.
    """
    blocks = (X[:, part].astype(np.float64, copy=False) for part in column_blocks(*X.shape))
    scales = np.concatenate([Scaling.standard(block).factors for block in blocks])
    varying = scales > 0
    if standardize or not varying.any():
        return scales
    least_scale = scales[varying].min()  # that of the column that varies most
    variances = (least_scale / scales[varying]) ** 2
    if standardize is None and not (is_wide(scales) and _share_a_unit(X, varying, variances)):
        return scales
    return np.where(varying, least_scale / np.sqrt(variances.mean()), 0.0)


def _share_a_unit(X: np.ndarray, varying: Bools, variances: Floats) -> bool:
    """No few columns dominate, and all have like ranges or the data is mostly zeros."""
    effective_columns = variances.sum() ** 2 / (variances @ variances)
    if effective_columns < _LEAST_EFFECTIVE_COLUMNS:
        return False
    if np.count_nonzero(X, axis=0)[varying].mean() < _SPARSE_SHARE * len(X):
        return True
    ranges = (X.max(axis=0).astype(np.float64) - X.min(axis=0))[varying]
    return bool(ranges.max() <= _MOST_RANGE_RATIO * np.quantile(ranges, 0.1))
