"""Formats that are not read. Each is named, with a way to turn it into one that is."""

import re
from typing import NoReturn

_SAVE_AS = "Open it in a spreadsheet, and save it as .xlsx or CSV"
_EXPORT = "Export the table as CSV"
_UNPACK = "Unpack it, and name the table that it holds. Only gzip is unpacked for you"
_FROM_R = "In R, save the table with write.csv"

# How each format starts. None of these is the likely start of a header.
_BINARY = [
    (rb"\xd0\xcf\x11\xe0", "an old Excel file (.xls), or a workbook with a password", _SAVE_AS),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file (.mat)", "Save the table with writematrix"),
    (rb"\x89HDF\r\n", "an HDF5 file", _EXPORT),
    (rb"CDF[\x01\x02\x05]", "a NetCDF file", _EXPORT),
    (rb"[XB]\n\0\0\0[\x02\x03]|RD[XAB][23]\n", "an R data file (.rds or .RData)", _FROM_R),
    (
        rb"\x80[\x02-\x05]",
        "a Python pickle, which could run any code",
        "If you trust it, load it yourself and save the table as Parquet or CSV",
    ),
    (rb"ARROW1\0|FEA1\0", "a Feather or Arrow file", "Save the table as Parquet"),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb"\$FL[23]@", "an SPSS file (.sav)", _EXPORT),
    (rb"<stata_dta>", "a Stata file (.dta)", _EXPORT),
    (rb"\0{12}\xc2\xea\x81\x60", "a SAS file (.sas7bdat)", _EXPORT),
    (rb"%PDF-", "a PDF document", "Copy the table into a spreadsheet, and save it as .xlsx or CSV"),
    (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP|BM.{4}\0{4}",
        "an image",
        "Give a table with one row for each thing to cluster",
    ),
    (rb"BZh\d1AY&SY", "a bzip2 archive", _UNPACK),
    (rb"\xfd7zXZ\0", "an xz archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard archive", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb".{257}ustar(\0|  \0)", "a tar archive", _UNPACK),
]
_TEXT = [
    (
        r"""\s*(\{\s*"|\[\s*[\[{"]|\[\s*-?[\d.]+\s*,)""",
        "JSON",
        "Save it as CSV, for instance with pandas.read_json and to_csv",
    ),
    (r"(?i)\s*<(!doctype|html|table|\?xml)", "a web page or XML", _SAVE_AS),
    (r"%%MatrixMarket", "a Matrix Market file", "Save the full matrix as .npy or CSV"),
    (r"\{\\rtf", "a document in Rich Text Format", "Save it as plain text"),
]
# A member by which each kind of zip archive is known.
_ZIPPED = [
    (r"xl/workbook\.bin", "a binary Excel workbook (.xlsb)", _SAVE_AS),
    (r"content\.xml", "an OpenDocument file (.ods)", _SAVE_AS),
    (r"Index/.*\.iwa", "an Apple Numbers file", "Export it as .xlsx or CSV"),
    (r"word/document\.xml", "a Word document", "Copy the table into a spreadsheet"),
    (r".*\.npy", "an archive of numpy arrays (.npz)", "Save one of them with numpy.save"),
]


def refuse_foreign_bytes(content: bytes) -> None:
    for start, name, remedy in _BINARY:
        if re.match(start, content, re.DOTALL):
            _refuse(name, remedy)


def refuse_foreign_text(text: str) -> None:
    for start, name, remedy in _TEXT:
        if re.match(start, text):
            _refuse(name, remedy)


def refuse_zip(members: list[str]) -> NoReturn:
    for member, name, remedy in _ZIPPED:
        if any(re.fullmatch(member, found) for found in members):
            _refuse(name, remedy)
    _refuse("a zip archive", _UNPACK)


def _refuse(name: str, remedy: str) -> NoReturn:
    raise ValueError(f"it is {name}, and that format is not read. {remedy}")
