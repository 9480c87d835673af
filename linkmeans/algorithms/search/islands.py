"""The island model: memetic searches side by side, which pool their populations after each round.

Budgets count offspring, never seconds, so a seed gives the same result on any workers.
"""

import math
from collections.abc import Callable

import numpy as np
from joblib import Parallel, delayed

from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.runtime.workers import count_workers
from linkmeans.algorithms.search.memetic import MemeticSearch
from linkmeans.algorithms.search.population import Individual, Population, admit
from linkmeans.algorithms.search.tuning import ISLANDS, LIMITED_ISLANDS, MEMETIC, is_limited
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline


class IslandModel:
    """Improves on a ``first`` individual. ``best`` is valid at any moment, also after Ctrl-C.

    ``on_round`` is given the best individual after each round. ``IslandParameters`` explains the
    bonus and the patience.
    """

    def __init__(
        self,
        closures: Closures,
        data: InstanceData,
        first: Individual,
        rng: np.random.Generator,
        deadline: Deadline,
        n_jobs: int | None,
        on_round: Callable[[Individual], None],
    ) -> None:
        self.closures = closures
        self.data = data
        self.best = first
        self.rng = rng
        self.deadline = deadline
        self.on_round = on_round
        self.parameters = LIMITED_ISLANDS if is_limited(closures) else ISLANDS
        threads_pay = data.sweep_work > self.parameters.least_work_for_threads
        workers = min(count_workers(n_jobs, threads_pay), self.parameters.n_islands)
        self._parallel = Parallel(workers, prefer="threads")
        self._bonus = min(
            int(self.parameters.bonus_work / data.sweep_work), self.parameters.max_bonus
        )
        self._patience = (
            self._affordable_patience() + self.parameters.patience_per_bonus * self._bonus
        )

    def _affordable_patience(self) -> float:
        closures, parameters = self.closures, self.parameters
        affordable = parameters.patience_work / self.data.sweep_work
        if closures.sizes is not None and MEMETIC.sample_size(closures) is not None:
            has_links = len(self.data.arrays.partner) > 0
            if not has_links or affordable < parameters.least_patience_for_links:
                return 0
        wanted = parameters.patience_per_cluster * closures.n_clusters
        return min(wanted, max(affordable, parameters.patience_of_vast_problems))

    def run(self, effort: float, warm_start: bool) -> None:
        """One search for each unit of ``effort``. Each later one is crossed with the best so far.

        After a ``warm_start``, the first search has the first individual for its only ancestor.
        """
        if self.closures.n_clusters == 1 or self.best.objective <= 0:
            return
        n_searches = math.ceil(effort)
        effort_each = effort / n_searches
        with self._parallel:
            if warm_start:
                elite = self._intensify(
                    [self.best], effort_each * self.parameters.warm_start_effort
                )
            else:
                elite = self._explore([self.best], effort_each)
            for _ in range(n_searches - 1):
                if self.deadline.expired:
                    break
                found = self._explore([], effort_each)
                differs = len(found) > 0 and not _agree(found[0], elite[0])
                elite = _pool(elite, [found])
                if differs:
                    elite = self._intensify(elite, effort_each * self.parameters.merging_effort)

    def _explore(self, population: Population, effort: float) -> Population:
        """Search from fresh starts. If all islands end at one answer, the problem was easy."""
        n_individuals = math.ceil(effort * (1 + self._bonus))
        n_starts = 1 + n_individuals // self.parameters.individuals_per_start
        islands = self._round([], n_starts, n_individuals - n_starts)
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
        return self._intensify(population, effort)

    def _intensify(self, population: Population, effort: float) -> Population:
        """Breed from the pooled population until a run of offspring brings no real gain."""
        bonus_offspring = int(effort * self._bonus * self.parameters.offspring_per_bonus)
        n_offspring = self.parameters.least_offspring + bonus_offspring
        real_gain = self.parameters.real_gain / (1 + self._bonus)
        to_beat = population[0].objective * (1 - real_gain)
        fruitless = 0
        while fruitless < effort * self._patience and not self.deadline.expired:
            population = _pool(population, self._round(population, 0, n_offspring))
            self._report(population)
            fruitless += self.parameters.n_islands * n_offspring
            if population[0].objective < to_beat:
                to_beat = population[0].objective * (1 - real_gain)
                fruitless = 0
        return population

    def _round(self, population: Population, n_starts: int, n_offspring: int) -> list[Population]:
        """Let each island evolve its own copy of the population, with its own random numbers."""
        return self._parallel(
            delayed(_evolve_island)(
                self.closures, self.data, rng, self.deadline, population, n_starts, n_offspring
            )
            for rng in self.rng.spawn(self.parameters.n_islands)
        )

    def _report(self, population: Population) -> None:
        if population[0].beats(self.best):
            self.best = population[0]
        self.on_round(self.best)


def _evolve_island(
    closures: Closures,
    data: InstanceData,
    rng: np.random.Generator,
    deadline: Deadline,
    population: Population,
    n_starts: int,
    n_offspring: int,
) -> Population:
    """One worker's task. The search's scratch space is made there, and never sent."""
    return MemeticSearch(closures, data, rng, deadline).evolve(population, n_starts, n_offspring)


def _agree(one: Individual, other: Individual) -> bool:
    return math.isclose(one.objective, other.objective, rel_tol=ISLANDS.agreement)


def _pool(population: Population, islands: list[Population]) -> Population:
    """Migration: every individual of every island applies to the one population."""
    for island in islands:
        for individual in island:
            population = admit(population, individual, MEMETIC.population_size)
    return population
