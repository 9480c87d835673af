"""The validated problem (1): data, number of clusters, metrics and constraints."""

from functools import cached_property, reduce
from numbers import Integral
from operator import or_
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.balance import balanced_limits, enough_balance
from linkmeans.data.closures import Closures, linear_constraints, reduce_to_closures
from linkmeans.data.constraints import LINK_KEYWORDS, Constraints
from linkmeans.data.errors import InfeasibleConstraintsError
from linkmeans.data.ingredients import Ingredient
from linkmeans.data.limits import (
    MAX_CELLS,
    MAX_CLUSTERS_TIMES_COLUMNS,
    MAX_ROWS_TIMES_CLUSTERS,
    check_size,
)
from linkmeans.data.matrices import (
    LARGEST_VALUE,
    Matrix,
    as_dense,
    as_matrix,
    check_values,
    median_row,
)
from linkmeans.data.metric import check_metric, metric_factors
from linkmeans.data.named_metrics import NAMED_METRICS, as_points, metric_name
from linkmeans.data.points import Points
from linkmeans.data.ranges import check_ranges, check_square, clusters_are_points, is_representable
from linkmeans.data.row_names import RowNames
from linkmeans.data.scatter import means_of_groups, scatter_of_rows
from linkmeans.data.side_constraints import SideConstraints
from linkmeans.data.sizes import SizeLimits

_ORIGIN_SAMPLE = 100  # rows; any point amid the data serves, so a small sample will do


class BrokenConstraint(NamedTuple):
    """A constraint that a clustering does not keep."""

    kind: str  # "must" or "cannot", or the name of a size limit or a side constraint
    rows: tuple[int, ...]  # of a link; the others have none
    weight: float | None = None  # of a soft link

    @property
    def hard(self) -> bool:
        return self.weight is None


