import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist

from linkmeans import Problem, solve
from linkmeans.data.means import SparseMeans, WideMeans
from tests.forms import FORMS, force_forms, with_zeros
from tests.oracles import sse_by_definition, tiny_arguments


def scattered(n_rows, n_columns, seed=0):
    """Five entries in each row."""
    rng = np.random.default_rng(seed)
    places = np.repeat(np.arange(n_rows), 5), rng.integers(n_columns, size=5 * n_rows)
    return sparse.csr_array((rng.random(5 * n_rows), places), (n_rows, n_columns))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_figures_of_the_definition(form, monkeypatch):
    force_forms(monkeypatch)
    for seed in range(60):
        arguments = tiny_arguments(seed, metrics=False) | {"cannot_link": []}
        X = arguments["X"] = with_zeros(arguments["X"], seed)
        weights = arguments.setdefault("sample_weight", np.ones(len(X)))
        weights[: 2 * (seed % 2)] = 0.0
        problem = Problem(**arguments | {"X": FORMS[form](X), "soft_must_link": [(2, 3, 1.0)]})
        closures = problem.closures
        assert isinstance(closures.stored_means, SparseMeans if form == "sparse" else WideMeans)

        labels = np.random.default_rng(seed).integers(problem.n_clusters, size=len(closures))
        of_rows = closures.expand(labels)
        sse = sse_by_definition(of_rows, **arguments)
        assert problem.sse(of_rows) == pytest.approx(sse, rel=1e-11)
        assert closures.sse(labels) == pytest.approx(sse, rel=1e-11)
        members = of_rows == of_rows[-1]
        centre = np.average(X[members], axis=0, weights=weights[members])
        assert problem.centers(of_rows)[of_rows[-1]] == pytest.approx(centre, rel=1e-13)
        spread = sse_by_definition(np.zeros(len(X)), **arguments)
        assert problem.soft_costs == pytest.approx([spread / np.count_nonzero(weights)])


@pytest.mark.parametrize("form", FORMS)
def test_narrowed_means_keep_their_distances(form):
    X = scattered(30, 10_000).astype(np.float32).toarray().astype(float)
    means = Problem(FORMS[form](X), 2, must_link=[(3, 9)]).closures.stored_means
    narrow = means.narrowed()
    assert narrow.shape[2] <= 150
    assert pdist(narrow.dense[0]) == pytest.approx(pdist(means.dense[0]), rel=1e-12)


def test_equal_sparse_rows_have_no_error_at_all():
    X = scattered(3, 1000)[np.arange(300) % 3] * 1e9
    weights = np.random.default_rng(0).random(300)
    assert Problem(X, 3, sample_weight=weights).sse(np.arange(300) % 3) == 0


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_entries_that_repeat_or_are_out_of_order_are_summed_in_a_copy(kind):
    entries, columns, starts = [1, 2, 4, 0], [70_000, 5, 70_000, 9], [0, 3, 4]
    X = kind(sparse.csr_array((np.array(entries, float), columns, starts), (2, 100_000)))
    assert Problem(X, 1).sse([0, 0]) == (5**2 + 2**2) / 2
    assert sorted(X.data) == sorted(entries)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e200])
def test_a_bad_sparse_value_is_named_by_its_place(value):
    X = sparse.csr_array(([1.0, value], ([0, 7], [3, 20_000])), (9, 30_000))
    with pytest.raises(ValueError, match="in row 7, column 20000"):
        Problem(X, 2)


@pytest.mark.parametrize("method", ["tuy", "cop", "exact", "mixture", "fuzzy", "mpck"])
def test_a_method_that_needs_dense_rows_refuses_a_large_sparse_matrix(method):
    with pytest.raises(ValueError, match=r"(?<!This) needs dense rows.*160\.0 GB.*TruncatedSVD"):
        solve(Problem(scattered(2000, 10_000_000), 2), method)


def test_a_middling_sparse_matrix_is_made_dense_after_a_warning():
    problem = Problem(scattered(100, 130_000), 2)
    with pytest.warns(UserWarning, match=r"needs dense rows.*0\.1 GB"):
        assert problem.X.shape == (100, 130_000)


def test_a_huge_column_of_a_large_sparse_matrix_is_named():
    timestamps = 1.7e9 * (np.arange(20_000) % 3 == 0)[:, None]
    X = sparse.hstack([sparse.eye_array(20_000), timestamps])
    with pytest.raises(ValueError, match="Column 20000 is so much larger"):
        solve(Problem(X, 4))


def test_a_frame_of_sparse_columns_stays_sparse_if_its_gaps_are_zeros():
    frame = pd.DataFrame(np.eye(400))
    kept = Problem(frame.astype(pd.SparseDtype(float, 0)), 2).given_X
    assert (kept.toarray() == frame.to_numpy()).all()
    assert (Problem(frame.astype(pd.SparseDtype(float, 1)), 2).given_X == frame.to_numpy()).all()


def test_sparse_rows_serve_as_starting_centres():
    problem = Problem(X := sparse.eye_array(400, format="csr"), 2, cannot_link=[(0, 1), (1, 2)])
    centres = problem.check_centers(X[[0, 1]])
    costs = problem.closures.costs(centres, np.arange(3))
    assert costs.tolist() == [[0, 2], [2, 0], [2, 2]]
