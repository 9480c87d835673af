"""Local search over clusterings of the closures: Xia's descent, and ways to reach a valid start."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from linkmeans.algorithms.local import moves
from linkmeans.algorithms.local.moves import MOVES_LEFT
from linkmeans.algorithms.local.state import Space, State
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline
from linkmeans.data.graphs import adjacency, two_sides

_WORK_PER_CALL = 4e8  # about 0.1 s, after which Python gets to see Ctrl-C and the clock
_CALLS_PER_CHECK = 10  # that the objective really falls, lest moves cycle on rounding errors
_COLD = np.zeros(100)
_LOYALTIES = np.linspace(0, 1, 10) ** 2
_NO_CUTS = (np.empty((0, 0, 0)), np.empty(0))


class Terrain:
    """What all searches on the same closures share, and none changes."""

    def __init__(self, closures: Closures) -> None:
        self.closures = closures
        k, (_, m, d) = closures.n_clusters, closures.means.shape
        pairs = np.concatenate([closures.cannot_link, closures.soft_pairs])
        prices = np.concatenate([np.full(len(closures.cannot_link), np.inf), closures.soft_costs])
        links = adjacency(pairs, m)
        degrees = np.diff(links.first_link)
        # How many typical rows each closure counts for, and at least one.
        typical = closures.weights.sum() / len(closures.of_row)
        self.bulk = np.maximum(closures.weights / typical, 1.0)
        self.space = Space(
            means=closures.means,
            weights=closures.weights,
            scatter=closures.scatter,
            first_link=links.first_link,
            partner=links.partner,
            reverse=links.reverse,
            price=prices[links.pair],
            strength=np.minimum(self.bulk[pairs[:, 0]], self.bulk[pairs[:, 1]])[links.pair],
            order=np.argsort(-degrees * (degrees >= k), kind="stable"),
        )
        self.hard = np.isinf(self.space.price)
        self.sides = two_sides(closures.cannot_link, m) if k == 2 else None
        # More than any clustering costs, so a penalty this high acts as a ban.
        self.ceiling = float(2 * (closures.total + np.abs(closures.soft_costs).sum())) or 1.0
        # The penalty that no clustering avoids. Objectives here leave it out.
        self.floor = max(closures.soft_base + closures.soft_costs.clip(max=0).sum(), 0.0)
        self.sweep_work = m * (k * (d + 8) + 100) + 16 * len(pairs)


class Descent:
    """One clustering of the closures, and the moves that improve it. One thread may use it."""

    def __init__(self, closures: Closures | Terrain) -> None:
        self.terrain = closures if isinstance(closures, Terrain) else Terrain(closures)
        self.closures = self.terrain.closures
        self.space = Space._make(map(_frozen, self.terrain.space))
        k, (_, m, d), e = self.closures.n_clusters, self.space.means.shape, len(self.space.partner)
        self.state = State(
            labels=np.zeros(m, np.int64),
            centres=np.zeros((k, d)),
            columns=np.zeros((d, k)),
            mass=np.zeros(k),
            spent=np.zeros(m),
            rival=np.zeros(m, np.int64),
            lead=np.zeros(m),
            horizon=np.zeros(m),
            due=np.zeros(m),
            stirred=np.zeros(m, bool),
            travelled=np.zeros(k),
            anchors=np.zeros((k, d)),
            penalty=np.zeros(e),
            claim=np.zeros(e, np.int64),
            distance=np.zeros(k),
            cost=np.zeros(k),
            shift=np.zeros((k, d)),
            influx=np.zeros(k),
            chain=np.zeros(m, np.int64),
            target=np.full(m, -1, np.int64),
            counters=np.array([-1, 0], np.int64),
            random=np.zeros(1, np.uint64),
        )
        self.objective = math.inf
        self._passes_per_call = int(_WORK_PER_CALL / self.terrain.sweep_work) + 1

    def run(
        self,
        labels: Ints,
        clock: Deadline,
        cuts: Floats | None = None,
        max_moves: int | None = None,
    ) -> tuple[Ints, float]:
        """Xia's routine of section 4.2.1: pivot and swap from valid ``labels`` to a local minimum.

        No move is made that violates one of the (c, m, k) ``cuts``. With ``max_moves`` the
        descent ends at that point of its path. Returns the labels and their objective.
        """
        self.load(labels)
        if max_moves != 0:
            self.state.counters[MOVES_LEFT] = max_moves or -1
            self.descend(clock, thorough=True, cuts=cuts)
            self.state.counters[MOVES_LEFT] = -1
        return self.state.labels.copy(), self.objective

    def load(self, labels: Ints | int, centres: Floats | None = None, avoid: bool = False) -> float:
        """Start from ``labels``, where -1 stands for the nearest of ``centres``.

        With ``avoid`` it stands for the nearest one that no cannot-link blocks, if there is any.
        """
        self.state.labels[:] = labels
        if centres is not None:
            self.state.centres[:] = centres
        self._set_penalties(self.terrain.ceiling if avoid else 0.0)
        return self._evaluate()

    def descend(self, clock: Deadline, thorough: bool = False, cuts: Floats | None = None) -> float:
        """Pivot and swap the present valid clustering until no move pays."""
        space, state, counters = self.space, self.state, self.state.counters
        limits = _NO_CUTS
        if cuts is not None and len(cuts):
            scores = cuts[:, np.arange(len(state.labels)), state.labels].sum(axis=1)
            limits = np.require(cuts, np.float64, ["C", "W"]), scores
        noise = 1e-13 * self.objective
        cold = _COLD[: self._passes_per_call]
        state.penalty[:] = space.price
        # The move counter when all closures were last woken, and when swaps were last tried.
        woken, swapped = self._wake(), None
        for call in itertools.count(1):
            if clock.expired:
                break
            moving = moves.sweep(space, state, cold, 0.0, noise, *limits)
            now = counters[MOVES_LEFT]
            if now == 0:
                break
            if call % _CALLS_PER_CHECK == 0 and self.objective <= self._evaluate():
                break
            if moving:
                continue
            if now != swapped and len(space.partner):
                swapped, at = now, 0
                while at < len(state.labels) and not clock.expired:
                    at = moves.swap(space, state, at, _WORK_PER_CALL, thorough, noise, *limits)
                if counters[MOVES_LEFT] == 0:
                    break
            if counters[MOVES_LEFT] == woken:
                break
            if counters[MOVES_LEFT] == now:
                woken = self._wake()
        return self._evaluate()

    def place(self, clock: Deadline, centres: Floats | None = None) -> bool:
        """Assign every closure to ``centres``, keeping the hard links. Returns if that worked."""
        if not clock.expired:
            if self.load(-1, centres) < math.inf:
                return True
            self.negotiate(clock)
            if self.repair(clock, self.scale):
                return True
        greedy = self.load(-1, centres, avoid=True)
        return greedy < math.inf or self.repair(clock, self.terrain.ceiling)

    def negotiate(self, clock: Deadline) -> None:
        """Let linked closures agree on clusters by messages. Hard links may stay broken."""
        if not len(self.space.partner):
            return
        self.state.claim.fill(0)
        self.state.penalty.fill(0.0)
        self._wake()
        for part in self._in_calls(self.scale * _LOYALTIES, clock):
            if not moves.negotiate(self.space, self.state, part, self.terrain.ceiling):
                break

    def repair(self, clock: Deadline, penalty: float, temperatures: Floats = _COLD[:0]) -> bool:
        """Sweep at any ``temperatures``, then cold until no hard link is broken, or give up.

        Breaking a link costs ``penalty`` at first, and more while it stays broken.
        """
        space, state = self.space, self.state
        self._set_penalties(penalty)
        self._wake()
        # With two clusters, turning whole components around beats chasing the clashes.
        cold = _COLD[: 0 if self.closures.n_clusters <= 2 else None]
        for part in self._in_calls(np.concatenate([temperatures, cold]), clock):
            busy = moves.sweep(space, state, part, 0.3 * penalty, 1e-9 * self.scale, *_NO_CUTS)
            if not busy and part[-1] == 0:
                break
        if self.terrain.sides is not None:
            component, side = self.terrain.sides
            votes = np.bincount(component, self.terrain.bulk * ((state.labels ^ side) - 0.5))
            state.labels[:] = side ^ (votes > 0)[component]
        return self._evaluate() < math.inf

    @property
    def scale(self) -> float:
        """What a typical row costs at its centre: the unit of penalties and temperatures."""
        return float(self.state.spent.sum() or self.terrain.ceiling) / len(self.closures.of_row)

    def _evaluate(self) -> float:
        self.objective = moves.settle(self.space, self.state)
        return self.objective

    def _wake(self) -> int:
        """Have the next sweep look at every closure. Returns the move counter at this moment."""
        self.state.due.fill(-np.inf)
        return int(self.state.counters[MOVES_LEFT])

    def _set_penalties(self, penalty: float) -> None:
        self.state.penalty[:] = self.space.price
        np.multiply(self.space.strength, penalty, out=self.state.penalty, where=self.terrain.hard)

    def _in_calls(self, schedule: Floats, clock: Deadline) -> Iterator[Floats]:
        for start in range(0, len(schedule), self._passes_per_call):
            if clock.expired:
                return
            yield schedule[start : start + self._passes_per_call]


def _frozen(array: Any) -> np.ndarray:
    """A read-only view, so that kernels see one type whether or not a worker got a copy."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
