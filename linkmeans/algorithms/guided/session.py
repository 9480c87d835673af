"""A session of questions: the one interface for an oracle, a person, and answers that come later.

    session = Session(problem, stored_answers, random_state=0)
    while (pair := session.next_pair()) is not None:
        session.answer(*pair, same=ask_someone(*pair))
    result = session.result()

Rows are positions in the problem. The answers are all that needs storing: a session that is built
from them goes on where the last one ended, and no pair is asked about twice.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from linkmeans.algorithms.guided.answers import (
    Answer,
    Pairs,
    checked_answer,
    log_odds,
    with_answers,
)
from linkmeans.algorithms.guided.beliefs import Beliefs, evidence
from linkmeans.algorithms.guided.from_pairs import learn_from_pairs
from linkmeans.algorithms.guided.groups import Groups
from linkmeans.algorithms.guided.learning import are_scattered, learn
from linkmeans.algorithms.guided.network import imitate
from linkmeans.algorithms.guided.questions import Pair, Questions, first_of
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.algorithms.local.starts import first_clustering, plainly_possible
from linkmeans.algorithms.mixtures.inference.field import MarkovField
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number, draw_seed, make_rng
from linkmeans.algorithms.search.driver import search
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.constraints import Constraints
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

DEFAULT_ERROR_RATE = 0.02  # a careful person's; it costs few questions if no answer is wrong

_ANSWERS_PER_NEW_ROW = 12
_LEAST_NEW_ROWS = 2


@dataclass(frozen=True)
class _Review:
    """The models as they were last fitted."""

    beliefs: Beliefs
    classes: Ints  # each row's class at that time, or -1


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
    """

    def __init__(
        self,
        problem: Problem,
        answers: Iterable[Any] = (),
        *,
        find_k: bool = False,
        error_rate: float = DEFAULT_ERROR_RATE,
        random_state: Any = None,
    ) -> None:
        check_number("error_rate", error_rate, 0)
        if error_rate >= 0.5:
            raise ValueError(f"error_rate must be below 0.5, a coin's, not {error_rate}.")
        self.problem = problem
        self.find_k = find_k
        self.error_rate = error_rate
        self._seed = draw_seed(make_rng(random_state))
        self._answers = [checked_answer(*answer, problem.n_rows) for answer in answers]
        if not plainly_possible(problem.constraints, problem.n_clusters):
            first_clustering(problem, "k-means++", self._rng(), Monitor())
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
        found = len(self._groups.classes) if self.find_k else 0
        return max(found, self.problem.n_clusters)

    def next_pair(self) -> Pair | None:
        """The best question, or None if none is left. It stays the same until an answer comes."""
        if self._next is None:
            pair = self._choose_pair()
            self._next = None if pair is None else self._in_problem(pair)
        return self._next

    def next_pairs(self, count: int) -> list[Pair]:
        """At most ``count`` questions that can be answered in any order, the best first."""
        check_number("count", count, 0, whole=True)
        if count == 0 or (self.problem.n_clusters == 1 and not self.find_k):
            return []
        self._refit()
        questions = self._questions()
        unexplored = questions.unexplored_rows()
        rows = unexplored + questions.doubtful_rows(count, self._rng())
        pairs = chain(questions.follow_ups(), questions.about(rows))
        distinct = {frozenset(pair): pair for pair in pairs}
        return [self._in_problem(pair) for pair in list(distinct.values())[:count]]

    def answer(self, first: int, second: int, same: bool | None) -> None:
        """Take an answer about any two rows: True (same), False (different) or None (unsure)."""
        self._answers.append(checked_answer(first, second, same, self.problem.n_rows))
        self._forget_groups()
        if not np.isin([first, second], self._sample.rows).all():
            del self._sample
            self._review, self._queue = None, []

    def undo(self) -> Answer:
        """Take back the last answer, and return it. Its pair is the next question."""
        if not self._answers:
            raise ValueError("There is no answer to undo.")
        undone = self._answers.pop()
        self._forget_groups()
        self._review, self._queue = None, []
        self._next = undone.first, undone.second
        return undone

    def labels(self) -> Ints:
        """Each row's cluster for now. It is quick, as the models may lag a few answers behind.

        Clusters can change their numbers from call to call, and only `result` keeps every link.
        """
        if self._review is None:
            self._refit()
        assert self._review is not None
        labels = self._decode(self._review.beliefs.probabilities)
        return labels[self._nearest_in_sample()]

    def doubts(self, labels: Ints | None = None) -> list[Answer]:
        """The answers that the ``labels`` contradict; by default those of `labels`."""
        if labels is None:
            labels = self.labels()
        return [
            answer
            for answer in self._answers
            if answer.same is not None
            and answer.same != (labels[answer.first] == labels[answer.second])
        ]

    def result(self, monitor: Monitor | None = None) -> Result:
        """Learn from all links and answers, and label every row. The session can go on after it."""
        monitor = monitor or Monitor()
        k, sample = self.n_clusters, self._sample
        problem = self.problem.replace(n_clusters=k)
        probabilities = self._final_beliefs().probabilities
        labels = self._decode(probabilities)
        if len(sample) < problem.n_rows:
            scores = -imitate(sample, labels, k, self._rng()).costs(problem.X)
            scores[sample.rows] = np.log(np.eye(k)[labels] + 1e-9)
            labels = MarkovField(problem.constraints, k).decode(scores.T)
        return monitor.result("guided", problem, labels, "converged")

    def _final_beliefs(self) -> Beliefs:
        k, sample, links = self.n_clusters, self._sample, self._links()
        pairs = Pairs.of(links)
        if are_scattered(pairs, self._groups):
            plain = sample.problem.replace(n_clusters=k, constraints=None)
            searched = search(plain, Monitor(), self._rng(), effort=0.1).labels
            return learn_from_pairs(sample, pairs, searched, k, self._rng())
        return learn(sample, links, self._groups, k, 2, self._rng())

    def _decode(self, probabilities: Floats) -> Ints:
        field = MarkovField(self._links(), probabilities.shape[1])
        return field.decode(evidence(probabilities).T)

    def _nearest_in_sample(self) -> Ints:
        from linkmeans.algorithms.exemplars.selectors import nearest_rows

        sample = self._sample
        if len(sample) == self.problem.n_rows:
            return sample.rows
        return nearest_rows(sample.projection.apply(self.problem.X), sample.points)[0]

    def _choose_pair(self) -> Pair | None:
        if self.problem.n_clusters == 1 and not self.find_k:
            return None
        questions = self._questions()
        if pair := first_of(questions.follow_ups(), questions.about(self._unasked(self._queue))):
            return pair
        self._refit()
        questions = self._questions()
        count = max(len(self._answers) // _ANSWERS_PER_NEW_ROW, _LEAST_NEW_ROWS)
        self._queue = questions.unexplored_rows()
        if len(self._queue) < count or not questions.n_classes:
            self._queue += questions.doubtful_rows(count, self._rng())
        return first_of(questions.follow_ups(), questions.about(self._queue))

    def _unasked(self, rows: list[int]) -> list[int]:
        asked = {row for answer in self._local_answers for row in answer[:2]}
        return [row for row in rows if row not in asked]

    def _refit(self) -> None:
        groups = self._groups
        k = max(self.problem.n_clusters, len(groups.classes))
        beliefs = learn(self._sample, self._links(), groups, k, 1, self._rng())
        self._review = _Review(beliefs, groups.class_of_row)

    def _questions(self) -> Questions:
        k = None if self.find_k else self.problem.n_clusters
        return Questions(
            self._sample, self._local_answers, self._groups, self._by_class(), k, self.error_rate
        )

    def _by_class(self) -> Floats | None:
        """The last review's probabilities for the present classes, if it knew them all."""
        if self._review is None:
            return None
        now, then = self._groups.class_of_row, self._review.classes
        n_classes = len(self._groups.classes)
        if n_classes != then.max() + 1 or (now != then)[(then >= 0) & (now >= 0)].any():
            return None
        probabilities = self._review.beliefs.probabilities[:, :n_classes] + 1e-12
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _rng(self) -> np.random.Generator:
        """It depends on the answers alone, so that a look at the labels changes no question."""
        return np.random.default_rng([self._seed, len(self._answers)])

    @cached_property
    def _sample(self) -> Sample:
        answered = np.array([answer[:2] for answer in self._answers], np.int64).ravel()
        return Sample(self.problem, answered, np.random.default_rng(self._seed))

    @cached_property
    def _local_answers(self) -> list[Answer]:
        """The answers, about the sample's rows."""
        places = self._sample.rows.searchsorted([answer[:2] for answer in self._answers]).tolist()
        return [Answer(*pair, old.same) for pair, old in zip(places, self._answers, strict=True)]

    @cached_property
    def _groups(self) -> Groups:
        return Groups(self._sample.problem.constraints, self._local_answers)

    def _forget_groups(self) -> None:
        self._next = None
        for name in ("_local_answers", "_groups"):
            self.__dict__.pop(name, None)

    def _links(self) -> Constraints:
        links = self._sample.problem.constraints
        return with_answers(links, self._local_answers, log_odds(self.error_rate))

    def _in_problem(self, pair: Pair) -> Pair:
        first, second = self._sample.rows[list(pair)].tolist()
        return first, second
