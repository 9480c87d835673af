"""A batch of questions as a table with blank verdicts, and the answers that come back in it."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from linkmeans.data.io.answers_file import Reply, pair_names, read_pairs, replies_in
from linkmeans.data.io.cells import tidy
from linkmeans.data.io.given_links import check_positions
from linkmeans.data.io.grid import TypedGrid
from linkmeans.data.io.inputs import Inputs
from linkmeans.data.io.layout import Layout
from linkmeans.data.io.link_kinds import VERDICT, Kind
from linkmeans.data.io.link_layout import CONTENT_NAMES
from linkmeans.data.io.row_cells import RowCells
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.writing import write_rows
from linkmeans.data.wording import printable

_MOST_COLUMNS = 40  # more are past comparing by eye
_MOST_CHARACTERS = 10_000  # of a row's content; a workbook's cell takes little more


def write_batch(
    path: Path, pairs: Iterable[tuple[int, int]], inputs: Inputs, cells: RowCells
) -> None:
    """Write the ``pairs``, a blank verdict and both rows' content, as ``path``'s ending says."""
    rows = [
        [*map(inputs.name, pair), None, *(_content(cells, row) for row in pair)] for pair in pairs
    ]
    # As a sheet, the batch is written like a table of the user's, and opens where the data did.
    grid = TypedGrid(pd.DataFrame(rows, columns=[*pair_names(inputs), VERDICT, *CONTENT_NAMES]))
    grid.delimiter, grid.encoding = inputs.sheet.grid.delimiter, inputs.sheet.grid.encoding
    write_rows(path, Sheet(path, grid, Layout(0, 1), inputs.sheet.decimal), {})


def read_batch(path: Path, inputs: Inputs) -> tuple[list[Reply], int]:
    """The answers in a batch, and the number of its pairs that are still open."""
    listed = read_pairs(path, inputs, inputs.sheet.decimal)
    if listed is None:
        return [], 0
    if (is_soft := ~np.isnan(listed.weights)).any():
        assert listed.columns.weight is not None
        what = "an answer has no weight. Give links with weights as --constraints."
        raise listed.sheet.fault(int(is_soft.argmax()), listed.columns.weight, what)
    check_positions(listed.links(), inputs.source, inputs.sheet, inputs.features)
    return replies_in(listed), int(np.count_nonzero(listed.kinds == Kind.OPEN))


def _content(cells: RowCells, row: int) -> str:
    named = [f"{name}: {cell}" for name, cell in zip(cells.names, cells.of(row), strict=True)]
    content = printable(tidy("; ".join(named[:_MOST_COLUMNS])))
    if len(named) > _MOST_COLUMNS or len(content) > _MOST_CHARACTERS:
        return content[:_MOST_CHARACTERS] + " …"
    return content
