"""The population of the memetic search, and who may enter it."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.matrices import Matrix, squared_lengths

_SAME_OBJECTIVE = 1e-10  # objectives this close, relatively, are taken for one clustering
_FEW_COLUMNS = 48  # in which differences are about as quick as a matrix product


@dataclass(frozen=True, eq=False)
class Individual:
    """A valid local minimum, and where it is weak."""

    objective: float
    labels: np.ndarray  # (m,) int32, to keep a population of large problems small
    centres: Matrix  # (k, d), sparse if the rows are
    removal_costs: Floats  # (k,) roughly what it would cost to dissolve each cluster
    sites: Ints  # closures drawn in proportion to their cost, as places for a new centre
    multipliers: Floats = field(default_factory=lambda: np.zeros(0))  # of the limits

    @property
    def n_clusters(self) -> int:
        return self.centres.shape[0]

    @property
    def dense_centres(self) -> Floats:
        return self.centres if isinstance(self.centres, np.ndarray) else self.centres.toarray()

    def beats(self, other: "Individual") -> bool:
        return self.objective < other.objective - _SAME_OBJECTIVE * other.objective

    def ties(self, other: "Individual") -> bool:
        return math.isclose(self.objective, other.objective, rel_tol=_SAME_OBJECTIVE)


Population = list[Individual]  # best first


def admit(population: Population, newcomer: Individual, capacity: int) -> Population:
    """The population after crowding replacement. A duplicate is never admitted.

    In a full population the newcomer competes only with the individual that it is most like, so
    that one good clustering and its variants do not drive out the rest.
    """
    is_full = len(population) >= capacity
    if is_full and not newcomer.beats(population[-1]):
        return population
    if any(newcomer.ties(individual) for individual in population):
        return population
    if is_full:
        closest = _most_like(newcomer, population)
        if not newcomer.beats(closest):
            return population
        population = [individual for individual in population if individual is not closest]
    return sorted([*population, newcomer], key=lambda individual: individual.objective)


def _most_like(newcomer: Individual, population: Population) -> Individual:
    """The individual whose centres are nearest, in sum, to centres of the newcomer."""
    all_centres = [individual.centres for individual in population]
    stack = np.concatenate if isinstance(newcomer.centres, np.ndarray) else sparse.vstack
    to_nearest = np.sqrt(between_centres(stack(all_centres), newcomer.centres).min(axis=1))
    by_individual = to_nearest.reshape(len(population), -1).sum(axis=1)
    return population[by_individual.argmin()]


def between_centres(centres: Matrix, others: Matrix) -> Floats:
    """Squared distances between two sets of centres, good enough to match them by."""
    if isinstance(centres, np.ndarray) and centres.shape[1] <= _FEW_COLUMNS:
        return cdist(centres, others, "sqeuclidean")
    products = centres @ others.T
    if not isinstance(products, np.ndarray):
        products = products.toarray()
    return (squared_lengths(centres)[:, None] - 2 * products + squared_lengths(others)).clip(min=0)
