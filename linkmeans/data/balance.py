"""The size limits that keep every cluster's load near the mean."""

import heapq
import math
from numbers import Real
from typing import Any

import numpy as np

from linkmeans.data.arrays import Floats

_DECIMALS = 9  # to which a number of rows is rounded first, so that 1.1 · 10 rows are 11


def balanced_limits(percent: Any, loads: Floats, k: int) -> tuple[float, float]:
    """``size_min`` and ``size_max`` for loads within so many ``percent`` of their mean.

    Rows of equal load may always be split as evenly as whole rows allow. With uneven loads a
    percentage holds as it stands, and 0 asks for the evenness of ``dealt_out``.
    """
    is_number = isinstance(percent, Real) and not isinstance(percent, bool)
    if not (is_number and 0 <= percent < math.inf):
        raise ValueError(f"balance must be a percentage of 0 or more, such as 5, not {percent!r}.")
    below, above = max(1 - float(percent) / 100, 0.0), 1 + float(percent) / 100
    carried = loads[loads > 0]
    if np.ptp(carried) == 0:
        rows = len(carried) / k
        fewest = min(math.ceil(round(below * rows, _DECIMALS)), math.floor(rows))
        most = max(math.floor(round(above * rows, _DECIMALS)), math.ceil(rows))
        return float(fewest * carried[0]), float(most * carried[0])
    if percent == 0:
        totals = dealt_out(carried, k)
        return min(totals), max(totals)
    mean = float(loads.sum()) / k
    return below * mean, above * mean


def dealt_out(loads: Floats, k: int) -> list[float]:
    """The k totals when each load, from the heaviest down, goes to the lightest cluster so far.

    This is Graham's (1969) rule. Finding the most even split of all is NP-hard.
    """
    totals = [0.0] * k
    for load in np.sort(loads)[::-1].tolist():
        heapq.heapreplace(totals, totals[0] + load)
    return totals


def enough_balance(loads: Floats, k: int) -> int:
    """A whole percentage within which the ``loads`` can be split."""
    return math.ceil(100 * np.abs(np.array(dealt_out(loads, k)) / (loads.sum() / k) - 1).max())
