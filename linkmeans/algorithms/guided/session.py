"""A session of questions: the one interface for an oracle, a person, and answers that come later.

    session = Session(problem, stored_answers, random_state=0)
    while (pair := session.next_pair()) is not None:
        session.answer(*pair, same=ask_someone(*pair))
    result = session.result()

Rows are positions in the problem. The answers are all that needs storing: a session that is built
from them goes on where the last one ended, and no pair is asked about twice.
"""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from linkmeans.algorithms.exemplars.selectors import nearest_rows
from linkmeans.algorithms.guided.answers import (
    Answer,
    Pairs,
    checked_answer,
    checked_answers,
    contradicted,
)
from linkmeans.algorithms.guided.beliefs import Beliefs, evidence, likeliest_labels
from linkmeans.algorithms.guided.choosing_rows import next_rows
from linkmeans.algorithms.guided.cluster_count import feasible_count, found_count
from linkmeans.algorithms.guided.clustering import learned_result, searched_result
from linkmeans.algorithms.guided.knowledge import Knowledge
from linkmeans.algorithms.guided.learning import (
    learn,
    learn_around_classes,
    learn_scattered,
    merged_down,
)
from linkmeans.algorithms.guided.questions import Pair, Questions
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.algorithms.guided.standing import Standing
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number, draw_seed, make_rng
from linkmeans.algorithms.runtime.pieces import until
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason

DEFAULT_ERROR_RATE = 0.02  # a careful person's; it costs few questions if no answer is wrong

# The models are fitted again after so many new rows: more as each answer matters less.
_LEAST_NEW_ROWS = 2
_ANSWERS_PER_NEW_ROW = 12
_LEARNING_SHARE = 0.8  # of the time that is left; the rest is for labelling the rows


@dataclass(frozen=True)
class _Review:
    """The models as they were last fitted."""

    beliefs: Beliefs
    classes: Ints  # each row's class at that time, or -1

    def knows(self, classes: Ints) -> bool:
        """Whether the present ``classes`` are those that the models were fitted to."""
        in_both = (self.classes >= 0) & (classes >= 0)
        return classes.max() == self.classes.max() and (classes == self.classes)[in_both].all()

    def by_class(self, classes: Ints) -> Floats | None:
        """The probabilities of the present ``classes``, if the models know them."""
        if not self.knows(classes):
            return None
        probabilities = self.beliefs.probabilities[:, : classes.max() + 1] + 1e-12
        return probabilities / probabilities.sum(axis=1, keepdims=True)


