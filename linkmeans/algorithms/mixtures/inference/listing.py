"""Exact inference on small components with cycles, from a list of their valid labellings."""

import numpy as np
from scipy import sparse

from linkmeans.data.arrays import Bools, Floats, Ints

MOST_NODES = 40
_MOST_CELLS = 1_000_000  # labellings × (nodes + soft links) of one component
_MOST_CELLS_IN_ALL = 4_000_000


class Listing:
    """The valid labellings of several components, as lines of one sparse matrix.

    A line marks the terms that add up to the labelling's log probability: entries of the nodes'
    evidence (n_nodes, k), followed by entries of the soft links' couplings (n_soft, k).
    """

    def __init__(self, links: Ints, hard: Bools, n_nodes: int, k: int) -> None:
        self._links, self._hard, self._n_nodes, self._k = links, hard, n_nodes, k
        self._soft = np.flatnonzero(~hard)
        self._room = _MOST_CELLS_IN_ALL
        self._blocks: list[sparse.csr_array] = []
        self.nodes = np.empty(0, np.int64)

    def add(self, nodes: Ints, link_ids: Ints) -> bool:
        """List the component on the sorted ``nodes``, unless it has too many labellings."""
        k, hard = self._k, self._hard[link_ids]
        low, high = np.searchsorted(nodes, self._links[link_ids]).T
        most = min(_MOST_CELLS, self._room) // (len(nodes) + np.count_nonzero(~hard))
        labellings = np.zeros((1, 0), np.int64)
        for node in range(len(nodes)):
            allowed = np.ones((len(labellings), k), bool)
            np.put_along_axis(allowed, labellings[:, low[hard & (high == node)]], False, axis=1)
            if np.count_nonzero(allowed) > most:
                return False
            stems, labels = np.nonzero(allowed)
            labellings = np.column_stack([labellings[stems], labels])

        first, second = labellings[:, low[~hard]], labellings[:, high[~hard]]
        lines = self._n_nodes + np.searchsorted(self._soft, link_ids[~hard])
        terms = np.hstack([nodes * k + labellings, lines * k + first])
        present = np.hstack([np.ones(labellings.shape), first == second])
        starts = np.arange(len(terms) + 1) * terms.shape[1]
        shape = len(terms), (self._n_nodes + len(self._soft)) * k
        self._blocks.append(sparse.csr_array((present.ravel(), terms.ravel(), starts), shape))
        self._room -= terms.size
        return True

    def close(self) -> None:
        """Join the components that were added."""
        if self._blocks:
            self._matrix = sparse.vstack(self._blocks, format="csr")
            self._counts = np.array([block.shape[0] for block in self._blocks])
            self._starts = np.cumsum(self._counts) - self._counts
            self.nodes = np.flatnonzero(self._by_node(np.ones(self._counts.sum())).any(axis=1))
            self._blocks = []

    def marginals(self, evidence: Floats, couplings: Floats) -> tuple[Floats, float]:
        """Marginals of ``nodes``, and the log partition sum."""
        scores, tops = self._scores(evidence, couplings)
        odds = np.exp(scores)
        totals = np.add.reduceat(odds, self._starts)
        marginals = self._by_node(odds / totals.repeat(self._counts))[self.nodes]
        return marginals, (tops + np.log(totals)).sum()

    def best(self, evidence: Floats, couplings: Floats) -> Ints:
        """The likeliest labels of ``nodes``."""
        scores = self._scores(evidence, couplings)[0]
        winners = np.flatnonzero(scores == 0)
        chosen = np.zeros(len(scores))
        chosen[winners[np.searchsorted(winners, self._starts)]] = 1.0
        return self._by_node(chosen)[self.nodes].argmax(axis=1)

    def _scores(self, evidence: Floats, couplings: Floats) -> tuple[Floats, Floats]:
        """Each labelling's log probability below the best of its component, and those bests."""
        couplings = np.broadcast_to(couplings[self._soft], (len(self._soft), self._k))
        scores = self._matrix @ np.concatenate([evidence, couplings]).ravel()
        tops = np.maximum.reduceat(scores, self._starts)
        return scores - tops.repeat(self._counts), tops

    def _by_node(self, probabilities: Floats) -> Floats:
        return (probabilities @ self._matrix).reshape(-1, self._k)[: self._n_nodes]
