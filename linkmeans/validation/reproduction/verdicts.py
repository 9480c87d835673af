"""The rule that sets a published value beside ours. It depends on no outcome."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

MATCHES = "matches"
WITHIN_SPREAD = "within the spread"
DIFFERS = "differs"
NOT_DECIDED = "not decided"
ERRATUM = "known erratum"
MISSING = "missing"
UNPUBLISHED = "not published"

# One more normal draw lies within two standard deviations of the mean of n with the probability
# P(|t| ≤ 2 / √(1 + 1/n)), where t has n − 1 degrees of freedom. That is 65% for two draws, and
# first reaches 90% at nine. Fewer can tell neither that a value fits nor that it differs.
FEWEST_DRAWS = 9

MEANINGS = {
    MATCHES: "Ours is within the cell's tolerance of the published value.",
    WITHIN_SPREAD: "The published value is within the range of our repetitions, or within two "
    "standard deviations of their mean.",
    DIFFERS: "Neither.",
    NOT_DECIDED: f"Too little to go by. A spread needs {FEWEST_DRAWS} repetitions, as with fewer "
    "it misses a true value more than one time in ten. A claim needs as many, on all its sets.",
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
    recomputed: bool = False,
    erratum: float | None = None,
    note: str = "",
) -> dict[str, Any]:
    """One row of the comparison.

    ``values`` holds one measurement for each repetition, and ``ours`` is their mean unless given.
    A cell that must match has no recourse to the spread. A ``recomputed`` cell follows from other
    published numbers, and so tests no method. ``erratum`` is the value that should have been
    printed; if such a cell must match, it must match that.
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
    elif must_match:
        verdict = DIFFERS
    elif len(sample) < FEWEST_DRAWS:
        verdict = NOT_DECIDED
    elif sample.min() <= published <= sample.max() or abs(mean - published) <= 2 * sd:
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
        "recomputed": recomputed,
    }
