"""k-means under must-link and cannot-link constraints, by any of four methods."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from linkmeans.algorithms.methods import methods_of
from linkmeans.algorithms.runtime.parameters import check_choice
from linkmeans.data.arrays import Floats
from linkmeans.data.constraints import Constraints
from linkmeans.data.metric import centres_in_metric, in_metric, squared_distances
from linkmeans.data.problem import Problem, check_weights
from linkmeans.data.result import Result
from linkmeans.data.row_names import RowNames
from linkmeans.estimators.base import LinkedClusterer
from linkmeans.estimators.degeneracy import warn_of_few_clusters


class ConstrainedKMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, LinkedClusterer
):
    """Clusters of least sum of squared errors (SSE) that keep every hard constraint.

    Parameters
    ----------
    n_clusters : int
    method : "search", "tuy", "exact" or "cop"
        A fast global search; Xia's cutting algorithm; the search followed by a proof; or
        Wagstaff's COP-kmeans. A method refuses a non-default value that it cannot honour.
    metric : (d, d) or (k, d, d) array, or a metric learner such as ``RCA()``
    init : "k-means++", "random", (n,) labels or (k, d) centres
        From earlier labels the search is brief and keeps the clusters' numbers.
    effort : float
        Multiplies the time that the search is willing to spend.
    max_cuts, max_stalled_cuts : int or None
        The stop rule of Tuy's method. With both None it runs to a proof.
    gap_tolerance : float
        The relative gap at which the exact method has proved its answer.
    solver, solver_options : str, dict
        The Pyomo back end: for Tuy's cuts, for the MILP, and as the last resort in finding a
        valid clustering.
    time_limit : float or None
        Wall seconds for the whole fit.
    random_state : int, ``RandomState``, ``Generator`` or None
    verbose : bool or callable
        Show progress on stderr, or pass each ``Step`` to this function.
    n_jobs : int or None
        None is one process with as many threads as the environment allows.

    Attributes
    ----------
    labels_ : (n,) clusters of the fitted rows. ``predict`` may differ, as it knows no links.
    cluster_centers_ : (k, d); zero for an empty cluster.
    inertia_ : the SSE of ``labels_``, without penalties.
    status_ : "optimal" if ``gap_`` is proved to be within the tolerance, else "feasible".
    lower_bound_, gap_ : on the SSE plus penalties, or None where no bound was computed.
    stop_reason_, history_, broken_soft_links_, certificate_ : as in ``Result``.
    metric_ : the matrix or matrices used, or None for the Euclidean metric.
    result_ : the whole ``Result``.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: str = "search",
        metric: Any = None,
        init: Any = "k-means++",
        effort: float = 1.0,
        max_cuts: int | None = 21,
        max_stalled_cuts: int | None = 8,
        gap_tolerance: float = 1e-4,
        solver: str = "highs",
        solver_options: dict[str, Any] | None = None,
        time_limit: float | None = None,
        random_state: Any = None,
        verbose: Any = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.metric = metric
        self.init = init
        self.effort = effort
        self.max_cuts = max_cuts
        self.max_stalled_cuts = max_stalled_cuts
        self.gap_tolerance = gap_tolerance
        self.solver = solver
        self.solver_options = solver_options
        self.time_limit = time_limit
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
        soft_must_link: Any = None,
        soft_cannot_link: Any = None,
        constraints: Constraints | None = None,
        sample_weight: Any = None,
    ) -> "ConstrainedKMeans":
        """Cluster ``X``; ``y`` is ignored.

        Links are row positions, and an entry longer than two is a group. A soft link is
        ``(i, j, weight)``. In ``partial_labels``, -1, None, NaN and "" mean unknown. Under
        cross-validation, or to name rows by a data frame's index, pass all of these as one
        ``Constraints`` object instead.

        On Ctrl-C the best clustering so far is stored, and ``KeyboardInterrupt`` is raised.
        """
        check_choice("method", self.method, methods_of("ConstrainedKMeans"))
        problem = self._new_problem(
            X,
            self.n_clusters,
            must_link=must_link,
            cannot_link=cannot_link,
            partial_labels=partial_labels,
            soft_must_link=soft_must_link,
            soft_cannot_link=soft_cannot_link,
            constraints=constraints,
            sample_weight=sample_weight,
        )
        options = self.get_params(deep=False)
        del options["n_clusters"]
        self._solve(problem, **options)
        warn_of_few_clusters(problem, self.labels_)
        return self

    def _store(self, problem: Problem, result: Result) -> None:
        super()._store(problem, result)
        self.cluster_centers_ = result.centers
        self.inertia_ = result.sse
        self.status_ = result.status
        self.lower_bound_ = result.lower_bound
        self.gap_ = result.gap
        self.history_ = result.history
        self.certificate_ = result.certificate
        self.metric_ = result.metric
        self._factors = result.factors
        self._empty = np.bincount(result.labels, minlength=problem.n_clusters) == 0
        self._n_features_out = problem.n_clusters
        # Only a run with cuts keeps the data, which its models are built from.
        self._cut_rows = problem.X if result.cuts else None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training rows."""
        state = dict(super().__getstate__())
        state.pop("_cut_rows", None)
        return state

    def cut_lp(self, index: int = -1) -> Any:
        """The Pyomo model (25) that a fitted Tuy run solved at this cut, counted from 0."""
        from linkmeans.models.cut_model import cut_lp_of_run

        check_is_fitted(self, "result_")
        if not self.result_.cuts:
            raise ValueError('This fit made no cuts. Only method="tuy" makes any.')
        if (rows := getattr(self, "_cut_rows", None)) is None:
            raise ValueError(
                "A pickled or copied model holds no rows to build the LP from. Call "
                "linkmeans.models.cut_lp_of_run(model.problem(X), model.result_.cuts, index)."
            )
        proof = self.max_cuts is None and self.max_stalled_cuts is None
        return cut_lp_of_run(self._problem_of(rows), self.result_.cuts, index, proof=proof)

    def transform(self, X: Any) -> Floats:
        """(n, k) distances to the centres, each in its cluster's metric."""
        X = self._new_rows(X)
        return np.sqrt(self._squared_distances(X)).astype(X.dtype, copy=False)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the SSE of ``X`` at its nearest centres."""
        costs = self._costs(self._new_rows(X))
        return -float(costs.min(axis=1) @ check_weights(sample_weight, RowNames.of(X, len(costs))))

    def _costs(self, X: np.ndarray) -> Floats:
        """An empty cluster has no real centre, so only cannot-links can drive a row there."""
        costs = self._squared_distances(X)
        costs[:, self._empty] = np.inf
        return costs

    def _squared_distances(self, X: np.ndarray) -> Floats:
        # Measuring from a centre keeps a large offset out of the metric's products.
        origin, factors = self.cluster_centers_[self._empty.argmin()], self._factors
        centres = centres_in_metric(self.cluster_centers_ - origin, factors)
        return squared_distances(in_metric(X - origin, factors), centres)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
