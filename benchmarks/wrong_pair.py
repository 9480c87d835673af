"""How often one wrong pair among right ones is found, from the error or from the report.

python -m benchmarks.wrong_pair [TRIALS]
"""

import sys
from collections import Counter

import numpy as np
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs
from sklearn.preprocessing import scale

from benchmarks.common import timed
from linkmeans import ConstrainedKMeans, InfeasibleConstraintsError
from linkmeans.reporting import link_costs
from linkmeans.reporting.terminal import print_table


def data_sets():
    wine, digits = load_wine(), load_digits(n_class=5)
    yield "blobs", *make_blobs(300, 4, centers=5, cluster_std=1.5, random_state=1)
    yield "iris", *load_iris(return_X_y=True)
    yield "wine", scale(wine.data), wine.target
    yield "digits 0-4", digits.data, digits.target


def trial(X, y, n_pairs, wrong_kind, rng):
    """The wrong pair's rank in the report, "error", "harmless" or None, and the time taken."""
    pairs = rng.integers(len(y), size=(50 * n_pairs, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    alike = y[pairs[:, 0]] == y[pairs[:, 1]]
    links = {"must": pairs[alike][: n_pairs // 2], "cannot": pairs[~alike][: n_pairs // 2]}
    wrong = pairs[alike != (wrong_kind == "must")][-1]
    links[wrong_kind] = np.vstack([links[wrong_kind], wrong])
    given = {"must_link": links["must"], "cannot_link": links["cannot"]}
    k = y.max() + 1
    try:
        model = ConstrainedKMeans(k, random_state=0).fit(X, **given)
    except InfeasibleConstraintsError as error:
        witness = map(set, error.must_link + error.cannot_link)
        return "error" if set(wrong) in witness else None, 0.0
    costs, seconds = timed(link_costs, model, X)
    ranks = (rank for rank, cost in enumerate(costs, 1) if set(cost.rows) == set(wrong))
    if rank := next(ranks, None):
        return rank, seconds
    given[f"{wrong_kind}_link"] = links[wrong_kind][:-1]
    without = ConstrainedKMeans(k, random_state=0).fit(X, **given)
    return "harmless" if np.isclose(without.inertia_, model.inertia_) else None, seconds


def main(trials=5):
    rows = []
    for name, X, y in data_sets():
        for n_pairs in 20, len(y):
            rng = np.random.default_rng(0)
            kinds = ["must", "cannot"] * trials
            places, seconds = zip(*(trial(X, y, n_pairs, kind, rng) for kind in kinds), strict=True)
            found = Counter(places)
            counts = [found["error"], found[1], sum(found[r] for r in range(2, 11))]
            counts += [found["harmless"], found[None]]
            rows.append([name, n_pairs, *counts, f"{max(seconds):.1f}"])
    print_table(
        ["Data", "Pairs", "In the error", "First", "2nd to 10th", "No effect", "Missed", "CPU s"],
        rows,
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
