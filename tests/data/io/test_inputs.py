"""What real sheets hold is read rightly, or refused with its place."""

import numpy as np
import pytest

from linkmeans.data.io.inputs import read_files
from linkmeans.data.io.labels_file import read_labels

BODY = "Oak,1.5,20\nElm,2.5,30\nAsh,4.5,10\nYew,3.5,40\nFir,0.5,25\n"
TABLE = "name,a,b\n" + BODY
VALUES = [[1.5, 20], [2.5, 30], [4.5, 10], [3.5, 40], [0.5, 25]]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("# Exported: 2024-04-20\n# Plot: 7\n" + TABLE, "from row 3"),
        ("Year,2024\nPlot,7\n" + TABLE, "from row 3"),
        ("Trees,,\n,,\n" + TABLE, "from row 3"),
        ("Trees, tall, old, and others\n" + TABLE, "from row 2"),
        (",Sizes,\n" + TABLE, "from row 2"),
        ("sep=,\n" + TABLE, "from row 2"),
        ("name,a,b\n,(m),kg\n" + BODY, "units"),
        ("name,10 min,20 min\n" + BODY, ""),
        ("name,2023,2024\n" + BODY, ""),
        (TABLE + "Total,12.5,125\n", "Row 7 is left out"),
        (TABLE + "Total,12.5,125\nMean,2.5,25\n\nCounted in spring\n", "Rows 7 to 10"),
        ("Trees\n" + BODY, "No header"),
    ],
)
def test_what_surrounds_the_table(read, text, note):
    inputs = read(text)
    assert inputs.X.tolist() == VALUES
    assert note in " ".join(inputs.notes)


def test_a_row_that_only_sounds_like_a_total_stays(read):
    assert len(read(TABLE + "Total Care,1.1,11\n").X) == 6


def test_the_numbered_header_of_pandas_is_no_row(read):
    assert read("0,1\n" + "".join(f"{a},{b:.1f}\n" for a, b in VALUES)).X.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('a,b\n"1,234.5",1.5\n980,2\n', [[1234.5, 1.5], [980, 2]]),
        ("a;b\n1.400;1,5\n980;2\n", [[1400, 1.5], [980, 2]]),
        ("a;b\n1\xa0234,5 €;45%\n−3 €;2,5%\n", [[1234.5, 0.45], [-3, 0.025]]),
        ("a,b\n1.234,5.678\n2.345,6.789\n", [[1.234, 5.678], [2.345, 6.789]]),
        ("# made by numpy\n 1.5   2\n-3.0  14\n", [[1.5, 2], [-3, 14]]),
        ("a;when\n1,5;12.03.2024\n2,5;13.03.2024\n", [[1.5], [2.5]]),
    ],
)
def test_notations(read, text, values):
    assert read(text).X.tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("4.5", ""), r"data.csv, row 4, column 'a': the cell is empty"),
        ("Title\n\n" + TABLE.replace("4.5", "n/a"), r"row 6, column 'a': the value is missing"),
        (TABLE.replace("40", "4O"), r"row 5, column 'b': '4O' is not a number"),
        (TABLE.replace("40", "inf"), r"row 5, column 'b'"),
        (TABLE.replace("40", "40%"), r"column 'b'.*unit"),
        (TABLE.replace("3.5", '"3,5"'), r"row 5, column 'a'.*decimal mark"),
        (TABLE.replace("40", "1,400"), r"row 5 has more cells"),
        (TABLE.replace("Yew", '"Yew'), r"quotation mark"),
        ('name,a\n"Oak,1\nElm,2\n"Ash,3\nYew,4\n', r"quotation mark"),
        ("name,a\nOak,tall\nElm,2.5\nAsh,1\n", r"row 2, column 'a': 'tall'"),
        ("a,b\ntall,old\n1.5,2\n2.5,3\n", r"row 2, column 'a': 'tall'"),
        ("a,b\n1.5,2\n2.5,low\n3.5,low\n", r"row 3, column 'b': 'low'"),
        ("a\tb\n1.400\t7\n980\t2\n", r"--decimal"),
        (TABLE + "Box\n", r"row 7, column 'a': the cell is empty"),
        (TABLE + TABLE, r"row 7, column 'a': 'a' is not a number"),
        ("a,b\n1 kg,2\n3 kg,4\n", r"row 2, column 'a': '1 kg'"),
        ("a;b\n1.400;7\n980;2\n", r"1.400 could separate.*--decimal"),
        ("length\n1,5\n2,25\n", r"--delimiter"),
        ("0,1,2,3\n" + "5,9,1,1\n8,1,0,2\n" * 3, r"--header-row 1"),
        ("name,a\n", "no rows"),
        ("", "no rows"),
        ("name,colour\nOak,red\nElm,green\n", "no column of numbers"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_options_settle_what_is_ambiguous(read):
    assert read("a;b\n1.400;7\n", decimal=",").X.tolist() == [[1400, 7]]
    assert read("a;b\n1.400;7\n", decimal=".").X.tolist() == [[1.4, 7]]
    assert read("length\n1,5\n2,25\n", delimiter=";").X.tolist() == [[1.5], [2.25]]
    assert len(read("2021,2022\n" + "5,9\n8,1\n" * 3, header_row=0, delimiter=",").X) == 7
    assert len(read("2021,2022\n" + "5,9\n8,1\n" * 3, header_row=1).X) == 6
    assert read(TABLE.replace("2.5", "?"), fill_missing=True).X.tolist() == VALUES


def test_a_dominant_column_is_pointed_out_and_cured(read):
    assert "b dominates" in read(TABLE).notes[0]
    inputs = read("a,b,c\n1.5,20,0.1\n2.5,90,0.1\n4.5,10,0.1\n", standardize=True)
    np.testing.assert_allclose(inputs.X.std(axis=0), [1, 1, 0], atol=1e-12)
    assert not inputs.notes


def test_labels_groups_and_weights(read):
    text = "x,known,box,n\n.1,-1,,1\n.2,,k,2\n.3, -1,,0\n.4,1,k,1\n.5,,m,1\n"
    inputs = read(text, labels="Known", groups="box", weights="n", known=-1)
    assert inputs.partial_labels.tolist() == [0, -1, 0, 1, -1]
    assert inputs.constraints.closure_of.tolist() == [0, 1, 0, 1, 2]
    assert inputs.constraints.cannot_link.tolist() == [[0, 3]]
    assert inputs.problem(2).sample_weight.tolist() == [1, 2, 0, 1, 1]


def test_the_record_reads_the_same_again(read):
    first = read("id,x,x,y,z\n7,1.5,2,3,4\n9,2.5,5,4,4\n", ignore="z", standardize=True)
    np.testing.assert_array_equal(read_files(first.source.data, **first.record()).X, first.X)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TABLE, {"id": "nmae"}, "no column 'nmae' for --id. Did you mean 'name'"),
        (TABLE.replace("Yew", "Elm "), {"id": "name"}, "row 5.*'Elm' is repeated from row 3"),
        (TABLE.replace("Yew", ""), {"id": "name"}, "row 5, column 'name': the id is empty"),
        (TABLE.replace("Yew", "oak"), {"labels": "name"}, "row 5.*'oak' is nearly 'Oak'"),
        (TABLE.replace("40", "-1"), {"weights": "b"}, "row 5, column 'b'.*negative"),
        (TABLE.replace("name", "a"), {"ignore": "a"}, "columns 1 and 2"),
    ],
)
def test_faults_in_named_columns(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    "links",
    [
        "ML 0 1\nCL 1 2\n",
        "ML\xa00\xa01\nCL 1 2\n",
        "# checked twice, in May\nml\t0\t1\n\ncl\t1\t2\n",
        "Kind;B;A;why\nsame;1;0;alike\ndifferent;2;1;\n",
        "from,to,type\n0.0,1.0,must_link\n1,2,cannot link\n",
        "a,b,kind,weight\n0,1,must,\n# and\n1,2,cannot,hard\n",
    ],
)
def test_ways_to_write_links(read, links):
    constraints = read(TABLE, links).constraints
    assert (constraints.must_link.tolist(), constraints.cannot_link.tolist()) == (
        [[0, 1]],
        [[1, 2]],
    )


