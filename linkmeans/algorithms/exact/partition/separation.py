"""The search for triples whose cuts the fractional solution violates."""

import numpy as np
from scipy import sparse

from linkmeans.algorithms.exact.partition.master import Master
from linkmeans.algorithms.exact.partition.triples import Triples
from linkmeans.data.arrays import Bools, Floats, Ints, squared_norms

_LEAST_PRICE = 0.01  # A triple below it makes room for a better one.
_FIRM = 0.05  # the gain from which a centre holds a closure, rather than let it go to avoid s
_STARTS_PER_CLUSTER = 20
_EXCHANGES = 3  # of a triple's oldest member for the best partner of the other two
_LEAST_VIOLATION = 0.02


def renewed_triples(master: Master) -> Triples:
    """The master's that have a price, and violated ones."""
    items, (pool, shares) = master.items, master.solution
    kept = master.triples.take(master.triples.prices > _LEAST_PRICE)
    free = kept.uses(items.links, master.m) == 0
    held = shares.tocoo(copy=True)
    offsets = items.points[held.col] - pool.centres[held.row]
    gains = master.prices[held.col] - items.weights[held.col] * squared_norms(offsets)
    held.data *= (gains / _FIRM).clip(0, 1)
    n_starts = _STARTS_PER_CLUSTER * master.k
    new = violated_triples(held.tocsr(), pool.usage, free, n_starts, master.rng)
    return kept.join(Triples.unpriced(new))


def violated_triples(
    held: sparse.csr_array, usage: Floats, free: Bools, n_starts: int, rng: np.random.Generator
) -> Ints:
    """(t, 3) disjoint triples of ``free`` closures, two of which are held more than once in all.

    ``held`` says how firmly each centre holds each closure, from 0 to 1.
    """
    candidates = np.flatnonzero(free)
    holders = sparse.csr_array(held[:, candidates].T)
    used = sparse.csr_array(sparse.diags_array(usage) @ holders.T)
    second = rng.permutation(len(candidates))[:n_starts]
    together = holders[second] @ used
    together.data *= (1 - together.data) * rng.random(together.nnz)  # Pairs in doubt are best.
    third, _ = _best_columns(together)
    for _ in range(_EXCHANGES):
        first, second = second, third
        both = holders[first].multiply(holders[second])
        third, completed = _best_columns((holders[first] + holders[second] - 2 * both) @ used)
    violations = both @ usage + completed - 1

    order = np.argsort(-violations)[: np.count_nonzero(violations > _LEAST_VIOLATION)]
    taken: set[int] = set()
    found = []
    for triple in np.column_stack([first, second, third])[order].tolist():
        if len(set(triple) - taken) == 3:
            taken.update(triple)
            found.append(triple)
    return candidates[np.array(found, np.int64).reshape(-1, 3)]


def _best_columns(matrix: sparse.csr_array) -> tuple[Ints, Floats]:
    """The place and value of each row's largest entry. Unlike scipy's argmax, it sorts nothing."""
    lengths = np.diff(matrix.indptr)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    columns, values = np.zeros(len(lengths), np.int64), np.zeros(len(lengths))
    values[lengths > 0] = np.maximum.reduceat(matrix.data, matrix.indptr[:-1][lengths > 0])
    best = matrix.data == values[rows]
    columns[rows[best]] = matrix.indices[best]
    return columns, values
