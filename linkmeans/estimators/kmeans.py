"""k-means under must-link and cannot-link constraints, by any of four methods."""

from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.arrays import Floats
from linkmeans.data.constraints import Constraints
from linkmeans.data.metric import in_metric
from linkmeans.data.problem import Problem, check_weights
from linkmeans.data.result import Result
from linkmeans.data.row_names import RowNames
from linkmeans.estimators.base import (
    LinkedClusterer,
    check_number,
    make_rng,
    monitoring,
    with_metric,
)
from linkmeans.estimators.degeneracy import warn_of_few_clusters
from linkmeans.models.solver import Backend

METHODS = ("search", "tuy", "exact", "cop")
# Parameters that only some methods honour: the values that every method takes, and those methods.
_SPECIAL: dict[str, tuple[tuple[Any, ...], tuple[str, ...]]] = {
    "effort": ((1,), ("search", "exact")),
    "n_jobs": ((None, 1), ("search", "exact")),
    "max_cuts": ((21,), ("tuy",)),
    "max_stalled_cuts": ((8,), ("tuy",)),
    "gap_tolerance": ((1e-4,), ("exact",)),
    "solver": (("highs",), ("search", "exact", "tuy")),
    "solver_options": ((None, {}), ("search", "exact", "tuy")),
}
_SEARCH_SHARE = 1 / 3  # of an exact run's time limit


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
        self._check_parameters()
        with monitoring(self.method, self.time_limit, self.verbose) as monitor:
            problem = self._problem(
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
            problem = with_metric(problem, self.metric, monitor)
            self._expose(problem, self._solve(problem, monitor))
        if self.stop_reason_ == "interrupted":
            raise KeyboardInterrupt
        warn_of_few_clusters(problem, self.labels_)
        return self

    def _check_parameters(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}.")
        check_number("effort", self.effort, 0, above=True)
        if self.effort == np.inf:
            raise ValueError("effort must be finite. Combine a large one with a time_limit.")
        check_number("gap_tolerance", self.gap_tolerance, 0)
        check_number("max_cuts", self.max_cuts, 0, whole=True, none=True)
        check_number("max_stalled_cuts", self.max_stalled_cuts, 1, whole=True, none=True)
        if not (self.n_jobs is None or (isinstance(self.n_jobs, int | np.integer) and self.n_jobs)):
            raise ValueError(f"n_jobs must be None or a whole number but 0, not {self.n_jobs!r}.")
        for name, (neutral, methods) in _SPECIAL.items():
            if self.method not in methods and getattr(self, name) not in neutral:
                raise ValueError(
                    f'{name} has no effect with method="{self.method}"; '
                    f"it is for {' and '.join(methods)}."
                )

    def _solve(self, problem: Problem, monitor: Monitor) -> Result:
        """Each method is imported here, so that a fit loads only what it uses."""
        rng, backend = make_rng(self.random_state), Backend(self.solver, self.solver_options)
        if self.solver != "highs" or self.solver_options:
            backend.require()
        if self.method == "cop":
            from linkmeans.algorithms.local.cop import cop_kmeans

            return cop_kmeans(problem, monitor, rng, init=self.init)
        if self.method == "tuy":
            from linkmeans.algorithms.tuy.cutting_loop import tuy

            rule = {"max_cuts": self.max_cuts, "max_stalled_cuts": self.max_stalled_cuts}
            return tuy(problem, monitor, rng, init=self.init, backend=backend, **rule)

        from linkmeans.algorithms.search.driver import search

        options = {"init": self.init, "effort": self.effort, "n_jobs": self.n_jobs}
        find = partial(search, problem, monitor, rng, backend=backend, **options)
        if self.method == "search":
            return find()
        tolerance = self.gap_tolerance
        if problem.shared_metric and not problem.has_soft_links:
            from linkmeans.algorithms.exact import prove

            found = find(share=_SEARCH_SHARE)
            return prove(problem, monitor, rng, found, gap_tolerance=tolerance, n_jobs=self.n_jobs)

        from linkmeans.algorithms.exact.solver_proofs import solve_milp
        from linkmeans.models.milp import check_milp_size

        check_milp_size(problem)
        found = find(share=_SEARCH_SHARE)
        if found.stop_reason == "interrupted":
            return found
        return solve_milp(problem, monitor, found, backend=backend, gap_tolerance=tolerance)

    def _expose(self, problem: Problem, result: Result) -> None:
        self.result_ = result
        self.labels_ = result.labels
        self.cluster_centers_ = result.centers
        self.inertia_ = result.sse
        self.status_ = result.status
        self.lower_bound_ = result.lower_bound
        self.gap_ = result.gap
        self.stop_reason_ = result.stop_reason
        self.history_ = result.history
        self.broken_soft_links_ = result.broken_soft_links
        self.certificate_ = result.certificate
        self.metric_ = problem.metric
        if problem.metric is not None and problem.shared_metric:
            self.metric_ = problem.metric[0]
        self._factors = problem.factors
        self._empty = np.bincount(result.labels, minlength=problem.n_clusters) == 0
        self._n_features_out = problem.n_clusters
        # Only a run with cuts keeps the data, which its models are built from.
        self._cut_problem = problem if result.cuts else None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training rows."""
        state = dict(super().__getstate__())
        state.pop("_cut_problem", None)
        return state

    def cut_lp(self, index: int = -1) -> Any:
        """The Pyomo model (25) that a fitted Tuy run solved at this cut, counted from 0."""
        from linkmeans.models.cut_model import cut_lp_of_run

        check_is_fitted(self, "result_")
        if not self.result_.cuts:
            raise ValueError('This fit made no cuts. Only method="tuy" makes any.')
        problem = getattr(self, "_cut_problem", None)
        if problem is None:
            raise ValueError(
                "A pickled or copied model holds no rows to build the LP from. Call "
                "linkmeans.models.cut_lp_of_run(problem, model.result_.cuts, index)."
            )
        proof = self.max_cuts is None and self.max_stalled_cuts is None
        return cut_lp_of_run(problem, self.result_.cuts, index, proof=proof)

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
        centres, factors = self.cluster_centers_, self._factors
        if factors is None or len(factors) == 1:
            origin = centres[self._empty.argmin()]
            rows, points = (in_metric(part - origin, factors)[0] for part in (X, centres))
            return cdist(rows, points, "sqeuclidean")
        pairs = zip(centres, factors, strict=True)
        return np.column_stack([(((X - centre) @ L) ** 2).sum(axis=1) for centre, L in pairs])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
