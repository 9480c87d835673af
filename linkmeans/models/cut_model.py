"""The LP (25), which looks for the point of the remaining region farthest beyond a cut."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.ingredients import Ingredient
from linkmeans.data.problem import Problem
from linkmeans.data.side_constraints import SideConstraints
from linkmeans.models.components import add_symmetry_constraints, assignment_model, weighted_sum
from linkmeans.models.linear_constraints import add_limits, coarsen_limits
from linkmeans.models.reduced import closure_region
from linkmeans.models.refusals import LIMITS, WEIGHTS_AND_METRICS, refuse_unstated
from linkmeans.models.step_lengths import CutRule, Vertex

_STATED = Ingredient.HARD_LINKS | WEIGHTS_AND_METRICS | LIMITS
_MAX_BINARIES = 3000  # variables; see ``proves_in_binaries``
_SAME_SSE = 1e-9  # relative; a user's γ may be this SSE, summed in another order


def cut_lp(problem: Problem, labels: Any, *, gamma: float | None = None) -> pyo.ConcreteModel:
    """Build model (25) at a clustering, with no earlier cuts.

    Every clustering with an SSE below ``gamma`` scores at least 1 in its objective.

    Parameters
    ----------
    problem : Problem
        It must have no soft links.
    labels : array-like of shape (n_rows,)
        The clustering at which to cut. It must keep all constraints.
    gamma : float, optional
        The best SSE that is known. It is at most that of ``labels``, which is the default.

    Returns
    -------
    pyomo.environ.ConcreteModel
        An LP in the shares ``y[closure, cluster]``, which maximises ``depth``.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> model = models.cut_lp(Problem([[0], [1], [5], [6]], 2), [0, 0, 1, 1])
    >>> models.load_labels(model, [0, 0, 1, 1])
    >>> models.objective_value(model)
    0.0
    >>> models.Backend().open(model).solve().value > 1
    True
    """
    labels = problem.check_labels(labels)
    broken = [constraint for constraint in problem.broken(labels) if constraint.hard]
    if broken:
        kind, rows, _ = broken[0]
        name = f"the {kind}-link between rows {rows[0]} and {rows[1]}" if rows else kind
        raise ValueError(f"A cut needs a valid clustering, but the labels break {name}.")
    sse = problem.sse(labels)
    if gamma is None:
        gamma = np.inf  # Any γ from the SSE up gives the same cut.
    elif not gamma <= sse * (1 + _SAME_SSE):
        raise ValueError(f"gamma must not exceed the SSE of the labels, {sse:g}; got {gamma}.")
    return cut_lp_of_run(problem, [(problem.closures.contract(labels), gamma)], 0)


def cut_lp_of_run(
    problem: Problem,
    cuts: Sequence[tuple[Ints, float]],
    index: int,
    *,
    proof: bool = False,
    symmetry: bool = False,
    cut_rule: CutRule = Vertex.cut,
) -> pyo.ConcreteModel:
    """Build model (25) as it stood at one cut of a run of Tuy's method.

    Parameters
    ----------
    problem : Problem
        The problem of the run.
    cuts : sequence of (ndarray, float)
        The run's ``Result.cuts``: the closures' labels and γ at each cut.
    index : int
        The cut, counted from 0, or from the end if negative.
    proof : bool, default=False
        Whether the run was in proof mode, which makes the variables of a small problem binary.
    symmetry : bool, default=False
        Add the symmetry constraints that such a run had. Without them the optimum may be higher.
    cut_rule : callable, optional
        The run's own rule, if it had one.

    Returns
    -------
    pyomo.environ.ConcreteModel
        As from `cut_lp`, with the earlier cuts in ``cuts``.

    Examples
    --------
    >>> from linkmeans import Problem, models, solve
    >>> problem = Problem([[0], [1], [5], [6], [9], [12]], 3)
    >>> result = solve(problem, "tuy", max_cuts=3, random_state=0)
    >>> len(models.cut_lp_of_run(problem, result.cuts, 2).cuts)
    2
    """
    if not -len(cuts) <= index < len(cuts):
        raise IndexError(f"There is no cut {index}: the run made {len(cuts)}, numbered from 0.")
    if index < 0:
        index += len(cuts)
    *earlier, newest = (
        cut_rule(Vertex(problem.closures, labels), gamma) for labels, gamma in cuts[: index + 1]
    )
    binary = proof and proves_in_binaries(problem)
    model = full_cut_lp(problem, binary=binary, symmetry=symmetry)
    for cut in earlier:
        add_cut(model, cut)
    set_objective(model, newest)
    return model


def proves_in_binaries(problem: Problem) -> bool:
    """Whether proof mode solves every (25) with binary variables, and with symmetry broken.

    On large problems that would be slow, and rounding the LP finds uncut points for long enough.
    """
    return len(problem.closures) * problem.n_clusters <= _MAX_BINARIES


def full_cut_lp(problem: Problem, *, binary: bool, symmetry: bool) -> pyo.ConcreteModel:
    """(25) on the region of (26), ready for ``set_objective`` and ``add_cut``."""
    refuse_unstated(problem, _STATED, "The cut LP", "Use the exact MILP.")
    model = closure_region(problem, "cut_lp", binary=binary)
    coarsen_limits(model)
    if symmetry:
        add_symmetry_constraints(model, model.y)
    model.inverse_step = pyo.Param(
        model.members,
        model.clusters,
        initialize=0.0,
        mutable=True,
        within=pyo.Any,
        doc="(27) 1/theta of the move, and 0 for staying",
    )
    return _with_objective(model, model.inverse_step.values())


def partial_cut_lp(
    cut: Floats,
    cannot_link: Ints,
    *,
    limits: SideConstraints | None = None,
    candidates: Bools | None = None,
) -> pyo.ConcreteModel:
    """The same for one ``cut``, on a part of the closures, which all arguments number from 0.

    A model with only the variables ``candidates`` takes no limits and no earlier cuts.
    """
    m, k = cut.shape
    model, _ = assignment_model(
        "cut_lp", "y", m, k, cannot_link, binary=False, candidates=candidates
    )
    add_limits(model, limits)
    coefficients = cut if candidates is None else cut[candidates]
    return _with_objective(model, coefficients.ravel().tolist())


def set_objective(model: pyo.ConcreteModel, cut: Floats) -> None:
    """Have (25) maximise the score of the (m, k) ``cut``."""
    for parameter, value in zip(model.inverse_step.values(), cut.ravel().tolist(), strict=True):
        parameter.set_value(value)


def add_cut(model: pyo.ConcreteModel, cut: Floats, least: float = 1.0) -> Any:
    """Add the cut (24), and return it. A part of the closures may need to score less than 1."""
    return model.cuts.add(weighted_sum(cut, model.y.values()) >= least)


def _with_objective(model: pyo.ConcreteModel, coefficients: Iterable[Any]) -> pyo.ConcreteModel:
    terms = zip(coefficients, model.y.values(), strict=True)
    model.depth = pyo.Objective(
        expr=LinearExpression([MonomialTermExpression(term) for term in terms]),
        sense=pyo.maximize,
        doc="(25) pi(y - y0); if at most 1, nothing better is left",
    )
    model.cuts = pyo.ConstraintList(starting_index=0, doc="(24) the earlier cuts")
    return model
