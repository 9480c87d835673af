import pickle
from itertools import combinations

import numpy as np
import pytest

from linkmeans import (
    RCA,
    InfeasibleConstraintsError,
    Interrupted,
    NoClusteringFoundError,
    Problem,
    choose_k,
    solve,
)
from linkmeans.algorithms.diagnostics import choosing_k
from linkmeans.data.deadline import Deadline

# Two far pairs of blobs: the silhouette sees 2 clusters, and the classes are 4.
CLASSES = np.arange(120) % 4
NESTED = np.array([[0, 0], [0, 6], [60, 0], [60, 6]])[CLASSES]
NESTED = NESTED + np.random.default_rng(0).normal(size=(120, 2))


def links(count, seed=0):
    pairs = np.random.default_rng(seed).permutation(120)[: 2 * count].reshape(-1, 2)
    same = CLASSES[pairs[:, 0]] == CLASSES[pairs[:, 1]]
    return {"must_link": pairs[same], "cannot_link": pairs[~same]}


@pytest.fixture
def fits(monkeypatch):
    """The arguments of each fit."""
    seen = []

    def watched(problem, method, **options):
        seen.append((problem, method, options))
        return solve(problem, method, **options)

    monkeypatch.setattr(choosing_k, "solve", watched)
    return seen


def test_without_links_the_silhouette_chooses_and_the_clustering_is_that_of_solve():
    choice = choose_k(Problem(NESTED, 1), range(1, 7), random_state=3)
    table = choice.table()
    assert choice.k == 2 == table["silhouette"].idxmax()
    assert table["agreement"].isna().all()
    alone = [solve(Problem(NESTED, k), random_state=3) for k in range(1, 7)]
    assert table["sse"].tolist() == [result.sse for result in alone]
    assert (choice.result.labels == alone[1].labels).all()
    assert choice.result.is_of(choice.problem)
    assert pickle.loads(pickle.dumps(choice)).evidence == choice.evidence


def test_many_links_overrule_the_silhouette():
    soft = {f"soft_{kind}": [(*p, 1e-3) for p in pairs] for kind, pairs in links(60).items()}
    choice = choose_k(Problem(NESTED, 2, **soft), range(2, 7), random_state=0)
    assert choice.table()["silhouette"].idxmax() == 2
    assert choice.k == 4
    assert choice.evidence[0].contradicted
    assert "held-out links" in choice.reason


def test_a_handful_of_links_does_not():
    few = Problem(NESTED, 2, soft_cannot_link=[(0, 1, 1e-3)], soft_must_link=[(2, 6, 1e-3)])
    choice = choose_k(few, range(2, 7), random_state=0)
    assert choice.table()["agreement"].idxmax() > 2
    assert choice.k == 2


@pytest.mark.parametrize("metric", [None, RCA()])
def test_labels_that_are_unrelated_to_the_rows_earn_no_agreement(metric):
    """Each link among them is implied by the others, and a metric could learn them by heart."""
    X = np.random.default_rng(0).normal(size=(90, 40))
    problem = Problem(X, 3, partial_labels=np.arange(90) % 3)
    choice = choose_k(problem, [3], metric=metric, random_state=0)
    assert abs(choice.evidence[0].agreement) < 0.15


def test_weights_and_a_metric_count():
    X = np.array([0, 1, 10, 11, 20, 21, 500, 501])[:, None]
    assert choose_k(Problem(X, 2), [2, 3, 4], random_state=0).k == 2
    without_last_two = Problem(X, 2, sample_weight=X[:, 0] < 500)
    assert choose_k(without_last_two, [2, 3, 4], random_state=0).k == 3
    square = np.diag([1.0, 9.0]) * [0.1, 1]
    assert choose_k(Problem(NESTED, 2, metric=square), range(2, 7), random_state=0).k == 4
    choice = choose_k(Problem(NESTED, 2), range(2, 7), metric=square, random_state=0)
    assert choice.k == 4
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
        if problem.n_clusters == 3:
            raise NoClusteringFoundError
        return solve(problem, method, **options)

    monkeypatch.setattr(choosing_k, "solve", unlucky)
    problem = Problem(NESTED, 4, cannot_link=[(0, 1, 2)])
    outcomes = choose_k(problem, [2, 3, 4]).table()["outcome"]
    assert outcomes.tolist() == ["impossible", "not_found", "clustered"]
    with pytest.raises(NoClusteringFoundError):
        choose_k(problem, [2, 3])


@pytest.mark.parametrize("method", ["exact", "tuy"])
def test_a_costly_method_runs_once(method, fits):
    choice = choose_k(Problem(NESTED[:12], 2), [2, 3, 4], method, random_state=0)
    assert [name for _, name, _ in fits] == ["search"] * 3 + [method]
    assert (choice.k, choice.result.method) == (2, method)


def test_all_fits_share_one_time_limit(fits, monkeypatch):
    monkeypatch.setattr(Deadline, "_now", lambda self: sum(o["time_limit"] for *_, o in fits))
    monkeypatch.setattr(Deadline, "seconds", property(lambda self: self._now() - self._start))
    choose_k(Problem(NESTED, 4, **links(10)), [3, 4, 5], time_limit=900, random_state=0)
    assert len(fits) == 3 * 4
    assert sum(options["time_limit"] for *_, options in fits) == pytest.approx(900)


def test_when_time_is_up_the_rest_is_marked_as_not_tried():
    choice = choose_k(Problem(NESTED, 2), range(2, 6), time_limit=1e-9)
    assert choice.table()["outcome"].tolist() == ["clustered"] + ["not_tried"] * 3
    assert "time limit" in choice.reason


@pytest.mark.parametrize("stage", ["k = 5", "k = 3 with links held out"])
def test_ctrl_c_keeps_the_best_so_far(stage):
    def press(step):
        if step.stage == stage:
            raise KeyboardInterrupt

    problem = Problem(NESTED, 2, must_link=[(0, 4)])
    with pytest.raises(Interrupted) as stop:
        choose_k(problem, range(2, 8), verbose=press, random_state=0)
    choice = pickle.loads(pickle.dumps(stop.value)).choice
    assert (choice.k, stop.value.result.stop_reason) == (2, "interrupted")
    assert choice.evidence[-1].outcome == ("not_tried" if stage == "k = 5" else "clustered")
    assert "interrupted" in choice.reason


def test_doubts_are_voiced():
    noise = np.random.default_rng(0).normal(size=(100, 10))
    assert "overlap" in choose_k(Problem(noise, 2), [2, 3], random_state=0).reason
    assert "larger k" in choose_k(Problem(NESTED, 2), [1, 2], random_state=0).reason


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
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_bad_requests_are_refused_before_any_fit(arguments, message, fits):
    with pytest.raises(ValueError, match=message):
        choose_k(Problem(NESTED, 2), **arguments)
    assert not fits
