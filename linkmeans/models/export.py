"""Models as text for people, and as files for other solvers."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept
from pyomo.common.modeling import unique_component_name
from pyomo.opt import ProblemFormat
from pyomo.repn.plugins.nl_writer import NLWriter

from linkmeans.data.files import atomic, check_outputs
from linkmeans.data.wording import printable
from linkmeans.models.export_names import DistinctNames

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
    return printable(text.getvalue())


def model_files(path: str | Path) -> list[Path]:
    """The files that `write_model` makes for ``path``."""
    path = Path(path)
    if path.suffix.lower() == ".nl":
        return [path, path.with_suffix(".row"), path.with_suffix(".col")]
    return [path]


def write_model(model: pyo.ConcreteModel, path: str | Path) -> None:
    """Write a model to a file, whole or not at all.

    An MPS file minimises, so an objective that is to be maximised has its sign turned there. An NL
    file has its names beside it, in NAME.row and NAME.col. See docs/exports.md.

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
    if suffix != ".txt":
        _check_solvable(model, suffix)
    files = model_files(path)
    check_outputs(files)
    with ExitStack() as stack:  # No file takes its place until all are written.
        scratch, *name_files = (stack.enter_context(atomic(file)) for file in files)
        if suffix == ".txt":
            scratch.write_text(model_text(model), encoding="utf-8", errors="backslashreplace")
        elif suffix == ".lp":
            _write_lp(model, scratch)
        elif suffix == ".mps":
            _write_mps(model, scratch)
        else:
            _write_nl(model, scratch, *name_files)


def _check_solvable(model: pyo.ConcreteModel, suffix: str) -> None:
    """Refuse a model that a solver could not read from this kind of file."""
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1:
        raise ValueError(f"{model.name} has {len(objectives)} active objectives, and needs one.")
    if suffix == ".nl":
        return
    for part in model.component_data_objects((pyo.Objective, pyo.Constraint), active=True):
        expression = part.body if part.ctype is pyo.Constraint else part.expr
        if expression.polynomial_degree() not in (0, 1):
            raise ValueError(
                f"{model.name} is nonlinear in {part.name}, so it cannot be written as {suffix}. "
                "Use .nl."
            )


def _write_lp(model: pyo.ConcreteModel, path: Path) -> None:
    options = {"labeler": DistinctNames().label}
    model.write(str(path), format=ProblemFormat.cpxlp, io_options=options)


def _write_mps(model: pyo.ConcreteModel, path: Path) -> None:
    """Always as a minimisation: GLPK rejects the section that gives a sense, and CBC ignores it."""
    options = {"labeler": DistinctNames().label, "skip_objective_sense": True}
    # Pyomo prints a warning to stdout for a constant objective, which it writes correctly.
    with _minimising(model), LoggingIntercept(module="pyomo.core"):
        model.write(str(path), format=ProblemFormat.mps, io_options=options)


@contextmanager
def _minimising(model: pyo.ConcreteModel) -> Iterator[None]:
    """Within the block, an objective that is to be maximised gives way to its negative."""
    objective = next(model.component_data_objects(pyo.Objective, active=True))
    if objective.is_minimizing():
        yield
        return
    name = unique_component_name(model, f"minus_{objective.name}")
    model.add_component(name, pyo.Objective(expr=-objective.expr))
    objective.deactivate()
    try:
        yield
    finally:
        objective.activate()
        model.del_component(name)


def _write_nl(model: pyo.ConcreteModel, path: Path, row_file: Path, column_file: Path) -> None:
    """The rows are the constraints and then the objective; the columns are the variables."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        written = NLWriter().write(
            model,
            stream,
            symbolic_solver_labels=True,
            linear_presolve=False,
            scale_model=False,
            skip_trivial_constraints=False,
        )
    for file, labels in (row_file, written.row_labels), (column_file, written.column_labels):
        names = DistinctNames()
        file.write_text("".join(f"{names.claim(label)}\n" for label in labels), encoding="utf-8")
