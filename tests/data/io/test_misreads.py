"""Files that could pass for something else."""

import pytest

from linkmeans.data.io.labels_file import read_labels
from linkmeans.data.io.writing import write_rows

ROWS = [f"{row * 7 % 5}.5,{row * 3 % 4}.25\n" for row in range(10)]


def named(names, header="name"):
    return f"{header},x,y\n" + "".join(map("{},{}".format, names, ROWS))


def test_a_first_row_of_two_whole_numbers_is_data(read):
    assert read("3,5\n" + "".join(ROWS)).X[0].tolist() == [3, 5]


@pytest.mark.parametrize("years", ["2023,2021,2022", "1991,2001,2022", "2024,2023,2022"])
def test_years_in_any_order_are_a_header(read, years):
    inputs = read(f"town,{years}\n" + "".join(f"Ely,0.5,{row}" for row in ROWS))
    assert (inputs.columns, len(inputs.X)) == (years.split(","), len(ROWS))


def test_an_unnamed_index_is_not_confused_with_a_column_called_1(read):
    text = ",0,1,2\n" + "".join(f"{place},7.5,{row}" for place, row in enumerate(ROWS))
    inputs = read(text, header_row=1)
    assert (inputs.columns, inputs.left_out) == (["0", "1", "2"], {"column 1": "an id"})
    assert inputs.encoding.apply(inputs.sheet).tolist() == inputs.X.tolist()
    assert read(text, header_row=1, ignore="1", id="column 1").columns == ["0", "2"]


@pytest.mark.parametrize("first", ["0,1", "0,1,", "ML 0 1", "0;1;must"])
def test_a_faulty_first_link_is_not_taken_for_a_title(read, first):
    with pytest.raises(ValueError, match="row 1, column"):
        read(named("abcdef"), first + "\n2,3,must\n4,5,cannot\n")


def test_typed_links_may_mix_tabs_and_spaces(read):
    links = read(named("abcdef"), "ML 0 1\nCL\t2\t3\ncl  4\t5\n").links
    assert links.pairs.tolist() == [[0, 1], [2, 3], [4, 5]]


def test_an_id_may_look_like_a_kind(read):
    links = read(named(["AR", "BR", "CL"]), "ML AR CL\nCL AR BR\n", id="name").links
    assert (links.pairs.tolist(), links.together.tolist()) == ([[0, 2], [0, 1]], [True, False])


def test_links_by_position_are_told_of_empty_rows(read):
    assert "Row 3 is empty" in read("x,y\n1.5,2\n,\n2.5,1.5\n0.5,3\n", "ML 0 1\n").notes[0]


def test_ids_that_were_guarded_as_formulas_still_match(read, tmp_path):
    inputs, out = read(named(["@ann", "-b", "cy"]), id="name"), tmp_path / "out.csv"
    write_rows(out, inputs.sheet, {"cluster": [1, 0, 1]})
    assert read_labels(out, inputs).tolist() == [1, 0, 1]
    assert read(out.read_text(), "@ann,-b,must\n", id="name").links.pairs.tolist() == [[0, 1]]


@pytest.mark.parametrize(("text", "count"), [("1\n1\n0\n0\n", 4), ("guess\n1\n0\n", 2)])
def test_a_header_and_a_label_are_not_confused(read, tmp_path, text, count):
    (tmp_path / "labels.txt").write_text(text)
    with pytest.raises(ValueError, match=f"has {count} labels"):
        read_labels(tmp_path / "labels.txt", read(named("abc")))
