"""Small problems in the forms that are otherwise kept for large ones."""

import numpy as np
from scipy import sparse

from linkmeans.algorithms.local.geometry import wide
from linkmeans.data import matrices, means


def force_forms(monkeypatch):
    """Every sparse matrix stays sparse, and every dense one is wide and screened."""
    monkeypatch.setattr(matrices, "_FEW_CELLS", 0)
    monkeypatch.setattr(matrices, "_CELLS_PER_ENTRY", 0)
    monkeypatch.setattr(matrices, "_CELLS_PER_BLOCK", 8)
    monkeypatch.setattr(matrices, "_LEAST_BLOCK_WIDTH", 2)
    monkeypatch.setattr(means, "_LEAST_WIDE_COLUMNS", 1)
    monkeypatch.setattr(means, "_LEAST_WIDE_CELLS", 0)
    monkeypatch.setattr(means, "_OUTLIERS", 1)
    monkeypatch.setattr(wide, "_LEAST_CENTRES", 1)


def with_zeros(X, seed):
    """``X`` beside columns that are mostly zero. Single precision holds all values exactly."""
    rng = np.random.default_rng(seed)
    rare = rng.normal(size=(len(X), 4)) * (rng.random((len(X), 4)) < 0.3)
    return np.hstack([X, rare]).astype(np.float32).astype(np.float64)


FORMS = {"double": np.asarray, "single": np.float32, "sparse": sparse.csr_array}
