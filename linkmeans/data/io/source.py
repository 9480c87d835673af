"""Which files to read, and how. It imports nothing heavy, so that ``--help`` is quick."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

LINK_FILES = ("constraints", "must_link", "cannot_link")
COLUMN_LISTS = ("ignore", "columns", "use", "categorical")
SIZE_OPTIONS = ("size_min", "size_max", "balance", "load")
METRIC_NAMES = ("euclidean", "cosine", "geographic")
# These describe a file. The other options describe a fit, and rows for a saved model have none.
READING_OPTIONS = (
    *("data", "id", "use_row", "ignore_row", "fill_missing", "date_format"),
    *("sheet", "header_row", "first_row", "hidden", "delimiter", "decimal", "encoding"),
)


@dataclass(frozen=True)
class Source:
    """The input options of the command line. Columns are given by name, or by number from 1."""

    data: Path
    constraints: Path | None = None
    must_link: Path | None = None
    cannot_link: Path | None = None
    count_from: int | None = None  # how positions in link files count
    id: str | None = None
    ignore: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    date_format: tuple[str, ...] = ()
    labels: str | None = None
    groups: str | None = None
    unknown: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    weights: str | None = None
    load: str | None = None
    size_min: str | None = None  # as typed: one number, or a list with commas
    size_max: str | None = None
    balance: float | None = None  # per cent
    use_row: tuple[int, ...] = ()  # as a spreadsheet numbers them
    ignore_row: tuple[int, ...] = ()
    metric: str | None = None  # a named one, which has a say in how the columns are read
    standardize: bool = False
    fill_missing: bool = False
    sheet: str | None = None
    constraints_sheet: str | None = None
    header_row: int | None = None  # from 1, and 0 for none
    first_row: int | None = None  # of data, from 1
    hidden: str | None = None  # "use" or "skip" a workbook's hidden rows and columns
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.count_from not in (None, 0, 1):
            raise ValueError(f"--count-from must be 0 or 1, not {self.count_from!r}.")
        if self.count_from is not None and self.id is not None:
            raise ValueError(
                "--count-from is for links by position, but with --id they name ids. "
                "Leave one of the two out."
            )
        if self.balance is not None and (self.size_min, self.size_max) != (None, None):
            raise ValueError("Give either --balance or --size-min and --size-max, which it sets.")
        if self.metric not in (None, *METRIC_NAMES):
            raise ValueError(
                f"In reading files, metric is one of {', '.join(METRIC_NAMES)}, not "
                f"{self.metric!r}. Pass a matrix to problem()."
            )
        if self.hidden not in (None, "use", "skip"):
            raise ValueError(f"--hidden must be use or skip, not {self.hidden!r}.")
        if both := set(self.use_row) & set(self.ignore_row):
            raise ValueError(f"Row {min(both)} is in both --use-row and --ignore-row.")
        if twice := set(self.known) & set(self.unknown):
            raise ValueError(f"{min(twice)!r} is in both --known and --unknown.")

    @classmethod
    def from_keywords(cls, **options: Any) -> "Source":
        """Also takes paths as text, and one value for an option that may be repeated."""
        repeatable = {option.name for option in fields(cls) if option.default == ()}
        for name, given in options.items():
            if name in ("data", *LINK_FILES) and given is not None:
                options[name] = Path(given)
            elif name in ("size_min", "size_max") and not isinstance(given, str | None):
                limits = given if isinstance(given, Iterable) else [given]
                options[name] = ", ".join(map(str, limits))
            elif name in repeatable:
                values = [given] if isinstance(given, str | int | float) else given
                convert = int if name in ("use_row", "ignore_row") else str
                options[name] = () if given is None else tuple(map(convert, values))
        return cls(**options)

    @property
    def link_files(self) -> dict[str, Path]:
        """The link files that are given, by the name of their field."""
        return {name: path for name in LINK_FILES if (path := getattr(self, name)) is not None}

    @property
    def paths(self) -> list[Path]:
        return [self.data, *self.link_files.values()]

    @property
    def roles(self) -> dict[str, str]:
        """The columns that have a job other than being a feature, by their option."""
        named = {
            "--id": self.id,
            "--labels": self.labels,
            "--groups": self.groups,
            "--weights": self.weights,
            "--load": self.load,
        }
        return {option: name for option, name in named.items() if name is not None}
