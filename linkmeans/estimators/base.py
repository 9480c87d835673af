"""What the estimators share: scikit-learn's conventions for data, seeds, links and progress."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state, gen_batches, get_tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted, validate_data

from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints, group_means
from linkmeans.data.constraints import Constraints
from linkmeans.data.limits import MAX_CELLS, MAX_ROWS_TIMES_CLUSTERS, check_size
from linkmeans.data.problem import Problem, check_values
from linkmeans.data.result import Result
from linkmeans.data.row_names import RowNames

_BLOCK_CELLS = 2**22  # of the table of costs that predict holds at a time
_LEAST_SECONDS = 0.05  # for a fit inside another: enough to do small data justice
_LEARNING_SHARE = 0.5  # of the time limit of a clusterer that learns its metric


class LinkedEstimator(BaseEstimator):
    """An estimator whose ``fit`` takes links."""

    # Per-row metadata stays right when rows are subset, so it is routed without being asked for.
    # Row positions do not: they reach ``fit`` only on request.
    __metadata_request__fit: ClassVar = {"constraints": True, "partial_labels": True}

    def _check_data(self, X: Any, *, reset: bool) -> np.ndarray:
        """``X`` as a dense float array; ``reset`` records its columns, else they must match."""
        sparse_format = "csr" if get_tags(self).input_tags.sparse else False
        X = validate_data(
            self, X, reset=reset, accept_sparse=sparse_format, dtype=[np.float64, np.float32]
        )
        check_size("Rows × columns", X.shape[0] * X.shape[1], MAX_CELLS, "Use fewer of either.")
        X = X.toarray() if sparse.issparse(X) else X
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

    def predict(
        self,
        X: Any,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
        constraints: Constraints | None = None,
    ) -> Ints:
        """The best cluster of each row. Links apply only if passed here, between these rows."""
        data = self._new_rows(X)
        links = self._new_links(
            RowNames.of(X, len(data)),
            constraints,
            must_link=must_link,
            cannot_link=cannot_link,
            partial_labels=partial_labels,
        )
        if links is not None:
            return self._predict_linked(data, links)
        blocks = gen_batches(len(data), _BLOCK_CELLS // len(self.result_.centers) + 1)
        return np.concatenate([self._costs(data[rows]).argmin(axis=1) for rows in blocks])

    def _problem(self, X: Any, n_clusters: int, **knowledge: Any) -> Problem:
        """The problem that ``fit`` was given. The columns of ``X`` are recorded."""
        data = self._check_data(X, reset=True)
        return Problem(data, n_clusters, rows=RowNames.of(X, len(data)), **knowledge)

    def _new_rows(self, X: Any) -> np.ndarray:
        """Rows for the fitted model, within the limits that ``fit`` has."""
        check_is_fitted(self, "result_")
        data = self._check_data(X, reset=False)
        size = len(data) * len(self.result_.centers)
        check_size("Rows × clusters", size, MAX_ROWS_TIMES_CLUSTERS, "Pass the rows in parts.")
        return data

    def _new_links(
        self, rows: RowNames, constraints: Constraints | None, **links: Any
    ) -> Constraints | None:
        """The links between new rows, or None if none were passed."""
        if constraints is None and all(value is None for value in links.values()):
            return None
        constraints = Constraints.gather(rows, constraints, **links)
        constraints.refuse_groups_above(len(self.result_.centers))
        return constraints

    def _predict_linked(self, X: np.ndarray, links: Constraints) -> Ints:
        return cheapest_labels(self._costs(X), links)

    def _costs(self, X: np.ndarray) -> Floats:
        """(n, k) what each row costs in each cluster."""
        raise NotImplementedError


def make_rng(random_state: Any) -> np.random.Generator:
    """A generator from None, a seed, a ``RandomState`` or a ``Generator``."""
    if isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state.integers(2**63, size=4))
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))


def check_number(
    name: str,
    value: Any,
    least: float,
    *,
    whole: bool = False,
    above: bool = False,
    none: bool = False,
) -> None:
    """Refuse a parameter that is not a number of at least, or ``above``, ``least``."""
    if value is None and none:
        return
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and (value > least if above else value >= least)):
        kind = "a whole number" if whole else "a number"
        bound = f"above {least}" if above else f"of {least} or more"
        raise ValueError(f"{name} must be {kind} {bound}{', or None' * none}, not {value!r}.")


@contextmanager
def monitoring(title: str, time_limit: float | None, verbose: Any) -> Iterator[Monitor]:
    """The clock of one fit. ``verbose`` shows progress, or is a function that gets each step."""
    check_number("time_limit", time_limit, 0, above=True, none=True)
    display: Any = nullcontext(verbose or None)
    if verbose and not callable(verbose):
        from linkmeans.reporting.terminal import progress

        display = progress(title)
    with display as on_step:
        yield Monitor(time_limit, on_step)


def seconds_left(monitor: Monitor) -> float | None:
    """The ``time_limit`` of an estimator that works for another."""
    return None if monitor.remaining == np.inf else max(monitor.remaining, _LEAST_SECONDS)


def cheapest_labels(costs: Floats, constraints: Constraints) -> Ints:
    """Each row's cheapest cluster in an (n, k) table, keeping the hard links."""
    from linkmeans.algorithms.local.assignment import Assigner

    if len(constraints.soft_pairs):
        raise ValueError("predict keeps hard links only. Soft links can be passed to fit.")
    k, of_row = costs.shape[1], constraints.closure_of
    sizes = np.bincount(of_row)
    totals = group_means(costs, np.ones(len(costs)), of_row, len(sizes)) * sizes[:, None]
    return Assigner(constraints, k)(totals)[of_row]


def with_metric(problem: Problem, metric: Any, monitor: Monitor) -> Problem:
    """The ``problem`` under the parameter ``metric``: None, matrices, or a learner to be fitted."""
    if hasattr(metric, "fit"):
        learner = clone(metric)
        with monitor.stage(_LEARNING_SHARE) as clock:
            if hasattr(learner, "time_limit") and (share := seconds_left(clock)) is not None:
                check_number("time_limit", learner.time_limit, 0, above=True, none=True)
                learner.set_params(time_limit=min(share, learner.time_limit or share))
            metric = learner.fit(problem.X, constraints=problem.constraints).metric_
    return problem if metric is None else problem.replace(metric=metric)
