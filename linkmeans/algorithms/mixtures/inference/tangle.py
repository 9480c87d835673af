"""Approximate inference on large components with cycles."""

import numpy as np

from linkmeans.algorithms.mixtures.inference import messages
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.pieces import pieces
from linkmeans.data.arrays import Floats, Ints

_SWEEPS = 30
_DAMPING = 0.2
_SETTLED = 1e-3
# Around cycles, messages along infinitely hard links would grow without bound.
_HARDEST = 1e3


def normalise(scores: Floats) -> tuple[Floats, Floats]:
    """Log probabilities along the last axis, and the log sums that were taken out."""
    table = np.atleast_2d(scores)
    logs, sums = np.empty(table.shape), np.empty(len(table))
    for part in pieces(*table.shape):
        # Reductions are far faster across long lines than along short ones.
        lines = np.ascontiguousarray(table[part].T)
        tops = lines.max(axis=0)
        lines = lines - tops
        totals = np.log(np.exp(lines).sum(axis=0))
        logs[part], sums[part] = (lines - totals).T, tops + totals
    return logs.reshape(scores.shape), sums


class Tangle:
    """The part of a field on the links ``link_ids``. Tables have one line for each of ``nodes``."""

    def __init__(self, links: Ints, link_ids: Ints, monitor: Monitor) -> None:
        self._link_ids, self._monitor = link_ids, monitor
        self.nodes, self._ends = np.unique(links[link_ids].ravel(), return_inverse=True)

    def propagate(self, evidence: Floats, couplings: Floats) -> tuple[Floats, float]:
        """Damped belief propagation: log marginals, and Bethe's estimate of the log partition.

        The estimate scales each link so that keeping it has the factor 1.
        """
        ends, couplings = self._ends, couplings[self._link_ids].clip(-_HARDEST, _HARDEST)
        beliefs = evidence.copy()
        mail, scales = np.zeros((len(ends), beliefs.shape[1])), np.zeros(len(ends))
        # The surest nodes speak first, which spreads one consistent story through the rest.
        arcs = np.argsort(-normalise(evidence)[0].max(axis=1)[ends], kind="stable")
        for sweep in range(_SWEEPS):
            damping = _DAMPING if sweep else 0.0
            change = messages.send(arcs, ends, couplings, beliefs, mail, scales, damping, False)
            if change < _SETTLED or self._monitor.expired:
                break
        beliefs, totals = normalise(beliefs)
        by_link = scales[::2] - totals[ends[::2]] - couplings.max(axis=1).clip(0)
        return beliefs, totals.sum() + by_link.sum()

    def climb(self, evidence: Floats, couplings: Floats, starts: list[Ints]) -> Ints:
        """Iterated conditional modes from each valid start; returns the best labels reached."""
        shape = len(self._ends), evidence.shape[1]
        couplings = np.broadcast_to(couplings[self._link_ids].repeat(2, axis=0), shape)
        climbs = [self._climb(evidence, couplings, labels.copy()) for labels in starts]
        return max(climbs, key=lambda climb: climb[0])[1]

    def _climb(self, evidence: Floats, couplings: Floats, labels: Ints) -> tuple[float, Ints]:
        nodes, arcs = np.arange(len(labels)), np.arange(len(self._ends))
        sources, targets = self._ends, self._ends[arcs ^ 1]
        while True:
            scores = evidence.copy()
            np.add.at(scores, (targets, labels[sources]), couplings[arcs, labels[sources]])
            held = scores[nodes, labels]
            gains = scores.max(axis=1) - held
            moving = gains > 1e-12 * (1 + np.abs(held))
            if not moving.any() or self._monitor.expired:
                return (held + evidence[nodes, labels]).sum() / 2, labels
            # Of two neighbours that would both move, only the one that gains more does.
            ranks = np.argsort(np.argsort(-gains))
            moving[targets[moving[sources] & (ranks[sources] < ranks[targets])]] = False
            labels[moving] = scores[moving].argmax(axis=1)
