"""What a session keeps between questions: the last fit of the models, and the rows in line.

None of it needs storing, as it can be made again from the answers.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from linkmeans.algorithms.guided.beliefs import Beliefs
from linkmeans.algorithms.guided.choosing_rows import next_rows
from linkmeans.algorithms.guided.knowledge import Knowledge
from linkmeans.algorithms.guided.learning import learn_around_classes, learn_scattered
from linkmeans.algorithms.guided.questions import Pair, Questions
from linkmeans.algorithms.guided.standing import Standing
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.deadline import Deadline

# The models are fitted again after so many new rows: more as each answer matters less.
_LEAST_NEW_ROWS = 2
_ANSWERS_PER_NEW_ROW = 12


@dataclass(frozen=True)
class _Review:
    """One fit of the models."""

    beliefs: Beliefs
    classes: Ints  # each row's class at that time, or -1

    def knows(self, knowledge: Knowledge) -> bool:
        """Whether the present classes are those that the models were fitted to."""
        then, now = self.classes, knowledge.groups.class_of_row
        return now.max() == then.max() and (now == then)[(then >= 0) & (now >= 0)].all()

    def standing(self, knowledge: Knowledge) -> Standing:
        if not self.knows(knowledge):
            return Standing(knowledge, None)
        probabilities = self.beliefs.probabilities[:, : len(knowledge.groups.classes)] + 1e-12
        return Standing(knowledge, probabilities / probabilities.sum(axis=1, keepdims=True))


class Inquiry:
    """The questions about one sample. ``knowledge`` is that at the start, and k the least."""

    def __init__(
        self, knowledge: Knowledge, k: int, deadline: Deadline, rng: np.random.Generator
    ) -> None:
        self._k = k
        self._review: _Review | None = None  # by which questions are chosen
        self._latest: _Review | None = None  # the same, or a later one that was only looked at
        self._queue: list[int] = []
        # What scattered links teach takes too long to learn more than once.
        self._from_scattered: Beliefs | None = None
        if knowledge.is_scattered and self._count(knowledge) > 1:
            self._from_scattered = learn_scattered(knowledge, self._count(knowledge), deadline, rng)

    def forget(self) -> None:
        """Have the models fitted again before they are next used."""
        self._review = self._latest = None

    def open_pairs(
        self, knowledge: Knowledge, rng: np.random.Generator, n_rows: int | None = None
    ) -> Iterator[Pair]:
        """Questions, the best first. When the rows in line have none, ``n_rows`` others follow."""
        if self._review is not None:
            questions = Questions(self._review.standing(knowledge))
            yield from questions.follow_ups()
            yield from questions.about([row for row in self._queue if row not in knowledge.ends])

        self._review = self._latest = self._fit(knowledge, rng)
        standing = self._review.standing(knowledge)
        if n_rows is None:
            n_rows = max(len(knowledge.answers) // _ANSWERS_PER_NEW_ROW, _LEAST_NEW_ROWS)
        self._queue = next_rows(standing, n_rows, rng)
        questions = Questions(standing)
        yield from questions.follow_ups()
        yield from questions.about(self._queue)
        yield from questions.about(rng.permutation(knowledge.sample.weights.nonzero()[0]).tolist())

    def beliefs(self, knowledge: Knowledge, rng: np.random.Generator) -> Beliefs:
        """Those of the last fit, unless the classes have changed since."""
        if self._latest is None or not self._latest.knows(knowledge):
            self._latest = self._fit(knowledge, rng)
        return self._latest.beliefs

    def _count(self, knowledge: Knowledge) -> int:
        return max(self._k, len(knowledge.groups.classes))

    def _fit(self, knowledge: Knowledge, rng: np.random.Generator) -> _Review:
        k = self._count(knowledge)
        start: Floats | None = None
        if self._from_scattered is not None and knowledge.is_scattered:
            # Classes that were found since then begin with no rows.
            start = np.pad(self._from_scattered.probabilities, [(0, 0), (0, k)])[:, :k]
        beliefs = learn_around_classes(knowledge, k, rng, start, quick=True)
        return _Review(beliefs, knowledge.groups.class_of_row)
