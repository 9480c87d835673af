"""The rows of a user's table under the cosine metric."""

from linkmeans.data.arrays import Floats
from linkmeans.data.directions import without_direction, zero_rows
from linkmeans.data.io.sheet import Sheet


def check_directions(sheet: Sheet, X: Floats) -> None:
    """Refuse rows of zeros, by their places in the table."""
    rows = zero_rows(X)
    if len(rows) > 0:
        fault = without_direction(rows, sheet.row_name)
        raise ValueError(f"{sheet.path}: {fault} In a file, --ignore-row leaves a row out.")
