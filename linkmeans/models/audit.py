"""Put a clustering into any of the models, and see which constraints it violates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.arrays import Floats, Ints, in_order_of_appearance
from linkmeans.models.components import memberships

# How many of the first entries in the index of (1b), (1c) and (1d) are rows or closures.
_MEMBERS_IN_INDEX = {"assignment": 1, "must_link": 2, "cannot_link": 2}


@dataclass(frozen=True)
class Violation:
    """A constraint of a model that the variables' values do not satisfy."""

    row: str  # the constraint's name, such as "cannot_link[0,60,2]"
    meaning: str  # with the paper's equation number
    amount: float
    data_rows: list[int]  # those that it speaks of; a closure is named by its first


def load_labels(model: pyo.ConcreteModel, labels: Any) -> None:
    """Set every free variable of a model to a clustering, valid or not.

    In a model on closures, a closure that the labels split is put into each of its rows' clusters,
    which violates its assignment constraint. The clusters keep their numbers, unless the model was
    built with ``symmetry=True``, which allows only one numbering.

    Parameters
    ----------
    model : pyomo.environ.ConcreteModel
        A model from `linkmeans.models`.
    labels : array-like of shape (n_rows,)
        Each row's cluster. It must agree with any memberships that are fixed.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.integer_program(Problem([[0], [1], [5], [6]], 2, cannot_link=[(2, 3)]))
    >>> models.load_labels(model, [0, 0, 0, 1])
    >>> model.x[3, 0].value, model.x[3, 1].value
    (0.0, 1.0)
    """
    if not hasattr(model, "problem"):
        raise ValueError("load_labels needs a clustering model from linkmeans.models.")
    data = model.data
    labels = _in_allowed_numbering(model, model.problem.check_labels(labels))
    members = np.zeros((len(data), data.n_clusters))
    members[data.of_row, labels] = 1
    variables = memberships(model)
    if variables is not None:
        _refuse_to_unfix(variables, members)
        _fill(variables, members)
    if hasattr(model, "c"):
        # An empty cluster's centre may be anywhere, but the model keeps it in the bounding box.
        lows, highs = data.means.min(axis=1), data.means.max(axis=1)
        _fill(model.c, data.centroids(labels).clip(lows, highs))
    if hasattr(model, "Z"):
        _load_pairings(model, members)
    if hasattr(model, "broken"):
        _load_broken_links(model, members)


def violated_rows(model: pyo.ConcreteModel, tolerance: float = 1e-6) -> list[Violation]:
    """List the constraints and bounds that the variables' present values violate.

    Parameters
    ----------
    model : pyomo.environ.ConcreteModel
        A model from `linkmeans.models`, whose variables all have values.
    tolerance : float, default=1e-6
        The largest miss that does not count.

    Returns
    -------
    list of Violation
        Each has the constraint's name as ``row``, its ``meaning``, the ``amount`` of the miss, and
        the ``data_rows`` that it speaks of.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.integer_program(Problem([[0], [1], [5], [6]], 2, cannot_link=[(2, 3)]))
    >>> models.load_labels(model, [0, 0, 1, 1])
    >>> [(violation.row, violation.data_rows) for violation in models.violated_rows(model)]
    [('cannot_link[2,3,1]', [2, 3])]
    """
    variables = list(model.component_data_objects(pyo.Var))
    for variable in variables:
        if variable.value is None:
            raise ValueError(
                f"The variable {variable.name} has no value yet. Call load_labels first, and set "
                "any variables that you added."
            )
    first_rows = np.unique(model.data.of_row, return_index=True)[1]
    violations = []
    for constraint in model.component_data_objects(pyo.Constraint, active=True):
        amount = -float(constraint.slack())
        if amount > tolerance:
            rows = first_rows[_members(constraint)].tolist()
            violations.append(Violation(constraint.name, _meaning(constraint), amount, rows))
    for variable in variables:
        amount = _beyond_bounds(variable)
        if amount > tolerance:
            violations.append(Violation(variable.name, "the variable's bounds", amount, []))
    return violations


def objective_value(model: pyo.ConcreteModel) -> float:
    """Evaluate a model's objective at the variables' present values.

    Parameters
    ----------
    model : pyomo.environ.ConcreteModel
        A model that was solved, or given a clustering by `load_labels`.

    Returns
    -------
    float
        In multiples of the model's ``unit``, if it was built with one.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.integer_program(Problem([[0], [1], [5], [6]], 2, cannot_link=[(2, 3)]))
    >>> models.load_labels(model, [0, 0, 0, 1])
    >>> round(models.objective_value(model), 6)
    14.0
    """
    return float(pyo.value(next(model.component_data_objects(pyo.Objective, active=True))))


def _in_allowed_numbering(model: pyo.ConcreteModel, labels: Ints) -> Ints:
    """The same partition, numbered as the model's symmetry constraints demand."""
    if hasattr(model, "symmetry") and model.symmetry.active:
        labels = model.data.renumbered(labels)
    if hasattr(model, "clique") and model.clique.active:
        first = model.data.contract(labels)[list(model.leaders)]
        labels = in_order_of_appearance(np.append(first, labels))[len(first) :]
    return labels


def _load_pairings(model: pyo.ConcreteModel, members: Floats) -> None:
    """Z_lqj = y_lj·y_qj·max(r_l, r_q)/n_j. The triangle LP has its sum over the clusters j."""
    weights = model.data.weights
    sizes = weights @ members
    entries = members[:, None] * members / np.where(sizes > 0, sizes, 1.0)
    entries *= np.maximum.outer(weights, weights)[:, :, None]
    _fill(model.Z, entries if model.Z.dim() == 3 else entries.sum(axis=2))


def _load_broken_links(model: pyo.ConcreteModel, members: Floats) -> None:
    for (link, p, q), broken in model.broken.items():
        if not broken.fixed:
            together = members[p] @ members[q] > 0
            wanted_together = model.data.soft_costs[link] < 0
            broken.set_value(int(together != wanted_together), skip_validation=True)


def _meaning(constraint: Any) -> str:
    return constraint.parent_component().doc or "a constraint added to the model"


def _beyond_bounds(variable: Any) -> float:
    below = 0.0 if variable.lb is None else variable.lb - variable.value
    above = 0.0 if variable.ub is None else variable.value - variable.ub
    return float(max(below, above))


def _members(constraint: Any) -> list[int]:
    """The rows or closures in the index of one of the constraints (1b) to (1d)."""
    count = _MEMBERS_IN_INDEX.get(constraint.parent_component().name, 0)
    return list(np.atleast_1d(constraint.index())[:count])


def _refuse_to_unfix(variables: Any, values: Floats) -> None:
    for index, entry in variables.items():
        if entry.fixed and entry.value != values[index]:
            raise ValueError(
                f"The labels need {entry.name} = {values[index]:g}, but it is fixed at "
                f"{entry.value}. Renumber the clusters, or unfix it."
            )


def _fill(variable: Any, values: Floats) -> None:
    """Set the free entries. To set a fixed one would change the model."""
    for index, entry in variable.items():
        if not entry.fixed:
            entry.set_value(values[index].item(), skip_validation=True)
