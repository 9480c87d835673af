import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans.algorithms.diagnostics import k_trials
from linkmeans.cli import main

X = np.random.default_rng(0).normal(np.repeat([[0, 0], [9, 9], [0, 14], [12, -3]], 8, axis=0))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = np.where(np.arange(32) % 8 < 3, np.repeat(["p", "q", "r", ""], 8), "")
    pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "known": known}).to_csv("data.csv", index=False)

    def run(arguments, code=0):
        done = CliRunner().invoke(main, arguments.split(), catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done

    return run


def test_a_range_gives_the_answer_of_its_best_k_and_the_evidence(run):
    command = "cluster data.csv --labels known --json -k"
    chosen, fixed = (json.loads(run(f"{command} {k}").stdout) for k in ("2-6", "4"))
    assert chosen.keys() == fixed.keys()
    assert {key for key in fixed if fixed[key] != chosen[key]} == {
        "k_evidence",
        "k_reason",
        "seconds",
    }
    outcomes = {entry["k"]: entry["outcome"] for entry in chosen["k_evidence"]}
    assert outcomes == {2: "impossible", **dict.fromkeys(range(3, 7), "clustered")}
    assert chosen["k_evidence"][2]["sse"] == fixed["sse"]


def test_the_text_has_a_line_for_each_k(run):
    text = run("cluster data.csv --labels known -k 2-4,6,40").stdout
    lines = {line.split()[0]: line for line in text.splitlines() if line}
    assert "impossible with these links" in lines["2"]
    assert "chosen" in lines["4"]
    assert "only 26 must-linked groups" in lines["40"]
    assert "5" not in lines
    assert "k = 4 has the sharpest elbow" in text


def test_the_chosen_k_is_proved_and_saved(run):
    run("cluster data.csv -k 2-6 --method exact --certificate p.npz --save-model m.json")
    run("verify data.csv -k 4 --certificate p.npz")
    assert json.loads(run("predict data.csv --model m.json --json").stdout)["sizes"] == [8] * 4


def test_ctrl_c_writes_the_best_so_far(run, monkeypatch):
    def solve(problem, *arguments, real=k_trials.solve, **options):
        if problem.n_clusters == 7:
            raise KeyboardInterrupt
        return real(problem, *arguments, **options)

    monkeypatch.setattr(k_trials, "solve", solve)
    answer = json.loads(run("cluster data.csv -k 2-9 --json --out o.csv", 130).stdout)
    assert (answer["k"], answer["interrupted"]) == (4, True)
    assert answer["k_evidence"][-1]["outcome"] == "not_tried"
    assert pd.read_csv("o.csv")["cluster"].tolist() == answer["labels"]


def test_a_range_that_is_all_impossible_shows_the_clash(run):
    assert "3 clusters would be enough" in run("cluster data.csv --labels known -k 1-2", 3).output


@pytest.mark.parametrize(
    ("k", "message"),
    [
        ("5-2", "as in 2-5"),
        ("0-4", "1 or more"),
        ("2-", "such as 2-12"),
        ("2.5", "whole number"),
        ("2-99999999", "at most 1,000"),
        ("40-50", "only 32 rows"),
        ("2-5 --init start.csv", "one k only"),
        ("2-5 --labels known --method exemplar", "k is not chosen"),
    ],
)
def test_bad_ranges_are_explained(run, k, message):
    Path("start.csv").write_text("cluster\n" + "0\n1\n" * 16)
    assert message in run(f"cluster data.csv -k {k}", 2).output


@pytest.mark.parametrize("command", ["check", "model relaxed", "solvers", "verify"])
def test_other_commands_take_one_k(run, command):
    assert "takes one number of clusters" in run(f"{command} -k 2-5 data.csv", 2).output
