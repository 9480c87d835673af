"""From links and labels as users pass them to checked arrays of row positions."""

from collections import defaultdict
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from linkmeans.data.arrays import Floats, Ints, distinct_pairs
from linkmeans.data.row_names import RowNames

# Besides None and NaN. They are compared as text, as numpy and pandas turn them into text.
_UNKNOWN_LABELS = ("", "-1", "-1.0", "nan", "<NA>")
# From these sizes on, repeats in a group, or a last column of flags, are no accident.
_LONG_GROUP, _MANY_TRIPLES = 5, 3
_COLUMN = np.ndarray | pd.Series | pd.Index


def parse_links(links: Any, rows: RowNames, name: str) -> list[Ints]:
    """Pairs and groups, as one (count, size) array for each size."""
    groups, tables = [], _tables(links, rows, name, width=2)
    if len(tables) == 1 and _has_column_of_kinds(tables[0]):
        raise ValueError(
            f"Every entry of {name} ends in 1, 0 or -1, which could be a row or the link's kind. "
            "Pass pairs, or list such a row first in its groups."
        )
    for table in tables:
        if table.shape[1] < 2:
            raise ValueError(f"Each entry of {name} needs two rows or more: {table[0].tolist()}.")
        if _is_one_hot(table, rows.count):
            raise ValueError(
                f"{name} has a line of zeros and ones for each row, so it is no list of links. "
                f"{_other_forms(name, 2)}"
            )
        if _holds_values_of_rows(table, rows.count):
            raise ValueError(
                f"An entry of {name} repeats the same few values, so it is no group of rows. "
                f"{_other_forms(name, 2)}"
            )
        groups.append(rows.positions(table, name))
    return groups


def parse_soft_links(links: Any, rows: RowNames, name: str) -> tuple[Ints, Floats]:
    """Distinct pairs and their weights. A repeated pair counts once, at its largest weight."""
    tables = _tables(links, rows, name, width=3)
    if not tables:
        return np.empty((0, 2), np.int64), np.empty(0)
    if any(table.shape[1] != 3 for table in tables):
        raise ValueError(f"Each entry of {name} must be (row, row, weight).")
    (table,) = tables
    pairs, places = distinct_pairs(rows.positions(table[:, :2], name), rows.count)
    given = pd.to_numeric(table[:, 2], errors="coerce").astype(np.float64)
    bad = ~(np.isfinite(given) & (given >= 0))
    if bad.any():
        raise ValueError(
            f"{name} has the weight {table[bad][0, 2]}; a weight must be finite and not negative."
        )
    weights = np.zeros(len(pairs))
    np.maximum.at(weights, places, given)
    return pairs, weights


def parse_positions(rows: Any, n_rows: int, name: str) -> Ints:
    """A flat list of row positions."""
    given = np.asarray(rows)
    if given.ndim != 1 or (given.size > 0 and given.dtype.kind not in "iuf"):
        raise ValueError(
            f"{name} must be a list of row positions. For a mask, pass numpy.flatnonzero(mask)."
        )
    return RowNames(n_rows).positions(given, name) if given.size else np.empty(0, np.int64)


def parse_labels(labels: Any, rows: RowNames, name: str) -> tuple[Ints, Ints]:
    """The ``label_links`` of partial labels."""
    return label_links(rows.align(labels, name, partial=True), rows.count)


def label_array(partial_labels: Any) -> np.ndarray:
    """A copy of the labels, in which each keeps its type."""
    if np.ma.isMaskedArray(partial_labels):
        partial_labels = partial_labels.tolist()
    return np.array(partial_labels, dtype=None if hasattr(partial_labels, "dtype") else object)


def label_codes(partial_labels: Any, n_rows: int) -> Ints:
    """Classes numbered from 0 in order of appearance, and -1 where the label is unknown."""
    labels = label_array(partial_labels)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"partial_labels needs one entry for each of the {n_rows} rows, "
            f"but has the shape {labels.shape}."
        )
    codes, classes = pd.factorize(labels)
    # The last place serves the code -1, which factorize gives to None and NaN.
    known = np.array([*map(_is_known, classes.tolist()), False])
    return np.where(known, np.cumsum(known) - 1, -1)[codes]


def label_links(partial_labels: Any, n_rows: int) -> tuple[Ints, Ints]:
    """Must-links from each class's first row to its other rows, and those first rows."""
    codes = np.empty(0, np.int64) if partial_labels is None else label_codes(partial_labels, n_rows)
    rows = np.flatnonzero(codes >= 0)
    first_rows = rows[np.unique(codes[rows], return_index=True)[1]]
    return np.column_stack([first_rows[codes[rows]], rows]), first_rows


def stars(groups: list[Ints]) -> Ints:
    """Must-link groups as pairs from each group's first row to its other rows."""
    pairs = np.concatenate(
        [np.column_stack([g[:, 0].repeat(g.shape[1] - 1), g[:, 1:].ravel()]) for g in groups]
    )
    return pairs[pairs[:, 0] != pairs[:, 1]]


def _is_known(label: Any) -> bool:
    text = label.decode("latin-1") if isinstance(label, bytes) else str(label)
    return text.strip() not in _UNKNOWN_LABELS


