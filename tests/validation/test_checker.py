"""The checker accepts true proofs, and no change to one makes it confirm a false bound."""

import ast
import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkmeans import Problem
from linkmeans.data.certificate import Certificate, Leaf, Part
from linkmeans.validation import (
    InvalidCertificateError,
    checker,
    enumerate_optimum,
    grade_labels,
    verify_certificate,
)
from tests import proofs
from tests.oracles import sse_by_definition

X = proofs.arguments()["X"]


@pytest.fixture(scope="module")
def optimum():
    return enumerate_optimum(proofs.problem()).sse


def with_part(**changes):
    certificate = proofs.certificate()
    return replace(certificate, parts=[replace(certificate.parts[0], **changes)])


def with_leaves(change):
    return with_part(leaves=[change(leaf) for leaf in proofs.certificate().parts[0].leaves])


def refused(certificate, reason, problem=None):
    with pytest.raises(InvalidCertificateError, match=reason):
        verify_certificate(problem or proofs.problem(), certificate)


def imports(file):
    """The modules that it imports, those of the checker by their last name."""
    nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    return {module.removeprefix(f"{checker.__name__}.") for module in modules}


def test_the_checker_imports_numpy_alone_and_neither_bound_uses_the_other():
    modules = {file.stem: imports(file) for file in Path(checker.__file__).parent.glob("*.py")}
    outside = set().union(*modules.values()) - {checker.__name__, *modules}
    assert outside == {"numpy", "typing", "dataclasses", "collections.abc"}
    assert modules["semidefinite"] & modules.keys() == {"basics", "branches"}
    assert (modules["partition"] | modules["boxes"]) & modules.keys() == {"basics", "boxes"}


def test_a_branched_proof_is_confirmed(optimum):
    certificate = proofs.certificate()
    assert len(certificate.parts[0].leaves) > 1
    found = verify_certificate(proofs.problem(), certificate)
    assert found.sse == pytest.approx(sse_by_definition(certificate.labels, **proofs.arguments()))
    assert optimum * (1 - 1e-4) <= found.lower_bound <= optimum
    assert found.gap <= 1e-4


def test_the_same_constraints_in_other_words_or_stronger_ones_are_accepted():
    labels = proofs.certificate().labels
    for problem in (
        proofs.problem(must_link=[(5, 0), (0, 5)], cannot_link=[(7, 3), (9, 2), (1, 10)]),
        proofs.problem(partial_labels=labels),
    ):
        assert verify_certificate(problem, proofs.certificate()).gap <= 1e-4


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"X": X + 1}, "other data"),
        ({"X": X[::-1]}, "SSE"),
        ({"X": X[:, :2], "metric": None}, "3 columns"),
        ({"must_link": None}, "assumes a must-link"),
        ({"cannot_link": [(1, 10), (2, 9)]}, "assumes a cannot-link"),
        ({"must_link": [(0, 5), (1, 10)], "cannot_link": None}, "break a must-link"),
        ({"must_link": None, "cannot_link": [(0, 5)]}, "break a cannot-link"),
        ({"n_clusters": 4}, "3 clusters"),
        ({"sample_weight": None}, "weights"),
        ({"metric": None}, "another metric"),
        ({"soft_must_link": [(1, 2, 1)]}, "soft links"),
    ],
)
def test_another_problem_is_refused(change, reason):
    refused(proofs.certificate(), reason, proofs.problem(**change))


def test_each_missing_branch_is_noticed():
    leaves = proofs.certificate().parts[0].leaves
    for place in range(len(leaves)):
        refused(with_part(leaves=leaves[:place] + leaves[place + 1 :]), "branch is missing")
    refused(with_part(leaves=[]), "branch is missing")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda leaf: {"multipliers": leaf.multipliers * 3}, "but claims"),
        (lambda leaf: {"multipliers": -leaf.multipliers}, "negative"),
        (lambda leaf: {"multipliers": leaf.multipliers * np.nan}, "negative"),
        (lambda leaf: {"multipliers": leaf.multipliers * 1e300}, "too large|but claims"),
        (lambda leaf: {"prices": leaf.prices / 2}, "but claims"),
        (lambda leaf: {"prices": leaf.prices * np.inf}, "not finite"),
        (lambda leaf: {"prices": leaf.prices[1:]}, "do not fit"),
        (lambda leaf: {"stars": leaf.stars + 50}, "does not exist"),
        (lambda leaf: {"clique": np.arange(4)}, "clique lacks"),
        (lambda leaf: {"clique": np.array([1, 9])}, "wrong size"),
    ],
)
def test_altered_leaves_are_refused(change, reason):
    refused(with_leaves(lambda leaf: replace(leaf, **change(leaf))), reason)


def test_false_claims_are_refused(optimum):
    certificate = proofs.certificate()
    refused(replace(certificate, lower_bound=optimum * 1.00001), "but claims")
    refused(replace(certificate, lower_bound=np.nan), "but claims")
    refused(replace(certificate, sse=optimum * 0.9999), "SSE")
    refused(replace(certificate, sse=-certificate.sse), "SSE is negative")
    refused(replace(certificate, labels=np.arange(12)), "does not exist")
    refused(with_part(leaves=[Leaf()]), "but claims")


def test_a_part_cannot_count_twice(optimum):
    twice = replace(proofs.certificate(), parts=proofs.certificate().parts * 2)
    refused(replace(twice, lower_bound=1.5 * optimum), "but claims")


