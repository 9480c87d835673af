"""From a file in any format to its grid of cells. The content decides, not the name."""

import gzip
import io
import re
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from linkmeans.data.io.formats import foreign
from linkmeans.data.io.formats.cell_grid import MAX_FILE_BYTES, TOO_LARGE, Grid, Rows
from linkmeans.data.io.formats.decoding import decode
from linkmeans.data.io.formats.text import TextGrid
from linkmeans.data.io.formats.typed import TypedGrid, read_arff, read_npy, read_parquet
from linkmeans.data.io.formats.workbook import read_workbook
from linkmeans.data.limits import check_size

__all__ = ["Grid", "Rows", "TypedGrid", "read_grid"]

_ARFF = re.compile(r"(?:[ \t]*(?:%.*)?\n)*[ \t]*@relation\s", re.IGNORECASE)
_NPY = b"\x93NUMPY"
_BYTES_AT_A_TIME = 1 << 24


def read_grid(
    path: Path,
    delimiter: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    *,
    decimal: str | None = None,
    hidden: str | None = "use",
) -> Grid:
    """The file's cells. The arguments are the input options; ``hidden=None`` asks about such."""
    check_size(f"The size of {path} in bytes", path.stat().st_size, MAX_FILE_BYTES, TOO_LARGE)
    try:
        with path.open("rb") as file:
            if sheet is None and file.seekable() and file.peek().startswith(_NPY):
                return read_npy(file)  # without a copy of its bytes beside the array
            content = file.read()
        if content.startswith(b"\x1f\x8b"):
            content = _gunzip(content)
        foreign.refuse_foreign_bytes(content)
        if content.startswith(b"PK\x03\x04"):
            return _read_zip(content, sheet, hidden)
        if sheet is not None:
            raise ValueError("--sheet is for Excel workbooks, and this is not one")
        if content.startswith(b"PAR1"):
            return read_parquet(content)
        if content.startswith(_NPY):
            return read_npy(io.BytesIO(content))
        return _read_text(content, delimiter, encoding, decimal)
    except (ValueError, LookupError, OSError, EOFError, zlib.error, BadZipFile) as error:
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.") from None


def _gunzip(content: bytes) -> bytes:
    unzipped = io.BytesIO()
    with gzip.open(io.BytesIO(content)) as file:
        while unzipped.write(file.read(_BYTES_AT_A_TIME)):
            check_size("its size in bytes", unzipped.tell(), MAX_FILE_BYTES, TOO_LARGE)
    return unzipped.getvalue()


def _read_zip(content: bytes, sheet: str | None, hidden: str | None) -> Grid:
    members = ZipFile(io.BytesIO(content)).namelist()
    if "xl/workbook.xml" not in members:
        foreign.refuse_zip(members)
    return read_workbook(content, sheet, hidden)


def _read_text(
    content: bytes, delimiter: str | None, encoding: str | None, decimal: str | None
) -> Grid:
    text, found = decode(content, encoding)
    if _ARFF.match(text):
        return read_arff(text)
    if delimiter is None:
        foreign.refuse_foreign_text(text)
    grid = TextGrid(text, delimiter, found, decimal)
    if encoding is None and not found.startswith(("ascii", "utf")):
        word = re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", text)
        example = f", as in {word[0]!r}" if word else ""
        grid.notes.append(f"its text is read as Western European text{example}; see --encoding.")
    return grid
