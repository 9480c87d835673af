"""``linkmeans verify``: recheck a certificate against the problem that the user states."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkmeans.cli import CHECK_FAILED, hints, method_options
from linkmeans.cli.cluster_counts import ClusterCounts
from linkmeans.cli.options import (
    INPUT_FILE,
    flag_of,
    input_options,
    json_option,
    load,
    metric_option,
)
from linkmeans.data.io.source import SIZE_OPTIONS, Source

if TYPE_CHECKING:
    from linkmeans.data.io.inputs import Inputs
    from linkmeans.validation.verification import Verification

_COLUMNS_SHOWN = 20


@click.command()
@click.option(
    "-k",
    "--clusters",
    "k",
    type=ClusterCounts(several=False),
    metavar="K",
    help="Number of clusters [the certificate's, which the verdict states].",
)
@input_options()
@metric_option
@click.option(
    "--certificate",
    "file",
    type=INPUT_FILE,
    required=True,
    help="The proof, as 'cluster --method exact --certificate' wrote it.",
)
@json_option
def verify(source: Source, k: int | None, metric: str | None, file: Path, as_json: bool) -> None:
    """Recheck a proof from the raw data and constraints.

    You state the problem: give the input options and --metric as they were given to 'cluster'.
    If the proof is for another problem, the options that differ are printed.
    """
    from linkmeans.data.certificate import Certificate
    from linkmeans.data.errors import InfeasibleConstraintsError
    from linkmeans.reporting.terminal import print_json, warn
    from linkmeans.validation.checker import InvalidCertificateError, require
    from linkmeans.validation.verification import verify_certificate

    method_options.files_in({"metric": metric})
    certificate = Certificate.load(file)
    n_clusters, inputs = k or certificate.n_clusters, None
    try:
        inputs = load(source)
        require(k or 1 <= n_clusters <= len(inputs.X), f"it is for {n_clusters} clusters")
        problem = inputs.problem(n_clusters, method_options.metric_matrix(metric, inputs))
        found = verify_certificate(problem, certificate)
    except ValueError as error:
        hint = hints.compare(certificate, source, k, metric, inputs)
        if isinstance(error, InfeasibleConstraintsError):
            if hint.add or hint.leave_out:
                warn(str(hint).strip())
            raise
        if not isinstance(error, InvalidCertificateError):
            raise ValueError(f"{error}{hint}") from error
        if as_json:
            figures = dict.fromkeys(("sse", "lower_bound", "gap"))
            options = {"options_to_add": hint.add, "options_to_leave_out": hint.leave_out}
            print_json({"valid": False, "reason": str(error), **figures, **options})
        warn(f"{error}{hint}")
        raise SystemExit(CHECK_FAILED) from None

    stated = _state_problem(inputs, n_clusters, k is not None, metric)
    if as_json:
        print_json({"valid": True, "n_clusters": n_clusters, **asdict(found), "problem": stated})
    else:
        _print_verdict(found, stated)


def _state_problem(inputs: "Inputs", k: int, k_given: bool, metric: str | None) -> dict[str, Any]:
    """All that defines the optimum, fit for JSON. What was not given is None."""
    source = inputs.source
    stated: dict[str, Any] = {
        "file": str(source.data),
        "sheet": source.sheet,
        "n_rows": len(inputs.X),
        "n_clusters": k,
        "n_clusters_from": "option" if k_given else "certificate",
        "columns": inputs.columns,
        "kinds": [feature.kind for feature in inputs.encoding.features],
        "ignored_rows": list(source.ignore_row),
        "standardize": source.standardize,
        "fill_missing": source.fill_missing,
        "weights": source.weights,
        "metric": metric,
        **{name: getattr(source, name) for name in SIZE_OPTIONS},
        "links": None,
        "groups": _count_values(source.groups, inputs.groups),
        "labels": _count_values(source.labels, inputs.partial_labels),
    }
    if inputs.links is not None:
        stated["links"] = {
            "file": " and ".join(map(str, inputs.links.paths)),
            "sheet": source.constraints_sheet,
            "id": source.id,
            "count_from": None if source.id else source.count_from or 0,
            "n_must_link": len(inputs.links.hard(True)),
            "n_cannot_link": len(inputs.links.hard(False)),
        }
    return stated


def _count_values(column: str | None, codes: Any) -> dict[str, Any] | None:
    if codes is None:
        return None
    known = codes[codes >= 0]
    return {"column": column, "n_values": len(set(known.tolist())), "n_rows": len(known)}


def _print_verdict(found: "Verification", stated: dict[str, Any]) -> None:
    from linkmeans.data.wording import show, show_gap
    from linkmeans.reporting.terminal import say

    k = stated["n_clusters"]
    say(f"Verified. The labels keep every constraint, and their SSE is {show(found.sse)}.")
    say(f"No valid clustering into {k} clusters has an SSE below {show(found.lower_bound)}.")
    say(f"Gap: {show_gap(found.gap)}.")
    if found.bound_ignores is not None:
        say(f"The bound leaves out the {found.bound_ignores}, so the true gap may be smaller.")
    say("\nThis holds for the following problem.")
    for title, text in _in_words(stated).items():
        say(f"{title:<12} {text}")


def _in_words(stated: dict[str, Any]) -> dict[str, str]:
    from linkmeans.data.errors import listing
    from linkmeans.data.wording import show

    columns = [
        name if kind == "numbers" else f"{name} ({kind})"
        for name, kind in zip(stated["columns"], stated["kinds"], strict=True)
    ]
    metric = stated["metric"]
    words = {
        "Clusters": f"k = {stated['n_clusters']}",
        "Data": f"{stated['n_rows']:,} rows of {_place(stated)}",
        "Columns": f"{len(columns):,}: {listing(columns, _COLUMNS_SHOWN)}",
        "Scaling": "standardized" if stated["standardize"] else "none",
        "Weights": f"column {stated['weights']}" if stated["weights"] else "none",
        "Metric": "Euclidean",
        "Links": "none",
        "Groups": "none",
        "Labels": "none",
    }
    if stated["n_clusters_from"] == "certificate":
        words["Clusters"] += ", taken from the certificate; give -k to demand your own"
    if stated["ignored_rows"]:
        words["Data"] += f", without row {listing(list(map(str, stated['ignored_rows'])))}"
    if stated["fill_missing"]:
        words["Data"] += ", with the column's mean in empty cells"
    if metric in method_options.LEARNERS:
        words["Metric"] = f"{metric}, learned again from these rows and constraints"
    elif metric == "cosine":
        words["Metric"] = "cosine, with the SSE of the rows scaled to length 1"
    elif metric == "geographic":
        words["Metric"] = "geographic, with the SSE in km²"
    elif metric not in (None, "euclidean"):
        words["Metric"] = f"from {metric}"
    if limits := [name for name in SIZE_OPTIONS if stated[name] is not None]:
        words["Sizes"] = " ".join(f"{flag_of(name)} {show(stated[name])}" for name in limits)
    if links := stated["links"]:
        counts = f"{links['n_must_link']:,} must-link, {links['n_cannot_link']:,} cannot-link"
        naming = f"column {links['id']}" if links["id"] else f"position from {links['count_from']}"
        words["Links"] = f"{counts}, from {_place(links)}, by {naming}"
    for title in ("Groups", "Labels"):
        if given := stated[title.lower()]:
            counts = f"{given['n_values']:,} on {given['n_rows']:,} rows"
            words[title] = f"{counts}, from column {given['column']}"
    return words


def _place(table: dict[str, Any]) -> str:
    return f"{table['file']}, sheet {table['sheet']}" if table["sheet"] else table["file"]
