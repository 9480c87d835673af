import inspect

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkmeans import Constraints, InfeasibleConstraintsError, Problem
from tests.oracles import keeps, sse_by_definition, tiny_arguments

X = np.arange(12.0).reshape(6, 2)
groups = st.lists(st.lists(st.integers(0, 29), min_size=2, max_size=4), max_size=25)


@given(groups)
def test_closures_are_the_components_of_the_must_links(must_link):
    graph = nx.empty_graph(30)
    for group in must_link:
        nx.add_path(graph, group)
    closure_of = Constraints(30, must_link=must_link).closure_of
    for number, component in enumerate(sorted(nx.connected_components(graph), key=min)):
        assert np.flatnonzero(closure_of == number).tolist() == sorted(component)


def test_closures_of_a_long_shuffled_chain():
    order = np.random.default_rng(0).permutation(5000)
    links = np.delete(np.column_stack([order[:-1], order[1:]]), 2000, axis=0)
    closure_of = Constraints(5000, must_link=links).closure_of
    assert len(set(closure_of[order[:2001]])) == len(set(closure_of[order[2001:]])) == 1
    assert closure_of.max() == 1


def test_the_reduction_keeps_the_objective_there_and_back():
    for seed in range(150):
        arguments = tiny_arguments(seed, soft=True) | {"cannot_link": []}
        problem = Problem(**arguments)
        closures = problem.closures
        labels = np.random.default_rng(seed).integers(problem.n_clusters, size=len(closures))
        rows = closures.expand(labels)
        assert keeps(rows, **arguments)
        assert (closures.contract(rows) == labels).all()
        reduced = 0.0
        for j in set(labels):
            g, members = j % len(closures.means), labels == j
            reduced += closures.scatter[g, members].sum() + sse_by_definition(
                np.zeros(members.sum()), closures.means[g, members], 1, closures.weights[members]
            )
        assert reduced == pytest.approx(sse_by_definition(rows, **arguments), abs=1e-9)
        assert problem.sse(rows) == pytest.approx(reduced, abs=1e-9)
        together = np.equal(*labels[closures.soft_pairs].T)
        penalty = closures.soft_base + closures.soft_costs[together].sum()
        assert problem.penalty(rows) == pytest.approx(penalty, abs=1e-9)


def test_a_contradiction_shows_its_chain():
    with pytest.raises(InfeasibleConstraintsError, match="chain") as caught:
        Problem(X, 2, must_link=[(0, 2), (2, 4), (4, 5), (1, 3)], cannot_link=[(0, 4)])
    assert caught.value.must_link == [(0, 2), (2, 4)]
    assert caught.value.cannot_link == [(0, 4)]


@pytest.mark.parametrize(
    "labels",
    [
        [7, -1, 3, 7, -1, -1],
        np.array(["a", np.nan, "b", "a", -1, np.nan]),
        np.ma.masked_equal([7, 0, 3, 7, 0, 0], 0),
        np.array([7, np.nan, 3, 7, -1, np.nan]),
        ["a", None, "b", "a", -1, float("nan")],
        pd.Series(["a", None, "b", "a", None, None], index=range(6, 0, -1), dtype="category"),
        pd.array([1, pd.NA, 0, 1, pd.NA, -1], dtype="Int64"),
    ],
)
def test_partial_labels_in_their_usual_forms(labels):
    links = Constraints(6, partial_labels=labels)
    assert links.must_link.tolist() == [[0, 3]]
    assert links.cannot_link.tolist() == [[0, 2]]


def test_labels_and_groups_do_not_expand_into_all_pairs():
    links = Constraints(
        100_000, partial_labels=np.arange(100_000) % 3, must_link=[range(0, 90_000, 3)]
    )
    assert len(links.must_link) < 130_000
    assert len(links.cannot_link) == links.n_closures == 3
    with pytest.raises(InfeasibleConstraintsError, match="100000 rows"):
        Problem(np.zeros((100_000, 1)), 3, cannot_link=[range(100_000)])


