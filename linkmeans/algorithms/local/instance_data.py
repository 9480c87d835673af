"""Instance data: what all descents on the same problem share, and none changes."""

import numpy as np

from linkmeans.algorithms.local.exchanges import NARROW
from linkmeans.algorithms.local.geometry.wide import is_screened
from linkmeans.algorithms.local.limits import LimitArrays
from linkmeans.algorithms.local.moves import DISTANCE_OVERHEAD, LINK_WORK
from linkmeans.algorithms.local.state import InstanceArrays
from linkmeans.algorithms.runtime.pieces import pieces
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.graphs import adjacency, two_sides
from linkmeans.data.means import DenseMeans, Means, SparseMeans, WideMeans
from linkmeans.data.sizes import SizeLimits

_CLOSURE_WORK = 100  # of a visit to a closure, besides its distances and links
_SCREENING_SPEED = 8  # estimates in the time of one distance, ...
_SETTLED = 6  # ... and the time that a visit still takes, in distances
_SPARSE_ENTRY_WORK = 60  # of fetching a column's sums, which jumps in memory
_LIMITS_WORK = 5  # how many times the work a descent takes under limits, ...
_TRANSPORT_WORK = 2  # ... and where transport alone restores them
# Transport moves one closure at a time. Larger clusters respond smoothly to prices, and need none.
_LARGEST_CLUSTER = 1000  # closures, on average
_LARGEST_TABLE = 20_000_000  # closures × clusters: 160 MB of costs for each island
_MOST_LINKED = 0.55  # of the closures; if more have links, sweeps undo what transport has done, ...
_TINY_CLUSTER = 10  # ... but in clusters of so few closures they cannot find the prices alone
_SMALL_CLUSTER = 30  # closures, on average; one move then changes a price by much of a row's cost
_LARGEST_DUAL = 1_000_000  # closures × clusters, above which a repricing takes over a second
_FEW_FINE_LOADS = 0.25  # of the closures; with fewer, a border has few that can settle a limit


