"""What every kind of file is turned into: a grid of cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice

import pandas as pd

Rows = list[list[str]]

HEAD_ROWS = 300  # the rows from which a table's layout is judged
MAX_FILE_BYTES = 4_000_000_000
TOO_LARGE = "Use a sample of the rows."


class Grid(ABC):
    """The cells of a file, before anything is known about what they mean.

    Rows and columns count from 0, and so do the index and the columns of each frame.
    """

    delimiter = ","
    encoding = "utf-8"
    has_types = True  # whether the file itself tells numbers and dates from text

    def __init__(self) -> None:
        """Call this once ``rows`` works."""
        self.head: Rows = [list(map(str.strip, row)) for row in islice(self.rows(), HEAD_ROWS)]
        self.width = max(map(len, self.head), default=0)
        self.notes: list[str] = []
        self.errors: dict[tuple[int, int], str] = {}  # what is wrong with a workbook's cell
        self.hidden_columns: set[int] = set()

    @abstractmethod
    def rows(self) -> Iterator[list[str]]:
        """Every row as typed."""

    @abstractmethod
    def values(self, start: int, decimal: str) -> pd.DataFrame:
        """The rows from ``start`` on, with NaN for a blank and a numeric type for plain numbers."""

    @abstractmethod
    def text(self, start: int, column: int) -> pd.Series:
        """One column of the same rows, as typed."""

    def written_out(self, start: int) -> Rows:
        """The head from ``start`` on, bar cells that are stored as numbers and have no notation."""
        return self.head[start:]

    def number_format(self, row: int, column: int) -> str | None:
        """How a spreadsheet shows the cell, if the file says so."""
        return None