@pytest.mark.parametrize(
    "links",
    [{(0, 1), (2, 3)}, np.array([[0.0, 1], [2, 3]]), pd.DataFrame({"a": [0, 2], "b": [1, 3]})],
)
def test_links_in_their_usual_forms(links):
    assert Constraints(4, must_link=links).closure_of.tolist() == [0, 0, 1, 1]


def test_a_subset_keeps_what_absent_rows_imply():
    links = Constraints(
        6, must_link=[(0, 1), (1, 2)], cannot_link=[(1, 3), (4, 5)], soft_must_link=[(1, 4, 2.0)]
    )
    subset = links[[4, 3, 2, 0]]
    assert subset.closure_of.tolist() == [0, 1, 2, 2]
    assert subset.closure_links.tolist() == [[1, 2]]
    assert subset.closure_of[subset.soft_pairs].tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"must_link": [(0, 6)]}, "row 6.*0 to 5"),
        ({"cannot_link": [(-1, 2)]}, "row -1"),
        ({"must_link": [(0, 1.5)]}, "row 1.5"),
        ({"must_link": (0, 1)}, "list of tuples"),
        ({"must_link": [("a", "b")]}, "list of tuples"),
        ({"must_link": np.eye(6, dtype=bool)}, "list of tuples"),
        ({"must_link": [(0,)]}, "two rows"),
        ({"cannot_link": [(2, 2)]}, "itself"),
        ({"soft_must_link": [(0, 1)]}, "weight"),
        ({"soft_cannot_link": [(0, 1, -2)]}, "weight -2"),
        ({"partial_labels": [0, 1]}, "each of the 6 rows"),
        ({"partial_labels": [0, 1, 2, 0, 1, 2]}, "3 rows must all be in different"),
        ({"sample_weight": [1, 1, -1, 1, 1, 1]}, "row 2"),
        ({"sample_weight": np.zeros(6)}, "zero"),
        ({"metric": np.eye(3)}, "2×2"),
        ({"metric": [[1, 2], [2, 1]]}, "semidefinite"),
        ({"n_clusters": 7}, "more clusters than rows"),
        ({"n_clusters": 2.5}, "whole number"),
        ({"X": [[0, np.nan]] * 3}, "row 0, column 1"),
        ({"X": X * 1e-200}, "Rescale"),
        ({"X": np.zeros((100_000, 1)), "n_clusters": 50_000}, "above the limit"),
        ({"constraints": Constraints(5)}, "for 5 rows"),
        ({"constraints": Constraints(6), "must_link": [(0, 1)]}, "inside constraints"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Problem(**{"X": X, "n_clusters": 2} | arguments)


@pytest.mark.parametrize("value", [0.5, 0.1])
def test_soft_links_on_constant_data_cost_their_weight(value):
    assert Problem(np.full((3, 2), value), 1, soft_cannot_link=[(0, 1, 2)]).soft_costs == [2]


ARGUMENTS = {
    "X": X,
    "n_clusters": 3,
    "must_link": [(0, 1)],
    "cannot_link": [(1, 2)],
    "partial_labels": [None, None, None, "a", "b", "a"],
    "soft_must_link": [(2, 3, 0.5)],
    "soft_cannot_link": [(0, 4, 2.0)],
    "sample_weight": np.arange(1.0, 7),
    "metric": np.diag([1.0, 2]),
    "size_min": 1,
    "size_max": 5,
    "sample_load": [1, 2, 1, 1, 2, 1],
    "side_constraints": lambda x: [x[0, 0] + x[5, 1] <= 1],
}


def behaviour(problem):
    labelings = np.random.default_rng(0).integers(2, size=(20, 6))
    costs = [(problem.sse(y), problem.penalty(y), problem.broken(y)) for y in labelings]
    return problem.n_clusters, costs


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"X": X**2},
        {"n_clusters": 4, "side_constraints": None},
        {"must_link": [(0, 5)]},
        *({name: None} for name in list(ARGUMENTS)[2:]),
    ],
)
def test_replace_changes_one_argument_and_keeps_all_others(change):
    assert ARGUMENTS.keys() == inspect.signature(Problem).parameters.keys() - {
        "balance",  # which stands in the place of the size limits
        "constraints",
        "rows",
        "columns",
    }
    problem = Problem(**ARGUMENTS)
    assert behaviour(problem.replace(**change)) == behaviour(Problem(**ARGUMENTS | change))
    assert behaviour(problem) == behaviour(Problem(**ARGUMENTS))


