"""A first valid clustering as a graph colouring: (1b), (1d) and (1e), with nothing to minimise."""

import math
import time
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pyomo.environ as pyo

from linkmeans.data.arrays import Ints
from linkmeans.data.problem import Problem
from linkmeans.models.components import (
    assignment_model,
    assignment_size,
    check_model_size,
    read_values,
)
from linkmeans.models.solver import Backend, SolverError


def colouring_model(problem: Problem, *, symmetry: bool = False) -> pyo.ConcreteModel:
    """The model on all closures of ``problem``. It is feasible if the hard links can be kept.

    ``symmetry`` gives the first colours to a clique, which further rows may not allow.
    """
    closures = problem.closures
    model = _graph_model(len(closures), closures.cannot_link, problem.n_clusters, symmetry)
    model.problem, model.data = problem, closures
    return model


def _graph_model(n_nodes: int, edges: Ints, n_colours: int, symmetry: bool) -> pyo.ConcreteModel:
    model, y = assignment_model("colouring_model", "y", n_nodes, n_colours, edges, binary=True)
    model.nothing = pyo.Objective(expr=pyo.quicksum(y[0, :]), doc="constant, by (1b)")
    if symmetry:
        clique = _greedy_clique(nx.Graph(edges.tolist()))[:n_colours] or [0]
        model.leaders = pyo.Set(initialize=clique, doc="mutually cannot-linked closures")
        model.clique = pyo.Constraint(
            range(len(clique)),
            rule=lambda _, j: y[clique[j], j] == 1,
            doc="colours are alike, so a clique may take the first ones",
        )
    return model


def colour_exactly(
    edges: Any, n_colours: int, backend: Backend | None = None, time_limit: float = math.inf
) -> dict[int, int] | None:
    """A colour for each node of ``edges``, or None if that is proved impossible.

    Raises ``TimeoutError`` if ``time_limit`` seconds decide neither.
    """
    nodes, renumbered = np.unique(np.array(list(edges), dtype=np.int64), return_inverse=True)
    pairs = renumbered.reshape(-1, 2)
    if not len(pairs):
        return {}
    backend = backend or Backend()
    size = assignment_size(len(nodes), len(pairs), n_colours)
    check_model_size("colouring_model", size)
    colours = backend.run(partial(_colour, pairs, n_colours, backend), size, time_limit)
    return None if colours is None else dict(zip(nodes.tolist(), colours.tolist(), strict=True))


def _colour(pairs: Ints, n_colours: int, backend: Backend, time_limit: float) -> Ints | None:
    deadline = time.perf_counter() + time_limit
    model = _graph_model(int(pairs.max()) + 1, pairs, n_colours, symmetry=True)
    solution = backend.open(model, integer=True).solve(deadline - time.perf_counter())
    if solution.status == "infeasible":
        return None
    if solution.value is not None:
        colours = read_values(model.y).argmax(axis=1)
        if (colours[pairs[:, 0]] != colours[pairs[:, 1]]).all():
            return colours
    if solution.status == "optimal":
        raise SolverError(f"The solver {backend.name!r} returned a colouring that is not valid.")
    raise TimeoutError("The colouring model was not solved in time.")


def _greedy_clique(graph: nx.Graph) -> list[int]:
    clique, candidates = [], set(graph)
    while candidates:
        clique.append(max(candidates, key=graph.degree))
        candidates &= set(graph[clique[-1]]) - {clique[-1]}
    return clique
