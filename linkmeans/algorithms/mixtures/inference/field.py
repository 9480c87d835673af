"""The links as a random field on the closures, and the way to its marginals and best labels.

Trees are folded into the rest by messages. What remains is cliques, which have their own
recursion; small components, whose labellings are listed; and the tangle of large components with
cycles, where belief propagation approximates.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from linkmeans.algorithms.local.assignment import Assigner
from linkmeans.algorithms.mixtures.inference import messages
from linkmeans.algorithms.mixtures.inference.cliques import best_matchings, clique_marginals
from linkmeans.algorithms.mixtures.inference.listing import MOST_NODES, Listing
from linkmeans.algorithms.mixtures.inference.tangle import Tangle, normalise
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints, distinct_pairs
from linkmeans.data.constraints import Constraints


@dataclass(frozen=True)
class Marginals:
    probabilities: Floats  # (nodes, k)
    log_partition: float
    exact: bool


class Field:
    """P(y) ∝ exp(Σ_c evidence[c, y_c] − the weights of broken soft links), over valid labels y.

    The nodes are the closures that have several rows or a link. Other rows are free, and
    independent of everything. Valid labels must exist, which ``valid_labels`` establishes.

    Attributes
    ----------
    rows : the rows of all nodes, and ``node_of`` the node of each.
    closures : each node's closure.
    linked : which nodes have a link to another node.
    """

    def __init__(self, constraints: Constraints, k: int, monitor: Monitor | None = None) -> None:
        self.k, self.constraints = k, constraints
        self._assigner = Assigner(constraints, k, deadline=monitor)
        soft = constraints.closure_of[constraints.soft_pairs]
        self._soft = np.flatnonzero((soft[:, 0] != soft[:, 1]) & (constraints.soft_weights > 0))
        pairs = np.concatenate([constraints.closure_links, soft[self._soft]])
        is_node = np.bincount(constraints.closure_of) > 1
        is_node[pairs] = True
        numbers = np.cumsum(is_node) - 1
        self.closures = np.flatnonzero(is_node)
        self.rows = np.flatnonzero(is_node[constraints.closure_of])
        self.node_of = numbers[constraints.closure_of[self.rows]]
        self._assigned = numbers[self._assigner.linked]
        n = len(self.closures)

        hard = numbers[constraints.closure_links]
        if k == 2 and len(hard):
            # With two clusters, the labels that suit a spanning tree suit its whole component.
            hard = np.transpose(csgraph.minimum_spanning_tree(_graph(hard, n)).nonzero())
        self._links, places = distinct_pairs(np.vstack([hard, numbers[soft[self._soft]]]), n)
        self._hard = np.bincount(places[: len(hard)], minlength=len(self._links)) > 0
        self._soft_places = places[len(hard) :]
        self._couplings = self._couple(constraints.soft_weights[:, None])

        checkpoint()
        ends = self._links.ravel()
        degrees = np.bincount(ends, minlength=n)
        self.linked = degrees > 0
        arcs = np.empty(len(self._links), np.int64)
        inward = arcs[: messages.peel(ends, degrees, arcs) if len(arcs) else 0]
        self._roots = np.setdiff1d(np.flatnonzero(degrees == 0), ends[inward])
        # The trees' links are numbered by themselves, as only they need room for messages here.
        self._branches = inward // 2
        self._ends = np.column_stack([ends[inward], ends[inward ^ 1]]).ravel()
        self._inward = 2 * np.arange(len(inward))
        self._sort_cores(np.flatnonzero((degrees[self._links] > 0).all(axis=1)))

    def _sort_cores(self, link_ids: Ints) -> None:
        """Give each component that has no leaves to the method that suits it."""
        n = len(self.closures)
        self._listing = Listing(self._links, self._hard, n, self.k)
        component = csgraph.connected_components(_graph(self._links[link_ids], n), False)[1]
        owner = component[self._links[link_ids, 0]]
        parts = np.split(link_ids[owner.argsort()], np.cumsum(np.bincount(owner))[:-1])
        cliques, tangled = defaultdict(list), [np.empty(0, np.int64)]
        for part in sorted(filter(len, parts), key=len):
            nodes = np.unique(self._links[part])
            if np.count_nonzero(self._hard[part]) == len(nodes) * (len(nodes) - 1) // 2:
                cliques[len(nodes)].append(nodes)
            elif len(nodes) > MOST_NODES or not self._listing.add(nodes, part):
                tangled.append(part)
        self._listing.close()
        self._cliques = [np.array(same_size) for same_size in cliques.values()]
        self._tangle = Tangle(self._links, np.concatenate(tangled), self._assigner.deadline)

    def _couple(self, soft_weights: Floats) -> Floats:
        """What each link adds to the log probability when a cluster holds both ends.

        The table has a column for each cluster only if ``soft_weights`` has, and otherwise one.
        """
        signs = np.where(self.constraints.soft_together[self._soft], 1.0, -1.0)
        couplings = np.zeros((len(self._links), soft_weights.shape[1]))
        np.add.at(couplings, self._soft_places, signs[:, None] * soft_weights[self._soft])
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
        places, shape = np.arange(len(self.rows) + 1), (len(self.closures), len(self.rows))
        return sparse.csc_array((weights, self.node_of, places), shape) @ lines

    def spread(self, values: Floats, table: Floats) -> None:
        """Write each node's ``values`` (nodes, k) into the (k, n) ``table``, for all its rows."""
        for part in pieces(len(self.rows), self.k):
            table[:, self.rows[part]] = values[self.node_of[part]].T

    def marginals(self, evidence: Floats, prior: bool = False) -> Marginals:
        """Sum over the valid labels. For the ``prior``, the tangle's own links are left out."""
        beliefs = np.array(evidence, order="C")
        mail = self._mail()
        total = self._send(self._inward, self._couplings, beliefs, mail)
        exact = not len(self._tangle.nodes)

        beliefs[self._roots], totals = normalise(beliefs[self._roots])
        total += totals.sum()
        with np.errstate(divide="ignore"):
            for members in self._cliques:
                probabilities, part, sure = clique_marginals(beliefs[members], smooth=prior)
                beliefs[members] = np.log(probabilities)
                total, exact = total + part, exact and sure
            if len(self._listing.nodes):
                probabilities, part = self._listing.marginals(beliefs, self._couplings)
                beliefs[self._listing.nodes] = np.log(probabilities)
                total += part
        if len(nodes := self._tangle.nodes):
            if prior:
                beliefs[nodes], totals = normalise(beliefs[nodes])
                total += totals.sum()
            else:
                beliefs[nodes], part = self._tangle.propagate(beliefs[nodes], self._couplings)
                total += part

        self._send(self._inward[::-1] ^ 1, self._couplings, beliefs, mail)
        return Marginals(np.exp(normalise(beliefs)[0]), float(total), exact)

    def valid_labels(self, evidence: Floats) -> Ints:
        """Some valid row labels that suit the nodes' ``evidence``. Raises if none exist."""
        labels = np.zeros(self.constraints.n_closures, np.int64)
        labels[self._assigner.linked] = self._assigner.place(-evidence[self._assigned])
        return labels[self.constraints.closure_of]

    def cheapest_labels(self, costs: Floats) -> Ints:
        """``decode`` for an (n, k) table of costs, where no valid labels are known yet."""
        scores, weights = -costs.T, np.ones(len(costs))
        return self.decode(scores, weights, self.valid_labels(self.pool(scores, weights)))

    def decode(
        self,
        table: Floats,
        weights: Floats,
        current: Ints,
        log_prior: Floats | float = 0.0,
        soft_weights: Floats | None = None,
    ) -> Ints:
        """Valid row labels of highest total score in the (k, n) ``table``; best outside the tangle.

        They are no worse than the valid row labels ``current``. ``soft_weights`` (s, k) replace
        the links' own: a broken link costs the mean of its weights in its rows' clusters.
        """
        labels = best_clusters(table, log_prior)
        evidence = self.pool(table, weights) + log_prior
        labels[self.rows] = self.decode_nodes(evidence, current, soft_weights)
        return labels

    def decode_nodes(
        self, evidence: Floats, current: Ints, soft_weights: Floats | None = None
    ) -> Ints:
        """What ``decode`` gives the ``rows`` of the nodes, from the nodes' own ``evidence``."""
        couplings, beliefs = self._couplings, evidence.copy()
        if soft_weights is not None and len(self._soft):
            couplings = self._couple(soft_weights)
            # Couplings refund a must-link that is kept, so each end first pays half of it.
            must = self.constraints.soft_together[self._soft]
            ends = self._links[self._soft_places[must]]
            np.subtract.at(beliefs, ends, soft_weights[self._soft[must], None] / 2)
        self._send(self._inward, couplings, beliefs, self._mail(), maximise=True)
        labels = beliefs.argmax(axis=1)
        for members in self._cliques:
            labels[members] = best_matchings(beliefs[members])
        if len(self._listing.nodes):
            labels[self._listing.nodes] = self._listing.best(beliefs, couplings)
        if len(nodes := self._tangle.nodes):
            held = current[self.constraints.first_rows[self.closures]]
            costs = np.zeros_like(beliefs)
            costs[nodes] = -beliefs[nodes]
            if len(self._soft):  # The assigner cannot see soft links, but the marginals do.
                costs[nodes] = -self._tangle.propagate(beliefs[nodes], couplings)[0]
            checkpoint()
            likely = costs.argmin(axis=1)
            likely[self._assigned] = self._assigner.place(
                costs[self._assigned], held[self._assigned]
            )
            starts = [likely[nodes], held[nodes]]
            labels[nodes] = self._tangle.climb(beliefs[nodes], couplings, starts)
        if len(self._inward):
            arcs = self._inward[::-1].copy()
            messages.trace_back(arcs, self._ends, couplings[self._branches], beliefs, labels)
        return labels[self.node_of]

    def _mail(self) -> Floats:
        return np.zeros((len(self._ends), self.k))

    def _send(
        self, arcs: Ints, couplings: Floats, beliefs: Floats, mail: Floats, maximise: bool = False
    ) -> float:
        """Pass messages along ``arcs``, and return the scale that was taken out of them."""
        couplings, scales = couplings[self._branches], np.zeros(len(mail))
        messages.send(arcs, self._ends, couplings, beliefs, mail, scales, 0.0, maximise)
        return float(scales.sum())


def best_clusters(table: Floats, log_prior: Floats | float = 0.0) -> Ints:
    """Each row's cluster of highest score in the (k, n) ``table``, whatever its links."""
    k, n = table.shape
    return np.concatenate([(table[:, rows].T + log_prior).argmax(axis=1) for rows in pieces(n, k)])


def _graph(links: Ints, n_nodes: int) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(links)), tuple(links.T)), (n_nodes, n_nodes))
