"""What a line in a list of links says about its pair, and the words that say so."""

from enum import IntEnum

from linkmeans.data.io.cells import key, to_number


class Kind(IntEnum):
    MUST = 0
    CANNOT = 1
    UNSURE = 2  # asked, without a verdict
    OPEN = 3  # still to be answered
    # Such a line sets aside the pair's links of that kind, so that no line need ever be changed.
    DOUBTED_MUST = 4
    DOUBTED_CANNOT = 5

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")


DOUBT_OF = {Kind.MUST: Kind.DOUBTED_MUST, Kind.CANNOT: Kind.DOUBTED_CANNOT}
# The column of a batch of questions. It may have blanks, and takes what people reply.
VERDICT = "verdict"

_WORDS = {
    **dict.fromkeys(("must", "ml", "mustlink", "same", "together"), Kind.MUST),
    **dict.fromkeys(("cannot", "cl", "cannotlink", "different", "apart"), Kind.CANNOT),
    "unsure": Kind.UNSURE,
    "doubtedmust": Kind.DOUBTED_MUST,
    "doubtedcannot": Kind.DOUBTED_CANNOT,
}
_REPLIES = {
    **dict.fromkeys(("yes", "y", "true"), Kind.MUST),
    **dict.fromkeys(("no", "n", "false"), Kind.CANNOT),
    **dict.fromkeys(("?", "not sure", "maybe"), Kind.UNSURE),
    "": Kind.OPEN,
}


def kind_in_words(cell: str) -> Kind | None:
    return _WORDS.get(key(cell).replace(" ", ""))


def kind_of(cell: str) -> Kind | None:
    """By a word, or by the sign 1 or -1. None if the cell names no kind."""
    if (by_word := kind_in_words(cell)) is not None:
        return by_word
    signs = {1.0: Kind.MUST, -1.0: Kind.CANNOT}
    return signs.get(to_number(cell.replace(",", "."), "."))


def kind_of_verdict(cell: str) -> Kind | None:
    """The same in a column of verdicts."""
    return _REPLIES.get(key(cell), kind_of(cell))
