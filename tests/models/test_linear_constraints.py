"""Size limits and side constraints in the formulations, against brute force."""

import numpy as np
import pytest

from linkmeans import Problem, models
from linkmeans.models.linear_constraints import coarsened
from linkmeans.models.step_lengths import misses_after_moves
from tests.limited import (
    keeps_limits,
    limited_problems,
    optimum_by_brute_force,
    valid_within_limits,
)
from tests.oracles import keeps, sse_by_definition

X = [[0.0], [1], [2], [10], [12]]
BUILDERS = {
    "integer_program": models.integer_program,
    "relaxation": models.relaxation,
    "reduced_relaxation": models.reduced_relaxation,
    "exact_milp": models.exact_milp,
    "colouring_model": models.colouring_model,
    "cut_lp": lambda problem: models.cut_lp_of_run(
        problem, [(np.zeros(len(problem.closures), int), 0.0)], 0
    ),
}


def barred(x):
    yield "last not in 0", x[4, 0] == 0
    yield 1e-9 * x[0, 1] + 1e-9 * x[1, 1] <= 1e-9


def random_labels(problem, seed, count=6):
    shape = count, len(problem.closures)
    return np.random.default_rng(seed).integers(problem.n_clusters, size=shape)


@pytest.mark.parametrize("name", BUILDERS)
def test_a_model_holds_exactly_the_valid_clusterings(name):
    verdicts = set()
    for seed, arguments, problem in limited_problems(range(40)):
        model = BUILDERS[name](problem)
        for labels in map(problem.closures.expand, random_labels(problem, seed)):
            models.load_labels(model, labels)
            valid = keeps(labels, **arguments) and keeps_limits(labels, **arguments)
            assert valid == (not models.violated_rows(model)), seed
            assert models.read_labels(model).tolist() == labels.tolist()
            verdicts.add(valid)
    assert verdicts == {True, False}


@pytest.mark.parametrize("name", BUILDERS)
def test_an_audit_gives_the_users_names_and_units(name):
    model = BUILDERS[name](Problem(X, 2, size_min=2, side_constraints=barred))
    models.load_labels(model, [1, 1, 1, 1, 0])
    found = [(each.row, each.amount, each.data_rows) for each in models.violated_rows(model)]
    assert found == [
        ("size[0]", 1, [0, 1, 2, 3, 4]),
        ("last not in 0", 1, [4]),
        ("barred[0]", pytest.approx(1e-9, rel=1e-9, abs=0), [0, 1]),
    ]
    assert "last not in 0" in models.model_text(model)
    model.limit.deactivate()
    assert models.violated_rows(model) == []


def test_symmetry_constraints_lose_no_optimum():
    n_partly_alike = 0
    for seed, arguments, problem in limited_problems(range(120), max_rows=6):
        partly_alike = 1 < len(set(problem.closures.first_alike)) < problem.n_clusters
        if seed >= 20 and not partly_alike:
            continue
        n_partly_alike += partly_alike
        optimum = optimum_by_brute_force(arguments)
        model = models.exact_milp(problem, symmetry=True)
        assert hasattr(model, "symmetry") or not partly_alike
        value = models.Backend().open(model).solve().value
        assert value == pytest.approx(optimum, abs=1e-6), seed
        colouring = models.colouring_model(problem, symmetry=True)
        assert (models.Backend().open(colouring).solve().value is None) == (optimum is None)
        if optimum is not None:
            labels = models.read_labels(model)
            assert sse_by_definition(labels, **arguments) == pytest.approx(optimum, abs=1e-6)
            for labels in valid_within_limits(arguments)[-3:]:
                models.load_labels(model, labels)
                assert models.violated_rows(model) == [], seed
    assert n_partly_alike > 5


def test_the_triangle_lp_and_a_cut_at_invalid_labels_are_refused():
    problem = Problem(X, 2, size_max=3)
    with pytest.raises(ValueError, match="cannot take size limits"):
        models.triangle_lp(problem)
    with pytest.raises(ValueError, match=r"the labels break size\[1\]"):
        models.cut_lp(problem, [0, 1, 1, 1, 1])


def test_the_coarse_form_rules_out_no_valid_clustering():
    rng = np.random.default_rng(0)
    for _ in range(30):
        table = rng.choice([-1, 1], (5, 2)) * 10.0 ** rng.integers(-9, 9, (5, 2))
        labels = rng.integers(2, size=5)

        def just_kept(x, table=table, labels=labels):
            yield sum(table[cell] * x[cell] for cell in x) == table[range(5), labels].sum()

        coarse = coarsened(Problem(X, 2, side_constraints=just_kept).linear_constraints)
        assert len(coarse.broken(labels)) == 0
        assert abs(coarse.matrix.data).max() < 1.1e6 * abs(coarse.matrix.data).min()


def test_the_misses_after_each_move_are_those_of_the_moved_labels():
    for seed, _, problem in limited_problems(range(30)):
        limits, (labels,) = problem.closures.linear_constraints, random_labels(problem, seed, 1)
        counts = misses_after_moves(limits, labels, np.sign)
        for (closure, cluster), count in np.ndenumerate(counts):
            moved = np.where(np.arange(len(labels)) == closure, cluster, labels)
            assert count == len(limits.broken(moved)), seed
