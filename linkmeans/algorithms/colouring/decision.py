"""Whether the cannot-links can be kept at all: a colouring of their graph, or a witness against.

The question is NP-hard, so it is given up after ``TIME_CAP`` seconds unless the user set a limit.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from linkmeans.algorithms.colouring import heuristics
from linkmeans.algorithms.colouring.heuristics import COLOURED, UNCOLOURABLE
from linkmeans.data.arrays import Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import InfeasibleConstraintsError, NoClusteringFoundError
from linkmeans.data.graphs import Adjacency, adjacency

if TYPE_CHECKING:
    from linkmeans.models.solver import Backend

TIME_CAP = 60.0
_TIDYING_SECONDS = 3.0  # for making a witness small
_STEPS_PER_CALL = 2_000_000
_WORK_PER_CALL = 400_000_000
_NOISE = 0.32, 0.03  # the walk cools between these; the best value depends on k and density
_HEURISTIC_SECONDS = 10.0  # before the colouring model gets its turn
_MODEL_LIMIT = 20_000  # links × colours; a back end decides nothing larger in useful time

Colours = dict[int, int]


class _Uncolourable(Exception):
    def __init__(self, part: nx.Graph) -> None:
        self.part = part


def colour(
    constraints: Constraints,
    k: int,
    rng: np.random.Generator,
    deadline: Deadline,
    backend: "Backend | None" = None,
) -> Ints:
    """Labels of the closures that keep every cannot-link, found without looking at the data."""
    clock = Deadline(deadline.remaining_or(TIME_CAP))
    graph = nx.Graph(constraints.closure_links.tolist())
    colours: Colours = {}
    try:
        core = nx.k_core(graph, k)
        for nodes in sorted(nx.connected_components(core), key=len):
            colours |= _colour_component(core.subgraph(nodes).copy(), k, rng, clock, backend)
    except _Uncolourable as proof:
        raise _explain(constraints, graph, proof.part, k, rng, deadline) from None
    except TimeoutError:
        raise NoClusteringFoundError(
            f"No clustering that keeps every cannot-link was found in {deadline.seconds:.1f} s, "
            "nor a proof that there is none. Raise the time limit or the number of clusters, or "
            "make the doubtful links soft by giving them a weight."
        ) from None
    labels = np.zeros(constraints.n_closures, np.int64)
    for node, value in _extend(graph, colours, k).items():
        labels[node] = value
    return labels


def _extend(graph: nx.Graph, colours: Colours, k: int) -> Colours:
    """Colour the nodes outside the k-core, which always find a colour in the reverse of peeling."""
    degree = dict(graph.degree)
    peeled = [node for node in graph if degree[node] < k]
    for node in peeled:
        for other in graph[node]:
            degree[other] -= 1
            if degree[other] == k - 1:
                peeled.append(other)
    for node in reversed(peeled):
        taken = {colours.get(other) for other in graph[node]}
        colours[node] = next(value for value in range(k) if value not in taken)
    return colours


def _colour_component(
    graph: nx.Graph, k: int, rng: np.random.Generator, clock: Deadline, backend: "Backend | None"
) -> Colours:
    """Heuristics first and the colouring model last, on a connected part of the k-core."""
    if k == 1:
        raise _Uncolourable(nx.Graph([next(iter(graph.edges))]))
    if k == 2:
        if not nx.is_bipartite(graph):
            raise _Uncolourable(_odd_cycle(graph))
        return nx.bipartite.color(graph)

    nodes, links = _numbered(graph)
    colours, trouble = rng.integers(k, size=len(nodes)), np.zeros(len(nodes), np.int64)
    model_pending, effort = graph.number_of_edges() * k <= _MODEL_LIMIT, 1
    while True:
        steps = min(50 * effort * len(nodes), _STEPS_PER_CALL)
        for noise in np.geomspace(*_NOISE, 12 * 50 * effort * len(nodes) // steps):
            if heuristics.walk(*links[:2], colours, trouble, k, noise, steps, rng):
                return dict(zip(nodes.tolist(), colours.tolist(), strict=True))
            if clock.expired:
                raise TimeoutError
        work = min(effort * 4_000_000, _WORK_PER_CALL)
        for part in _suspects(graph, nodes[np.argsort(-trouble)].tolist(), k, clock):
            found = _decide(part, k, work)
            if found is not None and len(part) == len(graph):
                return found
        if model_pending and clock.seconds > min(_HEURISTIC_SECONDS, clock.time_limit / 3):
            model_pending = False
            if (found := _ask_model(graph, k, backend, clock.remaining / 2)) is not None:
                return found
        effort *= 3


def _suspects(
    graph: nx.Graph, by_trouble: list[int], k: int, clock: Deadline
) -> Iterator[nx.Graph]:
    """Growing parts that may be uncolourable: a clique, the troubled nodes, the whole if small."""
    budget = Deadline(min(0.5, clock.remaining))
    for node in by_trouble[: 2 * k]:
        for clique in nx.find_cliques(graph, [node]):
            if len(clique) > k:
                yield graph.subgraph(clique[: k + 1])
            if budget.expired:
                break
    size = 4 * k
    while size < 2 * min(len(graph), 2000) and not clock.expired:
        yield graph.subgraph(by_trouble[:size])
        size *= 2


def _decide(graph: nx.Graph, k: int, work: int) -> Colours | None:
    """A colouring by backtracking, or None if undecided. Raises if there is none."""
    nodes, links = _numbered(graph)
    colours = np.empty(len(nodes), np.int64)
    outcome = heuristics.backtrack(*links[:2], colours, k, work)
    if outcome == UNCOLOURABLE:
        raise _Uncolourable(graph)
    return dict(zip(nodes.tolist(), colours.tolist(), strict=True)) if outcome == COLOURED else None


def _ask_model(
    graph: nx.Graph, k: int, backend: "Backend | None", seconds: float
) -> Colours | None:
    from linkmeans.models.graph_colouring import colour_exactly
    from linkmeans.models.solver import Backend

    try:
        colours = colour_exactly(list(graph.edges), k, backend or Backend(), Deadline(seconds))
    except TimeoutError:
        return None
    if colours is None:
        raise _Uncolourable(graph)
    return colours


def _numbered(graph: nx.Graph) -> tuple[Ints, Adjacency]:
    nodes = np.array(sorted(graph), np.int64)
    pairs = np.array(list(graph.edges), np.int64).reshape(-1, 2)
    return nodes, adjacency(np.searchsorted(nodes, pairs), len(nodes))


def _odd_cycle(graph: nx.Graph) -> nx.Graph:
    """A short odd cycle: two equally long paths from a root, and the link between their ends."""
    root = next(iter(graph))
    for _ in range(3):  # a root on the last cycle finds one that is no longer
        parent, depth = {root: root}, {root: 0}
        for source, node in nx.bfs_edges(graph, root):
            parent[node], depth[node] = source, depth[source] + 1
            level = [other for other in graph[node] if depth.get(other) == depth[node]]
            if level:
                break
        left, right = [node], [level[0]]
        while left[-1] != right[-1]:
            left.append(parent[left[-1]])
            right.append(parent[right[-1]])
        cycle, root = left + right[-2::-1], node
    return nx.cycle_graph(cycle)


def _shrink(part: nx.Graph, k: int, clock: Deadline) -> nx.Graph:
    """Drop nodes and then links for as long as the rest is proved uncolourable."""
    part = nx.k_core(part, k)
    if len(part) == k + 1 or k == 2:
        return part

    def without(nodes: list[int], links: list[tuple[int, int]]) -> nx.Graph:
        try:
            if not clock.expired:
                _decide(nx.restricted_view(part, nodes, links), k, _WORK_PER_CALL)
        except _Uncolourable as proof:
            return nx.k_core(proof.part.copy(), k)
        return part

    for node in sorted(part, key=part.degree):
        part = without([node], []) if node in part else part
    for link in list(part.edges):
        part = without([], [link]) if part.has_edge(*link) else part
    return part


def _enough_colours(graph: nx.Graph, k: int, rng: np.random.Generator, clock: Deadline) -> int:
    """A number of colours above k that does: a greedy count, lowered while the walk succeeds."""
    greedy = nx.greedy_color(graph)
    nodes, links = _numbered(graph)
    colours = np.array([greedy[node] for node in nodes.tolist()])
    enough = int(colours.max()) + 1
    while enough > k + 1 and not clock.expired:
        colours %= enough - 1
        trouble = np.zeros_like(colours)
        if not heuristics.walk(
            *links[:2], colours, trouble, enough - 1, 0.03, _STEPS_PER_CALL, rng
        ):
            break
        enough -= 1
    return enough


def _explain(
    constraints: Constraints,
    graph: nx.Graph,
    part: nx.Graph,
    k: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> InfeasibleConstraintsError:
    clock = Deadline(min(_TIDYING_SECONDS, deadline.remaining))
    enough = _enough_colours(graph, k, rng, clock)
    part = _shrink(part, k, clock)
    must_link, cannot_link = constraints.witness(part.edges)
    members = f"{len(part)} rows" + (" or must-linked groups" if must_link else "")
    clusters = "1 cluster" if k == 1 else f"{k} clusters"
    if len(part) == k + 1:
        reason = f"{members} are all cannot-linked to each other, too many for {clusters}"
    elif k == 2:
        reason = f"{members} form an odd cycle of cannot-links, which {clusters} cannot keep"
    else:
        reason = f"the cannot-links among {members} need more than {clusters}"
    return constraints.clash(reason, must_link, cannot_link, enough)
