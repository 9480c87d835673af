"""The value of ``-k``: one number of clusters, or several to choose from."""

import re
from typing import Any

import click

from linkmeans.data.limits import MAX_CANDIDATES

_ENTRY = re.compile(r"\s*(\d{1,9})\s*(?:(?:-|–|\.\.|:)\s*(\d{1,9})\s*)?")


class ClusterCounts(click.ParamType):
    """``4`` gives an int. Where ``several`` are allowed, ``2-12`` or ``2-5,8`` gives a list."""

    name = "k"

    def __init__(self, several: bool) -> None:
        self.several = several

    def convert(self, value: Any, param: Any, ctx: Any) -> int | list[int]:
        text = str(value).strip()
        spans = [self._span(entry, text) for entry in text.split(",")]
        if text.isdecimal():
            return spans[0].start
        if not self.several:
            self.fail(
                f"this command takes one number of clusters. 'linkmeans cluster -k {text}' "
                "chooses among several."
            )
        if sum(map(len, spans)) > MAX_CANDIDATES:
            self.fail(f"at most {MAX_CANDIDATES:,} numbers of clusters can be compared.")
        return sorted(set().union(*spans))

    def _span(self, entry: str, text: str) -> range:
        found = _ENTRY.fullmatch(entry)
        if found is None:
            example = "4, or a range such as 2-12" if self.several else "4"
            self.fail(f"write a whole number such as {example}, not {text!r}.")
        first, last = int(found[1]), int(found[2] or found[1])
        if first < 1:
            self.fail("the number of clusters must be 1 or more.")
        if last < first:
            self.fail(f"write the smaller number first, as in {last}-{first}.")
        return range(first, last + 1)
