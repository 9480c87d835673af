"""What every clustering method returns: plain data that pickles."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.problem import Problem

if TYPE_CHECKING:
    from linkmeans.data.certificate import Certificate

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
    """One line of a run's history. Values that a stage does not have are None."""

    stage: str  # "search", "descent", "cut", "bound", ...
    seconds: float  # since the fit began
    incumbent: float  # the best objective so far
    lower_bound: float | None = None
    sse: float | None = None  # at this step's own point, such as a cut's centre
    lp_value: float | None = None


@dataclass(frozen=True)
class Result:
    """A clustering that keeps every hard constraint, and what is known about it."""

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
    certificate: "Certificate | None" = None
    cuts: list[tuple[Ints, float]] = field(default_factory=list)  # closure labels and γ of each
    timings: dict[str, float] = field(default_factory=dict)  # seconds by part of the method

    @classmethod
    def of(cls, problem: Problem, labels: Ints, **fields: Any) -> "Result":
        """Evaluate row ``labels`` on the raw data, and refuse them if they break a hard link."""
        links = problem.constraints
        if any(len(broken) for broken in links.broken(labels)):
            raise AssertionError("The labels break a hard constraint. This is a bug in linkmeans.")
        broken_soft: list[Any] = [
            (
                *links.soft_pairs[link].tolist(),
                "must" if links.soft_together[link] else "cannot",
                float(links.soft_weights[link]),
            )
            for link in np.flatnonzero(links.broken_soft(labels))
        ]
        sse, penalty = problem.sse(labels), problem.penalty(labels)
        if fields.get("lower_bound") is not None:
            fields["lower_bound"] = float(np.clip(fields["lower_bound"], 0.0, sse + penalty))
        return cls(
            labels=labels,
            centers=problem.centers(labels),
            sse=sse,
            penalty=penalty,
            broken_soft_links=broken_soft,
            **fields,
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
