"""Files that were once misread or refused, through the command line."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans import read_files
from linkmeans.cli import main

PEBBLES = ["length", "width", "depth"]


@pytest.fixture(autouse=True)
def _among_the_cases(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "cases", tmp_path / "cases"))


def run(command, exit_code=0):
    done = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return done


def cluster(arguments):
    return json.loads(run(f"cluster {arguments} -k 3 --json").stdout)


def offers(arguments):
    """The options that the command's question gives, ready to paste."""
    return re.findall(r"add: +(.*)", run(f"cluster {arguments} -k 3", exit_code=2).stderr)


@pytest.mark.parametrize(
    ("arguments", "n_rows"), [("firm-called-total.csv --id firm", 10), ("counts.csv", 11)]
)
def test_every_row_is_kept(arguments, n_rows):
    run(f"cluster {arguments} -k 2 --out out.csv")
    assert len(pd.read_csv("out.csv")) == n_rows


def test_real_features_are_used():
    assert offers("real-features.csv") == ["--ignore depth_m", "--use depth_m", "--id depth_m"]
    assert cluster("real-features.csv --use depth_m")["columns"] == [
        "depth_m",
        "NO",
        "NO2",
        "target",
    ]


@pytest.mark.parametrize(
    ("file", "column"),
    [("class-last.data", "4"), ("class-named.csv", "class_label"), ("id-repeated.data", "1")],
)
def test_a_class_or_id_is_a_question(file, column):
    leave_out, use = offers(file)
    assert (leave_out, use) == (f"--ignore {column}", f"--use {column}")
    answer = cluster(f"{file} {leave_out}")
    assert (len(answer["columns"]), answer["sizes"]) == (3, [8, 8, 8])
    assert column in cluster(f"{file} {use}")["columns"]
    with pytest.raises(ValueError, match=leave_out):
        read_files(file)


def test_minus_one_is_a_question():
    assert offers("minus-one.csv --labels known") == ["--unknown -1", "--known -1"]
    assert cluster("minus-one.csv --labels known --unknown -1")["sizes"] == [8, 8, 8]
    assert read_files("minus-one.csv", labels="known", known="-1").classes.count("-1") == 1


def test_text_columns_are_carried_along():
    answer = cluster("text-columns.csv --out out.csv")
    assert (answer["columns"], list(answer["left_out"])) == (PEBBLES, ["phone", "note"])
    assert pd.read_csv("out.csv").phone[0].endswith("+00 000 0000")


@pytest.mark.parametrize("file", ["vectors.csv", "vectors.parquet"])
def test_vectors_are_a_question(file):
    if file.endswith("parquet"):
        pytest.importorskip("pyarrow")
        pd.read_csv("vectors.csv", converters={"embedding": json.loads}).to_parquet(file)
    assert offers(file) == ["--ignore embedding", "--use embedding", "--columns embedding"]
    assert cluster(f"{file} --columns embedding")["sizes"] == [8, 8, 8]


@pytest.mark.parametrize(
    ("options", "must", "cannot"),
    [
        ({"constraints": "links-signs.txt"}, [[0, 5]], [[3, 12], [9, 20]]),
        ({"constraints": "links-matrix.csv"}, [[0, 5]], [[3, 12]]),
        ({"constraints": "links-indexed.csv"}, [[0, 5]], [[3, 12]]),
        ({"constraints": "links-from-one.csv", "count_from": 1}, [[0, 7], [8, 15]], [[7, 8]]),
        ({"must_link": "must-from-r.csv", "count_from": 1}, [[0, 5], [8, 11]], []),
    ],
)
def test_link_files(options, must, cannot):
    links = read_files("pebbles.csv", **options).links
    assert (links.hard(True).tolist(), links.hard(False).tolist()) == (must, cannot)
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    assert cluster(f"pebbles.csv {flags}")["sizes"] == [8, 8, 8]


def test_pairs_from_r_are_not_taken_to_count_from_0():
    done = run("cluster pebbles.csv -k 3 --must-link must-from-r.csv", exit_code=2)
    assert "--count-from 1" in done.stderr


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_our_own_output_needs_no_further_answer(out):
    pytest.importorskip("openpyxl")
    first = cluster(f"minus-one.csv --labels known --unknown -1 --out {out}")
    again = cluster(f"{out} --labels known --unknown -1")
    assert (again["columns"], again["labels"]) == (first["columns"], first["labels"])


def test_the_command_after_suggest_reads_the_same_problem():
    table = pd.read_csv("minus-one.csv").assign(
        rooms=[1, 2, 3] * 8,
        sold=["01/02/2024", "03/02/2024"] * 12,
        tag=["Total", *"abcdefghijklmnopqrstuvw"],
    )
    table.insert(1, "", "")
    Path("data.csv").write_text("Title\n\n" + table.to_csv(index=False))
    options = (
        "--labels 5 --unknown -1 --categorical 6 --use sold --date-format %d/%m/%Y --standardize "
        "--must-link must-from-r.csv --count-from 1 --use-row 4 --ignore-row 26 --header-row 3"
    )
    advice = run(f"suggest data.csv -n 2 --out todo.csv {options}").stderr.splitlines()[-1]
    again = advice.replace("linkmeans cluster", "").replace("--method exemplar", "")
    first, second = cluster(f"data.csv {options}"), cluster(again)
    assert len(first["labels"]) == 23
    assert all(first[fact] == second[fact] for fact in ("columns", "labels", "sse"))