@given(st.integers(0, 10**6), st.sampled_from([1e-4, 1e-2, 1, 1e6]))
def test_no_multipliers_prove_more_than_the_optimum(optimum, seed, noise):
    """The labels are poor, so that their SSE does not cap what the checker reports."""
    rng = np.random.default_rng(seed)

    def shake(leaf):
        stars = np.where(rng.random(leaf.stars.shape) < noise, rng.integers(3), leaf.stars)
        prices = leaf.prices + noise * rng.normal(size=len(leaf.prices))
        multipliers = leaf.multipliers + noise * rng.random(len(stars))
        return replace(leaf, prices=prices, stars=stars, multipliers=multipliers)

    labels = np.array([0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0])
    claims = {"labels": labels, "sse": proofs.problem().sse(labels), "lower_bound": 0.0}
    found = verify_certificate(proofs.problem(), replace(with_leaves(shake), **claims))
    assert found.lower_bound <= optimum < found.sse


def check_without_prices(points, weights, labels, sse, factor=None):
    """Claim that ``labels`` are optimal for k = 2, with a leaf for each partition."""
    n, no_links = len(points), np.empty((0, 2), np.int64)
    leaves = [
        Leaf(decisions=np.array([(0, row + 1, side) for row, side in enumerate(sides)]))
        for sides in itertools.product((0, 1), repeat=n - 1)
    ]
    rows = np.arange(n)
    part = Part(rows, np.ones(n), no_links, leaves)
    claim = Certificate(2, sse, sse, np.array(labels), np.zeros(2), None, None, rows, 1.0, [part])
    arrays = np.array(points, float), np.array(weights, float), factor
    return checker.check(*arrays, no_links, no_links, 2, claim)


CROSS = np.array([[0, 0], [1, 0], [-1, 0], [0, 1]])


@pytest.mark.parametrize("heaviest", [1e6, 1e90])
def test_leaves_without_prices_prove_the_optimum_and_no_more(heaviest):
    weights = [heaviest, 5e-9, 5e-9, 5e-8]
    assert check_without_prices(CROSS, weights, [0, 0, 0, 1], 1e-8) == pytest.approx((1e-8, 1e-8))
    with pytest.raises(InvalidCertificateError, match="but claims"):
        check_without_prices(CROSS, weights, [0, 1, 0, 1], 5e-9 + 1e-7 / 11)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"weights": [1e300, 5e-9, 5e-9, 5e-8], "sse": 5e-9 + 1e-7 / 11}, "too far apart"),
        ({"weights": [1, -1, 1, 1]}, "negative"),
        ({"weights": [0, 0, 0, 0]}, "all zero"),
        ({"weights": [1, np.nan, 1, 1]}, "NaN"),
        ({"points": CROSS * np.nan}, "NaN"),
        ({"factor": np.full((2, 2), np.inf)}, "NaN"),
        ({"factor": np.eye(2, dtype=np.float32)}, "double precision"),
        ({"points": CROSS * 1e-200}, "underflows"),
        ({"factor": np.eye(2) * 1e-200}, "underflows"),
        ({"points": CROSS * 1e-90, "weights": [1e-200] * 4}, "underflows"),
        ({"points": CROSS * 1e200}, "overflows"),
        ({"points": CROSS * 1e90, "weights": [1e200] * 4}, "overflows"),
    ],
)
def test_the_checker_enforces_its_own_assumptions(change, reason):
    given = {"points": CROSS, "weights": [1] * 4, "labels": [0, 1, 0, 1], "sse": 0.0} | change
    with pytest.raises(InvalidCertificateError, match=reason):
        check_without_prices(**given)


@pytest.mark.filterwarnings("ignore:The objective is too small")
def test_labels_whose_sse_underflows_are_not_graded_as_optimal():
    problem = Problem([[0], [1e-200], [2e-200], [9e-200], [1]], 3)
    assert grade_labels(problem, [0, 1, 1, 0, 2], random_state=0).gap == 1


def test_forced_together_follows_two_cannot_links_only_for_two_clusters():
    must, cannot = np.array([[4, 3]]), np.array([[0, 1], [1, 3]])
    assert checker.forced_together(5, must, cannot, 2).tolist() == [0, 1, 2, 0, 0]
    assert checker.forced_together(5, must, cannot, 3).tolist() == [0, 1, 2, 3, 3]


def test_grading_rates_labels_of_any_kind(optimum):
    labels = list("aaaaaaababba")
    grade = grade_labels(proofs.problem(), labels, random_state=0)
    sse = sse_by_definition(np.array(labels) == "b", **proofs.arguments())
    assert grade.valid
    assert (grade.sse, grade.best.sse) == pytest.approx((sse, optimum))
    assert grade.gap == pytest.approx(1 - optimum / sse, abs=1e-4)


def test_a_series_of_labels_is_graded_by_its_index():
    problem = Problem(pd.DataFrame({"x": [0, 1, 9]}, index=list("abc")), 2)
    assert grade_labels(problem, pd.Series({"c": 1, "a": 0, "b": 0})).sse == 0.5


def test_labels_that_beat_the_bound_refute_it():
    grade = grade_labels(Problem([[0], [1], [9]], 2), [0, 0, 1])
    false = replace(grade, best=replace(grade.best, lower_bound=2 * grade.objective))
    assert (false.lower_bound, false.gap) == (0, 1)


def test_labels_that_break_a_link_get_no_gap():
    grade = grade_labels(Problem([[0], [1], [9]], 2, cannot_link=[(0, 1)]), [5, 5, 7])
    assert (grade.valid, grade.gap, grade.broken_cannot_link.tolist()) == (False, None, [[0, 1]])


@pytest.mark.parametrize(
    ("labels", "reason"),
    [([0, 1], "Expected 3"), ([0, 1, 2], "3 clusters"), ([0, None, 1], "Row 1")],
)
def test_grading_refuses_labels_that_do_not_fit(labels, reason):
    with pytest.raises(ValueError, match=reason):
        grade_labels(Problem([[0], [1], [9]], 2), labels)
