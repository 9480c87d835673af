"""Links, labels and weights reach the rows that the user meant, or are refused."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from linkmeans import Constraints, InfeasibleConstraintsError, Problem

N = 8
MATRIX = np.zeros((N, N), int)
MATRIX[[2, 4, 6], [3, 5, 7]] = 1
SYMMETRIC = MATRIX + MATRIX.T
FLAGS = np.array([0, 0, 1, 0, 1, 1, 0, 0])
FRAME = pd.DataFrame({"x": np.arange(6.0)}, index=[4, 0, 2, 9, 1, 3])


@pytest.mark.parametrize("kind", ["must_link", "cannot_link"])
@pytest.mark.parametrize(
    ("links", "form"),
    [
        (MATRIX, "argwhere"),
        (SYMMETRIC.astype(float), "argwhere"),
        (SYMMETRIC > 0, "argwhere"),
        (SYMMETRIC.tolist(), "argwhere"),
        (SYMMETRIC[:5], "argwhere"),
        (SYMMETRIC - np.eye(N)[::-1], "argwhere"),
        (pd.DataFrame(SYMMETRIC), "argwhere"),
        (sparse.csr_array(MATRIX), "argwhere"),
        ([FLAGS], "flatnonzero"),
        ([FLAGS.tolist()], "flatnonzero"),
        ([FLAGS > 0], "flatnonzero"),
        (FLAGS, "flatnonzero"),
        ([[0, 1, 2, 3, 4, 5, 6, 6]], "partial_labels"),
        (np.where(MATRIX), "column_stack"),
        (np.where(MATRIX[:5]), "column_stack"),
        (list(np.where(SYMMETRIC)), "column_stack"),
        (np.array(np.where(MATRIX)), "column_stack"),
        ([pd.Series([2, 4, 6]), pd.Series([3, 5, 7])], "column_stack"),
        (tuple(map(pd.Index, np.where(MATRIX))), "column_stack"),
        (tuple(ends.tolist() for ends in np.where(MATRIX)), "column_stack"),
        ([ends.tolist() for ends in np.where(SYMMETRIC)], "column_stack"),
        ([(2, 2, 2, 4, 6), (0, 1, 3, 5, 7)], "column_stack"),
        (np.eye(2, dtype=int)[FLAGS], "partial_labels"),
        (np.eye(4)[np.arange(N) % 4].tolist(), "partial_labels"),
        ([(2, 3, 1), (4, 5, 1), (6, 7, 0)], "Pass pairs"),
        ({(2, 3): False}, "list of tuples"),
    ],
)
def test_other_forms_are_refused_with_the_one_to_use(kind, links, form):
    with pytest.raises(ValueError, match=form):
        Constraints(N, **{kind: links})


def test_soft_links_by_columns_are_refused():
    with pytest.raises(ValueError, match="column_stack"):
        Constraints(N, soft_must_link=(*np.where(MATRIX), np.ones(3)))


@pytest.mark.parametrize(
    ("links", "closures"),
    [
        (np.argwhere(SYMMETRIC > 0), [0, 1, 2, 2, 3, 3, 4, 4]),
        (np.column_stack(np.where(MATRIX)), [0, 1, 2, 2, 3, 3, 4, 4]),
        ([np.flatnonzero(FLAGS)], [0, 1, 2, 3, 2, 2, 4, 5]),
        ([np.arange(4), np.arange(4, 8)], [0, 0, 0, 0, 1, 1, 1, 1]),
        (((0, 1, 2), (2, 3, 4)), [0, 0, 0, 0, 0, 1, 2, 3]),
        ([[0, 1, 2], [2, 3, 4]], [0, 0, 0, 0, 0, 1, 2, 3]),
        ([range(N)], [0] * N),
        (nx.Graph([(2, 5), (5, 7)]).edges, [0, 1, 2, 3, 4, 2, 5, 2]),
    ],
)
def test_the_forms_that_are_offered_and_true_groups_pass(links, closures):
    assert Constraints(N, must_link=links).closure_of.tolist() == closures


@pytest.mark.parametrize("unknown", [-1, -1.0, "-1", None, np.nan, "nan", "", pd.NA])
@pytest.mark.parametrize(
    "container",
    [
        list,
        pd.Series,
        lambda labels: np.array(labels, object),
        lambda labels: pd.Series(labels, dtype="string"),
        lambda labels: pd.Series(labels, dtype="category"),
        lambda labels: np.array(["" if label is None else str(label) for label in labels]),
        lambda labels: np.array(["" if label is None else str(label) for label in labels], "S"),
    ],
)
def test_unknown_means_the_same_in_every_container(unknown, container):
    links = Constraints(5, partial_labels=container(["a", unknown, "b", unknown, "a"]))
    assert (links.must_link.tolist(), links.cannot_link.tolist()) == ([[0, 4]], [[0, 2]])


@pytest.mark.parametrize("dtype", [int, float, object, "Int64", "category"])
@pytest.mark.parametrize(
    "links", [{"must_link": [(0, 9)]}, {"cannot_link": [(0, 1)]}, {"soft_must_link": [(0, 1, 1)]}]
)
def test_bare_numbers_are_refused_where_the_index_holds_other_numbers(dtype, links):
    with pytest.raises(ValueError, match=r"Constraints\(frame.index.*Constraints\(len\(frame\)"):
        Problem(FRAME.set_axis(FRAME.index.astype(dtype)), 2, **links)


@pytest.mark.parametrize("index", [range(6), [0, 1, 2, 3, 4, 5], list("abcdef")])
def test_bare_numbers_are_positions_where_they_can_be_nothing_else(index):
    problem = Problem(FRAME.set_axis(index), 2, must_link=[(1, 4)])
    assert problem.constraints.must_link.tolist() == [[1, 4]]
    assert Problem(FRAME, 2, must_link=[]).constraints.n_closures == 6


@pytest.mark.parametrize(
    "index",
    [
        FRAME.index,
        pd.Index([2**60 + row for row in range(6)]),
        pd.Index(["ab", "cd", "e", "f", 7, "h"]),
        pd.date_range("2020-01-01", periods=6, unit="s"),
        pd.date_range("2020-01-01", periods=6, unit="ns"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2, 3]]),
    ],
)
@given(order=st.permutations(range(6)))
def test_labels_find_their_rows_in_any_order(index, order):
    a, b, c, d, e, f = index
    known = Constraints(
        index, must_link=[(a, b, c)], cannot_link=[(c, d)], soft_must_link=[(e, f, 0.5)]
    )
    problem = Problem(FRAME.set_axis(index).iloc[order], 2, constraints=known)
    links, x = problem.constraints, problem.X[:, 0]
    assert sorted(x[links.closure_of == links.closure_of[x == 0]]) == [0, 1, 2]
    assert sorted(x[links.cannot_link.ravel()]) == [2, 3]
    assert (sorted(x[links.soft_pairs.ravel()]), links.soft_weights.tolist()) == ([4, 5], [0.5])


def test_positions_stay_positions_on_any_frame():
    problem = Problem(FRAME, 2, constraints=Constraints(6, must_link=[(0, 2)]))
    assert problem.constraints.must_link.tolist() == [[0, 2]]


def test_a_clash_names_the_rows_by_their_labels():
    with pytest.raises(InfeasibleConstraintsError, match=r"cannot-link rows: \(4, 9\)") as caught:
        Constraints(FRAME.index, must_link=[(4, 9)], cannot_link=[(4, 9)])
    assert caught.value.rows == [0, 3]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Constraints(FRAME.index, must_link=[(4, 5)]), "row 5"),
        (lambda: Constraints(pd.Index([1, 1, 2]), must_link=[(1, 2)]), "repeats the label 1"),
        (lambda: Constraints(FRAME), "not a DataFrame"),
        (lambda: Problem(FRAME, 2, must_link=[("a", "b")]), r"Constraints\(frame.index"),
        (lambda: Problem(FRAME, 2, constraints=Constraints(pd.RangeIndex(6))), "row 9"),
        (lambda: Problem(FRAME, 2, sample_weight=pd.Series(np.ones(6))), "lacks the row 9"),
        (lambda: Problem(FRAME, 2, sample_weight=FRAME.x[:3]), "lacks the row 9"),
        (lambda: Problem(FRAME, 2, partial_labels=pd.Series([0, 1] * 3)), "to_numpy"),
    ],
)
def test_names_that_do_not_fit_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_series_are_aligned_by_their_index():
    labels = pd.Series({9: "a", 1: "b", 4: "a"})
    more_rows = pd.concat([FRAME.x, pd.Series({77: 1.0})]).sort_index()
    problem = Problem(FRAME, 2, partial_labels=labels, sample_weight=more_rows)
    assert problem.constraints.must_link.tolist() == [[0, 3]]
    assert problem.constraints.cannot_link.tolist() == [[0, 4]]
    assert problem.sample_weight.tolist() == FRAME.x.tolist()
    assert problem.check_labels((FRAME.x // 3).sort_index()).tolist() == [0, 0, 0, 1, 1, 1]
