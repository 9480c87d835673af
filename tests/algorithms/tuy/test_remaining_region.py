import numpy as np
import pytest

from linkmeans import solve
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


def test_the_figures_say_what_sifting_removed_and_it_can_be_switched_off():
    problem = blobs(400, 3)
    sifted, whole = (
        solve(problem, "tuy", max_cuts=1, sifting=sifting, random_state=0)
        for sifting in (True, False)
    )
    assert sifted.history[1].lp_value == pytest.approx(whole.history[1].lp_value)
    assert whole.figures == {
        "linear_programs": 1,
        "solved_by_sifting_alone": 0,
        "solver_calls": 1,
        "variables_in_all": 1200,
        "variables_given_to_solver": 1200,
    }
    removed = {"solved_by_sifting_alone": 1, "solver_calls": 0, "variables_given_to_solver": 0}
    assert sifted.figures == whole.figures | removed
