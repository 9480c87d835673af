import pickle
from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from linkmeans import (
    RCA,
    InfeasibleConstraintsError,
    Interrupted,
    NoClusteringFoundError,
    Problem,
    choose_k,
    solve,
)
from linkmeans.algorithms.diagnostics import k_trials
from linkmeans.algorithms.diagnostics.held_out_links import Agreement
from linkmeans.algorithms.diagnostics.k_rule import judged
from linkmeans.data.deadline import Deadline
from linkmeans.data.k_choice import KEvidence

# Two far pairs of blobs. The silhouette sees the pairs, and the elbow the blobs.
CLASSES = np.arange(120) % 4
NESTED = np.array([[0, 0], [0, 6], [60, 0], [60, 6]])[CLASSES]
NESTED = NESTED + np.random.default_rng(0).normal(size=(120, 2))


def links(count, classes=CLASSES):
    pairs = np.random.default_rng(0).permutation(120)[: 2 * count].reshape(-1, 2)
    same = classes[pairs[:, 0]] == classes[pairs[:, 1]]
    return {"must_link": pairs[same], "cannot_link": pairs[~same]}


@pytest.fixture
def fits(monkeypatch):
    """The arguments of each fit."""
    seen = []

    def watched(problem, method, **options):
        seen.append((problem, method, options))
        return solve(problem, method, **options)

    monkeypatch.setattr(k_trials, "solve", watched)
    return seen


def test_without_links_the_elbow_chooses_and_the_clustering_is_that_of_solve():
    choice = choose_k(Problem(NESTED, 1), range(1, 7), random_state=3)
    table = choice.table()
    assert choice.k == 4 == table["elbow"].idxmax()
    assert "The silhouette is higher at k = 2" in choice.reason
    assert table["agreement"].isna().all()
    alone = [solve(Problem(NESTED, k), random_state=3) for k in range(1, 7)]
    assert table["sse"].tolist() == [result.sse for result in alone]
    assert (choice.result.labels == alone[3].labels).all()
    assert choice.result.is_of(choice.problem)
    assert pickle.loads(pickle.dumps(choice)).evidence == choice.evidence


