"""The commands demo, model and check."""

import json
import re
import subprocess
import sys

import pytest

from tests import readers
from tests.commands import invoke

DATA = ["data.csv", "-k", "2", "--id", "name", "--constraints", "links.csv"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "data.csv": "name,x\nann,0\nbo,1\ncy,2\ndi,10\ned,12\n",
        "links.csv": "a,b,kind\nann,bo,must\nbo,cy,cannot\n",
        "odd.csv": "a,b,kind\nann,bo,cannot\nbo,cy,cannot\nann,cy,cannot\n",
        "valid.csv": "cluster\n0\n0\n1\n1\n1\n",
        "invalid.csv": "cluster\n0\n0\n0\n1\n1\n",
    }.items():
        (tmp_path / name).write_text(text)


def test_demo_ends_in_a_verified_proof():
    assert "Proved: no clustering" in invoke("demo")
    answer = invoke("demo", "--json", "--seed", "1")
    assert list(answer["methods"]) == ["cop", "tuy", "search", "exact"]
    assert answer["gap"] <= 1e-4
    assert all(line["sse"] >= answer["lower_bound"] for line in answer["methods"].values())


@pytest.mark.parametrize("name", ["1", "relaxation", "26", "cut-lp", "milp", "colouring"])
def test_model_prints_and_audits(name):
    assert "Constraint Declarations" in invoke("model", name, *DATA)
    assert invoke("model", name, *DATA, "--check", "valid.csv", "--json")["violated"] == []
    assert "cannot_link[" in invoke("model", name, *DATA, "--check", "invalid.csv", code=1)


@pytest.mark.parametrize("name", ["1", "milp", "colouring"])
def test_model_has_symmetry_rows_only_on_request(name):
    def has_them(*option):
        parts = invoke("model", name, *DATA, *option, "--json")["parts"]
        return any(part["name"] in ("symmetry", "clique") for part in parts)

    assert has_them("--symmetry")
    assert not has_them()
    assert "--symmetry is for" in invoke("model", "triangle", *DATA, "--symmetry", code=2)


def test_model_names_the_users_rows_and_gives_the_objective():
    answer = invoke("model", "integer", *DATA, "--check", "invalid.csv", "--json", code=1)
    assert answer["objective"] == pytest.approx(4)
    assert answer["violated"][0]["data_rows"] == ["bo", "cy"]


def test_model_exports_and_protects_its_inputs(tmp_path):
    invoke("model", "cut", *DATA, "--at", "valid.csv", "--out", "cut.lp")
    assert "max" in (tmp_path / "cut.lp").read_text()
    assert "Use .nl" in invoke("model", "1", *DATA, "--out", "one.lp", code=2)
    assert "an input" in invoke("model", "1", *DATA, "--out", "links.csv", code=2)
    assert "choose from" in invoke("model", "2", *DATA, code=2)


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("--constraints", "a,b,kind\nann,bo,must\n"),
        ("--check", "c\n0\n0\n1\n1\n1\n"),
        ("--metric", "2"),
    ],
)
@pytest.mark.parametrize("name", ["five.row", "five.col"])
def test_the_names_of_an_nl_file_replace_no_input(tmp_path, option, text, name):
    (tmp_path / name).write_text(text)
    assert "an input" in invoke("model", "1", *DATA, option, name, "--out", "five.nl", code=2)
    assert [path.name for path in tmp_path.glob("five.*")] == [name]
    assert (tmp_path / name).read_text() == text


def test_model_says_what_it_wrote():
    answer = invoke("model", "1", *DATA, "--out", "one.nl", "--json")
    assert answer["files"] == ["one.nl", "one.row", "one.col"]
    assert "minus the depth" in invoke("model", "cut", *DATA, "--out", "cut.mps")


