"""The magnitudes that floating point can hold, as docs/bounds.md assumes them.

Only the largest cost of a problem is tested. Smaller ones may underflow beside it, as they do in
ordinary data; ``Result`` claims no bound on an objective that is made of those alone.
"""

import numpy as np

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.matrices import largest_value
from linkmeans.data.points import Points

MAX_WEIGHT = 1e100  # and its inverse, for the heaviest row: a product of two weights fits a float
MAX_WEIGHT_RATIO = 1e100
MAX_SQUARE = 1e250  # leaves room for sums over all rows, columns and links
MIN_SQUARE = 1e-250  # leaves room for every digit that counts
# Underflow loses at most 5e-324 a term, times a weight. Beside this objective that is nothing.
MIN_OBJECTIVE = 1e-280

_SAMPLE = 100  # rows, which show nearly any data to be wide enough


def check_ranges(points: Points) -> None:
    """Refuse weights and metrics whose products with the data overflow or underflow."""
    with np.errstate(over="ignore", under="ignore"):
        _check_weights(points.weights)
        _refuse_overflow(points)
        _refuse_underflow(points)


def is_representable(points: Points, objective: float) -> bool:
    """Whether a positive ``objective`` owes nothing to overflow or underflow."""
    return bool(MIN_OBJECTIVE * max(points.weights.max(), 1.0) <= objective < np.inf)


def clusters_are_points(points: Points, labels: Ints) -> bool:
    """Whether each cluster's rows are equal, so that the SSE is zero without any arithmetic."""
    rows = np.flatnonzero(points.weights)
    clusters = labels[rows]
    some_member = np.zeros(labels.max() + 1, np.int64)
    some_member[clusters] = rows
    differs = points.X[rows] != points.X[some_member[clusters]]
    if points.factors is not None:
        measured = (points.factors != 0).any(axis=2)
        differs &= measured[0 if len(measured) == 1 else clusters]
    return not differs.sum()


def _check_weights(weights: Floats) -> None:
    heaviest = weights.max()
    if not 1 / MAX_WEIGHT <= heaviest <= MAX_WEIGHT:
        raise ValueError(
            f"The largest sample_weight is {heaviest:g}, but must be between {1 / MAX_WEIGHT:g} "
            f"and {MAX_WEIGHT:g}. Rescale the weights: only their ratios affect the clusters."
        )
    too_light = (weights > 0) & (weights < heaviest / MAX_WEIGHT_RATIO)
    if too_light.any():
        row = too_light.argmax()
        raise ValueError(
            f"sample_weight is {weights[row]:g} in row {row} and {heaviest:g} in row "
            f"{weights.argmax()}, but positive weights must be within a factor "
            f"{MAX_WEIGHT_RATIO:g} of each other. Set the negligible ones to zero."
        )


def _refuse_overflow(points: Points) -> None:
    X = points.X
    if points.factors is None:
        largest = np.float64(largest_value(X))
    else:
        largest = (np.maximum(X.max(axis=0), -X.min(axis=0)) @ np.abs(points.factors)).max()
    if largest**2 > MAX_SQUARE:
        check_square("The largest squared value in the metric", largest**2, "X or the metric")
    # The cost of joining two closures multiplies a squared distance by both their weights.
    cost = (largest * points.weights.max()) ** 2
    if cost > MAX_SQUARE:
        check_square("The square of the largest weight × value", cost, _scalable(points))


def _refuse_underflow(points: Points) -> None:
    weights, weighed = points.weights, np.flatnonzero(points.weights)
    for step in (len(weighed) // _SAMPLE + 1, 1):
        rows = weighed[::step]
        anchors = np.full(len(rows), weights.argmax())
        offsets = abs(points.X[rows].astype(np.float64) - points.X[anchors])
        if points.factors is None:
            reach = offsets.max(axis=1)
        else:
            stretches = np.abs(points.factors).max(axis=(0, 2))  # the most, in each column
            offsets = offsets[:, stretches > 0]
            reach = (offsets * stretches[stretches > 0]).max(axis=1, initial=0)
        squares = (reach if isinstance(reach, np.ndarray) else reach.toarray().ravel()) ** 2
        square = squares.max()
        cost = (squares * weights[rows]).max() * weights.max()
        if min(square, cost) >= MIN_SQUARE:
            return
    if offsets.sum() > 0:  # Otherwise all rows are equal, and every SSE is zero.
        check_square("The largest squared distance", square, _scalable(points, weights=False))
        check_square("The largest squared distance × both rows' weights", cost, _scalable(points))


def _scalable(points: Points, weights: bool = True) -> str:
    """The inputs that a user could rescale."""
    names = ["X"]
    if weights:
        names.append("sample_weight")
    if points.factors is not None:
        names.append("the metric")
    return " or ".join(names)


def check_square(what: str, value: float, scalable: str) -> None:
    """Refuse a ``value`` of the objective's order, and name the inputs that could be rescaled."""
    if value > MAX_SQUARE:
        raise ValueError(f"{what} is above {MAX_SQUARE:g}, and may overflow. Rescale {scalable}.")
    if value < MIN_SQUARE:
        raise ValueError(f"{what} is below {MIN_SQUARE:g}, and may underflow. Rescale {scalable}.")
