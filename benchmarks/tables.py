"""Generated problems of any shape, as arrays and as the files that a user would bring."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

from linkmeans.validation import sample_labels, sample_pairs

_WIDE = 100  # columns, from which the rows are single-precision embeddings


class Shape(NamedTuple):
    rows: int
    columns: int = 10
    k: int = 5
    pairs: float = 0.05  # for each row
    labelled: float = 0.05  # the share of the rows

    def __str__(self):
        return f"{self.rows:,} × {self.columns}, k = {self.k}"


class Sample:
    """Overlapping Gaussian blobs, with pairs and labels that follow their classes ``y``."""

    def __init__(self, shape):
        self.k = shape.k
        spread = 4.0 * (shape.columns / 10) ** 0.25  # The overlap is alike at any width.
        X, self.y = make_blobs(
            shape.rows, shape.columns, centers=shape.k, cluster_std=spread, random_state=0
        )
        self.X = X.round(4) if shape.columns < _WIDE else X.astype(np.float32)
        self.links = sample_pairs(self.y, round(shape.pairs * shape.rows), 0)._asdict()
        self.labels = sample_labels(self.y, shape.labelled, 0)
        self.loads = np.random.default_rng(0).integers(1, 10, shape.rows)


def write_files(folder, shape):
    """data.csv and links.csv, which name the rows; data.npy and pairs.csv, which count them."""
    sample = Sample(shape)
    names = np.char.add("item ", np.arange(shape.rows).astype(str))
    table = pd.DataFrame(sample.X).add_prefix("x")
    table.insert(0, "name", names)
    table["known"] = np.array([*(f"class {j}" for j in range(shape.k)), ""])[sample.labels]
    table.to_csv(folder / "data.csv", index=False)
    np.save(folder / "data.npy", sample.X)

    must, cannot = sample.links.values()
    pairs, kinds = np.vstack([must, cannot]), ["must"] * len(must) + ["cannot"] * len(cannot)
    for file, ends in ("links.csv", names[pairs]), ("pairs.csv", pairs):
        pd.DataFrame(ends, columns=["a", "b"]).assign(kind=kinds).to_csv(folder / file, index=False)
