"""Sparse means. No operation on a closure costs more than its non-zeros, for each centre.

A distance is ‖x‖² − 2·x·c + ‖c‖², with ‖c‖² kept up to date. A centre is a scale times a column of
sums, so that (7) changes only the scale and the sums at the closure's non-zeros.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linkmeans.algorithms.local.geometry.operations import distance
from linkmeans.algorithms.runtime.compiled import inlined, read_only
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.means import SparseMeans

_ROUNDING = 1e-12  # of ‖x‖² + ‖c‖², which allows for many updates of the latter


class SparseGeometry(NamedTuple):
    first_entry: NDArray[np.int32]  # (m + 1,) of each closure
    column: NDArray[np.uint32]  # of each entry; unsigned, so numba does not wrap negative ones
    value: Floats  # of each entry
    norms: Floats  # (m,) squared

    sums: Floats  # (d, k)
    scales: Floats  # (k,)
    centre_norms: Floats  # (k,) squared
    steps: Floats  # (k,) the length of each centre's path since its drift was last recorded
    pull: Floats  # (d,) without the centre's part

    @classmethod
    def allocate(cls, means: SparseMeans, k: int) -> "SparseGeometry":
        matrix = means.matrix
        return cls(
            first_entry=read_only(matrix.indptr.astype(np.int32, copy=False)),
            column=read_only(matrix.indices.astype(np.int32, copy=False).view(np.uint32)),
            value=read_only(matrix.data),
            norms=read_only(means.squared_norms[0]),
            sums=np.zeros((matrix.shape[1], k)),
            scales=np.ones(k),
            centre_norms=np.zeros(k),
            steps=np.zeros(k),
            pull=np.zeros(matrix.shape[1]),
        )

    def set_centres(self, centres: Floats) -> None:
        self.sums[:] = centres.T
        self.scales[:] = 1.0
        self.centre_norms[:] = squared_norms(centres)

    def get_centres(self) -> Floats:
        return (self.sums * self.scales).T

    def distance(self, closure: int, cluster: int) -> float:
        product = _product(self, closure, cluster)
        return max(self.norms[closure] - 2 * product + self.centre_norms[cluster], 0.0)

    def fill_distances(self, closure: int, out: Floats) -> None:
        for j in range(len(out)):
            out[j] = 0.0
        for entry in _entries(self, closure):
            x, sums = self.value[entry], self.sums[self.column[entry]]
            for j in range(len(out)):
                out[j] += x * sums[j]
        norm = self.norms[closure]
        for j in range(len(out)):
            out[j] = max(norm - 2 * self.scales[j] * out[j] + self.centre_norms[j], 0.0)

    def settle(self, closure: int, cluster: int, distances: Floats) -> float:
        return 0.0

    def rounding_error(self, closure: int, cluster: int, weight: float, cost: float) -> float:
        return _ROUNDING * weight * (self.norms[closure] + self.centre_norms[cluster])

    def shift_centre(self, closure: int, cluster: int, share: float) -> None:
        norm, rest = self.norms[closure], 1 - share
        product = _product(self, closure, cluster)
        centre_norm = self.centre_norms[cluster]
        self.steps[cluster] += abs(share) * math.sqrt(max(norm - 2 * product + centre_norm, 0.0))
        self.centre_norms[cluster] = rest**2 * centre_norm + share * (
            2 * rest * product + share * norm
        )
        if rest > 0:
            self.scales[cluster] *= rest
        else:  # The cluster was empty.
            self.scales[cluster] = 1.0
            for axis in range(len(self.sums)):
                self.sums[axis, cluster] = 0.0
        factor = share / self.scales[cluster]
        for entry in _entries(self, closure):
            self.sums[self.column[entry], cluster] += factor * self.value[entry]

    def set_centroids(self, labels: Ints, weights: Floats, mass: Floats) -> None:
        d, k = self.sums.shape
        for axis in range(d):
            sums = self.sums[axis]
            for j in range(k):
                sums[j] = 0.0 if mass[j] > 0 else sums[j]
        for closure in range(len(labels)):
            own, r = labels[closure], weights[closure]
            for entry in _entries(self, closure):
                self.sums[self.column[entry], own] += r * self.value[entry]
        for j in range(k):
            if mass[j] > 0:
                self.scales[j] = 1 / mass[j]
            self.centre_norms[j] = self.steps[j] = 0.0
        for axis in range(d):
            sums = self.sums[axis]
            for j in range(k):
                self.centre_norms[j] += (self.scales[j] * sums[j]) ** 2

    def record_drift(self, drift: Floats) -> None:
        for j in range(len(drift)):
            drift[j] += self.steps[j]
            self.steps[j] = 0.0

    def add_pull(self, closure: int, cluster: int, weight: float) -> float:
        for entry in _entries(self, closure):
            self.pull[self.column[entry]] += weight * self.value[entry]
        return distance(self, closure, cluster)

    def take_pull(self, chain: Ints, cluster: int, weight: float) -> float:
        """‖p − w·c‖² = p·(p − 2·w·c) + w²·‖c‖², where p has non-zeros only where the chain has."""
        total = weight**2 * self.centre_norms[cluster]
        for place in range(len(chain)):
            for entry in _entries(self, chain[place]):
                axis = self.column[entry]
                centre = self.scales[cluster] * self.sums[axis, cluster]
                total += self.pull[axis] * (self.pull[axis] - 2 * weight * centre)
                self.pull[axis] = 0.0
        return max(total, 0.0)


@inlined
def _entries(geometry: SparseGeometry, closure: int) -> range:
    return range(geometry.first_entry[closure], geometry.first_entry[closure + 1])


@inlined
def _product(geometry: SparseGeometry, closure: int, cluster: int) -> float:
    """x·c"""
    total = 0.0
    for entry in _entries(geometry, closure):
        total += geometry.value[entry] * geometry.sums[geometry.column[entry], cluster]
    return geometry.scales[cluster] * total
