"""Each kind of file is read as it was meant, or is named with what to do."""

import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from linkmeans.data.io.grid import read_grid
from linkmeans.data.io.inputs import read_files, read_inputs
from linkmeans.data.io.source import Source

VALUES = [[1.5, 20], [2.25, 30], [4.5, 10]]


@pytest.fixture
def read_bytes(tmp_path):
    def read_bytes(content, **options):
        (tmp_path / "data").write_bytes(content)
        return read_files(tmp_path / "data", **options)

    return read_bytes


def saved(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def zipped(file, *members):
    with zipfile.ZipFile(file, "w") as archive:
        for member in members:
            archive.writestr(member, "a,b\n1,2\n")


def tarred(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("data.csv"))


@pytest.mark.parametrize("name", ["from-r.txt", "uneven-tabs.txt", "pebbles.arff", "pebbles.npy"])
def test_the_pebbles_in_each_form(cases, name):
    expected = np.loadtxt(cases / "pebbles.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(read_files(cases / name).X, expected)


def test_a_line_of_counts_is_no_row(cases):
    inputs = read_files(cases / "count-line.txt")
    np.testing.assert_array_equal(inputs.X, np.loadtxt(cases / "count-line.txt", skiprows=1))
    assert inputs.n_clusters is None


@pytest.mark.parametrize(
    "text",
    [
        '"a" "b"\n"Red oak" 1.5 20\n"Elm" 2.25 30\n"Ash" 4.5 10\n',
        '"a","b"\n"1",1.5,20\n"2",2.25,30\n"5",4.5,10\n',
        "a\tb\nRed oak\t1.5\t20\nElm\t2.25\t30\nAsh\t4.5\t10\n",
        "a b\nOak 1.5 20\nElm 2.25 30\nAsh 4.5 10\n",
        "     a  b\n1 1.50 20\n2 2.25 30\n3 4.50 10\n",
    ],
)
def test_row_names_as_r_writes_them(read, text):
    inputs = read(text, id="1")
    assert (inputs.columns, inputs.X.tolist()) == (["a", "b"], VALUES)


@pytest.mark.parametrize(
    "text",
    ["name,x\nOak,1,5\nElm,2,5\n", '"name","x"\n"Oak",1,5\n', "name x\nOak 7 1.5\nElm 9 2.5\n"],
)
def test_a_split_cell_is_not_taken_for_a_row_name(read, text):
    with pytest.raises(ValueError, match="row 2 has more cells"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "name\t\ta\tb\nRed oak\t1.5\t20\nElm\t\t2.25\t30\nAsh\t\t4.5\t\t10\n",
        "a, b\n1.5, 20\n2.25, 30\n4.5, 10\n",
        "1,5 20\n2,25 30\n4,5 10\n",
        "1,5;20\n2,25;30\n4,5;10\n",
        "Red oak of plot 1;1,5;20\nRed oak of plot 2;2,25;30\nRed oak of plot 3;4,5;10\n",
        "Lee, Ann\t1.5\t20\nLee, Bo\t2.25\t30\nLee, Cy\t4.5\t10\n",
        "2024-01-01 10:30,1.5,20\n2024-01-02 10:30,2.25,30\n2024-01-03 10:30,4.5,10\n",
        "a~b\n1.5~20\n2.25~30\n4.5~10\n",
        "1.5 20 \n2.25 30\n4.5 10 \n",
    ],
)
def test_marks_inside_values_are_no_delimiters(read, text):
    assert read(text).X.tolist() == VALUES


def test_a_tab_before_the_name_does_not_join_numbers_that_spaces_line_up(read):
    text = '18.5   8   307.\t"red van"\n15.0   6    95.\t"old grey bus"\n9.25   4   318.\t"cab"\n'
    assert read(text).X.tolist() == [[18.5, 8, 307], [15, 6, 95], [9.25, 4, 318]]


def test_two_tabs_around_a_gap_stay_a_gap(read):
    with pytest.raises(ValueError, match="row 1, column 2: the cell is empty"):
        read("1.5\t\t3.5\n\t2.5\t4.5\n0.5\t1.5\t\n", ignore="1")


@pytest.mark.parametrize(
    ("text", "values"),
    [("-1.5\n-2.5\n", [-1.5, -2.5]), ("body mass\n1.5\n2.5\n", [1.5, 2.5])],
)
def test_a_single_column_is_not_split(read, text, values):
    assert read(text).X.T.tolist() == [values]


@pytest.mark.parametrize(
    "text",
    [
        "1,5\n2,25\n3\n",
        "1,5 €\n2,25 €\n3,0 €\n",
        "1,5e0\n2,25\n3\n",
        "Oak 1,5\nElm 2,25\nAsh 3,0\n",
    ],
)
def test_a_column_of_decimal_commas_is_asked_about(read, text):
    with pytest.raises(ValueError, match="--delimiter comma or --decimal comma"):
        read(text)
    assert read(text, decimal=",").X.tolist() == [[1.5], [2.25], [3]]


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("1.5\t1,2,3,4\n2.5\t3,4,5,6\n", "--delimiter"),
        ("a;b\n1,5;1,200\n2,25;35\n", "1,200 could separate.*--decimal"),
    ],
)
def test_a_doubtful_mark_is_asked_about(read, text, option):
    with pytest.raises(ValueError, match=option):
        read(text)


