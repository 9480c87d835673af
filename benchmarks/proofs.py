"""How far proofs reach: python -m benchmarks.proofs [SUITE ...] [--time-limit SECONDS]

planar      40 published instances in the plane, to their listed tolerance; `--tolerance` sets one
rows        20,000 and 100,000 rows with links
million     a million of them
overlap     20,000 and 100,000 rows in blobs that overlap
even        100,000 rows with links and without clear clusters
many        50 to 150 clusters in uniform, gridded and lumpy points
balanced    24 published instances with equal sizes
tiny        each bound and each kind of branch against enumeration, from the worst start
dimensions  the same blobs in more and more columns
instances   the 330 PC-SOS-SDP instances

Times and time limits are CPU seconds on one thread, with the search. Every certificate goes through
a file and the checker, whose gaps are shown. The exit code is 1 if a tiny problem goes wrong.
"""

import argparse
import time
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from benchmarks import exact
from benchmarks.common import SHARED, peak_megabytes
from benchmarks.exact import run, show
from linkmeans.data.deadline import Deadline
from linkmeans.data.io.instances import read_instance
from linkmeans.validation import sample_pairs
from tests.forced import WAYS, against_enumeration, decisions, tiny_cases

# Rows, columns, clusters, the blobs' deviation, rows for each link, tolerance and time limit.
ROWS = [
    (20_000, 3, 8, 1.0, 4, 1e-4, 60),
    (20_000, 3, 8, 2.0, 10, 1e-4, 60),
    (100_000, 2, 10, 0.5, 10, 1e-3, 120),
    (100_000, 2, 10, 1.0, 4, 1e-3, 120),
]
MILLION = [(1_000_000, 2, 10, 1.0, 10, 1e-3, 600)]
OVERLAPPING = [
    (20_000, 3, 8, 3.0, 10, 1e-4, 60),
    (20_000, 3, 8, 4.0, 4, 1e-4, 60),
    (100_000, 2, 10, 1.5, 4, 1e-3, 120),
    (100_000, 2, 10, 2.0, 10, 1e-3, 120),
    (100_000, 2, 10, 3.0, 10, 1e-3, 120),
]
DIMENSIONS = [(5_000, d, 5, 3.0, 5, 1e-4, 20) for d in (2, 3, 4, 5, 6, 8)]


def report(lines):
    table = pd.DataFrame(lines)
    proved = table[table.stop == "proved"]
    slow_checks = table.check > np.maximum(table.cpu, 30)
    print(
        f"{len(proved)} of {len(table)} proved, in {proved.cpu.sum():.0f} CPU s and at most "
        f"{proved.cpu.max():.1f} s each; {table.cpu.sum():.0f} s with the rest. The longest check "
        f"took {table.check.max():.1f} s, and {slow_checks.sum()} took longer than 30 s and their "
        "proof.\n"
    )


def collection(name, arguments):
    """Each chosen instance's line in its table, and its rows."""
    folder = SHARED / "instances" / name
    for case in pd.read_csv(folder / "best_known.csv").itertuples():
        if not arguments.only or case.dataset in arguments.only:
            yield case, read_instance(folder / "data" / f"{case.dataset}.txt.gz")[0]


def planar(arguments):
    lines = []
    for case, X in collection("planar", arguments):
        tolerance = arguments.tolerance or case.tolerance
        line = run(X, case.k, {}, gap_tolerance=tolerance, time_limit=arguments.time_limit or 60)
        line |= {"excess": line["sse"] / case.sse - 1, "published": case.column_generation_seconds}
        show(f"{case.dataset}, k = {case.k}", line)
        lines.append(line)
    report(lines)


