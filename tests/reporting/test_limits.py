from dataclasses import replace

import numpy as np
import pytest

from linkmeans import Problem, reporting, solve
from linkmeans.reporting.limits import load_rows, side_rows
from linkmeans.reporting.summary import facts
from tests.data.test_geography import DATE_LINE, geographic


def rules(x):
    yield "loose", x[0, 0] + x[3, 0] <= 1.5
    yield "<b>crew</b>", sum(x[row, 1] for row in range(4)) >= 3


@pytest.fixture(scope="module")
def solved():
    problem = Problem([[0], [1], [9], [11]], 2, size_max=[2, 3], side_constraints=rules)
    return problem, solve(problem, random_state=0)


def test_tables_mark_what_is_at_its_limit(solved):
    problem, result = solved
    assert load_rows(problem, result)[1] == [["0", "1", "2", ""], ["1", "3", "3", "full"]]
    lines = side_rows(problem.side_constraints, result, 5)[1]
    assert lines == [["<b>crew</b>", "0"], ["loose", "0.5"]]


def test_the_report_names_side_constraints_as_text(solved, tmp_path):
    pytest.importorskip("matplotlib")
    reporting.write_report(tmp_path / "page.html", *solved)
    assert "&lt;b&gt;crew&lt;/b&gt;" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_bound_says_what_it_leaves_out_and_who_solved(solved):
    problem, result = solved
    result = replace(result, lower_bound=2.5, bound_ignores="size limits", solver="highs 1.7")
    lines = dict(facts(problem, result))
    assert "leaves out the size limits" in lines["Lower bound"]
    assert lines["Solver"] == "highs 1.7"


def test_a_map_is_not_cut_at_the_date_line():
    pytest.importorskip("matplotlib").use("Agg")
    ax = reporting.plot_clusters(geographic().fit(DATE_LINE), DATE_LINE)
    assert np.ptp(ax.collections[0].get_offsets()[:, 0]) == 10.5
    assert ax.xaxis.get_major_formatter()(181) == "-179"
