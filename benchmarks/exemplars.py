"""Accuracy of `ExemplarClustering` with labels for 5% of the rows, and the cost of its selectors.

python -m benchmarks.exemplars wang|xia [SEEDS] [name=value ...]
python -m benchmarks.exemplars selectors
"""

import ast
import math
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from benchmarks.common import SHARED, peak_megabytes, timed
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
    return f"| {selector} | {len(rows):,} | {seconds:.1f} | {peak_megabytes():.0f} |"


def selectors():
    print("| Selector | Exemplars | CPU s | Peak MB of the process |\n|---|---|---|---|")
    for selector in SELECTORS:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            print(fresh_process.submit(select, selector).result(), flush=True)


def main(task="wang", seeds="10", *settings):
    if task == "selectors":
        return selectors()
    warnings.simplefilter("ignore", ConvergenceWarning)
    names = XIA_ONLY if task == "xia" else published_table("wang_table5").dataset.unique()
    options = {
        name: ast.literal_eval(value) if value[0].isdigit() else value
        for name, value in (setting.split("=") for setting in settings)
    }
    return accuracy(names, int(seeds), options)


if __name__ == "__main__":
    main(*sys.argv[1:])
