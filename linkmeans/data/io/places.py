"""The columns of latitude and longitude in a user's table."""

from linkmeans.data.arrays import Floats
from linkmeans.data.errors import listing
from linkmeans.data.geography import AXES, are_swapped, axis_named, first_fault
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.source import Source

_SAY_WHICH = "Name the two with --columns, latitude first."


def expect_places(sheet: Sheet, source: Source) -> None:
    """Refuse the options that would move places, and keep the sheet's errors from advising them."""
    if source.standardize:
        raise ValueError("--metric geographic needs degrees as they are. Leave out --standardize.")
    if source.fill_missing:
        raise ValueError(
            "With --metric geographic, --fill-missing would make up a place. Leave it out, and "
            "correct the rows that have none or pass them to --ignore-row."
        )
    sheet.may_fill_gaps = False
    sheet.has_fixed_columns = True
    sheet.remedy = "Write the place in decimal degrees, or leave the row out."


def place_columns(sheet: Sheet, chosen: list[int], aside: set[int]) -> list[int]:
    """The latitude and the longitude: the two that are ``chosen``, or else those so named."""
    if len(chosen) > len(AXES):
        raise ValueError(
            "--metric geographic clusters on latitude and longitude alone, but the options name "
            f"{listing([sheet.names[at] for at in chosen])}. {_SAY_WHICH}"
        )
    if len(chosen) == len(AXES):
        names = [sheet.names[at] for at in chosen]
        if are_swapped(names) and are_swapped(names[::-1]):
            raise ValueError(f"Columns {' and '.join(names)} are both a {axis_named(names[0])}.")
        return chosen[::-1] if are_swapped(names) else chosen

    found = [_named(sheet, axis, aside) for axis in AXES]
    if chosen and chosen[0] not in found:
        raise ValueError(
            "--metric geographic clusters on latitude and longitude alone, and not on "
            f"{sheet.names[chosen[0]]}."
        )
    return found


def check_places(sheet: Sheet, columns: list[int], places: Floats) -> None:
    """Refuse a value that is out of range, by its cell."""
    if fault := first_fault(places):
        row, axis, what = fault
        raise sheet.fault(row, columns[axis], f"{what} --metric geographic needs degrees.")


def _named(sheet: Sheet, axis: str, aside: set[int]) -> int:
    named = [at for at in sheet.columns if at not in aside and axis_named(sheet.header[at]) == axis]
    if len(named) != 1:
        doubt = "several columns could be" if named else "no column is named as"
        names = listing([sheet.names[at] for at in named or sheet.columns], 20)
        raise ValueError(f"{sheet.path}: {doubt} the {axis}, among {names}. {_SAY_WHICH}")
    return named[0]
