"""Sum-product and max-product messages along the links of trees, in logarithms.

Link e joins the nodes ``ends[2e]`` and ``ends[2e + 1]``, and adds ``couplings[e, j]`` to the log
probability when both are in cluster j; a single column of couplings serves every cluster.
Each link has two arcs. Arc a runs from ``ends[a]`` to ``ends[a ^ 1]``, so a ^ 1 is its reverse.
"""

import numpy as np

from linkmeans.algorithms.runtime.compiled import inlined, lean
from linkmeans.algorithms.runtime.pieces import pieces
from linkmeans.data.arrays import Floats, Ints

_BEYOND_ROUNDING = 40.0  # exp(−40) is lost when added to 1


class Messages:
    """The message on each arc, stored less its largest entry, which is in ``log_scales``."""

    def __init__(self, ends: Ints, couplings: Floats, k: int) -> None:
        self._ends = ends
        self._couplings = couplings
        self._table = np.zeros((len(ends), k))
        self.log_scales = np.zeros(len(ends))

    def send(self, arcs: Ints, beliefs: Floats, *, maximise: bool = False) -> None:
        """Send the messages on ``arcs`` in turn, and add them to their targets' ``beliefs``.

        With ``maximise`` they are max-product messages.
        """
        k = beliefs.shape[1]
        scratch = np.empty(k), np.empty(k), np.empty(k)
        state = self._ends, self._couplings, beliefs, self._table, self.log_scales
        for part in pieces(len(arcs), k):
            _send(arcs[part], *state, maximise, *scratch)


@lean
def _send(
    arcs: Ints,
    ends: Ints,
    couplings: Floats,
    beliefs: Floats,
    messages: Floats,
    log_scales: Floats,
    maximise: bool,
    cavity: Floats,
    odds: Floats,
    message: Floats,
) -> None:
    k = beliefs.shape[1]
    last_column = couplings.shape[1] - 1
    for arc in arcs:
        source, target = ends[arc], ends[arc ^ 1]
        for j in range(k):  # What the source believes without the target's word.
            cavity[j] = beliefs[source, j] - messages[arc ^ 1, j]

        # If the target takes j, the source is either apart from it or with it.
        _of_all_but_one(cavity, maximise, odds, message)
        top = -np.inf
        for j in range(k):
            apart = message[j]
            together = cavity[j] + couplings[arc // 2, min(j, last_column)]
            message[j] = max(apart, together)
            if not maximise and min(apart, together) > message[j] - _BEYOND_ROUNDING:
                message[j] += np.log1p(np.exp(-abs(apart - together)))
            top = max(top, message[j])

        log_scales[arc] = top
        for j in range(k):
            messages[arc, j] = message[j] - top
            beliefs[target, j] += messages[arc, j]


@inlined
def _of_all_but_one(values: Floats, maximise: bool, odds: Floats, out: Floats) -> None:
    """``out[j]`` is the maximum, or else the log-sum-exp, of all ``values`` but the j-th."""
    k = len(values)
    best = 0
    second = -np.inf
    for j in range(1, k):
        if values[j] > values[best]:
            second = values[best]
            best = j
        else:
            second = max(second, values[j])
    for j in range(k):
        out[j] = values[best]
    out[best] = second
    if maximise or second == -np.inf:
        return

    # The sum without the best value is kept apart, since subtracting that would lose the rest.
    rest = 0.0
    for j in range(k):
        odds[j] = 0.0 if j == best else np.exp(values[j] - second)
        rest += odds[j]
    out[best] += np.log(rest)
    second_to_best = np.exp(second - values[best])
    for j in range(k):
        if j != best and second_to_best > 0:
            out[j] += np.log(1.0 + (rest - odds[j]) * second_to_best)


def normalise(scores: Floats) -> tuple[Floats, Floats]:
    """Log probabilities along the last axis, and the log sums that were taken out."""
    table = np.atleast_2d(scores)
    log_probabilities = np.empty(table.shape)
    log_sums = np.empty(len(table))
    for part in pieces(*table.shape):
        # Reductions are far faster across long lines than along short ones.
        lines = np.ascontiguousarray(table[part].T)
        tops = lines.max(axis=0)
        lines = lines - tops
        totals = np.log(np.exp(lines).sum(axis=0))
        log_probabilities[part] = (lines - totals).T
        log_sums[part] = tops + totals
    return log_probabilities.reshape(scores.shape), log_sums
