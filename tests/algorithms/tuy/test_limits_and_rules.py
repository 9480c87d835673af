"""Tuy's loop under size limits and side constraints, and with a user's own cuts."""

import numpy as np
import pytest

from linkmeans import Problem, models, solve
from linkmeans.algorithms.tuy import remaining_region
from linkmeans.algorithms.tuy.sifted_limits import SiftedLimits
from linkmeans.algorithms.tuy.uncut_point import Rounding
from linkmeans.data.deadline import Deadline
from linkmeans.validation import enumerate_optimum
from tests.backends import blobs, need
from tests.limited import limited_problems, valid_within_limits
from tests.oracles import sse_by_definition

PROOF = {"max_cuts": None, "max_stalled_cuts": None}


def shares(n, k, scale=1.0):
    def fair(x):
        for j in range(k):
            excess = sum(scale * ((i % k == 0) - 1 / k) * x[i, j] for i in range(n))
            size = sum(scale * x[i, j] for i in range(n))
            yield excess <= 0.05 * size
            yield excess >= -0.05 * size

    return fair


def test_no_cut_at_any_valid_vertex_removes_a_better_clustering():
    n_forbidden = 0
    for seed, arguments, problem in limited_problems(range(60), max_rows=6):
        valid = valid_within_limits(arguments)
        sses = np.array([sse_by_definition(labels, **arguments) for labels in valid])
        valid = np.array([problem.closures.contract(labels) for labels in valid])
        for labels in valid[:: len(valid) // 4 + 1]:
            vertex = models.Vertex(problem.closures, labels)
            neighbours = (valid != labels).sum(axis=1) <= 1
            _, gamma = vertex.best_neighbour()
            assert gamma == pytest.approx(sses[neighbours].min(), abs=1e-8), seed
            scores = vertex.cut(gamma)[range(len(labels)), valid].sum(axis=1)
            assert (scores[sses < gamma - 1e-8] > 1).all(), seed
            free = problem.replace(size_min=None, size_max=None, side_constraints=None)
            n_forbidden += models.Vertex(free.closures, labels).best_neighbour()[1] < gamma - 1e-8
    assert n_forbidden > 20


@pytest.mark.parametrize("guess", ["good", "none"])
@pytest.mark.parametrize(
    ("k", "n_links", "limits"),
    [
        (2, 0, {"size_min": [150, 0]}),
        (2, 120, {"size_min": [130, 0]}),
        (3, 10, {"size_min": 80, "size_max": 80}),
        (3, 0, {"side_constraints": shares(240, 3, 1e-9)}),
        (3, 10, {"side_constraints": lambda x: [x[i, 1] == 0 for i in range(0, 240, 7)]}),
    ],
)
def test_sifting_gives_the_optimum_of_the_whole_lp(monkeypatch, k, n_links, limits, guess):
    monkeypatch.setattr(remaining_region, "_SMALL", 0)
    monkeypatch.setattr(remaining_region, "_FIRST_BATCH", 6)
    if guess == "none":
        monkeypatch.setattr(SiftedLimits, "guess_lagrangian", lambda _, cut, __: cut)
        monkeypatch.setattr(remaining_region, "_REUSE", 1)
    problem = blobs(240, k, n_links=n_links).replace(**limits)
    result = solve(problem, "tuy", max_cuts=3, random_state=0)
    values = [step.lp_value for step in result.history if step.stage == "cut"]
    whole = (models.cut_lp_of_run(problem, result.cuts, index) for index in range(3))
    assert values == pytest.approx([models.Backend().open(lp).solve().value for lp in whole])
    if guess == "good":
        assert result.figures["variables_given_to_solver"] < result.figures["variables_in_all"]


def test_a_back_end_without_duals_gets_the_whole_lp():
    problem = blobs(400, 3).replace(size_max=134)
    result = solve(problem, "tuy", max_cuts=1, solver=need("glpk").name, random_state=0)
    assert result.figures["variables_given_to_solver"] == 1200


def test_rounding_falls_back_on_the_solver_where_no_single_move_helps():
    problem = Problem(np.arange(6)[:, None], 2, sample_load=[7, 7, 7, 9, 9, 9], size_max=[21, 27])
    rounding = Rounding(problem, np.random.default_rng(0), Deadline(), models.Backend())
    rounding.assigner = lambda *_: np.array([0, 0, 1, 0, 1, 1])
    arguments = np.full((6, 2), 0.5), np.ones((6, 2)), np.empty((0, 6, 2)), np.repeat([0, 1], 3)
    assert rounding.uncut(*arguments, by_solver=False) is None
    assert rounding.uncut(*arguments, by_solver=True).tolist() == [0, 0, 0, 1, 1, 1]


def shorter_steps(vertex, gamma):
    return 1 / np.sqrt(vertex.step_lengths(gamma))


def test_a_rule_with_shorter_steps_proves_the_optimum_and_can_be_replayed():
    problem = blobs(6, 2, n_links=2)
    result = solve(problem, "tuy", cut_rule=shorter_steps, init="random", random_state=0, **PROOF)
    assert (result.status, result.figures["deeper_cuts"]) == ("optimal", 0)
    assert result.sse == pytest.approx(enumerate_optimum(problem).sse)
    options = {"proof": True, "symmetry": True, "cut_rule": shorter_steps}
    replayed = models.Backend().open(models.cut_lp_of_run(problem, result.cuts, 0, **options))
    assert replayed.solve().value == pytest.approx(result.history[1].lp_value)


@pytest.mark.parametrize("rule", [{}, PROOF])
def test_a_rule_with_longer_steps_proves_nothing(rule):
    result = solve(
        blobs(8, 2), "tuy", cut_rule=lambda vertex, gamma: vertex.cut(gamma) / 100, **rule
    )
    assert (result.status, result.stop_reason) == ("feasible", "no_uncut_point")
    assert (result.lower_bound, result.figures["deeper_cuts"]) == (None, 1)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (2, "must be a function"),
        (lambda *_: None, r"shape \(8, 2\)"),
        (lambda vertex, gamma: vertex.step_lengths(gamma), "finite"),
        (lambda *_: np.ones((8, 2)), "own cluster"),
    ],
)
def test_a_bad_rule_is_explained(rule, cause):
    with pytest.raises(ValueError, match=cause):
        solve(blobs(8, 2), "tuy", cut_rule=rule)
