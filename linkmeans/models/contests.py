"""Where the cannot-links matter to the LP (25), and the cuts for which they matter too often.

Without its links, cuts and limits, (25) puts each closure where its coefficient is largest. A
cluster is *contested* for a closure if one that is cannot-linked to it may go there too.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.graphs import link_matrix, two_sides

# Constraints (1d) on contested clusters. So many take Pyomo and a solver about a tenth of a second.
MAX_CONTESTS = 500
_MAX_PASSES = 20  # in search of candidates; a contest may run down a chain one link at a time


def candidate_clusters(cut: Floats, links: Ints) -> Bools:
    """(m, k): the only variables that (25) needs for ``cut``, if the ``links`` alone constrain it.

    A closure's candidates are its best clusters, down to the first that is not contested: a share
    in a worse one could move there. With d partners it never needs more than d + 1 clusters.
    """
    m, k = cut.shape
    candidates = cut.argmax(axis=1)[:, None] == np.arange(k)
    if not shared_candidates(candidates, links).any():
        return candidates
    degrees = np.bincount(links.ravel(), minlength=m)
    linked = np.flatnonzero(degrees)
    pairs = (degrees > 0).cumsum()[links] - 1
    graph = link_matrix(np.vstack([pairs, pairs[:, ::-1]]), len(linked))
    ranks = np.argsort(-cut[linked], axis=1, kind="stable").argsort(axis=1)
    worst_possible = degrees[linked, None]

    chosen = candidates[linked]
    for _ in range(_MAX_PASSES):
        contested = graph @ chosen > 0
        worst = np.where(contested, worst_possible, ranks).min(axis=1, keepdims=True)
        before, chosen = chosen, ranks <= np.minimum(worst, worst_possible)
        if (chosen == before).all():
            break
    else:
        chosen = ranks <= worst_possible
    candidates[linked] = chosen
    return candidates


def shared_candidates(candidates: Bools, links: Ints) -> Bools:
    """(links, k): the constraints (1d) that have both of their variables among the candidates."""
    return candidates[links[:, 0]] & candidates[links[:, 1]]


def link_components(links: Ints, n_closures: int) -> Ints:
    """(m,): equal numbers for the closures that a chain of ``links`` joins."""
    return connected_components(link_matrix(links, n_closures), directed=False)[1]


def shared_variables(links: Ints, n_closures: int) -> Ints:
    """(m, 2): for two clusters, the number of each share among the fewest variables that will do.

    (1b) and (1d) make a closure's shares those of its partner, swapped. So each component of the
    ``links`` needs the two variables of one closure, and no (1d).
    """
    sides = two_sides(links, n_closures)
    assert sides is not None, "A valid clustering is known."
    component, side = sides
    first = 2 * np.unique(component, return_inverse=True)[1]
    return np.column_stack([first + side, first + 1 - side])


def levelled(cut: Floats, closures: Closures) -> Floats:
    """A cut no deeper than ``cut``, whose LP leaves a solver at most ``MAX_CONTESTS``.

    In the components of the links that have the most contests, each closure's second largest
    coefficient is raised to its largest. Half a share in each of these two clusters is then the
    best that it can do, and halves keep every cannot-link. They may break limits, and with two
    clusters the second is the closure's own, so such cuts stay as they are.
    """
    links, k = closures.cannot_link, closures.n_clusters
    if closures.has_limits or k < 3 or len(links) * k <= MAX_CONTESTS:
        return cut
    of_link = shared_candidates(candidate_clusters(cut, links), links).sum(axis=1)
    if max(of_link.sum(), len(links)) <= MAX_CONTESTS:
        return cut
    component = link_components(links, len(cut))
    n_closures = np.bincount(component)
    n_links = np.bincount(component[links[:, 0]], minlength=len(n_closures))
    contests = np.bincount(component[links[:, 0]], of_link, len(n_closures))
    # A violated cut may bring in all links of a component, so those beyond one a closure count too.
    contests = np.maximum(contests, n_links - n_closures)
    fewest_first = np.argsort(contests, kind="stable")
    too_many = fewest_first[contests[fewest_first].cumsum() > MAX_CONTESTS]
    crowded = np.flatnonzero(np.isin(component, too_many))
    best, second = two_best(cut[crowded])
    cut = cut.copy()
    cut[crowded, second] = cut[crowded, best]
    return cut


def two_best(cut: Floats) -> tuple[Ints, Ints]:
    """The clusters of each closure's largest coefficient, and of its second largest."""
    best = cut.argmax(axis=1)
    others = np.where(best[:, None] == np.arange(cut.shape[1]), -np.inf, cut)
    return best, others.argmax(axis=1)
