"""Data of any shape, and the peak memory of one call, for mixtures and exemplars."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from benchmarks.common import peak_megabytes


def blobs(n, d, k, spread):
    """Rows with unit noise around centres that lie about ``spread`` from 0, and their classes."""
    rng = np.random.default_rng(0)
    y = rng.integers(k, size=n)
    return rng.normal(size=(k, d))[y] * spread / np.sqrt(d) + rng.normal(size=(n, d)), y


def in_own_process(function, *args):
    """The call's result, and the peak MB of a fork of this process that makes it."""
    with ProcessPoolExecutor(1, get_context("fork")) as fork:
        return fork.submit(function, *args).result(), fork.submit(peak_megabytes).result()
