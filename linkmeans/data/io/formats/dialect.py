"""What separates the cells of a text. CleverCSV decides, from an outline of its lines."""

import re

from linkmeans.data.io.cells import is_number

_CHARACTERS_SEEN = 1_000_000
_LINES_SEEN = 200  # enough to get past any titles
# Of those, the first are judged, and so few of the later ones that a header still has a say.
_FIRST_LINES, _LATER_LINES = 4, 8
_CHARACTERS_JUDGED = 1000  # of each line
_QUOTED = re.compile(r'(?<!\w)"[^"]*(?:""[^"]*)*"(?!\w)|\[[^\[\]\n]*\]')  # or a vector in brackets
_JOINT_OF_A_DATE = re.compile(r"(?<=\d)[-:/](?=\d)")
_COMMA_IN_PROSE = re.compile(r"(?<=[^\W\d]), (?=[^\W\d])")
# Signs, units and brackets, and any symbol or loose accent beyond ASCII.
_PART_OF_A_VALUE = re.compile(r"""[-+_:/%$'"`#?!*=@&<>(){}\[\]\\]|[^\x00-\x7f\w\s]""")
_WORD = re.compile(r"[\w.,]+")
_MARK = re.compile(r"[^\w. ]")


def find_delimiter(text: str, decimal: str | None = None) -> str:
    """The delimiter, or "" for a single column."""
    lines = _QUOTED.sub("x", text[:_CHARACTERS_SEEN]).split("\n")[:_LINES_SEEN]
    lines = [line for line in lines if line.strip()]
    later = lines[_FIRST_LINES:]
    judged = lines[:_FIRST_LINES] + later[:: len(later) // _LATER_LINES + 1]
    outlines = [_outline(line[:_CHARACTERS_JUDGED], decimal) for line in judged]
    delimiter = _choose_mark("\n".join(outlines))
    # A mark that most lines lack belongs to a title, or to a name in a single column.
    body = lines[(len(lines) + 1) // 3 :]
    n_split = sum(delimiter in line.replace("\xa0", " ").strip(" ") for line in body)
    return delimiter if 2 * n_split >= len(body) else ""


def _choose_mark(sample: str) -> str:
    marks = set(re.findall(r"[^\w.\n]", sample))
    if len(marks) <= 1:  # nothing to choose, and importing CleverCSV takes a tenth of a second
        return "".join(marks)
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, method="consistency")
    mark = None if dialect is None else dialect.delimiter
    # Cells seldom hold a tab, so one in every line casts doubt on any other answer.
    is_doubtful = mark != "\t" and all("\t" in line for line in sample.split("\n"))
    if mark is None or is_doubtful:
        raise ValueError("it is unclear what separates its cells. Name that with --delimiter")
    return mark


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
