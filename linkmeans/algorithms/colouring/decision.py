"""Whether the cannot-links can be kept at all: a colouring of their graph, or a witness against.

The question is NP-hard, so it is given up after ``TIME_CAP`` seconds unless the user set a limit.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from linkmeans.algorithms.colouring.attempts import (
    HIGH_NOISE,
    LOW_NOISE,
    MAX_BACKTRACKING_WORK,
    MAX_WALK_STEPS,
    Colouring,
    NumberedGraph,
    UncolourableError,
    colour_by_backtracking,
)
from linkmeans.algorithms.colouring.witness import explain, odd_cycle
from linkmeans.data.arrays import Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import NoClusteringFoundError
from linkmeans.data.graphs import Adjacency, adjacency, links_by_component, reveal_colours

if TYPE_CHECKING:
    from linkmeans.models.solver import Backend

TIME_CAP = 60.0

# Walking, beliefs and backtracking take turns. Their budgets start small, as most graphs are easy.
_NOISE_LEVELS = 12  # through which the walk cools in each round
_STEPS_PER_NODE = 50  # at each level, in the first round
_FIRST_BACKTRACKING_WORK = 4_000_000  # some milliseconds
_EFFORT_GROWTH = 3  # from round to round, so that the earlier rounds cost less than the last
_LEAST_NODES_FOR_BELIEFS = 1000  # Among fewer, the walk is as quick as belief propagation.

# Where a proof of impossibility is sought.
_CLIQUE_SECONDS = 0.5  # in each round: a dense graph has too many cliques to list
_CLIQUE_ROOTS_PER_COLOUR = 2  # a clique of k + 1 nodes should be among the most clashing
_FIRST_PART_PER_COLOUR = 4  # nodes: a few times the smallest uncolourable graph
_LARGEST_PART = 4000  # nodes; backtracking is hopeless beyond

# The colouring model gets one turn, as it is slow to build and seldom decides more.
_HEURISTIC_SECONDS = 10.0  # before that turn, ...
_HEURISTIC_SHARE = 1 / 3  # ... or this share of the time limit, if that is less
_MODEL_SHARE = 0.5  # of the time that is left then
_MODEL_LIMIT = 20_000  # links × colours; a back end decides nothing larger in useful time


def colour(
    constraints: Constraints,
    k: int,
    rng: np.random.Generator,
    deadline: Deadline,
    backend: "Backend | None" = None,
) -> Ints:
    """Labels of the closures that keep every cannot-link, found without looking at the data.

    Raises ``InfeasibleConstraintsError`` if there are none, and ``NoClusteringFoundError`` if time
    runs out first.
    """
    capped = Deadline(deadline.remaining_or(TIME_CAP))
    links = constraints.closure_links
    graph = adjacency(links, constraints.n_closures)
    peeled = _peeled(graph, k)
    core = links[~np.isin(links, peeled).any(axis=1)]
    labels = np.full(constraints.n_closures, -1)
    try:
        for link_ids in links_by_component(core, constraints.n_closures):
            colouring = _colour_component(core[link_ids], k, rng, capped, backend)
            labels[list(colouring)] = list(colouring.values())
    except UncolourableError as proof:
        raise explain(constraints, nx.Graph(links.tolist()), proof.part, k, rng, deadline) from None
    except TimeoutError:
        raise NoClusteringFoundError(
            f"No clustering that keeps every cannot-link was found in {deadline.seconds:.1f} s, "
            "nor a proof that there is none. Raise the time limit or the number of clusters, or "
            "make the doubtful links soft by giving them a weight."
        ) from None
    for node in reversed(peeled):  # Fewer than k of its neighbours have a colour yet.
        taken = set(labels[graph.partners_of(node)].tolist())
        labels[node] = next(free for free in range(k) if free not in taken)
    return labels.clip(min=0)  # for the closures without a link


def _peeled(graph: Adjacency, k: int) -> list[int]:
    """The linked nodes outside the k-core, in the order of their removal."""
    degree = np.diff(graph.first_link).tolist()
    peeled = [node for node, count in enumerate(degree) if 0 < count < k]
    for node in peeled:  # The list grows as it is read.
        for other in graph.partners_of(node).tolist():
            degree[other] -= 1
            if degree[other] == k - 1:
                peeled.append(other)
    return peeled


def _colour_component(
    links: Ints, k: int, rng: np.random.Generator, deadline: Deadline, backend: "Backend | None"
) -> Colouring:
    """Colour a connected part of the k-core, or raise ``UncolourableError`` or ``TimeoutError``."""
    if k == 1:
        raise UncolourableError(nx.Graph(links[:1].tolist()))
    if k == 2:
        graph = nx.Graph(links.tolist())
        if not nx.is_bipartite(graph):
            raise UncolourableError(odd_cycle(graph))
        return nx.bipartite.color(graph)

    numbered = NumberedGraph(np.unique(links), links)
    graph = nx.Graph()  # It is slow to fill, and only needed if the first walk fails.
    colours = rng.integers(k, size=len(numbered.nodes))
    model_pending = len(links) * k <= _MODEL_LIMIT
    models_turn = min(_HEURISTIC_SECONDS, _HEURISTIC_SHARE * deadline.time_limit)
    effort = 1
    while True:
        if _cool(numbered, colours, k, effort, rng, deadline):
            return numbered.colouring(colours)
        if len(colours) >= _LEAST_NODES_FOR_BELIEFS and reveal_colours(len(links), len(colours), k):
            guess = numbered.likeliest_colours(k, rng, deadline)
            if numbered.walk(guess, k, LOW_NOISE, MAX_WALK_STEPS, rng):
                return numbered.colouring(guess)
        if not graph:
            graph.add_edges_from(links.tolist())
        work = min(effort * _FIRST_BACKTRACKING_WORK, MAX_BACKTRACKING_WORK)
        for part in _suspect_parts(graph, numbered.by_clashes(), k, deadline):
            found = colour_by_backtracking(part, k, work)
            if found is not None and len(part) == len(graph):
                return found
        if model_pending and deadline.seconds > models_turn:
            model_pending = False
            found = _colour_by_model(graph, k, backend, _MODEL_SHARE * deadline.remaining)
            if found is not None:
                return found
        effort *= _EFFORT_GROWTH


def _cool(
    graph: NumberedGraph,
    colours: Ints,
    k: int,
    effort: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> bool:
    """Walk on from ``colours`` at falling noise. Returns whether no clash is left."""
    steps_per_level = effort * _STEPS_PER_NODE * len(colours)
    steps_per_call = min(steps_per_level, MAX_WALK_STEPS)
    n_calls = _NOISE_LEVELS * steps_per_level // steps_per_call
    for noise in np.geomspace(HIGH_NOISE, LOW_NOISE, n_calls):
        if graph.walk(colours, k, noise, steps_per_call, rng):
            return True
        if deadline.expired:
            raise TimeoutError
    return False


def _suspect_parts(
    graph: nx.Graph, by_clashes: list[int], k: int, deadline: Deadline
) -> Iterator[nx.Graph]:
    """Growing parts that may be uncolourable: a clique, the clashing nodes, the whole if small."""
    clique_deadline = Deadline(min(_CLIQUE_SECONDS, deadline.remaining))
    for node in by_clashes[: _CLIQUE_ROOTS_PER_COLOUR * k]:
        for clique in nx.find_cliques(graph, [node]):
            if len(clique) > k:
                yield graph.subgraph(clique[: k + 1])
            if clique_deadline.expired:
                break
    size = _FIRST_PART_PER_COLOUR * k
    while size < _LARGEST_PART and not deadline.expired:
        yield graph.subgraph(by_clashes[:size])
        if size >= len(graph):
            break
        size *= 2


def _colour_by_model(
    graph: nx.Graph, k: int, backend: "Backend | None", seconds: float
) -> Colouring | None:
    """A colouring, or None if the time does not decide. Raises ``UncolourableError``."""
    from linkmeans.models.graph_colouring import colour_exactly  # loads Pyomo
    from linkmeans.models.solver import Backend

    try:
        colouring = colour_exactly(list(graph.edges), k, backend or Backend(), Deadline(seconds))
    except TimeoutError:
        return None
    if colouring is None:
        raise UncolourableError(graph)
    return colouring
