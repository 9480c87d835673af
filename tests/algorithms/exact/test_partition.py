"""The set-partitioning bound as the method chooses it, beyond the reach of enumeration."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from linkmeans import Interrupted, Problem, solve
from linkmeans.algorithms.exact import proof
from linkmeans.algorithms.exact.partition import confirmation
from linkmeans.algorithms.exact.partition.triples import Triples
from linkmeans.validation import sample_pairs, verify_certificate
from tests.forced import decisions, prove_from
from tests.proofs import grid_problem


def checked(problem, result, by_boxes=True):
    found = verify_certificate(problem, result.certificate)
    assert found.lower_bound >= result.lower_bound * (1 - 1e-9)
    assert [len(part.box) > 0 for part in result.certificate.parts] == [by_boxes]
    return result


def test_many_rows_with_links_weights_and_a_metric():
    X, y = make_blobs(4_000, 3, centers=4, cluster_std=1.0, random_state=0)
    options = {"sample_weight": np.arange(len(X)) % 3, "metric": np.diag([1, 2, 0.5])}
    problem = Problem(X, 4, **sample_pairs(y, 1_000, 0)._asdict(), **options)
    assert checked(problem, solve(problem, "exact", random_state=0)).status == "optimal"


@pytest.mark.parametrize("seed", range(3))
def test_both_bounds_prove_the_same_optimum_from_a_poor_start(seed):
    X, y = make_blobs(60, 2, centers=3, cluster_std=2.5, random_state=seed)
    problem = Problem(X, 3, cannot_link=sample_pairs(y, 40, 0).cannot_link, size_max=21)
    first, second = (prove_from(problem, y, way) for way in ("partition", "semidefinite"))
    assert checked(problem, first).status == checked(problem, second, False).status == "optimal"
    assert first.sse == pytest.approx(second.sse, rel=1e-4)


def test_the_fractional_solution_mends_a_clustering_with_many_clusters():
    X, y = make_blobs(600, 2, centers=30, cluster_std=0.2, random_state=0)
    problem = Problem(X, 30)
    stripes = X[:, 0].argsort().argsort() // 20
    result = checked(problem, prove_from(problem, stripes, "unforced", gap_tolerance=1e-3))
    assert result.status == "optimal"
    assert result.sse <= problem.sse(y)


def test_regions_close_the_gap_of_lumps_that_need_half_a_cluster():
    X, _ = make_blobs([90, 90], centers=[[0, 0], [12, 0]], random_state=0)
    problem = Problem(X, 3, size_max=60)
    result = checked(problem, solve(problem, "exact", random_state=0, gap_tolerance=0.03))
    assert result.status == "optimal"
    assert (decisions(result.certificate)[:, 0] < 0).any()


def test_triples_close_a_gap_without_branching():
    problem = grid_problem()
    result = checked(problem, solve(problem, "exact", random_state=0, effort=0.2))
    (leaf,) = result.certificate.parts[0].leaves
    assert result.status == "optimal"
    assert leaf.triple_prices.any()


def test_a_decision_on_a_pair_drops_the_triples_that_it_touches():
    triples = Triples(np.arange(12).reshape(4, 3), np.arange(4.0))
    into = np.array([0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10])
    kept = triples.merged(into, links=np.array([[0, 7]]))
    assert (kept.members.tolist(), kept.prices.tolist()) == ([[8, 9, 10]], [3])


def test_the_method_changes_over_when_the_boxes_are_too_many(monkeypatch):
    monkeypatch.setattr(confirmation, "_MAX_BOXES", -1)
    problem = Problem(make_blobs(100, 2, random_state=0)[0], 3)
    assert checked(problem, solve(problem, "exact", random_state=0), False).status == "optimal"


def test_parts_take_over_on_a_large_problem(monkeypatch):
    monkeypatch.setattr(confirmation, "_MAX_BOXES", -1)
    monkeypatch.setattr(proof, "MAX_PART_SIZE", 0)
    problem = Problem(make_blobs(700, 2, random_state=0)[0], 3, size_max=300)
    result = solve(problem, "exact", random_state=0, gap_tolerance=0.1)
    assert (result.status, result.bound_ignores) == ("optimal", "size limits")
    assert verify_certificate(problem, result.certificate).bound_ignores == "size limits"


def test_flat_axes_are_left_out_and_thin_ones_need_few_boxes():
    X = np.random.default_rng(0).standard_t(3, (200, 12)) * ([1, 0.1] + [5e-3] * 6 + [1e-6] * 4)
    problem = Problem(X, 4, size_max=50)
    result = checked(problem, solve(problem, "exact", random_state=0, gap_tolerance=1e-3))
    (part,) = result.certificate.parts
    assert result.status == "optimal"
    assert 2 < len(part.box) / 2 <= 8
    assert max(len(leaf.axes) for leaf in part.leaves) < 5_000


def test_leading_axes_keep_the_size_limits_of_a_large_problem(monkeypatch):
    for name in "MAX_PART_SIZE", "_SMALL", "_MOST_DIRECTIONS":
        monkeypatch.setattr(proof, name, 0)
    X = np.random.default_rng(0).normal(size=(90, 4))
    X[:10, 0] += 15  # Without the limits, these rows would have a cluster to themselves.
    problem = Problem(X, 2, size_max=45)
    result = checked(problem, solve(problem, "exact", random_state=0))
    assert (result.stop_reason, result.bound_ignores) == ("bound_stalled", None)
    assert result.lower_bound > 0.9 * result.sse > 3 * solve(Problem(X, 2), random_state=0).sse


def test_a_wide_margin_gives_a_bound_where_a_fine_one_is_out_of_reach(monkeypatch):
    monkeypatch.setattr(proof, "MAX_PART_SIZE", 0)
    monkeypatch.setattr(confirmation, "_MAX_BOXES", 0)  # so that a search ends after its first call
    problem = Problem(np.random.default_rng(0).random((150, 5)), 3, size_max=50)
    result = checked(problem, solve(problem, "exact", random_state=0))
    assert result.stop_reason == "bound_stalled"
    assert result.gap < 0.5


def test_an_unreachable_tolerance_ends_without_a_claim():
    problem = Problem(make_blobs(60, 2, random_state=0)[0], 3)
    result = solve(problem, "exact", random_state=0, gap_tolerance=0)
    assert (result.status, result.stop_reason) == ("feasible", "bound_stalled")
    assert verify_certificate(problem, result.certificate).gap < 1e-7


def test_ctrl_c_keeps_the_bound_so_far():
    problem = Problem(np.random.default_rng(0).random((300, 2)), 6)

    def interrupt(step):
        if step.stage == "bound" and step.lower_bound > 0:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        solve(problem, "exact", random_state=0, verbose=interrupt)
    assert 1e-4 < checked(problem, caught.value.result).gap < 1
