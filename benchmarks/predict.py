"""`predict` beside scikit-learn's `KMeans.predict`, with the same centres.

python -m benchmarks.predict [ROWS] [CLUSTERS]

Times are CPU seconds on one thread. Memory is the peak that `tracemalloc` sees beyond the data, in
a second call. "Differ" counts the labels, of the first 500, that are not those of `cdist`.
"""

import sys
import tracemalloc

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from benchmarks.common import timed
from linkmeans import ConstrainedKMeans

COLUMNS = 2, 8, 32, 384
WORDS, WORDS_PER_ROW = 17_000, 5
CHECKED_ROWS = 500
SINGLE_CALLS = 20


def blobs(n_rows, n_columns, k, dtype):
    """Overlapping blobs, and their centres."""
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 4 / np.sqrt(n_columns), (k, n_columns)).astype(dtype)
    X = rng.standard_normal((n_rows, n_columns), dtype)
    for start in range(0, n_rows, k):
        X[start : start + k] += centres[: n_rows - start]
    return X, centres


def texts(n_rows, k):
    """Rows of a few words that follow Zipf's law, and centres that are means of 20 of them."""
    rng = np.random.default_rng(0)
    size = n_rows * WORDS_PER_ROW
    rows = np.arange(size, dtype=np.int32) // WORDS_PER_ROW
    words = (WORDS ** rng.random(size)).astype(np.int32)
    X = normalize(sparse.csr_array((rng.random(size), (rows, words)), (n_rows, WORDS)))
    return X, np.array([X[20 * j : 20 * j + 20].mean(axis=0) for j in range(k)])


def fitted(centres):
    """Both estimators with these centres. A fit to k rows puts each in a cluster of its own."""
    k = len(centres)
    ours = ConstrainedKMeans(k, init=np.arange(k), effort=1e-6, random_state=0).fit(centres)
    return ours, KMeans(k, init=centres, max_iter=1).fit(centres)


def line(name, X, centres):
    ours, theirs = fitted(centres)
    labels, seconds = timed(ours.predict, X)
    peer_seconds = timed(theirs.predict, X)[1]
    tracemalloc.start()
    ours.predict(X)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    first = X[:CHECKED_ROWS].toarray() if sparse.issparse(X) else X[:CHECKED_ROWS]
    direct = cdist(first, ours.cluster_centers_, "sqeuclidean").argmin(axis=1)
    differ = np.count_nonzero(direct != labels[: len(direct)])
    one_row, peer_one_row = (one_row_seconds(model, X[:1]) for model in (ours, theirs))
    return (
        f"| {name} | {seconds:.2f} | {seconds / peer_seconds:.2f} | {megabytes:.0f} | {differ} | "
        f"{1000 * one_row:.2f} | {one_row / peer_one_row:.1f} |"
    )


def one_row_seconds(model, row):
    return timed(lambda: [model.predict(row) for _ in range(SINGLE_CALLS)])[1] / SINGLE_CALLS


def main(n_rows="1000000", k="1000"):
    n_rows, k = int(n_rows), int(k)
    print(f"{n_rows:,} rows, k = {k:,}")
    print("| Rows | Seconds | × KMeans | Added MB | Differ | One row, ms | × KMeans |")
    for n_columns in COLUMNS:
        for dtype in np.float32, np.float64:
            name = f"{n_columns} columns of {dtype.__name__}"
            print(line(name, *blobs(n_rows, n_columns, k, dtype)), flush=True)
    print(line(f"{WORDS:,} sparse columns", *texts(n_rows, k)))


if __name__ == "__main__":
    main(*sys.argv[1:])
