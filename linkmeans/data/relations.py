"""From the user's function, which yields Pyomo relations, to ``SideConstraints``.

The function is called once. Pyomo is loaded only if there is one.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.common.errors import PyomoException
from pyomo.common.gc_manager import PauseGC
from pyomo.core.expr import EqualityExpression, InequalityExpression, RangedExpression
from pyomo.repn import generate_standard_repn
from scipy import sparse

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.limits import MAX_SIDE_VARIABLES, check_size
from linkmeans.data.row_names import RowNames
from linkmeans.data.side_constraints import SideConstraints, rounding_tolerance

_RELATIONS = (EqualityExpression, InequalityExpression, RangedExpression)


class _Linear(NamedTuple):
    """One relation: lower ≤ Σ coefficients · x[columns] ≤ upper."""

    columns: Ints
    coefficients: Floats
    lower: float
    upper: float


def read_relations(functions: Any, rows: RowNames, k: int) -> SideConstraints | None:
    """The constraints of a function of x, or of a list of them. None if they yield nothing."""
    if not isinstance(functions, list | tuple):
        functions = [functions]
    if not all(map(callable, functions)):
        raise ValueError(
            "side_constraints must be a function that takes x, where x[row, cluster] is a 0/1 "
            "variable, and yields linear relations; or a list of such functions."
        )
    names, relations = [], []
    with PauseGC():  # It would go through the many variables and terms again and again.
        model = _assignment_model(rows, k)
        column_of = {id(variable): column for column, variable in enumerate(model.x.values())}
        for name, relation in _named_relations(functions, model.x, rows, k):
            names.append(name)
            relations.append(_linear(name, relation, model, column_of))
    if fixed := [variable for variable in model.x.values() if variable.fixed]:
        raise ValueError(
            f"The side constraints make {fixed[0].name} a fixed variable. Yield x[i, j] == 1."
        )
    if not names:
        return None
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} side constraints are named {name!r}. Give each its own name.")
    columns, coefficients, lower, upper = zip(*relations, strict=True)
    ends = np.cumsum([0, *map(len, columns)])
    entries = np.concatenate(coefficients), np.concatenate(columns), ends
    return SideConstraints(
        n_clusters=k,
        names=tuple(names),
        matrix=sparse.csr_array(entries, (len(names), rows.count * k)),
        lower=np.array(lower),
        upper=np.array(upper),
        tolerance=np.array([rounding_tolerance(own) for own in coefficients]),
    )


def _assignment_model(rows: RowNames, k: int) -> pyo.ConcreteModel:
    """A model with x[row, cluster], in which rows are named as the links name them."""
    check_size(
        "With side constraints, rows × clusters",
        rows.count * k,
        MAX_SIDE_VARIABLES,
        "Use a sample of the rows. size_min and size_max have no such limit.",
    )
    model = pyo.ConcreteModel()
    model.x = pyo.Var(rows.all_names("side_constraints"), range(k), domain=pyo.Binary)
    model.relations = pyo.ConstraintList()
    return model


def _named_relations(
    functions: Iterable[Callable], x: pyo.Var, rows: RowNames, k: int
) -> Iterator[tuple[str, Any]]:
    """What the functions yield. Unless it has a name, the third of ``fair`` is "fair[2]"."""
    counts: Counter[str] = Counter()
    for function in functions:
        title = getattr(function, "__name__", "")
        if not title.isidentifier():  # a lambda or a partial
            title = "side"
        try:
            for relation in _one_by_one(function(x), title):
                if isinstance(relation, tuple) and relation and isinstance(relation[0], str):
                    yield relation[0], relation[1] if len(relation) == 2 else relation[1:]
                else:
                    yield f"{title}[{counts[title]}]", relation
                    counts[title] += 1
        except PyomoException as error:
            raise ValueError(
                f"The side constraint function {title} uses x where Python needs True or False, as "
                "in if, !=, max or a <= b <= c. Yield one relation for each bound, or the tuple "
                "(lower, expression, upper)."
            ) from error
        except KeyError as error:
            if "indexed component 'x'" not in str(error):
                raise
            names = "index labels" if rows.by_label else f"positions from 0 to {rows.count - 1}"
            raise ValueError(
                f"In side_constraints, x[row, cluster] takes row {names}, and clusters from 0 to "
                f"{k - 1}. {error.args[0]}."
            ) from error


def _one_by_one(returned: Any, title: str) -> Iterable[Any]:
    """A function may also return one relation, a list of them, or a dictionary by name."""
    if isinstance(returned, _RELATIONS):
        return [returned]
    if isinstance(returned, dict):
        return ((str(name), relation) for name, relation in returned.items())
    if not isinstance(returned, Iterable):
        raise ValueError(f"The side constraint function {title} must yield its relations.")
    return returned


def _linear(name: str, relation: Any, model: pyo.ConcreteModel, column_of: dict) -> _Linear:
    """The coefficients and bounds of a ``relation``, with its constant moved into the bounds."""
    if isinstance(relation, bool | np.bool_):  # Python has evaluated a sum over no rows.
        lower = -math.inf if relation else 1.0
        return _Linear(np.empty(0, np.int64), np.empty(0), lower, math.inf)
    try:
        if not isinstance(relation, (*_RELATIONS, tuple)):
            raise ValueError(f"it is a {type(relation).__name__}")
        constraint = model.relations.add(relation)
        lower, body, upper = constraint.to_bounded_expression(evaluate_bounds=True)
    except ValueError as error:
        raise ValueError(
            f"The side constraint {name!r} must be a relation with <=, >= or ==, such as "
            "x[0, 1] + x[2, 1] <= 1. A relation with two bounds needs a number for each, "
            "and the lower one first."
        ) from error

    terms = generate_standard_repn(body, quadratic=False)
    if not terms.is_linear():
        raise ValueError(
            f"The side constraint {name!r} is not linear in x. Multiply out a share: "
            "a / b >= 0.4 is a >= 0.4 * b. For x[a, j] * x[b, j] == 0, use x[a, j] + x[b, j] <= 1."
        )
    if not all(id(variable) in column_of for variable in terms.linear_vars):
        raise ValueError(
            f"The side constraint {name!r} has a variable other than x. To add variables, extend a "
            "model from linkmeans.models."
        )
    columns = np.array([column_of[id(variable)] for variable in terms.linear_vars], np.int64)
    coefficients = np.array(terms.linear_coefs, np.float64)
    lower = -math.inf if lower is None else float(lower - terms.constant)
    upper = math.inf if upper is None else float(upper - terms.constant)
    if not (np.isfinite(coefficients).all() and lower < math.inf and upper > -math.inf):
        raise ValueError(f"The side constraint {name!r} holds NaN or infinity.")
    return _Linear(columns, coefficients, lower, upper)
