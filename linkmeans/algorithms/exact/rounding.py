"""What a solution Y of the relaxation suggests: a clustering, and a pair to branch on.

Y = factor·factorᵀ covers the closures of positive weight, and Z_pq = Y_pq / √(w_p·w_q).
"""

import numpy as np

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.closures import Closures

INTEGRAL = 1e-4  # the fractionality below which Y counts as a clustering
_LEAST_TRACE = 1e-3  # A cluster adds 1 to the trace of Y, so a smaller rest holds no further one.


def apart_matrix(closures: Closures) -> Bools:
    """(m, m): which closures are cannot-linked."""
    apart = np.zeros((len(closures), len(closures)), bool)
    p, q = closures.cannot_link.T
    apart[p, q] = apart[q, p] = True
    return apart


def round_to_labels(
    closures: Closures, factor: np.ndarray, rng: np.random.Generator
) -> tuple[Ints, list[int]]:
    """Labels near Y, and a conflict that is empty if they are valid.

    Linked closures choose in turn, the surest first and the weightless last. If one finds every
    cluster barred, the conflict lists it and then one of its cannot-links from each cluster.
    """
    weighted = closures.weights > 0
    affinity = np.zeros((len(closures), closures.n_clusters))
    affinity[weighted] = _affinity(factor, closures.weights[weighted], closures.n_clusters, rng)
    labels = affinity.argmax(axis=1)

    apart = apart_matrix(closures)
    degrees = apart.sum(axis=1)
    order = np.lexsort((-degrees, -affinity.max(axis=1), ~weighted))  # by the last key first
    placed = np.zeros(len(closures), bool)
    for closure in order[degrees[order] > 0]:
        neighbours = np.flatnonzero(apart[closure] & placed)
        barred, one_of_each = np.unique(labels[neighbours], return_index=True)
        if len(barred) == closures.n_clusters:
            return labels, [closure, *neighbours[one_of_each]]
        affinity[closure, barred] = -np.inf
        labels[closure] = affinity[closure].argmax()
        placed[closure] = True
    return labels, []


def _affinity(factor: np.ndarray, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    """(m, k) Z_pr / Z_rr for k pivots r. At a clustering that is 1 in r's cluster, and else 0.

    The pivots are those of a randomly pivoted Cholesky factorisation of Y: each is drawn from what
    the earlier ones leave unexplained, and so lies in another cluster.
    """
    factor = factor.astype(np.float64)
    Y = factor @ factor.T
    roots = np.sqrt(weights)
    affinity = np.zeros((len(Y), k))
    cholesky = np.zeros((k, len(Y)))
    unexplained = Y.diagonal().copy()
    for cluster in range(k):
        if not _LEAST_TRACE <= unexplained.sum() < np.inf:
            break
        pivot = rng.choice(len(Y), p=unexplained / unexplained.sum())
        affinity[:, cluster] = Y[pivot] / Y[pivot, pivot] * roots[pivot] / roots
        rest = Y[pivot] - cholesky[:cluster, pivot] @ cholesky[:cluster]
        cholesky[cluster] = rest / np.sqrt(unexplained[pivot])
        unexplained = (unexplained - cholesky[cluster] ** 2).clip(0)
    return affinity


def fractionality(closures: Closures, factor: np.ndarray) -> Floats:
    """(m, m) min(Z_pq, Σ_r w_r·(Z_pr − Z_qr)²): zero if a pair is clearly apart or together."""
    weighted = closures.weights > 0
    weights = closures.weights[weighted]
    points = factor / np.sqrt(weights / weights.sum())[:, None]
    Z = points @ points.T
    products = points @ (factor.T @ factor) @ points.T  # Σ_r w_r·Z_pr·Z_qr
    differences = products.diagonal()[:, None] + products.diagonal() - 2 * products
    scores = np.zeros((len(closures), len(closures)))
    scores[np.ix_(weighted, weighted)] = np.minimum(Z, differences)
    return scores
