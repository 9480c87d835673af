"""Which files to read, and how. It imports nothing heavy, so that ``--help`` is quick."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """The input options of the command line. Columns are given by name, or by number from 1."""

    data: Path
    constraints: Path | None = None
    id: str | None = None
    ignore: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    date_format: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    labels: str | None = None
    groups: str | None = None
    weights: str | None = None
    standardize: bool = False
    fill_missing: bool = False
    sheet: str | None = None
    constraints_sheet: str | None = None
    header_row: int | None = None  # from 1, and 0 for none
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.data, self.constraints) if path is not None]

    @property
    def roles(self) -> dict[str, str]:
        """The columns that have a job other than being a feature, by their option."""
        named = {"id": self.id, "labels": self.labels, "groups": self.groups}
        named["weights"] = self.weights
        return {f"--{role}": name for role, name in named.items() if name is not None}
