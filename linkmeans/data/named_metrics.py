"""Metrics with a name. Each maps the user's rows to the points that are clustered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from linkmeans.data import geography
from linkmeans.data.arrays import Floats


@dataclass(frozen=True)
class NamedMetric:
    """The distance of two rows is the Euclidean distance of their points."""

    to_points: Callable[[np.ndarray], Floats]  # It refuses rows that have no point.
    to_rows: Callable[[Floats], Floats]  # gives a mean of points in the user's columns
    check_table: Callable[[Floats, Sequence[Any] | None], None]  # of a fit: rows and column names
    unit: str  # of distances


NAMED_METRICS = {
    "geographic": NamedMetric(
        geography.to_space, geography.to_degrees, geography.refuse_misread, "km"
    ),
}


def metric_name(metric: Any) -> str | None:
    """The key of a named ``metric``. None stands for all that leave the rows as they are."""
    if not isinstance(metric, str) or metric == "euclidean":
        return None
    if metric not in NAMED_METRICS:
        names = ", ".join(f'"{name}"' for name in ("euclidean", *NAMED_METRICS))
        raise ValueError(f"metric must be {names} or a matrix, not {metric!r}.")
    return metric


def as_points(rows: np.ndarray, name: str | None) -> np.ndarray:
    """The points that stand for the ``rows`` under the metric of that ``name``."""
    return rows if name is None else NAMED_METRICS[name].to_points(rows)


def as_rows(points: Floats, name: str | None) -> Floats:
    """The way back, for centres."""
    return points if name is None else NAMED_METRICS[name].to_rows(points)