def test_an_export_adds_nothing_to_the_json():
    """In a process of its own, as Pyomo's logger holds on to the real stdout."""
    command = [sys.executable, "-m", "linkmeans", "model", "milp", *DATA, "--out", "m.lp", "--json"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert json.loads(printed)["files"] == ["m.lp"]


@pytest.mark.parametrize("scale", [1e-6, 1e11])
def test_model_suggests_a_unit_in_which_solvers_are_right(tmp_path, scale):
    rows = zip(["ann", "bo", "cy", "di", "ed"], [0, 1, 2, 10, 12], strict=True)
    (tmp_path / "data.csv").write_text("name,x\n" + "".join(f"{a},{x * scale}\n" for a, x in rows))
    export = "model", "milp", *DATA, "--columns", "x", "--out", "five.mps"
    unit = re.search(r"Use --unit (\S+),", invoke(*export))[1]
    assert "Warning" not in invoke(*export, "--unit", unit)
    assert readers.highs(tmp_path / "five.mps") * float(unit) / scale**2 == pytest.approx(56.5)
    assert "--unit is for" in invoke("model", "cut", *DATA, "--unit", unit, code=2)


def test_check_and_model_take_a_metric(tmp_path):
    (tmp_path / "metric.csv").write_text("4\n")
    options = *DATA, "--metric", "metric.csv", "--json"
    assert invoke("check", *options)["objective"] == pytest.approx(4 * 56.5)
    assert invoke("check", *options, "--grade", "valid.csv")["sse"] == pytest.approx(4 * 56.5)
    learned = *DATA, "--metric", "rca", "--json"
    sse = invoke("cluster", *learned)["sse"]
    assert sse != pytest.approx(56.5)
    assert invoke("check", *learned)["objective"] == pytest.approx(sse)
    assert invoke("model", "milp", *learned, "--check", "valid.csv")["objective"] == pytest.approx(
        sse
    )
    assert "rca, mmc" in invoke("check", *DATA, "--metric", "nonesuch", code=2)


def test_check_compares_the_routes():
    assert "4 of them prove that 56.5 is optimal" in invoke("check", *DATA)
    assert invoke("check", *DATA, "--route", "milp", "--json")["proved_by"] == ["milp"]
    assert "ann" in invoke("check", *DATA[:-1], "odd.csv", code=3)


def test_check_grades_labels():
    answer = invoke("check", *DATA, "--grade", "valid.csv", "--json")
    assert (answer["sse"], answer["gap"]) == pytest.approx((56.5, 0), abs=1e-4)
    assert "(bo, cy)" in invoke("check", *DATA, "--grade", "invalid.csv", code=1)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--max-cuts", "many", "a whole number or none"),
        ("--set", "effort={[1]}", "effort must be"),
        ("--out", "rows.csv.bz2", "Use .csv"),
    ],
)
def test_odd_values_get_a_message(option, value, message):
    assert message in invoke("cluster", *DATA, option, value, code=2)


@pytest.fixture
def teams(tmp_path):
    """Without limits, di is alone. She also has half of the hours."""
    (tmp_path / "teams.csv").write_text("name,x,hours\nann,0,1\nbo,1,1\ncy,2,1\ndi,10,3\n")
    (tmp_path / "uneven.csv").write_text("team\n1\n1\n1\n0\n")
    return "teams.csv", "-k", "2", "--id", "name", "--columns", "x"


@pytest.mark.parametrize(
    ("limits", "optimum"),
    [
        (["--size-max", "2"], 32.5),
        (["--size-min", "2"], 32.5),
        (["--balance", "0"], 32.5),
        (["--size-max", "1, 3"], 2),
        (["--load", "hours", "--size-min", "4, 0"], 32.5),
    ],
)
def test_check_and_model_take_size_limits(teams, tmp_path, limits, optimum):
    answer = invoke("check", *teams, *limits, "--json")
    assert answer["agree"]
    assert answer["objective"] == pytest.approx(optimum)
    invoke("model", "milp", *teams, *limits, "--out", "teams.lp")
    assert readers.highs(tmp_path / "teams.lp") == pytest.approx(optimum)


def test_labels_that_break_size_limits_are_told_which(teams):
    grade = "check", *teams, "--grade", "uneven.csv"
    assert invoke(*grade, "--size-max", "1, 3", "--json")["valid"]
    assert invoke(*grade, "--size-max", "3, 1", "--json", code=1)["broken_size_limits"] == [
        {"cluster": 1, "first_row": "ann", "load": 3, "size_min": 0, "size_max": 1}
    ]
    assert re.search(r"1 +ann +3 +0 +2", invoke(*grade, "--size-max", "2", code=1))
    audit = "model", "milp", *teams, "--check", "uneven.csv", "--size-max", "2", "--json"
    assert [row["row"] for row in invoke(*audit, code=1)["violated"]] == ["size[1]"]


def test_routes_agree_on_limits_that_the_links_rule_out(teams, tmp_path):
    (tmp_path / "apart.csv").write_text("a,b\nann,bo\nann,cy\nann,di\n")
    printed = invoke("check", *teams, "--cannot-link", "apart.csv", "--size-max", "2", code=3)
    assert "4 of them prove that no clustering is valid" in printed
