"""How users name rows: by position, or by the index labels of a data frame."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Ints


@dataclass(frozen=True, eq=False)
class RowNames:
    """The rows of one table. Links name them by position, or with ``by_label`` by ``index``."""

    count: int
    index: pd.Index | None = None
    by_label: bool = False

    @classmethod
    def of(cls, table: Any, count: int) -> "RowNames":
        """The ``count`` rows of a ``table`` as the user passed it, which may be a data frame."""
        return cls(count, table.index if isinstance(table, pd.DataFrame) else None)

    @classmethod
    def given_as(cls, rows: Any) -> "RowNames":
        """From a number of rows, or from the index whose labels are to name them."""
        if isinstance(rows, cls):
            return rows
        if isinstance(rows, pd.Index):
            return cls(len(rows), rows, by_label=True)
        if isinstance(rows, Integral):
            return cls(int(rows))
        raise ValueError(
            "Constraints takes the number of rows, to name them by position, or a data frame's "
            f"index, to name them by label; not a {type(rows).__name__}."
        )

    def take(self, positions: Ints) -> "RowNames":
        """The names of some of the rows."""
        index = None if self.index is None else self.index[positions]
        return RowNames(len(positions), index, self.by_label)

    def positions(self, rows: np.ndarray, name: str) -> Ints:
        """The positions of the ``rows`` that the argument ``name`` speaks of, in their shape."""
        if self.by_label:
            return self._positions_of_labels(rows, name)
        if rows.dtype.kind not in "iuf":
            raise ValueError(
                f"{name} must be a list of tuples of row positions. To name rows by a data frame's "
                f"index, pass constraints=Constraints(frame.index, {name}=...)."
            )
        self._refuse_ambiguous_numbers(name, f", {name}=...")
        valid = (rows >= 0) & (rows < self.count)
        if rows.dtype.kind == "f":
            valid &= rows == np.floor(rows)
        if not valid.all():
            raise ValueError(
                f"{name} names row {rows[~valid][0]}, but row positions are whole numbers "
                f"from 0 to {self.count - 1}."
            )
        return rows.astype(np.int64)

    def all_names(self, name: str) -> range | list:
        """What the argument ``name``, which is not part of a ``Constraints``, calls each row."""
        if self.by_label:
            return self._unique_index().tolist()
        self._refuse_ambiguous_numbers(name, "")
        return range(self.count)

    def align(self, values: Any, name: str, *, partial: bool = False) -> Any:
        """A series in the order of the rows, by its index. Other ``values`` are taken to be so.

        The series may cover more rows than these or, if it is ``partial``, only some of them.
        """
        if self.index is None or not isinstance(values, pd.Series):
            return values
        if values.index.equals(self.index):
            return values
        remedy = f"Give it the frame's index or, to apply it by position, pass {name}.to_numpy()."
        if not (values.index.is_unique and self.index.is_unique):
            raise ValueError(f"{name} cannot be aligned by an index that repeats labels. {remedy}")
        found = values.index.get_indexer(self.index) >= 0
        if found.all():
            return values.reindex(self.index)
        if partial and found.sum() == len(values):
            return values.astype(object).reindex(self.index)
        absent = self.index[~found].tolist()[0]
        raise ValueError(f"{name} is a Series whose index lacks the row {absent!r}. {remedy}")

    def _refuse_ambiguous_numbers(self, name: str, keyword: str) -> None:
        if self.index is None:
            return
        kind = pd.api.types.infer_dtype(self.index.to_numpy())
        numeric = "integer" in kind or kind == "floating"
        if numeric and not np.array_equal(self.index, np.arange(self.count)):
            raise ValueError(
                f"The numbers in {name} could be index labels or positions, as the data frame's "
                f"index is not 0 to {self.count - 1} in order. Pass "
                f"constraints=Constraints(frame.index{keyword}) for labels, or "
                f"constraints=Constraints(len(frame){keyword}) for positions. Under "
                "cross-validation, make either from the whole frame."
            )

    def _unique_index(self) -> pd.Index:
        assert self.index is not None
        if not self.index.is_unique:
            raise ValueError(
                f"The index repeats the label {self.index[self.index.duplicated()].tolist()[0]!r}, "
                "so it cannot name rows. Make it unique, or name rows by position."
            )
        return self.index

    def _positions_of_labels(self, labels: np.ndarray, name: str) -> Ints:
        # numpy's own ``tolist`` would turn times in nanoseconds into integers.
        wanted = pd.Series(labels.ravel()).tolist()
        positions = self._unique_index().get_indexer(pd.Index(wanted))
        if (positions < 0).any():
            absent = wanted[np.argmax(positions < 0)]
            raise ValueError(
                f"{name} has the row {absent!r}, but the index given to Constraints does not."
            )
        return positions.astype(np.int64).reshape(labels.shape)
