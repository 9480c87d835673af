"""What the estimators share: scikit-learn's conventions for data, seeds, links and progress."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import validate_data

from linkmeans.algorithms.monitor import Monitor
from linkmeans.data.arrays import Floats, Ints, group_means
from linkmeans.data.constraints import Constraints
from linkmeans.data.limits import MAX_CELLS, check_size


class LinkedEstimator(BaseEstimator):
    """An estimator whose ``fit`` takes links."""

    # Per-row metadata stays right when rows are subset, so it is routed without being asked for.
    # Row positions do not: they reach ``fit`` only on request.
    __metadata_request__fit: ClassVar = {"constraints": True, "partial_labels": True}

    def _check_data(self, X: Any, *, reset: bool) -> np.ndarray:
        """``X`` as a dense float array; ``reset`` records its columns, else they must match."""
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32])
        if sparse.issparse(X):
            check_size("Rows × columns", X.shape[0] * X.shape[1], MAX_CELLS, "Use fewer columns.")
            return X.toarray()
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinkedPredictor(LinkedEstimator):
    """One whose ``predict`` takes links too; row positions only directly, never by routing."""

    __metadata_request__predict: ClassVar = {
        "constraints": True,
        "partial_labels": True,
        "must_link": UNUSED,
        "cannot_link": UNUSED,
    }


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


def cheapest_labels(costs: Floats, constraints: Constraints | None, **links: Any) -> Ints:
    """For ``predict``: each row's cheapest cluster in an (n, k) table, keeping any links given."""
    if constraints is None and all(value is None for value in links.values()):
        return costs.argmin(axis=1)
    from linkmeans.algorithms.assignment import Assigner

    constraints = Constraints.gather(len(costs), constraints, **links)
    if len(constraints.soft_pairs):
        raise ValueError("predict keeps hard links only. Soft links can be passed to fit.")
    k, of_row = costs.shape[1], constraints.closure_of
    constraints.refuse_groups_above(k)
    sizes = np.bincount(of_row)
    totals = group_means(costs, np.ones(len(costs)), of_row, len(sizes)) * sizes[:, None]
    return Assigner(constraints, k)(totals)[of_row]
