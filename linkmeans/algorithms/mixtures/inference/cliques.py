"""Inference on closures that are all cannot-linked to each other, as different labels are.

Evidence has the shape (cliques, L, k), for L closures that take distinct clusters out of k: a
labelling is a matching, and the partition sum is a permanent. Functions return the marginals in
that shape and each clique's log partition sum.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.special import gammaln
from sklearn.utils import gen_batches

from linkmeans.algorithms.runtime.pieces import checkpoint
from linkmeans.data.arrays import Floats, Ints

_LARGEST_TABLE = 2**20  # of the recursion over subsets; it admits 16 labels in 16 clusters
_SMALL_TABLE = 2**11  # Up to here the recursion is quicker than looking for blocks.
_NEGLIGIBLE = 70.0  # even 16! matchings this far below the best add up to less than rounding


def best_matchings(evidence: Floats) -> Ints:
    """(cliques, L) the likeliest distinct clusters."""
    return np.array([linear_sum_assignment(table, maximize=True)[1] for table in evidence])


def clique_marginals(evidence: Floats, smooth: bool) -> tuple[Floats, float, bool]:
    """Marginals, the summed log partition, and whether they are exact.

    Closures in doubt that are too many for the recursion take their best matching; or with
    ``smooth``, which suits the prior, their mean evidence.
    """
    n_cliques, size, k = evidence.shape
    tops = evidence.max(axis=2, keepdims=True)
    evidence = evidence - tops
    log_partition = tops.sum()
    cells = _table_cells(size, k)

    alike = bool((evidence == evidence[:, :1]).all())
    if alike or (smooth and cells > _LARGEST_TABLE):
        marginals, log_sums = _by_symmetry(evidence)
        return marginals, log_partition + log_sums.sum(), alike

    marginals = np.zeros_like(evidence)
    exact = True
    if cells <= _SMALL_TABLE:
        for batch in gen_batches(n_cliques, _LARGEST_TABLE // cells):
            checkpoint()
            marginals[batch], log_sums = _by_subsets(evidence[batch])
            log_partition += log_sums.sum()
    else:
        for clique in range(n_cliques):
            marginals[clique], log_sum, clique_exact = _by_blocks(evidence[clique])
            log_partition += log_sum
            exact = exact and clique_exact
    return marginals, log_partition, exact


def _table_cells(size: int, k: int) -> int:
    return k * 2**size


def _by_blocks(table: Floats) -> tuple[Floats, float, bool]:
    """One large clique (L, k), which strong evidence splits into small independent blocks."""
    marginals = np.zeros_like(table)
    log_partition = 0.0
    exact = True
    for members, clusters in _blocks_in_doubt(table):
        checkpoint()
        block = np.ix_(members, clusters)
        fits = _table_cells(len(members), len(clusters)) <= _LARGEST_TABLE
        if fits and len(clusters) > 1:
            block_marginals, log_sums = _by_subsets(table[block][None])
        else:
            block_marginals, log_sums = _by_best_matching(table[block][None])
        marginals[block] = block_marginals[0]
        log_partition += log_sums[0]
        exact = exact and fits
    return marginals, log_partition, exact


def _blocks_in_doubt(table: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Split one clique into closures and clusters that no matching of any weight connects."""
    size, k = table.shape
    held = best_matchings(table[None])[0]
    holder = np.full(k, size)  # One stand-in holds all spare clusters, and moves for free.
    holder[held] = np.arange(size)
    # A closure that takes another's cluster sets off a chain of moves, which ends at its own.
    losses = table[np.arange(size), held, None] - table
    move_losses = np.zeros((size + 1, size + 1))
    move_losses[:size, :size] = losses[:, held]
    move_losses[:size, size] = losses[:, holder == size].min(axis=1, initial=np.inf)
    # Johnson's prices leave no loss negative, and change no closed chain's.
    prices = _least_arrivals(move_losses)
    chain_losses = _short_paths(move_losses + prices[:, None] - prices)
    losses += prices[:size, None] - prices[holder]
    possible = np.zeros((k, k), bool)
    possible[held] = losses + chain_losses[holder, :size].T < _NEGLIGIBLE
    block_of = connected_components(possible, directed=False)[1]
    for block in np.unique(block_of[held]):
        yield np.flatnonzero(block_of[held] == block), np.flatnonzero(block_of == block)


