import numpy as np
import pyomo.environ as pyo
import pytest

from linkmeans import Problem, models
from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.models import load_labels, objective_value, violated_rows
from linkmeans.validation import enumerate_optimum
from tests.backends import tiny_problems
from tests.oracles import keeps, sse_by_definition, valid_labelings

CLUSTERING_MODELS = ["integer_program", "relaxation", "reduced_relaxation", "exact_milp"]
LINE = Problem([[0.0], [1], [5], [6], [20]], 3, must_link=[(0, 1)], cannot_link=[(2, 3)])


@pytest.mark.parametrize("name", CLUSTERING_MODELS)
def test_constraints_hold_exactly_at_valid_clusterings_where_the_objective_is_the_sse(name):
    for seed, arguments, problem in tiny_problems(range(40), soft=True):
        model, rng = getattr(models, name)(problem), np.random.default_rng(seed)
        for labels in rng.integers(problem.n_clusters, size=(4, problem.n_rows)):
            if rng.random() < 0.7:
                labels = labels[problem.constraints.first_rows][problem.constraints.closure_of]
            load_labels(model, labels)
            assert keeps(labels, **arguments) == (not violated_rows(model)), seed
            if keeps(labels, **arguments):
                expected = sse_by_definition(labels, **arguments) + problem.penalty(labels)
                assert objective_value(model) == pytest.approx(expected, abs=1e-7), seed


@pytest.mark.parametrize("name", [*CLUSTERING_MODELS, "triangle_lp"])
def test_an_empty_cluster_costs_nothing(name):
    model = getattr(models, name)(LINE)
    load_labels(model, [2, 2, 2, 1, 1])
    assert objective_value(model) == pytest.approx(14 + 98)
    assert violated_rows(model) == []


def test_violations_name_the_equation_and_the_rows():
    model = models.integer_program(LINE)
    load_labels(model, [0, 0, 1, 1, 2])
    (violation,) = violated_rows(model)
    assert (violation.row, violation.data_rows) == ("cannot_link[2,3,1]", [2, 3])
    assert violation.meaning.startswith("(1d)")


def test_a_split_closure_violates_its_assignment_constraint():
    model = models.reduced_relaxation(LINE)
    load_labels(model, [0, 1, 1, 2, 2])
    assert [violation.row for violation in violated_rows(model)] == ["assignment[0]"]


def test_misuse_is_explained():
    with pytest.raises(ValueError, match="load_labels first"):
        violated_rows(models.relaxation(LINE))
    with pytest.raises(ValueError, match="Expected 5 labels"):
        load_labels(models.relaxation(LINE), [0, 1])
    with pytest.raises(ValueError, match=r"from linkmeans\.models"):
        load_labels(pyo.ConcreteModel(), [0])
    with pytest.raises(ValueError, match="cannot-link between rows 2 and 3"):
        models.cut_lp(LINE, [0, 0, 1, 1, 2])
    with pytest.raises(ValueError, match="soft links"):
        models.cut_lp(Problem(LINE.X, 2, soft_must_link=[(0, 1, 1.0)]), [0, 0, 1, 1, 1])


@pytest.mark.parametrize("name", [*CLUSTERING_MODELS, "triangle_lp"])
def test_oversized_models_are_refused(name):
    with pytest.raises(ValueError, match="above the limit"):
        getattr(models, name)(Problem(np.zeros((5000, 2)), 1000))


def test_symmetry_constraints_need_a_shared_metric():
    unlike = Problem(LINE.X, 2, metric=[[[1.0]], [[4.0]]])
    assert hasattr(models.exact_milp(LINE, symmetry=True), "symmetry")
    assert not hasattr(models.exact_milp(unlike, symmetry=True), "symmetry")
    assert not hasattr(models.integer_program(unlike, symmetry=True), "symmetry")


FIVE = Problem([[0], [1], [2], [10], [12]], 2)


@pytest.mark.parametrize("capacities", [(2, 3), (3, 2)])
def test_a_constraint_that_tells_the_clusters_apart_keeps_the_optimum(capacities):
    model = models.exact_milp(FIVE)
    model.cap = pyo.Constraint(model.clusters, rule=lambda m, j: sum(m.y[:, j]) <= capacities[j])
    assert models.Backend().open(model).solve().value == pytest.approx(4)


