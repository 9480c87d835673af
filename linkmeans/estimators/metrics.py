"""Metric learners: transformers that also serve as ``metric=`` of the clusterers."""

from typing import Any, TypeVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from linkmeans.algorithms.metric_learning.mmc import mmc
from linkmeans.algorithms.metric_learning.rca import rca
from linkmeans.algorithms.metric_learning.units import column_scales
from linkmeans.algorithms.mixtures.gaussians import check_matrices
from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.algorithms.runtime.warning import warn_caller
from linkmeans.data.arrays import Floats
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.limits import MAX_CELLS, check_size
from linkmeans.data.matrices import as_dense, row_blocks
from linkmeans.data.result import StopReason
from linkmeans.data.row_names import RowNames
from linkmeans.estimators.base import LinkedEstimator

Self = TypeVar("Self", bound="MetricLearner")


class MetricLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LinkedEstimator):
    """Learns ``metric_`` (d, d), which is ``components_``ᵀ·``components_``."""

    stop_reason_: StopReason

    def fit(
        self: Self,
        X: Any,
        y: Any = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
        soft_must_link: Any = None,
        soft_cannot_link: Any = None,
        constraints: Constraints | None = None,
    ) -> Self:
        """Learn the metric. Without any links, it only scales the columns.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The data. With a data frame, a Series of labels is aligned by its index.
        y : None
            Ignored.
        must_link, cannot_link : list of tuples, optional
            Rows that share a cluster, and rows of which no two do. An entry is a pair or a longer
            group of row positions.
        partial_labels : array-like of shape (n_rows,), optional
            Equal labels share a cluster, and different ones do not. -1, None, NaN and "" are
            unknown.
        soft_must_link, soft_cannot_link : list of (row, row, weight), optional
            One of weight w counts as 1 − exp(−w) of a hard link.
        constraints : Constraints, optional
            All the links in one object, in their place. Use it under cross-validation, or to name
            rows by a data frame's index.

        Returns
        -------
        object
            This estimator.
        """
        check_number("time_limit", self.time_limit, 0, above=True, none=True)
        deadline = Deadline(self.time_limit)
        _check_share("shrinkage", self.shrinkage)
        if self.standardize not in (None, True, False):
            raise ValueError(f"standardize must be True, False or None, not {self.standardize!r}.")
        given = self._check_data(X, reset=True)
        check_matrices(1, given.shape[1])
        data = as_dense(given)
        constraints = Constraints.gather(
            RowNames.of(X, len(data)),
            constraints,
            must_link=must_link,
            cannot_link=cannot_link,
            partial_labels=partial_labels,
            soft_must_link=soft_must_link,
            soft_cannot_link=soft_cannot_link,
        )
        scales = column_scales(data, self.standardize)
        self.components_ = self._learn(data, constraints, scales, deadline).T
        self.metric_ = self.components_.T @ self.components_
        self._n_features_out = data.shape[1]
        return self

    def transform(self, X: Any) -> Floats:
        """``X`` in coordinates where Euclidean distances are those of the metric.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Any rows.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        check_is_fitted(self, "metric_")
        X = self._check_data(X, reset=False)
        n, d = X.shape
        check_size(
            "Rows × columns of the dense result", n * d, MAX_CELLS, "Pass the rows in parts."
        )
        transformed = np.empty(X.shape, X.dtype)
        for part in row_blocks(n, d):
            transformed[part] = X[part] @ self.components_.T
        return transformed

    def _learn(
        self, X: np.ndarray, constraints: Constraints, scales: Floats, deadline: Deadline
    ) -> Floats:
        """L (d, d), for the metric L·Lᵀ. Subclasses set their own attributes here."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class RCA(MetricLearner):
    """Relevant component analysis (Bar-Hillel et al. 2005): shrink what varies inside closures.

    The metric is the inverse of (1 − λ)·C + λ·T, where C is the covariance inside the must-link
    closures. T has the size of C, and is the diagonal of the columns' variances or, without
    ``standardize``, the identity. By its definition the method learns nothing from cannot-links.

    Parameters
    ----------
    shrinkage : float from 0 to 1, optional
        The share λ. By default it is d / (d + ν), for closures with ν degrees of freedom. 1e-6 is
        the plain method.
    standardize : bool, optional
        Whether to start from columns of equal variance, so that their units do not matter. By
        default it does, unless 50 or more columns seem to share a unit, as in TF-IDF or embeddings.
    time_limit : float, optional
        Wall seconds for the fit. If they do not suffice, the metric only scales the columns.

    Attributes
    ----------
    metric_ : ndarray of shape (d, d)
        The matrix M of the squared distance (x − y)ᵀM(x − y).
    components_ : ndarray of shape (d, d)
        The map of `transform`, so that M is ``components_.T @ components_``.
    shrinkage_ : float
        The λ that was used.
    stop_reason_ : {"converged", "time_limit"}
        Whether the time sufficed.

    Examples
    --------
    >>> from linkmeans import RCA
    >>> X = [[0, 0], [0, 2], [2, 0], [2, 2]]
    >>> RCA().fit(X, must_link=[(0, 1), (2, 3)]).metric_.diagonal().round(2).tolist()
    [4.0, 1.33]
    """

    def __init__(
        self,
        shrinkage: float | None = None,
        *,
        standardize: bool | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.standardize = standardize
        self.time_limit = time_limit

    def _learn(
        self, X: np.ndarray, constraints: Constraints, scales: Floats, deadline: Deadline
    ) -> Floats:
        fit = rca(X, constraints, scales, self.shrinkage, deadline)
        self.shrinkage_ = fit.shrinkage
        self.stop_reason_ = "converged" if fit.in_time else "time_limit"
        return fit.factor


class MMC(MetricLearner):
    """The metric of Xing et al. (2002), which Xia's tables call XNJR.

    It maximises the summed distances of the cannot-linked pairs, while the squared distances of
    the must-linked pairs sum to at most 1. Links that follow from the given ones count too. The
    maximum is often of low rank, so on wide data it is only a part of the metric.
    ``MMC(standardize=True, blend=0)`` is the paper's method on any data.

    Parameters
    ----------
    shrinkage : float from 0 to 1, optional
        As in `RCA`, but without a blend the default shrinks only a singular scatter.
    standardize : bool, optional
        Whether to start from columns of equal variance, so that their units do not matter. By
        default it does, unless 50 or more columns seem to share a unit, as in TF-IDF or embeddings.
    blend : float from 0 to 1, optional
        The share of the data's variance that comes from the metric that whitens the must-links,
        and not from the maximum. By default it is 0 below 50 columns. From there on it falls from
        1 toward 0.75 as the cannot-links grow in number.
    max_iter : int, default=1000
        The most steps of the ascent.
    tol : float, default=1e-3
        The fit stops once the objective is proved to be within this share of its maximum.
    time_limit : float, optional
        Wall seconds for the fit, which then keeps its last whole iteration.

    Attributes
    ----------
    metric_ : ndarray of shape (d, d)
        The matrix M of the squared distance (x − y)ᵀM(x − y).
    components_ : ndarray of shape (d, d)
        The map of `transform`, so that M is ``components_.T @ components_``.
    blend_ : float
        The share that was used.
    gap_ : float
        The proved share by which the objective, before the blend, may fall short; infinite before
        any iteration.
    n_iter_ : int
        The steps that were taken.
    stop_reason_ : {"converged", "max_iter", "time_limit"}
        Why the fit ended.

    Examples
    --------
    >>> from linkmeans import MMC
    >>> X = [[0, 0], [1, 0], [0, 1], [9, 0]]
    >>> learner = MMC().fit(X, must_link=[(0, 1, 2)], cannot_link=[(0, 3)])
    >>> learner.stop_reason_, int(learner.metric_.diagonal().argmax())
    ('converged', 0)
    """

    def __init__(
        self,
        shrinkage: float | None = None,
        *,
        standardize: bool | None = None,
        blend: float | None = None,
        max_iter: int = 1000,
        tol: float = 1e-3,
        time_limit: float | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.standardize = standardize
        self.blend = blend
        self.max_iter = max_iter
        self.tol = tol
        self.time_limit = time_limit

    def _learn(
        self, X: np.ndarray, constraints: Constraints, scales: Floats, deadline: Deadline
    ) -> Floats:
        check_number("max_iter", self.max_iter, 1, whole=True)
        check_number("tol", self.tol, 0)
        _check_share("blend", self.blend)
        fit = mmc(
            X, constraints, scales, self.shrinkage, self.blend, self.max_iter, self.tol, deadline
        )
        self.blend_ = fit.blend
        self.n_iter_ = fit.n_iter
        self.gap_ = fit.gap
        if self.gap_ <= self.tol:
            self.stop_reason_ = "converged"
        elif self.n_iter_ < self.max_iter:
            self.stop_reason_ = "time_limit"
        else:
            self.stop_reason_ = "max_iter"
            message = f"MMC may be {self.gap_:.2%} from its maximum after max_iter={self.max_iter}."
            warn_caller(message, ConvergenceWarning)
        return fit.factor


def _check_share(name: str, share: float | None) -> None:
    check_number(name, share, 0, none=True)
    if share is not None and share > 1:
        raise ValueError(f"{name} must be from 0 to 1, or None, not {share!r}.")