class InstanceData:
    """Closures to be put into clusters, and the links between them.

    Closure l costs ``weights[l]`` times its squared distance from the centre of cluster j, plus
    ``scatter[j, l]``. The arguments are as in ``Closures``; build it by an ``of_`` method.

    Attributes
    ----------
    arrays : what the kernels read.
    limits : the same for the size limits and side constraints, or None.
    sizes : (m,) how many typical rows each closure counts for, and at least one.
    hard : (e,) whether each link is a hard one.
    sides : for two clusters, each closure's component and side in the cannot-link graph.
    ceiling : more than any clustering costs, so a penalty this high acts as a ban.
    floor : the price of the soft links that no clustering avoids. A descent leaves it out.
    is_screened : whether sweeps go by estimates of the distances; see ``geometry.wide``.
    distance_work, sweep_work : of a distance and of a pass, in the unit of ``moves.LINK_WORK``.
    suits_transport : whether size limits are best restored by ``transport``.
    transport_is_exact : whether that then gives the best valid assignment to the centres.
    needs_repricing : whether sweeps leave the side constraints' prices too rough for exchanges.
    coarse_loads : whether most closures are heavier than the size limits are wide.
    """

    def __init__(
        self,
        *,
        n_clusters: int,
        n_rows: int,
        means: Means,
        weights: Floats,
        scatter: Floats,
        total: float,
        cannot_link: Ints,
        soft_pairs: Ints | None = None,
        soft_costs: Floats | None = None,
        soft_base: float = 0.0,
        limits: LimitArrays | None = None,
        coarse_loads: bool = False,
    ) -> None:
        if soft_pairs is None or soft_costs is None:
            soft_pairs = np.empty((0, 2), np.int64)
            soft_costs = np.empty(0)
        m = len(weights)
        self.means = means
        self.n_clusters = n_clusters
        self.n_rows = n_rows
        self.typical_weight = float(weights.sum() / n_rows)
        self.sizes = np.maximum(weights / self.typical_weight, 1.0)

        pairs = np.concatenate([cannot_link, soft_pairs])
        prices = np.concatenate([np.full(len(cannot_link), np.inf), soft_costs])
        lighter_ends = np.minimum(self.sizes[pairs[:, 0]], self.sizes[pairs[:, 1]])
        links = adjacency(pairs, m)
        self.arrays = InstanceArrays(
            weights=weights,
            scatter=scatter,
            first_link=links.first_link,
            partner=links.partner,
            reverse=links.reverse,
            price=prices[links.pair],
            penalty_scale=lighter_ends[links.pair],
            order=_hardest_first(np.diff(links.first_link), n_clusters),
        )
        self.limits = limits
        self.hard = np.isinf(self.arrays.price)
        self.sides = two_sides(cannot_link, m) if n_clusters == 2 else None
        self.ceiling = float(2 * (total + np.abs(soft_costs).sum())) or 1.0
        self.floor = max(soft_base + soft_costs.clip(max=0).sum(), 0.0)
        self.distance_work = float(means.cells_each + DISTANCE_OVERHEAD)
        self.is_screened = isinstance(means, WideMeans) and is_screened(
            m, means.shape[2], n_clusters
        )
        n_distances = _SETTLED + n_clusters / _SCREENING_SPEED if self.is_screened else n_clusters
        closure_work = n_distances * self.distance_work + _CLOSURE_WORK
        self.sweep_work = m * closure_work + LINK_WORK * len(pairs)
        if isinstance(means, SparseMeans):
            self.sweep_work += _SPARSE_ENTRY_WORK * means.matrix.nnz + n_clusters * means.shape[2]
        self.coarse_loads = coarse_loads
        self.suits_transport = self.transport_is_exact = self.needs_repricing = False
        if limits is not None:
            self.suits_transport = _suits_transport(limits.loads, n_clusters, links.first_link)
            self.needs_repricing = len(limits.coefficient) > 0 and _has_small_clusters(
                m, n_clusters
            )
            sizes_alone = len(pairs) == len(limits.coefficient) == 0
            equal_loads = bool(np.ptp(limits.loads) == 0)
            self.transport_is_exact = self.suits_transport and sizes_alone and equal_loads
            self.sweep_work += LINK_WORK * len(limits.coefficient)
            self.sweep_work *= _TRANSPORT_WORK if self.transport_is_exact else _LIMITS_WORK

    @classmethod
    def of_closures(cls, closures: Closures) -> "InstanceData":
        """Problem (26), with its soft links and limits."""
        return cls(
            n_clusters=closures.n_clusters,
            n_rows=len(closures.of_row),
            means=closures.stored_means,
            weights=closures.weights,
            scatter=closures.scatter,
            total=closures.total,
            cannot_link=closures.cannot_link,
            soft_pairs=closures.soft_pairs,
            soft_costs=closures.soft_costs,
            soft_base=closures.soft_base,
            limits=LimitArrays.of(closures) if closures.has_limits else None,
            coarse_loads=closures.sizes is not None and _are_coarse(closures.sizes),
        )

    @classmethod
    def of_cost_table(cls, costs: Floats, cannot_link: Ints) -> "InstanceData":
        """Closures without coordinates, whose (m, k) ``costs`` are fixed.

        Each closure's costs are measured from its least. An infinite cost becomes one that
        outweighs all finite costs together.
        """
        m, k = costs.shape
        least = costs.min(axis=1)
        excess = np.empty((k, m))
        finite_sum = 0.0
        for part in pieces(k, m):
            excess[part] = costs[:, part].T - least
            finite_sum += excess[part].sum(where=np.isfinite(excess[part]))
        for part in pieces(k, m):
            excess[part][~np.isfinite(excess[part])] = 2 * finite_sum + 1
        return cls._without_coordinates(k, excess, cannot_link)

    @classmethod
    def of_links(cls, n_closures: int, n_clusters: int, cannot_link: Ints) -> "InstanceData":
        """Closures that cost nothing anywhere, so that only the cannot-links count."""
        return cls._without_coordinates(n_clusters, np.zeros((1, n_closures)), cannot_link)

    @classmethod
    def _without_coordinates(
        cls, n_clusters: int, fixed_costs: Floats, cannot_link: Ints
    ) -> "InstanceData":
        g, m = fixed_costs.shape
        return cls(
            n_clusters=n_clusters,
            n_rows=m,
            means=DenseMeans(np.empty((g, m, 0))),
            weights=np.ones(m),
            scatter=fixed_costs,
            total=fixed_costs.sum(axis=1).max(),
            cannot_link=cannot_link,
        )


def _suits_transport(loads: Floats, k: int, first_link: Ints) -> bool:
    m = len(loads)
    small = m <= _LARGEST_CLUSTER * k and m * k <= _LARGEST_TABLE
    few_linked = np.count_nonzero(np.diff(first_link)) <= _MOST_LINKED * m
    return small and (few_linked or m <= _TINY_CLUSTER * k) and bool(loads.any())


def _has_small_clusters(m: int, k: int) -> bool:
    """Whether clusters are small, but not so few and small that every move is a candidate."""
    small = m <= _SMALL_CLUSTER * k and m * k <= _LARGEST_DUAL
    moves_per_cluster = m / k * (k - 1)
    return small and moves_per_cluster > NARROW.n_candidates


def _are_coarse(sizes: SizeLimits) -> bool:
    """Whether few closures are light enough to be added to a cluster without overshooting."""
    total = sizes.loads.sum()
    # A cluster's load is also held by the limits of all others.
    upper = np.minimum(sizes.upper, total - sizes.lower.sum() + sizes.lower)
    lower = np.maximum(sizes.lower, total - upper.sum() + upper)
    window = max(float((upper - lower).min()), sizes.step, sizes.loads[sizes.loads > 0].min())
    return bool(np.mean(sizes.loads[sizes.loads > 0] <= window) < _FEW_FINE_LOADS)


def _hardest_first(degrees: Ints, k: int) -> Ints:
    """Closures by falling degree. One with fewer than k links always finds a cluster, and waits."""
    return np.argsort(np.where(degrees >= k, -degrees, 0), kind="stable")
