"""A clustering that was made elsewhere, as one label for each row of the data."""

from pathlib import Path

import numpy as np

from linkmeans.data.arrays import Ints
from linkmeans.data.io.cells import key
from linkmeans.data.io.classes import perhaps_unknown, read_classes
from linkmeans.data.io.grid import read_grid
from linkmeans.data.io.inputs import Inputs
from linkmeans.data.io.layout import Layout
from linkmeans.data.io.questions import option
from linkmeans.data.io.row_ids import RowFinder, read_ids
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.size_options import list_of_limits

_NAMES = ("cluster", "label", "labels", "class")
_TITLE_ROWS = 10  # a header is looked for among so many


def read_labels(path: Path, inputs: Inputs) -> Ints:
    """Cluster numbers from 0, from a file's only column or from its column ``cluster``.

    If the file has the data's id column, rows are matched by it. Labels that are the numbers
    from 0 up stay as they are, since each may have a metric or size limits of its own.
    """
    n_rows, id_name = len(inputs.X), inputs.source.id
    sheet, column = _open(path, n_rows)
    sheet.refuse_errors([column])
    labels = _cluster_numbers(sheet, column, inputs.source.known)
    if listed := list_of_limits(inputs.source):
        labels = _numbers_as_given(sheet, column, listed)
    if id_name is not None:
        id_name = inputs.sheet.names[inputs.sheet.find(id_name, "--id")]
    if id_name is not None and key(id_name) in map(key, sheet.header):
        id_column = sheet.find(id_name, "--id")
        read_ids(sheet, id_column)  # which refuses an id that is repeated
        labels = labels[np.argsort(RowFinder(n_rows, inputs.ids).find(sheet, id_column))]
    else:
        _check_order(sheet, column, inputs.sheet)
    return labels


def _open(path: Path, n_rows: int) -> tuple[Sheet, int]:
    """The file's table, and its column of labels."""
    grid = read_grid(path)
    used = [place for place, row in enumerate(grid.head) if any(row)]
    if not used:
        raise ValueError(f"{path} has no labels.")
    header = next((at for at in used[:_TITLE_ROWS] if _label_column(grid.head[at])), None)
    sheet = Sheet(path, grid, Layout(header, used[0] if header is None else header + 1))
    if header is None and _starts_with_a_name(sheet, n_rows):
        sheet = Sheet(path, grid, Layout(used[0], used[0] + 1))
    if len(sheet) != n_rows:
        raise ValueError(f"{path} has {len(sheet):,} labels, but the data has {n_rows:,} rows.")
    if header is None and len(sheet.columns) > 1:
        raise ValueError(f"{path} has several columns. Call the one with the labels 'cluster'.")
    return sheet, (_label_column(sheet.header) or sheet.columns)[-1]


def _cluster_numbers(sheet: Sheet, column: int, known: tuple[str, ...]) -> Ints:
    labels, names = read_classes(sheet, column)
    if (labels < 0).any():
        raise sheet.fault(int(np.argmax(labels < 0)), column, "the label is empty.")
    if in_doubt := list(perhaps_unknown(sheet, column, known)):
        what = (
            f"{in_doubt[0]!r} may mean that the row has no cluster, but every row needs one. "
            f"If it is a cluster like the others, add {option('--known', in_doubt[0])}."
        )
        raise sheet.fault(int(np.argmax(labels == names.index(in_doubt[0]))), column, what)
    words = np.isnan(sheet.numbers(column)) & ~np.isin(sheet.text(column), known)
    if 0 < words.mean() < 1 / 2:
        word = sheet.text(column)[words.argmax()]
        what = (
            f"{word!r} stands among labels that are numbers. Correct it or, if it is a cluster "
            f"like the others, add {option('--known', word)}."
        )
        raise sheet.fault(int(words.argmax()), column, what)
    if np.array_equal(np.unique(sheet.numbers(column)), range(len(names))):
        return sheet.numbers(column).astype(np.int64)
    return labels


def _numbers_as_given(sheet: Sheet, column: int, listed: str) -> Ints:
    """With the limits ``listed`` for each cluster, a label says which of them applies."""
    numbers, k = sheet.numbers(column), listed.count(",") + 1
    if not (known := np.isin(numbers, range(k))).all():
        what = f"with {listed}, labels must be the clusters' numbers, from 0 to {k - 1}."
        raise sheet.fault(int(known.argmin()), column, what)
    return numbers.astype(np.int64)


def _check_order(sheet: Sheet, label_column: int, data: Sheet) -> None:
    """Refuse a file that a column of names shows to hold the data's rows in another order."""
    in_data = {key(data.header[at]): at for at in data.columns if data.header[at]}
    for column in sheet.columns:
        twin = in_data.get(key(sheet.header[column]))
        if twin is None or column == label_column:
            continue
        if sheet.is_plain(column) and data.is_plain(twin):
            ours, theirs = sheet.numbers(column), data.numbers(twin)
        else:
            ours, theirs = sheet.text(column), data.text(twin)
        if (ours != theirs).any() and np.array_equal(np.sort(ours), np.sort(theirs)):
            what = (
                f"the rows are in another order than in {data.path}. Name a column of ids that "
                "both files have with --id, or sort them alike."
            )
            raise sheet.fault(int(np.argmax(ours != theirs)), column, what)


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
