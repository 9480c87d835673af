import hashlib
import io
import json
import socket
import urllib.request
from email.message import Message
from urllib.error import URLError
from urllib.response import addinfourl

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from linkmeans import load_dataset
from linkmeans.data.datasets import DATASET_NAMES, DatasetUnavailableError, load_datasets


class Archive(urllib.request.BaseHandler):
    """Stands in for OpenML's API. As the only handler, it keeps every request off the network."""

    def __init__(self):
        self.requests, self.table, self.ignored = [], None, ()

    def default_open(self, request):
        url = request.full_url
        self.requests.append(url)
        if self.table is None:
            raise URLError("no route to the stand-in")
        return addinfourl(io.BytesIO(self._answer(url)), Message(), url, 200)

    def _answer(self, url):
        kinds = {
            name: "numeric" if column.dtype.kind == "f" else "nominal"
            for name, column in self.table.items()
        }
        lines = ["@relation copy"]
        for name, column in self.table.items():
            values = "numeric" if kinds[name] == "numeric" else f"{{{','.join(column.unique())}}}"
            lines.append(f"@attribute {name} {values}")
        arff = "\n".join([*lines, "@data", self.table.to_csv(header=False, index=False)])
        if "/download/" in url:
            return arff.encode()
        features = [
            {
                "index": str(at),
                "name": name,
                "data_type": kind,
                "is_target": json.dumps(name == "class"),
                "is_ignore": json.dumps(name in self.ignored),
                "is_row_identifier": "false",
                "number_of_missing_values": "0",
            }
            for at, (name, kind) in enumerate(kinds.items())
        ]
        description = {
            "status": "active",
            "format": "ARFF",
            "description": "",
            "url": "https://archive.invalid/data/v1/download/1/copy.arff",
            "file_id": "1",
            "md5_checksum": hashlib.md5(arff.encode()).hexdigest(),
        }
        answer = {"data_set_description": description, "data_features": {"feature": features}}
        return json.dumps(
            answer
            | {
                "data_qualities": {
                    "quality": [{"name": "NumberOfInstances", "value": len(self.table)}]
                }
            }
        ).encode()


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    stand_in, opener = Archive(), urllib.request.OpenerDirector()
    opener.add_handler(stand_in)
    urllib.request.install_opener(opener)
    yield stand_in
    urllib.request.install_opener(None)


def like_seeds():
    """Made-up values in the shape of the seeds data."""
    table = pd.DataFrame(np.random.default_rng(0).random((210, 7)).round(3)).add_prefix("x")
    return table.assign(**{"class": np.repeat(["c", "a", "b"], 70)})


def test_built_in_sets_need_no_network(archive):
    found, missing = load_datasets(["iris", "wine", "wdbc", "balance"])
    assert not missing
    assert not archive.requests
    np.testing.assert_array_equal(found["wine"].X, load_wine().data)
    assert [data.n_classes for data in found.values()] == [3, 3, 2, 3]
    level = found["balance"].X[found["balance"].y == 0]
    np.testing.assert_array_equal(level[:, 0] * level[:, 1], level[:, 2] * level[:, 3])


def test_every_outside_copy_passes_its_check(shared):
    found, missing = load_datasets(DATASET_NAMES, shared / "datasets")
    assert list(missing) == ["protein"]
    assert all(np.isfinite(data.X).all() for data in found.values())
    assert found["letter_0.05"].X.shape == (1000, 16)
    assert "sample" in found["letter_0.05"].note
    for name in ("iris", "wine", "wdbc", "balance"):
        np.testing.assert_allclose(found[name].X, load_dataset(name).X, rtol=1e-14)
        np.testing.assert_array_equal(found[name].y, load_dataset(name).y)


def test_download_is_cached_and_cut_to_the_papers_rows(archive):
    table = like_seeds()
    archive.table = pd.concat([table, table.head(5)])
    data = load_dataset("seeds")
    np.testing.assert_allclose(data.X, table.iloc[:, :-1])
    np.testing.assert_array_equal(data.y, np.repeat([0, 1, 2], 70))
    archive.table = None
    np.testing.assert_array_equal(load_dataset("seeds").X, data.X)


def test_download_can_take_an_ignored_column_as_the_class(archive):
    table = pd.DataFrame(np.arange(345.0 * 6).reshape(345, 6), columns=[*"abcde", "class"])
    archive.table = table.assign(selector=np.repeat(["1", "2"], [145, 200]))
    archive.ignored = ("selector",)
    np.testing.assert_array_equal(load_dataset("bupa").X, table)


def test_download_of_other_data_is_refused(archive):
    archive.table = like_seeds().replace({"class": {"a": "b"}})
    with pytest.raises(DatasetUnavailableError, match="classes of the sizes 70, 70, 70"):
        load_dataset("seeds")


def test_unreachable_sets_are_listed_with_their_reasons(recwarn):
    found, missing = load_datasets(DATASET_NAMES)
    assert sorted(found) == ["balance", "iris", "wdbc", "wine"]
    assert len(missing) == len(DATASET_NAMES) - 4
    assert "no route to the stand-in" in missing["magic"]
    assert not recwarn.list
    assert socket.getdefaulttimeout() is None


def test_a_folder_is_never_backed_up_by_a_download(archive, tmp_path):
    with pytest.raises(DatasetUnavailableError, match=r"no seeds\.csv"):
        load_dataset("seeds", tmp_path)
    assert load_dataset("iris", tmp_path).source == "built in"
    assert not archive.requests


def test_categories_are_coded_alphabetically_and_gaps_take_the_mean(tmp_path):
    table = like_seeds().assign(x0=["none", "full", "half"] * 70)
    table.loc[4, "x1"] = np.nan
    table.to_csv(tmp_path / "seeds.csv.gz", index=False)
    X = load_dataset("seeds", tmp_path).X
    assert X[:3, 0].tolist() == [2, 0, 1]
    assert X[4, 1] == pytest.approx(table["x1"].mean())


@pytest.mark.parametrize("form", [{"sep": ";", "decimal": ","}, {"header": False}])
def test_other_ways_of_saving_give_the_same_data(tmp_path, form):
    like_seeds().to_csv(tmp_path / "seeds.csv", index=False, **form)
    np.testing.assert_allclose(load_dataset("seeds", tmp_path).X, like_seeds().iloc[:, :-1])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (like_seeds().head(200), "200 rows"),
        (like_seeds().drop(columns="x0"), "7 columns"),
        (like_seeds().assign(x2=[*range(209), "lost"]), "'lost' among the numbers"),
        (like_seeds().assign(x2=np.nan), "no values in column 'x2'"),
    ],
)
def test_a_faulty_file_is_an_error_and_not_a_missing_set(tmp_path, table, message):
    table.to_csv(tmp_path / "seeds.csv", index=False)
    with pytest.raises(ValueError, match=message):
        load_datasets(["seeds"], tmp_path)


def test_unknown_names_and_folders_are_refused(tmp_path):
    with pytest.raises(ValueError, match="Choose from balance"):
        load_dataset("irises")
    with pytest.raises(ValueError, match="does not exist"):
        load_dataset("iris", tmp_path / "nowhere")
