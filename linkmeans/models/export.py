"""Models as text for people, and as files for other solvers."""

import io
from pathlib import Path
from typing import Any

import pyomo.environ as pyo

from linkmeans.data.files import atomic

FORMATS = (".lp", ".mps", ".nl", ".txt")


def model_outline(model: pyo.ConcreteModel) -> list[tuple[str, str, int, str]]:
    """List the parts of a model with their meanings.

    Parameters
    ----------
    model : pyomo.environ.ConcreteModel
        A model from `linkmeans.models`, changed or not.

    Returns
    -------
    list of (str, str, int, str)
        The name, kind, number of entries and meaning of each part but the sets.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> models.model_outline(models.relaxation(Problem([[0], [1], [5]], 2)))[0]
    ('x', 'Var', 6, '(3) the share in the cluster')
    """
    kinds = pyo.Var, pyo.Param, pyo.Expression, pyo.Objective, pyo.Constraint
    return [
        (part.name, kind.__name__, len(part), part.doc)
        for kind in kinds
        for part in model.component_objects(kind)
    ]


def model_text(model: pyo.ConcreteModel) -> str:
    """Spell out every set, variable and constraint of a model, as Pyomo prints them.

    Parameters
    ----------
    model : pyomo.environ.ConcreteModel
        A model from `linkmeans.models`, changed or not.

    Returns
    -------
    str
        Many lines of text.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.relaxation(Problem([[0], [1], [5]], 2, cannot_link=[(1, 2)]))
    >>> "x[1,0] + x[2,0]" in models.model_text(model)
    True
    """
    text = io.StringIO()
    model.pprint(text)
    return text.getvalue()


def write_model(model: pyo.ConcreteModel, path: str | Path) -> None:
    """Write a model to a file, whole or not at all.

    An MPS file minimises, so an objective that is to be maximised has its sign turned there.

    Parameters
    ----------
    model : pyomo.environ.ConcreteModel
        A model from `linkmeans.models`, changed or not.
    path : str or Path
        Its suffix gives the format: .lp or .mps if the model is linear, .nl or .txt.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from linkmeans import Problem, models
    >>> model = models.exact_milp(Problem([[0], [1], [5]], 2))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     models.write_model(model, Path(folder, "three.lp"))
    ...     "assignment(0)" in Path(folder, "three.lp").read_text()
    True
    """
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
        elif suffix == ".mps":
            _write_mps(model, objective, scratch)
        else:
            # An NL file has no place for names.
            options = {"symbolic_solver_labels": suffix != ".nl"}
            model.write(str(scratch), format=suffix[1:], io_options=options)


def _write_mps(model: pyo.ConcreteModel, objective: Any, path: Path) -> None:
    """Always as a minimisation: GLPK rejects the section that gives a sense, and CBC ignores it."""
    if not objective.is_minimizing():
        model = model.clone()
        objective = model.find_component(objective)
        objective.deactivate()
        model.add_component(f"minus_{objective.name}", pyo.Objective(expr=-objective.expr))
    options = {"symbolic_solver_labels": True, "skip_objective_sense": True}
    model.write(str(path), format="mps", io_options=options)
