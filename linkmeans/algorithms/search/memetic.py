"""Memetic search: a genetic algorithm in which every offspring descends to a local minimum."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.restoration import (
    anneal_within_links,
    assign_to_centres,
    restore_by_annealing,
    restore_by_bans,
    restore_by_messages,
    restore_by_penalties,
)
from linkmeans.algorithms.local.seeding import draw
from linkmeans.algorithms.local.starts import kmeans_plus_plus
from linkmeans.algorithms.local.state import UNPLACED
from linkmeans.algorithms.search.operators import Draft, crossover, permute_clusters, relocate
from linkmeans.algorithms.search.population import Individual, Population, admit
from linkmeans.algorithms.search.tuning import MEMETIC, MemeticParameters, Restoration
from linkmeans.data.arrays import Floats, Ints, squared_norms
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline
from linkmeans.data.sizes import SizeLimits


class _Recipe(NamedTuple):
    """The random choices that are made for an offspring before work on it begins."""

    parent: Individual
    mate: Individual | None  # for a crossover
    relocation: bool
    reassignment: bool  # whether it inherits the centres alone
    restoration: Restoration
    first_temperature: float  # in rows' costs, should it be annealed


class MemeticSearch:
    """Makes individuals for the ``closures``, whose instance data is ``data``, on one thread."""

    def __init__(
        self,
        closures: Closures,
        data: InstanceData,
        rng: np.random.Generator,
        deadline: Deadline,
        parameters: MemeticParameters = MEMETIC,
    ) -> None:
        self.closures = closures
        self.rng = rng
        self.deadline = deadline
        self.parameters = parameters
        self.descent = Descent(data)
        self.descent.state.random[:] = rng.integers(2**63)

    def evolve(self, population: Population, n_starts: int, n_offspring: int) -> Population:
        """Add fresh starts to the ``population``, and then offspring of all who are in it."""
        for count in range(n_starts + n_offspring):
            if self.deadline.expired:
                break
            if count < n_starts or not population:
                newcomer = self.fresh_start()
            else:
                newcomer = self.offspring(population)
            if newcomer is not None:
                population = admit(population, newcomer, self.parameters.population_size)
        return population

    def fresh_start(self) -> Individual | None:
        """An individual from fresh centres, unless the hard constraints resist."""
        centres, self.descent.multipliers[:] = self._fresh_centres()
        if assign_to_centres(self.descent, self.deadline, centres):
            return self._descend()
        return None

    def start_from(self, labels: Ints) -> Individual:
        """An individual from valid labels."""
        self.descent.load(labels)
        return self._descend()

    def offspring(self, population: Population) -> Individual | None:
        """Cross two parents or copy one, mutate the result, make it valid, and descend."""
        parameters, rng = self.parameters, self.rng
        recipe = self._draw_recipe(population)
        parent = recipe.parent

        if recipe.mate is None:
            draft = Draft(parent.labels, parent.centres, parent.multipliers)
        else:
            draft = crossover(parent, recipe.mate, self.closures.shared_metric, rng)

        if not self.closures.interchangeable and self._chance(parameters.permutation_rate):
            size = min(1 + rng.geometric(0.5), self.closures.n_clusters)
            draft = draft._replace(labels=permute_clusters(parent, size, rng))
            recipe = recipe._replace(reassignment=False)  # That would undo the permutation.
        elif recipe.relocation:
            size = 1 if self._chance(1 - parameters.tournament_rate) else parameters.tournament_size
            draft = relocate(draft, parent, self.closures, size, rng)
        elif recipe.mate is None:
            # A mere copy would descend to its parent again, unless it is heated.
            recipe = recipe._replace(restoration=Restoration.ANNEALING)

        return self._descend() if self._make_valid(draft, recipe) else None

    def _make_valid(self, draft: Draft, recipe: _Recipe) -> bool:
        """Load and restore the draft or, if links are too tight, anneal the parent within them."""
        descent, deadline, way = self.descent, self.deadline, recipe.restoration
        labels = UNPLACED if recipe.reassignment else draft.labels
        descent.multipliers[:] = draft.multipliers
        descent.load(labels, draft.centres, greedy=way is Restoration.GREEDY)
        temperatures = self._draw_cooling() * recipe.first_temperature * descent.row_cost
        match way:
            case Restoration.GREEDY:
                valid = restore_by_bans(descent, deadline)
            case Restoration.MESSAGES:
                valid = restore_by_messages(descent, deadline)
            case Restoration.PENALTIES:
                valid = restore_by_penalties(descent, deadline)
            case Restoration.ANNEALING:
                valid = restore_by_annealing(descent, deadline, temperatures)
        if valid:
            return True
        descent.multipliers[:] = recipe.parent.multipliers
        descent.load(recipe.parent.labels)
        heat = self.parameters.tight_links_heat
        return anneal_within_links(descent, deadline, heat * temperatures)

    def _descend(self) -> Individual:
        """The local minimum below the valid clustering that is loaded."""
        descent, state = self.descent, self.descent.state
        descent.descend(self.deadline)
        leads = np.minimum(state.lead, descent.data.ceiling)  # finite, if all others are barred
        removal_costs = np.bincount(state.labels, leads, self.closures.n_clusters)
        return Individual(
            objective=descent.objective,
            labels=state.labels.astype(np.int32),
            centres=state.centres.copy(),
            removal_costs=removal_costs.astype(np.float64),
            sites=draw(state.own_cost, self.rng, self.parameters.n_sites),
            multipliers=descent.multipliers.copy(),
        )

    def _fresh_centres(self) -> tuple[Floats, Floats]:
        """Centres and multipliers: k-means++, or for a large problem a short search on a sample."""
        multipliers = np.zeros_like(self.descent.multipliers)
        parameters, k = self.parameters, self.closures.n_clusters
        size = max(parameters.least_sample_size, parameters.sample_size_per_cluster * k)
        if len(self.closures) < parameters.sampling_ratio * size:
            return kmeans_plus_plus(self.closures, self.rng, self.deadline), multipliers
        sample = lightweight_coreset(self.closures, size, self.rng)
        data = InstanceData.of_closures(sample)
        search = MemeticSearch(sample, data, self.rng, self.deadline, parameters)
        population = search.evolve([], parameters.sample_starts, parameters.sample_offspring)
        if not population:  # Time has run out.
            return kmeans_plus_plus(sample, self.rng, self.deadline), multipliers
        if sample.sizes is not None:
            multipliers[:k] = population[0].multipliers
        return population[0].centres, multipliers

    def _draw_recipe(self, population: Population) -> _Recipe:
        parameters, rng = self.parameters, self.rng
        wants_crossover = self._chance(parameters.crossover_rate)
        relocation_draw = rng.random()  # Its rate is known once the parents are.
        reassignment = self._chance(parameters.reassignment_rate)
        restoration = self._draw_restoration()
        temperature = parameters.hottest_start * parameters.coolest_start_share ** rng.random()
        parent = population[int(rng.random() * len(population))]
        mate = population[int(rng.random() * len(population))]
        if self.descent.data.transport_is_exact:  # Only new centres can lead anywhere else.
            reassignment, restoration = False, Restoration.PENALTIES
            if not wants_crossover or mate is parent:
                relocation_draw = 0.0
        if wants_crossover and mate is not parent:
            relocation = relocation_draw < parameters.relocation_rate_after_crossover
            return _Recipe(parent, mate, relocation, reassignment, restoration, temperature)
        relocation = relocation_draw < parameters.relocation_rate
        return _Recipe(parent, None, relocation, reassignment, restoration, temperature)

    def _draw_restoration(self) -> Restoration:
        """Roulette-wheel selection. The last way has all that the others leave."""
        *others, (last_way, _) = self.parameters.restoration_shares
        position = self.rng.random()
        for way, share in others:
            if position < share:
                return way
            position -= share
        return last_way

    def _draw_cooling(self) -> Floats:
        """The temperature of each sweep, as a share of the first."""
        parameters = self.parameters
        slow = self._chance(parameters.slow_cooling_rate)
        sweeps = parameters.slow_cooling_sweeps if slow else parameters.quick_cooling_sweeps
        return _geometric_cooling(parameters.cooling_ratio, sweeps)

    def _chance(self, rate: float) -> bool:
        return self.rng.random() < rate


@cache  # It takes as long as a small problem's descent.
def _geometric_cooling(ratio: float, sweeps: int) -> Floats:
    return np.geomspace(1, ratio, sweeps)


def lightweight_coreset(closures: Closures, size: int, rng: np.random.Generator) -> Closures:
    """A sample that stands for all closures (Bachem, Lucic and Krause, 2018).

    Remote closures are drawn more often, and weigh less for it. Of all constraints, it keeps only
    the size limits.
    """
    remoteness = squared_norms(closures.means[0])
    mean_remoteness = np.average(remoteness, weights=closures.weights) or 1.0
    importance = 1 + remoteness / mean_remoteness
    chosen = draw(closures.weights * importance, rng, size)
    weights = 1 / importance[chosen]
    no_pairs = np.empty((0, 2), np.int64)
    return replace(
        closures,
        of_row=np.arange(size),
        weights=weights,
        means=closures.means[:, chosen],
        scatter=np.zeros((len(closures.means), size)),
        cannot_link=no_pairs,
        soft_pairs=no_pairs,
        soft_costs=np.empty(0),
        soft_base=0.0,
        sizes=_sample_sizes(closures, chosen, weights),
        side_constraints=None,
    )


def _sample_sizes(closures: Closures, chosen: Ints, weights: Floats) -> SizeLimits | None:
    """The limits for a sample with these ``weights``, widened so that its loads can meet them.

    Loads are scaled as the weights are, so a unit of load has the same price in the sample.
    """
    sizes = closures.sizes
    if sizes is None:
        return None
    loads = sizes.loads[chosen] * weights / closures.weights[chosen]
    if not loads.any():
        return None
    share, margin = loads.sum() / sizes.loads.sum(), loads.max()
    return SizeLimits(loads, share * sizes.lower - margin, share * sizes.upper + margin, 0.0)
