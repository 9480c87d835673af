import base64
import re
from html import unescape
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import linkmeans
from linkmeans import ConstrainedKMeans, Problem, read_files, reporting
from linkmeans.cli import main

pytest.importorskip("matplotlib")

ODD = '<script>alert("$\\x$")</script> 青'
BLOBS = np.random.default_rng(0).normal(np.repeat([[0, 0, 0], [9, 9, 9]], 10, axis=0))
SHOP = pd.DataFrame(
    {
        "price": [10.0, 12, 11, 15, 52000, 52040, 52020, 52100],
        "colour": ["red"] * 4 + ["blue", "blue", "blue", "red"],
        "sold": pd.to_datetime(["2020-01-01", "2020-01-03"] * 2 + ["2024-06-01"] * 4),
        "kind": ["toy", "toy", "toy", "car"] + ["car"] * 4,
    },
    pd.Index([f"item {letter}" for letter in "abcdefgh"], name="name"),
)


def fit(X, k, init="k-means++", **links):
    return ConstrainedKMeans(k, init=init, random_state=0).fit(X, **links)


def words(path):
    """The page's text, with single spaces."""
    return " ".join(unescape(re.sub("<[^>]*>", " ", path.read_text(encoding="utf-8"))).split())


@pytest.fixture
def report(tmp_path):
    def report(*arguments, **options):
        reporting.write_report(tmp_path / "page.html", *arguments, **options)
        return words(tmp_path / "page.html")

    return report


def test_the_page_is_whole_and_users_text_stays_text(tmp_path):
    links = {"must_link": [(0, 15)], "soft_must_link": [(1, 16, 0.01)]}
    X = BLOBS[:, :2]
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": np.repeat([ODD, "plain"], 10)})
    result = fit(X, 2, **links).result_
    names = {"title": ODD, "columns": [ODD] * 3, "name": lambda row: f"{ODD}{row}"}
    path = tmp_path / "page.html"
    reporting.write_report(path, Problem(X, 2, **links), result, table=table, **names)

    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(path.read_text(encoding="utf-8"))
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert {f"{ODD}0  ↔  {ODD}15", f"{ODD}1  ↔  {ODD}16", f"{ODD}: high "} <= set(texts)
    images = [re.sub("^data:.*?,", "", given["src"]) for _, given in tags if "src" in given]
    assert images
    for image in images:
        assert ElementTree.fromstring(base64.b64decode(image)).find(".//{*}script") is None


def test_a_pipeline_is_described_in_the_columns_of_its_frame(report):
    encoder = make_column_transformer((StandardScaler(), ["price"]), (OneHotEncoder(), ["colour"]))
    pipeline = make_pipeline(encoder, ConstrainedKMeans(2, random_state=0)).fit(SHOP)
    text = report(pipeline, SHOP)
    assert "price: high (52,040 against 12)" in text
    assert "sold: early (2020-01-02 against 2024-06-01)" in text
    assert "kind toy 75%, car 25%" in text
    assert "Typical rows item b item c" in text
    assert report(pipeline, SHOP, table=SHOP[::-1]).count("price: high (52,040 against 12)") == 1
    assert "No row is in another" in report(
        pipeline, SHOP, earlier=SHOP["sold"].dt.year.sample(8, random_state=0)
    )


def test_files_are_described_in_their_own_terms(report, tmp_path):
    prices = ["€10", "€20", "", "€30", "€900", "€910", "€920", "€930"]
    shop = SHOP.assign(price=prices, off=["5%"] * 4 + ["45%"] * 4, count=[1, 1, 1, 1, 3, 1, 1, 5])
    shop.to_csv(tmp_path / "shop.csv")
    options = {"id": "name", "use": ["colour", "sold"], "weights": "count", "ignore": "kind"}
    files = read_files(tmp_path / "shop.csv", standardize=True, fill_missing=True, **options)
    text = report(fit(files.X, 2, sample_weight=files.sample_weight), files.X, table=files)
    assert "price: low (€20 against €918)" in text  # weighted, and without the gap
    assert "off: high (45.0% against 5.0%)" in text
    assert "4 rows (50%), weight 10 (71%)" in text
    assert "kind (not clustered) toy 75%, car 25%" in text
    assert "colour red 100%" in text
    assert "colour=" not in text


def test_a_category_can_set_a_cluster_apart(report):
    X = pd.get_dummies(SHOP["colour"])
    assert "colour: always blue (100% against 0%)" in report(fit(X, 2), X, table=SHOP[["colour"]])


def test_a_hidden_column_stays_hidden(report, tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(tmp_path / "shop.xlsx") as book:
        SHOP[["price", "colour", "kind"]].to_excel(book, index=False)
        book.sheets["Sheet1"].column_dimensions["C"].hidden = True
    files = read_files(tmp_path / "shop.xlsx", columns="price")
    text = report(fit(files.X, 2), files.X, table=files)
    assert "blue" in text
    assert "toy" not in text


def test_a_tiny_cluster_is_pointed_out_and_hides_no_difference(report):
    frame = pd.DataFrame(BLOBS, [f"jar {row}" for row in range(20)], list("uvw"))
    frame.loc["jar 4"] = 1e6
    text = report(fit(frame, 3), frame)
    assert re.search(r"Cluster \d is tiny, with 1 row: jar 4\.", text)
    assert text.count("u: high") == 2


def test_sections_with_nothing_to_show_are_left_out(report):
    text = report(fit(BLOBS, 2), BLOBS)
    assert "The rows" in text
    assert not re.search("Convergence|cost most|What moved|tiny|Why", text)


def test_what_moved_since_the_start(report):
    start = np.repeat([0, 1], [12, 8])
    text = report(fit(BLOBS, 2, init=start), BLOBS)
    assert "2 of 20 rows (10%) changed cluster" in text
    assert "From To Rows Which 0 1 2 10, 11" in text


@pytest.mark.parametrize(
    "estimator",
    ["ConstrainedGaussianMixture", "ConstrainedFuzzyCMeans", "MPCKMeans", "ExemplarClustering"],
)
def test_every_estimator_has_a_report(report, estimator):
    known = np.full(20, -1)
    known[[0, 1, 18, 19]] = [0, 0, 1, 1]
    model = getattr(linkmeans, estimator)(2, random_state=0).fit(BLOBS, partial_labels=known)
    for arguments in (model, BLOBS), (Problem(BLOBS, 2, partial_labels=known), model.result_):
        assert "Cluster 1 10 rows (50%)" in report(*arguments, costs=[])


def test_a_table_of_other_rows_is_refused(report, tmp_path):
    with pytest.raises(ValueError, match="table has 8 rows, but 20"):
        report(fit(BLOBS, 2), BLOBS, table=SHOP)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "expected"),
    [("-k 2-4", "Why 2 clusters"), ("-k 2 --init start.csv", "2 of 20 rows (10%) changed")],
)
def test_the_command_passes_on_the_choice_and_the_start(tmp_path, monkeypatch, options, expected):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(BLOBS, columns=list("uvw")).to_csv("data.csv", index=False)
    pd.DataFrame({"cluster": np.repeat([0, 1], [12, 8])}).to_csv("start.csv", index=False)
    CliRunner().invoke(
        main, f"cluster data.csv {options} --report page.html", catch_exceptions=False
    )
    assert expected in words(tmp_path / "page.html")
