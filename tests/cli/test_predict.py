import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans import RCA, ConstrainedGaussianMixture, ConstrainedKMeans, read_files
from linkmeans.cli import main

MIXED = "--id name --use colour,day --fill-missing --standardize --labels known"
METRICS = np.array([np.diag([1.0, 9]), np.diag([9.0, 1]), [[2.0, 1], [1, 2]]])
TWO_GROUPS = "u,v\n0,1\n1,0\n1,1\n10,11\n11,10\n11,12\n"


def table(n, seed):
    rng = np.random.default_rng(seed)
    classes = np.arange(n) % 3
    frame = pd.DataFrame(
        {
            "name": [f"jar {row}" for row in range(n)],
            "u": rng.normal(2 * classes).round(3),
            "v": rng.normal(50 * (classes == 1), 30).round(3),
            "colour": np.array(["red", "green", "blue"])[(classes + (rng.random(n) < 0.3)) % 3],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=n), "D"),
            "known": np.where(np.arange(n) < 9, np.array([*"pqr"])[classes], ""),
        }
    )
    frame.loc[[4, 11], "u"] = np.nan
    frame.loc[7, "colour"] = None
    return frame


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, code=0, **files):
        for name, text in files.items():
            Path(f"{name}.csv").write_text(text, encoding="utf-8")
        done = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done

    return run


@pytest.fixture
def predict(run):
    """The JSON or the error for a new file, under a model of two groups or of another table."""

    def predict(new, options="", code=0, old=TWO_GROUPS, fit=""):
        run(f"cluster old.csv -k 2 --save-model m.json {fit}", old=old)
        done = run(f"predict new.csv --model m.json --json {options}", code, new=new)
        return done.output if code else json.loads(done.stdout)

    return predict


def mixture(covariance_type):
    options = f"--method mixture --set covariance_type={covariance_type}"
    return options, ConstrainedGaussianMixture(3, covariance_type=covariance_type)


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ("", ConstrainedKMeans(3)),
        ("--method cop", ConstrainedKMeans(3, method="cop")),
        ("--method exact --gap-tolerance 0.5", ConstrainedKMeans(3)),
        ("--method tuy --max-cuts 1", ConstrainedKMeans(3, method="tuy", max_cuts=1)),
        ("--metric rca", ConstrainedKMeans(3, metric=RCA())),
        *map(mixture, ["full", "tied", "diag", "spherical"]),
    ],
)
def test_new_rows_get_the_labels_of_the_estimator(run, options, estimator):
    old, new = table(45, 0), table(300, 1)
    old.to_csv("old.csv", index=False)
    new.iloc[:, ::-1].assign(extra=np.arange(300)).to_csv("new.csv", index=False)
    run(f"cluster old.csv {MIXED} {options} --save-model m.json")
    answer = json.loads(run("predict new.csv --model m.json --id name --json --out o.csv").stdout)

    inputs = read_files(
        "old.csv", id="name", use="colour,day", labels="known", fill_missing=True, standardize=True
    )
    estimator.set_params(random_state=0).fit(inputs.X, constraints=inputs.constraints)

    def encoded(frame):
        colours = pd.get_dummies(frame["colour"], dtype=float).mask(frame["colour"].isna())
        days = (frame["day"] - pd.Timestamp("1970-01-01")).dt.days
        return pd.concat([frame[["u", "v"]], colours, days], axis=1)

    fitted = encoded(old).fillna(encoded(old).mean())
    spreads = fitted.std(ddof=0)
    spreads.iloc[2:5] = np.hypot.reduce(spreads.iloc[2:5].to_numpy())
    X = (encoded(new).fillna(fitted.mean()) - fitted.mean()) / spreads
    assert answer["labels"] == estimator.predict(X.to_numpy()).tolist()
    assert answer["ids"] == new["name"].tolist()
    assert answer["sizes"] == np.bincount(answer["labels"]).tolist()
    written = pd.read_csv("o.csv")
    assert written["cluster"].tolist() == answer["labels"]
    assert written["cluster_label"].map(answer["cluster_of_label"]).equals(written["cluster"])
    assert answer["cluster_of_label"] == dict(zip("pqr", estimator.labels_[:3], strict=True))
    assert "jar" not in Path("m.json").read_text()


def test_each_cluster_keeps_its_own_metric(run):
    old, new = np.random.default_rng(0).normal(size=(2, 60, 2))
    for name, rows in (("old", old), ("new", new)):
        pd.DataFrame(rows, columns=["u", "v"]).to_csv(f"{name}.csv", index=False)
    np.savetxt("metrics.csv", METRICS.reshape(6, 2), delimiter=",")
    fit = run("cluster old.csv -k 3 --metric metrics.csv --save-model m.json --json")
    offsets = new[:, None] - np.array(json.loads(fit.stdout)["centers"])
    nearest = np.einsum("nki,kij,nkj->nk", offsets, METRICS, offsets).argmin(axis=1)
    answer = json.loads(run("predict new.csv --model m.json --json").stdout)
    assert answer["labels"] == nearest.tolist()


@pytest.mark.parametrize(
    ("new", "labels"),
    [
        ("u,v\n9,9\n", [1]),
        ("V;note;U\n0,5;a b;1,5\n", [0]),
        ("June, 2024\n\nu,v\n9,9\n0,0\n", [1, 0]),
        ("u,v\nkg,m\n0,0\n9,9\n1,1\n", [0, 1, 0]),
        ("u,v\n1,2\n2,1\n3,3\n1,2\n7,8\n", [0, 0, 0, 0, 1]),  # The last is the sum of the others.
        ("firm,u,v\nA,3,3\nB,4,4\nC,4,4\nTotal,11,11\n", [0, 0, 0, 1]),
        ("firm,u,v\nA,3,3\nB,5,5\nC,1,1\nMean,3,3\n", [0, 0, 0, 0]),
        ("id,u,v,class\n1,1,9,0\n2,2,12,0\n3,3,12,1\n4,4,12,1\n", [0, 1, 1, 1]),
    ],
)
def test_every_row_is_labelled_with_no_question(predict, new, labels):
    assert predict(new)["labels"] == labels


