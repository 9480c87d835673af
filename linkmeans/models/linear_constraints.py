"""Size limits and side constraints in a model, where they are ``model.limit[name]``.

A solver's tolerance is absolute, and far wider than ours. So each constraint is scaled, our own
solves get a form that rules out no valid clustering, and the clustering that comes back is checked.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pyomo.environ as pyo
from scipy import sparse

from linkmeans.data.arrays import LARGEST_WHOLE, Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.side_constraints import SideConstraints
from linkmeans.models.components import memberships, read_values, weighted_sum
from linkmeans.models.solver import Session, Solution

_UNSCALED = (1e-2, 1e4)  # A constraint whose coefficients lie between these keeps its numbers.
_FAR = 1e15  # No scaled sum comes near such a bound, and solvers take larger ones for infinity.
_VISIBLE = 1e-6  # of a constraint's largest coefficient; a solver may overlook a smaller one
_UNNOTICED = 1e-9  # A scaled bound that moves by less is the same to a solver.


def add_limits(model: pyo.ConcreteModel, limits: SideConstraints | None) -> None:
    """State the ``limits`` on the model's memberships, each multiplied by its ``limit_scale``."""
    if limits is None:
        return
    scales = _scales(limits)
    model.limit_scale = dict(zip(limits.names, scales.tolist(), strict=True))
    variables = list(memberships(model).values())
    numbers = {name: number for number, name in enumerate(limits.names)}
    model.limit = pyo.Constraint(
        pyo.Set(initialize=limits.names),
        rule=lambda _, name: _relation(limits, numbers[name], scales[numbers[name]], variables),
        doc="a size limit or a side constraint",
    )


def coarsen_limits(model: pyo.ConcreteModel) -> None:
    """Restate the limits of a model from `linkmeans.models` in their ``coarsened`` form."""
    if model.data.has_limits:
        model.del_component(model.limit)
        add_limits(model, coarsened(model.data.linear_constraints))


def coarsened(limits: SideConstraints) -> SideConstraints:
    """Constraints that every valid clustering keeps, in numbers on which solvers are reliable.

    Terms too small to be seen are left out, and the bounds are widened by what those could add.
    Where the coefficients are whole, the bounds are rounded to what they can add up to.
    """
    entries = limits.matrix.tocoo()
    least_seen = np.maximum(_VISIBLE * largest_coefficients(limits), limits.tolerance)
    seen = np.abs(entries.data) > least_seen[entries.row]
    unseen = np.where(seen, 0.0, entries.data)
    lower = limits.lower - np.bincount(entries.row, unseen.clip(min=0), len(limits))
    upper = limits.upper - np.bincount(entries.row, unseen.clip(max=0), len(limits))
    places = entries.row[seen], entries.col[seen]
    limits = replace(limits, matrix=sparse.csr_array((entries.data[seen], places), entries.shape))

    steps = _steps(limits)
    whole = steps > 0
    noticed = whole | (limits.tolerance * _scales(limits) > _UNNOTICED)
    lower[noticed] -= limits.tolerance[noticed]
    upper[noticed] += limits.tolerance[noticed]
    lower[whole] = np.ceil(lower[whole] / steps[whole]) * steps[whole]
    upper[whole] = np.floor(upper[whole] / steps[whole]) * steps[whole]
    return replace(limits, lower=lower, upper=upper)


def normalised(limits: SideConstraints) -> SideConstraints:
    """The same constraints, each with a largest coefficient of 1."""
    units = largest_coefficients(limits)
    units[units == 0] = 1
    return replace(
        limits,
        matrix=sparse.csr_array(sparse.diags_array(1 / units) @ limits.matrix),
        lower=limits.lower / units,
        upper=limits.upper / units,
        tolerance=limits.tolerance / units,
    )


def on_members(limits: SideConstraints, members: Ints) -> SideConstraints:
    """The terms of these rows or closures alone, which are numbered anew from 0."""
    k = limits.n_clusters
    return replace(limits, matrix=limits.matrix[:, (k * members[:, None] + np.arange(k)).ravel()])


def largest_coefficients(limits: SideConstraints) -> Floats:
    """(r,) in absolute value, and 0 for a constraint without terms."""
    return abs(limits.matrix).max(axis=1).toarray().ravel()


