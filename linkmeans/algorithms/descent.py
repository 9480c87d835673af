"""Local search over clusterings of the closures: Xia's descent, and ways to reach a valid start."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Protocol

import numpy as np

from linkmeans.algorithms import moves
from linkmeans.algorithms.graphs import adjacency, two_sides
from linkmeans.algorithms.moves import Space, State
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures

_WORK_PER_CALL = 1e9  # about 0.1 s, after which Python gets to see Ctrl-C and the clock
_MAX_ROUNDS = 1000  # of pivots and swaps; only ties at the level of rounding could need more
_NO_CUTS = (np.empty((0, 0, 0)), np.empty(0))


class Clock(Protocol):
    @property
    def expired(self) -> bool: ...


def space_of(closures: Closures) -> Space:
    """Lay out the closures and their links for the compiled moves."""
    pairs = np.concatenate([closures.cannot_link, closures.soft_pairs])
    prices = np.concatenate([np.full(len(closures.cannot_link), np.inf), closures.soft_costs])
    links = adjacency(pairs, len(closures))
    return Space(closures.means, closures.weights, closures.scatter, *links[:3], prices[links.pair])


class Descent:
    """One clustering of the closures, and the moves that improve it. One thread may use it."""

    def __init__(self, closures: Closures, space: Space | None = None) -> None:
        self.closures = closures
        self.space = Space(*map(_frozen, space or space_of(closures)))
        k, (_, m, d), e = closures.n_clusters, closures.means.shape, len(self.space.partner)
        self.state = State(
            labels=np.zeros(m, np.int64),
            centres=np.zeros((k, d)),
            mass=np.zeros(k),
            spent=np.zeros(m),
            rival=np.zeros(m, np.int64),
            due=np.zeros(m),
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
            counters=np.array([0, -1, 0], np.int64),
            random=np.zeros(1, np.uint64),
        )
        self.objective = math.inf
        self._hard = self.space.price == np.inf
        self._passes_per_call = int(_WORK_PER_CALL / (m * (k * (d + 8) + 100) + 8 * e)) + 1

    @property
    def work(self) -> int:
        """Arithmetic done so far. It measures effort like a clock, but alike on every run."""
        return int(self.state.counters[moves.WORK])

    def run(
        self, labels: Ints, clock: Clock, cuts: Floats | None = None, max_moves: int | None = None
    ) -> tuple[Ints, float]:
        """Xia's routine of section 4.2.1: pivot and swap from valid ``labels`` to a local minimum.

        No move is made that violates one of the (c, m, k) ``cuts``. With ``max_moves`` the
        descent ends at that point of its path. Returns the labels and their objective.
        """
        self.load(labels)
        if max_moves != 0:
            self.state.counters[moves.MOVES_LEFT] = max_moves or -1
            self.descend(clock, thorough=True, cuts=cuts)
            self.state.counters[moves.MOVES_LEFT] = -1
        return self.state.labels.copy(), self.objective

    def load(self, labels: Ints | int, centres: Floats | None = None) -> float:
        """Start from ``labels``, where -1 stands for the nearest of ``centres``."""
        self.state.labels[:] = labels
        if centres is not None:
            self.state.centres[:] = centres
        self.wake()
        return self.evaluate()

    def wake(self) -> None:
        self.state.due.fill(-np.inf)

    def evaluate(self) -> float:
        """The objective, computed afresh; infinite while a hard link is broken."""
        self.objective = moves.settle(self.space, self.state) + self.closures.soft_base
        return self.objective

    def descend(self, clock: Clock, thorough: bool = False, cuts: Floats | None = None) -> float:
        """Pivot and swap the present valid clustering until no move pays."""
        space, state = self.space, self.state
        limits = _NO_CUTS
        if cuts is not None and len(cuts):
            scores = cuts[:, np.arange(len(state.labels)), state.labels].sum(axis=1)
            limits = np.require(cuts, np.float64, "CW"), scores
        noise = 1e-13 * self.objective + 1e-28 * self.closures.total
        state.penalty[:] = space.price
        cold = np.zeros(min(self._passes_per_call, 1000))
        for _ in range(_MAX_ROUNDS):
            before = state.counters[moves.MOVES_LEFT]
            self.wake()
            while moves.sweep(space, state, cold, noise, *limits) and not clock.expired:
                noise *= 1.01
            if len(space.partner) and state.counters[moves.MOVES_LEFT] and not clock.expired:
                moves.swap(space, state, thorough, noise, *limits)
            if state.counters[moves.MOVES_LEFT] in (0, before) or clock.expired:
                break
        return self.evaluate()

    def resolve(self, clock: Clock, rng: np.random.Generator) -> bool:
        """Change the labels cheaply until no hard link is broken. Returns whether that worked."""
        closures, labels = self.closures, self.state.labels
        if self.objective < math.inf or closures.n_clusters == 1:
            return self.objective < math.inf
        if closures.n_clusters == 2:
            if self._sides is None:
                return False
            component, side = self._sides
            votes = np.bincount(component, closures.weights * ((labels ^ side) - 0.5))
            return self.load(side ^ (votes > 0)[component]) < math.inf
        scale = self.scale
        self.negotiate(clock, scale * np.linspace(0, 1, 10) ** 2)
        return self.anneal(clock, np.empty(0), scale, 200) < math.inf

    @cached_property
    def _sides(self) -> tuple[Ints, Ints] | None:
        return two_sides(self.closures.cannot_link, len(self.closures))

    @property
    def scale(self) -> float:
        """What a closure typically adds to the SSE: the unit of temperatures and penalties."""
        closures = self.closures
        spent = self.state.spent.mean() or closures.total / len(closures)
        return float(spent) or 1.0

    def negotiate(self, clock: Clock, loyalties: Floats) -> None:
        """Let linked closures agree on clusters by messages. Hard links may stay broken."""
        self.state.claim.fill(0)
        self.state.penalty.fill(0.0)
        self.wake()
        ceiling = 2 * (self.closures.total + np.abs(self.closures.soft_costs).sum())
        for part in self._in_calls(loyalties, clock):
            if not moves.negotiate(self.space, self.state, part, ceiling):
                break

    def anneal(self, clock: Clock, temperatures: Floats, penalty: float, repairs: int) -> float:
        """Sweep at each temperature, and then up to ``repairs`` times until no link is broken.

        Breaking a hard link costs ``penalty`` at first, and more while it stays broken.
        """
        space, state = self.space, self.state
        state.penalty[:] = np.where(self._hard, penalty, space.price)
        self.wake()
        noise = 1e-9 * penalty if penalty < math.inf else 0.0
        for part in self._in_calls(np.append(temperatures, np.zeros(repairs)), clock):
            if not moves.sweep(space, state, part, noise, *_NO_CUTS) and part[-1] == 0:
                break
        return self.evaluate()

    def _in_calls(self, schedule: Floats, clock: Clock) -> Iterator[Floats]:
        for start in range(0, len(schedule), self._passes_per_call):
            if clock.expired:
                return
            yield schedule[start : start + self._passes_per_call]


def _frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that kernels see one type whether or not a worker got a copy."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
