"""Answers to "same or different?", and all that is known as pairs with log odds."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Bools, Floats, Ints, distinct_pairs
from linkmeans.data.constraints import Constraints
from linkmeans.data.links import parse_positions

CERTAIN = 14.0  # the log odds of a hard link, where a finite number is needed: a million to one
_TRUSTED_ERROR_RATE = 0.03  # Up to it the models overrule no answer; only other answers do.


class Answer(NamedTuple):
    """Whether two rows, named by position, belong together. None is "unsure"."""

    first: int
    second: int
    same: bool | None


def checked_answer(answer: Any, n_rows: int) -> Answer:
    """Refuse what is no answer, such as the text "no", which Python would take as true."""
    if not isinstance(answer, tuple | list | np.ndarray) or len(answer) != len(Answer._fields):
        raise ValueError(f"Each answer must be (row, row, True, False or None), not {answer!r}.")
    *rows, same = answer
    first, second = parse_positions(rows, n_rows, "The pair of an answer").tolist()
    if first == second:
        raise ValueError(f"An answer needs two different rows, not row {first} twice.")
    if np.ndim(same) == 0 and pd.isna(same):
        return Answer(first, second, None)
    if not isinstance(same, Real | np.bool_) or same not in (0, 1):
        raise ValueError(
            f"The answer about rows {first} and {second} must be True (same), False (different) "
            f"or None (unsure), not {same!r}."
        )
    return Answer(first, second, bool(same))


def checked_answers(answers: Iterable[Any] | None, n_rows: int) -> list[Answer]:
    if answers is None:
        return []
    if isinstance(answers, pd.DataFrame):
        answers = answers.itertuples(index=False)
    if not np.iterable(answers):
        raise ValueError("answers must be a list of (row, row, True, False or None).")
    return [checked_answer(answer, n_rows) for answer in answers]


def contradicted(answers: Iterable[Answer], labels: Ints) -> list[Answer]:
    """The answers that the ``labels`` go against."""
    decided = (answer for answer in answers if answer.same is not None)
    return [one for one in decided if one.same != (labels[one.first] == labels[one.second])]


def log_odds(error_rate: float) -> float:
    """The weight of one answer."""
    if error_rate == 0:
        return CERTAIN
    return min(math.log((1 - error_rate) / error_rate), CERTAIN)


def against_models(error_rate: float) -> float:
    """The error rate at which answers are set against the models, and not against each other."""
    return 0.0 if error_rate <= _TRUSTED_ERROR_RATE else error_rate


def with_answers(links: Constraints, answers: Iterable[Answer], error_rate: float) -> Constraints:
    """Add each answer as a soft link. Links on one pair add up, and opposite ones cancel."""
    weight = log_odds(against_models(error_rate))
    totals: dict[tuple[int, int], float] = defaultdict(float)
    for first, second, same in answers:
        if same is not None:
            totals[min(first, second), max(first, second)] += weight if same else -weight
    if not totals:
        return links
    signs = np.where(links.soft_together, 1.0, -1.0)
    pairs, places = distinct_pairs(np.vstack([links.soft_pairs, list(totals)]), links.n_rows)
    net = np.bincount(places, np.append(signs * links.soft_weights, list(totals.values())))
    soft = np.column_stack([pairs, np.abs(net)])
    return links.replace(soft_must_link=soft[net > 0], soft_cannot_link=soft[net < 0])


@dataclass(frozen=True)
class Pairs:
    """Hard and soft links alike, as observations that may be wrong."""

    rows: Ints  # (m, 2)
    same: Bools
    error_rates: Floats

    _LEAST_ERROR_RATE = 0.01  # No model is exact, so none is punished without limit.

    @classmethod
    def of(cls, links: Constraints) -> "Pairs":
        must, cannot = links.must_link, links.cannot_link
        n_hard = len(must) + len(cannot)
        weights = np.append(np.full(n_hard, CERTAIN), links.soft_weights.clip(max=CERTAIN))
        return cls(
            np.vstack([must, cannot, links.soft_pairs]),
            np.append(np.arange(n_hard) < len(must), links.soft_together),
            np.maximum(1 / (1 + np.exp(weights)), cls._LEAST_ERROR_RATE),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> "Pairs":
        return Pairs(self.rows[which], self.same[which], self.error_rates[which])

    def chances(self, probabilities: Floats) -> Floats:
        """That each pair shares a cluster, if rows have these ``probabilities`` (n, k)."""
        return (probabilities[self.rows[:, 0]] * probabilities[self.rows[:, 1]]).sum(axis=1)

    def likelihoods(self, chances: Floats | float) -> Floats:
        """Of each observation, given the ``chances`` that its rows share a cluster."""
        return 0.5 + self.slopes * (chances - 0.5)

    @cached_property
    def slopes(self) -> Floats:
        """The derivatives of the ``likelihoods``."""
        return np.where(self.same, 1, -1) * (1 - 2 * self.error_rates)
