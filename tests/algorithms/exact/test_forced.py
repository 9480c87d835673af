"""Each bound and each kind of branch against enumeration. benchmarks/proofs.py takes more seeds."""

from fractions import Fraction

import numpy as np
import pytest

from linkmeans import Problem
from linkmeans.validation import verify_certificate
from tests.exactly import exact_costs, extreme_problem
from tests.forced import against_enumeration, decisions, prove_from, tiny_cases


@pytest.mark.parametrize(
    ("way", "seeds", "least_pairs", "least_regions"),
    [
        ("semidefinite", range(100, 160), 0, 0),
        ("semidefinite, pairs", range(160, 260), 30, 0),
        ("partition", range(260, 300), 0, 0),
        ("partition, pairs", range(300, 330), 8, 0),
        ("partition, triples", range(360, 384, 3), 2, 0),
        ("partition, regions", range(330, 360), 0, 3),
    ],
)
def test_tiny_problems_equal_enumeration(way, seeds, least_pairs, least_regions):
    by_pairs = by_regions = 0
    for seed, problem, costs in tiny_cases(seeds):
        result, faults = against_enumeration(problem, costs, way)
        assert faults == [], seed
        assert all(bool(len(part.box)) == ("partition" in way) for part in result.certificate.parts)
        by_pairs += (decisions(result.certificate)[:, 0] >= 0).any()
        by_regions += (decisions(result.certificate)[:, 0] < 0).any()
    assert by_pairs >= least_pairs
    assert by_regions >= least_regions


@pytest.mark.filterwarnings("ignore:The objective is too small")
def test_no_partition_bound_is_above_the_exact_optimum_in_the_whole_range():
    n_proved = 0
    for seed in range(30):
        if (problem := extreme_problem(seed)) is None:
            continue
        costs = exact_costs(problem)
        result = prove_from(problem, max(costs, key=costs.get), "partition", time_limit=0.5)
        if result.lower_bound is not None:
            checked = verify_certificate(problem, result.certificate)
            assert Fraction(max(result.lower_bound, checked.lower_bound)) <= min(costs.values())
        n_proved += result.status == "optimal"
    assert n_proved > 10


@pytest.mark.parametrize(
    ("unit", "offset", "weight"), [(1e-80, 0, 1), (1e80, 0, 1), (1, 1e9, 1e-50), (1, 0, 1e50)]
)
def test_the_partition_bound_in_any_unit_or_offset(unit, offset, weight):
    X = np.random.default_rng(0).normal(size=(60, 2)) * unit + offset
    problem = Problem(X, 3, cannot_link=[(0, 1)], sample_weight=weight, size_max=21)
    result = prove_from(problem, np.arange(60) % 3, "partition")
    assert result.status == "optimal"
    assert verify_certificate(problem, result.certificate).gap <= 1e-4


def test_size_limits_raise_the_semidefinite_bound_without_branching():
    X = np.random.default_rng(0).normal(size=(30, 20))
    X[:10] += 3
    problem = Problem(X, 2, size_min=15)
    result = prove_from(problem, np.arange(30) % 2, "semidefinite", gap_tolerance=0.3)
    free = prove_from(Problem(X, 2), np.arange(30) % 2, "semidefinite")
    assert len(decisions(result.certificate)) == 0
    assert verify_certificate(problem, result.certificate).lower_bound > 1.3 * free.sse
