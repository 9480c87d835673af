import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans.cli import main
from tests.data.test_geography import DATE_LINE, geographic

CLUSTER = "cluster ports.csv -k 2 --metric geographic"


def run(command):
    return CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


@pytest.fixture(autouse=True)
def ports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    latitude, longitude = DATE_LINE.T
    table = pd.DataFrame({"Longitude": longitude, "tons": [5, 900, 7, 8, 800, 3], "lat": latitude})
    table.to_csv("ports.csv", index=False)
    return table


@pytest.mark.parametrize("options", ["", "--columns longitude,lat"])
def test_the_columns_are_found_by_their_names(options):
    answer = json.loads(run(f"{CLUSTER} {options} --json").stdout)
    model = geographic().fit(DATE_LINE)
    assert (answer["columns"], answer["metric"]) == (["lat", "Longitude"], "geographic")
    assert (answer["sse"], answer["centers"]) == (model.inertia_, model.cluster_centers_.tolist())


def test_other_names_are_asked_about(ports):
    ports.set_axis(["e", "tons", "n"], axis=1).to_csv("ports.csv", index=False)
    assert "no column is named as the latitude" in run(CLUSTER).stderr
    assert "n (latitude), e (longitude)" in run(f"{CLUSTER} --columns n,e").stdout
    assert "row 2, column 'e': the latitude 179.5" in run(f"{CLUSTER} --columns e,n").stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--standardize", "Leave out --standardize"),
        ("--fill-missing", "make up a place"),
        ("--use tons", "and not on tons"),
        ("--columns lat,longitude,tons", "latitude and longitude alone"),
        ("--method mixture", "cannot take a metric"),
    ],
)
def test_what_would_distort_the_places_is_refused(options, cause):
    done = run(f"{CLUSTER} {options}")
    assert (done.exit_code, cause in done.stderr) == (2, True)


def test_a_proof_is_verified_with_the_metric():
    run(f"{CLUSTER} --method exact --certificate proof.npz")
    verify = "verify ports.csv --certificate proof.npz"
    assert "geographic, with the SSE in km²" in run(f"{verify} --metric geographic").stdout
    without = run(f"{verify} --columns lat,longitude")
    assert (without.exit_code, "--metric geographic" in without.stderr) == (1, True)


def test_a_saved_model_labels_places_across_the_date_line():
    labels = json.loads(run(f"{CLUSTER} --save-model model.json --json").stdout)["labels"]
    predict = "predict new.csv --model model.json --json"
    Path("new.csv").write_text("lat,longitude\n-17.2,-178.5\n-17.1,181.5\n-17.3,169.5\n")
    assert json.loads(run(predict).stdout)["labels"] == [labels[0], labels[0], labels[3]]
    Path("new.csv").write_text("lat,longitude\n-17.2,-178.5\n169.5,-17.3\n")
    assert "row 3, column 'lat'" in run(predict).stderr


def test_the_report_gives_centres_and_no_mean_of_longitudes():
    pytest.importorskip("matplotlib")
    run(f"{CLUSTER} --report page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "17.50° S, 180.00°" in page
    assert "Longitude: " not in page
