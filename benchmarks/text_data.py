"""Rows like those of text, for the benchmarks: embeddings and TF-IDF, real and drawn."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder

from benchmarks.common import SHARED


def _collection(name):
    return np.load(SHARED / "datasets" / "text" / f"{name}.npz")


def embeddings(name="banking77"):
    texts = _collection(name)
    return texts["X"].astype(np.float32), texts["y"]


def blended_embeddings(n_rows, seed=0):
    """More rows than there are texts: two of one class blended, with a third one's deviation."""
    X, y = embeddings()
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(y == label) for label in range(y.max() + 1)]
    first = rng.integers(len(y), size=n_rows)
    second = np.array([rng.choice(members[label]) for label in y[first]])
    deviations = X - np.array([X[rows].mean(axis=0) for rows in members])[y]
    third = rng.integers(len(y), size=n_rows)
    share = rng.random((n_rows, 1), np.float32)
    blends = share * X[first] + (1 - share) * X[second] + 0.7 * deviations[third]
    return blends / np.linalg.norm(blends, axis=1, keepdims=True), y[first]


def tfidf(name):
    """Of words and word pairs."""
    texts = _collection(name)
    return TfidfVectorizer(ngram_range=(1, 2)).fit_transform(texts["text"]), texts["y"]


def categories(n_rows, n_columns, n_levels, seed=0):
    """One-hot columns whose first levels are far the commonest. There are no classes."""
    odds = np.arange(1, n_levels + 1) ** -1.5
    levels = np.random.default_rng(seed).choice(n_levels, (n_rows, n_columns), p=odds / odds.sum())
    return OneHotEncoder().fit_transform(levels), None


def drawn_tfidf(n_rows, n_words, density, n_topics, seed=0):
    """Words follow Zipf's law: half in the topic's own ranking, and half in a shared one."""
    rng = np.random.default_rng(seed)
    topic = rng.integers(n_topics, size=n_rows)
    row = np.repeat(np.arange(n_rows), 1 + rng.poisson(density * n_words - 1, n_rows))
    odds = 1 / np.arange(10, n_words + 10)
    rank = rng.choice(n_words, len(row), p=odds / odds.sum())
    rankings = np.array([rng.permutation(n_words) for _ in range(n_topics)])
    word = np.where(rng.random(len(row)) < 0.5, rankings[topic[row], rank], rank)
    counts = sparse.csr_array(
        (np.ones(len(row)), np.array([row, word], np.int32)), (n_rows, n_words)
    )
    return TfidfTransformer().fit_transform(counts), topic
