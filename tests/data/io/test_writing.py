import pandas as pd
import pytest

from linkmeans.data.files import atomic, check_outputs
from linkmeans.data.io.inputs import read_files
from linkmeans.data.io.writing import write_rows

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
