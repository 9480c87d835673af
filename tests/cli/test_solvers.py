"""The command solvers."""

from functools import partial

import pandas as pd
import pytest

from linkmeans.models.solver import INSTALL, Backend
from linkmeans.validation import compare_solvers
from linkmeans.validation.replay import Replay
from tests.backends import blobs, need
from tests.commands import invoke

DATA = ["data.csv", "-k", "2", "--id", "name", "--constraints", "links.csv"]
TWO_WAYS = ["--solver", "highs,solver=simplex", "--solver", "highs, solver=ipm"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "data.csv": "name,x\nann,0\nbo,1\ncy,2\ndi,10\ned,12\n",
        "links.csv": "a,b,kind\nann,bo,must\nbo,cy,cannot\n",
    }.items():
        (tmp_path / name).write_text(text)


def test_solvers_lists_and_compares():
    assert invoke("solvers", "--list", "--json")["solvers"]["highs"]
    assert "back ends agree" in invoke("solvers", *DATA, *TWO_WAYS, "--out", "runs.csv")
    assert pd.read_csv("runs.csv").sse.tolist()[0] == pytest.approx(56.5)
    assert invoke("solvers", "--solver", "highs", "--json")["runs"][0]["problem"] == "iris"
    assert "nonesuch" in invoke("solvers", "--solver", "nonesuch", code=2)


def test_solvers_claims_no_agreement_without_an_lp():
    assert "nothing is shown to agree" in invoke("solvers", "data.csv", "-k", "1")
    assert invoke("solvers", *DATA, "--solver", "highs", "--json")["agree"] is None
    assert "writes CSV" in invoke("solvers", "--out", "runs.xlsx", code=2)


def write_blobs(n_rows, k):
    pd.DataFrame(blobs(n_rows, k).X, columns=["x", "y"]).to_csv("blobs.csv", index=False)
    return "blobs.csv", "-k", str(k)


def test_the_list_has_the_vendors_and_any_other_solver_that_is_installed():
    listed = invoke("solvers", "--list", "--json")["solvers"]
    assert list(listed)[: len(INSTALL)] == list(INSTALL)
    assert ("ipopt" in listed) == Backend("ipopt").available


def test_entries_have_options_and_are_summed_up_over_seeds():
    arguments = "solvers", *write_blobs(12, 3), *TWO_WAYS, "--runs", "2"
    answer = invoke(*arguments, "--json")
    names = ["highs,solver=simplex", "highs,solver=ipm"]
    assert [line["solver"] for line in answer["summary"]] == names
    assert answer["summary"][0]["lps"] == sum(run["lps"] for run in answer["runs"][::2])
    assert [answer["profile"][name][-1] for name in names] == [1, 1]
    assert "Performance profile" in invoke(*arguments)
    assert "NAME=VALUE" in invoke("solvers", "--solver", "highs,ipm", code=2)
    assert "solver='nonesuch'" in invoke("solvers", "--solver", "highs,solver=nonesuch", code=2)


def test_a_solver_that_sifting_spared_has_no_time(monkeypatch):
    monkeypatch.setattr(
        "linkmeans.validation.compare_solvers", partial(compare_solvers, max_cuts=1)
    )
    arguments = "solvers", *write_blobs(400, 3), "--solver", "highs"
    assert "not called" in invoke(*arguments)
    (sifted,) = invoke(*arguments, "--json")["runs"]
    assert (sifted["calls"], sifted["sifted_lps"], sifted["share_given"]) == (0, 1, 0)
    assert sifted["solve_seconds"] is sifted["solve_cpu_seconds"] is None
    (whole,) = invoke(*arguments, "--no-sifting", "--json")["runs"]
    assert (whole["calls"], whole["sifted_lps"], whole["share_given"]) == (1, 0, 1)


def test_a_back_end_past_its_licence_is_reported_beside_the_others(monkeypatch):
    need("cplex")
    monkeypatch.setattr(
        "linkmeans.validation.compare_solvers", partial(compare_solvers, max_cuts=1)
    )
    text = invoke("solvers", *write_blobs(400, 3), "--no-sifting", "--solver", "cplex", *TWO_WAYS)
    if "cplex did not finish" not in text:
        pytest.skip("the licence is a full one")
    assert "size-limited licence" in text
    assert "these back ends agree: highs,solver=simplex; highs,solver=ipm" in text
    alone = "solvers", "blobs.csv", "-k", "3", "--no-sifting", "--solver", "cplex"
    assert "size-limited licence" in invoke(*alone, code=2)


def test_a_wrong_value_fails_the_check(monkeypatch):
    monkeypatch.setattr(Replay, "solve", lambda replay, _: replay.values.append(1234.0))
    assert "DISAGREE" in invoke("solvers", *DATA, *TWO_WAYS, code=1)