def test_the_elbow_is_the_fall_to_k_over_the_greatest_later_fall():
    sse = [solve(Problem(NESTED, k), random_state=0).sse for k in range(1, 8)]
    falls = -np.diff(np.log(sse))
    expected = [falls[at] / falls[at + 1 :].max() for at in range(5)]
    table = choose_k(Problem(NESTED, 2), range(2, 7), random_state=0).table()
    assert table["elbow"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("candidates", [range(2, 12), range(5, 9), range(1, 6), [2, 5, 10, 20]])
def test_a_plain_k_is_found_anywhere_in_the_range(candidates):
    X = make_blobs(100, 6, centers=5, random_state=0)[0]
    assert choose_k(Problem(X, 2), candidates, effort=0.2, random_state=0).k == 5


@pytest.mark.parametrize("method", ["cop", "mixture", "fuzzy", "mpck"])
def test_other_methods_compare_their_own_clusterings(method):
    X, y = make_blobs(90, 3, centers=3, random_state=1)
    problem = Problem(X, 3, partial_labels=np.where(np.arange(90) < 9, y, -1))
    choice = choose_k(problem, range(2, 6), method, random_state=0)
    assert (choice.k, choice.result.method) == (3, method)


def test_labels_of_some_classes_do_not_make_the_smallest_possible_k_the_best():
    X, y = make_blobs(150, 6, centers=5, random_state=0)
    problem = Problem(X, 3, partial_labels=np.where((np.arange(150) < 30) & (y < 3), y, -1))
    assert choose_k(problem, range(2, 8), effort=0.2, random_state=0).k == 5


def test_an_sse_of_zero_is_best_only_where_rows_repeat(recwarn):
    few = np.array([0, 0, 1, 10, 11, 12, 20, 21, 22, 23])[:, None]
    assert choose_k(Problem(few, 2), range(2, 13), random_state=0).k == 3
    repeated = np.tile([0.1, 1.3, 5.7, 9.1], 10)[:, None]
    assert choose_k(Problem(repeated, 2), range(2, 9), random_state=0).k == 4
    assert not recwarn.list
    with pytest.warns(UserWarning, match="fewer distinct rows"):
        assert choose_k(Problem(np.ones((9, 1)), 2), range(2, 9), random_state=0).k == 2


def faint(links):
    return {f"soft_{kind}": [(*pair, 1e-6) for pair in pairs] for kind, pairs in links.items()}


def test_many_links_overrule_the_elbow():
    problem = Problem(NESTED, 2, **faint(links(60, CLASSES // 2)))
    choice = choose_k(problem, range(2, 7), random_state=0)
    assert choice.table()["elbow"].idxmax() == 4
    assert choice.k == 2
    assert choice.evidence[2].contradicted
    assert "held-out links" in choice.reason


def test_a_handful_of_links_does_not():
    problem = Problem(NESTED, 2, **faint({"must_link": [(0, 1), (2, 3)], "cannot_link": [(4, 6)]}))
    choice = choose_k(problem, range(2, 7), random_state=0)
    assert choice.table()["agreement"].loc[[2, 4]].tolist() == pytest.approx([1, 0])
    assert choice.k == 4


def test_agreement_is_at_most_one_though_chance_differs_between_folds():
    kept = Agreement(must=np.array([0.75]), cannot=np.array([0.26]))
    (entry,) = judged([KEvidence(4, "clustered")], {}, {4: kept})
    assert entry.agreement == 1


@pytest.mark.parametrize("metric", [None, RCA()])
def test_labels_that_are_unrelated_to_the_rows_earn_no_agreement(metric):
    """Each link among them is implied by the others, and a metric could learn them by heart."""
    X = np.random.default_rng(0).normal(size=(90, 40))
    problem = Problem(X, 3, partial_labels=np.arange(90) % 3)
    choice = choose_k(problem, [3], metric=metric, random_state=0)
    assert abs(choice.evidence[0].agreement) < 0.15


def test_weights_and_a_metric_count():
    weighted = Problem(NESTED, 2, sample_weight=CLASSES < 3)
    assert choose_k(weighted, range(2, 7), random_state=0).k == 3
    flat = np.diag([1.0, 1e-3])
    assert choose_k(Problem(NESTED, 2, metric=flat), range(2, 7), random_state=0).k == 2
    choice = choose_k(Problem(NESTED, 2), range(2, 7), metric=flat, random_state=0)
    assert choice.k == 2
    assert choice.result.is_of(choice.problem)


def test_each_way_of_being_impossible_is_marked():
    X = np.arange(7.0)[:, None]
    clique = [*combinations(range(4), 2), (0, 1, 2)]
    problem = Problem(X, 4, cannot_link=clique, must_link=[(4, 5, 6)])
    table = choose_k(problem, range(2, 9), random_state=0).table()
    assert table.index[table["outcome"] == "clustered"].tolist() == [4, 5]
    assert set(table["outcome"]) == {"clustered", "impossible"}
    with pytest.raises(InfeasibleConstraintsError, match="4 clusters would be enough"):
        choose_k(problem, [2, 3])
    with pytest.raises(ValueError, match="only 5 must-linked groups"):
        choose_k(problem, [6, 7])


def test_none_found_is_not_impossible(monkeypatch):
    def unlucky(problem, method, **options):
        if problem.n_clusters == 3 and len(problem.constraints.cannot_link):
            raise NoClusteringFoundError
        return solve(problem, method, **options)

    monkeypatch.setattr(k_trials, "solve", unlucky)
    problem = Problem(NESTED, 4, cannot_link=[(0, 1, 2)])
    outcomes = choose_k(problem, [2, 3, 4]).table()["outcome"]
    assert outcomes.tolist() == ["impossible", "not_found", "clustered"]
    with pytest.raises(NoClusteringFoundError):
        choose_k(problem, [2, 3])


@pytest.mark.parametrize("method", ["exact", "tuy"])
def test_a_costly_method_runs_once(method, fits):
    choice = choose_k(Problem(NESTED[:12], 2), [2, 3, 4], method, random_state=0)
    assert [name for _, name, _ in fits] == ["search"] * 5 + [method]
    assert (choice.result.method, len(choice.result.centers)) == (method, choice.k)


def test_all_fits_share_one_time_limit(fits, monkeypatch):
    monkeypatch.setattr(Deadline, "_now", lambda self: sum(o["time_limit"] for *_, o in fits))
    monkeypatch.setattr(Deadline, "seconds", property(lambda self: self._now() - self._start))
    choose_k(Problem(NESTED, 4, **links(10)), [3, 4, 5], time_limit=900, random_state=0)
    assert len(fits) == 5 + 3 * 3
    assert sum(options["time_limit"] for *_, options in fits) == pytest.approx(900)


def test_when_time_is_up_the_rest_is_marked_as_not_tried():
    choice = choose_k(Problem(NESTED, 2), range(2, 6), time_limit=1e-9)
    assert choice.table()["outcome"].tolist() == ["clustered"] + ["not_tried"] * 3
    assert "time limit" in choice.reason


@pytest.mark.parametrize("stage", ["k = 6", "k = 3 with links held out"])
def test_ctrl_c_keeps_the_best_so_far(stage):
    def press(step):
        if step.stage == stage:
            raise KeyboardInterrupt

    problem = Problem(NESTED, 2, must_link=[(0, 4)])
    with pytest.raises(Interrupted) as stop:
        choose_k(problem, range(2, 8), verbose=press, random_state=0)
    choice = pickle.loads(pickle.dumps(stop.value)).choice
    assert (choice.k, stop.value.result.stop_reason) == (4, "interrupted")
    assert choice.evidence[-1].outcome == ("not_tried" if stage == "k = 6" else "clustered")
    assert "interrupted" in choice.reason


def test_the_last_k_before_ctrl_c_is_chosen_if_it_gained_most():
    def press(step):
        if step.stage == "k = 4":
            raise KeyboardInterrupt

    X = make_blobs(90, 6, centers=3, random_state=0)[0]
    with pytest.raises(Interrupted) as stop:
        choose_k(Problem(X, 2), range(2, 8), verbose=press, random_state=0)
    assert stop.value.choice.k == 3


def test_doubts_are_voiced():
    noise = np.random.default_rng(0).normal(size=(100, 10))
    reason = choose_k(Problem(noise, 2), range(2, 9), random_state=0).reason
    assert "overlap" in reason
    assert "elbow is slight" in reason
    assert "larger k" in choose_k(Problem(NESTED, 2), [1, 2], random_state=0).reason
    five = make_blobs(100, 6, centers=5, random_state=0)[0]
    assert "larger k" in choose_k(Problem(five, 2), [2, 3, 4], random_state=0).reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"candidates": 5}, "such as range"),
        ({"candidates": []}, "no number"),
        ({"candidates": [2, 2.5]}, "whole number"),
        ({"candidates": range(1, 10**12)}, "narrower range"),
        ({"method": "exemplar"}, "each label"),
        ({"method": "best"}, "method must be"),
        ({"init": CLASSES}, "one k only"),
        ({"metric": [np.eye(2), 2 * np.eye(2)]}, "one k only"),
        ({"method": "exact", "max_cuts": 3}, "max_cuts has no effect"),
        ({"method": "exact", "gap_tolerance": -1}, "gap_tolerance must be"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_bad_requests_are_refused_before_any_fit(arguments, message, fits):
    with pytest.raises(ValueError, match=message):
        choose_k(Problem(NESTED, 2), **arguments)
    assert not fits
