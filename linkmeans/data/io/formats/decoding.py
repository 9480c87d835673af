"""From bytes to text."""

import codecs
import re

# chardet is sure of Unicode. A table's few accents tell it next to nothing about a code page, and
# such a table is read in the commonest one.
_SURE = 0.5
_USUAL_CODE_PAGE = "cp1252"
# Western words have an accent here and there. Another script, misread, has nothing else.
_ANOTHER_SCRIPT = re.compile(r"[^\x00-\x7f\s]{4}|[\x81\x8d\x8f\x90\x9d\ufffd]")


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, with Unix line ends, and Python's name for the encoding in which it was read."""
    if encoding is None:
        # Loading chardet's models would cost a small file more than reading it.
        encoding = "ascii" if content.isascii() and b"\0" not in content else _detect(content)
    encoding = codecs.lookup(encoding).name
    text = content.decode(encoding).removeprefix("\ufeff").replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding


def _detect(content: bytes) -> str:
    import chardet

    guess = chardet.detect(content, max_bytes=len(content))
    if guess["encoding"] is None:
        raise ValueError("it is not text. Save it as .xlsx or as CSV, or name its --encoding")
    if guess["confidence"] >= _SURE:
        return guess["encoding"]
    if _ANOTHER_SCRIPT.search(content.decode(_USUAL_CODE_PAGE, "replace")):
        raise ValueError(
            "its text is neither Unicode nor Western European. Save it as CSV in UTF-8, or name "
            f"its encoding, which may be --encoding {guess['encoding']}"
        )
    return _USUAL_CODE_PAGE
