"""From links and labels as users pass them to checked arrays of row positions."""

from collections import defaultdict
from typing import Any

import numpy as np

from linkmeans.data.arrays import Floats, Ints, distinct_pairs


def parse_links(links: Any, n_rows: int, name: str) -> list[Ints]:
    """Pairs and groups, as one (count, size) array for each size."""
    groups = []
    for table in _tables(links, name, "[(0, 7), (3, 4, 9)]"):
        if table.shape[1] < 2:
            raise ValueError(f"Each entry of {name} needs two rows or more: {table[0].tolist()}.")
        groups.append(_positions(table, n_rows, name))
    return groups


def parse_soft_links(links: Any, n_rows: int, name: str) -> tuple[Ints, Floats]:
    """Distinct pairs and their weights. A repeated pair counts once, at its largest weight."""
    tables = _tables(links, name, "[(0, 7, 1.5)]")
    if any(table.shape[1] != 3 for table in tables):
        raise ValueError(f"Each entry of {name} must be (row, row, weight).")
    table = tables[0] if tables else np.empty((0, 3))
    pairs, places = distinct_pairs(_positions(table[:, :2], n_rows, name), n_rows)
    bad = ~(np.isfinite(table[:, 2]) & (table[:, 2] >= 0))
    if bad.any():
        raise ValueError(
            f"{name} has the weight {table[bad][0, 2]}; a weight must be finite and not negative."
        )
    weights = np.zeros(len(pairs))
    np.maximum.at(weights, places, table[:, 2])
    return pairs, weights


def label_codes(partial_labels: Any, n_rows: int) -> Ints:
    """Classes numbered from 0 in order of appearance, and -1 for -1, None and NaN."""
    import pandas as pd

    if np.ma.isMaskedArray(partial_labels):
        partial_labels = partial_labels.tolist()
    # A plain list that mixes text with -1 must not have its -1 turned into text.
    labels = np.asarray(partial_labels, dtype=None if hasattr(partial_labels, "dtype") else object)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"partial_labels needs one entry for each of the {n_rows} rows, "
            f"but has the shape {labels.shape}."
        )
    codes, classes = pd.factorize(labels)
    # numpy itself turns -1 and NaN into text in an array of text.
    unknown = ("-1", "nan") if labels.dtype.kind == "U" else (-1,)
    known = np.array([label not in unknown for label in classes.tolist()] + [False])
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


def _tables(links: Any, name: str, example: str) -> list[np.ndarray]:
    """The entries of ``links`` as numeric tables, one for each length of entry."""
    if links is None:
        return []
    malformed = ValueError(f"{name} must be a list of tuples of row positions, such as {example}.")
    try:
        if hasattr(links, "shape") and np.asarray(links).dtype != object:
            tables = [np.asarray(links)]
        else:
            by_length = defaultdict(list)
            for entry in np.asarray(links) if hasattr(links, "shape") else links:
                by_length[len(entry)].append(tuple(entry))
            tables = [np.array(entries) for entries in by_length.values()]
    except (TypeError, ValueError):
        raise malformed from None
    tables = [table for table in tables if len(table)]
    if any(table.ndim != 2 or table.dtype.kind not in "iuf" for table in tables):
        raise malformed
    return tables


def _positions(table: np.ndarray, n_rows: int, name: str) -> Ints:
    valid = (table >= 0) & (table < n_rows)
    if table.dtype.kind == "f":
        valid &= table == np.floor(table)
    if not valid.all():
        raise ValueError(
            f"{name} names row {table[~valid][0]}, but row positions are whole numbers "
            f"from 0 to {n_rows - 1}."
        )
    return table.astype(np.int64)
