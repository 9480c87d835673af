"""Small problems that stand for a large one, so that its centres can be sought quickly.

Of all constraints, a sample keeps only the size limits. Its loads are scaled as its weights are,
so a unit of load has the same price in both problems.
"""

from dataclasses import replace

import numpy as np

from linkmeans.algorithms.local.seeding import draw, spread_seeds
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.matrices import row_blocks
from linkmeans.data.sizes import SizeLimits

_OVERSAMPLING = 64  # which leaves an eighth of the error in a lump's share
_CELLS_PER_CLUSTER = 4  # enough for few cells to span two lumps


def lightweight_coreset(closures: Closures, size: int, rng: np.random.Generator) -> Closures:
    """Remote closures are drawn more often, and weigh less (Bachem, Lucic and Krause, 2018)."""
    remoteness = closures.stored_means.squared_norms[0]
    mean_remoteness = np.average(remoteness, weights=closures.weights) or 1.0
    importance = 1 + remoteness / mean_remoteness
    chosen = draw(closures.weights * importance, rng, size)
    weights = 1 / importance[chosen]
    sizes = None
    if closures.sizes is not None:
        loads = closures.sizes.loads[chosen] * weights / closures.weights[chosen]
        sizes = _scaled(closures.sizes, loads) if loads.any() else None
    return _sample(closures, chosen, weights, sizes)


def sample_by_load(closures: Closures, size: int, rng: np.random.Generator) -> Closures:
    """Closures drawn in proportion to their loads. Each has the load 1, which suits transport.

    Under size limits, a lump of rows that is drawn a little too often is split in another way. So
    a larger draw is sorted into cells around spread seeds, and each cell gives its due share.
    """
    assert closures.sizes is not None
    drawn = draw(closures.sizes.loads, rng, _OVERSAMPLING * size)
    means, few = closures.stored_means, closures.stored_means.subset(drawn[:size])
    n_cells = _CELLS_PER_CLUSTER * closures.n_clusters
    seeds = spread_seeds(
        lambda _, some: few.distances_to(few.at(some)[0], 0).T, np.ones(size), n_cells, rng
    )
    middles = few.at(seeds)[0]
    parts = row_blocks(len(drawn), max(n_cells, int(means.cells_each)))
    cells = np.concatenate(
        [means.subset(drawn[part]).distances_to(middles, 0).argmin(axis=1) for part in parts]
    )
    chosen = drawn[cells.argsort(kind="stable")[::_OVERSAMPLING]]
    weights = closures.weights[chosen] / closures.sizes.loads[chosen]
    if not weights.any():
        return lightweight_coreset(closures, size, rng)
    return _sample(closures, chosen, weights, _scaled(closures.sizes, np.ones(size)))


def _scaled(sizes: SizeLimits, loads: Floats) -> SizeLimits:
    """The limits for these ``loads``, widened by the heaviest so that they can be met."""
    share, margin = loads.sum() / sizes.loads.sum(), loads.max()
    return SizeLimits(loads, share * sizes.lower - margin, share * sizes.upper + margin, 0.0)


def _sample(
    closures: Closures, chosen: Ints, weights: Floats, sizes: SizeLimits | None
) -> Closures:
    return replace(unconstrained(closures, chosen), weights=weights, sizes=sizes)


def unconstrained(closures: Closures, chosen: Ints | None) -> Closures:
    """The ``chosen`` closures, or all, as weighted points without any constraint."""
    weights, means = closures.weights, closures.stored_means
    if chosen is not None:
        weights, means = weights[chosen], means.subset(chosen)
    no_pairs = np.empty((0, 2), np.int64)
    return Closures(
        n_clusters=closures.n_clusters,
        of_row=np.arange(len(weights)),
        weights=weights,
        stored_means=means,
        scatter=np.zeros((len(closures.scatter), len(weights))),
        cannot_link=no_pairs,
        soft_pairs=no_pairs,
        soft_costs=np.empty(0),
        soft_base=0.0,
    )
