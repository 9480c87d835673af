"""A Gaussian mixture under must-link and cannot-link constraints."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import logsumexp
from sklearn.base import DensityMixin
from sklearn.utils.metadata_routing import UNUSED

from linkmeans.algorithms.mixtures.em import Mixture, Sample
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.problem import Problem, check_weights
from linkmeans.data.result import Result
from linkmeans.data.row_names import RowNames
from linkmeans.estimators.alternating import AlternatingEstimator


class ConstrainedGaussianMixture(DensityMixin, AlternatingEstimator):
    """Shental's constrained EM. Without links it is scikit-learn's ``GaussianMixture``.

    Each must-link closure draws one component, and draws that break a cannot-link do not count.
    Breaking a soft link of weight w divides a draw's probability by exp(w).

    Parameters
    ----------
    n_components : int, default=1
        The number of clusters, k.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix for each component, one matrix for all, a variance for each column, or only one.
    tol : float, default=1e-3
        EM stops once the log-likelihood per row changes by less.
    reg_covar : float, optional
        Added to every variance. By default it is scikit-learn's 1e-6, but at most a thousandth of
        the largest column variance, so that data in a tiny unit is not drowned.
    max_iter : int, default=100
        The most iterations from each start.
    n_init : int, default=1
        The number of starts, of which the best is kept.
    init : {"k-means", "k-means++", "random"}, labels or centres, default="k-means"
        The first partition. "k-means" runs constrained k-means from any known classes.
    metric : array-like of shape (d, d), or a learner such as `RCA`, optional
        The metric of that partition. ``RCA()`` gives "EM with RCA". By default the columns are
        standardised for it, unless the components are spherical.
    weights_init, means_init, precisions_init : array-like, optional
        Parts of the first mixture, shaped as in scikit-learn.
    time_limit : float, optional
        Wall seconds for the fit, without the one-off compilation.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : bool or callable, default=False
        Show progress on stderr, or pass each `Step` to this function.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The jointly likeliest valid labels. `predict` may differ, as it knows no links.
    weights_, means_, covariances_ : ndarray
        The mixture, shaped as in scikit-learn.
    log_likelihoods_ : ndarray of shape (n_iterations,)
        The log-likelihood of the data given the links, after each iteration.
    exact_inference_ : bool
        False if those and the responsibilities are approximate, as many cycles of links make them.
    n_iter_ : int
        The iterations from the best start. If none ended in time, the model is that of the start.
    converged_ : bool
        Whether the fit ended by its own rule.
    result_ : Result
        The clustering. Its ``stop_reason`` and ``broken_soft_links`` are attributes of the
        estimator too, each with a trailing underscore.

    Examples
    --------
    >>> from linkmeans import ConstrainedGaussianMixture
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> model = ConstrainedGaussianMixture(2, random_state=0).fit(X, cannot_link=[(0, 5)])
    >>> sorted(model.means_.round(3).ravel().tolist()), model.exact_inference_
    ([1.0, 11.0], True)
    """

    _method = "mixture"
    _count_name = "n_components"
    __metadata_request__predict_proba: ClassVar = {
        "constraints": True,
        "partial_labels": True,
        "must_link": UNUSED,
        "cannot_link": UNUSED,
    }

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | None = None,
        max_iter: int = 100,
        n_init: int = 1,
        init: Any = "k-means",
        metric: Any = None,
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        time_limit: float | None = None,
        random_state: Any = None,
        verbose: Any = False,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init = init
        self.metric = metric
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.time_limit = time_limit
        self.random_state = random_state
        self.verbose = verbose

    @property
    def precisions_(self) -> Floats:
        """The inverses of ``covariances_``, in their shape."""
        return self._mixture.gaussians.precisions

    @property
    def responsibilities_(self) -> Floats:
        """Each fitted row's posterior given the links, of shape (n_rows, k)."""
        return self._shares_or_labels(self.result_.model.responsibilities)

    def fit_predict(self, X: Any, y: Any = None, **links: Any) -> Ints:
        """Fit, and return ``labels_``.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The data. With a data frame, a Series of labels or weights is aligned by its index.
        y : None
            Ignored.
        **links
            The other arguments of `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.fit(X, **links).labels_

    def predict_proba(
        self,
        X: Any,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
        constraints: Constraints | None = None,
    ) -> Floats:
        """Each row's posterior. Links apply only if passed here, between these rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Any rows.
        must_link, cannot_link : list of tuples, optional
            Rows that share a cluster, and rows of which no two do. An entry is a pair or a longer
            group of row positions.
        partial_labels : array-like of shape (n_rows,), optional
            Equal labels share a cluster, and different ones do not. -1, None, NaN and "" are
            unknown.
        constraints : Constraints, optional
            All the links in one object, in their place. Use it under cross-validation, or to name
            rows by a data frame's index.

        Returns
        -------
        ndarray of shape (n_rows, k)
        """
        data = self._new_rows(X)
        links = self._new_links(
            RowNames.of(X, len(data)),
            constraints,
            must_link=must_link,
            cannot_link=cannot_link,
            partial_labels=partial_labels,
        )
        weights = np.ones(len(data))
        field = MarkovField(links or Constraints(len(data)), len(self.weights_))
        valid = None
        if len(field.constraints.closure_links):  # This raises if the links are impossible.
            valid = field.valid_labels(field.pool(-self._costs(data).T, weights))
        sample = Sample(data, weights, field)
        return sample.expect(self._mixture, valid=valid).responsibilities.T

    def score_samples(self, X: Any) -> Floats:
        """The log density of each row by itself: (7) of Wang et al.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Any rows.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return logsumexp(-self._costs(self._new_rows(X)), axis=1)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log density of the rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Any rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. Zero is allowed.

        Returns
        -------
        float
        """
        scores = self.score_samples(X)
        weights = check_weights(sample_weight, RowNames.of(X, len(scores)))
        return float(np.average(scores, weights=weights))

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion on ``X``, without links. Lower is better.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Any rows.

        Returns
        -------
        float
        """
        scores = self.score_samples(X)
        return float(self._n_parameters() * np.log(len(scores)) - 2 * scores.sum())

    def aic(self, X: Any) -> float:
        """The Akaike information criterion on ``X``, without links. Lower is better.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Any rows.

        Returns
        -------
        float
        """
        return float(-2 * self.score_samples(X).sum() + 2 * self._n_parameters())

    def _n_parameters(self) -> int:
        return self._mixture.gaussians.n_parameters + len(self.weights_) - 1

    def _store(self, problem: Problem, result: Result) -> None:
        super()._store(problem, result)
        self._mixture: Mixture = result.model.mixture
        self.weights_ = np.exp(self._mixture.log_weights)
        self.means_ = self._mixture.gaussians.means
        self.covariances_ = self._mixture.gaussians.covariances
        self.log_likelihoods_ = self._store_iterations(result.model.log_likelihoods)
        self.exact_inference_: bool = result.model.exact_inference

    def _costs(self, X: Floats) -> Floats:
        return self._mixture.costs(X)

    def _predict_linked(self, X: Floats, links: Constraints) -> Ints:
        """A closure draws its component once, and soft links count as they do in ``fit``."""
        densities = self._mixture.gaussians.log_densities(X.T)
        field = MarkovField(links, len(self.weights_))
        return field.decode(densities, log_prior=self._mixture.log_weights)
