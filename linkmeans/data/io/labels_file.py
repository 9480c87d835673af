"""A clustering that was made elsewhere, as one label for each row of the data."""

from pathlib import Path

import numpy as np

from linkmeans.data.arrays import Ints
from linkmeans.data.io.cells import key
from linkmeans.data.io.grid import read_grid
from linkmeans.data.io.inputs import Inputs
from linkmeans.data.io.layout import Layout
from linkmeans.data.io.names import find_rows, read_classes, read_ids
from linkmeans.data.io.sheet import Sheet

_NAMES = ("cluster", "label", "labels", "class")


def read_labels(path: Path, inputs: Inputs) -> Ints:
    """Cluster numbers from 0, from a file's only column or from its column ``cluster``.

    If the file has the data's id column, rows are matched by it. Labels that are the numbers
    from 0 up stay as they are, since each may have a metric of its own.
    """
    grid, n_rows = read_grid(path), len(inputs.X)
    used = [place for place, row in enumerate(grid.head) if any(row)] or [0]
    header = next((at for at in used[:10] if grid.head and _label_column(grid.head[at])), None)
    sheet = Sheet(path, grid, Layout(header, used[0] if header is None else header + 1))
    if header is None and _starts_with_a_name(sheet, n_rows):
        sheet = Sheet(path, grid, Layout(used[0], used[0] + 1))
    if len(sheet) != n_rows:
        raise ValueError(f"{path} has {len(sheet):,} labels, but the data has {n_rows:,} rows.")
    column = (_label_column(sheet.header) or sheet.columns)[-1]
    if header is None and len(sheet.columns) > 1:
        raise ValueError(f"{path} has several columns. Call the one with the labels 'cluster'.")

    labels, names = read_classes(sheet, column)
    for row in np.flatnonzero(labels < 0)[:1]:
        raise sheet.fault(row, column, "the label is empty.")
    if np.array_equal(np.unique(sheet.numbers(column)), range(len(names))):
        labels = sheet.numbers(column).astype(np.int64)
    if inputs.source.id is not None and key(inputs.source.id) in map(key, sheet.header):
        id_column = sheet.find(inputs.source.id, "--id")
        read_ids(sheet, id_column)
        labels = labels[np.argsort(find_rows(sheet, id_column, inputs.ids, n_rows))]
    return labels


def _starts_with_a_name(sheet: Sheet, n_rows: int) -> bool:
    """Whether the first cell is a header: a word above numbers, or one too many and no label."""
    first, *others = sheet.text(sheet.columns[-1])
    words = np.isnan(sheet.numbers(sheet.columns[-1]))
    if others and words[0] and not words[1:].any():
        return True
    return len(others) == n_rows and (first == "0" or first not in others)  # pandas writes 0


def _label_column(header: list[str]) -> list[int]:
    """The columns that bear the best of the usual names. Repeated runs add cluster_2 and so on."""
    stems = [key(name).rstrip("0123456789 ") if "_" in name else key(name) for name in header]
    best = next((name for name in _NAMES if name in stems), None)
    return [place for place, stem in enumerate(stems) if stem == best]
