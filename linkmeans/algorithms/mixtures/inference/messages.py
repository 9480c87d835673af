"""Sum-product and max-product messages along links, in logarithms.

Link e joins the nodes ``ends[2e]`` and ``ends[2e + 1]``, and adds ``couplings[e, j]`` to the log
probability when both are in cluster j; a single column of couplings serves every cluster.
Arc a runs from ``ends[a]`` to ``ends[a ^ 1]``.
"""

import numpy as np

from linkmeans.algorithms.runtime.compiled import kernel
from linkmeans.algorithms.runtime.pieces import pieces
from linkmeans.data.arrays import Floats, Ints

_BEYOND_ROUNDING = 40.0  # exp(−40) is lost when added to 1


@kernel
def peel(ends: Ints, degrees: Ints, arcs: Ints) -> int:
    """Strip leaves until none is left. Fills ``arcs`` with each leaf's way out, and counts them."""
    # The exclusive or of a node's arcs is its last arc once the others are gone.
    last_arc = degrees * 0
    for arc in range(len(ends)):
        last_arc[ends[arc]] ^= arc
    count = 0
    for start in range(len(degrees)):
        node = start
        while degrees[node] == 1:
            arc = last_arc[node]
            arcs[count] = arc
            count += 1
            degrees[node] = 0
            node = ends[arc ^ 1]
            degrees[node] -= 1
            last_arc[node] ^= arc ^ 1
    return count


def send(
    arcs: Ints,
    ends: Ints,
    couplings: Floats,
    beliefs: Floats,
    messages: Floats,
    scales: Floats,
    damping: float,
    maximise: bool,
) -> float:
    """Renew the messages on ``arcs`` in turn, and their targets' beliefs; return the top change.

    A message is stored less its largest entry, which goes to ``scales``.
    """
    changes = [
        _send(arcs[part], ends, couplings, beliefs, messages, scales, damping, maximise)
        for part in pieces(len(arcs), beliefs.shape[1])
    ]
    return max(changes, default=0.0)


@kernel
def _send(
    arcs: Ints,
    ends: Ints,
    couplings: Floats,
    beliefs: Floats,
    messages: Floats,
    scales: Floats,
    damping: float,
    maximise: bool,
) -> float:
    k, last = beliefs.shape[1], couplings.shape[1] - 1
    cavity, odds, fresh = np.empty(k), np.empty(k), np.empty(k)
    change = 0.0
    for arc in arcs:
        best, second = 0, -np.inf
        for j in range(k):
            cavity[j] = beliefs[ends[arc], j] - messages[arc ^ 1, j]
            if cavity[j] > cavity[best]:
                best, second = j, cavity[best]
            elif j != best:
                second = max(second, cavity[j])
        # The sum without the best cluster is kept apart, since subtracting would lose it.
        rest = nearness = 0.0
        if not maximise and second > -np.inf:
            for j in range(k):
                odds[j] = 0.0 if j == best else np.exp(cavity[j] - second)
                rest += odds[j]
            nearness = np.exp(second - cavity[best])
            second += np.log(rest)
        scale = -np.inf
        for j in range(k):
            apart = second if j == best else cavity[best]
            if j != best and nearness > 0:
                apart += np.log(1.0 + (rest - odds[j]) * nearness)
            together = cavity[j] + couplings[arc >> 1, min(j, last)]
            fresh[j] = max(apart, together)
            if not maximise and min(apart, together) > fresh[j] - _BEYOND_ROUNDING:
                fresh[j] += np.log1p(np.exp(-abs(apart - together)))
            scale = max(scale, fresh[j])
        scales[arc] = scale
        for j in range(k):
            step = (1.0 - damping) * (fresh[j] - scale - messages[arc, j])
            messages[arc, j] += step
            beliefs[ends[arc ^ 1], j] += step
            change = max(change, abs(step) / (1.0 + abs(messages[arc, j])))
    return change


@kernel
def trace_back(arcs: Ints, ends: Ints, couplings: Floats, beliefs: Floats, labels: Ints) -> None:
    """Give the source of each arc in turn its best label, given the label of the target."""
    for arc in arcs:
        node, taken = ends[arc], labels[ends[arc ^ 1]]
        best, coupling = -np.inf, couplings[arc >> 1, min(taken, couplings.shape[1] - 1)]
        for j in range(beliefs.shape[1]):
            value = beliefs[node, j] + (coupling if j == taken else 0.0)
            if value > best:
                best, labels[node] = value, j
