"""Valid labels at low cost, for callers that bring their own table of costs."""

from typing import TYPE_CHECKING

import numpy as np

from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.restoration import assign_to_centres
from linkmeans.algorithms.runtime.pieces import checkpoint
from linkmeans.data.arrays import Floats, Ints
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
        deadline: Deadline | None = None,
        backend: "Backend | None" = None,
    ) -> None:
        self.constraints = constraints
        self.n_clusters = n_clusters
        self.rng = rng or np.random.default_rng(0)
        self.deadline = deadline or Deadline()
        self.backend = backend
        # The closures that have a cannot-link, and those links as places in that list.
        self.linked, places = np.unique(constraints.closure_links, return_inverse=True)
        self._pairs = places.reshape(-1, 2)
        self._last_valid: Ints | None = None

    def __call__(self, costs: Floats, start: Ints | None = None) -> Ints:
        """Labels for an (m, k) table. They never cost more than the valid labels ``start``."""
        labels = costs.argmin(axis=1)
        linked_start = None if start is None else start[self.linked]
        labels[self.linked] = self.place(costs[self.linked], linked_start)
        return labels

    def place(self, costs: Floats, start: Ints | None = None) -> Ints:
        """The same, for the closures ``linked`` alone."""
        cheapest = costs.argmin(axis=1)
        if (cheapest[self._pairs[:, 0]] != cheapest[self._pairs[:, 1]]).all():
            return cheapest

        descent = Descent(InstanceData.of_cost_table(costs, self._pairs))
        checkpoint()
        self._load_valid_labels(descent, start)
        objective = descent.descend(self.deadline)
        self._last_valid = descent.state.labels.copy()
        if start is not None and descent.load(start) <= objective:
            descent.descend(self.deadline)
            return descent.state.labels
        return self._last_valid.copy()

    def _load_valid_labels(self, descent: Descent, start: Ints | None) -> None:
        """Labels that follow the costs if the links allow it, and else any that keep the links."""
        # Out of time, one greedy pass is enough if it happens to keep every link.
        if self.deadline.expired and descent.place_greedily():
            return
        if assign_to_centres(descent, with_grace(self.deadline)):
            return
        descent.load(self._any_valid() if start is None else start)

    def _any_valid(self) -> Ints:
        if self._last_valid is not None:
            return self._last_valid
        from linkmeans.algorithms.colouring.decision import colour  # seldom needed

        labels = colour(self.constraints, self.n_clusters, self.rng, self.deadline, self.backend)
        return labels[self.linked]
