"""Tuy's method on Xia's data sets and constraint counts: python -m benchmarks.tuy [NAME ...]

Prints the time of a default fit as a multiple of KMeans, where that time goes, and its SSE against
its own first descent and against COP-kmeans from the same random partitions.
"""

import sys
from collections import Counter

import numpy as np

from benchmarks.common import SHARED, kmeans_seconds, peak_megabytes, timed
from linkmeans import ConstrainedKMeans
from linkmeans.data.datasets import load_dataset
from linkmeans.validation import sample_items, xia_counts

SEEDS = range(3)
PARTS = ("search", "cuts", "pyomo", "solver")


def measure(name, counts):
    """One row of the table, as means over the seeds."""
    data = load_dataset(name, SHARED / "datasets")
    row = Counter()
    for seed in SEEDS:
        links = sample_items(data.y, *counts, seed)._asdict()

        def fit(method, seed=seed, links=links, **options):
            model = ConstrainedKMeans(data.n_classes, method=method, random_state=seed, **options)
            return model.fit(data.X, **links).result_

        result, seconds = timed(fit, "tuy")
        row.update(seconds=seconds, kmeans=kmeans_seconds(data.X, data.n_classes))
        row.update(n_cuts=len(result.cuts))
        row.update({part: result.timings[part] / result.seconds for part in PARTS})

        cut, cop = fit("tuy", init="random"), fit("cop", init="random")
        assert cut.sse <= cut.history[0].sse * (1 + 1e-9)
        row.update(cut=cut.sse, descent=cut.history[0].sse, cop=cop.sse)
    return {key: total / len(SEEDS) for key, total in row.items()}


def main(names):
    settings = {
        (name, setting): counts
        for (name, setting), counts in xia_counts().items()
        if name != "protein" and (not names or name in names)
    }
    measure("iris", (12, 12))  # Loads Pyomo and the kernels.
    print("| Data | Cuts | CPU s | × KMeans | Search | Cuts | Pyomo | Solver | / descent | / COP |")
    ratios, shares = [], []
    for (name, setting), counts in settings.items():
        row = measure(name, counts)
        ratios.append(row["seconds"] / row["kmeans"])
        shares.append([row[part] for part in PARTS])
        split = " | ".join(f"{share:.0%}" for share in shares[-1])
        print(
            f"| {name} {setting} | {row['n_cuts']:.0f} | {row['seconds']:.2f} | {ratios[-1]:.1f} "
            f"| {split} | {row['cut'] / row['descent']:.4f} | {row['cut'] / row['cop']:.4f} |",
            flush=True,
        )
    print(f"Geometric mean: {np.exp(np.log(ratios).mean()):.1f} × KMeans (target 25)")
    print("Mean split:", dict(zip(PARTS, np.mean(shares, axis=0).round(2).tolist(), strict=True)))
    print(f"Peak memory: {peak_megabytes():.0f} MB (target 1024)")


if __name__ == "__main__":
    main(sys.argv[1:])
