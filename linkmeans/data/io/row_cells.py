"""The cells of single rows, for a person who is to compare two of them."""

import pandas as pd

from linkmeans.data.io.features import vector_width
from linkmeans.data.io.inputs import Inputs
from linkmeans.data.io.roles import find_all


class RowCells:
    """The columns to ``show``, or else all that a person can read, with names and texts first."""

    def __init__(self, inputs: Inputs, show: tuple[str, ...] = ()) -> None:
        self._sheet = inputs.sheet
        self._clustered = set(inputs.features)
        self._columns = find_all(self._sheet, show, "--show") or self._readable_columns()
        self.names = [self._sheet.names[column] for column in self._columns]

    def of(self, row: int) -> list[str]:
        """The row's cell in each of the columns."""
        return [self._cell(row, column) for column in self._columns]

    def _readable_columns(self) -> list[int]:
        sheet = self._sheet
        unwanted = {sheet.roles.get("--id"), *(sheet.grid.hidden_columns - self._clustered)}
        columns = [at for at in sheet.columns if at not in unwanted]
        readable = [at for at in columns if not vector_width(sheet, at)] or columns
        return sorted(readable, key=sheet.is_plain)

    def _cell(self, row: int, column: int) -> str:
        sheet = self._sheet
        if not (sheet.is_plain(column) and column in self._clustered):
            return sheet.text(column)[row]
        # The text of a column of numbers would take a pass over the whole file.
        number = sheet.stored(column)[row]
        return "" if pd.isna(number) else str(number).removesuffix(".0").replace(".", sheet.decimal)
