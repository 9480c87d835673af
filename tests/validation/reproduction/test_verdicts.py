import math

import pytest

from linkmeans.validation.reproduction.verdicts import judge


@pytest.mark.parametrize(
    ("published", "values", "rule", "verdict"),
    [
        (0.51, [0.4, 0.6], {}, "matches"),
        (0.75, [0.4, 0.6], {}, "within the spread"),
        (0.80, [0.4, 0.6], {}, "differs"),
        (0.90, [0.5] * 9 + [0.9], {}, "within the spread"),
        (0.52, [0.5], {}, "differs"),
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
