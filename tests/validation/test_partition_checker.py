"""No change to a set-partitioning proof, or to its size limits, confirms a false bound."""

import io
import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkmeans import Problem
from linkmeans.data import metric
from linkmeans.data.certificate import Certificate, Leaf, Part
from linkmeans.validation import InvalidCertificateError, enumerate_optimum, verify_certificate
from linkmeans.validation.checker import basics, boxes
from tests import proofs
from tests.forced import decisions

# Valid but poor, so that their SSE does not cap what the checker reports.
POOR = np.array([2, 0, 0, 1, 1, 2, 2, 2, 2, 2, 2, 2])


@cache
def stored(bound):
    """A proof under size limits, as version 2 first wrote it. Never renew these."""
    return Certificate.load(Path(__file__).parents[1] / "data" / f"certificate_v2_{bound}.npz")


@pytest.fixture(scope="module")
def optimum():
    return enumerate_optimum(proofs.limited_problem()).sse


def altered(change_leaf=lambda leaf: {}, **of_part):
    certificate = stored("partition")
    (part,) = certificate.parts
    leaves = [replace(leaf, **change_leaf(leaf)) for leaf in part.leaves]
    return replace(certificate, parts=[replace(part, **{"leaves": leaves} | of_part)])


def refused(certificate, reason, problem=None):
    with pytest.raises(InvalidCertificateError, match=reason):
        verify_certificate(problem or proofs.limited_problem(), certificate)


def proved_bound(certificate, problem):
    claims = {"labels": POOR, "sse": problem.sse(POOR), "lower_bound": 0.0}
    try:
        return verify_certificate(problem, replace(certificate, **claims)).lower_bound
    except InvalidCertificateError:
        return 0.0


def test_a_proof_with_both_kinds_of_branch_is_confirmed_through_a_file(optimum):
    certificate, file = stored("partition"), io.BytesIO()
    on_regions = decisions(certificate)[:, 0] < 0
    assert 0 < on_regions.sum() < len(on_regions)
    certificate.save(file)
    found = verify_certificate(proofs.limited_problem(), Certificate.load(file))
    assert optimum * (1 - 1e-4) <= found.lower_bound <= optimum
    assert proved_bound(certificate, proofs.limited_problem()) == pytest.approx(found.lower_bound)
    assert found.bound_ignores is None


def test_each_missing_branch_is_noticed():
    leaves = stored("partition").parts[0].leaves
    for place in range(len(leaves)):
        refused(altered(leaves=leaves[:place] + leaves[place + 1 :]), "branch is missing")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda leaf: {"group_prices": leaf.group_prices * 1.1}, "but claims"),
        (lambda leaf: {"group_prices": leaf.group_prices * np.nan}, "too large"),
        (lambda leaf: {"group_prices": leaf.group_prices * 1e200}, "too large"),
        (lambda leaf: {"group_prices": leaf.group_prices[1:]}, "do not fit"),
        (lambda leaf: {"region_prices": leaf.region_prices - 1e9}, "negative"),
        (lambda leaf: {"region_prices": leaf.region_prices[1:]}, "do not fit"),
        (lambda leaf: {"links": np.array([[3, 3]])}, "cannot-link that is not there"),
        (lambda leaf: {"links": leaf.links.repeat(2, axis=0)}, "repeats a cannot-link"),
        (lambda leaf: {"axes": leaf.axes[:-1], "cuts": leaf.cuts[:-1]}, "box is missing"),
        (lambda leaf: {"axes": leaf.axes.clip(min=0)}, "box is missing"),
        (lambda leaf: {"axes": leaf.axes + 3 * (leaf.axes >= 0)}, "along no axis"),
        (lambda leaf: {"axes": np.full(2, -1, np.int8), "cuts": np.zeros(2)}, "but claims"),
        (lambda leaf: {"cuts": leaf.cuts * np.nan}, "damaged"),
        (lambda leaf: {"cuts": leaf.cuts * (leaf.axes >= 0)}, "but claims"),
    ],
)
def test_altered_leaves_are_refused(change, reason):
    refused(altered(change), reason)


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("rotation", lambda old: old * 2, "not orthogonal"),
        ("rotation", lambda old: old * 1.2, "but claims"),
        ("rotation", lambda old: old[1:], "do not fit"),
        ("box", lambda old: old / 10, "but claims"),
        ("box", lambda old: -old, "empty"),
        ("regions", lambda old: old * np.nan, "no box"),
        ("members", lambda old: old.repeat(2), "group twice"),
        ("kinds", lambda old: old + 5, "does not exist"),
        ("kinds", lambda old: 1 - old, "but claims"),
    ],
)
def test_an_altered_frame_is_refused(name, change, reason):
    part = stored("partition").parts[0]
    refused(altered(**{name: change(getattr(part, name))}), reason)