def test_a_total_is_pointed_out_and_can_be_left_out(predict):
    new = "firm,u,v\nA,3,3\nB,4,4\nC,4,4\nTotal,11,11\n"
    assert "--ignore-row 5" in predict(new)["notes"][0]
    assert predict(new, "--ignore-row 5")["labels"] == [0, 0, 0]


def test_a_category_that_is_also_a_unit_is_a_row(predict):
    old = "size\n" + "L\n38\n38\n" * 2
    answer = predict("size\nL\n38\n38\n38\n", old=old, fit="--categorical size --header-row 1")
    assert answer["labels"] == [0, 1, 1, 1]


def test_a_header_of_years_is_known_from_the_model(predict):
    old = TWO_GROUPS.replace("u,v", "2019,2020")
    assert predict("2020,2019\n9,9\n", old=old, fit="--header-row 1")["labels"] == [1]


def test_without_a_header_columns_go_by_position(predict):
    old = "0.5,1.5,0.5\n1.5,0.5,0.5\n10.5,11.5,9.5\n11.5,10.5,9.5\n"
    assert predict("9,9,9\n", old=old)["labels"] == [1]
    assert "unclear which are new" in predict("7,9,9,9\n", old=old, code=2)
    counted = "2 3 1\n9.5 9.5 9.5\n0.5 0.5 0.5\n"  # like the first line of a benchmark instance
    assert "--first-row 1 to label it" in predict(counted, old=old, code=2)
    assert predict(counted, "--first-row 1", old=old)["labels"] == [0, 1, 0]
    assert "--first-row 2" in predict("c,b,a\n9,9,9\n1,1,1\n", old=old, code=2)


def test_dates_keep_their_fitted_format_unless_another_is_given(predict):
    old = "day\n13/01/2024\n14/01/2024\n13/12/2024\n14/12/2024\n"
    new = "day\n01/12/2024\n"
    assert predict(new, old=old, fit="--use day")["labels"] == [1]
    assert predict(new, "--date-format %m/%d/%Y", old=old, fit="--use day")["labels"] == [0]


def test_gaps_get_the_fitted_mean_only_on_request(predict):
    new = "u,v\n,9\n0,0\n0,0\n"
    assert "row 2, column 'u': the cell is empty" in predict(new, code=2)
    assert predict(new, "--fill-missing")["labels"] == [1, 0, 0]


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        ("u,w\n1,2\n", "", "has no column 'v', which the clustering used"),
        ("1,2\n3,4\n5,7\n", "", "has no column 'u', 'v'"),
        ("u,v,u\n1,2,3\n", "", "columns 1 and 3 are both called 'u'. Rename the one"),
        ("u,v\n1,2\n1,two\n", "", "row 3, column 'v': 'two' is not a number. Correct it, or leave"),
        ("u,v\n", "", "no rows of data"),
        ("u,v\n1,2\n", "--standardize", "--standardize is for clustering"),
        ("u,v\n1,2\n", "--labels u", "--labels is for clustering"),
        ("u,v\n1,2\n", "--id name", "no column 'name' for --id"),
    ],
)
def test_faults_are_explained_and_nothing_is_written(predict, new, options, message):
    assert message in predict(new, f"{options} --out o.csv", code=2)
    assert not Path("o.csv").exists()


def test_an_unseen_category_is_named_by_its_cell(predict):
    old = "u,kind\n0,oak\n1,oak\n9,elm\n8,elm\n"
    error = predict("kind,u\nelm,1\nyew,2\n", "--fill-missing", 2, old, "--use kind")
    assert "new.csv, row 3, column 'kind': 'yew' is none of the categories" in error


def test_few_rows_are_listed_and_many_are_counted(run, predict):
    predict("name,u,v\nAnn,9,9\n")
    assert ["Ann", "1"] in map(
        str.split, run("predict new.csv --model m.json --id name").stdout.splitlines()
    )
    many = run("predict new.csv --model m.json", new="u,v\n" + "9,9\n" * 30).stdout
    assert [line.split() for line in many.splitlines()[-2:]] == [["0", "0"], ["1", "30"]]


def test_no_input_and_no_model_is_overwritten(run, predict):
    predict("u,v\n1,2\n")
    Path("model.csv").write_bytes(Path("m.json").read_bytes())
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for command in [
        "predict new.csv --model model.csv --out model.csv",
        "predict new.csv --model m.json --out new.csv",
        "cluster old.csv -k 2 --save-model old.csv",
        "cluster old.csv -k 2 --save-model new.csv",
        "cluster old.csv -k 2 --save-model o.csv --out o.csv",
    ]:
        assert "Choose another name" in run(command, 2).output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("method", ["fuzzy", "mpck", "exemplar"])
def test_other_methods_refuse_before_the_data_is_read(run, method):
    done = run(f"cluster old.csv -k 2 --method {method} --save-model m.json", 2, old="")
    assert f"The method {method} gives no model to save" in done.output


def test_a_model_that_could_not_find_its_columns_is_refused(run):
    old = TWO_GROUPS.replace("u,v", "u,u")
    done = run("cluster old.csv -k 2 --header-row 1 --save-model m.json --out o.csv", 2, old=old)
    assert "Several columns are called 'u'" in done.output
    assert not Path("o.csv").exists()
