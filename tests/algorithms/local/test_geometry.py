"""Each form of rows compiles its own kernels. So a test covers a form, on one worker."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from linkmeans import ConstrainedKMeans, InfeasibleConstraintsError, Problem, solve
from linkmeans.algorithms.local.descent import Descent
from linkmeans.data.deadline import Deadline
from linkmeans.validation import enumerate_optimum
from tests.forms import FORMS, force_forms, with_zeros
from tests.oracles import best_pivot_gain, keeps, sse_by_definition, tiny_arguments


def reaches_the_enumerated_optimum(form, seeds, **limits):
    for seed in seeds:
        arguments = tiny_arguments(seed, metrics=False, soft=seed % 2 == 0, max_rows=9)
        X = arguments["X"] = with_zeros(arguments["X"], seed)
        try:
            optimum = enumerate_optimum(Problem(**arguments, **limits))
        except InfeasibleConstraintsError:
            continue
        result = solve(Problem(**arguments | {"X": FORMS[form](X)}, **limits), random_state=0)
        assert keeps(result.labels, **arguments)
        assert result.objective == pytest.approx(optimum.objective, abs=1e-9), seed


def ends_where_no_pivot_pays(form):
    """From a random partition, with two lumps so far apart that single precision blurs each."""
    for seed, gap in enumerate([0, 0, 10, 1e3, 1e4]):
        rng = np.random.default_rng(seed)
        X, k = with_zeros(rng.random((300, 2)) + gap * (np.arange(300) % 2)[:, None], seed), 12
        descent = Descent(Problem(FORMS[form](X), k).closures)
        labels, sse = descent.run(rng.integers(k, size=len(X)), Deadline())
        assert sse == pytest.approx(sse_by_definition(labels, X, k), rel=1e-6)
        assert best_pivot_gain(X, labels) <= 1e-9 + 1e-11 * gap**2


def lowers_the_sse_with_every_move(form):
    rng = np.random.default_rng(0)
    X, start = with_zeros(rng.random((60, 2)), 0), np.arange(60) % 5
    path = [(row, row + 1) for row in range(40)]
    descent = Descent(Problem(FORMS[form](X), 5, cannot_link=path).closures)
    steps = [descent.run(start, Deadline(), max_moves=count)[0] for count in range(80)]
    sses = np.array([sse_by_definition(labels, X, 5) for labels in steps])
    moved = np.count_nonzero(np.diff(steps, axis=0), axis=1)
    assert (np.diff(sses)[moved > 0] < 0).all()
    assert moved.max() > 1  # a chain


def fitted_within(megabytes, X, k):
    tracemalloc.start()
    try:
        model = ConstrainedKMeans(k, random_state=0, n_jobs=1).fit(X, must_link=[(0, k)])
        assert tracemalloc.get_traced_memory()[1] < 1e6 * megabytes
    finally:
        tracemalloc.stop()
    return model


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_wide_rows(monkeypatch):
    with monkeypatch.context() as patch:
        force_forms(patch)
        for form in ("single", "double"):
            reaches_the_enumerated_optimum(form, range(25))
            ends_where_no_pivot_pays(form)
            lowers_the_sse_with_every_move(form)

    # Two lumps in eight have most of the rows. A copy in double precision would take 64 MB.
    monkeypatch.setattr("linkmeans.data.matrices._CELLS_PER_BLOCK", 2**17)
    rng = np.random.default_rng(0)
    lump = np.concatenate([np.arange(80) % 8, np.arange(7920) % 2])
    X = rng.standard_normal((8000, 1000), np.float32) + 2 * np.float32(rng.random((8, 1000)))[lump]
    X[lump > 1] *= 2
    assert adjusted_rand_score(lump, fitted_within(50, X, 8).labels_) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_sparse_rows(monkeypatch):
    with monkeypatch.context() as patch:
        force_forms(patch)
        reaches_the_enumerated_optimum("sparse", range(20))
        reaches_the_enumerated_optimum("sparse", range(8), size_min=1, size_max=4)
        ends_where_no_pivot_pays("sparse")
        lowers_the_sse_with_every_move("sparse")

    # Each topic has 20 words of its own, among 200,000. Dense rows would take 1 GB.
    rng = np.random.default_rng(0)
    topic, row = np.arange(600) % 4, np.repeat(np.arange(600), 8)
    words = rng.choice(200_000, (4, 20), replace=False)[topic[row], rng.integers(20, size=len(row))]
    X = sparse.coo_array((np.ones(len(row)), (row, words)), (600, 200_000))
    assert adjusted_rand_score(topic, fitted_within(30, X, 4).labels_) == 1