class Session:
    """Chooses questions, takes answers, and clusters by them.

    Parameters
    ----------
    problem : Problem
        Its hard links are kept, and are never asked about.
    answers : iterable of (row, row, True, False or None)
        Earlier answers, oldest first. They may contradict each other and the problem's links.
    find_k : bool
        Let the answers tell the number of clusters. The problem's is then the least allowed.
    error_rate : float
        The share of the answers that is expected to be wrong, below 0.5.
    random_state : int, RandomState or Generator, optional
        The seed.
    deadline : Deadline, optional
        For the searches before the first question, such as whether the hard links can be kept.
    """

    def __init__(
        self,
        problem: Problem,
        answers: Iterable[Any] | None = None,
        *,
        find_k: bool = False,
        error_rate: float = DEFAULT_ERROR_RATE,
        random_state: Any = None,
        deadline: Deadline | None = None,
    ) -> None:
        check_number("error_rate", error_rate, 0)
        if error_rate >= 0.5:
            raise ValueError(f"error_rate must be below 0.5, a coin's, not {error_rate}.")
        self.problem = problem
        self.find_k = find_k
        self.error_rate = error_rate
        # Learning needs a seed of its own. With no links, the result is the search's from this one.
        self._search_rng = (
            random_state
            if isinstance(random_state, np.random.Generator)
            else make_rng(random_state)
        )
        self._seed = draw_seed(deepcopy(self._search_rng))
        self._answers = checked_answers(answers, problem.n_rows)
        self._deadline = deadline or Deadline()
        self._least_k = feasible_count(problem, find_k, self._rng(), self._deadline)
        self._known: Knowledge | None = None  # made from the answers when it is needed
        self._review: _Review | None = None
        self._queue: list[int] = []  # the sample's rows that are to be asked about next
        self._next: Pair | None = None

    @property
    def answers(self) -> list[Answer]:
        """All answers, oldest first."""
        return list(self._answers)

    @property
    def n_clusters(self) -> int:
        """The problem's number of clusters or, with ``find_k``, the number found so far."""
        if not self.find_k:
            return self._least_k
        return max(len(self._knowledge.groups.classes), self._least_k)

    def next_pair(self) -> Pair | None:
        """The best question, or None if none is left. It stays the same until an answer comes."""
        if self._next is None:
            self._next = next(self._open_pairs(self._queue, None), None)
        return self._next

    def next_pairs(self, count: int) -> list[Pair]:
        """At most ``count`` questions that can be answered in any order, the best first."""
        check_number("count", count, 0, whole=True)
        self._review = None
        batch: dict[frozenset[int], Pair] = {}
        for pair in self._open_pairs([], count):
            if len(batch) == count:
                break
            batch.setdefault(frozenset(pair), pair)
        return list(batch.values())

    def answer(self, first: int, second: int, same: bool | None) -> None:
        """Take an answer about any two rows: True (same), False (different) or None (unsure)."""
        answer = checked_answer((first, second, same), self.problem.n_rows)
        is_in_sample = np.isin(answer[:2], self._sample.rows).all()
        self._answers.append(answer)
        self._known = self._next = None
        if not is_in_sample:
            for name in ("_sample", "_nearest_in_sample", "_from_scattered_links"):
                vars(self).pop(name, None)
            self._review, self._queue = None, []

    def undo(self) -> Answer:
        """Take back the last answer, and return it. Its pair is the next question."""
        if not self._answers:
            raise ValueError("There is no answer to undo.")
        undone = self._answers.pop()
        self._known = self._review = None
        self._next = undone.first, undone.second
        return undone

    def labels(self) -> Ints:
        """Each row's cluster for now. It is quick, as the models may lag a few answers behind.

        Clusters can change their numbers from call to call, and only `result` keeps every link.
        """
        if self.n_clusters == 1:
            return np.zeros(self.problem.n_rows, np.int64)
        scores = evidence(self._latest_beliefs().probabilities)
        return likeliest_labels(self._knowledge.links, scores)[self._nearest_in_sample]

    def doubts(self, labels: Ints | None = None) -> list[Answer]:
        """The answers that the ``labels`` contradict; by default those of `labels`."""
        return contradicted(self._answers, self.labels() if labels is None else labels)

    def result(
        self, monitor: Monitor | None = None, stop_reason: StopReason = "converged"
    ) -> Result:
        """Learn from all links and answers, and label every row. The session can go on after it.

        ``Result.model`` is a ``GuidedModel``. If time runs out or Ctrl-C is pressed, the models of
        the last question serve, or else the search.
        """
        monitor = monitor or Monitor()
        k, beliefs = self._least_k, None
        try:
            with monitor.stage(_LEARNING_SHARE) as stage, until(stage):
                if self.find_k:
                    k = found_count(self._knowledge, self.n_clusters, stage, self._rng())
                if k > 1 and self._has_links:
                    beliefs = learn(self._knowledge, k, stage, self._rng())
        except KeyboardInterrupt:
            stop_reason = "interrupted"
            monitor.stop()
        is_cut_short = monitor.cut_short or stop_reason == "interrupted"
        if beliefs is None and is_cut_short and self._has_links and self._review is not None:
            k = self.n_clusters
            beliefs = self._latest_beliefs() if k > 1 else None

        problem = self.problem.replace(n_clusters=k)
        if beliefs is None:
            rng = deepcopy(self._search_rng)
            return searched_result(
                problem, self.answers, self.error_rate, stop_reason, monitor, rng
            )
        return learned_result(
            problem, self.answers, self._knowledge, beliefs, stop_reason, monitor, self._rng()
        )

    @property
    def _has_links(self) -> bool:
        has_answers = any(answer.same is not None for answer in self._answers)
        return has_answers or len(Pairs.of(self.problem.constraints)) > 0

    def _open_pairs(self, queue: list[int], count: int | None) -> Iterator[Pair]:
        """Questions, the best first. Once the ``queue`` of rows has none, it is filled anew."""
        if self.problem.n_rows == 1 or (self._least_k == 1 and not self.find_k):
            return
        for first, second in self._open_pairs_of_sample(queue, count):
            yield int(self._sample.rows[first]), int(self._sample.rows[second])

    def _open_pairs_of_sample(self, queue: list[int], count: int | None) -> Iterator[Pair]:
        knowledge = self._knowledge
        if self._review is not None:
            questions = Questions(self._standing(self._review))
            yield from questions.follow_ups()
            yield from questions.about([row for row in queue if row not in knowledge.ends])

        self._review = _Review(self._quick_beliefs(), knowledge.groups.class_of_row)
        standing = self._standing(self._review)
        count = count or max(len(self._answers) // _ANSWERS_PER_NEW_ROW, _LEAST_NEW_ROWS)
        queue[:] = next_rows(standing, count, self._rng())
        questions = Questions(standing)
        yield from questions.follow_ups()
        yield from questions.about(queue)
        others = self._rng().permutation(np.flatnonzero(self._sample.weights))
        yield from questions.about(others.tolist())

    def _standing(self, review: _Review) -> Standing:
        return Standing(self._knowledge, review.by_class(self._knowledge.groups.class_of_row))

    def _latest_beliefs(self) -> Beliefs:
        """Those of the last review, unless the classes have changed since."""
        groups, review = self._knowledge.groups, self._review
        if review is not None and review.knows(groups.class_of_row):
            return merged_down(review.beliefs, groups, self.n_clusters)
        return merged_down(self._quick_beliefs(), groups, self.n_clusters)

    def _quick_beliefs(self) -> Beliefs:
        k, start = max(self._least_k, len(self._knowledge.groups.classes)), None
        if self._from_scattered_links is not None and self._knowledge.is_scattered:
            # Classes that were found since then begin with no rows.
            start = np.pad(self._from_scattered_links, [(0, 0), (0, k)])[:, :k]
        return learn_around_classes(self._knowledge, k, self._rng(), start, quick=True)

    @cached_property
    def _from_scattered_links(self) -> Floats | None:
        """What scattered links teach takes too long to learn more than once, at the start."""
        if self.n_clusters == 1 or not self._knowledge.is_scattered:
            return None
        beliefs = learn_scattered(self._knowledge, self.n_clusters, self._deadline, self._rng())
        return None if beliefs is None else beliefs.probabilities

    @cached_property
    def _sample(self) -> Sample:
        answered = np.array([answer[:2] for answer in self._answers], np.int64).ravel()
        return Sample(self.problem, answered, np.random.default_rng(self._seed))

    @cached_property
    def _nearest_in_sample(self) -> Ints:
        sample = self._sample
        if len(sample) == self.problem.n_rows:
            return sample.rows
        nearest = nearest_rows(sample.projection.apply(self.problem.X), sample.points)[0]
        nearest[sample.rows] = np.arange(len(sample))
        return nearest

    @property
    def _knowledge(self) -> Knowledge:
        if self._known is None:
            k = None if self.find_k else self._least_k
            self._known = Knowledge(self._sample, self._answers, k, self.error_rate)
        return self._known

    def _rng(self) -> np.random.Generator:
        """It depends on the answers alone, so that a look at the labels changes no question."""
        return np.random.default_rng([self._seed, len(self._answers)])
