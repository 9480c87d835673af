"""How far anyone's clustering can be from the best one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.algorithms.solve import solve
from linkmeans.data.arrays import Ints
from linkmeans.data.problem import BrokenConstraint, Problem
from linkmeans.data.result import BOUND_ROUNDING, Result, relative_gap


@dataclass(frozen=True)
class Grade:
    """The graded labels' figures, beside the ``best`` clustering that the exact method found."""

    sse: float
    objective: float  # with the penalties of soft links
    broken: list[BrokenConstraint]
    best: Result
    representable: bool = True  # False if the objective underflows, and so proves nothing

    @property
    def valid(self) -> bool:
        return not any(constraint.hard for constraint in self.broken)

    @property
    def broken_must_link(self) -> Ints:
        return self._broken_pairs("must")

    @property
    def broken_cannot_link(self) -> Ints:
        return self._broken_pairs("cannot")

    @property
    def broken_limits(self) -> list[str]:
        """The names of the size limits and side constraints that the labels break."""
        return [constraint.kind for constraint in self.broken if not constraint.rows]

    def _broken_pairs(self, kind: str) -> Ints:
        pairs = [link.rows for link in self.broken if link.hard and link.rows and link.kind == kind]
        return np.array(pairs, np.int64).reshape(-1, 2)

    @property
    def lower_bound(self) -> float:
        """Zero if there is none, or if the graded labels show it to be false."""
        bound = self.best.lower_bound or 0.0
        refuted = self.valid and bound > self.objective * (1 + BOUND_ROUNDING)
        return 0.0 if refuted else bound

    @property
    def gap(self) -> float | None:
        """The most that any valid clustering saves, as a share; None for invalid labels."""
        if not self.valid:
            return None
        if not self.representable:
            return 1.0
        return relative_gap(self.objective, self.lower_bound)


def grade_labels(problem: Problem, labels: Any, **options: Any) -> Grade:
    """Rate a clustering from any tool against a proved bound.

    Parameters
    ----------
    problem : Problem
        What was to be clustered.
    labels : array-like of shape (n_rows,)
        Any values, at most k distinct ones. Where a metric, a size limit or a side constraint
        tells the clusters apart, they are the clusters' numbers.
    **options
        Those of ``solve(problem, "exact")``, such as ``time_limit``.

    Returns
    -------
    Grade
        With the labels' ``sse`` and ``objective``; ``valid``, ``broken_must_link``,
        ``broken_cannot_link`` and ``broken_limits``; the ``lower_bound`` and their ``gap`` to it,
        which is None unless they are valid; and ``best``, the exact method's own `Result`.

    Examples
    --------
    >>> from linkmeans import Problem, validation
    >>> problem = Problem([[0], [1], [2], [10], [12]], 2, cannot_link=[(1, 2)])
    >>> grade = validation.grade_labels(problem, list("aabab"))
    >>> grade.valid, round(grade.gap, 2)
    (True, 0.49)
    """
    codes = _cluster_numbers(problem, labels)
    best = solve(problem, "exact", **options)
    sse = problem.sse(codes)
    objective = sse + problem.penalty(codes)
    representable = problem.is_representable(codes, objective)
    return Grade(sse, objective, problem.broken(codes), best, representable)


def _cluster_numbers(problem: Problem, labels: Any) -> Ints:
    if not problem.closures.interchangeable:
        try:
            return problem.check_labels(labels)
        except ValueError as error:
            raise ValueError(
                f"{error} The clusters have different metrics or limits, and a label says which."
            ) from None
    values = np.asarray(problem.rows.align(labels, "labels"), dtype=object)
    if values.shape != (problem.n_rows,):
        raise ValueError(f"Expected {problem.n_rows} labels, one a row; got shape {values.shape}.")
    codes, names = pd.factorize(values)
    if (codes < 0).any():
        raise ValueError(f"Row {codes.argmin()} has no label. Every row needs one to be graded.")
    if len(names) > problem.n_clusters:
        raise ValueError(
            f"The labels name {len(names)} clusters, but n_clusters is {problem.n_clusters}."
        )
    return codes.astype(np.int64)
