import pyomo.environ as pyo
import pytest

from linkmeans import Problem, models, solve
from linkmeans.models.export_names import DistinctNames, plain_name
from tests import readers
from tests.limited import limited_problems, optimum_by_brute_force
from tests.readers import each_reading

PROBLEM = Problem([[0.0], [1], [5], [6]], 2, must_link=[(0, 1)], cannot_link=[(2, 3)])
SIX = Problem([[0.0], [1], [5], [6], [9], [2.5]], 2, must_link=[(0, 1)], cannot_link=[(2, 3)])
ODD_CYCLE = Problem([[0], [1], [2]], 2, cannot_link=[(0, 1), (1, 2), (0, 2)])


def later_cut():
    cuts = solve(SIX, "tuy", max_cuts=3, random_state=0).cuts
    return models.cut_lp_of_run(SIX, cuts, -1, proof=True, symmetry=True)


def with_bounds_of_every_kind():
    """Each added variable rests at a bound. Some have the names of keywords."""
    model = models.exact_milp(SIX)
    model.y[0, 0].fix(1)
    model.y[3, 1].setub(0)
    model.free = pyo.Var()
    model.end = pyo.Var(bounds=(None, -2))
    model.st = pyo.Var(bounds=(-5, -2))
    model.bin = pyo.Var(domain=pyo.Integers)
    model.BOUND = pyo.Var(domain=pyo.NonNegativeIntegers)
    model.ranged = pyo.Constraint(expr=(-3.5, model.free + 1, 7))
    model.whole = pyo.Constraint(expr=(-2.5, model.bin, 7))
    model.above_one = pyo.Constraint(expr=model.BOUND <= 7.5)
    model.sse.expr += model.free - model.end + model.st + model.bin - model.BOUND
    return model


def maximising_with_a_constant():
    model = models.exact_milp(SIX)
    model.sse.deactivate()
    model.gain = pyo.Objective(expr=100 - model.sse.expr, sense=pyo.maximize)
    return model


def with_an_impossible_constant():
    model = models.colouring_model(SIX)
    model.never = pyo.Constraint(expr=0 * model.y[0, 0] >= 1)
    return model


LINEAR_MODELS = {
    "milp": lambda: models.exact_milp(SIX),
    "soft links and weights": lambda: models.exact_milp(
        SIX.replace(soft_must_link=[(0, 4, 3.0), (2, 3, 1.5)], sample_weight=[1, 2, 0, 1, 30, 1]),
        symmetry=True,
    ),
    "triangle": lambda: models.triangle_lp(SIX),
    "constant objective": lambda: models.triangle_lp(Problem([[0], [1]], 1, must_link=[(0, 1)])),
    "colouring": lambda: models.colouring_model(SIX, symmetry=True),
    "feasible only in fractions": lambda: models.colouring_model(ODD_CYCLE),
    "cut": lambda: models.cut_lp(SIX, [0, 0, 0, 1, 1, 0]),
    "later cut": later_cut,
    "bounds": with_bounds_of_every_kind,
    "maximum": maximising_with_a_constant,
    "impossible constant": with_an_impossible_constant,
}


@pytest.fixture(scope="module", params=LINEAR_MODELS)
def solved(request):
    """A model, and its optimum in this process. That is None if it is infeasible."""
    build = LINEAR_MODELS[request.param]
    return build(), models.Backend().open(build()).solve().value


@each_reading
def test_other_solvers_find_the_same_optimum(solved, reader, suffix, tmp_path, caplog):
    model, optimum = solved
    (objective,) = model.component_data_objects(pyo.Objective, active=True)
    if suffix == ".mps" and not objective.is_minimizing():
        optimum = -optimum
    models.write_model(model, tmp_path / f"model{suffix}")
    assert not caplog.records  # Pyomo would print them to stdout.
    assert reader(tmp_path / f"model{suffix}") == pytest.approx(optimum)


