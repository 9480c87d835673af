"""The restricted master problem lies between the bound and the clustering."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from linkmeans import Problem, models, solve
from linkmeans.data.certificate import Certificate, Leaf, Part
from linkmeans.validation import enumerate_optimum
from tests import proofs

X = np.random.default_rng(0).random((80, 2))
STORED = Path(__file__).parents[1] / "data"


def optimum(model):
    return models.Backend().open(model).solve().bound


@pytest.mark.parametrize("limits", [{}, {"size_max": 21}, {"size_max": [10, 25, 25, 25]}])
def test_its_optimum_is_that_of_the_proof(limits, tmp_path):
    problem = Problem(X, 4, must_link=[(0, 1)], cannot_link=[(2, 3), (4, 5)], **limits)
    result = solve(problem, "exact", random_state=0, gap_tolerance=0.05)
    result.certificate.save(tmp_path / "proof.npz")
    linear = models.restricted_master(problem, tmp_path / "proof.npz")
    integer = models.restricted_master(problem, result.certificate, integer=True)
    assert len(linear.columns) == len(integer.columns) > 6
    for model in linear, integer:
        assert result.lower_bound <= optimum(model) <= result.sse * (1 + 1e-9)


def test_the_prices_alone_lead_to_nearly_the_best_clusters():
    problem = Problem(X, 3)
    result = solve(problem, "exact", random_state=0)
    poor = replace(result.certificate, labels=np.arange(80) % 3)
    candidates = models.restricted_master(problem, poor).candidates
    for cluster in range(3):
        rows = np.flatnonzero(result.labels == cluster)
        assert min(len(np.setxor1d(rows, members)) for members in candidates) < len(rows) / 3


def test_a_proof_with_both_kinds_of_branch_gives_a_model():
    problem = proofs.limited_problem()
    model = models.restricted_master(problem, STORED / "certificate_v2_partition.npz", integer=True)
    assert optimum(model) == pytest.approx(enumerate_optimum(problem).sse)


def test_closures_that_a_leaf_has_merged_share_its_price():
    """With two clusters, 0 and 1 are merged by being apart from 2, and 2 and 3 by a decision."""
    problem, rows = Problem([[0], [1], [10], [11]], 2), np.arange(4)
    leaf = Leaf(np.array([[0, 2, 0], [1, 2, 0], [2, 3, 1]]), group_prices=np.array([3.0, -9.0]))
    part = Part(rows, np.ones(4), np.empty((0, 2), np.int64), [leaf])
    certificate = Certificate(2, 100.0, 0.0, rows % 2, np.zeros(1), None, None, rows, 1.0, [part])
    candidates = models.restricted_master(problem, certificate).candidates
    assert sorted(members.tolist() for members in candidates) == [[], [0, 1], [0, 2], [1, 3]]


def test_unfit_certificates_are_refused_with_the_reason():
    problem, file = proofs.limited_problem(), STORED / "certificate_v2_partition.npz"
    certificate = Certificate.load(file)
    for stated, given, reason in [
        (proofs.problem(), STORED / "certificate_v1.npz", "no prices"),
        (problem, None, "takes the certificate_"),
        (problem, replace(certificate, groups=certificate.groups + 50), "damaged"),
        (proofs.problem(size_max=4), file, "labels break"),
    ]:
        with pytest.raises(ValueError, match=reason):
            models.restricted_master(stated, given)
