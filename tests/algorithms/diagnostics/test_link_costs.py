import numpy as np
import pytest

from linkmeans import ConstrainedKMeans, Problem
from linkmeans.algorithms.diagnostics.link_costs import link_costs
from linkmeans.algorithms.runtime.monitor import Monitor
from tests.oracles import sse_by_definition, tiny_arguments, valid_labelings


def optimum(arguments):
    candidates = valid_labelings(**arguments)
    return min(((sse_by_definition(c, **arguments), c.tolist()) for c in candidates), default=None)


@pytest.mark.parametrize("quick", [True, False])
def test_no_saving_is_overstated(quick):
    priced = 0
    for seed in range(50 if quick else 15):
        arguments = tiny_arguments(seed, max_rows=5)
        if not (best := optimum(arguments)):
            continue
        problem = Problem(**arguments)
        result = Monitor().result("test", problem, np.array(best[1]), "proved")
        for cost in link_costs(problem, result, quick=quick):
            relaxed = dict(arguments)
            for kind in ("must", "cannot") if cost.kind == "row" else (cost.kind,):
                links = arguments[f"{kind}_link"]
                relaxed[f"{kind}_link"] = [ab for ab in links if not set(cost.rows) <= set(ab)]
            assert 0 < cost.saving <= best[0] - optimum(relaxed)[0] + 1e-6
            priced += 1
    assert priced > 5


BLOBS = np.random.default_rng(0).normal(np.repeat([[0, 0], [10, 0], [0, 10]], 20, axis=0))
CHAINS = [(row, row + 1) for row in range(59) if row % 20 < 14]


def costs_of(**links):
    return link_costs(ConstrainedKMeans(3, random_state=0).fit(BLOBS, **links), BLOBS)


@pytest.mark.parametrize(
    ("links", "kind", "rows"),
    [
        ({"must_link": [*CHAINS, (7, 27)]}, "must", (7, 27)),
        ({"must_link": [*CHAINS, (0, 14), (7, 38)]}, "must", (7, 38)),
        ({"must_link": CHAINS, "cannot_link": [(0, 20), (3, 17), (20, 40)]}, "cannot", (3, 17)),
        ({"must_link": [(0, 1), (1, 2)], "soft_must_link": [(2, 50, 99.0)]}, "must", (2, 50)),
        ({"must_link": [(45, 0, 1, 2, 3, 4)]}, "row", (45,)),
        ({"must_link": [*CHAINS, (1, 38), (9, 38)]}, "row", (38,)),
    ],
)
def test_the_wrong_link_comes_first(links, kind, rows):
    first = costs_of(**links)[0]
    assert (first.kind, first.rows) == (kind, rows)


def test_links_that_the_data_agrees_with_cost_nothing():
    assert costs_of(must_link=CHAINS, cannot_link=[(0, 20)]) == costs_of() == []
