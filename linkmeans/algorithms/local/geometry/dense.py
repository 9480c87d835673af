"""Dense means, with every distance computed from the differences of coordinates."""

import math
from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.local.geometry.operations import distance, locate
from linkmeans.algorithms.runtime.compiled import read_only
from linkmeans.data.arrays import Floats, Ints

_ROUNDING = 1e-14  # relative error of a cost: some dozens of units in the last place
_MANY_CENTRES = 16  # from here on, a loop along the centres fills the vector registers


class DenseOperations:
    """Those that read one mean at a time, wherever ``locate`` says that it is."""

    means: Floats
    centres: Floats
    centres_by_axis: Floats
    last_centres: Floats
    pull: Floats

    def set_centres(self, centres: Floats) -> None:
        self.centres[:] = centres
        if len(self.centres_by_axis) > 0:
            self.centres_by_axis[:] = centres.T

    def get_centres(self) -> Floats:
        return self.centres.copy()

    def distance(self, closure: int, cluster: int) -> float:
        mean, centre = self.means[locate(self, closure, cluster)], self.centres[cluster]
        total = 0.0
        for axis in range(len(mean)):
            total += (mean[axis] - centre[axis]) ** 2
        return total

    def rounding_error(self, closure: int, cluster: int, weight: float, cost: float) -> float:
        mean = self.means[locate(self, closure, cluster)]
        squared_norm = 0.0
        for axis in range(len(mean)):
            squared_norm += mean[axis] ** 2
        of_root = _ROUNDING * math.sqrt(weight * squared_norm)
        return _ROUNDING * cost + of_root * (math.sqrt(cost) + of_root)

    def shift_centre(self, closure: int, cluster: int, share: float) -> None:
        mean, centre = self.means[locate(self, closure, cluster)], self.centres[cluster]
        for axis in range(len(mean)):
            centre[axis] += share * (mean[axis] - centre[axis])
        for axis in range(len(self.centres_by_axis)):
            self.centres_by_axis[axis, cluster] = centre[axis]

    def set_centroids(self, labels: Ints, weights: Floats, mass: Floats) -> None:
        centres, sums = self.centres, self.last_centres
        k, d = centres.shape
        for j in range(k):
            for axis in range(d):
                sums[j, axis] = 0.0
        for closure in range(len(labels)):
            r, own = weights[closure], labels[closure]
            mean, total = self.means[locate(self, closure, own)], sums[own]
            for axis in range(d):
                total[axis] += r * mean[axis]
        for j in range(k):
            for axis in range(d):
                if mass[j] > 0:
                    centres[j, axis] = sums[j, axis] / mass[j]
                self.last_centres[j, axis] = centres[j, axis]
            for axis in range(len(self.centres_by_axis)):
                self.centres_by_axis[axis, j] = centres[j, axis]

    def record_drift(self, drift: Floats) -> None:
        k, d = self.centres.shape
        for j in range(k):
            step = 0.0
            for axis in range(d):
                step += (self.centres[j, axis] - self.last_centres[j, axis]) ** 2
                self.last_centres[j, axis] = self.centres[j, axis]
            drift[j] += math.sqrt(step)

    def add_pull(self, closure: int, cluster: int, weight: float) -> float:
        mean, centre = self.means[locate(self, closure, cluster)], self.centres[cluster]
        total = 0.0
        for axis in range(len(mean)):
            offset = mean[axis] - centre[axis]
            self.pull[axis] += weight * offset
            total += offset**2
        return total

    def take_pull(self, chain: Ints, cluster: int, weight: float) -> float:
        total = 0.0
        for axis in range(len(self.pull)):
            total += self.pull[axis] ** 2
            self.pull[axis] = 0.0
        return total


class _DenseArrays(NamedTuple):
    means: Floats  # (g, m, d)
    centres: Floats  # (k, d), each in its own metric's coordinates
    centres_by_axis: Floats  # (d, k) the centres again, or (0, k) unless they are many
    last_centres: Floats  # (k, d) the centres when their drift was last recorded
    pull: Floats  # (d,)


class DenseGeometry(_DenseArrays, DenseOperations):
    @classmethod
    def allocate(cls, means: Floats, k: int) -> "DenseGeometry":
        g, _, d = means.shape
        many = g == 1 and k >= max(_MANY_CENTRES, d)
        return cls(
            means=read_only(means),
            centres=np.zeros((k, d)),
            centres_by_axis=np.zeros((d if many else 0, k)),
            last_centres=np.zeros((k, d)),
            pull=np.zeros(d),
        )

    def locate(self, closure: int, cluster: int) -> tuple[int, int]:
        return cluster if len(self.means) > 1 else 0, closure

    def fill_distances(self, closure: int, out: Floats) -> None:
        mean, centres = self.means[0, closure], self.centres
        k, d = centres.shape
        done = 0
        if len(self.centres_by_axis) > 0:
            for j in range(k):
                out[j] = 0.0
            for axis in range(d):
                x = mean[axis]
                coordinates = self.centres_by_axis[axis]
                for j in range(k):
                    out[j] += (x - coordinates[j]) ** 2
            done = k
        while len(self.means) == 1 and done + 4 <= k:  # Four centres share each read of the mean.
            c0, c1, c2, c3 = centres[done], centres[done + 1], centres[done + 2], centres[done + 3]
            d0 = d1 = d2 = d3 = 0.0
            for axis in range(d):
                d0 += (mean[axis] - c0[axis]) ** 2
                d1 += (mean[axis] - c1[axis]) ** 2
                d2 += (mean[axis] - c2[axis]) ** 2
                d3 += (mean[axis] - c3[axis]) ** 2
            out[done], out[done + 1], out[done + 2], out[done + 3] = d0, d1, d2, d3
            done += 4
        for j in range(done, k):
            out[j] = distance(self, closure, j)

    def settle(self, closure: int, cluster: int, distances: Floats) -> float:
        return 0.0