def _tables(links: Any, rows: RowNames, name: str, width: int) -> list[np.ndarray]:
    """The entries of ``links`` as tables, one for each length. A single link has this ``width``."""
    if links is None:
        return []
    example = "[(0, 7), (3, 4, 9)]" if width == 2 else "[(0, 7, 1.5)]"
    malformed = ValueError(
        f"{name} must be a list of tuples of rows, such as {example}. {_other_forms(name, width)}"
    )
    # A dict's values would be lost. The edges of a graph are a mapping too, but also a set.
    if sparse.issparse(links) or (isinstance(links, Mapping) and not isinstance(links, Set)):
        raise malformed
    if _is_by_columns(links, width):
        raise ValueError(
            f"{name} could hold its links by columns, as numpy.where gives them, or else {width} "
            f"entries. Pass numpy.column_stack({name}) for the first, and a list of tuples for "
            "the second."
        )
    if isinstance(links, pd.DataFrame) and len(links) and links.shape[1] != width:
        raise malformed
    try:
        if hasattr(links, "shape") and np.asarray(links).dtype != object:
            tables = [np.asarray(links)]
        else:
            by_length = defaultdict(list)
            for entry in np.asarray(links) if hasattr(links, "shape") else links:
                if isinstance(entry, str):
                    raise TypeError
                by_length[len(entry)].append(tuple(entry))
            as_table = _table_of_labels if rows.by_label else np.array
            tables = [as_table(entries) for entries in by_length.values()]
        tables = [table for table in tables if len(table)]
    except (TypeError, ValueError):
        raise malformed from None
    if any(table.ndim != 2 or table.dtype == bool for table in tables):
        raise malformed
    return tables


def _table_of_labels(entries: list[tuple]) -> np.ndarray:
    """Labels keep their own types, even tuples, where numpy would give all the same one."""
    cells = np.fromiter((label for entry in entries for label in entry), object)
    return cells.reshape(len(entries), -1)


def _other_forms(name: str, width: int) -> str:
    if width == 3:
        return f"For a matrix W of weights, pass {name}=[(i, j, W[i, j]) for i, j in pairs]."
    return (
        f"For a matrix M of links, pass {name}=numpy.argwhere(M > 0); for a mask of one group, "
        f"{name}=[numpy.flatnonzero(mask)]; and for a column of classes, partial_labels."
    )


def _is_by_columns(links: Any, width: int) -> bool:
    """Whether ``links`` may be ``width`` columns, each with one end of every link."""
    if isinstance(links, np.ndarray):
        return links.ndim == 2 and len(links) == width < links.shape[1]
    if not isinstance(links, tuple | list) or len(links) != width:
        return False
    if all(isinstance(part, list | tuple) for part in links):
        return _sequences_are_columns(links, width)
    if not all(isinstance(part, _COLUMN) and part.ndim == 1 for part in links):
        return False
    lengths = {len(part) for part in links}
    if len(lengths) > 1 or lengths == {0}:
        return False
    if isinstance(links, tuple):
        return True
    # A list of arrays is a usual way to give pairs and groups, but groups seldom share rows.
    if lengths == {width}:
        return False
    ends = np.concatenate(links)
    return isinstance(links[0], pd.Series) or len(pd.unique(ends)) < len(ends)


def _sequences_are_columns(parts: Any, width: int) -> bool:
    """Lists and tuples are the usual way to give groups, so these need a sign of being columns."""
    if width != 2 or not 2 < len(parts[0]) == len(parts[1]):
        return False
    first, second = parts
    if isinstance(parts, tuple) and isinstance(first, list):  # numpy.where's, after ``tolist``
        return True
    if len(first) < _LONG_GROUP:
        return False
    # No long group names a row twice, or is given twice, as the ends in a symmetric matrix are.
    rows, other_rows = set(map(str, first)), set(map(str, second))
    return rows == other_rows or min(len(rows), len(other_rows)) < len(first)


def _holds_values_of_rows(table: np.ndarray, n_rows: int) -> bool:
    """Whether an entry is a mask, a column of classes or a line of a matrix, and not a group."""
    size = table.shape[1]
    if size == 2 or (size != n_rows and size < _LONG_GROUP):
        return False
    codes = np.sort(pd.factorize(table.ravel())[0].reshape(table.shape), axis=1)
    repeats = np.count_nonzero(np.diff(codes, axis=1) == 0, axis=1).max()
    return bool(2 * repeats >= size or (size == n_rows and repeats > 0))


def _is_one_hot(table: np.ndarray, n_rows: int) -> bool:
    """Whether the table has flags for each row. As links, all would name the rows 0 and 1."""
    if len(table) != n_rows or n_rows < _LONG_GROUP:
        return False
    return set(pd.unique(table.ravel())) == {0, 1}


def _has_column_of_kinds(table: np.ndarray) -> bool:
    """Whether the entries look like (row, row, kind), with a flag or a sign for the kind."""
    if table.shape[1] != 3 or not pd.Series(table[:, 2]).isin([-1, 0, 1]).all():
        return False
    pairs = table[table[:, 0] != table[:, 1], :2]
    return len(pd.DataFrame(pairs).drop_duplicates()) >= _MANY_TRIPLES
