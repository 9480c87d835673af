"""Attempts to colour a graph with the compiled searches."""

import networkx as nx
import numpy as np

from linkmeans.algorithms.colouring import heuristics
from linkmeans.algorithms.colouring.belief_propagation import BeliefPropagation
from linkmeans.data.arrays import Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.graphs import adjacency

# The most for one call of a kernel, after which Python gets to see Ctrl-C and the deadline.
MAX_WALK_STEPS = 2_000_000
MAX_BACKTRACKING_WORK = 400_000_000
# The walk's best noise depends on k and on the graph's density, and lies between these.
HIGH_NOISE = 0.32
LOW_NOISE = 0.03

# Random log odds, without which all colours stay alike. Larger ones often make them oscillate.
_FIRST_LEANING = 1e-3
_MOST_SWEEPS = 100  # Hidden colours mostly show within 30.

Colouring = dict[int, int]  # of each node


class UncolourableError(Exception):
    """This ``part`` of the graph is proved to need more colours."""

    def __init__(self, part: nx.Graph) -> None:
        self.part = part


class NumberedGraph:
    """A graph in arrays. The kernels know each node by its place in ``nodes``."""

    def __init__(self, nodes: Ints, edges: Ints) -> None:
        self.nodes = nodes  # in ascending order
        self.pairs = np.searchsorted(nodes, edges)
        self.links = adjacency(self.pairs, len(nodes))
        self.clash_counts = np.zeros(len(nodes), np.int64)  # over all walks

    @classmethod
    def of(cls, graph: nx.Graph) -> "NumberedGraph":
        edges = np.array(list(graph.edges), np.int64).reshape(-1, 2)
        return cls(np.array(sorted(graph), np.int64), edges)

    def walk(
        self, colours: Ints, k: int, noise: float, steps: int, rng: np.random.Generator
    ) -> bool:
        """Improve ``colours`` in place by ``heuristics.walk``. Returns whether no clash is left."""
        first_link, partner = self.links.first_link, self.links.partner
        return heuristics.walk(
            first_link, partner, colours, self.clash_counts, k, noise, steps, rng
        )

    def likeliest_colours(self, k: int, rng: np.random.Generator, deadline: Deadline) -> Ints:
        """Each node's colour by belief propagation. Some may clash, and now and then many."""
        first, second = self.pairs.T
        propagation = BeliefPropagation(self.links, np.full((len(first), 1), -np.inf), k)
        propagation.observe(_FIRST_LEANING * rng.normal(size=(len(self.nodes), k)))
        for _ in range(_MOST_SWEEPS):
            propagation.sweep()
            colours = propagation.log_marginals.argmax(axis=1)
            if (colours[first] != colours[second]).all() or deadline.expired:
                break
        return colours

    def by_clashes(self) -> list[int]:
        """The nodes, beginning with those that the walks found clashing most often."""
        return self.nodes[np.argsort(-self.clash_counts)].tolist()

    def colouring(self, colours: Ints) -> Colouring:
        return dict(zip(self.nodes.tolist(), colours.tolist(), strict=True))


def colour_by_backtracking(graph: nx.Graph, k: int, work: int) -> Colouring | None:
    """A colouring, or None if ``work`` does not decide. Raises ``UncolourableError``."""
    numbered = NumberedGraph.of(graph)
    links = numbered.links
    colours = np.empty(len(graph), np.int64)
    outcome = heuristics.backtrack(links.first_link, links.partner, colours, k, work)
    if outcome == heuristics.UNCOLOURABLE:
        raise UncolourableError(graph)
    if outcome == heuristics.UNDECIDED:
        return None
    return numbered.colouring(colours)
