"""How large the clusters are, which of them are tiny, and a sample that misses none."""

import numpy as np

from linkmeans.data.arrays import Bools, Floats, Ints
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

_TINY_SHARE = 0.1  # of the average cluster
# In a short table no cluster is below that share, though a stray row or two still stand out.
_STRAY_ROWS = 2
_STRAY_SHARE = 0.25


def sizes(result: Result) -> Ints:
    """(k,) the number of rows in each cluster."""
    return np.bincount(result.labels, minlength=len(result.centers))


def total_weights(problem: Problem, result: Result) -> Floats:
    """(k,) the sum of each cluster's sample weights."""
    return np.bincount(result.labels, problem.sample_weight, problem.n_clusters).astype(np.float64)


def total_loads(problem: Problem, result: Result) -> Floats:
    """(k,) the sum of each cluster's loads."""
    return np.bincount(result.labels, problem.sample_load, problem.n_clusters).astype(np.float64)


def tiny_clusters(problem: Problem, result: Result) -> Bools:
    """(k,) which clusters hold rows, but far less than the average in rows, weight and load.

    One that its size limit keeps so small is as the user wants it.
    """
    counts, loads = sizes(result), total_loads(problem, result)
    occupied = counts > 0
    amounts = np.array([counts, total_weights(problem, result), loads])
    share = (amounts / amounts[:, occupied].mean(axis=1, keepdims=True)).max(axis=0)
    limit = np.where(counts <= _STRAY_ROWS, _STRAY_SHARE, _TINY_SHARE)
    tiny = occupied & (share < limit)
    if problem.sizes is not None:
        tiny &= problem.sizes.upper >= limit * loads[occupied].mean()
    return tiny


def sample_rows(result: Result, about: int) -> Ints:
    """A fixed sample of ``about`` so many rows, in order, which leaves no cluster out."""
    n_rows = len(result.labels)
    if n_rows <= about:
        return np.arange(n_rows)
    counts = sizes(result)
    least = _TINY_SHARE * about / len(counts)
    chance = np.maximum(about / n_rows, least / np.maximum(counts, 1))
    chosen = np.random.default_rng(0).random(n_rows) < chance[result.labels]
    chosen[np.unique(result.labels, return_index=True)[1]] = True
    return np.flatnonzero(chosen)
