"""All that is fitted on the way from a table's columns to X, so that new rows go the same way."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Floats
from linkmeans.data.errors import listing
from linkmeans.data.io.cells import key
from linkmeans.data.io.features import Categories, Dates, Feature, Numbers, Vectors
from linkmeans.data.io.questions import option
from linkmeans.data.io.sheet import Sheet, suggestion
from linkmeans.data.matrices import largest_value, row_blocks
from linkmeans.data.scaling import Scaling, standard_deviations

_DOMINANT, _DOMINANT_OF_TWO = 0.75, 0.9  # shares of the variance that are worth a note
_TOO_LARGE = 1e140  # sums of its squares come close to the largest float


@dataclass(frozen=True)
class Encoding:
    """The map from a sheet to X: read each of the ``features``, fill the gaps, and scale.

    A feature is one of the user's columns, and takes one or more of X's d columns.
    """

    features: tuple[Feature, ...]
    fill_values: Floats  # (d,) the means, whether or not there were gaps
    fill_missing: bool  # whether gaps are filled, or else refused
    scaling: Scaling

    @property
    def columns(self) -> list[str]:
        """The user's names of the features."""
        return [feature.name for feature in self.features]

    @property
    def feature_names(self) -> list[str]:
        """The names of X's columns, such as ``size``, ``colour=red`` and ``embedding[0]``."""
        return [name for feature in self.features for name in feature.names]

    @property
    def blocks(self) -> list[slice]:
        """The columns of X that each feature takes."""
        return _blocks(self.features)

    def apply(self, sheet: Sheet, fill_missing: bool = False) -> np.ndarray:
        """(n, d), X for the rows of another sheet, whose columns may come in any order.

        Gaps get the fitted means, if the fit allowed gaps or ``fill_missing`` does. A file's single
        precision stays, unless values are filled or scaled. The array may be read-only.
        """
        columns = self.find_columns(sheet)
        sheet.refuse_errors(columns)
        X = _read(sheet, columns, self.features, order="F")
        _fill(sheet, columns, self.features, X, self.fill_values, self.fill_missing or fill_missing)
        if self.scaling.origin.any() or (self.scaling.factors != 1).any():
            X = np.require(X, np.float64, ["WRITEABLE"])
            for part in row_blocks(*X.shape):
                X[part] = self.scaling.apply(X[part])
        return X

    def values(self, raw: Floats) -> pd.DataFrame:
        """Unscaled rows in the user's terms, with one column for each feature."""
        pairs = zip(self.features, self.blocks, strict=True)
        shown = [pd.Series(feature.show(raw[:, block])) for feature, block in pairs]
        return pd.concat(shown, axis=1).set_axis(self.columns, axis=1)

    def to_json(self) -> dict[str, Any]:
        """Plain lists, dictionaries, strings and numbers."""
        features = [{"kind": feature.kind, **asdict(feature)} for feature in self.features]
        for feature in features:
            if "categories" in feature:
                feature["categories"] = list(feature["categories"])
        return {
            "features": features,
            "fill_values": self.fill_values.tolist(),
            "fill_missing": self.fill_missing,
            "origin": self.scaling.origin.tolist(),
            "factors": self.scaling.factors.tolist(),
        }

    @classmethod
    def from_json(cls, stored: Any) -> "Encoding":
        """The inverse of ``to_json``. Raises ValueError for anything that it cannot have made."""
        match stored:
            case {"features": [_, *_] as entries, "fill_missing": bool(fill_missing)}:
                features = tuple(map(_feature_from_json, entries))
            case _:
                raise ValueError("the encoding needs a list 'features' and a flag 'fill_missing'")
        width = sum(feature.width for feature in features)
        fill_values, origin, factors = (
            _numbers_from_json(stored, name, width) for name in ("fill_values", "origin", "factors")
        )
        return cls(features, fill_values, fill_missing, Scaling(origin, factors))

    def find_columns(self, sheet: Sheet) -> list[int]:
        """Where the ``features`` are in another sheet."""
        names = [sheet.names[column] for column in sheet.columns]
        present = set(map(key, names))
        missing = [name for name in self.columns if key(name) not in present]
        if missing:
            others = [name for name in names if name not in self.columns]
            raise ValueError(
                f"{sheet.path} has no column {listing(list(map(repr, missing)))}, which the "
                f"clustering used.{suggestion(missing[0], others)} "
                f"Its columns are {listing(names, 20)}."
            )
        columns = [sheet.find(name, "the clustering") for name in self.columns]
        if len(set(columns)) < len(columns):
            twice = next(column for column in columns if columns.count(column) > 1)
            raise ValueError(
                f"The clustering used several columns called {sheet.names[twice]!r}, but "
                f"{sheet.path} has one. Give each column a name of its own, and cluster again."
            )
        return columns


