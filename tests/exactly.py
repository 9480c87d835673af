"""Tiny problems over the whole accepted range, and their optima in exact fractions."""

from fractions import Fraction
from functools import cache

import numpy as np

from linkmeans import Problem
from tests.oracles import valid_labelings


def extreme_problem(seed):
    """A feasible problem with wild weights, units, offsets or metrics; None if it is refused."""
    rng = np.random.default_rng(seed)
    n, d, k = int(rng.integers(4, 8)), int(rng.integers(1, 4)), int(rng.integers(2, 4))

    def sometimes(value, otherwise):
        return value if rng.random() < 0.4 else otherwise

    def powers(size, *widths):
        return 10 ** -rng.uniform(0, rng.choice(widths), size)

    X = sometimes(rng.integers(0, 3, (n, d)), rng.normal(size=(n, d)))
    X = X * sometimes(powers((n, 1), 3, 12, 200), 1.0) + sometimes(1 / powers(d, 14), 0.0)
    X = X * sometimes(10 ** rng.uniform(-99, 99), 1.0)
    weights = powers(n, 0, 3, 9, 20, 100) * sometimes(10 ** rng.uniform(-99, 99), 1.0)
    weights[1:] *= sometimes(rng.random(n - 1) < 0.8, 1.0)
    factor = rng.normal(size=(d, rng.integers(1, d + 1)))
    factor *= powers(factor.shape[1], 0, 8) * powers((d, 1), 0, 30)
    metric = factor @ factor.T * sometimes(10 ** rng.uniform(-200, 200), 1.0)
    hidden = rng.integers(k, size=n)
    pairs = [tuple(rng.choice(n, 2, replace=False)) for _ in range(rng.integers(4))]
    try:
        return Problem(
            X,
            k,
            must_link=[(a, b) for a, b in pairs if hidden[a] == hidden[b]],
            cannot_link=[(a, b) for a, b in pairs if hidden[a] != hidden[b]],
            sample_weight=weights,
            metric=sometimes(metric, None),
        )
    except ValueError:
        return None


def exact_costs(problem):
    """The SSE of each valid labelling, as a fraction. The metric is shared."""
    exact = np.vectorize(Fraction, otypes=[object])
    X, weights = exact(problem.X), exact(problem.sample_weight)
    if problem.factors is not None:
        X = X.dot(exact(problem.factors[0]))

    @cache
    def cost(rows):
        w, points = weights[list(rows)], X[list(rows)]
        if not w.sum():
            return Fraction(0)
        return w.dot(((points - w.dot(points) / w.sum()) ** 2).sum(axis=1))

    links = problem.constraints
    labelings = valid_labelings(
        problem.X, problem.n_clusters, must_link=links.must_link, cannot_link=links.cannot_link
    )
    return {
        tuple(labels): sum(cost(tuple(np.flatnonzero(labels == j))) for j in set(labels))
        for labels in labelings
    }
