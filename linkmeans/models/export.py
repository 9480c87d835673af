"""Models as text for people, and as files for other solvers."""

import io
from pathlib import Path

import pyomo.environ as pyo

from linkmeans.data.files import atomic

FORMATS = (".lp", ".mps", ".nl", ".txt")


def model_outline(model: pyo.ConcreteModel) -> list[tuple[str, str, int, str]]:
    """The name, kind, number of entries and meaning of each part that has a meaning."""
    kinds = pyo.Var, pyo.Param, pyo.Expression, pyo.Objective, pyo.Constraint
    return [
        (part.name, kind.__name__, len(part), part.doc)
        for kind in kinds
        for part in model.component_objects(kind)
    ]


def model_text(model: pyo.ConcreteModel) -> str:
    """Every set, variable and row, as Pyomo prints them."""
    text = io.StringIO()
    model.pprint(text)
    return text.getvalue()


def write_model(model: pyo.ConcreteModel, path: str | Path) -> None:
    """Write ``model`` in the format of the suffix: .lp or .mps if it is linear, .nl or .txt."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise ValueError(f"Cannot write {path}: the name must end in {', '.join(FORMATS)}.")
    objective = next(model.component_data_objects(pyo.Objective, active=True))
    if suffix in (".lp", ".mps") and objective.polynomial_degree() not in (0, 1):
        raise ValueError(
            f"{model.name} is nonlinear, so it cannot be written as {suffix}. Use .nl."
        )
    with atomic(path) as scratch:
        if suffix == ".txt":
            scratch.write_text(model_text(model), encoding="utf-8")
        else:
            # An NL file has no place for names.
            options = {"symbolic_solver_labels": suffix != ".nl"}
            model.write(str(scratch), format=suffix[1:], io_options=options)
