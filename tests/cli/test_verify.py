import json
from dataclasses import replace

import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans.cli import main
from linkmeans.data.certificate import Certificate
from tests import proofs

LINKS = "a,b,kind\nr0,r5,must\nr1,r10,cannot\n"
VERIFY = "verify data.csv --constraints links.csv --certificate proof.npz"


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(proofs.arguments()["X"], columns=["x", "y", "z"])
    table.assign(name=[f"r{row}" for row in range(12)], w=[1, 2] * 6).to_csv(
        "data.csv", index=False
    )
    (tmp_path / "links.csv").write_text(LINKS)
    return tmp_path


@pytest.fixture
def clustered(folder):
    options = "--id name --weights w --ignore z --standardize --constraints links.csv"
    done = run(f"cluster data.csv -k 3 --method exact --certificate proof.npz --json {options}")
    return json.loads(done.stdout)


def test_the_files_are_read_as_the_certificate_records(clustered):
    found = json.loads(run(f"{VERIFY} --json").stdout)
    assert found["valid"]
    assert found["sse"] == pytest.approx(clustered["sse"])
    assert found["lower_bound"] == pytest.approx(clustered["lower_bound"])
    assert found["gap"] <= 1e-4
    assert run(VERIFY).stdout.startswith("Verified.")


def test_weaker_constraints_fail_the_check(clustered, folder):
    (folder / "links.csv").write_text(LINKS.replace("r1,r10,cannot\n", ""))
    done = run(f"{VERIFY} --json")
    assert (done.exit_code, json.loads(done.stdout)["valid"]) == (1, False)
    assert "cannot-link" in done.stderr


def test_other_data_fails_the_check(clustered):
    table = pd.read_csv("data.csv")
    table.loc[3, "x"] += 0.01
    table.to_csv("data.csv", index=False)
    assert run(VERIFY).exit_code == 1


@pytest.mark.parametrize(
    "reading", [{"columns": 3}, {"standardize": []}, {"header_row": -5}, {"delimiter": "abc"}]
)
def test_a_damaged_record_is_bad_input(clustered, reading):
    replace(Certificate.load("proof.npz"), reading=reading).save("proof.npz")
    done = run(VERIFY)
    assert done.exit_code == 2
    assert "damaged" in done.stderr


def test_a_certificate_from_python_brings_its_weights_and_metric(folder):
    proofs.certificate().save("proof.npz")
    (folder / "links.csv").write_text("ML 0 5\nCL 1 10\nCL 2 9\nCL 3 7\n")
    done = run(f"{VERIFY} --columns x,y,z")
    assert done.exit_code == 0
    assert "own metric" in done.stderr
