"""The prices λ that maximise the bound, as far as a pool of centres can tell.

This is the dual of column generation's restricted master problem, smoothed so that L-BFGS can
solve it: each hinge is rounded over ±ε, and the maximum over the pool becomes τ·log Σ exp(g/τ).
The weights of that soft maximum are a fractional choice of k centres. Nothing here bears on
validity, as any prices prove a bound. All numbers are in the units of the ``Frame``.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linkmeans.algorithms.exact.partition.ascent import ascend
from linkmeans.algorithms.exact.partition.centres import Nearby, climb, mark_distinct
from linkmeans.algorithms.exact.partition.frame import Frame
from linkmeans.algorithms.exact.partition.gains import Items, Scratch
from linkmeans.algorithms.exact.partition.lists import (
    Lists,
    evaluate_pool,
    fill_lists,
    subtract_cover,
)
from linkmeans.algorithms.exact.partition.regions import Counts
from linkmeans.algorithms.exact.partition.state import MasterState, Pool, Solution
from linkmeans.algorithms.exact.partition.triples import Triples
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.deadline import Deadline

_COOLING = 0.45  # the factor from one level to the next
# A level is done with once climbing finds little, and the fractional solution is nearly valid.
_LITTLE_SURPRISE = 2.5  # in τ
_LITTLE_IMBALANCE = 0.03
_LITTLE_MISCOUNT = 0.05
_ROUNDS_PER_LEVEL = 6  # at most, ...
_LENIENCE = 3  # ... or so many times that, if a region's price is still on its way or ...
_GREAT_IMBALANCE = 0.25  # ... the imbalance is above this

_CROWD = 50  # closures in a cluster
_WIDEST_TRUST = 0.5  # of a price's size, by which it may move in a round
_TRUST_PER_ROOT_LEVEL = 3.0
_MAX_BOOST = 1e6  # on that radius, for a price that keeps running into it
_USED = 1e-3  # the usage from which a centre counts as part of the solution
_DISTINCT = 1.5  # in τ: what moving a centre to a known one must cost, for it to be new
_CONVERGED = 0.01  # in τ: the gain at which climbing stops
_STARTS_PER_CLUSTER, _FURTHER_STARTS = 2, 30  # random closures to climb from, in each round
_MAX_ENTRIES = 50_000_000  # of the lists, at 20 bytes each, ...
_LEAST_CENTRES = 3  # ... unless that leaves fewer centres for each cluster
_CELLS_PER_CALL = 20_000_000  # of climbing, between two looks at the clock
_SHAKE = 0.15  # the deviation of a start from the centre that it is near
_TRIPLE_SIZE = 3.0  # of s, in that of its members' prices, as it starts from zero


class _Pace(NamedTuple):
    """How a round goes about its work."""

    steps: int  # of L-BFGS
    trust: float  # the share of the trust region that is used
    idle_rounds: int  # after which an unused centre leaves the pool
    promising: float  # in τ: how far below the best a new centre may be
    shakes: int  # further starts near each centre in use


_PLAIN = _Pace(steps=45, trust=1.0, idle_rounds=4, promising=1.0, shakes=0)
# Triples give g many more maxima, close together, and prices soon exploit any that the pool lacks.
_WITH_TRIPLES = _Pace(steps=100, trust=0.25, idle_rounds=16, promising=3.0, shakes=2)


class Master:
    """Rounds of L-BFGS on the prices, between which climbing renews the pool."""

    def __init__(
        self,
        items: Items,
        frame: Frame,
        counts: Counts,
        start: MasterState,
        rng: np.random.Generator,
    ) -> None:
        self.items, self.frame, self.counts, self.rng = items, frame, counts, rng
        pool = start.pool
        if len(counts) > len(start.region_prices):  # A new decision needs centres that obey it.
            used = pool.take(pool.idle == 0)
            moved = used._replace(centres=counts.obeying_last(used.centres))
            pool = pool.join(moved.take((moved.centres != used.centres).any(axis=1)))
        self.room = Scratch.allocate(items)
        self.level, self.sizes = start.level, start.sizes
        self.m, self.k = len(items.points), len(frame.kinds)
        unpriced = np.zeros(len(counts) - len(start.region_prices))
        self._of_regions = slice(self.m, self.m + len(counts))
        self._of_triples = slice(self._of_regions.stop, None)
        self._members = start.triples.members
        self.variables = np.concatenate(
            [start.prices, start.region_prices, unpriced, start.triples.prices]
        )
        self.imbalance = 1.0  # the mean by which a closure is covered too much or too little
        self.miscount = 1.0  # the most by which the centres break a decision on a region
        self.surprise = np.inf  # in τ: by how much new centres beat the pool
        self._boost = np.ones(len(self.variables))
        self._pressed = np.zeros(len(self.variables))  # the side of the trust region, or 0
        self._max_centres = len(pool.kinds)
        self._capacity = 4 * np.array([self.m, len(items.links), 0])
        self.rounds = 0  # at this level
        self.work = 0  # entries of the lists that have been evaluated
        self.pool = self._climb(pool, np.inf, Deadline())
        self.solution = Solution(self.pool.take(np.arange(0)), sparse.csr_array((0, self.m)))

    @property
    def prices(self) -> Floats:
        return self.variables[: self.m]

    @property
    def region_prices(self) -> Floats:
        return self.variables[self._of_regions]

    @property
    def triples(self) -> Triples:
        return Triples(self._members, self.variables[self._of_triples])

    @property
    def temperature(self) -> float:
        """τ."""
        return self.level * self.frame.cost / (6 * self.k)

    @property
    def smoothing(self) -> float:
        """ε. Where many closures spread over the hinge, it costs only its square."""
        crowding = min(self.m / self.k / _CROWD, 1.0)
        return 4 * self.level + 0.2 * crowding * self.level**0.5

    @property
    def best_gains(self) -> Floats:
        """For each kind, the highest smoothed g in the pool, which is above the true one."""
        return self._by_kind(self.pool.gains, self.pool.kinds)

    @property
    def is_surprised(self) -> bool:
        """Whether the last new centres beat the pool by much."""
        return self.surprise >= _LITTLE_SURPRISE

    @property
    def is_settled(self) -> bool:
        """Whether further rounds at this level are of little use."""
        valid = self.imbalance < _LITTLE_IMBALANCE and self.miscount < _LITTLE_MISCOUNT
        return (valid and not self.is_surprised) or self.is_tired

    @property
    def is_tired(self) -> bool:
        """Whether the level has had its rounds. It gets more while the prices are far off."""
        far_off = self.imbalance > _GREAT_IMBALANCE or self._pressed[self._of_regions].any()
        return self.rounds >= _ROUNDS_PER_LEVEL * (_LENIENCE if far_off else 1)

    @property
    def _pace(self) -> _Pace:
        return _WITH_TRIPLES if len(self._members) else _PLAIN

    def cool(self) -> None:
        """Go on to the next level."""
        self.level *= _COOLING
        self.rounds = 0

    def bound(self, gains: Floats) -> float:
        """(P) without the scatter, if no centre of a kind has more than its ``gains``."""
        return self._constant(self.variables) - float(self.frame.counts @ gains)

    def state(self) -> MasterState:
        prices = self.prices, self.sizes, self.region_prices
        return MasterState(*prices, self.triples, self.pool, self.level)

    def set_triples(self, triples: Triples) -> None:
        self._members, prices = triples
        others = slice(self._of_regions.stop)
        self.variables = np.append(self.variables[others], prices)
        self._boost = np.append(self._boost[others], np.ones(len(prices)))
        self._pressed = np.append(self._pressed[others], np.zeros(len(prices)))

    def run_round(self, deadline: Deadline) -> None:
        """Improve the prices, and then renew the pool."""
        self.rounds += 1
        self.improve_prices(deadline)
        self.pool = self.pool.take(self.pool.idle <= self._pace.idle_rounds)
        used = self.pool.take(self.pool.idle == 0)
        starts = used.join(self._random_starts())
        for _ in range(self._pace.shakes):
            shaken = self.rng.normal(used.centres, _SHAKE).clip(*self.frame.box)
            starts = starts.join(used._replace(centres=shaken))
        self.add_peaks(starts, deadline)

    def improve_prices(self, deadline: Deadline) -> None:
        """Within a trust region, as the pool says little about other prices."""
        if len(self.pool.kinds) > self._max_centres:
            lag = self.best_gains[self.pool.kinds] - self.pool.gains
            self.pool = self.pool.take(np.argsort(lag)[: self._max_centres])
        trust = self._pace.trust * min(_TRUST_PER_ROOT_LEVEL * self.level**0.5, _WIDEST_TRUST)
        of_regions = np.full(len(self.counts), self.frame.cost / self.k)
        of_triples = _TRIPLE_SIZE * self.sizes[self._members].min(axis=1)
        if len(of_triples):  # Only a region's price may have far to go now.
            self._boost[: self.m] = self._boost[self._of_triples] = 1
        radii = trust * self._boost * np.concatenate([self.sizes, of_regions, of_triples])
        lower, upper = self.variables - radii, self.variables + radii
        lower[self.m :] = lower[self.m :].clip(min=0)
        lists = self._list(radii[: self.m])
        held = self.counts.hold(self.pool.centres, self.pool.kinds) * self.counts.signs

        per_size = self.smoothing / self.sizes.mean()
        scales = np.concatenate(
            [per_size * self.sizes, of_regions * self.level, per_size * of_triples]
        )
        self.variables, gradient = ascend(
            lambda x: self._smoothed(x, lists, held),
            self.variables,
            lower,
            upper,
            scales,
            self._pace.steps,
            deadline,
        )
        pressed = (self.variables >= upper) * 1.0 - (self.variables <= lower)
        pressed[self.m :] *= self.variables[self.m :] > 0
        again = pressed * self._pressed > 0
        self._boost = np.where(again, 2 * self._boost, self._boost / 2).clip(1, _MAX_BOOST)
        self._pressed = pressed
        self.imbalance = float(abs(gradient[: self.m]).mean())
        self.miscount = float(gradient[self._of_regions].max(initial=0.0))
        list_length = lists.starts[-1, 0] // len(self.pool.kinds) + 1
        self._max_centres = max(_MAX_ENTRIES // list_length, _LEAST_CENTRES * self.k)
        in_use = self.pool.usage > _USED
        in_use |= self.pool.gains == self.best_gains[self.pool.kinds]
        idle = np.where(in_use, 0, self.pool.idle + 1)
        self.pool = self.pool._replace(idle=idle)
        self.solution = self._solution(lists)

    def add_peaks(self, starts: Pool, deadline: Deadline) -> None:
        """Climb from the ``starts``, and add the good and new maxima to the pool."""
        known, known_best = self.pool, self.best_gains
        peaks = self._climb(starts, _CONVERGED * self.temperature, deadline)
        lead = peaks.gains - known_best[peaks.kinds]
        self.surprise = float(lead.max(initial=0.0)) / self.temperature

        order = np.argsort(-lead)
        peaks = peaks.take(order[lead[order] > -self._pace.promising * self.temperature])
        pool = known.join(peaks._replace(usage=0 * peaks.usage, idle=0 * peaks.idle))
        places = np.column_stack([pool.kinds, self.counts.hold(pool.centres, pool.kinds)])
        cells = np.unique(places, axis=0, return_inverse=True)[1].ravel()
        radii = _DISTINCT * self.temperature / pool.masses.clip(min=1e-9)
        kept = np.ones(len(cells), np.int64)
        mark_distinct(pool.centres, cells, radii, len(known.kinds), kept)
        self.pool = pool.take(kept > 0)

    def _solution(self, lists: Lists) -> Solution:
        starts = lists.starts[:, 0]
        entries = lists.shares[: starts[-1]], lists.closures[: starts[-1]], starts
        used = np.flatnonzero(self.pool.idle == 0)
        shares = sparse.csr_array(entries, (len(starts) - 1, self.m))[used]
        shares.eliminate_zeros()
        return Solution(self.pool.take(used), shares)

    def _constant(self, variables: Floats) -> float:
        of_regions = variables[self._of_regions] @ (self.counts.signs * self.counts.limits)
        return float(variables[: self.m].sum() + of_regions - variables[self._of_triples].sum())

    def _smoothed(self, variables: Floats, lists: Lists, held: Floats) -> tuple[float, Floats]:
        """The smoothed bound and its gradient. It sets the pool's gains and usage."""
        pool, tau, counts = self.pool, self.temperature, self.frame.counts
        gains = pool.gains
        self.work += lists.starts[-1, 0]
        evaluate_pool(
            self.items,
            variables[: self.m],
            variables[self._of_triples],
            self.smoothing,
            pool.kinds,
            pool.load_prices,
            lists,
            gains,
            self.room,
        )
        gains += held @ variables[self._of_regions]
        best = self._by_kind(gains, pool.kinds)
        weights = np.exp((gains - best[pool.kinds]) / tau)
        totals = np.bincount(pool.kinds, weights)
        pool.usage[:] = weights * (counts / totals)[pool.kinds]

        gradient = np.ones(len(variables))
        gradient[self._of_triples] = -1
        subtract_cover(lists, pool.usage, gradient, gradient[self._of_triples])
        gradient[self._of_regions] = self.counts.signs * self.counts.limits - pool.usage @ held
        soft_maxima = best + tau * np.log(totals)
        return self._constant(variables) - float(counts @ soft_maxima), gradient

    def _by_kind(self, gains: Floats, kinds: Ints) -> Floats:
        if len(self.frame.counts) == 1:
            return gains.max(initial=-np.inf, keepdims=True)
        best = np.full(len(self.frame.counts), -np.inf)
        np.maximum.at(best, kinds, gains)
        return best

    def _random_starts(self) -> Pool:
        count = _STARTS_PER_CLUSTER * self.k + _FURTHER_STARTS
        centres = self.items.points[self.rng.integers(self.m, size=count)]
        return Pool.of(centres, self.rng.choice(self.frame.kinds, count))

    def _climb(self, starts: Pool, least_gain: float, deadline: Deadline) -> Pool:
        """The centres after climbing. Those for which time ran out gain −∞."""
        pool = Pool._make(field.copy() for field in starts)
        cells = self.counts.cells(pool.centres, pool.kinds)
        gains = np.full(len(cells), -np.inf)
        nearby = Nearby.allocate(self.items, self.prices, self.triples, self.smoothing)
        at_once = 1 + _CELLS_PER_CALL // self.items.points.size
        for first in range(0, len(cells), at_once):
            if deadline.expired:
                break
            some = slice(first, first + at_once)
            climb(
                self.items,
                self.prices,
                self.triples,
                self.smoothing,
                least_gain,
                pool.centres[some],
                pool.kinds[some],
                pool.load_prices[some],
                cells[some],
                gains[some],
                pool.masses[some],
                nearby,
                self.room,
            )
        held = self.counts.hold(pool.centres, pool.kinds)
        return pool._replace(gains=gains + held @ (self.counts.signs * self.region_prices))

    def _list(self, radii: Floats) -> Lists:
        """Each centre's closures, as long as the prices stay within their ``radii``."""
        pool = self.pool
        reach = radii + self.smoothing
        if self.items.max_load_price > 0:  # ν moves too.
            reach = reach + self.items.loads * np.median(radii)
        self._capacity[2] = max(self._capacity[2], 4 * len(self._members))
        while True:
            lists = Lists.allocate(len(pool.kinds), *self._capacity)
            done = fill_lists(
                self.items,
                self.prices,
                self.triples,
                self.smoothing,
                reach,
                pool.centres,
                pool.kinds,
                pool.load_prices,
                lists,
                self.room,
            )
            if done == len(pool.kinds):
                return lists
            self._capacity = 2 * (lists.starts[done] * len(pool.kinds) // done + self._capacity)
