"""Whether cannot-links and linear constraints can be kept together, by the colouring model.

Closures that no constraint tells apart form a kind, and the model only counts how many of a kind
each cluster gets. A million rows with a few heavy groups are then a model of a few variables.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.side_constraints import SideConstraints
from linkmeans.models.components import assignment_size, read_values, weighted_sum
from linkmeans.models.graph_colouring import graph_model
from linkmeans.models.linear_constraints import (
    add_limits,
    coarsened,
    largest_coefficients,
    on_members,
    solve_within_limits,
)
from linkmeans.models.solver import Backend, Solution, SolverError

MAX_PACKING_SIZE = 500_000  # variables and constraints; a back end decides nothing larger in time
_MARGIN = 1e-4  # of a constraint's largest coefficient: well above any solver's tolerance
_MARGIN_SHARE = 0.5  # of the time that is left, for the attempt with that margin
_NEARING_SECONDS = 2.0  # A valid clustering is in hand by then, and this only looks for a nearer.
_NEARING_GAP = 0.1  # of the number of closures that move


class TooLargeError(Exception):
    """The model would be too large to decide anything."""


# How a solve that is not essential may end without an answer. A licence may refuse its size.
UNDECIDED = (TimeoutError, TooLargeError, SolverError)


@dataclass(frozen=True)
class Packing:
    """Closures to be put into clusters, whatever that costs."""

    n_closures: int
    n_clusters: int
    cannot_link: Ints  # (e, 2)
    limits: SideConstraints | None

    def solve(self, backend: Backend, deadline: Deadline, near: Ints | None = None) -> Ints | None:
        """Valid labels, or None if that is proved impossible. Few differ from ``near``.

        Raises ``TimeoutError`` or ``TooLargeError`` if neither is decided.
        """
        if len(self.out_of_reach()):
            return None
        coarse = None if self.limits is None else coarsened(self.limits)
        labels = self._by_kinds(coarse, backend, deadline, near)
        if labels is None or self._keeps_limits(labels):
            return labels
        # The solver's point misses a limit by less than its tolerance.
        if coarse is not None:
            share = Deadline(_MARGIN_SHARE * deadline.remaining)
            try:
                labels = self._by_kinds(_with_margin(coarse), backend, share, near)
            except UNDECIDED:
                labels = None
            if labels is not None and self._keeps_limits(labels):
                return labels
        return self._run(
            partial(self._one_by_one, coarse, backend), self.n_closures, backend, deadline
        )

    def out_of_reach(self) -> Ints:
        """The constraints that no clustering keeps, even without links or other constraints."""
        if self.limits is None:
            return np.empty(0, np.int64)
        least, most = reach(self.limits)
        lower = self.limits.lower - self.limits.tolerance
        upper = self.limits.upper + self.limits.tolerance
        return np.flatnonzero(np.maximum(least, lower) > np.minimum(most, upper))

    def _keeps_limits(self, labels: Ints) -> bool:
        return self.limits is None or not len(self.limits.broken(labels))

    def _by_kinds(
        self,
        limits: SideConstraints | None,
        backend: Backend,
        deadline: Deadline,
        near: Ints | None,
    ) -> Ints | None:
        """Labels that keep the ``limits`` to the solver's tolerance."""
        kinds = self._kinds(limits)
        labels = self._count(kinds, limits, backend, deadline, None)
        if labels is None or near is None:
            return labels
        kinds = np.unique(kinds * self.n_clusters + near, return_inverse=True)[1]
        soon = Deadline(min(_NEARING_SECONDS, deadline.remaining))
        try:
            nearer = self._count(kinds, limits, backend, soon, near)
        except UNDECIDED:
            return labels
        return nearer if nearer is not None and self._keeps_limits(nearer) else labels

    def _kinds(self, limits: SideConstraints | None) -> Ints:
        """(m,) equal for closures that have the same coefficients and no cannot-link."""
        m, k = self.n_closures, self.n_clusters
        keys: list[Any] = [None] * m
        if limits is not None:
            entries = limits.matrix.tocoo()
            closure, cluster = np.divmod(entries.col, k)
            places = closure, entries.row.astype(np.int64) * k + cluster
            table = sparse.csr_array((entries.data, places), (m, len(limits) * k))
            table.sort_indices()
            spans = map(slice, table.indptr[:-1].tolist(), table.indptr[1:].tolist())
            keys = [table.indices[span].tobytes() + table.data[span].tobytes() for span in spans]
        for closure in np.unique(self.cannot_link).tolist():
            keys[closure] = closure
        numbers: dict[Any, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)

    def _count(
        self,
        kinds: Ints,
        limits: SideConstraints | None,
        backend: Backend,
        deadline: Deadline,
        near: Ints | None,
    ) -> Ints | None:
        """Have the model count each kind's closures in each cluster, and deal them out."""
        _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
        of_kinds = Packing(
            len(firsts),
            self.n_clusters,
            kinds[self.cannot_link],
            None if limits is None else on_members(limits, firsts),
        )
        job = partial(of_kinds._counts, counts, None if near is None else near[firsts], backend)
        table = self._run(job, len(firsts), backend, deadline)
        if table is None:
            return None
        labels = np.empty(self.n_closures, np.int64)
        clusters = np.tile(np.arange(self.n_clusters), len(firsts))
        labels[np.argsort(kinds, kind="stable")] = np.repeat(clusters, table.ravel())
        return labels

    def _run(self, job: Any, n_members: int, backend: Backend, deadline: Deadline) -> Ints | None:
        size = assignment_size(n_members, len(self.cannot_link), self.n_clusters)
        size += 0 if self.limits is None else len(self.limits)
        if size > MAX_PACKING_SIZE:
            raise TooLargeError
        return backend.run(job, size, deadline)

    def _counts(
        self, counts: Ints, near: Ints | None, backend: Backend, deadline: Deadline
    ) -> Ints | None:
        """(kinds, k) how many of each kind's ``counts`` closures go to each cluster."""
        model = graph_model(self.n_closures, self.cannot_link, self.n_clusters, counts=counts)
        add_limits(model, self.limits)
        if near is not None and self.n_clusters > 1:
            moves = np.arange(self.n_clusters) != near[:, None]
            model.nothing.expr = weighted_sum(moves.astype(float), model.y.values())
        solution = backend.open(model, integer=True).solve(deadline.remaining, gap=_NEARING_GAP)
        if solution.value is not None:
            table = read_values(model.y).round().astype(np.int64)
            p, q = self.cannot_link.T
            if (table.sum(axis=1) == counts).all() and not (table[p] * table[q]).any():
                return table
        _require_infeasible(solution, backend)
        return None

    def _one_by_one(
        self, coarse: SideConstraints | None, backend: Backend, deadline: Deadline
    ) -> Ints | None:
        """With a variable for each closure, near misses can be cut off until none is left."""
        model = graph_model(self.n_closures, self.cannot_link, self.n_clusters)
        add_limits(model, coarse)
        session = backend.open(model, integer=True)
        solution, labels = solve_within_limits(session, self.limits, deadline)
        if labels is None:
            _require_infeasible(solution, backend)
        return labels