@pytest.mark.parametrize(
    "cell", ["a;b;c;d", '"' + "a long line\n" * 300 + '"'], ids=["tags", "prose"]
)
def test_marks_in_a_column_of_text(read, cell):
    assert read("x,note\n" + f"1.5,{cell}\n" * 250).X.shape == (250, 1)


def test_two_columns_of_whole_numbers(read):
    assert read("1,5\n2,25\n", delimiter=",").X.tolist() == [[1, 5], [2, 25]]
    assert read("1,5\n2,-25\n").X.tolist() == [[1, 5], [2, -25]]


@pytest.mark.parametrize(
    ("last", "message"),
    [("1,2,3,4,5\n", "row 402 has more cells"), ('"1,2\n', "row 402 has a quotation mark")],
)
def test_a_fault_far_down_is_placed(read, last, message):
    with pytest.raises(ValueError, match=message):
        read("a,b\n" + "1.5,2\n" * 400 + last)


@pytest.mark.parametrize("name", ["Øre", "Größe", "£5 note", "Épicéa n° 3", "Genève Köln", "it’s"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_a_few_accents(read_bytes, name, encoding):
    text = f"name,a,b\n{name},1.5,20\nElm,2.25,30\nAsh,4.5,10\n"
    assert read_bytes(text.encode(encoding), id="name").ids[0] == name


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Москва", "cp1251"), ("北京上海", "gbk"), ("it’s", "utf-16-le"), ("Łódź", "utf-16-be")],
)
def test_another_script_is_never_read_as_western(read_bytes, name, encoding):
    content = f"name,a\n{name},1.5\nElm,2.5\n".encode(encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read_bytes(content)
    assert read_bytes(content, id="name", encoding=encoding).ids[0] == name


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_western_letters_in_utf_16_need_no_byte_order_mark(read_bytes, encoding):
    content = "name,a\nGröße,1.5\nElm,2.5\n".encode(encoding)
    assert read_bytes(content, id="name").ids[0] == "Größe"


def test_arrays_of_every_shape(read_bytes):
    assert read_bytes(saved(np.save, np.array(VALUES, ">f4"))).X.tolist() == VALUES
    assert read_bytes(saved(np.save, [1.5, 2.5])).X.tolist() == [[1.5], [2.5]]
    assert read_bytes(saved(np.save, np.eye(2, dtype=bool))).X.tolist() == [[1, 0], [0, 1]]
    records = np.array([(b"Oak", 1.5), (b"Elm", 2.5)], [("name", "S3"), ("a", "f8")])
    assert list(read_bytes(saved(np.save, records), id="name").ids) == ["Oak", "Elm"]
    with pytest.raises(ValueError, match=r"shape \(2, 2, 2\)"):
        read_bytes(saved(np.save, np.ones((2, 2, 2))))


def test_single_precision_is_kept_and_held_once(tmp_path):
    array = np.float32(VALUES)
    np.save(tmp_path / "data.npy", array)
    inputs = read_inputs(Source(tmp_path / "data.npy"))
    assert inputs.X.dtype == np.float32
    assert np.shares_memory(inputs.X, np.asarray(inputs.sheet.stored(0)))
    assert np.shares_memory(inputs.X, inputs.encoding.apply(inputs.sheet))

    own = read_files(tmp_path / "data.npy")
    own.X[:] = 0
    assert own.sheet.numbers(0).tolist() == array[:, 0].tolist()


@pytest.mark.parametrize("options", [{"standardize": True}, {"fill_missing": True}])
def test_single_precision_is_scaled_and_filled_in_double(read_bytes, options):
    array = np.random.default_rng(0).normal(1e4, size=(30, 2)).astype(np.float32)
    if "fill_missing" in options:
        array[4, 1] = np.nan
    single, double = (read_bytes(saved(np.save, array.astype(t)), **options) for t in ("f4", "f8"))
    assert single.encoding.to_json() == double.encoding.to_json()
    assert single.X.tolist() == double.X.tolist() == single.encoding.apply(single.sheet).tolist()


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e200])
def test_a_fault_in_an_array_is_placed(read_bytes, value):
    with pytest.raises(ValueError, match="row 4, column 2"):
        read_bytes(saved(np.save, [*VALUES, [3.5, value]]))


