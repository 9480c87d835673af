"""From bytes to text."""

import codecs
import re

# Western words have an accent here and there. Another script, misread, has nothing else.
_ANOTHER_SCRIPT = re.compile(r"[^\x00-\x7f\s]{4}|[\x81\x8d\x8f\x90\x9d]")


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, with Unix line ends, and the name of the encoding in which it was read."""
    if encoding is not None:
        text, encoding = content.decode(encoding), codecs.lookup(encoding).name
    elif content.isascii() and b"\0" not in content:
        text, encoding = content.decode(), "ascii"
    else:
        import ftfy

        text, encoding = ftfy.guess_bytes(content)
        _refuse_if_misread(text, encoding)
    if text.startswith("\ufeff"):
        text, encoding = text[1:], f"{encoding}-sig"
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n"), encoding


def _refuse_if_misread(text: str, encoding: str) -> None:
    # UTF-16 without its byte-order mark comes out right only if every other byte is a zero.
    is_wide = len(text) / 4 < text.count("\0") < len(text) // 2
    if is_wide or (not encoding.startswith("utf") and _ANOTHER_SCRIPT.search(text)):
        raise ValueError(
            "its encoding is unclear. Save it as .xlsx or as CSV in UTF-8, or name its --encoding, "
            f"such as {'utf-16-le' if is_wide else 'cp1251 or gbk'}"
        )
