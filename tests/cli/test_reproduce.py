"""A small cut of each reproduction, on built-in sets."""

import json
import shutil
import sys
from importlib.util import find_spec

import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans.cli import main
from linkmeans.validation import published_table
from linkmeans.validation.reproduction.wang import ANCHORS

COLUMNS = ["table", "dataset", "method", "published", "ours", "verdict"]
XIA = ("xia", "--datasets", "iris,protein", "--draws", "2", "--starts", "2")
WANG = ("wang", "--datasets", "iris,seeds", "--repetitions", "1")


def reproduce(folder, *arguments):
    """Run the command with ``folder`` as the data folder, which rules out any download."""
    places = ["--data-dir", str(folder), "--out", str(folder / "out"), "--jobs", "1"]
    return CliRunner().invoke(main, ["reproduce", *arguments, *places], catch_exceptions=False)


def read(folder, name):
    return pd.read_csv(folder / "out" / f"{name}.csv")


@pytest.fixture(scope="module")
def xia(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xia")
    return folder, reproduce(folder, *XIA)


@pytest.fixture(scope="module")
def wang(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wang")
    return folder, reproduce(folder, *WANG)


@pytest.fixture
def finished(wang, tmp_path, monkeypatch):
    """The finished trials of Wang's cut in ``tmp_path``, on a machine without matplotlib."""
    shutil.copytree(wang[0] / "out" / "checkpoints", tmp_path / "out" / "checkpoints")
    monkeypatch.setitem(sys.modules, "matplotlib", None)


def test_xia_sets_every_published_cell_beside_ours(xia):
    folder, result = xia
    assert result.exit_code == 0
    assert "protein is missing" in result.stdout
    cells = read(folder, "comparison")
    assert list(cells)[:6] == COLUMNS
    assert set(cells.query("dataset == 'protein'")["verdict"]) == {"missing"}
    iris = cells.query("dataset == 'iris'").set_index(["measure", "setting", "method"]).sort_index()
    assert (iris["repetitions"] == 2).all()
    for table, measure in (("xia_objective", "obj_ratio"), ("xia_indices", "ari")):
        printed = published_table(table).query("dataset == 'iris'").set_index(["setting", "method"])
        assert iris.loc[measure]["published"].dropna().to_dict() == printed[measure].to_dict()
    assert iris["ours"]["obj_ratio", 1, "cut"] == pytest.approx(0.1177, rel=0.05)


def test_xia_shares_its_starts_and_averages_their_ratios(xia):
    runs = read(xia[0], "runs").dropna(subset="start")
    assert (
        runs.groupby(["setting", "draw", "metric", "start"])["initial_sse"].nunique() == 1
    ).all()
    cuts = runs.query("method == 'cut_rca' and setting == 2")
    assert cuts["initial_sse"].is_unique
    cell = read(xia[0], "comparison").query(
        "dataset == 'iris' and method == 'cut_rca' and setting == 2 and measure == 'obj_ratio'"
    )
    assert cell["ours"].item() == pytest.approx((cuts["sse"] / cuts["initial_sse"]).mean())


def test_xia_proves_how_far_each_method_is_from_the_optimum(xia):
    gaps = read(xia[0], "gaps").set_index("method")
    assert (gaps.loc["search", "proved_gap"] <= 1e-4).all()
    assert gaps.loc["cop_kmeans", "proved_gap"].mean() >= gaps.loc["cut", "proved_gap"].mean()


def test_wang_matches_its_anchors_and_table_6(wang):
    folder, result = wang
    assert result.exit_code == 0
    cells = read(folder, "comparison")
    assert list(cells)[:6] == COLUMNS
    table5 = cells.query("table == 'wang_table5'").set_index(["dataset", "method"])
    assert table5["ours"]["iris", "kmeans"] == pytest.approx(0.8933, abs=5e-5)
    assert table5["verdict"]["iris", "em"] == "matches"
    assert table5["verdict"]["iris", "default"] == "not published"
    assert table5["verdict"]["seeds", "kmeans"] == "missing"
    table6 = cells.query("table == 'wang_table6'")
    assert table6["verdict"].value_counts().to_dict() == {"matches": 180, "known erratum": 1}
    assert table6.query("method == 'T'")["ours"].item() == pytest.approx(46.72, abs=0.005)


def test_a_small_run_decides_no_claim_and_no_spread(xia, wang):
    assert set(read(xia[0], "claims")["verdict"]) == {"not decided"}
    assert set(read(wang[0], "claims")["verdict"][1:]) == {"not decided"}
    for folder, result in xia, wang:
        assert (
            not read(folder, "comparison")["verdict"].isin(["within the spread", "differs"]).any()
        )
        assert "A spread needs 9 repetitions" in result.stdout


def test_recomputed_cells_are_counted_apart(xia, wang):
    folder, result = wang
    cells = read(folder, "comparison")
    assert cells["recomputed"].equals(cells["table"] == "wang_table6")
    assert "2 measured, and 181 that only recompute" in result.stdout
    for text in result.stdout, (folder / "out" / "report.html").read_text(encoding="utf-8"):
        measured, recomputed = text.split("Recomputed from the paper")
        assert "wang_table6" not in measured
        assert "wang_table6" in recomputed
    assert "Recomputed" not in xia[1].stdout


@pytest.mark.skipif(find_spec("matplotlib") is None, reason="needs the plot extra")
def test_reports_hold_the_claims_and_every_plot(xia, wang):
    for (folder, _), count in ((xia, 4), (wang, 7)):
        report = (folder / "out" / "report.html").read_text(encoding="utf-8")
        assert report.count("<img") == len(list(folder.glob("out/*.png"))) == count
        assert all(claim in report for claim in read(folder, "claims")["claim"])


def test_a_second_run_resumes_and_can_print_json(wang, finished, tmp_path):
    result = reproduce(tmp_path, *WANG, "--json")
    assert "Resumed: 7 trials" in result.stderr
    answer = json.loads(result.stdout)
    assert answer["passed"]
    assert len(answer["comparison"]) == len(read(tmp_path, "comparison"))
    pd.testing.assert_frame_equal(read(tmp_path, "runs"), read(wang[0], "runs"))


def test_an_anchor_that_differs_gives_exit_code_1(finished, tmp_path, monkeypatch):
    monkeypatch.setitem(ANCHORS, "em", (["iris"], 0.0))  # 145/150 is not exactly 0.9667.
    result = reproduce(tmp_path, *WANG)
    assert result.exit_code == 1
    assert "must match, and do not" in result.stdout
    assert "need matplotlib" in result.stdout
    assert (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("xia", "--datasets", "wdbc"), "no data set 'wdbc'"),
        (("xia", "--datasets", "protein"), "None of the data sets"),
        (("xia", "--full", "--starts", "3"), "either full"),
        (("xia", "--solver", "nonesuch"), "nonesuch"),
        (("wang", "--full", "--repetitions", "3"), "either full"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(tmp_path, arguments, message):
    result = reproduce(tmp_path, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(tmp_path.iterdir())
