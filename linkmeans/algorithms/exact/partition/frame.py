"""The coordinates and units in which the set-partitioning bound works."""

import math
from dataclasses import replace

import numpy as np

from linkmeans.algorithms.exact.partition.gains import Items
from linkmeans.data.arrays import Floats, squared_norms
from linkmeans.data.closures import Closures
from linkmeans.data.means import DenseMeans

MAX_AXES = 100  # above which finding them is not worth its time
_PADDING = 1e-6  # of the widest side, around the closures
_LOAD_PRICE_ROOM = 1e3  # times what any closure can cost for its load
_LEAST_LOAD = 1e-6  # of the mean load; smaller ones do not widen that room


class Frame:
    """Principal axes, on which a closure of the root weighs 1 and costs 1 on average.

    Clusters with the same size limits are of one *kind*. Leaving out axes can only lower an SSE,
    so it keeps at most ``max_axes``, and drops the last while they hold a ``negligible`` share.
    """

    def __init__(
        self, root: Closures, sse: float, negligible: float = 0.0, max_axes: int = MAX_AXES
    ) -> None:
        weights = root.weights / root.weights.mean()
        self.weight_unit = float(root.weights.mean())
        self.cost = len(root)  # of the incumbent
        self.cost_unit = sse / self.cost
        self.length_unit = math.sqrt(self.cost_unit) / math.sqrt(self.weight_unit)
        self.origin = weights @ root.means[0] / len(root)
        centred = (root.means[0] - self.origin) / self.length_unit * np.sqrt(weights)[:, None]
        _, lengths, axes = np.linalg.svd(np.linalg.qr(centred, mode="r"), full_matrices=False)
        tails = np.cumsum(lengths[::-1] ** 2) / self.cost
        self.n_axes = int(np.clip(np.count_nonzero(tails >= negligible), 1, max_axes))
        self.rotation = axes[: self.n_axes].T
        # An axis counts by its spread, up to that of a cluster.
        spreads = np.minimum(lengths / math.sqrt(len(root)), 1.0)
        self.n_directions = float(spreads.sum() ** 2 / (spreads @ spreads))
        self.norm = math.sqrt(weights @ squared_norms(root.means[0] / self.length_unit))

        points = self.points(root)
        padding = _PADDING * max(np.ptp(points, axis=0).max(), 1.0)
        self.box = np.array([points.min(axis=0) - padding, points.max(axis=0) + padding])

        self.load_unit = 1.0
        limits = np.zeros((root.n_clusters, 2))
        if root.sizes is not None:
            self.load_unit = float(root.sizes.loads.mean()) or 1.0
            limits = np.column_stack([root.sizes.lower, root.sizes.upper]) / self.load_unit
        self.limits, kinds, self.counts = np.unique(
            limits, axis=0, return_inverse=True, return_counts=True
        )
        self.kinds = kinds.ravel()  # of each cluster

    def points(self, closures: Closures) -> Floats:
        """(m, axes) the closures' means. The weightless lie at the origin."""
        offsets = np.where(closures.weights[:, None] > 0, closures.means[0] - self.origin, 0.0)
        return offsets / self.length_unit @ self.rotation

    def unframed(self, points: Floats) -> Floats:
        """The inverse of ``points``."""
        return points @ self.rotation.T * self.length_unit + self.origin

    def projected(self, closures: Closures) -> Closures:
        """The closures without what the axes that were left out hold."""
        if self.n_axes == len(self.origin):
            return closures
        means = self.unframed(self.points(closures))
        return replace(closures, stored_means=DenseMeans(means[None]))

    def items(self, closures: Closures, rng: np.random.Generator) -> Items:
        """The closures as the kernels take them."""
        points, weights = self.points(closures), closures.weights / self.weight_unit
        loads, max_load_price = np.zeros(len(closures)), 0.0
        if closures.sizes is not None:
            loads = closures.sizes.loads / self.load_unit
            costs = weights * squared_norms(self.box[1] - self.box[0]) + 1
            per_load = costs[loads > 0] / loads[loads > 0].clip(min=_LEAST_LOAD)
            max_load_price = _LOAD_PRICE_ROOM * float(per_load.max(initial=1.0))
        # In a random order, few links have to wait for each other in the checker's sweeps.
        links = rng.permutation(closures.cannot_link).astype(np.int64)
        lower, upper = self.limits.T.copy()
        limits = lower, upper, float(loads.sum()), max_load_price
        return Items(points, points.T.copy(), weights, loads, links, *limits)
