"""The method "guided": a session whose questions, if there are any, go to the user's oracle."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from linkmeans.algorithms.guided.answers import Answer, checked_answer
from linkmeans.algorithms.guided.session import DEFAULT_ERROR_RATE, Session
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.algorithms.runtime.parameters import check_number
from linkmeans.algorithms.runtime.pieces import until
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

Oracle = Callable[[int, int], bool | None]

_QUESTIONS_SHARE = 0.8  # of the time limit; the rest is for learning from the answers
_ANSWERS_PER_STEP = 10  # of the progress that is shown


class RecordedPairOracle:
    """An oracle whose answers are checked and kept, so that they outlive a fit that fails."""

    def __init__(self, oracle: Oracle, n_rows: int) -> None:
        if not callable(oracle):
            raise ValueError("oracle must be a function of two row positions.")
        self._oracle = oracle
        self._n_rows = n_rows
        self.answers: list[Answer] = []

    def __call__(self, first: int, second: int) -> bool | None:
        answer = checked_answer((first, second, self._oracle(first, second)), self._n_rows)
        self.answers.append(answer)
        return answer.same


def guided_clustering(
    problem: Problem,
    monitor: Monitor,
    rng: np.random.Generator,
    *,
    oracle: Oracle | None = None,
    answers: Iterable[Any] | None = None,
    max_questions: int = 100,
    error_rate: float = DEFAULT_ERROR_RATE,
    find_k: bool = False,
) -> Result:
    """Learn from links and answers. The options are those of ``GuidedClustering`` and its ``fit``.

    With ``find_k`` the problem's number of clusters is only the least that is allowed.
    """
    check_number("max_questions", max_questions, 0, whole=True)
    if oracle is not None and not isinstance(oracle, RecordedPairOracle):
        oracle = RecordedPairOracle(oracle, problem.n_rows)
    session = Session(
        problem,
        answers,
        find_k=find_k,
        error_rate=error_rate,
        random_state=rng,
        deadline=monitor,
    )
    if oracle is not None:
        try:
            _ask(session, oracle, max_questions, monitor)
        except KeyboardInterrupt:
            return session.result(monitor, "interrupted")
    return session.result(monitor)


def _ask(session: Session, oracle: Oracle, max_questions: int, monitor: Monitor) -> None:
    with monitor.stage(_QUESTIONS_SHARE) as stage:
        for count in range(1, max_questions + 1):
            pair = None
            with until(stage):  # not around the oracle, which may itself use this package
                pair = session.next_pair()
            if pair is None or stage.expired:
                return
            session.answer(*pair, oracle(*pair))
            if monitor.on_step is not None and count % _ANSWERS_PER_STEP == 0:
                labels = session.labels()
                problem = session.problem.replace(n_clusters=session.n_clusters)
                monitor.record(f"{count} questions", problem.sse(labels))
