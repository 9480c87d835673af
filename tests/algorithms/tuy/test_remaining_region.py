import numpy as np
import pytest

from linkmeans import Problem, models, solve
from linkmeans.algorithms.tuy import remaining_region
from linkmeans.data.deadline import Deadline
from linkmeans.models import contests, refusals
from linkmeans.validation import compare_solvers, enumerate_optimum
from tests.backends import blobs, need


def test_an_lp_value_a_hair_above_one_proves_nothing():
    problem = blobs(4, 2)
    for score, proves in (1 + 1e-8, False), (0.99, True):
        cut = np.zeros((4, 2))
        cut[:2, 1] = score / 2
        region = remaining_region.CutRegion(problem, need("highs"), Deadline(), proof=False)
        assert (region.cut_off(cut).point is None) == proves


@pytest.mark.parametrize(("k", "n_links"), [(2, 0), (2, 30), (2, 100), (3, 20), (3, 250)])
def test_sifting_gives_the_optimum_of_the_whole_lp(monkeypatch, k, n_links):
    monkeypatch.setattr(remaining_region, "_SMALL", 0)
    monkeypatch.setattr(remaining_region, "_FIRST_BATCH", 2)
    table = compare_solvers(blobs(150, k, n_links=n_links), ["highs"], max_cuts=8)
    assert len(table.lp_values[0]) == len(table.same_lp_values[0]) == 8
    assert table.lp_difference[0] < 1e-8


def check_sifting(problem, cuts, solver="highs"):
    """Solve (25) for each cut in turn, sifted on this solver and whole on HiGHS."""
    region = remaining_region.CutRegion(problem, need(solver), Deadline(), proof=False)
    whole = remaining_region.CutRegion(problem, need("highs"), Deadline(), False, sifting=False)
    p, q = problem.closures.cannot_link.T
    for cut in cuts:
        farthest = region.cut_off(cut)
        assert (farthest.point[p] + farthest.point[q] <= 1 + 1e-7).all()
        assert farthest.point.sum(axis=1) == pytest.approx(1)
        assert farthest.value == pytest.approx(whole.cut_off(cut).value)
    return region.work


@pytest.mark.parametrize(("solver", "passes"), [("highs", 20), ("highs", 1), ("glpk", 20)])
def test_candidates_and_halves_give_the_optimum_for_any_coefficients(monkeypatch, solver, passes):
    monkeypatch.setattr(remaining_region, "_SMALL", 0)
    monkeypatch.setattr(remaining_region, "_REUSE", 0)
    monkeypatch.setattr(contests, "_MAX_PASSES", passes)
    for seed, (k, n_links) in enumerate([(3, 25), (4, 20), (6, 40), (5, 120)]):
        rng = np.random.default_rng(seed)
        popular = rng.random((30, k)) * np.linspace(1, 0.3, k)
        tied = rng.integers(1, 3, (30, k)) / 2
        work = check_sifting(blobs(30, k, seed, n_links), [popular, tied], solver)
        assert 0 < work.variables_given_to_solver <= work.variables_in_all


def test_two_clusters_need_two_variables_for_a_component_of_the_links(monkeypatch):
    monkeypatch.setattr(remaining_region, "_SMALL", 0)
    monkeypatch.setattr(refusals, "MAX_MODEL_SIZE", 400)
    problem = blobs(60, 2, n_links=1500)
    result = solve(problem, "tuy", random_state=0)
    assert result.figures["variables_given_to_solver"] == 2
    first, second = result.history[1:]
    # The region is the line between a colouring and its mirror image. The first cut takes 1 off.
    assert second.lp_value == pytest.approx(first.lp_value - 1)


def test_only_the_crowded_component_is_levelled_and_the_solver_gets_the_others(monkeypatch):
    monkeypatch.setattr(contests, "MAX_CONTESTS", 40)
    crowd = blobs(60, 4, n_links=400).closures.cannot_link
    few = blobs(60, 4, n_links=20).closures.cannot_link
    links = np.vstack([crowd, 60 + few])
    problem = Problem(blobs(120, 4).X, 4, cannot_link=links)
    vertex = models.Vertex(problem.closures, np.arange(120) % 4)
    cut, inverse_steps = vertex.cut(vertex.sse), 1 / vertex.step_lengths(vertex.sse)
    assert (cut >= inverse_steps).all()
    assert (cut[:60] > inverse_steps[:60]).any()
    assert (cut[60:] == inverse_steps[60:]).all()
    assert not cut[range(120), vertex.labels].any()
    assert 0 < check_sifting(problem, [cut]).variables_given_to_solver <= 120


def test_many_links_stay_out_of_the_model_where_clusters_would_swap_without_a_contest(monkeypatch):
    monkeypatch.setattr(refusals, "MAX_MODEL_SIZE", 1000)
    X = np.tile([0, 10, 100, 110], 25) + np.random.default_rng(0).random(100)
    problem = Problem(X[:, None], 4, cannot_link=blobs(100, 4, n_links=1200).closures.cannot_link)
    result = solve(problem, "tuy", max_cuts=3, random_state=0)
    assert result.figures["solved_by_sifting_alone"] == 3
    assert result.timings["pyomo"] == result.timings["solver"] == 0 < result.timings["cuts"]


def test_levelled_cuts_prove_the_optimum(monkeypatch):
    monkeypatch.setattr(contests, "MAX_CONTESTS", 0)
    n_levelled = 0
    for seed, solver in enumerate(["highs", "glpk"]):
        problem = blobs(6, 3, seed, n_links=6)
        rule = {"max_cuts": None, "max_stalled_cuts": None, "solver": need(solver).name}
        result = solve(problem, "tuy", init="random", random_state=seed, **rule)
        assert result.status == "optimal"
        assert result.sse == pytest.approx(enumerate_optimum(problem).sse)
        for labels, gamma in result.cuts:
            vertex = models.Vertex(problem.closures, labels)
            n_levelled += (vertex.cut(gamma) > 1 / vertex.step_lengths(gamma)).any()
    assert n_levelled


def test_a_run_with_many_links_needs_no_whole_model_and_can_be_replayed(monkeypatch):
    problem = blobs(100, 8, n_links=400)
    with monkeypatch.context() as patch:
        patch.setattr(refusals, "MAX_MODEL_SIZE", 1000)
        result = solve(problem, "tuy", init="random", max_cuts=4, random_state=0)
        with pytest.raises(ValueError, match="size of the cut LP"):
            solve(problem, "tuy", max_cuts=None, max_stalled_cuts=None)
    assert result.sse < result.history[0].sse
    last = models.cut_lp_of_run(problem, result.cuts, 3)
    assert models.Backend().open(last).solve().value == pytest.approx(result.history[4].lp_value)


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
