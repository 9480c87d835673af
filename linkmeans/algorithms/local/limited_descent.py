"""The descent under size limits and side constraints."""

import math
from functools import cached_property

import numpy as np
from scipy import sparse

from linkmeans.algorithms.local.descent import (
    LEAST_GAIN,
    LEAST_REPAIR_GAIN,
    NO_CUTS,
    NO_PASSES,
    Descent,
)
from linkmeans.algorithms.local.duals import SmoothedDual
from linkmeans.algorithms.local.exchanges import NARROW, PACKING, WIDE, exchange
from linkmeans.algorithms.local.first_fit import first_fit
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.limits import LimitArrays, Limits
from linkmeans.algorithms.local.state import UNPLACED
from linkmeans.algorithms.local.transport import Transport
from linkmeans.algorithms.runtime.compiled import read_only
from linkmeans.data.arrays import Floats
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

# At a stiffness of one row's cost, a price undoes an excess in about one pass. Clusters of more
# closures than this can bear more, and need it lest their centres drift off meanwhile.
_SOFT_SIZE = 200
_COLD_PASSES = np.zeros(250)  # after which the limits are 10¹² times as stiff

_PRICING_PASSES = 10  # that bring the multipliers near enough for packing
_PACKING_ROUNDS = 100  # An excess may have to wander through many clusters, a few rounds for each.
_PACKING_STIFFENING = 3.0  # in each round; slowly enough for the cheap swaps to come first
_LEAST_PACKING_PENALTY = 0.1  # in rows' costs; few swaps cost less

_REPRICINGS = 2  # in a descent: at its start, and once its first exchanges have moved the centres
_SMOOTHING = 0.1  # of the dual, in rows' costs; the candidates need no finer prices

_OVERSHOOT = 0.7  # of a centre's step in Lloyd's method: over-relaxation, which saves steps
_LEAST_LLOYD_GAIN = 1e-4  # of the SSE, in a step; exchanges are the quicker way to the rest
_LEAST_EXCHANGE_GAIN = 5e-6  # of the objective, in a round; a large problem always has a little
_HOPEFUL_STEPS = 20  # Gains shrink, so all later steps seldom gain more than so many of the last.


def new_descent(data: Closures | InstanceData) -> Descent:
    """A descent that keeps all hard constraints of the problem."""
    if isinstance(data, Closures):
        data = InstanceData.of_closures(data)
    return Descent(data) if data.limits is None else LimitedDescent(data)


