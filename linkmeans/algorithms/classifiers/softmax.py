"""Linear scores, the probabilities that they give, and their fit to any likelihood."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from linkmeans.algorithms.runtime.pieces import checkpoint
from linkmeans.algorithms.runtime.workers import one_blas_thread
from linkmeans.data.arrays import Floats

# A loss takes the (m, k) probabilities, and returns its value and its gradient in the scores.
Loss = Callable[[Floats], tuple[float, Floats]]

_ITERATIONS = 40  # of L-BFGS; later ones move hardly any row
_TOLERANCE = 1e-4  # relative
_INTERCEPT_RIDGE = 0.05  # only so that a class without rows has a finite intercept


def softmax(scores: Floats) -> Floats:
    """(m, k) probabilities in proportion to exp(``scores``)."""
    # Reductions are far faster across long lines than along short ones.
    lines = np.array(scores.T, order="C")
    lines -= lines.max(axis=0)
    np.exp(lines, out=lines)
    lines /= lines.sum(axis=0)
    return lines.T


def linear_probabilities(X: Floats, coefficients: Floats) -> Floats:
    """``coefficients`` is (d + 1, k), with the intercepts last."""
    return softmax(X @ coefficients[:-1] + coefficients[-1])


def fit_linear(
    X: Floats, loss: Loss, ridge: float, start: Floats, centre: Floats | float = 0.0
) -> tuple[Floats, float]:
    """Minimise loss + ridge/2·|coefficients − centre|² from ``start``. Returns both."""
    ridges = np.append(np.full(X.shape[1], ridge), _INTERCEPT_RIDGE)[:, None]

    def objective(flat: Floats) -> tuple[float, Floats]:
        checkpoint()
        coefficients = flat.reshape(start.shape)
        value, by_score = loss(linear_probabilities(X, coefficients))
        offsets = coefficients - centre
        pull = ridges * offsets
        gradient = np.vstack([X.T @ by_score, by_score.sum(axis=0)]) + pull
        return value + np.vdot(pull, offsets) / 2, gradient.ravel()

    options = {"maxiter": _ITERATIONS, "ftol": _TOLERANCE}
    with one_blas_thread:  # Its steps are so small that threads would mostly wait.
        best = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return best.x.reshape(start.shape), float(best.fun)
