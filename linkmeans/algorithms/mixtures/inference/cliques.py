"""Inference on closures that are all cannot-linked to each other, as different labels are.

Evidence has the shape (cliques, L, k), for L closures that take distinct clusters out of k.
Functions return the marginals in that shape and each clique's log partition sum.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.special import gammaln
from sklearn.utils import gen_batches

from linkmeans.algorithms.runtime.pieces import checkpoint
from linkmeans.data.arrays import Floats, Ints

_LARGEST_TABLE = 2**20  # k·2^L, which admits 16 labels in 16 clusters
_SMALL_TABLE = 2**11
_NEGLIGIBLE = 70.0  # even 16! matchings this far below the best add up to less than rounding


def best_matchings(evidence: Floats) -> Ints:
    """(cliques, L) the likeliest distinct clusters."""
    return np.array([linear_sum_assignment(table, maximize=True)[1] for table in evidence])


def clique_marginals(evidence: Floats, smooth: bool) -> tuple[Floats, float, bool]:
    """Marginals, the summed log partition, and whether they are exact.

    Closures in doubt that are too many for the recursion take their best matching; or with
    ``smooth``, which suits the prior, their mean evidence.
    """
    count, size, k = evidence.shape
    tops = evidence.max(axis=2, keepdims=True)
    evidence = evidence - tops
    alike = bool((evidence == evidence[:, :1]).all())
    if alike or (smooth and k << size > _LARGEST_TABLE):
        marginals, totals = _alike(evidence)
        return marginals, tops.sum() + totals.sum(), alike

    marginals, total, exact = np.zeros_like(evidence), tops.sum(), True
    if k << size <= _SMALL_TABLE:
        for batch in gen_batches(count, _LARGEST_TABLE // (k << size)):
            checkpoint()
            marginals[batch], totals = _by_subsets(evidence[batch])
            total += totals.sum()
        return marginals, total, exact
    for table, shares in zip(evidence, marginals, strict=True):
        for members, clusters in _blocks_in_doubt(table):
            checkpoint()
            block, fits = np.ix_(members, clusters), len(clusters) << len(members) <= _LARGEST_TABLE
            rule = _by_subsets if fits and len(clusters) > 1 else _matched
            (shares[block],), (part,) = rule(table[block][None])
            total, exact = total + part, exact and fits
    return marginals, total, exact


def _blocks_in_doubt(table: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Split one clique into closures and clusters that no matching of any weight connects."""
    size, k = table.shape
    square = np.vstack([table, np.zeros((k - size, k))])  # Stand-ins hold the spare clusters.
    held = best_matchings(square[None])[0]
    # A closure that takes another's cluster sets off a chain of moves, which ends at its own.
    moves = square[np.arange(k), held, None] - square[:, held]
    chains = moves.copy()
    for via in range(k):
        checkpoint()
        np.minimum(chains, chains[:, via, None] + chains[via], out=chains)
    possible = moves + chains.T < _NEGLIGIBLE
    possible[size:] = False
    block_of = connected_components(possible, directed=False)[1]
    for block in np.unique(block_of[:size]):
        yield np.flatnonzero(block_of[:size] == block), held[block_of == block]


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
