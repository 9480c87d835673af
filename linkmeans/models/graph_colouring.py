"""A first valid clustering as a graph colouring: (1b), (1d) and (1e), with nothing to minimise."""

from functools import partial
from typing import Any

import numpy as np
import pyomo.environ as pyo

from linkmeans.data.arrays import Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.graphs import greedy_clique
from linkmeans.data.ingredients import Ingredient
from linkmeans.data.problem import Problem
from linkmeans.models.components import (
    assignment_model,
    assignment_size,
    read_values,
)
from linkmeans.models.linear_constraints import add_limits
from linkmeans.models.refusals import LIMITS, WEIGHTS_AND_METRICS, check_model_size, refuse_unstated
from linkmeans.models.solver import Backend, SolverError

# Soft links, weights and metrics rule out no clustering, so nothing of them is lost here.
_STATED = Ingredient.HARD_LINKS | Ingredient.SOFT_LINKS | WEIGHTS_AND_METRICS | LIMITS


def colouring_model(problem: Problem, *, symmetry: bool = False) -> pyo.ConcreteModel:
    """Build the model that is feasible exactly if the hard constraints can be kept.

    Parameters
    ----------
    problem : Problem
        The rows, the number of clusters and the links.
    symmetry : bool, default=False
        Give the first clusters to a clique of cannot-links, unless the problem's limits tell
        the clusters apart. That is safe only while no constraint that you add to the model does.

    Returns
    -------
    pyomo.environ.ConcreteModel
        With the binary memberships ``y[closure, cluster]``, and a constant objective.

    Examples
    --------
    >>> from linkmeans import Problem, models
    >>> odd_cycle = Problem([[0], [1], [2]], 2, cannot_link=[(0, 1), (1, 2), (0, 2)])
    >>> models.Backend().open(models.colouring_model(odd_cycle)).solve().status
    'infeasible'
    """
    refuse_unstated(problem, _STATED, "The colouring model")
    closures = problem.closures
    symmetry = symmetry and (closures.interchangeable or not closures.has_limits)
    model = graph_model(len(closures), closures.cannot_link, problem.n_clusters, symmetry=symmetry)
    add_limits(model, closures.linear_constraints)
    model.problem = problem
    model.data = closures
    return model


def graph_model(
    n_nodes: int, edges: Ints, n_colours: int, *, symmetry: bool = False, counts: Ints | None = None
) -> pyo.ConcreteModel:
    """The same for a bare graph. A node without edges may stand for ``counts`` like ones."""
    model, y = assignment_model(
        "colouring_model", "y", n_nodes, n_colours, edges, binary=True, counts=counts
    )
    model.nothing = pyo.Objective(expr=pyo.quicksum(y[0, :]), doc="constant, by (1b)")
    if symmetry:
        degrees = np.bincount(edges.ravel(), minlength=n_nodes)
        clique = greedy_clique(edges, degrees)[:n_colours] or [0]  # One node is a clique too.
        model.leaders = pyo.Set(initialize=clique, doc="mutually cannot-linked closures")
        model.clique = pyo.Constraint(
            range(len(clique)),
            rule=lambda _, j: y[clique[j], j] == 1,
            doc="colours are alike, so a clique may take the first ones",
        )
    return model


def colour_exactly(
    edges: Any, n_colours: int, backend: Backend, deadline: Deadline
) -> dict[int, int] | None:
    """A colour for each node of ``edges``, or None if that is proved impossible.

    Raises ``TimeoutError`` if neither is decided by the ``deadline``.
    """
    nodes, renumbered = np.unique(np.array(list(edges), dtype=np.int64), return_inverse=True)
    pairs = renumbered.reshape(-1, 2)
    if not len(pairs):
        return {}
    size = assignment_size(len(nodes), len(pairs), n_colours)
    check_model_size("colouring_model", size)
    colours = backend.run(partial(_colour, pairs, n_colours, backend), size, deadline)
    return None if colours is None else dict(zip(nodes.tolist(), colours.tolist(), strict=True))


def _colour(pairs: Ints, n_colours: int, backend: Backend, deadline: Deadline) -> Ints | None:
    model = graph_model(int(pairs.max()) + 1, pairs, n_colours, symmetry=True)
    solution = backend.open(model, integer=True).solve(deadline.remaining)
    if solution.status == "infeasible":
        return None
    if solution.value is not None:
        colours = read_values(model.y).argmax(axis=1)
        if (colours[pairs[:, 0]] != colours[pairs[:, 1]]).all():
            return colours
    if solution.status == "optimal":
        raise SolverError(f"The solver {backend.name!r} returned a colouring that is not valid.")
    raise TimeoutError("The colouring model was not solved in time.")
