"""Links as signs, bare pairs and matrices. None is used or dropped on a guess."""

import io

import numpy as np
import pandas as pd
import pytest

from linkmeans.data.errors import InfeasibleConstraintsError

NAMES = ["Oak", "Elm", "Ash", "Yew", "Fir", "Box", "Bay"]
DATA = "name,size\n" + "".join(f"{name},{row % 3}.5\n" for row, name in enumerate(NAMES))
SIGNS = np.zeros((7, 7), int)
SIGNS[0, 2], SIGNS[1, 6] = 1, -1
FULL = SIGNS + SIGNS.T + np.eye(7, dtype=int)
SHUFFLED = pd.DataFrame(FULL, NAMES, NAMES).iloc[[3, 1, 0, 6, 2, 5, 4], ::-1]


def saved(array, **options):
    np.savetxt(text := io.StringIO(), array, **options)
    return text.getvalue()


def found(inputs):
    return [np.sort(inputs.links.hard(kind)).tolist() for kind in (True, False)]


@pytest.fixture
def read_as(read, tmp_path):
    def read_as(option, text, data=DATA, **options):
        if option == "constraints":
            return read(data, text, **options)
        (tmp_path / "pairs.txt").write_text(text, encoding="utf-8")
        return read(data, **{option: tmp_path / "pairs.txt"}, **options)

    return read_as


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("0 2 +1\n1 6 -1\n", {}),
        ("1,0,2\n-1,1,6\n", {}),
        (saved([[0, 2, 1], [1, 6, -1]]), {}),
        ("i,j,y\n0,2,1\n1,6,-1\n", {}),
        ("left,right,verdict\n0,2,same\n1,6,apart\n", {}),
        (",0,1,2\n0,0,2,1\n1,1,6,-1\n", {}),
        ("0,0,2,ML\n1,1,6,CL\n", {}),
        ('"","V1","V2","V3"\n"1",1,3,1\n"2",2,7,-1\n', {"count_from": 1}),
        ("Oak,Ash,1\nElm,Bay,-1\n", {"id": "name"}),
        (saved(SIGNS), {}),
        (saved(FULL, fmt="%d", delimiter=";"), {"count_from": 1}),
        (pd.DataFrame(FULL).to_csv(), {}),
        (pd.DataFrame(FULL).replace(0, None).to_csv(), {}),
        (pd.DataFrame(FULL).to_csv(index=False), {"id": "name"}),
        (SHUFFLED.to_csv(), {"id": "name"}),
        ("".join(",".join(map(str, row[: at + 1])) + "\n" for at, row in enumerate(FULL)), {}),
    ],
)
def test_links_of_both_kinds(read, text, options):
    assert found(read(DATA, text, **options)) == [[[0, 2]], [[1, 6]]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("0 2\n1 6\n", {}),
        ("Checked pairs\n\n# in May, twice, by eye\n0,2\n1,6\n", {}),
        ("left;right\n1;3\n2;7\n", {"count_from": 1}),
        (",0,1\n0,0,2\n1,1,6\n", {}),
        ("Oak,Ash\nElm,Bay\n", {"id": "name"}),
        ("id1,id2\nOak,Ash\nElm,Bay\n", {"id": "name"}),
        ("a,b,why\nOak,Ash,alike\nElm,Bay,\n", {"id": "name"}),
        (saved(abs(SIGNS + SIGNS.T), fmt="%d"), {}),
    ],
)
def test_bare_pairs(read_as, text, options):
    assert found(read_as("must_link", text, **options)) == [[[0, 2], [1, 6]], []]
    assert found(read_as("cannot_link", text, **options)) == [[], [[0, 2], [1, 6]]]


def test_bare_pairs_may_be_soft(read_as):
    links = read_as("cannot_link", "a,b,weight\n0,2,1.5\n1,6,\n").links
    assert (links.soft(False).tolist(), links.hard(False).tolist()) == ([[0, 2, 1.5]], [[1, 6]])


