"""The command solvers."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans.cli import main

DATA = ["data.csv", "-k", "2", "--id", "name", "--constraints", "links.csv"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "data.csv": "name,x\nann,0\nbo,1\ncy,2\ndi,10\ned,12\n",
        "links.csv": "a,b,kind\nann,bo,must\nbo,cy,cannot\n",
    }.items():
        (tmp_path / name).write_text(text)


def invoke(*arguments, code=0):
    outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert outcome.exit_code == code, outcome.output
    return json.loads(outcome.stdout) if "--json" in arguments else outcome.output


def test_solvers_lists_and_compares():
    assert invoke("solvers", "--list", "--json")["solvers"]["highs"]
    assert "back ends agree" in invoke("solvers", *DATA, "--out", "runs.csv")
    assert pd.read_csv("runs.csv").sse.tolist()[0] == pytest.approx(56.5)
    assert invoke("solvers", "--solver", "highs", "--json")["runs"][0]["problem"] == "iris"
    assert "nonesuch" in invoke("solvers", "--solver", "nonesuch", code=2)


def test_solvers_claims_no_agreement_without_an_lp():
    assert "nothing is shown to agree" in invoke("solvers", "data.csv", "-k", "1")
    assert "writes CSV" in invoke("solvers", "--out", "runs.xlsx", code=2)
