"""All that is known about the sample at one moment of a session."""

from collections.abc import Sequence
from functools import cached_property

from linkmeans.algorithms.guided.answers import Answer, Pairs, log_odds, with_answers
from linkmeans.algorithms.guided.groups import Groups
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.data.constraints import Constraints

_MOST_SCATTERED = 0.25  # the share of the links that may touch no class


class Knowledge:
    """The problem's links and the ``answers``, with rows counted as in the ``sample``.

    ``k`` is the number of clusters, or None if the answers are to tell it.
    """

    def __init__(
        self, sample: Sample, answers: Sequence[Answer], k: int | None, error_rate: float
    ) -> None:
        self.sample = sample
        self.k = k
        self.error_rate = error_rate
        self.answer_weight = log_odds(error_rate)
        self.ends = sample.rows.searchsorted([answer[:2] for answer in answers]).reshape(-1, 2)
        self.answers = [
            Answer(first, second, answer.same)
            for (first, second), answer in zip(self.ends.tolist(), answers, strict=True)
        ]
        self.groups = Groups(sample.problem.constraints, self.answers, k)

    @cached_property
    def links(self) -> Constraints:
        """The answers are soft links here."""
        return with_answers(self.sample.problem.constraints, self.answers, self.error_rate)

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs.of(self.links)

    @property
    def is_scattered(self) -> bool:
        """Whether the links are like random pairs, and unlike labels or a session's answers."""
        touch_no_class = (self.groups.class_of_row[self.pairs.rows] < 0).all(axis=1)
        return int(touch_no_class.sum()) > _MOST_SCATTERED * len(self.pairs)
