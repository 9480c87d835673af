"""A row above the data is left out on conclusive evidence, or asked about."""

import pytest

BODY = "Oak,1.5,20\nElm,2.5,30\nAsh,4.5,10\nYew,3.5,40\nFir,0.5,25\n"
VALUES = [[1.5, 20], [2.5, 30], [4.5, 10], [3.5, 40], [0.5, 25]]
NUMBERS = "".join(f"{a},{b}\n" for a, b in VALUES)
SPACED = NUMBERS.replace(",", " ")


@pytest.mark.parametrize(
    "text",
    [
        "Trees,,\n,,\n" + BODY,
        "Trees,\n" + NUMBERS,
        "Year,2024\n\na,b\n" + NUMBERS,
        "a,b\ncm,kg/m²\n" + NUMBERS,
        "name,a,b\nunit,[m],%\n" + BODY,
        ",Size,Size\nname,a,b\n" + BODY,
        "|a|b|\n|---|---:|\n" + "".join(f"|{a}|{b}|\n" for a, b in VALUES),
        "".join(f"Note {n} on the survey\n" for n in range(4))
        + "\na;b\n"
        + NUMBERS.replace(",", ";"),
        "5\n" + SPACED,
        "5 2\n" + SPACED,
    ],
)
def test_conclusive(read, text):
    assert read(text).X.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        ("Box,,\n" + BODY, r"row 1 \(Box\) could be a title.*--first-row 2", {"first_row": 2}),
        (",a,b\nBox,low,high\n" + BODY, "row 1 .* or row 2 .*--header-row 2", {"header_row": 2}),
        ("name,a,b\n,low,high\n" + BODY, "row 2.*--first-row", {"first_row": 3}),
        ("name,a,b\n(Box),,\n" + BODY, "row 2, column 'a'", {"first_row": 3}),
        (",400.5,410.5\n" + BODY, "row 1 .*data or the names.*--header-row 1", {"header_row": 1}),
        ("name,a,b\n,-,-\n" + BODY, "row 2 .*units.*--first-row 3", {"first_row": 3}),
        ("name,10,20\n" + BODY, "row 1 .*data or the names", {"header_row": 1}),
        ("9 2\n" + SPACED, "a count of the rows.*would be wrong", {"first_row": 2}),
        ("5 2\n" + SPACED.replace("\n", " oak\n"), "a count of the rows", {"first_row": 2}),
        ("9\n" + SPACED, r"row 1 \(9\).*would be wrong.*--first-row 2", {"first_row": 2}),
    ],
)
def test_a_question_and_its_answer(read, text, question, answer):
    with pytest.raises(ValueError, match=question):
        read(text)
    assert read(text, **answer).X.tolist() == VALUES


def test_data_above_a_named_header_is_not_dropped(read):
    with pytest.raises(ValueError, match=r"row 1 .*looks like data.*--header-row 2"):
        read("Box,7.5,15\nname,a,b\n" + BODY, id="name")


@pytest.mark.parametrize(
    "text",
    [
        "<5\n7.5\n8.5\n",
        "Box,n.d.,n.d.\n" + BODY,
        "Box,<5,<3\n" + BODY,
        "0,1,2\n" + "5,9,1\n8,1,0\n" * 3,
        "town,2023,2024\nEly,1.5,2.5\nRye,3.5,0.5\n",
        "0.5,1.5,2.5,3.5,4.5,5.5\n" + "3.1,1.2,4.3,1.4,5.5,9.6\n" * 5,
        "red,small\nblue,small\nred,large\n",
    ],
)
def test_a_first_row_that_could_be_either(read, text):
    with pytest.raises(ValueError, match=r"row 1 .*--header-row 1 .*--header-row 0"):
        read(text)


def test_counts_among_whole_numbers_are_asked_about(read):
    text = "3 2\n5 9\n8 1\n4 4\n"
    with pytest.raises(ValueError, match="could be data, or a count of the rows"):
        read(text)
    assert (len(read(text, first_row=1).X), len(read(text, first_row=2).X)) == (4, 3)


def test_whole_numbers_that_count_nothing_are_data(read):
    assert read("7 3\n" + SPACED).X.tolist() == [[7, 3], *VALUES]


def test_a_header_with_an_empty_corner_above_text(read):
    inputs = read(",colour,size\nOak,red,big\nElm,red,small\nAsh,blue,big\n", use=["2", "3"])
    assert (inputs.sheet.header, len(inputs.X)) == (["", "colour", "size"], 3)