class LimitedDescent(Descent):
    """It repairs limits by prices, and improves a valid clustering by exchanges."""

    limits: Limits

    def __init__(self, data: InstanceData) -> None:
        super().__init__(data)
        self.multipliers = self.limits.multiplier
        self.limits.still[0] = data.needs_repricing

    def place_greedily(self, centres: Floats | None = None) -> bool:
        """The heaviest closures go first, and among equals the most linked."""
        state, given = self.state, self.limits.given
        if centres is not None:
            state.geometry.set_centres(centres)
        self._screen()
        state.labels[:] = UNPLACED
        state.penalty[:] = self.arrays.price
        order = np.lexsort((-np.diff(self.arrays.first_link), -given.loads))
        needed = given.lower[: self.data.n_clusters].clip(min=0).sum()
        first_fit(self.arrays, state, self.limits, order, given.loads.sum() - needed)
        return self._evaluate() < math.inf

    def descend(
        self, deadline: Deadline, thorough: bool = False, cuts: Floats | None = None
    ) -> float:
        """Exchanges take the place of pivots, which they include if those are candidates."""
        scored_cuts = self._score(cuts)
        self.state.penalty[:] = self.arrays.price
        self.limits.relaxed[0] = False
        least_gain = LEAST_GAIN * self.objective
        reach = WIDE if self.data.coarse_loads else NARROW
        self._wake_all()
        repricings = _REPRICINGS if self.data.needs_repricing else 0
        while not deadline.expired and self._moves_left > 0:
            if repricings > 0:
                repricings -= 1
                self._reprice(deadline)
            before = self.objective
            if thorough:  # Pivots and exchanges skip closures by different margins.
                self._wake_all()
                self._pivot(least_gain, scored_cuts)
                self._wake_all()
            if self._moves_left > 0:
                self._screen()
                exchange(self.arrays, self.state, self.limits, reach, least_gain, scored_cuts)
            if self._moves_left > 0:
                self._sweep_chains(deadline, thorough, least_gain, scored_cuts)
            if not self._is_promising(before, self._evaluate(), _LEAST_EXCHANGE_GAIN):
                break
        return self.objective

    def pass_messages(self, deadline: Deadline) -> None:
        self._relax_limits()
        super().pass_messages(deadline)

    def repair(self, deadline: Deadline, penalty: float, temperatures: Floats = NO_PASSES) -> bool:
        """After any annealing, transport finds the prices, and sweeps mend what is still broken."""
        self._relax_hard_links(penalty)
        if len(temperatures) > 0:
            self._relax_limits()
            self._sweep_relaxed(deadline, penalty, temperatures)
        if self.data.suits_transport:
            self._lloyd(deadline)
            if self.objective < math.inf:
                return True
        self._relax_limits()
        if self.data.coarse_loads:
            self._pack(deadline, penalty)
        else:
            self._sweep_relaxed(deadline, penalty, _COLD_PASSES)
        return self._evaluate() < math.inf

    @cached_property
    def _dual(self) -> SmoothedDual:
        given = self.limits.given
        units = np.sqrt(given.scale)
        matrix = sparse.diags_array(units) @ given.matrix(self.data.n_clusters)
        return SmoothedDual(matrix, units * given.lower, units * given.upper)

    def _reprice(self, deadline: Deadline) -> None:
        """The multipliers of the best fractional assignment to the present centres, roughly."""
        distances = self.data.means.distances_to(self.centres)
        costs = self.arrays.weights[:, None] * distances + self.arrays.scatter.T
        scaled = self._dual.multipliers(costs / self.row_cost, [_SMOOTHING], deadline)
        self.multipliers[:] = scaled * self.row_cost * np.sqrt(self.limits.given.scale)
        self._wake_all()

    def _lloyd(self, deadline: Deadline) -> None:
        """Lloyd's method, with each assignment a transportation problem."""
        state = self.state
        transport = Transport(self.arrays, state, self.limits)
        last_sse = math.inf
        while True:
            last_centres = self.centres
            self._screen()
            transport.assign(deadline)
            self._evaluate()
            sse = state.own_cost.sum()
            if deadline.expired or not self._is_promising(last_sse, sse, _LEAST_LLOYD_GAIN):
                return
            last_sse = sse
            if transport.stale_steps == 0:
                centres = self.centres
                state.geometry.set_centres(centres + _OVERSHOOT * (centres - last_centres))

    def _pack(self, deadline: Deadline, penalty: float) -> None:
        """Meet limits that single moves overshoot, by swaps of closures of nearly equal loads.

        New multipliers would only chase the overshoot, so they are frozen after a few passes.
        """
        least_gain = LEAST_REPAIR_GAIN * self.row_cost
        events = self._sweep_relaxed(deadline, penalty, _COLD_PASSES[:_PRICING_PASSES])
        for _ in range(_PACKING_ROUNDS):
            if events == 0 or deadline.expired:
                break
            self.limits.stiffen_broken(_PACKING_STIFFENING, _LEAST_PACKING_PENALTY * self.row_cost)
            self._wake_all()
            exchange(self.arrays, self.state, self.limits, PACKING, least_gain, NO_CUTS)
            events = self._sweep_relaxed(deadline, penalty, _COLD_PASSES[:1])

    def _is_promising(self, before: float, after: float, least_share: float) -> bool:
        """Whether a step gained enough for another, and for hope of getting below ``to_beat``."""
        gain = before - after
        return gain > least_share * after and after - _HOPEFUL_STEPS * gain < self.to_beat

    def _relax_limits(self) -> None:
        cluster_size = len(self.state.labels) / self.data.n_clusters
        self.limits.relax(self.row_cost * max(math.sqrt(cluster_size / _SOFT_SIZE), 1.0))

    def _allocate_limits(self) -> Limits:
        assert self.data.limits is not None
        return Limits.allocate(LimitArrays._make(map(read_only, self.data.limits)))
