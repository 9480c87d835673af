"""The variation operators of the memetic search: crossover, relocation and permutation."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from linkmeans.algorithms.local.limits import LimitArrays
from linkmeans.algorithms.local.state import UNPLACED
from linkmeans.algorithms.search.population import Individual, between_centres
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures


class Draft(NamedTuple):
    """An offspring before its local search. It may break links."""

    labels: np.ndarray  # (m,) where an UNPLACED closure will go to the nearest centre
    centres: Floats  # (k, d)
    multipliers: Floats  # of the limits, if there are any; the first k are the clusters' prices


def crossover(
    parent: Individual, mate: Individual, shared_metric: bool, rng: np.random.Generator
) -> Draft:
    """Match the parents' clusters, and take one of each pair, as Gribel and Vidal (2019) do.

    A closure keeps its cluster if just one of the clusters taken holds it.
    """
    k = parent.n_clusters
    if shared_metric:
        _, match = linear_sum_assignment(between_centres(parent.centres, mate.centres))
    else:
        match = np.arange(k)  # A cluster is tied to its metric.
    mate_labels = match.argsort()[mate.labels]  # in the parent's numbering
    from_mate = rng.random(k) < 0.5

    held_by_parent = ~from_mate[parent.labels]
    held_by_mate = from_mate[mate_labels]
    labels = np.where(held_by_mate, mate_labels, parent.labels)
    labels[held_by_parent == held_by_mate] = UNPLACED
    return Draft(
        labels,
        np.where(from_mate[:, None], mate.dense_centres[match], parent.dense_centres),
        parent.multipliers,
    )


def relocate(
    draft: Draft,
    parent: Individual,
    closures: Closures,
    tournament_size: int,
    rng: np.random.Generator,
) -> Draft:
    """Dissolve a cluster, and start it anew at a closure that costs the parent much.

    Of ``tournament_size`` random clusters, it is the one that the parent would miss least. Its
    closures are placed anew, and so are those of the cluster in which the new centre lands.
    """
    candidates = rng.integers(closures.n_clusters, size=tournament_size)
    cluster = candidates[parent.removal_costs[candidates].argmin()]
    site = parent.sites[rng.integers(len(parent.sites))]
    displaced = (draft.labels == cluster) | (draft.labels == draft.labels[site])
    centres = draft.centres.copy()
    metric = 0 if closures.shared_metric else cluster
    centres[cluster] = closures.stored_means.at(np.array([site]))[metric, 0]
    multipliers = draft.multipliers.copy()
    if closures.sizes is not None:  # At its old price it might take all closures there, or none.
        multipliers[cluster] = multipliers[parent.labels[site]]
    return Draft(np.where(displaced, UNPLACED, draft.labels), centres, multipliers)


def permute_clusters(parent: Individual, size: int, rng: np.random.Generator) -> np.ndarray:
    """Labels that keep the parent's groups, of which ``size`` trade their metrics and limits."""
    numbers = np.arange(parent.n_clusters)
    traders = rng.choice(numbers, size, replace=False)
    numbers[traders] = np.roll(traders, 1)
    return numbers[parent.labels]


def fitting_numbers(limits: LimitArrays, labels: Ints, k: int) -> Ints:
    """For each group of ``labels``, the cluster whose limits suit it, by least squared excess.

    Only the constraints that speak of a single cluster have a say.
    """
    r = len(limits.lower)
    group = np.repeat(labels, np.diff(limits.first_term))
    # What each constraint's sum would be if its cluster were each group.
    places = limits.constraint.astype(np.int64) * k + group
    sums = np.bincount(places, limits.coefficient, r * k).reshape(r, k).astype(np.float64)
    sums[:k] = np.bincount(labels, limits.loads, k)
    excess = sums - sums.clip(limits.lower[:, None], limits.upper[:, None])

    cluster_of = np.arange(r) % k
    cluster_of[limits.constraint] = limits.cluster
    counts = np.ones(r, bool)
    counts[limits.constraint[cluster_of[limits.constraint] != limits.cluster]] = False
    misfit = np.zeros((k, k))
    np.add.at(misfit, cluster_of[counts], (limits.scale[:, None] * excess**2)[counts])
    return linear_sum_assignment(misfit.T)[1]
