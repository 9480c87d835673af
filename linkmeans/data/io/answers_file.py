"""The constraints file in which ``linkmeans ask`` keeps a person's answers.

New lines follow the file's own layout, and those that it had stay byte for byte. Only the lines
that mark an answer as doubted come and go.
"""

import csv
import io
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from linkmeans.data.files import atomic
from linkmeans.data.io.cells import count_filled
from linkmeans.data.io.formats.text import TextGrid
from linkmeans.data.io.formulas import guard
from linkmeans.data.io.given_links import check_positions
from linkmeans.data.io.grid import Grid, read_grid
from linkmeans.data.io.inputs import Inputs
from linkmeans.data.io.link_file import FileLinks, PairList, read_pair_list
from linkmeans.data.io.link_kinds import DOUBT_OF, Kind, kind_in_words
from linkmeans.data.io.link_layout import (
    POSITION_NAMES,
    LinkColumns,
    find_link_columns,
    find_link_layout,
)
from linkmeans.data.io.link_matrix import open_matrix
from linkmeans.data.io.row_ids import RowFinder
from linkmeans.data.io.sheet import Sheet

# Two rows, and whether they are the same; None is unsure.
Reply = tuple[int, int, bool | None]

_KIND_OF_REPLY = {True: Kind.MUST, False: Kind.CANNOT, None: Kind.UNSURE}
_DELIMITERS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}  # of a new file
# Other programs read these spellings, so a file that uses one gets no other for its links.
_SPELLINGS = (("ML", "CL"), ("1", "-1"), ("same", "different"))


def pair_names(inputs: Inputs) -> list[str]:
    """The header of two columns that name rows as ``inputs.name`` does."""
    if inputs.ids is not None:
        return ["a", "b"]
    return [name.replace(" ", "_") for name in POSITION_NAMES[inputs.source.count_from or 0]]


def read_pairs(path: Path, inputs: Inputs, decimal: str | None) -> PairList | None:
    """The lines of a file of answers, or None if it has none."""
    grid = read_grid(path, encoding=inputs.source.encoding, hidden="use")
    if open_matrix(path, grid, len(inputs.X), decimal) is not None:
        raise _unfit(path, "it is a matrix")
    listed = read_pair_list(path, grid, _finder(inputs), None, decimal)
    if listed is not None and (is_loop := listed.pairs[:, 0] == listed.pairs[:, 1]).any():
        raise listed.sheet.fault(int(is_loop.argmax()), listed.columns.b, "a and b are one row.")
    return listed


def replies_in(listed: PairList | None) -> list[Reply]:
    """The answers, doubted ones too, in their order. A link with a weight is no answer."""
    if listed is None:
        return []
    meanings = {kind: same for same, kind in _KIND_OF_REPLY.items()}
    lines = zip(listed.pairs.tolist(), listed.kinds.tolist(), listed.weights, strict=True)
    return [
        (a, b, meanings[kind])
        for (a, b), kind, weight in lines
        if kind in meanings and np.isnan(weight)
    ]


