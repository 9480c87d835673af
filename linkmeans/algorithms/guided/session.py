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
from typing import Any

import numpy as np

from linkmeans.algorithms.guided.answers import (
    Answer,
    Pairs,
    checked_answer,
    checked_answers,
    contradicted,
)
from linkmeans.algorithms.guided.beliefs import Beliefs, evidence, likeliest_labels
from linkmeans.algorithms.guided.cluster_count import feasible_count, found_count
from linkmeans.algorithms.guided.clustering import learned_result, searched_result
from linkmeans.algorithms.guided.inquiry import Inquiry
from linkmeans.algorithms.guided.knowledge import Knowledge
from linkmeans.algorithms.guided.learning import (
    learn,
    merged_down,
)
from linkmeans.algorithms.guided.questions import Pair
from linkmeans.algorithms.guided.sample import Sample
from linkmeans.algorithms.methods import check_ingredients
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number, draw_seed, make_rng
from linkmeans.algorithms.runtime.pieces import until
from linkmeans.data.arrays import Ints
from linkmeans.data.deadline import Deadline
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result, StopReason

DEFAULT_ERROR_RATE = 0.02  # a careful person's; it costs few questions if no answer is wrong

_LEARNING_SHARE = 0.8  # of the time that is left; the rest is for labelling the rows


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
        check_ingredients("guided", problem)
        check_number("error_rate", error_rate, 0)
        if error_rate >= 0.5:
            raise ValueError(f"error_rate must be below 0.5, a coin's, not {error_rate}.")
        self.problem = problem
        self.find_k = find_k
        self.error_rate = error_rate
        if not isinstance(random_state, np.random.Generator):
            random_state = make_rng(random_state)
        self._search_rng = random_state  # It is only copied, so the search runs as it would alone.
        self._seed = draw_seed(deepcopy(random_state))
        self._answers = checked_answers(answers, problem.n_rows)
        self._deadline = deadline or Deadline()
        self._least_k = feasible_count(problem, find_k, self._rng(), self._deadline)
        # These are made when they are first needed.
        self._drawn: Sample | None = None
        self._known: Knowledge | None = None
        self._begun: Inquiry | None = None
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
            self._next = next(self._open_pairs(), None)
        return self._next

    def next_pairs(self, count: int) -> list[Pair]:
        """At most ``count`` questions that can be answered in any order, the best first."""
        check_number("count", count, 0, whole=True)
        self._forget_models()
        batch: dict[frozenset[int], Pair] = {}
        for pair in self._open_pairs(count):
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
            self._drawn = self._begun = None

    def undo(self) -> Answer:
        """Take back the last answer, and return it. Its pair is the next question."""
        if not self._answers:
            raise ValueError("There is no answer to undo.")
        undone = self._answers.pop()
        self._known = None
        self._forget_models()
        self._next = undone.first, undone.second
        return undone

    def labels(self) -> Ints:
        """Each row's cluster for now. It is quick, as the models may lag a few answers behind.

        Clusters can change their numbers from call to call, and only `result` keeps every link.
        """
        if self.n_clusters == 1:
            return np.zeros(self.problem.n_rows, np.int64)
        scores = evidence(self._latest_beliefs().probabilities)
        return likeliest_labels(self._knowledge.links, scores)[self._sample.nearest]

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
        if beliefs is None and is_cut_short and self._has_links and self._begun is not None:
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

    def _open_pairs(self, n_rows: int | None = None) -> Iterator[Pair]:
        if self.problem.n_rows == 1 or (self._least_k == 1 and not self.find_k):
            return
        for first, second in self._inquiry.open_pairs(self._knowledge, self._rng(), n_rows):
            yield int(self._sample.rows[first]), int(self._sample.rows[second])

    def _latest_beliefs(self) -> Beliefs:
        beliefs = self._inquiry.beliefs(self._knowledge, self._rng())
        return merged_down(beliefs, self._knowledge, self.n_clusters)

    def _forget_models(self) -> None:
        if self._begun is not None:
            self._begun.forget()

    @property
    def _sample(self) -> Sample:
        if self._drawn is None:
            answered = np.array([answer[:2] for answer in self._answers], np.int64).ravel()
            self._drawn = Sample(self.problem, answered, np.random.default_rng(self._seed))
        return self._drawn

    @property
    def _knowledge(self) -> Knowledge:
        if self._known is None:
            k = None if self.find_k else self._least_k
            self._known = Knowledge(self._sample, self._answers, k, self.error_rate)
        return self._known

    @property
    def _inquiry(self) -> Inquiry:
        if self._begun is None:
            self._begun = Inquiry(self._knowledge, self._least_k, self._deadline, self._rng())
        return self._begun

    def _rng(self) -> np.random.Generator:
        """It depends on the answers alone, so that a look at the labels changes no question."""
        return np.random.default_rng([self._seed, len(self._answers)])
