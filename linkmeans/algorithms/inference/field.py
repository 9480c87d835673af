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

from linkmeans.algorithms.assignment import Assigner
from linkmeans.algorithms.inference import messages
from linkmeans.algorithms.inference.cliques import best_matchings, clique_marginals
from linkmeans.algorithms.inference.listing import MOST_NODES, Listing
from linkmeans.algorithms.inference.tangle import Tangle, normalise
from linkmeans.algorithms.monitor import Monitor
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
        self._assigner = Assigner(constraints, k, monitor=monitor)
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

        self._ends = self._links.ravel()
        degrees = np.bincount(self._ends, minlength=n)
        self.linked = degrees > 0
        arcs = np.empty(len(self._links), np.int64)
        self._inward = arcs[: messages.peel(self._ends, degrees, arcs) if len(arcs) else 0]
        self._roots = np.setdiff1d(np.flatnonzero(degrees == 0), self._ends[self._inward])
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
        self._tangle = Tangle(self._links, np.concatenate(tangled), self._assigner.monitor)

    def _couple(self, soft_weights: Floats) -> Floats:
        """(links, k) what each link adds to the log probability when a cluster holds both ends."""
        signs = np.where(self.constraints.soft_together[self._soft], 1.0, -1.0)
        couplings = np.zeros((len(self._links), self.k))
        np.add.at(couplings, self._soft_places, signs[:, None] * soft_weights[self._soft])
        couplings[self._hard] = -np.inf
        return couplings

    def pool(self, table: Floats, weights: Floats) -> Floats:
        """(nodes, k) the weighted sums of a (k, n) table over each node's rows."""
        terms = table[:, self.rows] * weights[self.rows]
        sums = [np.bincount(self.node_of, line, len(self.closures)) for line in terms]
        return np.column_stack(sums).astype(np.float64)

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

    def valid_labels(self, table: Floats) -> Ints:
        """Some valid row labels that score well in the (k, n) ``table``. Raises if none exist."""
        labels = np.zeros(self.constraints.n_closures, np.int64)
        costs = -self.pool(table, np.ones(table.shape[1]))[self._assigned]
        labels[self._assigner.linked] = self._assigner.place(costs)
        return labels[self.constraints.closure_of]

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
        couplings = self._couplings if soft_weights is None else self._couple(soft_weights)
        beliefs = self.pool(table, weights) + log_prior
        if soft_weights is not None:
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
            likely = costs.argmin(axis=1)
            likely[self._assigned] = self._assigner.place(
                costs[self._assigned], held[self._assigned]
            )
            starts = [likely[nodes], held[nodes]]
            labels[nodes] = self._tangle.climb(beliefs[nodes], couplings, starts)
        if len(self._inward):
            messages.trace_back(self._inward[::-1].copy(), self._ends, couplings, beliefs, labels)

        row_labels = (table.T + log_prior).argmax(axis=1)
        row_labels[self.rows] = labels[self.node_of]
        return row_labels

    def _mail(self) -> Floats:
        return np.zeros((len(self._ends), self.k))

    def _send(
        self, arcs: Ints, couplings: Floats, beliefs: Floats, mail: Floats, maximise: bool = False
    ) -> float:
        """Pass messages along ``arcs``, and return the scale that was taken out of them."""
        scales = np.zeros(len(mail))
        if len(arcs):
            messages.send(arcs, self._ends, couplings, beliefs, mail, scales, 0.0, maximise)
        return float(scales.sum())


def _graph(links: Ints, n_nodes: int) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(links)), tuple(links.T)), (n_nodes, n_nodes))
