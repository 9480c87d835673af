"""Constraints drawn from known classes, by the protocols of the two papers."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linkmeans.data.arrays import Ints

Seed = int | np.random.Generator | None


class Links(NamedTuple):
    """(a, 2) and (b, 2) row positions. Use as ``model.fit(X, **links._asdict())``."""

    must_link: Ints
    cannot_link: Ints


def sample_items(y: Any, n_must: int, n_cannot: int, random_state: Seed = None) -> Links:
    """Xia's protocol: ``n_must`` rows in must-links and ``n_cannot`` in cannot-links.

    The paper counts rows, and all its counts are even, so each row is in at most one pair.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        Each row's class.
    n_must, n_cannot : int
        Even numbers of rows.
    random_state : int or Generator, optional
        The seed.

    Returns
    -------
    Links
        ``must_link`` and ``cannot_link``, as row positions.

    Examples
    --------
    >>> from linkmeans.validation import sample_items
    >>> [len(pairs) for pairs in sample_items([0, 1] * 10, 6, 2, random_state=0)]
    [3, 1]
    """
    if min(n_must, n_cannot) < 0 or n_must % 2 or n_cannot % 2:
        raise ValueError("n_must and n_cannot count rows in pairs, so they must be even and ≥ 0.")
    classes, rng = _classes(y), np.random.default_rng(random_state)
    free = np.arange(len(classes))
    drawn = {}
    # Cannot-links go first: where one class dominates, they need the few other rows.
    for together, count in ((False, n_cannot // 2), (True, n_must // 2)):
        pairs = np.empty((0, 2), np.int64)
        while len(pairs) < count:
            sizes = np.bincount(classes[free], minlength=1)
            if (sizes.max() if together else np.count_nonzero(sizes)) < 2:
                raise ValueError(
                    f"These classes have too few rows to must-link {n_must} of them and "
                    f"cannot-link {n_cannot} others."
                )
            offers = rng.permutation(free)[: len(free) // 2 * 2].reshape(-1, 2)
            fitting = offers[_same_class(classes, offers) == together]
            pairs = np.concatenate([pairs, fitting[: count - len(pairs)]])
            free = np.setdiff1d(free, pairs)
        drawn[together] = pairs
    return Links(drawn[True], drawn[False])


def sample_pairs(y: Any, n_pairs: int, random_state: Seed = None) -> Links:
    """``n_pairs`` distinct random pairs, each linked as its two rows' classes say.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        Each row's class.
    n_pairs : int
        How many.
    random_state : int or Generator, optional
        The seed.

    Returns
    -------
    Links
        ``must_link`` and ``cannot_link``, as row positions.

    Examples
    --------
    >>> from linkmeans.validation import sample_pairs
    >>> sample_pairs([0, 1, 0], 3, random_state=0).must_link.tolist()
    [[0, 2]]
    """
    classes, rng = _classes(y), np.random.default_rng(random_state)
    rows = np.arange(len(classes))
    pairs_before = rows * (rows - 1) // 2  # the number of pairs among the earlier rows
    total = math.comb(len(rows), 2)
    if not 0 <= n_pairs <= total:
        raise ValueError(f"n_pairs must be from 0 to {total:,}, the number of pairs of rows.")
    numbers = rng.choice(total, n_pairs, replace=False)
    later = np.searchsorted(pairs_before, numbers, side="right") - 1
    pairs = np.column_stack([numbers - pairs_before[later], later])
    together = _same_class(classes, pairs)
    return Links(pairs[together], pairs[~together])


def sample_labels(y: Any, share: float = 0.05, random_state: Seed = None) -> Ints:
    """Wang's protocol: ``partial_labels`` with the classes of ⌈share·n⌉ random rows, else -1.

    Labels stand for every must-link and cannot-link among those rows.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        Each row's class.
    share : float, default=0.05
        Of the rows.
    random_state : int or Generator, optional
        The seed.

    Returns
    -------
    ndarray of shape (n_rows,)

    Examples
    --------
    >>> from linkmeans.validation import sample_labels
    >>> int((sample_labels([0, 1] * 25, random_state=0) >= 0).sum())
    3
    """
    if not 0 <= share <= 1:
        raise ValueError(f"share must be from 0 to 1, not {share}.")
    classes = _classes(y)
    count = math.ceil(round(share * len(classes), 9))  # 0.07 · 100 is a little above 7
    rows = np.random.default_rng(random_state).permutation(len(classes))[:count]
    labels = np.full(len(classes), -1)
    labels[rows] = classes[rows]
    return labels


def _classes(y: Any) -> Ints:
    if np.ndim(y) != 1:
        raise ValueError(f"y needs one class for each row, but has the shape {np.shape(y)}.")
    missing = pd.isna(np.asarray(y))
    if missing.any():
        raise ValueError(f"y needs the class of every row, but row {missing.argmax()} has none.")
    return np.unique(y, return_inverse=True)[1]


def _same_class(classes: Ints, pairs: Ints) -> np.ndarray:
    return classes[pairs[:, 0]] == classes[pairs[:, 1]]
