"""Step 5 of Framework 1: the methods that turn labelled exemplars into clusters."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from linkmeans.algorithms.exemplars.classifiers import CLASSIFIERS, Classifier
from linkmeans.algorithms.exemplars.clusterers import SEEDED_CLUSTERERS, affordable_clusterer
from linkmeans.algorithms.exemplars.cross_validation import choose, cross_validate
from linkmeans.algorithms.guided.method import guided_clustering
from linkmeans.algorithms.local.cop import cop_kmeans
from linkmeans.algorithms.methods import check_ingredients
from linkmeans.algorithms.mixtures.fuzzy import fuzzy_c_means
from linkmeans.algorithms.mixtures.gaussians import check_matrices
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import make_rng
from linkmeans.algorithms.runtime.pieces import until
from linkmeans.algorithms.search.driver import search
from linkmeans.data.arrays import Ints
from linkmeans.data.errors import Interrupted
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason

CLUSTERERS: dict[str, Callable[..., Result]] = {
    **SEEDED_CLUSTERERS,
    "cop": cop_kmeans,
    "fuzzy": fuzzy_c_means,
    "search": search,
    "guided": guided_clustering,
}
INNER_METHODS = ("auto", *CLUSTERERS, *CLASSIFIERS)

_STAGE_SHARE = 0.5  # of the time left, for validation or a forest; another fit may have to follow


@dataclass(frozen=True)
class InnerFit:
    """What one of the ``CLUSTERERS`` or ``CLASSIFIERS`` made of the labels."""

    method: str
    model: Result | Classifier
    labels: Ints
    stop_reason: StopReason
    validation_scores: dict[str, float] = field(default_factory=dict)  # if "auto" had a choice


def check_inner_method(method: str, problem: Problem) -> None:
    """Refuse a ``problem`` that the method could not take, whatever labels are added to it."""
    if method == "cop":
        check_ingredients("cop", problem)
    elif method == "em":
        check_matrices(problem.n_clusters, problem.n_features, 'Use the method "auto".')


def cluster_by(
    method: str, problem: Problem, classes: Ints, rng: np.random.Generator, monitor: Monitor
) -> InnerFit:
    """Cluster ``problem``, whose links include the labels ``classes`` (-1 where unknown)."""
    check_inner_method(method, problem)
    n_classes = classes.max() + 1
    # Conflict removal can leave more classes than clusters, which only a clusterer can merge.
    can_classify = 0 < n_classes <= problem.n_clusters
    if method in CLASSIFIERS and not can_classify:
        raise ValueError(f'The method "{method}" needs labels, of at most n_clusters classes.')

    scores: dict[str, float] = {}
    try:
        if method == "auto":
            clusterer = affordable_clusterer(problem)
            if can_classify and n_classes > 1:
                with monitor.stage(_STAGE_SHARE) as stage:
                    scores = cross_validate(clusterer, problem, classes, rng, stage)
            method = choose(clusterer, scores, int(np.count_nonzero(classes >= 0)))
        if method in CLUSTERERS:
            fit = _cluster(method, problem, rng, monitor)
        elif method == "forest":
            fit = _classify_by_forest(problem, classes, rng, monitor)
        else:
            fit = _classify(method, problem, classes, rng, monitor)
    except KeyboardInterrupt:
        if not can_classify:
            raise
        monitor.stop()
        fit = _classify("discriminant", problem, classes, rng, monitor)
        fit = replace(fit, stop_reason="interrupted")
    return replace(fit, validation_scores=scores)


def _cluster(method: str, problem: Problem, rng: np.random.Generator, monitor: Monitor) -> InnerFit:
    try:
        result = CLUSTERERS[method](problem, monitor, make_rng(rng))
    except Interrupted as stop:  # The framework ends with a result of its own, made from this one.
        return InnerFit(method, stop.result, stop.result.labels, "interrupted")
    stop_reason = "time_limit" if monitor.expired else result.stop_reason
    return InnerFit(method, result, result.labels, stop_reason)


def _classify_by_forest(
    problem: Problem, classes: Ints, rng: np.random.Generator, monitor: Monitor
) -> InnerFit:
    """The discriminant is quick, so it stands in for a late forest."""
    with monitor.stage(_STAGE_SHARE) as stage, until(stage):
        return _classify("forest", problem, classes, rng, monitor)
    return _classify("discriminant", problem, classes, rng, monitor)


def _classify(
    method: str, problem: Problem, classes: Ints, rng: np.random.Generator, monitor: Monitor
) -> InnerFit:
    k = problem.n_clusters
    classifier = Classifier(method, problem.X, classes, problem.sample_weight, k, rng)
    labels = classifier.label(problem, monitor)
    return InnerFit(method, classifier, labels, "time_limit" if monitor.expired else "converged")