def solve_within_limits(
    session: Session, limits: SideConstraints | None, deadline: Deadline, **options: Any
) -> tuple[Solution, Ints | None]:
    """Solve a binary model, for labels of its members that keep the ``limits`` to our tolerance.

    A near miss is cut off and the model solved again, so "infeasible" and a bound stay true.
    """
    model = session.model
    seconds = 0.0
    while True:
        solution = session.solve(deadline.remaining, **options)
        seconds += solution.seconds
        solution = replace(solution, seconds=seconds)
        if solution.value is None:
            return solution, None
        labels = read_values(memberships(model)).argmax(axis=1)
        if limits is None or not len(broken := limits.broken(labels)):
            return solution, labels
        if solution.status == "time_limit":
            return solution, None
        _cut_off_near_miss(model, limits.only(broken[:1]), labels)


def _cut_off_near_miss(model: pyo.ConcreteModel, broken: SideConstraints, labels: Ints) -> None:
    """To mend the one ``broken`` constraint, some member must go where it adds less, or more."""
    table = broken.matrix.toarray().reshape(len(labels), -1)
    if broken.values(labels)[0] < broken.lower[0]:
        table = -table
    mends = table < table[np.arange(len(labels)), labels, None]
    if model.component("near_miss") is None:
        model.near_miss = pyo.ConstraintList(doc="cuts off a clustering that just breaks a limit")
    variables = list(memberships(model).values())
    if mends.any():
        model.near_miss.add(weighted_sum(mends.astype(float), variables) >= 1)
    else:
        model.near_miss.add(_never(variables))


def _relation(limits: SideConstraints, number: int, scale: float, variables: list[Any]) -> Any:
    """One constraint, without the terms that are rounding errors. Solvers need some term."""
    entries = slice(*limits.matrix.indptr[number : number + 2])
    coefficients, columns = limits.matrix.data[entries], limits.matrix.indices[entries]
    lower, upper, tolerance = limits.lower[number], limits.upper[number], limits.tolerance[number]
    real = np.abs(coefficients) > tolerance
    if not real.any():
        rest = np.abs(coefficients).sum() + tolerance
        return _always(variables) if lower - rest <= 0 <= upper + rest else _never(variables)
    if lower - tolerance > upper + tolerance:
        return _never(variables)
    body = weighted_sum(scale * coefficients[real], (variables[c] for c in columns[real].tolist()))
    lower, upper = np.sort([scale * lower, scale * upper]).tolist()
    if lower > _FAR or upper < -_FAR:
        return _never(variables)
    if lower < -_FAR and upper > _FAR:
        return body >= -_FAR
    if lower == upper:
        return body == lower
    return (None if lower < -_FAR else lower, body, None if upper > _FAR else upper)


def _always(variables: list[Any]) -> Any:
    return variables[0] >= 0


def _never(variables: list[Any]) -> Any:
    return variables[0] <= -1


def _scales(limits: SideConstraints) -> Floats:
    """(r,) powers of ten that put 1 midway between the smallest and the largest coefficient."""
    entries = abs(limits.matrix).tocoo()
    real = entries.data > limits.tolerance[entries.row]
    smallest = np.full(len(limits), math.inf)
    np.minimum.at(smallest, entries.row[real], entries.data[real])
    largest = largest_coefficients(limits)
    scaled = (smallest < math.inf) & ((smallest < _UNSCALED[0]) | (largest > _UNSCALED[1]))
    scales = np.ones(len(limits))
    scales[scaled] = 10 ** -np.round((np.log10(smallest[scaled]) + np.log10(largest[scaled])) / 2)
    return scales


def _steps(limits: SideConstraints) -> Ints:
    """(r,) the greatest common divisor of whole coefficients, and 0 if they are not whole."""
    entries = abs(limits.matrix).tocoo()
    n_fractions = np.bincount(entries.row, entries.data % 1 > 0, len(limits))
    sums = np.bincount(entries.row, entries.data, len(limits))
    whole = ((n_fractions == 0) & (sums < LARGEST_WHOLE))[entries.row]
    steps = np.zeros(len(limits), np.int64)
    np.gcd.at(steps, entries.row[whole], entries.data[whole].astype(np.int64))
    return steps
