"""Inference on closures that are all cannot-linked to each other, as different labels are.

Evidence has the shape (cliques, L, k), for L closures that take distinct clusters out of k.
Functions return the marginals in that shape and each clique's log partition sum.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import gammaln

from linkmeans.data.arrays import Floats, Ints

_LARGEST_TABLE = 2**20  # k·2^L, which admits 16 labels in 16 clusters
_NEGLIGIBLE = 1e-13


def best_matchings(evidence: Floats) -> Ints:
    """(cliques, L) the likeliest distinct clusters."""
    return np.array([linear_sum_assignment(table, maximize=True)[1] for table in evidence])


def clique_marginals(evidence: Floats, smooth: bool) -> tuple[Floats, float, bool]:
    """Marginals, the summed log partition, and whether they are exact.

    A clique that is too large for the recursion, and that its evidence does not settle, takes its
    best matching; or with ``smooth``, which suits the prior, its closures' mean evidence.
    """
    size, k = evidence.shape[1:]
    tops = evidence.max(axis=2, keepdims=True)
    evidence = evidence - tops
    marginals, totals = np.exp(evidence), np.zeros(len(evidence))
    distinct = np.diff(np.sort(evidence.argmax(axis=2)), axis=1).all(axis=1)
    unsettled = np.flatnonzero(~distinct | (marginals.sum(axis=2).max(axis=1) > 1 + _NEGLIGIBLE))

    alike = bool((evidence == evidence[:, :1]).all())
    batch = _LARGEST_TABLE // (k << size)
    if alike or (smooth and not batch):
        rule, step = _alike, len(evidence)
    else:
        rule, step = (_by_subsets, batch) if batch else (_matched, len(evidence))
    for start in range(0, len(unsettled), step):
        chosen = unsettled[start : start + step]
        marginals[chosen], totals[chosen] = rule(evidence[chosen])
    return marginals, tops.sum() + totals.sum(), alike or batch > 0 or not len(unsettled)


def _alike(evidence: Floats) -> tuple[Floats, Floats]:
    """Closures with the same evidence π sum to L!·e_L(π), an elementary symmetric polynomial."""
    count, size, k = evidence.shape
    shared = evidence.mean(axis=1).T[:, :, None]

    def polynomials(terms: Floats) -> Floats:
        table = np.full((k + 1, count, size + 1), -np.inf)
        table[:, :, 0] = 0.0
        for j, term in enumerate(terms):
            table[j + 1, :, 1:] = np.logaddexp(table[j, :, 1:], table[j, :, :-1] + term)
        return table

    before, after = polynomials(shared), polynomials(shared[::-1])[::-1]
    totals = before[k, :, size]
    used = np.exp(before[:-1, :, :-1] + shared + after[1:, :, -2::-1] - totals[:, None]).sum(axis=2)
    return np.broadcast_to(used.T[:, None] / size, evidence.shape), totals + gammaln(size + 1)


def _by_subsets(evidence: Floats) -> tuple[Floats, Floats]:
    """Offer the clusters in turn, summing over the subsets of closures that are already placed."""
    count, size, k = evidence.shape

    def halves(table: Floats, member: int) -> Floats:
        """Views of the subsets without ``member``, and of the same subsets with it."""
        return table.reshape(count, -1, 2, 1 << member).transpose(2, 0, 1, 3)

    def sums(terms: Floats) -> Floats:
        table = np.full((k + 1, count, 1 << size), -np.inf)
        table[0, :, 0] = 0.0
        for j in range(k):
            table[j + 1] = table[j]
            for member in range(size):
                placed = halves(table[j + 1], member)[1]
                joined = halves(table[j], member)[0] + terms[:, member, j, None, None]
                np.logaddexp(placed, joined, out=placed)
        return table

    before = sums(evidence)
    totals = before[k, :, -1]
    # Reversing the subsets indexes each by its complement.
    after = sums(evidence[:, :, ::-1])[::-1, :, ::-1] - totals[:, None]
    marginals = np.empty_like(evidence)
    for member, j in np.ndindex(size, k):
        paths = halves(before[j], member)[0] + halves(after[j + 1], member)[1]
        marginals[:, member, j] = np.exp(paths + evidence[:, member, j, None, None]).sum((1, 2))
    return marginals, totals


def _matched(evidence: Floats) -> tuple[Floats, Floats]:
    marginals = np.eye(evidence.shape[2])[best_matchings(evidence)]
    return marginals, (marginals * evidence).sum(axis=(1, 2))
