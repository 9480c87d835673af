"""MPCK-means, which Xia's tables call wekaUT."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin

from linkmeans.algorithms.mixtures.alternation import Iterate
from linkmeans.algorithms.mixtures.gaussians import check_matrices
from linkmeans.algorithms.mixtures.inference.field import Field
from linkmeans.algorithms.mixtures.mpck import mpck_steps
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.problem import Problem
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
        metrics = self._model.metrics
        return metrics if self._per_cluster else metrics[0]

    def _check_parameters(self, problem: Problem) -> None:
        if self.metric_type not in ("diag", "full"):
            raise ValueError(f'metric_type must be "diag" or "full", not {self.metric_type!r}.')
        separate = self.per_cluster or self.metric_type == "full"
        check_matrices(self.n_clusters if separate else 1, problem.n_features)

    def _starts(
        self, problem: Problem, rng: np.random.Generator, monitor: Monitor
    ) -> Iterator[Ints]:
        return super()._starts(self._standardised(problem), rng, monitor)

    def _steps(self, problem: Problem, field: Field, labels: Ints) -> Iterator[Iterate]:
        return mpck_steps(problem, field, labels, self.metric_type, self.per_cluster)

    def _expose(self, problem: Problem, field: Field, last: Iterate, objectives: Floats) -> Ints:
        self._model, self.objectives_ = last.model, objectives
        self._per_cluster = self.per_cluster
        self.cluster_centers_ = problem.centers(last.labels)
        return last.labels

    def _costs(self, X: Floats) -> Floats:
        return -self._model.scores(X).T
