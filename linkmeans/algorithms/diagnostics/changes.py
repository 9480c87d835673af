"""Which rows changed cluster since an earlier clustering of the same rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from linkmeans.data.arrays import Bools, Ints
from linkmeans.data.problem import Problem

DISSOLVED = -1  # stands for an earlier cluster that no present one continues


@dataclass(frozen=True)
class Changes:
    """Each earlier cluster bears the number of the present one that continues it."""

    n_compared: int  # the rows that had a cluster
    rows: Ints  # those that moved
    sources: Ints  # the cluster that each of them left, or DISSOLVED
    renumbered: bool  # whether that naming differs from the earlier labels


def changes_since(earlier: Any, problem: Problem, labels: Ints) -> Changes:
    """Match the ``earlier`` clusters one to one with those of ``labels``, so that most rows stay.

    ``earlier`` holds numbers or names. A row with -1, None or NaN had no cluster. Where
    limits or metrics tell the clusters apart, an earlier number is matched only among its like.
    """
    earlier = problem.rows.align(earlier, "earlier", partial=True)
    if np.shape(earlier) != labels.shape:
        raise ValueError(
            f"earlier needs one label for each of the {len(labels):,} rows, "
            f"but has the shape {np.shape(earlier)}."
        )
    earlier = pd.Series(earlier)
    codes, names = pd.factorize(earlier.mask(earlier.isin([-1])))
    compared = np.flatnonzero(codes >= 0)

    overlaps = np.zeros((len(names), problem.n_clusters))
    np.add.at(overlaps, (codes[compared], labels[compared]), 1)
    allowed = _may_continue(names, problem)
    if allowed is None:
        matched, successors = linear_sum_assignment(overlaps, maximize=True)
        continued = overlaps[matched, successors] > 0
    else:
        # A cluster that has no like continues itself, even if all its rows have left.
        matched, successors = linear_sum_assignment(np.where(allowed, -overlaps, np.inf))
        continued = (overlaps[matched, successors] > 0) | (allowed.sum(axis=1) == 1)
    successor = np.full(len(names), DISSOLVED)
    successor[matched[continued]] = successors[continued]

    sources = successor[codes[compared]]
    moved = sources != labels[compared]
    renumbered = successor.tolist() != names.tolist()
    return Changes(len(compared), compared[moved], sources[moved], renumbered)


def _may_continue(names: pd.Index, problem: Problem) -> Bools | None:
    """(len(names), k), or None if any may. Only clusters' numbers say which kind each was."""
    if problem.closures.interchangeable or not names.isin(range(problem.n_clusters)).all():
        return None
    kinds = problem.closures.first_alike
    return kinds[names.to_numpy(np.int64), None] == kinds
