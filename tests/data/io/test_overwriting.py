"""No command overwrites labels that a person typed, and each may rewrite its own output."""

import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans.cli import main

SUGGEST = "suggest pebbles.csv -n 3 --out todo.csv"
CLUSTER = "cluster pebbles.csv -k 3 --out todo.csv"


@pytest.fixture(autouse=True)
def _beside_the_pebbles(cases, tmp_path, monkeypatch):
    shutil.copy(cases / "pebbles.csv", tmp_path)
    monkeypatch.chdir(tmp_path)


def run(command, exit_code=0):
    done = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return done.output


def type_in(name, column, label="small", **dialect):
    table = pd.read_csv(name, dtype=str)
    table.loc[4, column] = label
    table.to_csv(name, index=False, **dialect)


def refused(command, name="todo.csv"):
    before = Path(name).read_bytes()
    message = run(command, exit_code=2)
    assert Path(name).read_bytes() == before
    return " ".join(message.split())


@pytest.mark.parametrize("command", [SUGGEST, CLUSTER])
@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "encoding": "utf-16"}])
def test_typed_labels_are_kept(command, dialect):
    run(SUGGEST)
    type_in("todo.csv", "label", **dialect)
    assert "'small' in row 6, column label" in refused(command)


def test_labels_typed_into_a_workbook_are_kept():
    openpyxl = pytest.importorskip("openpyxl")
    command = SUGGEST.replace("todo.csv", "todo.xlsx")
    run(command)
    book = openpyxl.load_workbook("todo.xlsx")
    book.active["E3"] = 2
    book.save("todo.xlsx")
    assert "row 3" in refused(command, "todo.xlsx")


@pytest.mark.parametrize("command", [SUGGEST + " --labels known", CLUSTER + " --ignore known"])
def test_labels_typed_into_the_users_own_column_are_kept(command):
    pd.read_csv("pebbles.csv").assign(known=["big"] + [""] * 23).to_csv("pebbles.csv", index=False)
    run(SUGGEST + " --labels known")
    type_in("todo.csv", "known")
    assert "column known" in refused(command)


@pytest.mark.parametrize("column", ["verdict", "cluster"])
def test_labels_typed_beside_or_over_clusters_are_kept(column):
    run(CLUSTER)
    type_in("todo.csv", column)
    assert f"column {column}" in refused(CLUSTER)


@pytest.mark.parametrize("first", [SUGGEST, CLUSTER])
def test_untouched_output_is_replaced_even_after_copying(first):
    run(first)
    run(SUGGEST)
    Path("todo.csv").write_bytes(Path("todo.csv").read_bytes())
    run(CLUSTER)
    assert list(pd.read_csv("todo.csv"))[-1] == "cluster"


def test_untouched_output_is_replaced_after_the_inputs_labels_changed():
    run(SUGGEST)
    command = "cluster todo.csv -k 3 --labels label --out out.csv"
    for label in "small", "tiny":
        type_in("todo.csv", "label", label)
        run(command)
    assert pd.read_csv("out.csv").label[4] == "tiny"
