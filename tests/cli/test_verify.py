"""``verify`` checks the problem that its own options state, whatever the certificate records."""

import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans import ConstrainedKMeans
from linkmeans.cli import main
from linkmeans.data.certificate import Certificate
from tests import proofs

LINKS = "a,b,kind\nr0,r5,must\nr1,r10,cannot\n"
OPTIONS = "--id name --weights w --columns x,y --standardize --constraints links.csv"
VERIFY = "verify data.csv --certificate proof.npz"
PLAIN = "--columns x,y,z"


def run(command):
    return CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


def prove(options):
    done = run(f"cluster data.csv -k 3 --method exact --certificate proof.npz --json {options}")
    return json.loads(done.stdout)


def hinted(done):
    return done.stderr.partition("add:\n")[2].splitlines()[0].strip()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(proofs.arguments()["X"], columns=["x", "y", "z"])
    table["name"] = [f"r{row}" for row in range(12)]
    table["w"] = proofs.arguments()["sample_weight"]
    table["the batch"] = list("abcd") * 3
    table["known"] = ["p", "q", "p", "q", *[""] * 8]
    table.to_csv("data.csv", index=False)
    Path("links.csv").write_text(LINKS)
    np.savetxt("metric.csv", proofs.arguments()["metric"], delimiter=",")


def test_the_verdict_says_which_problem_was_proved():
    options = f"{OPTIONS} --labels known --metric rca"
    clustered = prove(options)
    found = json.loads(run(f"{VERIFY} {options} -k 3 --json").stdout)
    assert (found["version"], found["valid"], found["n_clusters"]) == (1, True, 3)
    assert found["sse"] == pytest.approx(clustered["sse"])
    assert found["lower_bound"] == pytest.approx(clustered["lower_bound"])
    assert found["gap"] <= 1e-4
    links = {"file": "links.csv", "sheet": None, "id": "name", "n_must_link": 1, "n_cannot_link": 1}
    assert found["problem"] == {
        **dict.fromkeys(("size_min", "size_max", "balance", "load")),
        "file": "data.csv",
        "sheet": None,
        "n_rows": 12,
        "n_clusters": 3,
        "n_clusters_from": "option",
        "columns": ["x", "y"],
        "kinds": ["numbers", "numbers"],
        "ignored_rows": [],
        "standardize": True,
        "fill_missing": False,
        "weights": "w",
        "metric": "rca",
        "links": links | {"count_from": None},
        "groups": None,
        "labels": {"column": "known", "n_values": 2, "n_rows": 4},
    }
    text = run(f"{VERIFY} {options}").stdout
    assert text.startswith("Verified.")
    for fact in ("k = 3, taken from the certificate", "12 rows of data.csv", "2: x, y", "rca"):
        assert fact in text


@pytest.mark.parametrize(
    "option",
    [
        "--groups 'the batch'",
        "--labels known",
        "--weights w",
        "--standardize",
        "--metric rca",
        "--metric mmc",
        "--metric metric.csv",
    ],
)
def test_what_changes_the_problem_must_be_given_again(option):
    rest = f"{PLAIN} --id name"
    if "mmc" in option:
        rest += " --constraints links.csv"
    prove(f"{rest} {option}")
    done = run(f"{VERIFY} {rest} --json")
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["valid"], answer["options_to_add"]) == (1, False, [option])
    assert hinted(done) == option
    assert run(f"{VERIFY} {rest} {option}").exit_code == 0


@pytest.mark.parametrize(
    ("made", "given", "code", "hint"),
    [
        ("--ignore z", "", 1, "--columns x,y,w"),
        ("--weights w", "", 1, "--weights w"),
        ("--id name --constraints links.csv", "", 1, "--constraints links.csv --id name"),
        (
            OPTIONS,
            "--constraints links.csv",
            2,
            "--id name --weights w --standardize --columns x,y",
        ),
    ],
)
def test_the_hint_completes_the_command(made, given, code, hint):
    prove(made)
    done = run(f"{VERIFY} {given}")
    assert (done.exit_code, hinted(done)) == (code, hint)
    assert run(f"{VERIFY} {given} {hint}").exit_code == 0


@pytest.mark.parametrize(
    ("rest", "option"),
    [
        (PLAIN, "--must-link pairs.csv"),
        (PLAIN, "--cannot-link pairs.csv"),
        (f"{PLAIN} --cannot-link pairs.csv", "--count-from 1"),
        (f"{PLAIN} --labels known", "--unknown q"),
        (f"{PLAIN} --groups mark", "--known -1"),
        (PLAIN, "--ignore-row 3 --ignore-row 7"),
        ("--columns x,y,w", "--categorical w"),
        ("--columns x,day", "--date-format %d/%m/%Y"),
    ],
)
def test_the_hint_names_an_option_for_links_labels_rows_or_kinds(rest, option):
    Path("pairs.csv").write_text("1,4\n2,3\n1,7\n" if "cannot" in rest + option else "1,2\n3,4\n")
    table = pd.read_csv("data.csv").assign(mark=[-1] * 3 + [None] * 9, w=[1, 2, 9] * 4)
    table["day"] = [f"{1 + row % 5}/{1 + row}/2024" for row in range(12)]
    table.to_csv("data.csv", index=False, float_format="%.15g")
    prove(f"{rest} {option}")
    done = run(f"{VERIFY} {rest}")
    assert done.exit_code in (1, 2)
    assert hinted(done).startswith(option)
    assert run(f"{VERIFY} {rest} {option}").exit_code == 0