def test_replace_names_rows_as_the_problem_did():
    frame = pd.DataFrame(X, index=[50, 40, 30, 20, 10, 0])
    problem = Problem(frame, 2, constraints=Constraints(frame.index, must_link=[(50, 0)]))
    changed = problem.replace(cannot_link=[(0, 10)], sample_weight=frame[0].sort_index())
    assert changed.constraints.must_link.tolist() == [[0, 5]]
    assert changed.constraints.cannot_link.tolist() == [[5, 4]]
    assert changed.sample_weight.tolist() == X[:, 0].tolist()
    assert Problem(X, 2).replace(X=X[:4], constraints=None).n_rows == 4


@pytest.mark.parametrize("kind", ["must_link", "cannot_link", "partial_labels", "soft_must_link"])
def test_replace_keeps_the_other_kinds_of_link_on_a_reordered_frame(kind):
    frame = pd.DataFrame(X, index=list("abcdef"))
    links = {
        "must_link": [("a", "b")],
        "cannot_link": [("a", "f")],
        "partial_labels": pd.Series({"c": 0, "d": 0, "e": 1}),
        "soft_must_link": [("b", "e", 0.5)],
    }
    shuffled = frame.iloc[[3, 0, 5, 1, 4, 2]]
    changed = Problem(shuffled, 2, constraints=Constraints(frame.index, **links))
    changed = changed.replace(**{kind: None})
    stated = Problem(shuffled, 2, constraints=Constraints(shuffled.index, **links | {kind: None}))
    assert changed.constraints.closure_of.tolist() == stated.constraints.closure_of.tolist()
    assert changed.constraints.closure_links.tolist() == stated.constraints.closure_links.tolist()
    assert changed.penalty(np.arange(6)) == stated.penalty(np.arange(6))


def test_replace_aligns_a_series_where_the_links_are_by_position():
    frame = pd.DataFrame(X, index=[5, 4, 3, 2, 1, 0])
    problem = Problem(frame, 2, constraints=Constraints(6))
    changed = problem.replace(partial_labels=pd.Series([7, 7, -1, -1, -1, -1]))
    assert changed.constraints.must_link.tolist() == [[4, 5]]


def test_replace_does_not_carry_links_or_weights_over_to_another_index():
    frame = pd.DataFrame(X, index=list("abcdef"))
    known = Constraints(frame.index, must_link=[("a", "b")])
    problem = Problem(frame, 2, constraints=known, sample_weight=[2, 1, 1, 1, 1, 1])
    for replaced_too in ({}, {"constraints": known}, {"sample_weight": None}):
        with pytest.raises(ValueError, match="another index"):
            problem.replace(X=frame[::-1], **replaced_too)
    changed = problem.replace(X=frame[::-1], constraints=known, sample_weight=None)
    assert changed.constraints.closure_of.tolist() == [0, 1, 2, 3, 4, 4]
    assert problem.replace(X=frame * 2).constraints.must_link.tolist() == [[0, 1]]


def test_broken_lists_hard_links_labels_and_soft_links():
    assert Problem(**ARGUMENTS).broken([0, 1, 1, 0, 0, 2]) == [
        ("must", (0, 1), None),
        ("must", (3, 5), None),
        ("cannot", (1, 2), None),
        ("cannot", (3, 4), None),
        ("must", (2, 3), 0.5),
        ("cannot", (0, 4), 2.0),
    ]
    assert Problem(**ARGUMENTS).broken([1, 1, 0, 0, 2, 0]) == []
