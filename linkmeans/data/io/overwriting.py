"""No output replaces labels that a person typed.

Each table that we write is sealed. One whose seal is gone was edited, or only copied, and is
searched for labels that the input lacks.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path

from linkmeans.data.io.cells import key
from linkmeans.data.io.formulas import unguard
from linkmeans.data.io.grid import read_grid
from linkmeans.data.io.sheet import Sheet

# The seal is this fraction of a second in the time of modification, which any editor resets. It
# needs no second file, and leaves the content as it is. Windows keeps times to 100 ns.
_SEAL_NS = 271_800
_SECOND_NS = 1_000_000_000
_OUR_COLUMN = re.compile(r"(cluster|cluster label|suggested)( \d+)?")
_OUR_CELL = re.compile(r"\d+|yes")
_LABEL_COLUMN = re.compile(r"labels?( \d+)?")


def seal(path: Path) -> None:
    """Mark a file as untouched since we wrote it, where its file system allows."""
    times = path.stat()
    sealed = times.st_mtime_ns - (times.st_mtime_ns - _SEAL_NS) % _SECOND_NS
    with suppress(OSError):
        os.utime(path, ns=(times.st_atime_ns, sealed))


def is_sealed(path: Path) -> bool:
    return path.stat().st_mtime_ns % _SECOND_NS == _SEAL_NS


def refuse_to_erase_labels(path: Path, sheet: Sheet) -> None:
    """Refuse to write the ``sheet`` over a file that holds labels of its own."""
    if not path.is_file() or is_sealed(path):
        return
    try:
        found = next(_typed_labels(path, sheet), None)
    except ValueError:
        raise ValueError(
            f"{path} exists, and cannot be searched for labels that would be lost. Choose another "
            "name, or delete the file."
        ) from None
    if found:
        raise ValueError(
            f"{path} holds labels that {sheet.path} does not, such as {found}. They would be lost: "
            f"choose another name, or delete the file. To use them, give {path} as the data."
        )


def _typed_labels(path: Path, sheet: Sheet) -> Iterator[str]:
    """Each cell of the file that a person seems to have typed, and its place."""
    grid = read_grid(path)
    input_names = [key(name) for name in sheet.written_header]
    given = {key(sheet.names[at]) for option, at in sheet.roles.items() if option == "--labels"}

    def holds_labels(name: str) -> bool:
        return name in given or _LABEL_COLUMN.fullmatch(name) is not None

    def is_header(row: list[str]) -> bool:
        return any(holds_labels(name) or _OUR_COLUMN.fullmatch(name) for name in map(key, row))

    top = next((place for place, row in enumerate(grid.head) if is_header(row)), None)
    if top is None:
        return
    header = grid.head[top] + [""] * (grid.width - len(grid.head[top]))
    names = [key(unguard(name)) for name in header]
    ours = [at for at, name in enumerate(names) if _OUR_COLUMN.fullmatch(name)]
    is_from_this_input = bool(ours) and set(input_names) <= set(names)

    def is_typed(at: int, cell: str, original: str) -> bool:
        """Of a filled cell that differs from the ``original`` in the input."""
        if at in ours:
            return not names[at].startswith("cluster label") and not _OUR_CELL.fullmatch(cell)
        is_added = bool(ours) and at > ours[-1]
        return holds_labels(names[at]) or is_added or (is_from_this_input and not original)

    rows = islice(enumerate(grid.rows(), 1), top + 1, None)
    filled = ((number, row) for number, row in rows if any(row))
    for (number, row), input_row in zip(filled, chain(sheet.rows(), repeat([])), strict=False):
        originals = dict(zip(input_names, input_row, strict=False))
        for at, cell in enumerate(map(str.strip, row[: len(names)])):
            original = originals.get(names[at], "").strip()
            differs = cell not in ("", original) and unguard(cell) != original
            if differs and is_typed(at, cell, original):
                yield f"{cell!r} in row {number}, column {header[at] or at + 1}"
