"""The ``fit`` of the estimators that alternate between a model and labels."""

from typing import Any, ClassVar, TypeVar

import numpy as np

from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.data.arrays import Floats
from linkmeans.data.constraints import Constraints
from linkmeans.estimators.base import LinkedClusterer

Self = TypeVar("Self", bound="AlternatingEstimator")


class AlternatingEstimator(LinkedClusterer):
    """Subclasses name their method, and store its model."""

    _method: ClassVar[str]
    _count_name: ClassVar[str] = "n_clusters"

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
        sample_weight: Any = None,
    ) -> Self:
        """Cluster the rows of ``X``.

        On Ctrl-C the best clustering so far is stored, and `KeyboardInterrupt` is raised.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The data. With a data frame, a Series of labels or weights is aligned by its index.
        y : None
            Ignored.
        must_link, cannot_link : list of tuples, optional
            Rows that share a cluster, and rows of which no two do. An entry is a pair or a longer
            group of row positions.
        partial_labels : array-like of shape (n_rows,), optional
            Equal labels share a cluster, and different ones do not. -1, None, NaN and "" are
            unknown.
        soft_must_link, soft_cannot_link : list of (row, row, weight), optional
            Links that may be broken, at a price that grows with the weight.
        constraints : Constraints, optional
            All the links in one object, in their place. Use it under cross-validation, or to name
            rows by a data frame's index.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. Zero is allowed.

        Returns
        -------
        object
            This estimator.
        """
        options = self.get_params(deep=False)
        n_clusters = options.pop(self._count_name)
        check_number(self._count_name, n_clusters, 1, whole=True)
        problem = self._new_problem(
            X,
            n_clusters,
            must_link=must_link,
            cannot_link=cannot_link,
            partial_labels=partial_labels,
            soft_must_link=soft_must_link,
            soft_cannot_link=soft_cannot_link,
            constraints=constraints,
            sample_weight=sample_weight,
        )
        self._solve(problem, self._method, **options)
        return self

    def __sklearn_tags__(self) -> Any:
        """Dense data only, as in scikit-learn's mixtures."""
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def _store_iterations(self, values: list[float]) -> Floats:
        """Set ``n_iter_`` and ``converged_``. Returns each iteration's value, or else one NaN."""
        self.n_iter_ = len(values)
        self.converged_ = self.stop_reason_ == "converged"
        return np.array(values or [np.nan])

    def _shares_or_labels(self, shares: Floats | None) -> Floats:
        """(n, k) each fitted row's share in each cluster: 0 or 1 if no iteration ended in time."""
        if shares is None:
            shares = np.zeros((len(self.labels_), len(self.result_.centers)))
            shares[np.arange(len(self.labels_)), self.labels_] = 1.0
        return shares
