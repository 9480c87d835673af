"""Places on the Earth as points in space, where the date line and the poles are nothing special."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import cosdg, sindg

from linkmeans.data.arrays import Floats

EARTH_RADIUS = 6371.0088  # km, the mean
AXES = ("latitude", "longitude")

_RANGES = np.array([[-90, 90], [-180, 360]])  # Longitudes may count from -180 or from 0.
_WORDS = {
    "latitude": {"lat", "latitude", "latitud", "latitudine", "breitengrad"},
    "longitude": {"lon", "lng", "long", "longitude", "longitud", "longitudine", "längengrad"},
}
_STANDARDIZED = 1e-6  # how near to mean 0 and variance 1 only a scaler brings real places


def refuse_non_places(places: np.ndarray) -> None:
    """Refuse rows that are not (latitude, longitude) in degrees."""
    if places.shape[1] != len(AXES):
        raise ValueError(
            "The geographic metric needs two columns, latitude and longitude in degrees, but X has "
            f"{places.shape[1]}."
        )
    if fault := first_fault(places):
        row, _, what = fault
        raise ValueError(f"In row {row}, {what} Give (latitude, longitude), in degrees.")


def to_space(places: np.ndarray) -> Floats:
    """(n, 3) the unit vectors of (latitude, longitude) in degrees, times the Earth's radius."""
    latitude, longitude = places.T.astype(np.float64)
    ring = cosdg(latitude)  # exactly 0 at the poles
    directions = [ring * cosdg(longitude), ring * sindg(longitude), sindg(latitude)]
    return EARTH_RADIUS * np.column_stack(directions)


def to_degrees(points: Floats) -> Floats:
    """(n, 2) the places right above the ``points``, with longitudes from -180 to 180."""
    x, y, z = points.T + 0.0  # which turns -0.0 into 0.0
    return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))


def first_fault(places: np.ndarray) -> tuple[int, int, str] | None:
    """The row and column of the first value that is out of range, and what is wrong with it."""
    outside = (places < _RANGES[:, 0]) | (places > _RANGES[:, 1])
    if not outside.any():
        return None
    row, axis = np.argwhere(outside)[0].tolist()
    what = "the {} {:.10g} is not between {} and {}."
    what = what.format(AXES[axis], places[row, axis], *_RANGES[axis])
    if axis == 0 and (np.abs(places[:, 1]) <= _RANGES[0, 1]).all():
        what += " The two columns may be swapped."
    return row, axis, what


def axis_named(column: Any) -> str | None:
    """Which of the ``AXES`` a column's name speaks of, as "Lat" and "shopLongitude" do."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column))
    words = re.findall(r"[^\W\d_]+", spaced.casefold())
    if "long" in words[:-1] and words[-1] not in ("deg", "degrees"):  # as in "long haul"
        words.remove("long")
    axes = [axis for axis in AXES if _WORDS[axis].intersection(words)]
    return axes[0] if len(axes) == 1 else None


def are_swapped(columns: Sequence[Any]) -> bool:
    """Whether the names of two columns put the longitude first."""
    return axis_named(columns[0]) == "longitude" or axis_named(columns[1]) == "latitude"


def refuse_misread(places: Floats, columns: Sequence[Any] | None) -> None:
    """Refuse two columns that are in range, but plainly not (latitude, longitude) in degrees."""
    if columns is not None and are_swapped(columns):
        raise ValueError(
            f"The geographic metric takes the latitude first, but the columns are {columns[0]!r} "
            f"and {columns[1]!r}. Swap them."
        )
    places = places.astype(np.float64, copy=False)
    moments = np.concatenate([places.mean(axis=0), places.std(axis=0) - 1])
    # Places that are all at ±1° have those moments too.
    if np.abs(moments).max() < _STANDARDIZED and not (np.abs(places) == 1).all():
        raise ValueError(
            "Both columns have mean 0 and variance 1, so they were standardized. The geographic "
            "metric needs latitude and longitude as they are, in degrees."
        )
