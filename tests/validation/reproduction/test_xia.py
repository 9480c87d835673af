from itertools import product

import pandas as pd
import pytest

from linkmeans.validation import published_table
from linkmeans.validation.reproduction.xia import assess_xia
from linkmeans.validation.reproduction.xia_trials import INDICES, NAMES_BY_METRIC

PUBLIC = [
    name for name in published_table("xia_objective")["dataset"].unique() if name != "protein"
]


def made_up_runs(datasets, draws, sse_of_cuts):
    """The other methods end at an SSE of 2, and a lower SSE has the better indices."""
    fits = [("euclidean", "em_rca", 2), ("euclidean", "wekaut", 2)]
    for metric, names in NAMES_BY_METRIC.items():
        fits += [(metric, names.cop, 2), (metric, names.cuts, sse_of_cuts)]
    same = {"setting": 1, "start": 0, "initial_sse": 4, "cpu_s": 1}
    same |= {"lower_bound": None, "status": "feasible"}
    return pd.DataFrame(
        same
        | {"dataset": dataset, "draw": draw, "metric": metric, "method": method, "sse": sse}
        | dict.fromkeys(INDICES, 1 / sse)
        for dataset, draw, (metric, method, sse) in product(datasets, range(draws), fits)
    )


@pytest.mark.parametrize(
    ("datasets", "draws", "sse_of_cuts", "verdict"),
    [
        (PUBLIC, 9, 1, "held"),
        (PUBLIC, 9, 3, "not held"),
        (PUBLIC, 8, 3, "not decided"),
        (PUBLIC[1:], 9, 1, "not decided"),
        (PUBLIC[1:], 9, 3, "not decided"),
    ],
)
def test_claims_are_decided_by_all_public_sets(datasets, draws, sse_of_cuts, verdict):
    account = pd.DataFrame({"dataset": ["iris"], "note": ""})
    claims = assess_xia(made_up_runs(datasets, draws, sse_of_cuts), account)["claims"]
    assert claims["verdict"].tolist() == [verdict] * 4
