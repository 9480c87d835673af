"""How often choose_k finds the known number of classes, with more and more knowledge.

python -m benchmarks.choosing_k [DRAWS]

In brackets: how often the best silhouette alone, among the same clusterings, would have found it.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.preprocessing import scale

from benchmarks.common import SHARED
from linkmeans import Problem, choose_k
from linkmeans.reporting.terminal import print_table

CANDIDATES = range(2, 11)
REAL = ["iris", "wine", "seeds", "wdbc", "heart", "soybean_small", "user_knowledge", "vertebral"]
REAL += ["synthetic_control", "ionosphere"]


def blobs(rng, spread, uneven=False):
    k = int(rng.integers(2, 9))
    sizes = rng.integers(10, 100, k) if uneven else np.full(k, 40)
    spreads = spread * (rng.uniform(0.5, 1.5, k) if uneven else np.ones(k))
    seed = int(rng.integers(2**31))
    return make_blobs(sizes, int(rng.integers(3, 9)), cluster_std=spreads, random_state=seed)


def stretched(rng):
    X, y = blobs(rng, 1.0)
    for cluster in range(y.max() + 1):
        rows = X[y == cluster]
        shape = rng.normal(size=(X.shape[1], X.shape[1])) * rng.exponential(0.6, (X.shape[1], 1))
        X[y == cluster] = rows.mean(axis=0) + (rows - rows.mean(axis=0)) @ shape
    return X, y


def among_noise(rng):
    X, y = blobs(rng, 1.0)
    return scale(np.hstack([X, rng.normal(size=(len(X), X.shape[1]))])), y


def real(name):
    table = pd.read_csv(SHARED / "datasets" / f"{name}.csv")
    return scale(table.iloc[:, :-1]), pd.factorize(table["class"])[0]


def pairs(y, rng, count, kinds=("must_link", "cannot_link"), wrong=0.0):
    ends = rng.integers(len(y), size=(count, 2))
    ends = ends[ends[:, 0] != ends[:, 1]]
    same = (y[ends[:, 0]] == y[ends[:, 1]]) != (rng.random(len(ends)) < wrong)
    links = {"must_link": ends[same], "cannot_link": ends[~same]}
    if wrong:
        return {f"soft_{kind}": [(*pair, 1.0) for pair in links[kind]] for kind in kinds}
    return {kind: links[kind] for kind in kinds}


KNOWLEDGE = {
    "None": lambda y, rng: {},
    "5 pairs": lambda y, rng: pairs(y, rng, 5),
    "30 pairs": lambda y, rng: pairs(y, rng, 30),
    "200 pairs": lambda y, rng: pairs(y, rng, 200),
    "their must-links": lambda y, rng: pairs(y, rng, 200, ["must_link"]),
    "their cannot-links": lambda y, rng: pairs(y, rng, 200, ["cannot_link"]),
    "200 soft, 10% wrong": lambda y, rng: pairs(y, rng, 200, wrong=0.1),
    "10% of labels": lambda y, rng: {"partial_labels": np.where(rng.random(len(y)) < 0.1, y, -1)},
}


def families(draws):
    rng = np.random.default_rng(7)  # not the draws on which the rule was designed
    found = {
        "Separate blobs": [blobs(rng, 1.0) for _ in range(draws)],
        "Overlapping blobs": [blobs(rng, 2.5) for _ in range(draws)],
        "Uneven blobs": [blobs(rng, 1.5, uneven=True) for _ in range(draws)],
        "Stretched blobs": [stretched(rng) for _ in range(draws)],
        "Among noise columns": [among_noise(rng) for _ in range(draws)],
    }
    if (SHARED / "datasets").is_dir():
        found["Real classes"] = [real(name) for name in REAL]
    return found


def hits(cases, knowledge):
    rng = np.random.default_rng(1)
    ours = by_silhouette = 0
    for X, y in cases:
        problem = Problem(X, max(CANDIDATES), **knowledge(y, rng))
        choice = choose_k(problem, CANDIDATES, effort=0.2, random_state=0)
        ours += choice.k == y.max() + 1
        by_silhouette += choice.table()["silhouette"].idxmax() == y.max() + 1
    return f"{ours} ({by_silhouette})"


def main(draws=12):
    data = families(draws)
    headers = ["Links", *(f"{name}, of {len(cases)}" for name, cases in data.items())]
    rows = [
        [name, *(hits(cases, knowledge) for cases in data.values())]
        for name, knowledge in KNOWLEDGE.items()
    ]
    print_table(headers, rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
