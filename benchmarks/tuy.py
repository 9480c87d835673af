"""Tuy's method on Xia's data sets and constraint counts: python -m benchmarks.tuy [NAME ...]

Prints the time of a default fit as a multiple of KMeans, where that time goes, and its SSE against
its own first descent and against COP-kmeans from the same random partitions.
"""

import argparse
from collections import Counter

import numpy as np

from benchmarks.common import SHARED, kmeans_seconds, peak_megabytes, timed
from linkmeans import ConstrainedKMeans
from linkmeans.data.datasets import load_dataset
from linkmeans.validation import sample_items, xia_counts

TIMED_FITS = 3
PARTS = ("search", "cuts", "pyomo", "solver")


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*")
    parser.add_argument("--starts", type=int, default=10, help="for the comparison of SSE")
    arguments = parser.parse_args()
    main(arguments.names, arguments.starts)
