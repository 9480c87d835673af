"""Generated tables on disk, and the cost of a whole Python process that works on them (Linux)."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
# A child's peak memory starts at its parent's, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(code)
"""


def blobs(n_rows, k=5):
    """Overlapping Gaussian blobs in ten columns, and their classes."""
    X, y = make_blobs(n_rows, 10, centers=k, cluster_std=4.0, random_state=0)
    return X.round(4), y


def write_table(folder, n_rows, n_pairs, k=5):
    """data.csv, with names and labels for 5% of the rows, and links.csv."""
    from linkmeans.validation import sample_labels, sample_pairs  # A peer's process needs none.

    X, y = blobs(n_rows, k)
    table = pd.DataFrame(X).add_prefix("x")
    names = np.char.add("item ", np.arange(n_rows).astype(str))
    table.insert(0, "name", names)
    table["known"] = np.array([*"ABCDEFGHIJ", ""])[sample_labels(y, 0.05, 0)]
    table.to_csv(folder / "data.csv", index=False)
    links = [
        pd.DataFrame(names[pairs], columns=["a", "b"]).assign(kind=kind)
        for kind, pairs in zip(("must", "cannot"), sample_pairs(y, n_pairs, 0), strict=True)
    ]
    pd.concat(links).to_csv(folder / "links.csv", index=False)


def measure(*arguments):
    """CPU seconds and peak megabytes of ``python *arguments`` on one thread."""
    command = [sys.executable, "-S", "-c", _WATCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | _ONE_THREAD, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return tuple(map(float, done.stdout.split()))
