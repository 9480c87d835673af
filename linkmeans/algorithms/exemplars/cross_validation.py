"""The choice between a clusterer and the classifiers, by cross-validation on the labelled rows."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from linkmeans.algorithms.exemplars.classifiers import CLASSIFIERS, Classifier
from linkmeans.algorithms.exemplars.clusterers import SEEDED_CLUSTERERS
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import make_rng
from linkmeans.algorithms.runtime.pieces import checkpoint, until
from linkmeans.data.arrays import Bools, Ints
from linkmeans.data.problem import Problem

_FOLDS = 5
_MOST_UNLABELLED_ROWS = 10_000  # in a fold, which bounds the cost of validation
_TREES_IN_FOLDS = 30  # enough to compare by
_HEAD_START = 1.5  # held-out rows: the clusterer stays unless it loses by two


def cross_validate(
    clusterer: str, problem: Problem, classes: Ints, rng: np.random.Generator, monitor: Monitor
) -> dict[str, float]:
    """The share of held-out labels that the ``clusterer`` and each classifier get right.

    ``classes`` is -1 for an unlabelled row. Folds that the time does not allow are left out, and
    so are the problem's links.
    """
    labelled = rng.permutation(np.flatnonzero(classes >= 0))
    labelled = labelled[np.argsort(classes[labelled], kind="stable")]  # This stratifies the folds.
    unlabelled = rng.permutation(np.flatnonzero((classes < 0) & (problem.sample_weight > 0)))
    rows = np.concatenate([labelled, unlabelled[:_MOST_UNLABELLED_ROWS]])
    hits: dict[str, list[bool]] = {method: [] for method in (clusterer, *CLASSIFIERS)}
    with until(monitor):
        for fold in range(min(_FOLDS, len(labelled))):
            checkpoint()
            held_out = np.arange(fold, len(labelled), _FOLDS)
            results = _try_fold(clusterer, problem, rows, classes, held_out, rng, monitor)
            for method, right in results.items():
                hits[method].extend(right)
    return {method: float(np.mean(right)) for method, right in hits.items() if right}


def _try_fold(
    clusterer: str,
    problem: Problem,
    rows: Ints,
    classes: Ints,
    held_out: Ints,
    rng: np.random.Generator,
    monitor: Monitor,
) -> dict[str, Bools]:
    """Which of ``rows[held_out]`` each method gets right, from the rest of the ``rows``."""
    k = problem.n_clusters
    known = classes[rows]
    truth = known[held_out]
    known[held_out] = -1
    fold = Problem(
        problem.X[rows], k, partial_labels=known, sample_weight=problem.sample_weight[rows]
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        clusters = SEEDED_CLUSTERERS[clusterer](fold, monitor, make_rng(rng)).labels
    # A class that the fold lacks altogether belongs in a spare cluster.
    wanted = np.where(np.isin(truth, known), truth, -1)
    hits = {clusterer: cluster_classes(clusters, known, k)[clusters[held_out]] == wanted}
    for method in CLASSIFIERS:
        checkpoint()
        classifier = Classifier(method, fold.X, known, fold.sample_weight, k, rng, _TREES_IN_FOLDS)
        hits[method] = classifier.predict(fold.X[held_out]) == truth
    return hits


def choose(clusterer: str, scores: dict[str, float], n_labelled: int) -> str:
    """The best method. The clusterer has a head start, as it also learns from unlabelled rows."""
    if not scores:
        return clusterer
    adjusted = scores | {clusterer: scores[clusterer] + _HEAD_START / n_labelled}
    return max(adjusted, key=adjusted.__getitem__)


def cluster_classes(clusters: Ints, classes: Ints, k: int) -> Ints:
    """(k,) the commonest known class in each cluster, and -1 for a cluster without any."""
    labelled = classes >= 0
    if not labelled.any():
        return np.full(k, -1)
    votes = np.zeros((k, classes.max() + 1), np.int64)
    np.add.at(votes, (clusters[labelled], classes[labelled]), 1)
    return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)