@pytest.mark.parametrize("links", ["", "a,b,kind\n"])
def test_a_file_without_links_is_pointed_out(read, links):
    assert "no links" in read(TABLE, links).notes[-1]


@pytest.mark.parametrize(
    ("links", "id", "message"),
    [
        ("a,b,kind\n0,5,must\n", None, "links.csv, row 2, column 'b': there is no row 5.*0 to 4"),
        ("ML 0 1\nCL -1 2\n", None, "row 2, column 2: there is no row -1"),
        ("ML 0 1.5\n", None, "not a row position"),
        ("a,b,kind\nOak,Elm,must\n", None, "--id"),
        ("a,b,kind\nOak,elm,must\n", "name", "row 2, column 'b'.*Did you mean 'Elm'"),
        ("a,b,kind\n0,1,must\n1,2,maybe\n", None, "row 3, column 'kind'.*'maybe'"),
        ("XL 0 1\nML 1 2\n", None, "row 1.*'XL'"),
        ("ML 0\nML 1 2\n", None, "row 1, column 3: the cell is empty"),
        ("ML 0 1 2\n", None, "a weight or a third row"),
        ("a,b,kind,weight\n0,1,must,-2\n", None, "row 2, column 'weight'"),
        ("a,b\n0,1\n", None, "a, b, kind"),
    ],
)
def test_faults_in_links(read, links, id, message):
    with pytest.raises(ValueError, match=message):
        read(TABLE, links, id=id)


def test_ids_stay_as_typed(read):
    data = "id,x\n007,1.5\n7,2.5\n1e3,3.5\nNA,4.5\n"
    assert read(data, "ML 007 1e3\nCL 7 NA\n", id="id").links.pairs.tolist() == [[0, 2], [1, 3]]
    assert read("id,x\n07,1.5\n7,2\n", "ML 7 07\n", id="id").links.pairs.tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("1\n0\n0\n2\n1\n", [1, 0, 0, 2, 1]),
        ("1.0e+00\n0.0\n0.0\n2.0\n1.0e+00\n", [1, 0, 0, 2, 1]),
        ("guess\nx\ny\ny\nz\nx\n", [0, 1, 1, 2, 0]),
        ("name,cluster,cluster_2\nFir,0,1\nOak,0,1\nElm,0,0\nAsh,0,0\nYew,0,2\n", [1, 0, 0, 2, 1]),
    ],
)
def test_labels_made_elsewhere(read, tmp_path, text, labels):
    (tmp_path / "labels").write_text(text)
    assert read_labels(tmp_path / "labels", read(TABLE, id="name")).tolist() == labels