class Problem:
    """Rows to be put into clusters at least SSE, with all that is known about them.

    Constraints that contradict each other outright raise `InfeasibleConstraintsError` here. Whether
    the cannot-links, size limits and side constraints can all be kept is left to the methods.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
        The data. The search keeps sparse rows sparse, and float32 as it is.
    n_clusters : int
        The number of clusters, k.
    must_link, cannot_link : list of tuples, optional
        Rows that share a cluster, and rows of which no two do. An entry is a pair or a
        longer group of row positions.
    partial_labels : array-like of shape (n_rows,), optional
        Equal labels share a cluster, and different ones do not. -1, None, NaN and "" are
        unknown.
    soft_must_link, soft_cannot_link : list of (row, row, weight), optional
        Links that may be broken, at a price. A weight of 1 costs as much as an average row
        would with no clustering at all.
    constraints : Constraints, optional
        All the links in one object, in their place. Use it under cross-validation, or to name
        rows by a data frame's index.
    sample_weight : array-like of shape (n_rows,), optional
        Weighs each row's squared error. Zero is allowed.
    metric : str or array-like of shape (d, d) or (k, d, d), default "euclidean"
        The matrix M of the squared distance (x − y)ᵀM(x − y), or one for each cluster. "cosine"
        scales the rows to unit length. "geographic" takes them as (latitude, longitude) in
        degrees, and measures in km.
    size_min, size_max : float or array-like of shape (k,), optional
        Hard limits on each cluster's load, which is its number of rows unless ``sample_load`` is
        given. A cluster whose ``size_min`` is 0 may end empty.
    balance : float, optional
        In their place: every load is within this percentage of the mean load. 0 is as equal as
        whole rows allow.
    sample_load : array-like of shape (n_rows,), optional
        What each row adds to its cluster's load; 1 by default.
    side_constraints : callable or list of callables, optional
        Takes ``x``, where ``x[row, cluster]`` is a 0/1 Pyomo variable, and yields linear
        relations, or (name, relation) pairs. Rows are named as in the links.
    rows : RowNames, optional
        The rows' index, for a caller that has already turned a data frame into the array ``X``.
    columns : list of str, optional
        Likewise, the names of its columns. They serve to notice a longitude that comes first.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
        The points that are clustered, made dense and double when first asked for. They are the
        data, ``given_X``, unless a named metric has mapped it: "geographic" gives three columns.
    metric_name : str or None
        The name of such a metric.
    sample_weight : ndarray of shape (n_rows,)
        Ones by default.
    metric, factors : ndarray of shape (1, d, d) or (k, d, d), or None
        The metrics, and L with M = L·Lᵀ for each. None for the Euclidean metric.
    constraints : Constraints
        The links, by position.
    sample_load : ndarray of shape (n_rows,)
        Ones by default.
    sizes : SizeLimits or None
        The size limits: ``lower`` and ``upper``, for each cluster.
    side_constraints : SideConstraints or None
        What the function yielded: ``names``, and ``lower`` ≤ ``matrix`` · x ≤ ``upper``.

    Examples
    --------
    >>> from linkmeans import Problem
    >>> problem = Problem([[0], [1], [2], [10]], 2, must_link=[(0, 1)], cannot_link=[(1, 2)])
    >>> problem.sse([0, 0, 0, 1]), len(problem.closures)
    (2.0, 3)
    >>> problem.broken([0, 0, 0, 1])
    [BrokenConstraint(kind='cannot', rows=(1, 2), weight=None)]
    """

    def __init__(
        self,
        X: Any,
        n_clusters: int,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        partial_labels: Any = None,
        soft_must_link: Any = None,
        soft_cannot_link: Any = None,
        constraints: Constraints | None = None,
        sample_weight: Any = None,
        metric: Any = None,
        size_min: Any = None,
        size_max: Any = None,
        balance: float | None = None,
        sample_load: Any = None,
        side_constraints: Any = None,
        rows: RowNames | None = None,
        columns: Any = None,
    ) -> None:
        self.given_X = _check_data(X)
        self.metric_name = metric_name(metric)
        points = as_points(self.given_X, self.metric_name)
        self.columns = X.columns if isinstance(X, pd.DataFrame) else columns
        if self.metric_name is not None:
            NAMED_METRICS[self.metric_name].check_table(self.given_X, self.columns)
        self.n_rows, self.n_features = points.shape
        self.n_clusters = _check_clusters(n_clusters, self.n_rows)
        self.rows = rows or RowNames.of(X, self.n_rows)
        self.sample_weight = check_weights(sample_weight, self.rows)
        matrices = None if isinstance(metric, str) else metric
        self.metric = check_metric(matrices, self.n_clusters, self.n_features)
        self.factors = None if self.metric is None else metric_factors(self.metric)
        if self.factors is not None:
            cells = self.n_rows * self.n_features * len(self.factors)
            check_size("Rows × columns × metrics", cells, MAX_CELLS, "Use fewer rows or columns.")
            points = as_dense(points, "A metric matrix")
        cells = self.n_clusters * self.n_features
        remedy = "Use fewer columns: for text, lower the vectorizer's n_features or max_features."
        check_size("Clusters × columns", cells, MAX_CLUSTERS_TIMES_COLUMNS, remedy)
        self.points = Points(points, self.sample_weight, self.factors)
        self.constraints = Constraints.gather(
            self.rows,
            constraints,
            must_link=must_link,
            cannot_link=cannot_link,
            partial_labels=partial_labels,
            soft_must_link=soft_must_link,
            soft_cannot_link=soft_cannot_link,
        )
        self.constraints.refuse_groups_above(self.n_clusters)
        self.sample_load = _per_row(sample_load, self.rows, "sample_load")
        self.balance = balance
        self.sizes = self._read_sizes(size_min, size_max)
        self.side_constraints = self._read_side_constraints(side_constraints)
        if self.sizes is not None:
            self._refuse_impossible_sizes(self.sizes)
        check_ranges(self.points)
        if self.constraints.soft_weights.any():
            with np.errstate(over="ignore", under="ignore"):
                highest = self.soft_costs.max()
            check_square("The highest cost of a soft link", highest, "the soft links' weights or X")

    def _read_sizes(self, size_min: Any, size_max: Any) -> SizeLimits | None:
        if self.balance is not None:
            if size_min is not None or size_max is not None:
                raise ValueError("Give either balance or size_min and size_max, which it sets.")
            size_min, size_max = balanced_limits(self.balance, self.sample_load, self.n_clusters)
        return SizeLimits.given(size_min, size_max, self.sample_load, self.n_clusters)

    def _refuse_impossible_sizes(self, sizes: SizeLimits) -> None:
        links = self.constraints
        try:
            sizes.refuse_if_plainly_impossible(links)
        except InfeasibleConstraintsError as clash:
            if self.balance is None:
                raise
            loads = sizes.contracted(links.closure_of, links.n_closures).loads
            raise InfeasibleConstraintsError(
                clash.reason,
                [(first, second) for first, second in clash.must_link],
                index=clash.index,
                lone_rows=clash.lone_rows,
                remedy=f"Here balance={self.balance:g} stands for size_min={sizes.lower[0]:.10g} "
                f"and size_max={sizes.upper[0]:.10g}. The loads would fit with "
                f"balance={enough_balance(loads, self.n_clusters)}.",
            ) from None

    def _read_side_constraints(self, given: Any) -> SideConstraints | None:
        if given is None:
            return None
        if isinstance(given, SideConstraints):  # of the problem that this one is a variant of
            if (given.n_rows, given.n_clusters) != (self.n_rows, self.n_clusters):
                raise ValueError(
                    "The side constraints were written for another number of rows or clusters. "
                    "Pass side_constraints again."
                )
            return given
        from linkmeans.data.relations import read_relations  # which loads Pyomo

        found = read_relations(given, self.constraints.rows, self.n_clusters)
        if found and self.sizes and (taken := set(found.names) & set(self.sizes.names)):
            raise ValueError(f"The name {min(taken)!r} is that of a size limit. Use another.")
        return found

    def definition(self) -> dict[str, Any]:
        """Every argument but ``X``. It holds neither rows nor their names, so a model may keep it.

        This is the one place that copies a problem: a new kind of constraint is added here.
        """
        limits = self._size_limits() if self.balance is None else {"balance": self.balance}
        return {
            "n_clusters": self.n_clusters,
            "constraints": self.constraints.by_position(),
            "sample_weight": None if (self.sample_weight == 1).all() else self.sample_weight,
            "metric": self.metric_name or self.metric,
            **limits,
            "sample_load": self.sample_load if self.has_loads else None,
            "side_constraints": self.side_constraints,
        }

    def _size_limits(self) -> dict[str, Any]:
        if self.sizes is None:
            return {"size_min": None, "size_max": None}
        return {"size_min": _as_given(self.sizes.lower), "size_max": _as_given(self.sizes.upper)}

    def replace(self, **changes: Any) -> "Problem":
        """The same problem with some arguments changed.

        Parameters
        ----------
        **changes
            Arguments of `Problem`. Each kind of link replaces only its own kind, and names rows as
            this problem's links did. ``constraints`` replaces them all. A new ``X`` holds the same
            rows in the same order, unless all that speaks of rows is replaced too. In a subset of
            a `Constraints`, labels have become must-links and cannot-links. ``balance`` replaces
            both size limits, and a size limit replaces its side of a ``balance``.

        Returns
        -------
        Problem

        Examples
        --------
        >>> from linkmeans import Problem
        >>> problem = Problem([[0], [1], [5]], 2, must_link=[(0, 1)], cannot_link=[(1, 2)])
        >>> looser = problem.replace(must_link=None, n_clusters=3)
        >>> looser.n_clusters, len(looser.closures), looser.constraints.cannot_link.tolist()
        (3, 3, [[1, 2]])
        """
        arguments: dict[str, Any] = {"X": self.given_X, **self.definition()}
        X = changes.get("X", self.given_X)
        if "X" not in changes:
            arguments["columns"] = self.columns
        if isinstance(X, pd.DataFrame):
            self._refuse_other_rows(X.index, changes)
        elif np.shape(X)[:1] == (self.n_rows,):
            arguments["rows"] = self.rows
        if "constraints" not in changes:
            links = {kind: changes.pop(kind) for kind in LINK_KEYWORDS if kind in changes}
            if (labels := links.get("partial_labels")) is not None:
                links["partial_labels"] = self.rows.align(labels, "partial_labels", partial=True)
            arguments["constraints"] = self.constraints.replace(**links)
        if changes.get("balance") is not None:
            arguments.update(size_min=None, size_max=None)
        elif "size_min" in changes or "size_max" in changes:
            arguments.update(self._size_limits(), balance=None)
        arguments.update(changes)
        return Problem(**arguments)

    def without_limits(self) -> "Problem":
        """The same problem with neither size limits nor side constraints."""
        return self.replace(size_min=None, size_max=None, side_constraints=None)

    def _refuse_other_rows(self, index: pd.Index, changes: dict[str, Any]) -> None:
        """Under a new ``index``, the rows may have been renamed or else reordered."""
        if self.rows.index is None or index.equals(self.rows.index):
            return
        definition = self.definition()
        by_row = ("constraints", "sample_weight", "sample_load", "side_constraints")
        kept = [name for name in by_row if definition[name] is not None and name not in changes]
        if kept:
            raise ValueError(
                "The new X has another index, so links and weights could reach the wrong rows. "
                "Pass X.to_numpy() if its rows are the same and in the same order, or else replace "
                f"{' and '.join(kept)} too."
            )

    @cached_property
    def X(self) -> Floats:
        """The points, dense and in double precision. The search never asks for them."""
        return as_dense(self.points.X).astype(np.float64, copy=False)

    @property
    def shared_metric(self) -> bool:
        return self.metric is None or len(self.metric) == 1

    @property
    def has_soft_links(self) -> bool:
        return len(self.constraints.soft_pairs) > 0

    @property
    def has_loads(self) -> bool:
        """Whether a cluster's load is anything but its number of rows."""
        return bool((self.sample_load != 1).any())

    @property
    def has_limits(self) -> bool:
        """Whether there are size limits or side constraints."""
        return self.sizes is not None or self.side_constraints is not None

    @property
    def ingredients(self) -> Ingredient:
        """What the problem holds that a method has to honour."""
        links = self.constraints
        one_matrix = self.metric is not None and self.shared_metric
        present = {
            Ingredient.HARD_LINKS: len(links.must_link) > 0 or len(links.cannot_groups) > 0,
            Ingredient.SOFT_LINKS: self.has_soft_links,
            Ingredient.WEIGHTS: (self.sample_weight != 1).any(),
            Ingredient.SHARED_METRIC: one_matrix or self.metric_name is not None,
            Ingredient.METRIC_PER_CLUSTER: not self.shared_metric,
            Ingredient.SIZE_LIMITS: self.sizes is not None,
            Ingredient.SIDE_CONSTRAINTS: self.side_constraints is not None,
        }
        return reduce(or_, (kind for kind in present if present[kind]), Ingredient(0))

    @cached_property
    def origin(self) -> Floats:
        """A point amid the rows. Unlike the mean, one far outlier cannot drag it away."""
        rows = np.flatnonzero(self.sample_weight)
        return median_row(self.points.X[rows[:: len(rows) // _ORIGIN_SAMPLE + 1]])

    @cached_property
    def closures(self) -> Closures:
        """The same problem on weighted must-link closures, as in (26)."""
        return reduce_to_closures(
            self.points,
            self.origin,
            self.constraints,
            self.soft_costs,
            self.n_clusters,
            self.sizes,
            self.side_constraints,
        )

    @cached_property
    def linear_constraints(self) -> SideConstraints | None:
        """The size limits and the side constraints together, on x[row, cluster]."""
        return linear_constraints(self.sizes, self.side_constraints)

    @cached_property
    def soft_costs(self) -> Floats:
        """What breaking each soft link adds to the objective.

        A weight of 1 costs the mean squared distance of a row from the mean of all rows, so the
        balance of SSE and penalties does not depend on the data's unit.
        """
        if not self.has_soft_links:
            return self.constraints.soft_weights
        rows = np.flatnonzero(self.sample_weight)
        metrics = range(1 if self.shared_metric else self.n_clusters)
        unit = np.mean([self._scatter(rows, metric) for metric in metrics]) / len(rows)
        return self.constraints.soft_weights * (unit or 1.0)

    def check_labels(self, labels: Any) -> Ints:
        """``labels`` as one cluster number below ``n_clusters`` for each row."""
        labels = np.asarray(self.rows.align(labels, "labels"))
        if labels.shape != (self.n_rows,):
            raise ValueError(f"Expected {self.n_rows} labels, one a row; got shape {labels.shape}.")
        whole = labels.dtype.kind in "iu" or (labels.dtype.kind == "f" and (labels % 1 == 0).all())
        if not whole or labels.min() < 0 or labels.max() >= self.n_clusters:
            raise ValueError(f"Labels must be whole numbers from 0 to {self.n_clusters - 1}.")
        return labels.astype(np.int64)

    def check_centers(self, given: Any) -> Floats:
        """(k, d) the points of the starting centres that a user has ``given``."""
        centres = np.asarray(given.toarray() if issparse(given) else given, dtype=np.float64)
        shape = self.n_clusters, self.given_X.shape[1]
        if centres.shape != shape or not np.isfinite(centres).all():
            raise ValueError(
                f"init must hold finite centres of shape {shape}, not {centres.shape}."
            )
        try:
            return as_points(centres, self.metric_name)
        except ValueError as error:
            raise ValueError(f"init: {error}") from None

    def centers(self, labels: Ints) -> Floats:
        """The centroids (2). A cluster of weightless rows takes their plain mean.

        Parameters
        ----------
        labels : ndarray of shape (n_rows,)
            Each row's cluster.

        Returns
        -------
        ndarray of shape (k, d)
            In the coordinates of ``X``.
        """
        weighed = np.bincount(labels, self.sample_weight)[labels] > 0
        weights = np.where(weighed, self.sample_weight, 1.0)
        return means_of_groups(self.points.X, weights, labels, self.n_clusters)

    def sse(self, labels: Any) -> float:
        """The objective (1a) of any clustering, whether or not it keeps the constraints.

        Parameters
        ----------
        labels : array-like of shape (n_rows,)
            Each row's cluster, from 0.

        Returns
        -------
        float
            The sum of squared errors.
        """
        labels = self.check_labels(labels)
        weighed = np.flatnonzero(self.sample_weight)
        by_cluster = weighed[np.argsort(labels[weighed], kind="stable")]
        ends = np.cumsum(np.bincount(labels[weighed]))[:-1]
        total = 0.0
        for cluster, rows in enumerate(np.split(by_cluster, ends)):
            if len(rows) > 0:
                total += self._scatter(rows, 0 if self.shared_metric else cluster)
        return total

    def _scatter(self, rows: Ints, metric: int) -> float:
        """The SSE of ``rows`` of positive weight as one cluster."""
        factor = None if self.factors is None else self.factors[metric]
        return scatter_of_rows(self.points.X, rows, self.sample_weight[rows], factor)

    def broken(self, labels: Any) -> list[BrokenConstraint]:
        """List the constraints that a clustering breaks.

        Parameters
        ----------
        labels : array-like of shape (n_rows,)
            Each row's cluster, from 0.

        Returns
        -------
        list of BrokenConstraint
            Each has a ``kind``, its ``rows``, and a ``weight`` unless it is ``hard``. The hard ones
            come first. The kind of a size limit or a side constraint is its name.
        """
        labels, links = self.check_labels(labels), self.constraints
        must, cannot = links.broken(labels)
        found = [BrokenConstraint("must", tuple(pair)) for pair in must.tolist()]
        found += [BrokenConstraint("cannot", tuple(pair)) for pair in cannot.tolist()]
        for limits in (self.sizes, self.side_constraints):
            if limits is not None:
                names = limits.names
                found += [BrokenConstraint(names[number], ()) for number in limits.broken(labels)]
        soft = links.broken_soft(labels)
        for pair, together, weight in zip(
            links.soft_pairs[soft].tolist(),
            links.soft_together[soft].tolist(),
            links.soft_weights[soft].tolist(),
            strict=True,
        ):
            found.append(BrokenConstraint("must" if together else "cannot", tuple(pair), weight))
        return found

    def penalty(self, labels: Ints) -> float:
        """The cost of the soft links that ``labels`` break."""
        return float(self.soft_costs[self.constraints.broken_soft(labels)].sum())

    def is_representable(self, labels: Ints, objective: float) -> bool:
        """Whether the ``objective`` of ``labels`` owes nothing to overflow or underflow."""
        if objective != 0:
            return is_representable(self.points, objective)
        links = self.constraints
        pays_nothing = not links.soft_weights[links.broken_soft(labels)].any()
        return pays_nothing and clusters_are_points(self.points, labels)


def check_weights(sample_weight: Any, rows: RowNames) -> Floats:
    """One finite, non-negative weight a row, not all zero."""
    return _per_row(sample_weight, rows, "sample_weight")


def _per_row(given: Any, rows: RowNames, name: str) -> Floats:
    """The argument ``name`` as one finite, non-negative number a row, not all zero."""
    given = rows.align(given, name)
    values = np.array(1.0 if given is None else given, dtype=np.float64)
    if values.shape not in ((), (rows.count,)):
        raise ValueError(
            f"{name} needs one entry for each of the {rows.count} rows, "
            f"but has the shape {values.shape}."
        )
    values = np.full(rows.count, values)
    valid = np.isfinite(values) & (values >= 0)
    if not valid.all():
        row = valid.argmin()
        raise ValueError(
            f"{name} is {values[row]} in row {row}; it must be finite and not negative."
        )
    if not values.any():
        raise ValueError(f"{name} is zero for every row; at least one must be positive.")
    return values


def _as_given(limits: Floats) -> Floats | float:
    """One number for limits that are all equal, so that it suits any number of clusters."""
    return float(limits[0]) if (limits == limits[0]).all() else limits


def _check_data(X: Any) -> Matrix:
    data = as_matrix(X)
    largest = check_values(data)
    if 0 < largest < 1 / LARGEST_VALUE:
        raise ValueError(f"X's largest value is {largest:g}, too small to square. Rescale it.")
    return data


def _check_clusters(n_clusters: Any, n_rows: int) -> int:
    if isinstance(n_clusters, bool) or not isinstance(n_clusters, Integral) or int(n_clusters) < 1:
        raise ValueError(f"n_clusters must be a whole number of 1 or more, not {n_clusters!r}.")
    k = int(n_clusters)
    if k > n_rows:
        raise ValueError(f"There are more clusters than rows: n_clusters={k}, n_samples={n_rows}.")
    check_size("Rows × clusters", n_rows * k, MAX_ROWS_TIMES_CLUSTERS, "Use a sample of the rows.")
    return k
