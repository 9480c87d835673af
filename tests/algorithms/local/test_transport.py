"""One assignment step against the linear program, as scipy solves it."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from linkmeans import Problem
from linkmeans.algorithms.local.limited_descent import new_descent
from linkmeans.algorithms.local.transport import Transport
from linkmeans.data.deadline import Deadline


def assigned(seed, uneven):
    """Costs, limits, and the labels and prices of a step from random labels and prices."""
    rng = np.random.default_rng(seed)
    n, k = rng.integers(10, 60), rng.integers(2, 8)
    loads = rng.pareto(2, n) + 0.1 if uneven else np.ones(n)
    planted = np.bincount(rng.integers(k, size=n), loads, k)
    lower = (planted - rng.integers(3, size=k)).clip(min=0)
    upper = planted + rng.choice([0, 1, np.inf], size=k)
    X = rng.integers(5, size=(n, 2)) if seed % 3 == 0 else rng.normal(size=(n, 2))  # with ties
    problem = Problem(X, k, size_min=lower, size_max=upper, sample_load=loads)
    descent = new_descent(problem.closures)
    descent.load(rng.integers(k, size=n))
    descent.multipliers[:] = rng.normal(size=k)
    costs = problem.closures.costs(descent.centres, slice(None))
    transport = Transport(descent.arrays, descent.state, descent.limits)
    transport.stale_steps = seed % 2
    transport.assign(Deadline())
    return costs, problem.sizes, descent.state.labels, descent.multipliers


def linear_optimum(costs, sizes):
    n, k = costs.shape
    loads = sparse.kron(sizes.loads[None], sparse.eye_array(k))
    return linprog(
        costs.ravel(),
        A_ub=sparse.vstack([loads, -loads]),
        b_ub=np.append(sizes.upper.clip(max=sizes.loads.sum()), -sizes.lower),
        A_eq=sparse.kron(sparse.eye_array(n), np.ones((1, k))),
        b_eq=np.ones(n),
    ).fun


@pytest.mark.parametrize("seed", range(40))
def test_equal_loads_get_the_best_valid_assignment(seed):
    costs, sizes, labels, _ = assigned(seed, uneven=False)
    assert len(sizes.broken(labels)) == 0
    assert costs[np.arange(len(labels)), labels].sum() == pytest.approx(
        linear_optimum(costs, sizes)
    )


@pytest.mark.parametrize("seed", range(40))
def test_uneven_loads_get_the_prices_of_the_linear_optimum(seed):
    costs, sizes, _, prices = assigned(seed, uneven=True)
    binding = np.where(prices > 0, sizes.upper.clip(max=sizes.loads.sum()), sizes.lower)
    dual = (costs + np.outer(sizes.loads, prices)).min(axis=1).sum() - prices @ binding
    assert dual == pytest.approx(linear_optimum(costs, sizes), rel=1e-6)
