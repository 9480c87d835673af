"""Learning from scattered pairs, which do not tell the class of any row.

A softmax gives each row probabilities p, and two rows are the same with the chance Σ p_j(a)·p_j(b).
Its coefficients maximise the likelihood of the pairs, under a ridge that holds them near to a
clustering or near to zero. These candidates are weighed by the pairs that they have not seen.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from linkmeans.algorithms.classifiers.models import Logistic
from linkmeans.algorithms.classifiers.softmax import fit_linear, linear_probabilities, softmax
from linkmeans.algorithms.guided.answers import Pairs
from linkmeans.algorithms.guided.beliefs import Beliefs
from linkmeans.algorithms.guided.from_classes import fit_mixture
from linkmeans.algorithms.guided.sample import Sample, with_unit_variance
from linkmeans.data.arrays import Floats, Ints

Fit = Callable[[Pairs], Floats]  # to the probabilities (n, k) of the sample's rows

_FOLDS = 4
_MOST_PAIRS = 3000
_START_ROWS = 600  # to which the softmax is fitted that imitates a clustering
_START_RIDGE = 0.1
_RANDOM_STARTS = 2
_TEMPERING = 0.3  # of the held-out log likelihood, since the folds are not independent


def learn_from_pairs(
    sample: Sample, pairs: Pairs, searched: Ints, k: int, rng: np.random.Generator
) -> Beliefs:
    """``searched`` is the search's clustering of the sample, which knew no links."""
    pairs = pairs[rng.permutation(len(pairs))[:_MOST_PAIRS]]
    fold_of = np.arange(len(pairs)) % _FOLDS
    fitted, chances = {}, {}
    for name, fit in _candidates(sample, searched, k, rng):
        fitted[name] = fit(pairs)
        chances[name] = np.empty(len(pairs))
        for fold in np.unique(fold_of):
            held_out = fold_of == fold
            chances[name][held_out] = pairs[held_out].chances(fit(pairs[~held_out]))
    table = np.array(list(chances.values()))
    scores = np.log(pairs.likelihoods(table)).sum(axis=1)
    weights = softmax(_TEMPERING * scores[None])[0]
    tables = list(fitted.values())
    best = tables[weights.argmax()]
    blend = np.tensordot(weights, [_numbered_like(table, best) for table in tables], 1)
    hits = (weights @ table > 0.5) == pairs.same
    return Beliefs(blend, dict(zip(fitted, weights.tolist(), strict=True)), hits, pairs.same)


def _candidates(
    sample: Sample, searched: Ints, k: int, rng: np.random.Generator
) -> Iterator[tuple[str, Fit]]:
    features, plain = sample.features, with_unit_variance(sample.points)
    search = np.eye(k)[searched]
    mixture = fit_mixture(sample, np.eye(k)[sample.cells(k)])
    like_search, like_mixture = _imitating(features, search), _imitating(features, mixture)
    plain_start = _imitating(plain, search)
    yield "search", lambda _: linear_probabilities(features, like_search)
    yield "near the search", partial(_near, features, like_search, 0.1)
    yield "near the mixture", partial(_near, features, like_mixture, 0.05)
    yield "free", partial(_free, features, like_mixture, 0.02, rng)
    yield "linear", partial(_free, plain, plain_start, 0.005, rng)


def _imitating(X: Floats, memberships: Floats) -> Floats:
    stride = len(X) // max(_START_ROWS, 20 * memberships.shape[1]) + 1
    return Logistic(X[::stride], memberships[::stride], _START_RIDGE).coefficients


def _near(X: Floats, start: Floats, ridge: float, pairs: Pairs) -> Floats:
    return linear_probabilities(X, _fit(X, pairs, ridge, start, start)[0])


def _free(X: Floats, start: Floats, ridge: float, rng: np.random.Generator, pairs: Pairs) -> Floats:
    starts = [start / 2, *rng.normal(0, 0.3, (_RANDOM_STARTS, *start.shape))]
    fits = [_fit(X, pairs, ridge, start, 0.0) for start in starts]
    return linear_probabilities(X, min(fits, key=lambda fit: fit[1])[0])


def _fit(
    X: Floats, pairs: Pairs, ridge: float, start: Floats, centre: Floats | float
) -> tuple[Floats, float]:
    m = len(pairs)
    slopes = np.where(pairs.same, 1, -1) * (1 - 2 * pairs.error_rates)  # of each likelihood

    def loss(probabilities: Floats) -> tuple[float, Floats]:
        first, second = probabilities[:m], probabilities[m:]
        both = first * second
        chances = both.sum(axis=1)
        likelihoods = pairs.likelihoods(chances)
        by_score = np.vstack([both - end * chances[:, None] for end in (first, second)])
        return -np.log(likelihoods).sum(), by_score * np.tile(-slopes / likelihoods, 2)[:, None]

    return fit_linear(X[pairs.rows.T.ravel()], loss, ridge, start, centre)


def _numbered_like(probabilities: Floats, other: Floats) -> Floats:
    return probabilities[:, linear_sum_assignment(other.T @ probabilities, maximize=True)[1]]
