import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans.algorithms.diagnostics import limit_cost
from linkmeans.cli import main
from tests.estimators.test_size_limits import LOADS, X


def run(options, command="cluster"):
    words = [command, "jobs.csv", *shlex.split(options)]
    return CliRunner().invoke(main, words, catch_exceptions=False)


def answer(options):
    return json.loads(run(f"{options} --json").stdout)


@pytest.fixture(autouse=True)
def jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "hours": LOADS}).to_csv("jobs.csv", index=False)


def test_json_gives_loads_limits_and_their_cost():
    found = answer("-k 2 --load hours --size-max 9,15")
    assert found["loads"] == np.bincount(found["labels"], LOADS).tolist() == [9, 15]
    assert (found["size_min"], found["size_max"]) == ([0, 0], [9, 15])
    assert found["columns"] == ["u", "v"]
    free = answer("-k 2 --ignore hours")
    assert found["objective_without_limits"] == pytest.approx(free["sse"])
    assert (free["size_max"], free["objective_without_limits"]) == (None, None)


def test_the_summary_and_the_report_set_loads_against_limits():
    pytest.importorskip("matplotlib")
    printed = run("-k 2 --load hours --size-max 13 --report page.html").stdout
    assert "Cluster  Rows  Load  At most" in printed
    for text in printed, Path("page.html").read_text(encoding="utf-8"):
        assert "all kept: a load of at most 13 each" in text
        assert "more SSE; without them, a search found" in text


def test_the_summary_says_when_whole_rows_cannot_meet_a_balance():
    assert "2 to 3 rows each, as equal as whole rows allow" in run("-k 5 --balance 5%").stdout
    assert "2 to 4 rows each, within 40% of the mean" in run("-k 4 --balance 40").stdout


def test_the_estimate_stays_inside_the_time_limit(monkeypatch):
    granted = []
    solve = limit_cost.solve

    def spy(problem, time_limit, **options):
        granted.append(time_limit)
        return solve(problem, **options)

    monkeypatch.setattr(limit_cost, "solve", spy)
    seconds = answer("-k 2 --balance 0 --time-limit 0.9")["seconds"]
    assert granted in ([], [pytest.approx(0.9 - seconds)])
    assert granted or seconds >= 0.9


def test_each_k_gets_its_own_balance_or_is_ruled_out():
    found = answer("-k 2-4 --ignore hours --balance 0")
    assert "size limits shape the SSE" in found["k_reason"]
    assert found["sizes"] == [12 // found["k"]] * found["k"]
    evidence = answer("-k 2-6 --ignore hours --size-min 3 --size-max 5")["k_evidence"]
    assert [entry["k"] for entry in evidence if entry["outcome"] == "clustered"] == [3, 4]


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ("-k 2 --size-max 5", 3, "Raise --size-max to at least 6"),
        ("-k 2-4 --size-min 7", 3, "--size-min asks for 14 in 2 clusters"),
        ("-k 2-4 --size-max 5,7", 2, "k cannot be chosen"),
        ("-k 2 --balance lots", 2, "write a percentage"),
        ("-k 2 --balance 5 --method mixture", 2, "cannot take size limits"),
    ],
)
def test_limits_that_cannot_be_kept_are_refused(options, code, cause):
    done = run(options)
    assert (done.exit_code, cause in done.stderr) == (code, True)


def test_a_certificate_is_checked_against_the_limits_that_are_stated():
    made = run("-k 2 --load hours --balance 10 --method exact --certificate proof.npz")
    assert "It proves only" not in made.stderr
    checked = run("--load hours --balance 10 --certificate proof.npz", "verify").stdout
    assert "leaves out" not in checked
    assert "--balance 10 --load hours" in checked
    wrong = run("--load hours --size-max 5,19 --certificate proof.npz", "verify")
    assert (wrong.exit_code, "its labels break size[0]" in wrong.stderr) == (1, True)
    assert "Leave out: --size-max" in wrong.stderr
    assert "add:\n  --balance 10" in wrong.stderr


def test_suggest_takes_no_limits():
    assert "--balance is for 'cluster'" in run("--balance 5", "suggest").stderr
