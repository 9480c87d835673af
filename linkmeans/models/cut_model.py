"""The LP (25), which looks for the point of the remaining region farthest beyond a cut."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.problem import Problem
from linkmeans.models.coefficients import refuse_soft_links
from linkmeans.models.components import add_symmetry_rows, assignment_model, weighted_sum
from linkmeans.models.reduced import closure_region
from linkmeans.models.step_lengths import Vertex

_MAX_BINARIES = 3000


def cut_lp(problem: Problem, labels: Any, *, gamma: float | None = None) -> pyo.ConcreteModel:
    """Model (25) at the clustering ``labels`` of the rows, with no earlier cuts.

    Every clustering with an SSE below ``gamma``, by default that of ``labels``, scores at least 1
    in its objective.
    """
    labels = problem.check_labels(labels)
    for kind, broken in zip(("must", "cannot"), problem.constraints.broken(labels), strict=True):
        if len(broken):
            first, second = broken[0]
            raise ValueError(
                f"A cut needs a valid clustering, but the labels break the {kind}-link "
                f"between rows {first} and {second}."
            )
    sse = problem.sse(labels)
    if gamma is not None and not gamma <= sse * (1 + 1e-9):
        raise ValueError(f"gamma must not exceed the SSE of the labels, {sse:g}; got {gamma}.")
    cut = problem.closures.contract(labels), np.inf if gamma is None else gamma
    return cut_lp_of_run(problem, [cut], 0)


def cut_lp_of_run(
    problem: Problem,
    cuts: Sequence[tuple[Ints, float]],
    index: int,
    *,
    proof: bool = False,
    symmetry: bool = False,
) -> pyo.ConcreteModel:
    """Model (25) as it stood at cut ``index`` of a run's ``Result.cuts``.

    ``proof`` says that the run was in proof mode; see ``proves_in_binaries``. Such a run also had
    symmetry rows, which ``symmetry`` adds. Without them the optimum may be higher than the run's.
    """
    if not -len(cuts) <= index < len(cuts):
        raise IndexError(f"There is no cut {index}: the run made {len(cuts)}, numbered from 0.")
    *earlier, newest = (
        Vertex(problem.closures, labels).cut(gamma)
        for labels, gamma in cuts[: index % len(cuts) + 1]
    )
    binary = proof and proves_in_binaries(problem)
    model = full_cut_lp(problem, binary=binary, symmetry=symmetry)
    for cut in earlier:
        add_cut(model, cut)
    set_objective(model, newest)
    return model


def proves_in_binaries(problem: Problem) -> bool:
    """Whether proof mode solves every (25) with binary variables and any valid symmetry rows.

    On large problems that would be slow, and rounding the LP finds uncut points for long enough.
    """
    return len(problem.closures) * problem.n_clusters <= _MAX_BINARIES


def full_cut_lp(problem: Problem, *, binary: bool, symmetry: bool) -> pyo.ConcreteModel:
    """(25) on the region of (26), ready for ``set_objective`` and ``add_cut``."""
    refuse_soft_links(problem, "The cut LP")
    model = closure_region(problem, "cut_lp", binary=binary)
    if symmetry and problem.shared_metric:
        add_symmetry_rows(model, model.y)
    return _with_objective(model)


def partial_cut_lp(n_closures: int, n_clusters: int, cannot_link: Ints) -> pyo.ConcreteModel:
    """The same on a part of the closures, which ``cannot_link`` numbers from 0."""
    model, _ = assignment_model("cut_lp", "y", n_closures, n_clusters, cannot_link, binary=False)
    return _with_objective(model)


def set_objective(model: pyo.ConcreteModel, cut: Floats) -> None:
    for parameter, value in zip(model.inverse_step.values(), cut.ravel().tolist(), strict=True):
        parameter.set_value(value)


def add_cut(model: pyo.ConcreteModel, cut: Floats, least: float = 1.0) -> Any:
    """Add the row (24), and return it. A part of the closures may need to score less than 1."""
    return model.cuts.add(weighted_sum(cut, model.y.values()) >= least)


def _with_objective(model: pyo.ConcreteModel) -> pyo.ConcreteModel:
    model.inverse_step = pyo.Param(
        model.members,
        model.clusters,
        initialize=0.0,
        mutable=True,
        within=pyo.Any,
        doc="(27) 1/theta of the move, and 0 for staying",
    )
    terms = zip(model.inverse_step.values(), model.y.values(), strict=True)
    model.depth = pyo.Objective(
        expr=LinearExpression([MonomialTermExpression(term) for term in terms]),
        sense=pyo.maximize,
        doc="(25) pi(y - y0); if at most 1, nothing better is left",
    )
    model.cuts = pyo.ConstraintList(starting_index=0, doc="(24) the earlier cuts")
    return model
