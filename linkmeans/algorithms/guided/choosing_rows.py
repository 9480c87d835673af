"""Which of the sample's rows to ask about: first those of unknown places, then those in doubt."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from linkmeans.algorithms.classifiers.softmax import softmax
from linkmeans.algorithms.exemplars.selectors import k_centroid
from linkmeans.algorithms.guided.groups import REFUSALS
from linkmeans.algorithms.guided.standing import Standing
from linkmeans.data.arrays import Floats, Ints

_CELLS_PER_CLASS = 1.5
_EXTRA_CELLS = 3  # where the number of classes is unknown
_ANSWERS_PER_CELL = 6  # While classes may be missing, the cells grow finer at this pace.
_DOUBT_POWER = 3  # so that the few rows in real doubt outweigh the many in slight doubt
_MOST_CANDIDATES = 500  # the rows in most doubt, of which some are chosen
_NEARNESS = 3  # Rows at the median distance are alike by exp(−3).


def next_rows(standing: Standing, count: int, rng: np.random.Generator) -> list[int]:
    """At least ``count`` rows, if so many are open."""
    # Where not all classes were compared, two may be one, and so another may be missing.
    may_be_missing = standing.may_be_more or standing.n_classes > REFUSALS + 1
    rows = _unexplored_rows(standing, rng) if may_be_missing else []
    if len(rows) < count and standing.n_classes > 0:
        rows += _doubtful_rows(standing, count)
    return rows


def _unexplored_rows(standing: Standing, rng: np.random.Generator) -> list[int]:
    """Medoids at first, and later the central rows of the cells where nothing has been asked."""
    knowledge = standing.knowledge
    sample = knowledge.sample
    count = round(
        _CELLS_PER_CLASS * max(sample.problem.n_clusters, standing.n_classes)
        + len(knowledge.answers) / _ANSWERS_PER_CELL
    )
    if knowledge.k is None:
        count += _EXTRA_CELLS
    explored = knowledge.groups.class_of_row >= 0
    explored[knowledge.ends] = True
    if not explored.any():
        rows = np.flatnonzero(sample.weights)
        points, weights = sample.cluster_points[rows], sample.weights[rows]
        return rows[k_centroid(points, weights, min(count + 1, len(rows)), rng)].tolist()
    return [int(rows[0]) for rows in sample.unexplored_cells(explored, count)]


def _doubtful_rows(standing: Standing, count: int) -> list[int]:
    """Rows whose two likeliest classes are close, and which stand for others of that kind."""
    knowledge = standing.knowledge
    sample = knowledge.sample
    rows = np.flatnonzero(sample.weights > 0)
    rows = rows[standing.open_classes(rows).any(axis=1)]
    if len(rows) == 0:
        return []
    doubts = np.ones(len(rows))
    if standing.n_classes > 1:
        odds = np.log(standing.prior(rows) + 1e-9) + knowledge.answer_weight * standing.votes[rows]
        second, best = np.sort(softmax(odds), axis=1)[:, -2:].T
        doubts = 1 - best + second
    weights = doubts**_DOUBT_POWER * sample.weights[rows]
    likely = np.argsort(-weights, kind="stable")[: max(_MOST_CANDIDATES, 2 * count)]
    known = np.union1d(knowledge.ends, np.flatnonzero(knowledge.groups.class_of_row >= 0))
    points = sample.cluster_points
    chosen = _covering(points[rows[likely]], weights[likely], doubts[likely], points[known], count)
    return rows[likely[chosen]].tolist()


def _covering(points: Floats, weights: Floats, doubts: Floats, known: Floats, count: int) -> Ints:
    """Greedy facility location: each time, the point that is like most of the weight not covered.

    The ``known`` points cover from the start, and a point's gain counts by its own doubt.
    """
    squares = euclidean_distances(points, squared=True)
    rate = -_NEARNESS / (np.median(squares) or 1.0)
    likeness = np.exp(rate * squares, dtype=np.float32)
    covered = np.exp(rate * euclidean_distances(points, known, squared=True).min(axis=1))
    covered, shares = covered.astype(np.float32), weights.astype(np.float32)
    chosen: list[int] = []
    for _ in range(min(count, len(points))):
        gains = doubts * (np.maximum(likeness - covered, 0) @ shares)
        gains[chosen] = -1.0
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, likeness[chosen[-1]])
    return np.array(chosen)
