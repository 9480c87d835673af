"""The options that limit the clusters' sizes, and errors about limits in their words."""

import re
from typing import Any

import numpy as np

from linkmeans.data.io.source import Source

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_LEADING_ZERO = re.compile(r"0\d")
_LIST = re.compile(r"(?<=size_m(?:in|ax)=)\[(.*?)\]")
_OPTION_WORDS = {
    " and size_max=": " --size-max ",
    "size_min=": "--size-min ",
    "size_max=": "--size-max ",
    "balance=": "--balance ",
    "size_min": "--size-min",
    "size_max": "--size-max",
}


def read_limits(source: Source, k: int, total_load: float) -> dict[str, Any]:
    """The arguments of a ``Problem`` with k clusters."""
    lower = _read_limit(source.size_min, "--size-min", k, total_load)
    upper = _read_limit(source.size_max, "--size-max", k, total_load)
    if lower is not None and upper is not None and np.greater(lower, upper).any():
        raise ValueError(f"--size-min {source.size_min} is above --size-max {source.size_max}.")
    return {"size_min": lower, "size_max": upper, "balance": source.balance}


def list_of_limits(source: Source) -> str | None:
    """An option that gives each cluster a limit of its own, as it was typed."""
    for flag, text in (("--size-min", source.size_min), ("--size-max", source.size_max)):
        if text is not None and "," in text:
            return f"{flag} {text}"
    return None


def in_option_words(message: str, source: Source) -> str:
    """The ``message`` of a clash, with the options in the place of Python's parameters."""
    if source.balance is not None and "size_m" in message and "balance=" not in message:
        message += f"\nThe limits come from balance={source.balance:g}. Raise it, or replace it."
    message = _LIST.sub(r'"\1"', message)
    for parameter, option in _OPTION_WORDS.items():
        message = message.replace(parameter, option)
    return message


def _read_limit(
    text: str | None, flag: str, k: int, total_load: float
) -> float | list[float] | None:
    if text is None:
        return None
    entries = [entry.strip() for entry in text.split(",")]
    if not all(map(_NUMBER.fullmatch, entries)):
        raise ValueError(
            f"{flag} takes a number of 0 or more, such as 50, or one for each cluster, such as "
            f"40,50,60. It is {text!r}."
        )
    if len(entries) == 1:
        return float(text)

    as_one = text.replace(",", "") if _THOUSANDS.fullmatch(text) else None
    if any(map(_LEADING_ZERO.match, entries)):
        raise ValueError(
            f"In {flag}, commas part the clusters' limits. Write {as_one or 'each number'} "
            "without a comma."
        )
    if len(entries) != k:
        hint = f" If you mean {as_one}, write it without a comma." if as_one else ""
        raise ValueError(
            f"{flag} has {len(entries)} numbers, but k is {k}. Give one number, or one for each "
            f"cluster.{hint}"
        )
    if as_one and int(as_one) <= total_load:
        raise ValueError(
            f"{flag} {text} could be one number or {k}. Write {as_one} for one, or "
            f'"{", ".join(entries)}" for a limit on each cluster.'
        )
    return list(map(float, entries))
