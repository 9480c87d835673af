"""From all that is known to each row's probabilities, by the way that suits the links."""

from dataclasses import replace

import numpy as np

from linkmeans.algorithms.guided.answers import CERTAIN
from linkmeans.algorithms.guided.beliefs import (
    Beliefs,
    HeldOut,
    evidence,
    memberships,
    numbered_like,
    overlaps_of,
)
from linkmeans.algorithms.guided.from_classes import learn_from_classes
from linkmeans.algorithms.guided.from_pairs import learn_from_pairs
from linkmeans.algorithms.guided.groups import Groups
from linkmeans.algorithms.guided.knowledge import Knowledge
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.pieces import checkpoint
from linkmeans.algorithms.search.driver import search
from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.errors import Interrupted

_LEAST_SCATTERED_LINKS = 12  # With fewer, held-out links cannot tell a good model from a lucky one.
_FINER = 1.25  # the growth of the number of cells, in the search for unexplored ones
_SEARCH_EFFORT = 0.1  # Its clustering is only a start.
_ROWS_PER_CLUSTER = 10  # linked ones, at which models of classes have half of their full say
_ANCHORING = 10 * CERTAIN  # log odds that no link outweighs


def learn(
    knowledge: Knowledge, k: int, deadline: Deadline, rng: np.random.Generator
) -> Beliefs | None:
    """The best that can be made of the links, or None if they are too few to learn from."""
    tell_classes = len(knowledge.groups.classes) > 1 and len(knowledge.pairs) > k
    if tell_classes and not knowledge.is_scattered:
        first = learn_around_classes(knowledge, k, rng)
        beliefs = learn_around_classes(knowledge, k, rng, first.probabilities)
        return merged_down(beliefs, knowledge.groups, k)
    return learn_scattered(knowledge, k, deadline, rng)


def learn_scattered(
    knowledge: Knowledge, k: int, deadline: Deadline, rng: np.random.Generator
) -> Beliefs | None:
    """Fit the pairs, and then add the models of the classes that this gives the linked rows."""
    if len(knowledge.pairs) < _LEAST_SCATTERED_LINKS:
        return None
    is_one_group = np.ptp(knowledge.groups.of_row[knowledge.pairs.rows]) == 0
    if is_one_group and not knowledge.answers:  # Nothing shows where its class ends.
        return None
    checkpoint()
    sample = knowledge.sample
    unlinked = sample.problem.replace(n_clusters=k, constraints=None)
    try:
        searched = search(unlinked, Monitor(deadline.remaining), rng, effort=_SEARCH_EFFORT).labels
    except Interrupted:  # Its result is not one of the user's problem.
        raise KeyboardInterrupt from None
    of_pairs = learn_from_pairs(sample, knowledge.pairs, searched, k, rng)

    field = MarkovField(knowledge.links, k)
    if len(field.rows) < 2 * k:
        return of_pairs
    known = memberships(field, evidence(of_pairs.probabilities))
    of_classes, weights = learn_from_classes(
        sample, field.rows, known, np.zeros(len(known), bool), rng
    )
    say = len(known) / (len(known) + _ROWS_PER_CLUSTER * k) / 2
    return Beliefs(
        (1 - say) * of_pairs.probabilities + say * of_classes,
        {name: (1 - say) * weight for name, weight in of_pairs.model_weights.items()}
        | {name: say * weight for name, weight in weights.items()},
        of_pairs.held_out,
    )


def learn_around_classes(
    knowledge: Knowledge, k: int, rng: np.random.Generator, start: Floats | None = None
) -> Beliefs:
    """Cluster j is class j. Unexplored places stand in for the classes that are missing to k.

    The links and the probabilities of the ``start`` give the linked rows' memberships, which train
    the models.
    """
    sample, pairs = knowledge.sample, knowledge.pairs
    classes = knowledge.groups.class_of_row
    k = max(k, len(knowledge.groups.classes))
    n_links = np.bincount(pairs.rows.ravel(), minlength=len(sample))
    clusters = np.arange(classes.max() + 1)
    anchors = np.array([np.where(classes == j, n_links, -1).argmax() for j in clusters], np.int64)
    if start is None or not knowledge.is_scattered:
        guessed = _guessed_classes(sample, classes, n_links > 0, k)
    else:  # The scattered rows have some of each cluster.
        guessed = np.full(len(sample), -1)
        start = numbered_like(start, (classes[:, None] == np.arange(k)).astype(np.float64))
    if start is None:
        start = sample.by_distance(np.maximum(classes, guessed), k)

    field = MarkovField(knowledge.links, k)
    scores = evidence(start)
    scores[anchors, clusters] += _ANCHORING
    guessed_rows = np.flatnonzero(guessed >= 0)
    rows = np.append(field.rows, guessed_rows)
    known = np.vstack([memberships(field, scores), np.eye(k)[guessed[guessed_rows]]])
    never_held_out = np.isin(rows, np.append(anchors, guessed_rows))
    probabilities, weights = learn_from_classes(sample, rows, known, never_held_out, rng)

    anchored = probabilities.copy()
    anchored[anchors] = np.eye(k)[clusters]
    unseen = pairs[~np.isin(pairs.rows, anchors).all(axis=1)]
    return Beliefs(probabilities, weights, HeldOut.of(unseen, unseen.chances(anchored)))


def merged_down(beliefs: Beliefs, groups: Groups, k: int) -> Beliefs:
    """With more classes than k, the lightest joins the one that it overlaps most, and so on.

    One that it is known to differ from is the last choice.
    """
    probabilities = beliefs.probabilities.copy()
    kept = list(range(probabilities.shape[1]))
    while len(kept) > k:
        lightest = kept.pop(int(probabilities[:, kept].sum(axis=0).argmin()))
        overlaps = overlaps_of(probabilities)[lightest, kept]
        votes = groups.votes[groups.classes[lightest]]
        differs = [votes[groups.classes[other]] < 0 for other in kept]
        probabilities[:, kept[(overlaps - differs).argmax()]] += probabilities[:, lightest]
    return replace(beliefs, probabilities=probabilities[:, kept])


def _guessed_classes(sample: Sample, classes: Ints, linked: Bools, k: int) -> Ints:
    """For each class that is not found yet, the central rows of a large cell without a known row.

    They are as large a share of their cell as the known rows are of the sample. Other rows get -1.
    """
    guessed = np.full(len(sample), -1)
    missing = range(classes.max() + 1, k)
    if not missing:
        return guessed
    count = k
    cells = sample.unexplored_cells(classes >= 0, count)
    while len(cells) < len(missing) and count < len(sample):
        count = int(count * _FINER) + 1
        cells = sample.unexplored_cells(classes >= 0, count)
    for cluster, rows in zip(missing, cells, strict=False):
        free = rows[~linked[rows]]
        guessed[free[: int(len(rows) * np.mean(classes >= 0)) + 1]] = cluster
    return guessed
