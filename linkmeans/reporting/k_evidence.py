"""The evidence on k, as a table and as JSON."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from linkmeans.data.k_choice import KChoice
from linkmeans.data.wording import show
from linkmeans.reporting.terminal import print_table, say


def print_evidence(choice: KChoice) -> None:
    """One line for each k, and the reason for the choice."""
    print_table(*evidence_table(choice, show))
    say(f"{choice.reason}\n")


def evidence_table(
    choice: KChoice, write: Callable[[float], str]
) -> tuple[list[str], list[list[str]]]:
    """The header and a line for each k, whose SSE is given to ``write``."""
    has_links = any(entry.agreement is not None for entry in choice.evidence)
    headers = ["k", "SSE", "Elbow", "Silhouette"]
    if has_links:
        headers.append("Held-out links")
    rows = []
    for entry in choice.evidence:
        sse = show(None) if entry.sse is None else write(entry.sse)
        row = [str(entry.k), sse, _rounded(entry.elbow, 1), _rounded(entry.silhouette, 3)]
        if has_links:
            row.append(_rounded(entry.agreement, 3))
        rows.append([*row, "chosen" if entry.k == choice.k else entry.note])
    return [*headers, ""], rows


def evidence_fields(choice: KChoice | None) -> dict[str, Any]:
    """The keys that a choice of k adds to the JSON of ``cluster``."""
    if choice is None:
        return {"k_evidence": None, "k_reason": None}
    return {"k_evidence": list(map(asdict, choice.evidence)), "k_reason": choice.reason}


def _rounded(value: float | None, decimals: int) -> str:
    if value is None:
        return show(None)
    return f"{round(value, decimals) + 0.0:.{decimals}f}"  # Adding zero turns -0.0 into 0.0.
