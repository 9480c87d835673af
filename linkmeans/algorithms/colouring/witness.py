"""From an uncolourable part of the cannot-link graph to an error that a user can act on."""

import networkx as nx
import numpy as np

from linkmeans.algorithms.colouring.attempts import (
    LOW_NOISE,
    MAX_BACKTRACKING_WORK,
    MAX_WALK_STEPS,
    NumberedGraph,
    UncolourableError,
    colour_by_backtracking,
)
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import InfeasibleConstraintsError

_SHRINKING_SECONDS = 3.0  # the verdict is known, and only its explanation can still improve
_CYCLE_SEARCHES = 3  # each starts on the last cycle, and finds one that is no longer


def explain(
    constraints: Constraints,
    graph: nx.Graph,
    part: nx.Graph,
    k: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> InfeasibleConstraintsError:
    """The error for a ``graph`` whose ``part`` needs more than k colours, with a small witness."""
    deadline = Deadline(min(_SHRINKING_SECONDS, deadline.remaining))
    enough = _enough_colours(graph, k, rng, deadline)
    witness = _shrink(part, k, deadline)
    must_link, cannot_link = constraints.witness(witness.edges)
    members = f"{len(witness)} rows"
    if must_link:
        members += " or must-linked groups"
    clusters = "1 cluster" if k == 1 else f"{k} clusters"
    if len(witness) == k + 1:
        reason = f"{members} are all cannot-linked to each other, too many for {clusters}"
    elif k == 2:
        reason = f"{members} form an odd cycle of cannot-links, which {clusters} cannot keep"
    else:
        reason = f"the cannot-links among {members} need more than {clusters}"
    return constraints.clash(reason, must_link, cannot_link, enough)


def odd_cycle(graph: nx.Graph) -> nx.Graph:
    """A short odd cycle of a connected graph that is not bipartite."""
    root = next(iter(graph))
    for _ in range(_CYCLE_SEARCHES):
        cycle = _odd_cycle_near(graph, root)
        root = cycle[0]
    return nx.cycle_graph(cycle)


def _odd_cycle_near(graph: nx.Graph, root: int) -> list[int]:
    """Two linked nodes equally far from the ``root``, and their paths to it until these meet."""
    parent = {root: root}
    depth = {root: 0}
    for source, node in nx.bfs_edges(graph, root):
        parent[node] = source
        depth[node] = depth[source] + 1
        equally_deep = [other for other in graph[node] if depth.get(other) == depth[node]]
        if equally_deep:
            break
    left, right = [node], [equally_deep[0]]
    while left[-1] != right[-1]:
        left.append(parent[left[-1]])
        right.append(parent[right[-1]])
    return [*left, *reversed(right[:-1])]


def _shrink(part: nx.Graph, k: int, deadline: Deadline) -> nx.Graph:
    """Drop nodes and then links for as long as the rest is proved uncolourable."""
    part = nx.k_core(part, k)
    if len(part) == k + 1 or k == 2:  # A clique or an odd cycle has nothing to spare.
        return part
    for node in sorted(part, key=part.degree):
        if node in part and not deadline.expired:
            part = _without(part, [node], [], k)
    for link in list(part.edges):
        if part.has_edge(*link) and not deadline.expired:
            part = _without(part, [], [link], k)
    return part


def _without(part: nx.Graph, nodes: list[int], links: list[tuple[int, int]], k: int) -> nx.Graph:
    """The k-core of ``part`` without these, if it is proved uncolourable; else ``part`` itself."""
    rest = nx.restricted_view(part, nodes, links)
    try:
        colour_by_backtracking(rest, k, MAX_BACKTRACKING_WORK)
    except UncolourableError:
        return nx.k_core(rest.copy(), k)
    return part


def _enough_colours(graph: nx.Graph, k: int, rng: np.random.Generator, deadline: Deadline) -> int:
    """A number of colours above k that does: a greedy count, lowered while the walk succeeds."""
    greedy = nx.greedy_color(graph)
    numbered = NumberedGraph.of(graph)
    colours = np.array([greedy[node] for node in numbered.nodes.tolist()])
    enough = int(colours.max()) + 1
    while enough > k + 1 and not deadline.expired:
        fewer = enough - 1
        colours %= fewer
        if not numbered.walk(colours, fewer, LOW_NOISE, MAX_WALK_STEPS, rng):
            break
        enough = fewer
    return enough
