"""The links as a Markov random field on the closures, with its marginals and its best labels.

Trees are folded into the rest by messages. What remains is cliques, which have their own
recursion; small components, whose labellings are enumerated; and large components with cycles,
where loopy belief propagation approximates.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from linkmeans.algorithms.colouring.belief_propagation import BeliefPropagation
from linkmeans.algorithms.local.assignment import Assigner
from linkmeans.algorithms.mixtures.inference.cliques import best_matchings, clique_marginals
from linkmeans.algorithms.mixtures.inference.loopy import LoopyComponents
from linkmeans.algorithms.mixtures.inference.messages import normalise
from linkmeans.algorithms.mixtures.inference.small_components import SmallComponents
from linkmeans.algorithms.mixtures.inference.trees import Trees
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints, distinct_pairs
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.graphs import link_matrix, links_by_component

_MANY_LINKS = 5_000  # Among more, the assigner by itself is slower than messages, and does worse.


@dataclass(frozen=True)
class Marginals:
    """Each node's probabilities (nodes, k), and the log of the sum over all valid labels."""

    probabilities: Floats
    log_partition: float
    exact: bool
    propagation: BeliefPropagation | None = None  # on the loopy components, if there are any


class MarkovField:
    """P(y) ∝ exp(Σ_c evidence[c, y_c] − the weights of broken soft links), over valid labels y.

    The nodes are the closures that have several rows or a link. Other rows are free, and
    independent of everything. Valid labels must exist, which ``valid_labels`` establishes.

    Attributes
    ----------
    rows : the rows of all nodes, and ``node_of`` the node of each.
    closures : each node's closure.
    linked : which nodes have a link to another node.
    shapes_prior : whether any link counts in the prior, as all do but the loopy ones.
    """

    def __init__(self, constraints: Constraints, k: int, deadline: Deadline | None = None) -> None:
        deadline = deadline or Deadline()
        self.k = k
        self.constraints = constraints

        soft_pairs = constraints.closure_of[constraints.soft_pairs]
        matters = (soft_pairs[:, 0] != soft_pairs[:, 1]) & (constraints.soft_weights > 0)
        self._soft = np.flatnonzero(matters)
        is_node = np.bincount(constraints.closure_of) > 1
        is_node[constraints.closure_links] = True
        is_node[soft_pairs[matters]] = True
        node_of_closure = np.cumsum(is_node) - 1
        self.closures = np.flatnonzero(is_node)
        self.rows = np.flatnonzero(is_node[constraints.closure_of])
        self.node_of = node_of_closure[constraints.closure_of[self.rows]]

        self._assigner = Assigner(constraints, k, None, deadline)
        self._cannot_linked = node_of_closure[self._assigner.linked]
        self._join_links(
            node_of_closure[constraints.closure_links], node_of_closure[soft_pairs[matters]]
        )
        checkpoint()
        self._trees = Trees(self._links, len(self.closures))
        self._divide_core(deadline)

    def _join_links(self, hard: Ints, soft: Ints) -> None:
        """One link for each pair of nodes that has any ``hard`` or ``soft`` link."""
        n_nodes = len(self.closures)
        if self.k == 2 and len(hard):
            # With two clusters, the labels that suit a spanning tree suit its whole component.
            hard = np.transpose(csgraph.minimum_spanning_tree(link_matrix(hard, n_nodes)).nonzero())
        self._links, places = distinct_pairs(np.vstack([hard, soft]), n_nodes)
        self._hard = np.bincount(places[: len(hard)], minlength=len(self._links)) > 0
        self._link_of_soft = places[len(hard) :]
        self._couplings = self._couple(self.constraints.soft_weights[:, None])
        self.linked = np.bincount(self._links.ravel(), minlength=n_nodes) > 0

    def _divide_core(self, deadline: Deadline) -> None:
        """Give each component that has no leaves to the method that suits it."""
        n_nodes = len(self.closures)
        cliques_by_size = defaultdict(list)
        others = []
        core = self._trees.core_links
        for places in links_by_component(self._links[core], n_nodes):
            link_ids = core[places]
            nodes = np.unique(self._links[link_ids])
            n_pairs = len(nodes) * (len(nodes) - 1) // 2
            if np.count_nonzero(self._hard[link_ids]) == n_pairs:
                cliques_by_size[len(nodes)].append(nodes)
            else:
                others.append(link_ids)
        self._cliques = [np.array(same_size) for same_size in cliques_by_size.values()]
        self._small = SmallComponents(others, self._links, self._hard, n_nodes, self.k)
        loopy_links = np.concatenate([np.empty(0, np.int64), *self._small.too_large])
        self._loopy = LoopyComponents(self._links, loopy_links, n_nodes, deadline)
        self.shapes_prior = len(loopy_links) < len(self._links)

    def _couple(self, soft_weights: Floats) -> Floats:
        """What each link adds to the log probability when a cluster holds both ends.

        The table has a column for each cluster only if ``soft_weights`` has, and otherwise one.
        """
        signs = np.where(self.constraints.soft_together[self._soft], 1.0, -1.0)
        couplings = np.zeros((len(self._links), soft_weights.shape[1]))
        np.add.at(couplings, self._link_of_soft, signs[:, None] * soft_weights[self._soft])
        couplings[self._hard] = -np.inf
        return couplings

    def pool(self, table: Floats, weights: Floats) -> Floats:
        """(nodes, k) the weighted sums of a (k, n) table over each node's rows."""
        sums = np.empty((len(self.closures), self.k))
        for part in pieces(self.k, len(self.rows)):
            sums[:, part] = self.sum_by_node(table[part, self.rows].T, weights[self.rows])
        return sums

    def sum_by_node(self, lines: Floats, weights: Floats) -> Floats:
        """The weighted sums over each node of ``lines``, one for each of ``rows``."""
        one_per_column = np.arange(len(self.rows) + 1)
        shape = len(self.closures), len(self.rows)
        return sparse.csc_array((weights, self.node_of, one_per_column), shape) @ lines

    def spread(self, values: Floats, table: Floats) -> None:
        """Write each node's ``values`` (nodes, k) into the (k, n) ``table``, for all its rows."""
        for part in pieces(len(self.rows), self.k):
            table[:, self.rows[part]] = values[self.node_of[part]].T

    def marginals(
        self,
        evidence: Floats,
        prior: bool = False,
        earlier: BeliefPropagation | None = None,
        valid: Ints | None = None,
    ) -> Marginals:
        """Sum over the valid labels. For the ``prior``, the loopy links are left out.

        With evidence that changes little by little, pass the ``earlier`` marginals' propagation.
        For the first, pass ``valid`` row labels that suit it.
        """
        beliefs = np.array(evidence, order="C")
        messages = self._trees.collect(beliefs, self._couplings)
        log_partition = messages.log_scales.sum()
        exact = len(self._loopy.nodes) == 0

        roots = self._trees.roots
        beliefs[roots], log_sums = normalise(beliefs[roots])
        log_partition += log_sums.sum()
        for members in self._cliques:
            marginals, log_sum, clique_exact = clique_marginals(beliefs[members], smooth=prior)
            beliefs[members] = _log(marginals)
            log_partition += log_sum
            exact = exact and clique_exact
        if len(self._small.nodes):
            marginals, log_sum = self._small.marginals(beliefs, self._couplings)
            beliefs[self._small.nodes] = _log(marginals)
            log_partition += log_sum
        loopy = self._loopy.nodes
        propagation = None
        if len(loopy) and prior:
            beliefs[loopy], log_sums = normalise(beliefs[loopy])
            log_partition += log_sums.sum()
        elif len(loopy):
            start = None if valid is None else self._of_nodes(valid)[loopy]
            propagation = self._loopy.propagate(beliefs[loopy], self._couplings, earlier, start)
            beliefs[loopy] = propagation.log_marginals
            log_partition += propagation.log_partition

        self._trees.distribute(beliefs, messages)
        return Marginals(np.exp(normalise(beliefs)[0]), float(log_partition), exact, propagation)

    def valid_labels(self, evidence: Floats) -> Ints:
        """Some valid row labels that suit the nodes' ``evidence``. Raises if none exist."""
        labels = np.zeros(self.constraints.n_closures, np.int64)
        labels[self._assigner.linked] = self._assigner.place(-evidence[self._cannot_linked])
        return labels[self.constraints.closure_of]

    def decode(
        self,
        scores: Floats,
        weights: Floats | None = None,
        current: Ints | None = None,
        *,
        log_prior: Floats | float = 0.0,
        soft_weights: Floats | None = None,
        afresh: bool = True,
    ) -> Ints:
        """Valid row labels of highest total score: the best, but in the loopy components.

        ``scores`` is (k, n), and −∞ for a cluster that only cannot-links may drive a row to.
        ``log_prior`` (k,) counts once for each closure. The labels are no worse than the valid row
        labels ``current``; without those, impossible links raise. ``soft_weights`` (s, k) replace
        the links' own: a broken link costs the mean of its weights in its rows' clusters.
        Unless ``afresh``, the ``current`` labels are only polished where there are many links.
        """
        if weights is None:
            weights = np.ones(scores.shape[1])
        labels = best_clusters(scores, log_prior)
        evidence = _made_finite(self.pool(scores, weights) + log_prior)
        if current is None:
            current = self.valid_labels(evidence)
        labels[self.rows] = self.decode_nodes(evidence, current, soft_weights, afresh=afresh)
        return labels

    def decode_nodes(
        self,
        evidence: Floats,
        current: Ints,
        soft_weights: Floats | None = None,
        *,
        earlier: BeliefPropagation | None = None,
        afresh: bool = True,
    ) -> Ints:
        """What ``decode`` gives the ``rows`` of the nodes, from the nodes' own ``evidence``.

        ``earlier`` is the propagation of its ``marginals``, if those have been found.
        """
        beliefs = evidence.copy()
        couplings = self._couplings
        if soft_weights is not None and len(self._soft):
            couplings = self._couple(soft_weights)
            # Couplings refund a must-link that is kept, so each end first pays half of it.
            must = self.constraints.soft_together[self._soft]
            ends = self._links[self._link_of_soft[must]]
            np.subtract.at(beliefs, ends, soft_weights[self._soft[must], None] / 2)

        self._trees.collect(beliefs, couplings, maximise=True)
        labels = beliefs.argmax(axis=1)
        for members in self._cliques:
            labels[members] = best_matchings(beliefs[members])
        if len(self._small.nodes):
            labels[self._small.nodes] = self._small.best_labels(beliefs, couplings)
        loopy = self._loopy.nodes
        if len(loopy):
            held = self._of_nodes(current)
            starts = [held[loopy]]
            if afresh or len(self._links) <= _MANY_LINKS:
                assigned = self._assign_loopy(beliefs, couplings, held, earlier)
                if (assigned != held[loopy]).any():
                    starts.insert(0, assigned)
            labels[loopy] = self._loopy.conditional_modes(beliefs[loopy], couplings, starts)
        self._trees.trace_back(beliefs, couplings, labels)
        return labels[self.node_of]

    def _of_nodes(self, labels: Ints) -> Ints:
        """Each node's label, from those of the rows."""
        return labels[self.constraints.first_rows[self.closures]]

    def _assign_loopy(
        self, beliefs: Floats, couplings: Floats, held: Ints, earlier: BeliefPropagation | None
    ) -> Ints:
        """Valid labels of the loopy nodes, by the assigner. It can fall back on ``held``."""
        nodes = self._loopy.nodes
        costs = np.zeros_like(beliefs)
        # The assigner cannot see soft links, but the messages do.
        if len(self._soft) or len(self._links) > _MANY_LINKS:
            costs[nodes] = -self._loopy.reinforced(beliefs[nodes], couplings, earlier)
        else:
            costs[nodes] = -beliefs[nodes]
        checkpoint()
        assigned = costs.argmin(axis=1)
        assigned[self._cannot_linked] = self._assigner.place(
            costs[self._cannot_linked], held[self._cannot_linked]
        )
        return assigned[nodes]


def best_clusters(scores: Floats, log_prior: Floats | float = 0.0) -> Ints:
    """Each row's cluster of highest score in the (k, n) table, whatever its links."""
    k, n = scores.shape
    return np.concatenate([(scores[:, rows].T + log_prior).argmax(axis=1) for rows in pieces(n, k)])


def _made_finite(evidence: Floats) -> Floats:
    """−∞ becomes a score that loses more than all the other choices together can gain."""
    barred = np.isneginf(evidence)
    if not barred.any():
        return evidence
    evidence = evidence - evidence.max(axis=1, keepdims=True)
    evidence[barred] = 0.0
    worst_total = evidence.min(axis=1).sum()
    evidence[barred] = 2 * worst_total if worst_total < 0 else -1.0
    return evidence


def _log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
