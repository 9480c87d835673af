"""Learning from scattered pairs, which do not tell the class of any row.

A softmax gives each row probabilities p, and two rows are the same with the chance Σ p_j(a)·p_j(b).
Its coefficients maximise the likelihood of the pairs, under a ridge that holds them near to a
clustering or near to zero. Such candidates are weighed by the pairs that they have not seen.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.linalg import eigh
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from linkmeans.algorithms.classifiers.models import Logistic
from linkmeans.algorithms.classifiers.softmax import fit_linear, linear_probabilities, softmax
from linkmeans.algorithms.guided.answers import Pairs
from linkmeans.algorithms.guided.beliefs import Beliefs, HeldOut, numbered_like
from linkmeans.algorithms.guided.from_classes import fit_mixture
from linkmeans.algorithms.guided.sample import Sample, with_unit_variance
from linkmeans.algorithms.runtime.parameters import draw_seed
from linkmeans.algorithms.runtime.pieces import checkpoint
from linkmeans.data.arrays import Floats, Ints

Fit = Callable[[Pairs], Floats]  # to the probabilities (n, k) of the sample's rows

_FOLDS = 4
_MOST_PAIRS = 3000
_TEMPERING = 0.25  # of log likelihoods that become weights, as they come from few, related pairs
_SEARCH_HEAD_START = 1.0  # log odds, so that a few links do not overturn the search

# Ridges, for features whose variances sum to 1.
_NEAR_RIDGE = 0.1
_FREE_RIDGE = 0.025
_SPARSE_RIDGE = 0.01

_IMITATED_ROWS = 600  # to which a softmax is fitted that imitates a clustering, or 20 a cluster
_REFERENCE_ROWS = 200  # that tell the sizes of the clusters
_SHRINKAGE = 0.05  # of the mean variance, added to that of every direction
_START_SPREAD = 0.3  # So small a start grows along the direction that the pairs favour most.
_REWEIGHINGS = 2
_SMOOTHINGS, _WALK_STEPS = 6, 20  # along the graph: of the points, and of random numbers
_WALKS = 40


def learn_from_pairs(
    sample: Sample, pairs: Pairs, searched: Ints, k: int, rng: np.random.Generator
) -> Beliefs:
    """``searched`` is the search's clustering of the sample."""
    pairs = pairs[rng.permutation(len(pairs))[:_MOST_PAIRS]]
    names, tables, held_out, scores = [], [], [], []
    for name, fit in _candidates(sample, searched, k, rng):
        chances, score = _cross_validate(fit, pairs)
        names.append(name)
        tables.append(fit(pairs))
        held_out.append(chances)
        scores.append(_TEMPERING * score)
    scores[0] += _SEARCH_HEAD_START
    blend, weights = _blend(tables, scores)
    by_name = dict(zip(names, weights.tolist(), strict=True))
    return Beliefs(blend, by_name, HeldOut.of(pairs, weights @ np.array(held_out)))


def _cross_validate(fit: Fit, pairs: Pairs) -> tuple[Floats, float]:
    """Each pair's chance of being the same when it is held out, and the log likelihood of all."""
    chances, luck = np.empty(len(pairs)), np.empty(len(pairs))
    for fold in range(_FOLDS):
        unseen = np.arange(len(pairs)) % _FOLDS == fold
        probabilities = fit(pairs[~unseen])
        chances[unseen] = pairs[unseen].chances(probabilities)
        luck[unseen] = np.sum(probabilities.mean(axis=0) ** 2)
    return chances, np.log(pairs.likelihoods(chances)).sum() + _allowance(pairs, luck)[0]


def _candidates(
    sample: Sample, searched: Ints, k: int, rng: np.random.Generator
) -> Iterator[tuple[str, Fit]]:
    features, search = sample.features, np.eye(k)[searched]
    like_search = _imitating(features, search)
    yield "search", lambda _: linear_probabilities(features, like_search)
    yield "near the search", partial(_near, features, like_search)

    smoothed = sample.averaged(sample.points, _SMOOTHINGS)
    # Rows that the graph joins closely get nearly the same numbers, whatever the cluster's shape.
    walks = sample.averaged(rng.normal(size=(len(sample), _WALKS + k)), _WALK_STEPS)
    walks = normalize(walks - walks.mean(axis=0))
    on_graph = np.hstack([with_unit_variance(smoothed), with_unit_variance(walks)]) / math.sqrt(2)
    yield "near the graph", partial(_near, on_graph, _imitating(on_graph, _k_means(walks, k, rng)))

    like_mixture = _imitating(features, fit_mixture(sample, _k_means(smoothed, k, rng)))
    yield "near the mixture", partial(_near, features, like_mixture)
    yield "free", partial(_free, features, like_mixture, rng)
    if not sample.is_wide:
        principal = with_unit_variance(sample.principal(2))
        yield "main directions", partial(_free, principal, _imitating(principal, search), rng)
        columns = with_unit_variance(sample.points)
        yield "few columns", partial(_sparse, columns, k, rng)


def _k_means(X: Floats, k: int, rng: np.random.Generator, n_init: int = 4) -> Floats:
    checkpoint()
    with warnings.catch_warnings():  # Equal rows may leave a cluster of a mere start empty.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return np.eye(k)[KMeans(k, n_init=n_init, random_state=draw_seed(rng)).fit_predict(X)]


def _imitating(X: Floats, memberships: Floats) -> Floats:
    stride = len(X) // max(_IMITATED_ROWS, 20 * memberships.shape[1]) + 1
    return Logistic(X[::stride], memberships[::stride], _NEAR_RIDGE).coefficients


