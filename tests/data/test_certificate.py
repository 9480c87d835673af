"""The certificate's file: it round-trips, old ones still open, and damage is an ordinary error."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkmeans.data import certificate as module
from linkmeans.data.certificate import Certificate
from linkmeans.validation import enumerate_optimum, verify_certificate
from tests import proofs

# Written by the first release from `proofs.certificate()`. Never renew it.
VERSION_1 = Path(__file__).with_name("certificate_v1.npz")


def altered(**changes):
    with np.load(VERSION_1) as stored:
        arrays = dict(stored)
    file = io.BytesIO()
    np.savez(file, **arrays | {name: change(arrays[name]) for name, change in changes.items()})
    return file


def with_header(**changes):
    def change(text):
        return np.frombuffer(json.dumps(json.loads(text.tobytes()) | changes).encode(), np.uint8)

    return altered(header=change)


def test_version_1_still_opens_and_proves():
    found = verify_certificate(proofs.problem(), VERSION_1)
    assert found.sse == pytest.approx(enumerate_optimum(proofs.problem()).sse)
    assert found.gap <= 1e-4


def test_a_saved_certificate_proves_the_same(tmp_path):
    certificate = replace(proofs.certificate(), reading={"columns": ["größe"]})
    certificate.save(tmp_path / "proof")
    loaded = Certificate.load(tmp_path / "proof")
    assert (loaded.reading, loaded.lower_bound) == (certificate.reading, certificate.lower_bound)
    problem = proofs.problem()
    assert verify_certificate(problem, loaded) == verify_certificate(problem, certificate)


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "proof.npz"
    path.write_text("old")
    with pytest.raises(ValueError, match="allow_pickle"):
        replace(proofs.certificate(), groups=np.array([None])).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_certificate_without_parts_round_trips():
    file = io.BytesIO()
    replace(proofs.certificate(), parts=[], metric=None, sample_weight=None).save(file)
    loaded = Certificate.load(file)
    assert (loaded.parts, loaded.metric, loaded.sample_weight) == ([], None, None)


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        (lambda: io.BytesIO(b"a,b\n1,2\n"), "not a zip"),
        (lambda: io.BytesIO(VERSION_1.read_bytes()[:-30]), "not a zip"),
        (lambda: with_header(version=4), "Upgrade"),
        (lambda: with_header(format="other"), "not written by linkmeans"),
        (lambda: with_header(sse="1"), "no valid sse"),
        (lambda: altered(labels=lambda old: old.astype(object)), "allow_pickle"),
        (lambda: altered(labels=lambda old: old.astype(float)), "wrong type"),
        (lambda: altered(stars=lambda old: old[:, :4]), "wrong type or shape"),
        (lambda: altered(prices=lambda old: old[1:]), "wrong length"),
        (lambda: altered(leaf_sizes=lambda old: -old), "wrong length"),
    ],
)
def test_unreadable_files_name_the_cause(file, reason):
    with pytest.raises(ValueError, match=f"cannot be read.*{reason}"):
        Certificate.load(file())


def test_an_array_cannot_claim_more_than_it_holds():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive, archive.open("header.npy", "w") as entry:
        claim = {"descr": "|u1", "fortran_order": False, "shape": (10**15,)}
        np.lib.format.write_array_header_1_0(entry, claim)
    with pytest.raises(ValueError, match="cannot be read"):
        Certificate.load(file)


@pytest.mark.parametrize(
    "limit", ["MAX_BYTES", "MAX_LEAVES", "MAX_STARS", "MAX_PART_SIZE", "MAX_LEAF_CELLS"]
)
def test_limits_are_enforced(monkeypatch, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(ValueError, match="above the limit"):
        Certificate.load(VERSION_1)


@settings(max_examples=100)
@given(
    st.sampled_from(sorted(np.load(VERSION_1).files)),
    st.integers(0, 10**6),
    st.sampled_from([-(2**15), -2, -1, 0, 1, 2, 11, 12, 2**15 - 1, None]),
)
def test_any_changed_number_is_refused_or_harmless(name, place, value):
    def change(array):
        if value is None or not array.size:
            return array[:-1]
        array.flat[place % array.size] = np.array(value).astype(array.dtype)
        return array

    problem = proofs.problem()
    try:
        found = verify_certificate(problem, Certificate.load(altered(**{name: change})))
    except ValueError as error:
        assert str(error).startswith("The certificate")  # noqa: PT017
    else:
        assert found.sse == pytest.approx(proofs.certificate().sse)