def _least_arrivals(lengths: Floats) -> Floats:
    """Bellman and Ford's shortest path to each node, from wherever it is shortest."""
    least = np.zeros(len(lengths))
    changed = np.arange(len(lengths))
    for _ in range(len(lengths)):
        checkpoint()
        lower = np.minimum(least, (least[changed, None] + lengths[changed]).min(axis=0))
        changed = np.flatnonzero(lower < least)
        least = lower
        if len(changed) == 0:
            break
    return least


def _short_paths(lengths: Floats) -> Floats:
    """Floyd and Warshall's shortest paths, in place, as far as they are below ``_NEGLIGIBLE``."""
    for via in range(len(lengths)):
        checkpoint()
        near = np.flatnonzero(lengths[:, via] < _NEGLIGIBLE)
        through = lengths[near, via, None] + lengths[via]
        lengths[near] = np.minimum(lengths[near], through, out=through)
    return lengths


def _by_symmetry(evidence: Floats) -> tuple[Floats, Floats]:
    """Closures with the same evidence π sum to L!·e_L(π), an elementary symmetric polynomial."""
    n_cliques, size, k = evidence.shape
    log_pi = evidence.mean(axis=1).T[:, :, None]  # (k, cliques, 1)

    def polynomials(terms: Floats) -> Floats:
        """[j, clique, l] is log e_l of the first j ``terms``."""
        table = np.full((k + 1, n_cliques, size + 1), -np.inf)
        table[:, :, 0] = 0.0
        for j, term in enumerate(terms):
            table[j + 1, :, 1:] = np.logaddexp(table[j, :, 1:], table[j, :, :-1] + term)
        return table

    before = polynomials(log_pi)
    after = polynomials(log_pi[::-1])[::-1]
    log_sums = before[k, :, size]
    # Cluster j is used along with l of the clusters before it and L − 1 − l of those after it.
    ways = before[:-1, :, :-1] + log_pi + after[1:, :, -2::-1]
    used = np.exp(ways - log_sums[:, None]).sum(axis=2)
    marginals = np.broadcast_to(used.T[:, None] / size, evidence.shape)
    return marginals, log_sums + gammaln(size + 1)


def _by_subsets(evidence: Floats) -> tuple[Floats, Floats]:
    """A forward-backward recursion over the clusters, whose state is the set of closures placed."""
    n_cliques, size, k = evidence.shape

    def split(table: Floats, member: int) -> Floats:
        """Two views: of the subsets without ``member``, and of the same subsets with it."""
        return table.reshape(n_cliques, -1, 2, 2**member).transpose(2, 0, 1, 3)

    def forward(terms: Floats) -> Floats:
        """[j, clique, subset] sums the ways to place that subset in the first j clusters."""
        table = np.full((k + 1, n_cliques, 2**size), -np.inf)
        table[0, :, 0] = 0.0
        for j in range(k):
            table[j + 1] = table[j]
            for member in range(size):
                without, _ = split(table[j], member)
                _, placed = split(table[j + 1], member)
                np.logaddexp(placed, without + terms[:, member, j, None, None], out=placed)
        return table

    before = forward(evidence)
    log_sums = before[k, :, -1]
    # Reversing the subsets indexes each by its complement.
    after = forward(evidence[:, :, ::-1])[::-1, :, ::-1] - log_sums[:, None]
    marginals = np.empty_like(evidence)
    for member, j in np.ndindex(size, k):
        earlier, _ = split(before[j], member)
        _, later = split(after[j + 1], member)
        ways = earlier + later + evidence[:, member, j, None, None]
        marginals[:, member, j] = np.exp(ways).sum(axis=(1, 2))
    return marginals, log_sums


def _by_best_matching(evidence: Floats) -> tuple[Floats, Floats]:
    """As if the best matching were the only one."""
    marginals = np.eye(evidence.shape[2])[best_matchings(evidence)]
    return marginals, (marginals * evidence).sum(axis=(1, 2))
