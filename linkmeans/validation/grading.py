"""How far anyone's clustering can be from the best one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.algorithms.solve import solve
from linkmeans.data.arrays import Ints
from linkmeans.data.problem import Problem
from linkmeans.data.ranges import is_representable
from linkmeans.data.result import BOUND_ROUNDING, Result, relative_gap


@dataclass(frozen=True)
class Grade:
    """The graded labels' figures, beside the ``best`` clustering that the exact method found."""

    sse: float
    objective: float  # with the penalties of soft links
    broken_must_link: Ints  # (c, 2) rows
    broken_cannot_link: Ints
    best: Result
    representable: bool = True  # False if the objective underflows, and so proves nothing

    @property
    def valid(self) -> bool:
        return not (len(self.broken_must_link) or len(self.broken_cannot_link))

    @property
    def lower_bound(self) -> float:
        """Zero if there is none, or if the graded labels show it to be false."""
        bound = self.best.lower_bound or 0.0
        refuted = self.valid and bound > self.objective * (1 + BOUND_ROUNDING)
        return 0.0 if refuted else bound

    @property
    def gap(self) -> float | None:
        """The most that any valid clustering saves, as a share; None if the labels break a link."""
        if not self.valid:
            return None
        if not self.representable:
            return 1.0
        return relative_gap(self.objective, self.lower_bound)


def grade_labels(problem: Problem, labels: Any, **options: Any) -> Grade:
    """Rate ``labels``, one a row and from any tool, against a proved bound.

    ``options`` go to ``solve(problem, "exact")``: ``time_limit``, ``random_state``, ...
    """
    codes = _cluster_numbers(problem, labels)
    best = solve(problem, "exact", **options)
    sse = problem.sse(codes)
    broken = problem.constraints.broken(codes)
    objective = sse + problem.penalty(codes)
    representable = is_representable(problem, codes, objective)
    return Grade(sse, objective, *broken, best, representable)


def _cluster_numbers(problem: Problem, labels: Any) -> Ints:
    if not problem.shared_metric:  # A cluster's number says which metric it has.
        return problem.check_labels(labels)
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
