"""Keeping text from being run as a formula, when a spreadsheet opens a text file."""

import re

from linkmeans.data.io.cells import FORMULA_STARTS, is_number

# Where a spreadsheet may start a cell. If it assumes another separator than the file has, it
# does not see the quotes around a cell either.
_BREAKS = ",;\t\r\n"
_START = f"[{re.escape(''.join(FORMULA_STARTS))}]"
_PIECE = re.compile(rf'([{_BREAKS}])([ "]*{_START}[^{_BREAKS}]*)')
_GUARD = re.compile(rf"""(^|[{_BREAKS}])'(?=[\s"]*{_START})""")

# Finds something in each cell that ``guard`` would change, and is much quicker.
NEEDS_CARE = re.compile(rf"^\s*{_START}|[{_BREAKS}]")


def guard(text: str, delimiter: str = ",") -> str:
    """``text`` with an apostrophe wherever a spreadsheet would start a formula."""

    def guard_piece(found: re.Match[str]) -> str:
        mark, piece = found.groups()
        # A spreadsheet that splits at the file's own delimiter sees the quotes.
        if mark == delimiter or _is_harmless(piece.rstrip("])} ")):
            return mark + piece
        return f"{mark}'{piece}"

    if text.lstrip().startswith(FORMULA_STARTS) and not _is_harmless(text):
        text = "'" + text
    return _PIECE.sub(guard_piece, text)


def unguard(text: str) -> str:
    """The inverse of ``guard``, so that an id in our own output still matches."""
    return _GUARD.sub(r"\1", text) if "'" in text else text


def _is_harmless(text: str) -> bool:
    return text.strip() in ("-", "+") or is_number(text)