@pytest.mark.parametrize(
    ("option", "text", "options", "message"),
    [
        ("constraints", "0,2\n1,6\n", {}, "--must-link or --cannot-link"),
        ("constraints", "0,2,1\n1,6,0\n", {}, "row 2, column 3: the kind is '0'"),
        ("constraints", "0,2,1,1\n1,3,-1,1\n", {}, "column 3 or 4"),
        ("constraints", "a,b,kind,penalty\n0,2,must,3\n", {}, "'penalty' may hold weights"),
        ("constraints", "ML 1 7\n", {}, "no row 7.*--count-from 1"),
        ("constraints", "ML 0 3\n", {"count_from": 1}, "no row 0.*from 1 to 7"),
        ("constraints", "ML 1 3\n", {"count_from": 1, "id": "name"}, "one of the two"),
        ("constraints", "Oak,Elmm,mst\nAsh,Yew,must\n", {"id": "name"}, "row 1"),
        ("constraints", saved(abs(FULL)), {}, "only 0 and 1.*--must-link"),
        ("constraints", saved(FULL[:6, :6]), {}, "6 × 6, but the data has 7"),
        ("constraints", saved(SIGNS - SIGNS.T), {}, "row 3, column 1.*opposite sign"),
        ("constraints", saved(SIGNS + (SIGNS.T > 0) / 2), {}, "row 3, column 1.*none of 1"),
        ("constraints", SHUFFLED.to_csv(), {}, "names such as 'Yew'.*--id"),
        ("constraints", SHUFFLED.to_csv().replace("Box", "Bx"), {"id": "name"}, "the id 'Bx'"),
        ("must_link", saved(FULL), {}, "row 2, column 7: -1 is a cannot-link"),
        ("cannot_link", saved(FULL), {}, "both kinds"),
        ("must_link", "0,2,1\n1,6,-1\n", {}, "row 2.*contradicts --must-link"),
        ("must_link", "a,b,y\n0,2,1\n1,6,-1\n", {}, "'y' may hold the links' kinds"),
        ("must_link", "0,2,4\n1,5,6\n", {}, "3 columns and no header"),
        ("must_link", "a,b,c\n0,2,4\n1,5,6\n", {}, "'c' may hold a third row"),
        ("must_link", "0\n1,6\n2,3\n", {}, "row 1, column 2: the cell is empty"),
        ("must_link", ",V1\n1,3\n2,4\n", {"count_from": 1}, "1 column"),
        ("must_link", "O,2\n1,6\n2,3\n", {}, "row 1, column 1"),
        ("must_link", "Oak Ash\nElm,Bay\nFir,Yew\n", {"id": "name"}, "row 1.*'Oak Ash'"),
        ("must_link", "oak,ash\nElm,Bay\n", {"id": "name"}, "row 1.*Did you mean 'Oak'"),
        ("must_link", "Oak,Ash\n#Elm,Bay\n", {"id": "name"}, "row 2.*'#Elm'"),
    ],
)
def test_doubts_and_faults(read_as, option, text, options, message):
    with pytest.raises(ValueError, match=message):
        read_as(option, text, **options)


def test_a_header_that_could_be_a_link_is_a_question(read_as):
    with pytest.raises(ValueError, match="could be a link or the names"):
        read_as("must_link", "a,b\nc,d\n", "name,x\na,1.5\nb,2\nc,2\nd,7\n", id="name")


def test_numbers_that_could_be_ids_or_positions_are_a_question(read):
    data = "id,x\n1,1.5\n2,2.5\n3,4\n"
    with pytest.raises(ValueError, match=r"--id id .*--count-from 0"):
        read(data, "ML 1 2\n")
    with pytest.raises(ValueError, match="--id id"):
        read(data, "ML 1 2\n", columns="x")
    assert found(read(data, "ML 1 2\n", id="id"))[0] == [[0, 1]]
    assert found(read(data, "ML 1 2\n", count_from=0))[0] == [[1, 2]]
    assert found(read(data, "ML 0 2\n"))[0] == [[0, 2]]


def test_a_clash_between_files_is_told_in_their_own_counting(read_as):
    inputs = read_as("must_link", "4,5\n1,2\n", links="CL 1 2\n", count_from=1)
    with pytest.raises(InfeasibleConstraintsError) as clash:
        inputs.problem(2)
    assert "pairs.txt, row 2: must-link 1, 2" in inputs.describe(clash.value)
    assert "links.csv, row 1: cannot-link 1, 2" in inputs.describe(clash.value)
