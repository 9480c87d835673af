"""From all that is known to each row's probabilities, by the way that suits the links."""

from dataclasses import replace

import numpy as np

from linkmeans.algorithms.guided.answers import CERTAIN, Pairs, against_models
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
_MANY_CLUSTERS, _MANY_ROWS = 12, 300  # Beyond these, four folds would keep a person waiting.
_ANCHORING = 10 * CERTAIN  # log odds that no link outweighs


def learn(
    knowledge: Knowledge, k: int, deadline: Deadline, rng: np.random.Generator
) -> Beliefs | None:
    """The best that can be made of the links, or None if they are too few to learn from."""
    tell_classes = len(knowledge.groups.classes) > 1 and len(knowledge.pairs) > k
    if tell_classes and not knowledge.is_scattered:
        first = learn_around_classes(knowledge, k, rng, quick=True)
        beliefs = learn_around_classes(knowledge, k, rng, first.probabilities)
        return merged_down(beliefs, knowledge, k)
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
    knowledge: Knowledge,
    k: int,
    rng: np.random.Generator,
    start: Floats | None = None,
    *,
    quick: bool = False,
) -> Beliefs:
    """Cluster j is class j. Unexplored places stand in for the classes that are missing to k.

    The links and the probabilities of the ``start`` give the linked rows' memberships, which train
    the models. A ``quick`` fit of a large task holds no rows out, and weighs the models equally.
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
    is_large = sample.is_wide or k > _MANY_CLUSTERS or len(rows) > _MANY_ROWS
    if quick and is_large:
        never_held_out[:] = True
    probabilities, weights = learn_from_classes(sample, rows, known, never_held_out, rng)
    if never_held_out.all() or len(anchors) < 2:
        return Beliefs(probabilities, weights, None)

    return Beliefs(probabilities, weights, _held_out(knowledge, probabilities, anchors, rng))


def _held_out(
    knowledge: Knowledge, probabilities: Floats, anchors: Ints, rng: np.random.Generator
) -> HeldOut | None:
    """How the held-out rows' links are predicted, when the class of each anchor is known.

    Labels are must-links alone, so each labelled row is also set against a random other class.
    """
    pairs, classes = knowledge.pairs, knowledge.groups.class_of_row
    labelled = np.flatnonzero(knowledge.sample.is_must_linked & (classes >= 0))
    others = classes[labelled] + rng.integers(1, len(anchors), len(labelled))
    rows = np.vstack([pairs.rows, np.column_stack([labelled, anchors[others % len(anchors)]])])
    same = np.append(pairs.same, np.zeros(len(labelled), bool))
    unseen = Pairs(rows, same, np.zeros(len(rows)))[~np.isin(rows, anchors).all(axis=1)]
    anchored = probabilities.copy()
    anchored[anchors] = np.eye(len(anchors), probabilities.shape[1])
    return HeldOut.of(unseen, unseen.chances(anchored))


def merged_down(beliefs: Beliefs, knowledge: Knowledge, k: int) -> Beliefs:
    """While there are more classes than k, merge the two that put the fewest rows at risk.

    Two are the same with odds as high as their overlap, less for each answer that parts them.
    """
    probabilities = beliefs.probabilities
    if probabilities.shape[1] == k:
        return beliefs
    classes, votes = knowledge.groups.classes, knowledge.groups.votes
    refusals = np.array([[-votes[one][other] for one in classes] for other in classes])
    while probabilities.shape[1] > k:
        masses, overlaps = probabilities.sum(axis=0), overlaps_of(probabilities)
        odds = overlaps * against_models(knowledge.error_rate) ** refusals.clip(0)
        chances = 2 * odds / (odds.sum() or 1.0)  # Each pair is in the table twice.
        risks = np.minimum.outer(masses, masses) * (1 - chances) * (1 - overlaps)
        np.fill_diagonal(risks, np.inf)
        kept, merged = sorted(np.unravel_index(risks.argmin(), risks.shape))
        merging = np.eye(len(masses), dtype=np.int64)
        merging[merged, kept] = 1
        merging = np.delete(merging, merged, axis=1)
        probabilities, refusals = probabilities @ merging, merging.T @ refusals @ merging
    return replace(beliefs, probabilities=probabilities)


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
