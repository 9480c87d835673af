"""Options for the messages that ask how a file is meant, ready to paste."""

import shlex
from collections.abc import Iterable


def option(name: str, value: object) -> str:
    """The option with its value, as a shell takes it."""
    return f"{name} {shlex.quote(str(value))}"


def options(name: str, values: Iterable[object]) -> str:
    """The same for an option that takes a list with commas, or else may be repeated."""
    texts = list(map(str, values))
    if any("," in text for text in texts):
        return " ".join(option(name, text) for text in texts)
    return option(name, ",".join(texts))