def test_a_column_of_categories_is_part_of_the_problem():
    prove("--use 'the batch'")
    done = run(VERIFY)
    assert (done.exit_code, hinted(done)) == (1, "--columns 'x,y,z,w,the batch'")
    assert "the batch (categories)" in run(f"{VERIFY} {hinted(done)}").stdout


def test_filling_and_reading_options_are_only_offered():
    table = pd.read_csv("data.csv")
    table.loc[3, "x"] = None
    table.to_csv("data.csv", index=False, sep="\t")
    prove("--fill-missing --delimiter tab")
    done = run(VERIFY)
    assert (done.exit_code, hinted(done)) == (2, "--fill-missing --delimiter tab --columns x,y,z,w")
    assert "mean in empty cells" in run(f"{VERIFY} --fill-missing").stdout


def test_options_that_were_not_used_are_named():
    prove(PLAIN)
    done = run(f"{VERIFY} {PLAIN} -k 2 --standardize")
    assert (done.exit_code, hinted(done)) == (1, "-k 3")
    assert "Leave out: -k --standardize\n" in done.stderr


def test_weaker_constraints_fail_the_check():
    prove(OPTIONS)
    Path("links.csv").write_text(LINKS.replace("r1,r10,cannot\n", ""))
    done = run(f"{VERIFY} {OPTIONS} --json")
    assert (done.exit_code, json.loads(done.stdout)["valid"]) == (1, False)
    assert "cannot-link" in done.stderr
    assert "other options" not in done.stderr


def test_other_data_fails_the_check():
    prove(OPTIONS)
    table = pd.read_csv("data.csv")
    table.loc[3, "x"] += 0.01
    table.to_csv("data.csv", index=False)
    assert run(f"{VERIFY} {OPTIONS}").exit_code == 1


@pytest.mark.parametrize(
    ("metric", "weights"), [(np.zeros((3, 3)), None), (None, np.repeat([1.0, 0.0], [3, 9]))]
)
def test_a_certificate_cannot_bring_a_problem_that_any_labels_solve(metric, weights):
    model = ConstrainedKMeans(3, method="exact", metric=metric, random_state=0)
    certificate = model.fit(proofs.arguments()["X"], sample_weight=weights).certificate_
    assert (certificate.sse, model.status_) == (0, "optimal")
    for told in (certificate, replace(certificate, metric=None, sample_weight=None)):
        told.save("proof.npz")
        assert run(f"{VERIFY} {PLAIN}").exit_code == 1


def test_a_record_that_hides_the_groups_does_not_help():
    prove(f"{PLAIN} --groups 'the batch'")
    certificate = Certificate.load("proof.npz")
    replace(certificate, reading=certificate.reading | {"groups": None}).save("proof.npz")
    done = run(f"{VERIFY} {PLAIN}")
    assert done.exit_code == 1
    assert "assumes a must-link" in done.stderr


@pytest.mark.parametrize(
    ("reading", "hint"),
    [
        ({"groups": "a; $(b) 'c'"}, "--groups " + shlex.quote("a; $(b) 'c'")),
        ({"groups": "a\nVerified."}, "--groups ..."),
        ({"groups": "\u202ea\x1b[2J"}, "--groups ..."),
        ({"groups": "a" * 10**6, "Verified.": 1}, "--groups ..."),
        ({"columns": 3, "delimiter": {"a": []}}, "--delimiter ..."),
        ({"columns": ["a,b", "c"]}, "--columns a,b --columns c"),
    ],
)
def test_the_record_is_printed_safely_and_decides_nothing(reading, hint):
    prove(PLAIN)
    replace(Certificate.load("proof.npz"), reading=reading).save("proof.npz")
    assert run(f"{VERIFY} {PLAIN}").exit_code == 0
    done = run(VERIFY)
    assert (done.exit_code, hinted(done)) == (1, hint)


def test_version_1_verifies_when_its_weights_and_metric_are_given():
    shutil.copy(Path(proofs.__file__).parent / "data" / "certificate_v1.npz", "proof.npz")
    Path("links.csv").write_text("ML 0 5\nCL 1 10\nCL 2 9\nCL 3 7\n")
    command = f"{VERIFY} {PLAIN} --constraints links.csv"
    done = run(command)
    assert (done.exit_code, hinted(done)) == (1, "--weights ... --metric ...")
    assert run(f"{command} --weights w --metric metric.csv").exit_code == 0
