"""The one door from a ``Problem`` to a ``Result``."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from numbers import Integral
from typing import Any

from scipy.sparse import issparse

from linkmeans.algorithms.degeneracy import warn_of_few_clusters
from linkmeans.algorithms.methods import METHODS, check_ingredients, methods_of
from linkmeans.algorithms.metric_learning.applying import with_metric
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_choice, check_number, make_rng
from linkmeans.data.matrices import as_dense
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, Step
from linkmeans.models.solver import Backend
from linkmeans.models.solver.usage import recording

# ConstrainedKMeans has the options of all its methods. At these values they ask for nothing, so a
# method that lacks one lets it pass.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    "effort": (1,),
    "n_jobs": (None, 1),
    "max_cuts": (21,),
    "max_stalled_cuts": (8,),
    "sifting": (True,),
    "gap_tolerance": (1e-4,),
    "solver": ("highs",),
    "solver_options": (None, {}),
}


def solve(
    problem: Problem,
    method: str = "search",
    *,
    time_limit: float | None = None,
    random_state: Any = None,
    verbose: bool | Callable[[Step], None] = False,
    **options: Any,
) -> Result:
    """Cluster a problem by one of the methods.

    Parameters
    ----------
    problem : Problem
        The rows, the number of clusters and all that is known about them.
    method : str, default="search"
        "search", "exact", "tuy" or "cop" for the least SSE; or "mixture", "fuzzy", "mpck",
        "guided" or "exemplar".
    time_limit : float, optional
        Wall seconds for the whole run, without the one-off compilation.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : bool or callable, default=False
        Show progress on stderr, or pass each `Step` to this function.
    **options
        The other parameters of the method's estimator, such as `ConstrainedKMeans`. A method
        refuses those that it cannot honour.

    Returns
    -------
    Result
        A clustering that keeps every hard constraint.

    Raises
    ------
    InfeasibleConstraintsError
        If the hard constraints are proved impossible.
    NoClusteringFoundError
        If time runs out before a valid clustering is found.
    Interrupted
        On Ctrl-C. It is a `KeyboardInterrupt` whose ``result`` is the best clustering so far.

    Examples
    --------
    >>> from linkmeans import Problem, solve
    >>> problem = Problem([[0], [1], [2], [10], [12]], 2, cannot_link=[(1, 2)])
    >>> result = solve(problem, "exact", random_state=0)
    >>> result.labels.tolist(), round(result.sse, 6), result.status
    ([0, 0, 1, 1, 1], 56.5, 'optimal')
    """
    if not isinstance(problem, Problem):
        raise ValueError(f"solve takes a linkmeans.Problem, not a {type(problem).__name__}.")
    check_choice("method", method, METHODS)
    check_number("time_limit", time_limit, 0, above=True, none=True)
    options = checked_options(method, options)
    check_ingredients(method, problem)
    if issparse(problem.given_X) and not METHODS[method].keeps_rows_sparse:
        problem = problem.replace(X=as_dense(problem.given_X, METHODS[method].title))
    if "solver" in options or "solver_options" in options:
        options["backend"] = _backend(
            options.pop("solver", "highs"), options.pop("solver_options", None)
        )
    run, rng = _load(method), make_rng(random_state)

    with _display(method, verbose) as on_step, recording() as usage:
        monitor = Monitor(time_limit, on_step, usage)
        if method in methods_of("ConstrainedKMeans"):  # Their metric defines the optimum.
            problem = with_metric(problem, options.pop("metric", None), monitor)
        result = run(problem, monitor, rng, **options)
    warn_of_few_clusters(problem, result)
    return result


def checked_options(method: str, options: dict[str, Any]) -> dict[str, Any]:
    """The method's own ``options``. Refuses a bad value, and what the method cannot honour."""
    _check_values(options)
    return _honoured(method, options)


def _check_values(options: dict[str, Any]) -> None:
    """Refuse bad values of the options that several methods share."""
    given = {name: values[0] for name, values in _NEUTRAL.items()} | options
    check_number("effort", given["effort"], 0, above=True)
    if given["effort"] == math.inf:
        raise ValueError("effort must be finite. Combine a large one with a time_limit.")
    check_number("gap_tolerance", given["gap_tolerance"], 0)
    check_number("max_cuts", given["max_cuts"], 0, whole=True, none=True)
    check_number("max_stalled_cuts", given["max_stalled_cuts"], 1, whole=True, none=True)
    n_jobs = given["n_jobs"]
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a whole number but 0, not {n_jobs!r}.")


def _honoured(method: str, options: dict[str, Any]) -> dict[str, Any]:
    """The method's own ``options``. Any other that asks for something is refused."""
    own = METHODS[method].options
    for name, value in options.items():
        if name in own or value in _NEUTRAL.get(name, ()):
            continue
        takers = [
            key for key, other in METHODS.items() if other.estimator and name in other.options
        ]
        if takers:
            raise ValueError(
                f'{name} has no effect with method="{method}"; it is for {", ".join(takers)}.'
            )
        raise ValueError(f'method="{method}" has no parameter {name}. It has {", ".join(own)}.')
    return {name: value for name, value in options.items() if name in own}


def _backend(name: str, options: dict[str, Any] | None) -> Backend:
    """A back end that the user chose is checked at once. The default must not load Pyomo yet."""
    backend = Backend(name, options)
    if name != "highs" or options:
        backend.require()
    return backend


def _load(method: str) -> Callable[..., Result]:
    """A run loads only the method that it uses."""
    module, _, function = METHODS[method].function.rpartition(".")
    return getattr(import_module(f"linkmeans.algorithms.{module}"), function)


def _display(method: str, verbose: Any) -> AbstractContextManager:
    if not verbose or callable(verbose):
        return nullcontext(verbose or None)
    from linkmeans.algorithms.runtime.progress import progress

    return progress(method)
