"""How well a clustering agrees with known classes, and whether methods differ across data sets."""

from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, stats
from sklearn.metrics import adjusted_rand_score, rand_score
from sklearn.metrics.cluster import contingency_matrix

from linkmeans.data.arrays import Floats, Ints


def adjusted_rand(y: Any, labels: Any) -> float:
    """The Rand index corrected for chance: 0 for random labels, 1 for the classes themselves.

    Parameters
    ----------
    y, labels : array-like of shape (n_rows,)
        Each row's class, and its cluster.

    Returns
    -------
    float

    Examples
    --------
    >>> from linkmeans.validation import adjusted_rand
    >>> round(adjusted_rand([0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0]), 2)
    0.32
    """
    return float(adjusted_rand_score(y, labels))


def rand(y: Any, labels: Any) -> float:
    """The share of pairs of rows on which the clusters and the classes agree.

    Parameters
    ----------
    y, labels : array-like of shape (n_rows,)
        Each row's class, and its cluster.

    Returns
    -------
    float

    Examples
    --------
    >>> from linkmeans.validation import rand
    >>> round(rand([0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0]), 2)
    0.67
    """
    return float(rand_score(y, labels))


def mirkin(y: Any, labels: Any) -> float:
    """The share of pairs on which they disagree, as Xia scales Mirkin's index.

    Parameters
    ----------
    y, labels : array-like of shape (n_rows,)
        Each row's class, and its cluster.

    Returns
    -------
    float

    Examples
    --------
    >>> from linkmeans.validation import mirkin
    >>> round(mirkin([0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0]), 2)
    0.33
    """
    return 1 - rand(y, labels)


def hubert(y: Any, labels: Any) -> float:
    """The share of pairs on which they agree, less the share on which they disagree.

    Parameters
    ----------
    y, labels : array-like of shape (n_rows,)
        Each row's class, and its cluster.

    Returns
    -------
    float

    Examples
    --------
    >>> from linkmeans.validation import hubert
    >>> round(hubert([0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0]), 2)
    0.33
    """
    return 2 * rand(y, labels) - 1


def purity(y: Any, labels: Any) -> float:
    """Wang's micro-precision (18): each cluster stands for its most frequent class.

    Parameters
    ----------
    y, labels : array-like of shape (n_rows,)
        Each row's class, and its cluster.

    Returns
    -------
    float

    Examples
    --------
    >>> from linkmeans.validation import purity
    >>> round(purity([0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0]), 2)
    0.83
    """
    overlaps = _overlaps(y, labels)
    return float(overlaps.max(axis=0).sum() / overlaps.sum())


def greedy_accuracy(y: Any, labels: Any) -> float:
    """Accuracy when clusters and classes are paired off, largest overlap first.

    This, and not (18), is what Wang's tables hold.

    Parameters
    ----------
    y, labels : array-like of shape (n_rows,)
        Each row's class, and its cluster.

    Returns
    -------
    float

    Examples
    --------
    >>> from linkmeans.validation import greedy_accuracy
    >>> round(greedy_accuracy([0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0]), 2)
    0.83
    """
    overlaps = _overlaps(y, labels)
    total, matched = overlaps.sum(), 0
    while overlaps.any():
        row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
        matched += overlaps[row, column]
        overlaps[row] = overlaps[:, column] = 0
    return float(matched / total)


def matched_accuracy(y: Any, labels: Any) -> float:
    """Accuracy under the best one-to-one matching of clusters and classes.

    Parameters
    ----------
    y, labels : array-like of shape (n_rows,)
        Each row's class, and its cluster.

    Returns
    -------
    float

    Examples
    --------
    >>> from linkmeans.validation import matched_accuracy
    >>> round(matched_accuracy([0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0]), 2)
    0.83
    """
    overlaps = _overlaps(y, labels)
    best = optimize.linear_sum_assignment(overlaps, maximize=True)
    return float(overlaps[best].sum() / overlaps.sum())


def majority_share(y: Any) -> float:
    """The accuracy of putting every row into one cluster.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        Each row's class.

    Returns
    -------
    float

    Examples
    --------
    >>> from linkmeans.validation import majority_share
    >>> majority_share([0, 0, 0, 1])
    0.75
    """
    return purity(y, np.zeros(len(y)))


def _overlaps(y: Any, labels: Any) -> Ints:
    """(classes, clusters) the number of rows that each two share."""
    if np.ndim(y) != 1 or np.shape(y) != np.shape(labels) or not len(y):
        raise ValueError(
            "y and labels need one entry for each row, but have the shapes "
            f"{np.shape(y)} and {np.shape(labels)}."
        )
    return contingency_matrix(y, labels)


class AlignedRanks(NamedTuple):
    aligned: Floats  # (n, k) each score less its data set's mean
    ranks: Floats  # (n, k) over the whole table, with 1 for the highest
    statistic: float
    p_value: float


def friedman_aligned_ranks(scores: Any) -> AlignedRanks:
    """Test whether k methods differ, from their (n, k) scores on n data sets.

    The statistic is Wang's (21), with the 6 that the sum of squared ranks has where the paper
    prints 5. It is χ² with k − 1 degrees of freedom if the methods are alike.

    Parameters
    ----------
    scores : array-like of shape (n, k)
        A line for each data set, and a column for each method.

    Returns
    -------
    AlignedRanks
        With ``aligned``, ``ranks``, ``statistic`` and ``p_value``.

    Examples
    --------
    >>> from linkmeans.validation import friedman_aligned_ranks
    >>> friedman_aligned_ranks([[0.9, 0.5], [0.8, 0.6]]).ranks.tolist()
    [[1.0, 4.0], [2.0, 3.0]]
    """
    scores = np.asarray(scores, dtype=np.float64)
    if scores.ndim != 2 or not len(scores) or scores.shape[1] < 2 or not np.isfinite(scores).all():
        raise ValueError("scores must be finite, with a row per data set and two methods or more.")
    n, k = scores.shape
    aligned = scores - scores.mean(axis=1, keepdims=True)
    # Rounding noise of the means must not separate values that tie.
    ranks = stats.rankdata(-np.round(aligned / (np.abs(scores).max() or 1), 12)).reshape(n, k)
    size = n * k
    between = (ranks.sum(axis=0) ** 2).sum() - k * n**2 / 4 * (size + 1) ** 2
    within = size * (size + 1) * (2 * size + 1) / 6 - (ranks.sum(axis=1) ** 2).sum() / k
    statistic = float((k - 1) * between / within)
    return AlignedRanks(aligned, ranks, statistic, float(stats.chi2.sf(statistic, k - 1)))
