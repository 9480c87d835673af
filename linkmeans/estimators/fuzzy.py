"""Fuzzy c-means under must-link and cannot-link constraints."""

from typing import Any

from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin

from linkmeans.algorithms.mixtures.fuzzy import (
    memberships,
)
from linkmeans.data.arrays import Floats
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.estimators.alternating import AlternatingEstimator


class ConstrainedFuzzyCMeans(ClusterMixin, AlternatingEstimator):
    """Graded memberships that are equal along must-links and disjoint across cannot-links.

    Parameters
    ----------
    n_clusters : int
    fuzzifier : "auto" or float above 1
        The exponent m of the memberships. Near 1 they become crisp, as in k-means. The usual 2
        makes the centres merge in many dimensions, so "auto" lowers it as far as the data needs.
    tol : float
        The fit stops once an iteration lowers the objective by less than this share.
    max_iter, n_init, init : as in ``ConstrainedGaussianMixture``
    time_limit, random_state, verbose : as in ``ConstrainedKMeans``

    Attributes
    ----------
    labels_ : (n,) each row's cluster of largest membership.
    memberships_ : (n, k), summing to 1 in each row.
    cluster_centers_ : (k, d)
    fuzzifier_ : the exponent that was used.
    objectives_ : the fuzzy SSE plus the penalty of broken soft links, after each iteration.
    n_iter_, converged_, stop_reason_, broken_soft_links_, result_
    """

    _method = "fuzzy"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        fuzzifier: float | str = "auto",
        tol: float = 1e-6,
        max_iter: int = 300,
        n_init: int = 1,
        init: Any = "k-means",
        time_limit: float | None = None,
        random_state: Any = None,
        verbose: Any = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.fuzzifier = fuzzifier
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.init = init
        self.time_limit = time_limit
        self.random_state = random_state
        self.verbose = verbose

    @property
    def memberships_(self) -> Floats:
        return self._shares_or_labels(self.result_.model.memberships)

    def predict_proba(self, X: Any) -> Floats:
        """(n, k) the memberships of rows without links."""
        return memberships(self._costs(self._new_rows(X)).T, self.fuzzifier_).T

    def _store(self, problem: Problem, result: Result) -> None:
        super()._store(problem, result)
        self.cluster_centers_ = result.model.centres
        self.fuzzifier_ = result.model.fuzzifier
        self.objectives_ = self._store_iterations(result.model.objectives)

    def _costs(self, X: Floats) -> Floats:
        return cdist(X, self.cluster_centers_, "sqeuclidean")
