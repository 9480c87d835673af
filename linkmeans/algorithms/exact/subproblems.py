"""Smaller problems made from a problem's closures: by merging some, or by taking a share."""

from dataclasses import replace

import numpy as np

from linkmeans.data.arrays import (
    Floats,
    Ints,
    distinct_pairs,
    group_means,
    in_order_of_appearance,
    squared_norms,
)
from linkmeans.data.closures import Closures
from linkmeans.data.graphs import two_sides
from linkmeans.data.means import DenseMeans


def merge(closures: Closures, into: Ints) -> Closures:
    """Unite the closures that share a value of ``into``, numbered in order of appearance."""
    into = in_order_of_appearance(into)
    m = int(into.max()) + 1
    points, weights = closures.means[0], closures.weights
    means = group_means(points, weights, into, m)
    scatter = closures.scatter[0] + weights * squared_norms(points - means[into])
    return replace(
        closures,
        of_row=into[closures.of_row],
        weights=np.bincount(into, weights).astype(np.float64),
        stored_means=DenseMeans(means[None]),
        scatter=np.bincount(into, scatter).astype(np.float64)[None],
        cannot_link=distinct_pairs(into[closures.cannot_link], m)[0],
        sizes=None if closures.sizes is None else closures.sizes.contracted(into, m),
    )


def merge_implied(closures: Closures) -> Closures:
    """Unite the closures that share a cluster in every valid clustering, if k is 1 or 2.

    With two clusters, those are the closures on one side of a component of the cannot-links.
    """
    if closures.n_clusters == 1:
        return merge(closures, np.zeros(len(closures), np.int64))
    if closures.n_clusters == 2 and len(closures.cannot_link) > 1:
        sides = two_sides(closures.cannot_link, len(closures))
        assert sides is not None  # There is a valid clustering, and no branch makes an odd cycle.
        component, side = sides
        return merge(closures, 2 * component + side)
    return closures


def decide(closures: Closures, p: int, q: int, together: bool) -> Closures:
    """One side of the branch on closures p < q."""
    if together:
        into = np.arange(len(closures))
        into[q] = p
        return merge_implied(merge(closures, into))
    return merge_implied(replace(closures, cannot_link=np.vstack([closures.cannot_link, (p, q)])))


def take(closures: Closures, members: Ints, shares: Floats | float = 1.0) -> Closures:
    """The problem on a share of each of the sorted ``members``, which become its rows."""
    places = np.full(len(closures), -1)
    places[members] = np.arange(len(members))
    links = places[closures.cannot_link]
    inside = (links >= 0).all(axis=1)
    sizes = closures.sizes
    if sizes is not None:  # The others may make up for a load that is too low.
        lower = sizes.lower - sizes.loads[places < 0].sum()
        sizes = replace(sizes, loads=sizes.loads[members], lower=lower.clip(min=0))
    return replace(
        closures,
        sizes=sizes,
        of_row=np.arange(len(members)),
        weights=closures.weights[members] * shares,
        stored_means=DenseMeans(closures.means[:, members]),
        scatter=closures.scatter[:, members] * shares,
        cannot_link=links[inside],
    )
