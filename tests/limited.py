"""Tiny seeded problems with size limits and side constraints, and their optima by brute force.

Side constraints are written once, as a function of x. The brute force calls that very function on
tables of zeros and ones, in exact fractions, and so owes nothing to the package's matrices.
"""

from fractions import Fraction

import numpy as np

from linkmeans import InfeasibleConstraintsError, Problem
from tests.oracles import sse_by_definition, tiny_arguments, valid_labelings


def limited_arguments(seed, *, sizes=None, side=None, max_rows=7, **options):
    """Keyword arguments of a `Problem`. By default a third each have sizes, side ones, or both."""
    arguments = tiny_arguments(seed, max_rows=max_rows, **options)
    rng = np.random.default_rng([seed, 1])
    arguments["cannot_link"] = arguments["cannot_link"][: rng.integers(4)]
    n, k = len(arguments["X"]), arguments["n_clusters"]
    if sizes is None and side is None:
        sizes, side = [(True, False), (False, True), (True, True)][rng.integers(3)]
    if sizes:
        arguments |= _size_limits(rng, n, k)
    if side:
        arguments["side_constraints"] = _side_constraints(rng, n, k)
    return arguments


def _size_limits(rng, n, k):
    """Loads are multiples of a quarter of their unit, a power of two, so that sums are exact."""
    loads = [np.ones(n), rng.integers(0, 5, n), rng.integers(1, 16, n) / 4][rng.integers(3)]
    loads = np.append(1.0, loads[1:])
    mean = loads.sum() / k
    form = rng.integers(5)
    if form == 0:
        limits = {"size_max": np.ceil(mean) + rng.integers(2)}
    elif form == 1:
        limits = {"size_min": np.floor(mean * rng.uniform(0.5, 1))}
    elif form == 2:
        limits = {"size_min": np.floor(mean), "size_max": np.ceil(mean)}
    else:  # Unequal limits around some clustering, in which a cluster may be empty.
        planted = np.bincount(rng.integers(k, size=n), loads, k)
        below, above = rng.integers(2, size=(2, k)) * (form == 4)
        limits = {"size_min": (planted - below).clip(min=0), "size_max": planted + above}
    unit = rng.choice([1, 1, 1, 2.0**-30, 2.0**30])
    return {name: value * unit for name, value in (limits | {"sample_load": loads}).items()}


def _side_constraints(rng, n, k):
    """Each relation is (terms, sense, bound), in small whole numbers or tenths, times a unit."""
    relations = []
    for _ in range(rng.integers(1, 4)):
        group = np.flatnonzero(rng.random(n) < 0.5).tolist()
        row, other = rng.choice(n, 2, replace=False).tolist()
        j = int(rng.integers(k))
        form = rng.integers(7)
        if form == 0:  # a share in each cluster
            share = Fraction(int(rng.integers(1, 6)), 10)
            for c in range(k):
                relations.append(({(i, c): (i in group) - share for i in range(n)}, ">=", 0))
        elif form == 1:  # rows barred from a cluster
            relations += [({(i, j): 1}, "==", 0) for i in group]
        elif form == 2:  # a row pinned to one
            relations.append(({(row, j): 1}, "==", 1))
        elif form == 3:  # a quota in each cluster
            most = int(rng.integers(1, 3))
            relations += [({(i, c): 1 for i in [*group, row]}, "<=", most) for c in range(k)]
        elif form == 4:  # a cluster that stays empty
            relations.append(({(i, j): 1 for i in range(n)}, "<=", 0))
        elif form == 5:  # one row follows another
            relations.append(({(row, j): 1, (other, (j + 1) % k): -1}, "<=", 0))
        else:
            cells = np.argwhere(rng.random((n, k)) < 0.5).tolist()
            terms = {(i, c): int(rng.integers(-3, 4)) for i, c in cells} | {(row, j): 2}
            relations.append((terms, ["<=", ">=", "=="][rng.integers(3)], int(rng.integers(-2, 4))))
    unit = Fraction(10) ** int(rng.choice([0, 0, 0, -9, 9]))
    return SideRelations(relations or [({(0, 0): 1}, "<=", 1)], unit)


class SideRelations:
    """A function of x, which may hold Pyomo's variables or plain zeros and ones."""

    def __init__(self, relations, unit=1):
        self.relations, self.unit = relations, unit

    def __call__(self, x):
        number = Fraction if isinstance(x, dict) else float
        for terms, sense, bound in self.relations:
            left = sum(number(self.unit * factor) * x[cell] for cell, factor in terms.items())
            right = number(self.unit * bound)
            yield (
                left <= right
                if sense == "<="
                else left >= right
                if sense == ">="
                else left == right
            )


def keeps_limits(
    labels, n_clusters, size_min=0, size_max=np.inf, sample_load=1, side_constraints=None, **_rest
):
    labels = np.asarray(labels)
    loads = np.array([np.sum((labels == j) * sample_load) for j in range(n_clusters)])
    if (loads < size_min).any() or (loads > size_max).any():
        return False
    x = {(i, j): int(label == j) for i, label in enumerate(labels) for j in range(n_clusters)}
    return side_constraints is None or all(side_constraints(x))


def valid_within_limits(arguments):
    """Every labelling of the rows that keeps all hard constraints."""
    return [y for y in valid_labelings(**arguments) if keeps_limits(y, **arguments)]


def optimum_by_brute_force(arguments):
    """The least SSE, or None if the constraints are impossible. There must be no soft links."""
    return min(
        (sse_by_definition(y, **arguments) for y in valid_within_limits(arguments)), default=None
    )


def limited_problems(seeds, **options):
    """(seed, arguments, problem). What `Problem` itself refuses is checked here, and left out."""
    for seed in seeds:
        arguments = limited_arguments(seed, **options)
        try:
            problem = Problem(**arguments)
        except InfeasibleConstraintsError:
            assert not valid_within_limits(arguments), seed
            continue
        yield seed, arguments, problem
