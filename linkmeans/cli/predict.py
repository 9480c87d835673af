"""``linkmeans predict``: new rows go into the clusters of a saved model."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkmeans.cli.options import INPUT_FILE, OUTPUT_FILE, input_options, json_option
from linkmeans.data.files import check_outputs
from linkmeans.data.io.source import READING_OPTIONS, Source

if TYPE_CHECKING:
    import pandas as pd

    from linkmeans.data.arrays import Ints
    from linkmeans.data.io.sheet import Sheet
    from linkmeans.estimators.saved_model import SavedModel

_ROWS_SHOWN = 20
_OWN_HELP = {
    "id": "The column that names the rows.",
    "use_row": "Say nothing of this row of the file, though it looks like a total.",
    "fill_missing": "Put the fitted means in empty cells, even if the fit did not.",
    "date_format": "How dates are written, if not as in the table that was clustered.",
}


@click.command()
@click.option(
    "--model", "model_file", type=INPUT_FILE, required=True, help="A file of cluster --save-model."
)
@input_options()
@click.option("--out", type=OUTPUT_FILE, help="Write your rows with a cluster column.")
@json_option
def predict(source: Source, model_file: Path, out: Path | None, as_json: bool) -> None:
    """Label the rows of DATA with the clusters of a saved model.

    DATA needs the columns that were clustered, in any order. For example:

    \b
      linkmeans cluster may.csv -k 4 --standardize --save-model groups.json
      linkmeans predict june.csv --model groups.json --out labelled.csv
    """
    check_outputs([out], [*source.paths, model_file])

    from linkmeans.data.io.row_ids import read_ids
    from linkmeans.data.io.writing import check_writable, cluster_columns, write_rows
    from linkmeans.estimators.saved_model import SavedModel
    from linkmeans.reporting.terminal import print_json, say, warn

    model = SavedModel.load(model_file)
    sheet = model.read(source)
    ids = None
    if source.id is not None:
        sheet.roles = {"--id": sheet.find(source.id, "--id")}
        sheet.refuse_errors(sheet.roles.values())
        ids = read_ids(sheet, sheet.roles["--id"])
    if out:
        check_writable(out, sheet)
    labels = model.label(sheet, source)

    tell = warn if as_json else say
    tell("\n".join(_account(model, sheet)))
    added = write_rows(out, sheet, cluster_columns(labels, model.label_names)) if out else None
    if as_json:
        print_json(_as_fields(model, sheet, ids, labels))
    else:
        _print_summary(model, sheet, ids, labels)
    if added:
        warn(f"Wrote {out}, adding {' and '.join(added)}.")
    elif not as_json:
        warn("Add --out FILE to save your rows with their clusters.")


def _adapt_input_options(command: click.Command) -> None:
    """Hide those that the model settles. They still parse, and are then explained."""
    of_a_fit = {field.name for field in fields(Source)}.difference(READING_OPTIONS)
    for option in command.params:
        if isinstance(option, click.Option):
            option.hidden = option.name in of_a_fit
            option.help = _OWN_HELP.get(option.name or "", option.help)


_adapt_input_options(predict)


def _account(model: "SavedModel", sheet: "Sheet") -> list[str]:
    from linkmeans.data.errors import listing
    from linkmeans.data.wording import counted

    rows = counted(len(sheet), "row")
    used = listing(model.columns, 20)
    return [f"Read {rows} of {sheet.path.name}. Columns used: {used}.", *sheet.notes]


def _sizes(model: "SavedModel", labels: "Ints") -> list[int]:
    import numpy as np

    return np.bincount(labels, minlength=model.n_clusters).tolist()


def _print_summary(
    model: "SavedModel", sheet: "Sheet", ids: "pd.Index | None", labels: "Ints"
) -> None:
    """Each row's cluster if the rows are few, and else each cluster's size."""
    from linkmeans.reporting.terminal import print_table, say

    columns: dict[str, Any]
    if len(labels) <= _ROWS_SHOWN:
        columns = {"File row": sheet.file_rows} if ids is None else {"Id": ids}
        columns["Cluster"] = labels
    else:
        columns = {"Cluster": range(model.n_clusters), "Rows": _sizes(model, labels)}
    if any(model.label_names):
        columns["Label"] = [model.label_names[cluster] for cluster in columns["Cluster"]]
    say()
    print_table(list(columns), zip(*columns.values(), strict=True))


def _as_fields(
    model: "SavedModel", sheet: "Sheet", ids: "pd.Index | None", labels: "Ints"
) -> dict[str, Any]:
    """The keys mean what they do for ``cluster``."""
    return {
        "method": model.method,
        "k": model.n_clusters,
        "sizes": _sizes(model, labels),
        "columns": model.columns,
        "notes": sheet.notes,
        "cluster_of_label": {name: at for at, name in enumerate(model.label_names) if name},
        "ids": None if ids is None else ids.to_numpy(),
        "labels": labels,
    }
