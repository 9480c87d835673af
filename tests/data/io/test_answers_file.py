"""A file of answers stays an ordinary constraints file, and keeps every byte that it had."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkmeans.data.io.answers_file import AnswersFile
from linkmeans.data.io.batch_file import read_batch, write_batch
from linkmeans.data.io.inputs import read_files
from linkmeans.data.io.row_cells import RowCells

TREES = "name,height,girth\nOak,21.5,4\nFir,30,2\nÉrable,18.5,3\nYew,9,5\nAsh,25,1\nBox,3,7\n"
NEW = [(2, 3, True), (3, 4, False), (0, 5, None)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.csv"


def as_constraints(inputs, path, **options):
    return read_files(inputs.source.data, path, id=inputs.source.id, **options).links


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b"a,b,kind\nOak,Fir,must", "\nYew,Ash,cannot\n"),
        (b"a,b,kind,weight\nOak,Fir,must,\nOak,Box,must,2\n", "\nYew,Ash,cannot,\n"),
        (
            b'Pairs\r\n\r\nnote;kind;b;a\r\n"two\r\nlines";same;Fir;Oak\r\n',
            "\n;different;Ash;Yew\r\n",
        ),
        (b"# mine\nML Oak Fir\n", "\nCL Yew Ash\n"),
        (b",a,b,kind\n0,Oak,Fir,1\n", "\n,Yew,Ash,-1\n"),
        (b"a\tb\tkind\tnote\rOak\tFir\tmust\tcaf\xe9 noir\r", "\rYew\tAsh\tcannot\t\r"),
        (b"\xef\xbb\xbfa,b,kind\nOak,Fir,must\n", "\nYew,Ash,cannot\n"),
        ("a,b,kind\nOak,Fir,must\n".encode("utf-16"), "\nYew,Ash,cannot\n"),
    ],
)
def test_a_users_own_file_is_continued_in_its_layout(read, path, content, line):
    inputs = read(TREES, id="name")
    path.write_bytes(content)
    file = AnswersFile(path, inputs)
    file.add(NEW)
    assert path.read_bytes().startswith(content)
    assert line.encode() in path.read_bytes().replace(b"\0", b"")
    assert AnswersFile(path, inputs).answers == [(0, 1, True), *NEW]
    links = as_constraints(inputs, path)
    assert links.hard(True).tolist() == [[0, 1], [2, 3]]
    assert links.hard(False).tolist() == [[3, 4]]


@pytest.mark.parametrize("content", ["", "\n", "# to do\n", "kind;who;a;b\n", "a,b,kind"])
def test_a_file_without_pairs_is_continued(read, path, content):
    inputs = read(TREES, id="name")
    path.write_text(content)
    AnswersFile(path, inputs).add(NEW)
    assert path.read_text(encoding="utf-8").startswith(content)
    assert AnswersFile(path, inputs).answers == NEW


@given(st.lists(st.text("#'\"=@-,;| aéML1", min_size=1, max_size=5), min_size=3, max_size=3))
def test_any_ids_come_back(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("ids")
    quoted = [f"{name}{place}".replace('"', '""') for place, name in enumerate(names)]
    rows = [f'"{name}",{place * place}.5\n' for place, name in enumerate(quoted)]
    (folder / "data.csv").write_text("".join(["name,x\n", *rows]), encoding="utf-8")
    inputs = read_files(folder / "data.csv", id="name", delimiter=",", header_row=1, first_row=2)
    file = AnswersFile(folder / "answers.csv", inputs)
    for reply in [(0, 1, None), (1, 2, True), (2, 0, False)]:
        file.add([reply])
        assert AnswersFile(file.path, inputs).answers == file.answers


def test_contradictions_are_kept_but_set_aside(read, path):
    inputs = read(TREES, id="name")
    answers = [(0, 1, True), (1, 0, False), (0, 1, False), (2, 3, None)]
    file = AnswersFile(path, inputs)
    file.add(answers)
    plain = path.read_bytes()
    file.mark([(0, 1, True)])
    links = as_constraints(inputs, path)
    assert not links.together.any()
    assert links.file_rows.tolist() == [3, 4]
    assert "1 unsure pair, 1 doubted answer" in links.notes[-1]

    resumed = AnswersFile(path, inputs)
    assert resumed.answers == answers
    resumed.mark([])
    assert path.read_bytes() == plain


def test_a_link_with_a_weight_stays_a_soft_link(read, path):
    path.write_text("a,b,kind,weight\nOak,Fir,must,\nOak,Box,cannot,2\n")
    file = AnswersFile(path, read(TREES, "a,b,kind\nYew,Ash,must\n", id="name"))
    inputs = file.inputs_with_soft_links()
    assert file.answers == [(0, 1, True)]
    assert inputs.constraints.must_link.tolist() == [[3, 4]]
    assert inputs.constraints.soft_pairs.tolist() == [[0, 5]]
    assert inputs.origin((0, 5), together=False) == "answers.csv, row 3"


def test_undo_restores_the_file(read, path):
    path.write_bytes(b"b,a,kind\nOak,Fir,must\n")
    file = AnswersFile(path, read(TREES, id="name"))
    file.add([(0, 1, False)])
    file.mark([(0, 1, False)])
    file.undo()
    assert path.read_bytes() == b"b,a,kind\nOak,Fir,must\n"


@pytest.mark.parametrize("count_from", [None, 1])
def test_positions_say_how_they_count(read, path, count_from):
    table = "id,x\n" + "".join(f"{row + 1},{row * row % 7}.5\n" for row in range(30))
    inputs = read(table, count_from=count_from, ignore="id")
    AnswersFile(path, inputs).add(NEW)
    for options in ({"ignore": "id"}, {"id": "id"}, {"ignore": "id", "count_from": 1}):
        again = read_files(inputs.source.data, path, **options)
        assert again.links.pairs.tolist() == [[2, 3], [3, 4]]
        assert "add --count-from" not in " ".join(again.notes)

    path.write_text("a,b,kind\n2,3,must\n")
    with pytest.raises(ValueError, match="could be positions of rows, or values of column id"):
        AnswersFile(path, read(table, ignore="id"))


def test_a_change_by_another_program_is_not_overwritten(read, path):
    inputs = read(TREES, id="name")
    first, second = AnswersFile(path, inputs), AnswersFile(path, inputs)
    first.add(NEW[:1])
    with pytest.raises(ValueError, match="Another program has changed"):
        second.add(NEW[1:])
    assert AnswersFile(path, inputs).answers == NEW[:1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"a,b,kind\nOak,Fir,must\n"), "not plain text"),
        (b"0,1,0,0,0,-1\n" * 6, "it is a matrix"),
        (TREES.encode(), "kind"),
        (b"a,b,kind\nOak,Oak,cannot\n", "row 2.* one row"),
        (b"a,b,kind\nOak,Fir,\n", "the kind is ''"),
        (b"a note b kind\nOak mine Fir must\n", "would be misread"),
    ],
    ids=["packed", "matrix", "a table", "one row", "no kind", "no way to write a blank"],
)
def test_an_unfit_file_is_refused_before_any_question(read, path, content, message):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        AnswersFile(path, read(TREES, id="name"))
    assert path.read_bytes() == content


def test_a_batch_takes_replies_in_plain_words_and_may_have_blanks(read, path):
    inputs = read(TREES.replace("girth", "=weight"), id="name")
    write_batch(path, [(0, 1), (0, 2), (0, 3), (0, 4)], inputs, RowCells(inputs, ("=weight",)))
    text = path.read_text(encoding="utf-8")
    assert text.splitlines()[1] == "Oak,Fir,,'=weight: 4,'=weight: 2"
    for verdict in ("Yes", "different", "?"):
        text = text.replace(",,", f",{verdict},", 1)
    path.write_text(text, encoding="utf-8")
    assert read_batch(path, inputs) == ([(0, 1, True), (0, 2, False), (0, 3, None)], 1)
    assert as_constraints(inputs, path).notes == [
        f"Not used in {path}: 1 unsure pair, 1 blank verdict."
    ]
    path.write_text(text.replace("Yes", "s"), encoding="utf-8")
    with pytest.raises(ValueError, match=r"row 2, column 'verdict'.* same, different, unsure"):
        read_batch(path, inputs)


def test_a_batch_may_be_a_workbook(read, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    inputs = read("name,x\n1.10,5\n1.1,9\n007,2\n", id="name")
    path = tmp_path / "batch.xlsx"
    write_batch(path, [(0, 2), (1, 2)], inputs, RowCells(inputs))
    book = openpyxl.load_workbook(path)
    book.active["C2"] = False
    book.save(path)
    assert read_batch(path, inputs) == ([(0, 2, False)], 1)
