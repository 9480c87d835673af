"""Projected L-BFGS for a concave function in a box.

scipy's L-BFGS-B spends several times longer on its own steps than we do on the function.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from linkmeans.data.arrays import Floats
from linkmeans.data.deadline import Deadline

_MEMORY = 8  # pairs of steps
_SUFFICIENT = 1e-4  # Armijo's share of the gain that the gradient promises
_BACKTRACKS = 12
_LEAST_CURVATURE = 1e-12  # a change of the gradient that may be a rounding error
_SHORTER = 0.3  # the factor on a step that failed


def ascend(
    function: Callable[[Floats], tuple[float, Floats]],
    x: Floats,
    lower: Floats,
    upper: Floats,
    scales: Floats,
    steps: int,
    deadline: Deadline,
) -> tuple[Floats, Floats]:
    """The point after so many ``steps``, at which the function was last called, and its gradient.

    ``scales`` is a guess at the diagonal of the inverse Hessian.
    """
    value, gradient = function(x)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        free = np.where(gradient > 0, x < upper, x > lower)
        direction = _direction(gradient * free, history, scales) * free
        for _ in range(_BACKTRACKS):
            after = np.minimum(np.maximum(x + direction, lower), upper)
            new_value, new_gradient = function(after)
            step = after - x
            if new_value > value + _SUFFICIENT * max(float(gradient @ step), 0.0):
                break
            direction *= _SHORTER
        else:
            return x, function(x)[1]
        change = (gradient - new_gradient) * free
        curvature = float(step @ change)
        if curvature > _LEAST_CURVATURE * abs(step).sum():
            history.append((step, change, curvature))
        x, value, gradient = after, new_value, new_gradient
        if deadline.expired:
            break
    return x, gradient


def _direction(
    gradient: Floats, history: deque[tuple[Floats, Floats, float]], scales: Floats
) -> Floats:
    """Nocedal's two loops. They overwrite the ``gradient``."""
    factors = []
    for step, change, curvature in reversed(history):
        factors.append(step @ gradient / curvature)
        gradient -= factors[-1] * change
    gradient *= scales
    if history:
        _, change, curvature = history[-1]
        gradient *= curvature / (change @ (scales * change))
    for (step, change, curvature), factor in zip(history, reversed(factors), strict=True):
        gradient += (factor - change @ gradient / curvature) * step
    return gradient
