import csv
import datetime
import os
import sys
from pathlib import Path

import pandas as pd
import pytest

from linkmeans.data.files import atomic, check_outputs
from linkmeans.data.io.inputs import read_files
from linkmeans.data.io.writing import check_writable, write_rows

TEXT = "Stock\n\nid;=name;size;cluster\n007;=1+1;-1,50;a\n\n010;Crème;2;@b\n011;-x;3,25;\n"


def test_rows_come_back_as_typed_but_formulas_stay_text(read, tmp_path):
    assert write_rows(tmp_path / "out.csv", read(TEXT).sheet, {"cluster": [0, 1, 0]}) == [
        "cluster_2"
    ]
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines() == [
        "id;'=name;size;cluster;cluster_2",
        "007;'=1+1;-1,50;a;0",
        "010;Crème;2;'@b;1",
        "011;'-x;3,25;;0",
    ]


@pytest.mark.parametrize("name", ["out.tsv", "out.csv.gz", "out.xlsx", "out.parquet"])
def test_every_format_reads_back(read, tmp_path, name):
    pytest.importorskip("openpyxl")
    pytest.importorskip("pyarrow")
    inputs = read(TEXT)
    write_rows(tmp_path / name, inputs.sheet, {"cluster": [0, 1, 0]})
    again = read_files(tmp_path / name, id="id", labels="cluster_2")
    assert again.X.tolist() == inputs.X.tolist()
    assert (list(again.ids), again.classes) == (["007", "010", "011"], ["0", "1"])
    write_rows(tmp_path / "again.csv", again.sheet, {})
    assert pd.read_csv(tmp_path / "again.csv", sep=None, engine="python").shape == (3, 5)


def test_parquet_keeps_its_types(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"x": [1.0, 4.0], "when": pd.to_datetime(["2024-05-01", None])})
    frame.assign(tag=pd.Categorical(["a", "b"])).to_parquet(tmp_path / "in.parquet")
    write_rows(tmp_path / "out.parquet", read_files(tmp_path / "in.parquet").sheet, {"n": [0, 1]})
    before, after = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("in", "out"))
    pd.testing.assert_frame_equal(after, before.assign(n=[0, 1]))


def test_a_workbook_holds_no_formula(read, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    write_rows(tmp_path / "out.xlsx", read(TEXT).sheet, {})
    page = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (page["B2"].value, page["B2"].data_type, page["C2"].value) == ("=1+1", "s", -1.5)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")

    def write_half():
        with atomic(tmp_path / "out") as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_input_is_safe_under_any_name(tmp_path):
    data = tmp_path / "data"
    data.write_text("")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for name in "data", "soft", "hard":
        with pytest.raises(ValueError, match="also an input"):
            check_outputs([tmp_path / name], [data])
    with pytest.raises(ValueError, match="another output"):
        check_outputs([tmp_path / "out", tmp_path / "out"])
    with pytest.raises(ValueError, match="no folder"):
        check_outputs([tmp_path / "absent" / "out"])


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_ids_stay_as_typed(cases, tmp_path, suffix):
    pytest.importorskip("openpyxl")
    pytest.importorskip("pyarrow")
    data, out = cases / "number-like-ids.csv", tmp_path / f"out.{suffix}"
    write_rows(out, read_files(data, id="part", ignore="code").sheet, {})
    written = pd.read_excel(out, dtype=object) if suffix == "xlsx" else pd.read_parquet(out)
    typed = pd.read_csv(data, dtype={"part": str, "code": str})
    assert written.to_numpy().tolist() == typed.to_numpy().tolist()


def test_parquet_to_a_workbook(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    pyarrow = pytest.importorskip("pyarrow")
    from pyarrow import parquet

    day = datetime.datetime(2024, 5, 1)
    columns = {
        "x": [1.5, 2.5],
        "day": [day, None],
        "ok": [True, None],
        "serial": [2**60 + 1, None],
        "utc": [day.replace(tzinfo=datetime.timezone.utc), None],
        "vector": [[1.5, 2.0], None],
    }
    parquet.write_table(pyarrow.table(columns), tmp_path / "in.parquet")
    sheet = read_files(tmp_path / "in.parquet", columns="x").sheet
    write_rows(tmp_path / "out.xlsx", sheet, {})
    _, first, second = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert first == (1.5, day, True, str(2**60 + 1), "2024-05-01 00:00:00+00:00", "[1.5, 2.0]")
    assert second == (2.5, None, None, None, None, None)
    write_rows(tmp_path / "out.parquet", sheet, {})
    assert parquet.read_table(tmp_path / "out.parquet").to_pydict() == columns


@pytest.mark.parametrize("assumed", ",;\t")
@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_text_stays_text_whichever_separator_is_assumed(read, tmp_path, name, assumed):
    notes = ["x;=1+1", "x,=1+1", "x\t@SUM(1)", "x\n=1+1", 'x;"=1+1', "x; +A1"]
    table = pd.DataFrame({"a": 1.5, "b;=2+2": notes})
    inputs = read(table.to_csv(index=False), id="2", delimiter=",")
    write_rows(tmp_path / name, inputs.sheet, {"cluster": range(len(notes))})
    with open(tmp_path / name, newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=assumed) for cell in row]
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+@"))]
    assert list(read_files(tmp_path / name, id="2", columns="a").ids) == list(inputs.ids)


def test_text_columns_are_carried_along(cases, tmp_path):
    inputs = read_files(cases / "text-columns.csv")
    assert inputs.left_out.keys() == {"phone", "note"}
    write_rows(tmp_path / "out.csv", inputs.sheet, {})
    assert (tmp_path / "out.csv").read_text().splitlines()[1].endswith(''',"x;'=1+1"''')


def test_negative_numbers_in_a_vector_are_left_alone(read, tmp_path):
    text = "a;vector\n1,5;[1.5, -2.5, -3e-09]\n"
    write_rows(tmp_path / "out.csv", read(text, columns="a").sheet, {})
    assert (tmp_path / "out.csv").read_text() == text


@pytest.mark.parametrize(
    ("cell", "what"),
    [("x" * 32_768, "32,768 characters"), ("x\ufffe", r"U\+FFFE"), ("x\x1by", r"U\+001B")],
    ids=["long", "noncharacter", "control"],
)
def test_a_cell_that_no_workbook_holds_is_refused(read, tmp_path, cell, what):
    pytest.importorskip("openpyxl")
    sheet = read(f"a,note\n1.5,ok\n2.5,{cell}\n", encoding="utf-8").sheet
    with pytest.raises(ValueError, match=f"row 3, column 'note'.*{what}"):
        check_writable(tmp_path / "out.xlsx", sheet)
    check_writable(tmp_path / "out.csv", sheet)


@pytest.mark.parametrize("name", ["x.xlsm", "x.XLS", "x.xlsx.gz", "x.npy", "x.json.gz"])
def test_text_is_not_written_under_another_formats_name(read, tmp_path, name):
    with pytest.raises(ValueError, match=r"Use \.csv"):
        check_writable(tmp_path / name, read(TEXT).sheet)


def test_an_output_has_the_permissions_of_any_new_file(tmp_path):
    with atomic(tmp_path / "out") as scratch:
        scratch.write_text("")
    (tmp_path / "plain").write_text("")
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_on_windows_the_scratch_folder_inherits_its_access_list(tmp_path, monkeypatch):
    """Python gives a folder an access list of its own there if the mode is 0o700."""
    modes = []
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(Path, "mkdir", lambda path, mode: modes.append(mode) or os.mkdir(path))
    with atomic(tmp_path / "out") as scratch:
        scratch.write_text("")
    assert modes == [0o777]
