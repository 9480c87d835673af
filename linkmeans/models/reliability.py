"""When a solver's word on one of our models is a bound, and how much of it.

The limits lie well inside what ``python -m benchmarks.bounds`` has tested against enumeration;
docs/models.md says where false bounds begin.
"""

import math

import numpy as np

from linkmeans.data.problem import Problem
from linkmeans.models.solver import Backend

MAX_WEIGHT_RATIO = 1e7  # of the heaviest must-link closure to the lightest that has weight
# Presolving divides by small coefficients, and then takes its rounding errors for contradictions.
MAX_PRESOLVED_WEIGHT_RATIO = 1e3
_NO_PRESOLVING: dict[str, dict[str, str | int]] = {
    "highs": {"presolve": "off"},
    "glpk": {"nointopt": ""},
    "cbc": {"presolve": "off", "preprocess": "off"},
    "scip": {"presolving/maxrounds": 0},
}


def weight_ratio(problem: Problem) -> float:
    """The inverse of the smallest coefficient in a constraint of the MILP or the triangle LP."""
    weights = problem.closures.weights
    return float(weights.max() / weights[weights > 0].min())


def careful_backend(backend: Backend, problem: Problem) -> Backend:
    """``backend``, without presolving if the weights are too far apart for that."""
    if weight_ratio(problem) <= MAX_PRESOLVED_WEIGHT_RATIO:
        return backend
    return Backend(backend.name, _NO_PRESOLVING.get(backend.family, {}) | backend.options)


def weight_limit(backend: Backend) -> float:
    """The ``weight_ratio`` up to which ``backend`` solves the two linear models reliably."""
    switches = _NO_PRESOLVING.get(backend.family)
    if switches is not None and switches.items() <= backend.options.items():
        return MAX_WEIGHT_RATIO
    return MAX_PRESOLVED_WEIGHT_RATIO


def less_rounding(problem: Problem, bound: float) -> float:
    """A bound on the problem, from a ``bound`` on its closures, whose means are rounded."""
    return max(math.sqrt(max(bound, 0.0)) - rounding_drift(problem), 0.0) ** 2


def rounding_drift(problem: Problem) -> float:
    """The most by which rounding in ``problem.closures`` moves the root of any objective.

    A row is measured from its closure's first row, and that from the origin. Each step is wrong by
    a share of its length, and no √SSE moves by more than the weighted norm of these errors.
    """
    X = problem.X
    links = problem.constraints
    firsts = X[links.first_rows[links.closure_of]]
    lengths = np.abs(X - firsts) + np.abs(firsts - problem.origin)
    lengths *= np.sqrt(problem.sample_weight)[:, None]
    images = [lengths] if problem.factors is None else (lengths @ abs(L) for L in problem.factors)
    # A value passes through a closure's mean, a metric's factor, and a few more steps.
    n_roundings = int(np.bincount(links.closure_of).max()) + problem.n_features + 4
    return n_roundings * math.ulp(1.0) * math.hypot(*(np.linalg.norm(image) for image in images))
