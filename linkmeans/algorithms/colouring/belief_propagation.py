"""Loopy belief propagation, on odds instead of their logarithms.

A message then costs a few products for each cluster, and no exponential. The price is a limited
range of numbers, so that this cannot serve the trees, whose inference is exact.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from linkmeans.algorithms.runtime.compiled import inlined, lean
from linkmeans.algorithms.runtime.pieces import pieces
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.graphs import Adjacency

_HARDEST = 340.0  # log odds of a hard link. The product of two such odds is still a float.
_LEAST_ODDS = math.exp(-_HARDEST)
_TRUE_RANGE = 150.0  # Evidence that lies farther below a node's best is compressed.


class BeliefPropagation:
    """The messages along some ``links``, and the beliefs that they give the nodes.

    ``couplings[e, j]`` is what link e adds to the log probability when both ends are in cluster j:
    −∞ for a cannot-link. A single column serves every cluster.

    Attributes
    ----------
    log_marginals : (nodes, k) as of the last sweep.
    moved : the mean share of a marginal that moved in it.
    """

    def __init__(self, links: Adjacency, couplings: Floats, k: int) -> None:
        n_nodes = len(links.first_link) - 1
        self._links = links
        # Each link is scaled so that keeping it has the factor 1.
        couplings = couplings.clip(-_HARDEST, _HARDEST)
        if_kept = couplings.max(axis=1).clip(0)
        self._if_apart = np.exp(-if_kept)[links.pair]
        self._if_together = np.exp((couplings - if_kept[:, None]).clip(-_HARDEST))[links.pair]
        self._inbox = np.ones((len(links.partner), k))  # what each node hears along each link
        self._marginals = np.zeros((n_nodes, k))
        self.log_marginals = np.zeros((n_nodes, k))
        self._bethe_terms = np.zeros(n_nodes)
        self.moved = 1.0
        self._order: Ints | None = None

    def observe(self, evidence: Floats) -> None:
        """Set the nodes' own log odds (nodes, k). The messages stay, as a start."""
        self._evidence = evidence
        self._compressed = _within_range(evidence)
        if self._order is None:
            # The surest nodes send first, so that the rest settle on labels that agree with theirs.
            self._order = np.argsort(-log_softmax(evidence, axis=1).max(axis=1), kind="stable")

    def sweep(self) -> None:
        """Let each node send in turn."""
        assert self._order is not None
        n_nodes, k = self._marginals.shape
        links = self._links.first_link, self._links.reverse, self._if_apart, self._if_together
        nodes = self._compressed, self._marginals, self.log_marginals, self._bethe_terms
        scratch = np.empty(k), np.empty(k)
        moved = 0.0
        for part in pieces(n_nodes, self._inbox.size // n_nodes):
            moved += _sweep(self._order[part], *links, self._inbox, *nodes, *scratch)
        self.moved = moved / n_nodes

    @property
    def log_partition(self) -> float:
        """Bethe's estimate: Σ log Z_i over the nodes, less Σ log Z_ij over the links."""
        compressed_away = np.vdot(self._marginals, self._evidence - self._compressed)
        return float(self._bethe_terms.sum() + compressed_away)


def _within_range(evidence: Floats) -> Floats:
    """Each node's log odds against its best cluster, in their order, but above −``_HARDEST``.

    So no evidence outweighs a hard link.
    """
    gaps = evidence.max(axis=1, keepdims=True) - evidence
    far = gaps > _TRUE_RANGE
    room = _HARDEST - _TRUE_RANGE
    gaps[far] = _HARDEST - room**2 / (gaps[far] - _TRUE_RANGE + room)
    return np.negative(gaps, order="C")


@lean
def _sweep(
    nodes: Ints,
    first_link: Ints,
    reverse: NDArray[np.int32],
    if_apart: Floats,
    if_together: Floats,
    inbox: Floats,
    evidence: Floats,
    marginals: Floats,
    log_marginals: Floats,
    bethe_terms: Floats,
    belief: Floats,
    cavity: Floats,
) -> float:
    k = len(belief)
    moved = 0.0
    for node in nodes:
        heard = inbox[first_link[node] : first_link[node + 1]]
        bethe_terms[node] = _believe(evidence[node], heard, belief, log_marginals[node])
        for j in range(k):
            moved += abs(belief[j] - marginals[node, j]) / 2
            marginals[node, j] = belief[j]

        totals = 1.0  # Each is 1/Z_ij, of which either end of the link counts the root.
        for link in range(first_link[node], first_link[node + 1]):
            totals *= _tell(
                belief, inbox[link], if_apart[link], if_together[link], cavity, inbox[reverse[link]]
            )
            if totals > 1 / _LEAST_ODDS:
                bethe_terms[node] += np.log(totals) / 2
                totals = 1.0
        bethe_terms[node] += np.log(totals) / 2
    return moved


@inlined
def _believe(evidence: Floats, heard: Floats, belief: Floats, log_belief: Floats) -> float:
    """Normalise the product of a node's evidence and the messages it ``heard``. Returns log Z_i."""
    k = len(belief)
    for j in range(k):
        belief[j] = 1.0
        log_belief[j] = evidence[j]
    for link in range(len(heard)):
        for j in range(k):
            product = belief[j] * heard[link, j]
            tiny = product < _LEAST_ODDS  # The next factor could make it underflow.
            belief[j] = product * (1 / _LEAST_ODDS) if tiny else product
            log_belief[j] -= _HARDEST if tiny else 0.0

    top = -np.inf
    for j in range(k):
        log_belief[j] += np.log(belief[j])
        top = max(top, log_belief[j])
    total = 0.0
    for j in range(k):
        belief[j] = np.exp(max(log_belief[j] - top, -2 * _HARDEST))
        total += belief[j]
    log_total = top + np.log(total)
    for j in range(k):
        belief[j] /= total
        log_belief[j] -= log_total
    return log_total


@inlined
def _tell(
    belief: Floats, heard: Floats, if_apart: float, if_together: Floats, cavity: Floats, out: Floats
) -> float:
    """The message to a partner, without what was ``heard`` from it. Returns the cavity's sum."""
    k = len(belief)
    total = 0.0
    for j in range(k):
        cavity[j] = belief[j] / heard[j]
        total += cavity[j]
    # The sum without a dominant value is kept apart, since subtracting that would lose the rest.
    half = total / 2
    rest = 0.0
    for j in range(k):
        rest += cavity[j] if cavity[j] <= half else 0.0

    # If the partner takes j, the node is either apart from it or with it.
    share = 1 / total
    for_all = len(if_together) == 1
    for j in range(k):
        elsewhere = rest if cavity[j] > half else total - cavity[j]
        together = if_together[0] if for_all else if_together[j]
        out[j] = (if_apart * elsewhere + together * cavity[j]) * share
    return total
