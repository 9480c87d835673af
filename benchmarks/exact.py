"""The exact method: time to a proof, and gaps at a time limit. Every certificate is rechecked.

python -m benchmarks.exact instances [--every N] [NAME ...]   the 330 PC-SOS-SDP instances
python -m benchmarks.exact small [NAME ...]                   data sets of up to 600 rows
python -m benchmarks.exact large [NAME ...]                   digits to a million rows
"""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_digits, make_blobs

from benchmarks.common import SHARED, kmeans_seconds, peak_megabytes, timed
from linkmeans import ConstrainedKMeans, Problem
from linkmeans.data.datasets import load_dataset
from linkmeans.data.io.instances import read_instance, read_links
from linkmeans.validation import sample_pairs, verify_certificate

SMALL = (
    "soybean_small labor iris iris_uci wine plrx seeds user_knowledge heart haberman vertebral "
    "bupa ionosphere climate wdbc synthetic_control"
)
# The data set, the number of random pairs, the gap aimed at, and the time limit.
LARGE = {
    "digits5": ("digits5", 500, 1e-4, 60),
    "magic": ("magic", 1400, 5e-3, 60),
    "landsat": ("landsat", 330, 1e-2, 60),
    "page_blocks": ("page_blocks", 400, 1e-2, 60),
    "landsat_dense": ("landsat", 4000, 1e-2, 60),
    "digits": ("digits", 500, 1e-4, 600),
    "blobs": ("blobs", 200_000, 5e-3, 600),
}


def run(X, k, links, sizes=None, **options):
    """One fit, and its certificate's way through a file and the checker."""
    sizes = sizes or {}
    model = ConstrainedKMeans(k, method="exact", random_state=0, **sizes, **options)
    start = time.perf_counter()
    _, seconds = timed(model.fit, X, **links)
    wall = time.perf_counter() - start
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "proof.npz"
        model.certificate_.save(file)
        checked, check_seconds = timed(verify_certificate, Problem(X, k, **links, **sizes), file)
        megabytes = file.stat().st_size / 1e6
    parts = model.certificate_.parts
    return {
        "sse": model.inertia_,
        "gap": checked.gap,
        "stop": model.stop_reason_,
        "cpu": seconds,
        "wall": wall,
        "bound": "partition" if any(len(part.box) for part in parts) else "semidefinite",
        "parts": len(parts),
        "leaves": sum(len(part.leaves) for part in parts),
        "check": check_seconds,
        "MB": megabytes,
    }


def warm_up():
    """Reach every kernel."""
    for n, d, sizes in (700, 30, {}), (100, 2, {}), (100, 2, {"size_max": 34}):
        X = make_blobs(n, d, cluster_std=3.0, random_state=0)[0]
        run(X, 3, {"cannot_link": [(0, 1)]}, sizes, effort=0.1, gap_tolerance=0.01)


def show(name, line):
    cells = [
        f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}"
        for key, value in line.items()
    ]
    print(f"{name:32}", *cells, sep="  ", flush=True)


def labelled(name):
    if name == "blobs":
        return make_blobs(1_000_000, 10, centers=5, cluster_std=4.0, random_state=0)
    if name.startswith("digits"):
        return load_digits(n_class=5 if name == "digits5" else 10, return_X_y=True)
    data = load_dataset(name, SHARED / "datasets")
    return data.X, data.y


def instances(arguments):
    folder = SHARED / "instances" / "pc-sos-sdp"
    known = pd.read_csv(folder / "optima.csv")[:: arguments.every]
    lines = []
    for name, cases in known.groupby("dataset"):
        if arguments.names and name not in arguments.names:
            continue
        X, k = read_instance(folder / "data" / f"{name}.txt")
        for case in cases.itertuples():
            must_link, cannot_link = read_links(folder / "constraints" / name / case.constraints)
            line = run(X, k, {"must_link": must_link, "cannot_link": cannot_link})
            line |= {"kmeans": kmeans_seconds(X, k), "excess": line["sse"] / case.sse - 1}
            show(f"{name}/{case.constraints}", line)
            lines.append({"name": name, **line})
    table = pd.DataFrame(lines).eval("proved = gap <= 1e-4").eval("at_root = leaves <= 1")
    summary = table.groupby("name").agg(
        {"proved": "sum", "at_root": "sum", "sse": "mean", "cpu": ["mean", "max"], "MB": "max"}
    )
    print(summary.to_string())
    print(
        f"{table.proved.sum()} of {len(table)} proved in {table.cpu.sum():.0f} CPU s, "
        f"{table.cpu.sum() / table.kmeans.sum():.0f} × KMeans; median {table.cpu.median():.2f} s; "
        f"longest check {table.check.max():.2f} s"
    )


def small(arguments):
    for name in arguments.names or SMALL.split():
        X, y = labelled(name)
        for pairs_per_row in arguments.pairs:
            links = sample_pairs(y, int(pairs_per_row * len(X)), 0)._asdict()
            line = run(X, len(set(y)), links, time_limit=arguments.time_limit or 60)
            show(f"{name}, {pairs_per_row:g} pairs a row", line)


def large(arguments):
    for case in arguments.names or LARGE:
        name, n_pairs, gap, seconds = LARGE[case]
        X, y = labelled(name)
        options = {"time_limit": arguments.time_limit or seconds, "n_jobs": arguments.jobs}
        links = sample_pairs(y, n_pairs, 0)._asdict()
        show(case, run(X, len(set(y)), links, gap_tolerance=gap, **options))


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (instances, small, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--every", type=int, default=1, help="take every N-th instance")
    parser.add_argument("--pairs", type=float, nargs="+", default=[0, 0.25, 0.5, 1])
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--jobs", type=int, help="CPU seconds leave out those of worker processes")
    arguments = parser.parse_args()
    warm_up()
    suites[arguments.suite](arguments)
    print(f"Peak memory {peak_megabytes():.0f} MB")
