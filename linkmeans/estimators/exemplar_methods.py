"""Step 5 of Framework 1: the methods that turn labelled exemplars into clusters, and the choice."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning

from linkmeans.algorithms.mixtures.gaussians import check_matrices
from linkmeans.algorithms.mixtures.inference.field import Field
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces, until
from linkmeans.data.arrays import Bools, Floats, Ints, group_means
from linkmeans.data.constraints import Constraints
from linkmeans.data.problem import Problem
from linkmeans.data.result import StopReason
from linkmeans.data.spread import standardiser
from linkmeans.estimators.base import cheapest_labels, seconds_left
from linkmeans.estimators.fuzzy import ConstrainedFuzzyCMeans
from linkmeans.estimators.kmeans import ConstrainedKMeans
from linkmeans.estimators.mixture import ConstrainedGaussianMixture
from linkmeans.models.coefficients import refuse_soft_links

CLUSTERERS = ("em", "cop", "fuzzy", "search")
CLASSIFIERS = ("discriminant", "forest")

_EM_ITERATIONS = 500
_FOLDS = 5
_VALIDATION_ROWS = 10_000  # unlabelled rows that EM sees in a fold
_STAGE_SHARE = 0.5  # of the time left, for validation or a forest; another fit may have to follow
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

    def classify(method: str) -> Fit:
        model = Classifier(method, X, classes, weights, k, rng)
        labels = model.decode(problem, monitor)
        return Fit(method, model, labels, scores, "time_limit" if monitor.expired else "converged")

    # Conflict removal can leave more classes than clusters, which only a clusterer can merge.
    can_classify = 0 <= classes.max() < k
    if method in CLASSIFIERS and not can_classify:
        raise ValueError(f'method="{method}" needs labels, of at most n_clusters classes.')
    try:
        if method == "auto":
            if can_classify and classes.max() > 0:
                with monitor.stage(_STAGE_SHARE) as clock:
                    scores = cross_validate(X, classes, weights, k, rng, clock)
            method = choose(scores, int((classes >= 0).sum()))
        if method == "forest":
            with monitor.stage(_STAGE_SHARE) as clock, until(clock):
                return classify("forest")
        if method in CLASSIFIERS:  # The discriminant is quick, so it stands in for a late forest.
            return classify("discriminant")
        model = make_clusterer(method, k, rng, monitor)
        model.verbose = lambda step: monitor.record(step.stage, step.incumbent)
        model.fit(X, constraints=problem.constraints, sample_weight=weights)
    except KeyboardInterrupt:
        if not hasattr(model, "result_"):
            if not can_classify:
                raise
            monitor.stop()
            return replace(classify("discriminant"), stop_reason="interrupted")
    model.verbose = False
    cut_short = monitor.expired and model.stop_reason_ != "interrupted"
    return Fit(
        method, model, model.labels_, scores, "time_limit" if cut_short else model.stop_reason_
    )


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
            self._forest = _grow_forest(X, classes, weights, trees, rng)
            return
        (m, d), count = X.shape, len(self._present)
        means = group_means(X, weights, classes, count)
        residuals = X - means[classes]
        covariance = ((residuals.T * weights) @ residuals + d / 2 * np.eye(d)) / (m - count + d)
        # With one covariance, the log densities differ by linear functions of the row.
        self._slopes = np.linalg.solve(covariance, means.T).T
        log_shares = np.log(np.bincount(classes, weights) / m)
        self._intercepts = log_shares - (self._slopes * means).sum(axis=1) / 2

    def scores(self, X: Floats) -> Floats:
        """(k, n) log probabilities, up to a constant in each row. Unseen classes come far last."""
        table = np.empty((len(X), self.k))
        for rows in pieces(len(X), self.k + X.shape[1]):
            seen = self._seen_scores(X[rows])
            table[rows] = seen.min(axis=1, keepdims=True) + np.log(_LEAST_SHARE)
            table[rows, self._present] = seen
        return table.T

    def _seen_scores(self, X: Floats) -> Floats:
        """(n, L) the same for the classes that were seen."""
        X = (X - self._origin) * self._scales
        if self._forest is None:
            return X @ self._slopes.T + self._intercepts
        return np.log(self._forest.predict_proba(X) + _LEAST_SHARE)

    def decode(self, problem: Problem, monitor: Monitor) -> Ints:
        """The likeliest labels under all the links, soft ones included."""
        field, X = Field(problem.constraints, self.k, monitor), problem.X
        labels = np.empty(len(X), np.int64)
        free = np.delete(np.arange(len(X)), field.rows)
        for part in pieces(len(free), self.k + X.shape[1]):
            labels[free[part]] = self._present[self._seen_scores(X[free[part]]).argmax(axis=1)]
        lines = self.scores(X[field.rows]).T
        with until(Monitor()):  # The rest heeds the monitor itself, and is not to be abandoned.
            sums = field.sum_by_node(lines, np.ones(len(lines)))
            valid = field.valid_labels(sums)
            if monitor.expired and not problem.has_soft_links:  # Valid labels will have to do.
                linked, best = field.linked[field.node_of], sums.argmax(axis=1)[field.node_of]
                labels[field.rows] = np.where(linked, valid[field.rows], best)
            else:
                evidence = field.sum_by_node(lines, problem.sample_weight[field.rows])
                labels[field.rows] = field.decode_nodes(evidence, valid)
        return labels

    def predict(self, X: Floats, constraints: Constraints | None = None) -> Ints:
        costs = self._costs(X)
        return costs.argmin(axis=1) if constraints is None else cheapest_labels(costs, constraints)

    def _costs(self, X: Floats) -> Floats:
        return -self.scores(X).T


def _grow_forest(
    X: Floats, classes: Ints, weights: Floats, trees: int, rng: np.random.Generator
) -> ExtraTreesClassifier:
    """A few trees at a time, which gives the same forest as all at once."""
    leaf, seed = len(X) // _MOST_LEAVES + 1, int(rng.integers(2**31))
    forest = ExtraTreesClassifier(min_samples_leaf=leaf, random_state=seed, warm_start=True)
    with warnings.catch_warnings():  # Few rows for each class are normal here.
        warnings.filterwarnings("ignore", "The number of unique classes")
        for part in pieces(trees, X.size + len(X) * int(classes.max())):
            forest.set_params(n_estimators=part.stop).fit(X, classes, sample_weight=weights)
    return forest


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
    with until(monitor):
        for fold in range(min(_FOLDS, len(labelled))):
            checkpoint()
            held = np.arange(fold, len(labelled), _FOLDS)
            for method, right in _try_fold(X, classes, weights, held, k, rng, monitor).items():
                hits[method].extend(right)
    return {method: float(np.mean(right)) for method, right in hits.items() if right}


def _try_fold(
    X: Floats,
    classes: Ints,
    weights: Floats,
    held: Ints,
    k: int,
    rng: np.random.Generator,
    monitor: Monitor,
) -> dict[str, Bools]:
    """Which of the rows ``held`` each method gets right without their labels."""
    known = classes.copy()
    known[held] = -1
    mixture = make_clusterer("em", k, rng, monitor)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        clusters = mixture.fit_predict(X, partial_labels=known, sample_weight=weights)
    # A class that the fold lacks altogether belongs in a spare cluster.
    wanted = np.where(np.isin(classes[held], known), classes[held], -1)
    hits = {"em": cluster_classes(clusters, known, k)[clusters[held]] == wanted}
    for method in CLASSIFIERS:
        checkpoint()
        classifier = Classifier(method, X, known, weights, k, rng, _TREES_IN_FOLDS)
        hits[method] = classifier.predict(X[held]) == classes[held]
    return hits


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
