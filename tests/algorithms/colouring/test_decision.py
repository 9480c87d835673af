import pickle

import networkx as nx
import numpy as np
import pytest

from linkmeans import (
    ConstrainedKMeans,
    Constraints,
    InfeasibleConstraintsError,
    NoClusteringFoundError,
)
from linkmeans.algorithms.colouring import decision, heuristics
from linkmeans.data.deadline import Deadline
from tests.oracles import keeps, valid_labelings


def planted(n, k, degree, seed=0):
    """Random cannot-links that hidden labels keep."""
    rng = np.random.default_rng(seed)
    hidden, pairs = rng.integers(k, size=n), rng.integers(n, size=(int(n * degree * 2), 2))
    return pairs[hidden[pairs[:, 0]] != hidden[pairs[:, 1]]][: int(n * degree / 2)].tolist()


def fit(n, k, time_limit=None, **links):
    X = np.random.default_rng(1).normal(size=(n, 2))
    return ConstrainedKMeans(k, random_state=0, effort=0.1, time_limit=time_limit).fit(X, **links)


def refusal(n, k, **links):
    with pytest.raises(InfeasibleConstraintsError) as caught:
        fit(n, k, **links)
    return caught.value


def test_verdicts_on_small_graphs_agree_with_enumeration():
    for seed in range(60):
        k, edges = 2 + seed % 2, list(nx.gnm_random_graph(7, 5 + seed % 11, seed=seed).edges)
        arguments = Constraints(7, cannot_link=edges), k, np.random.default_rng(seed), Deadline()
        if valid_labelings(range(7), k, cannot_link=edges):
            assert keeps(decision.colour(*arguments), cannot_link=edges)
            continue
        with pytest.raises(InfeasibleConstraintsError) as caught:
            decision.colour(*arguments)
        witness = caught.value.cannot_link
        assert {tuple(sorted(link)) for link in witness} <= set(edges)
        assert not valid_labelings(range(7), k, cannot_link=witness)
        assert caught.value.enough_clusters > k


@pytest.mark.parametrize(("n", "k", "degree"), [(500, 3, 4.6), (300, 4, 8.4), (150, 5, 13.5)])
def test_colourings_near_the_threshold_are_found(n, k, degree):
    edges = planted(n, k, degree)
    assert keeps(fit(n, k, cannot_link=edges).labels_, cannot_link=edges)


def test_beliefs_find_hidden_colours_that_the_first_walk_misses(monkeypatch):
    monkeypatch.setattr(decision, "_suspect_parts", lambda *_: pytest.fail("No colours yet."))
    edges = planted(1500, 6, 28)
    links = Constraints(1500, cannot_link=edges)
    assert keeps(decision.colour(links, 6, np.random.default_rng(2), Deadline()), cannot_link=edges)


def test_an_odd_cycle_is_shown_with_the_must_links_that_close_it():
    error = refusal(
        50, 2, must_link=[(3, 9), (9, 20), (30, 31)], cannot_link=[(3, 5), (5, 7), (7, 20), (1, 2)]
    )
    assert "3 rows or must-linked groups are all cannot-linked" in str(error)
    assert error.rows == [3, 5, 7, 9, 20]
    assert error.enough_clusters == 3


def test_a_long_odd_cycle_is_called_one():
    assert "7 rows form an odd cycle" in str(
        refusal(9, 2, cannot_link=list(nx.cycle_graph(7).edges))
    )


def test_a_clique_is_found_in_a_large_graph():
    clique = list(nx.complete_graph([5, 50, 500, 700, 900]).edges)
    error = refusal(1000, 4, cannot_link=planted(1000, 4, 6) + clique)
    assert error.rows == [5, 50, 500, 700, 900]
    assert "all cannot-linked" in str(error)
    assert error.enough_clusters == 5


def test_a_hidden_part_without_triangles_is_isolated():
    edges = planted(2000, 3, 3) + list(nx.mycielski_graph(4).edges)
    assert refusal(2000, 3, cannot_link=edges).rows == list(range(11))


def test_one_cluster_cannot_keep_a_cannot_link():
    assert refusal(5, 1, cannot_link=[(1, 3)]).rows == [1, 3]


def test_the_error_pickles_and_points_to_soft_links():
    error = refusal(5, 2, cannot_link=[(0, 1), (1, 2), (0, 2)])
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    assert "soft links" in str(error)


def test_running_out_of_time_is_not_called_infeasible():
    edges = list(nx.gnm_random_graph(3000, 7600, seed=0).edges)
    with pytest.raises(NoClusteringFoundError, match="nor a proof"):
        fit(3000, 3, time_limit=0.05, cannot_link=edges)


def test_the_model_decides_when_the_heuristics_do_not(monkeypatch):
    monkeypatch.setattr(heuristics, "walk", lambda *_: False)
    monkeypatch.setattr(heuristics, "backtrack", lambda *_: heuristics.UNDECIDED)
    monkeypatch.setattr(decision, "_HEURISTIC_SECONDS", 0.0)
    edges = list(nx.mycielski_graph(4).edges)
    links, rng = Constraints(11, cannot_link=edges), np.random.default_rng(0)
    with pytest.raises(InfeasibleConstraintsError):
        decision.colour(links, 3, rng, Deadline())
    edges = list(nx.petersen_graph().edges)
    assert keeps(
        decision.colour(Constraints(10, cannot_link=edges), 3, rng, Deadline()), cannot_link=edges
    )


def test_backtracking_alone_colours_a_small_graph(monkeypatch):
    """The graph has fewer nodes than the first part that is cut out of a large one."""
    monkeypatch.setattr(heuristics, "walk", lambda *_: False)
    monkeypatch.setattr(decision, "_MODEL_LIMIT", 0)
    edges = list(nx.complete_multipartite_graph(2, 2, 2).edges)
    links = Constraints(6, cannot_link=edges)
    labels = decision.colour(links, 3, np.random.default_rng(0), Deadline(5))
    assert keeps(labels, cannot_link=edges)
