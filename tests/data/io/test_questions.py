"""A row or column is left out on conclusive evidence. Where there is doubt, the reader asks."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from linkmeans.data.io.labels_file import read_labels

N = 30
RNG = np.random.default_rng(0)
SIZES = RNG.normal(size=(N, 2)).round(3)
SCATTERED = RNG.permutation(900)[:N] + 100
CODES = RNG.permutation(np.arange(N) % 3)
TREES = "name,a,b\nOak,1.5,20\nElm,2.5,30\nAsh,4.5,10\nYew,3.5,40\n"


def table(name, cells, place=0):
    """Two columns of measurements and a third. Without a ``name``, there is no header."""
    frame = pd.DataFrame(SIZES, columns=["width", "height"])
    frame.insert(place, name or "", list(cells))
    return frame.to_csv(index=False, header=name is not None)


def answers(error, flag):
    """What a question offers for one option, as ``read_files`` takes it."""
    words = shlex.split(" ".join(re.findall(r"add: +(.*)", str(error))))
    return [value for name, value in zip(words[::2], words[1::2], strict=True) if name == flag]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("", SCATTERED, "an id"),
        ("Unnamed: 0", range(N), "an id"),
        ("PassengerId", range(N), "an id"),
        ("userid", SCATTERED, "an id"),
        ("store_id", CODES, "an id"),
        ("Sr. No.", range(1, N + 1), "a row counter"),
        ("class", CODES, "labels"),
        ("cluster_2", CODES, "labels"),
        ("seat", ["1st", "2nd", "3rd"] * 10, "text"),
        ("spare", [""] * N, "empty"),
    ],
)
def test_columns_that_are_left_out(read, name, cells, reason):
    inputs = read(table(name, cells))
    assert (inputs.columns, list(inputs.left_out.values())) == (["width", "height"], [reason])


@pytest.mark.parametrize(
    ("name", "cells", "place"),
    [
        ("n", RNG.permutation(N), 1),
        ("year", range(1990, 2020), 1),
        ("kunde", np.sort(SCATTERED), 0),
        ("kunde", SCATTERED * 97 + 500_000, 0),
        ("Order no.", SCATTERED, 1),
        ("subject", np.arange(N) // 5, 1),
        ("ID", CODES + 20, 1),
        ("id", SIZES[:, 0], 1),
        ("part", [f"{value:04}" for value in SCATTERED], 1),
        ("Ticket", [*SCATTERED[3:], "PC 17", "A/5 21", "PC 18"], 1),
        ("date", SCATTERED, 1),
        ("Order Date", SIZES[:, 0] + 9, 1),
        ("bought", SCATTERED + 45_000, 1),
        ("bought", SCATTERED + 45_000.25, 1),
        ("day", CODES + 2024_01_10, 1),
        ("seen", SCATTERED + 1.7e9 + 0.5, 1),
        ("Time (s)", np.arange(N) / 8, 0),
        ("Region", CODES + 1, 1),
        ("label", SCATTERED, 1),
        ("target", CODES, 1),
        ("Survived", CODES % 2, 1),
        ("y", CODES, 1),
        ("sorte", CODES + 1, 2),
        ("sorte", np.sort(CODES), 0),
        ("a, b", range(N), 1),
        (None, CODES + 1, 0),
        (None, CODES * 2 + 2, 2),
        (None, range(N), 0),
    ],
)
def test_columns_in_doubt(read, name, cells, place):
    text = table(name, cells, place)
    with pytest.raises(ValueError, match="say whether this column") as question:
        read(text)
    assert read(text, ignore=answers(question.value, "--ignore")).X.tolist() == SIZES.tolist()
    if name != "Ticket":
        assert read(text, use=answers(question.value, "--use")).X.shape == (N, 3)


@pytest.mark.parametrize(
    ("name", "cells", "place"),
    [
        ("NO", SCATTERED, 0),
        ("target", SCATTERED, 2),
        ("class_size", CODES + 20, 2),
        ("ID (mm)", CODES + 20, 0),
        ("acid", SCATTERED, 0),
        ("income", SCATTERED * 90, 0),
        ("price", SCATTERED * 997 + 100_000, 0),
        ("revenue", np.sort(SCATTERED), 1),
        ("salary", SCATTERED + 45_000, 1),
        ("time", SCATTERED / 8, 0),
        ("rooms", CODES + 1, 2),
        ("x", range(N), 0),
        (None, CODES, 1),
    ],
)
def test_measurements_are_used_without_a_question(read, name, cells, place):
    assert read(table(name, cells, place)).X.shape == (N, 3)


def test_points_with_whole_coordinates_are_no_ids(read):
    points = np.random.default_rng(1).integers(100_000, 999_999, (N, 2))
    assert read("".join(f"{a} {b}\n" for a, b in points)).X.tolist() == points.tolist()


def test_one_word_among_measurements_does_not_drop_them(read):
    with pytest.raises(ValueError, match="row 31, column 'NO': 'BDL' is not a number"):
        read(table("NO", [*SCATTERED[1:], "BDL"]))


def test_measurements_that_are_mostly_below_detection_are_not_dropped(read):
    with pytest.raises(ValueError, match="row 7, column 'lead': 'ND' is not a number"):
        read(table("lead", [*SIZES[:5, 0], *["ND"] * (N - 5)]))


def test_all_doubts_come_at_once(read):
    frame = pd.DataFrame({"patient": SCATTERED, "size": SIZES[:, 0], "type": CODES})
    text = frame.assign(known=["a", "NA", "?"] * 10, box=[-1.0, 2, 3] * 10).to_csv(index=False)
    with pytest.raises(ValueError, match="--id patient") as question:
        read(text, labels="known", groups="box")
    assert answers(question.value, "--ignore") == ["patient,type"]
    assert answers(question.value, "--unknown") == ["NA", "?", "-1.0"]
    settled = {"ignore": "patient,type", "unknown": ["?", -1], "known": "NA"}
    inputs = read(text, labels="known", groups="box", **settled)
    assert (inputs.partial_labels[:3].tolist(), inputs.classes) == ([0, 1, -1], ["a", "NA"])
    assert inputs.groups[:3].tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    "text",
    [
        TREES + "Total,12,100\n",
        TREES + "Total trees,12,100\n",
        TREES + "TOTAL:,12,100\nAverage,3,25\nSource: the parish\n",
        TREES.replace("Ash", "North total,4,50\nAsh") + "South total,8,50\nGrand total,12,100\n",
        TREES.replace("Oak", "Total,12,100\nOak"),
    ],
)
def test_rows_that_are_labelled_and_add_up_are_left_out(read, text):
    inputs = read(text, id="name")
    assert list(inputs.ids) == ["Oak", "Elm", "Ash", "Yew"]
    assert "left out, as totals" in inputs.notes[0]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (TREES + "Total,50,700\n", 6),
        (TREES + "Total,3,100\n", 6),
        (TREES + "Total,12,0\n", 6),
        (TREES + "Mean,3,90\n", 6),
        (TREES + "Yhteensä,12,100\n", 6),
        (TREES + ",12,100\n", 6),
        (TREES + "Max,4.5,40\n", 6),
        (TREES + "Total Care,12,7\n", 6),
        (TREES.replace("Ash", "Subtotal,9,90\nAsh"), 4),
    ],
)
def test_rows_in_doubt(read, text, row):
    with pytest.raises(ValueError, match=f"(?s)--ignore-row {row}\n.*--use-row {row}$"):
        read(text)
    assert (len(read(text, use_row=row).X), len(read(text, ignore_row=row).X)) == (5, 4)


@pytest.mark.parametrize("last", ["Max,5,45", "Total Timber,500,900", "Fir,3,25", "Note 7,1,2"])
def test_rows_that_are_data(read, last):
    assert len(read(TREES + last).X) == 5


def test_a_total_may_hold_the_mean_of_a_price(read):
    assert len(read("shop,a,b,price\nEly,1,5,1.5\nRye,2,7,2.5\nUsk,4,1,5\nTotal,7,13,3\n").X) == 3


def test_total_may_be_a_category(read):
    eclipses = table("eclipse", ["total", "partial", "partial", "annular", "total"] * 6)
    assert len(read(eclipses).X) == N


def test_an_option_overrides_the_evidence_and_must_name_a_row(read):
    assert len(read(TREES + "Total,12,100\n", use_row=6).X) == 5
    with pytest.raises(ValueError, match="no data in row 1, for --ignore-row"):
        read(TREES, ignore_row=1)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("0\n-1\n1\n1\n", "row 2.*--known -1"),
        ("0\n1\nl\n1\n", "row 3.*'l' stands among"),
        ("name,cluster\nOak,0\nAsh,1\nElm,1\nYew,0\n", "row 3.*another order.*--id"),
    ],
)
def test_labels_made_elsewhere_are_not_guessed_at(read, tmp_path, labels, message):
    (tmp_path / "labels.csv").write_text(labels)
    with pytest.raises(ValueError, match=message):
        read_labels(tmp_path / "labels.csv", read(TREES))


AWKWARD_NAMES = [
    "NO",
    "NO2",
    "target",
    "group",
    "index",
    "code",
    "number",
    "key",
    "line",
    "sample",
    "item",
    "date",
    "total",
    "mean",
    "y",
    "depth_m",
    "grid",
    "ID (mm)",
    "class size",
    "label width",
    "serial",
    "row",
    "name",
    "a, b",
    "-x",
    "l'eau",
    "größe",
    "No. of cars",
]
AWKWARD_ROWS = ["Total Timber", "Total", "Mean", "Max", "Sum", "Source 5", "Note", "# 7", "Oak"]


def awkward_table(rng):
    """Clean data in which nothing is both named and numbered as an id, a class or a total."""
    n = int(rng.integers(5, 40))
    shapes = [
        lambda: rng.normal(size=n).round(2),
        lambda: rng.integers(0, 3, n),
        lambda: rng.permutation(n) + 1,
        lambda: np.cumsum(rng.integers(1, 9, n) * (1 + np.arange(n) % 2 * 9)),
        lambda: rng.integers(0, 10 ** rng.integers(2, 10), n),
        lambda: np.r_[np.zeros(n - 2, int), 1, 1],
    ]
    names = rng.choice(AWKWARD_NAMES, rng.integers(2, 6), replace=False)
    numbers = pd.DataFrame({name: shapes[rng.integers(len(shapes))]() for name in names})
    last = rng.choice(AWKWARD_ROWS)
    if last == "Oak":
        numbers.iloc[-1] = [numbers[name][:-1].sum() for name in names]
    elif last == "Total Timber":
        numbers.iloc[-1] = [7 * numbers[name].abs().sum() + 3 for name in names]
    if last != "Oak" and np.allclose(numbers.iloc[-1], numbers[:-1].sum()):
        last = "Oak"  # It would be a true total.
    firms = pd.Series(
        [f"Firm {chr(65 + row % 26)}{row}" for row in range(n - 1)] + [last], name="firm"
    )
    return pd.concat([firms, numbers], axis=1).to_csv(index=False), numbers


def test_no_row_or_column_is_dropped_on_a_guess(read):
    rng, n_asked = np.random.default_rng(0), 0
    for _ in range(60):
        text, numbers = awkward_table(rng)
        options = {}
        for flag in ("--use-row", "--use"):  # One question on rows, and one on columns, at most.
            try:
                read(text, **options)
            except ValueError as question:
                given = answers(question, flag)
                options[flag[2:].replace("-", "_")] = given
        n_asked += any(options.values())
        inputs = read(text, **options)
        assert inputs.columns == list(numbers.columns), text
        np.testing.assert_allclose(inputs.X, numbers.to_numpy(float), err_msg=text)
    assert 0 < n_asked < 60
