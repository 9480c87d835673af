"""Totals and footnotes below the rows of data."""

import re

import numpy as np

from linkmeans.data.arrays import Floats
from linkmeans.data.io.cells import is_quantity, key, meant_as_numbers
from linkmeans.data.io.sheet import Sheet

_SUMMARY = re.compile(
    r"((grand |sub ?)?(total[es]?|totaal|sum|summe|suma|somme|gesamt|average|avg|mean|median)"
    r"(:| \(.*)?|total .*)"
)
_FOOTNOTE = re.compile(r"[#*]+ |```|(source|notes?)\b", re.IGNORECASE)
_COLUMNS_JUDGED = 30
_FEWEST_TO_JUDGE = 8  # in fewer rows, measurements add up by chance


def drop_footer(sheet: Sheet) -> None:
    """Leave out the totals and footnotes below the data, and say so."""
    count = len(sheet)
    if count < 3:
        return
    columns = sheet.columns[:_COLUMNS_JUDGED]
    numeric = (at for at in columns if sheet.is_plain(at) or meant_as_numbers(sheet.sample(at)))
    values = list(map(sheet.numbers, numeric))
    words = [sheet.text(at) for at in sheet.columns[:2] if not sheet.is_plain(at)]
    end = count
    for row in range(count - 1, max(count - 12, 1), -1):
        cells = [text[row] for text in words if text[row] and not is_quantity(text[row])]
        label = cells[0] if cells else ""
        given = [column for column in values if not np.isnan(column[row])]
        set_apart = sheet.file_rows[row] > sheet.file_rows[row - 1] + 1
        if label and not given:
            if (set_apart and len(label.split()) > 2) or _FOOTNOTE.match(label):
                end = row
        elif _SUMMARY.fullmatch(key(label)) and not any(label in text[:row] for text in words):
            if given and 2 * sum(_sums_up(column, row) for column in given) >= len(given):
                end = row
        elif row >= _FEWEST_TO_JUDGE and len(given) > 1 and all(_is_sum(c, row) for c in given):
            end = row
        else:
            break
    if end < count:
        first, last = sheet.file_rows[[end, -1]]
        rows = f"Row {last} is" if first == last else f"Rows {first} to {last} are"
        sheet.notes.append(f"{rows} left out, as totals or notes below the data.")
        sheet.keep(np.arange(count) < end)
    if words and not sheet.is_plain(0):
        for row in np.flatnonzero([_is_total(cell) for cell in sheet.text(0)])[:1]:
            sheet.notes.append(
                f"Row {sheet.file_rows[row]} ({sheet.text(0)[row]}) is clustered like any other. "
                "Delete it if it sums up other rows."
            )


def _is_total(cell: str) -> bool:
    return cell[:5].lower() in ("total", "subto")


def _is_sum(column: Floats, row: int) -> bool:
    return column[row] != 0 and bool(np.isclose(column[row], np.nansum(column[:row]), rtol=1e-4))


def _sums_up(column: Floats, row: int) -> bool:
    """Whether the cell is the sum, mean or median of those above, as a sheet would round it."""
    above = column[:row][~np.isnan(column[:row])]
    if not len(above):
        return False
    summaries = [above.sum(), above.mean(), np.median(above)]
    stale_sum = column[row] > 3 * np.abs(above).max()
    return bool(stale_sum or np.isclose(column[row], summaries, rtol=0.01).any())
