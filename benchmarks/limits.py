"""The search under size limits and side constraints, beside its peers (Linux).

python -m benchmarks.limits [SUITE ...] [--seed N]

k-means-constrained takes part if it is installed. The baselines take about 20 minutes.
"""

import argparse
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd

from benchmarks.common import SHARED, kmeans_seconds, peak_megabytes, timed
from benchmarks.limited_instances import (
    drawn,
    fair_shares,
    hidden_clustering,
    links_from,
    lloyd_with_milp_steps,
    uneven_blobs,
)
from linkmeans import Problem, solve
from linkmeans.data.io.instances import read_instance
from linkmeans.reporting.terminal import print_table

LONG_EFFORT = 10
BEST_KNOWN_TOLERANCE = 1e-4


def ours(arguments, seed, **options):
    """The SSE and the CPU seconds, with the reading of the problem included."""
    result, seconds = timed(lambda: solve(Problem(**arguments), random_state=seed, **options))
    return result.sse, seconds


def peer(arguments, seed, n_init=10):
    """The same for k-means-constrained, and NaN if it is not installed."""
    if not find_spec("k_means_constrained"):
        return np.nan, np.nan
    from k_means_constrained import KMeansConstrained

    X, k = arguments["X"], arguments["n_clusters"]
    limits = arguments["size_min"], arguments["size_max"]
    model = KMeansConstrained(k, *limits, n_init=n_init, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # Its costs overflow on some data.
        _, seconds = timed(model.fit, X)
    return Problem(X, k).sse(model.labels_), seconds


def equal_sizes(X, k):
    return {"X": X, "n_clusters": k, "size_min": len(X) // k, "size_max": -(-len(X) // k)}


def above(sse, reference):
    return f"{sse / reference - 1:.3%}"


def balanced(seed):
    folder = SHARED / "instances" / "balanced"
    runs = []
    for case in pd.read_csv(folder / "best_known.csv").itertuples():
        X, k = read_instance(folder / "data" / f"{case.dataset}.txt.gz")
        yardstick = kmeans_seconds(X, k)
        for name, method in (("linkmeans", ours), ("k-means-constrained", peer)):
            sse, seconds = method(equal_sizes(X, k), seed)
            runs.append((name, sse / case.sse - 1, seconds, yardstick))
    table = pd.DataFrame(runs, columns=["method", "gap", "seconds", "kmeans"])
    own_seconds = table.seconds[table.method == "linkmeans"].sum()
    rows = [
        [
            name,
            int((own.gap <= BEST_KNOWN_TOLERANCE).sum()),
            f"{own.gap.max():.3%}",
            f"{own.seconds.sum():.1f}",
            f"{own.seconds.sum() / own_seconds:.1f}",
            f"{own.seconds.sum() / own.kmeans.sum():.1f}",
        ]
        for name, own in table.groupby("method", sort=False)
    ]
    headers = ["Method", "Within 0.01%", "Worst", "CPU s", "÷ linkmeans", "÷ KMeans"]
    print_table(headers, rows, title="The 24 balanced instances, against the best known")


def mixed(seed):
    rows, total, yardstick = [], 0.0, 0.0
    for name, arguments in drawn(seed):
        sse, seconds = ours(arguments, seed)
        total += seconds
        yardstick += kmeans_seconds(arguments["X"], arguments["n_clusters"])
        baseline, baseline_seconds = timed(lloyd_with_milp_steps, Problem(**arguments))
        rows.append([name, above(sse, baseline), f"{seconds:.2f}", f"{baseline_seconds:.0f}"])
    headers = ["Problem", "Above Lloyd with MILPs", "CPU s", "Its CPU s"]
    print_table(headers, rows, title=f"Drawn problems: {total / yardstick:.1f} × KMeans in total")


def shares(seed):
    small, large = fair_shares(2000, seed), fair_shares(20_000, seed)
    baseline = timed(lloyd_with_milp_steps, Problem(**small))
    long_run = ours(large, seed + 1, effort=LONG_EFFORT)
    rows = []
    for arguments, against, (reference, its_seconds) in (
        (small, "Lloyd with MILPs", baseline),
        (large, f"effort {LONG_EFFORT}", long_run),
    ):
        for method in ("search", "tuy"):
            sse, seconds = ours(arguments, seed, method=method)
            figures = above(sse, reference), f"{seconds:.2f}", f"{its_seconds / seconds:.0f}"
            rows.append([len(arguments["X"]), method, against, *figures])
    headers = ["Rows", "Method", "Against", "Above it", "CPU s", "Times sooner"]
    print_table(headers, rows, title="A group's share within three points, k = 5")


def large(title, arguments, seed, with_peer):
    """One run, against KMeans, a long run and, where it can run, one start of the peer."""
    sse, seconds = ours(arguments, seed)
    memory = peak_megabytes()
    yardstick = kmeans_seconds(arguments["X"], arguments["n_clusters"])
    runs = {"linkmeans": (sse, seconds)}
    runs[f"effort {LONG_EFFORT}"] = ours(arguments, seed + 1, effort=LONG_EFFORT)
    if with_peer:
        runs["k-means-constrained, one start"] = peer(arguments, seed, n_init=1)
    rows = [
        [name, above(its_sse, sse), f"{its_seconds:.1f}", f"{its_seconds / yardstick:.2f}"]
        for name, (its_sse, its_seconds) in runs.items()
    ]
    headers = ["Method", "Above linkmeans", "CPU s", "÷ KMeans"]
    print_table(headers, rows, title=f"{title} (process peak {memory:.0f} MB)")


def million(seed):
    X, _ = uneven_blobs(1_000_000, 16, 10, np.random.default_rng(seed))
    large("1,000,000 × 16 in 10 equal clusters", equal_sizes(X, 10), seed, with_peer=False)


def plane(seed):
    X, _ = uneven_blobs(20_000, 2, 30, np.random.default_rng(seed), spread=1.0)
    large("20,000 × 2 in 200 equal clusters", equal_sizes(X, 200), seed, with_peer=True)


def linked(seed):
    rng = np.random.default_rng(seed)
    X, _ = uneven_blobs(100_000, 16, 10, rng)
    hidden = hidden_clustering(X, np.ones(len(X)), np.full(10, 10_000), rng)
    arguments = equal_sizes(X, 10) | links_from(hidden, 10_000, rng)
    large("100,000 × 16 in 10 equal clusters, 10,000 links", arguments, seed, with_peer=False)


SUITES = {suite.__name__: suite for suite in (balanced, mixed, shares, linked, million, plane)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(SUITES), help=", ".join(SUITES))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for _, problem in drawn(0):  # Compile and import before anything is timed.
        ours(problem, 0, effort=0.01)
    ours(fair_shares(100, 0), 0, method="tuy")
    for suite in arguments.suites:
        SUITES[suite](arguments.seed)


if __name__ == "__main__":
    main()
