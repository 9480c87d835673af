"""Step 5 of Framework 1: the methods that turn labelled exemplars into clusters, and the choice."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning

from linkmeans.algorithms.gaussians import Gaussians, check_matrices
from linkmeans.algorithms.inference.field import Field
from linkmeans.algorithms.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints, group_means
from linkmeans.data.constraints import Constraints
from linkmeans.data.problem import Problem
from linkmeans.data.result import StopReason
from linkmeans.data.spread import standardiser
from linkmeans.estimators.base import cheapest_labels
from linkmeans.estimators.fuzzy import ConstrainedFuzzyCMeans
from linkmeans.estimators.kmeans import ConstrainedKMeans
from linkmeans.estimators.mixture import ConstrainedGaussianMixture
from linkmeans.models.inputs import refuse_soft_links

CLUSTERERS = ("em", "cop", "fuzzy", "search")
CLASSIFIERS = ("discriminant", "forest")

_EM_ITERATIONS = 500
_FOLDS = 5
_VALIDATION_ROWS = 10_000  # unlabelled rows that EM sees in a fold
_LEAST_SECONDS = 0.05  # enough to turn labels that were paid for into some clustering
_TREES, _TREES_IN_FOLDS = 100, 30
_MOST_LEAVES = 10_000  # of a tree, which bounds the forest's memory
_LEAST_SHARE = 1e-3  # of the trees; a class that none votes for is unlikely, not impossible


@dataclass
class Fit:
    method: str
    model: Any  # has ``predict``
    labels: Ints
    scores: dict[str, float]  # from cross-validation, if there was any
    stop_reason: StopReason


def check_method(method: str, problem: Problem) -> None:
    """Refuse a ``problem`` that the method could not take, whatever labels are added to it."""
    if method == "cop":
        refuse_soft_links(problem, "COP-kmeans")
    if method in ("auto", "em", "discriminant"):
        check_matrices(1 if method == "discriminant" else problem.n_clusters, problem.n_features)


def cluster_by(
    method: str, problem: Problem, classes: Ints, rng: np.random.Generator, monitor: Monitor
) -> Fit:
    """Cluster ``problem``, whose links include the labels ``classes`` (-1 where unknown)."""
    X, k, weights = problem.X, problem.n_clusters, problem.sample_weight
    scores: dict[str, float] = {}
    model: Any = None

    def classify(method: str, stop_reason: StopReason) -> Fit:
        model = Classifier(method, X, classes, weights, k, rng)
        return Fit(method, model, model.decode(problem, monitor), scores, stop_reason)

    # Conflict removal can leave more classes than clusters, which only a clusterer can merge.
    can_classify = 0 <= classes.max() < k
    if method in CLASSIFIERS and not can_classify:
        raise ValueError(f'method="{method}" needs labels, of at most n_clusters classes.')
    try:
        if method == "auto":
            if can_classify and classes.max() > 0:
                scores = cross_validate(X, classes, weights, k, rng, monitor)
            method = choose(scores, int((classes >= 0).sum()))
        if method in CLASSIFIERS:
            return classify(method, "time_limit" if monitor.expired else "converged")
        model = make_clusterer(method, k, rng, monitor)
        model.verbose = lambda step: monitor.record(step.stage, step.incumbent)
        model.fit(X, constraints=problem.constraints, sample_weight=weights)
    except KeyboardInterrupt:
        if not hasattr(model, "result_"):
            if not can_classify:
                raise
            return classify("discriminant", "interrupted")
    model.verbose = False
    cut_short = monitor.expired and model.stop_reason_ != "interrupted"
    return Fit(
        method, model, model.labels_, scores, "time_limit" if cut_short else model.stop_reason_
    )


def seconds_left(monitor: Monitor) -> float | None:
    return None if monitor.remaining == np.inf else max(monitor.remaining, _LEAST_SECONDS)


def make_clusterer(method: str, k: int, rng: np.random.Generator, monitor: Monitor) -> Any:
    """One of ``CLUSTERERS``, with the time that is left."""
    options: dict[str, Any] = {"random_state": rng, "time_limit": seconds_left(monitor)}
    if method == "em":
        return ConstrainedGaussianMixture(k, max_iter=_EM_ITERATIONS, **options)
    if method == "fuzzy":
        return ConstrainedFuzzyCMeans(k, **options)
    return ConstrainedKMeans(k, method=method, **options)


class Classifier:
    """One of ``CLASSIFIERS``: it learns from the labelled rows alone, so cluster j is class j.

    "discriminant" gives each class a Gaussian with the shared covariance (W + d·V/2)/(m − L + d),
    for m rows in L classes with the scatter W, and the columns' variances V. "forest" is a forest
    of extremely randomised trees.
    """

    def __init__(
        self,
        method: str,
        X: Floats,
        classes: Ints,
        weights: Floats,
        k: int,
        rng: np.random.Generator,
        trees: int = _TREES,
    ) -> None:
        self.k, self._forest = k, None
        self._origin, self._scales = standardiser(X, weights)
        rows = np.flatnonzero(classes >= 0)
        X, weights = (X[rows] - self._origin) * self._scales, weights[rows] / weights.max() + 1e-12
        weights /= weights.mean()
        self._present, classes = np.unique(classes[rows], return_inverse=True)
        if method == "forest":
            leaf, seed = len(X) // _MOST_LEAVES + 1, int(rng.integers(2**31))
            self._forest = ExtraTreesClassifier(trees, min_samples_leaf=leaf, random_state=seed)
            with warnings.catch_warnings():  # Few rows for each class are normal here.
                warnings.filterwarnings("ignore", "The number of unique classes")
                self._forest.fit(X, classes, sample_weight=weights)
            return
        (m, d), count = X.shape, len(self._present)
        means = group_means(X, weights, classes, count)
        residuals = X - means[classes]
        covariance = ((residuals.T * weights) @ residuals + d / 2 * np.eye(d)) / (m - count + d)
        self._gaussians = Gaussians("tied", means, covariance)
        self._log_shares = np.log(np.bincount(classes, weights) / m)[:, None]

    def scores(self, X: Floats) -> Floats:
        """(k, n) log probabilities, up to a constant in each row. Unseen classes come far last."""
        X = (X - self._origin) * self._scales
        if self._forest is None:
            seen = self._gaussians.log_densities(X.T) + self._log_shares
        else:
            parts = np.array_split(X, len(X) // 10_000 + 1)  # Ctrl-C is heard between them.
            seen = np.log(np.vstack([*map(self._forest.predict_proba, parts)]).T + _LEAST_SHARE)
        table = np.tile(seen.min(axis=0) + np.log(_LEAST_SHARE), (self.k, 1))
        table[self._present] = seen
        return table

    def decode(self, problem: Problem, monitor: Monitor) -> Ints:
        """The likeliest labels under all the links, soft ones included."""
        field, table = Field(problem.constraints, self.k, monitor), self.scores(problem.X)
        return field.decode(table, problem.sample_weight, field.valid_labels(table))

    def predict(self, X: Floats, constraints: Constraints | None = None) -> Ints:
        costs = self._costs(X)
        return costs.argmin(axis=1) if constraints is None else cheapest_labels(costs, constraints)

    def _costs(self, X: Floats) -> Floats:
        return -self.scores(X).T


def cross_validate(
    X: Floats, classes: Ints, weights: Floats, k: int, rng: np.random.Generator, monitor: Monitor
) -> dict[str, float]:
    """The share of held-out labels that EM and each classifier get right, in five folds.

    ``classes`` is -1 for an unlabelled row. Folds that the time does not allow are left out.
    """
    labelled = rng.permutation(np.flatnonzero(classes >= 0))
    others = rng.permutation(np.flatnonzero((classes < 0) & (weights > 0)))[:_VALIDATION_ROWS]
    rows = np.concatenate([labelled[np.argsort(classes[labelled], kind="stable")], others])
    X, classes, weights = X[rows], classes[rows], weights[rows]
    hits: dict[str, list[bool]] = {method: [] for method in ("em", *CLASSIFIERS)}
    for fold in range(min(_FOLDS, len(labelled))):
        if monitor.expired:
            break
        held = np.arange(fold, len(labelled), _FOLDS)
        known = classes.copy()
        known[held] = -1
        mixture = make_clusterer("em", k, rng, monitor)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            clusters = mixture.fit_predict(X, partial_labels=known, sample_weight=weights)
        # A class that the fold lacks altogether belongs in a spare cluster.
        wanted = np.where(np.isin(classes[held], known), classes[held], -1)
        hits["em"].extend(cluster_classes(clusters, known, k)[clusters[held]] == wanted)
        for method in CLASSIFIERS:
            classifier = Classifier(method, X, known, weights, k, rng, _TREES_IN_FOLDS)
            hits[method].extend(classifier.predict(X[held]) == classes[held])
    return {method: float(np.mean(right)) for method, right in hits.items() if right}


def choose(scores: dict[str, float], n_labelled: int) -> str:
    """The best method. EM gets one exemplar's start, as it also learns from unlabelled rows."""
    return max(
        scores, key=lambda name: scores[name] + (name == "em") * 1.5 / n_labelled, default="em"
    )


def cluster_classes(clusters: Ints, classes: Ints, k: int) -> Ints:
    """(k,) the commonest known class in each cluster, and -1 for a cluster without any."""
    votes = np.zeros((k, classes.max() + 2))
    np.add.at(votes, (clusters, classes + 1), classes >= 0)
    return votes.argmax(axis=1) - 1
