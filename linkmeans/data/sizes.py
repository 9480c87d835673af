"""Limits on each cluster's load, and the plain reasons for which they can be impossible."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from linkmeans.data.arrays import LARGEST_WHOLE, Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.errors import InfeasibleConstraintsError
from linkmeans.data.side_constraints import SideConstraints, outside, rounding_tolerance
from linkmeans.data.wording import counted


@dataclass(frozen=True, eq=False)
class SizeLimits:
    """The loads of cluster j's rows, or closures, add up to between lower[j] and upper[j]."""

    loads: Floats  # (n,)
    lower: Floats  # (k,)
    upper: Floats  # (k,) infinite where there is no limit
    tolerance: float  # by which a load that keeps its limits may miss them

    @classmethod
    def given(cls, size_min: Any, size_max: Any, loads: Floats, k: int) -> "SizeLimits | None":
        """The user's limits, checked. None if there are none."""
        if size_min is None and size_max is None:
            return None
        lower = _per_cluster(0 if size_min is None else size_min, "size_min", k)
        upper = _per_cluster(np.inf if size_max is None else size_max, "size_max", k)
        if (lower > upper).any():
            j = np.argmax(lower > upper)
            raise ValueError(f"size_min is {lower[j]:.10g}, above the size_max of {upper[j]:.10g}.")
        if np.isinf(lower).any():
            raise ValueError("size_min must be finite.")
        return cls(loads, lower, upper, rounding_tolerance(loads))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"size[{j}]" for j in range(len(self.lower)))

    def values(self, labels: Ints) -> Floats:
        """(k,) each cluster's load."""
        return np.bincount(labels, self.loads, len(self.lower)).astype(np.float64)

    def broken(self, labels: Ints) -> Ints:
        """The clusters whose loads are outside their limits."""
        return outside(self.values(labels), self.lower, self.upper, self.tolerance)

    def contracted(self, closure_of: Ints, n_closures: int) -> "SizeLimits":
        """The same limits on the closures."""
        loads = np.bincount(closure_of, self.loads, n_closures).astype(np.float64)
        return replace(self, loads=loads)

    def as_side_constraints(self) -> SideConstraints:
        """One named constraint for each cluster, which is how the models state the limits."""
        k = len(self.lower)
        return SideConstraints(
            n_clusters=k,
            names=self.names,
            matrix=sparse.csr_array(sparse.kron(self.loads[None], sparse.eye_array(k), "csr")),
            lower=np.where(self.lower > 0, self.lower, -np.inf),
            upper=self.upper,
            tolerance=np.full(k, self.tolerance),
        )

    @cached_property
    def step(self) -> int:
        """The greatest common divisor of whole loads, and 0 if they are not whole."""
        if (self.loads % 1).any() or self.loads.sum() > LARGEST_WHOLE:
            return 0
        return int(np.gcd.reduce(self.loads.astype(np.int64)))

    @property
    def tightness(self) -> float:
        """From 0 for limits that leave all freedom, to 1 for those that fix every load."""
        total = self.loads.sum()
        return float(max(self.lower.sum() / total, total / self.upper.sum()))

    def tightened(self) -> "SizeLimits":
        """Limits that allow the same clusterings, rounded to what whole loads can add up to."""
        step = self.step
        if step == 0:
            return self
        lower = step * np.ceil((self.lower - self.tolerance) / step).clip(min=0)
        return replace(
            self, lower=lower, upper=step * np.floor((self.upper + self.tolerance) / step)
        )

    def refuse_if_plainly_impossible(self, links: Constraints) -> None:
        """Raise if the totals do not fit, or a closure is too heavy. Packing is left to methods."""
        self._refuse_totals()
        closures = self.contracted(links.closure_of, links.n_closures)
        heaviest = int(closures.loads.argmax())
        if closures.loads[heaviest] > self.upper.max() + self.tolerance:
            self._refuse_closure(heaviest, closures.loads[heaviest], links)
        n_loaded, n_needy = np.count_nonzero(closures.loads), np.sum(self.lower > self.tolerance)
        if n_loaded < n_needy:
            raise _impossible(
                f"size_min asks for a load in {n_needy} clusters, but the rows that have one form "
                f"only {counted(int(n_loaded), 'must-link group')}",
                "Ask for fewer clusters, or set size_min to 0.",
            )

    def _refuse_totals(self) -> None:
        k, total, tight = len(self.lower), self.loads.sum(), self.tightened()
        slack = k * self.tolerance
        if (self.loads == 1).all():
            there_is = f"there are {counted(len(self.loads), 'row')}"
        else:
            there_is = f"the loads add up to {total:,.10g}"
        step, mean = self.step, total / k
        least_max = step * np.ceil(mean / step) if step else mean
        most_min = step * np.floor(mean / step) if step else mean
        if tight.upper.sum() < total - slack:
            raise _impossible(
                f"size_max leaves room for {tight.upper.sum():,.10g} in {counted(k, 'cluster')}, "
                f"but {there_is}",
                f"Raise size_max to at least {least_max:.10g}, or ask for more clusters."
                if np.ptp(self.upper) == 0
                else f"Raise size_max by at least {total - tight.upper.sum():.10g} in all.",
            )
        if tight.lower.sum() > total + slack:
            raise _impossible(
                f"size_min asks for {tight.lower.sum():,.10g} in {counted(k, 'cluster')}, "
                f"but {there_is}",
                f"Lower size_min to at most {most_min:.10g}, or ask for fewer clusters."
                if np.ptp(self.lower) == 0
                else f"Lower size_min by at least {tight.lower.sum() - total:.10g} in all.",
            )
        if (tight.lower > tight.upper).any():
            j = np.argmax(tight.lower > tight.upper)
            raise _impossible(
                f"a cluster's load is a multiple of {step}, and none lies between "
                f"{self.lower[j]:.10g} and {self.upper[j]:.10g}",
                f"Lower size_min to {tight.upper[j]:.10g}, or raise size_max to "
                f"{tight.lower[j]:.10g}.",
            )

    def _refuse_closure(self, closure: int, load: float, links: Constraints) -> None:
        rows = np.flatnonzero(links.closure_of == closure)
        too_much = f"a load of {load:,.10g}, and size_max allows {self.upper.max():,.10g}"
        remedy = f"Raise size_max to at least {load:.10g}"
        index = links.rows.index if links.rows.by_label else None
        if len(rows) == 1:
            raise _impossible(f"one row has {too_much}", f"{remedy}.", lone_rows=rows, index=index)
        inside = links.closure_of[links.must_link[:, 0]] == closure
        raise _impossible(
            f"must-links join {len(rows):,} rows with {too_much}",
            f"{remedy}, or remove one of these links.",
            must_link=links.must_link[inside].tolist(),
            index=index,
        )


def _impossible(reason: str, remedy: str, **witness: Any) -> InfeasibleConstraintsError:
    return InfeasibleConstraintsError(reason, remedy=remedy, **witness)


def _per_cluster(limit: Any, name: str, k: int) -> Floats:
    wanted = f"{name} must be one number, or one for each of the {k} clusters"
    given = np.asarray(limit)
    if given.dtype.kind not in "iuf":
        raise ValueError(f"{wanted}, not {limit!r}.")
    if given.shape not in ((), (k,)):
        raise ValueError(f"{wanted}, but has the shape {given.shape}.")
    if not (given >= 0).all():
        raise ValueError(f"{name} cannot be negative or NaN, but is {limit!r}.")
    return np.full(k, given, np.float64)
