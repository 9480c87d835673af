"""Put a clustering into any of the models, see which constraints it violates, and read it back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import identify_variables

from linkmeans.data.arrays import Floats, Ints, in_order_of_appearance
from linkmeans.models.components import memberships, read_values

# How many of the first entries in the index of (1b), (1c) and (1d) are rows or closures.
_MEMBERS_IN_INDEX = {"assignment": 1, "must_link": 2, "cannot_link": 2}
_MOST_NAMED = 10  # rows of a side constraint; one that speaks of more is known by its name
_WHOLE = 1e-4  # A solver's 0 or 1 may be this far off.


@dataclass(frozen=True)
class Violation:
    """A constraint of a model that the variables' values do not satisfy."""

    row: str  # the constraint's name, such as "cannot_link[0,60,2]" or "size[1]"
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
    _require_clustering_model(model, "load_labels")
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


def read_labels(model: pyo.ConcreteModel) -> Ints:
    """Read the rows' labels from a solved model: the inverse of `load_labels`.

    Parameters
    ----------
    model : pyomo.environ.ConcreteModel
        A model from `linkmeans.models`, changed or not, whose variables hold a clustering.

    Returns
    -------
    ndarray of shape (n_rows,)
        Each row's cluster. The triangle LP has no cluster numbers, so its are by first rows.

    Raises
    ------
    ValueError
        If the variables have no values, or fractional ones.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.exact_milp(Problem([[0], [1], [5], [6]], 2, size_max=[1, 3]))
    >>> models.Backend().open(model).solve().status
    'optimal'
    >>> sorted(models.read_labels(model).tolist())
    [0, 1, 1, 1]
    """
    _require_clustering_model(model, "read_labels")
    variables = memberships(model)
    if all(entry.value is None for entry in (model.Z if variables is None else variables).values()):
        raise ValueError("The model holds no clustering yet. Solve it, or call load_labels.")
    if variables is None:
        return model.data.expand(_read_pairings(model))
    shares = read_values(variables)
    labels = shares.argmax(axis=1)
    whole = np.abs(shares - np.eye(shares.shape[1])[labels]).max(axis=1) <= _WHOLE
    if not whole.all():
        member = whole.argmin()
        raise ValueError(
            f"The model holds no clustering: {variables.name}[{member},:] is "
            f"{shares[member].round(4).tolist()}, and not a single 1. A relaxation's optimum may "
            "be fractional; that of exact_milp is whole."
        )
    return model.data.expand(labels)


def violated_rows(model: pyo.ConcreteModel, tolerance: float = 1e-6) -> list[Violation]:
    """List the constraints and bounds that the variables' present values violate.

    Parameters
    ----------
    model : pyomo.environ.ConcreteModel
        A model from `linkmeans.models`, whose variables all have values.
    tolerance : float, default=1e-6
        The largest miss that does not count. Where all memberships are exactly 0 or 1, size limits
        and side constraints are held as strictly as by `Problem.broken`.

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
    limits = model.component("limit") if model.data.has_limits else None
    violations = [] if limits is None else _violated_limits(model, tolerance, first_rows)
    for constraint in model.component_data_objects(pyo.Constraint, active=True):
        if constraint.parent_component() is limits:
            continue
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


def _require_clustering_model(model: Any, caller: str) -> None:
    if not hasattr(model, "problem"):
        raise ValueError(f"{caller} needs a clustering model from linkmeans.models.")


def _violated_limits(
    model: pyo.ConcreteModel, tolerance: float, first_rows: Ints
) -> list[Violation]:
    """Size limits and side constraints go by their own names, and in their own units."""
    limits = model.data.linear_constraints
    whole = np.isin(read_values(memberships(model)), (0, 1)).all()
    violations = []
    for name, own_tolerance in zip(limits.names, limits.tolerance, strict=True):
        constraint, scale = model.limit[name], model.limit_scale[name]
        amount = -float(constraint.slack()) / scale
        if constraint.active and amount > (own_tolerance if whole else tolerance / scale):
            members = sorted({entry.index()[0] for entry in identify_variables(constraint.body)})
            rows = first_rows[members].tolist() if len(members) <= _MOST_NAMED else []
            violations.append(Violation(name, _meaning(constraint), amount, rows))
    return violations


def _in_allowed_numbering(model: pyo.ConcreteModel, labels: Ints) -> Ints:
    """The same partition, numbered as the model's symmetry constraints demand."""
    if hasattr(model, "symmetry") and model.symmetry.active:
        labels = model.data.renumbered(labels)
    if hasattr(model, "clique") and model.clique.active:
        first = model.data.contract(labels)[list(model.leaders)]
        labels = in_order_of_appearance(np.append(first, labels))[len(first) :]
    return labels


def _pairings(weights: Floats, members: Floats) -> Floats:
    """Z_lqj = y_lj·y_qj·max(r_l, r_q)/n_j. The triangle LP has its sum over the clusters j."""
    sizes = weights @ members
    entries = members[:, None] * members / np.where(sizes > 0, sizes, 1.0)
    return entries * np.maximum.outer(weights, weights)[:, :, None]


def _load_pairings(model: pyo.ConcreteModel, members: Floats) -> None:
    entries = _pairings(model.data.weights, members)
    _fill(model.Z, entries if model.Z.dim() == 3 else entries.sum(axis=2))


def _read_pairings(model: pyo.ConcreteModel) -> Ints:
    """The labels of the closures whose Z the triangle LP holds."""
    weights = model.data.weights
    if not weights.all():
        raise ValueError("The triangle LP says nothing of rows without weight. Use exact_milp.")
    Z = np.zeros((len(weights), len(weights)))
    for (p, q), entry in model.Z.items():
        Z[p, q] = Z[q, p] = entry.value or 0.0
    first_mates = (Z.diagonal() / 2 < Z).argmax(axis=0)
    labels = in_order_of_appearance(first_mates)
    expected = _pairings(weights, np.eye(labels.max() + 1)[labels]).sum(axis=2)
    if labels.max() >= model.data.n_clusters or np.abs(Z - expected).max() > _WHOLE:
        raise ValueError("The triangle LP holds no clustering, only a bound. Use exact_milp.")
    return labels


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