@cache
def with_triples():
    """The proof of ``proofs.grid_problem``, as version 3 first wrote it. Never renew it."""
    return Certificate.load(Path(__file__).parents[1] / "data" / "certificate_v3.npz")


def with_other_triples(change):
    (part,) = with_triples().parts
    leaves = [replace(leaf, **change(leaf)) for leaf in part.leaves]
    return replace(with_triples(), parts=[replace(part, leaves=leaves)])


def test_only_a_proof_with_triples_needs_version_3():
    for certificate, version in (with_triples(), 3), (stored("partition"), 2):
        certificate.save(file := io.BytesIO())
        file.seek(0)
        with np.load(file) as arrays:
            assert json.loads(arrays["header"].tobytes())["version"] == version
            assert arrays["leaf_sizes"].shape[1] == {2: 10, 3: 12}[version]
    assert verify_certificate(proofs.grid_problem(), with_triples()).gap <= 1e-4


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda leaf: {"triple_prices": leaf.triple_prices * 0}, "but claims"),
        (lambda leaf: {"triple_prices": leaf.triple_prices * 99}, "but claims"),
        (lambda leaf: {"triple_prices": -leaf.triple_prices}, "negative"),
        (lambda leaf: {"triple_prices": leaf.triple_prices + np.inf}, "too large"),
        (lambda leaf: {"triple_prices": leaf.triple_prices[1:]}, "do not fit"),
        (lambda leaf: {"triples": leaf.triples[:, [0, 0, 1]]}, "share a group"),
        (lambda leaf: {"triples": leaf.triples[:, :2]}, "do not fit"),
        (lambda leaf: {"triples": leaf.triples + 999}, "does not exist"),
    ],
)
def test_altered_triples_are_refused(change, reason):
    refused(with_other_triples(change), reason, proofs.grid_problem())


def test_no_triples_prove_more_than_the_optimum():
    problem, rng = proofs.grid_problem(), np.random.default_rng(0)
    poor = np.arange(121) % 15
    claims = {"labels": poor, "sse": problem.sse(poor), "lower_bound": 0.0}

    def shake(leaf):
        triples = np.arange(120).reshape(-1, 3)  # neighbours, of which most clusters hold two
        prices = rng.uniform(0, 1e-3) * np.ones(40)
        return {"triples": np.roll(triples, rng.integers(3)), "triple_prices": prices}

    for _ in range(5):
        certificate = replace(with_other_triples(shake), **claims)
        assert verify_certificate(problem, certificate).lower_bound <= with_triples().sse


def test_a_file_still_proves_where_the_metric_is_factored_otherwise(tmp_path):
    """As on another machine, or after a change in the metric's last bit."""
    path, factor = tmp_path / "proof.npz", proofs.limited_problem().factors[0]
    stored("partition").save(path)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    with mock.patch.object(metric, "_factor", return_value=factor @ turn):
        elsewhere = proofs.limited_problem()
        assert verify_certificate(elsewhere, path).gap <= 1e-4
        refused(stored("partition"), "but claims", elsewhere)  # It records no factor.
    refused(replace(stored("partition"), factor=np.full((3, 3), np.inf)), "another metric")


@pytest.mark.parametrize(
    ("bound", "problem"),
    [("partition", proofs.limited_problem()), ("semidefinite", proofs.problem(size_max=4))],
)
def test_looser_limits_are_not_proved(bound, problem):
    certificate, looser = stored(bound), problem.replace(size_min=1, size_max=9)
    found = verify_certificate(problem, certificate)
    assert found.gap <= 1e-4
    assert found.lower_bound <= enumerate_optimum(problem).sse
    assert proved_bound(certificate, looser) <= enumerate_optimum(looser).sse < found.lower_bound
    refused(certificate, "but claims", looser)
    refused(certificate, "assumes size limits", proofs.problem())
    refused(replace(certificate, uses_sizes=False), "but claims", problem)


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([1e-3, 0.03, 1, 1e6]))
def test_no_numbers_prove_more_than_the_optimum(optimum, seed, noise):
    rng, part = np.random.default_rng(seed), stored("partition").parts[0]

    def shaken(array):
        return array + noise * rng.integers(2) * rng.normal(size=array.shape)

    def shake(leaf):
        changes = {name: shaken(getattr(leaf, name)) for name in ("group_prices", "cuts")}
        return changes | {"region_prices": abs(shaken(leaf.region_prices))}

    frame = {name: shaken(getattr(part, name)) for name in ("box", "regions")}
    certificate = altered(shake, **frame, region_kinds=rng.permutation(part.region_kinds))
    assert proved_bound(certificate, proofs.limited_problem()) <= optimum


