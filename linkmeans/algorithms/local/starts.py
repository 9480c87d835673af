"""Where a local search begins: the paper's random partition, k-means++, or what the user gives."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from linkmeans.algorithms.local.assignment import Assigner, with_grace
from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.local.instance_data import InstanceData
from linkmeans.algorithms.local.limited_descent import new_descent
from linkmeans.algorithms.local.restoration import assign_to_centres
from linkmeans.algorithms.local.seeding import draw_distinct, spread_seeds
from linkmeans.algorithms.local.state import UNPLACED
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces, until
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.closures import Closures
from linkmeans.data.constraints import Constraints
from linkmeans.data.deadline import Deadline
from linkmeans.data.graphs import reveal_colours
from linkmeans.data.metric import centres_in_metric
from linkmeans.data.problem import Problem

if TYPE_CHECKING:
    from linkmeans.models.solver import Backend

_RETRIES = 3  # before the links are coloured without the data, which may take a minute
_PASSES_WITHOUT_LINKS = 20  # k-means has mostly found its clusters by then


def first_clustering(
    problem: Problem,
    init: Any,
    rng: np.random.Generator,
    deadline: Deadline,
    backend: "Backend | None" = None,
) -> Ints:
    """Valid labels of the closures, as near to ``init`` as the hard constraints allow.

    ``init`` is "k-means++", "random", a label for each row, or a (k, d) array of centres.
    """
    assigner = Assigner(problem.constraints, problem.n_clusters, rng, deadline, backend)
    return within_limits(problem, _within_links(problem, init, assigner), rng, deadline, backend)


def within_limits(
    problem: Problem,
    labels: Ints,
    rng: np.random.Generator,
    deadline: Deadline,
    backend: "Backend | None" = None,
) -> Ints:
    """From ``labels`` that keep the links to ones that keep the limits too.

    The descent's moves get the first tries, and a solver the last.
    """
    closures = problem.closures
    if closures.keeps_limits(labels):
        return labels
    descent, allowed = new_descent(closures), with_grace(deadline)
    descent.state.random[:] = rng.integers(2**63)
    descent.load(labels)
    for penalty in (descent.row_cost, math.inf):  # The second try breaks no link on its way.
        descent.load(labels)
        if descent.repair(allowed, penalty) or descent.place_greedily():
            return descent.state.labels
    from linkmeans.algorithms.feasibility import any_valid_labels  # seldom needed

    return any_valid_labels(problem, deadline, backend, near=descent.state.labels)


def _within_links(problem: Problem, init: Any, assigner: Assigner) -> Ints:
    closures, rng, deadline = problem.closures, assigner.rng, assigner.deadline
    if not isinstance(init, str):
        if np.ndim(init) == 1:
            return _near_labels(closures, closures.contract(_checked(problem, init)), assigner)
        return nearest_valid(closures, _given_centres(problem, init), assigner)
    if init == "k-means++":
        centres = kmeans_plus_plus(closures, rng, deadline)
        if 2 * len(closures.cannot_link) < closures.n_clusters * len(closures):
            return nearest_valid(closures, centres, assigner)
        # The mean closure has a cannot-link for each cluster, and may find all of them blocked.
        descent = _without_limits(closures)
        return near_moving_centres(problem, descent, centres, rng, deadline, assigner.backend)
    if init == "random":
        return _random_partition(closures, rng, assigner)
    raise ValueError(f'init must be "k-means++", "random", labels or centres, not {init!r}.')


def nearest_valid(closures: Closures, centres: Floats, assigner: Assigner) -> Ints:
    """Each closure at its nearest centre, as far as the cannot-links allow."""
    descent = _without_limits(closures)

    def by_table() -> Ints:
        linked_labels = assigner.place(cost_table(closures, centres, assigner.linked))
        descent.load(UNPLACED, centres)
        descent.state.labels[assigner.linked] = linked_labels
        return descent.state.labels

    with until(assigner.deadline):
        checkpoint()
        return by_table()
    # Out of time, one greedy pass is enough if it happens to keep every link.
    if descent.place_greedily(centres):
        return descent.state.labels
    return by_table()


def near_moving_centres(
    problem: Problem,
    descent: Descent,
    centres: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    backend: "Backend | None" = None,
) -> Ints:
    """Labels of the closures that keep the cannot-links, from ``centres`` that move on the way.

    Tight links are only kept near the true classes, and a single row is a poor centre among many
    noisy columns. So if these centres fail, those of k-means without links are tried.
    """
    closures, k = problem.closures, problem.n_clusters
    if assign_to_centres(descent, with_grace(deadline), centres):
        return descent.state.labels.copy()
    links_suffice = reveal_colours(len(closures.cannot_link), len(closures), k)
    for _ in range(0 if links_suffice else _RETRIES):
        if deadline.expired:
            break
        descent.load(UNPLACED, kmeans_plus_plus(closures, rng, deadline))
        descent.sweep_briefly(deadline, _PASSES_WITHOUT_LINKS)
        if assign_to_centres(descent, deadline, descent.centres):
            return descent.state.labels.copy()
    from linkmeans.algorithms.colouring.decision import colour  # seldom needed

    return colour(problem.constraints, k, rng, deadline, backend)


def _without_limits(closures: Closures) -> Descent:
    return Descent(replace(closures, sizes=None, side_constraints=None))


def plainly_possible(constraints: Constraints, k: int) -> bool:
    """Whether one greedy pass keeps every cannot-link. It is quick, and it mostly does.

    A group of more than k rows that must all be apart raises ``InfeasibleConstraintsError``.
    """
    constraints.refuse_groups_above(k)
    data = InstanceData.of_links(constraints.n_closures, k, constraints.closure_links)
    return Descent(data).place_greedily()


def kmeans_plus_plus(closures: Closures, rng: np.random.Generator, deadline: Deadline) -> Floats:
    """(k, d) centres at well-spread closures, each in the coordinates of its own metric."""

    def distances(cluster: int, candidates: Ints) -> Floats:
        means, metric = closures.stored_means, 0 if closures.shared_metric else cluster
        return means.distances_to(means.at(candidates)[metric], metric).T

    with until(deadline):
        seeds = spread_seeds(distances, closures.weights, closures.n_clusters, rng)
    return _centres_at(closures, seeds)


def drawn_centres(closures: Closures, odds: Floats, rng: np.random.Generator) -> Floats:
    """(k, d) centres at closures that are drawn in proportion to their ``odds``."""
    k = closures.n_clusters
    return _centres_at(closures, np.resize(draw_distinct(odds, rng, k), k))


def _centres_at(closures: Closures, seeds: Ints) -> Floats:
    metrics = 0 if closures.shared_metric else np.arange(closures.n_clusters)
    return closures.stored_means.at(seeds)[metrics, np.arange(len(seeds))]


def cost_table(closures: Closures, centres: Floats, which: Ints | None = None) -> Floats:
    """``Closures.costs`` of all closures or of ``which``, in pieces that a deadline can cut off."""
    count = len(closures) if which is None else len(which)
    costs = np.empty((count, len(centres)))
    for part in pieces(count, int(len(centres) * closures.stored_means.cells_each)):
        costs[part] = closures.costs(centres, part if which is None else which[part])
    return costs


def _random_partition(closures: Closures, rng: np.random.Generator, assigner: Assigner) -> Ints:
    """Random labels. The closures that have cannot-links follow random costs instead."""
    labels = rng.integers(closures.n_clusters, size=len(closures))
    costs = rng.random((len(assigner.linked), closures.n_clusters))
    labels[assigner.linked] = assigner.place(costs)
    return labels


def _near_labels(closures: Closures, labels: Ints, assigner: Assigner) -> Ints:
    """``labels``, with as little weight moved as it takes to keep the cannot-links."""
    linked, k = assigner.linked, closures.n_clusters
    # The mean is added so that a weightless closure, too, would rather stay.
    cost_of_moving = closures.weights[linked, None] + closures.weights.mean()
    costs = np.empty((len(linked), k))
    for part in pieces(len(linked), k):
        stays = np.arange(k) == labels[linked[part], None]
        costs[part] = np.where(stays, 0.0, cost_of_moving[part])
    labels[linked] = assigner.place(costs)
    return labels


def _given_centres(problem: Problem, init: Any) -> Floats:
    """The user's centres, in the coordinates of ``Closures.means``."""
    return centres_in_metric(problem.check_centers(init) - problem.origin, problem.factors)


def _checked(problem: Problem, labels: Any) -> Ints:
    try:
        return problem.check_labels(labels)
    except ValueError as error:
        raise ValueError(f"init: {error}") from None
