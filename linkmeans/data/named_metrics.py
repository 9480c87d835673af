"""Metrics with a name. Each maps the user's rows to the points that are clustered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from linkmeans.data import directions, geography
from linkmeans.data.arrays import Floats
from linkmeans.data.matrices import Matrix


@dataclass(frozen=True)
class NamedMetric:
    """The distance of two rows is the Euclidean distance of their points."""

    check_rows: Callable[[Matrix], None]  # It refuses rows that have no point.
    to_points: Callable[[Matrix], Matrix]  # in double precision
    to_kept_points: Callable[[Matrix], Matrix]  # the same, in the precision that a fit holds them
    to_rows: Callable[[Floats], Floats]  # gives a mean of points in the user's columns
    check_table: Callable[[Matrix, Sequence[Any] | None], None]  # of a fit: rows and column names
    unit: str  # of distances


NAMED_METRICS = {
    "cosine": NamedMetric(
        check_rows=directions.refuse_zero_rows,
        to_points=directions.to_unit_vectors,
        to_kept_points=directions.unit_vectors_to_keep,
        to_rows=lambda means: means,
        check_table=lambda rows, columns: None,
        unit="",
    ),
    "geographic": NamedMetric(
        check_rows=geography.refuse_non_places,
        to_points=geography.to_space,
        to_kept_points=geography.to_space,
        to_rows=geography.to_degrees,
        check_table=geography.refuse_misread,
        unit="km",
    ),
}


def metric_name(metric: Any) -> str | None:
    """The key of a named ``metric``. None stands for all that leave the rows as they are."""
    if callable(metric):
        raise _unusable(f"the function or class {getattr(metric, '__name__', metric)}")
    if not isinstance(metric, str) or metric == "euclidean":
        return None
    if metric == "precomputed":
        raise _unusable(
            '"precomputed"',
            " Pass the rows themselves. If you have only their distances, turn those into "
            "coordinates first, as by scikit-learn's MDS.",
        )
    if metric in ("l2", "sqeuclidean"):
        raise _unusable(repr(metric), ' That one is called "euclidean" here.')
    if metric not in NAMED_METRICS:
        raise _unusable(repr(metric))
    return metric


def _unusable(what: str, remedy: str = "") -> ValueError:
    names = ", ".join(f'"{name}"' for name in ("euclidean", *NAMED_METRICS))
    return ValueError(
        f"metric must be {names}, a matrix or a learner such as RCA(), not {what}. k-means sums "
        f"squared Euclidean distances to means, of the rows or of a map of them.{remedy}"
    )


def as_points(rows: Matrix, name: str | None) -> Matrix:
    """The points that a fit clusters for the ``rows``, under the metric of that ``name``."""
    if name is None:
        return rows
    NAMED_METRICS[name].check_rows(rows)
    return NAMED_METRICS[name].to_kept_points(rows)


def as_rows(points: Floats, name: str | None) -> Floats:
    """The way back, for centres."""
    return points if name is None else NAMED_METRICS[name].to_rows(points)
