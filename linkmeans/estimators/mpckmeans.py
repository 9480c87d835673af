"""MPCK-means, which Xia's tables call wekaUT."""

from typing import Any

from sklearn.base import ClusterMixin

from linkmeans.data.arrays import Floats
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.estimators.alternating import AlternatingEstimator


class MPCKMeans(ClusterMixin, AlternatingEstimator):
    """k-means that learns its metric from the clusters and the links (Bilenko et al. 2004).

    Hard links are kept. The original may break any link at a price: for that, pass soft links of
    weight 1. The result does not depend on the columns' units.

    Parameters
    ----------
    n_clusters : int
    metric_type : "diag" or "full"
        Learn a weight for each column, or a whole matrix.
    per_cluster : bool
        Learn one metric for each cluster instead of one for all.
    max_iter, n_init, init : as in ``ConstrainedGaussianMixture``
    time_limit, random_state, verbose : as in ``ConstrainedKMeans``

    Attributes
    ----------
    labels_, cluster_centers_
    metric_ : (d, d), or (k, d, d) with ``per_cluster``; usable as ``ConstrainedKMeans(metric=)``.
    objectives_ : the objective after each iteration.
    n_iter_, converged_, stop_reason_, broken_soft_links_, result_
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
        model = self.result_.model
        return model.clusters.metrics if model.per_cluster else model.clusters.metrics[0]

    def _store(self, problem: Problem, result: Result) -> None:
        super()._store(problem, result)
        self.cluster_centers_ = result.centers
        self.objectives_ = self._store_iterations(result.model.objectives)

    def _costs(self, X: Floats) -> Floats:
        return -self.result_.model.clusters.scores(X).T
