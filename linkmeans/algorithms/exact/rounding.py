"""What a solution Y of the relaxation suggests: a clustering, and a pair to branch on."""

import numpy as np

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.closures import Closures


def apart_matrix(closures: Closures) -> Bools:
    apart = np.zeros((len(closures), len(closures)), bool)
    p, q = closures.cannot_link.T
    apart[p, q] = apart[q, p] = True
    return apart


def round_to_labels(
    closures: Closures, factor: np.ndarray, rng: np.random.Generator
) -> tuple[Ints, list[int]]:
    """Labels near Y = factor·factorᵀ, which has a row for each closure of positive weight.

    Closures choose in turn, the surest first. If one finds every cluster barred, it is returned
    with one neighbour from each cluster, and the labels are not valid.
    """
    weighed = closures.weights > 0
    liking = np.zeros((len(closures), closures.n_clusters))
    liking[weighed] = _liking(factor, closures.weights[weighed], closures.n_clusters, rng)
    labels = liking.argmax(axis=1)
    apart = apart_matrix(closures)
    degrees = apart.sum(axis=1)
    placed = np.zeros(len(closures), bool)
    order = np.lexsort((-degrees, -liking.max(axis=1), ~weighed))
    for closure in order[degrees[order] > 0]:
        neighbours = np.flatnonzero(apart[closure] & placed)
        barred, first = np.unique(labels[neighbours], return_index=True)
        if len(barred) == closures.n_clusters:
            return labels, [closure, *neighbours[first]]
        liking[closure, barred] = -np.inf
        labels[closure], placed[closure] = liking[closure].argmax(), True
    return labels, []


def _liking(factor: np.ndarray, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Z_pr / Z_rr for k founders r, each drawn from what the earlier ones leave unexplained.

    The founders are the pivots of a randomly pivoted Cholesky factorisation of Y.
    """
    factor, roots = factor.astype(np.float64), np.sqrt(weights)
    Y = factor @ factor.T
    liking, cholesky = np.zeros((len(Y), k)), np.zeros((k, len(Y)))
    unexplained = Y.diagonal().copy()
    for cluster in range(k):
        if not 1e-3 <= unexplained.sum() < np.inf:
            break
        founder = rng.choice(len(Y), p=unexplained / unexplained.sum())
        liking[:, cluster] = Y[founder] / Y[founder, founder] * roots[founder] / roots
        rest = Y[founder] - cholesky[:cluster, founder] @ cholesky[:cluster]
        cholesky[cluster] = rest / np.sqrt(unexplained[founder])
        unexplained = (unexplained - cholesky[cluster] ** 2).clip(0)
    return liking


def doubts(closures: Closures, factor: np.ndarray) -> Floats:
    """For each pair, min(Z_pq, Σ_r w_r·(Z_pr − Z_qr)²): zero if it is clearly together or apart."""
    weighed = closures.weights > 0
    weights = closures.weights[weighed]
    points = factor / np.sqrt(weights / weights.sum())[:, None]
    squared = points @ (factor.T @ factor) @ points.T
    distances = squared.diagonal()[:, None] + squared.diagonal() - 2 * squared
    scores = np.zeros((len(closures), len(closures)))
    scores[np.ix_(weighed, weighed)] = np.minimum(points @ points.T, distances)
    return scores
