"""Fuzzy c-means under must-link and cannot-link constraints."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin

from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.mixtures.alternation import Iterate
from linkmeans.algorithms.mixtures.fuzzy import (
    count_distinct_centres,
    fuzzy_steps,
    memberships,
    safe_fuzzifier,
)
from linkmeans.algorithms.mixtures.inference.field import Field
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.algorithms.runtime.pieces import until
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.problem import Problem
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
        return self._row_shares()

    def predict_proba(self, X: Any) -> Floats:
        """(n, k) the memberships of rows without links."""
        return memberships(self._costs(self._new_rows(X)).T, self.fuzzifier_).T

    def _check_parameters(self, problem: Problem) -> None:
        if self.fuzzifier != "auto":
            check_number("fuzzifier", self.fuzzifier, 1, above=True)
        check_number("tol", self.tol, 0)

    def _starts(
        self, problem: Problem, rng: np.random.Generator, monitor: Monitor
    ) -> Iterator[Ints]:
        """The first start settles the exponent, so that all minimise the same objective."""
        starts = super()._starts(problem, rng, monitor)
        first = next(starts)
        if self.fuzzifier == "auto":
            closures = problem.closures
            k_means = Descent(closures).run(closures.contract(first), monitor)[0]
            with until(monitor):
                self.fuzzifier_ = safe_fuzzifier(problem, closures.expand(k_means))
        else:
            self.fuzzifier_ = float(self.fuzzifier)
        return chain([first], starts)

    def _steps(self, problem: Problem, field: Field, labels: Ints) -> Iterator[Iterate]:
        return fuzzy_steps(problem, field, labels, self.fuzzifier_, self.tol)

    def _expose(self, problem: Problem, field: Field, last: Iterate, objectives: Floats) -> Ints:
        self.cluster_centers_, self._shares = last.model
        self.objectives_ = objectives
        return last.labels

    def _merged_centres(self, problem: Problem) -> int:
        return self.n_clusters - count_distinct_centres(
            problem, self.cluster_centers_, self.labels_
        )

    def _costs(self, X: Floats) -> Floats:
        return cdist(X, self.cluster_centers_, "sqeuclidean")
