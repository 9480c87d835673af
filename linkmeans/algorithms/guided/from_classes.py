"""Learning from rows whose class is known, or nearly so: several models, blended by stacking."""

from collections.abc import Callable

import numpy as np

from linkmeans.algorithms.classifiers.models import Discriminant, Forest, Kernel, Logistic
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.algorithms.runtime.pieces import checkpoint
from linkmeans.data.arrays import Bools, Floats, Ints

# From the known rows and their memberships to the probabilities (n, k) of all the sample's rows.
Model = Callable[[Sample, Ints, Floats, np.random.Generator], Floats]

_FOLDS = 4
_RIDGE = 0.01
_TREES = 6  # in each fold
_EM_STEPS = 4
_KNOWN_SHARE = 0.2  # of the sample: the least that the known rows weigh together in the mixture
_SPREADING_STEPS = 20
_SPREADING_REACH = 0.9  # the share of a label that each step passes on
_STACKING_STEPS = 30
_STACKING_PRIOR = 0.15  # rows in favour of each model, so that a few rows rule none out
_WIDE_STACKING_PRIOR = 10.0  # There the models are alike in strength, and their plain mean is good.
_STACKING_FLOOR = 0.02  # of a probability, so that one odd row does not rule a model out


def fit_mixture(
    sample: Sample, start: Floats, rows: Ints | None = None, known: Floats | None = None
) -> Floats:
    """EM for Gaussians with one covariance, where the ``rows`` keep their ``known`` memberships."""
    points, probabilities = sample.cluster_points, start
    for _ in range(_EM_STEPS):
        checkpoint()
        memberships = probabilities * sample.weights[:, None]
        if rows is not None and known is not None:
            memberships[rows] = known * max(1, _KNOWN_SHARE * len(sample) / len(rows))
        probabilities = Discriminant(points, memberships).probabilities(points)
    return probabilities


def _discriminant(sample: Sample, rows: Ints, known: Floats, _: np.random.Generator) -> Floats:
    return Discriminant(sample.points[rows], known).probabilities(sample.points)


def _mixture(sample: Sample, rows: Ints, known: Floats, _: np.random.Generator) -> Floats:
    points = sample.cluster_points
    return fit_mixture(sample, Discriminant(points[rows], known).probabilities(points), rows, known)


def _logistic(sample: Sample, rows: Ints, known: Floats, _: np.random.Generator) -> Floats:
    return Logistic(sample.features[rows], known, _RIDGE).probabilities(sample.features)


def _kernel(sample: Sample, rows: Ints, known: Floats, _: np.random.Generator) -> Floats:
    return Kernel(sample.points[rows], known).probabilities(sample.points)


def _forest(sample: Sample, rows: Ints, known: Floats, rng: np.random.Generator) -> Floats:
    return Forest(sample.points[rows], known, _TREES, rng).probabilities(sample.points)


def _spreading(sample: Sample, rows: Ints, known: Floats, _: np.random.Generator) -> Floats:
    """Label spreading (Zhou et al. 2004). Classes with many known rows are partly held back."""
    sources = np.zeros((len(sample), known.shape[1]))
    sources[rows] = known / np.sqrt(np.maximum(known.sum(axis=0), 1))
    amounts = sources
    for _step in range(_SPREADING_STEPS):
        checkpoint()
        amounts = _SPREADING_REACH * (sample.diffusion @ amounts) + sources
    odds = (amounts + 1e-100) ** 2  # A row that nothing reaches has even odds.
    return odds / odds.sum(axis=1, keepdims=True)


MODELS: dict[str, Model] = {
    "discriminant": _discriminant,
    "mixture": _mixture,
    "logistic": _logistic,
    "kernel": _kernel,
    "forest": _forest,
    "spreading": _spreading,
}
_FOR_WIDE_DATA = ("mixture", "logistic", "spreading")  # The others lean on single columns.


def learn_from_classes(
    sample: Sample, rows: Ints, known: Floats, never_held_out: Bools, rng: np.random.Generator
) -> tuple[Floats, dict[str, float]]:
    """The blend's probabilities (n, k) and the models' weights.

    Each model is the mean of its fits to all folds but one. A known row gets the probabilities of
    the fit that did not see it.
    """
    tested = np.flatnonzero(~never_held_out)
    by_class = tested[np.argsort(known[tested].argmax(axis=1), kind="stable")]
    fold_of = np.full(len(rows), -1)
    fold_of[by_class] = np.arange(len(tested)) % _FOLDS
    names = _FOR_WIDE_DATA if sample.is_wide else tuple(MODELS)
    tables = np.array(
        [_cross_fit(MODELS[name], sample, rows, known, fold_of, rng) for name in names]
    )
    likelihoods = (tables[:, rows[tested]] * known[tested]).sum(axis=2)
    weights = _stack(likelihoods, _WIDE_STACKING_PRIOR if sample.is_wide else _STACKING_PRIOR)
    return np.tensordot(weights, tables, 1), dict(zip(names, weights.tolist(), strict=True))


def _cross_fit(
    model: Model, sample: Sample, rows: Ints, known: Floats, fold_of: Ints, rng: np.random.Generator
) -> Floats:
    folds = range(max(fold_of.max() + 1, 1))
    fits = [model(sample, rows[fold_of != fold], known[fold_of != fold], rng) for fold in folds]
    probabilities = np.mean(fits, axis=0)
    for fold, fit in zip(folds, fits, strict=True):
        held_out = rows[fold_of == fold]
        probabilities[held_out] = fit[held_out]
    return probabilities


def _stack(likelihoods: Floats, prior: float) -> Floats:
    """The weights of the models that make the held-out rows likeliest, by EM (Smyth 1999)."""
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(_STACKING_STEPS):
        shares = weights[:, None] * (likelihoods + _STACKING_FLOOR)
        counts = (shares / shares.sum(axis=0)).sum(axis=1) + prior
        weights = counts / counts.sum()
    return weights
