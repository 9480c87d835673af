"""What the tests of models and solvers share."""

import os
import time

import numpy as np
import pytest

from linkmeans import InfeasibleConstraintsError, Problem
from linkmeans.models.solver import INSTALL, Backend
from tests.oracles import tiny_arguments

VENDORS = ["gurobi", "cplex", "xpress"]  # whose free editions take only small models
each_solver = pytest.mark.parametrize("solver", [name for name in INSTALL if name not in VENDORS])
each_vendor = pytest.mark.parametrize("solver", VENDORS)
each_solver_and_vendor = pytest.mark.parametrize("solver", list(INSTALL))


def need(solver, options=None):
    backend = Backend(solver, options)
    if not backend.available:
        pytest.skip(f"needs {solver}: {INSTALL[backend.family]}")
    return backend


def oversleep(_deadline):
    time.sleep(1000)


def process_id(_deadline):
    return os.getpid()


def tiny_problems(seeds, **options):
    """Seeded problems without an outright contradiction. Some have weightless or heavy rows."""
    for seed in seeds:
        arguments = tiny_arguments(seed, **options)
        if seed % 8 == 4:
            weights = np.random.default_rng(seed).choice([0, 0, 1, 300], len(arguments["X"]))
            arguments["sample_weight"] = np.append(1, weights[1:])
        try:
            yield seed, arguments, Problem(**arguments)
        except InfeasibleConstraintsError:
            continue


def blobs(n, k, seed=0, n_links=0):
    """Overlapping blobs, with cannot-links between rows of different ones."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2)) + 2 * rng.normal(size=(k, 2))[np.arange(n) % k]
    pairs = rng.integers(n, size=(n_links, 2))
    return Problem(X, k, cannot_link=pairs[pairs[:, 0] % k != pairs[:, 1] % k])
