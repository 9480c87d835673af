"""Exact belief propagation on the trees of a graph, and on those that hang from its cycles."""

import numpy as np

from linkmeans.algorithms.mixtures.inference.messages import Messages
from linkmeans.algorithms.runtime.compiled import kernel
from linkmeans.data.arrays import Floats, Ints


class Trees:
    """The links that go when leaves are stripped until none is left, which leaves the 2-core.

    Attributes
    ----------
    roots : the last node of each component that is a tree, or has no links.
    core_links : the positions of the links that stay.
    """

    def __init__(self, links: Ints, n_nodes: int) -> None:
        ends = links.ravel()
        degrees = np.bincount(ends, minlength=n_nodes)
        stripped = np.empty(len(links), np.int64)
        if len(links):  # Without links nothing is compiled.
            stripped = stripped[: _strip_leaves(ends, degrees, stripped)]
        self.roots = np.setdiff1d(np.flatnonzero(degrees == 0), ends[stripped])
        self.core_links = np.flatnonzero((degrees[links] > 0).all(axis=1))
        # The trees' links are numbered by themselves, as only they need room for messages here.
        self._link_ids = stripped // 2
        self._ends = np.column_stack([ends[stripped], ends[stripped ^ 1]]).ravel()
        self._inward = 2 * np.arange(len(stripped))

    def collect(self, beliefs: Floats, couplings: Floats, *, maximise: bool = False) -> Messages:
        """Pass messages from the leaves inwards, into the ``beliefs`` of the roots and the core."""
        messages = Messages(self._ends, couplings[self._link_ids], beliefs.shape[1])
        messages.send(self._inward, beliefs, maximise=maximise)
        return messages

    def distribute(self, beliefs: Floats, collected: Messages) -> None:
        """Pass messages back out, once the ``beliefs`` of the roots and the core are final."""
        collected.send(self._inward[::-1] ^ 1, beliefs)

    def trace_back(self, beliefs: Floats, couplings: Floats, labels: Ints) -> None:
        """Complete the ``labels`` of the roots and the core, after ``collect`` has maximised."""
        if len(self._inward):
            arcs = self._inward[::-1].copy()
            _trace_back(arcs, self._ends, couplings[self._link_ids], beliefs, labels)


@kernel
def _strip_leaves(ends: Ints, degrees: Ints, arcs: Ints) -> int:
    """Fills ``arcs`` with each leaf's way out and counts them. ``degrees`` become the core's."""
    # The exclusive or of a node's arcs is its last arc once the others are gone.
    last_arc = np.zeros_like(degrees)
    for arc in range(len(ends)):
        last_arc[ends[arc]] ^= arc
    count = 0
    for start in range(len(degrees)):
        node = start
        while degrees[node] == 1:
            arc = last_arc[node]
            arcs[count] = arc
            count += 1
            degrees[node] = 0
            node = ends[arc ^ 1]
            degrees[node] -= 1
            last_arc[node] ^= arc ^ 1
    return count


@kernel
def _trace_back(arcs: Ints, ends: Ints, couplings: Floats, beliefs: Floats, labels: Ints) -> None:
    """Give the source of each arc in turn its best label, given the label of the target."""
    for arc in arcs:
        source = ends[arc]
        taken = labels[ends[arc ^ 1]]
        coupling = couplings[arc // 2, min(taken, couplings.shape[1] - 1)]
        best = -np.inf
        for j in range(beliefs.shape[1]):
            value = beliefs[source, j] + (coupling if j == taken else 0.0)
            if value > best:
                best = value
                labels[source] = j
