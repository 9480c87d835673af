"""The problem and the result of a fit, from either of the two ways to name one."""

from typing import Any

import numpy as np

from linkmeans.data.named_metrics import metric_name
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.row_names import RowNames

_NOT_ITS_PROBLEM = (
    "The result is not of this problem: the data, the number of clusters, the weights or the "
    "constraints differ from those of the fit. Pass the fitted estimator and its data instead."
)


def problem_and_result(model: Any, X: Any) -> tuple[Problem, Result]:
    """From a fitted estimator or pipeline and its data, or from a ``Problem`` and its result."""
    if isinstance(model, Problem):
        if not isinstance(X, Result):
            raise TypeError(f"A Problem goes with its Result, not with a {type(X).__name__}.")
        return _as_solved(model, X), X
    result = result_of(model)
    if isinstance(model, Result) or isinstance(X, Result):
        raise TypeError("Pass a fitted estimator and its data, or a Problem and its Result.")
    if not is_pipeline(model):
        return model.problem(X), result
    transformed = model[:-1].transform(X) if len(model) > 1 else X
    problem = problem_and_result(model[-1], transformed)[0]
    # Most transformers drop a data frame's index, which names the rows.
    return problem.replace(rows=RowNames.of(X, problem.n_rows)), result


def result_of(model: Any) -> Result:
    """The result of a fitted estimator or pipeline. A ``Result`` stands for itself."""
    if isinstance(model, Result):
        return model
    estimator = final_estimator(model)
    if not hasattr(estimator, "problem"):
        raise TypeError(
            f"Expected a clustering estimator of linkmeans, not {type(model).__name__}."
        )
    if not hasattr(estimator, "result_"):
        raise ValueError(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")
    return estimator.result_


def final_estimator(model: Any) -> Any:
    """The last step of a pipeline, or else the ``model`` itself."""
    return final_estimator(model[-1]) if is_pipeline(model) else model


def is_pipeline(model: Any) -> bool:
    return hasattr(model, "steps")


def _as_solved(problem: Problem, result: Result) -> Problem:
    """The ``problem`` in the metric of the ``result``, which a fit may have learned."""
    shape = (problem.n_rows, problem.n_clusters, problem.given_X.shape[1])
    if shape != (len(result.labels), *result.centers.shape):
        raise ValueError(_NOT_ITS_PROBLEM)
    same_factors = np.array_equal(problem.factors, result.factors)  # type: ignore[arg-type]
    if not same_factors or problem.metric_name != metric_name(result.metric):
        problem = problem.replace(metric=result.metric)
    if result.method == "exemplar":  # It adds its labels to the links, and may drop conflicts.
        problem = problem.replace(constraints=result.constraints)
    if not (result.is_of(problem) and _has_same_hard_links(problem, result)):
        raise ValueError(_NOT_ITS_PROBLEM)
    if any(constraint.hard for constraint in problem.broken(result.labels)):
        raise ValueError(_NOT_ITS_PROBLEM)
    return problem


def _has_same_hard_links(problem: Problem, result: Result) -> bool:
    """They leave no trace in the objective, which is all that ``is_of`` compares."""
    given, kept = problem.constraints, result.constraints
    if kept is None:
        return True
    same_closures = np.array_equal(given.closure_of, kept.closure_of)
    return same_closures and np.array_equal(given.closure_links, kept.closure_links)
