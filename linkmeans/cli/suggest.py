"""``linkmeans suggest``: the rows most worth labelling."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from linkmeans.algorithms.exemplars.selector_names import SELECTOR_NAMES
from linkmeans.cli.options import (
    OUTPUT_FILE,
    as_words,
    flag_of,
    input_options,
    json_option,
    load,
    seed_option,
)
from linkmeans.data.io.source import SIZE_OPTIONS, Source

if TYPE_CHECKING:
    from linkmeans.data.io.inputs import Inputs

_COLUMNS_SHOWN = 6
_LONGEST_CELL = 30  # characters; a vector has thousands
_ROWS_SHOWN_BESIDE_A_FILE = 20


@click.command()
@click.option(
    "-n", "count", type=click.IntRange(min=1), metavar="N", help="How many rows [5% of them]."
)
@input_options()
@click.option("--out", type=OUTPUT_FILE, help="Write your rows, with a label column to fill in.")
@json_option
@click.option(
    "--selector",
    type=click.Choice(SELECTOR_NAMES),
    default="k-centroid",
    help="How typical rows are found [k-centroid].",
)
@seed_option
def suggest(
    source: Source, count: int | None, out: Path | None, as_json: bool, selector: str, seed: int
) -> None:
    """Name the rows of DATA that are most worth labelling.

    They are typical rows from all over the data, with every column given the same say. With
    --labels they lie away from the rows that are labelled already. For example:

    \b
      linkmeans suggest stock.csv -n 20 --out todo.csv
      (fill in the column "label" where "suggested" says yes)
      linkmeans cluster todo.csv --labels label --method exemplar
    """
    for name in SIZE_OPTIONS:
        if getattr(source, name) is not None:
            raise click.UsageError(f"{flag_of(name)} is for 'cluster', and changes no suggestion.")
    inputs = load(source, out, units_matter=False)

    import numpy as np

    from linkmeans.algorithms.exemplars.finding import suggest_rows, usual_count
    from linkmeans.algorithms.runtime.progress import progress
    from linkmeans.data.io.writing import check_writable, write_rows
    from linkmeans.reporting.terminal import print_json, print_table, say, warn

    if out:
        check_writable(out, inputs.sheet)
    n = len(inputs.X)
    count = count or usual_count(n)
    with progress("suggest"):
        rows = suggest_rows(
            inputs.X,
            count,
            selector,
            partial_labels=inputs.partial_labels,
            constraints=inputs.constraints,
            sample_weight=inputs.sample_weight,
            random_state=seed,
        )
    if len(rows) < count:
        warn(f"Only {len(rows):,} rows were found that are distinct, typical and still unlabelled.")

    if as_json:
        ids = None if inputs.ids is None else [inputs.name(row) for row in rows]
        print_json({"rows": rows, "ids": ids, "file_rows": inputs.sheet.file_rows[rows]})
    else:
        shown = rows[:_ROWS_SHOWN_BESIDE_A_FILE] if out else rows
        print_table(
            [source.id or "position", "row of the file", *inputs.columns[:_COLUMNS_SHOWN]],
            _as_typed(inputs, shown),
        )
        if len(shown) < len(rows):
            say(f"... and {len(rows) - len(shown):,} more.")
    if not out:
        warn("Add --out FILE to get your rows with a column to fill in.")
        return
    added = {"suggested": np.where(np.isin(np.arange(n), rows), "yes", "").astype(object)}
    if source.labels is None:
        added["label"] = np.full(n, "", dtype=object)
    names = write_rows(out, inputs.sheet, added)
    labels = source.labels or names[1]
    warn(f"Wrote {out}. Fill in the column {labels} where {names[0]} says yes.")
    warn("Then run this, adding -k if there are more clusters than labels:")
    warn(f"  {_next_command(inputs, out, labels)}")


for _option in suggest.params:
    if isinstance(_option, click.Option) and _option.name in SIZE_OPTIONS:
        _option.hidden = True


def _as_typed(inputs: "Inputs", rows: Iterable[int]) -> Iterator[list[str]]:
    """Each row's name, its number in the file, and its first cells that are clustered."""
    from linkmeans.reporting.formatting import shorten

    sheet = inputs.sheet
    columns = [sheet.text(column) for column in inputs.features[:_COLUMNS_SHOWN]]
    file_rows = sheet.file_rows
    for row in rows:
        cells = [shorten(column[row], _LONGEST_CELL) for column in columns]
        yield [inputs.name(row), str(file_rows[row]), *cells]


def _next_command(inputs: "Inputs", out: Path, labels: str) -> str:
    """The ``cluster`` command that reads ``out`` with the same columns and links."""
    source = inputs.source_for(out)
    source = replace(source, labels=source.labels or labels)
    return shlex.join(["linkmeans", "cluster", str(out), "--method", "exemplar", *as_words(source)])
