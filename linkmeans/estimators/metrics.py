"""Metric learners: transformers that also serve as ``metric=`` of the clusterers."""

import warnings
from typing import Any, TypeVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from linkmeans.algorithms.metric_learning.learners import mmc, rca
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.data.arrays import Floats
from linkmeans.data.constraints import Constraints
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
        """Learn from links that are given as for ``ConstrainedKMeans``; ``y`` is ignored.

        A soft link of weight w counts as 1 − exp(−w) of a hard one. Without any links, the metric
        only gives every column the same variance.
        """
        check_number("time_limit", self.time_limit, 0, above=True, none=True)
        clock = Monitor(self.time_limit)
        check_number("shrinkage", self.shrinkage, 0, none=True)
        if (self.shrinkage or 0) > 1:
            raise ValueError(f"shrinkage must be from 0 to 1, or None, not {self.shrinkage!r}.")
        data = self._check_data(X, reset=True).astype(np.float64, copy=False)
        constraints = Constraints.gather(
            RowNames.of(X, len(data)),
            constraints,
            must_link=must_link,
            cannot_link=cannot_link,
            partial_labels=partial_labels,
            soft_must_link=soft_must_link,
            soft_cannot_link=soft_cannot_link,
        )
        self.components_ = self._learn(data, constraints, clock).T
        self.metric_ = self.components_.T @ self.components_
        self._n_features_out = data.shape[1]
        return self

    def transform(self, X: Any) -> Floats:
        """``X`` in coordinates where Euclidean distances are those of the metric."""
        check_is_fitted(self, "metric_")
        X = self._check_data(X, reset=False)
        return (X @ self.components_.T).astype(X.dtype, copy=False)

    def _learn(self, X: Floats, constraints: Constraints, clock: Monitor) -> Floats:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class RCA(MetricLearner):
    """Relevant component analysis (Bar-Hillel et al. 2005): shrink what varies inside closures.

    The metric is the inverse of (1 − λ)·C + λ·T, where C is the covariance inside the must-link
    closures and T the diagonal of the columns' variances, scaled to the size of C. By its
    definition the method learns nothing from cannot-links.

    Parameters
    ----------
    shrinkage : float from 0 to 1, or None
        λ. None is d / (d + ν), for closures with ν degrees of freedom. 1e-6 is the plain method.
    time_limit : float or None
        Wall seconds for the fit. If they do not suffice, the metric only standardises the columns.

    Attributes
    ----------
    metric_, components_ : (d, d)
    shrinkage_ : the λ that was used.
    stop_reason_ : "converged" or "time_limit"
    """

    def __init__(self, shrinkage: float | None = None, *, time_limit: float | None = None) -> None:
        self.shrinkage = shrinkage
        self.time_limit = time_limit

    def _learn(self, X: Floats, constraints: Constraints, clock: Monitor) -> Floats:
        transform, self.shrinkage_, finished = rca(X, constraints, self.shrinkage, clock)
        self.stop_reason_ = "converged" if finished else "time_limit"
        return transform


class MMC(MetricLearner):
    """The metric of Xing et al. (2002), which Xia's tables call XNJR.

    It maximises the summed distances of the cannot-linked pairs, while the squared distances of
    the must-linked pairs sum to at most 1. Links that follow from the given ones count too.

    Parameters
    ----------
    shrinkage : float from 0 to 1, or None
        As in ``RCA``, but None shrinks only if the must-links' scatter is singular.
    max_iter : int
    tol : float
        The fit stops once the objective is proved to be within this share of its maximum.
    time_limit : float or None
        Wall seconds for the fit, which then keeps its last whole iteration.

    Attributes
    ----------
    metric_, components_ : (d, d), often of low rank.
    gap_ : the proved share by which the objective may fall short; infinite before any iteration.
    n_iter_ : int
    stop_reason_ : "converged", "max_iter" or "time_limit"
    """

    def __init__(
        self,
        shrinkage: float | None = None,
        *,
        max_iter: int = 1000,
        tol: float = 1e-3,
        time_limit: float | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.max_iter = max_iter
        self.tol = tol
        self.time_limit = time_limit

    def _learn(self, X: Floats, constraints: Constraints, clock: Monitor) -> Floats:
        check_number("max_iter", self.max_iter, 1, whole=True)
        check_number("tol", self.tol, 0)
        transform, self.n_iter_, self.gap_ = mmc(
            X, constraints, self.shrinkage, self.max_iter, self.tol, clock
        )
        if self.gap_ <= self.tol:
            self.stop_reason_ = "converged"
        elif self.n_iter_ < self.max_iter:
            self.stop_reason_ = "time_limit"
        else:
            self.stop_reason_ = "max_iter"
            message = f"MMC may be {self.gap_:.2%} from its maximum after max_iter={self.max_iter}."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return transform
