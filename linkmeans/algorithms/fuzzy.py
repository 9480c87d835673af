"""Fuzzy c-means on closures: minimise Σ_c Σ_k u_ck^m·D_ck, where D_ck = Σ_{i∈c} ‖x_i − v_k‖².

The rows of a closure share their memberships u. Closures with a cannot-link or a soft link have
crisp ones, which keep the cannot-links and pay for the soft links that they break.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from linkmeans.algorithms.alternation import Iterate
from linkmeans.algorithms.inference.field import Field
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.problem import Problem


def memberships(distances: Floats, fuzzifier: float) -> Floats:
    """(k, n) u_ck ∝ D_ck^(−1/(m−1)), from the squared distances D."""
    nearest = distances.min(axis=0)
    odds = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0)
    odds **= 1 / (fuzzifier - 1)
    return odds / odds.sum(axis=0)


def fuzzy_steps(
    problem: Problem, field: Field, labels: Ints, fuzzifier: float, tol: float
) -> Iterator[Iterate]:
    """Alternate centres and memberships, the two parts of the model, until neither pays.

    That is when the objective falls by less than the share ``tol``.
    """
    weights, clusters = problem.sample_weight, np.arange(field.k)[:, None]
    mean = np.average(problem.X, axis=0, weights=weights)
    X = problem.X - mean
    crisp = field.rows[field.linked[field.node_of]]
    powers = (labels == clusters) * weights
    centres, objective = np.zeros((field.k, X.shape[1])), np.inf
    while True:
        masses = powers.sum(axis=1, keepdims=True)
        np.divide(powers @ X, masses, out=centres, where=masses > 0)
        distances = cdist(centres, X, "sqeuclidean")
        labels = field.decode(-distances, weights, labels, 0.0, problem.soft_costs[:, None])
        shares = memberships(distances, fuzzifier)
        pooled = memberships(field.pool(distances, weights).T, fuzzifier)
        shares[:, field.rows] = pooled[:, field.node_of]
        shares[:, crisp] = labels[crisp] == clusters
        powers = shares**fuzzifier * weights
        previous, objective = objective, np.vdot(powers, distances) + problem.penalty(labels)
        yield Iterate((mean + centres, shares.T), objective, labels)
        if previous - objective <= tol * objective:
            return
