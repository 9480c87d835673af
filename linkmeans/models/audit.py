"""Put a clustering into any of the models, and see which rows it violates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.arrays import Floats, in_order_of_appearance
from linkmeans.models.cuts import centroids


@dataclass(frozen=True)
class Violation:
    """A row of a model that the variables' values do not satisfy."""

    row: str  # such as "cannot_link[0,60,2]"
    meaning: str  # with the paper's equation number
    amount: float
    data_rows: list[int]  # those that it speaks of; a closure is named by its first


def load_labels(model: pyo.ConcreteModel, labels: Any) -> None:
    """Set every variable to the clustering ``labels`` of the rows, valid or not.

    In a model on closures, a closure that the labels split is put into each of its rows' clusters,
    which violates its assignment row. For symmetry or clique rows, the clusters are renumbered.
    """
    if not hasattr(model, "problem"):
        raise ValueError("load_labels needs a clustering model from linkmeans.models.")
    data, labels = model.data, model.problem.check_labels(labels)
    if hasattr(model, "symmetry"):
        labels = in_order_of_appearance(labels)
    if hasattr(model, "leaders"):
        first = data.contract(labels)[list(model.leaders)]
        labels = in_order_of_appearance(np.append(first, labels))[len(first) :]
    members = np.zeros((len(data), data.n_clusters))
    members[data.of_row, labels] = 1
    for name in ("x", "y"):
        if hasattr(model, name):
            _fill(model.component(name), members)
    if hasattr(model, "c"):
        _fill(model.c, centroids(data, labels))
    if hasattr(model, "Z"):
        sizes = data.weights @ members
        entries = members[:, None] * members / np.where(sizes > 0, sizes, 1.0)
        _fill(model.Z, entries if model.Z.dim() == 3 else entries.sum(axis=2))
    if hasattr(model, "broken"):
        for (s, p, q), broken in model.broken.items():
            broken.set_value(int(members[p] @ members[q] > 0) ^ int(data.soft_costs[s] < 0))


def violated_rows(model: pyo.ConcreteModel, tolerance: float = 1e-6) -> list[Violation]:
    """The rows that the variables' present values miss by more than ``tolerance``."""
    if any(variable.value is None for variable in model.component_data_objects(pyo.Var)):
        raise ValueError("The model's variables have no values yet. Call load_labels first.")
    first_rows = np.unique(model.data.of_row, return_index=True)[1]
    return [
        Violation(row.name, row.parent_component().doc, amount, first_rows[_members(row)].tolist())
        for row in model.component_data_objects(pyo.Constraint, active=True)
        if (amount := -float(row.slack())) > tolerance
    ]


def objective_value(model: pyo.ConcreteModel) -> float:
    """The objective at the variables' present values."""
    return float(pyo.value(next(model.component_data_objects(pyo.Objective, active=True))))


def _members(row: Any) -> list[int]:
    """The rows or closures in the index of one of the rows (1b) to (1d)."""
    count = {"assignment": 1, "must_link": 2, "cannot_link": 2}.get(row.parent_component().name, 0)
    return list(np.atleast_1d(row.index())[:count])


def _fill(variable: Any, values: Floats) -> None:
    for index, entry in variable.items():
        entry.set_value(values[index].item(), skip_validation=True)
