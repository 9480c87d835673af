"""The links of all the files that the options name, as positions in the data."""

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.io.link_file import FileLinks, read_link_file
from linkmeans.data.io.questions import option
from linkmeans.data.io.roles import Roles, reference
from linkmeans.data.io.row_ids import RowFinder
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.source import Source

_TOGETHER = {"constraints": None, "must_link": True, "cannot_link": False}


def read_given_links(source: Source, data: Sheet, roles: Roles, ids: pd.Index | None) -> FileLinks:
    """Without ``ids``, the files name the rows of the ``data`` by position."""
    finder = RowFinder(len(data), ids, source.count_from)
    parts = [
        read_link_file(
            path,
            finder,
            _TOGETHER[name],
            sheet_name=source.constraints_sheet if name == "constraints" else None,
            decimal=source.decimal,
            encoding=source.encoding,
            hidden=source.hidden,
        )
        for name, path in source.link_files.items()
    ]
    links = FileLinks.join(parts)
    check_positions(links, source, data, roles.features)
    return links


def check_positions(links: FileLinks, source: Source, data: Sheet, features: list[int]) -> None:
    """Refuse or note what puts the meaning of the ``links``' positions in doubt."""
    positions = np.unique(links.pairs[links.is_listed])
    if source.id is None and len(positions):
        if source.count_from is None:
            _check_counting(data, features, positions)
        _note_missing_rows(data)


def _check_counting(data: Sheet, features: list[int], positions: Ints) -> None:
    """Positions count from 0 by default, but not where the numbers could as well be ids."""
    taken = {*features, *data.roles.values()}
    for column in data.columns:
        if (
            column not in taken
            and data.is_plain(column)
            and _could_be_ids(data.numbers(column), positions)
        ):
            name = reference(data, column)
            raise ValueError(
                f"The numbers in the links could be positions of rows, or values of column "
                f"{name} of {data.path}. Add {option('--id', name)} for its values, or "
                "--count-from 0 or --count-from 1 for positions."
            )
    if positions[0] > 0:
        data.notes.append(
            "No link names position 0. If the links count from 1, add --count-from 1."
        )


def _could_be_ids(values: Floats, positions: Ints) -> bool:
    """Whether all ``positions`` are among the distinct ``values``, and there name other rows."""
    if np.array_equal(values[positions], positions) or not np.isin(positions, values).all():
        return False
    return pd.Index(values).is_unique


def _note_missing_rows(data: Sheet) -> None:
    before_a_gap = data.file_rows[:-1][np.diff(data.file_rows) > 1]
    if len(before_a_gap):
        row = before_a_gap[0] + 1
        data.notes.append(f"Row {row} is empty or left out, and so takes no position.")