def fit_encoding(
    sheet: Sheet,
    features: dict[int, Feature],
    weights: Floats | None,
    *,
    standardize: bool,
    fill_missing: bool,
) -> tuple[Encoding, Floats]:
    """The encoding of the ``features``, given by their columns, and their (n, d) unscaled rows."""
    kinds = tuple(features.values())
    raw = np.ascontiguousarray(_read(sheet, list(features), kinds, order="C"))
    means = raw.mean(axis=0, dtype=np.float64)
    for column, block in zip(features, _blocks(kinds), strict=True):
        if np.isnan(means[block.start]):
            given = raw[~np.isnan(raw[:, block.start]), block]
            if not len(given):
                raise sheet.fault(0, column, "the whole column is empty.")
            means[block] = given.mean(axis=0)
    _fill(sheet, list(features), kinds, raw, means, fill_missing)
    return Encoding(kinds, means, fill_missing, _scaling(raw, kinds, weights, standardize)), raw


def dominant_column(
    encoding: Encoding, X: Floats, weights: Floats | None
) -> tuple[str, float] | None:
    """A column whose unit gives it most of the variance, and its share."""
    # Every run pays for this note, so it takes a shorter way than the exact ``_deviations``.
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    origin = X[shares.argmax()].astype(np.float64)
    means, mean_squares = np.zeros((2, X.shape[1]))
    for part in row_blocks(*X.shape):
        offsets = X[part] - origin
        means += shares[part] @ offsets
        mean_squares += shares[part] @ np.square(offsets, out=offsets)
    each = mean_squares - np.square(means)
    variances = np.add.reduceat(each, [block.start for block in encoding.blocks])
    n_varying = np.count_nonzero(variances > 0)
    if n_varying < 2:
        return None
    share = variances.max() / variances.sum()
    if share <= (_DOMINANT_OF_TWO if n_varying == 2 else _DOMINANT):
        return None
    return encoding.columns[variances.argmax()], float(share)


def _blocks(features: Sequence[Feature]) -> list[slice]:
    edges = accumulate((feature.width for feature in features), initial=0)
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _read(
    sheet: Sheet, columns: list[int], features: Sequence[Feature], order: Literal["C", "F"]
) -> np.ndarray:
    """(n, d), with NaN in the gaps. Only an array without gaps may be single or read-only."""
    if all(isinstance(feature, Numbers) for feature in features):
        floats = sheet.float_block(columns)
        if floats is not None and largest_value(floats) < _TOO_LARGE:  # NaN is not below it.
            return floats
    if len(features) == 1:  # Embeddings often come as one column, which is too wide to copy.
        return _read_feature(sheet, columns[0], features[0])
    raw = np.empty((len(sheet), sum(feature.width for feature in features)), order=order)
    for column, feature, block in zip(columns, features, _blocks(features), strict=True):
        raw[:, block] = _read_feature(sheet, column, feature)
    return raw


def _read_feature(sheet: Sheet, column: int, feature: Feature) -> np.ndarray:
    values = feature.read(sheet, column)
    limit = np.float64(_TOO_LARGE)
    if not largest_value(values) < limit and (too_large := np.abs(values) >= limit).any():
        row = int(too_large.any(axis=1).argmax())
        raise sheet.fault(row, column, f"{values[too_large][0]:g} is too large to be squared.")
    return values


