from itertools import product

import numpy as np
import pandas as pd
import pytest

from linkmeans import load_dataset
from linkmeans.validation import published_table
from linkmeans.validation.reproduction.trials import Trial
from linkmeans.validation.reproduction.wang import ANCHORS, assess_wang
from linkmeans.validation.reproduction.wang_figures import label_ratio, labels_needed
from linkmeans.validation.reproduction.wang_trials import RADII, SCORES, SHARES, measure_anchor

TABLE5 = published_table("wang_table5").set_index(["dataset", "method"])["mean"]


@pytest.mark.parametrize("name", sorted({name for names, _ in ANCHORS.values() for name in names}))
def test_anchors_match_the_paper(shared, name):
    for row in Trial(measure_anchor, load_dataset(name, shared / "datasets"), 0, {}).run():
        names, tolerance = ANCHORS[row["method"]]
        if name in names:
            assert row["greedy"] == pytest.approx(TABLE5[name, row["method"]], abs=tolerance)


def runs_as_published(sign, repetitions=9):
    """Made-up runs that bear out every claim of the paper or, with a sign of -1, the opposite."""
    rows = []
    for ((dataset, method), mean), repetition in product(TABLE5.items(), range(repetitions)):
        harm = 0.001 * (repetition % 3) * (method == "constrained_em")
        mean += 0.001 * (method == "ecs_em")  # It only ties with EM on wdbc.
        doubt = 0.5 + harm - sign * 0.1 * (method == "ecs_em")
        seconds = 2 + sign * (method in ("cop_kmeans", "constrained_em"))
        fit = {"dataset": dataset, "method": method, "repetition": repetition, "cpu_s": seconds}
        places = [({"experiment": "anchor"}, 0)] * (repetition == 0) + [
            ({"experiment": "pairs"}, 0)
        ]
        for share in SHARES:
            place = {"experiment": "labels", "share": share, "n_labelled": 1000 * share}
            places.append((place | {"ambiguousness": doubt}, share - 0.05 - harm))
        if method == "ecs_em":
            places += [({"experiment": "radius", "radius": r}, 0.1 - abs(r - 0.2)) for r in RADII]
        rows += [fit | at | dict.fromkeys(SCORES, sign * (mean + gain)) for at, gain in places]
    return pd.DataFrame(rows)


@pytest.mark.parametrize("sign", [1, -1])
def test_claims_follow_the_measurements(sign):
    account = pd.DataFrame({"dataset": TABLE5.index.unique("dataset"), "majority_share": 0.5})
    verdicts = assess_wang(runs_as_published(sign), account)["claims"]["verdict"].tolist()
    # The first claim needs only one set on which constraints lose, and both signs have one.
    assert verdicts == ["held", *["held" if sign == 1 else "not held"] * 15]


@pytest.mark.parametrize("sign", [1, -1])
def test_claims_about_all_sets_are_not_decided_without_one_of_them(sign):
    runs = runs_as_published(sign).query("dataset != 'wilt'")
    account = pd.DataFrame({"dataset": runs["dataset"].unique(), "majority_share": 0.5})
    tables = assess_wang(runs, account)
    can_harm, cost_time, *others = tables["claims"].itertuples()
    assert can_harm.verdict == "held"  # One example shows it.
    assert cost_time.verdict == ("held" if sign == 1 else "not held")  # Table 3 lacks wilt.
    assert {claim.verdict for claim in others} == {"not decided"}
    assert all(claim.evidence.endswith("Not run: wilt.") for claim in others)
    assert set(tables["comparison"].query("dataset == 'all' and not recomputed")["verdict"]) == {
        "not decided"
    }


def test_claims_are_not_decided_by_a_few_repetitions():
    account = pd.DataFrame({"dataset": TABLE5.index.unique("dataset"), "majority_share": 0.5})
    claims = assess_wang(runs_as_published(1, repetitions=2), account)["claims"]
    assert claims["verdict"].tolist() == ["held", *["not decided"] * 15]


def test_labels_needed_interpolates_to_the_accuracy_that_both_reach():
    curves = {"constrained_em": [0.5, 0.6, 0.8], "ecs_em": [0.7, 0.9, 0.85]}
    points = pd.DataFrame(curves, index=pd.Index([10, 20, 40], name="n_labelled"))
    points = points.reset_index().melt("n_labelled", var_name="method", value_name="accuracy")
    needed = labels_needed(points.assign(dataset="made up"))
    np.testing.assert_allclose(needed.iloc[0, 1:].tolist(), [0.8, 40, 15])
    assert label_ratio(needed) == pytest.approx(40 / 15)
