"""Put a clustering into any of the models, and see which rows it violates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.arrays import Floats, in_order_of_appearance
from linkmeans.models.step_lengths import centroids


@dataclass(frozen=True)
class Violation:
    """A row of a model that the variables' values do not satisfy."""

    row: str  # such as "cannot_link[0,60,2]"
    meaning: str  # with the paper's equation number
    amount: float
    data_rows: list[int]  # those that it speaks of; a closure is named by its first


def load_labels(model: pyo.ConcreteModel, labels: Any) -> None:
    """Set every free variable to the clustering ``labels`` of the rows, valid or not.

    In a model on closures, a closure that the labels split is put into each of its rows' clusters,
    which violates its assignment row. The clusters keep their numbers, unless the model was built
    with ``symmetry=True``, whose rows allow only one numbering.
    """
    if not hasattr(model, "problem"):
        raise ValueError("load_labels needs a clustering model from linkmeans.models.")
    data, labels = model.data, model.problem.check_labels(labels)
    if hasattr(model, "symmetry") and model.symmetry.active:
        labels = in_order_of_appearance(labels)
    if hasattr(model, "clique") and model.clique.active:
        first = data.contract(labels)[list(model.leaders)]
        labels = in_order_of_appearance(np.append(first, labels))[len(first) :]
    members = np.zeros((len(data), data.n_clusters))
    members[data.of_row, labels] = 1
    for name in ("x", "y"):
        if hasattr(model, name):
            _refuse_to_unfix(model.component(name), members)
            _fill(model.component(name), members)
    if hasattr(model, "c"):
        # An empty cluster's centre may be anywhere, but the model keeps it in the bounding box.
        box = data.means.min(axis=1), data.means.max(axis=1)
        _fill(model.c, centroids(data, labels).clip(*box))
    if hasattr(model, "Z"):
        sizes = data.weights @ members
        entries = members[:, None] * members / np.where(sizes > 0, sizes, 1.0)
        entries *= np.maximum.outer(data.weights, data.weights)[:, :, None]
        _fill(model.Z, entries if model.Z.dim() == 3 else entries.sum(axis=2))
    if hasattr(model, "broken"):
        for (s, p, q), broken in model.broken.items():
            if not broken.fixed:
                together, wanted = members[p] @ members[q] > 0, data.soft_costs[s] < 0
                broken.set_value(int(together != wanted), skip_validation=True)


def violated_rows(model: pyo.ConcreteModel, tolerance: float = 1e-6) -> list[Violation]:
    """The rows and bounds that the variables' present values miss by more than ``tolerance``."""
    variables = list(model.component_data_objects(pyo.Var))
    for variable in variables:
        if variable.value is None:
            raise ValueError(
                f"The variable {variable.name} has no value yet. Call load_labels first, and set "
                "any variables that you added."
            )
    first_rows = np.unique(model.data.of_row, return_index=True)[1]
    rows = [
        Violation(row.name, _meaning(row), amount, first_rows[_members(row)].tolist())
        for row in model.component_data_objects(pyo.Constraint, active=True)
        if (amount := -float(row.slack())) > tolerance
    ]
    bounds = [
        Violation(variable.name, "the variable's bounds", amount, [])
        for variable in variables
        if (amount := _beyond_bounds(variable)) > tolerance
    ]
    return rows + bounds


def objective_value(model: pyo.ConcreteModel) -> float:
    """The objective at the variables' present values."""
    return float(pyo.value(next(model.component_data_objects(pyo.Objective, active=True))))


def _meaning(row: Any) -> str:
    return row.parent_component().doc or "a row added to the model"


def _beyond_bounds(variable: Any) -> float:
    below = 0.0 if variable.lb is None else variable.lb - variable.value
    above = 0.0 if variable.ub is None else variable.value - variable.ub
    return float(max(below, above))


def _members(row: Any) -> list[int]:
    """The rows or closures in the index of one of the rows (1b) to (1d)."""
    count = {"assignment": 1, "must_link": 2, "cannot_link": 2}.get(row.parent_component().name, 0)
    return list(np.atleast_1d(row.index())[:count])


def _refuse_to_unfix(memberships: Any, values: Floats) -> None:
    for index, entry in memberships.items():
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
