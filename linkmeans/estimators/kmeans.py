"""k-means under must-link and cannot-link constraints, by any of four methods."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from linkmeans.algorithms.methods import methods_of
from linkmeans.algorithms.runtime.parameters import check_choice, check_number
from linkmeans.algorithms.runtime.workers import count_workers, one_blas_thread
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.matrices import Matrix
from linkmeans.data.prediction import Centres
from linkmeans.data.problem import Problem, check_weights
from linkmeans.data.result import Result
from linkmeans.data.row_names import RowNames
from linkmeans.estimators.base import LinkedClusterer

_LEAST_CELLS_FOR_THREADS = 2**24  # rows × clusters, which take some ten milliseconds
_LEAST_SECONDS = 1.0  # of a time limit are left for the method, however long the reading took
_MOST_THREADS = 8  # of ``predict``; each holds a block of up to 17 MB


class ConstrainedKMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, LinkedClusterer
):
    """Clusters of least sum of squared errors (SSE) that keep every hard constraint.

    A method refuses a non-default value of a parameter that it cannot honour.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters, k.
    method : {"search", "exact", "tuy", "cop"}, default="search"
        A fast global search; the search followed by a proof; Xia's cutting algorithm; or Wagstaff's
        COP-kmeans.
    metric : str, array-like of shape (d, d) or (k, d, d), or a learner such as `RCA`, optional
        The matrix M of the squared distance (x − y)ᵀM(x − y), or one for each cluster.
        "euclidean" is the default. "cosine" clusters the rows scaled to length 1; centres,
        distances and the SSE are those of these unit vectors. "geographic" takes rows as
        (latitude, longitude) in degrees. Its centres are such places too, its distances are in km,
        and its SSE is in km².
    size_min, size_max : float or array-like of shape (k,), optional
        Hard limits on each cluster's load, which is its number of rows unless ``sample_load`` is
        given. A cluster whose ``size_min`` is 0 may end empty.
    balance : float, optional
        In their place: every load is within this percentage of the mean load. 0 is as equal as
        whole rows allow.
    init : {"k-means++", "random"}, labels or centres, default="k-means++"
        The start. "random" is Xia's random partition. From earlier labels the search is brief, and
        keeps the clusters' numbers.
    effort : float, default=1
        Multiplies the time that the search is willing to spend. Each unit has work for four
        workers.
    max_cuts, max_stalled_cuts : int or None, default=21 and 8
        The stop rule of Tuy's method. With both None it runs to a proof.
    sifting : bool, default=True
        Whether Tuy's method gives the solver only the part of each LP that matters.
    gap_tolerance : float, default=1e-4
        The relative gap at which the exact method has proved its answer.
    solver : str, default="highs"
        The Pyomo back end: for Tuy's cuts, for the MILP, and as the last resort in finding a valid
        clustering.
    solver_options : dict, optional
        The back end's own options.
    time_limit : float, optional
        Wall seconds for the fit, without the one-off compilation.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : bool or callable, default=False
        Show progress on stderr, or pass each `Step` to this function.
    n_jobs : int, optional
        Parallel workers. None is one process, with as many threads as the environment allows.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The clusters of the fitted rows. `predict` may differ, as it knows no links or limits.
    cluster_centers_ : ndarray of shape (k, d)
        Zero for an empty cluster, as in Xia's (2).
    inertia_ : float
        The SSE of ``labels_``, without penalties.
    metric_ : ndarray, str or None
        The matrix or matrices that were used, or the name of the metric.
    result_ : Result
        All that is known about the clustering. Its ``status``, ``lower_bound``, ``gap``,
        ``stop_reason``, ``history``, ``broken_soft_links`` and ``certificate`` are attributes of
        the estimator too, each with a trailing underscore.

    Examples
    --------
    >>> from linkmeans import ConstrainedKMeans
    >>> model = ConstrainedKMeans(2, method="exact", random_state=0)
    >>> model.fit([[0], [1], [2], [10], [12]], cannot_link=[(1, 2)]).labels_.tolist()
    [0, 0, 1, 1, 1]
    >>> model.status_, model.predict([[-1], [9]]).tolist()
    ('optimal', [0, 1])
    """

    # Like labels, loads stay right when rows are subset, so they are routed unasked.
    __metadata_request__fit: ClassVar = {
        "constraints": True,
        "partial_labels": True,
        "sample_load": True,
    }
    _costs_take_any_rows: ClassVar = True

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: str = "search",
        metric: Any = None,
        size_min: Any = None,
        size_max: Any = None,
        balance: float | None = None,
        init: Any = "k-means++",
        effort: float = 1.0,
        max_cuts: int | None = 21,
        max_stalled_cuts: int | None = 8,
        sifting: bool = True,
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
        self.size_min = size_min
        self.size_max = size_max
        self.balance = balance
        self.init = init
        self.effort = effort
        self.max_cuts = max_cuts
        self.max_stalled_cuts = max_stalled_cuts
        self.sifting = sifting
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
        sample_load: Any = None,
        side_constraints: Any = None,
    ) -> "ConstrainedKMeans":
        """Cluster the rows of ``X``.

        On Ctrl-C the best clustering so far is stored, and `KeyboardInterrupt` is raised.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The data. With a data frame, a Series of labels or weights is aligned by its index.
        y : None
            Ignored, as by every scikit-learn clusterer.
        must_link, cannot_link : list of tuples, optional
            Rows that share a cluster, and rows of which no two do. An entry is a pair or a
            longer group of row positions.
        partial_labels : array-like of shape (n_rows,), optional
            Equal labels share a cluster, and different ones do not. -1, None, NaN and "" are
            unknown.
        soft_must_link, soft_cannot_link : list of (row, row, weight), optional
            Links that may be broken, at a price. A weight of 1 costs as much as an average row
            would with no clustering at all.
        constraints : Constraints, optional
            All the links in one object, in their place. Use it under cross-validation, or to name
            rows by a data frame's index.
        sample_weight : array-like of shape (n_rows,), optional
            Weighs each row's squared error. Zero is allowed.
        sample_load : array-like of shape (n_rows,), optional
            What each row adds to its cluster's load; 1 by default.
        side_constraints : callable or list of callables, optional
            Takes ``x``, where ``x[row, cluster]`` is a 0/1 Pyomo variable, and yields linear
            relations, or (name, relation) pairs. Rows are named as in the links.

        Returns
        -------
        ConstrainedKMeans
            This estimator.

        Examples
        --------
        >>> from linkmeans import ConstrainedKMeans
        >>> X = [[0], [1], [5], [6]]
        >>> ConstrainedKMeans(2, random_state=0).fit(X, must_link=[(1, 2, 3)]).labels_.tolist()
        [0, 1, 1, 1]
        """
        check_choice("method", self.method, methods_of("ConstrainedKMeans"))
        check_number("time_limit", self.time_limit, 0, above=True, none=True)
        deadline = Deadline(self.time_limit)  # Side constraints can take seconds to read.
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
            size_min=self.size_min,
            size_max=self.size_max,
            balance=self.balance,
            sample_load=sample_load,
            side_constraints=side_constraints,
        )
        options = self.get_params(deep=False)
        for name in (
            "n_clusters",
            "size_min",
            "size_max",
            "balance",
        ):  # They are part of the problem.
            del options[name]
        if self.time_limit is not None:
            options["time_limit"] = max(deadline.remaining, min(self.time_limit, _LEAST_SECONDS))
        self._solve(problem, **options)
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
        self._centres = Centres.of(result)
        self._n_features_out = problem.n_clusters
        # Only a run with cuts keeps the data, which its models are built from.
        self._cut_rows = problem.given_X if result.cuts else None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training rows."""
        state = dict(super().__getstate__())
        state.pop("_cut_rows", None)
        return state

    def cut_lp(self, index: int = -1) -> Any:
        """The LP (25) of one cut of a fitted Tuy run, with all variables and constraints.

        Parameters
        ----------
        index : int, default=-1
            The cut, counted from 0.

        Returns
        -------
        pyomo.environ.ConcreteModel
        """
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
        """The distances to the centres, each in its cluster's metric.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Any rows.

        Returns
        -------
        ndarray of shape (n_rows, k)
        """
        X = self._new_rows(X)
        return self._centres.distances(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the SSE of ``X`` at its nearest centres.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Any rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            Weighs each row's squared error.

        Returns
        -------
        float
        """
        costs = self._centres.least_costs(self._checked_rows(X))
        return -float(costs @ check_weights(sample_weight, RowNames.of(X, len(costs))))

    def _checked_rows(self, X: Any) -> Matrix:
        rows = super()._checked_rows(X)
        self._centres.check(rows)
        return rows

    def _labels(self, X: Matrix) -> Ints:
        if X.shape[0] * len(self.cluster_centers_) < _LEAST_CELLS_FOR_THREADS:
            return self._centres.labels(X)
        workers = min(count_workers(self.n_jobs), _MOST_THREADS)
        with one_blas_thread, ThreadPoolExecutor(workers) as pool:
            return self._centres.labels(X, pool.map)

    def _costs(self, X: Matrix) -> Floats:
        return self._centres.costs(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
