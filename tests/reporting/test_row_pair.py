import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from linkmeans.reporting.row_pair import print_row_pair


def printed(fields, width=80, height=None):
    console = Console(file=io.StringIO(), width=width, color_system=None)
    is_cut = print_row_pair(console, ("name", "Oak", "Fir"), fields, height)
    return [line.rstrip() for line in console.file.getvalue().splitlines()], is_cut


def test_cells_stand_side_by_side_as_text():
    fields = [("[red]note", "[bold]a :smile:", "\x1b[2Jb\u202e\nc"), ("age", "7", "")]
    assert printed(fields) == (
        [
            "name       Oak              Fir",
            "[red]note  [bold]a :smile:  \\x1b[2Jb c",
            "age        7",
        ],
        False,
    )


@pytest.mark.parametrize("width", [30, 80])
def test_a_long_text_leaves_room_for_the_other_columns(width):
    fields = [("text", "word " * 500 + "end", "short"), ("age", "7", "8")]
    lines, is_cut = printed(fields, width, 12)
    assert is_cut
    assert len(lines) == 12
    assert lines[-1].split()[-2:] == ["7", "8"]
    whole, is_cut = printed(fields, width)
    assert not is_cut
    assert " ".join(whole).count("word") == 500


def test_a_wide_table_says_how_many_columns_are_left():
    lines, is_cut = printed([(f"x{at}", "1", "2") for at in range(400)], height=10)
    assert is_cut
    assert lines[-2].startswith("x8 ")
    assert lines[-1] == "… and 391 more columns"


cells = st.text("ab 木\t\n\x1b", max_size=150)


@given(
    st.lists(st.tuples(cells, cells, cells), max_size=30), st.integers(20, 120), st.integers(8, 40)
)
def test_any_rows_fit_the_terminal(fields, width, height):
    lines, _ = printed(fields, width, height)
    assert max(map(cell_len, lines)) <= width
    assert len(lines) <= height + 1
