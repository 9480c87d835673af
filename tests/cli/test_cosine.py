import numpy as np
import pandas as pd
import pytest

from linkmeans import ConstrainedKMeans, SavedModel
from tests.commands import invoke

ROWS = np.array([[1, 0.1], [90, 2], [0.5, 3], [4, 70], [30, 1], [0.1, 2]])
COSINE = ("rows.csv", "-k", "2", "--metric", "cosine")


def write(rows):
    pd.DataFrame(rows, columns=["u", "v"]).to_csv("rows.csv", index=False)


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(ROWS)


def test_a_cosine_fit_is_proved_verified_saved_and_used():
    outputs = ("--certificate", "proof.npz", "--save-model", "model.json")
    answer = invoke("cluster", *COSINE, "--method", "exact", *outputs, "--json")
    model = ConstrainedKMeans(2, metric="cosine", random_state=0).fit(ROWS)
    assert (answer["metric"], answer["labels"]) == ("cosine", [0, 0, 1, 1, 0, 1])
    assert answer["sse"] == pytest.approx(model.inertia_)
    assert "cosine, with the SSE" in invoke("verify", *COSINE, "--certificate", "proof.npz")
    assert "--metric cosine" in invoke("verify", "rows.csv", "--certificate", "proof.npz", code=1)
    write(ROWS * [[500], [0.01], [1], [1], [3], [900]])
    labels = invoke("predict", "rows.csv", "--model", "model.json", "--json")["labels"]
    assert labels == answer["labels"]

    write([*ROWS, [0, 0]])
    assert "rows.csv: row 8 is all zeros" in invoke("cluster", *COSINE, code=2)
    assert "row 8 is all zeros" in invoke("predict", "rows.csv", "--model", "model.json", code=2)
    with pytest.raises(ValueError, match="row blank is all zeros"):
        SavedModel.load("model.json").predict(pd.DataFrame({"u": 0, "v": 0}, ["blank"]))


def test_euclidean_is_the_default_and_other_names_are_told_the_choice():
    plain = invoke("cluster", "rows.csv", "-k", "2", "--json")
    named = invoke("cluster", "rows.csv", "-k", "2", "--metric", "euclidean", "--json")
    assert named["sse"] == plain["sse"]
    refusal = invoke("cluster", "rows.csv", "-k", "2", "--metric", "manhattan", code=2)
    assert "euclidean, cosine, geographic, rca, mmc or a file" in refusal


@pytest.mark.parametrize("options", [(), ("--standardize",)])
def test_a_file_in_single_precision_is_labelled_as_in_double(options):
    single = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)
    for dtype in np.float32, np.float64:
        np.save(dtype.__name__, single.astype(dtype))
    invoke("cluster", "float32.npy", "-k", "3", *options, "--save-model", "model.json")
    model = SavedModel.load("model.json")
    assert (model.predict("float32.npy") == model.predict("float64.npy")).all()
