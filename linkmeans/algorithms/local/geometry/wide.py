"""Dense means in many columns, *screened* by one matrix product in single precision.

The product gives ‖x‖² − 2·x·c + ‖c‖² for all closures and centres, some twenty times as fast as
their differences would. These estimates age as the centres move. They only tell a sweep which few
centres are near; it ``settle``s those, so every gain is exact. Fresh estimates are never too high,
so a sweep that moves nothing right after a screening has missed nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linkmeans.algorithms.local.geometry.dense import DenseOperations
from linkmeans.algorithms.local.geometry.operations import distance
from linkmeans.algorithms.runtime.compiled import read_only
from linkmeans.data.arrays import Bools, Floats, Ints, squared_norms
from linkmeans.data.means import NOT_HELD, WideMeans

_LEAST_CENTRES = 8  # A sweep settles two distances of each closure, so fewer leave little to save.
# The table of products may be a few times as large as the means, or else of this size.
_MOST_CENTRES_PER_COLUMN = 4
_AFFORDABLE_TABLE = 100_000_000  # closures × centres: 400 MB

_SINGLE_ROUNDING = 2.0**-24
_UNDERFLOW = 1e-30  # of the squared unit: more than single precision can lose that way
_LEAST_ESTIMATE = 100  # in errors; a smaller one is no use, and is settled at once


def is_screened(m: int, d: int, k: int) -> bool:
    """Whether screening pays, and its table is affordable."""
    return k >= _LEAST_CENTRES and (k <= _MOST_CENTRES_PER_COLUMN * d or m * k <= _AFFORDABLE_TABLE)


class _WideArrays(NamedTuple):
    # As in ``WideMeans``.
    held: Floats
    place: Ints
    rows: NDArray[np.float32]
    row: Ints
    origin: Floats
    norms: Floats  # (m,) squared
    rounded: NDArray[np.float32]
    unit: float

    means: Floats  # (1, 1, d) that of the closure that was last read
    last_read: Ints  # (1,)

    # As in ``DenseGeometry``.
    centres: Floats
    centres_by_axis: Floats
    last_centres: Floats
    pull: Floats

    # The last screening.
    screened_centres: Floats  # (k, d)
    centre_norms: Floats  # (k,) squared
    products: NDArray[np.float32]  # (m, k) in the squared ``unit``, or (0, k) without screening
    settled: Bools  # (k,) which of the last closure's distances are exact


class WideGeometry(_WideArrays, DenseOperations):
    @classmethod
    def allocate(cls, means: WideMeans, k: int) -> "WideGeometry":
        _, m, d = means.shape
        n_screened = m if is_screened(m, d, k) else 0
        return cls(
            held=read_only(means.held),
            place=read_only(means.place),
            rows=read_only(means.rows),
            row=read_only(means.row),
            origin=read_only(means.origin),
            norms=read_only(means.squared_norms[0]),
            rounded=read_only(means.rounded.values[:n_screened]),
            unit=means.rounded.unit,
            means=np.zeros((1, 1, d)),
            last_read=np.array([-1]),
            centres=np.zeros((k, d)),
            centres_by_axis=np.zeros((0, k)),
            last_centres=np.zeros((k, d)),
            pull=np.zeros(d),
            screened_centres=np.zeros((k, d)),
            centre_norms=np.zeros(k),
            products=np.zeros((n_screened, k), np.float32),
            settled=np.zeros(k, bool),
        )

    def screen(self) -> None:
        """Bring the estimates up to date."""
        if np.array_equal(self.centres, self.screened_centres):
            return
        self.screened_centres[:] = self.centres
        self.centre_norms[:] = squared_norms(self.centres)
        centres = (self.centres / self.unit).astype(np.float32)
        np.matmul(self.rounded, centres.T, out=self.products)

    def locate(self, closure: int, cluster: int) -> tuple[int, int]:
        if self.last_read[0] != closure:
            self.last_read[0] = closure
            mean, place = self.means[0, 0], self.place[closure]
            if place == NOT_HELD:
                row = self.rows[self.row[closure]]
                for axis in range(len(mean)):
                    mean[axis] = row[axis] - self.origin[axis]
            else:
                for axis in range(len(mean)):
                    mean[axis] = self.held[place, axis]
        return 0, 0

    def fill_distances(self, closure: int, out: Floats) -> None:
        # A sum of d products is off by at most d + 2 roundings of ‖x‖·‖c‖ ≤ (‖x‖² + ‖c‖²)/2.
        error = (len(self.origin) + 2) * _SINGLE_ROUNDING
        norm, squared_unit = self.norms[closure], self.unit**2
        least = _LEAST_ESTIMATE * (2 * error * norm + _UNDERFLOW * squared_unit)
        n_useless = len(out)
        if len(self.products) > 0:
            products, n_useless = self.products[closure], 0
            for j in range(len(out)):
                norms = (1 - error) * (norm + self.centre_norms[j])
                out[j] = norms - 2 * squared_unit * products[j]
                self.settled[j] = False
                n_useless += out[j] < least
        if n_useless > 0:
            for j in range(len(out)):
                if len(self.products) == 0 or out[j] < least:
                    out[j] = distance(self, closure, j)
                    self.settled[j] = True

    def settle(self, closure: int, cluster: int, distances: Floats) -> float:
        if self.settled[cluster]:
            return 0.0
        self.settled[cluster] = True
        estimate = distances[cluster]
        distances[cluster] = distance(self, closure, cluster)
        return distances[cluster] - estimate
