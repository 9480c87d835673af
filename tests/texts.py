"""Counts of words in made-up texts, large enough to stay sparse."""

import numpy as np
from scipy import sparse


def topics(n_rows=300, n_words=3000):
    """Texts of very different lengths on three topics, and the topic of each."""
    rng = np.random.default_rng(0)
    rows = np.arange(n_rows).repeat(8)
    words = np.where(
        rng.random(len(rows)) < 0.7,
        rows % 3 * 5 + rng.integers(5, size=len(rows)),
        rng.integers(n_words, size=len(rows)),
    )
    counts = rng.integers(1, 50, n_rows)[rows]
    return sparse.csr_matrix((counts, (rows, words)), (n_rows, n_words)), np.arange(n_rows) % 3
