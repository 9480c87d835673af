"""What a spreadsheet shows, and a plain reading of its cells would miss."""

import datetime
import zipfile

import pandas as pd
import pytest

from linkmeans.data.io.inputs import read_files
from linkmeans.data.io.labels_file import read_labels
from linkmeans.data.io.writing import write_rows

openpyxl = pytest.importorskip("openpyxl")

ROWS = [
    ["name", "a", "b", "note"],
    ["Oak", 1.5, 20.5, "old"],
    ["Elm", 2.5, 30.5, "new"],
    ["Ash", 4.5, 10.5, "old"],
]
VALUES = [row[1:3] for row in ROWS[1:]]


@pytest.fixture
def page():
    page = openpyxl.Workbook().active
    for row in ROWS:
        page.append(row)
    return page


@pytest.fixture
def save(page, tmp_path):
    def save(replacements=()):
        """The workbook's path. ``replacements`` in its XML stand for what other programs write."""
        page.parent.save(tmp_path / "raw.xlsx")
        with (
            zipfile.ZipFile(tmp_path / "raw.xlsx") as raw,
            zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book,
        ):
            for name in raw.namelist():
                text = raw.read(name).decode().replace("<v></v>", "<v/>").replace(" />", "/>")
                for old, new in replacements:
                    text = text.replace(old, new)
                book.writestr(name, text)
        return tmp_path / "book.xlsx"

    return save


CALCULATED = (' fullCalcOnLoad="1"', "")


@pytest.mark.parametrize(("value", "what"), [("#N/A", "error #N/A"), ("=1/4", "without a saved")])
@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("B3", {"fill_missing": True}),
        ("B3", {"weights": "a"}),
        ("A3", {"id": "name"}),
        ("D3", {"labels": "note"}),
        ("D3", {"groups": "note"}),
        ("D3", {"use": "note", "fill_missing": True}),
    ],
)
def test_a_cell_without_a_value_is_never_a_blank(page, save, value, what, cell, options):
    page[cell] = value
    with pytest.raises(ValueError, match=f"row 3, column '{page[cell[0] + '1'].value}'.*{what}"):
        read_files(save(), **options)


def test_a_column_of_unsaved_formulas_is_not_passed_over(page, save):
    for row in 2, 3, 4:
        page[f"C{row}"] = f"=B{row}*2"
    with pytest.raises(ValueError, match="row 2, column 'b'"):
        read_files(save())
    assert read_files(save(), ignore="b").columns == ["a"]


def test_an_error_in_a_column_that_is_only_carried(page, save, tmp_path):
    page["D3"] = "#REF!"
    write_rows(tmp_path / "out.xlsx", read_files(save()).sheet, {})
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["D3"]
    assert (cell.value, cell.data_type) == ("#REF!", "e")


def test_an_error_is_no_label(page, save, read):
    page["D1"], page["D3"] = "cluster", "#N/A"
    with pytest.raises(ValueError, match=r"row 3.*the error"):
        read_labels(save(), read("x\n1.5\n2.5\n3.5\n"))


def test_an_error_is_no_hard_link(cases):
    with pytest.raises(ValueError, match=r"row 3, column 'weight'.*#DIV/0!"):
        read_files(cases / "pebbles.csv", cases / "links-error-weight.xlsx")


def test_saved_values_of_formulas(page, save):
    page["B3"] = "=1+1.5"
    assert read_files(save([("<v/>", "<v>2.5</v>")])).X.tolist() == VALUES
    assert read_files(save([("<v/>", "<v>0</v>"), CALCULATED])).X[1, 0] == 0
    with pytest.raises(ValueError, match="without a saved value"):
        read_files(save([("<v/>", "<v>0</v>")]))
    empty_text = save([('<c r="B3"', '<c r="B3" t="str"'), CALCULATED])
    assert read_files(empty_text, fill_missing=True).X[1, 0] == 3