def reach(limits: SideConstraints) -> tuple[Floats, Floats]:
    """(r,) the least and the most that each left side can be, with each closure in one cluster."""
    entries, k = limits.matrix.tocoo(), limits.n_clusters
    keys = entries.row.astype(np.int64) * limits.n_rows + entries.col // k
    keys, places = np.unique(keys, return_inverse=True)
    table = sparse.csr_array((entries.data, (places, entries.col % k)), (len(keys), k))
    if not len(keys):
        return np.zeros(len(limits)), np.zeros(len(limits))
    least, most = (
        np.bincount(keys // limits.n_rows, extreme.toarray().ravel(), len(limits))
        for extreme in (table.min(axis=1), table.max(axis=1))
    )
    return least.astype(np.float64), most.astype(np.float64)


def _with_margin(limits: SideConstraints) -> SideConstraints:
    """Narrower limits, where there is room, whose solutions are clear of the real ones."""
    margins = _MARGIN * largest_coefficients(limits)
    least, most = reach(limits)
    lower = np.where(limits.lower + margins < most, limits.lower + margins, limits.lower)
    upper = np.where(limits.upper - margins > least, limits.upper - margins, limits.upper)
    roomy = lower <= upper
    return replace(
        limits,
        lower=np.where(roomy, lower, limits.lower),
        upper=np.where(roomy, upper, limits.upper),
    )


def _require_infeasible(solution: Solution, backend: Backend) -> None:
    """A solve that gave no valid point must have proved that there is none."""
    if solution.status == "optimal":
        raise SolverError(f"The solver {backend.name!r} returned a clustering that is not valid.")
    if solution.status != "infeasible":
        raise TimeoutError("The colouring model was not solved in time.")
