"""The labelling loop: suggest, fill in a column, cluster."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_wine

from linkmeans.cli import main
from linkmeans.validation import matched_accuracy

WINE = load_wine(as_frame=True)
GRAPES = np.array(["barolo", "grignolino", "barbera"])[WINE.target]


@pytest.fixture(autouse=True)
def _cellar(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    WINE.data.assign(bottle=[f"{row:03}" for row in range(178)]).to_csv("my wine.csv", index=False)


def run(command, exit_code=0):
    done = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return done


def fill_in(path, column="suggested"):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    asked = table[column] == "yes"
    table.loc[asked, "label"] = GRAPES[asked]
    table.to_csv(path, index=False)
    return np.flatnonzero(asked)


def test_the_printed_command_turns_nine_labels_into_accurate_clusters():
    advice = run("suggest 'my wine.csv' --id bottle --out 'to do.csv'").stderr.splitlines()[-1]
    assert len(fill_in("to do.csv")) == 9
    done = run(advice.replace("linkmeans", "") + " --json")
    assert matched_accuracy(GRAPES, json.loads(done.stdout)["labels"]) > 0.92


def test_a_second_round_asks_about_new_rows():
    first = json.loads(run("suggest 'my wine.csv' -n 6 --id bottle --out a.csv --json").stdout)
    assert sorted(first["rows"]) == fill_in("a.csv").tolist()
    assert first["ids"] == [f"{row:03}" for row in first["rows"]]
    run("suggest a.csv -n 6 --id bottle --labels label --out b.csv")
    second = fill_in("b.csv", "suggested_2")
    assert len({*second, *first["rows"]}) == 12 == pd.read_csv("b.csv").label.count()


def test_one_row_stands_for_its_duplicates_and_its_group():
    Path("few.csv").write_text("u,v,box\n1,1,\n1,1,\n5,2,a\n6,3,a\n9,9,\n")
    done = run("suggest few.csv -n 5 --groups box --json")
    assert sorted(json.loads(done.stdout)["rows"]) == [0, 2, 4]
    assert "Only 3 rows" in done.stderr


def test_rows_are_shown_as_they_were_typed():
    Path("few.csv").write_text(
        "colour,sold,share\nred,31/01/2024,45%\nblue,15/03/2024,\nred,20/05/2024,5%"
    )
    shown = run("suggest few.csv -n 3 --use colour,sold --fill-missing").stdout.splitlines()
    assert shown[0].split()[-3:] == ["colour", "sold", "share"]
    assert sorted(line.split()[2:] for line in shown[1:]) == [
        ["blue", "15/03/2024"],
        ["red", "20/05/2024", "5%"],
        ["red", "31/01/2024", "45%"],
    ]


def test_the_input_is_never_overwritten():
    before = Path("my wine.csv").read_bytes()
    run("suggest 'my wine.csv' -n 3 --out 'my wine.csv'", exit_code=2)
    assert Path("my wine.csv").read_bytes() == before


def test_no_scaling_is_advised_since_every_column_has_the_same_say():
    assert "--standardize" in run("cluster 'my wine.csv' --id bottle -k 1").output
    assert "--standardize" not in run("suggest 'my wine.csv' --id bottle").output