@pytest.mark.parametrize("corner", [1e16, 3e17, 1e19, 7e30])
def test_rounding_errors_in_a_distant_box_prove_nothing(corner):
    """All points are clipped to one corner, and the mean of merged ones misses it by rounding."""
    problem = Problem([[0], [1], [2], [3], [5]], 1, sample_weight=[1, 0.7, 0.3, 0.9, 0.11])
    rows, none = np.arange(5), np.empty((0, 2), np.int64)
    frame = np.ones(1), np.array([corner, 2 * corner]), np.zeros(1, np.int64)
    part = Part(rows, np.ones(5), none, [Leaf()], *frame)
    claims = 1, problem.sse(0 * rows), 0.0, 0 * rows, problem.X.mean(axis=0)
    certificate = Certificate(*claims, problem.sample_weight, None, rows, 1.0, [part])
    assert verify_certificate(problem, certificate).lower_bound == 0


@pytest.mark.parametrize(
    ("module", "limit", "reason"),
    [
        (basics, "MAX_WORK", "more work than is allowed"),
        (boxes, "MAX_DEPTH", "nested too deeply"),
        (boxes, "MAX_NODES", "too many boxes"),
        (boxes, "MAX_CORNERS", "too many boxes"),
    ],
)
def test_the_work_is_capped(monkeypatch, module, limit, reason):
    monkeypatch.setattr(module, limit, 3)
    refused(stored("partition"), reason)


def test_links_count_as_work_even_between_groups_that_gain_nothing():
    links = np.argwhere(np.ones((100, 100, 1))) + np.array([0, 100, 0])
    no_triples = np.empty((0, 3), int), np.empty(0)
    groups = boxes.Groups(np.ones((200, 1)), *np.zeros((3, 200)), links, *no_triples)
    box = boxes.Boxes(np.zeros((1, 1)), np.ones((1, 1)), np.zeros(1), np.zeros(1))
    setting = basics.Setting(2, 1.0, 1.0, 0)
    boxes.gain_bounds(groups, box, setting)
    assert setting.work > 50 * len(links)


@pytest.mark.parametrize("cells", [1, 10**9])
def test_boxes_are_bounded_above_the_gain_of_every_cluster_in_them(monkeypatch, cells):
    """By the definition: all subsets of eight groups, at random centres."""
    monkeypatch.setattr(boxes, "CELLS", cells)
    rng = np.random.default_rng(0)
    links = np.array([[0, 1, 0], [2, 3, 0], [1, 2, 1]])
    triples, triple_prices = np.array([[3, 4, 5], [0, 6, 7]]), np.array([0.1, 0.4])
    groups = boxes.Groups(rng.random((8, 2)), *rng.random((3, 8)), links, triples, triple_prices)
    low = rng.random((40, 2))
    high = low + 10 ** rng.uniform(-4, 0, (40, 2))
    nu = rng.normal(0, 0.2, 40)
    setting = basics.Setting(2, 1.0, 1.0, 0)
    bounds, _ = boxes.gain_bounds(groups, boxes.Boxes(low, high, nu, np.zeros(40)), setting)

    subsets = np.indices([2] * 8).reshape(8, -1).T
    subsets = subsets[(subsets[:, links[:, :2]].sum(axis=2) < 2).all(axis=1)]
    centres = rng.uniform(low, high, (50, 40, 2))
    costs = groups.mass * ((centres[:, :, None] - groups.points) ** 2).sum(axis=3)
    paid = (subsets[:, triples].sum(axis=2) >= 2) @ triple_prices
    gains = (groups.prices - nu[:, None] * groups.loads - costs) @ subsets.T - paid
    gains = gains.max(axis=(0, 2))
    assert (bounds >= gains - 1e-12).all()
    assert np.median(bounds - gains) < 0.01
