"""The rule that sets a published value beside ours. It depends on no outcome."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

MATCHES = "matches"
WITHIN_SPREAD = "within the spread"
DIFFERS = "differs"
ERRATUM = "known erratum"
MISSING = "missing"
UNPUBLISHED = "not published"

MEANINGS = {
    MATCHES: "Ours is within the cell's tolerance of the published value.",
    WITHIN_SPREAD: "The published value is within the range of our repetitions, or within two "
    "standard deviations of their mean.",
    DIFFERS: "Neither.",
    ERRATUM: "The published value is a misprint or a slip; the note gives the right one.",
    MISSING: "The data set could not be had.",
    UNPUBLISHED: "The paper has no readable value, or the method is ours.",
}

FOUR_DECIMALS = 5e-5
ONE_POINT = 0.01  # of an accuracy or an index; for an objective ratio, as a share of its value
TIME_NOTE = "The published time is from another machine and another implementation."


def judge(
    table: str,
    dataset: str,
    method: str,
    published: float,
    values: Sequence[float] | pd.Series,
    *,
    measure: str,
    tolerance: float,
    setting: int | None = None,
    ours: float | None = None,
    must_match: bool = False,
    erratum: float | None = None,
    note: str = "",
) -> dict[str, Any]:
    """One row of the comparison.

    ``values`` holds one measurement for each repetition, and ``ours`` is their mean unless given.
    A cell that must match has no recourse to the spread. ``erratum`` is the value that should have
    been printed; if such a cell must match, it must match that.
    """
    sample = pd.Series(values, dtype=np.float64).dropna()
    mean, sd = sample.mean(), sample.std()
    ours = mean if ours is None else ours
    if math.isnan(ours):
        verdict = MISSING
    elif erratum is not None:
        verdict = DIFFERS if must_match and abs(ours - erratum) > tolerance else ERRATUM
    elif math.isnan(published):
        verdict = UNPUBLISHED
    elif round(abs(ours - published), 12) <= tolerance:
        verdict = MATCHES
    elif not must_match and (
        sample.min() <= published <= sample.max() or abs(mean - published) <= 2 * sd
    ):
        verdict = WITHIN_SPREAD
    else:
        verdict = DIFFERS
    return {
        "table": table,
        "dataset": dataset,
        "method": method,
        "published": published,
        "ours": ours,
        "verdict": verdict,
        "setting": setting,
        "measure": measure,
        "sd": sd,
        "low": sample.min(),
        "high": sample.max(),
        "repetitions": len(sample),
        "tolerance": tolerance,
        "must_match": must_match,
        "note": note,
    }