def _near(X: Floats, clustering: Floats, pairs: Pairs) -> Floats:
    """Held near to the coefficients of a ``clustering``."""
    return linear_probabilities(X, _fit(X, pairs, _NEAR_RIDGE, clustering, clustering)[0])


def _free(X: Floats, clustering: Floats, rng: np.random.Generator, pairs: Pairs) -> Floats:
    """Held near to zero: a blend of the optima that several starts lead to."""
    fits = [_fit(X, pairs, _FREE_RIDGE, start) for start in _starts(clustering, pairs, rng)]
    tables = [linear_probabilities(X, coefficients) for coefficients, _ in fits]
    return _blend(tables, [-_TEMPERING * loss for _, loss in fits])[0]


def _sparse(X: Floats, k: int, rng: np.random.Generator, pairs: Pairs) -> Floats:
    """Columns are weighed by the use that the last fit made of them, as in a group lasso."""
    clustering = _stretched(X, pairs, k, rng)
    fits = [_fit(X, pairs, _SPARSE_RIDGE, start) for start in _starts(clustering, pairs, rng)]
    coefficients = min(fits, key=lambda fit: fit[1])[0]
    for _ in range(_REWEIGHINGS):
        scales = np.linalg.norm(coefficients[:-1], axis=1) + 1e-6
        scales = np.append(scales / np.sqrt(np.mean(scales**2)), 1.0)[:, None]
        scaled = _fit(X * scales[:-1].T, pairs, _SPARSE_RIDGE, coefficients / scales)[0]
        coefficients = scaled * scales
    return linear_probabilities(X, coefficients)


def _starts(clustering: Floats, pairs: Pairs, rng: np.random.Generator) -> list[Floats]:
    """The ``clustering``, an even random start, and one with a big cluster if pairs suggest so."""
    even, lopsided = rng.normal(0, _START_SPREAD, (2, *clustering.shape))
    k = clustering.shape[1]
    same = (np.count_nonzero(pairs.same) + 1) / (len(pairs) + 2)
    if same > 1 / k:  # This share for one cluster, and equal ones for the rest, explain it.
        share = (1 + math.sqrt((k - 1) * (k * same - 1))) / k
        lopsided[-1, 0] += math.log(share * (k - 1) / (1 - share))
    return [clustering / 2, even, lopsided]


def _stretched(X: Floats, pairs: Pairs, k: int, rng: np.random.Generator) -> Floats:
    """A start from k-means along the directions in which the same rows differ least, as in RCA."""
    d = X.shape[1]
    first, second = pairs.rows[pairs.same].T
    differences = X[first] - X[second]
    total = X.T @ X / len(X) + np.eye(d) * _SHRINKAGE / d
    within = (differences.T @ differences / 2 + d * total) / (len(differences) + d)
    ratios, directions = eigh(total, within)
    rows = X[:: len(X) // _IMITATED_ROWS + 1]
    return _imitating(rows, _k_means(rows @ directions * (ratios - 1).clip(1e-3), k, rng, 1))


def _blend(tables: list[Floats], scores: list[float]) -> tuple[Floats, Floats]:
    """The mean of tables of probabilities that number their clusters freely, and its weights."""
    weights = softmax(np.array([scores]))[0]
    best = tables[weights.argmax()]
    return np.tensordot(weights, [numbered_like(table, best) for table in tables], 1), weights


def _fit(
    X: Floats, pairs: Pairs, ridge: float, start: Floats, centre: Floats | float = 0.0
) -> tuple[Floats, float]:
    m = len(pairs)

    def loss(probabilities: Floats) -> tuple[float, Floats]:
        first, second, others = probabilities[:m], probabilities[m : 2 * m], probabilities[2 * m :]
        likelihoods = pairs.likelihoods((first * second).sum(axis=1))
        shares = others.mean(axis=0)
        allowance, by_luck = _allowance(pairs, shares @ shares)
        by_chance = (pairs.slopes / likelihoods)[:, None]
        gains = np.empty_like(probabilities)  # of the log likelihood, by each log probability
        gains[:m] = gains[m : 2 * m] = by_chance * first * second
        gains[2 * m :] = by_luck * 2 * shares * others / len(others)
        by_score = probabilities * gains.sum(axis=1, keepdims=True) - gains
        return -np.log(likelihoods).sum() - allowance, by_score

    reference = X[:: len(X) // _REFERENCE_ROWS + 1]
    return fit_linear(np.vstack([X[pairs.rows.T.ravel()], reference]), loss, ridge, start, centre)


def _allowance(pairs: Pairs, luck: Floats | float) -> tuple[float, float]:
    """What the log likelihood gains if the pairs may not be random, and its derivative by ``luck``.

    ``luck`` is the chance that two random rows are the same: Σ share² over the clusters. People
    often give more must-links than that, and one big cluster would explain those best. So with even
    odds the count of "same" among the m pairs is not binomial, but the user's choice of m + 1.
    """
    m, n_same = len(pairs), int(np.count_nonzero(pairs.same))
    if n_same <= m * np.mean(luck):
        return 0.0, 0.0
    likelihoods = pairs.likelihoods(luck)
    log_choices = math.lgamma(m + 2) - math.lgamma(n_same + 1) - math.lgamma(m - n_same + 1)
    log_odds = -log_choices - np.log(likelihoods).sum()
    return np.logaddexp(0, log_odds), -expit(log_odds) * np.sum(pairs.slopes / likelihoods)
