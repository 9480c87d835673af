"""Approximate inference on large components with cycles."""

from functools import cached_property

import numpy as np

from linkmeans.algorithms.colouring.belief_propagation import BeliefPropagation
from linkmeans.algorithms.runtime.pieces import until
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.graphs import Adjacency, adjacency

_MOST_SWEEPS = 30  # Messages that have not settled by then mostly oscillate.
_PATIENCE = 3  # sweeps, within which messages that will settle move less than before
_FIRST_LEAD = 3.0  # log odds of the valid labels, in the sweep that sets out from them
_FURTHER_SWEEPS = 2  # The evidence changes in between, so settling each time would be wasted.
_SETTLED = 5e-3  # mean change of a marginal; the approximation's own error is larger
_ROUNDING = 1e-12  # relative; a smaller gain is no reason to move
# Reinforcement. Costs come in any unit, so they are scaled to give the median node this lead.
_USUAL_LEAD = 8.0  # log odds of its best cluster over the next
_REINFORCEMENTS = 0.3 * np.arange(15)  # of the last sweep's log marginals, in each sweep
_NEARLY_SETTLED = 1e-2  # While marginals move by more, valid labels can still improve.
_MOST_DOUBT = 3.0  # of a log marginal that is fed back, so that a node can still change its mind


class LoopyComponents:
    """The part of a field on the links ``link_ids``. Tables have one line for each of ``nodes``."""

    def __init__(self, links: Ints, link_ids: Ints, n_nodes: int, deadline: Deadline) -> None:
        self._link_ids = link_ids
        self._deadline = deadline
        ends = links[link_ids].ravel()
        is_end = np.bincount(ends, minlength=n_nodes) > 0
        self.nodes = np.flatnonzero(is_end)
        self._ends = (np.cumsum(is_end) - 1)[ends]

    @cached_property
    def _adjacency(self) -> Adjacency:
        return adjacency(self._ends.reshape(-1, 2), len(self.nodes))

    def propagate(
        self,
        evidence: Floats,
        couplings: Floats,
        earlier: BeliefPropagation | None = None,
        valid: Ints | None = None,
    ) -> BeliefPropagation:
        """Loopy belief propagation. An ``earlier`` one, on like evidence, is only carried on.

        A new one sets out from any ``valid`` labels, as it may find none itself under tight links.
        """
        k = evidence.shape[1]
        propagation = earlier or BeliefPropagation(self._adjacency, couplings[self._link_ids], k)
        if valid is not None:
            propagation.observe(evidence + _FIRST_LEAD * (valid[:, None] == np.arange(k)))
            propagation.sweep()
        propagation.observe(evidence)
        moved: list[float] = []
        for _ in range(_FURTHER_SWEEPS if earlier else _MOST_SWEEPS):
            propagation.sweep()
            moved.append(propagation.moved)
            oscillates = len(moved) > _PATIENCE and moved[-1] >= moved[-1 - _PATIENCE]
            if moved[-1] < _SETTLED or oscillates or self._deadline.expired:
                break
        return propagation

    def reinforced(
        self, evidence: Floats, couplings: Floats, earlier: BeliefPropagation | None = None
    ) -> Floats:
        """Log marginals whose best labels score well and break few hard links, if any.

        Each node's belief is fed back ever more strongly (Braunstein and Zecchina 2006). An
        ``earlier`` propagation on the same evidence is carried on.
        """
        couplings = couplings[self._link_ids]
        first, second = self._ends.reshape(-1, 2)[np.isneginf(couplings[:, 0])].T
        propagation = earlier
        if propagation is None:
            unit = _usual_lead(evidence) / _USUAL_LEAD
            evidence = evidence / unit
            propagation = BeliefPropagation(self._adjacency, couplings / unit, evidence.shape[1])
        with until(self._deadline):
            for strength in _REINFORCEMENTS:
                labels = propagation.log_marginals.argmax(axis=1)
                if propagation.moved < _NEARLY_SETTLED and (labels[first] != labels[second]).all():
                    break
                feedback = strength * propagation.log_marginals.clip(-_MOST_DOUBT)
                propagation.observe(evidence + feedback)
                propagation.sweep()
        return propagation.log_marginals

    def conditional_modes(self, evidence: Floats, couplings: Floats, starts: list[Ints]) -> Ints:
        """Iterated conditional modes (Besag 1986) from each valid start; the best labels found."""
        shape = len(self._ends), evidence.shape[1]
        by_arc = np.broadcast_to(couplings[self._link_ids].repeat(2, axis=0), shape)
        ascents = [self._ascend(evidence, by_arc, labels.copy()) for labels in starts]
        return max(ascents, key=lambda ascent: ascent[0])[1]

    def _ascend(self, evidence: Floats, couplings: Floats, labels: Ints) -> tuple[float, Ints]:
        """Move nodes to their best cluster until none gains. Returns the score and the labels."""
        nodes = np.arange(len(labels))
        arcs = np.arange(len(self._ends))
        sources, targets = self._ends, self._ends[arcs ^ 1]
        while True:
            scores = evidence.copy()  # of each node in each cluster, while all others stay
            np.add.at(scores, (targets, labels[sources]), couplings[arcs, labels[sources]])
            present = scores[nodes, labels]
            gains = scores.max(axis=1) - present
            moving = gains > _ROUNDING * (1 + np.abs(present))
            if not moving.any() or self._deadline.expired:
                # ``present`` has each link at both ends, so the evidence is doubled to match.
                return (present + evidence[nodes, labels]).sum() / 2, labels
            # Of two neighbours that would both move, only the one that gains more does.
            ranks = np.argsort(np.argsort(-gains))
            outranks_target = moving[sources] & (ranks[sources] < ranks[targets])
            moving[targets[outranks_target]] = False
            labels[moving] = scores[moving].argmax(axis=1)


def _usual_lead(evidence: Floats) -> float:
    """The median gap from a node's best cluster to its next, where they differ."""
    second, best = np.partition(evidence, -2, axis=1)[:, -2:].T
    leads = (best - second)[best > second]
    return float(np.median(leads)) if len(leads) else 1.0
