"""What a reproduction gives, and the files that it is saved as."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from linkmeans.data.datasets import Dataset, load_datasets
from linkmeans.data.errors import listing
from linkmeans.data.files import atomic, check_outputs
from linkmeans.validation.indices import majority_share
from linkmeans.validation.reproduction.verdicts import DIFFERS, FEWEST_DRAWS, NOT_DECIDED

CHECKPOINTS = "checkpoints"
_ABSENT_NAMED = 2  # data sets; each claim repeats them, so the rest are only counted


class Claim(NamedTuple):
    claim: str
    verdict: str  # "held", "not held" or "not decided"
    evidence: str


def claim(text: str, held: bool, evidence: str) -> Claim:
    return Claim(text, "held" if held else "not held", evidence)


def everywhere(text: str, holds: pd.Series, cases: str, detail: str = "") -> Claim:
    """A claim about every case, with the names of those where it fails."""
    evidence = f"True in {holds.sum()} of {len(holds)} {cases}{detail}."
    if not holds.all():
        evidence += f" Not in: {', '.join(holds.index[~holds])}."
    return claim(text, bool(holds.all()), evidence)


def about_all(found: Claim, datasets: Iterable[str], repetitions: pd.Series) -> Claim:
    """A claim about all the ``datasets``, which is not decided unless each was run often enough.

    ``repetitions`` counts them by data set.
    """
    if absent := sorted(set(datasets) - set(repetitions.index)):
        lack = f"Not run: {listing(absent, _ABSENT_NAMED)}."
    elif repetitions.min() < FEWEST_DRAWS:
        lack = f"That is from {repetitions.min()} of the {FEWEST_DRAWS} repetitions needed."
    else:
        return found
    return Claim(found.claim, NOT_DECIDED, f"{found.evidence} {lack}")


@dataclass(frozen=True)
class Reproduction:
    """A paper's experiments, run again.

    ``tables`` holds tidy frames by the names of their files: "comparison" (each published cell
    beside ours), "claims", "datasets", "runs" (every fit), and those particular to the paper.
    """

    paper: str  # "xia" or "wang"
    protocol: list[str]
    tables: dict[str, pd.DataFrame]
    resumed: int = 0  # trials that an earlier run had finished

    @property
    def comparison(self) -> pd.DataFrame:
        return self.tables["comparison"]

    @property
    def claims(self) -> pd.DataFrame:
        return self.tables["claims"]

    @property
    def failures(self) -> pd.DataFrame:
        """The cells that must match and do not."""
        cells = self.comparison
        return cells[cells["must_match"] & (cells["verdict"] == DIFFERS)]

    def save(self, folder: str | Path) -> None:
        """Write the CSV files, ``report.html`` and, if matplotlib is installed, the plots."""
        from linkmeans.validation.reproduction.comparison_page import write_comparison

        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in self.tables.items():
            with atomic(folder / f"{name}.csv") as scratch:
                table.to_csv(scratch, index=False, float_format="%.10g")
        write_comparison(folder, self.paper, self.protocol, self.tables)


def gather_data(
    known: list[str], wanted: list[str] | str | None, data_dir: str | Path | None
) -> tuple[dict[str, Dataset], pd.DataFrame]:
    """The ``wanted`` sets, or all ``known`` ones, that can be had; and an account of them all."""
    wanted = [wanted] if isinstance(wanted, str) else wanted
    if unknown := sorted(set(wanted or ()) - set(known)):
        raise ValueError(
            f"The paper has no data set {unknown[0]!r}. Choose from {', '.join(known)}."
        )
    names = [name for name in known if not wanted or name in wanted]
    found, missing = load_datasets(names, data_dir)
    if not found:
        raise ValueError(" ".join(["None of the data sets can be had.", *missing.values()]))
    rows = [
        (name, *data.X.shape, data.n_classes, majority_share(data.y), data.source, data.note)
        for name, data in found.items()
    ]
    rows += [(name, None, None, None, None, "missing", reason) for name, reason in missing.items()]
    header = ["dataset", "rows", "columns", "classes", "majority_share", "source", "note"]
    return found, pd.DataFrame(rows, columns=header).convert_dtypes()


def prepare_folder(out: str | Path | None) -> Path | None:
    """Make ``out`` before any work is spent, and say where in it the trials are kept."""
    if out is None:
        return None
    Path(out).mkdir(parents=True, exist_ok=True)
    check_outputs([Path(out, "comparison.csv"), Path(out, "report.html")])
    return Path(out, CHECKPOINTS)
