"""What the benchmarks share: where the outside data is, the stopwatch and the yardstick."""

import os
import time
from pathlib import Path

from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

SHARED = Path(os.environ.get("LINKMEANS_SHARED", Path(__file__).parents[2] / "shared"))


def timed(function, *args, **kwargs):
    """The call's result and its CPU seconds, on one thread."""
    with threadpool_limits(1):
        start = time.process_time()
        result = function(*args, **kwargs)
        return result, time.process_time() - start


def kmeans_seconds(X, n_clusters):
    """CPU seconds of scikit-learn's `KMeans(n_init=10)` on one thread, once it is warm."""
    KMeans(1, n_init=1).fit(X[:10])
    return timed(KMeans(n_clusters, n_init=10, random_state=0).fit, X)[1]


def peak_megabytes():
    """The most memory that this process has held (Linux)."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