def _fill(
    sheet: Sheet,
    columns: list[int],
    features: Sequence[Feature],
    raw: Floats,
    means: Floats,
    allowed: bool,
) -> None:
    """Put the ``means`` in the gaps of ``raw`` or, if that is not ``allowed``, refuse the first."""
    if not np.isnan(raw.max()):
        return
    for column, feature, block in zip(columns, features, _blocks(features), strict=True):
        gaps = np.flatnonzero(np.isnan(raw[:, block.start]))
        if len(gaps) and not allowed:
            raise _gap_error(sheet, column, feature, gaps)
        if len(gaps):
            raw[gaps, block] = means[block]
            cells = "cell" if len(gaps) == 1 else "cells"
            sheet.notes.append(
                f"Column {feature.name}: its mean fills {len(gaps):,} missing {cells}."
            )


def _gap_error(sheet: Sheet, column: int, feature: Feature, gaps: np.ndarray) -> ValueError:
    cell = sheet.text(column)[gaps[0]]
    what = f"the value is missing ({cell})" if cell else "the cell is empty"
    if len(gaps) > 1:
        what += f", like {len(gaps) - 1:,} more of its column"
    what += f". {sheet.remedy}"
    if sheet.may_fill_gaps:
        what += " --fill-missing puts the column's mean in empty cells."
    if cell and isinstance(feature, Categories):
        what += f" If {cell} is a category, cluster with {option('--known', cell)}."
    return sheet.fault(int(gaps[0]), column, what)


def _deviations(X: Floats, features: Sequence[Feature], weights: Floats | None) -> Floats:
    """Each feature's say: the root of the total variance of its block."""
    each = standard_deviations(X, weights)
    return np.array([np.hypot.reduce(each[block]) for block in _blocks(features)])


def _scaling(
    raw: Floats, features: Sequence[Feature], weights: Floats | None, standardize: bool
) -> Scaling:
    """One factor for each feature, which keeps the shape of its block.

    Standardized, every feature has a total variance of 1. Otherwise numbers and vectors stay in
    their units, and categories and dates, which have none, get the mean variance of those.
    """
    kept = np.array([feature.has_unit and not standardize for feature in features])
    if kept.all():
        return Scaling.identity(raw.shape[1])
    raw = raw.astype(np.float64, copy=False)
    deviations = _deviations(raw, features, weights)
    yardsticks = deviations[kept & (deviations > 0)]
    target = np.hypot.reduce(yardsticks) / np.sqrt(len(yardsticks)) if len(yardsticks) else 1.0
    factors = np.divide(target, deviations, out=np.zeros(len(features)), where=deviations > 0)
    factors[kept] = 1.0
    widths = [feature.width for feature in features]
    origin = np.where(np.repeat(kept, widths), 0.0, np.average(raw, axis=0, weights=weights))
    return Scaling(origin, np.repeat(factors, widths))


def _feature_from_json(entry: Any) -> Feature:
    match entry:
        case {"kind": Numbers.kind, "name": str(name), "sign": str(sign)}:
            return Numbers(name, sign)
        case {"kind": Dates.kind, "name": str(name), "format": str(date_format)}:
            return Dates(name, date_format)
        case {"kind": Vectors.kind, "name": str(name), "width": int(width)} if width > 0:
            return Vectors(name, width)
        case {"kind": Categories.kind, "name": str(name), "categories": [_, *_] as names}:
            if all(isinstance(text, str) for text in names) and len(set(names)) == len(names):
                return Categories(name, tuple(names))
    raise ValueError(f"the encoding has a feature that is not valid: {entry!r:.200}")


def _numbers_from_json(stored: dict[str, Any], name: str, count: int) -> Floats:
    values = stored.get(name)
    if not isinstance(values, list) or len(values) != count:
        raise ValueError(f"the encoding's {name!r} must be a list of {count:,} numbers")
    if not all(type(value) in (int, float) and abs(value) < 1e308 for value in values):
        raise ValueError(f"the encoding's {name!r} must hold only finite numbers")
    return np.array(values, dtype=np.float64)
