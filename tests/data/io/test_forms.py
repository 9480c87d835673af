"""However a table is saved, it reads as the clean one does."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from linkmeans.data.io.inputs import read_files
from linkmeans.data.io.instances import read_instance, read_links

STEMS = ["Oak ", "00", "Épicéa n° ", "Red oak, lot ", "O'Hare-", '5" pipe ', "a;b ", "=A"]

forms = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t "),
        "decimal_comma": st.booleans(),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "title": st.sampled_from([None, "Survey", "Trees of the north plot, spring"]),
        "header": st.sampled_from([None, str, str.upper, " {} ".format]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "empty_rows": st.sets(st.integers(0, 12), max_size=2),
        "trailing_delimiter": st.booleans(),
        "gzip": st.booleans(),
    }
)


def save(path, header, rows, form):
    comma = form["decimal_comma"] and form["delimiter"] in ";\t"
    table = [
        [str(cell).replace(".", ",") if comma and isinstance(cell, float) else cell for cell in row]
        for row in rows
    ]
    if form["header"]:
        table.insert(0, list(map(form["header"], header)))
    if form["trailing_delimiter"] and form["delimiter"] != " ":
        table = [[*row, ""] for row in table]
    for place in form["empty_rows"]:
        table.insert(place + 1, [""] * len(header) if place % 2 else [])
    if form["title"]:
        table[:0] = [[form["title"]], []]
    text = io.StringIO()
    dialect = {"delimiter": form["delimiter"], "quoting": form["quoting"]}
    csv.writer(text, lineterminator=form["newline"], **dialect).writerows(table)
    content = text.getvalue().encode(form["encoding"])
    path.write_bytes(gzip.compress(content) if form["gzip"] else content)
    return path


@settings(max_examples=60, phases=[Phase.generate])
@given(forms, forms, st.integers(0, 10**6))
def test_every_form_gives_the_clean_result(tmp_path_factory, data_form, link_form, seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(4, 30), rng.integers(1, 5)
    X = rng.normal(3, 20, (n, d)).round(rng.choice([1, 2, 12]))
    ids = [f"{rng.choice(STEMS)}{row}" for row in range(n)]
    pairs = [rng.choice(n, 2, replace=False).tolist() for _ in range(rng.integers(1, 8))]
    kinds = rng.choice(["must", "ML", "Must-Link", "cannot", " cl ", "CANNOT"], len(pairs))
    weights = [rng.choice([0.5, 2.25]).item() if rng.random() < 0.5 else "" for _ in pairs]
    links = [[ids[a], ids[b], k, w] for (a, b), k, w in zip(pairs, kinds, weights, strict=True)]
    if link_form["delimiter"] == " ":
        links = [[cell for cell in link if cell != ""] for link in links]

    folder = tmp_path_factory.getbasetemp()
    header = ["name", *(f"size {column}" for column in "abcd"[:d])]
    rows = [[name, *values] for name, values in zip(ids, X.tolist(), strict=True)]
    inputs = read_files(
        save(folder / "data", header, rows, data_form),
        save(folder / "links", ["a", "b", "kind", "weight"], links, link_form),
        id="name" if data_form["header"] else "1",
    )
    np.testing.assert_allclose(inputs.X, X, rtol=1e-15)
    assert list(inputs.ids) == ids
    assert [row[0] for row in inputs.sheet.rows()] == ids
    assert inputs.links.pairs.tolist() == pairs
    assert inputs.links.together.tolist() == [kind[0] in "mM" for kind in kinds]
    np.testing.assert_array_equal(inputs.links.weights, [weight or np.nan for weight in weights])


@settings(max_examples=60)
@given(st.text('01.,;- \t\n"aé#%', max_size=40), st.text('01,; \n"MLC', max_size=20))
def test_any_text_is_read_or_refused_by_name(tmp_path_factory, data, links):
    folder = tmp_path_factory.getbasetemp()
    for name, text in ("data", data), ("good", "x\n1.5\n2.5\n"), ("links", links):
        (folder / name).write_text(text, encoding="utf-8")
    for files in [folder / "data"], [folder / "good", folder / "links"]:
        try:
            outcome = np.isfinite(read_files(*files).X).all()
        except ValueError as error:
            outcome = str(files[-1]) in str(error)
        assert outcome


FRAME = pd.DataFrame({"name": ["007", "Crème", "=1+1"], "a": [0.1 + 0.2, 1.234, -3e-9], "b": 2})


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_typed_formats(tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    frame = FRAME.replace("=1+1", "x")
    if suffix == "xlsx":
        pytest.importorskip("openpyxl")
        frame.to_excel(path, index=False, startrow=2, startcol=1)
    elif suffix == "parquet":
        pytest.importorskip("pyarrow")
        frame.set_index("name").to_parquet(path)
    else:
        frame.to_csv(path, index=False, encoding="cp1252")
    inputs = read_files(path, id="name")
    assert list(inputs.ids) == ["007", "Crème", "x"]
    np.testing.assert_allclose(inputs.X, frame[["a", "b"]], rtol=1e-15 * (suffix == "xlsx"))


def test_one_workbook_holds_data_and_links(tmp_path):
    pytest.importorskip("openpyxl")
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        FRAME.to_excel(book, sheet_name="Stock", index=False)
        pd.DataFrame({"a": [0], "b": [2], "kind": ["must"]}).to_excel(book, sheet_name="Pairs")
    with pytest.raises(ValueError, match=r"Stock, Pairs.*--sheet"):
        read_files(path)
    inputs = read_files(path, path, ignore="name", sheet="stock", constraints_sheet="pairs")
    assert inputs.links.pairs.tolist() == [[0, 2]]


def test_a_sheet_of_notes_is_passed_over(tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Read me": ["Sizes in cm"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME[["a", "b"]].to_excel(book, sheet_name="Stock", index=False)
    assert read_files(tmp_path / "book.xlsx").columns == ["a", "b"]


def test_an_accent_far_down_a_long_file(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("name,x\n" + "plain,1.5\n" * 30_000 + "Zürich,2\n", encoding="utf-8")
    assert read_files(path).sheet.text(0)[-1] == "Zürich"


@pytest.mark.parametrize(
    "content", [b"\x1f\x8b\x08broken", b"PK\x03\x04broken", b"PAR1broken", bytes(range(256))]
)
def test_damaged_files_are_named(tmp_path, content):
    pytest.importorskip("openpyxl")
    pytest.importorskip("pyarrow")
    (tmp_path / "odd").write_bytes(content)
    with pytest.raises(ValueError, match="odd"):
        read_files(tmp_path / "odd")


@pytest.mark.parametrize("d", [1, 2, 3, 5])
@pytest.mark.parametrize("n", [9, 400])
def test_instance_files(tmp_path, n, d):
    X = np.arange(n * d).reshape(d, n).T  # whose first column is no row counter here
    np.savetxt(tmp_path / "x.txt.gz", X, "%d", header=f"{n} {d} 2", comments="")
    points, k = read_instance(tmp_path / "x.txt.gz")
    assert (points.tolist(), k) == (X.tolist(), 2)


def test_a_cut_off_instance_is_refused(read):
    with pytest.raises(ValueError, match=r"announces 5 rows.*has 2"):
        read("5 2 2\n1 2\n3 4\n")


def test_outside_instances(shared):
    folder = shared / "instances" / "pc-sos-sdp"
    X, k = read_instance(folder / "data" / "heart.txt")
    assert k == 2
    np.testing.assert_array_equal(X, np.loadtxt(folder / "data" / "heart.txt", skiprows=1))
    must, cannot = read_links(folder / "constraints" / "iris" / "ml_25_cl_25_0.txt")
    assert must.shape == cannot.shape == (25, 2)