def test_merged_cells_fill_their_range(cases):
    inputs = read_files(cases / "merged-groups.xlsx", id="name", groups="batch")
    rows = pd.Series(range(24)).groupby(inputs.groups).agg(list).drop(-1)
    assert rows.tolist() == [[0, 1, 2], [7, 8, 9], [14, 15, 16]]


@pytest.mark.parametrize("options", [{}, {"id": "name"}])
def test_merged_titles_and_headings(page, save, options):
    page.insert_rows(1, 2)
    page["A1"], page["A2"], page["B2"] = "Trees", "name", "Sizes"
    for cells in "A1:D1", "A2:A3", "B2:C2":
        page.merge_cells(cells)
    inputs = read_files(save(), **options)
    assert (inputs.columns, inputs.X.tolist()) == (["a", "b"], VALUES)


def test_hidden_rows_are_asked_about(page, save):
    page.row_dimensions[3].hidden = True
    with pytest.raises(ValueError, match=r"hides row 3.*--hidden use.*--hidden skip"):
        read_files(save())
    assert read_files(save(), hidden="use").X.tolist() == VALUES
    skipped = read_files(save(), hidden="skip")
    assert skipped.X.tolist() == VALUES[::2]
    assert "hidden" in skipped.notes[0]


def test_hidden_links_are_asked_about(page, save, cases):
    links = page.parent.create_sheet("Pairs")
    for row in ["a", "b", "kind"], [0, 1, "must"], [1, 2, "cannot"]:
        links.append(row)
    links.row_dimensions[2].hidden = True
    files = cases / "pebbles.csv", save()
    with pytest.raises(ValueError, match="hides row 2"):
        read_files(*files, constraints_sheet="Pairs")
    skipped = read_files(*files, constraints_sheet="Pairs", hidden="skip")
    assert skipped.links.pairs.tolist() == [[1, 2]]


def test_hidden_columns_are_asked_about_unless_named(page, save, tmp_path):
    page.column_dimensions.group("C", "D", hidden=True)
    with pytest.raises(ValueError, match=r"hides numbers in column b\. Add --hidden"):
        read_files(save())
    for options in {"hidden": "use"}, {"use": "b"}, {"columns": "a,b"}:
        assert read_files(save(), **options).columns == ["a", "b"]
    assert read_files(save(), ignore="b").columns == ["a"]
    skipped = read_files(save(), hidden="skip")
    assert (skipped.columns, skipped.left_out["b"]) == (["a"], "hidden")
    assert "b" in skipped.source_for(tmp_path / "out.csv").ignore


def test_a_hidden_sheet_is_not_the_table(page, save):
    lookup = page.parent.copy_worksheet(page)
    lookup["B2"], lookup.sheet_state = 99.5, "hidden"
    assert read_files(save()).X.tolist() == VALUES


def test_stored_numbers_do_not_take_the_mark_of_typed_ones(page, save):
    page["B2"], page["B3"], page["B4"] = "1,5", "2,5", 1.234
    assert read_files(save()).X[:, 0].tolist() == [1.5, 2.5, 1.234]


def test_each_cell_keeps_its_type_and_format(page, save, tmp_path):
    others = [datetime.datetime(2024, 5, 1, 8, 30), True, "007"]
    for row, value in enumerate(others, 2):
        page.cell(row, 4, value)
    page["B2"].number_format = "0.0%"
    write_rows(tmp_path / "out.xlsx", read_files(save(), ignore="note").sheet, {"n": [0, 1, 0]})
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    cells = [(cell.value, cell.data_type) for cell in written["D"][1:]]
    assert cells == list(zip(others, "dbs", strict=True))
    assert (written["B2"].value, written["B2"].number_format) == (1.5, "0.0%")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_dates_stay_dates(cases, tmp_path, suffix):
    pytest.importorskip("pyarrow")
    out = tmp_path / f"out.{suffix}"
    write_rows(out, read_files(cases / "merged-groups.xlsx", id="name").sheet, {})
    written = pd.read_excel(out) if suffix == "xlsx" else pd.read_parquet(out)
    assert written.seen.tolist() == pd.read_excel(cases / "merged-groups.xlsx").seen.tolist()
