"""A file of metrics: one d×d matrix, or one for each cluster below one another."""

from pathlib import Path

import numpy as np

from linkmeans.data.arrays import Floats
from linkmeans.data.io.features import read_numbers
from linkmeans.data.io.grid import read_grid
from linkmeans.data.io.layout import Layout
from linkmeans.data.io.sheet import Sheet


def read_matrices(path: Path, size: int) -> Floats:
    """(count, size, size) numbers from a file without a header."""
    sheet = Sheet(path, read_grid(path), Layout(None, 0))
    sheet.refuse_errors(sheet.columns)
    remedy = "A metric is a table of numbers without a header."
    values = np.column_stack([read_numbers(sheet, column, remedy) for column in sheet.columns])
    if values.shape[1] != size or len(values) % size:
        raise ValueError(
            f"{path} is {len(values)}×{values.shape[1]}, but a metric for the {size} columns used "
            f"is {size}×{size}."
        )
    return values.reshape(-1, size, size)
