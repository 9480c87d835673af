import math

import numpy as np
import pytest
from scipy import stats

from linkmeans.validation.reproduction.verdicts import FEWEST_DRAWS, judge


@pytest.mark.parametrize(
    ("published", "values", "rule", "verdict"),
    [
        (0.51, [0.4, 0.6], {}, "matches"),
        (0.65, [0.4, 0.5, 0.6] * 3, {}, "within the spread"),
        (0.70, [0.4, 0.5, 0.6] * 3, {}, "differs"),
        (0.90, [0.5] * 9 + [0.9], {}, "within the spread"),
        (0.55, [0.4, 0.6] * 4, {}, "not decided"),
        (0.55, [0.4, 0.6] * 4 + [math.nan], {}, "not decided"),
        (0.90, [0.4, 0.6], {}, "not decided"),
        (0.52, [0.5], {}, "not decided"),
        (0.55, [0.4, 0.6], {"must_match": True}, "differs"),
        (0.55, [0.4, 0.6], {"must_match": True, "ours": 0.55}, "matches"),
        (0.90, [0.5], {"erratum": 0.7}, "known erratum"),
        (0.90, [0.5], {"erratum": 0.7, "must_match": True}, "differs"),
        (0.90, [0.7], {"erratum": 0.7, "must_match": True}, "known erratum"),
        (0.50, [], {}, "missing"),
        (math.nan, [0.5], {}, "not published"),
    ],
)
def test_verdict(published, values, rule, verdict):
    row = judge("t", "d", "m", published, values, measure="accuracy", tolerance=0.01, **rule)
    assert row["verdict"] == verdict


def test_the_fewest_draws_are_those_whose_spread_holds_nine_true_values_in_ten():
    def coverage(n):
        return 1 - 2 * stats.t.sf(2 / math.sqrt(1 + 1 / n), n - 1)

    assert coverage(FEWEST_DRAWS - 1) < 0.9 <= coverage(FEWEST_DRAWS)
    draws = np.random.default_rng(0).normal(size=(1000, 1 + FEWEST_DRAWS))
    cells = [judge("t", "d", "m", one, ours, measure="m", tolerance=0) for one, *ours in draws]
    share = np.mean([cell["verdict"] == "within the spread" for cell in cells])
    assert share == pytest.approx(coverage(FEWEST_DRAWS), abs=0.025)
