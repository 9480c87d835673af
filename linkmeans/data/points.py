"""Weighted rows in a metric: the part of a problem that its SSE depends on."""

from typing import NamedTuple

from linkmeans.data.arrays import Floats
from linkmeans.data.matrices import Matrix


class Points(NamedTuple):
    X: Matrix  # (n, d), dense if there are factors
    weights: Floats  # (n,)
    factors: Floats | None  # (g, d, d) of the metrics, or None for the Euclidean one
