"""Which columns of a sheet are measurements."""

import re

import numpy as np

from linkmeans.data.arrays import Floats
from linkmeans.data.io.cells import is_missing, key, meant_as_numbers
from linkmeans.data.io.sheet import Sheet

_ID = re.compile(
    r"(.* )?(id|uid|sku|ean|isbn|zip|zipcode|postcode)|id .*|unnamed: 0"
    r"|(user|customer|client|patient|student|employee|product|item|order|sample|row)id"
)
_ID_IF_DISTINCT = re.compile(
    r"(.* )?(no|nr|num|number|code|key|#)|index|idx|row|rownames?|line|serial|name|sample|item|"
)
_COORDINATE = re.compile(r"[xyz]\d*")
_CLASSES = re.compile(r"class|labels?|cluster( label)?( \d+)?|target|group")
_DATE = re.compile(r"(.* )?(date|timestamp)")
_FEWEST_TO_JUDGE = 8  # in fewer rows, measurements count up by chance


def choose_features(
    sheet: Sheet, candidates: list[int], used: list[int]
) -> tuple[list[int], dict[int, str]]:
    """The ``candidates`` that hold measurements, and why each other one is left out."""
    reasons = {
        at: reason for at in candidates if at not in used and (reason := _not_a_feature(sheet, at))
    }
    features = [at for at in candidates if at not in reasons]
    if not features:
        found = "; ".join(f"{sheet.names[at]}: {reason}" for at, reason in reasons.items())
        raise ValueError(
            f"{sheet.path} has no column of numbers to cluster ({found or 'all are set aside'}). "
            "Name the columns with --columns, or the separator with --delimiter."
        )
    for at in features:
        if at not in used and _could_be_an_id(sheet, at):
            sheet.notes.append(
                f"Column {sheet.names[at]} is used, though it holds distinct whole numbers as an "
                "id would. If it is one, name it with --id or --ignore."
            )
    return features, reasons


def _not_a_feature(sheet: Sheet, column: int) -> str | None:
    name = key(re.sub(r"(?<=[a-z])(?=I[dD]$)", " ", sheet.header[column]))
    if not sheet.is_plain(column):
        cells = _spread(sheet.text(column))
        naming = name and any(known.fullmatch(name) for known in (_ID, _ID_IF_DISTINCT, _CLASSES))
        coded = naming and any(
            re.fullmatch(r"\w*[A-Za-z]\w*", c) and not is_missing(c) for c in cells
        )
        if coded or not meant_as_numbers(cells):
            return "text" if cells else "empty"
    values = sheet.numbers(column)
    if sheet.is_plain(column) and np.isnan(values).all():
        return "empty"
    whole = np.array_equal(values, np.rint(values), equal_nan=True)
    if whole and _ID.fullmatch(name):
        return "an id"
    if whole and _DATE.fullmatch(name):
        return "dates"
    if whole and _CLASSES.fullmatch(name):
        return "labels"
    if not _distinct_whole(values):
        return None
    if sheet.has_header and _ID_IF_DISTINCT.fullmatch(name):
        return "an id"
    if any(re.fullmatch(r"0\d+", cell) for cell in sheet.sample(column)):
        return "an id"
    could_count = len(sheet.columns) > 1 and not _COORDINATE.fullmatch(sheet.header[column])
    if could_count and len(values) >= _FEWEST_TO_JUDGE and _counts_up(values):
        return "a row counter"
    return None


def _could_be_an_id(sheet: Sheet, column: int) -> bool:
    values = sheet.numbers(column)
    if not _distinct_whole(values):
        return False
    if _counts_up(values) or key(sheet.header[column]).endswith("id"):
        return True
    return len(values) >= _FEWEST_TO_JUDGE and (column == 0 or bool((np.diff(values) > 0).all()))


def _spread(cells: np.ndarray) -> list[str]:
    """Up to a thousand of the cells that are not blank, from top to bottom."""
    filled = cells[cells != ""]
    return filled[:: len(filled) // 1000 + 1].tolist()


def _distinct_whole(values: Floats) -> bool:
    parts = values[:100], values  # most columns fail on the first
    return all(
        (part == np.rint(part)).all() and len(np.unique(part)) == len(part) for part in parts
    )


def _counts_up(values: Floats) -> bool:
    """Whether distinct whole numbers leave no gap, in any order, or few gaps as they rise."""
    span = np.ptp(values) + 1
    rising = len(values) >= 20 and bool((np.diff(values) > 0).all())
    return len(values) > 2 and bool(span <= len(values) * (1.5 if rising else 1))
