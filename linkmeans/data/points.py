"""Weighted rows in a metric: the part of a problem that its SSE depends on."""

from typing import NamedTuple

from linkmeans.data.arrays import Floats


class Points(NamedTuple):
    X: Floats  # (n, d)
    weights: Floats  # (n,)
    factors: Floats | None  # (g, d, d) of the metrics, or None for the Euclidean one
