"""What the text of a cell means: a number in some notation, a name, or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable

_MISSING = {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "null", "none"}
# Such as #DIV/0!, and #N/A in several languages; but not the colour #FF0000 or the tag #NYC.
_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N(/[A-Z]|A|B|V)")
FORMULA_STARTS = tuple("=+-@＝＋－＠")
_SIGNS = "$€£¥₹%"
_QUANTITY = re.compile(rf"[-+−(<>~{_SIGNS} ]*[.,]?\d[\d.,'’ ]*([eE][-+]?\d+)?[^\d]{{0,6}}")
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{2,4}|\d{4}\.\d\d?\.\d\d?")
# Groups of digits that are no thousands.
_PHONE = re.compile(r"\+\d+( \d+){2,}|0\d*( \d+)+|(?!\d{1,3}( \d{3})+$)\d+( \d+){2,}")
_SIGN = re.compile(rf"[{_SIGNS}]")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{other}'’ ]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {
    ".": str.maketrans("", "", ",'’ "),
    ",": str.maketrans(",", ".", ".'’ "),
}


def tidy(text: str) -> str:
    """``text`` without the differences that nobody can see: spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def key(text: str) -> str:
    """A column name or keyword, whatever its case, spacing and punctuation between words."""
    return re.sub(r"[\s_.-]+", " ", unicodedata.normalize("NFKC", text).casefold()).strip()


def is_missing(text: str) -> bool:
    """Whether the cell is blank, or holds one of the usual ways to say that it has no value."""
    return text.strip().casefold() in _MISSING or _ERROR.fullmatch(text) is not None


def count_filled(row: list[str]) -> int:
    return sum(map(bool, row))


def is_quantity(text: str) -> bool:
    """Whether the cell is meant as a number, readable or not, such as ``<5`` or ``12 kg``."""
    text = tidy(text)
    if _DATE.fullmatch(text) or _PHONE.fullmatch(text):
        return False
    return _QUANTITY.fullmatch(text) is not None


def is_number(text: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    bare = _bare(text)
    return any(number.fullmatch(bare) for number in _NUMBER.values())


def meant_as_numbers(cells: list[str]) -> bool:
    """Whether other cells among these are faults. Names may be numbers too, like 007 or 12B."""
    given = [cell for cell in cells if not is_missing(cell)]
    numbers = [cell for cell in given if is_number(cell) and not _is_code(cell)]
    # One word, such as "ND" for "not detected", may fill most of a column of measurements.
    if 4 * len(numbers) > len(given) or 2 * len(set(numbers)) > len(set(given)):
        return True
    return 3 * sum(map(is_quantity, given)) > 2 * len(given)


def sign_of(text: str) -> str:
    """The cell's currency or per cent sign, if it has one."""
    return "".join(_SIGN.findall(text))


def to_number(text: str, decimal: str) -> float:
    """The cell's value, or NaN. ``45%`` is 0.45, as in the spreadsheet that saved it."""
    bare = _bare(text)
    if not _NUMBER[decimal].fullmatch(bare):
        return math.nan
    return float(bare.translate(_PLAIN[decimal])) / (100 if "%" in text else 1)


def decimal_marks(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The decimal mark that most cells prove, and a cell such as ``1,234`` that proves neither."""
    votes = {".": 0, ",": 0}
    doubtful = None
    for cell in cells:
        if "," in cell or "." in cell:
            with_point = _NUMBER["."].fullmatch(_bare(cell))
            with_comma = _NUMBER[","].fullmatch(_bare(cell))
            if with_point and with_comma:
                doubtful = doubtful or cell
            elif with_point or with_comma:
                votes["." if with_point else ","] += 1
    if votes["."] == votes[","]:
        return None, doubtful
    return max(votes, key=votes.__getitem__), doubtful


def _is_code(text: str) -> bool:
    return bool(re.match(r"0\d", text) or _PHONE.fullmatch(text))


def _bare(text: str) -> str:
    return _SIGN.sub("", unicodedata.normalize("NFKC", text), count=1).replace("−", "-").strip()
