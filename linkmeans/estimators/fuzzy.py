"""Fuzzy c-means under must-link and cannot-link constraints."""

from typing import Any

from sklearn.base import ClusterMixin

from linkmeans.algorithms.mixtures.fuzzy import memberships
from linkmeans.data.arrays import Floats
from linkmeans.data.distances import Distances
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.estimators.alternating import AlternatingEstimator


class ConstrainedFuzzyCMeans(ClusterMixin, AlternatingEstimator):
    """Graded memberships that are equal along must-links and disjoint across cannot-links.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters, k.
    fuzzifier : "auto" or float above 1, default="auto"
        The exponent m of the memberships. Near 1 they become crisp, as in k-means. The usual 2
        makes the centres merge in many dimensions, so "auto" lowers it as far as the data needs.
    tol : float, default=1e-6
        The fit stops once an iteration lowers the objective by less than this share.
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
        Each row's cluster of largest membership.
    cluster_centers_ : ndarray of shape (k, d)
        The means of the rows, weighted by their memberships to the power m.
    fuzzifier_ : float
        The exponent that was used.
    objectives_ : ndarray of shape (n_iterations,)
        The fuzzy SSE plus the penalty of broken soft links, after each iteration.
    n_iter_ : int
        The iterations from the best start. If none ended in time, the model is that of the start.
    converged_ : bool
        Whether the fit ended by its own rule.
    result_ : Result
        The clustering. Its ``stop_reason`` and ``broken_soft_links`` are attributes of the
        estimator too, each with a trailing underscore.

    Examples
    --------
    >>> from linkmeans import ConstrainedFuzzyCMeans
    >>> X = [[0], [0], [5], [10], [10]]
    >>> model = ConstrainedFuzzyCMeans(2, random_state=0).fit(X, cannot_link=[(0, 4)])
    >>> model.memberships_.max(axis=1).round(1).tolist()
    [1.0, 1.0, 0.5, 1.0, 1.0]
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
        """Each fitted row's memberships, which sum to 1, of shape (n_rows, k)."""
        return self._shares_or_labels(self.result_.model.memberships)

    def predict_proba(self, X: Any) -> Floats:
        """The memberships of rows without links.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Any rows.

        Returns
        -------
        ndarray of shape (n_rows, k)
        """
        return memberships(self._costs(self._new_rows(X)).T, self.fuzzifier_).T

    def _store(self, problem: Problem, result: Result) -> None:
        super()._store(problem, result)
        self.cluster_centers_: Floats = result.model.centres
        self.fuzzifier_: float = result.model.fuzzifier
        self.objectives_ = self._store_iterations(result.model.objectives)

    def _costs(self, X: Floats) -> Floats:
        centres = self.cluster_centers_
        return Distances(X, centres, centres[0], None).table(X)
