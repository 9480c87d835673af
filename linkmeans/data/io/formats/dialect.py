"""What separates the cells of a text. CleverCSV decides, from an outline of its lines."""

import re

from linkmeans.data.io.cells import is_number

_LINES_SEEN = 200  # enough to get past any titles
_LINES_JUDGED = 30
_CHARACTERS_JUDGED = 1000  # of each line
_QUOTED = re.compile(r'(?<!\w)"(?:[^"]|"")*"(?!\w)|\[[^\[\]\n]*\]')  # or a vector in brackets
_JOINT_OF_A_DATE = re.compile(r"(?<=\d)[-:/](?=\d)")
_COMMA_IN_PROSE = re.compile(r"(?<=[^\W\d]), (?=[^\W\d])")
_PART_OF_A_VALUE = re.compile(r"""[-+−–—_:/%$€£¥₹°'’"`#?!*=@&<>()\[\]\\]""")  # signs and units
_WORD = re.compile(r"[\w.,]+")
_MARK = re.compile(r"[^\w. ]")


def find_delimiter(text: str, decimal: str | None = None) -> str:
    """The delimiter, or "" for a single column."""
    import clevercsv

    top = text[:1_000_000].split("\n")[:_LINES_SEEN]
    lines = _QUOTED.sub("x", "\n".join(top)).split("\n")
    outlines = [_outline(line[:_CHARACTERS_JUDGED], decimal) for line in lines if line.strip()]
    sample = "\n".join(outlines[-_LINES_JUDGED:])
    dialect = clevercsv.Detector().detect(sample, method="consistency")
    if dialect is None or dialect.delimiter is None:
        raise ValueError("it is unclear what separates its cells. Name that with --delimiter")
    # A mark that most lines lack belongs to a title, or to a name in a single column.
    n_split = sum(dialect.delimiter in line for line in sample.split("\n")[1:])
    return dialect.delimiter if 2 * n_split >= sample.count("\n") else ""


def _outline(line: str, decimal: str | None) -> str:
    """The line without the marks that belong to its values.

    CleverCSV prefers the mark that makes the most columns. Shown the line itself, it would split
    ``Iris-setosa``, ``Red oak of plot 7`` and the numbers in ``1,5;2,5``.
    """
    line = _PART_OF_A_VALUE.sub("", _JOINT_OF_A_DATE.sub("x", line))
    line = re.sub(r"[^\S\t]+", " ", line).strip(" ")
    has_other_marks = _MARK.search(line.replace(",", "")) is not None
    if has_other_marks:
        line = _COMMA_IN_PROSE.sub(" ", line)
    words = _WORD.findall(line)
    commas_are_in_numbers = all(_has_a_decimal_comma(word) for word in words if "," in word)
    has_several_numbers = sum(map(is_number, words)) > 1
    if commas_are_in_numbers and (decimal == "," or has_other_marks or has_several_numbers):
        line = line.replace(",", ".")
    return line.replace(" ", "") if _MARK.search(line) else line


def _has_a_decimal_comma(word: str) -> bool:
    return is_number(word) and word == word.strip(",")
