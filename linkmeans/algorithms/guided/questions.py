"""Which pairs of the sample's rows to ask about.

A row is compared with a member of each class in turn, the likeliest first, until it is clear where
it belongs. A row that the likely classes all refuse founds a new one. A check asks the same of
another member, since whoever erred on a pair may do so again.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from linkmeans.algorithms.guided.beliefs import overlaps_of
from linkmeans.algorithms.guided.groups import REFUSALS
from linkmeans.algorithms.guided.standing import Standing
from linkmeans.data.arrays import Bools, Ints

Pair = tuple[int, int]

_SURE = 0.8  # A row with this probability of one class is asked about no further.
_TOLERATED_ROWS = 0.05  # the known rows that are expected to be in a class that is none
_NEAR_CLASSES = 2  # with which each class is compared, if their probabilities overlap at least so:
_LEAST_OVERLAP = 0.01  # a cosine


class Questions:
    """The questions that are open. None has been asked, or is settled by a hard link."""

    def __init__(self, standing: Standing) -> None:
        self.standing = standing
        self.knowledge = standing.knowledge
        self.groups = standing.knowledge.groups
        self._given = self.knowledge.sample.problem.constraints
        self._asked = set(map(frozenset, self._given.closure_of[self.knowledge.ends].tolist()))

    def follow_ups(self) -> Iterator[Pair]:
        """On what has been asked already: the rows that are not settled, and checks."""
        standing, groups = self.standing, self.groups
        rows = np.array(list(dict.fromkeys(self.knowledge.ends[::-1].ravel().tolist())))
        if standing.n_classes == 0:
            return
        if len(rows):
            rows = rows[standing.posterior(rows).max(axis=1) < _SURE]
        if len(rows):
            is_open = standing.open_classes(rows)
            if self.knowledge.error_rate > 0:
                is_member = groups.class_of_row[rows] >= 0
                has_company = groups.sizes[groups.of_row[rows]] > 1
                is_open[is_member & has_company & ~standing.is_unclear[rows]] = True
            yield from self._with_likeliest(rows, is_open)
        yield from self._checks_of_classes()

    def about(self, rows: Sequence[int]) -> Iterator[Pair]:
        """The next question about each of these rows that is open; one for each group."""
        first_of_group = {self.groups.of_row[row]: row for row in reversed(rows)}
        places = np.array([row for row in rows if first_of_group[self.groups.of_row[row]] == row])
        if self.standing.n_classes == 0:
            yield from self._among(places)
        elif len(places):
            yield from self._with_likeliest(places, self.standing.open_classes(places))

    def _with_likeliest(self, rows: Ints, is_open: Bools) -> Iterator[Pair]:
        posterior = self.standing.posterior(rows)
        for line in np.flatnonzero(is_open.any(axis=1)):
            likeliest_first = np.argsort(-posterior[line], kind="stable")
            for place in likeliest_first[is_open[line, likeliest_first]]:
                if pair := self._unasked([rows[line]], self.standing.representatives(place)):
                    yield pair
                    break

    def _among(self, rows: Ints) -> Iterator[Pair]:
        """Each row with the nearest of those before it, as there are no classes yet."""
        rows = rows[~self.standing.is_unclear[rows]] if len(rows) else rows
        points = self.knowledge.sample.cluster_points
        for place in range(1, len(rows)):
            distances = euclidean_distances(points[rows[[place]]], points[rows[:place]])[0]
            for other in rows[np.argsort(distances, kind="stable")[:REFUSALS]]:
                if pair := self._unasked([rows[place]], [other]):
                    yield pair

    def _checks_of_classes(self) -> Iterator[Pair]:
        """Two classes may be one: by a false "different", or as they were never compared."""
        probabilities = self.standing.probabilities
        if probabilities is None:
            return
        overlaps = overlaps_of(probabilities)
        nearest = np.argsort(-overlaps, axis=1, kind="stable")[:, :_NEAR_CLASSES]
        near = [(one, int(other)) for one, others in enumerate(nearest) for other in others]
        classes, sizes = self.groups.classes, self.groups.sizes[self.groups.classes]
        for one, other in sorted(near, key=lambda pair: -overlaps[pair]):
            refusals = -self.groups.votes[classes[one]][classes[other]]
            size = min(sizes[one], sizes[other])
            if refusals == 0:
                is_ripe = size > 1 or not self.standing.may_be_more
                is_doubtful = is_ripe and overlaps[one, other] > _LEAST_OVERLAP
            else:
                rows_at_risk = self.knowledge.error_rate**refusals * size
                is_doubtful = other == nearest[one, 0] and rows_at_risk > _TOLERATED_ROWS
            if is_doubtful:
                members = map(self.standing.representatives, (one, other))
                if pair := self._unasked(*members):
                    yield pair

    def _unasked(self, firsts: Sequence[int], seconds: Sequence[int]) -> Pair | None:
        for first in firsts:
            for second in seconds:
                closures = sorted(self._given.closure_of[[first, second]].tolist())
                if closures[0] == closures[1] or frozenset(closures) in self._asked:
                    continue
                if not (self._given.closure_links == closures).all(axis=1).any():
                    return int(first), int(second)
        return None
