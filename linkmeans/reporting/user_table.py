"""The clustered rows as their owner knows them: by name, in units, categories and dates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from linkmeans.algorithms.diagnostics.solved import is_pipeline
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.io.classes import factorize
from linkmeans.data.io.features import MAX_CATEGORIES, Categories, Dates, Numbers
from linkmeans.data.io.inputs import Inputs
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.matrices import as_dense
from linkmeans.data.problem import Problem
from linkmeans.reporting.formatting import LONGEST_NAME, shorten

Namer = Callable[[int], str]
Origin = Callable[[tuple[int, ...], bool], str]

_CARRIED = "not clustered"
_WIDEST_VECTOR = 12  # a longer one is an embedding, whose numbers mean nothing one by one
_MOST_CARRIED = 20  # columns that were not clustered; each takes a pass over the rows
_MOST_CODES = 12  # a carried column with more different numbers is a measurement, not a class


@dataclass(frozen=True)
class Quantity:
    """A column of numbers, or of dates as days since 1970."""

    name: str
    values: Floats  # (n,) with NaN in the gaps
    is_date: bool = False
    sign: str = ""  # of its currency, or per cent

    @property
    def title(self) -> str:
        return self.name if self.sign in self.name else f"{self.name} ({self.sign})"


@dataclass(frozen=True)
class Grouping:
    """A column of categories."""

    name: str
    codes: Ints  # (n,) places in ``categories``, with -1 in the gaps
    categories: list[str]
    role: str = ""  # of a column that is known not to have been clustered

    @property
    def carried(self) -> bool:
        return bool(self.role)


@dataclass(frozen=True)
class UserTable:
    """The columns that describe the clusters, and the words for rows and links."""

    quantities: list[Quantity]
    groupings: list[Grouping] = field(default_factory=list)
    name: Namer = str  # of the row at a position
    origin: Origin = lambda rows, together: ""  # where a link was given
    notes: Sequence[str] = ()  # on how the files were read

    def short_name(self, row: int) -> str:
        return shorten(self.name(row), LONGEST_NAME)


def user_table(
    model: Any, X: Any, problem: Problem, table: Any, columns: Sequence[str] | None
) -> UserTable:
    """From the ``table`` if there is one, and else from the data ``X`` of the ``model``."""
    terms = _whole_table(model, X, problem, table, columns)
    if problem.metric_name != "geographic":
        return terms
    # A mean of longitudes fails at the date line, so places are described by their centre.
    others = [
        column
        for column in terms.quantities
        if not any(np.allclose(column.values, axis) for axis in problem.given_X.T)
    ]
    return replace(terms, quantities=others)


def _whole_table(
    model: Any, X: Any, problem: Problem, table: Any, columns: Sequence[str] | None
) -> UserTable:
    if table is None and is_pipeline(model) and isinstance(X, pd.DataFrame | np.ndarray):
        table = X if X.ndim == 2 else None
    if table is None:
        if columns is None and isinstance(X, pd.DataFrame) and not is_pipeline(model):
            columns = list(X.columns)
        names = _column_names(problem.given_X.shape[1], columns)
        work = "Unless table= gives other columns to describe the clusters, a report or plot"
        values = as_dense(problem.given_X, work).astype(np.float64, copy=False)
        quantities = list(map(Quantity, names, values.T))
        return UserTable(quantities, name=_namer(problem.rows.index))

    if isinstance(table, Inputs):
        _check_length(len(table.X), problem)
        return _of_files(table)
    frame = _as_frame(table, problem, columns)
    index = frame.index if isinstance(table, pd.DataFrame) else problem.rows.index
    return replace(_of_frame(frame), name=_namer(index))


def _column_names(count: int, columns: Sequence[str] | None) -> list[str]:
    if columns is None:
        return [f"x{column}" for column in range(count)]
    if len(columns) != count:
        raise ValueError(f"columns has {len(columns)} names for {count} columns.")
    return list(map(str, columns))


def _namer(index: pd.Index | None) -> Namer:
    if index is None:
        return str
    if isinstance(index, pd.MultiIndex):
        return lambda row: " / ".join(map(str, index[row]))
    return lambda row: str(index[row])


def _check_length(n_rows: int, problem: Problem) -> None:
    if n_rows != problem.n_rows:
        raise ValueError(f"table has {n_rows:,} rows, but {problem.n_rows:,} were clustered.")


def _as_frame(table: Any, problem: Problem, columns: Sequence[str] | None) -> pd.DataFrame:
    """With named columns, and in the order of the clustered rows if both have an index."""
    frame = pd.DataFrame(table, copy=False)
    if isinstance(table, pd.DataFrame):
        positions = pd.Series(np.arange(len(frame)), frame.index)
        aligned = problem.rows.align(positions, "table")
        if aligned is not positions:
            frame = frame.iloc[aligned.to_numpy()]
        if columns is None:
            columns = list(frame.columns)
    _check_length(len(frame), problem)
    return frame.set_axis(_column_names(frame.shape[1], columns), axis=1)


def _of_frame(frame: pd.DataFrame) -> UserTable:
    """Each column by its type. Free text and ids describe no cluster, and are passed over."""
    columns = [_of_series(str(name), series) for name, series in frame.infer_objects().items()]
    quantities = [column for column in columns if isinstance(column, Quantity)]
    groupings = [column for column in columns if isinstance(column, Grouping)]
    return UserTable(quantities, groupings)


def _of_series(name: str, series: pd.Series) -> Quantity | Grouping | None:
    if series.isna().all():
        return None
    if series.dtype.kind in "iuf":
        return Quantity(name, series.to_numpy(np.float64, na_value=np.nan))
    if series.dtype.kind == "m":
        return Quantity(f"{name} (days)", _in_days(series))
    if pd.api.types.infer_dtype(series) in ("datetime64", "date"):
        local_times = pd.to_datetime(series).dt.tz_localize(None)
        return Quantity(name, _in_days(local_times - np.datetime64(0, "s")), is_date=True)
    codes, categories = pd.factorize(series.astype(object).map(str).mask(series.isna()))
    if _are_categories(codes, MAX_CATEGORIES):
        return Grouping(name, codes, list(categories))
    return None


def _in_days(durations: pd.Series) -> Floats:
    return (durations / np.timedelta64(1, "D")).to_numpy(np.float64, na_value=np.nan)


def _of_files(inputs: Inputs) -> UserTable:
    """A gap that was filled for the clustering is a gap again, so that no mean is made up."""
    encoding, sheet = inputs.encoding, inputs.sheet
    quantities, groupings = [], []
    for column, feature, block in zip(
        inputs.features, encoding.features, encoding.blocks, strict=True
    ):
        raw = inputs.raw[:, block]
        if isinstance(feature, Categories):
            codes = feature.show(raw).codes.astype(np.int64)
            groupings.append(Grouping(feature.name, codes, list(feature.categories)))
        elif isinstance(feature, Dates):
            days = feature.read(sheet, column) if encoding.fill_missing else raw
            quantities.append(Quantity(feature.name, days[:, 0], is_date=True))
        elif isinstance(feature, Numbers):
            values = sheet.numbers(column) if encoding.fill_missing else raw[:, 0]
            if feature.sign == "%":
                values = 100 * values
            quantities.append(Quantity(feature.name, values, sign=feature.sign))
        elif feature.width <= _WIDEST_VECTOR:
            quantities += map(Quantity, feature.names, raw.T)
    groupings += _carried_columns(inputs)
    return UserTable(quantities, groupings, inputs.name, inputs.origin, inputs.account())


def _carried_columns(inputs: Inputs) -> list[Grouping]:
    """The labels, and the unused columns that hold categories. Hidden ones stay hidden."""
    sheet = inputs.sheet
    found = []
    if inputs.partial_labels is not None and inputs.classes:
        name = sheet.names[sheet.roles["--labels"]]
        found.append(Grouping(name, inputs.partial_labels, inputs.classes, "given labels"))
    taken = {*inputs.features, *sheet.roles.values(), *sheet.grid.hidden_columns}
    unused = [at for at in sheet.columns if at not in taken and not sheet.has_errors(at)]
    unused.sort(key=sheet.is_plain)  # text first
    for column in unused[:_MOST_CARRIED]:
        if grouping := _carried_column(sheet, column):
            found.append(grouping)
    return found


def _carried_column(sheet: Sheet, column: int) -> Grouping | None:
    name = sheet.names[column]
    if sheet.is_plain(column):
        codes, numbers = pd.factorize(sheet.numbers(column))
        if not _are_categories(codes, _MOST_CODES):
            return None
        return Grouping(name, codes, [f"{value:.15g}" for value in numbers], _CARRIED)
    if len(pd.unique(sheet.stored(column).astype(str))) > 2 * MAX_CATEGORIES:
        return None  # before the work of tidying each cell
    codes, cells = factorize(sheet, column)
    if "" in cells:
        codes[codes == cells.index("")] = -1
    if not _are_categories(codes, MAX_CATEGORIES):
        return None
    return Grouping(name, codes, cells, _CARRIED)


def _are_categories(codes: Ints, most: int) -> bool:
    """Whether a column has several values, but not too many, and they repeat."""
    counts = np.bincount(codes[codes >= 0])
    n_values = np.count_nonzero(counts)
    return bool(2 <= n_values <= min(most, counts.sum() // 2))
