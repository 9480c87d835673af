"""What guided clustering learned from the links, in the user's own columns."""

from typing import Any

from linkmeans.data.io.inputs import Inputs
from linkmeans.data.result import Result
from linkmeans.data.wording import counted
from linkmeans.reporting.formatting import percent

_COLUMNS_SHOWN = 5


def learning_facts(inputs: Inputs, result: Result) -> list[tuple[str, str]]:
    """Lines for the summary of a guided ``result``, by name."""
    model = result.model
    lines = []
    if model.answers:
        lines.append(("Answers", f"{len(model.answers):,}, {len(model.doubted_answers):,} doubted"))
    if model.held_out is not None:
        score = model.held_out
        words = (
            f"{percent(score.accuracy)} of {counted(score.n_links, 'link')} predicted; "
            f"always the commoner kind gives {percent(score.baseline)}"
        )
        lines.append(("Held out", words))
    shares = _column_shares(inputs, result)
    if shares is None:
        return [*lines, ("Learned", "nothing, for want of links or time; the search has clustered")]
    largest = sorted(zip(inputs.columns, shares, strict=True), key=lambda pair: -pair[1])
    named = [f"{name} {percent(share)}" for name, share in largest[:_COLUMNS_SHOWN]]
    return [*lines, ("What mattered", ", ".join(named))]


def learning_fields(inputs: Inputs, result: Result) -> dict[str, Any]:
    """The same for JSON, beyond the result's figures. Other methods have none."""
    if result.method != "guided":
        return {}
    score = result.model.held_out
    return {
        "held_out_links": 0 if score is None else score.n_links,
        "column_importances": _column_shares(inputs, result),
    }


def _column_shares(inputs: Inputs, result: Result) -> list[float] | None:
    """For each of the user's columns, of which categories and vectors are several in ``X``."""
    importances = result.model.column_importances
    if importances is None:
        return None
    return [float(importances[block].sum()) for block in inputs.encoding.blocks]
