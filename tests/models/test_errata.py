"""The counter-examples of docs/errata.md, in its order."""

import numpy as np
import pytest

from linkmeans import ConstrainedKMeans, InfeasibleConstraintsError, Problem, models
from linkmeans.algorithms.local.descent import Descent
from linkmeans.algorithms.runtime.monitor import Monitor
from linkmeans.models.cut_model import cut_lp_of_run
from linkmeans.models.step_lengths import Vertex, scores
from linkmeans.validation import enumerate_optimum
from tests.backends import blobs


def line(points, k, **options):
    return Problem(np.array(points, float)[:, None], k, **options)


def at_shares(problem, shares):
    model = models.relaxation(problem)
    for (row, cluster), x in model.x.items():
        x.set_value(shares[row][cluster], skip_validation=True)
    return model


def along_edge(problem, labels, rows, cluster, s):
    """SSE(X) of model (3), once the fraction s of these rows has moved to ``cluster``."""
    shares = np.eye(problem.n_clusters)[labels]
    shares[rows, np.array(labels)[rows]] -= s
    shares[rows, cluster] += s
    return models.objective_value(at_shares(problem, shares))


def test_1_the_branch_for_an_emptied_cluster_cuts_off_the_optimum():
    problem, labels = line([0, 2, 2, 5], 2), np.array([0, 1, 1, 1])
    # The branch accepts s = n_j/r = 3, as it leaves out the term that diverges there.
    assert along_edge(problem, labels, [1], 0, 2.999) < -1000

    printed = np.array([[0, 1], [1 / 3, 0], [1 / 3, 0], [1 / 3, 0]])
    ours, better = Vertex(problem.closures, labels).cut(6.0), np.array([0, 0, 0, 1])
    assert 1 / ours[1:, 0] == pytest.approx([9 / 7, 9 / 7, 63 / 37])
    assert problem.sse(better) == pytest.approx(8 / 3)
    assert scores(printed[None], better) < 1 <= scores(ours[None], better)


def test_2_the_uniform_matrix_survives_every_cut():
    problem = blobs(12, 3)
    run = ConstrainedKMeans(3, method="tuy", random_state=0).fit(problem.X).result_
    assert len(run.cuts) >= 8
    for labels, gamma in run.cuts:
        assert Vertex(problem.closures, labels).cut(gamma).sum() / 3 >= 2


def test_3_the_lp_does_not_supply_an_uncut_point_and_a_free_descent_cycles():
    problem = line([0, 1, 2, 10, 11, 12], 2)
    first = np.array([0, 0, 0, 1, 1, 1])
    cuts = [(first, 4.0), (1 - first, 4.0)]
    model = cut_lp_of_run(problem, cuts, 1)
    assert models.Backend().open(model).solve().value == pytest.approx(1.0278, abs=1e-4)
    tables = np.array([Vertex(problem.closures, labels).cut(gamma) for labels, gamma in cuts])
    whole = np.array([scores(tables, np.array(labels)) for labels in np.ndindex((2,) * 6)])
    assert whole[whole[:, 0] >= 1, 1].max() < 1.025  # So no optimum of the LP is a clustering.

    uncut = np.array([0, 1, 1, 0, 1, 1])
    descent = Descent(problem.closures)
    assert scores(tables, uncut).min() >= 1
    assert scores(tables, descent.run(uncut, Monitor())[0]).min() == 0
    assert scores(tables, descent.run(uncut, Monitor(), tables)[0]).min() >= 1


def test_4_the_cubic_needs_each_clusters_own_metric():
    problem, labels = line([0, 2, 5], 2, metric=[[[1.0]], [[4.0]]]), [0, 0, 1]
    s = np.array([0.1, 0.5, 1.0, 1.5])
    g = [along_edge(problem, labels, [1], 1, x) - 2 for x in s]
    assert np.polyfit(s, g * (1 + s) * (2 - s), 3) == pytest.approx([0, -38, 70, 0], abs=1e-9)
    steps = Vertex(problem.closures, np.array(labels)).step_lengths(2.0)
    assert steps[1, 1] == pytest.approx(70 / 38)  # and not 64/41


def test_5_a_shared_metric_leaves_no_cubic_term_for_cardano_to_divide_by():
    problem = line([0.1, 0.8, 0.2, 0.9, 5.3, 6.1], 2, must_link=[(0, 1)])
    labels = np.array([0, 0, 0, 0, 1, 1])
    sse = problem.sse(labels)
    s = np.array([0.25, 0.5, 1.0, 1.5])
    g = np.array([along_edge(problem, labels, [0, 1], 1, x) - sse for x in s])
    b3, *quadratic = np.polyfit(s, g * (2 + 2 * s) * (4 - 2 * s), 3)
    assert b3 == pytest.approx(0, abs=1e-9)
    step = Vertex(problem.closures, labels[1:]).step_lengths(sse)[0, 1]
    assert step == pytest.approx(np.roots(quadratic).max())


def test_6_the_relaxation_is_not_exact_with_cannot_links():
    problem = line([0, 0, 0, 10], 3, cannot_link=[(0, 1, 2)])
    model = at_shares(problem, [[0.5, 0.5, 0]] * 3 + [[0, 0, 1]])
    assert models.violated_rows(model) == []
    assert models.objective_value(model) == pytest.approx(0, abs=1e-12)
    assert enumerate_optimum(problem).sse == pytest.approx(50)

    problem = line([0, 0, 0, 10], 2, cannot_link=[(0, 1), (0, 2), (1, 2)])
    assert models.violated_rows(at_shares(problem, [[0.5, 0.5]] * 4)) == []
    with pytest.raises(InfeasibleConstraintsError):
        enumerate_optimum(problem)


def test_7_a_blocked_move_is_safe_but_not_by_concavity():
    problem, labels = line([0, 1, 10, 11], 2, cannot_link=[(0, 1)]), np.array([0, 1, 1, 1])
    gamma = problem.sse(labels)
    assert (gamma, problem.sse(np.array([0, 0, 1, 1]))) == pytest.approx((182 / 3, 1))
    cut = Vertex(problem.closures, labels).cut(gamma)
    assert cut[1, 0] == 1
    assert all(scores(cut[None], np.array([1, 0, *rest])) >= 1 for rest in np.ndindex(2, 2))


def test_8_a_closure_is_its_weighted_mean_plus_a_constant():
    linked = line([0, 2, 4, 9], 2, must_link=[(0, 1)])
    merged = line([1, 4, 9], 2, sample_weight=[2, 1, 1])
    for labels in np.ndindex(2, 2, 2):
        assert linked.sse(np.array([labels[0], *labels])) == pytest.approx(
            merged.sse(np.array(labels)) + 2
        )


def test_9_the_sse_is_not_differentiable_at_an_empty_cluster():
    problem, epsilon = line([0, 2], 1), 1e-3
    for shares, cost in ([epsilon, 0], 0), ([0, epsilon], 0), ([epsilon, epsilon], 2 * epsilon):
        model = at_shares(problem, np.array(shares)[:, None])
        assert models.objective_value(model) == pytest.approx(cost, abs=1e-15)


def test_an_empty_cluster_can_be_optimal_as_the_paper_says():
    problem = line([0, 2, 1, 3], 2, must_link=[(0, 1), (2, 3)], metric=[[[1.0]], [[100.0]]])
    assert problem.sse(np.array([0, 0, 1, 1])) == pytest.approx(202)
    assert enumerate_optimum(problem).sse == pytest.approx(5)
