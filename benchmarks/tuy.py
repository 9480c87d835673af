"""Tuy's method on Xia's data sets and constraint counts: python -m benchmarks.tuy [NAME ...]

Prints the time of a default fit as a multiple of KMeans, where that time goes, and its SSE against
its own first descent and against COP-kmeans from the same random partitions. With `--shares` it
runs instead on five clusters that each hold a group's share within three points, and with
`--links` on blobs with many cannot-links or partial labels.
"""

import argparse
from collections import Counter

import numpy as np
from sklearn.datasets import make_blobs

from benchmarks.common import SHARED, kmeans_seconds, peak_megabytes, timed
from benchmarks.limited_instances import fair_shares
from linkmeans import ConstrainedKMeans, Problem, solve
from linkmeans.data.datasets import load_dataset
from linkmeans.validation import sample_items, sample_labels, xia_counts

TIMED_FITS = 3
PARTS = ("search", "cuts", "pyomo", "solver")
# Rows, columns, k, the blobs' standard deviation, and what is known, with its amount per row.
MANY_LINKS = (
    (5000, 8, 2, 6, "true", 18),
    (5000, 8, 2, 1, "random", 9),
    (5000, 2, 3, 1, "true", 18),
    (5000, 100, 3, 30, "random", 9),
    (5000, 10, 5, 4, "true", 9),
    (5000, 10, 4, 1, "random", 18),
    (5000, 4, 5, 1, "random", 9),
    (5000, 4, 6, 2, "random", 18),
    (5000, 64, 8, 20, "true", 18),
    (5000, 16, 10, 1, "true", 18),
    (5000, 16, 10, 6, "true", 9),
    (5000, 2, 10, 2, "random", 9),
    (5000, 2, 20, 0.5, "true", 9),
    (5000, 100, 20, 20, "random", 18),
    (5000, 2, 50, 1, "random", 9),
    (5000, 16, 50, 4, "true", 18),
    (20_000, 16, 5, 4, "labels", 0.5),
    (20_000, 16, 50, 4, "labels", 0.2),
    (20_000, 16, 10, 4, "true", 18),
    (20_000, 16, 50, 4, "random", 9),
)


def fit(data, counts, seed, **options):
    """A fit under this seed's draw of constraints, and its CPU seconds."""
    links = sample_items(data.y, *counts, seed)._asdict()
    model = ConstrainedKMeans(data.n_classes, random_state=seed, **options)
    return timed(lambda: model.fit(data.X, **links).result_)


def measure(name, counts, n_starts):
    """One line of the table, as sums over the seeds."""
    data = load_dataset(name, SHARED / "datasets")
    line = Counter()
    for seed in range(TIMED_FITS):
        result, seconds = fit(data, counts, seed, method="tuy")
        line.update(seconds=seconds, kmeans=kmeans_seconds(data.X, data.n_classes))
        line.update({part: result.timings[part] / result.seconds / TIMED_FITS for part in PARTS})
    for seed in range(n_starts):
        cut, cop = (fit(data, counts, seed, method=m, init="random")[0] for m in ("tuy", "cop"))
        assert cut.sse <= cut.history[0].sse * (1 + 1e-9)
        line.update(cut=cut.sse, descent=cut.history[0].sse, cop=cop.sse)
    return line


def main(names, n_starts):
    settings = {
        (name, setting): counts
        for (name, setting), counts in xia_counts().items()
        if name != "protein" and (not names or name in names)
    }
    measure("iris", (12, 12), 1)  # Loads Pyomo and the kernels.
    print("| Data | CPU s | × KMeans | Search | Cuts | Pyomo | Solver | / descent | / COP |")
    ratios, shares = [], []
    for (name, setting), counts in settings.items():
        line = measure(name, counts, n_starts)
        ratios.append(line["seconds"] / line["kmeans"])
        shares.append([line[part] for part in PARTS])
        split = " | ".join(f"{share:.0%}" for share in shares[-1])
        print(
            f"| {name} {setting} | {line['seconds'] / TIMED_FITS:.2f} | {ratios[-1]:.1f} "
            f"| {split} | {line['cut'] / line['descent']:.4f} | {line['cut'] / line['cop']:.4f} |",
            flush=True,
        )
    print(f"Geometric mean: {np.exp(np.log(ratios).mean()):.1f} × KMeans (target 25)")
    print("Mean split:", dict(zip(PARTS, np.mean(shares, axis=0).round(2).tolist(), strict=True)))
    print(f"Peak memory: {peak_megabytes():.0f} MB (target 1024)")


def with_shares():
    solve(Problem(**fair_shares(300, 0)), "tuy", max_cuts=1)  # Loads Pyomo and the kernels.
    print("| Rows | Seed | Sifting | CPU s (target 60) | Cuts | / search | Variables given |")
    for n_rows, sifting in ((2000, True), (2000, False), (20_000, True)):
        for seed in range(TIMED_FITS):
            problem, to_read = timed(Problem, **fair_shares(n_rows, seed))
            result, seconds = timed(solve, problem, "tuy", sifting=sifting, random_state=seed)
            ratio = result.sse / solve(problem, random_state=seed).sse
            given = result.figures["variables_given_to_solver"] / result.figures["variables_in_all"]
            print(
                f"| {n_rows:,} | {seed} | {sifting} | {to_read + seconds:.1f} | {len(result.cuts)} "
                f"| {ratio:.4f} | {given:.1%} |",
                flush=True,
            )


def known(y, kind, per_row, rng):
    """Partial labels, or cannot-links across the "true" classes or across "random" ones."""
    if kind == "labels":
        return {"partial_labels": sample_labels(y, per_row, rng)}
    if kind == "random":
        y = rng.permutation(y)
    n_links = round(per_row * len(y))
    pairs = rng.integers(len(y), size=(3 * n_links, 2))
    return {"cannot_link": pairs[y[pairs[:, 0]] != y[pairs[:, 1]]][:n_links]}


def with_many_links(seed):
    print("| Rows × columns | k | Spread | Known, per row | CPU s | × KMeans (target 100) ", end="")
    print("| Cuts | / descent | Peak MB so far (target 1024) |")
    for n_rows, n_columns, k, spread, kind, per_row in MANY_LINKS:
        X, y = make_blobs(n_rows, n_columns, centers=k, cluster_std=spread, random_state=seed)
        given = known(y, kind, per_row, np.random.default_rng(seed))
        model = ConstrainedKMeans(k, method="tuy", random_state=seed)
        first_cut = ConstrainedKMeans(k, method="tuy", max_cuts=1, random_state=seed)
        first_cut.fit(X, **given)  # Loads Pyomo and the kernels.
        _, seconds = timed(model.fit, X, **given)
        result = model.result_
        print(
            f"| {n_rows:,} × {n_columns} | {k} | {spread} | {kind} {per_row} | {seconds:.2f} "
            f"| {seconds / kmeans_seconds(X, k):.0f} | {len(result.cuts)} "
            f"| {result.sse / result.history[0].sse:.4f} | {peak_megabytes():.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*")
    parser.add_argument("--starts", type=int, default=10, help="for the comparison of SSE")
    parser.add_argument("--shares", action="store_true")
    parser.add_argument("--links", action="store_true")
    parser.add_argument("--seed", type=int, default=1, help="for --links")
    arguments = parser.parse_args()
    if arguments.shares:
        with_shares()
    elif arguments.links:
        with_many_links(arguments.seed)
    else:
        main(arguments.names, arguments.starts)
