"""The rows that show what a cluster is, and those that might as well be in another."""

from typing import NamedTuple

import numpy as np

from linkmeans.algorithms.diagnostics.cluster_sizes import sample_rows
from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.matrices import cells_per_row
from linkmeans.data.prediction import Centres
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result

BORDER_RATIO = 1.5  # a row is borderline if another centre is less than so many times as far

_ROWS_SHOWN = 3
_MOST_WORK = 2e9  # rows × clusters × columns, a second or two; beyond it a sample is searched
_LEAST_SEARCHED = 50  # rows a cluster; the best of fewer would be neither typical nor borderline
_BATCH_CELLS = 2**21  # numbers held at a time


class ClusterRows(NamedTuple):
    """Rows of one cluster, the most striking first."""

    typical: list[int]  # nearest to the centre
    borderline: list[tuple[int, int]]  # each with the nearest other cluster


def rows_to_search(problem: Problem, result: Result) -> Ints:
    """All rows or, in very large data, a sample."""
    work_per_row = problem.n_clusters * cells_per_row(problem.points.X)
    if not problem.shared_metric:
        work_per_row *= problem.n_features
    affordable = int(_MOST_WORK / work_per_row)
    return sample_rows(result, max(affordable, _LEAST_SEARCHED * problem.n_clusters))


def typical_and_borderline(problem: Problem, result: Result, rows: Ints) -> list[ClusterRows]:
    """For each cluster, from among ``rows``. Distances are in the problem's metric."""
    own, other, neighbour = _distances(problem, result, rows)
    # 0 at the row's own centre, and ½ where another is just as near.
    closeness = np.divide(own, own + other, out=np.full(len(rows), 0.5), where=own + other > 0)
    is_borderline = other < BORDER_RATIO * own

    labels = result.labels[rows]
    central_first = np.lexsort((own, labels))
    ends = np.cumsum(np.bincount(labels, minlength=problem.n_clusters))
    found = []
    for members in np.split(central_first, ends[:-1]):
        # In a small cluster only the nearer half can be called typical.
        n_typical = min(_ROWS_SHOWN, (len(members) + 1) // 2)
        typical, rest = np.split(members, [n_typical])
        border = rest[is_borderline[rest]]
        border = border[np.argsort(-closeness[border], kind="stable")[:_ROWS_SHOWN]]
        borderline = list(zip(rows[border].tolist(), neighbour[border].tolist(), strict=True))
        found.append(ClusterRows(rows[typical].tolist(), borderline))
    return found


def _distances(problem: Problem, result: Result, rows: Ints) -> tuple[Floats, Floats, Ints]:
    """Each row's distance to its own centre and to the nearest other, and that one's number."""
    centres = Centres.of(result)
    batch_size = _BATCH_CELLS // (problem.n_clusters + cells_per_row(problem.points.X)) + 1

    own = np.empty(len(rows))
    other = np.empty(len(rows))
    neighbour = np.empty(len(rows), np.int64)
    for start in range(0, len(rows), batch_size):
        batch = slice(start, start + batch_size)
        squares = centres.costs(problem.given_X[rows[batch]])
        each = np.arange(len(squares))
        labels = result.labels[rows[batch]]
        own[batch] = squares[each, labels]
        squares[each, labels] = np.inf
        neighbour[batch] = squares.argmin(axis=1)
        other[batch] = squares[each, neighbour[batch]]
    return np.sqrt(own), np.sqrt(other), neighbour
