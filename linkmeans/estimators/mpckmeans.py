"""MPCK-means, which Xia's tables call wekaUT."""

from typing import Any

from sklearn.base import ClusterMixin

from linkmeans.data.arrays import Floats
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.estimators.alternating import AlternatingEstimator


class MPCKMeans(ClusterMixin, AlternatingEstimator):
    """MPCK-means (Bilenko et al. 2004): k-means that learns a metric from its clusters and links.

    Hard links are kept. The original may break any link at a price: for that, pass soft links of
    weight 1. The result does not depend on the columns' units.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters, k.
    metric_type : {"diag", "full"}, default="diag"
        Learn a weight for each column, or a whole matrix.
    per_cluster : bool, default=False
        Learn one metric for each cluster instead of one for all.
    max_iter : int, default=300
        The most iterations from each start.
    n_init : int, default=1
        The number of starts, of which the best is kept.
    init : {"k-means", "k-means++", "random"}, labels or centres, default="k-means"
        The first partition. "k-means" runs constrained k-means from any known classes.
    time_limit : float, optional
        Wall seconds for the fit, without the one-off compilation.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : bool or callable, default=False
        Show progress on stderr, or pass each `Step` to this function.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The clusters of the fitted rows.
    cluster_centers_ : ndarray of shape (k, d)
        Their means.
    objectives_ : ndarray of shape (n_iterations,)
        The objective after each iteration.
    n_iter_ : int
        The iterations from the best start. If none ended in time, the model is that of the start.
    converged_ : bool
        Whether the fit ended by its own rule.
    result_ : Result
        The clustering. Its ``stop_reason`` and ``broken_soft_links`` are attributes of the
        estimator too, each with a trailing underscore.

    Examples
    --------
    >>> from linkmeans import MPCKMeans
    >>> X = [[0, 0], [0, 9], [1, 0], [1, 9]]
    >>> model = MPCKMeans(2, random_state=0).fit(X, must_link=[(0, 1), (2, 3)])
    >>> model.metric_.diagonal().round(2).tolist()
    [20.0, 0.05]
    """

    _method = "mpck"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric_type: str = "diag",
        per_cluster: bool = False,
        max_iter: int = 300,
        n_init: int = 1,
        init: Any = "k-means",
        time_limit: float | None = None,
        random_state: Any = None,
        verbose: Any = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric_type = metric_type
        self.per_cluster = per_cluster
        self.max_iter = max_iter
        self.n_init = n_init
        self.init = init
        self.time_limit = time_limit
        self.random_state = random_state
        self.verbose = verbose

    @property
    def metric_(self) -> Floats:
        """The learned (d, d) matrix, or k of them; usable as ``ConstrainedKMeans(metric=)``."""
        model = self.result_.model
        return model.clusters.metrics if model.per_cluster else model.clusters.metrics[0]

    def _store(self, problem: Problem, result: Result) -> None:
        super()._store(problem, result)
        self.cluster_centers_ = result.centers
        self.objectives_ = self._store_iterations(result.model.objectives)

    def _costs(self, X: Floats) -> Floats:
        return -self.result_.model.clusters.scores(X).T
