"""The report and the terminal summary of a reproduction, from its tidy tables."""

import textwrap
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from linkmeans.reporting import page
from linkmeans.reporting.terminal import print_table, say
from linkmeans.validation.reproduction.captions import TITLES, Tables, case_names
from linkmeans.validation.reproduction.verdicts import MEANINGS, NOT_DECIDED

_PAPERS = {"xia": "Xia (2008)", "wang": "Wang et al. (2017)"}
_NO_PLOTS = "The plots need matplotlib. Install it and run the command again; no trial is repeated."
_MEASURED_TITLE = "Measured by running the methods:"
_RECOMPUTED_TITLE = "Recomputed from the paper's own numbers, without running a method:"
# Tables that the papers lack: a title, and how to read them.
_OWN_TABLES = {
    "gaps": (
        "How far from optimal each method ends",
        "Means over draws and starts. A gap is the share of a run's SSE that is above the lowest "
        "SSE that any method found for the draw (gap to best), above the bound of a proved optimum "
        "(proved gap), or above the bound of a proof that ran out of time (unfinished gap). "
        "at best is the share of runs that reach the lowest SSE. Only small sets get proofs.",
    ),
    "ranks": (
        "Table 6 from our own accuracies",
        "Average aligned ranks on the sets that were run. The lowest is best.",
    ),
    "scores": (
        "Table 5 by other measures",
        "Means over the repetitions: accuracy under greedy and optimal matching, the purity of "
        "equation (18), and adjusted Rand. One cluster would score the majority share.",
    ),
}


def print_comparison(tables: Tables, failures: pd.DataFrame, folder: Path) -> None:
    """The verdicts' counts, the claims, what is missing or failed, and where the rest is."""
    for title, cells in _measured_and_recomputed(tables["comparison"]):
        print_table(*_tally(cells), title)
        say()
    if (tables["comparison"]["verdict"] == NOT_DECIDED).any():
        say(textwrap.fill(f"{NOT_DECIDED}: {MEANINGS[NOT_DECIDED]}", 100) + "\n")
    for claim in tables["claims"].itertuples():
        say(f"{claim.verdict:>12}  {claim.claim}")
        say(textwrap.indent(textwrap.fill(claim.evidence, 86), " " * 16))
    say()
    for data in tables["datasets"].query("note != ''").itertuples():
        subject = f"{data.dataset} is missing" if data.source == "missing" else data.dataset
        say(f"{subject}: {data.note}")
    if len(failures):
        shown = failures[["table", "dataset", "method", "published", "ours", "tolerance"]]
        print_table(list(shown), shown.to_numpy(), "These cells must match, and do not:")
    elif len(required := tables["comparison"].query("must_match")):
        recomputed = required["recomputed"].sum()
        say(
            f"The cells that must match do: {len(required) - recomputed} measured, and "
            f"{recomputed} that only recompute published numbers."
        )
    if find_spec("matplotlib") is None:
        say(_NO_PLOTS)
    say(f"Report: {folder / 'report.html'}")


def write_comparison(folder: Path, paper: str, protocol: list[str], tables: Tables) -> None:
    """Write ``report.html`` into ``folder``, and beside it the plots that it shows."""
    parts = [
        page.section("The paper's claims", *_claims(tables["claims"])),
        page.section(
            "Verdicts",
            *(
                page.paragraph(title) + page.table(*_tally(cells))
                for title, cells in _measured_and_recomputed(tables["comparison"])
            ),
            page.definitions(MEANINGS.items()),
        ),
        page.section("Protocol", *map(page.paragraph, protocol), _frame(tables["datasets"])),
        page.section("Plots", *_plots(folder, tables)),
    ]
    for title, cells in _sections(tables["comparison"]):
        parts.append(page.section(title, *_side_by_side(cells)))
    for name, (title, guide) in _OWN_TABLES.items():
        if name in tables:
            style = ".3%" if name == "gaps" else ".4f"
            parts.append(page.section(title, page.paragraph(guide), _frame(tables[name], style)))
    page.write_page(folder / "report.html", f"{_PAPERS[paper]}, reproduced", parts)


def _plots(folder: Path, tables: Tables) -> list[str]:
    if find_spec("matplotlib") is None:
        return [page.paragraph(_NO_PLOTS)]
    from linkmeans.validation.reproduction.comparison_plots import save_plots

    plots = save_plots(folder, tables)
    return [page.image(file.read_bytes(), "png", title) for file, title in plots]


def _sections(comparison: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The cells of each section, without the missing data sets."""
    measured = comparison.groupby(["table", "dataset"])["ours"].transform("count") > 0
    groups = dict(iter(comparison[measured].groupby(["table", "measure"])))
    return ((title, groups[key]) for key, title in TITLES.items() if key in groups)


def _measured_and_recomputed(comparison: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The two kinds of cell under their titles, as only the first says anything of the methods."""
    for recomputed, cells in comparison.groupby("recomputed"):
        yield _RECOMPUTED_TITLE if recomputed else _MEASURED_TITLE, cells


def _tally(comparison: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    printed = comparison.dropna(subset="published")
    verdicts = dict.fromkeys(["matches", "within the spread", "differs", *printed["verdict"]])
    rows = [
        [table, measure, *(str((cells["verdict"] == verdict).sum()) for verdict in verdicts)]
        for (table, measure), cells in printed.groupby(["table", "measure"], sort=False)
    ]
    return ["table", "measure", *verdicts], rows


def _claims(claims: pd.DataFrame) -> Iterator[str]:
    for claim in claims.itertuples():
        yield page.definitions([(claim.verdict, claim.claim)]) + page.paragraph(claim.evidence)


def _side_by_side(cells: pd.DataFrame) -> Iterator[str]:
    """A block of three lines for each data set: the paper's values, ours, and the verdicts."""
    methods = list(cells["method"].unique())
    rows = []
    for name, block in cells.groupby(case_names(cells), sort=False):
        block = block.set_index("method").loc[methods]
        verdicts = block["verdict"].where(block["published"].notna(), "")
        spreads = [f" ± {sd:.4f}" if pd.notna(sd) else "" for sd in block["sd"]]
        ours = [_text(value) + spread for value, spread in zip(block["ours"], spreads, strict=True)]
        rows += [
            [name, "paper", *map(_text, block["published"])],
            ["", "ours", *ours],
            ["", "", *(verdicts + block["must_match"].map({True: " *", False: ""}))],
        ]
    yield page.table(["data set", "", *methods], rows)
    if cells["must_match"].any():
        yield page.paragraph("* This cell must match.")
    noted = cells[cells["note"] != ""]
    for note, block in noted.groupby("note", sort=False):
        only = " " + block["method"] if block["method"].nunique() == 1 else ""
        where = ", ".join((case_names(block) + only).unique())
        yield page.paragraph(note if len(block) > len(cells) / 2 else f"{where}: {note}")


def _frame(table: pd.DataFrame, style: str = ".4f") -> str:
    rows = [[_text(value, style) for value in row] for row in table.astype(object).to_numpy()]
    return page.table([name.replace("_", " ") for name in table], rows)


def _text(value: Any, style: str = ".4f") -> str:
    if pd.isna(value):
        return ""
    return format(value, style) if isinstance(value, float) else str(value)
