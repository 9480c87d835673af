"""How fitted clusters label new rows. Estimators and saved models share this arithmetic."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.distances import Distances
from linkmeans.data.matrices import Matrix, as_dense, cells_per_row, row_blocks
from linkmeans.data.named_metrics import NAMED_METRICS, metric_name
from linkmeans.data.result import Result


@dataclass(frozen=True)
class Centres:
    """What the k-means methods have fitted. A row belongs to the nearest centre.

    Under a named metric the centres are points, and the methods take rows that ``check`` accepts.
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

    def check(self, X: Matrix) -> None:
        """Refuse a row that the metric cannot measure."""
        if name := metric_name(self.metric):
            NAMED_METRICS[name].check_rows(X)

    def labels(self, X: Matrix, mapper: Callable[..., Iterable[Ints]] = map) -> Ints:
        """Each row's cluster of least cost. The ``mapper`` may spread the work over threads."""
        occupied = np.flatnonzero(~self.empty)
        distances = self._distances(X, occupied)

        def nearest(part: slice) -> Ints:
            return distances.nearest(self._points_of(X[part]))

        first, *others = self._parts(X)  # The first goes alone, to prepare what the threads share.
        return occupied[np.concatenate([nearest(first), *mapper(nearest, others)])]

    def least_costs(self, X: Matrix) -> Floats:
        """(n,) each row's squared distance to its centre."""
        distances = self._distances(X, np.flatnonzero(~self.empty))
        blocks = (self._points_of(X[part]) for part in self._parts(X))
        return np.concatenate([distances.to_nearest(block) for block in blocks])

    def costs(self, X: Matrix) -> Floats:
        """(n, k). An empty cluster has no real centre, so only cannot-links drive a row there."""
        occupied = np.flatnonzero(~self.empty)
        distances = self._distances(X, occupied)
        costs = np.full((X.shape[0], len(self.points)), np.inf)
        for part in self._parts(X):
            costs[part, occupied] = distances.table(self._points_of(X[part]))
        return costs

    def distances(self, X: Matrix) -> np.ndarray:
        """(n, k), each in its cluster's metric, and in the precision of ``X``."""
        distances = self._distances(X, np.arange(len(self.points)))
        table = np.empty((X.shape[0], len(self.points)), X.dtype)
        for part in self._parts(X):
            np.sqrt(distances.table(self._points_of(X[part])), out=table[part])
        return table

    def _distances(self, X: Matrix, clusters: Ints) -> Distances:
        factors = self.factors
        if factors is not None and len(factors) > 1:
            factors = factors[clusters]
        centres = self.points if len(clusters) == len(self.points) else self.points[clusters]
        return Distances(X, centres, self.points[self.empty.argmin()], factors)

    def _parts(self, X: Matrix) -> list[slice]:
        n, d = X.shape
        cells_each = cells_per_row(X) if self.factors is None else d  # A metric makes rows dense.
        return row_blocks(n, len(self.points) + cells_each)

    def _points_of(self, rows: Matrix) -> Matrix:
        name = metric_name(self.metric)
        return rows if name is None else NAMED_METRICS[name].to_points(rows)


def cheapest_clusters(costs: Callable[[Floats], Floats], X: Matrix, k: int) -> Ints:
    """Each row's cluster of least cost. ``costs`` maps a dense block of rows to their table."""
    parts = row_blocks(X.shape[0], k + X.shape[1])
    blocks = (as_dense(X[part]).astype(np.float64, copy=False) for part in parts)
    return np.concatenate([costs(block).argmin(axis=1) for block in blocks])
