"""Fuzzy c-means under must-link and cannot-link constraints."""

from collections.abc import Iterator
from typing import Any

from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin

from linkmeans.algorithms.alternation import Iterate
from linkmeans.algorithms.fuzzy import fuzzy_steps, memberships
from linkmeans.algorithms.inference.field import Field
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.problem import Problem
from linkmeans.estimators.alternating import AlternatingEstimator
from linkmeans.estimators.base import check_number


class ConstrainedFuzzyCMeans(ClusterMixin, AlternatingEstimator):
    """Graded memberships that are equal along must-links and disjoint across cannot-links.

    Parameters
    ----------
    n_clusters : int
    fuzzifier : float above 1
        The exponent m of the memberships. Near 1 they become crisp, as in k-means.
    tol : float
        The fit stops once an iteration lowers the objective by less than this share.
    max_iter, n_init, init : as in ``ConstrainedGaussianMixture``
    time_limit, random_state, verbose : as in ``ConstrainedKMeans``

    Attributes
    ----------
    labels_ : (n,) each row's cluster of largest membership.
    memberships_ : (n, k), summing to 1 in each row.
    cluster_centers_ : (k, d)
    objectives_ : the fuzzy SSE plus the penalty of broken soft links, after each iteration.
    n_iter_, converged_, stop_reason_, broken_soft_links_, result_
    """

    _method = "fuzzy"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        fuzzifier: float = 2.0,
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

    def predict_proba(self, X: Any) -> Floats:
        """(n, k) the memberships of rows without links."""
        return memberships(self._costs(self._new_rows(X)).T, self.fuzzifier).T

    def _check_parameters(self, problem: Problem) -> None:
        check_number("fuzzifier", self.fuzzifier, 1, above=True)
        check_number("tol", self.tol, 0)

    def _steps(self, problem: Problem, field: Field, labels: Ints) -> Iterator[Iterate]:
        return fuzzy_steps(problem, field, labels, self.fuzzifier, self.tol)

    def _expose(self, problem: Problem, field: Field, last: Iterate, objectives: Floats) -> Ints:
        self.cluster_centers_, self.memberships_ = last.model
        self.objectives_ = objectives
        return last.labels

    def _costs(self, X: Floats) -> Floats:
        return cdist(X, self.cluster_centers_, "sqeuclidean")
