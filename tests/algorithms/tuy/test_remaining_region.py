import numpy as np
import pytest

from linkmeans.algorithms.tuy import remaining_region
from linkmeans.data.deadline import Deadline
from linkmeans.validation import compare_solvers
from tests.backends import blobs, need


def test_an_lp_value_a_hair_above_one_proves_nothing():
    problem = blobs(4, 2)
    for score, proves in (1 + 1e-8, False), (0.99, True):
        cut = np.zeros((4, 2))
        cut[:2, 1] = score / 2
        region = remaining_region.CutRegion(problem, need("highs"), Deadline(), binary=False)
        assert (region.cut_off(cut).point is None) == proves


@pytest.mark.parametrize(("k", "n_links"), [(2, 0), (2, 60), (3, 40), (3, 500)])
def test_sifting_gives_the_optimum_of_the_whole_lp(monkeypatch, k, n_links):
    monkeypatch.setattr(remaining_region, "_SMALL", 0)
    monkeypatch.setattr(remaining_region, "_FIRST_BATCH", 2)
    table = compare_solvers(blobs(300, k, n_links=n_links), ["highs"], max_cuts=8)
    assert len(table.lp_values[0]) == len(table.same_lp_values[0]) == 8
    assert table.lp_difference[0] < 1e-8
