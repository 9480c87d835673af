"""The closures' means together with one clustering's centres: all that the moves know of space.

``operations`` lists what the moves may ask. There is an answer for each form of ``Means``.

numba's cache does not notice a change to this folder: delete ``local/__pycache__`` after one.
"""

from linkmeans.algorithms.local.geometry.dense import DenseGeometry
from linkmeans.algorithms.local.geometry.sparse import SparseGeometry
from linkmeans.algorithms.local.geometry.wide import WideGeometry
from linkmeans.data.means import Means, SparseMeans, WideMeans

Geometry = DenseGeometry | WideGeometry | SparseGeometry


def new_geometry(means: Means, k: int) -> Geometry:
    """For one thread. It shares the ``means``, and its k centres are at the origin."""
    if isinstance(means, SparseMeans):
        return SparseGeometry.allocate(means, k)
    if isinstance(means, WideMeans):
        return WideGeometry.allocate(means, k)
    return DenseGeometry.allocate(means.dense, k)
