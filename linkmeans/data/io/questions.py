"""How the readers ask, where a file can be read in more than one way."""

import shlex


def option(name: str, value: str) -> str:
    """The option with its value, as a shell takes it."""
    return f"{name} {shlex.quote(value)}"