class AnswersFile:
    """A file of answers, which need not exist yet. Each change is saved at once, or not at all."""

    def __init__(self, path: Path, inputs: Inputs) -> None:
        self.path = path
        self._inputs = inputs
        self._on_disk = self._content()
        self._listed = None
        if self._on_disk:
            self._listed = read_pairs(path, inputs, inputs.source.decimal)
        if self._listed is not None:
            check_positions(self._listed.links(), inputs.source, inputs.sheet, inputs.features)
        self.added: list[Reply] = []
        self.doubted: list[Reply] = []
        self._earlier = replies_in(self._listed)
        self._text, self._form = self._open()
        # Any trouble should come before a person has answered.
        self._form.encode("".join(() if inputs.ids is None else inputs.ids), path)
        trial: list[Reply] = [(0, len(inputs.X) - 1, same) for same in _KIND_OF_REPLY]
        with TemporaryDirectory() as folder:
            self._write_checked(Path(folder, path.name), trial, [])

    @property
    def answers(self) -> list[Reply]:
        """Those that the file had, and those that were ``added`` since."""
        return self._earlier + self.added

    def inputs_with_soft_links(self) -> Inputs:
        """The inputs, and the file's links that have a weight, as those are no answers."""
        if self._listed is None:
            return self._inputs
        given = [self._inputs.links] if self._inputs.links else []
        links = FileLinks.join([*given, self._listed.links().only_soft()])
        return replace(self._inputs, links=links)

    def add(self, replies: Iterable[Reply]) -> None:
        self._save([*self.added, *replies], self.doubted)

    def undo(self) -> None:
        """Take back the last of the ``added`` answers."""
        *kept, last = self.added
        self._save(kept, [reply for reply in self.doubted if reply != last])

    def mark(self, doubted: Iterable[Reply]) -> None:
        """Set just these answers aside, so that the rest can be read as hard links."""
        self._save(self.added, list(doubted))

    def _save(self, added: list[Reply], doubted: list[Reply]) -> None:
        content = self._content_with(added, doubted)
        if content != self._on_disk:
            with atomic(self.path) as scratch:
                self._write_checked(scratch, added, doubted)
                if self._content() != self._on_disk:
                    raise ValueError(
                        f"Another program has changed {self.path}, so it is left as it is, and "
                        "may lack your last answer. Run the command again to go on."
                    )
        self._on_disk, self.added, self.doubted = content, added, doubted

    def _content(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None

    def _content_with(self, added: list[Reply], doubted: list[Reply]) -> bytes:
        form = self._form
        lines = [form.line(a, b, _KIND_OF_REPLY[same]) for a, b, same in added]
        marks = [form.line(a, b, DOUBT_OF[_KIND_OF_REPLY[same]]) for a, b, same in doubted]
        return form.encode("".join([self._text, *lines, *dict.fromkeys(marks)]), self.path)

    def _write_checked(self, scratch: Path, added: list[Reply], doubted: list[Reply]) -> None:
        """Write a copy through to the disk, and see that it reads back as it is meant."""
        with scratch.open("wb") as file:
            file.write(self._content_with(added, doubted))
            file.flush()
            os.fsync(file.fileno())
        with suppress(ValueError):
            listed = read_pairs(scratch, self._inputs, self._inputs.source.decimal)
            if replies_in(listed) == self._earlier + added:
                return
        raise _unfit(self.path, "a new line in its layout would be misread")

    def _open(self) -> tuple[str, "_LineForm"]:
        """The text to which answers are added, and the form of their lines."""
        inputs, path = self._inputs, self.path
        text, encoding, grid = "", inputs.source.encoding or "utf-8", None
        if self._on_disk:
            grid = read_grid(path, encoding=inputs.source.encoding)
            text, encoding = _exact_text(path, grid, self._on_disk, encoding)
        line_end = next((end for end in ("\r\n", "\n", "\r") if end in text), os.linesep)
        if text and not text.endswith(("\n", "\r")):
            text += line_end

        sheet = self._listed.sheet if self._listed else _bare_header(path, grid, inputs)
        if sheet is None:
            delimiter = _DELIMITERS.get(path.suffix.lower())
            if delimiter is None:
                raise ValueError(f"Answers are kept as text. Give {path} the ending .csv or .tsv.")
            text += delimiter.join([*pair_names(inputs), "kind"]) + line_end
            columns, width = LinkColumns(0, 1, 2), 3
        else:
            delimiter = sheet.grid.delimiter
            columns = self._listed.columns if self._listed else find_link_columns(sheet, False)
            width = sheet.columns[-1] + 1
        words = _own_words(self._listed)
        form = _LineForm(inputs, columns, width, words, delimiter, line_end, encoding)
        lines = io.StringIO(text, newline="")
        return "".join(line for line in lines if not form.is_mark(line)), form


@dataclass(frozen=True)
class _LineForm:
    """How one file writes a pair and its kind."""

    inputs: Inputs
    columns: LinkColumns
    width: int
    words: dict[Kind, str]
    delimiter: str
    line_end: str
    encoding: str

    def line(self, a: int, b: int, kind: Kind) -> str:
        assert self.columns.kind is not None
        cells = [""] * self.width
        cells[self.columns.a] = self._name(a)
        cells[self.columns.b] = self._name(b)
        cells[self.columns.kind] = self.words.get(kind, kind.word)
        if self.delimiter == " ":  # which cannot enclose a blank
            cells = list(filter(None, cells))
        dialect: dict[str, Any] = {"delimiter": self.delimiter, "lineterminator": ""}
        if any(mark in cell for cell in cells for mark in ";|"):  # They could pass for delimiters.
            dialect["quoting"] = csv.QUOTE_ALL
        line = io.StringIO()
        csv.writer(line, **dialect).writerow(cells)
        return line.getvalue() + self.line_end

    def is_mark(self, line: str) -> bool:
        """Whether the line says that an answer is doubted, and nothing else."""
        cells = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True), [])
        is_doubt = any(kind_in_words(cell) in DOUBT_OF.values() for cell in cells)
        return is_doubt and count_filled(cells) == 3

    def encode(self, text: str, path: Path) -> bytes:
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise ValueError(
                f"The encoding of {path} lacks {text[error.start]!r}, which an id has. "
                "Save the file as CSV in UTF-8."
            ) from None

    def _name(self, row: int) -> str:
        if self.columns.count_from is not None:
            return str(row + self.columns.count_from)
        return guard(self.inputs.name(row), self.delimiter)


def _finder(inputs: Inputs) -> RowFinder:
    return RowFinder(len(inputs.X), inputs.ids, inputs.source.count_from)


def _exact_text(path: Path, grid: Grid, content: bytes, usual: str) -> tuple[str, str]:
    """The file's text, and an encoding that turns it into the same bytes again."""
    if isinstance(grid, TextGrid):
        encoding = usual if grid.encoding == "ascii" else grid.encoding
        with suppress(UnicodeError, LookupError):
            text = content.decode(encoding)
            if text.encode(encoding) == content:
                return text, encoding
    raise _unfit(path, "it is not plain text in a usual encoding")


def _bare_header(path: Path, grid: Grid | None, inputs: Inputs) -> Sheet | None:
    """Of a file without pairs: its header, if it has one, standing in for a row as well."""
    if grid is None:
        return None
    layout = find_link_layout(path, grid.head, _finder(inputs), bare=False)
    if layout.header is None:
        return None
    return Sheet(path, grid, replace(layout, start=layout.header))


def _own_words(listed: PairList | None) -> dict[Kind, str]:
    """The file's words for must and cannot, if they are those of another program."""
    if listed is None or listed.columns.kind is None:
        return {}
    used = set(listed.sheet.text(listed.columns.kind))
    for must, cannot in _SPELLINGS:
        if must in used or cannot in used:
            return {Kind.MUST: must, Kind.CANNOT: cannot}
    return {}


def _unfit(path: Path, reason: str) -> ValueError:
    return ValueError(
        f"{path} cannot hold answers, as {reason}. Give its links as --constraints, and a new "
        "CSV file as --answers."
    )
