"""The rows in a plane."""

from typing import NamedTuple

import numpy as np

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.matrices import Matrix, cells_per_row
from linkmeans.data.metric import in_metric
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.reporting.user_table import Quantity, UserTable

_MOST_CELLS = 2_000_000  # of the rows from which the principal components are found


class Plane(NamedTuple):
    """Each row's two coordinates, named as the axes are."""

    x: Quantity
    y: Quantity

    @property
    def points(self) -> Floats:
        """(n, 2)"""
        return np.column_stack([self.x.values, self.y.values])


def project(problem: Problem, result: Result, table: UserTable, sample: Ints) -> Plane:
    """The user's own columns if there are at most two, and else the principal components.

    Those are the components of the rows ``sample``. A single column is drawn against the cluster,
    and places as a map.
    """
    if problem.metric_name == "geographic":
        return _map(problem.given_X.astype(np.float64))
    own = table.quantities
    has_own_axes = (
        len(own) == problem.n_features
        and all(grouping.carried for grouping in table.groupings)
        and all(np.isfinite(column.values).all() for column in own[:2])
    )
    if problem.n_features == 1:
        x = own[0] if has_own_axes else Quantity("the clustered value", problem.X[:, 0])
        return Plane(x, Quantity("cluster", result.labels.astype(np.float64)))
    if problem.n_features == 2 and has_own_axes:
        return Plane(*own)
    return _principal_components(problem, sample)


def rows_differ(X: Matrix) -> bool:
    return bool((X.max(axis=0) != X.min(axis=0)).sum())


def _map(places: Floats) -> Plane:
    """The globe is cut open in the widest gap between longitudes, which may then pass 180°."""
    latitudes, longitudes = places[:, 0], (places[:, 1] + 180) % 360 - 180
    in_order = np.sort(longitudes)
    gaps = np.diff(in_order, prepend=in_order[-1] - 360)  # to the west of each
    western_edge = in_order[gaps.argmax()]
    longitudes[longitudes < western_edge] += 360
    return Plane(Quantity("longitude", longitudes), Quantity("latitude", latitudes))


def _principal_components(problem: Problem, sample: Ints) -> Plane:
    """In the problem's metric, if all clusters share one."""
    from sklearn.decomposition import PCA

    X = problem.points.X
    step = len(sample) * cells_per_row(X) // _MOST_CELLS + 1
    factors = problem.factors if problem.shared_metric else None
    points = X[sample[::step]]
    if isinstance(points, np.ndarray):
        points = in_metric(points - problem.origin, factors)[0]
    if rows_differ(points):
        pca = PCA(2, random_state=0).fit(points)
        directions, shares = pca.components_.T, pca.explained_variance_ratio_
    else:
        directions, shares = np.eye(problem.n_features, 2), np.zeros(2)
    if factors is not None:
        directions = factors[0] @ directions
    coordinates = X @ directions - problem.origin @ directions
    x, y = (
        Quantity(f"component {axis + 1} ({shares[axis]:.0%} of variance)", coordinates[:, axis])
        for axis in range(2)
    )
    return Plane(x, y)
