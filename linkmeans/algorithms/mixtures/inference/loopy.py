"""Approximate inference on large components with cycles."""

import numpy as np

from linkmeans.algorithms.mixtures.inference.messages import Messages, normalise
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.deadline import Deadline

_MOST_SWEEPS = 30  # Messages that have not settled by then mostly oscillate.
_DAMPING = 0.2  # the share of the old message that stays, against oscillation
_SETTLED = 1e-3  # relative change of a message; the approximation's own error is larger
_HARDEST = 1e3  # Around cycles, messages along infinitely hard links would grow without bound.
_ROUNDING = 1e-12  # relative; a smaller gain is no reason to move


class LoopyComponents:
    """The part of a field on the links ``link_ids``. Tables have one line for each of ``nodes``."""

    def __init__(self, links: Ints, link_ids: Ints, deadline: Deadline) -> None:
        self._link_ids = link_ids
        self._deadline = deadline
        self.nodes, self._ends = np.unique(links[link_ids].ravel(), return_inverse=True)

    def log_marginals(self, evidence: Floats, couplings: Floats) -> tuple[Floats, float]:
        """Loopy belief propagation: log marginals, and Bethe's estimate of the log partition.

        The estimate scales each link so that keeping it has the factor 1.
        """
        couplings = couplings[self._link_ids].clip(-_HARDEST, _HARDEST)
        messages = Messages(self._ends, couplings, evidence.shape[1])
        beliefs = evidence.copy()
        # The surest nodes send first, so that the rest settle on labels that agree with theirs.
        certainty = normalise(evidence)[0].max(axis=1)
        arcs = np.argsort(-certainty[self._ends], kind="stable")
        for sweep in range(_MOST_SWEEPS):
            change = messages.send(arcs, beliefs, damping=_DAMPING if sweep > 0 else 0.0)
            if change < _SETTLED or self._deadline.expired:
                break
        log_marginals, node_terms = normalise(beliefs)
        if_kept = couplings.max(axis=1).clip(0)
        link_terms = messages.log_scales[::2] - node_terms[self._ends[::2]] - if_kept
        return log_marginals, node_terms.sum() + link_terms.sum()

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
