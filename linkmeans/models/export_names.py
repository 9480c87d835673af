"""Names for a model's variables and constraints that every reader of its file accepts."""

import re
import unicodedata
from itertools import count
from typing import Any

# CBC drops all names of an LP file if one has over 100 characters. The rest is room for the number
# that tells twins apart, and for the five characters that Pyomo puts around a constraint's name.
MAX_NAME_LENGTH = 85

# A reader takes a variable called "end" or "bin" for the start of a section, without a word.
_KEYWORDS = re.compile(
    r"(min|max)(imi[sz]e|imum)?|st|subject|such|bounds?|free|inf(inity)?|nan|bin(ary|aries)?"
    r"|gen(erals?)?|int(egers?)?|semis?|sos|lazy|user|end|rhs|ranges",
    re.IGNORECASE,
)
_PUNCTUATION = str.maketrans(
    "[]", "()", "'\""
)  # Pyomo quotes some indices, as in limit['size[0]'].


class DistinctNames:
    """The names of one file. A name is cut if it is long, and numbered if it is taken."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._numbers = count(2)

    def claim(self, wanted: str) -> str:
        name = stem = wanted[:MAX_NAME_LENGTH]
        while name in self._taken:
            name = f"{stem}_{next(self._numbers)}"
        self._taken.add(name)
        return name

    def label(self, component: Any) -> str:
        """The name of a Pyomo component in an LP or MPS file."""
        return self.claim(plain_name(component.name))


def plain_name(name: str) -> str:
    """``name`` in ASCII letters, digits, underscores and parentheses.

    Letters lose their accents, and those of other scripts are spelled by their code points.
    """
    if not name.isascii():
        letters = [c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)]
        name = "".join(letters).encode("ascii", "backslashreplace").decode()
    name = re.sub(r"[^\w()]", "_", name.translate(_PUNCTUATION))
    if not name[:1].isidentifier() or _KEYWORDS.fullmatch(name):
        return f"_{name}"
    return name
