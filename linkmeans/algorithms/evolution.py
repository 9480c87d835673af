"""One independent search: a small population of local minima, and the ways to breed another."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from linkmeans.algorithms.descent import Clock, Descent
from linkmeans.algorithms.moves import Space
from linkmeans.algorithms.starts import draw, kmeans_plus_plus
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures

POPULATION = 8
SAME = 1e-9  # objectives this close, relatively, are taken for one clustering
_OVERHEAD = 1_000_000  # the work of one child's Python calls


@dataclass(frozen=True)
class Member:
    """A valid local minimum."""

    objective: float
    labels: Ints
    centres: Floats
    spent: Floats  # each closure's cost at its centre

    @classmethod
    def of(cls, descent: Descent) -> "Member":
        state = descent.state
        return cls(descent.objective, state.labels.copy(), state.centres.copy(), state.spent.copy())


def fittest(members: list[Member]) -> list[Member]:
    """The best distinct members, best first. Of equals the earlier stays, whatever the rounding."""
    kept: list[Member] = []
    for member in members:
        if not any(math.isclose(member.objective, old.objective, rel_tol=SAME) for old in kept):
            kept.append(member)
    return sorted(kept, key=lambda member: member.objective)[:POPULATION]


def evolve(
    closures: Closures,
    space: Space,
    members: list[Member],
    work: float,
    rng: np.random.Generator,
    clock: Clock,
) -> list[Member]:
    """Breed from ``members`` for about this much ``work``, and return the fittest."""
    descent = Descent(closures, space)
    descent.state.random[:] = rng.integers(2**63)
    children = 0
    while descent.work + children * _OVERHEAD < work and not clock.expired:
        children += 1
        if len(members) < 3:
            descent.load(-1, kmeans_plus_plus(closures, rng))
        else:
            first, second = (members[place] for place in rng.permutation(len(members))[:2])
            labels, centres = _cross(first, second, rng)
            _relocate(closures, first, labels, centres, rng)
            descent.load(labels, centres)
        if descent.resolve(clock, rng):
            descent.descend(clock)
            members = fittest([*members, Member.of(descent)])
    return members


def _cross(first: Member, second: Member, rng: np.random.Generator) -> tuple[Ints, Floats]:
    match = linear_sum_assignment(cdist(first.centres, second.centres, "sqeuclidean"))[1]
    taken = rng.random(len(match)) < 0.5
    centres = np.where(taken[:, None], second.centres[match], first.centres)
    return np.full_like(first.labels, -1), centres


def _relocate(
    closures: Closures, parent: Member, labels: Ints, centres: Floats, rng: np.random.Generator
) -> None:
    cluster, closure = rng.integers(len(centres)), draw(parent.spent, rng, 1)[0]
    centres[cluster] = closures.means[cluster % len(closures.means), closure]
