"""How far every estimator and metric learner overshoots its time limit, with warm kernels.

python -m benchmarks.time_limits [WORD ...] [--limit SECONDS ...]

Only the cases whose names hold all the words are run, such as "k=1000 mixture". A fit may overshoot
by 10% or one second, whichever is more; the exit status is 1 if any does not keep to that. The
times are wall seconds, so run this on an idle machine.
"""

import argparse
import sys
import time
import warnings
from functools import partial
from itertools import product

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

from linkmeans import (
    MMC,
    RCA,
    ConstrainedFuzzyCMeans,
    ConstrainedGaussianMixture,
    ConstrainedKMeans,
    Constraints,
    ExemplarClustering,
    MPCKMeans,
)
from linkmeans.data.deadline import Deadline

LIMITS = 1.0, 5.0  # The first falls into a method's start, and the second among its iterations.
SHAPES = {  # rows, columns, clusters
    "k=1000": (50_000, 16, 1_000),
    "k=1000 short": (3_000, 16, 1_000),  # within the size limit of Tuy's method
    "d=768": (3_000, 768, 10),
}
WARM_UP = 300, 4, 3
ROWS_PER_LINK = 10


def estimators():
    """Each case's name, and the function that makes its estimator from k and the time limit."""
    for method in ("search", "exact", "tuy", "cop"):
        yield f"kmeans {method}", partial(ConstrainedKMeans, method=method)
    for kind in ("full", "tied", "diag", "spherical"):
        yield f"mixture {kind}", partial(ConstrainedGaussianMixture, covariance_type=kind)
    yield "fuzzy", ConstrainedFuzzyCMeans
    for kind, per_cluster in product(("diag", "full"), (False, True)):
        name = f"mpck {kind} per-cluster" if per_cluster else f"mpck {kind}"
        yield name, partial(MPCKMeans, metric_type=kind, per_cluster=per_cluster)
    for learner in (RCA, MMC):
        name = learner.__name__
        yield f"{name} alone", partial(alone, learner)
        yield f"kmeans metric={name}", partial(ConstrainedKMeans, metric=learner())
        yield f"mixture metric={name}", partial(ConstrainedGaussianMixture, metric=learner())
    for method in ("auto", "em", "cop", "fuzzy", "search", "discriminant", "forest"):
        yield f"exemplar {method}", partial(ExemplarClustering, method=method)
    for selector in ("affinity", "density-peaks"):
        yield f"exemplar {selector}", partial(ExemplarClustering, selector=selector)
    yield "exemplar radius", partial(ExemplarClustering, radius=0.1)


def alone(learner, n_clusters, *, time_limit, random_state):
    return learner(time_limit=time_limit)


def linked_blobs(n_rows, n_columns, n_clusters):
    """Overlapping blobs, their classes, and true links: half must-links, half cannot-links."""
    X, y = make_blobs(n_rows, n_columns, centers=n_clusters, center_box=(-1, 1), random_state=0)
    rng = np.random.default_rng(0)
    count = n_rows // ROWS_PER_LINK // 2
    by_class = np.argsort(y, kind="stable")
    must = by_class[rng.integers(n_rows - 1, size=(count, 1)) + np.arange(2)]
    cannot = rng.integers(n_rows, size=(count, 2))
    links = {
        "must_link": must[y[must[:, 0]] == y[must[:, 1]]],
        "cannot_link": cannot[y[cannot[:, 0]] != y[cannot[:, 1]]],
    }
    return X, y, links


def now():
    """The wall clock. Like a fit's own, it stands still while a kernel compiles."""
    return time.perf_counter() - Deadline.compile_seconds


def fit_seconds(make, shape, limit):
    """Wall seconds of one fit, and why it stopped. Its labels must keep the links."""
    X, y, links = linked_blobs(*shape)
    model = make(shape[2], time_limit=limit, random_state=0)
    oracle = {"oracle": y.take} if isinstance(model, ExemplarClustering) else {}
    start = now()
    try:
        model.fit(X, **links, **oracle)
    except ValueError as error:
        if "above the limit" not in str(error):
            raise
        return now() - start, "refused: too large for the method"
    seconds = now() - start
    if hasattr(model, "labels_"):
        assert not any(map(len, Constraints(len(X), **links).broken(model.labels_)))
    return seconds, model.stop_reason_


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*")
    parser.add_argument("--limit", type=float, nargs="+", default=LIMITS)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    misses = 0
    print(f"{'Case':36}{'Limit':>6}{'Seconds':>9}{'Over':>7}  Stopped by")
    for (size, shape), (method, make) in product(SHAPES.items(), estimators()):
        name = f"{size} {method}"
        if not all(word in name for word in options.words):
            continue
        fit_seconds(make, WARM_UP, min(options.limit))
        for limit in options.limit:
            seconds, reason = fit_seconds(make, shape, limit)
            line = f"{name:36}{limit:6g}{seconds:9.2f}{seconds - limit:+7.2f}  {reason}"
            if seconds - limit > max(limit / 10, 1.0):
                misses += 1
                line += "  MISS"
            print(line, flush=True)
    print(f"Misses: {misses}")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
