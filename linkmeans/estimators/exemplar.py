"""Clustering from the labels of a few well-chosen rows (Wang et al. 2017)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin

from linkmeans.algorithms.exemplars.choice import EM_ITERATIONS
from linkmeans.algorithms.exemplars.classifiers import Classifier
from linkmeans.algorithms.exemplars.inner_methods import INNER_METHODS, InnerFit
from linkmeans.algorithms.exemplars.oracle import RecordedOracle
from linkmeans.algorithms.runtime.parameters import check_choice
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.estimators.base import LinkedClusterer
from linkmeans.estimators.fuzzy import ConstrainedFuzzyCMeans
from linkmeans.estimators.kmeans import ConstrainedKMeans
from linkmeans.estimators.mixture import ConstrainedGaussianMixture


class ExemplarClustering(ClusterMixin, LinkedClusterer):
    """Choose exemplars, ask an oracle for their labels, and cluster under those (Framework 1).

    Parameters
    ----------
    n_clusters : int
    budget : float or int
        The most rows to ask about: a share of all rows, rounded up, or a whole number of them.
    selector : "k-centroid", "affinity" or "density-peaks"
    method : "auto", "em", "cop", "fuzzy", "search", "discriminant" or "forest"
        "em" is the paper's ECs EM. The last two are classifiers that learn from the labelled rows
        alone. "auto" chooses among those three by cross-validation on the labelled rows.
    rounds : int
        Above 1, the budget is spent in parts, each on exemplars of the clusters found so far.
    radius : float
        Rows within this share of the diameter from an exemplar tend to follow it.
    neighbours : "euclidean", "geodesic", "nmi" or "hamming"
        The distance for ``radius``. The last two are for coded categories.
    coherence : float or None
        The paper's ω: links that conflict are dropped until this share is free of conflict, and
        the other conflicts become soft links. With None, a conflict is an error.
    standardize : bool
        Give every column the same variance first.
    time_limit, random_state, verbose : as in ``ConstrainedKMeans``
        The limit cuts every stage short but the oracle, whose time counts towards it.

    Attributes
    ----------
    labels_ : (n,) clusters. ``cluster_names_`` (k,) holds each one's label, or None.
    exemplars_, exemplar_labels_ : the rows that were asked about, in order, and the answers.
        They are kept even if the fit then fails.
    method_ : the method that was used, and ``estimator_`` its fitted model.
    validation_scores_ : each candidate's accuracy on held-out labels, if "auto" had a choice.
    dropped_links_ : (row, row, kind) of each link that ``coherence`` removed.
    stop_reason_, broken_soft_links_, result_ : as in ``ConstrainedKMeans``
    """

    def __init__(
        self,
        n_clusters: int = 8,
        budget: float = 0.05,
        *,
        selector: str = "k-centroid",
        method: str = "auto",
        rounds: int = 1,
        radius: float = 0.0,
        neighbours: str = "euclidean",
        coherence: float | None = None,
        standardize: bool = True,
        time_limit: float | None = None,
        random_state: Any = None,
        verbose: Any = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.budget = budget
        self.selector = selector
        self.method = method
        self.rounds = rounds
        self.radius = radius
        self.neighbours = neighbours
        self.coherence = coherence
        self.standardize = standardize
        self.time_limit = time_limit
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        oracle: Callable[[Ints], Any] | None = None,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
        soft_must_link: Any = None,
        soft_cannot_link: Any = None,
        constraints: Constraints | None = None,
        sample_weight: Any = None,
    ) -> "ExemplarClustering":
        """Cluster ``X``; ``y`` is ignored.

        ``oracle(row_positions)`` returns those rows' labels, with -1, None or NaN where it does
        not know. It is never asked about a row twice, nor about one in ``partial_labels``. Without
        an oracle, only ``partial_labels`` and the links are used.

        On Ctrl-C the best clustering so far is stored, and ``KeyboardInterrupt`` is raised.
        """
        check_choice("method", self.method, INNER_METHODS)
        options = self.get_params(deep=False)
        del options["n_clusters"]
        options["inner_method"] = options.pop("method")
        if self.coherence is not None and constraints is None:
            # They may contradict the must-links, which no Problem allows.
            options["conflicting_cannot_link"] = cannot_link
            cannot_link = None
        problem = self._new_problem(
            X,
            self.n_clusters,
            must_link=must_link,
            cannot_link=cannot_link,
            soft_must_link=soft_must_link,
            soft_cannot_link=soft_cannot_link,
            constraints=constraints,
            sample_weight=sample_weight,
        )
        record = None if oracle is None else RecordedOracle(oracle, problem.rows)
        try:
            self._solve(
                problem, "exemplar", oracle=record, partial_labels=partial_labels, **options
            )
        finally:
            if record is not None:  # The answers outlive a fit that fails.
                self.exemplars_ = record.asked
                self.exemplar_labels_ = record.answers
        return self

    def _store(self, problem: Problem, result: Result) -> None:
        super()._store(problem, result)
        model = result.model
        self.exemplars_ = model.exemplars
        self.exemplar_labels_ = model.exemplar_labels
        self.cluster_names_ = model.cluster_names
        self.dropped_links_ = model.dropped_links
        self.method_ = model.inner.method
        self.validation_scores_ = model.inner.validation_scores
        self.estimator_ = _as_estimator(model.inner, problem)

    def _costs(self, X: np.ndarray) -> Floats:
        scaled = self.result_.model.scaling.apply(X)
        if isinstance(self.estimator_, Classifier):
            return self.estimator_.costs(scaled)
        return self.estimator_._costs(scaled)

    def _predict_linked(self, X: np.ndarray, links: Constraints) -> Ints:
        return self.estimator_.predict(self.result_.model.scaling.apply(X), constraints=links)


def _as_estimator(fit: InnerFit, problem: Problem) -> Any:
    """The inner method's own estimator, as if it had been fitted to the scaled columns."""
    if isinstance(fit.model, Classifier):
        return fit.model
    estimator: LinkedClusterer
    if fit.method == "em":
        estimator = ConstrainedGaussianMixture(problem.n_clusters, max_iter=EM_ITERATIONS)
    elif fit.method == "fuzzy":
        estimator = ConstrainedFuzzyCMeans(problem.n_clusters)
    else:
        estimator = ConstrainedKMeans(problem.n_clusters, method=fit.method)
    estimator.n_features_in_ = problem.n_features
    estimator._store(problem, fit.model)
    return estimator
