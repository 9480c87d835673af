"""Local search over clusterings of the closures: the Python side of the kernels in ``moves``."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from linkmeans.algorithms.local import moves
from linkmeans.algorithms.local.geometry import WideGeometry
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.limits import Limits
from linkmeans.algorithms.local.state import (
    ANY_NUMBER,
    UNPLACED,
    InstanceArrays,
    MinSumMessages,
    ScoredCuts,
    State,
)
from linkmeans.algorithms.runtime.compiled import read_only
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

_CALLS_PER_CHECK = 10  # that the objective really falls, lest moves cycle on rounding errors
LEAST_GAIN = 1e-13  # of the objective: a smaller gain may be a rounding error
LEAST_REPAIR_GAIN = 1e-9  # of a row's cost, as the objective is infinite while a link is broken
_PENALTY_GROWTH = 0.3  # of the first penalty, each time that a link is found broken
# In rows' costs. They start slowly, so that the early passes are nearly plain min-sum.
_REINFORCEMENTS = np.linspace(0, 1, 10) ** 2
_COLD_PASSES = np.zeros(100)  # the most in one call; a repair gives up after as many
_PASSES_PER_SCREENING = 3  # after which its estimates hide too many moves
NO_PASSES = np.zeros(0)
NO_CUTS = ScoredCuts(np.empty((0, 0, 0)), np.empty(0))


class Descent:
    """One clustering of the closures, and the moves that improve it. One thread may use it.

    ``limited_descent.new_descent`` makes one that keeps size limits and side constraints too.
    """

    def __init__(self, data: Closures | InstanceData) -> None:
        self.data = data if isinstance(data, InstanceData) else InstanceData.of_closures(data)
        self.arrays = InstanceArrays._make(map(read_only, self.data.arrays))
        self.state = State.allocate(self.arrays, self.data.means, self.data.n_clusters)
        self.limits = self._allocate_limits()
        self.multipliers = np.zeros(0)  # the limits' prices, which placement and repair start from
        self.objective = math.inf  # as last evaluated, without ``data.floor``
        self.to_beat = math.inf  # A descent that will not get below this may end early.
        self._passes_per_call = int(moves.WORK_PER_CALL / self.data.sweep_work) + 1
        if self.data.is_screened:
            self._passes_per_call = min(self._passes_per_call, _PASSES_PER_SCREENING)

    @property
    def row_cost(self) -> float:
        """What a typical row costs at its centre: the unit of penalties and temperatures."""
        return float(self.state.own_cost.sum() or self.data.ceiling) / self.data.n_rows

    @property
    def centres(self) -> Floats:
        """(k, d) a copy of the present centres."""
        return self.state.geometry.get_centres()

    def run(
        self,
        labels: Ints,
        deadline: Deadline,
        cuts: Floats | None = None,
        max_moves: int | None = None,
    ) -> tuple[Ints, float]:
        """Xia's routine of section 4.2.1: pivot and swap from valid ``labels`` to a local minimum.

        No move is made that violates one of the (c, m, k) ``cuts``. With ``max_moves`` the
        descent ends at that point of its path. Returns the labels and their objective.
        """
        self.load(labels)
        if max_moves != 0:
            self.state.moves_left[0] = ANY_NUMBER if max_moves is None else max_moves
            self.descend(deadline, thorough=True, cuts=cuts)
            self.state.moves_left[0] = ANY_NUMBER
        return self.state.labels.copy(), self.objective

    def load(
        self, labels: Ints | int, centres: Floats | None = None, greedy: bool = False
    ) -> float:
        """Start from ``labels``, and return their objective: infinity if they are not valid.

        An ``UNPLACED`` closure goes to the nearest of ``centres``. If ``greedy``, it goes to the
        nearest one that no cannot-link blocks, if there is any; the most linked go first.
        """
        self.state.labels[:] = labels
        if centres is not None:
            self.state.geometry.set_centres(centres)
        if self.data.is_screened and np.min(labels) == UNPLACED:
            self._screen()
        self._relax_hard_links(self.data.ceiling if greedy else 0.0)
        return self._evaluate()

    def place_greedily(self, centres: Floats | None = None) -> bool:
        """Place every closure anew in one greedy pass. Returns whether that is valid."""
        return self.load(UNPLACED, centres, greedy=True) < math.inf

    def descend(
        self, deadline: Deadline, thorough: bool = False, cuts: Floats | None = None
    ) -> float:
        """Move closures and chains of the present valid clustering until no move pays.

        ``thorough`` is as for ``moves.sweep_chains``. Returns the objective.
        """
        scored_cuts = self._score(cuts)
        self.state.penalty[:] = self.arrays.price
        least_gain = LEAST_GAIN * self.objective
        self._wake_all()
        # The count of moves left tells whether anything has moved since an earlier moment.
        at_last_waking = self._moves_left
        at_last_chains = None
        for call in itertools.count(1):
            if deadline.expired:
                break
            pivoting = self._pivot(least_gain, scored_cuts)
            after_pivots = self._moves_left
            if after_pivots == 0:
                break
            if call % _CALLS_PER_CHECK == 0 and not self._has_fallen():
                break
            if pivoting:
                continue
            if after_pivots != at_last_chains:
                at_last_chains = after_pivots
                self._sweep_chains(deadline, thorough, least_gain, scored_cuts)
            if self._moves_left in (0, at_last_waking):
                break
            if self._moves_left == after_pivots:
                # A local minimum, unless the distance bounds hide a move.
                self._wake_all()
                at_last_waking = self._moves_left
        return self._evaluate()

    def pass_messages(self, deadline: Deadline) -> None:
        """Let linked closures agree on clusters by min-sum. Hard links may stay broken."""
        if len(self.arrays.partner) == 0:
            return
        messages = self._messages
        messages.cluster.fill(0)
        messages.value.fill(0.0)
        self._wake_all()
        for part in self._in_calls(self.row_cost * _REINFORCEMENTS, deadline):
            changes = moves.min_sum(
                self.arrays, self.state, self.limits, messages, part, self.data.ceiling
            )
            if changes == 0:
                break

    def repair(self, deadline: Deadline, penalty: float, temperatures: Floats = NO_PASSES) -> bool:
        """Sweep at any ``temperatures``, then cold until no hard link is broken, or give up.

        Breaking a link costs ``penalty`` at first, and more while it stays broken. Returns whether
        the clustering is valid.
        """
        self._relax_hard_links(penalty)
        # With two clusters, turning whole components around beats chasing the clashes.
        cold = _COLD_PASSES if self.data.n_clusters > 2 else NO_PASSES
        self._sweep_relaxed(deadline, penalty, np.concatenate([temperatures, cold]))
        if self.data.sides is not None:
            self._orient_components(*self.data.sides)
        return self._evaluate() < math.inf

    def sweep_briefly(self, deadline: Deadline, n_passes: int) -> None:
        """At most so many cold passes, for a clustering that need not be a local minimum."""
        self._sweep_relaxed(deadline, 0.0, _COLD_PASSES[:n_passes])

    def _screen(self) -> None:
        """Bring any estimates of the distances up to date."""
        if isinstance(self.state.geometry, WideGeometry):
            self.state.geometry.screen()

    def _allocate_limits(self) -> Limits | None:
        assert self.data.limits is None, "Limits need limited_descent.new_descent."
        return None

    def _pivot(self, least_gain: float, cuts: ScoredCuts) -> bool:
        """Cold passes that keep all constraints. Returns whether the last still moved a closure."""
        passes = _COLD_PASSES[: self._passes_per_call]
        return moves.sweep(self.arrays, self.state, self.limits, passes, 0.0, least_gain, cuts) > 0

    def _sweep_relaxed(self, deadline: Deadline, penalty: float, temperatures: Floats) -> int:
        """A pass at each temperature, until a cold one has no event. Returns the last's events."""
        events = 0
        if deadline.expired:  # Waking alone takes long with many centres.
            return events
        self._wake_all()
        growth = _PENALTY_GROWTH * penalty
        least_gain = LEAST_REPAIR_GAIN * self.row_cost
        for part in self._in_calls(temperatures, deadline):
            events = moves.sweep(
                self.arrays, self.state, self.limits, part, growth, least_gain, NO_CUTS
            )
            if events == 0 and part[-1] == 0:
                break
        return events

    def _sweep_chains(
        self, deadline: Deadline, thorough: bool, least_gain: float, cuts: ScoredCuts
    ) -> None:
        """One pass of chains over all closures, in as many calls as it takes."""
        if len(self.arrays.partner) == 0:
            return
        self.state.chained.fill(False)
        closure = 0
        while closure < len(self.state.labels) and not deadline.expired:
            closure = moves.sweep_chains(
                self.arrays,
                self.state,
                self.limits,
                closure,
                moves.WORK_PER_CALL,
                self.data.distance_work,
                thorough,
                least_gain,
                cuts,
            )

    def _orient_components(self, component: Ints, side: Ints) -> None:
        """Of each component's two valid colourings, take the one that most of its rows have now."""
        labels, sizes = self.state.labels, self.data.sizes
        votes_to_flip = np.bincount(component, np.where(labels == side, -sizes, sizes))
        labels[:] = np.where(votes_to_flip[component] > 0, 1 - side, side)

    def _score(self, cuts: Floats | None) -> ScoredCuts:
        if cuts is None or len(cuts) == 0:
            return NO_CUTS
        labels = self.state.labels
        scores = cuts[:, np.arange(len(labels)), labels].sum(axis=1)
        return ScoredCuts(np.require(cuts, np.float64, ["C", "W"]), scores)

    def _evaluate(self) -> float:
        self.objective = moves.evaluate(self.arrays, self.state, self.limits)
        return self.objective

    def _has_fallen(self) -> bool:
        """Whether the objective is lower than when it was last evaluated."""
        before = self.objective
        return self._evaluate() < before

    def _wake_all(self) -> None:
        """Drop the distance bounds, so that the next sweep looks at every closure."""
        self.state.drift_limit.fill(-np.inf)
        self._screen()

    def _relax_hard_links(self, penalty: float) -> None:
        """Let a sweep break a hard link at this ``penalty`` for each row of its lighter end."""
        self.state.penalty[:] = self.arrays.price
        np.multiply(
            self.arrays.penalty_scale, penalty, out=self.state.penalty, where=self.data.hard
        )

    def _in_calls(self, schedule: Floats, deadline: Deadline) -> Iterator[Floats]:
        """The ``schedule`` of passes in parts, each short enough for one call of a kernel."""
        for start in range(0, len(schedule), self._passes_per_call):
            if deadline.expired:
                return
            self._screen()
            yield schedule[start : start + self._passes_per_call]

    @property
    def _moves_left(self) -> int:
        return int(self.state.moves_left[0])

    @cached_property
    def _messages(self) -> MinSumMessages:
        n_links = len(self.arrays.partner)
        return MinSumMessages(np.empty(n_links, np.int64), np.empty(n_links))