def test_every_model_that_is_handed_out_takes_any_numbering_as_it_is():
    cuts = [(np.array([0, 0, 0, 1, 1]), 4.0)]
    built = [getattr(models, name)(FIVE) for name in [*CLUSTERING_MODELS, "colouring_model"]]
    for model in [*built, models.cut_lp_of_run(FIVE, cuts, 0, proof=True)]:
        load_labels(model, [1, 1, 1, 0, 0])
        assert (model.x if hasattr(model, "x") else model.y)[0, 1].value == 1
        assert violated_rows(model) == []


def test_an_audit_heeds_what_the_user_fixed_bounded_or_added():
    model = models.integer_program(FIVE)
    model.x[0, 0].fix(1)
    with pytest.raises(ValueError, match=r"x\[0,0\] = 0, but it is fixed at 1"):
        load_labels(model, [1, 1, 1, 0, 0])
    model.c[0, 0].fix(-2.0)  # the first row, as the origin is the third
    model.x[4, 1].setub(0)
    model.few = pyo.Constraint(expr=sum(model.x[:, 0]) <= 2)
    load_labels(model, [0, 0, 0, 1, 1])
    assert objective_value(model) == pytest.approx(5 + 2)
    assert [violation.row for violation in violated_rows(model)] == ["few", "x[4,1]"]


@pytest.mark.parametrize("name", CLUSTERING_MODELS)
def test_a_high_price_that_is_not_paid_leaves_the_objective_accurate(name):
    links = {"soft_must_link": [(0, 1, 1e17), (1, 2, 0.3)], "soft_cannot_link": [(3, 4, 0.1)]}
    problem = Problem(FIVE.X, 2, must_link=[(3, 4)], **links)
    model, labels = getattr(models, name)(problem), np.array([0, 0, 0, 1, 1])
    load_labels(model, labels)
    assert objective_value(model) == pytest.approx(4 + problem.penalty(labels))


def test_plain_pyomo_solves_the_milp_and_the_triangle_lp():
    optimum = enumerate_optimum(LINE).sse
    for build in (models.exact_milp, models.triangle_lp):
        model = build(LINE).clone()
        pyo.SolverFactory("highs").solve(model)
        assert objective_value(model) == pytest.approx(optimum)


@pytest.mark.parametrize("symmetry", [False, True])
def test_the_colouring_model_takes_any_numbering_of_a_valid_clustering(symmetry):
    model = models.colouring_model(LINE, symmetry=symmetry)
    for labels in valid_labelings(LINE.X, 3, must_link=[(0, 1)], cannot_link=[(2, 3)]):
        load_labels(model, labels)
        assert violated_rows(model) == []


def test_every_point_of_the_compiled_descent_is_feasible_in_26_with_the_same_objective():
    visited = 0
    for seed, arguments, problem in tiny_problems(range(300), max_rows=6):
        if not (labelings := valid_labelings(**arguments)):
            continue
        model, closures = models.reduced_relaxation(problem), problem.closures
        start, last = closures.contract(labelings[seed % len(labelings)]), None
        for moves in range(100):
            labels, objective = Descent(closures).run(start, Monitor(), max_moves=moves)
            if np.array_equal(labels, last):
                break
            load_labels(model, closures.expand(labels))
            assert violated_rows(model) == []
            assert objective_value(model) == pytest.approx(objective, abs=1e-8), seed
            last, visited = labels, visited + 1
    assert visited > 400


@pytest.mark.parametrize("name", [*CLUSTERING_MODELS, "triangle_lp"])
def test_labels_are_read_back_unless_there_are_none(name):
    model = getattr(models, name)(LINE)
    with pytest.raises(ValueError, match="no clustering yet"):
        models.read_labels(model)
    load_labels(model, [0, 0, 1, 2, 1])
    assert models.read_labels(model).tolist() == [0, 0, 1, 2, 1]
    for variable in model.component_data_objects(pyo.Var):
        variable.set_value(1 / 3, skip_validation=True)
    with pytest.raises(ValueError, match="holds no clustering"):
        models.read_labels(model)


@pytest.mark.parametrize("metric", [None, [[2, 1], [1, 3]], [np.eye(2), [[2, 1], [1, 3]]]])
def test_centres_come_in_the_datas_own_coordinates(metric):
    X = np.array([[100.0, 7], [102, 9], [110, -3], [114, 5]])
    problem = Problem(X, 2, metric=metric, sample_weight=[1, 1, 3, 1])
    built = [getattr(models, name)(problem) for name in CLUSTERING_MODELS[:3]]
    for model in [*built, models.integer_program(problem, unit=0.01)]:
        load_labels(model, [1, 1, 0, 0])
        assert [pyo.value(entry) for entry in model.centre.values()] == pytest.approx(
            [111, -1, 101, 8]
        )
