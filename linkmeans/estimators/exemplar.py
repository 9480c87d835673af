"""Clustering from the labels of a few well-chosen rows (Wang et al. 2017)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin

from linkmeans.algorithms.exemplars.classifiers import Classifier
from linkmeans.algorithms.exemplars.clusterers import EM_ITERATIONS
from linkmeans.algorithms.exemplars.framework import ExemplarModel
from linkmeans.algorithms.exemplars.inner_methods import INNER_METHODS, InnerFit
from linkmeans.algorithms.exemplars.oracle import RecordedOracle
from linkmeans.algorithms.runtime.parameters import check_choice
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.estimators.base import LinkedClusterer
from linkmeans.estimators.fuzzy import ConstrainedFuzzyCMeans
from linkmeans.estimators.guided import GuidedClustering
from linkmeans.estimators.kmeans import ConstrainedKMeans
from linkmeans.estimators.mixture import ConstrainedGaussianMixture


class ExemplarClustering(ClusterMixin, LinkedClusterer):
    """Choose exemplars, ask an oracle for their labels, and cluster under those (Framework 1).

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters, k.
    budget : float or int, default=0.05
        The most rows to ask about: a share of all rows, rounded up, or a whole number of them.
    selector : {"k-centroid", "affinity", "density-peaks"}, default="k-centroid"
        How exemplars are found; see `find_exemplars`.
    method : str, default="auto"
        "em" is the paper's ECs EM, and "k-means" its start. "discriminant" and "forest" learn from
        the labelled rows alone. "auto" chooses among those two and "em" by cross-validation on the
        labelled rows; with many columns or clusters, "k-means" stands for "em". "cop", "fuzzy" and
        "search" cluster under the labels, and "guided" blends all the models of
        `GuidedClustering`. For `solve` this option is called ``inner_method``.
    rounds : int, default=1
        Above 1, the budget is spent in parts, each on exemplars of the clusters found so far.
    radius : float, default=0
        Rows within this share of the diameter from an exemplar tend to follow it; see `propagate`.
    neighbours : {"euclidean", "geodesic", "nmi", "hamming"}, default="euclidean"
        The distance for ``radius``. The last two are for coded categories.
    coherence : float, optional
        The paper's ω: links that conflict are dropped until this share is free of conflict, and
        the other conflicts become soft links. By default a conflict is an error.
    standardize : bool, default=True
        Give every column the same variance first.
    time_limit : float, optional
        Wall seconds for the fit, the oracle's included. It cuts every stage short but the oracle.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : bool or callable, default=False
        Show progress on stderr, or pass each `Step` to this function.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The clusters of the fitted rows.
    cluster_names_ : list of length k
        Each cluster's label, or None.
    exemplars_, exemplar_labels_ : ndarray
        The rows that were asked about, in order, and the answers. They outlive a fit that fails.
    method_ : str
        The method that was used.
    estimator_ : object
        Its fitted model of the standardised columns, which has ``predict``.
    validation_scores_ : dict
        Each candidate's accuracy on held-out labels, if "auto" had a choice.
    dropped_links_ : list of (row, row, "must" or "cannot")
        The links that ``coherence`` removed.
    result_ : Result
        The clustering. Its ``stop_reason`` and ``broken_soft_links`` are attributes of the
        estimator too, each with a trailing underscore.

    Examples
    --------
    >>> from linkmeans import ExemplarClustering
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> def oracle(rows):
    ...     return ["low" if X[row][0] < 5 else "high" for row in rows]
    >>> model = ExemplarClustering(2, budget=2, random_state=0).fit(X, oracle=oracle)
    >>> [model.cluster_names_[cluster] for cluster in model.labels_]
    ['low', 'low', 'low', 'high', 'high', 'high']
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
        """Ask about some rows of ``X``, and cluster all.

        With ``coherence``, ``cannot_link`` may contradict the must-links, and may stand beside
        ``constraints``, whose way of naming rows it then follows.

        On Ctrl-C the best clustering so far is stored, and `KeyboardInterrupt` is raised.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The data. With a data frame, a Series of labels or weights is aligned by its index.
        y : None
            Ignored.
        oracle : callable, optional
            Takes row positions and returns their labels, with -1, None or NaN where it does not
            know. It is never asked about a row twice, nor about one in ``partial_labels``. Without
            it, only those and the links are used.
        must_link, cannot_link : list of tuples, optional
            Rows that share a cluster, and rows of which no two do. An entry is a pair or a longer
            group of row positions.
        partial_labels : array-like of shape (n_rows,), optional
            Equal labels share a cluster, and different ones do not. -1, None, NaN and "" are
            unknown.
        soft_must_link, soft_cannot_link : list of (row, row, weight), optional
            Links that may be broken, at a price that grows with the weight.
        constraints : Constraints, optional
            The links in one object, in their place. Use it under cross-validation, or to name rows
            by a data frame's index.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. Zero is allowed.

        Returns
        -------
        ExemplarClustering
            This estimator.
        """
        check_choice("method", self.method, INNER_METHODS)
        options = self.get_params(deep=False)
        del options["n_clusters"]
        options["inner_method"] = options.pop("method")
        if self.coherence is not None:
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
        model: ExemplarModel = result.model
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
    elif fit.method == "guided":
        estimator = GuidedClustering(problem.n_clusters)
    else:
        estimator = ConstrainedKMeans(problem.n_clusters, method=fit.model.method)
    estimator.n_features_in_ = problem.n_features
    estimator._store(problem, fit.model)
    return estimator
