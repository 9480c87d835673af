"""What every clustering method returns: plain data that pickles."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.certificate import Certificate
from linkmeans.data.constraints import Constraints
from linkmeans.data.named_metrics import as_rows
from linkmeans.data.problem import Problem

BOUND_ROUNDING = 1e-7  # relative; a bound further above a real clustering is false
_SAME_FIGURE = 1e-9  # relative; the same sums may be added in another order

StopReason = Literal[
    "converged",  # the method's own rule: more work is unlikely to pay
    "proved",
    "max_cuts",
    "max_stalled_cuts",
    "no_uncut_point",  # Tuy's loop found no integer point left to descend from, without a proof
    "max_iter",
    "bound_stalled",  # the bound cannot be improved further at this size
    "time_limit",
    "interrupted",
]


@dataclass(frozen=True)
class Step:
    """One line of a run's history. Values that a stage does not have are None.

    Attributes
    ----------
    stage : str
        Such as "search", "descent", "cut" or "bound".
    seconds : float
        Since the fit began.
    incumbent, lower_bound : float
        The best objective so far, and the best bound on it.
    sse : float
        At this step's own point, such as a cut's centre.
    lp_value : float
        The optimum of a cut's LP.
    """

    stage: str
    seconds: float
    incumbent: float
    lower_bound: float | None = None
    sse: float | None = None
    lp_value: float | None = None


@dataclass(frozen=True)
class Result:
    """A clustering that keeps every hard constraint, and what is known about it.

    Attributes
    ----------
    method : str
        The method that found it.
    labels : ndarray of shape (n_rows,)
        Each row's cluster.
    centers : ndarray of shape (k, d)
        The clusters' means; zero for an empty cluster. Under a named metric they are given in the
        data's own columns, and ``centroids`` holds the means of the points that were clustered.
    sse, penalty, objective : float
        The sum of squared errors, the price of the broken soft links, and their sum.
    broken_soft_links : list of (row, row, "must" or "cannot", weight)
        Rows are positions.
    stop_reason : str
        Why the run ended, such as "converged", "proved" or "time_limit".
    history : list of Step
        The run's progress, and ``seconds`` its wall time.
    status : {"optimal", "feasible"}
        "optimal" only if the gap is proved to be within the tolerance.
    lower_bound, gap : float or None
        A bound on the objective of any valid clustering, and the share that it leaves unproved.
    bound_source : {"certificate", "solver", "enumeration"} or None
        What the bound rests on.
    bound_ignores : str or None
        The constraints that the bound leaves out, such as "size limits". It holds all the same,
        but may be far below the optimum.
    solver : str or None
        The name and version of the back end, if one was used.
    certificate : Certificate or None
        The proof, which anyone can check.
    cuts, timings : list, dict
        For Tuy's method: where each cut was made, and the seconds of each part.
    metric : ndarray of shape (d, d) or (k, d, d), str or None
        The metric in which the SSE is measured.
    constraints : Constraints
        The links that the labels were held to, by position. They are the problem's own, but that
        the method "exemplar" adds its labels and may drop conflicts.
    model : object or None
        What the methods "mixture", "fuzzy", "mpck" and "exemplar" fitted. It holds no rows.
    figures : dict
        The method's own figures, such as the log-likelihood.
    shortfall : str or None
        The method's own account of why it has fewer real clusters than were asked for.

    Examples
    --------
    >>> from linkmeans import Problem, solve
    >>> result = solve(Problem([[0], [2], [10]], 2, soft_must_link=[(1, 2, 0.1)]), random_state=0)
    >>> result.sse, result.broken_soft_links, result.gap
    (2.0, [(1, 2, 'must', 0.1)], None)
    """

    method: str
    labels: Ints  # (n,)
    centers: Floats  # (k, d)
    sse: float
    penalty: float  # of the broken soft links
    broken_soft_links: list[tuple[int, int, str, float]]  # (row, row, "must" or "cannot", weight)
    stop_reason: StopReason
    history: list[Step]
    seconds: float
    status: Literal["optimal", "feasible"] = "feasible"
    lower_bound: float | None = None  # on the objective
    # What the bound rests on: a certificate that anyone can check, or a back end's word.
    bound_source: Literal["certificate", "solver", "enumeration"] | None = None
    bound_ignores: str | None = None
    solver: str | None = None
    certificate: Certificate | None = None
    cuts: list[tuple[Ints, float]] = field(default_factory=list)  # closure labels and γ of each
    timings: dict[str, float] = field(default_factory=dict)  # seconds by part of the method
    metric: Floats | str | None = None  # in which the SSE is measured, as ``Problem`` takes it
    centroids: Floats | None = field(default=None, repr=False)  # only under a named metric
    factors: Floats | None = field(default=None, repr=False)  # of the metric, as in ``Problem``
    constraints: Constraints | None = field(default=None, repr=False)
    model: Any = field(default=None, repr=False)
    figures: dict[str, Any] = field(default_factory=dict)
    shortfall: str | None = None

    @classmethod
    def of(cls, problem: Problem, labels: Ints, **fields: Any) -> "Result":
        """Evaluate row ``labels`` on the raw data, and refuse them if they break a hard constraint.

        Every method ends here, so this is also where a bound that cannot hold is dropped.
        """
        broken = problem.broken(labels)
        if any(constraint.hard for constraint in broken):
            raise AssertionError("The labels break a hard constraint. This is a bug in linkmeans.")
        broken_soft: list[Any] = [(*link.rows, link.kind, link.weight) for link in broken]
        metric = problem.metric
        if metric is not None and problem.shared_metric:
            metric = metric[0]
        name, centroids = problem.metric_name, problem.centers(labels)
        result = cls(
            labels=labels,
            centers=as_rows(centroids, name),
            sse=problem.sse(labels),
            penalty=problem.penalty(labels),
            broken_soft_links=broken_soft,
            metric=name or metric,
            centroids=None if name is None else centroids,
            factors=problem.factors,
            constraints=problem.constraints.by_position(),
            **fields,
        )
        bound, objective = result.lower_bound, result.objective
        if bound is None:
            return result
        if not problem.is_representable(labels, objective):
            return result._without_bound(
                "The objective is too small or too large for floating point, so nothing is proved. "
                "Rescale the data, or remove the rows that lie far from all others."
            )
        if not bound <= objective * (1 + BOUND_ROUNDING):
            return result._without_bound(
                f"The lower bound {bound:.10g} is false, as a valid clustering costs "
                f"{objective:.10g}. The clustering stands, but nothing is proved."
            )
        return replace(result, lower_bound=float(np.clip(bound, 0.0, objective)))

    def is_of(self, problem: Problem) -> bool:
        """Whether ``problem`` gives these labels this objective, and so is the one solved."""
        if (problem.n_rows, problem.n_clusters) != (len(self.labels), len(self.centers)):
            return False
        figures = problem.sse(self.labels), problem.penalty(self.labels)
        return bool(np.allclose(figures, (self.sse, self.penalty), rtol=_SAME_FIGURE, atol=0))

    def _without_bound(self, cause: str) -> "Result":
        warnings.warn(cause, stacklevel=3)
        return replace(
            self,
            status="feasible",
            stop_reason="bound_stalled" if self.stop_reason == "proved" else self.stop_reason,
            lower_bound=None,
            bound_source=None,
            bound_ignores=None,
            certificate=None,
            history=[replace(step, lower_bound=None) for step in self.history],
        )

    @property
    def objective(self) -> float:
        return self.sse + self.penalty

    @property
    def gap(self) -> float | None:
        """The share of the objective that the bound leaves unproved."""
        return None if self.lower_bound is None else relative_gap(self.objective, self.lower_bound)


def relative_gap(objective: float, lower_bound: float) -> float:
    """(objective − bound) / objective, and zero for an objective of zero."""
    return max(objective - lower_bound, 0.0) / objective if objective > 0 else 0.0
