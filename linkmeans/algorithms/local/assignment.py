"""Valid labels at low cost, for callers that bring their own table of costs."""

from typing import TYPE_CHECKING

import numpy as np

from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline

if TYPE_CHECKING:
    from linkmeans.models.solver import Backend

_GRACE_SECONDS = 0.3  # past a deadline, as there is no answer without a first valid clustering


def with_grace(deadline: Deadline, reserve: float = 0.0) -> Deadline:
    """A deadline for reaching a first valid clustering: it always has a moment left."""
    return Deadline(max(deadline.remaining - reserve, 0.0) + _GRACE_SECONDS)


class Assigner:
    """Gives each must-link closure a cluster so that every cannot-link is kept.

    The total cost is the least possible for two clusters, and otherwise low. Soft links are not
    looked at. Impossible constraints raise on the first call.
    """

    def __init__(
        self,
        constraints: Constraints,
        n_clusters: int,
        rng: np.random.Generator | None = None,
        monitor: Monitor | None = None,
        backend: "Backend | None" = None,
    ) -> None:
        self.constraints, self.n_clusters, self.backend = constraints, n_clusters, backend
        self.rng = rng or np.random.default_rng(0)
        self.monitor = monitor or Monitor()
        self.linked, places = np.unique(constraints.closure_links, return_inverse=True)
        self._pairs = places.reshape(-1, 2)
        self._last: Ints | None = None

    def __call__(self, costs: Floats, start: Ints | None = None) -> Ints:
        """Labels for an (m, k) table. They never cost more than the valid labels ``start``."""
        labels = costs.argmin(axis=1)
        labels[self.linked] = self.place(
            costs[self.linked], None if start is None else start[self.linked]
        )
        return labels

    def place(self, costs: Floats, start: Ints | None = None) -> Ints:
        """The same, for the rows ``linked`` of the table alone."""
        cheapest = costs.argmin(axis=1)
        if (cheapest[self._pairs[:, 0]] != cheapest[self._pairs[:, 1]]).all():
            return cheapest

        descent = Descent(self._as_closures(costs))
        checkpoint()
        # Out of time, one greedy pass is enough if it happens to keep every link.
        hurried = self.monitor.expired and descent.load(-1, avoid=True) < np.inf
        if not hurried and not descent.place(with_grace(self.monitor)):
            descent.load(self._any_valid() if start is None else start)
        objective = descent.descend(self.monitor)
        self._last = descent.state.labels.copy()
        if start is not None and descent.load(start) <= objective:
            descent.descend(self.monitor)
            return descent.state.labels
        return self._last.copy()

    def _any_valid(self) -> Ints:
        if self._last is not None:
            return self._last
        from linkmeans.algorithms.colouring.decision import colour

        labels = colour(self.constraints, self.n_clusters, self.rng, self.monitor, self.backend)
        return labels[self.linked]

    def _as_closures(self, costs: Floats) -> Closures:
        """A table of costs is problem (26) without coordinates, the costs being the scatter."""
        m, k = costs.shape
        least, extra, total = costs.min(axis=1), np.empty((k, m)), 0.0
        for part in pieces(k, m):
            extra[part] = costs[:, part].T - least
            total += extra[part].sum(where=np.isfinite(extra[part]))
        for part in pieces(k, m):
            extra[part][~np.isfinite(extra[part])] = 2 * total + 1
        return Closures(
            n_clusters=k,
            of_row=np.arange(m),
            weights=np.ones(m),
            means=np.empty((k, m, 0)),
            scatter=extra,
            cannot_link=self._pairs,
            soft_pairs=np.empty((0, 2), np.int64),
            soft_costs=np.empty(0),
            soft_base=0.0,
        )
