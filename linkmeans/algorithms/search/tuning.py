"""The parameters of the memetic search and of its islands.

The comments say what each is for. The values are empirical: ``benchmarks/search.py`` measures them.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

from linkmeans.data.closures import Closures
from linkmeans.data.means import DenseMeans, SparseMeans


class Restoration(Enum):
    """The ways in which an offspring restores its hard links; see ``local.restoration``."""

    GREEDY = auto()
    MESSAGES = auto()
    PENALTIES = auto()
    ANNEALING = auto()


@dataclass(frozen=True)
class MemeticParameters:
    """How offspring are made. A rate is the probability that an offspring gets an operator."""

    # Enough to hold different minima, and few enough for each to be a parent often.
    population_size: int = 8

    # Most offspring combine what two parents got right.
    crossover_rate: float = 0.6
    # Relocation is the main mutation. Crossover is a change already, and needs it less.
    relocation_rate: float = 0.7
    relocation_rate_after_crossover: float = 0.3
    # The cluster to dissolve is the most dispensable of a few, or else any: the estimate can err.
    tournament_rate: float = 0.5
    tournament_size: int = 6
    # Closures that an individual keeps as sites for new centres, in place of all their costs.
    n_sites: int = 32
    # Where clusters differ in their metrics or limits, no small move lets groups trade them.
    permutation_rate: float = 0.3
    # New centres may suit other clusters' limits better. That is a guess, which can err.
    matching_rate: float = 0.5
    # Inheriting only the centres frees the closures that links held in a poor place.
    reassignment_rate: float = 0.3

    # No way suits all graphs, so each has a share. Annealing has most, as it also mutates.
    restoration_shares: tuple[tuple[Restoration, float], ...] = (
        (Restoration.GREEDY, 0.15),
        (Restoration.MESSAGES, 0.25),
        (Restoration.PENALTIES, 0.2),
        (Restoration.ANNEALING, 0.4),
    )

    # The best first temperature depends on the data, so it is drawn log-uniformly: from the
    # hottest, in units of heat, down to a share of that.
    hottest_start: float = 1.0
    coolest_start_share: float = 0.08
    # The last temperature, as a share of the first. Cold sweeps follow.
    cooling_ratio: float = 0.1
    # Most runs are quick. A slow one gets further, at three times the cost.
    quick_cooling_sweeps: int = 10
    slow_cooling_sweeps: int = 30
    slow_cooling_rate: float = 0.3
    # Where no link may be broken, few moves are open, and it takes more heat to get anywhere.
    tight_links_heat: float = 4.0

    # Tight size limits put the centres where the load is, not at remote closures as k-means++ does.
    by_load_rate: float = 0.7
    # Side constraints may ask for two clusters in one lump of rows, which k-means++ seldom gives.
    by_weight_rate: float = 0.6

    # A large problem gets its fresh centres from a sample, big enough to place every centre.
    least_sample_size: int = 2000
    sample_size_per_cluster: int = 50
    # The problem must be this many times the sample, or the sample's search saves nothing.
    sampling_ratio: int = 8
    # That search is short: its centres are only a start.
    sample_starts: int = 3
    sample_offspring: int = 9
    # Under size limits, a centre that is relocated among all closures takes very long to settle.
    # So the sample's search has to get them right, and is this many times as long.
    limited_sample_effort: int = 5

    def sample_size(self, closures: Closures) -> int | None:
        """Of the samples that give a problem its fresh centres. None if it is too small for any."""
        size = max(self.least_sample_size, self.sample_size_per_cluster * closures.n_clusters)
        return size if len(closures) >= self.sampling_ratio * size else None


@dataclass(frozen=True)
class IslandParameters:
    """How long the islands search. Work is in the unit of ``InstanceData.sweep_work``."""

    # Fixed, so that the result does not depend on the number of workers.
    n_islands: int = 4
    # Below this work a sweep, threads only wait for each other.
    least_work_for_threads: float = 3e5

    # Offspring of a small problem cost next to nothing, so it gets more. Its *bonus* is how many of
    # its sweeps fit into this work (about a millisecond), up to a limit.
    bonus_work: float = 5e6
    max_bonus: int = 12

    # The *patience* is how many offspring in a row may bring no real gain. Each cluster may be the
    # misplaced one, so it grows with their number.
    patience_per_cluster: int = 2
    # A vast problem waits only for as many offspring as sweeps fit into this work, ...
    patience_work: float = 2e9
    # ... or for two rounds of the islands, if that is more.
    patience_of_vast_problems: int = 16
    patience_per_bonus: int = 8
    # Under size limits, long searches on samples do the offspring's work, all but that on links.
    # For those a vast problem waits only if it can afford this many.
    least_patience_for_links: int = 2
    # A smaller relative gain is not worth renewing the patience. The bonus lowers it.
    real_gain: float = 4e-4

    # In an island's first round, one individual in this many is a fresh start, besides the first.
    individuals_per_start: int = 4
    # An island's offspring in each later round. Few, so that good ones soon reach all islands.
    least_offspring: int = 2
    offspring_per_bonus: float = 0.5

    # Islands that end this close, relatively, have found the same answer.
    agreement: float = 1e-6
    # With more clusters than this, they may well agree on a wrong one.
    few_clusters: int = 3

    # Shares of the effort for searches that begin with good individuals, and so need less.
    warm_start_effort: float = 0.25
    pair_effort: float = 0.5


MEMETIC = MemeticParameters()
ISLANDS = IslandParameters()

# Under limits a relocated centre shifts all borders, and so is dear and seldom pays.
LIMITED_MEMETIC = replace(MEMETIC, crossover_rate=0.85)
# There are also many minima of nearly one value, and islands agree on wrong ones more readily.
LIMITED_ISLANDS = replace(ISLANDS, patience_work=4e8, real_gain=2e-4, few_clusters=0)
_LOOSE = 0.5  # Size limits of less tightness bind few clusters.

# A sparse row says little, and many words would not occur in a small sample at all.
SPARSE_MEMETIC = replace(MEMETIC, least_sample_size=20_000, sample_size_per_cluster=200)
# In many columns, fresh starts are made by ``merging``. They are so good that offspring add little.
WIDE_ISLANDS = replace(
    ISLANDS, patience_work=6e7, patience_of_vast_problems=4, least_offspring=1, real_gain=1e-3
)
# An offspring of sparse rows takes milliseconds however small the problem, so there is no bonus.
SPARSE_ISLANDS = replace(WIDE_ISLANDS, max_bonus=0, patience_work=2e7)
# Merging knows of no links. If they are many, the usual moves and patience must do the rest.
LINKED_WIDE_ISLANDS = replace(ISLANDS, patience_work=2e8)
_MANY_LINKS = 0.25  # for each closure


def parameters_for(closures: Closures) -> tuple[MemeticParameters, IslandParameters]:
    if _is_limited(closures):
        return LIMITED_MEMETIC, LIMITED_ISLANDS
    if closures.has_limits or not in_many_columns(closures):
        return MEMETIC, ISLANDS
    if len(closures.cannot_link) + len(closures.soft_pairs) > _MANY_LINKS * len(closures):
        return MEMETIC, LINKED_WIDE_ISLANDS
    if isinstance(closures.stored_means, SparseMeans):
        return SPARSE_MEMETIC, SPARSE_ISLANDS
    return MEMETIC, WIDE_ISLANDS


def in_many_columns(closures: Closures) -> bool:
    """Whether the means are wide or sparse."""
    return not isinstance(closures.stored_means, DenseMeans)


def _is_limited(closures: Closures) -> bool:
    """Whether the limits shape a problem enough for the parameters above."""
    tight = closures.sizes is not None and closures.sizes.tightness > _LOOSE
    return tight or closures.side_constraints is not None
