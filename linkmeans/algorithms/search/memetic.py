"""One search: a small population of local minima, and the ways to breed another from them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from linkmeans.algorithms.local.descent import Descent, Terrain
from linkmeans.algorithms.local.seeding import draw
from linkmeans.algorithms.local.starts import kmeans_plus_plus
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline

POPULATION = 8
SAME = 1e-10  # objectives this close, relatively, are taken for one clustering
_COOLING = {sweeps: np.geomspace(1, 0.1, sweeps) for sweeps in (10, 30)}
_SAMPLE_CHILDREN = 12


@dataclass(frozen=True, eq=False)
class Member:
    """A valid local minimum, and where it is weak."""

    objective: float
    labels: np.ndarray  # (m,) int32, to keep a population of large problems small
    centres: Floats
    worth: Floats  # (k,) what it would cost to dissolve each cluster
    remote: Ints  # closures drawn by their cost, as sites for a new centre

    def beats(self, other: "Member") -> bool:
        return self.objective < other.objective - SAME * other.objective


def admit(members: list[Member], child: Member) -> list[Member]:
    """The population with a new ``child``, best first.

    In a full population it competes only with the member that it is most like, so that one good
    clustering and its variants do not crowd out the rest.
    """
    if any(not (child.beats(old) or old.beats(child)) for old in members):
        return members
    if len(members) >= POPULATION:
        if not child.beats(members[-1]):
            return members
        k = len(child.centres)
        apart = cdist(np.concatenate([old.centres for old in members]), child.centres)
        twin = members[apart.min(axis=1).reshape(-1, k).sum(axis=1).argmin()]
        if not child.beats(twin):
            return members
        members = [old for old in members if old is not twin]
    return sorted([*members, child], key=lambda member: member.objective)


def evolve(
    terrain: Terrain,
    members: list[Member],
    founders: int,
    children: int,
    rng: np.random.Generator,
    clock: Deadline,
) -> list[Member]:
    """Add ``founders`` from fresh starts to ``members``, then breed ``children`` from them all."""
    breeder = Breeder(terrain, rng, clock)
    for birth in range(founders + children):
        if clock.expired:
            break
        child = breeder.found() if birth < founders or not members else breeder.breed(members)
        if child is not None:
            members = admit(members, child)
    return members


class Breeder:
    """Makes new members. Each step is chosen by lot, as no one recipe suits all constraints."""

    def __init__(self, terrain: Terrain, rng: np.random.Generator, clock: Deadline) -> None:
        self.descent, self.closures = Descent(terrain), terrain.closures
        self.rng, self.clock = rng, clock
        self.descent.state.random[:] = rng.integers(2**63)

    def found(self) -> Member | None:
        """A member from fresh centres, unless the hard links resist."""
        return self._finish() if self.descent.place(self.clock, self._fresh_centres()) else None

    def adopt(self, labels: Ints) -> Member:
        """A member from valid labels."""
        self.descent.load(labels)
        return self._finish()

    def breed(self, members: list[Member]) -> Member:
        rng, descent = self.rng, self.descent
        crossing, relocating, forgetting, recipe, heat = rng.random(5)
        first, second = (members[int(lot * len(members))] for lot in rng.random(2))
        labels, centres = first.labels.copy(), first.centres.copy()
        crossed = crossing < 0.6 and second is not first
        if crossed:
            labels, centres = self._cross(first, second)
        if not self.closures.shared_metric and rng.random() < 0.3:
            labels = rng.permutation(len(centres))[first.labels]  # the same groups, other metrics
            forgetting = 1.0
        elif relocating < (0.3 if crossed else 0.7):
            self._relocate(first, labels, centres)
        elif not crossed:
            recipe = max(recipe, 0.6)  # an unchanged parent needs heat to get anywhere

        descent.load(labels if forgetting > 0.3 else -1, centres, avoid=recipe < 0.15)
        cooling = _COOLING[30 if rng.random() < 0.3 else 10] * 0.08**heat * descent.scale
        if recipe < 0.15:
            valid = descent.repair(self.clock, descent.terrain.ceiling)
        elif recipe < 0.6:
            if recipe < 0.4:
                descent.negotiate(self.clock)
            valid = descent.repair(self.clock, descent.scale)
        else:
            valid = descent.repair(self.clock, max(cooling[0], descent.scale / 2), cooling)
        if not valid:  # The links are tight: wander from the parent without ever breaking one.
            descent.load(first.labels)
            descent.repair(self.clock, math.inf, 4 * cooling)
        return self._finish()

    def _cross(self, first: Member, second: Member) -> tuple[np.ndarray, Floats]:
        """Match the parents' clusters, and take each from either. Disputed closures get -1."""
        k = len(first.centres)
        match = np.arange(k)
        if self.closures.shared_metric:
            match = linear_sum_assignment(cdist(first.centres, second.centres, "sqeuclidean"))[1]
        taken = self.rng.random(k) < 0.5
        ours = np.where(taken, -1, np.arange(k))[first.labels]
        theirs = np.where(taken, np.arange(k), -1)[match.argsort()][second.labels]
        labels = np.where((ours < 0) != (theirs < 0), np.maximum(ours, theirs), -1)
        return labels, np.where(taken[:, None], second.centres[match], first.centres)

    def _relocate(self, parent: Member, labels: np.ndarray, centres: Floats) -> None:
        """Dissolve a cluster, often one of little worth, and start it anew at a costly closure."""
        rng, means = self.rng, self.closures.means
        candidates = rng.integers(len(centres), size=1 if rng.random() < 0.5 else 6)
        cluster = candidates[parent.worth[candidates].argmin()]
        site = parent.remote[rng.integers(len(parent.remote))]
        labels[(labels == cluster) | (labels == labels[site])] = -1
        centres[cluster] = means[cluster % len(means), site]

    def _fresh_centres(self) -> Floats:
        """k-means++, or for a large problem the centres of a short search on a sample."""
        size = max(2000, 50 * self.closures.n_clusters)
        if len(self.closures) < 8 * size:
            return kmeans_plus_plus(self.closures, self.rng, self.clock)
        sample = Terrain(_sample(self.closures, size, self.rng))
        found = evolve(sample, [], 3, _SAMPLE_CHILDREN - 3, self.rng, self.clock)
        if found:
            return found[0].centres
        return kmeans_plus_plus(sample.closures, self.rng, self.clock)

    def _finish(self) -> Member:
        descent, state = self.descent, self.descent.state
        descent.descend(self.clock)
        leads = np.minimum(state.lead, descent.terrain.ceiling)
        return Member(
            objective=descent.objective,
            labels=state.labels.astype(np.int32),
            centres=state.centres.copy(),
            worth=np.bincount(state.labels, leads, len(state.centres)).astype(np.float64),
            remote=draw(state.spent, self.rng, 32),
        )


def _sample(closures: Closures, size: int, rng: np.random.Generator) -> Closures:
    """Closures without links that stand for all: remote ones are drawn more and weigh less."""
    remoteness = squared_norms(closures.means[0])
    appeal = 1 + remoteness / (np.average(remoteness, weights=closures.weights) or 1.0)
    chosen = draw(closures.weights * appeal, rng, size)
    no_pairs = closures.cannot_link[:0]
    return replace(
        closures,
        of_row=np.arange(size),
        weights=1 / appeal[chosen],
        means=closures.means[:, chosen],
        scatter=np.zeros((len(closures.means), size)),
        cannot_link=no_pairs,
        soft_pairs=no_pairs,
        soft_costs=closures.soft_costs[:0],
        soft_base=0.0,
    )
