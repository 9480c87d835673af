"""``linkmeans verify``: recheck a certificate from the raw files."""

from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import click

from linkmeans.cli import CHECK_FAILED
from linkmeans.cli.options import INPUT_FILE, input_options, json_option, load
from linkmeans.data.tables.source import Source


@click.command()
@input_options()
@click.option(
    "--certificate",
    "file",
    type=INPUT_FILE,
    required=True,
    help="The proof, as 'cluster --method exact --certificate' wrote it.",
)
@json_option
def verify(source: Source, file: Path, as_json: bool) -> None:
    """Recheck a proof from the raw data and constraints.

    The certificate records k, the columns, scaling, weights and metric, so only the files are
    needed. An input option that is given replaces the recorded one.
    """
    import numpy as np

    from linkmeans.data.certificate import Certificate
    from linkmeans.reporting.terminal import print_json, say, show, show_gap, warn
    from linkmeans.validation.checker import InvalidCertificateError, require
    from linkmeans.validation.verification import verify_certificate

    certificate = Certificate.load(file)
    k, weights, metric = certificate.n_clusters, certificate.sample_weight, certificate.metric
    source = _as_recorded(source, certificate.reading)
    try:
        inputs = load(source)
        n, d = len(certificate.labels), len(certificate.column_means)
        require(inputs.X.shape == (n, d), f"it is for {n} rows and {d} columns")
        if inputs.sample_weight is None and weights is not None:
            warn(f"The certificate's own row weights apply; they add up to {np.sum(weights):g}.")
            inputs.sample_weight = weights
        if metric is not None:
            warn("Distances are measured in the certificate's own metric.")
        found = verify_certificate(inputs.problem(k, metric), certificate)
    except InvalidCertificateError as error:
        if as_json:
            figures = dict.fromkeys(("sse", "lower_bound", "gap"))
            print_json({"valid": False, "reason": str(error), **figures})
        warn(str(error))
        raise SystemExit(CHECK_FAILED) from None
    if as_json:
        print_json({"valid": True, "n_clusters": k, **asdict(found)})
    else:
        say(f"Verified. The labels keep every constraint, and their SSE is {show(found.sse)}.")
        say(f"No valid clustering into {k} clusters has an SSE below {show(found.lower_bound)}.")
        say(f"Gap: {show_gap(found.gap)}.")


def _as_recorded(source: Source, reading: dict[str, Any]) -> Source:
    """``source``, with the recorded value of each option that was not given."""
    context = click.get_current_context()
    options = {option.name: option for option in context.command.params}
    recorded: dict[str, Any] = {}
    for field in fields(Source):
        name, value = field.name, reading.get(field.name)
        if (
            name in ("data", "constraints")
            or value is None
            or getattr(source, name) != field.default
        ):
            continue
        try:
            option = options[name]
            value = option.type_cast_value(context, value)
            recorded[name] = option.callback(context, option, value) if option.callback else value
        except (click.BadParameter, TypeError, AttributeError):
            raise ValueError(f"The certificate's record of the option {name} is damaged.") from None
    source = replace(source, **recorded)
    if source.constraints_sheet and source.constraints is None:
        return replace(source, constraints=source.data)
    return source
