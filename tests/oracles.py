"""Tiny seeded problems, and answers to them straight from the definitions."""

import itertools

import numpy as np


def tiny_arguments(seed, *, metrics=True, weights=True, soft=False, max_rows=8):
    """Keyword arguments of a `Problem`: ties, duplicates, offsets, and links that may clash."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(4, max_rows + 1), rng.integers(1, 4)
    k = int(rng.integers(2, 4))
    X = rng.integers(0, 4, (n, d)).astype(float) if seed % 3 == 0 else rng.normal(size=(n, d))
    if seed % 4 == 1:
        X[rng.integers(n)] = X[0]
    if seed % 5 == 2:
        X += 1e6

    def pairs(most):
        return [tuple(rng.choice(n, 2, replace=False).tolist()) for _ in range(rng.integers(most))]

    arguments = {"X": X, "n_clusters": k, "must_link": pairs(3), "cannot_link": pairs(6)}
    if metrics and seed % 7 in (3, 4):
        factors = rng.normal(size=(k, d, d))
        matrices = factors @ factors.transpose(0, 2, 1)
        arguments["metric"] = matrices if seed % 7 == 3 else matrices[0]
    if weights and seed % 11 in (5, 6):
        arguments["sample_weight"] = rng.uniform(0.2, 3, n)
    if soft:
        for kind in ("soft_must_link", "soft_cannot_link"):
            distinct = {tuple(sorted(pair)) for pair in pairs(6)}
            arguments[kind] = [(a, b, rng.exponential()) for a, b in sorted(distinct)]
    return arguments


def sse_by_definition(labels, X, n_clusters, sample_weight=None, metric=None, **_links):
    X = np.asarray(X, dtype=float) - np.asarray(X)[0]
    d = X.shape[1]
    weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight)
    metrics = np.broadcast_to(np.eye(d) if metric is None else metric, (n_clusters, d, d))
    total = 0.0
    for j in range(n_clusters):
        members = np.asarray(labels) == j
        if weights[members].any():
            residuals = X[members] - np.average(X[members], axis=0, weights=weights[members])
            total += np.einsum("i,ia,ab,ib", weights[members], residuals, metrics[j], residuals)
    return total


def best_pivot_gain(X, labels):
    """The most that moving one row lowers the SSE, by Xia's (20). No cluster may be empty."""
    sizes = np.bincount(labels)
    centres = np.array([X[labels == j].mean(axis=0) for j in range(len(sizes))])
    distances = ((X[:, None] - centres) ** 2).sum(axis=2)
    own = np.arange(len(X)), labels
    leaving = distances[own] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    joining = distances * sizes / (sizes + 1)
    joining[own] = np.inf
    return (leaving - joining.min(axis=1)).max()


def keeps(labels, must_link=(), cannot_link=(), **_rest):
    return all(len({labels[row] for row in group}) == 1 for group in must_link) and all(
        len({labels[row] for row in group}) == len(group) for group in cannot_link
    )


def valid_labelings(X, n_clusters, **links):
    """Every labelling of the rows that keeps the hard links."""
    everything = itertools.product(range(n_clusters), repeat=len(X))
    return [np.array(labels) for labels in everything if keeps(labels, **links)]
