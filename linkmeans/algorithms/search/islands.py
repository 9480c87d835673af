"""Independent searches through joblib, how they pool their results, and when they stop."""

import math
from collections.abc import Generator, Iterator

import numpy as np
from joblib import Parallel, delayed

from linkmeans.algorithms.local.descent import Terrain
from linkmeans.algorithms.runtime.workers import count_workers
from linkmeans.algorithms.search.memetic import Member, admit, evolve
from linkmeans.data.deadline import Deadline

ISLANDS = 4  # fixed, so that the result does not depend on the number of workers
_AGREEMENT = 1e-6  # searches that end this close have found the same answer
_PROGRESS = 4e-4  # a smaller relative gain does not renew the patience of a costly search
_THREAD_WORK = 3e5  # below this work a sweep, threads only wait for each other

Population = list[Member]
Rounds = Generator[Population, None, Population]  # yields after each round, and returns the last


class Islands:
    """Budgets count children, never seconds, so a seed gives the same result on any workers."""

    def __init__(
        self, terrain: Terrain, n_jobs: int | None, rng: np.random.Generator, deadline: Deadline
    ) -> None:
        self.terrain, self.rng, self.deadline = terrain, rng, deadline
        work, k = terrain.sweep_work, terrain.closures.n_clusters
        self.workers = min(count_workers(n_jobs, work > _THREAD_WORK), ISLANDS)
        # Children of a small problem cost next to nothing, so it gets more, and a vast one fewer.
        self.cheapness = min(int(5e6 / work), 12)
        self.patience = min(2 * k, max(16, 2e9 / work)) + 8 * self.cheapness

    def improve(self, first: Member, effort: float, warm: bool) -> Iterator[Member]:
        """The best member after each round. A ``warm`` search begins with ``first`` alone."""
        if self.terrain.closures.n_clusters == 1 or first.objective <= 0:
            return
        best = first
        with Parallel(self.workers, prefer="threads") as self._parallel:
            for members in self._epochs([first], effort, warm):
                best = members[0] if members[0].beats(best) else best
                yield best

    def _epochs(self, elite: Population, effort: float, warm: bool) -> Iterator[Population]:
        """One search for each unit of effort. Each later one is crossed with the best so far."""
        epochs = math.ceil(effort)
        share = effort / epochs
        elite = yield from (self._breed(elite, share / 4) if warm else self._explore(elite, share))
        for _ in range(1, epochs):
            if self.deadline.expired:
                return
            found = yield from self._explore([], share)
            news = found and not _agree(found[0], elite[0])
            elite = _pool(elite, [found])
            if news:
                elite = yield from self._breed(elite, share / 2)

    def _explore(self, members: Population, share: float) -> Rounds:
        """Search from fresh starts. If all islands end at one answer, the problem was easy."""
        births = math.ceil(share * (1 + self.cheapness))
        founders = 1 + births // 4
        islands = self._run([], founders, births - founders)
        members = _pool(members, islands)
        if not members:
            return members
        yield members
        if all(island and _agree(island[0], members[0]) for island in islands):
            # With many clusters they can agree on a wrong one, so go on a little if that is cheap.
            share *= min(self.cheapness * (self.terrain.closures.n_clusters - 3) / self.patience, 1)
        return (yield from self._breed(members, share))

    def _breed(self, members: Population, share: float) -> Rounds:
        """Breed from the pooled population until a run of children brings no real gain."""
        children = 2 + int(share * self.cheapness / 2)
        mark, waited = members[0].objective, 0
        while waited < share * self.patience and not self.deadline.expired:
            members = _pool(members, self._run(members, 0, children))
            yield members
            waited += ISLANDS * children
            if members[0].objective < mark - mark * _PROGRESS / (1 + self.cheapness):
                mark, waited = members[0].objective, 0
        return members

    def _run(self, members: Population, founders: int, children: int) -> list[Population]:
        return self._parallel(
            delayed(evolve)(self.terrain, members, founders, children, stream, self.deadline)
            for stream in self.rng.spawn(ISLANDS)
        )


def _agree(one: Member, other: Member) -> bool:
    return math.isclose(one.objective, other.objective, rel_tol=_AGREEMENT)


def _pool(members: Population, islands: list[Population]) -> Population:
    for island in islands:
        for member in island:
            members = admit(members, member)
    return members
