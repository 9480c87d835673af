"""Large data: each k is tried briefly on a sample, and the best is then searched in full."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from linkmeans import InfeasibleConstraintsError, Interrupted, Problem, choose_k, solve
from linkmeans.algorithms.diagnostics import coreset, k_trials
from linkmeans.algorithms.diagnostics.coreset import Coreset
from linkmeans.algorithms.search import tuning

N = 3000
CLASSES = np.arange(N) % 3
X = np.array([[0, 0], [20, 0], [10, 17]])[CLASSES] + np.random.default_rng(0).normal(size=(N, 2))
LINKS = {
    "must_link": [(2000, 2001)],
    "cannot_link": [(1000, 1003)],
    "soft_must_link": [(500, 501, 0.1)],
    "soft_cannot_link": [(700, 703, 50.0)],
}
QUICK = {"effort": 0.05, "random_state": 0}


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(coreset, "_LEAST_SIZE", 300)
    monkeypatch.setattr(coreset, "_ROWS_PER_CLUSTER", 10)
    monkeypatch.setattr("linkmeans.algorithms.diagnostics.silhouette._SCORED_ROWS", 100)
    monkeypatch.setattr(tuning, "ISLANDS", replace(tuning.ISLANDS, max_bonus=0))


@pytest.mark.parametrize("metric", [None, "cosine", "geographic", np.diag([9.0, 0.1])])
def test_the_sample_has_the_objective_and_the_links_of_the_whole(metric):
    weights = np.random.default_rng(1).integers(0, 4, N)
    problem = Problem(X, 3, sample_weight=weights, metric=metric, **LINKS)
    sample = Coreset.draw(problem, 4, 0)
    part = sample.part_of(problem)
    assert part.n_rows < 350
    assert np.sort(sample.rows[part.constraints.must_link]).tolist() == [[2000, 2001]]
    assert np.sort(sample.rows[part.constraints.cannot_link]).tolist() == [[1000, 1003]]
    assert part.sse(CLASSES[sample.rows]) == pytest.approx(problem.sse(CLASSES), rel=0.2)
    assert part.penalty(CLASSES[sample.rows]) == pytest.approx(problem.penalty(CLASSES), rel=0.2)


def test_three_rows_between_large_clusters_are_never_lost():
    rows = X + 100 * X.round(-1)[CLASSES]
    rows[-3:] = rows.mean(axis=0) + X[:9:3]  # as near to the mean as can be
    for seed in range(20):
        sample = Coreset.draw(Problem(rows, 4), 5, seed)
        assert sample.weights[sample.rows >= N - 3].tolist() == [1, 1, 1]


def test_each_sse_is_of_all_rows_and_the_best_k_gets_the_clustering_of_solve():
    problem = Problem(X, 2, **LINKS)
    choice = choose_k(problem, [2, 3, 4], **QUICK)
    alone = [solve(problem.replace(n_clusters=k), **QUICK) for k in (2, 3, 4)]
    assert choice.k == 3
    assert "sample of" in choice.reason
    assert choice.table()["sse"].tolist() == pytest.approx([each.sse for each in alone], rel=0.05)
    assert choice.table()["sse"][3] == choice.result.sse == alone[1].sse
    assert (choice.result.labels == alone[1].labels).all()
    assert choice.result.history


@pytest.mark.parametrize(("effort", "brief"), [(0.1, 0.1), (0.5, 0.2), (1, 0.2), (5, 1)])
def test_only_the_best_k_gets_all_rows_and_all_effort(effort, brief, monkeypatch):
    fits = []

    def watched(problem, method, **options):
        fits.append((problem.n_rows == N, options["effort"]))
        return solve(problem, method, **options | QUICK)

    monkeypatch.setattr(k_trials, "solve", watched)
    choose_k(Problem(X, 2), [2, 3], effort=effort, random_state=0)
    assert fits == [(False, brief)] * 4 + [(True, effort)]


@pytest.mark.parametrize(
    "problem",
    [
        Problem(X, 1, balance=10),
        Problem(X, 3, partial_labels=np.where(np.arange(N) < N / 2, CLASSES, -1)),
        Problem(X, 3, sample_weight=np.arange(N) < 3),
        Problem(sparse.eye_array(N, 100), 3),
    ],
    ids=["sizes", "many links", "few weights", "sparse"],
)
def test_where_no_sample_can_stand_for_the_problem(problem):
    assert Coreset.draw(problem, 4, 0) is None


def test_a_clash_names_the_users_rows():
    odd_cycle = [(1000, 1001), (1001, 1002), (1002, 1003), (1003, 1004), (1000, 1004)]
    with pytest.raises(InfeasibleConstraintsError) as clash:
        choose_k(Problem(X, 3, cannot_link=odd_cycle), [2], **QUICK)
    assert set(np.ravel(clash.value.cannot_link)) == set(range(1000, 1005))


@pytest.mark.parametrize("stage", ["k = 4", "k = 3 in full"])
def test_ctrl_c_keeps_a_clustering_of_all_rows(stage):
    def interrupt(step):
        if step.stage == stage:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        choose_k(Problem(X, 2), [2, 3, 4], verbose=interrupt, **QUICK)
    assert stop.value.choice.k == 3
    assert stop.value.result.is_of(Problem(X, 3))


def test_when_time_is_up_the_clustering_is_valid_and_the_reason_says_so():
    choice = choose_k(Problem(X, 2, **LINKS), [2, 3, 4], time_limit=1e-9, **QUICK)
    assert choice.result.is_of(choice.problem)
    assert "time limit" in choice.reason