@each_reading
def test_limits_give_the_optimum_of_brute_force(limited_files, reader, suffix):
    for stem, optimum in limited_files:
        assert reader(stem.with_suffix(suffix)) == pytest.approx(optimum, abs=1e-6), stem


@pytest.fixture(scope="module")
def limited_files(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("limited"), []
    for seed, arguments, problem in limited_problems(range(10), max_rows=6):
        for suffix in ".lp", ".mps", ".nl":
            models.write_model(models.exact_milp(problem), folder / f"{seed}{suffix}")
        found.append((folder / str(seed), optimum_by_brute_force(arguments)))
    return found


AWKWARD_NAMES = [
    *("a b", "a_b", "a\tb", "'a' \"b\"", "x\nEnd\r\n", "\\* comment *\\", "+ 3 y(0_0) >= 1", ""),
    *("Zoë", "Zoe", "女", "男", "\u2028\x00\udc80", "long" * 500, "long" * 500 + "er", "ü" * 600),
]  # fmt: skip


def with_awkward_names():
    """Constraint i keeps row i in the cluster that costs most, and is of each kind in turn."""
    n = len(AWKWARD_NAMES)

    def named(x):
        for i, name in enumerate(AWKWARD_NAMES):
            inside = x[i, 1]
            yield name, [inside == 1, inside >= 1, -inside <= -1, (1, inside, 2)][i % 4]

    model = models.colouring_model(Problem([[i] for i in range(n)], 2, side_constraints=named))
    model.nothing.expr = sum(2**i * model.y[i, 1] for i in range(n))
    return model


@each_reading
def test_no_name_corrupts_a_file_or_loses_its_constraint(tmp_path, reader, suffix):
    models.write_model(with_awkward_names(), tmp_path / f"names{suffix}")
    assert reader(tmp_path / f"names{suffix}") == 2 ** len(AWKWARD_NAMES) - 1


def test_awkward_names_keep_to_their_lines(tmp_path):
    model = with_awkward_names()
    models.write_model(model, tmp_path / "names.nl")
    names = (tmp_path / "names.row").read_text(encoding="utf-8").splitlines()
    assert len(set(names)) == len(names) == model.nconstraints() + 1
    assert {"limit[a b]", "limit[女]"} < set(names)
    models.write_model(model, tmp_path / "names.txt")
    text = (tmp_path / "names.txt").read_text(encoding="utf-8")
    assert "女" in text
    assert "\x00" not in text


def fair(x):
    yield x[2, 0] + x[4, 0] == 1
    yield "Zoë's team", (1, x[3, 1] + x[4, 1] + x[5, 1], 2)


LIMITED = SIX.replace(size_max=4, side_constraints=fair)


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("name", ["exact_milp", "colouring_model"])
def test_limits_are_named_in_linear_files(tmp_path, name, suffix):
    models.write_model(getattr(models, name)(LIMITED), tmp_path / f"model{suffix}")
    names = readers.read_with_highs(tmp_path / f"model{suffix}").getLp().row_names_
    assert {name for name in names if "limit" in name} == {
        *("c_u_limit(size(0))_", "c_u_limit(size(1))_", "c_e_limit(fair(0))_"),
        *("r_l_limit(Zoes_team)_", "r_u_limit(Zoes_team)_"),
    }


@pytest.mark.parametrize("name", ["integer_program", "relaxation", "reduced_relaxation"])
def test_limits_are_named_in_nl_files(tmp_path, name):
    model = getattr(models, name)(LIMITED)
    models.write_model(model, tmp_path / "model.nl")
    names = (tmp_path / "model.row").read_text(encoding="utf-8").splitlines()
    named = [model.find_component(name).index() for name in names if name.startswith("limit")]
    assert named == ["size[0]", "size[1]", "fair[0]", "Zoë's team"]


@pytest.mark.parametrize("suffix", [".lp", ".mps", ".nl"])
def test_writing_leaves_the_model_as_it_was(tmp_path, suffix):
    model = models.cut_lp(SIX, [0, 0, 0, 1, 1, 0])
    before = models.model_text(model)
    models.write_model(model, tmp_path / f"cut{suffix}")
    assert models.model_text(model) == before


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("cannot_link[2,3,0]", "cannot_link(2_3_0)"),
        ("limit['size[0]']", "limit(size(0))"),
        ("Zoë: ≤ 5", "Zoe___u2264_5"),
        ("End", "_End"),
        ("1st", "_1st"),
        ("'", "_"),
    ],
)
def test_plain_names(name, plain):
    assert plain_name(name) == plain


