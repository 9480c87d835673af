"""Which pair to ask about. Rows are the sample's.

A row is compared with a member of each class in turn, the likeliest first, until it is clear where
it belongs. A row that the likely classes all refuse founds a new one. The rows come from the parts
of the data where nothing is known yet, and then from where the models are in doubt.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from linkmeans.algorithms.classifiers.softmax import softmax
from linkmeans.algorithms.exemplars.selectors import k_centroid
from linkmeans.algorithms.guided.answers import Answer, log_odds
from linkmeans.algorithms.guided.beliefs import evidence
from linkmeans.algorithms.guided.groups import HARD_VOTES, REFUSALS, Groups
from linkmeans.algorithms.guided.learning import by_distance, unexplored_cells
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.data.arrays import Floats, Ints

Pair = tuple[int, int]

_SURE = 0.8  # A row with this probability of one class is asked about no further.
_NEW_CLASS = 0.3  # the odds that a row is of a class not found yet, while some may be missing
_TOLERATED_ROWS = 0.05  # the known rows that are expected to be in a class that is none
_CELLS_PER_CLASS = 1.5
_EXTRA_CELLS = 3  # where the number of classes is open
_ANSWERS_PER_CELL = 10  # While classes may be missing, the cells grow finer at this pace.
_DOUBT_POWER = 3
_MOST_CANDIDATES = 500  # the rows in most doubt, of which typical ones are taken


class Questions:
    """The questions that are open, given the ``answers``.

    ``k`` is None if it is to be found. ``probabilities`` are the models', for each row and each of
    the present classes, or None if there are classes that the models have not seen.
    """

    def __init__(
        self,
        sample: Sample,
        answers: Sequence[Answer],
        groups: Groups,
        probabilities: Floats | None,
        k: int | None,
        error_rate: float,
    ) -> None:
        self.sample = sample
        self.answers = answers
        self.groups = groups
        self.probabilities = probabilities
        self.k = k
        self.error_rate = error_rate
        self.n_classes = len(groups.classes)
        self.may_be_more = k is None or self.n_classes < k
        self.asked = {frozenset(answer[:2]) for answer in answers}
        self.ends = np.array([answer[:2] for answer in answers], np.int64).reshape(-1, 2)
        # Whoever was unsure about a row twice would be so again.
        unsure = self.ends[[answer.same is None for answer in answers]]
        n_unsure = np.bincount(unsure.ravel(), minlength=len(sample))
        self.n_decided = np.bincount(self.ends.ravel(), minlength=len(sample)) - n_unsure
        self.unclear = n_unsure >= self.n_decided + 2

    # The rows to ask about

    def unexplored_rows(self) -> list[int]:
        """The central rows of the cells in which no row has been asked about."""
        count = _CELLS_PER_CLASS * max(self.k or 0, self.n_classes)
        if self.k is None:
            count += _EXTRA_CELLS
        if self.may_be_more:
            count += len(self.answers) / _ANSWERS_PER_CELL
        explored = self.groups.class_of_row >= 0
        explored[self.ends] = True
        return [int(rows[0]) for rows in unexplored_cells(self.sample, explored, round(count))]

    def doubtful_rows(self, count: int, rng: np.random.Generator) -> list[int]:
        """Typical ones of the rows whose two likeliest classes are close."""
        rows = np.flatnonzero((self.groups.class_of_row < 0) & (self.sample.weights > 0))
        if self.n_classes == 0:
            return rng.permutation(rows)[: count + 1].tolist()
        rows = rows[self._open_classes(rows).any(axis=1)]
        if len(rows) == 0:
            return []
        doubts = np.ones(len(rows))
        if self.n_classes > 1:
            odds = np.log(self._prior(rows) + 1e-9) + self._weight * self._votes[rows]
            second, best = np.sort(softmax(odds), axis=1)[:, -2:].T
            doubts = (1 - best + second) ** _DOUBT_POWER
        weights = doubts * self.sample.weights[rows] + 1e-300
        likely = np.argsort(-weights, kind="stable")[: max(_MOST_CANDIDATES, 2 * count)]
        rows, weights = rows[likely], weights[likely] / weights.max()
        points = self.sample.cluster_points[rows]
        return rows[k_centroid(points, weights, min(count, len(rows)), rng)].tolist()

    # The pairs

    def follow_ups(self) -> Iterator[Pair]:
        """Questions on what has been asked already: rows that are not settled, and checks."""
        latest_first = np.array(list(dict.fromkeys(self.ends[::-1].ravel().tolist())), np.int64)
        if self.n_classes == 0:
            return
        settled = self._beliefs(latest_first)[:, :-1].max(axis=1) >= _SURE
        yield from self.about(latest_first[~settled].tolist())
        yield from self._checks_of_classes()

    def about(self, rows: list[int]) -> Iterator[Pair]:
        """For each row that has one, its next question."""
        if self.n_classes == 0:
            yield from self.among(rows)
            return
        places = np.array(rows, np.int64)
        is_open = self._open_classes(places)
        beliefs = self._beliefs(places)[:, :-1]
        for place in np.flatnonzero(is_open.any(axis=1)):
            likeliest_first = np.argsort(-beliefs[place], kind="stable")
            for candidate in likeliest_first[is_open[place, likeliest_first]]:
                if pair := self._unasked([rows[place]], self._representatives(candidate)):
                    yield pair
                    break

    def among(self, rows: list[int]) -> Iterator[Pair]:
        """Each row with the nearest of those before it: questions that need no classes."""
        points = self.sample.cluster_points[rows]
        for place in range(1, len(rows)):
            distances = euclidean_distances(points[[place]], points[:place])[0]
            for other in np.argsort(distances, kind="stable")[:REFUSALS]:
                first, second = self.groups.of_row[[rows[place], rows[other]]]
                is_open = first != second and self.groups.votes[first][second] == 0
                if is_open and (pair := self._unasked([rows[place]], [rows[other]])):
                    yield pair

    def _checks_of_classes(self) -> Iterator[Pair]:
        """One false "different" founds a false class, so each is checked against its nearest."""
        if self.probabilities is None or self.n_classes < 2:
            return
        overlaps = self.probabilities.T @ self.probabilities
        masses = np.sqrt(overlaps.diagonal()) + 1e-9
        overlaps /= np.outer(masses, masses)
        np.fill_diagonal(overlaps, -1)
        classes, sizes = self.groups.classes, self.groups.sizes[self.groups.classes]
        for one in np.argsort(-overlaps.max(axis=1), kind="stable"):
            other = overlaps[one].argmax()
            refusals = -self.groups.votes[classes[one]][classes[other]]
            if self.error_rate**refusals * min(sizes[one], sizes[other]) > _TOLERATED_ROWS:
                members = self._representatives(one), self._representatives(other)
                if pair := self._unasked(*members):
                    yield pair

    def _unasked(self, firsts: Sequence[int], seconds: Sequence[int]) -> Pair | None:
        for first in firsts:
            for second in seconds:
                if first != second and frozenset((first, second)) not in self.asked:
                    return int(first), int(second)
        return None

    def _representatives(self, place: int) -> list[int]:
        """The members of a class, those first that are surest to belong to it."""
        members = self.groups.members(self.groups.classes[place])
        support = self._votes[members, place].clip(max=3) * self._weight
        sureness = support + evidence(self._prior(members))[:, place]
        sureness[self.unclear[members]] = -np.inf
        return members[np.argsort(-sureness, kind="stable")].tolist()

    # What is believed of each row

    @property
    def _weight(self) -> float:
        return log_odds(self.error_rate)

    @cached_property
    def _votes(self) -> Floats:
        """(n, classes) "same" less "different": a class member's own, and otherwise its group's."""
        groups, class_of = self.groups, self.groups.class_of_row
        by_group = np.zeros((len(groups.sizes), self.n_classes))
        for place, group in enumerate(groups.classes):
            by_group[list(groups.votes[group]), place] = list(groups.votes[group].values())
        by_group[groups.classes] = 0.0
        votes = by_group[groups.of_row]
        for first, second, same in self.answers:
            if same is not None and class_of[first] >= 0 and class_of[second] >= 0:
                votes[first, class_of[second]] += 1 if same else -1
                votes[second, class_of[first]] += 1 if same else -1
        closure_of = self.sample.problem.constraints.closure_of
        is_given = (np.bincount(closure_of)[closure_of] > 1) & (class_of >= 0)
        votes[is_given, class_of[is_given]] = HARD_VOTES
        return votes

    def _prior(self, rows: Ints) -> Floats:
        if self.probabilities is None:
            return by_distance(self.sample, self.groups.class_of_row, self.n_classes, rows)
        return self.probabilities[rows]

    def _beliefs(self, rows: Ints) -> Floats:
        """(rows, classes + 1) after the answers. The last is for a class that is not found yet."""
        if len(rows) == 0:
            return np.empty((0, self.n_classes + 1))
        scores = (
            np.log(self._prior(rows) + 0.06 / self.n_classes) + self._weight * self._votes[rows]
        )
        new = np.log(_NEW_CLASS) if self.may_be_more else -np.inf
        return softmax(np.column_stack([scores, np.full(len(rows), new)]))

    def _open_classes(self, rows: Ints) -> np.ndarray:
        """(rows, classes) with which a row may still be compared."""
        votes, groups = self._votes[rows], self.groups
        is_member = groups.class_of_row[rows] >= 0
        is_open = votes > -1
        refusals = self.n_classes - is_open.sum(axis=1)
        if self.n_classes == self.k:  # The last answer is implied.
            is_open[refusals == self.k - 1] = False
        is_open[(refusals >= 2 * REFUSALS) | self.unclear[rows]] = False
        is_alone = groups.sizes[groups.of_row[rows]] == 1
        is_open[is_member & (is_alone | (self.error_rate == 0))] = False
        return is_open


def first_of(*sources: Iterator[Pair]) -> Pair | None:
    return next(chain(*sources), None)
