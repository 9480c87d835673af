"""Whether choose_k's brief searches and samples choose as full searches of every k would.

python -m benchmarks.choosing_k_large [DRAWS]
"""

import sys
from functools import partial
from itertools import pairwise

import numpy as np
from sklearn.datasets import make_blobs

from benchmarks.choosing_k import CANDIDATES
from benchmarks.common import SHARED, timed
from linkmeans import Problem, choose_k, solve
from linkmeans.algorithms.diagnostics.k_rule import elbows, fall
from linkmeans.reporting.terminal import print_table, warn

ROWS = 2_000, 20_000
TEXTS = SHARED / "datasets" / "text"


def blobs(rng, n_rows, columns, spread, unevenness):
    k = int(rng.integers(3, 9))
    shares = rng.lognormal(0, unevenness, k)
    sizes = np.ceil(n_rows * shares / shares.sum()).astype(int)
    return make_blobs(sizes, columns, cluster_std=spread, random_state=rng.integers(2**31))[0]


def cases(draws):
    rng = np.random.default_rng(0)
    for n_rows in ROWS:
        for _ in range(draws):
            yield "Overlapping", blobs(rng, n_rows, 5, 3.0, 0.0)
            yield "Very uneven", blobs(rng, n_rows, 5, 0.7, 2.5)
            yield "Wide and faint", blobs(rng, n_rows, 100, 25.0, 0.5)
    for file in sorted(TEXTS.glob("*.npz")):
        yield file.stem, np.load(file)["X"].astype(np.float32)


def in_full(X):
    """The SSE for each k, and just beyond both ends."""
    ks = range(min(CANDIDATES) - 1, max(CANDIDATES) + 2)
    return {k: solve(Problem(X, k), random_state=0).sse for k in ks}


def line(name, X):
    choice, seconds = timed(partial(choose_k, random_state=0), Problem(X, 2), CANDIDATES)
    sse, full_seconds = timed(in_full, X)
    sharpness = elbows({k: fall(sse[fewer], sse[k], 1) for fewer, k in pairwise(sse)})
    best = max(sharpness, key=sharpness.get)
    excess = max(entry.sse / sse[entry.k] - 1 for entry in choice.evidence)
    ours = f"{choice.k} ({choice.table()['elbow'][choice.k]:.1f})"
    full = f"{best} ({sharpness[best]:.1f})"
    return [name, f"{len(X):,}", ours, full, f"{excess:.2%}", f"{seconds / full_seconds:.2f}"]


def main(draws=2):
    choose_k(Problem(np.arange(8.0)[:, None], 2), [2])  # to load the kernels
    rows = []
    for case in cases(draws):
        rows.append(line(*case))
        warn(" | ".join(rows[-1]))
    print_table(["Data", "Rows", "k (elbow)", "In full", "Worst excess SSE", "× the time"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
