"""The problems on which the search is measured."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

from benchmarks.common import SHARED
from linkmeans import Problem
from linkmeans.data.datasets import load_dataset
from linkmeans.data.io.instances import read_instance, read_links
from linkmeans.validation import sample_pairs


class Instance(NamedTuple):
    name: str
    X: np.ndarray
    k: int
    must_link: np.ndarray
    cannot_link: np.ndarray
    reference: float | None  # the SSE to compare with; None asks for a long run


def published(collection, table, suffix):
    """A collection of ../shared/instances, with the best SSEs in its ``table``."""
    folder = SHARED / "instances" / collection
    for name, rows in pd.read_csv(folder / table).groupby("dataset", sort=False):
        X, k = read_instance(folder / "data" / f"{name}{suffix}")
        for row in rows.itertuples():
            links = read_links(folder / "constraints" / name / row.constraints)
            yield Instance(f"{name}/{row.constraints}", X, k, *links, row.sse)


def random_pairs(seed=7):
    """Every data set, with 0.3, 1 and 3 pairs a row drawn from its classes."""
    for path in sorted((SHARED / "datasets").glob("*.csv*")):
        name = path.name.partition(".")[0]
        data = load_dataset(name, path.parent)
        for per_row in (0.3, 1, 3):
            links = sample_pairs(data.y, round(per_row * len(data.y)), seed)
            yield Instance(f"{name}/{per_row}", data.X, data.n_classes, *links, None)


def planted(n_rows, n_pairs, reference=None):
    """Blobs in 16 columns. Without a ``reference``, the SSE of their own labels stands in."""
    X, y = make_blobs(n_rows, 16, centers=10, cluster_std=4.0, random_state=0)
    pairs = np.random.default_rng(0).integers(0, n_rows, (n_pairs, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    same = y[pairs[:, 0]] == y[pairs[:, 1]]
    reference = reference or Problem(X, 10).sse(y)
    yield Instance(f"{n_rows:,} rows", X, 10, pairs[same], pairs[~same], reference)


SUITES = {
    "pc-sos-sdp": lambda: published("pc-sos-sdp", "optima.csv", ".txt"),
    "pccc": lambda: published("pccc", "best_known.csv", ".txt.gz"),
    "random": random_pairs,
    "100k": lambda: planted(100_000, 50_000, 25_545_788.93),
    "1m": lambda: planted(1_000_000, 500_000),
}
