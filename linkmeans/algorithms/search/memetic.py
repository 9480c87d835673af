"""Memetic search: a genetic algorithm in which every offspring descends to a local minimum."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.limited_descent import new_descent
from linkmeans.algorithms.local.restoration import (
    anneal_within_links,
    assign_to_centres,
    restore_by_annealing,
    restore_by_bans,
    restore_by_messages,
    restore_by_penalties,
)
from linkmeans.algorithms.local.seeding import draw
from linkmeans.algorithms.local.starts import drawn_centres, kmeans_plus_plus
from linkmeans.algorithms.local.state import UNPLACED
from linkmeans.algorithms.search.merging import merged_centres
from linkmeans.algorithms.search.operators import (
    Draft,
    crossover,
    fitting_numbers,
    permute_clusters,
    relocate,
)
from linkmeans.algorithms.search.population import Individual, Population, admit
from linkmeans.algorithms.search.samples import lightweight_coreset, sample_by_load
from linkmeans.algorithms.search.tuning import (
    MemeticParameters,
    Restoration,
    in_many_columns,
    parameters_for,
)
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline


class _Recipe(NamedTuple):
    """The random choices that are made for an offspring before work on it begins."""

    parent: Individual
    mate: Individual | None  # for a crossover
    relocation: bool
    reassignment: bool  # whether it inherits the centres alone
    restoration: Restoration
    first_temperature: float  # in units of heat, should it be annealed


class MemeticSearch:
    """Makes individuals for the ``closures``, whose instance data is ``data``, on one thread."""

    def __init__(
        self,
        closures: Closures,
        data: InstanceData,
        rng: np.random.Generator,
        deadline: Deadline,
        parameters: MemeticParameters | None = None,
    ) -> None:
        self.closures = closures
        self.rng = rng
        self.deadline = deadline
        self.parameters = parameters or parameters_for(closures)[0]
        self.descent = new_descent(data)
        self.descent.state.random[:] = rng.integers(2**63)

    def evolve(self, population: Population, n_starts: int, n_offspring: int) -> Population:
        """Add fresh starts to the ``population``, and then offspring of all who are in it."""
        for count in range(n_starts + n_offspring):
            if self.deadline.expired:
                break
            self.descent.to_beat = population[0].objective if population else math.inf
            if count < n_starts or not population:
                newcomer = self.fresh_start()
            else:
                newcomer = self.offspring(population)
            if newcomer is not None:
                population = admit(population, newcomer, self.parameters.population_size)
        return population

    def fresh_start(self) -> Individual | None:
        """An individual from fresh centres, unless the hard constraints resist."""
        centres, multipliers = self._fresh_centres()
        if self._limits_tell_clusters_apart:
            centres, multipliers = self._matched_to_limits(centres, multipliers)
        self.descent.multipliers[:] = multipliers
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
            draft = Draft(parent.labels, parent.dense_centres, parent.multipliers)
        else:
            draft = crossover(parent, recipe.mate, self.closures.shared_metric, rng)

        if not self.closures.interchangeable and self._chance(parameters.permutation_rate):
            size = min(1 + rng.geometric(0.5), self.closures.n_clusters)
            draft = draft._replace(labels=permute_clusters(parent, size, rng))
            recipe = recipe._replace(reassignment=False)  # That would undo the permutation.
        elif recipe.relocation:
            size = 1 if self._chance(1 - parameters.tournament_rate) else parameters.tournament_size
            draft = relocate(draft, parent, self.closures, size, rng)
            if self._limits_tell_clusters_apart and self._chance(parameters.matching_rate):
                matched = self._matched_to_limits(draft.centres, np.zeros_like(draft.multipliers))
                draft = Draft(np.full_like(draft.labels, UNPLACED), *matched)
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
            centres=descent.data.means.compact(descent.centres),
            removal_costs=removal_costs.astype(np.float64),
            sites=draw(state.own_cost, self.rng, self.parameters.n_sites),
            multipliers=descent.multipliers.copy(),
        )

    def _fresh_centres(self) -> tuple[Floats, Floats]:
        """Centres and multipliers. For a large problem, they are a short search's on a sample."""
        multipliers = np.zeros_like(self.descent.multipliers)
        parameters, k = self.parameters, self.closures.n_clusters
        sizes = self.closures.sizes
        by_load = sizes is not None and self._chance(parameters.by_load_rate * sizes.tightness)
        size = parameters.sample_size(self.closures)
        if size is None:
            if sizes is not None and by_load:
                return drawn_centres(self.closures, sizes.loads, self.rng), multipliers
            if self.closures.side_constraints and self._chance(parameters.by_weight_rate):
                return drawn_centres(self.closures, self.closures.weights, self.rng), multipliers
            if in_many_columns(self.closures):
                return merged_centres(self.closures, self.rng, self.deadline), multipliers
            return kmeans_plus_plus(self.closures, self.rng, self.deadline), multipliers
        if by_load:
            sample = sample_by_load(self.closures, size, self.rng)
        else:
            sample = lightweight_coreset(self.closures, size, self.rng)
        effort = 1 if sizes is None else parameters.limited_sample_effort
        data = InstanceData.of_closures(sample)
        search = MemeticSearch(sample, data, self.rng, self.deadline, parameters)
        population = search.evolve(
            [], effort * parameters.sample_starts, effort * parameters.sample_offspring
        )
        if not population:  # Time has run out.
            return kmeans_plus_plus(sample, self.rng, self.deadline), multipliers
        if sample.sizes is not None:
            multipliers[:k] = population[0].multipliers
        return population[0].dense_centres, multipliers

    @property
    def _limits_tell_clusters_apart(self) -> bool:
        return self.closures.shared_metric and not self.closures.interchangeable

    def _matched_to_limits(self, centres: Floats, multipliers: Floats) -> tuple[Floats, Floats]:
        """The centres and their prices, dealt out to the clusters whose limits suit them."""
        descent, k = self.descent, self.closures.n_clusters
        assert descent.data.limits is not None
        descent.multipliers[:] = multipliers
        descent.load(UNPLACED, centres)
        groups = fitting_numbers(descent.data.limits, descent.state.labels, k).argsort()
        return descent.centres[groups], np.append(multipliers[groups], multipliers[k:])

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
