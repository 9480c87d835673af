"""What the estimators share: scikit-learn's conventions for data, seeds, links and progress."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted, validate_data

from linkmeans.algorithms.solve import solve
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.errors import Interrupted
from linkmeans.data.limits import MAX_CELLS, MAX_ROWS_TIMES_CLUSTERS, check_size
from linkmeans.data.matrices import Matrix, as_dense, as_matrix, check_values
from linkmeans.data.prediction import cheapest_clusters
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.row_names import RowNames


class LinkedEstimator(BaseEstimator):
    """An estimator whose ``fit`` takes links."""

    # Per-row metadata stays right when rows are subset, so it is routed without being asked for.
    # Row positions do not: they reach ``fit`` only on request.
    __metadata_request__fit: ClassVar = {"constraints": True, "partial_labels": True}

    def _check_data(self, X: Any, *, reset: bool) -> Matrix:
        """``X`` as a matrix of floats; ``reset`` records its columns, else they must match."""
        sparse_format = "csr" if get_tags(self).input_tags.sparse else False
        X = validate_data(
            self, X, reset=reset, accept_sparse=sparse_format, dtype=[np.float64, np.float32]
        )
        if isinstance(X, np.ndarray):  # It keeps its order, or a data frame would be copied whole.
            check_size("Rows × columns", X.size, MAX_CELLS, "Use fewer of either.")
        else:
            X = as_matrix(X)
        check_values(X)
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinkedClusterer(LinkedEstimator):
    """One that labels rows. Its ``predict`` takes links too, but row positions never by routing."""

    __metadata_request__predict: ClassVar = {
        "constraints": True,
        "partial_labels": True,
        "must_link": UNUSED,
        "cannot_link": UNUSED,
    }

    result_: Result
    _costs_take_any_rows: ClassVar = False  # whether also sparse ones, and single precision

    def predict(
        self,
        X: Any,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
        constraints: Constraints | None = None,
    ) -> Ints:
        """The best cluster of each row. Links apply only if passed here, between these rows.

        Size limits and side constraints hold for the fitted rows alone, and never apply here.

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
        ndarray of shape (n_rows,)
        """
        data = self._checked_rows(X)
        links = self._new_links(
            RowNames.of(X, data.shape[0]),
            constraints,
            must_link=must_link,
            cannot_link=cannot_link,
            partial_labels=partial_labels,
        )
        labels = self._labels(data)
        if links is not None:
            from linkmeans.estimators.linked_rows import relabel_linked_rows

            def decode(rows: Ints, their_links: Constraints) -> Ints:
                return self._predict_linked(self._for_table(data[rows]), their_links)

            relabel_linked_rows(labels, links, len(self.result_.centers), decode)
        return labels

    def problem(self, X: Any) -> Problem:
        """The problem that was solved, with the constraints, weights and metric of the fit.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The data that ``fit`` was given, in the same order. A model does not keep it.

        Returns
        -------
        Problem
            For `linkmeans.models`, `linkmeans.validation` and `linkmeans.solve`.
        """
        check_is_fitted(self, "result_")
        data = self._check_data(X, reset=False)
        if data.shape[0] == len(self.labels_):
            problem = self._problem_of(data, RowNames.of(X, data.shape[0]))
            if self.result_.is_of(problem):
                return problem
        raise ValueError("X is not the data that the model was fitted to, in the same order.")

    def _problem_of(self, X: Matrix, rows: RowNames | None = None) -> Problem:
        definition = dict(self._definition)
        if rows is not None:  # so that ``replace`` reads further links as ``fit`` does
            definition["constraints"] = definition["constraints"].named_by(rows)
        return Problem(X, rows=rows, **definition)

    def _new_problem(self, X: Any, n_clusters: int, **knowledge: Any) -> Problem:
        """The problem that ``fit`` was given. The columns of ``X`` are recorded."""
        data = self._check_data(X, reset=True)
        rows, columns = RowNames.of(X, data.shape[0]), getattr(self, "feature_names_in_", None)
        return Problem(data, n_clusters, rows=rows, columns=columns, **knowledge)

    def _solve(self, problem: Problem, method: str, **options: Any) -> None:
        """Fit by ``solve``. On Ctrl-C the best clustering so far is stored all the same."""
        try:
            self._store(problem, solve(problem, method, **options))
        except Interrupted as stop:
            self._store(problem, stop.result)
            raise

    def _store(self, problem: Problem, result: Result) -> None:
        """Set the fitted attributes. Subclasses add their own."""
        self.result_ = result
        self.labels_ = result.labels
        self.stop_reason_ = result.stop_reason
        self.broken_soft_links_ = result.broken_soft_links
        self._definition: dict[str, Any] = {
            **problem.definition(),
            "metric": result.metric,
            "constraints": result.constraints,
        }

    def _checked_rows(self, X: Any) -> Matrix:
        """Rows for the fitted model, as they came."""
        check_is_fitted(self, "result_")
        return self._check_data(X, reset=False)

    def _new_rows(self, X: Any) -> Matrix:
        """Rows for the fitted model, of which a table with every cluster is to be made."""
        return self._for_table(self._checked_rows(X))

    def _for_table(self, X: Matrix) -> Matrix:
        """The rows as ``_costs`` takes them, if their table is within the limit of ``fit``."""
        size = X.shape[0] * len(self.result_.centers)
        check_size("Rows × clusters", size, MAX_ROWS_TIMES_CLUSTERS, "Pass the rows in parts.")
        return X if self._costs_take_any_rows else as_dense(X).astype(np.float64, copy=False)

    def _new_links(
        self, rows: RowNames, constraints: Constraints | None, **links: Any
    ) -> Constraints | None:
        """The links between new rows, or None if none were passed."""
        if constraints is None and all(value is None for value in links.values()):
            return None
        constraints = Constraints.gather(rows, constraints, **links)
        constraints.refuse_groups_above(len(self.result_.centers))
        return constraints

    def _predict_linked(self, X: Matrix, links: Constraints) -> Ints:
        """The labels of least total cost that keep the ``links``."""
        from linkmeans.algorithms.mixtures.inference.field import MarkovField

        if len(links.soft_pairs):
            raise ValueError("predict keeps hard links only. Soft links can be passed to fit.")
        return MarkovField(links, len(self.result_.centers)).decode(-self._costs(X).T)

    def _labels(self, X: Matrix) -> Ints:
        """Each row's cluster of least cost."""
        return cheapest_clusters(self._costs, X, len(self.result_.centers))

    def _costs(self, X: Matrix) -> Floats:
        """(n, k) what each row costs in each cluster."""
        raise NotImplementedError
