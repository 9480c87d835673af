"""The ``fit`` of the estimators that alternate between a model and labels."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from linkmeans.algorithms.mixtures.alternation import Iterate, alternate, partitions
from linkmeans.algorithms.mixtures.inference.field import Field
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number, make_rng
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.errors import Interrupted
from linkmeans.data.problem import Problem
from linkmeans.data.spread import standardiser
from linkmeans.estimators.base import LinkedClusterer, monitoring
from linkmeans.estimators.degeneracy import warn_of_few_clusters

Self = TypeVar("Self", bound="AlternatingEstimator")


class AlternatingEstimator(LinkedClusterer):
    """Subclasses give the iterations (``_steps``) and read the last one (``_expose``)."""

    _method: ClassVar[str]
    _count_name: ClassVar[str] = "n_clusters"
    _shares: Floats | None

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
        """Cluster ``X`` under links that are given as for ``ConstrainedKMeans``; ``y`` is ignored.

        On Ctrl-C the best clustering so far is stored, and ``KeyboardInterrupt`` is raised.
        """
        for name in (self._count_name, "n_init", "max_iter"):
            check_number(name, getattr(self, name), 1, whole=True)
        with monitoring(self._method, self.time_limit, self.verbose) as monitor:
            problem = self._new_problem(
                X,
                getattr(self, self._count_name),
                must_link=must_link,
                cannot_link=cannot_link,
                partial_labels=partial_labels,
                soft_must_link=soft_must_link,
                soft_cannot_link=soft_cannot_link,
                constraints=constraints,
                sample_weight=sample_weight,
            )
            self._check_parameters(problem)
            field = Field(problem.constraints, problem.n_clusters, monitor)
            starts = self._starts(problem, make_rng(self.random_state), monitor)
            steps = partial(self._steps, problem, field)
            last, path, reason = alternate(self._method, steps, starts, self.max_iter, monitor)
            self.labels_ = self._expose(problem, field, last, np.array(path or [np.nan]))
            try:
                self.result_ = monitor.result(self._method, problem, self.labels_, reason)
            except Interrupted as stop:
                self.result_ = stop.result
        reason = self.result_.stop_reason
        self.n_iter_, self.stop_reason_, self.converged_ = len(path), reason, reason == "converged"
        self.broken_soft_links_ = self.result_.broken_soft_links
        if reason == "interrupted":
            raise KeyboardInterrupt
        if reason == "max_iter":
            message = f"{type(self).__name__} had not settled after max_iter={self.max_iter}."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        warn_of_few_clusters(problem, self.labels_, merged=self._merged_centres(problem))
        return self

    def __sklearn_tags__(self) -> Any:
        """Dense data only, as in scikit-learn's mixtures."""
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def _new_rows(self, X: Any) -> Floats:
        return super()._new_rows(X).astype(np.float64, copy=False)

    def _starts(
        self, problem: Problem, rng: np.random.Generator, monitor: Monitor
    ) -> Iterator[Ints]:
        return partitions(problem, self.init, self.n_init, rng, monitor)

    def _standardised(self, problem: Problem) -> Problem:
        """The problem on columns of equal variance, unless ``init`` is the user's own start."""
        if not isinstance(self.init, str):
            return problem
        origin, scales = standardiser(problem.X, problem.sample_weight)
        return problem.replace(X=(problem.X - origin) * scales)

    def _merged_centres(self, problem: Problem) -> int:
        """How many of the fitted centres only repeat another."""
        return 0

    def _row_shares(self) -> Floats:
        """(n, k) each fitted row's share in each cluster: 0 or 1 if no iteration ended in time."""
        if self._shares is None:
            self._shares = np.zeros((len(self.labels_), len(self.result_.centers)))
            self._shares[np.arange(len(self.labels_)), self.labels_] = 1.0
        return self._shares

    def _check_parameters(self, problem: Problem) -> None:
        raise NotImplementedError

    def _steps(self, problem: Problem, field: Field, labels: Ints) -> Iterator[Iterate]:
        raise NotImplementedError

    def _expose(self, problem: Problem, field: Field, last: Iterate, objectives: Floats) -> Ints:
        """Store the fitted model, and return the labels."""
        raise NotImplementedError