def test_a_numbered_name_takes_no_other_name():
    names = DistinctNames()
    assert [names.claim(name) for name in ("a_2", "a", "a", "a_3")] == ["a_2", "a", "a_3", "a_3_4"]


def test_an_nl_file_has_its_names_beside_it(tmp_path):
    model = models.integer_program(PROBLEM)
    models.write_model(model, tmp_path / "one.nl")
    rows, columns = ((tmp_path / name).read_text().split() for name in ("one.row", "one.col"))
    constraints = [part.name for part in model.component_data_objects(pyo.Constraint)]
    assert (sorted(rows[:-1]), rows[-1]) == (sorted(constraints), "sse")
    assert sorted(columns) == sorted(part.name for part in model.component_data_objects(pyo.Var))

    scip = readers.read_with_scip(tmp_path / "one.nl")
    (apart,) = (row for row in scip.getConss() if row.name == "cannot_link[2,3,1]")
    assert set(scip.getValsLinear(apart)) == {"x[2,1]", "x[3,1]"}
    assert readers.scip(tmp_path / "one.nl") == pytest.approx(14, rel=1e-4)


def test_the_files_of_an_nl_model_are_written_all_or_none(tmp_path, monkeypatch):
    model = models.exact_milp(PROBLEM)
    (tmp_path / "old.nl").write_text("kept")
    (tmp_path / "blocked.col").mkdir()
    with pytest.raises(ValueError, match=r"blocked\.col: it is not an ordinary file"):
        models.write_model(model, tmp_path / "blocked.nl")

    def fail_at_the_columns(_, name):
        if name.startswith("Z["):
            raise OSError("No space left on device")
        return name

    monkeypatch.setattr(DistinctNames, "claim", fail_at_the_columns)
    with pytest.raises(OSError, match="No space"):
        models.write_model(model, tmp_path / "old.nl")
    assert {path.name for path in tmp_path.iterdir()} == {"old.nl", "blocked.col"}
    assert (tmp_path / "old.nl").read_text() == "kept"


def test_a_changed_model_that_no_solver_could_read_is_refused(tmp_path):
    model = models.exact_milp(PROBLEM)
    model.product = pyo.Constraint(expr=model.y[0, 0] * model.y[1, 0] == 0)
    with pytest.raises(ValueError, match="nonlinear in product"):
        models.write_model(model, tmp_path / "model.mps")
    model.sse.deactivate()
    with pytest.raises(ValueError, match="0 active objectives"):
        models.write_model(model, tmp_path / "model.nl")


@pytest.mark.parametrize("name", ["integer_program", "relaxation", "reduced_relaxation"])
def test_nonlinear_models_are_written_as_nl_only(tmp_path, name):
    model = getattr(models, name)(PROBLEM)
    with pytest.raises(ValueError, match=r"nonlinear.*Use \.nl"):
        models.write_model(model, tmp_path / "model.lp")
    with pytest.raises(ValueError, match="must end in"):
        models.write_model(model, tmp_path / "model.csv")
    models.write_model(model, tmp_path / "model.nl")
    assert {path.name for path in tmp_path.iterdir()} == {"model.nl", "model.row", "model.col"}
    assert (tmp_path / "model.nl").read_text().startswith("g3")


def test_the_text_carries_the_equation_numbers():
    text = models.model_text(models.integer_program(PROBLEM))
    assert all(f"(1{letter})" in text for letter in "abcde")
    assert "x[2,0] + x[3,0]" in text
