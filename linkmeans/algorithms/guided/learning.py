"""From all that is known to each row's probabilities, by the way that suits the links."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from linkmeans.algorithms.classifiers.softmax import softmax
from linkmeans.algorithms.guided.answers import CERTAIN, Pairs
from linkmeans.algorithms.guided.beliefs import Beliefs, evidence, memberships
from linkmeans.algorithms.guided.from_classes import learn_from_classes, stratified_folds
from linkmeans.algorithms.guided.groups import Groups
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints

_MOST_SCATTERED = 0.25  # the share of links that may touch no class, if classes are to be the start
_FINER = 1.25  # the growth of the number of cells, in the search for unexplored ones


def are_scattered(pairs: Pairs, groups: Groups) -> bool:
    """Whether the links are like random pairs, and unlike labels or a session's answers."""
    touch_no_class = (groups.class_of_row[pairs.rows] < 0).all(axis=1)
    return len(groups.classes) < 2 or touch_no_class.mean() > _MOST_SCATTERED


def learn(
    sample: Sample,
    links: Constraints,
    groups: Groups,
    k: int,
    rounds: int,
    rng: np.random.Generator,
) -> Beliefs:
    """Cluster j is the j-th of the k largest classes. Unexplored places stand in for missing ones.

    The links and the models' probabilities give the linked rows' memberships, and those train the
    models, so many ``rounds``.
    """
    pairs = Pairs.of(links)
    classes = groups.largest_classes(k)
    n_links = np.bincount(pairs.rows.ravel(), minlength=len(sample))
    anchors = np.array([_best_linked(classes == j, n_links) for j in range(classes.max() + 1)], int)
    guessed = _guessed_classes(sample, classes, n_links > 0, k)
    guessed_rows = np.flatnonzero(guessed >= 0)

    field = MarkovField(links, k)
    rows = np.append(field.rows, guessed_rows)
    probabilities = by_distance(sample, np.maximum(classes, guessed), k)
    for _ in range(rounds):
        scores = evidence(probabilities)
        scores[anchors, np.arange(len(anchors))] += 10 * CERTAIN  # This names the clusters.
        known = np.vstack([memberships(field, scores), np.eye(k)[guessed[guessed_rows]]])
        fold_of = np.full(len(rows), -1)
        tested = ~np.isin(rows, np.append(anchors, guessed_rows))
        fold_of[tested] = stratified_folds(known[tested].argmax(axis=1))
        probabilities, weights = learn_from_classes(sample, rows, known, fold_of, rng)

    anchored = probabilities.copy()
    anchored[anchors] = np.eye(k)[: len(anchors)]
    held_out = pairs[~np.isin(pairs.rows, anchors).all(axis=1)]
    hits = (held_out.chances(anchored) > 0.5) == held_out.same
    return Beliefs(probabilities, weights, hits, held_out.same)


def by_distance(
    sample: Sample, classes: Ints, count: int, rows: Ints | slice = slice(None)
) -> Floats:
    """Rough probabilities of the ``rows``, from their distances to the means of the ``classes``."""
    squares = euclidean_distances(
        sample.cluster_points[rows], sample.centres(classes, count), squared=True
    )
    return softmax(-2 * squares / (squares.min(axis=1).mean() or 1.0))


def _best_linked(members: np.ndarray, n_links: Ints) -> int:
    return int(np.where(members, n_links, -1).argmax())


def _guessed_classes(sample: Sample, classes: Ints, linked: np.ndarray, k: int) -> Ints:
    """For each class that is not found yet, the central rows of a large cell without a known row.

    They are as large a share of their cell as the known rows are of the sample. Other rows get -1.
    """
    guessed = np.full(len(sample), -1)
    missing = range(classes.max() + 1, k)
    if not missing:
        return guessed
    cells = unexplored_cells(sample, classes >= 0, k)
    count = k
    while len(cells) < len(missing) and count < len(sample):
        count = int(count * _FINER) + 1
        cells = unexplored_cells(sample, classes >= 0, count)
    for cluster, rows in zip(missing, cells, strict=False):
        free = rows[~linked[rows]]
        guessed[free[: int(len(rows) * np.mean(classes >= 0)) + 1]] = cluster
    return guessed


def unexplored_cells(sample: Sample, explored: np.ndarray, count: int) -> list[Ints]:
    """Of ``count`` cells, the rows of those without an ``explored`` one; central rows first.

    The heaviest cell comes first.
    """
    cells = sample.cells(count)
    weights = np.bincount(cells, sample.weights)
    weights[cells[explored]] = 0.0
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    counted = sample.weights > 0
    return [sample.central_first(np.flatnonzero((cells == cell) & counted)) for cell in order]