def test_an_array_that_is_cut_short_is_refused(read_bytes):
    with pytest.raises(ValueError, match="Cannot read"):
        read_bytes(saved(np.save, VALUES)[:-8])


def test_an_array_of_objects_is_not_unpickled(read_bytes):
    with pytest.raises(ValueError, match="pickle"):
        read_bytes(saved(np.save, np.array([[1.5, None]], object)))


def test_arff_with_gaps_and_ids(read):
    head = "@RELATION t\n@ATTRIBUTE id INTEGER\n@ATTRIBUTE 'a b' REAL\n@ATTRIBUTE c {x,y}\n@DATA\n"
    text = head + "7,1.5,x\n% checked\n9,?,?\n12,2.5,y\n"
    inputs = read(text, id="id", labels="c", fill_missing=True)
    assert (list(inputs.ids), inputs.X.tolist()) == (["7", "9", "12"], [[1.5], [2], [2.5]])
    assert inputs.partial_labels.tolist() == [0, -1, 1]
    for rows in "{0 7, 1 1.5}\n", "7,1.5\n", "7,1.5,z\n":
        with pytest.raises(ValueError, match="ARFF"):
            read(head + rows)


def test_arff_with_quotes_and_dates(read):
    head = "@relation t\n@attribute a real\n@attribute c {x,'y, z'}\n@attribute d date yyyy-MM-dd\n"
    sheet = read(head + "@data\n1.5,x,2024-01-02\n2.5,'y, z',?\n").sheet
    assert sheet.text(1).tolist() == ["x", "y, z"]
    assert sheet.stored(2)[0] == pd.Timestamp("2024-01-02")


def test_lists_in_parquet_arrive_whole(tmp_path):
    pytest.importorskip("pyarrow")
    vectors = np.random.default_rng(0).normal(size=(3, 1200))
    pd.DataFrame({"embedding": list(vectors)}).to_parquet(tmp_path / "data")
    np.testing.assert_array_equal(read_files(tmp_path / "data", columns="embedding").X, vectors)
    assert read_grid(tmp_path / "data").head[1] == [str(vectors[0].tolist())]


FOREIGN = {
    r"\.xls\)": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100),
    r"\.ods": saved(zipped, "mimetype", "content.xml"),
    r"\.npz": saved(np.savez, X=VALUES),
    r"\.mat": saved(savemat, {"X": VALUES}),
    r"\.rds": gzip.compress(b"X\n\0\0\0\3\0\4\3\1"),
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(100),
    "pickle": pickle.dumps(VALUES),
    "PDF": b"%PDF-1.7\n1 0 obj\n",
    "image": b"\x89PNG\r\n\x1a\n",
    "JSON": b"[[1.5, 20],\n [2.25, 30]]",
    "JSON,": b'{"a": 1.5, "b": 20}\n{"a": 2.25, "b": 30}\n',
    "web page": b"<html><table><tr><td>1.5</td></tr></table></html>",
    "a zip archive": saved(zipped, "data.csv"),
    "tar archive": saved(tarred),
    "bzip2": bz2.compress(b"a,b\n1,2\n"),
    "xz": lzma.compress(b"a,b\n1,2\n"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_a_format_that_is_not_read_is_named(read_bytes, name):
    with pytest.raises(ValueError, match=f"Cannot read .*data: it is .*{name}.* not read"):
        read_bytes(FOREIGN[name])


@pytest.mark.parametrize("first", ["BMI", "MZ", "ID3", "[mm]", "X", "CDF"])
def test_a_header_is_not_taken_for_a_signature(read, first):
    assert read(f"{first},b\n1.5,2.5\n2.5,3.5\n").columns == [first, "b"]
