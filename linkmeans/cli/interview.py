"""A person at the terminal answers the questions of a session, with one key each."""

from collections import deque

import click
import numpy as np
from rich.console import Console
from rich.text import Text

from linkmeans.algorithms.diagnostics.changes import changes_since
from linkmeans.algorithms.guided.session import Session
from linkmeans.data.arrays import Ints
from linkmeans.data.errors import listing
from linkmeans.data.io.answers_file import AnswersFile
from linkmeans.data.io.inputs import Inputs
from linkmeans.data.io.row_cells import RowCells
from linkmeans.data.wording import counted
from linkmeans.reporting.formatting import percent
from linkmeans.reporting.row_pair import print_row_pair

_ANSWERS = {"y": True, "n": False, "?": None}
_UNDO, _MORE, _QUIT = "u", "m", "q"
_MEANINGS = {
    "y": "yes",
    "n": "no",
    "?": "unsure",
    _UNDO: "undo",
    _MORE: "more",
    _QUIT: "quit",
}
_RECENT = 10  # the answers over which the clustering's movement is shown
_SIZES_SHOWN = 8
_OTHER_LINES = 5  # the title, blank lines, the note on further columns, and one to spare


class Interview:
    """Each answer is in the ``file`` before anything else is done with it."""

    def __init__(
        self, session: Session, file: AnswersFile, inputs: Inputs, cells: RowCells
    ) -> None:
        self._session = session
        self._file = file
        self._inputs = inputs
        self._cells = cells
        self._console = Console()
        self._recent: deque[Ints] = deque(maxlen=_RECENT + 1)  # the labels after each answer

    def run(self, most: int | None) -> None:
        """Ask until the person quits, no question is left, or there are ``most`` new answers."""
        session, file = self._session, self._file
        while most is None or len(file.added) < most:
            pair = session.next_pair()
            if pair is None:
                self._console.print("\nNo question is left.")
                return
            self._review()
            key = self._ask(*pair)
            if key == _QUIT:
                return
            if key == _UNDO:
                file.undo()
                session.undo()
                self._recent.clear()
            else:
                file.add([(*pair, _ANSWERS[key])])
                session.answer(*pair, _ANSWERS[key])

    def _review(self) -> None:
        labels = self._session.labels()
        self._recent.append(labels)
        self._file.mark(self._session.doubts(labels))

    def _ask(self, first: int, second: int) -> str:
        """Show the rows, and return the key of an answer, of undo or of quit."""
        keys = self._show(first, second, whole=False)
        while (key := self._read_key(keys)) == _MORE:
            keys = self._show(first, second, whole=True)
        return key

    def _show(self, first: int, second: int, whole: bool) -> list[str]:
        """Print the question, and return the keys that it takes."""
        console, inputs, cells = self._console, self._inputs, self._cells
        status = Text(self._status(), "dim")
        height = None
        if not whole:
            below = [*status.wrap(console, console.width), *self._menu(list(_MEANINGS))]
            height = console.height - len(below) - _OTHER_LINES
        heading = (inputs.source.id or "position", inputs.name(first), inputs.name(second))
        fields = list(zip(cells.names, cells.of(first), cells.of(second), strict=True))

        console.print()
        console.rule(f"Question {len(self._session.answers) + 1}", align="left", style="dim")
        is_cut = print_row_pair(console, heading, fields, height)
        console.print(Text("\n") + status)
        offered = {_UNDO: bool(self._file.added), _MORE: is_cut}
        keys = [key for key in _MEANINGS if offered.get(key, True)]
        console.print(Text("\n").join(self._menu(keys)), end=" ")
        return keys

    def _menu(self, keys: list[str]) -> list[Text]:
        """Its lines, which never part a key from its meaning."""
        lines = [Text("Same cluster?", "bold")]
        for key in keys:
            entry = Text.assemble(
                "  ", (f"[{key}]", "cyan"), f" {_MEANINGS[key]}", style="not bold"
            )
            if len(lines[-1]) + len(entry) >= self._console.width:
                lines.append(Text())
            lines[-1] += entry
        return lines

    def _read_key(self, keys: list[str]) -> str:
        """One of the ``keys``. Pasted text, and what was typed ahead, answers nothing."""
        while (key := _next_key()) not in keys:
            self._console.bell()
        self._console.print(_MEANINGS[key], style="bold")
        return key

    def _status(self) -> str:
        """The clusters' sizes, and how much the recent answers have changed them."""
        labels = self._recent[-1]
        sizes = sorted(np.unique(labels, return_counts=True)[1].tolist(), reverse=True)
        shown = listing(list(map(str, sizes)), _SIZES_SHOWN)
        so_far = " so far," if self._session.find_k else ""
        sentences = [f"{counted(len(sizes), 'cluster')}{so_far} of {shown} rows."]
        if len(self._recent) > 1:
            problem = self._session.problem.replace(n_clusters=self._session.n_clusters)
            moved = changes_since(self._recent[0], problem, labels).rows
            recent = "answer" if len(self._recent) == 2 else f"{len(self._recent) - 1} answers"
            sentences.append(f"{percent(len(moved) / len(labels))} moved in the last {recent}.")
        if self._file.doubted:
            sentences.append(f"{counted(len(self._file.doubted), 'answer')} in doubt.")
        return " ".join(sentences)


def _next_key() -> str:
    """The end of the input, by Ctrl-D or a closed terminal, counts as quitting."""
    try:
        return click.getchar().lower() or _QUIT
    except EOFError:
        return _QUIT
