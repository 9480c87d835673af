"""The rows that are learned from and asked about, in the forms that the models need.

There are a few thousand at most, so that the wait for a question does not grow with the data.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.extmath import randomized_svd

from linkmeans.algorithms.guided.answers import Pairs
from linkmeans.algorithms.local.seeding import draw_distinct
from linkmeans.algorithms.runtime.parameters import draw_seed
from linkmeans.algorithms.runtime.pieces import checkpoint, pieces
from linkmeans.data.arrays import Floats, Ints, group_means, squared_norms
from linkmeans.data.problem import Problem
from linkmeans.data.scaling import Scaling

SAMPLE_ROWS = 4000
_MOST_GIVEN_LINKS = 1500  # whose rows are taken into a sample, which leaves room for other rows
_WIDE = 100  # More columns are taken for an embedding or for counts of words, which share a unit.
_COMPONENTS = 50  # that wide data is reduced to, or two for each cluster
_MOST_COMPONENTS = 150
_NEIGHBOURS = 10  # enough to join up a cluster, and too few to bridge the gaps


@dataclass(frozen=True)
class Projection:
    """From the data's columns to standardised ones, or to principal components if it is wide."""

    scaling: Scaling
    axes: Floats | None = None  # (d, components)

    @classmethod
    def of(cls, X: Floats, n_clusters: int, rng: np.random.Generator) -> "Projection":
        standard = Scaling.standard(X)
        if X.shape[1] <= _WIDE or not standard.factors.any():
            return cls(standard)
        centred = X - standard.origin
        count = min(max(_COMPONENTS, 2 * n_clusters), _MOST_COMPONENTS, *X.shape)
        _, lengths, axes = randomized_svd(centred, count, n_iter=3, random_state=draw_seed(rng))
        deviation = np.sqrt(np.mean(lengths**2) / len(X))
        return cls(Scaling(standard.origin, np.full(X.shape[1], 1 / deviation)), axes.T)

    def apply(self, X: np.ndarray) -> Floats:
        if self.axes is None:
            return self.scaling.apply(X)
        return np.vstack([self.scaling.apply(X[part]) @ self.axes for part in pieces(*X.shape)])


class Sample:
    """Some ``rows`` of a problem, among them all that are ``needed``. Its own rows count from 0.

    Attributes
    ----------
    problem : the problem on these rows.
    points : the rows under the ``projection``; the columns' mean variance is 1.
    weights : the rows' weights, with a mean of 1.
    """

    def __init__(self, problem: Problem, needed: Ints, rng: np.random.Generator) -> None:
        links, weights = problem.constraints.by_position(), problem.sample_weight
        self.rows = np.arange(problem.n_rows)
        if problem.n_rows > max(SAMPLE_ROWS, 2 * problem.n_clusters):
            self.rows = _draw_rows(problem, needed, rng)
            links, weights = links[self.rows], weights[self.rows]
        self.problem = Problem(
            problem.X[self.rows], problem.n_clusters, constraints=links, sample_weight=weights
        )
        self.weights = weights / weights.mean()
        self.projection = Projection.of(self.problem.X, problem.n_clusters, rng)
        self.points = self.projection.apply(self.problem.X)
        self._cuts: dict[int, Ints] = {}

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_wide(self) -> bool:
        return self.projection.axes is not None

    @cached_property
    def graph(self) -> sparse.csr_matrix:
        """The symmetric graph of nearest neighbours. Mutual neighbours count twice."""
        checkpoint()
        nearest = kneighbors_graph(self.points, min(_NEIGHBOURS, len(self) - 1))
        return nearest + nearest.T

    @cached_property
    def diffusion(self) -> sparse.csr_matrix:
        """The graph, normalised as by Zhou et al. (2004)."""
        scales = sparse.diags(np.asarray(self.graph.sum(axis=1)).ravel() ** -0.5)
        return (scales @ self.graph @ scales).tocsr()

    def averaged(self, values: Floats, times: int) -> Floats:
        """Each row's ``values`` replaced by the mean of its neighbours', so many times."""
        degrees = np.asarray(self.graph.sum(axis=1))
        for _ in range(times):
            values = self.graph @ values / degrees
        return values

    @cached_property
    def smoothed(self) -> Floats:
        """The points drawn towards the dense places, which sharpens clusters."""
        return self.averaged(self.points, 2)

    @cached_property
    def cluster_points(self) -> Floats:
        """What is clustered without supervision. Wide data is too noisy as it stands."""
        return self.smoothed if self.is_wide else self.points

    @cached_property
    def features(self) -> Floats:
        """What linear scores are taken of. A ridge favours the blocks by their sizes.

        Besides the points, these are their main directions of variance, the smoothed points, and
        how far out each column is, for classes that lie around others.
        """
        points = self.points
        if self.is_wide:
            return with_unit_variance(points + self.smoothed)
        variances, axes = np.linalg.eigh(points.T @ points)
        principal = points @ axes * np.sqrt(variances.clip(0))
        outlying = np.arcsinh(1.5 * points) ** 2
        outlying = Scaling.standard(outlying).apply(outlying)
        blocks = (0.55, points), (0.45, principal), (0.65, self.smoothed), (0.3, outlying)
        return np.hstack([size * with_unit_variance(block) for size, block in blocks])

    @cached_property
    def hierarchy(self) -> Floats:
        """Ward's tree of the rows."""
        checkpoint()
        return ward(self.cluster_points)

    def cells(self, count: int) -> Ints:
        """Each row's cluster, where the ``hierarchy`` is cut into at most ``count``."""
        if count not in self._cuts:
            self._cuts[count] = fcluster(self.hierarchy, count, "maxclust").astype(np.int64) - 1
        return self._cuts[count]

    def central_first(self, rows: Ints) -> Ints:
        """These rows in the order of their distance from their mean."""
        points = self.cluster_points[rows]
        return rows[np.argsort(squared_norms(points - points.mean(axis=0)), kind="stable")]

    def centres(self, labels: Ints, count: int) -> Floats:
        """(count, d) the means of the rows with each label; -1 is no label."""
        known = labels >= 0
        return group_means(self.cluster_points[known], np.ones(known.sum()), labels[known], count)


def with_unit_variance(block: Floats) -> Floats:
    """Scaled so that the columns' variances sum to 1."""
    return block / (np.sqrt(block.var(axis=0).sum()) or 1.0)


def _draw_rows(problem: Problem, needed: Ints, rng: np.random.Generator) -> Ints:
    """The ``needed`` rows, those of many links, and others by lot."""
    links = Pairs.of(problem.constraints).rows
    linked = links[rng.permutation(len(links))[:_MOST_GIVEN_LINKS]]
    rows = np.union1d(needed, linked)
    odds = (problem.sample_weight > 0).astype(np.float64)
    odds[rows] = 0.0
    count = max(SAMPLE_ROWS - len(rows), SAMPLE_ROWS // 4, 2 * problem.n_clusters)
    return np.union1d(rows, draw_distinct(odds, rng, count))
