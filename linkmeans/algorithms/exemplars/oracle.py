"""The questions to the user's oracle, and its answers."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Ints
from linkmeans.data.links import label_codes
from linkmeans.data.row_names import RowNames


class RecordedOracle:
    """A function from row positions to labels, whose answers are checked and kept.

    Labels are dear, so whoever holds this object still has them after a fit that fails.
    """

    def __init__(self, oracle: Callable[[Ints], Any], row_names: RowNames) -> None:
        if not callable(oracle):
            raise ValueError("oracle must be a function from row positions to their labels.")
        self._oracle = oracle
        self._row_names = row_names
        self.asked: Ints = np.empty(0, np.int64)
        self.answers: np.ndarray = np.empty(0, object)

    def ask(self, rows: Ints) -> np.ndarray:
        """The labels of ``rows``, with None where the oracle does not know."""
        if len(rows) == 0:
            return np.empty(0, object)
        reply = self._oracle(rows.copy())
        if np.shape(reply) != rows.shape:
            raise ValueError(
                f"The oracle was asked about {len(rows)} rows and must return a label for each, "
                f"but its answer has the shape {np.shape(reply)}."
            )
        if isinstance(reply, pd.Series) and reply.index.equals(pd.RangeIndex(len(rows))):
            reply = reply.to_numpy()  # It counts the questions, though rows may have such labels.
        with suppress(ValueError):  # A series with an index of its own follows the questions.
            reply = self._row_names.take(rows).align(reply, "The oracle's answer")
        answers = with_none_for_unknown(reply, len(rows))
        self.asked = np.concatenate([self.asked, rows])
        self.answers = np.concatenate([self.answers, answers])
        return answers


def with_none_for_unknown(labels: Any, count: int) -> np.ndarray:
    """``count`` labels as objects, where None stands for every way to write "unknown"."""
    known = label_codes(labels, count) >= 0
    return np.where(known, np.asarray(labels, dtype=object), np.array(None))