def balanced(arguments):
    lines = []
    for case, X in collection("balanced", arguments):
        sizes = {"size_min": case.n // case.k, "size_max": -(-case.n // case.k)}
        line = run(X, case.k, {}, sizes, time_limit=arguments.time_limit or 60)
        line["excess"] = line["sse"] / case.sse - 1
        show(f"{case.dataset} {X.shape}, k = {case.k}", line)
        lines.append(line)
    report(lines)


def blobs(cases, arguments):
    lines = []
    for n, d, k, deviation, rows_per_link, tolerance, seconds in cases:
        X, y = make_blobs(n, d, centers=k, cluster_std=deviation, random_state=0)
        links = sample_pairs(y, n // rows_per_link, 0)._asdict()
        line = run(X, k, links, gap_tolerance=tolerance, time_limit=arguments.time_limit or seconds)
        show(f"{n:,} × {d}, k = {k}, σ = {deviation:g}, {n // rows_per_link:,} links", line)
        lines.append(line)
    report(lines)


def points(shape, n):
    """About n in the unit square."""
    rng = np.random.default_rng(1)
    if shape == "uniform":
        return rng.random((n, 2))
    if shape == "grid":
        side = round(n**0.5)
        return np.indices((side, side)).reshape(2, -1).T / side
    sizes = rng.pareto(1.2, 60) + 0.3  # of towns
    town = rng.choice(60, n, p=sizes / sizes.sum())
    return (
        rng.random((60, 2))[town] + rng.normal(size=(n, 2)) * rng.uniform(0.01, 0.08, (60, 1))[town]
    )


def even(arguments):
    """The links follow a clustering of the rows after noise was added."""
    lines = []
    for shape in "uniform", "lumpy":
        X = points(shape, 100_000)
        noisy = X + np.random.default_rng(2).normal(0, 0.05, X.shape)
        links = sample_pairs(KMeans(10, random_state=0).fit_predict(noisy), 10_000, 0)._asdict()
        lines.append(run(X, 10, links, gap_tolerance=1e-3, time_limit=arguments.time_limit or 120))
        show(shape, lines[-1])
    report(lines)


def many(arguments):
    lines = []
    for shape, k in product(("uniform", "grid", "lumpy"), (50, 100, 150)):
        X = points(shape, 3_000)
        lines.append(run(X, k, {}, gap_tolerance=1e-3, time_limit=arguments.time_limit or 15))
        show(f"{shape}, k = {k}", lines[-1])
    report(lines)


def tiny(arguments):
    cases, n_faults = list(tiny_cases(range(*arguments.seeds))), 0
    for way in WAYS:
        counts = Counter(problems=len(cases), faults=0)
        for seed, problem, costs in cases:
            result, faults = against_enumeration(problem, costs, way)
            on_region = decisions(result.certificate)[:, 0] < 0
            counts.update(faults=len(faults), on_pairs=int((~on_region).any()))
            counts.update(on_regions=int(on_region.any()))
            leaves = [leaf for part in result.certificate.parts for leaf in part.leaves]
            counts.update(with_triples=int(any(leaf.triple_prices.any() for leaf in leaves)))
            if faults:
                print(f"Seed {seed}, {way}:", *faults)
        show(way, counts)
        n_faults += counts["faults"]
    if n_faults:
        raise SystemExit(1)


SUITES = {
    "planar": planar,
    "rows": lambda arguments: blobs(ROWS, arguments),
    "million": lambda arguments: blobs(MILLION, arguments),
    "overlap": lambda arguments: blobs(OVERLAPPING, arguments),
    "even": even,
    "many": many,
    "balanced": balanced,
    "dimensions": lambda arguments: blobs(DIMENSIONS, arguments),
    "instances": lambda arguments: exact.instances(
        argparse.Namespace(every=1, names=arguments.only)
    ),
    "tiny": tiny,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="all of them by default")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="of the published data sets")
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--tolerance", type=float)
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 500], metavar=("FIRST", "END"))
    arguments = parser.parse_args()
    exact.warm_up()
    Deadline._now = lambda _: time.process_time()  # so that a busy machine changes little
    for suite in arguments.suites or SUITES:
        print(f"== {suite}")
        SUITES[suite](arguments)
    print(f"Peak memory {peak_megabytes():.0f} MB")
