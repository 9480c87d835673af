"""What the size limits and side constraints cost, estimated by a search without them."""

import warnings
from dataclasses import dataclass
from typing import Any

from linkmeans.algorithms.degeneracy import FewClustersWarning
from linkmeans.algorithms.diagnostics.solved import problem_and_result
from linkmeans.algorithms.solve import solve
from linkmeans.data.errors import NoClusteringFoundError

_SHARE_OF_FIT = 0.5  # of the fit's own time, which the estimate may take
_ALWAYS_AFFORDABLE = 1.0  # seconds


@dataclass(frozen=True)
class LimitCost:
    """An estimate of what the limits add to the objective.

    Attributes
    ----------
    with_limits, without_limits : float
        The objective of the fit, and the least that was found without limits, but with the links.
        The second is None if there was no time to tell.
    cut_short : bool
        Whether that search ran out of time, so that the limits may cost more.
    """

    with_limits: float
    without_limits: float | None = None
    cut_short: bool = False


def limit_cost(model: Any, X: Any, *, time_limit: float | None = None) -> LimitCost:
    """Estimate what the size limits and side constraints cost, by a search without them.

    Parameters
    ----------
    model : estimator, Pipeline or Problem
        A fitted clustering, or the problem that was solved.
    X : array-like of shape (n_rows, n_features), or Result
        The data that ``fit`` was given, or the result of the problem.
    time_limit : float, optional
        Wall seconds. In any case it takes at most a second, or half the time of a longer fit.

    Returns
    -------
    LimitCost
        With the objectives ``with_limits`` and ``without_limits``.

    Examples
    --------
    >>> from linkmeans import ConstrainedKMeans, reporting
    >>> X = [[0], [1], [2], [10]]
    >>> model = ConstrainedKMeans(2, size_max=2, random_state=0).fit(X)
    >>> reporting.limit_cost(model, X)
    LimitCost(with_limits=32.5, without_limits=2.0, cut_short=False)
    """
    problem, result = problem_and_result(model, X)
    objective = result.objective
    if not problem.has_limits:
        return LimitCost(objective, objective)
    seconds = max(_ALWAYS_AFFORDABLE, _SHARE_OF_FIT * result.seconds)
    if time_limit is not None:
        seconds = min(seconds, time_limit)
    if seconds <= 0:
        return LimitCost(objective, cut_short=True)

    try:
        with warnings.catch_warnings():  # The fit itself has warned already.
            warnings.simplefilter("ignore", FewClustersWarning)
            found = solve(problem.without_limits(), time_limit=seconds, random_state=0)
    except NoClusteringFoundError:
        return LimitCost(objective, cut_short=True)
    cut_short = found.stop_reason == "time_limit"
    if cut_short and found.objective >= objective:
        return LimitCost(objective, cut_short=True)
    return LimitCost(objective, min(found.objective, objective), cut_short)
