"""Exact inference on small components with cycles, by enumeration of their valid labellings."""

import numpy as np
from scipy import sparse

from linkmeans.data.arrays import Bools, Floats, Ints

_MOST_NODES = 40  # A larger component seldom has few enough labellings to be worth the attempt.
# Labellings × (nodes + soft links). They bound the memory, and the time of each iteration.
_MOST_CELLS_EACH = 1_000_000
_MOST_CELLS_IN_ALL = 4_000_000


class SmallComponents:
    """The valid labellings of several components, as lines of one sparse matrix.

    A line marks the terms that add up to the labelling's log probability: entries of the nodes'
    evidence (n_nodes, k), followed by entries of the soft links' couplings (n_soft, k).

    Attributes
    ----------
    nodes : the nodes of the ``components`` that were enumerated. Each is given by its links.
    too_large : the other components.
    """

    def __init__(
        self, components: list[Ints], links: Ints, hard: Bools, n_nodes: int, k: int
    ) -> None:
        self._links = links
        self._hard = hard
        self._soft = np.flatnonzero(~hard)
        self._n_nodes = n_nodes
        self._k = k
        self.too_large: list[Ints] = []

        blocks = []
        enumerated = np.zeros(n_nodes, bool)
        room = _MOST_CELLS_IN_ALL
        for link_ids in components:
            block = self._enumerate(link_ids, min(_MOST_CELLS_EACH, room))
            if block is None:
                self.too_large.append(link_ids)
            else:
                blocks.append(block)
                room -= block.nnz
                enumerated[links[link_ids]] = True
        self.nodes = np.flatnonzero(enumerated)
        if blocks:
            self._matrix = sparse.vstack(blocks, format="csr")
            self._counts = np.array([block.shape[0] for block in blocks])  # of labellings
            self._starts = np.cumsum(self._counts) - self._counts

    def _enumerate(self, link_ids: Ints, most_cells: int) -> sparse.csr_array | None:
        """One component's lines of the matrix, or None if they are too many."""
        k = self._k
        nodes = np.unique(self._links[link_ids])
        if len(nodes) > _MOST_NODES:
            return None
        pairs = np.searchsorted(nodes, self._links[link_ids])
        hard = self._hard[link_ids]
        n_terms = len(nodes) + np.count_nonzero(~hard)
        labellings = _colourings(len(nodes), pairs[hard], k, int(most_cells // n_terms))
        if labellings is None:
            return None

        # A soft link's term is present only where both of its ends have the same label.
        first, second = labellings[:, pairs[~hard, 0]], labellings[:, pairs[~hard, 1]]
        soft_places = self._n_nodes + np.searchsorted(self._soft, link_ids[~hard])
        terms = np.hstack([nodes * k + labellings, soft_places * k + first])
        present = np.hstack([np.ones(labellings.shape), first == second])
        line_starts = np.arange(len(labellings) + 1) * n_terms
        shape = len(labellings), (self._n_nodes + len(self._soft)) * k
        return sparse.csr_array((present.ravel(), terms.ravel(), line_starts), shape)

    def marginals(self, evidence: Floats, couplings: Floats) -> tuple[Floats, float]:
        """Marginals of ``nodes``, and the log partition sum."""
        scores, tops = self._scores(evidence, couplings)
        odds = np.exp(scores)
        totals = np.add.reduceat(odds, self._starts)
        marginals = self._by_node(odds / totals.repeat(self._counts))
        return marginals, (tops + np.log(totals)).sum()

    def best_labels(self, evidence: Floats, couplings: Floats) -> Ints:
        """The likeliest labels of ``nodes``."""
        scores = self._scores(evidence, couplings)[0]
        best = np.flatnonzero(scores == 0)
        first_in_component = best[np.searchsorted(best, self._starts)]
        chosen = np.zeros(len(scores))
        chosen[first_in_component] = 1.0
        return self._by_node(chosen).argmax(axis=1)

    def _scores(self, evidence: Floats, couplings: Floats) -> tuple[Floats, Floats]:
        """Each labelling's log probability below the best of its component, and those bests."""
        couplings = np.broadcast_to(couplings[self._soft], (len(self._soft), self._k))
        scores = self._matrix @ np.concatenate([evidence, couplings]).ravel()
        tops = np.maximum.reduceat(scores, self._starts)
        return scores - tops.repeat(self._counts), tops

    def _by_node(self, probabilities: Floats) -> Floats:
        """The marginals of ``nodes``, from the probability of each labelling."""
        return (probabilities @ self._matrix).reshape(-1, self._k)[self.nodes]


def _colourings(n_nodes: int, pairs: Ints, k: int, most: int) -> Ints | None:
    """All labellings that keep the ``pairs`` (low, high) apart, built up node by node.

    None if there are more than ``most`` at any time.
    """
    labellings = np.zeros((1, 0), np.int64)
    for node in range(n_nodes):
        earlier_partners = pairs[pairs[:, 1] == node, 0]
        allowed = np.ones((len(labellings), k), bool)
        np.put_along_axis(allowed, labellings[:, earlier_partners], False, axis=1)
        if np.count_nonzero(allowed) > most:
            return None
        extended, labels = np.nonzero(allowed)
        labellings = np.column_stack([labellings[extended], labels])
    return labellings
