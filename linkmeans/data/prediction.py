"""How fitted clusters label new rows. Estimators and saved models share this arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.metric import centres_in_metric, in_metric, squared_distances
from linkmeans.data.named_metrics import as_points, metric_name
from linkmeans.data.result import Result

_BLOCK_CELLS = 2**22  # of the table of costs that is held at a time


@dataclass(frozen=True)
class Centres:
    """What the k-means methods have fitted. A row belongs to the nearest centre.

    Under a named metric, the centres and the ``X`` of the methods are points: see ``points_of``.
    """

    points: Floats  # (k, d)
    empty: Bools  # (k,) the clusters without rows
    metric: Floats | str | None = None  # as in ``Result``, with its ``factors``
    factors: Floats | None = None

    @classmethod
    def of(cls, result: Result) -> "Centres":
        empty = np.bincount(result.labels, minlength=len(result.centers)) == 0
        points = result.centers if result.centroids is None else result.centroids
        return cls(points, empty, result.metric, result.factors)

    def points_of(self, rows: np.ndarray) -> np.ndarray:
        """The points that stand for a user's ``rows``."""
        return as_points(rows, metric_name(self.metric))

    def squared_distances(self, X: np.ndarray) -> Floats:
        """(n, k), each in its cluster's metric."""
        # Measuring from a centre keeps a large offset out of the metric's products.
        origin = self.points[self.empty.argmin()]
        rows, centres = X - origin, centres_in_metric(self.points - origin, self.factors)
        if self.factors is None or len(self.factors) == 1:
            return squared_distances(in_metric(rows, self.factors), centres)
        # One metric at a time, since all of them at once would take k copies of the rows.
        pairs = zip(self.factors[:, None], centres[:, None], strict=True)
        return np.hstack([squared_distances(in_metric(rows, own), at) for own, at in pairs])

    def costs(self, X: np.ndarray) -> Floats:
        """(n, k). An empty cluster has no real centre, so only cannot-links drive a row there."""
        costs = self.squared_distances(X)
        costs[:, self.empty] = np.inf
        return costs


def cheapest_clusters(costs: Callable[[np.ndarray], Floats], X: np.ndarray, k: int) -> Ints:
    """Each row's cluster of least cost. ``costs`` maps a block of rows to their (rows, k) table."""
    step = _BLOCK_CELLS // k + 1
    blocks = (X[start : start + step] for start in range(0, len(X), step))
    return np.concatenate([costs(block).argmin(axis=1) for block in blocks])
