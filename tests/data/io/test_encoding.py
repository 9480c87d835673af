"""Categories, dates and vectors as features, and the same encoding for new rows."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from linkmeans.data.io.encoding import Encoding
from linkmeans.data.io.inputs import read_files
from linkmeans.data.io.source import Source
from linkmeans.data.io.table import read_sheet
from linkmeans.data.io.writing import write_rows

MIXED = """size,mass,colour,sold,shape
1.5,20.5,red,13/01/2024,"[1, 2.5]"
2.5,31,blue,02/02/2024,"[0, 1]"
4.5,10,red,03/02/2024,"[4, 4]"
3.5,40,green,01/03/2025,"[2, -1e1]"
0.5,25,red,04/01/2024,"[3, 0]"
1.0,22,blue,04/01/2024,"[3, 1]"
"""
ALL = "colour,sold,shape"


def says(inputs):
    weights = inputs.sample_weight
    offsets = inputs.X - np.average(inputs.X, axis=0, weights=weights)
    variances = np.average(offsets**2, axis=0, weights=weights)
    return [variances[block].sum() for block in inputs.encoding.blocks]


def column(cells):
    return "x,c\n" + "".join(f'{row % 3}.5,"{cell}"\n' for row, cell in enumerate(cells))


@pytest.fixture
def sheet_of(tmp_path):
    def sheet_of(text):
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        return read_sheet(Source(tmp_path / "new.csv"))

    return sheet_of


def test_names_and_values_in_the_users_terms(read):
    inputs = read(MIXED, use=ALL)
    assert inputs.columns == ["size", "mass", "colour", "sold", "shape"]
    names = "size mass colour=blue colour=green colour=red sold shape[0] shape[1]"
    assert inputs.feature_names == names.split()
    row = inputs.values.iloc[3].tolist()
    assert row[:4] == [3.5, 40, "green", pd.Timestamp("2025-03-01")]
    assert row[4].tolist() == [2, -10]


@pytest.mark.parametrize("weights", [None, "mass"])
def test_standardized_columns_have_the_same_say(read, weights):
    inputs = read(MIXED, use=ALL, standardize=True, weights=weights)
    np.testing.assert_allclose(says(inputs), 1)
    assert np.ptp(pdist(inputs.X[[0, 1, 3], inputs.encoding.blocks[-3]])) < 1e-12
    assert np.ptp(pdist(inputs.X[:, -2:]) / pdist(inputs.raw[:, -2:])) < 1e-12


def test_beside_unscaled_numbers_a_category_or_date_has_the_mean_say(read):
    inputs = read(MIXED, use=ALL)
    assert inputs.X[3, [0, 1, 6, 7]].tolist() == [3.5, 40, 2, -10]
    np.testing.assert_allclose(says(inputs)[2:4], np.mean(says(inputs)))
    np.testing.assert_allclose(says(read(MIXED, columns="colour,sold")), 1)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-02-13"],
        ["2024/02/01", "2024/02/13"],
        ["2024-02-01T01:00:00+01:00", "2024-02-13T00:00:00Z"],
        ["1/2/2024", "13/2/2024"],
        ["02/01/2024 00:00", "02/13/2024 00:00"],
        ["2/1/24", "2/13/24"],
        ["01.02.2024", "13.02.2024"],
        ["01-Feb-24", "13-Feb-24"],
        ["February 1, 2024", "February 13, 2024"],
    ],
)
def test_ways_to_write_dates(read, cells):
    dates = read(column(cells), use="c").values["c"]
    assert dates.tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-02-13")]


def test_an_ambiguous_date_is_a_question(read):
    text = column(["01/01/2024", "01/02/2024"])
    with pytest.raises(ValueError, match=r"(?s)row 3.*%d/%m/%Y +for 01 Feb.*%m/%d/%Y +for 02 Jan"):
        read(text, use="c")
    for date_format, days in (("%d/%m/%Y", 31), ("%m/%d/%Y", 1)):
        assert np.ptp(read(text, use="c", date_format=date_format).raw[:, 1]) == days


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["a", "", "a", "b"], "row 3, column 'c': the cell is empty.*--fill-missing"),
        (["a", "?", "a", "b"], r"row 3.*missing \(\?\).*--known '\?'"),
        (["EU", "NA", "EU", "AS"], "row 3.*--known NA.*--unknown NA"),
        (["red", "Red", "red", "b"], "row 3.*'Red' is nearly 'red'"),
        ([f"name {row // 4 * 4 + row % 3}" for row in range(40)], "30 different values in 40 rows"),
        (["2024-01-01", "2024-01-02", "today"], "row 4.*'today' is not a date like 2024-12-31"),
        (["1.5", "2", "4O", "3"], "row 4.*'4O' is not a number"),
        (["[1, 2]", "[1, 2, 3]"], "row 3.*3 numbers, but should have 2"),
        (["[1 2 ... 5]", "[1 2 ... 6]"], "row 2.*cut short"),
        (["[1, 2]", "[1, nan]"], "row 3.*not a list of numbers"),
    ],
)
def test_faults_are_named(read, cells, message):
    with pytest.raises(ValueError, match=message):
        read(column(cells), use="c")


def test_a_filled_gap_favours_no_category(read):
    inputs = read(column(["a", "", "a", "none", "a"]), use="c", fill_missing=True)
    assert inputs.raw[1, 1:].tolist() == [0.75, 0.25]
    assert inputs.values["c"].isna().tolist() == [False, True, False, False, False]


def test_options_make_categories_of_numbers_and_of_na(read):
    assert read(column([1, 2, 2, 1]), categorical="c").feature_names == ["x", "c=1", "c=2"]
    assert read(column(["EU", "NA", "EU"]), use="c", known="NA").feature_names[2] == "c=NA"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lists_in_parquet_keep_every_digit_and_their_precision(tmp_path, dtype):
    pytest.importorskip("pyarrow")
    vectors = np.random.default_rng(0).normal(size=(5, 1100)).astype(dtype)
    pd.DataFrame({"doc": list("abcde"), "v": list(vectors)}).to_parquet(tmp_path / "v.parquet")
    X = read_files(tmp_path / "v.parquet", columns="v").X
    np.testing.assert_array_equal(X, vectors, strict=True)


@pytest.mark.parametrize("standardize", [False, True])
def test_new_rows_in_another_order_get_the_same_values(read, sheet_of, standardize):
    inputs = read(MIXED, use=ALL, standardize=standardize)
    encoding = Encoding.from_json(json.loads(json.dumps(inputs.encoding.to_json())))
    assert encoding.to_json() == inputs.encoding.to_json()
    new = "Shape;sold;note;colour;mass;size\n[4, 4];03/02/2024;x;Red;10;4,5\n"
    new += "[0, 1];2024-02-02;y;blue;31;2,5\n"
    np.testing.assert_array_equal(encoding.apply(sheet_of(new)), inputs.X[[2, 1]])


def test_new_rows_are_explained(read, sheet_of):
    inputs = read(MIXED, columns="size,colour")
    for text, message in [
        ("size,color\n1.5,red\n", "no column 'colour'.*Did you mean 'color'"),
        ("size,colour\n1.5,red\n2.5,pink\n", "row 3, column 'colour': 'pink'.*blue, green, red"),
        ("size,colour\n1.5,red\n,red\n", "row 3, column 'size'.*--fill-missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            inputs.encoding.apply(sheet_of(text))
    filled = inputs.encoding.apply(sheet_of("size,colour\n9.5,red\n,red\n"), fill_missing=True)
    assert filled[1, 0] == pytest.approx(13.5 / 6)


def test_new_rows_must_be_in_the_same_unit(read, sheet_of):
    inputs = read("price,share\n$5,45%\n$7,50%\n")
    encoding = Encoding.from_json(inputs.encoding.to_json())
    assert encoding.apply(sheet_of("price,share\n5,0.45\n")).tolist() == [[5, 0.45]]
    for row, column in (("5,45", "share"), ("£5,45%", "price")):
        with pytest.raises(ValueError, match=f"row 2, column '{column}'.*was clustered in"):
            encoding.apply(sheet_of(f"price,share\n{row}\n"))


def test_categories_are_the_same_in_our_own_output(read, sheet_of, tmp_path):
    inputs = read(column(["+ve", "-ve", "+ve"]), use="c")
    write_rows(tmp_path / "out.csv", inputs.sheet, {"cluster": [0, 1, 0]})
    again = inputs.encoding.apply(sheet_of((tmp_path / "out.csv").read_text()))
    np.testing.assert_array_equal(again, inputs.X)


@pytest.mark.parametrize(
    "damage",
    [
        {"features": []},
        {"features": [{"kind": "code", "name": "x"}]},
        {"features": [{"kind": "categories", "name": "x", "categories": ["a", "a"]}]},
        {"features": [{"kind": "vectors", "name": "x", "width": 10**12}]},
        {"origin": [0.0]},
        {"factors": [1.0, float("nan")]},
        {"fill_values": ["1", 2]},
        {"fill_missing": "no"},
    ],
)
def test_a_damaged_encoding_is_refused(read, damage):
    stored = read(MIXED, columns="size,mass").encoding.to_json()
    with pytest.raises(ValueError, match="the encoding"):
        Encoding.from_json(stored | damage)


def test_colours_and_tags_are_categories_and_no_spreadsheet_errors(read):
    cells = ["#FF0000", "#NYC", "#food", "#N/A"] * 3
    inputs = read(column(cells), use="c", fill_missing=True)
    assert inputs.feature_names == ["x", "c=#FF0000", "c=#NYC", "c=#food"]
