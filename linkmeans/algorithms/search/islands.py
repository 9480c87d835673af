"""The island model: memetic searches side by side, which pool their populations after each round.

Each unit of effort is an independent search of this kind. Their results meet in pairs, as in a
knockout tournament, and are bred with each other. All rounds that are due go to the workers
together. Budgets count offspring, never seconds, so a seed gives the same result on any workers.
"""

import math
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.runtime.workers import count_workers, one_blas_thread
from linkmeans.algorithms.search.memetic import MemeticSearch
from linkmeans.algorithms.search.population import Individual, Population, admit
from linkmeans.algorithms.search.tuning import ISLANDS, MEMETIC, parameters_for
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

_WORKERS_PER_SEARCH = 2  # Each then has two islands a round, which evens out their times.


class _Round(NamedTuple):
    """What a search asks of each of its islands."""

    population: Population
    n_starts: int
    n_offspring: int


# It yields its rounds, is sent the islands' populations after each, and returns its own.
_Search = Generator[_Round, list[Population], Population]


class _Node(NamedTuple):
    """A place in the tournament. It breeds the results of 2 ** ``level`` independent searches."""

    level: int
    number: int  # in its level


class _Running(NamedTuple):
    search: _Search
    rng: np.random.Generator
    due: _Round


class IslandModel:
    """Improves on a ``first`` individual. ``best`` is valid at any moment, also after Ctrl-C.

    ``on_round`` is given the best individual after each round. ``IslandParameters`` explains the
    bonus and the patience.

    A larger whole ``effort`` only adds searches to the tournament, and so is never worse.
    """

    def __init__(
        self,
        closures: Closures,
        data: InstanceData,
        first: Individual,
        rng: np.random.Generator,
        deadline: Deadline,
        effort: float,
        on_round: Callable[[Individual], None],
    ) -> None:
        self.closures = closures
        self.data = data
        self.best = first
        self.rng = rng
        self.deadline = deadline
        self.on_round = on_round
        self.parameters = parameters_for(closures)[1]
        self._n_searches = math.ceil(effort)
        self._effort = effort / self._n_searches  # of each
        self._bonus = min(
            int(self.parameters.bonus_work / data.sweep_work), self.parameters.max_bonus
        )
        self._patience = (
            self._affordable_patience() + self.parameters.patience_per_bonus * self._bonus
        )
        self._seed = int(rng.integers(2**63))  # of all searches but the first
        self._running: dict[_Node, _Running] = {}
        self._waiting: dict[_Node, Population] = {}  # results that have no partner yet

    def _affordable_patience(self) -> float:
        closures, parameters = self.closures, self.parameters
        affordable = parameters.patience_work / self.data.sweep_work
        if closures.sizes is not None and MEMETIC.sample_size(closures) is not None:
            has_links = len(self.data.arrays.partner) > 0
            if not has_links or affordable < parameters.least_patience_for_links:
                return 0
        wanted = parameters.patience_per_cluster * closures.n_clusters
        return min(wanted, max(affordable, parameters.patience_of_vast_problems))

    def run(self, warm_start: bool, n_jobs: int | None) -> None:
        """After a ``warm_start``, the first individual is the first search's only ancestor."""
        if self.closures.n_clusters == 1 or self.best.objective <= 0:
            return
        n, parameters = self._n_searches, self.parameters
        threads_pay = self.data.sweep_work > parameters.least_work_for_threads
        workers = min(count_workers(n_jobs, threads_pay), n * parameters.n_islands)
        if warm_start:
            first = self._intensify([self.best], self._effort * parameters.warm_start_effort)
        else:
            first = self._explore([self.best])
        start = self.best
        self._advance(_Node(0, 0), first, self.rng)
        n_started = 1
        with one_blas_thread, Parallel(workers, prefer="threads") as parallel:
            while not self.deadline.expired:
                if n_started < n and _WORKERS_PER_SEARCH * len(self._running) < workers:
                    self._start(_Node(0, n_started), self._explore([]))
                    n_started += 1
                elif self._running:
                    self._run_rounds(parallel)
                else:
                    # Of equally good individuals, not the one that happened to be found first.
                    results = [self._waiting[node] for node in sorted(self._waiting, reverse=True)]
                    self.best = _pool([start], results)[0]
                    break

    # The tournament

    def _run_rounds(self, parallel: Parallel) -> None:
        """Each island evolves its own copy of its search's population, with its own numbers."""
        running, self._running = self._running, {}
        n_islands = self.parameters.n_islands
        islands = parallel(
            delayed(_evolve_island)(self.closures, self.data, island_rng, self.deadline, due)
            for _, rng, due in running.values()
            for island_rng in rng.spawn(n_islands)
        )
        for place, (node, (search, rng, _)) in enumerate(running.items()):
            self._advance(node, search, rng, islands[place * n_islands : (place + 1) * n_islands])

    def _start(self, node: _Node, search: _Search) -> None:
        self._advance(node, search, np.random.default_rng([self._seed, *node]))

    def _advance(
        self,
        node: _Node,
        search: _Search,
        rng: np.random.Generator,
        islands: list[Population] | None = None,
    ) -> None:
        """Let a search go on to its next round, or to its end."""
        try:
            due = next(search) if islands is None else search.send(islands)
        except StopIteration as end:
            self._finish(node, end.value)
        else:
            self._running[node] = _Running(search, rng, due)

    def _finish(self, node: _Node, population: Population) -> None:
        self._waiting[node] = population
        level, pair = node.level, node.number // 2
        one, other = _Node(level, 2 * pair), _Node(level, 2 * pair + 1)
        if one in self._waiting and other in self._waiting:
            search = self._breed(self._waiting.pop(one), self._waiting.pop(other))
            self._start(_Node(level + 1, pair), search)

    # The searches

    def _explore(self, population: Population) -> _Search:
        """Search from fresh starts. If all islands end at one answer, the problem was easy."""
        effort = self._effort
        n_individuals = math.ceil(effort * (1 + self._bonus))
        n_starts = 1 + n_individuals // self.parameters.individuals_per_start
        islands = yield _Round([], n_starts, n_individuals - n_starts)
        population = _pool(population, islands)
        if not population:
            return population
        self._report(population)
        if all(island and _agree(island[0], population[0]) for island in islands):
            # With many clusters they can agree on a wrong one, so go on a little if that is cheap.
            extra_offspring = self._bonus * (
                self.closures.n_clusters - self.parameters.few_clusters
            )
            if extra_offspring < self._patience:
                effort *= extra_offspring / self._patience
        return (yield from self._intensify(population, effort))

    def _breed(self, one: Population, other: Population) -> _Search:
        """Pool the results of two searches, and go on from there if they differ."""
        pooled = _pool(one, [other])
        if one and other and not _agree(one[0], other[0]):
            return (yield from self._intensify(pooled, self._effort * self.parameters.pair_effort))
        return pooled

    def _intensify(self, population: Population, effort: float) -> _Search:
        """Breed from the pooled population until a run of offspring brings no real gain."""
        bonus_offspring = int(effort * self._bonus * self.parameters.offspring_per_bonus)
        n_offspring = self.parameters.least_offspring + bonus_offspring
        real_gain = self.parameters.real_gain / (1 + self._bonus)
        to_beat = population[0].objective * (1 - real_gain)
        fruitless = 0
        while fruitless < effort * self._patience:
            islands = yield _Round(population, 0, n_offspring)
            population = _pool(population, islands)
            self._report(population)
            fruitless += self.parameters.n_islands * n_offspring
            if population[0].objective < to_beat:
                to_beat = population[0].objective * (1 - real_gain)
                fruitless = 0
        return population

    def _report(self, population: Population) -> None:
        if population[0].beats(self.best):
            self.best = population[0]
        self.on_round(self.best)


def _evolve_island(
    closures: Closures,
    data: InstanceData,
    rng: np.random.Generator,
    deadline: Deadline,
    due: _Round,
) -> Population:
    """One worker's task. The search's scratch space is made there, and never sent."""
    with one_blas_thread:
        return MemeticSearch(closures, data, rng, deadline).evolve(*due)


def _agree(one: Individual, other: Individual) -> bool:
    return math.isclose(one.objective, other.objective, rel_tol=ISLANDS.agreement)


def _pool(population: Population, islands: list[Population]) -> Population:
    """Migration: every individual of every island applies to the one population."""
    for island in islands:
        for individual in island:
            population = admit(population, individual, MEMETIC.population_size)
    return population
