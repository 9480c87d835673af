"""From an optimum of (25), which may be fractional, to a clustering that no cut excludes."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from linkmeans.algorithms.feasibility import any_valid_labels
from linkmeans.algorithms.local.assignment import Assigner
from linkmeans.algorithms.local.descent import NO_PASSES, Descent
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.moves import CUT_SLACK
from linkmeans.algorithms.local.restoration import anneal_within_links
from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import InfeasibleConstraintsError, NoClusteringFoundError
from linkmeans.data.problem import Problem
from linkmeans.models.contests import link_components
from linkmeans.models.linear_constraints import normalised
from linkmeans.models.solver import Backend
from linkmeans.models.step_lengths import blocked_moves, misses_after_moves, scores

# The widths of the random costs in successive retries, against shares of at most 1.
_NOISE_LEVELS = (1.5, 2, 4, 8, 16)
_MAX_REPAIRS = 100  # moves, after which a fresh rounding is the better chance
_SOLVER_SECONDS = 5.0  # for a clustering within the limits, where single moves reach none


class Rounding:
    """Rounds within the cannot-links, and repairs what that breaks of the cuts and the limits."""

    def __init__(
        self, problem: Problem, rng: np.random.Generator, deadline: Deadline, backend: Backend
    ) -> None:
        self.problem = problem
        self.closures = problem.closures
        self.rng = rng
        self.deadline = deadline
        self.backend = backend
        self.assigner = Assigner(problem.constraints, problem.n_clusters, rng, deadline, backend)
        self.component = link_components(self.closures.cannot_link, len(self.closures))
        limits = self.closures.linear_constraints
        self.limits = None if limits is None else normalised(limits)  # to weigh as much as cuts

    def uncut(
        self, point: Floats, inverse_steps: Floats, cuts: Floats, valid: Ints, by_solver: bool
    ) -> Ints | None:
        """A valid clustering near the (m, k) ``point``, or None if that keeps failing.

        Halves say little, so there the newest cut's ``inverse_steps`` take the point's place.
        Each retry shakes the point harder, which also moves whole chains of linked closures.
        ``valid`` is any valid clustering. The limits are at last restored ``by_solver``.
        """
        halved = self._halved(point)
        point = np.where(halved[:, None], inverse_steps, point)
        rounded = self._round(-point, valid, halved)
        labels = self._repair(rounded, cuts)
        for noise in _NOISE_LEVELS:
            if labels is not None or self.deadline.expired:
                break
            costs = noise * self.rng.random(point.shape) - point
            labels = self._repair(self._round(costs, valid, halved), cuts)
        if labels is not None or not by_solver or self.closures.keeps_limits(rounded):
            return labels
        soon = Deadline(min(_SOLVER_SECONDS, self.deadline.remaining))
        try:
            return self._repair(any_valid_labels(self.problem, soon, self.backend, rounded), cuts)
        except (NoClusteringFoundError, InfeasibleConstraintsError):  # ``valid`` refutes the latter
            return None

    def _halved(self, point: Floats) -> Bools:
        """(m,): the components of the links in which no closure has more than half of a cluster."""
        if self.limits is not None or self.problem.n_clusters == 2:
            return np.zeros(len(point), bool)
        return ~np.isin(self.component, self.component[point.max(axis=1) > 0.5])

    def _round(self, costs: Floats, valid: Ints, halved: Bools) -> Ints:
        """Labels of low (m, k) ``costs`` that keep the cannot-links.

        Halves keep any links, so they are no guide to a colouring, which may be hard to find. The
        ``halved`` closures start from ``valid`` in its cheapest numbering, and move one by one.
        """
        if not halved.any():
            return self.assigner(costs, valid)
        k = self.problem.n_clusters
        of_clusters = np.zeros((k, k))
        np.add.at(of_clusters, valid[halved], costs[halved])
        _, numbers = linear_sum_assignment(of_clusters)
        descent = Descent(InstanceData.of_cost_table(costs, self.closures.cannot_link))
        descent.load(np.where(halved, numbers[valid], valid))
        anneal_within_links(descent, self.deadline, NO_PASSES)
        moved = descent.state.labels
        settled = np.arange(k) != moved[:, None]
        return self.assigner(np.where(halved[:, None], settled, costs), moved)

    def _repair(self, labels: Ints, cuts: Floats) -> Ints | None:
        """Make the move that reduces the total violation most, until none is left."""
        labels = labels.copy()
        for _ in range(_MAX_REPAIRS):
            shortfalls = 1 - scores(cuts, labels)
            if (shortfalls <= CUT_SLACK).all() and self.closures.keeps_limits(labels):
                return labels
            after = np.where(blocked_moves(self.closures, labels), np.inf, 0.0)  # (m, k)
            if self.limits is not None:
                after += misses_after_moves(self.limits, labels)
            # A move changes a score by at most 1, so the cuts that score 2 or more play no part.
            for cut in np.flatnonzero(shortfalls > -1):
                given_up = cuts[cut, np.arange(len(labels)), labels]
                after += (shortfalls[cut] + given_up[:, None] - cuts[cut]).clip(min=0)
            closure, cluster = np.unravel_index(after.argmin(), after.shape)
            staying = after[closure, labels[closure]]
            if after[closure, cluster] >= staying - CUT_SLACK or self.deadline.expired:
                break
            labels[closure] = cluster
        return None
