"""Figures and users' text as messages and tables print them."""

import re
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(value: Any) -> str:
    """A value as tables print it: seven significant digits, and a dash for None."""
    if isinstance(value, float):
        return f"{value:.7g}"
    return "-" if value is None else str(value)


def show_gap(gap: float | None) -> str:
    return "-" if gap is None else f"{100 * gap:.3g}%"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" and "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def printable(text: str) -> str:
    """``text`` without the control characters through which a cell could steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
