"""What size limits imply for a bound: the tightest limits, and nodes that cannot keep them."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from linkmeans.algorithms.exact.bounding import UNIT_ROUNDOFF
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.sizes import SizeLimits

_SLACK = 16  # roundings for each row and cluster, where the checker allows 8


def implied_limits(sizes: SizeLimits) -> SizeLimits:
    """Finite limits without a tolerance, which every valid clustering of the rows keeps."""
    total, n_terms = sizes.loads.sum(), len(sizes.loads) + len(sizes.lower)
    if sizes.step and total * len(sizes.lower) < 2**53:  # All sums are exact.
        tight = sizes.tightened()
        lower, upper, slack = tight.lower, tight.upper.clip(max=total), 0.0
    else:
        lower = (sizes.lower - sizes.tolerance).clip(min=0)
        upper = (sizes.upper + sizes.tolerance).clip(max=total)
        slack = _SLACK * UNIT_ROUNDOFF * n_terms * len(lower) * total
    # A cluster takes what the others cannot, and leaves them what they need.
    least = np.maximum(lower, total - (upper.sum() - upper)) - slack
    most = np.minimum(upper, total - (lower.sum() - lower)) + slack
    return replace(sizes, lower=least.clip(min=0), upper=most, tolerance=0.0)


def best_numbers(loads: Floats, sizes: SizeLimits) -> tuple[Ints, bool]:
    """The numbers with which k clusters miss the limits least, and whether they keep them."""
    misses = np.maximum(sizes.lower - loads[:, None], loads[:, None] - sizes.upper).clip(min=0)
    clusters, numbers = linear_sum_assignment(misses)
    return numbers, not misses[clusters, numbers].any()


def cannot_keep_limits(closures: Closures) -> bool:
    """Whether a closure is too heavy, or the closures are the clusters and do not fit."""
    sizes, m, k = closures.sizes, len(closures), closures.n_clusters
    if sizes is None:
        return False
    if sizes.loads.max() > sizes.upper.max():
        return True
    all_apart = m <= k and len(closures.cannot_link) == m * (m - 1) // 2
    return all_apart and not best_numbers(np.append(sizes.loads, np.zeros(k - m)), sizes)[1]
