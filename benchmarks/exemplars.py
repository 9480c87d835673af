"""Accuracy of `ExemplarClustering` with labels for 5% of the rows, and the cost of its selectors.

python -m benchmarks.exemplars wang|xia [SEEDS] [name=value ...]
python -m benchmarks.exemplars selectors|large
"""

import ast
import math
import sys
import warnings
from collections import Counter

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from benchmarks.common import SHARED, kmeans_seconds, timed
from benchmarks.shapes import blobs, in_own_process
from linkmeans import ExemplarClustering, find_exemplars
from linkmeans.algorithms.exemplars.selectors import SELECTORS
from linkmeans.data.datasets import load_dataset
from linkmeans.validation import adjusted_rand, majority_share, matched_accuracy, published_table

XIA_ONLY = [
    "synthetic_control",
    "letter_0.05",
    "optdigits",
    "page_blocks",
    "landsat",
    "soybean_small",
    "yeast",
]
# Embeddings by name, or rows, columns, clusters and the centres' spread.
LARGE = [
    "banking20",
    "banking77",
    (2_000, 768, 10, 6),
    (20_000, 16, 1_000, 20),
    (100_000, 64, 50, 10),
]


def accuracy(names, seeds, options):
    print(
        "| Data | Majority | Accuracy | Adjusted Rand | CPU s | Chosen |\n|---|---|---|---|---|---|"
    )
    lines = []
    for name in names:
        data = load_dataset(name, SHARED / "datasets")
        runs = []
        chosen = Counter()
        for seed in range(seeds):
            model = ExemplarClustering(data.n_classes, random_state=seed, **options)
            seconds = timed(model.fit, data.X, oracle=data.y.__getitem__)[1]
            scores = (index(data.y, model.labels_) for index in (matched_accuracy, adjusted_rand))
            runs.append([majority_share(data.y), *scores, seconds])
            chosen[model.method_] += 1
        lines.append(np.mean(runs, axis=0))
        show(name, lines[-1], ", ".join(f"{method} {n}" for method, n in chosen.most_common()))
    show("**mean**", np.mean(lines, axis=0), "")


def show(name, values, chosen):
    print(
        "| {} | {:.3f} | {:.3f} | {:.3f} | {:.1f} | {} |".format(name, *values, chosen), flush=True
    )


def select(selector):
    X = scale(load_dataset("bank", SHARED / "datasets").X)
    rows, seconds = timed(find_exemplars, X, math.ceil(0.05 * len(X)), selector, random_state=0)
    return f"| {selector} | {len(rows):,} | {seconds:.1f} |"


def selectors():
    print("| Selector | Exemplars | CPU s | Peak MB of the process |\n|---|---|---|---|")
    for selector in SELECTORS:
        line, megabytes = in_own_process(select, selector)
        print(f"{line} {megabytes:.0f} |", flush=True)


def large_data(source):
    if not isinstance(source, str):
        return blobs(*source)
    text = np.load(SHARED / "datasets" / "text" / f"{source}.npz")
    return text["X"].astype(np.float64), text["y"]


def by_k_means(source):
    X, y = large_data(source)
    return kmeans_seconds(X, int(y.max()) + 1)


def by_exemplars(source):
    X, y = large_data(source)
    model = ExemplarClustering(int(y.max()) + 1, random_state=0)
    seconds = timed(model.fit, X, oracle=y.__getitem__)[1]
    return seconds, matched_accuracy(y, model.labels_), model.method_


def large():
    print("| Data | KMeans, s | Its peak MB | Ratio | Peak MB | Accuracy | Chosen |")
    print("|---" * 7 + "|")
    for d in (2, 100):
        by_exemplars((3000, d, 20, 8))  # This loads the kernels.
    for source in LARGE:
        peer, peers_megabytes = in_own_process(by_k_means, source)
        (seconds, score, method), megabytes = in_own_process(by_exemplars, source)
        print(
            f"| {source} | {peer:.1f} | {peers_megabytes:.0f} | {seconds / peer:.1f} "
            f"| {megabytes:.0f} | {score:.3f} | {method} |",
            flush=True,
        )


def main(task="wang", seeds="10", *settings):
    if task == "selectors":
        return selectors()
    if task == "large":
        return large()
    warnings.simplefilter("ignore", ConvergenceWarning)
    names = XIA_ONLY if task == "xia" else published_table("wang_table5").dataset.unique()
    options = {
        name: ast.literal_eval(value) if value[0].isdigit() else value
        for name, value in (setting.split("=") for setting in settings)
    }
    return accuracy(names, int(seeds), options)


if __name__ == "__main__":
    main(*sys.argv[1:])
