"""Starting centres made by merging more pieces than there are to be, by Ward's (1963) method.

In many columns, all rows are about equally far from each other. A centre at a row then attracts
next to nothing, so k-means++ says little. The means of small pieces do show which
belong together.
"""

from dataclasses import replace

import numpy as np

from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.seeding import draw_distinct
from linkmeans.algorithms.search.population import between_centres
from linkmeans.algorithms.search.samples import unconstrained
from linkmeans.data.arrays import Floats, Ints, group_means
from linkmeans.data.closures import Closures
from linkmeans.data.deadline import Deadline
from linkmeans.data.matrices import dense_rows

_PIECES_PER_CLUSTER = 3  # More are slower, and no better.
_MOST_PIECES = 4000  # as their table of distances takes 130 MB
_LARGEST_TABLE = 20_000_000  # closures × pieces: larger samples are no better, ...
_LEAST_PIECE_SIZE = 6  # ... but pieces of fewer closures are worse
_SEED_BATCHES = 6  # Each finds most of the lumps that the earlier ones have missed.
_PLAIN_BATCHES = 4  # The bulk of the rows needs most of the seeds.
_USUAL_DISTANCE = 0.9  # as a quantile
_PIECE_SWEEPS = 4  # Pieces need not converge.


def merged_centres(closures: Closures, rng: np.random.Generator, deadline: Deadline) -> Floats:
    """(k, d) the centres of merged pieces. They know of no link and no limit."""
    k = closures.n_clusters
    n_pieces = min(_PIECES_PER_CLUSTER * k, max(_MOST_PIECES, k), len(closures))
    size, chosen = max(_LARGEST_TABLE // n_pieces, _LEAST_PIECE_SIZE * n_pieces), None
    if size < len(closures):
        chosen = np.sort(draw_distinct(closures.weights, rng, size))
    sample = replace(unconstrained(closures, chosen), n_clusters=n_pieces)

    descent = Descent(sample)
    descent.load(_nearest_seeds(sample, k, rng, deadline))
    descent.sweep_briefly(deadline, _PIECE_SWEEPS)
    pieces = descent.state.labels

    mass = np.bincount(pieces, sample.weights).astype(np.float64)
    means = sample.stored_means.of_groups(sample.weights, pieces, len(mass))
    centres = group_means(means, mass, ward(between_centres(means, means), mass, k), k)
    return dense_rows(centres, slice(None))


def _nearest_seeds(
    closures: Closures, least: int, rng: np.random.Generator, deadline: Deadline
) -> Ints:
    """Seeds are drawn by squared distance, a batch at a time (Bahmani and others, 2012).

    In many columns, noise makes up most of every distance. So the last batches are drawn by what
    exceeds a usual distance, which lets small lumps stand out. Out of time, it draws no
    more than the ``least`` number.
    """
    means, odds = closures.stored_means, closures.weights
    labels, nearest = np.zeros(len(closures), np.int64), np.full(len(closures), np.inf)
    batches = np.array_split(np.arange(closures.n_clusters), _SEED_BATCHES)
    for n_done, numbers in enumerate(batches, 1):
        if len(numbers) == 0 or (deadline.expired and numbers[0] >= least):
            break
        distances = means.distances_to(means.at(draw_distinct(odds, rng, len(numbers)))[0], 0)
        best = distances.argmin(axis=1)
        to_best = distances[np.arange(len(best)), best]
        del distances  # before the next batch's are made
        labels = np.where(to_best < nearest, numbers[best], labels)
        nearest = np.minimum(nearest, to_best)
        usual = np.quantile(nearest, _USUAL_DISTANCE) if n_done >= _PLAIN_BATCHES else 0.0
        odds = closures.weights * (nearest - usual).clip(min=0)
    return labels


def ward(distances: Floats, mass: Floats, k: int) -> Ints:
    """Each piece's cluster, from their squared ``distances``.

    Until k are left, the two are merged that raise the SSE least: by n·m/(n + m) times their
    distance. Lance and Williams (1967) give the merged piece's costs from those of its parts.
    """
    mass = np.maximum(mass / mass.max(), np.finfo(np.float64).eps)  # Empty pieces go first.
    costs = distances * (mass[:, None] * mass / (mass[:, None] + mass))
    np.fill_diagonal(costs, np.inf)
    owner = np.arange(len(mass))
    partner, least = costs.argmin(axis=1), costs.min(axis=1)
    for _ in range(len(mass) - k):
        a = least.argmin()
        b = partner[a]
        weighed = (mass[a] + mass) * costs[a] + (mass[b] + mass) * costs[b] - mass * least[a]
        costs[a] = costs[:, a] = weighed / (mass[a] + mass[b] + mass)
        costs[b] = costs[:, b] = np.inf
        mass[a] += mass[b]
        owner[owner == b] = a
        # A merger never brings a piece nearer than the nearer of its parts was.
        bereft = np.flatnonzero(((partner == a) | (partner == b)) & (least < np.inf))
        partner[bereft], least[bereft] = costs[bereft].argmin(axis=1), costs[bereft].min(axis=1)
        least[b] = np.inf
    return np.unique(owner, return_inverse=True)[1]
